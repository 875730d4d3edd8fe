//! Lifts calls, and the instructions that stay opaque.

use super::instructions::lanes;
use super::{Lifter, Version};
use crate::ir::*;
use crate::library;
use crate::library::KnownEffects;
use crate::library::cxx::STRING_BYTES;
use crate::llvm::models::MODELLED;
use crate::llvm::tidy::obstacle;
use crate::llvm::{FUNCTION, Opcode, Val, demangle};

impl Lifter<'_, '_> {
    pub(super) fn call(&mut self, call: Val) -> Vec<Value> {
        let args: Vec<Value> = call.arguments().into_iter().flat_map(|argument| self.scalars(argument)).collect();
        self.call_of(call, call.callee().expect("a call has a callee"), &args)
    }

    /// Lifts `call`, given that it reaches `callee`.
    pub(super) fn call_of(&mut self, call: Val, callee: Val, args: &[Value]) -> Vec<Value> {
        let (b, types) = (self.b, call.ty().leaves());
        let operands: Vec<Vec<Value>> = call.arguments().into_iter().map(|argument| self.scalars(argument)).collect();
        if let Some(results) = self.special_call(call, callee, args) {
            return results;
        }
        if let Some(results) = self.call_copy(call, callee, args, self.is_inactive) {
            return results;
        }
        let symbol = callee.name();
        let expanded = match symbol.strip_prefix("llvm.") {
            _ if callee.is_assembly() => {
                let (text, constraints) = callee.assembly();
                library::x86::assembly(b, &text, &constraints, &operands)
            }
            _ if !callee.is_function() || callee.has_body() => None,
            Some(name) if name.starts_with("x86.") => library::x86::intrinsic(b, &name[4..], &operands),
            Some(name) if name.starts_with("vector.") || name.starts_with("masked.") => {
                vector_intrinsic(b, name, &operands)
            }
            Some(_) if operands.first().is_some_and(|it| it.len() > 1) => lane_by_lane(b, &symbol, &operands, &types),
            _ if self.is_inactive => library::expand(b, &symbol, args, &types),
            _ => library::expand(b, &symbol, args, &types).or_else(|| self.blas(call, &symbol)),
        };
        let is_declared = callee.is_function() && !callee.has_body();
        let expanded =
            expanded.or_else(|| self.mpi(call, (is_declared && !self.is_inactive).then_some(&symbol)?, args));
        let is_empty = self.tables.policy.are_declarations_inactive && is_declared;
        expanded.unwrap_or_else(|| {
            if is_empty { self.inactive(call, callee) } else { self.opaque(call, effects_of_call(call, callee)) }
        })
    }

    /// Calls the tidied copy of `callee`, if it has one that fits.
    pub(super) fn call_copy(
        &mut self,
        call: Val,
        callee: Val,
        args: &[Value],
        is_inactive: bool,
    ) -> Option<Vec<Value>> {
        let (b, copy) = (self.b, self.tables.copies.get(callee).filter(|_| !self.is_stopping)?);
        let params: Vec<Type> = copy.params().iter().flat_map(|param| param.ty().leaves()).collect();
        // Without an interface, Fortran passes hidden lengths that the callee may not declare.
        let fits = args.iter().map(|&arg| b.ty(arg)).take(params.len()).eq(params.iter().copied());
        let (wanted, results) = (call.ty().leaves(), copy.value_type().result().leaves());
        (fits && (results == wanted || wanted.is_empty())).then(|| {
            b.emit(Op::Call(self.tables.callee(Version { copy, is_inactive })), &args[..params.len()], &results)
        })
    }

    pub(super) fn opaque_instruction(&mut self, instruction: Val) -> Vec<Value> {
        let callee = Callee::Instruction("an atomic or variadic operation".into());
        let is_integral = |value: &Val| value.ty().leaves().iter().all(|ty| ty.is_int());
        let (pointers, data): (Vec<Val>, Vec<Val>) =
            instruction.operands().into_iter().partition(|it| !is_integral(it));
        let mut effects = match pointers.len() <= 1 && data.iter().chain([&instruction]).all(is_integral) {
            true => Effects { writes: vec![Reach::Pointee], ..Effects::passive(callee) },
            false => Effects::unknown(callee),
        };
        if instruction.is(Opcode::LLVMLoad) {
            effects.writes = vec![Reach::Nothing];
        }
        self.opaque(instruction, effects)
    }

    pub(super) fn opaque(&mut self, instruction: Val, effects: Effects) -> Vec<Value> {
        let effects = match () {
            // Nothing that happens on the way to a stop affects a derivative.
            () if self.is_stopping => Effects::passive(effects.callee),
            () if self.is_inactive && !effects.is_passive => effects.without_derivatives(),
            () => effects,
        };
        let args: Vec<Value> = instruction.data_operands().into_iter().flat_map(|(_, it)| self.scalars(it)).collect();
        self.b.emit(Op::Opaque(self.tables.externals.push(effects)), &args, &instruction.ty().leaves())
    }
}

impl Val {
    /// The operands that an opaque instruction gets from our IR, with their positions.
    pub(in crate::llvm) fn data_operands(self) -> Vec<(usize, Val)> {
        let mut operands: Vec<(usize, Val)> = self.operands().into_iter().enumerate().collect();
        if self.callee().is_some_and(|callee| callee.is_function() || callee.is_assembly()) {
            operands.pop();
        }
        operands.retain(|(_, operand)| operand.ty().leaf_count() > 0);
        operands
    }
}

