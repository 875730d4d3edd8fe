//! The hooks that need no derivative, and so become ordinary code where they stand.

use super::convert::{self, Fit, fetch};
use super::grammar::{Reader, TAPE_BYTES};
use super::kinds::{self, Hook};
use super::request::{Operand, describe};
use super::{markers, operands};
use crate::llvm::rules::INACTIVE;
use crate::llvm::{Emitter, Opcode, Val};

/// Replaces `call`. `is_differentiated` says that it is in a copy that a derivative will be made from.
pub fn expand(call: Val, hook: Hook, is_differentiated: bool) -> Result<(), String> {
    let call = call.without_unwinding();
    let (out, given) = (&Emitter::before(call), kinds::operands(call));
    let results = match (hook, &given[..]) {
        (Hook::Batch, _) => return batch(call),
        (Hook::TapeSize, _) => {
            vec![call.ty().int_bits().map(|_| call.ty().int(TAPE_BYTES.into())).ok_or("it must return an integer")?]
        }
        // Indirect calls are dispatched on the primal pointer, so any shadow will do.
        (Hook::VirtualReverse, &[function]) => vec![function],
        (Hook::Iterations, &[count, more]) if is_differentiated => {
            vec![out.binary(Opcode::LLVMAdd, count, fetch(out, Operand::Value(more), count.ty()))]
        }
        (Hook::Iterations, &[count, _]) => vec![count],
        (Hook::CallInactive, [target, args @ ..]) => out.unpack(call_inactive(out, call, *target, args)?),
        (Hook::TypeHint | Hook::FunctionLike, _) => Vec::new(),
        (Hook::Unsupported, _) => return Err("this research feature of Enzyme is not supported".into()),
        _ => return Err("it has the wrong number of arguments".into()),
    };
    finish(out, call, results)
}

fn finish(out: &Emitter, call: Val, results: Vec<Val>) -> Result<(), String> {
    let natural = out.module.structure(&results.iter().map(|result| result.ty()).collect::<Vec<_>>());
    let fit = Fit::choose(call, natural, true)?;
    let scalars = results.into_iter().flat_map(|result| out.unpack(result)).collect();
    fit.deliver(out, call, natural, scalars);
    Ok(())
}

fn call_inactive(out: &Emitter, call: Val, target: Val, args: &[Val]) -> Result<Val, String> {
    let function = operands::resolve(target);
    let made =
        if function.is_function() && !function.value_type().is_variadic() && function.params().len() == args.len() {
            let convert = |(param, &arg): (Val, &Val)| {
                convert::check(Operand::Value(arg), param.ty()).map_err(|problem| format!("an argument {problem}"))?;
                Ok::<_, String>(fetch(out, Operand::Value(arg), param.ty()))
            };
            let made = out
                .call(function, &function.params().into_iter().zip(args).map(convert).collect::<Result<Vec<_>, _>>()?);
            made.adopt_convention(function);
            made
        } else {
            out.call_as(call.ty().returning(&args.iter().map(|arg| arg.ty()).collect::<Vec<_>>(), false), target, args)
        };
    made.set_label(INACTIVE, "");
    Ok(made)
}

/// Calls the primal once for each lane.
fn batch(call: Val) -> Result<(), String> {
    let mut reader = Reader::open(call)?;
    let (primal, width) = (reader.primal, reader.width);
    let mut columns = Vec::new();
    for (index, param) in primal.params().into_iter().enumerate().skip(primal.has_attribute(1, "sret").into()) {
        let host = reader.host.filter(|_| primal.has_attribute(index as u32 + 1, "nest"));
        let column = host.map_or_else(|| lanes(&mut reader), |host| Ok(vec![Operand::Value(host); width]));
        let check = |column: Vec<Operand>| {
            column
                .iter()
                .try_for_each(|&it| convert::check(it, param.ty()))
                .map(|()| column)
                .map_err(|it| format!("it {it}"))
        };
        columns.push((
            param.ty(),
            column.and_then(check).map_err(|problem| format!("{}: {problem}", describe(primal, index)))?,
        ));
    }
    reader.close()?;
    let out = &Emitter::before(call);
    let run = |lane: usize| {
        out.call_faithfully(primal, &columns.iter().map(|(ty, it)| fetch(out, it[lane], *ty)).collect::<Vec<_>>())
    };
    finish(
        out,
        call,
        (0..width).map(run).collect::<Vec<_>>().into_iter().filter(|result| !result.ty().is_void()).collect(),
    )
}

fn lanes(reader: &mut Reader) -> Result<Vec<Operand>, String> {
    let width = reader.width;
    match reader.marker(markers::is_known).as_deref() {
        Some("scalar") => Ok(vec![Operand::Value(reader.value("it is missing")?); width]),
        Some("buffer") => {
            let (stride, start) = (reader.value("its stride is missing")?, reader.value("it is missing")?);
            Ok((0..width).map(|lane| Operand::Strided { start, stride, lane }).collect())
        }
        Some("vector") | None => {
            let missing = format!("it needs {width} values, one for each lane, or enzyme_scalar before it");
            (0..width).map(|_| reader.value(&missing).map(Operand::Value)).collect()
        }
        Some(name) => Err(format!("`enzyme_{name}` does not belong in a batch. Use enzyme_scalar or enzyme_vector")),
    }
}
