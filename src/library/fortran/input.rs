//! `read` and `random_number`: the routine runs once, and the reals that it wrote have no derivative.

use super::array::Array;
use super::types::*;
use super::{Model, Results};
use crate::ir::*;

fn detach(array: &Array) {
    match array.element {
        Element::Intrinsic(it) if it.scalar().is_float() => array.each(|element| {
            element.store(&element.load().into_iter().map(|part| part.apply(Op::Detach, &[])).collect::<Vec<_>>());
        }),
        Element::Intrinsic(_) => {}
        Element::Derived(derived) => array.each(|element| {
            for component in array.model.record(derived).components.iter().filter(|it| it.genre == Genre::Data) {
                detach(&array.model.component(component, element.base.at(component.offset)));
            }
        }),
    }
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
    let has_bindings = model.records.0.values().any(|record| record.binding(Occasion::Read).is_some());
    if has_interfaces || has_bindings { None } else { fill_array(model) }
}

pub fn read_scalar<'a>(model: &'a Model<'a>) -> Results<'a> {
    let category = if model.name.contains("Complex") { Category::Complex } else { Category::Real };
    let element = Element::Intrinsic(Intrinsic { category, kind: if model.name.ends_with("32") { 4 } else { 8 } });
    after_success(model, || detach(&model.scalar(model.args[1], element)))
}
