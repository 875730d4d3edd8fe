//! What a function that we do not lift does to memory, from a glance at its body.

use indexmap::IndexSet;

use super::tidy::is_open;
use super::{Copies, Module, Opcode, Val};
use crate::ir::{Callee, Effects, Reach, Type};
use crate::library::KnownEffects;

#[derive(Clone, Copy)]
pub struct Usage {
    /// It may write there, or further on through a pointer that it finds there.
    pub writes: bool,
    /// It may put a pointer there, or keep this one.
    pub escapes: bool,
    /// How many bytes it can touch, if that is known.
    pub extent: Option<i64>,
}

impl Usage {
    const NONE: Usage = Usage { writes: false, escapes: false, extent: Some(0) };
    const ANY: Usage = Usage { writes: true, escapes: true, extent: None };

    /// One for each parameter.
    pub fn of(function: Val) -> Vec<Usage> {
        if !function.has_body() {
            return vec![Usage::ANY; function.params().len()];
        }
        // Unoptimised code keeps its parameters in memory.
        let copy = function.clone_function();
        copy.run_passes("sroa");
        let usages = copy.params().into_iter().map(|param| scan(function.module(), param)).collect();
        copy.erase();
        usages
    }

    fn and(self, other: Usage) -> Usage {
        let extent = self.extent.zip(other.extent).map(|(left, right)| left.max(right));
        Usage { writes: self.writes || other.writes, escapes: self.escapes || other.escapes, extent }
    }
}

fn scan(module: Module, pointer: Val) -> Usage {
    let (base, offset) = pointer.base_and_offset(module);
    let touch = |value: Val, is_store: bool| {
        let has_pointer = value.ty().leaves().contains(&Type::Ptr);
        let extent = (base.is_argument() && offset >= 0).then(|| offset + module.size_of(value.ty()));
        Usage { writes: is_store || has_pointer, escapes: is_store && has_pointer, extent }
    };
    let only_reads =
        |call: Val| library_effects(call).is_some_and(|it| it.writes.iter().all(|&it| it == Reach::Nothing));
    let usage = |user: Val| match user.opcode() {
        _ if pointer.ty().scalar() != Some(Type::Ptr) => Usage::NONE,
        Some(Opcode::LLVMICmp) => Usage::NONE,
        Some(Opcode::LLVMLoad) => touch(user, false),
        Some(Opcode::LLVMStore) if user.operand(0) != pointer => touch(user.operand(0), true),
        Some(Opcode::LLVMGetElementPtr) => scan(module, user),
        _ if only_reads(user) => Usage { extent: None, ..Usage::NONE },
        _ => Usage::ANY,
    };
    pointer.users().into_iter().map(usage).fold(Usage::NONE, Usage::and)
}

fn library_effects(call: Val) -> Option<Effects> {
    Effects::of_library(&Callee::Named { symbol: call.callee()?.name(), shown: String::new() })
}

/// Whether `function`, or one that it calls, may put floats anywhere but in its own variables.
pub fn may_overwrite_floats(function: Val, copies: &Copies) -> bool {
    let overwrites = |it: Val| match it.opcode() {
        Some(Opcode::LLVMStore) => {
            it.operand(0).ty().leaves().iter().any(|ty| ty.is_float()) && !it.operand(1).object().is(Opcode::LLVMAlloca)
        }
        _ if it.is_call_of("llvm.mem") => !it.operand(0).object().is(Opcode::LLVMAlloca),
        _ if it.callee().is_some_and(|callee| !callee.is_function() && !callee.is_assembly()) => true,
        _ => it.is_call_of("_FortranAAssign") || library_effects(it).is_some_and(|it| it.may_write_floats),
    };
    let (mut reached, mut next) = (IndexSet::from([function]), 0);
    while let Some(&function) = reached.get_index(next) {
        let body = if is_open(function) { copies.source(function).instructions() } else { Vec::new() };
        if body.iter().copied().any(overwrites) {
            return true;
        }
        // A parallel region is a function that is passed to the runtime.
        reached.extend(body.into_iter().flat_map(Val::operands).map(Val::stripped).filter(|it| it.has_body()));
        next += 1;
    }
    false
}
