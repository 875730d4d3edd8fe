//! Checks that the hook's caller passes descriptors where the primal expects them, and shadows of the right shape.

use crate::analysis::{Interface, Param, Passed};
use crate::error::{Fault, Problem};
use crate::ir::*;
use crate::library::fortran::checks;

/// The positions of the parameters that are descriptors, or that the primal uses so. It needs the declarations that
/// lifting leaves.
pub fn descriptors(program: &Program, interface: &Interface) -> Result<Vec<usize>, Vec<Fault>> {
    let mut descriptors = Set::default();
    program.root().walk(&mut |stmt| match stmt.op {
        Op::Declare(shape) if checks::is_descriptor(&program.shapes[shape]) => _ = descriptors.insert(stmt.args[0]),
        Op::Copy if descriptors.contains(&stmt.args[0]) => _ = descriptors.insert(stmt.args[1]),
        _ => {}
    });
    let is_descriptor = |&index: &usize| match interface.params[index] {
        Param { passed: Passed::Record, .. } => false,
        Param { passed: Passed::Descriptor, .. } | Param { is_read_as_descriptor: true, .. } => true,
        _ => descriptors.contains(&program.root().params[index]),
    };
    let found: Vec<usize> = (0..interface.params.len()).filter(is_descriptor).collect();
    let bare = found.iter().map(|&index| interface.params[index]).filter(|it| it.passed == Passed::Data);
    let faults: Vec<Fault> = bare.map(|it| Problem::BareData(it.number).at(Origin::default())).collect();
    if faults.is_empty() { Ok(found) } else { Err(faults) }
}

/// An argument that has shadows, and the parameters for it and for one of those.
pub struct Shadowed {
    pub index: usize,
    pub param: Param,
    pub primal: Value,
    pub shadow: Value,
}

/// Finds the pointers with shadows among the parameters of the linearized root: those at `positions`, and the others.
pub fn shadowed(program: &Program, interface: &Interface, positions: &[usize]) -> (Vec<Shadowed>, Vec<Shadowed>) {
    let params = &program.root().params;
    let active = interface.params.iter().enumerate().filter(|(_, it)| it.is_active);
    let lanes = active.flat_map(|it| std::iter::repeat_n(it, interface.width)).zip(&params[interface.params.len()..]);
    let pointers = lanes.filter(|&(_, &shadow)| program.values.ty(shadow) == Type::Ptr);
    let all = pointers.map(|((index, &param), &shadow)| Shadowed { index, param, primal: params[index], shadow });
    all.partition(|it| positions.contains(&it.index))
}

/// Says where the shadows start, so that no snapshot of the state takes one in.
pub fn set_fences(program: &mut Program, described: &[Shadowed], bare: &[Shadowed]) {
    let b = &Builder::new(&program.values);
    let set = |pair: [Value; 2]| _ = b.emit(Op::Runtime(Routine::Checkpoint(Checkpoint::Fence)), &pair, &[]);
    let fences = b.branch(|| {
        bare.iter().for_each(|it| set([it.primal, it.shadow]));
        for pair in described.iter().map(|it| [it.primal, it.shadow]) {
            checks::has_data(b.expr(pair[0])).then(|| set(pair.map(|it| b.load(Type::Ptr, it))));
        }
        Vec::new()
    });
    program.functions[Program::ROOT].body.body.splice(..0, fences.body);
}

pub fn set_budget(program: &mut Program, budget: Value) {
    let setting =
        Builder::new(&program.values).stmt(Op::Runtime(Routine::Checkpoint(Checkpoint::SetBudget)), &[budget], &[]);
    program.functions[Program::ROOT].body.body.insert(0, setting);
}

/// Puts the checks around the finished root. If it `is_whole`, a shadow with other strides is copied in and out.
pub fn add_checks(
    program: &mut Program,
    interface: &Interface,
    descriptors: &[usize],
    described: &[Shadowed],
    is_whole: bool,
) {
    let (b, root) = (&Builder::new(&program.values), &mut program.functions[Program::ROOT]);
    let (halts, body) = (root.body.halts(), std::mem::take(&mut root.body));
    let given: Map<Value, Value> = described.iter().map(|it| (it.shadow, b.like(it.shadow))).collect();
    let params = body.params.iter().map(|param| *given.get(param).unwrap_or(param)).collect();
    root.body = b.region(Nest::Branch, params, || {
        for &index in descriptors {
            if let Param { number, passed: Passed::Unchecked { may_be_null }, .. } = interface.params[index] {
                checks::require_descriptor(b.expr(body.params[index]), may_be_null, number);
            }
        }
        let mut copies = Vec::new();
        for &Shadowed { param: Param { number, .. }, primal, shadow: name, .. } in described {
            let (primal, shadow) = (b.expr(primal), b.expr(given[&name]));
            let compare = || {
                checks::require_same_shape(primal, shadow, number);
                vec![checks::strides_differ(primal, shadow).value]
            };
            let differs = b.either(checks::has_data(primal).value, compare, || vec![b.bool(false)])[0];
            let adapt = || {
                if is_whole {
                    return checks::restride(primal, shadow).map(|it| it.value).to_vec();
                }
                b.stop(
                    "ferrozyme: in this hook the shadow of argument %zu needs that argument's strides. \
                     Pass the same section of both arrays.\n",
                    &[b.index(number as i64)],
                );
                vec![shadow.value, b.zero(Type::Ptr)]
            };
            let used = b.either(differs, adapt, || vec![shadow.value, b.zero(Type::Ptr)]);
            b.alias(name, used[0]);
            copies.extend((is_whole && !halts).then_some((shadow, b.expr(name), used[1])));
        }
        // Copying one of two shadows back would overwrite what went into the other.
        for (index, &(shadow, copy, _)) in copies.iter().enumerate() {
            shadow.differs(copy).then(|| {
                for (_, &(other, ..)) in copies.iter().enumerate().filter(|&(at, _)| at != index) {
                    let message = "ferrozyme: a shadow that two arguments share needs their strides. Pass the same section of both arrays.\n";
                    let is_shared = || other.load(Type::Ptr).equals(shadow.load(Type::Ptr));
                    other.differs(0).then(|| is_shared().then(|| b.stop(message, &[])));
                }
            });
        }
        body.body.into_iter().for_each(|stmt| b.push(stmt));
        for (shadow, copy, memory) in copies {
            shadow.differs(copy).then(|| {
                checks::copy_elements(shadow, copy);
                b.emit(Op::Free(Heap::Malloc), &[memory], &[]);
            });
        }
        body.yields
    });
}
