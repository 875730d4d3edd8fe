//! Handles to LLVM's values and blocks.
//!
//! Every handle comes from LLVM and is used only during the pass that got it. A method that names a kind of value,
//! such as a call or a global, may only be used on that kind. Those two rules are what each `unsafe` here relies on.

use std::iter::successors;

use llvm_sys::core::*;
use llvm_sys::prelude::*;
use llvm_sys::{LLVMLinkage, LLVMValueKind as Kind};

use super::{Module, Opcode, Ty, c_string, text};

/// Attribute positions. Parameters count from one.
pub const FUNCTION: u32 = u32::MAX;
pub const RESULT: u32 = 0;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Val(pub(super) LLVMValueRef);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Block(pub(super) LLVMBasicBlockRef);

unsafe extern "C" {
    fn ferrozyme_clone_function(function: LLVMValueRef) -> LLVMValueRef;
    fn ferrozyme_inline_call(call: LLVMValueRef) -> bool;
    fn ferrozyme_run_function_passes(function: LLVMValueRef, pipeline: *const std::ffi::c_char) -> bool;
    fn ferrozyme_split_call(call: LLVMValueRef, value: LLVMValueRef, constant: LLVMValueRef) -> LLVMValueRef;
    fn ferrozyme_unwind_like(call: LLVMValueRef, model: LLVMValueRef);
    fn ferrozyme_drop_unwinding(call: LLVMValueRef) -> LLVMValueRef;
    fn ferrozyme_mark_loop(header: LLVMBasicBlockRef, latch: LLVMBasicBlockRef, pace: crate::ir::Pace);
    fn ferrozyme_is_broken(function: LLVMValueRef) -> bool;
}

macro_rules! tests {
    ($($name:ident $function:ident;)*) => {$(
        pub fn $name(self) -> bool {
            unsafe { !$function(self.0).is_null() }
        }
    )*};
}

macro_rules! flags {
    ($($name:ident $function:ident;)*) => {$(
        pub fn $name(self) -> bool {
            unsafe { $function(self.0) != 0 }
        }
    )*};
}

impl Val {
    pub(super) fn maybe(raw: LLVMValueRef) -> Option<Val> {
        (!raw.is_null()).then_some(Val(raw))
    }

    tests! {
        is_function LLVMIsAFunction;
        is_variable LLVMIsAGlobalVariable;
        is_global LLVMIsAGlobalValue;
        is_instruction LLVMIsAInstruction;
        is_argument LLVMIsAArgument;
        is_assembly LLVMIsAInlineAsm;
    }

    flags! {
        is_constant LLVMIsConstant;
        is_null LLVMIsNull;
        is_undefined LLVMIsUndef;
        is_declaration LLVMIsDeclaration;
        is_read_only LLVMIsGlobalConstant;
        is_volatile LLVMGetVolatile;
        is_thread_local LLVMIsThreadLocal;
        has_no_signed_wrap LLVMGetNSW;
        is_not_negative LLVMGetNNeg;
        is_disjoint LLVMGetIsDisjoint;
    }

    pub(super) fn kind(self) -> Kind {
        unsafe { LLVMGetValueKind(self.0) }
    }

    pub fn ty(self) -> Ty {
        Ty(unsafe { LLVMTypeOf(self.0) })
    }

    pub fn name(self) -> String {
        let mut length = 0;
        unsafe { text(LLVMGetValueName2(self.0, &mut length), length) }
    }

    /// The text and the constraints of inline assembly.
    pub fn assembly(self) -> (String, String) {
        let mut length = 0;
        unsafe {
            let code = text(LLVMGetInlineAsmAsmString(self.0, &mut length), length);
            (code, text(LLVMGetInlineAsmConstraintString(self.0, &mut length), length))
        }
    }

    pub fn set_name(self, name: &str) {
        unsafe { LLVMSetValueName2(self.0, name.as_ptr().cast(), name.len()) }
    }

    /// The opcode of an instruction or constant expression.
    pub fn opcode(self) -> Option<Opcode> {
        match self.kind() {
            Kind::LLVMInstructionValueKind => Some(unsafe { LLVMGetInstructionOpcode(self.0) }),
            Kind::LLVMConstantExprValueKind => Some(unsafe { LLVMGetConstOpcode(self.0) }),
            _ => None,
        }
    }

