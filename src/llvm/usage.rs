//! What a function that we do not lift does with its pointer parameters, from a glance at its body.

use super::{Module, Opcode, Val};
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
    let only_reads = |call: Val| {
        let callee = call.callee().map(|it| Callee::Named { symbol: it.name(), shown: String::new() });
        callee.as_ref().and_then(Effects::of_library).is_some_and(|it| it.writes.iter().all(|&it| it == Reach::Nothing))
    };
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
