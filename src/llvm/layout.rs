//! LLVM's types, and the scalars that they are made of.

use llvm_sys::LLVMTypeKind::{self, *};
use llvm_sys::core::*;
use llvm_sys::prelude::*;
use llvm_sys::target::{LLVMABISizeOfType, LLVMGetModuleDataLayout, LLVMOffsetOfElement};

use super::{Module, Val};
use crate::ir::{Layout, Precision, Run, Type};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Ty(pub(super) LLVMTypeRef);

impl Ty {
    fn kind(self) -> LLVMTypeKind {
        unsafe { LLVMGetTypeKind(self.0) }
    }

    pub(super) fn context(self) -> LLVMContextRef {
        unsafe { LLVMGetTypeContext(self.0) }
    }

    pub fn is_void(self) -> bool {
        self.kind() == LLVMVoidTypeKind
    }

    pub fn is_struct(self) -> bool {
        self.kind() == LLVMStructTypeKind
    }

    /// The name of a structure that has one.
    pub fn name(self) -> Option<String> {
        let name = self.is_struct().then(|| unsafe { LLVMGetStructName(self.0) }).filter(|it| !it.is_null())?;
        Some(unsafe { std::ffi::CStr::from_ptr(name) }.to_string_lossy().into_owned())
    }

    pub fn is_vector(self) -> bool {
        self.kind() == LLVMVectorTypeKind
    }

    pub fn is_sized(self) -> bool {
        unsafe { LLVMTypeIsSized(self.0) != 0 }
    }

    pub fn int_bits(self) -> Option<u32> {
        (self.kind() == LLVMIntegerTypeKind).then(|| unsafe { LLVMGetIntTypeWidth(self.0) })
    }

    pub fn scalar(self) -> Option<Type> {
        Some(match self.kind() {
            LLVMIntegerTypeKind => Type::Int(self.int_bits()?),
            LLVMPointerTypeKind if unsafe { LLVMGetPointerAddressSpace(self.0) } == 0 => Type::Ptr,
            LLVMHalfTypeKind => Type::Float(Precision::Half),
            LLVMBFloatTypeKind => Type::Float(Precision::Brain),
            LLVMFloatTypeKind => Type::Float(Precision::Single),
            LLVMDoubleTypeKind => Type::Float(Precision::Double),
            LLVMX86_FP80TypeKind => Type::Float(Precision::Extended),
            LLVMFP128TypeKind => Type::Float(Precision::Quad),
            _ => return None,
        })
    }

    /// The number of members of an aggregate or vector.
    pub fn count(self) -> Option<usize> {
        unsafe {
            match self.kind() {
                LLVMStructTypeKind => Some(LLVMCountStructElementTypes(self.0) as usize),
                LLVMArrayTypeKind => Some(LLVMGetArrayLength2(self.0) as usize),
                LLVMVectorTypeKind => Some(LLVMGetVectorSize(self.0) as usize),
                _ => None,
            }
        }
    }

    pub fn member(self, index: usize) -> Ty {
        Ty(unsafe {
            if self.is_struct() { LLVMStructGetTypeAtIndex(self.0, index as u32) } else { LLVMGetElementType(self.0) }
        })
    }

    /// The type of the elements, if this is an array of any rank.
    pub fn innermost(self) -> Ty {
        if self.kind() == LLVMArrayTypeKind { self.member(0).innermost() } else { self }
    }

    pub fn members(self) -> impl Iterator<Item = Ty> {
        (0..self.count().unwrap_or(0)).map(move |index| self.member(index))
    }

    /// How many scalars a value of this type is split into. What holds no data, such as a label, has none.
    pub fn leaf_count(self) -> usize {
        match self.count() {
            Some(_) if self.is_struct() => self.members().map(Ty::leaf_count).sum(),
            Some(count) => count.saturating_mul(self.member(0).leaf_count()),
            None => self.scalar().map_or(0, |_| 1),
        }
    }

    pub fn leaves(self) -> Vec<Type> {
        self.scalar().into_iter().chain(self.members().flat_map(Ty::leaves)).collect()
    }

    /// Whether it holds data that is not made of scalars that we know.
    pub fn is_exotic(self) -> bool {
        match self.count() {
            Some(_) if self.is_struct() => self.members().any(Ty::is_exotic),
            Some(_) => self.member(0).is_exotic(),
            None => self.is_sized() && self.scalar().is_none(),
        }
    }

    /// Whether it is flang's descriptor of an array, pointer or allocatable.
    pub fn is_descriptor(self) -> bool {
        let header = [Type::Ptr, Type::INDEX, Type::I32, Type::BYTE, Type::BYTE, Type::BYTE, Type::BYTE];
        self.is_struct() && self.members().take(header.len()).map(Ty::scalar).eq(header.map(Some))
    }

    pub fn result(self) -> Ty {
        Ty(unsafe { LLVMGetReturnType(self.0) })
    }

