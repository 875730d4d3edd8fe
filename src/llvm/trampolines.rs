//! flang passes an internal procedure as a trampoline: a few instructions that it writes on the stack.

use indexmap::IndexSet;

use super::tidy::OWNER;
use super::{Emitter, Module, Opcode, Ty, Val};
use crate::ir::Type;

pub const INIT: &str = "llvm.init.trampoline";
pub const ADJUST: &str = "llvm.adjust.trampoline";

/// Where differentiated code notes a trampoline's procedure and its host's frame: after the code of any processor.
pub const PROCEDURE: i64 = 64;
pub const FRAME: i64 = 72;

/// Which parameter of an internal procedure is its host's frame.
pub fn frame_position(function: Val) -> Option<usize> {
    (0..function.params().len()).find(|&index| function.has_attribute(index as u32 + 1, "nest"))
}

/// Gives the trampolines of `copy` room for their procedure and frame.
pub fn make_room(copy: Val) {
    let inits = copy.module().function(INIT).into_iter().flat_map(Val::calls).filter(|init| init.function() == copy);
    for init in inits {
        init.operand(0).replace_with(Emitter::before(init).stack(copy.module().index(FRAME + 8), 16, false));
    }
}

/// The internal procedures that can be called as a `ty`, through a trampoline that differentiated code has made.
pub fn targets(module: Module, ty: Ty) -> IndexSet<Val> {
    let fits = |function: &Val| {
        let (frame, params) = (frame_position(*function), function.params().into_iter().enumerate());
        let others: Vec<Ty> = params.filter(|&(index, _)| Some(index) != frame).map(|(_, it)| it.ty()).collect();
        frame.is_some() && function.value_type().result().returning(&others, false) == ty
    };
    let inits = module.function(INIT).into_iter().flat_map(Val::calls).filter(|init| init.metadata(OWNER).is_some());
    inits.map(|init| init.operand(1).stripped()).filter(fits).collect()
}

/// Makes `call` one of `target`, which gets `frame` if it has a host. Returns whether their types allowed that.
pub fn call_directly(call: Val, target: Val, frame: Val) -> bool {
    let mut args = call.arguments();
    if let Some(position) = frame_position(target) {
        args.insert(position.min(args.len()), frame);
    }
    let ty = call.ty().returning(&args.iter().map(|arg| arg.ty()).collect::<Vec<_>>(), false);
    if ty == target.value_type() {
        let direct = Emitter::before(call).call(target, &args);
        direct.adopt_convention(target);
        call.replace_with(direct);
        call.erase();
    }
    ty == target.value_type()
}

/// A trampoline needs an executable stack, so one that only a hook or a bypassed call used must go.
pub fn drop_unused(module: Module) {
    let addresses = module.function(ADJUST).into_iter().flat_map(Val::calls);
    addresses.filter(|address| address.users().is_empty()).for_each(Val::erase);
    for init in module.function(INIT).into_iter().flat_map(Val::calls) {
        let is_idle = |user: &Val| user.is_call_of(INIT) || user.is_call_of("llvm.lifetime");
        if init.operand(0).is(Opcode::LLVMAlloca) && init.operand(0).users().iter().all(is_idle) {
            init.erase();
        }
    }
}

/// Writes out the trampolines that are left, each making its own page executable. Returns whether there were any.
///
/// Differentiating at link time takes lld, which unlike the usual linker refuses an object that asks for an executable
/// stack. The instructions are x86-64's.
pub fn write_out(module: Module) -> bool {
    const PAGE: i64 = 4096;
    const READ_WRITE_EXECUTE: i128 = 7;
    let inits = module.function(INIT).filter(|_| module.target().starts_with("x86_64"));
    let inits: Vec<Val> = inits.into_iter().flat_map(Val::calls).collect();
    for &init in &inits {
        let (out, memory, code) =
            (Emitter::before(init), init.operand(0), |bits, it| module.ty(Type::Int(bits)).int(it));
        // mov r11, procedure; mov r10, frame; jmp r11
        let parts = [code(16, 0xBB49), init.operand(1), code(16, 0xBA49), init.operand(2), code(32, 0x90E3FF49)];
        let end = parts.into_iter().fold(0, |offset, part| {
            out.store(out.offset(memory, module.index(offset)), part).set_alignment(1);
            offset + module.size_of(part.ty())
        });
        let into_page =
            out.binary(Opcode::LLVMAnd, out.reinterpret(memory, module.ty(Type::INDEX)), module.index(PAGE - 1));
        let page = out.offset(memory, out.binary(Opcode::LLVMSub, module.index(0), into_page));
        let bytes = out.binary(Opcode::LLVMAdd, into_page, module.index(end));
        out.call_named("mprotect", &[page, bytes, code(32, READ_WRITE_EXECUTE)], module.ty(Type::I32));
        init.erase();
    }
    !inits.is_empty()
}