    pub fn is(self, opcode: Opcode) -> bool {
        self.opcode() == Some(opcode)
    }

    pub fn operand(self, index: usize) -> Val {
        Val(unsafe { LLVMGetOperand(self.0, index as u32) })
    }

    pub fn operands(self) -> Vec<Val> {
        (0..unsafe { LLVMGetNumOperands(self.0) } as usize).map(|index| self.operand(index)).collect()
    }

    pub fn set_operand(self, index: usize, value: Val) {
        unsafe { LLVMSetOperand(self.0, index as u32, value.0) }
    }

    /// Each user, once for each use.
    pub fn users(self) -> Vec<Val> {
        let present = |used: LLVMUseRef| (!used.is_null()).then_some(used);
        let uses =
            successors(present(unsafe { LLVMGetFirstUse(self.0) }), |&it| present(unsafe { LLVMGetNextUse(it) }));
        uses.map(|used| Val(unsafe { LLVMGetUser(used) })).collect()
    }

    /// The instructions and globals that use it, directly or in a constant.
    pub fn final_users(self) -> Vec<Val> {
        let of_user =
            |user: Val| if user.is_instruction() || user.is_global() { vec![user] } else { user.final_users() };
        self.users().into_iter().flat_map(of_user).collect()
    }

    pub fn replace_with(self, other: Val) {
        unsafe { LLVMReplaceAllUsesWith(self.0, other.0) }
    }

    /// Removes an instruction, function or variable that nothing uses.
    pub fn erase(self) {
        match self.kind() {
            Kind::LLVMFunctionValueKind => unsafe { LLVMDeleteFunction(self.0) },
            Kind::LLVMGlobalVariableValueKind => unsafe { LLVMDeleteGlobal(self.0) },
            _ => unsafe { LLVMInstructionEraseFromParent(self.0) },
        }
    }

    pub fn as_int(self) -> Option<i64> {
        let is_small = self.kind() == Kind::LLVMConstantIntValueKind && self.ty().int_bits().is_some_and(|it| it <= 64);
        is_small.then(|| unsafe { LLVMConstIntGetSExtValue(self.0) })
    }

    /// A float constant that a double holds exactly.
    pub fn as_float(self) -> Option<f64> {
        let mut is_inexact = 0;
        let is_float = self.kind() == Kind::LLVMConstantFPValueKind;
        is_float
            .then(|| unsafe { LLVMConstRealGetDouble(self.0, &mut is_inexact) })
            .filter(|it| is_inexact == 0 && !it.is_nan())
    }

    /// The text of a metadata string.
    pub fn as_metadata_text(self) -> Option<String> {
        let mut length = 0;
        Val::maybe(unsafe { LLVMIsAMDString(self.0) })
            .map(|it| unsafe { text(LLVMGetMDString(it.0, &mut length), length as usize) })
    }

    /// A member of a constant aggregate or vector.
    pub fn element(self, index: usize) -> Option<Val> {
        Val::maybe(unsafe { LLVMGetAggregateElement(self.0, index as u32) })
    }

    /// What is left after looking through casts and aliases.
    pub fn stripped(self) -> Val {
        use Opcode::*;
        match self.opcode() {
            Some(LLVMBitCast | LLVMAddrSpaceCast | LLVMPtrToInt | LLVMIntToPtr) => self.operand(0).stripped(),
            None if self.kind() == Kind::LLVMGlobalAliasValueKind => self.operand(0).stripped(),
            _ => self,
        }
    }

    pub fn alignment(self) -> u32 {
        unsafe { LLVMGetAlignment(self.0) }
    }

    pub fn set_alignment(self, bytes: u32) {
        unsafe { LLVMSetAlignment(self.0, bytes) }
    }

    // Globals.

    pub fn module(self) -> Module {
        Module(unsafe { LLVMGetGlobalParent(self.0) })
    }

    /// The type of a variable's contents, or of a function.
    pub fn value_type(self) -> Ty {
        Ty(unsafe { LLVMGlobalGetValueType(self.0) })
    }

    pub fn initializer(self) -> Option<Val> {
        Val::maybe(unsafe { LLVMGetInitializer(self.0) })
    }