    pub fn is_variadic(self) -> bool {
        unsafe { LLVMIsFunctionVarArg(self.0) != 0 }
    }

    pub fn returning(self, params: &[Ty], is_variadic: bool) -> Ty {
        Ty(unsafe {
            LLVMFunctionType(self.0, params.as_ptr().cast_mut().cast(), params.len() as u32, is_variadic.into())
        })
    }

    pub fn array(self, count: usize) -> Ty {
        Ty(unsafe { LLVMArrayType2(self.0, count as u64) })
    }

    pub fn zero(self) -> Val {
        Val(unsafe { LLVMConstNull(self.0) })
    }

    pub fn undefined(self) -> Val {
        Val(unsafe { LLVMGetUndef(self.0) })
    }

    pub fn int(self, number: i128) -> Val {
        let word = |index: u32| (number >> (64 * index).min(127)) as u64;
        let words: Vec<u64> = (0..self.int_bits().unwrap_or(0).div_ceil(64)).map(word).collect();
        Val(unsafe { LLVMConstIntOfArbitraryPrecision(self.0, words.len() as u32, words.as_ptr()) })
    }

    pub fn float(self, number: f64) -> Val {
        Val(unsafe { LLVMConstReal(self.0, number) })
    }
}

impl std::fmt::Display for Ty {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        unsafe {
            let text = LLVMPrintTypeToString(self.0);
            let result = out.write_str(&std::ffi::CStr::from_ptr(text).to_string_lossy());
            LLVMDisposeMessage(text);
            result
        }
    }
}

impl Module {
    pub fn ty(self, ty: Type) -> Ty {
        let context = self.context();
        Ty(unsafe {
            match ty {
                Type::Int(bits) => LLVMIntTypeInContext(context, bits),
                Type::Lanes(precision, count) => LLVMVectorType(self.ty(Type::Float(precision)).0, count),
                Type::Ptr => LLVMPointerTypeInContext(context, 0),
                Type::Float(Precision::Half) => LLVMHalfTypeInContext(context),
                Type::Float(Precision::Brain) => LLVMBFloatTypeInContext(context),
                Type::Float(Precision::Single) => LLVMFloatTypeInContext(context),
                Type::Float(Precision::Double) => LLVMDoubleTypeInContext(context),
                Type::Float(Precision::Extended) => LLVMX86FP80TypeInContext(context),
                Type::Float(Precision::Quad) => LLVMFP128TypeInContext(context),
            }
        })
    }

    pub fn structure(self, members: &[Ty]) -> Ty {
        Ty(unsafe {
            LLVMStructTypeInContext(self.context(), members.as_ptr().cast_mut().cast(), members.len() as u32, 0)
        })
    }

    /// The type that a function returns these scalars in.
    pub fn tuple(self, types: &[Type]) -> Ty {
        match types {
            [] => Ty(unsafe { LLVMVoidTypeInContext(self.context()) }),
            [only] => self.ty(*only),
            _ => self.structure(&types.iter().map(|&ty| self.ty(ty)).collect::<Vec<_>>()),
        }
    }

    pub fn index(self, number: i64) -> Val {
        self.ty(Type::INDEX).int(number.into())
    }

    pub fn size_of(self, ty: Ty) -> i64 {
        if ty.is_sized() { unsafe { LLVMABISizeOfType(LLVMGetModuleDataLayout(self.0), ty.0) as i64 } } else { 0 }
    }

    pub fn offset_of(self, ty: Ty, member: usize) -> i64 {
        match ty.is_struct() {
            true => unsafe { LLVMOffsetOfElement(LLVMGetModuleDataLayout(self.0), ty.0, member as u32) as i64 },
            false => member as i64 * self.size_of(ty.member(0)),
        }
    }

    /// Where the scalars of `ty` lie, unless that takes too long to say, or a union leaves it open.
    pub fn layout(self, ty: Ty) -> Option<Layout> {
        let mut layout = Layout { bytes: self.size_of(ty), ..Layout::default() };
        self.append(&mut layout, ty, 0).map(|()| layout)
    }

    fn append(self, layout: &mut Layout, ty: Ty, offset: i64) -> Option<()> {
        const MOST_RUNS: usize = 4096;
        if ty.name().is_some_and(|name| name.starts_with("union.")) {
            return None;
        }
        let Some(count) = ty.count() else {
            layout.push(Run { offset, ty: ty.scalar()?, count: 1 });
            return (layout.runs.len() <= MOST_RUNS).then_some(());
        };
        if !ty.is_struct()
            && let Layout { bytes, runs, .. } = self.layout(ty.member(0))?
            && let [run] = runs[..]
            && run.count * run.ty.bytes() == bytes
        {
            layout.push(Run { offset, count: run.count * count as i64, ..run });
            return Some(());
        }
        (0..count).try_for_each(|index| self.append(layout, ty.member(index), offset + self.offset_of(ty, index)))
    }
}
