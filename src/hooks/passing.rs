//! Compares what a hook call passes by address with what the primal takes it for.

use std::iter::successors;

use llvm_sys::LLVMLinkage;

use super::operands;
use super::request::{Argument, Operand};
use crate::analysis::{GlobalArgument, Passed};
use crate::ir::{Set, Type};
use crate::library::is_listed;
use crate::llvm::{Copies, Module, Opcode, Ty, Val};

/// The routines of flang's runtime that take a dummy argument's own descriptor first.
const ON_DESCRIPTORS: &str = "_FortranAAllocatable* _FortranAPointer* _FortranAAssign* _FortranAMoveAlloc _FortranADestroy* \
                              _FortranAInitialize* _FortranAClassIs _FortranASameTypeAs _FortranAExtendsTypeOf";

/// What the uses of a parameter say that it points at.
#[derive(Default)]
pub struct Dummy {
    pub starts_with_descriptor: bool,
    /// The types of that descriptor, where the code still has them.
    descriptors: Vec<Ty>,
    /// The address that it starts with is that of a record.
    describes_records: bool,
    is_record: bool,
    may_be_absent: bool,
    seen: Set<Val>,
}

impl Dummy {
    pub fn of(primal: Val, index: usize, copies: &Copies) -> Dummy {
        let mut dummy = Dummy::default();
        dummy.follow(primal, index, copies);
        dummy
    }

    fn follow(&mut self, function: Val, index: usize, copies: &Copies) {
        let param = copies.source(function).params().get(index).copied();
        let Some(pointer) = param.filter(|&it| it.ty().scalar() == Some(Type::Ptr) && self.seen.insert(it)) else {
            return;
        };
        for user in pointer.users() {
            let is_tagged = is_tagged(user);
            match user.opcode() {
                Some(Opcode::LLVMGetElementPtr) => self.used_as(Some(user.indexed_type()), false),
                Some(Opcode::LLVMLoad) => {
                    self.used_as(Some(user.ty()), is_tagged);
                    self.describes_records |= user.users().into_iter().any(reads_record);
                }
                Some(Opcode::LLVMStore) if user.operand(0) != pointer => {
                    self.used_as(Some(user.operand(0).ty()), is_tagged);
                }
                _ if user.is_call_of("llvm.memcpy") => {
                    self.used_as(user.operand(usize::from(user.operand(0) == pointer)).declared_type(), is_tagged);
                }
                _ if user.callee().is_some_and(|callee| is_listed(ON_DESCRIPTORS, &callee.name())) => {
                    self.used_as(None, user.operand(0) == pointer);
                }
                _ if let Some(callee) = user.callee().filter(|callee| callee.has_body()) => {
                    let positions = user.arguments().into_iter().enumerate().filter(|&(_, it)| it == pointer);
                    positions.for_each(|(index, _)| self.follow(callee, index, copies));
                }
                _ => self.may_be_absent = true,
            }
        }
    }

    fn used_as(&mut self, ty: Option<Ty>, is_descriptor: bool) {
        self.descriptors.extend(ty.filter(|ty| ty.is_descriptor()));
        self.starts_with_descriptor |= is_descriptor || !self.descriptors.is_empty();
        self.is_record |= ty.is_some_and(is_fortran_record);
    }

    /// What `call` passes for it as `argument`. `declared` is the type of that, if it is known.
    pub fn passed(&self, call: Val, argument: &Argument, declared: Option<Ty>) -> Passed {
        let is_plain = |ty: Ty| ty.innermost().scalar().is_some_and(|it| it.is_float() || it == Type::I32);
        match declared {
            Some(ty) if ty.is_descriptor() => Passed::Descriptor,
            _ if !is_fortran_hook(call) => Passed::Anything,
            _ if self.is_record => Passed::Record,
            Some(ty) if is_fortran_record(ty) => match leading_descriptor(ty) {
                Some(own) if self.may_take(own) => Passed::Record,
                _ => Passed::Data,
            },
            Some(ty) if is_plain(ty) => Passed::Data,
            _ if address(argument.primal).is_some_and(is_intrinsic_data) => Passed::Data,
            // An implicit interface cannot pass an absent argument, so there a null is an unallocated one.
            _ => Passed::Unchecked { may_be_null: self.may_be_absent || !call.is_call_of("f__enzyme_") },
        }
    }

    /// Whether the descriptor that it starts with can be of type `ty`. An assumed rank has a type with room for any.
    fn may_take(&self, ty: Ty) -> bool {
        const ASSUMED_RANK: usize = 15;
        // SROA leaves copies of a descriptor's first fields.
        let is_part = |it: &Ty| it.members().eq(ty.members().take(it.count().unwrap_or(0)));
        let fits = |it: &Ty| is_part(it) || it.members().any(|member| member.count() == Some(ASSUMED_RANK));
        (self.descriptors.is_empty() || self.descriptors.iter().any(fits))
            && (has_addendum(ty) || !self.describes_records)
    }
}

pub fn is_fortran_hook(call: Val) -> bool {
    call.callee().is_some_and(|callee| callee.name().ends_with('_'))
}