    pub fn set_initializer(self, value: Val) {
        unsafe { LLVMSetInitializer(self.0, value.0) }
    }

    pub fn linkage(self) -> LLVMLinkage {
        unsafe { LLVMGetLinkage(self.0) }
    }

    pub fn set_linkage(self, linkage: LLVMLinkage) {
        unsafe { LLVMSetLinkage(self.0, linkage) }
    }

    pub fn is_internal(self) -> bool {
        matches!(self.linkage(), LLVMLinkage::LLVMInternalLinkage | LLVMLinkage::LLVMPrivateLinkage)
    }

    pub fn has_local_unnamed_address(self) -> bool {
        unsafe { LLVMGetUnnamedAddress(self.0) == llvm_sys::LLVMUnnamedAddr::LLVMLocalUnnamedAddr }
    }

    pub fn make_internal(self) {
        self.set_linkage(LLVMLinkage::LLVMInternalLinkage);
    }

    // Functions.

    pub fn has_body(self) -> bool {
        self.is_function() && !self.is_declaration()
    }

    pub fn params(self) -> Vec<Val> {
        (0..unsafe { LLVMCountParams(self.0) }).map(|index| Val(unsafe { LLVMGetParam(self.0, index) })).collect()
    }

    pub fn blocks(self) -> Vec<Block> {
        let present = |block: LLVMBasicBlockRef| (!block.is_null()).then_some(Block(block));
        let first = present(unsafe { LLVMGetFirstBasicBlock(self.0) });
        successors(first, |block| present(unsafe { LLVMGetNextBasicBlock(block.0) })).collect()
    }

    pub fn instructions(self) -> Vec<Val> {
        self.blocks().into_iter().flat_map(Block::instructions).collect()
    }

    /// An internal copy in the same module.
    pub fn clone_function(self) -> Val {
        Val(unsafe { ferrozyme_clone_function(self.0) })
    }

    pub fn run_passes(self, pipeline: &str) {
        assert!(
            unsafe { ferrozyme_run_function_passes(self.0, c_string(pipeline).as_ptr()) },
            "LLVM rejects `{pipeline}`"
        );
    }

    pub fn is_broken(self) -> bool {
        unsafe { ferrozyme_is_broken(self.0) }
    }

    // Attributes, of functions and of calls.

    fn attribute(self, position: u32, name: &str) -> Option<LLVMAttributeRef> {
        let get = if self.is_function() { LLVMGetEnumAttributeAtIndex } else { LLVMGetCallSiteEnumAttribute };
        let found = unsafe { get(self.0, position, attribute_kind(name)) };
        let inherited = || self.callee().filter(|callee| callee.is_function())?.attribute(position, name);
        (!found.is_null()).then_some(found).or_else(|| self.is_call().then(inherited)?)
    }

    pub fn has_attribute(self, position: u32, name: &str) -> bool {
        self.attribute(position, name).is_some()
    }

    pub fn attribute_number(self, position: u32, name: &str) -> Option<u64> {
        self.attribute(position, name).map(|it| unsafe { LLVMGetEnumAttributeValue(it) })
    }

    pub fn attribute_type(self, position: u32, name: &str) -> Option<Ty> {
        self.attribute(position, name).map(|it| Ty(unsafe { LLVMGetTypeAttributeValue(it) }))
    }

    /// The position of the first argument that the source has: after the buffer for the result, if there is one.
    pub fn first_argument(self) -> usize {
        self.has_attribute(1, "sret").into()
    }

    pub fn add_attribute(self, position: u32, name: &str, number: u64) {
        let add = if self.is_function() { LLVMAddAttributeAtIndex } else { LLVMAddCallSiteAttribute };
        unsafe { add(self.0, position, LLVMCreateEnumAttribute(self.ty().context(), attribute_kind(name), number)) }
    }

    pub fn remove_attribute(self, position: u32, name: &str) {
        let remove = if self.is_function() { LLVMRemoveEnumAttributeAtIndex } else { LLVMRemoveCallSiteEnumAttribute };
        unsafe { remove(self.0, position, attribute_kind(name)) }
    }

