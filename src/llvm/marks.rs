//! The marks that registrations leave on globals: string attributes, metadata, and lists that keep them alive.

use llvm_sys::LLVMModuleFlagBehavior;
use llvm_sys::core::*;
use llvm_sys::prelude::*;

use super::{FUNCTION, Module, Val, text};
use crate::ir::Type;

const HIDDEN: &str = "ferrozyme_hidden";

unsafe extern "C" {
    fn ferrozyme_keep(global: LLVMValueRef);
    fn ferrozyme_forbid_padding(variable: LLVMValueRef);
    fn ferrozyme_discard(variable: LLVMValueRef);
}

impl Val {
    /// The value of a string attribute of a function, or of a call or its callee.
    pub fn label(self, name: &str) -> Option<String> {
        let get = if self.is_function() { LLVMGetStringAttributeAtIndex } else { LLVMGetCallSiteStringAttribute };
        let (found, mut length) = (unsafe { get(self.0, FUNCTION, name.as_ptr().cast(), name.len() as u32) }, 0);
        match found.is_null() {
            true => self.callee().filter(|callee| callee.is_function())?.label(name),
            false => Some(unsafe { text(LLVMGetStringAttributeValue(found, &mut length), length as usize) }),
        }
    }

    pub fn set_label(self, name: &str, value: &str) {
        let add = if self.is_function() { LLVMAddAttributeAtIndex } else { LLVMAddCallSiteAttribute };
        let [(name, name_length), (value, length)] = [name, value].map(|it| (it.as_ptr().cast(), it.len() as u32));
        unsafe {
            add(self.0, FUNCTION, LLVMCreateStringAttribute(self.ty().context(), name, name_length, value, length))
        }
    }

    pub fn remove_label(self, name: &str) {
        let remove =
            if self.is_function() { LLVMRemoveStringAttributeAtIndex } else { LLVMRemoveCallSiteStringAttribute };
        unsafe { remove(self.0, FUNCTION, name.as_ptr().cast(), name.len() as u32) }
    }

    /// What a global's metadata of that name holds. Members that were deleted are left out.
    pub fn attachment(self, name: &str) -> Option<Vec<Val>> {
        let (kind, mut count) = (self.metadata_kind(name), 0);
        unsafe {
            let entries = LLVMGlobalCopyAllMetadata(self.0, &mut count);
            let found = (0..count as u32).find(|&index| LLVMValueMetadataEntriesGetKind(entries, index) == kind);
            let node = found.map(|index| {
                LLVMMetadataAsValue(self.ty().context(), LLVMValueMetadataEntriesGetMetadata(entries, index))
            });
            LLVMDisposeValueMetadataEntries(entries);
            node.map(|node| Val(node).operands().into_iter().filter_map(|member| Val::maybe(member.0)).collect())
        }
    }

    pub fn attach(self, name: &str, members: &[Val]) {
        // Not through `metadata_node`: as a value, a node of one constant becomes that constant, which is no node.
        unsafe {
            let mut members: Vec<_> = members.iter().map(|member| LLVMValueAsMetadata(member.0)).collect();
            let node = LLVMMDNodeInContext2(self.ty().context(), members.as_mut_ptr(), members.len());
            LLVMGlobalSetMetadata(self.0, self.metadata_kind(name), node)
        }
    }

    /// The contents of a constant C string.
    pub fn as_text(self) -> Option<String> {
        let (bytes, mut length) = (Some(self.stripped()).filter(|it| it.is_variable())?.initializer()?, 0);
        // A sanitizer pairs it with a red zone.
        let bytes = if bytes.ty().is_struct() { bytes.element(0)? } else { bytes };
        let is_text = unsafe { !LLVMIsAConstantDataArray(bytes.0).is_null() && LLVMIsConstantString(bytes.0) != 0 };
        is_text.then(|| unsafe { text(LLVMGetAsString(bytes.0, &mut length), length) }.trim_end_matches('\0').into())
    }

    /// Keeps the optimiser from taking a variable's initial value for its value.
    pub fn hide_value(self) {
        unsafe {
            LLVMSetGlobalConstant(self.0, 0);
            LLVMSetExternallyInitialized(self.0, 1);
        }
    }

    /// Keeps a sanitizer from putting a red zone after a variable that the link step will read.
    pub fn forbid_padding(self) {
        unsafe { ferrozyme_forbid_padding(self.0) }
    }

    /// Keeps the optimiser from drawing conclusions about a call from the body of this function: with a rule, the call
    /// does more. LLVM takes a `nobuiltin` definition for one that may be replaced.
    pub fn hide_body(self) {
        if self.has_body() && !self.has_attribute(FUNCTION, "nobuiltin") {
            self.add_attribute(FUNCTION, "nobuiltin", 0);
            self.set_label(HIDDEN, "");
        }
    }

    pub fn show_body(self) {
        if self.label(HIDDEN).is_some() {
            self.remove_attribute(FUNCTION, "nobuiltin");
            self.remove_label(HIDDEN);
        }
    }

    /// Erases a variable. Its uses become null.
    pub fn discard(self) {
        unsafe { ferrozyme_discard(self.0) }
    }
}

impl Module {
    /// Lists globals under `name`, so that they keep their signatures and are not deleted.
    pub fn add_list(self, name: &str, members: &[Val]) {
        let array =
            unsafe { LLVMConstArray2(self.ty(Type::Ptr).0, members.as_ptr().cast_mut().cast(), members.len() as u64) };
        let list = self.add_variable(name, Val(array));
        list.forbid_padding();
        unsafe { ferrozyme_keep(list.0) }
    }

    /// The lists of that name, of which linking can leave several.
    pub fn lists(self, name: &str) -> Vec<Val> {
        self.variables().into_iter().filter(|variable| variable.name().starts_with(name)).collect()
    }

    /// Asks the linker to merge this module with the others, even under thin LTO.
    pub fn request_merging(self) {
        let (key, zero) = ("ThinLTO", self.ty(Type::I32).zero());
        unsafe {
            if LLVMGetModuleFlag(self.0, key.as_ptr().cast(), key.len()).is_null() {
                let behaviour = LLVMModuleFlagBehavior::LLVMModuleFlagBehaviorError;
                LLVMAddModuleFlag(self.0, behaviour, key.as_ptr().cast(), key.len(), LLVMValueAsMetadata(zero.0));
            }
        }
    }
}
