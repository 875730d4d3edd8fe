//! Converts the operands of a hook call to the primal's types, and its result to the type that the user declared.

use super::request::Operand;
use crate::ir::Type;
use crate::llvm::{Emitter, Opcode, Ty, Val};

/// Whether `operand` can serve as a `ty`. If not, says what is wrong with it.
pub fn check(operand: Operand, ty: Ty) -> Result<(), String> {
    let (given, is_zero) = match operand {
        Operand::Value(value) => (value.ty(), value.as_int() == Some(0)),
        Operand::Strided { stride, .. } if !matches!(stride.ty().scalar(), Some(Type::Int(_) | Type::Ptr)) => {
            return Err(format!("has a stride of type {}, but that must be a number of bytes", stride.ty()));
        }
        Operand::Strided { start: address, .. } | Operand::Behind(address)
            if address.ty().scalar() != Some(Type::Ptr) =>
        {
            return Err(format!("is passed as {}, but must be an address", address.ty()));
        }
        Operand::Strided { start, .. } => (start.ty(), false),
        Operand::Behind(address) => (held_number(address).filter(|_| is_number(ty)).unwrap_or(ty), false),
        Operand::Buffer => return Ok(()),
    };
    let bits = |ty: Ty| ty.leaves().iter().map(|leaf| leaf.bits()).sum::<u32>();
    let converts = match (given.scalar(), ty.scalar()) {
        (Some(Type::Int(_)), Some(Type::Int(_))) | (Some(Type::Float(_)), Some(Type::Float(_))) => true,
        (Some(Type::Int(bits)), Some(Type::Ptr)) => bits == 64 || is_zero,
        (Some(_), Some(_)) => given == ty,
        _ => given.leaves() == ty.leaves() || (given.is_vector() || ty.is_vector()) && bits(given) == bits(ty),
    };
    let remedy = match given.scalar() == Some(Type::Ptr) {
        true => "In Fortran, an argument with the value attribute needs an interface block for the hook",
        false => "Pass a value of that type",
    };
    converts.then_some(()).ok_or_else(|| format!("is passed as {given}, but must be {ty}. {remedy}"))
}

fn is_number(ty: Ty) -> bool {
    ty.scalar().is_some_and(|it| it != Type::Ptr && it != Type::BYTE)
}

/// The type of the variable at `address`, if that is one number. A Fortran literal need not have the kind that is wanted.
fn held_number(address: Val) -> Option<Ty> {
    address.declared_type().filter(|&ty| is_number(ty) && !address.is(Opcode::LLVMGetElementPtr))
}

/// `operand` as a `ty`. A variadic hook promotes its operands, which this undoes.
pub fn fetch(out: &Emitter, operand: Operand, ty: Ty) -> Val {
    let (module, index) = (out.module, out.module.ty(Type::INDEX));
    match operand {
        Operand::Behind(address) => match held_number(address).filter(|_| is_number(ty)) {
            Some(held) => fetch(out, Operand::Value(out.load(held, address)), ty),
            None => out.load(ty, address),
        },
        Operand::Strided { start, stride, lane } => {
            let held = stride
                .declared_type()
                .filter(|it| it.int_bits().is_some_and(|bits| bits > 8))
                .unwrap_or(module.ty(Type::I32));
            let stride = if stride.ty().int_bits().is_some() { stride } else { out.load(held, stride) };
            let bytes = out.binary(Opcode::LLVMMul, out.resize(stride, index, true), module.index(lane as i64));
            out.offset(start, bytes)
        }
        Operand::Buffer => unreachable!("the caller makes the buffers"),
        Operand::Value(value) => match (value.ty().scalar(), ty.scalar()) {
            _ if value.ty() == ty => value,
            (Some(_), Some(Type::Ptr)) => out.cast(Opcode::LLVMIntToPtr, value, ty),
            (Some(given), Some(_)) => out.resize(value, ty, given != Type::BOOL),
            _ => out.through_memory(value, ty),
        },
    }
}

pub enum Fit {
    Dropped,
    /// Stored at the start of the hook's own result buffer.
    Stored,
    /// The first scalars, converted to the declared precision.
    Scalars,
    Reinterpreted,
}

impl Fit {
    /// How a struct of results becomes what `call` returns. `is_loose` lets any type of the right size hold its bytes.
    pub fn choose(call: Val, natural: Ty, is_loose: bool) -> Result<Fit, String> {
        let (module, buffer) = (call.function().module(), call.attribute_type(1, "sret"));
        let declared = buffer.unwrap_or(call.ty());
        let (have, want) = (natural.leaves(), declared.leaves());
        let spare = module.size_of(declared) - module.size_of(natural);
        let is_float = |types: &[Type]| matches!(types, [Type::Float(_)]);
        let first = || natural.member(0).leaves();
        Ok(match buffer {
            _ if have.is_empty() || want.is_empty() => Fit::Dropped,
            Some(_) if spare >= 0 => Fit::Stored,
            None if have == want => Fit::Scalars,
            // clang returns a small struct in whatever registers have the right size.
            None if spare == 0 && (is_loose || !is_float(&want)) => Fit::Reinterpreted,
            None if first() == want || is_float(&first()) && is_float(&want) => Fit::Scalars,
            None if declared.is_struct() && spare > 0 && (spare < 8 || have[0] == Type::Ptr) => Fit::Reinterpreted,
            _ => return Err(format!("the result is {natural}, but the hook is declared to return {declared}")),
        })
    }

    /// Replaces the uses of `call` with the struct of type `natural` that `scalars` make.
    pub fn deliver(self, out: &Emitter, call: Val, natural: Ty, scalars: Vec<Val>) {
        let (declared, whole) = (call.ty(), || out.pack(natural, &mut scalars.iter().copied()));
        let result = match self {
            Fit::Dropped => declared.undefined(),
            Fit::Stored => out.store(call.operand(0), whole()),
            Fit::Scalars => {
                let convert = |(&scalar, ty)| fetch(out, Operand::Value(scalar), out.module.ty(ty));
                out.pack(declared, &mut scalars.iter().zip(declared.leaves()).map(convert))
            }
            Fit::Reinterpreted => out.through_memory(whole(), declared),
        };
        if !declared.is_void() {
            call.replace_with(result);
        }
    }
}