/// The table's word for a library routine; otherwise the worst that the call's attributes allow.
pub(super) fn effects_of_call(call: Val, target: Val) -> Effects {
    let shown = demangle(&target.name());
    let callee = match target.has_body().then(|| obstacle(target)) {
        Some(Some(reason)) => Callee::Instruction(format!("`{shown}`, which {reason}")),
        Some(None) => Callee::Instruction(format!("a call of `{shown}` that does not match its definition")),
        None if target.is_function() => Callee::Named { symbol: target.name(), shown },
        None if target.is_assembly() => Callee::Assembly,
        None => Callee::Indirect,
    };
    let named = Callee::Named { symbol: target.name(), shown: String::new() };
    if let Some(effects) = Effects::of_library(&named)
        .filter(|_| target.is_function() && (!target.has_body() || target.name().starts_with("_Z")))
    {
        // A model goes on to say what becomes of the derivatives.
        let may_write_floats = effects.may_write_floats && call.metadata(MODELLED).is_none();
        let is_string = |position: u32| {
            let returned = call.attribute_type(position, "sret").map(|ty| call.function().module().size_of(ty));
            call.attribute_number(position, "dereferenceable").or(returned.map(|it| it as u64)) == Some(STRING_BYTES)
        };
        let operands = 0..if effects.writes_globals { call.arguments().len() } else { 0 };
        let repoints = operands.filter(|&index| is_string(index as u32 + 1)).collect();
        return Effects { callee, may_write_floats, repoints, ..effects };
    }
    // Two bits for each kind of memory, to read and to write: that of the arguments, the callee's own, and the rest.
    let allowed = call.attribute_number(FUNCTION, "memory").unwrap_or(u64::MAX);
    let (reads_globals, writes_globals) = ((allowed >> 4) & 0x5555 != 0, (allowed >> 4) & 0xAAAA != 0);
    let reach = |bit: u64, forbidding: &[&str]| -> Vec<Reach> {
        let of_operand = |(index, operand): (usize, Val)| {
            let is_barred =
                allowed & bit == 0 || forbidding.iter().any(|name| call.has_attribute(index as u32 + 1, name));
            let is_deep = if bit == 1 { reads_globals } else { writes_globals };
            vec![
                if is_deep && !is_barred {
                    Reach::Everything
                } else if is_barred {
                    Reach::Nothing
                } else {
                    Reach::Pointee
                };
                operand.ty().leaf_count()
            ]
        };
        call.data_operands().into_iter().flat_map(of_operand).chain([Reach::Nothing]).collect()
    };
    let unknown = Effects::unknown(callee);
    Effects {
        reads: reach(1, &["readnone"]),
        writes: reach(2, &["readnone", "readonly", "byval"]),
        reads_globals,
        writes_globals,
        is_pure: allowed == 0 && target.name().starts_with("llvm."),
        marks: if writes_globals { unknown.marks } else { Sources::empty() },
        ..unknown
    }
}

fn vector_intrinsic(b: &Builder, name: &str, operands: &[Vec<Value>]) -> Option<Vec<Value>> {
    let (last, count) = (operands.last()?, operands.len());
    let address = |pointers: &[Value], lane: usize, ty: Type| match pointers {
        [start] => b.field(*start, lane as i64 * ty.bytes()),
        _ => pointers[lane],
    };
    Some(match name.split('.').collect::<Vec<_>>()[1..] {
        ["reduce", kind, ..] => {
            let combine = |x: Value, y: Value| match kind {
                "add" | "fadd" => Some((b.expr(x) + y).value),
                "mul" | "fmul" => Some((b.expr(x) * y).value),
                "and" => Some((b.expr(x) & y).value),
                "or" => Some((b.expr(x) | y).value),
                "xor" => Some(b.expr(x).apply(Op::Int(IntOp::Xor), &[y]).value),
                "fmaximum" | "fminimum" => Some(b.expr(x).math(&kind[1..], &[b.expr(y)]).value),
                _ => library::expand(b, &format!("llvm.{kind}"), &[x, y], &[b.ty(x)])?.pop(),
            };
            let all = operands.concat();
            vec![all[1..].iter().try_fold(all[0], |sum, &next| combine(sum, next))?]
        }
        ["reverse", ..] => last.iter().rev().copied().collect(),
        ["load" | "gather", ..] => {
            let lane = |(lane, &other): (usize, &Value)| {
                let load = || vec![b.load(b.ty(other), address(&operands[0], lane, b.ty(other)))];
                b.either(operands[count - 2][lane], load, || vec![other])[0]
            };
            last.iter().enumerate().map(lane).collect()
        }
        ["store" | "scatter", ..] => {
            for (lane, &value) in operands[0].iter().enumerate() {
                b.when(last[lane], || b.store(address(&operands[1], lane, b.ty(value)), value));
            }
            Vec::new()
        }
        _ => return None,
    })
}

/// Applies a scalar intrinsic to vectors. It may return several.
fn lane_by_lane(b: &Builder, symbol: &str, operands: &[Vec<Value>], types: &[Type]) -> Option<Vec<Value>> {
    let width = operands[0].len();
    if !operands.iter().all(|operand| operand.len() == 1 || operand.len() == width) {
        return None;
    }
    let types: Vec<Type> = types.iter().copied().step_by(width).collect();
    let results: Vec<Vec<Value>> =
        (0..width).map(|lane| library::expand(b, symbol, &lanes(operands, lane), &types)).collect::<Option<_>>()?;
    Some((0..types.len()).flat_map(|index| lanes(&results, index)).collect())
}
