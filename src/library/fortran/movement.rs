//! The intrinsics that only rearrange elements.

use super::array::{Array, values};
use super::descriptor::{Attribute, Descriptor};
use super::records::Job;
use super::types::{Category, Element, Intrinsic};
use super::{Model, Results};
use crate::ir::*;

/// Allocates the result, with these extents and the elements of `mold`.
fn result<'a>(mold: &Array<'a>, extents: &[Expr<'a>]) -> Array<'a> {
    let array = mold.shaped(extents).allocated();
    array.describe_at(mold.model.args[0], Attribute::Allocatable);
    array
}

/// Emits `body` for each type that the second argument, the source, can have.
fn with_source<'a>(model: &'a Model<'a>, body: impl Fn(Array<'a>)) -> Results<'a> {
    model.descriptor(1)?.typed(body);
    Some(Vec::new())
}

/// An argument with the source's type, which may be absent.
struct Optional<'a>(Option<Descriptor<'a>>);

impl<'a> Optional<'a> {
    fn new(model: &'a Model<'a>, arg: usize) -> Option<Self> {
        Some(Optional(if model.is_absent(arg) { None } else { Some(model.ranked(arg)?) }))
    }

    fn either(&self, present: impl FnOnce(&Descriptor<'a>), absent: impl FnOnce()) {
        let Some(descriptor) = &self.0 else { return absent() };
        let checked = || {
            descriptor.check_rank();
            present(descriptor);
        };
        descriptor.model.choose(descriptor.address.differs(0), checked, absent);
    }
}

impl<'a> Array<'a> {
    /// `count` elements of a vector, from the one at `start`.
    fn slice(&self, start: Expr<'a>, count: Expr<'a>) -> Array<'a> {
        let mut slice = self.with_base(self.at(&[start]).base);
        slice.dimensions[0].extent = count;
        slice
    }

    /// Calls `body` with the subscripts of each true element of `mask` and the number of those before it. Returns
    /// the number of all.
    fn each_selected(&self, mask: &Array<'a>, body: impl Fn(&[Expr<'a>], Expr<'a>)) -> Expr<'a> {
        self.model.fold(&self.extents(), &[self.model.index(0)], &|subscripts, count| {
            let is_selected = mask.at(subscripts).is_true();
            is_selected.then(|| body(subscripts, count[0]));
            vec![count[0] + is_selected.cast(Cast::ZeroExtend, Type::INDEX)]
        })[0]
    }
}

pub fn transpose<'a>(model: &'a Model<'a>) -> Results<'a> {
    with_source(model, |mut source| {
        source.dimensions.reverse();
        result(&source, &source.extents()).copy(&source, Job::Clone);
    })
}

pub fn spread<'a>(model: &'a Model<'a>) -> Results<'a> {
    let (dim, copies) = (model.args[2], model.args[3].max(0));
    with_source(model, |source| {
        let old = source.extents();
        let extent = |at: usize| {
            let before = old.get(at).map_or(copies, |&it| it.only_if(dim.greater(at as i64 + 1), copies));
            at.checked_sub(1).map_or(before, |last| old[last].only_if(dim.less(at as i64 + 1), before))
        };
        let (along, layer) = result(&source, &(0..=old.len()).map(extent).collect::<Vec<_>>()).split(dim);
        let stride = along.expect("the result is an array").stride;
        model.each(&[copies], |at| layer.with_base(layer.base.at(at[0] * stride)).copy(&source, Job::Clone));
    })
}

