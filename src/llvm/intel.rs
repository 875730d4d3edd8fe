//! Makes the bitcode of Intel's ifx into IR that any LLVM can optimise and compile.

use super::{Emitter, Module, Opcode, Val};
use crate::ir::Type;

pub fn adapt(module: Module) {
    for function in module.functions() {
        let name = function.name();
        if name.starts_with("llvm.intel.subscript") {
            function.calls().into_iter().for_each(expand_subscript);
            function.erase();
        }
    }
}

/// `subscript(rank, lower, stride, base, index, ...)` is `base` moved by `(index - lower) * stride` bytes.
fn expand_subscript(call: Val) {
    let out = Emitter::before(call);
    let [lower, stride, index] = [1, 2, 4].map(|it| out.resize(call.operand(it), out.module.ty(Type::INDEX), true));
    let bytes = out.binary(Opcode::LLVMMul, out.binary(Opcode::LLVMSub, index, lower), stride);
    call.replace_with(out.offset(call.operand(3), bytes));
    call.erase();
}
