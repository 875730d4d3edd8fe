//! Replaces a hook call with a call of the derivative, converting the operands and fitting the result.

use super::request::{Activity, Request};
use crate::autodiff::Mode;
use crate::ir::Type;
use crate::llvm::{Emitter, Opcode, Ty, Val};

/// Whether the operands and the result can be converted, so that `replace` cannot fail.
pub fn check(request: &Request) -> Result<(), String> {
    for (index, (param, argument)) in request.primal.params().into_iter().zip(&request.arguments).enumerate() {
        for (role, operand) in [("it", argument.primal), ("its shadow", argument.shadow)] {
            if let Some(operand) = operand.filter(|&operand| !converts(operand, param.ty())) {
                let (given, wanted) = (operand.ty(), param.ty());
                let remedy = match given.scalar() == Some(Type::Ptr) {
                    true => "In Fortran, an argument with the value attribute needs an interface block for the hook",
                    false => "Pass a value of that type",
                };
                return Err(format!(
                    "{}: {role} is passed as {given}, but must be {wanted}. {remedy}",
                    request.describe(index)
                ));
            }
        }
    }
    if request.returns_primal && request.mode == Mode::Forward && result_type(request).is_void() {
        return Err("enzyme_primal_return needs a procedure that returns a value".into());
    }
    fit(request, natural_type(request)).map(|_| ())
}

fn converts(operand: Val, ty: Ty) -> bool {
    let (bits, given) = (|ty: Ty| ty.leaves().iter().map(|leaf| leaf.bits()).sum::<u32>(), operand.ty());
    match (given.scalar(), ty.scalar()) {
        (Some(Type::Int(_)), Some(Type::Int(_))) | (Some(Type::Float(_)), Some(Type::Float(_))) => true,
        (Some(Type::Int(bits)), Some(Type::Ptr)) => bits == 64 || operand.as_int() == Some(0),
        (Some(_), Some(_)) => given == ty,
        _ => given.leaves() == ty.leaves() || (given.is_vector() || ty.is_vector()) && bits(given) == bits(ty),
    }
}

/// The scalars of `operand`, as those of a `ty`. A variadic hook promotes its operands, which this undoes.
fn convert(out: &Emitter, operand: Val, ty: Ty) -> Vec<Val> {
    out.unpack(match (operand.ty().scalar(), ty.scalar()) {
        _ if operand.ty().leaves() == ty.leaves() => operand,
        (Some(_), Some(Type::Ptr)) => out.cast(Opcode::LLVMIntToPtr, operand, ty),
        (Some(given), Some(_)) => out.resize(operand, ty, given != Type::BOOL),
        _ => through_memory(out, operand, ty),
    })
}

fn through_memory(out: &Emitter, value: Val, ty: Ty) -> Val {
    let memory = temporary(out, if out.module.size_of(ty) > out.module.size_of(value.ty()) { ty } else { value.ty() });
    out.store(memory, value);
    out.load(ty, memory)
}

fn temporary(out: &Emitter, ty: Ty) -> Val {
    let (bytes, zero) = (out.module.index(out.module.size_of(ty)), out.module.ty(Type::BYTE).zero());
    let memory = out.stack(bytes, 64, false);
    out.fill(memory, zero, bytes);
    memory
}

/// What the primal returns, in registers or in memory.
fn result_type(request: &Request) -> Ty {
    request.primal.attribute_type(1, "sret").unwrap_or(request.primal.value_type().result())
}

/// The members of the hook's result, before it is fitted to the type that the user declared.
fn natural_type(request: &Request) -> Ty {
    let value = Some(result_type(request)).filter(|ty| !ty.is_void());
    let mut members: Vec<Ty> = value.filter(|_| request.returns_primal).into_iter().collect();
    match request.mode {
        Mode::Forward => members
            .extend(value.filter(|_| request.result != Activity::Const || request.primal.has_attribute(1, "sret"))),
        Mode::Reverse => {
            let params = request.primal.params().into_iter().zip(&request.arguments);
            members
                .extend(params.filter(|(_, argument)| argument.activity == Activity::Out).map(|(param, _)| param.ty()));
        }
    }
    request.primal.module().structure(&members)
}

enum Fit {
    Dropped,
    /// Stored at the start of the hook's own result buffer.
    Stored,
    /// The first scalars, converted to the declared precision.
    Scalars,
    Reinterpreted,
}

