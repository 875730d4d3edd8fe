//! Brings functions from bitcode into a module.

use llvm_sys::bit_reader::LLVMParseBitcodeInContext2;
use llvm_sys::comdat::LLVMSetComdat;
use llvm_sys::core::*;
use llvm_sys::linker::LLVMLinkModules2;

use super::{Module, Val};
use crate::ir::Set;

/// Ends the name of each imported function, so that it meets none of the module's.
const SUFFIX: &str = ".imported";

impl Module {
    /// Adds internal copies of the function `name` of `bitcode`, and of all that it needs. Returns the new functions,
    /// each with its name in `bitcode`, and that one first.
    pub fn import(self, bitcode: &'static [u8], name: &str) -> Option<Vec<(Val, String)>> {
        let source = self.parse(bitcode)?;
        let root = source.function(name);
        for global in source.functions().into_iter().chain(source.variables()).filter(|it| !it.is_declaration()) {
            unsafe { LLVMSetComdat(global.0, std::ptr::null_mut()) };
            global.set_name(&(global.name() + SUFFIX));
            // The linker takes an internal definition only if it is needed.
            if Some(global) != root {
                global.make_internal();
            }
        }
        let older: Set<Val> = self.functions().into_iter().collect();
        let is_linked = unsafe { LLVMLinkModules2(self.0, source.0) } == 0;
        let root = self.function(&format!("{name}{SUFFIX}")).filter(|_| is_linked)?;
        root.make_internal();
        let others = self.functions().into_iter().filter(|it| it.has_body() && *it != root && !older.contains(it));
        let named = |function: Val| (function, function.name().split(SUFFIX).next().unwrap_or_default().into());
        Some([root].into_iter().chain(others).map(named).collect())
    }

    /// A new module for the target of this one.
    fn parse(self, bitcode: &'static [u8]) -> Option<Module> {
        if bitcode.is_empty() {
            return None;
        }
        let mut parsed = std::ptr::null_mut();
        unsafe {
            let buffer = LLVMCreateMemoryBufferWithMemoryRange(bitcode.as_ptr().cast(), bitcode.len(), c"".as_ptr(), 0);
            let has_failed = LLVMParseBitcodeInContext2(self.context(), buffer, &mut parsed) != 0;
            LLVMDisposeMemoryBuffer(buffer);
            (!has_failed).then(|| {
                LLVMSetTarget(parsed, LLVMGetTarget(self.0));
                LLVMSetDataLayout(parsed, LLVMGetDataLayoutStr(self.0));
                Module(parsed)
            })
        }
    }
}
