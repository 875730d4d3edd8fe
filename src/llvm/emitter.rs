//! Emits LLVM instructions.

use llvm_sys::core::*;
use llvm_sys::debuginfo::*;
use llvm_sys::prelude::*;
use llvm_sys::*;

use super::{Block, Module, Opcode, Ty, Val};
use crate::ir::{FastMath, FloatTest, IntTest, Type};

pub struct Emitter {
    raw: LLVMBuilderRef,
    pub module: Module,
}

const UNNAMED: *const std::ffi::c_char = c"".as_ptr();

unsafe extern "C" {
    fn ferrozyme_make_plain(atomic: LLVMValueRef);
    fn ferrozyme_copy_subprogram(function: LLVMValueRef, model: LLVMValueRef);
    fn ferrozyme_redirect_phis(block: LLVMBasicBlockRef, from: LLVMBasicBlockRef, to: LLVMBasicBlockRef);
}

impl Drop for Emitter {
    fn drop(&mut self) {
        unsafe { LLVMDisposeBuilder(self.raw) }
    }
}

impl Emitter {
    fn new(module: Module) -> Emitter {
        Emitter { raw: unsafe { LLVMCreateBuilderInContext(module.context()) }, module }
    }

    /// Emits ahead of `instruction`, at its source position.
    pub fn before(instruction: Val) -> Emitter {
        let emitter = Emitter::new(instruction.function().module());
        unsafe {
            LLVMPositionBuilderBefore(emitter.raw, instruction.0);
            LLVMSetCurrentDebugLocation2(emitter.raw, LLVMInstructionGetDebugLoc(instruction.0));
        }
        emitter
    }

    /// Starts the body of `function`, which is compiled and debugged like `model`.
    pub fn start(function: Val, model: Val) -> Emitter {
        let emitter = Emitter::new(function.module());
        function.adopt_target(model);
        unsafe { ferrozyme_copy_subprogram(function.0, model.0) };
        emitter.enter(Block(unsafe { LLVMAppendBasicBlockInContext(emitter.module.context(), function.0, UNNAMED) }));
        emitter.locate(None);
        emitter
    }

    /// Takes the source position of an instruction of another function, as if it had been inlined here.
    pub fn locate(&self, source: Option<Val>) {
        unsafe {
            let (context, own) = (self.module.context(), LLVMGetSubprogram(self.function().0));
            if own.is_null() {
                return;
            }
            let mut location = LLVMDIBuilderCreateDebugLocation(context, 0, 0, own, std::ptr::null_mut());
            if let Some(old) = source.map(|it| LLVMInstructionGetDebugLoc(it.0)).filter(|it| !it.is_null()) {
                let (line, column) = (LLVMDILocationGetLine(old), LLVMDILocationGetColumn(old));
                location =
                    LLVMDIBuilderCreateDebugLocation(context, line, column, LLVMDILocationGetScope(old), location);
            }
            LLVMSetCurrentDebugLocation2(self.raw, location);
        }
    }

    pub fn block(&self) -> Block {
        Block(unsafe { LLVMGetInsertBlock(self.raw) })
    }

    fn function(&self) -> Val {
        Val(unsafe { LLVMGetBasicBlockParent(self.block().0) })
    }

    pub fn new_block(&self) -> Block {
        Block(unsafe { LLVMAppendBasicBlockInContext(self.module.context(), self.function().0, UNNAMED) })
    }

    pub fn enter(&self, block: Block) {
        unsafe { LLVMPositionBuilderAtEnd(self.raw, block.0) }
    }

    pub fn jump(&self, target: Block) {
        unsafe { LLVMBuildBr(self.raw, target.0) };
    }

    pub fn branch(&self, condition: Val, if_true: Block, if_false: Block) {
        unsafe { LLVMBuildCondBr(self.raw, condition.0, if_true.0, if_false.0) };
    }

    pub fn unreachable(&self) {
        unsafe { LLVMBuildUnreachable(self.raw) };
    }

    /// Returns scalars from the function.
    pub fn finish(&self, results: &[Val]) {
        match self.function().value_type().result() {
            ty if ty.is_void() => unsafe { LLVMBuildRetVoid(self.raw) },
            ty => unsafe { LLVMBuildRet(self.raw, self.pack(ty, &mut results.iter().copied()).0) },
        };
    }

