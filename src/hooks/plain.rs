//! The hooks that need no derivative, and so become ordinary code where they stand.

use super::convert::{self, Fit, fetch};
use super::grammar::{Reader, TAPE_BYTES};
use super::kinds::{self, Hook};
use super::request::Operand;
use super::{markers, operands, wording};
use crate::ir::{Set, Type};
use crate::llvm::rules::INACTIVE;
use crate::llvm::{Emitter, Opcode, Ty, Val, demangle};

/// Replaces `call`. `is_differentiated` says that it is in a copy that a derivative will be made from.
pub fn expand(call: Val, hook: Hook, is_differentiated: bool) -> Result<(), String> {
    let older: Set<Val> = call.block().instructions().collect();
    let out = &Emitter::before(call);
    let results = results(out, call, hook, is_differentiated)?;
    let natural = out.module.structure(&results.iter().map(|result| result.ty()).collect::<Vec<_>>());
    let scalars = results.into_iter().flat_map(|result| out.unpack(result)).collect();
    Fit::choose(call, natural, true)?.deliver(out, call, natural, scalars);
    if call.is(Opcode::LLVMInvoke) {
        let may_throw = |it: &Val| it.is_call() && !older.contains(it) && !it.is_call_of("llvm.");
        Vec::from_iter(call.block().instructions().filter(may_throw)).into_iter().for_each(|it| it.unwind_like(call));
    }
    call.without_unwinding().erase();
    Ok(())
}

fn results(out: &Emitter, call: Val, hook: Hook, is_differentiated: bool) -> Result<Vec<Val>, String> {
    Ok(match (hook, &kinds::operands(call)[..]) {
        (Hook::Batch, _) => batch(out, call)?,
        (Hook::TapeSize, _) => {
            vec![call.ty().int_bits().map(|_| call.ty().int(TAPE_BYTES.into())).ok_or("it must return an integer")?]
        }
        // Indirect calls are dispatched on the primal pointer, so any shadow will do.
        (Hook::VirtualReverse, &[function]) => vec![function],
        (Hook::Iterations, counts) if counts.iter().any(|it| it.ty().int_bits().is_none()) => {
            return Err("it takes two integers, by value".into());
        }
        (Hook::Iterations, &[count, more]) if is_differentiated => {
            vec![out.binary(Opcode::LLVMAdd, count, fetch(out, Operand::Value(more), count.ty()))]
        }
        (Hook::Iterations, &[count, _]) => vec![count],
        (Hook::CallInactive, [target, args @ ..]) => out.unpack(call_inactive(out, call, *target, args)?),
        (Hook::TypeHint | Hook::FunctionLike, _) => Vec::new(),
        (Hook::Unsupported, _) => return Err("this research feature of Enzyme is not supported".into()),
        _ => return Err("it has the wrong number of arguments".into()),
    })
}

fn call_inactive(out: &Emitter, call: Val, target: Val, args: &[Val]) -> Result<Val, String> {
    let function = operands::resolve(target);
    let made = if function.is_function() && !function.value_type().is_variadic() {
        let params = function.params();
        if params.len() != args.len() {
            return Err(format!(
                "`{}` takes {} arguments, not {}",
                demangle(&function.name()),
                params.len(),
                args.len()
            ));
        }
        let convert = |(index, &arg): (usize, &Val)| {
            let (operand, ty) = (Operand::Value(arg), params[index].ty());
            convert::check(operand, ty)
                .map_err(|problem| format!("{}: it {problem}", wording::argument(function, index)))?;
            Ok(fetch(out, operand, ty))
        };
        let made = out.call(function, &args.iter().enumerate().map(convert).collect::<Result<Vec<_>, String>>()?);
        made.adopt_convention(function);
        made
    } else if target.ty().scalar() == Some(Type::Ptr) {
        out.call_as(call.ty().returning(&args.iter().map(|arg| arg.ty()).collect::<Vec<_>>(), false), target, args)
    } else {
        return Err("the first argument must be a procedure".into());
    };
    made.set_label(INACTIVE, "");
    Ok(made)
}

/// Calls the primal once for each lane.
fn batch(out: &Emitter, call: Val) -> Result<Vec<Val>, String> {
    let mut reader = Reader::open(call)?;
    let (primal, width) = (reader.primal, reader.width);
    let mut columns = Vec::new();
    for (index, param) in primal.params().into_iter().enumerate().skip(primal.first_argument()) {
        let host = reader.host.filter(|_| primal.has_attribute(index as u32 + 1, "nest"));
        let column = host.map_or_else(|| lanes(&mut reader, param.ty()), |host| Ok(vec![Operand::Value(host); width]));
        columns
            .push((param.ty(), column.map_err(|problem| format!("{}: {problem}", wording::argument(primal, index)))?));
    }
    reader.close()?;
    let args = |lane: usize| columns.iter().map(|(ty, column)| fetch(out, column[lane], *ty)).collect::<Vec<_>>();
    let results = (0..width).map(|lane| out.call_faithfully(primal, &args(lane)));
    Ok(results.filter(|result| !result.ty().is_void()).collect())
}

fn lanes(reader: &mut Reader, ty: Ty) -> Result<Vec<Operand>, String> {
    let width = reader.width;
    let lanes: Vec<Operand> = match reader.marker(markers::is_known).as_deref() {
        Some("scalar") => vec![Operand::Value(reader.value("it is missing")?); width],
        Some("buffer") => {
            let (stride, start) = (reader.value("its stride is missing")?, reader.value("it is missing")?);
            (0..width).map(|lane| Operand::Strided { start, stride, lane }).collect()
        }
        Some("vector") | None => {
            let missing = format!("it needs {width} values, one for each lane, or enzyme_scalar before it");
            (0..width).map(|_| reader.value(&missing).map(Operand::Value)).collect::<Result<_, _>>()?
        }
        Some(name) => {
            return Err(format!("`enzyme_{name}` does not belong in a batch. Use enzyme_scalar or enzyme_vector"));
        }
    };
    lanes.iter().try_for_each(|&lane| convert::check(lane, ty)).map_err(|problem| format!("it {problem}"))?;
    Ok(lanes)
}