pub fn reshape<'a>(model: &'a Model<'a>) -> Results<'a> {
    let (shape, pad) = (model.array(2)?, Optional::new(model, 3)?);
    let order = if model.is_absent(4) { None } else { Some(model.array(4)?) };
    let entries = |vector: &Array<'a>, count| (0..count).map(|at| vector.at(&[model.index(at)]).integer()).collect();
    let rank = model.site.form(0).rank? as i64;
    let extents: Vec<Expr> = entries(&shape, rank);
    with_source(model, |source| {
        let target = result(&source, &extents);
        let general = || {
            let mut permuted = target.clone();
            for (at, dim) in order.iter().flat_map(|order| entries(order, rank)).enumerate() {
                permuted.dimensions[at] = target.split(dim).0.expect("the result is an array");
            }
            let flat = source.shaped(&[target.size()]).allocated();
            let append = |from: &Array<'a>, start: &[Expr<'a>]| {
                model.fold(&from.extents(), start, &|subscripts, at| {
                    at[0].less(flat.size()).then(|| flat.at(at).copy(&from.at(subscripts), Job::Move));
                    vec![at[0] + 1]
                })
            };
            let filled = append(&source, &[model.index(0)]);
            let repeat_pad = |pad: &Descriptor<'a>| {
                let pad = pad.view(source.element);
                let laps = (flat.size() - filled[0] + pad.size() - 1) / pad.size().max(1);
                model.fold(&[laps], &filled, &|_, start| append(&pad, start));
            };
            pad.either(repeat_pad, || {});
            permuted.copy(&flat.shaped(&permuted.extents()), Job::Clone);
            flat.free();
        };
        let is_plain = model.truth(order.is_none()) & source.size().equals(target.size());
        model.choose(is_plain, || target.shaped(&source.extents()).copy(&source, Job::Clone), general);
    })
}

pub fn pack<'a>(model: &'a Model<'a>) -> Results<'a> {
    let (mask, vector) = (model.array(2)?, Optional::new(model, 3)?);
    with_source(model, |source| {
        let count = source.each_selected(&mask, |_, _| {});
        let gather = |size: Expr<'a>| {
            let target = result(&source, &[size]);
            source.each_selected(&mask, |subscripts, at| target.at(&[at]).copy(&source.at(subscripts), Job::Clone));
            target
        };
        let padded = |vector: &Descriptor<'a>| {
            let vector = vector.view(source.element);
            let rest = vector.size() - count;
            model.require(!rest.less(0), "the VECTOR of PACK is too short");
            gather(vector.size()).slice(count, rest).copy(&vector.slice(count, rest), Job::Clone);
        };
        vector.either(padded, || _ = gather(count));
    })
}

pub fn unpack<'a>(model: &'a Model<'a>) -> Results<'a> {
    let (mask, field) = (model.array(2)?, model.ranked(3)?);
    field.check_rank();
    with_source(model, |vector| {
        let target = result(&vector, &mask.extents());
        target.copy(&field.view(vector.element), Job::Clone);
        target.each_selected(&mask, |subscripts, at| target.at(subscripts).copy(&vector.at(&[at]), Job::Assign));
    })
}

/// Calls `body` with each line of the result and of the source, its shift, and the subscripts that pick it.
fn each_shifted<'a>(
    model: &'a Model<'a>,
    dim: usize,
    body: impl Fn(Array<'a>, Array<'a>, Expr<'a>, &[Expr<'a>]),
) -> Results<'a> {
    let shifts = if model.name.ends_with("Vector") { None } else { Some(model.array(2)?) };
    let dim = if shifts.is_some() { model.args[dim] } else { model.index(1) };
    with_source(model, |source| {
        let target = result(&source, &source.extents());
        model.each(&source.split(dim).1.extents(), |at| {
            let shift = shifts.as_ref().map_or(model.args[2], |shifts| shifts.at(at).integer());
            body(target.line(dim, at), source.line(dim, at), shift, at);
        });
    })
}

pub fn cshift<'a>(model: &'a Model<'a>) -> Results<'a> {
    each_shifted(model, 3, |target, source, shift, _| {
        let (size, zero) = (source.size(), model.index(0));
        let rest = shift % size.max(1);
        let shift = (rest + size).only_if(rest.less(0), rest);
        target.slice(zero, size - shift).copy(&source.slice(shift, size - shift), Job::Clone);
        target.slice(size - shift, shift).copy(&source.slice(zero, shift), Job::Clone);
    })
}