    pub fn phi(&self, ty: Ty) -> Val {
        Val(unsafe { LLVMBuildPhi(self.raw, ty.0, UNNAMED) })
    }

    pub fn binary(&self, opcode: Opcode, left: Val, right: Val) -> Val {
        Val(unsafe { LLVMBuildBinOp(self.raw, opcode, left.0, right.0, UNNAMED) })
    }

    pub fn negate(&self, value: Val) -> Val {
        Val(unsafe { LLVMBuildFNeg(self.raw, value.0, UNNAMED) })
    }

    pub fn cast(&self, opcode: Opcode, value: Val, ty: Ty) -> Val {
        Val(unsafe { LLVMBuildCast(self.raw, opcode, value.0, ty.0, UNNAMED) })
    }

    /// Brings an integer or a float to another width.
    pub fn resize(&self, value: Val, ty: Ty, is_signed: bool) -> Val {
        Val(match ty.int_bits() {
            Some(_) => unsafe { LLVMBuildIntCast2(self.raw, value.0, ty.0, is_signed.into(), UNNAMED) },
            None => unsafe { LLVMBuildFPCast(self.raw, value.0, ty.0, UNNAMED) },
        })
    }

    /// The same bits as another type that is not an aggregate.
    pub fn reinterpret(&self, value: Val, ty: Ty) -> Val {
        let word = self.module.ty(Type::INDEX);
        match (value.ty().scalar(), ty.scalar()) {
            _ if value.ty() == ty => value,
            (Some(Type::Ptr), _) => self.reinterpret(self.cast(Opcode::LLVMPtrToInt, value, word), ty),
            (_, Some(Type::Ptr)) => self.cast(Opcode::LLVMIntToPtr, self.reinterpret(value, word), ty),
            _ => self.cast(Opcode::LLVMBitCast, value, ty),
        }
    }

    pub fn compare(&self, test: IntTest, left: Val, right: Val) -> Val {
        let unsigned = test.unsigned && test.less != test.greater;
        let (_, predicate) = INT_TESTS.iter().find(|(it, _)| *it == IntTest { unsigned, ..test }).expect("a real test");
        Val(unsafe { LLVMBuildICmp(self.raw, *predicate, left.0, right.0, UNNAMED) })
    }

    pub fn compare_floats(&self, test: FloatTest, left: Val, right: Val) -> Val {
        // SAFETY: the predicates are numbered from 0 to 15 by the same four bits.
        let predicate = unsafe { std::mem::transmute::<u32, LLVMRealPredicate>(u32::from(test.0 & 15)) };
        Val(unsafe { LLVMBuildFCmp(self.raw, predicate, left.0, right.0, UNNAMED) })
    }

    pub fn select(&self, condition: Val, if_true: Val, if_false: Val) -> Val {
        Val(unsafe { LLVMBuildSelect(self.raw, condition.0, if_true.0, if_false.0, UNNAMED) })
    }

    pub fn offset(&self, pointer: Val, mut bytes: Val) -> Val {
        let byte = self.module.ty(Type::BYTE).0;
        Val(unsafe {
            LLVMBuildGEPWithNoWrapFlags(self.raw, byte, pointer.0, &mut bytes.0, 1, UNNAMED, LLVMGEPFlagNUSW)
        })
    }

    /// The alignment that we promise: the natural one, up to that of a word.
    fn aligned(&self, access: LLVMValueRef, ty: Ty) -> Val {
        Val(access).set_alignment(ty.scalar().map_or(1, |ty| ty.bytes().min(8) as u32));
        Val(access)
    }

    pub fn load(&self, ty: Ty, pointer: Val) -> Val {
        self.aligned(unsafe { LLVMBuildLoad2(self.raw, ty.0, pointer.0, UNNAMED) }, ty)
    }

    pub fn store(&self, pointer: Val, value: Val) -> Val {
        self.aligned(unsafe { LLVMBuildStore(self.raw, value.0, pointer.0) }, value.ty())
    }

    pub fn exchange(&self, pointer: Val, value: Val) -> Val {
        let (op, ordering) =
            (LLVMAtomicRMWBinOp::LLVMAtomicRMWBinOpXchg, LLVMAtomicOrdering::LLVMAtomicOrderingAcquireRelease);
        Val(unsafe { LLVMBuildAtomicRMW(self.raw, op, pointer.0, value.0, ordering, 0) })
    }

