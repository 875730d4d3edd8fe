//! Makes the bitcode of Intel's ifx into IR that any LLVM can optimise and compile.

use super::{Emitter, Module, Opcode, Val};
use crate::ir::{Heap, Type};

/// What ifx passes to its allocation routines for an allocatable with `stat=`, so that a failure returns.
const ALLOCATION_FLAGS: i128 = 0x40003;

pub fn adapt(module: Module) {
    for function in module.functions() {
        let name = function.name();
        if name.starts_with("llvm.intel.subscript") {
            function.calls().into_iter().for_each(expand_subscript);
            function.erase();
        } else if let ["llvm", routine @ ("cexp" | "clog" | "csqrt"), ty] = name.split('.').collect::<Vec<_>>()[..] {
            function.calls().into_iter().for_each(|call| expand_complex(call, routine, ty == "v2f32"));
            function.erase();
        } else if (name.starts_with("for_alloc") || name.starts_with("for_dealloc"))
            && module.function(Heap::Intel.allocator()).is_none()
        {
            define_heap(function);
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

/// Calls the C library's `routine`, which on x86-64 takes a vector in single precision and two scalars in double.
fn expand_complex(call: Val, routine: &str, is_single: bool) {
    let (out, number) = (Emitter::before(call), call.operand(0));
    let result = match is_single {
        true => out.call_named(&format!("{routine}f"), &[number], call.ty()),
        false => out.call_named(routine, &out.unpack(number), out.module.tuple(&call.ty().leaves())),
    };
    call.replace_with(out.pack(call.ty(), &mut out.unpack(result).into_iter()));
    call.erase();
}

/// Gives ifx's heap the signatures of `malloc` and `free`. Its blocks cannot be mixed with theirs.
fn define_heap(model: Val) {
    let module = model.module();
    let [pointer, status] = [Type::Ptr, Type::I32].map(|ty| module.ty(ty));
    let start = |name, param, results: &[Type]| {
        let function = module.add_function(name, module.tuple(results).returning(&[module.ty(param)], false));
        function.make_internal();
        (Emitter::start(function, model), function.params()[0])
    };
    let (flags, no_handle) = (status.int(ALLOCATION_FLAGS), pointer.zero());

    let (out, bytes) = start(Heap::Intel.allocator(), Type::INDEX, &[Type::Ptr]);
    let slot = out.stack(module.index(8), 8, false);
    out.store(slot, pointer.zero());
    out.call_named("for_alloc_allocatable_handle", &[bytes, slot, flags, no_handle], status);
    out.finish(&[out.load(pointer, slot)]);

    let (out, memory) = start(Heap::Intel.releaser(), Type::Ptr, &[]);
    out.call_named("for_dealloc_allocatable_handle", &[memory, flags, no_handle], status);
    out.finish(&[]);
}
