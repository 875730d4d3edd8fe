//! `read` and `random_number`: the routine runs once, and the reals that it wrote have no derivative.

use super::array::Array;
use super::descriptor::Descriptor;
use super::records::Job;
use super::types::*;
use super::{Model, Results};
use crate::ir::*;

/// What the reals of a namelist hold while it is read, so that those which the input leaves out can be told.
const UNREAD: f64 = -7.310_582_649_117_3e-33;

/// Gives each real of `array` a new value, made from its own and from the one of `other` that corresponds to it.
fn update<'a>(array: &Array<'a>, other: &Array<'a>, new: &dyn Fn(Expr<'a>, Expr<'a>) -> Expr<'a>) {
    match array.element {
        Element::Intrinsic(it) if it.scalar().is_float() => array.zip(other, |element, other| {
            let parts = element.load().into_iter().zip(other.load());
            element.store(&parts.map(|(part, other)| new(part, other)).collect::<Vec<_>>());
        }),
        Element::Intrinsic(_) => {}
        Element::Derived(derived) => array.zip(other, |element, other| {
            for component in array.model.record(derived).components.iter().filter(|it| it.genre == Genre::Data) {
                let within = |whole: &Array<'a>| array.model.component(component, whole.base.at(component.offset));
                update(&within(&element), &within(&other), new);
            }
        }),
    }
}

fn detach(array: &Array) {
    update(array, array, &|part, _| part.apply(Op::Detach, &[]));
}

/// A statement that has failed reads no more items, and says so.
fn after_success<'a>(model: &'a Model<'a>, body: impl FnOnce()) -> Results<'a> {
    let results = model.call_original();
    results.first().copied().unwrap_or(model.truth(true)).then(body);
    Some(results)
}

pub fn fill_array<'a>(model: &'a Model<'a>) -> Results<'a> {
    let target = model.descriptor(usize::from(model.name.starts_with("io")))?;
    after_success(model, || target.typed(|array| detach(&array)))
}

/// Unless a procedure of the program does the reading, since that may compute from the old values.
pub fn read_records<'a>(model: &'a Model<'a>) -> Results<'a> {
    let has_interfaces = !model.is_absent(2) && !model.site.global(2)?.contains("default");
    if has_interfaces || has_bindings(model) { None } else { fill_array(model) }
}

fn has_bindings(model: &Model) -> bool {
    model.records.0.values().any(|record| record.binding(Occasion::Read).is_some())
}

/// The descriptors of the items follow the routine's own arguments. Reals that the input leaves out keep their derivatives.
pub fn read_namelist<'a>(model: &'a Model<'a>) -> Results<'a> {
    let items = (2..model.args.len()).map(|arg| model.descriptor(arg));
    let mut items = items.collect::<Option<Vec<_>>>().filter(|_| !has_bindings(model))?;
    items.retain(|item| item.elements.iter().any(|it| it.intrinsic().is_none_or(|it| it.scalar().is_float())));
    let saved: Vec<Descriptor> = items.iter().map(Descriptor::duplicate).collect();
    let visit = |item: &Descriptor<'a>, body: &dyn Fn(Array<'a>)| item.is_allocated().then(|| item.typed(body));
    for (item, saved) in items.iter().zip(&saved) {
        visit(item, &|array| {
            saved.describe(&array.copied(Job::Move));
            update(&array, &array, &|part, _| part.like(UNREAD));
        });
    }
    let results = model.b.call("_FortranAioInputNamelist", &model.args[..2], model.results);
    // Backwards, as a variable may be listed twice.
    for (item, saved) in items.iter().zip(&saved).rev() {
        visit(item, &|array| {
            let old = saved.view(array.element);
            update(&array, &old, &|part, old| old.only_if(part.equals(UNREAD), part.apply(Op::Detach, &[])));
            old.free();
        });
    }
    Some(results)
}

pub fn read_scalar<'a>(model: &'a Model<'a>) -> Results<'a> {
    let category = if model.name.contains("Complex") { Category::Complex } else { Category::Real };
    let element = Element::Intrinsic(Intrinsic { category, kind: if model.name.ends_with("32") { 4 } else { 8 } });
    after_success(model, || detach(&model.scalar(model.args[1], element)))
}