    pub fn add_atomically(&self, pointer: Val, value: Val) -> Val {
        use LLVMAtomicRMWBinOp::*;
        let op =
            if value.ty().scalar().is_some_and(Type::is_int) { LLVMAtomicRMWBinOpAdd } else { LLVMAtomicRMWBinOpFAdd };
        let ordering = LLVMAtomicOrdering::LLVMAtomicOrderingMonotonic;
        Val(unsafe { LLVMBuildAtomicRMW(self.raw, op, pointer.0, value.0, ordering, 0) })
    }

    pub fn copy(&self, target: Val, source: Val, bytes: Val) -> Val {
        Val(unsafe { LLVMBuildMemMove(self.raw, target.0, 1, source.0, 1, bytes.0) })
    }

    pub fn fill(&self, target: Val, byte: Val, bytes: Val) -> Val {
        Val(unsafe { LLVMBuildMemSet(self.raw, target.0, byte.0, bytes.0, 1) })
    }

    /// Stack memory. Unless it must be new each time, it is part of the frame if its size is constant.
    pub fn stack(&self, bytes: Val, alignment: u32, is_repeated: bool) -> Val {
        let (byte, entry) = (self.module.ty(Type::BYTE), Emitter::new(self.module));
        let memory = Val(unsafe {
            let first = LLVMGetEntryBasicBlock(self.function().0);
            LLVMPositionBuilder(entry.raw, first, LLVMGetFirstInstruction(first));
            match bytes.as_int().filter(|_| !is_repeated) {
                Some(bytes) => LLVMBuildAlloca(entry.raw, byte.array(bytes.max(0) as usize).0, UNNAMED),
                None => LLVMBuildArrayAlloca(self.raw, byte.0, bytes.0, UNNAMED),
            }
        });
        memory.set_alignment(alignment);
        memory
    }

    /// Zeroed stack memory for a `ty`.
    pub fn temporary(&self, ty: Ty) -> Val {
        let bytes = self.module.index(self.module.size_of(ty));
        let memory = self.stack(bytes, 64, false);
        self.fill(memory, self.module.ty(Type::BYTE).zero(), bytes);
        memory
    }

    /// The bytes of `value` as a `ty`, cut short or padded with zeros.
    pub fn through_memory(&self, value: Val, ty: Ty) -> Val {
        let memory = self.temporary(std::cmp::max_by_key(ty, value.ty(), |&it| self.module.size_of(it)));
        self.store(memory, value);
        self.load(ty, memory)
    }

    /// Calls `function` as it is declared to be called, and returns its result even if that comes in memory.
    pub fn call_faithfully(&self, function: Val, args: &[Val]) -> Val {
        let buffer = function.attribute_type(1, "sret").map(|ty| (ty, self.temporary(ty)));
        let args: Vec<Val> = buffer.iter().map(|&(_, memory)| memory).chain(args.iter().copied()).collect();
        let call = self.call(function, &args);
        call.adopt_convention(function);
        buffer.map_or(call, |(ty, memory)| self.load(ty, memory))
    }

    pub fn call_as(&self, ty: Ty, function: Val, args: &[Val]) -> Val {
        Val(unsafe {
            LLVMBuildCall2(self.raw, ty.0, function.0, args.as_ptr().cast_mut().cast(), args.len() as u32, UNNAMED)
        })
    }

    pub fn call(&self, function: Val, args: &[Val]) -> Val {
        self.call_as(function.value_type(), function, args)
    }

    /// Calls `function` ahead of `old`, which is about to be erased, and unwinds to where that does. Returns the result
    /// and where to go on.
    pub fn call_in_place_of(&self, old: Val, function: Val, args: &[Val]) -> (Emitter, Val) {
        if !old.is(Opcode::LLVMInvoke) {
            return (Emitter::before(old), self.call(function, args));
        }
        let [normal, unwind] = old.block().successors()[..] else { unreachable!("an invoke has two successors") };
        let (between, after) = (self.new_block(), Emitter::before(old));
        let result = self.invoke(function, args, between, unwind);
        after.enter(between);
        after.jump(normal);
        unsafe { ferrozyme_redirect_phis(normal.0, old.block().0, between.0) };
        (Emitter::before(between.terminator()), result)
    }