fn is_fortran_record(ty: Ty) -> bool {
    ty.innermost().name().is_some_and(|name| name.starts_with("_Q"))
}

/// Optimisation leaves no types, but flang's tags survive it.
fn is_tagged(access: Val) -> bool {
    access.alias_tag().is_some_and(|name| name == "descriptor member")
}

fn reads_record(user: Val) -> bool {
    user.is(Opcode::LLVMGetElementPtr) && is_fortran_record(user.indexed_type())
        || user.is(Opcode::LLVMLoad) && is_tagged(user)
}

/// Whether a descriptor has the field that names a derived type.
fn has_addendum(descriptor: Ty) -> bool {
    descriptor.leaves()[1..].contains(&Type::Ptr)
}

fn leading_descriptor(ty: Ty) -> Option<Ty> {
    successors(Some(ty), |ty| ty.members().find(|member| member.leaf_count() > 0)).find(|ty| ty.is_descriptor())
}

/// Whether `pointer` was taken from the descriptor of an intrinsic type.
fn is_intrinsic_data(pointer: Val) -> bool {
    let holder = pointer.is(Opcode::LLVMLoad).then(|| pointer.operand(0));
    let ty = holder
        .and_then(|it| if it.is(Opcode::LLVMGetElementPtr) { Some(it.indexed_type()) } else { it.declared_type() });
    ty.is_some_and(|ty| ty.is_descriptor() && !has_addendum(ty))
}

fn address(operand: Operand) -> Option<Val> {
    let Operand::Value(value) = operand else { return None };
    (value.ty().scalar() == Some(Type::Ptr)).then(|| operands::resolve(value))
}

/// The type of the variable that `operand` points into, and how many bytes there are from there to its end.
fn variable(module: Module, operand: Operand) -> Option<(Ty, i64)> {
    let (base, offset) = address(operand)?.base_and_offset(module);
    // The linker gives a common block the size of its largest declaration.
    let is_whole = match base.is_variable() {
        true => {
            base.is_internal() || base.initializer().is_some() && base.linkage() == LLVMLinkage::LLVMExternalLinkage
        }
        false => base.is(Opcode::LLVMAlloca) && base.operand(0).as_int() == Some(1),
    };
    base.declared_type().filter(|_| is_whole).map(|ty| (ty, module.size_of(ty) - offset))
}

/// The size of the smallest shadow of `argument`, if it is known and not surely enough.
pub fn doubtful_shadow_bytes(module: Module, argument: &Argument) -> Option<i64> {
    let bytes = |operand| variable(module, operand).map(|(_, bytes)| bytes);
    let smallest = argument.shadows.iter().filter_map(|&shadow| bytes(shadow)).min();
    smallest.filter(|&it| bytes(argument.primal).is_none_or(|own| it < own))
}

/// Where `argument` of `call` lies, if that is in a global which other functions use. `index` is that of its parameter.
pub fn global(call: Val, argument: &Argument, index: usize) -> Option<GlobalArgument> {
    fn is_used(value: Val, caller: Val) -> bool {
        let uses = |user: Val| match user.is_constant() {
            true => !user.is_global() && is_used(user, caller),
            false => user.function() != caller,
        };
        value.users().into_iter().any(uses)
    }
    let (module, pointer) = (call.function().module(), address(argument.primal)?);
    let is_data = pointer.is(Opcode::LLVMLoad);
    let (mut base, mut offset) = if is_data { pointer.operand(0) } else { pointer }.base_and_offset(module);
    // Unoptimised code reads a copy of the descriptor.
    let is_filling = |user: &Val| user.is_call_of("llvm.memcpy") && user.operand(0) == base;
    if let Some(copy) = base.users().into_iter().find(is_filling).filter(|_| is_data && base.is(Opcode::LLVMAlloca)) {
        let source = copy.operand(1).base_and_offset(module);
        (base, offset) = (source.0, source.1 + offset);
    }
    (base.is_variable() && !base.is_read_only() && is_used(base, call.function())).then_some(())?;
    let is_whole = |&shadow: &Operand| {
        variable(module, shadow).is_some_and(|(_, bytes)| bytes == module.size_of(base.value_type()))
    };
    let is_whole = offset == 0 && !is_data && argument.shadows.first().is_some_and(is_whole);
    Some(GlobalArgument { index, name: base.name(), offset, is_data, is_whole })
}

/// Fails if `argument` and a shadow of it are variables of two kinds of real.
pub fn check_kinds(module: Module, argument: &Argument) -> Result<(), String> {
    let kind = |operand| {
        let element = variable(module, operand)?.0.innermost();
        let is_complex =
            element.name().is_none() && element.count() == Some(2) && element.member(0) == element.member(1);
        Some(if is_complex { element.member(0) } else { element }).filter(|it| it.scalar().is_some_and(Type::is_float))
    };
    let Some(own) = kind(argument.primal) else { return Ok(()) };
    match argument.shadows.iter().filter_map(|&shadow| kind(shadow)).find(|&other| other != own) {
        Some(other) => Err(format!("it is {own}, but its shadow is {other}. Give both the same kind of real")),
        None => Ok(()),
    }
}
