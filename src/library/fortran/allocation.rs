//! `allocate`, `deallocate` and `move_alloc`, pointer association, and the beginning and end of a variable's life.

use super::array::{Array, Dimension};
use super::descriptor::{Attribute, Descriptor, dimension_offset};
use super::records::Job;
use super::types::*;
use super::{Model, Results};
use crate::ir::*;

/// A failure's `stat=` value, from `ISO_Fortran_binding.h`, and its message.
type Failure = (i64, &'static str);
const NOT_ALLOCATED: Failure = (11, "Base address is null");
const ALREADY_ALLOCATED: Failure = (12, "Base address is not null");
const OUT_OF_MEMORY: Failure = (19, "Memory allocation failed");

/// Runs `body` if `condition` holds, and returns the status. `stat` is the position of the argument that says whether
/// the program handles failure, which that for `errmsg=` follows.
fn attempt<'a>(
    model: &'a Model<'a>,
    stat: usize,
    (condition, (code, message)): (Expr<'a>, Failure),
    body: impl FnOnce() -> Expr<'a>,
) -> Expr<'a> {
    model.require(condition | model.args[stat], message);
    let fail = || {
        if let Some(target) = (!model.is_absent(stat + 1)).then(|| model.array(stat + 1)).flatten() {
            let text = model.b.expr(model.b.constant(Type::Ptr, Constant::Text(message)));
            let source = Array { base: text, element_bytes: model.index(message.len() as i64), ..target.clone() };
            target.copy(&source, Job::Move);
        }
        vec![model.int(Type::I32, code)]
    };
    model.either(condition | !model.args[stat], || vec![body()], fail)[0]
}

fn is_pointer(model: &Model) -> bool {
    model.name.starts_with("Pointer")
}

/// Allocates data with the bounds and length that `target` has been given, and runs `fill`.
fn allocate_then<'a>(target: &Descriptor<'a>, stat: usize, fill: impl FnOnce()) -> Results<'a> {
    let model = target.model;
    let is_free = if is_pointer(model) { model.truth(true) } else { !target.is_allocated() };
    let status = attempt(model, stat, (is_free, ALREADY_ALLOCATED), || {
        target.check_rank();
        let byte = Element::Intrinsic(Intrinsic { category: Category::Character, kind: 1 });
        let mold = target.view(if let [only] = target.elements[..] { only } else { byte });
        let bytes = mold.bytes();
        let base = model.allocate(if is_pointer(model) { bytes + 16 } else { bytes });
        // Unless the program asks, running out of memory is left to fail as it does in inline allocations.
        attempt(model, stat, (base.differs(0) | !model.args[stat], OUT_OF_MEMORY), || {
            if is_pointer(model) {
                model.b.emit(Op::Runtime(Routine::Seal), &[base.value, bytes.value], &[]);
            }
            target.address.store(base);
            target.set_dimensions(&mold.bounded_like(&mold).dimensions);
            fill();
            model.int(Type::I32, 0)
        })
    });
    Some(vec![status])
}

/// An argument, taken to be a scalar unless there is a sign of another rank.
fn presumed<'a>(model: &'a Model<'a>, arg: usize) -> Descriptor<'a> {
    let Form { rank, elements } = model.site.form(arg);
    let elements = if elements.is_empty() { model.records.extensions(None) } else { elements };
    Descriptor::new(model, model.args[arg], rank.unwrap_or(0), elements)
}

/// Emits `body` for each rank that an argument can have.
fn with_rank<'a>(model: &'a Model<'a>, arg: usize, body: &dyn Fn(&Descriptor<'a>)) {
    match model.site.form(arg).rank {
        Some(_) => body(&presumed(model, arg)),
        None => presumed(model, arg).of_any_rank(body),
    }
}

pub fn allocate<'a>(model: &'a Model<'a>) -> Results<'a> {
    let target = presumed(model, 0).contiguous();
    let initialize = || target.where_derived(|it| it.needs_initialization, |array| array.initialize());
    allocate_then(&target, if is_pointer(model) { 1 } else { 2 }, initialize)
}