    /// Calls `function`, and goes on in the block for its exceptions. Returns the result, the exception and the block
    /// for a normal return.
    pub fn guarded_call(&self, function: Val, args: &[Val]) -> (Val, Val, Block) {
        let (normal, unwind, module) = (self.new_block(), self.new_block(), self.module);
        let result = self.invoke(function, args, normal, unwind);
        self.enter(unwind);
        let ty = module.structure(&[module.ty(Type::Ptr), module.ty(Type::I32)]);
        let personality = module.declare("__gxx_personality_v0", module.ty(Type::I32).returning(&[], true));
        let exception = unsafe { LLVMBuildLandingPad(self.raw, ty.0, personality.0, 0, UNNAMED) };
        unsafe { LLVMSetCleanup(exception, 1) };
        (result, Val(exception), normal)
    }

    pub fn resume(&self, exception: Val) {
        unsafe { LLVMBuildResume(self.raw, exception.0) };
    }

    fn invoke(&self, function: Val, args: &[Val], normal: Block, unwind: Block) -> Val {
        let (ty, operands, count) = (function.value_type().0, args.as_ptr().cast_mut().cast(), args.len() as u32);
        Val(unsafe { LLVMBuildInvoke2(self.raw, ty, function.0, operands, count, normal.0, unwind.0, UNNAMED) })
    }

    /// Calls a library function, declaring it if need be.
    pub fn call_named(&self, name: &str, args: &[Val], result: Ty) -> Val {
        let types: Vec<Ty> = args.iter().map(|arg| arg.ty()).collect();
        let ty = match name {
            "dprintf" | "sprintf" | "fscanf" => result.returning(&types[..2], true),
            "__kmpc_fork_call" => result.returning(&types[..3], true),
            _ => result.returning(&types, false),
        };
        self.call_as(ty, self.module.declare(name, ty), args)
    }

    /// Calls an intrinsic that is overloaded on each distinct type of its operands, if this LLVM has it.
    pub fn call_intrinsic(&self, name: &str, args: &[Val]) -> Option<Val> {
        let id = Some(unsafe { LLVMLookupIntrinsicID(name.as_ptr().cast(), name.len()) }).filter(|&id| id != 0)?;
        let mut types: Vec<LLVMTypeRef> = args.iter().map(|arg| arg.ty().0).collect();
        types.dedup();
        Some(self.call(
            Val(unsafe { LLVMGetIntrinsicDeclaration(self.module.0, id, types.as_mut_ptr(), types.len()) }),
            args,
        ))
    }

    /// A copy of `instruction`, without what it said about the memory and stack frame around it.
    pub fn copy_of(&self, instruction: Val) -> Val {
        let copy = Val(unsafe { LLVMInstructionClone(instruction.0) });
        ["alias.scope", "noalias", "dbg", "DIAssignID", super::tidy::OWNER]
            .into_iter()
            .for_each(|kind| copy.set_metadata(kind, None));
        if copy.is(Opcode::LLVMCall) {
            unsafe { LLVMSetTailCall(copy.0, 0) };
        }
        unsafe { LLVMInsertIntoBuilder(self.raw, copy.0) };
        copy
    }

    pub fn member(&self, value: Val, index: usize) -> Val {
        Val(match value.ty().is_vector() {
            true => unsafe { LLVMBuildExtractElement(self.raw, value.0, self.module.index(index as i64).0, UNNAMED) },
            false => unsafe { LLVMBuildExtractValue(self.raw, value.0, index as u32, UNNAMED) },
        })
    }

    /// Splits a value into its scalars.
    pub fn unpack(&self, value: Val) -> Vec<Val> {
        match value.ty().count() {
            Some(count) => (0..count).flat_map(|index| self.unpack(self.member(value, index))).collect(),
            None => value.ty().scalar().map(|_| value).into_iter().collect(),
        }
    }

    /// Makes a value from the next of `scalars`.
    pub fn pack(&self, ty: Ty, scalars: &mut dyn Iterator<Item = Val>) -> Val {
        if ty.count().is_none() {
            return scalars.next().expect("enough scalars for the type");
        }
        ty.members().enumerate().fold(ty.undefined(), |whole, (index, member)| {
            let (member, position) = (self.pack(member, scalars).0, self.module.index(index as i64).0);
            Val(match ty.is_vector() {
                true => unsafe { LLVMBuildInsertElement(self.raw, whole.0, member, position, UNNAMED) },
                false => unsafe { LLVMBuildInsertValue(self.raw, whole.0, member, index as u32, UNNAMED) },
            })
        })
    }
}

