//! The entry point that LLVM loads, and the passes. No panic goes past this file.

use std::ffi::{c_char, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};

use llvm_sys::prelude::LLVMModuleRef;

use crate::hooks::{self, Stage};
use crate::llvm::{Module, Options};

/// Statements are many small vectors, and the C library took as long to allocate them as the passes took to run.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[repr(C)]
pub struct PluginInfo {
    api_version: u32,
    name: *const c_char,
    version: *const c_char,
    register: unsafe extern "C" fn(*mut c_void),
    /// Only LLVM 22 has this field. Its callers make room for it; an older one does not.
    #[cfg(not(llvm_before_22))]
    before_codegen: *const c_void,
}

unsafe extern "C" {
    safe fn ferrozyme_plugin_api_version() -> u32;
    fn ferrozyme_register_passes(builder: *mut c_void);
}

#[unsafe(no_mangle)]
pub extern "C" fn llvmGetPassPluginInfo() -> PluginInfo {
    PluginInfo {
        api_version: ferrozyme_plugin_api_version(),
        name: c"Ferrozyme".as_ptr(),
        version: concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast(),
        register: ferrozyme_register_passes,
        #[cfg(not(llvm_before_22))]
        before_codegen: std::ptr::null(),
    }
}

/// For ClangEnzyme, which cannot see the shim's symbols.
#[unsafe(no_mangle)]
unsafe extern "C" fn ferrozyme_add_passes(builder: *mut c_void) {
    unsafe { ferrozyme_register_passes(builder) }
}

/// Our passes recurse as deeply as the user's code nests. Only the pages that they touch are ever real.
const STACK_BYTES: usize = 1 << 30;

/// Returns whether the module changed.
#[unsafe(no_mangle)]
extern "C" fn ferrozyme_run(module: LLVMModuleRef, stage: Stage) -> bool {
    let module = Module::from_raw(module);
    if stage == Stage::AfterLink {
        return crate::llvm::trampolines::write_out(module);
    }
    if !hooks::is_involved(module, stage) {
        return false;
    }
    let work = || {
        crate::llvm::intel::adapt(module);
        hooks::run(module, stage, &Options::read());
    };
    if let Err(panic) = catch_unwind(AssertUnwindSafe(|| stacker::grow(STACK_BYTES, work))) {
        module.report(None, &format!("ferrozyme: {}", hooks::wording::panic(&*panic)), true);
    }
    true
}