pub fn allocate_source<'a>(model: &'a Model<'a>) -> Results<'a> {
    let (target, source) = model.pair(0, 1)?;
    let fill = |array: Array<'a>| array.copy(&source.view(array.element), Job::Clone);
    source.check_rank();
    // The source's type is usually a constant, but the target takes it only if it is polymorphic.
    let elements = source.elements.iter().copied().filter(|it| target.elements.contains(it)).collect();
    allocate_then(&target, 2, || Descriptor { elements, ..target.clone() }.contiguous().typed(fill))
}

pub fn deallocate<'a>(model: &'a Model<'a>) -> Results<'a> {
    let (target, is_polymorphic) = (presumed(model, 0), model.name.ends_with("Polymorphic"));
    let release = |target: &Descriptor<'a>| {
        let target = target.clone().contiguous();
        target.finalize();
        target.release();
        match model.site.derived(1) {
            Some(declared) if is_polymorphic => target.reset_type(Some(Element::Derived(declared))),
            None if is_polymorphic => target.reset_type(None),
            _ => {}
        }
    };
    let status = attempt(model, 1 + usize::from(is_polymorphic), (target.is_allocated(), NOT_ALLOCATED), || {
        with_rank(model, 0, &release);
        model.int(Type::I32, 0)
    });
    Some(vec![status])
}

pub fn move_alloc<'a>(model: &'a Model<'a>) -> Results<'a> {
    let (to, from) = model.pair(0, 1)?;
    to.check_rank();
    to.address.differs(from.address).then(|| {
        // The source may be part of what is released.
        let moved = from.duplicate();
        from.nullify();
        to.is_allocated().then(|| {
            to.finalize();
            to.release();
        });
        moved.is_allocated().then(|| to.associate(&moved));
        model.site.derived(2).into_iter().for_each(|declared| from.reset_type(Some(Element::Derived(declared))));
    });
    Some(vec![model.int(Type::I32, 0)])
}

pub fn set_bounds<'a>(model: &'a Model<'a>) -> Results<'a> {
    let [descriptor, dimension, lower, upper] = model.args[..] else { return None };
    let fields = descriptor.at(dimension_offset(model.b.as_index(dimension.value)? as usize));
    unless_allocated(model, || {
        let extent = (upper - lower + 1).max(0);
        fields.store(lower.only_if(extent.greater(0), 1));
        fields.at(8).store(extent);
    })
}

/// An allocatable that is in use keeps its descriptor, so that allocating it again can fail cleanly.
fn unless_allocated<'a>(model: &'a Model<'a>, body: impl FnOnce()) -> Results<'a> {
    let is_kept = model.name.starts_with("Allocatable");
    if is_kept { model.args[0].load(Type::Ptr).equals(0) } else { model.truth(true) }.then(body);
    Some(Vec::new())
}

fn attribute(model: &Model) -> Attribute {
    if is_pointer(model) { Attribute::Pointer } else { Attribute::Allocatable }
}

/// Gives a descriptor a type and a rank, and no data.
pub fn establish<'a>(model: &'a Model<'a>) -> Results<'a> {
    let number = |arg: usize| model.b.as_index(model.args[arg].value);
    let intrinsic =
        |category| Some(model.scalar(model.null(), Element::Intrinsic(Intrinsic::numbered(category, number(2)?)?)));
    let (scalar, rank) = match model.name {
        name if name.contains("Derived") => {
            (model.scalar(model.null(), Element::Derived(model.site.derived(1)?)), number(2)?)
        }
        name if name.contains("Character") => {
            let one = intrinsic(Category::Character as i64)?;
            (Array { element_bytes: model.args[1].max(0) * one.element_bytes, ..one }, number(3)?)
        }
        _ => (intrinsic(number(1)?)?, number(3)?),
    };
    let empty = scalar.shaped(&vec![model.index(0); rank as usize]);
    let elements = [model.site.form(0).elements, vec![scalar.element]].concat();
    let target = Descriptor::new(model, model.args[0], rank as usize, elements);
    unless_allocated(model, || target.establish(&empty, attribute(model)))
}