    /// Copies the attributes that say how to generate code, such as the target processor.
    pub fn adopt_target(self, model: Val) {
        unsafe {
            let mut all = vec![std::ptr::null_mut(); LLVMGetAttributeCountAtIndex(model.0, FUNCTION) as usize];
            LLVMGetAttributesAtIndex(model.0, FUNCTION, all.as_mut_ptr());
            all.retain(|&it| LLVMIsStringAttribute(it) != 0);
            all.into_iter()
                .chain(model.attribute(FUNCTION, "uwtable"))
                .for_each(|it| LLVMAddAttributeAtIndex(self.0, FUNCTION, it));
        }
    }

    /// Makes a call pass its arguments as `function` expects.
    pub fn adopt_convention(self, function: Val) {
        unsafe { LLVMSetInstructionCallConv(self.0, LLVMGetFunctionCallConv(function.0)) };
        for position in 1..=function.params().len() as u32 {
            let attributes =
                ["sret", "byval", "nest", "zeroext", "signext"].map(|name| function.attribute(position, name));
            attributes.into_iter().flatten().for_each(|it| unsafe { LLVMAddCallSiteAttribute(self.0, position, it) });
        }
    }

    // Instructions.

    pub fn block(self) -> Block {
        Block(unsafe { LLVMGetInstructionParent(self.0) })
    }

    pub fn function(self) -> Val {
        Val(unsafe {
            if self.is_argument() { LLVMGetParamParent(self.0) } else { LLVMGetBasicBlockParent(self.block().0) }
        })
    }

    /// The file and line, under `-g`.
    pub fn location(self) -> Option<(String, u32)> {
        let mut length = 0;
        let line = unsafe { LLVMGetDebugLocLine(self.0) };
        (line != 0).then(|| (unsafe { text(LLVMGetDebugLocFilename(self.0, &mut length), length as usize) }, line))
    }

    pub(super) fn metadata_kind(self, name: &str) -> u32 {
        unsafe { LLVMGetMDKindIDInContext(self.ty().context(), name.as_ptr().cast(), name.len() as u32) }
    }

    /// The operands of an instruction's metadata node.
    pub fn metadata(self, name: &str) -> Option<Vec<Val>> {
        Val::maybe(unsafe { LLVMGetMetadata(self.0, self.metadata_kind(name)) }).map(Val::operands)
    }

    pub fn set_metadata(self, name: &str, node: Option<Val>) {
        unsafe { LLVMSetMetadata(self.0, self.metadata_kind(name), node.map_or(std::ptr::null_mut(), |it| it.0)) }
    }

    pub fn is_call(self) -> bool {
        self.is(Opcode::LLVMCall) || self.is(Opcode::LLVMInvoke)
    }

    /// What a call calls.
    pub fn callee(self) -> Option<Val> {
        self.is_call().then(|| Val(unsafe { LLVMGetCalledValue(self.0) }).stripped())
    }

    /// Whether this calls a function whose name starts so.
    pub fn is_call_of(self, prefix: &str) -> bool {
        self.callee().is_some_and(|callee| callee.name().starts_with(prefix))
    }

    pub fn set_callee(self, function: Val) {
        self.set_operand(self.operands().len() - 1, function);
    }

    pub fn called_type(self) -> Ty {
        Ty(unsafe { LLVMGetCalledFunctionType(self.0) })
    }

    pub fn arguments(self) -> Vec<Val> {
        (0..unsafe { LLVMGetNumArgOperands(self.0) } as usize).map(|index| self.operand(index)).collect()
    }

    /// The calls of this function.
    pub fn calls(self) -> Vec<Val> {
        let calls: indexmap::IndexSet<Val> =
            self.users().into_iter().rev().filter(|it| it.callee() == Some(self)).collect();
        calls.into_iter().collect()
    }

    /// Gives a call a twin that runs instead of it when `value` is `constant`, and returns the twin.
    pub fn split_call(self, value: Val, constant: Val) -> Val {
        Val(unsafe { ferrozyme_split_call(self.0, value.0, constant.0) })
    }

    /// Replaces this call, which comes before the invoke `model` in its block, with one that unwinds as that does.
    pub fn unwind_like(self, model: Val) {
        unsafe { ferrozyme_unwind_like(self.0, model.0) }
    }

