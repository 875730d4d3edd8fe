//! A handle to an LLVM module.

use std::iter::successors;

use llvm_sys::core::*;
use llvm_sys::prelude::*;

use super::{Ty, Val, c_string, text};
use crate::error::Scope;

#[derive(Clone, Copy)]
pub struct Module(pub(super) LLVMModuleRef);

unsafe extern "C" {
    fn ferrozyme_wants_remarks(context: LLVMContextRef) -> bool;
    fn ferrozyme_remark(function: LLVMValueRef, at: LLVMValueRef, message: *const std::ffi::c_char);
    fn ferrozyme_report(module: LLVMModuleRef, at: LLVMValueRef, message: *const std::ffi::c_char, is_error: bool);
}

impl Module {
    pub fn from_raw(raw: LLVMModuleRef) -> Module {
        Module(raw)
    }

    pub(super) fn context(self) -> LLVMContextRef {
        unsafe { LLVMGetModuleContext(self.0) }
    }

    /// The target triple.
    pub fn target(self) -> String {
        unsafe { std::ffi::CStr::from_ptr(LLVMGetTarget(self.0)) }.to_string_lossy().into_owned()
    }

    /// LLVM has one name for every module that a linker has merged.
    pub fn scope(self) -> Scope {
        let mut length = 0;
        let name = unsafe { text(LLVMGetModuleIdentifier(self.0, &mut length), length) };
        if name == "ld-temp.o" { Scope::Link } else { Scope::File }
    }

    pub fn functions(self) -> Vec<Val> {
        successors(Val::maybe(unsafe { LLVMGetFirstFunction(self.0) }), |it| {
            Val::maybe(unsafe { LLVMGetNextFunction(it.0) })
        })
        .collect()
    }

    pub fn variables(self) -> Vec<Val> {
        successors(Val::maybe(unsafe { LLVMGetFirstGlobal(self.0) }), |it| {
            Val::maybe(unsafe { LLVMGetNextGlobal(it.0) })
        })
        .collect()
    }

    pub fn function(self, name: &str) -> Option<Val> {
        Val::maybe(unsafe { LLVMGetNamedFunction(self.0, c_string(name).as_ptr()) })
    }

    pub fn variable(self, name: &str) -> Option<Val> {
        Val::maybe(unsafe { LLVMGetNamedGlobal(self.0, c_string(name).as_ptr()) })
    }

    /// A new function. If the name is taken it gets a suffix.
    pub fn add_function(self, name: &str, ty: Ty) -> Val {
        Val(unsafe { LLVMAddFunction(self.0, c_string(name).as_ptr(), ty.0) })
    }

    /// The function of that name, which is declared if there is none.
    pub fn declare(self, name: &str, ty: Ty) -> Val {
        self.function(name).unwrap_or_else(|| self.add_function(name, ty))
    }

    /// The variable of that name. If there is none, it is declared so that the program links without it.
    pub fn declare_optional(self, name: &str, ty: Ty) -> Val {
        self.variable(name).unwrap_or_else(|| {
            let variable = Val(unsafe { LLVMAddGlobal(self.0, ty.0, c_string(name).as_ptr()) });
            variable.set_linkage(llvm_sys::LLVMLinkage::LLVMExternalWeakLinkage);
            variable
        })
    }

    /// A new internal variable.
    pub fn add_variable(self, name: &str, initializer: Val) -> Val {
        let variable = Val(unsafe { LLVMAddGlobal(self.0, initializer.ty().0, c_string(name).as_ptr()) });
        variable.set_initializer(initializer);
        variable.make_internal();
        variable.set_alignment(16);
        variable
    }

    /// The address of a new C string.
    pub fn add_text(self, text: &str) -> Val {
        let bytes = Val(unsafe { LLVMConstStringInContext2(self.context(), text.as_ptr().cast(), text.len(), 0) });
        let variable = self.add_variable("ferrozyme.text", bytes);
        unsafe { LLVMSetGlobalConstant(variable.0, 1) };
        variable
    }

    pub fn metadata_text(self, text: &str) -> Val {
        unsafe {
            Val(LLVMMetadataAsValue(
                self.context(),
                LLVMMDStringInContext2(self.context(), text.as_ptr().cast(), text.len()),
            ))
        }
    }

    pub fn metadata_node(self, members: &[Val]) -> Val {
        unsafe {
            let mut members: Vec<_> = members.iter().map(|member| LLVMValueAsMetadata(member.0)).collect();
            Val(LLVMMetadataAsValue(
                self.context(),
                LLVMMDNodeInContext2(self.context(), members.as_mut_ptr(), members.len()),
            ))
        }
    }

    pub fn wants_remarks(self) -> bool {
        unsafe { ferrozyme_wants_remarks(self.context()) }
    }

    /// Hands the host compiler a remark on `function`, at the source position of `at`.
    pub fn remark(self, function: Val, at: Val, message: &str) {
        unsafe { ferrozyme_remark(function.0, at.0, c_string(message).as_ptr()) }
    }

    /// Hands a message to the host compiler. An error makes it fail.
    pub fn report(self, at: Option<Val>, message: &str, is_error: bool) {
        unsafe {
            ferrozyme_report(self.0, at.map_or(std::ptr::null_mut(), |it| it.0), c_string(message).as_ptr(), is_error)
        }
    }
}
