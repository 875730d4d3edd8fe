//! The temporaries of unknown size that flang keeps in its runtime: array constructors, and the stacks in which
//! `forall` and `where` save values and addresses.

use super::array::Array;
use super::descriptor::{Attribute, Descriptor, descriptor_bytes};
use super::records::Job;
use super::{Model, Results};
use crate::ir::*;

// The fields after the address of a constructor's descriptor, or of a stack's entries. A constructor has them where the
// runtime does, since that may be left to do some of the pushing.
const LENGTH: i64 = 8;
const CAPACITY: i64 = 16;
const SOURCE_FILE: i64 = 24;
const SOURCE_LINE: i64 = 32;
const TAKES_LENGTH: i64 = 36;

pub fn start_constructor<'a>(model: &'a Model<'a>) -> Results<'a> {
    let [state, address, takes_length, file, line] = model.args[..] else { return None };
    let target = Descriptor::new(model, address, 1, Vec::new());
    state.store(address);
    state.at(LENGTH).store(model.index(0));
    state.at(CAPACITY).store(target.dimensions()[0].extent.only_if(target.is_allocated(), 0));
    state.at(SOURCE_FILE).store(file);
    state.at(SOURCE_LINE).store(line);
    state.at(TAKES_LENGTH).store(takes_length.cast(Cast::ZeroExtend, Type::BYTE));
    Some(Vec::new())
}

pub fn push<'a>(model: &'a Model<'a>) -> Results<'a> {
    let (state, elements) = (model.args[0], model.site.form(0).elements);
    let source = if model.name.ends_with("Scalar") { None } else { Some(model.ranked(1)?) };
    let target = Descriptor::new(model, state.load(Type::Ptr), 1, elements);
    source.iter().for_each(Descriptor::check_rank);
    target.elements.first()?;
    target.typed(|mut old| {
        let view = |it: &Descriptor<'a>| it.view(old.element);
        let items = source.as_ref().map_or_else(|| old.at(&[]).with_base(model.args[1]), view);
        if old.element.is_character() {
            let takes_length = state.at(TAKES_LENGTH).load(Type::BYTE).differs(0) & !target.is_allocated();
            old.element_bytes = items.element_bytes.only_if(takes_length, old.element_bytes);
        }
        let start = state.at(LENGTH).load(Type::INDEX);
        let (end, capacity) = (start + items.size(), state.at(CAPACITY).load(Type::INDEX));
        if !model.site.is_given_data(0) {
            (end.greater(capacity) | !target.is_allocated()).then(|| {
                let larger = old.shaped(&[end.max(capacity * 2).max(16)]).allocated();
                larger.shaped(&[start]).copy(&old.shaped(&[start]), Job::Move);
                old.free();
                target.address.store(larger.base);
                state.at(CAPACITY).store(larger.size());
            });
            let size = end.max(old.size().only_if(capacity.greater(0), 0));
            target.describe(&old.with_base(target.base()).shaped(&[size]));
        } else {
            model.require(!end.greater(capacity), "ferrozyme: an array constructor is longer than was foreseen");
        }
        old.with_base(target.base().at(start * old.element_bytes)).shaped(&items.extents()).copy(&items, Job::Clone);
        state.at(LENGTH).store(end);
    });
    Some(Vec::new())
}

/// Every routine of a stack goes by the same form, so that either all of them have models or none has.
pub fn stack<'a>(model: &'a Model<'a>) -> Results<'a> {
    let form = model.descriptor_at(model.null(), model.site.stacked()).filter(|it| !it.elements.is_empty())?;
    let (state, entry_bytes, owns) = (model.args[0], descriptor_bytes(form.rank), model.name.contains("Value"));
    let at = |address| Descriptor { address, ..form.clone() };
    let entry = |index: Expr<'a>| at(state.load(Type::Ptr).at(index * entry_bytes));
    let length = || state.at(LENGTH).load(Type::INDEX);
    match model.name {
        name if name.starts_with("Create") => {
            let state = model.allocate(model.index(CAPACITY + 8));
            state.store(model.null());
            [LENGTH, CAPACITY].into_iter().for_each(|field| state.at(field).store(model.index(0)));
            return Some(vec![state]);
        }
        name if name.starts_with("Push") => {
            let length = length();
            length.equals(state.at(CAPACITY).load(Type::INDEX)).then(|| {
                let capacity = length * 2 + 8;
                let larger = model.allocate(capacity * entry_bytes);
                model.each(&[length], |index| at(larger.at(index[0] * entry_bytes)).copy(&entry(index[0])));
                model.free(state.load(Type::Ptr));
                state.store(larger);
                state.at(CAPACITY).store(capacity);
            });
            let save = |value: Array<'a>| entry(length).establish(&value.copied(Job::Clone), Attribute::Allocatable);
            if owns {
                at(model.args[1]).typed(save)
            } else {
                entry(length).copy(&at(model.args[1]))
            }
            state.at(LENGTH).store(length + 1);
        }
        name if name.ends_with("At") => at(model.args[2]).copy(&entry(model.args[1])),
        _ => {
            if owns {
                model.each(&[length()], |index| entry(index[0]).release());
            }
            model.free(state.load(Type::Ptr));
            model.free(state);
        }
    }
    Some(Vec::new())
}