const fn test(less: bool, equal: bool, greater: bool, unsigned: bool) -> IntTest {
    IntTest { less, equal, greater, unsigned }
}

const INT_TESTS: [(IntTest, LLVMIntPredicate); 10] = [
    (IntTest::EQUAL, LLVMIntPredicate::LLVMIntEQ),
    (IntTest::UNEQUAL, LLVMIntPredicate::LLVMIntNE),
    (test(true, false, false, false), LLVMIntPredicate::LLVMIntSLT),
    (test(true, true, false, false), LLVMIntPredicate::LLVMIntSLE),
    (test(false, false, true, false), LLVMIntPredicate::LLVMIntSGT),
    (test(false, true, true, false), LLVMIntPredicate::LLVMIntSGE),
    (test(true, false, false, true), LLVMIntPredicate::LLVMIntULT),
    (test(true, true, false, true), LLVMIntPredicate::LLVMIntULE),
    (test(false, false, true, true), LLVMIntPredicate::LLVMIntUGT),
    (test(false, true, true, true), LLVMIntPredicate::LLVMIntUGE),
];

/// The details of particular instructions.
impl Val {
    pub(super) fn int_test(self) -> IntTest {
        let predicate = unsafe { LLVMGetICmpPredicate(self.0) };
        INT_TESTS.iter().find(|(_, it)| *it == predicate).expect("the table has every predicate").0
    }

    pub(super) fn float_test(self) -> FloatTest {
        FloatTest(unsafe { LLVMGetFCmpPredicate(self.0) } as u8)
    }

    fn takes_fast_math(self) -> bool {
        self.is_instruction() && unsafe { LLVMCanValueUseFastMathFlags(self.0) != 0 }
    }

    pub(super) fn fast_math(self) -> FastMath {
        FastMath(if self.takes_fast_math() { unsafe { LLVMGetFastMathFlags(self.0) } } else { 0 })
    }

    /// These two leave a value that was folded to a constant as it is.
    pub(super) fn with_fast_math(self, flags: FastMath) -> Val {
        if self.takes_fast_math() {
            unsafe { LLVMSetFastMathFlags(self.0, flags.0) };
        }
        self
    }

    pub(super) fn without_signed_wrap(self) -> Val {
        if self.is_instruction() {
            unsafe { LLVMSetNSW(self.0, 1) };
        }
        self
    }

    pub(super) fn is_atomic(self) -> bool {
        unsafe { LLVMGetOrdering(self.0) != LLVMAtomicOrdering::LLVMAtomicOrderingNotAtomic }
    }

    /// Whether it is atomic, in one of the orderings that `omp atomic` has unless a clause picks a finer one.
    pub(super) fn is_openmp_atomic(self) -> bool {
        use LLVMAtomicOrdering::*;
        let ordering = match self.opcode() {
            Some(Opcode::LLVMAtomicCmpXchg) => unsafe { LLVMGetCmpXchgSuccessOrdering(self.0) },
            Some(Opcode::LLVMLoad | Opcode::LLVMStore | Opcode::LLVMAtomicRMW) => unsafe { LLVMGetOrdering(self.0) },
            _ => return false,
        };
        matches!(ordering, LLVMAtomicOrderingMonotonic | LLVMAtomicOrderingSequentiallyConsistent)
    }

    pub(super) fn make_plain(self) {
        unsafe { ferrozyme_make_plain(self.0) }
    }

    /// The instruction after this one.
    pub(super) fn next(self) -> Val {
        Val(unsafe { LLVMGetNextInstruction(self.0) })
    }

    pub(super) fn member_path(self) -> Vec<usize> {
        let path = unsafe { std::slice::from_raw_parts(LLVMGetIndices(self.0), LLVMGetNumIndices(self.0) as usize) };
        path.iter().map(|&index| index as usize).collect()
    }

    pub(super) fn shuffle_mask(self) -> Vec<Option<usize>> {
        (0..unsafe { LLVMGetNumMaskElements(self.0) })
            .map(|at| unsafe { LLVMGetMaskValue(self.0, at) }.try_into().ok())
            .collect()
    }
}