pub fn eoshift<'a>(model: &'a Model<'a>) -> Results<'a> {
    let boundary = Optional::new(model, 3)?;
    each_shifted(model, 4, |target, source, shift, at| {
        let size = source.size();
        let (dropped, added) = (shift.max(0).min(size), (-shift).max(0).min(size));
        let kept = size - dropped - added;
        target.slice(added, kept).copy(&source.slice(dropped, kept), Job::Clone);
        let vacated = target.slice(kept.only_if(shift.greater(0), 0), size - kept);
        let clear = || match source.element.intrinsic() {
            Some(it) if source.element.is_character() => vacated.each(|text| text.pad(model.index(0), it.scalar())),
            Some(it) => {
                vacated.each(|to| to.store(&model.exprs(&vec![model.b.zero(it.scalar()); it.parts() as usize])))
            }
            None => {}
        };
        boundary.either(|boundary| vacated.copy(&boundary.view(source.element).at(at), Job::Clone), clear);
    })
}

pub fn transfer<'a>(model: &'a Model<'a>) -> Results<'a> {
    let (source, mold) = (model.descriptor(1)?, model.descriptor(2)?);
    // Going through registers shows that the bits of a float are taken, which has no derivative.
    let recast = |source: Expr<'a>, from: Type, target: Expr<'a>, to: Type, bytes: Expr<'a>| {
        let (b, unit) = (model.b, from.bytes().max(to.bytes()));
        let offsets = |ty: Type| (0..unit).step_by(ty.bytes() as usize);
        model.each(&[bytes / unit], |at| {
            let parts: Vec<Value> = offsets(from).map(|it| source.at(at[0] * unit + it).load(from).value).collect();
            let bits =
                b.pure(Op::Pack, if from == to { to } else { Type::Int(from.bits() * parts.len() as u32) }, &parts);
            for offset in offsets(to) {
                target.at(at[0] * unit + offset).store(b.expr(b.pure(Op::Unpack(offset as u32 * 8), to, &[bits])));
            }
        });
        bytes / unit * unit
    };
    mold.typed(|mold| {
        source.typed(|source| {
            let fitting = (source.bytes() + mold.element_bytes - 1) / mold.element_bytes.max(1);
            let size = model.args.get(5).map(|size| size.max(0)).or((mold.rank() > 0).then_some(fitting));
            let target = result(&mold, &Vec::from_iter(size));
            let shared = source.bytes().min(target.bytes());
            let packed = source.copied(Job::Move);
            let done = match [&source, &mold].map(|it| it.element.intrinsic().map(|it| it.scalar())) {
                [Some(from), Some(to)] if from == to || from.bytes().max(to.bytes()) <= 8 => {
                    recast(packed.base, from, target.base, to, shared)
                }
                [None, Some(Type::BYTE)] => recast(packed.base, Type::DOUBLE, target.base, Type::BYTE, shared),
                [Some(Type::BYTE), None] => recast(packed.base, Type::BYTE, target.base, Type::DOUBLE, shared),
                _ => shared.like(0),
            };
            model.b.emit(Op::Copy, &values(&[target.base.at(done), packed.base.at(done), shared - done]), &[]);
            packed.free();
        });
    });
    Some(Vec::new())
}

/// `bessel_jn(n1, n2, x)` and `bessel_yn`. flang passes two of the values for a recurrence, which we have no use for.
pub fn bessel<'a>(model: &'a Model<'a>) -> Results<'a> {
    let kind = model.name.rsplit('_').next()?.parse().ok()?;
    let real = Intrinsic { category: Category::Real, kind };
    let (first, last, is_first_kind) = (model.args[1], model.args[2], model.name.contains("Jn"));
    let count = (last - first + 1).max(0).resize(Type::INDEX);
    let target = result(&model.scalar(model.null(), Element::Intrinsic(real)), &[count]);
    // flang tests for zero itself, and then does not pass the argument.
    let x = if model.name.contains("X0") { model.b.expr(model.b.zero(real.scalar())) } else { model.args[3] };
    model.each(&[count], |at| {
        let order = first + at[0].resize(Type::I32);
        target.at(at).store(&[order.math(if is_first_kind { "jn" } else { "yn" }, &[x])]);
    });
    Some(Vec::new())
}