    /// This call, or a plain call that replaces this invoke.
    pub fn without_unwinding(self) -> Val {
        Val(unsafe { ferrozyme_drop_unwinding(self.0) })
    }

    pub fn inline(self) -> bool {
        unsafe { ferrozyme_inline_call(self.0) }
    }

    pub fn allocated_type(self) -> Ty {
        Ty(unsafe { LLVMGetAllocatedType(self.0) })
    }

    pub fn indexed_type(self) -> Ty {
        Ty(unsafe { LLVMGetGEPSourceElementType(self.0) })
    }

    /// A pointer without its constant offsets, and their sum.
    pub fn base_and_offset(self, module: Module) -> (Val, i64) {
        let indices: Option<Vec<i64>> = self
            .is(Opcode::LLVMGetElementPtr)
            .then(|| self.operands()[1..].iter().map(|it| it.as_int()).collect())
            .flatten();
        let Some((first, rest)) = indices.as_deref().and_then(<[i64]>::split_first) else { return (self, 0) };
        let (base, mut offset) = self.operand(0).base_and_offset(module);
        let mut ty = self.indexed_type();
        offset += first * module.size_of(ty);
        for &index in rest {
            (offset, ty) = (offset + module.offset_of(ty, index as usize), ty.member(index as usize));
        }
        (base, offset)
    }

    /// A pointer without any of its offsets.
    pub fn object(self) -> Val {
        if self.is(Opcode::LLVMGetElementPtr) { self.operand(0).object() } else { self }
    }

    /// The name of the type in an access's alias tag.
    pub fn alias_tag(self) -> Option<String> {
        self.metadata("tbaa")?.get(1)?.operands().first()?.as_metadata_text()
    }

    /// What the source declared the memory at this pointer to be.
    pub fn declared_type(self) -> Option<Ty> {
        match self.opcode() {
            Some(Opcode::LLVMAlloca) => Some(self.allocated_type()),
            Some(Opcode::LLVMGetElementPtr) => {
                let step = |ty: Ty, index: &Val| ty.member(index.as_int().unwrap_or(0) as usize);
                Some(self.operands().iter().skip(2).fold(self.indexed_type(), step))
            }
            _ => self.is_variable().then(|| self.value_type()),
        }
    }

    /// The function and host frame behind the address of a Fortran internal procedure.
    pub fn trampoline(self) -> Option<(Val, Val)> {
        let memory = Some(self).filter(|it| it.is_call_of("llvm.adjust.trampoline"))?.operand(0);
        let init = memory.users().into_iter().find(|user| user.is_call_of("llvm.init.trampoline"))?;
        Some((init.operand(1).stripped(), init.operand(2)))
    }

    pub fn incoming(self) -> Vec<(Block, Val)> {
        let edge =
            |index| unsafe { (Block(LLVMGetIncomingBlock(self.0, index)), Val(LLVMGetIncomingValue(self.0, index))) };
        (0..unsafe { LLVMCountIncoming(self.0) }).map(edge).collect()
    }

    pub fn add_incoming(self, mut block: Block, mut value: Val) {
        unsafe { LLVMAddIncoming(self.0, &mut value.0, &mut block.0, 1) }
    }
}

fn attribute_kind(name: &str) -> u32 {
    unsafe { LLVMGetEnumAttributeKindForName(name.as_ptr().cast(), name.len()) }
}

impl Block {
    pub fn instructions(self) -> impl Iterator<Item = Val> {
        let first = Val::maybe(unsafe { LLVMGetFirstInstruction(self.0) });
        successors(first, |it| Val::maybe(unsafe { LLVMGetNextInstruction(it.0) }))
    }

    /// Gives its hints to the loop that this block starts, and that has just been emitted.
    pub fn mark_loop(self, latch: Block, pace: crate::ir::Pace) {
        unsafe { ferrozyme_mark_loop(self.0, latch.0, pace) }
    }

    pub fn terminator(self) -> Val {
        Val(unsafe { LLVMGetBasicBlockTerminator(self.0) })
    }

    pub fn successors(self) -> Vec<Block> {
        let last = self.terminator().0;
        (0..unsafe { LLVMGetNumSuccessors(last) })
            .map(|index| Block(unsafe { LLVMGetSuccessor(last, index) }))
            .collect()
    }
}