pub fn apply_mold<'a>(model: &'a Model<'a>) -> Results<'a> {
    let (mut target, mold) = model.pair(0, 1)?;
    target.rank = model.b.as_index(model.args[2].value)? as usize;
    mold.check_rank();
    unless_allocated(model, || {
        target.nullify();
        target.copy_type(&mold);
        target.set_dimensions(&mold.dimensions());
    })
}

pub fn associate<'a>(model: &'a Model<'a>) -> Results<'a> {
    let (pointer, target) = model.pair(0, 1)?;
    target.check_rank();
    pointer.associate(&target);
    if model.name.ends_with("LowerBounds") {
        let bounds = model.array(2)?;
        let rebased =
            |(it, at): (Dimension<'a>, i64)| Dimension { lower: bounds.at(&[model.index(at)]).integer(), ..it };
        pointer.set_dimensions(&target.dimensions().into_iter().zip(0..).map(rebased).collect::<Vec<_>>());
    }
    Some(Vec::new())
}

pub fn remap<'a>(model: &'a Model<'a>) -> Results<'a> {
    let ((mut pointer, target), bounds) = (model.pair(0, 1)?, model.array(2)?);
    pointer.rank = model.site.form(0).rank.or_else(|| Some(model.site.extent(2, 1)? as usize))?;
    pointer.check_rank();
    target.check_rank();
    pointer.address.store(target.base());
    if !model.name.ends_with("Monomorphic") {
        pointer.copy_type(&target);
    }
    let mut next = target.dimensions().first()?.stride;
    let dimension = |at: i64| {
        let [lower, upper] = [0, 1].map(|end| bounds.at(&[model.index(end), model.index(at)]).integer());
        let (extent, stride) = ((upper - lower + 1).max(0), next);
        next = next * extent;
        Dimension { lower, extent, stride }
    };
    pointer.set_dimensions(&(0..pointer.rank as i64).map(dimension).collect::<Vec<_>>());
    Some(Vec::new())
}

pub fn associate_scalar<'a>(model: &'a Model<'a>) -> Results<'a> {
    model.args[0].store(model.args[1]);
    Some(Vec::new())
}

/// Makes the descriptor for passing on an assumed-rank argument.
pub fn pass_assumed_rank<'a>(model: &'a Model<'a>) -> Results<'a> {
    let [address, _, _, attribute, lower_bounds] = model.args[..] else { return None };
    let new_type = if model.is_absent(2) { None } else { Some(model.site.derived(2)?) };
    // The lower bounds are kept, or made ones, or made zeros.
    let lower = |old: Expr<'a>| old.only_if(lower_bounds.equals(0), old.like(2) - lower_bounds.resize(Type::INDEX));
    with_rank(model, 1, &|from| {
        let to = Descriptor { address, ..from.clone() };
        from.check_rank();
        to.copy(from);
        to.set_attribute(attribute);
        new_type.into_iter().for_each(|it| to.reset_type(Some(Element::Derived(it))));
        to.set_dimensions(
            &from.dimensions().iter().map(|&it| Dimension { lower: lower(it.lower), ..it }).collect::<Vec<_>>(),
        );
    });
    Some(Vec::new())
}

pub fn initialize<'a>(model: &'a Model<'a>) -> Results<'a> {
    model.descriptor(0)?.where_derived(|it| it.needs_initialization, |array| array.initialize());
    Some(Vec::new())
}

pub fn end_life<'a>(model: &'a Model<'a>) -> Results<'a> {
    let variable = model.descriptor(0)?;
    if model.name != "DestroyWithoutFinalization" {
        variable.finalize();
    }
    if model.name != "Finalize" {
        variable.destroy();
    }
    Some(Vec::new())
}

/// `class is`: whether the first argument's type extends the one that is named.
pub fn class_is<'a>(model: &'a Model<'a>) -> Results<'a> {
    let (variable, named) = (model.descriptor(0)?, Element::Derived(model.site.derived(1)?));
    variable.where_derived(|_| false, |_| {});
    let extensions = model.records.extensions(Some(named)).into_iter();
    Some(vec![extensions.fold(model.truth(false), |any, it| any | variable.holds(it))])
}
