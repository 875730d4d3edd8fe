//! Looks through the ways in which compilers pass a hook its constant operands.

use super::kinds::Hook;
use crate::llvm::{Opcode, Val};

/// The one value that is ever stored in a local variable, or that a constant holds.
pub fn stored_value(variable: Val) -> Option<Val> {
    if variable.is_variable() {
        let is_only_read = || variable.is_internal() && variable.users().iter().all(|it| it.is(Opcode::LLVMLoad));
        return variable.initializer().filter(|_| variable.is_read_only() || is_only_read());
    }
    let reads = |user: &Val| {
        let is_harmless = |callee: Val| {
            callee.name().starts_with("llvm.lifetime")
                || Hook::of(callee).is_some() && !variable.allocated_type().leaves().contains(&crate::ir::Type::Ptr)
        };
        user.is(Opcode::LLVMLoad) || user.callee().is_some_and(is_harmless)
    };
    let writers: Vec<Val> =
        variable.is(Opcode::LLVMAlloca).then(|| variable.users())?.into_iter().filter(|it| !reads(it)).collect();
    let is_store = |writer: &Val| writer.is(Opcode::LLVMStore) && writer.operand(1) == variable;
    let same = |writer: &Val| is_store(writer) && writer.operand(0) == writers[0].operand(0);
    writers.first().filter(|first| is_store(first) && writers.iter().all(same)).map(|store| store.operand(0))
}

/// `operand`, with casts, loads of known values and calls that return a known value looked through.
pub fn resolve(operand: Val) -> Val {
    let step = |value: Val| match value.opcode()? {
        Opcode::LLVMLoad => stored_value(value.operand(0)).filter(|stored| stored.ty() == value.ty()),
        Opcode::LLVMCall | Opcode::LLVMInvoke => returned_value(value),
        _ => None,
    };
    std::iter::successors(Some(operand.stripped()), |&value| step(value).map(Val::stripped))
        .take(16)
        .last()
        .unwrap_or(operand)
}

fn returned_value(call: Val) -> Option<Val> {
    let callee = call.callee().filter(|callee| callee.has_body())?;
    let returns: Vec<Val> = callee.instructions().into_iter().filter(|it| it.is(Opcode::LLVMRet)).collect();
    let [only] = returns[..] else { return None };
    let mut result = only.operands().first()?.stripped();
    if result.is(Opcode::LLVMLoad) {
        result = stored_value(result.operand(0))?.stripped();
    }
    match callee.params().iter().position(|&param| param == result) {
        Some(index) => call.arguments().get(index).copied(),
        None => result.is_constant().then_some(result),
    }
}

/// An integer constant, passed by value or, as Fortran does, by address.
pub fn constant(operand: Val) -> Option<i64> {
    let value = resolve(operand);
    match value.opcode() {
        Some(Opcode::LLVMSExt | Opcode::LLVMZExt | Opcode::LLVMTrunc) => constant(value.operand(0)),
        _ => value.as_int().or_else(|| constant(stored_value(value)?)),
    }
}

/// The function that an operand names, and its host's frame if it is a Fortran internal procedure.
pub fn procedure(operand: Val) -> Option<(Val, Option<Val>)> {
    let address = resolve(operand);
    Some(address.trampoline().map_or((address, None), |(it, host)| (it, Some(host)))).filter(|(it, _)| it.is_function())
}
