//! Checks on entry that the allocatable and pointer components of each argument have shadows, where derivatives pass through them.

use std::collections::BTreeMap;

use super::entry::Shadowed;
use crate::analysis::activity::{Activity, Shadowing};
use crate::analysis::classes::Cell;
use crate::analysis::memory::Memory;
use crate::ir::*;
use crate::library::fortran::checks;

/// How many levels of components are checked. A type may contain itself.
const DEEPEST: usize = 4;

pub struct Component {
    offset: i64,
    /// The primal may allocate it afresh, and so its caller cannot be asked for a shadow.
    may_be_replaced: bool,
    inner: Vec<Component>,
}

/// The components of each parameter of the root, or of its elements if it is one of `descriptors`.
pub fn find(program: &Program, memory: &Memory, activity: &Activity, descriptors: &[usize]) -> Vec<Vec<Component>> {
    let mut stored = Set::default();
    program.walk(|_, stmt| {
        let target = stmt.args.first().filter(|_| stmt.op == Op::Store).and_then(|&it| memory.cell(it));
        stored.extend(target.map(|it| (it.class, it.offset)));
    });
    let finder = Finder { program, memory, activity, stored };
    let of_param = |(index, &param): (usize, &Value)| {
        let record =
            memory.cell(param).and_then(|it| if descriptors.contains(&index) { finder.data(it) } else { Some(it) });
        record.map_or(Vec::new(), |record| finder.components(record, DEEPEST))
    };
    program.root().params.iter().enumerate().map(of_param).collect()
}

struct Finder<'a> {
    program: &'a Program,
    memory: &'a Memory,
    activity: &'a Activity,
    /// The fields that the program writes.
    stored: Set<(Class, i64)>,
}

impl Finder<'_> {
    fn data(&self, descriptor: Cell) -> Option<Cell> {
        Some(self.memory.classes.find(self.memory.classes.content(descriptor).pointee?))
    }

    fn components(&self, record: Cell, depth: usize) -> Vec<Component> {
        let (classes, node) = (&self.memory.classes, &self.memory.classes[record.class]);
        let shapes =
            node.shapes.iter().filter(|&&(offset, _)| depth > 0 && classes.find(Cell { offset, ..record }) == record);
        // The fields of a record that is folded further cannot be told apart.
        let layouts = shapes.map(|&(_, shape)| &self.program.shapes[shape]).filter(|it| node.period % it.bytes == 0);
        let mut is_pointer = BTreeMap::new();
        for layout in layouts {
            is_pointer.extend(layout.allocatables.iter().map(|&offset| (offset, false)));
            is_pointer.extend(layout.pointers.iter().map(|&offset| (offset, true)));
        }
        let component = |(offset, is_pointer): (i64, bool)| {
            let (field, data) = (classes.find(record.plus(offset)), self.data(record.plus(offset))?);
            let (inner, is_set) =
                (self.components(data, depth - 1), self.stored.contains(&(field.class, field.offset)));
            if inner.is_empty() && !self.activity.has_active_floats(data.class) {
                return None;
            }
            let needs_shadow = !is_set && self.activity.shadowing(data.class) == Some(Shadowing::Direct);
            match is_pointer {
                // It may dangle, so its target is not looked at.
                true => needs_shadow.then_some(Component { offset, may_be_replaced: false, inner: Vec::new() }),
                false => Some(Component { offset, may_be_replaced: is_set, inner }),
            }
        };
        is_pointer.into_iter().filter_map(component).collect()
    }
}

/// Of an array that has no descriptor, only the first element is checked.
pub fn add_checks(program: &mut Program, components: &[Vec<Component>], described: &[Shadowed], bare: &[Shadowed]) {
    let b = &Builder::new(&program.values);
    let has_components = |it: &&Shadowed| !components[it.index].is_empty();
    let checks = b.branch(|| {
        for it in bare.iter().filter(has_components) {
            let (primal, shadow) = (b.expr(it.primal), b.expr(it.shadow));
            primal
                .differs(0)
                .then(|| components[it.index].iter().for_each(|part| part.check(primal, shadow, it.param.number)));
        }
        for it in described.iter().filter(has_components) {
            let (primal, shadow) = (b.expr(it.primal), b.expr(it.shadow));
            checks::has_data(primal).then(|| check_elements(&components[it.index], primal, shadow, it.param.number));
        }
        Vec::new()
    });
    program.functions[Program::ROOT].body.body.splice(..0, checks.body);
}

impl Component {
    fn check<'a>(&self, record: Expr<'a>, shadow: Expr<'a>, number: usize) {
        let (primal, shadow) = (record.at(self.offset), shadow.at(self.offset));
        checks::has_data(primal).then(|| {
            if self.may_be_replaced {
                checks::allocate_if_missing(primal, shadow);
            }
            checks::require_same_component(primal, shadow, number);
            if !self.inner.is_empty() {
                check_elements(&self.inner, primal, shadow, number);
            }
        });
    }
}

fn check_elements<'a>(components: &[Component], primal: Expr<'a>, shadow: Expr<'a>, number: usize) {
    let size = checks::element_bytes(primal);
    checks::each_pair(primal, shadow, |record, shadow| {
        // Some components may be those of a type that extends the elements'.
        components.iter().for_each(|it| size.greater(it.offset).then(|| it.check(record, shadow, number)));
    });
}