fn fit(request: &Request, natural: Ty) -> Result<Fit, String> {
    let (module, buffer) = (request.primal.module(), request.call.attribute_type(1, "sret"));
    let declared = buffer.unwrap_or(request.call.ty());
    let (have, want) = (natural.leaves(), declared.leaves());
    let (natural_bytes, declared_bytes) = (module.size_of(natural), module.size_of(declared));
    let is_float = |types: &[Type]| matches!(types, [Type::Float(_)]);
    Ok(match () {
        _ if have.is_empty() || want.is_empty() => Fit::Dropped,
        _ if buffer.is_some() && declared_bytes >= natural_bytes => Fit::Stored,
        _ if buffer.is_none() && have == want => Fit::Scalars,
        // clang returns small structs of floats in whatever registers are the right size.
        _ if buffer.is_none()
            && natural_bytes == declared_bytes
            && (request.mode == Mode::Forward || !is_float(&want)) =>
        {
            Fit::Reinterpreted
        }
        _ if buffer.is_none()
            && (natural.member(0).leaves() == want || is_float(&natural.member(0).leaves()) && is_float(&want)) =>
        {
            Fit::Scalars
        }
        _ if buffer.is_none()
            && declared.is_struct()
            && natural_bytes <= declared_bytes
            && declared_bytes < natural_bytes + 8 =>
        {
            Fit::Reinterpreted
        }
        _ => return Err(format!("the result is {natural}, but the hook is declared to return {declared}")),
    })
}

pub fn replace(request: &Request, derivative: Val) {
    let (call, out) = (request.call, &Emitter::before(request.call));
    let (value_type, is_in_memory) = (result_type(request), request.primal.has_attribute(1, "sret"));
    let buffers = is_in_memory.then(|| [(); 2].map(|()| temporary(out, value_type)));
    let (mut primals, mut shadows) = (Vec::new(), Vec::new());
    for (param, argument) in request.primal.params().into_iter().zip(&request.arguments) {
        let or_buffer = |operand: Option<Val>, index: usize| operand.or(buffers.map(|buffers| buffers[index]));
        primals.extend(convert(out, or_buffer(argument.primal, 0).expect("only a buffer is missing"), param.ty()));
        if argument.activity == Activity::Dup {
            let scalars = convert(out, or_buffer(argument.shadow, 1).expect("only a buffer is missing"), param.ty());
            let is_active = |scalar: &Val| request.is_active(Activity::Dup, scalar.ty().leaves()[0]);
            shadows.extend(scalars.into_iter().filter(is_active));
        }
    }
    let mut args = [primals, shadows].concat();
    args.extend(derivative.params()[args.len()..].iter().map(|seed| seed.ty().float(1.0)).collect::<Vec<_>>());

    let (out, returned) = &out.call_in_place_of(call, derivative, &args);
    let mut value = out.unpack(*returned);
    let mut extras = value.split_off(request.primal.value_type().result().leaf_count()).into_iter();
    let mut next_if =
        |is_active: bool, ty: Type| if is_active { extras.next() } else { Some(out.module.ty(ty).zero()) };
    let mut derivatives: Vec<Val> = match request.mode {
        Mode::Forward => {
            let flags = request.interface().active_results;
            value
                .iter()
                .zip(flags)
                .filter_map(|(scalar, is_active)| next_if(is_active, scalar.ty().leaves()[0]))
                .collect()
        }
        Mode::Reverse => {
            let params = request.primal.params().into_iter().zip(&request.arguments);
            let wanted =
                params.filter(|(_, it)| it.activity == Activity::Out).flat_map(|(param, _)| param.ty().leaves());
            wanted.filter_map(|ty| next_if(ty.is_float(), ty)).collect()
        }
    };
    if let Some([own, tangent]) = buffers {
        value = out.unpack(out.load(value_type, own));
        if request.mode == Mode::Forward {
            derivatives = out.unpack(out.load(value_type, tangent));
        }
    }
    value.retain(|_| request.returns_primal);
    deliver(out, request, [value, derivatives].concat());
    call.erase();
}

fn deliver(out: &Emitter, request: &Request, scalars: Vec<Val>) {
    let (natural, declared) = (natural_type(request), request.call.ty());
    let whole = || out.pack(natural, &mut scalars.iter().copied());
    let result = match fit(request, natural).expect("checked before differentiating") {
        Fit::Dropped => declared.undefined(),
        Fit::Stored => out.store(request.call.operand(0), whole()),
        Fit::Scalars => {
            let converted =
                scalars.iter().zip(declared.leaves()).flat_map(|(&it, ty)| convert(out, it, out.module.ty(ty)));
            out.pack(declared, &mut converted.collect::<Vec<_>>().into_iter())
        }
        Fit::Reinterpreted => through_memory(out, whole(), declared),
    };
    if !declared.is_void() {
        request.call.replace_with(result);
    }
}
