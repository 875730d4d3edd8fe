//! Intrinsic assignment, and the copies that flang makes for itself.

use super::array::Array;
use super::descriptor::{Attribute, Descriptor};
use super::records::Job;
use super::{Model, Results};
use crate::ir::*;

impl<'a> Descriptor<'a> {
    /// Whether the data is allocated with the shape, length and perhaps the type of `mold`.
    fn fits(&self, mold: &Array<'a>, is_polymorphic: bool) -> Expr<'a> {
        let mut fits = self.is_allocated();
        if is_polymorphic && self.elements.len() > 1 {
            fits = fits & self.holds(mold.element);
        }
        if mold.element.is_character() {
            fits = fits & self.element_bytes().equals(mold.element_bytes);
        }
        self.dimensions().iter().zip(mold.extents()).fold(fits, |fits, (it, extent)| fits & it.extent.equals(extent))
    }

    /// Gives an allocatable new memory unless it fits `mold` already, and returns its data.
    pub fn reallocate(&self, mold: &Array<'a>, is_polymorphic: bool, release: &dyn Fn()) -> Array<'a> {
        let mold = if mold.rank() == 0 { &mold.with_dimensions(self.dimensions()) } else { mold };
        (!self.fits(mold, is_polymorphic)).then(|| {
            self.is_allocated().then(release);
            let fresh = mold.allocated();
            fresh.initialize();
            self.describe(&fresh);
        });
        mold.bounded_like(mold).with_base(self.base())
    }
}

/// Emits `body` for the types that an assignment can move, with the source seen as that type.
fn with_source<'a>(to: &Descriptor<'a>, from: &Descriptor<'a>, is_polymorphic: bool, body: impl Fn(Array<'a>)) {
    to.check_rank();
    if is_polymorphic || to.elements.iter().all(|it| it.derived().is_none()) {
        return from.typed(body);
    }
    from.check_rank();
    to.typed(|to| body(from.view(to.element)));
}

pub fn assign<'a>(model: &'a Model<'a>) -> Results<'a> {
    let (to, from) = model.pair(0, 1)?;
    // A scalar says nothing of the rank of what it is assigned to.
    match model.site.form(0).rank {
        None if from.rank == 0 => to.of_any_rank(&|to| assign_to(to, &from)),
        _ => assign_to(&to, &from),
    }
    Some(Vec::new())
}

fn assign_to<'a>(to: &Descriptor<'a>, from: &Descriptor<'a>) {
    let (model, is_polymorphic) = (to.model, to.model.name == "AssignPolymorphic");
    let store = |from: &Array<'a>| {
        if to.elements.iter().any(|it| it.derived().is_some()) {
            to.is_allocated().then(|| to.finalize());
        }
        let reallocating = || {
            let mut mold = from.clone();
            if model.name == "AssignExplicitLengthCharacter" {
                mold.element_bytes = to.element_bytes();
            }
            to.reallocate(&mold, is_polymorphic, &|| to.release()).copy(from, Job::Assign);
        };
        let in_place = || {
            let target = to.view(from.element);
            let pairs = target.extents().into_iter().zip(from.extents());
            let conforms = pairs.fold(model.truth(true), |all, (left, right)| all & left.equals(right));
            model.require(conforms | target.size().equals(0), "the two sides of an assignment differ in shape");
            target.copy(from, Job::Assign);
        };
        model.choose(to.is_allocatable(), reallocating, in_place);
    };
    with_source(to, from, is_polymorphic, |from| {
        let through_copy = || {
            let copy = from.copied(Job::Clone);
            store(&copy);
            copy.destroy();
            copy.free();
        };
        let is_read_first = from.rank() == 0 && from.element.derived().is_none() && !from.element.is_character();
        let is_entangled = match from.element.derived() {
            Some(derived) if model.records.is_recursive(derived) => model.truth(true),
            _ if is_read_first && !is_polymorphic => model.truth(false),
            _ => to.view(from.element).overlaps(&from),
        };
        model.choose(is_entangled, through_copy, || store(&from));
    });
}

/// The target holds nothing yet, and may not even be allocated.
pub fn assign_temporary<'a>(model: &'a Model<'a>) -> Results<'a> {
    let (to, from) = model.pair(0, 1)?;
    let reallocating = || {
        from.typed(|from| {
            let mold = if from.rank() == 0 { &from.with_dimensions(to.dimensions()) } else { &from };
            (!to.fits(mold, true)).then(|| {
                to.is_allocated().then(|| model.free(to.base()));
                to.describe(&mold.allocated());
            });
            mold.bounded_like(mold).with_base(to.base()).copy(&from, Job::Clone);
        });
    };
    let in_place = || with_source(&to, &from, false, |from| to.view(from.element).copy(&from, Job::Clone));
    model.choose(to.is_allocatable(), reallocating, in_place);
    Some(Vec::new())
}

pub fn copy_in<'a>(model: &'a Model<'a>) -> Results<'a> {
    let (_, variable) = model.pair(0, 1)?;
    variable.typed(|array| array.copied(Job::Move).describe_at(model.args[0], Attribute::Allocatable));
    Some(Vec::new())
}

pub fn copy_out<'a>(model: &'a Model<'a>) -> Results<'a> {
    if !model.is_absent(0) {
        let (variable, copy) = model.pair(0, 1)?;
        variable.address.differs(0).then(|| {
            variable.typed(|array| array.copy(&array.bounded_like(&array).with_base(copy.base()), Job::Move));
        });
    }
    model.free(model.args[1].load(Type::Ptr));
    model.args[1].store(model.null());
    Some(Vec::new())
}

pub fn shallow_copy<'a>(model: &'a Model<'a>) -> Results<'a> {
    let (to, from) = model.pair(0, 1)?;
    from.typed(|from| match model.name {
        "ShallowCopyDirect" => to.view(from.element).copy(&from, Job::Move),
        _ => from.copied(Job::Move).describe_at(to.address, Attribute::Allocatable),
    });
    Some(Vec::new())
}

pub fn is_contiguous<'a>(model: &'a Model<'a>) -> Results<'a> {
    let descriptor = model.ranked(0)?;
    descriptor.check_rank();
    let (mut bytes, mut is_dense) = (descriptor.element_bytes(), model.truth(true));
    for (it, number) in descriptor.dimensions().into_iter().zip(1i64..) {
        let is_skipped = model.args.get(1).map_or(model.truth(false), |last| last.less(number));
        is_dense = is_dense & (is_skipped | it.stride.equals(bytes) | it.extent.equals(1));
        bytes = bytes * it.extent;
    }
    Some(vec![is_dense | bytes.equals(0)])
}
