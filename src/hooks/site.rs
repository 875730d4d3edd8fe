//! Replaces a hook call with a call of the derivative.

use super::convert::{self, Fit, fetch};
use super::request::{Activity, Operand, Request};
use super::{passing, wording};
use crate::autodiff::{Half, Mode};
use crate::ir::Type;
use crate::llvm::{Emitter, Ty, Val};

/// Whether the operands and the result can be converted, so that `replace` cannot fail.
pub fn check(request: &Request) -> Result<(), String> {
    for (index, (ty, argument)) in request.params().enumerate() {
        for (role, &operand) in
            [("it", &argument.primal)].into_iter().chain(argument.shadows.iter().map(|it| ("its shadow", it)))
        {
            convert::check(operand, ty)
                .map_err(|problem| format!("{}: {role} {problem}", wording::argument(request.primal, index)))?;
        }
        passing::check_kinds(request.primal.module(), argument)
            .map_err(|problem| format!("{}: {problem}", wording::argument(request.primal, index)))?;
    }
    let pointer = request.primal.module().ty(Type::Ptr);
    if let Some(tape) = request.tape {
        convert::check(tape, pointer).map_err(|problem| format!("the tape {problem}"))?;
    }
    if let Some(budget) = request.budget {
        convert::check(budget, request.primal.module().ty(Type::I32))
            .map_err(|problem| format!("the budget {problem}"))?;
    }
    for &seed in &request.seeds {
        match seed {
            Operand::Value(lanes)
                if lanes.ty().count().is_some() && lanes.ty().leaves().iter().all(|it| it.is_float()) => {}
            _ => convert::check(seed, result_type(request)).map_err(|problem| format!("the seed {problem}"))?,
        }
    }
    match request.mode {
        _ if !request.flags.returns_primal => {}
        Mode::Forward if result_type(request).is_void() => {
            return Err("enzyme_primal_return needs a procedure that returns a value".into());
        }
        Mode::Split(Half::Reverse | Half::Forward) => {
            return Err("enzyme_primal_return belongs in the first half, __enzyme_augmentfwd".into());
        }
        _ => {}
    }
    fit(request).map(|_| ())
}

fn fit(request: &Request) -> Result<Fit, String> {
    Fit::choose(request.call, natural_type(request), request.is_forward() || request.mode == Mode::Split(Half::Record))
}

/// What the primal returns, in registers or in memory.
fn result_type(request: &Request) -> Ty {
    request.primal.attribute_type(1, "sret").unwrap_or(request.primal.value_type().result())
}

/// The parts that the hook's result has.
struct Parts {
    tape: bool,
    value: bool,
    /// The result's tangent or shadow, for each lane.
    companions: bool,
    gradients: bool,
}

fn parts(request: &Request) -> Parts {
    let (has_value, is_first_half) = (!result_type(request).is_void(), request.mode == Mode::Split(Half::Record));
    let is_active = request.result != Activity::Const || request.primal.has_attribute(1, "sret");
    Parts {
        tape: is_first_half && request.tape.is_none(),
        value: has_value && if is_first_half { !request.flags.omits_result } else { request.flags.returns_primal },
        companions: has_value
            && (request.is_forward() && is_active || is_first_half && request.result == Activity::Dup),
        gradients: !request.is_forward() && !is_first_half,
    }
}

/// The hook's result, before it is fitted to the type that the user declared.
fn natural_type(request: &Request) -> Ty {
    let (module, parts, value) = (request.primal.module(), parts(request), result_type(request));
    let mut members = Vec::from_iter(parts.tape.then(|| module.ty(Type::Ptr)));
    members.extend(vec![value; usize::from(parts.value) + usize::from(parts.companions) * request.width]);
    let outs = request.params().filter(|(_, argument)| parts.gradients && argument.activity == Activity::Out);
    members.extend(outs.map(|(ty, _)| if request.width > 1 { ty.array(request.width) } else { ty }));
    module.structure(&members)
}

pub fn replace(request: &Request, derivative: Val) {
    let (out, parts, value_type) = (&Emitter::before(request.call), parts(request), result_type(request));
    let mut buffers = Vec::new();
    let args = arguments(out, request, &mut buffers);
    let (out, returned) = &out.call_in_place_of(request.call, derivative, &args);

    let mut returned = out.unpack(*returned);
    let tape = (request.mode == Mode::Split(Half::Record)).then(|| returned.pop()).flatten();
    if let (Some(tape), Some(Operand::Behind(address))) = (tape, request.tape) {
        out.store(address, tape);
    }
    let is_second_half = matches!(request.mode, Mode::Split(Half::Reverse | Half::Forward));
    let leaves = request.primal.value_type().result().leaves();
    let mut rest = returned.split_off(if is_second_half { 0 } else { leaves.len() }).into_iter();
    // The derivative returns the lanes of each scalar together, and the user wants the scalars of each lane together.
    let mut by_lane = |leaves: Vec<(Type, bool)>| -> Vec<Val> {
        let mut scalar = |(ty, is_there)| {
            (0..request.width)
                .map(|_| if is_there { rest.next().expect("a derivative") } else { out.module.ty(ty).zero() })
                .collect()
        };
        let scalars: Vec<Vec<Val>> = leaves.into_iter().map(&mut scalar).collect();
        (0..request.width).flat_map(|lane| scalars.iter().map(move |lanes| lanes[lane])).collect()
    };
    let is_there = |(ty, is_active): (Type, bool)| {
        (ty, is_active && if ty.is_float() { request.is_forward() } else { !is_second_half })
    };
    let mut companions = by_lane(leaves.into_iter().zip(request.active_results()).map(is_there).collect());
    let outs = request.params().filter(|(_, argument)| parts.gradients && argument.activity == Activity::Out);
    let gradients: Vec<Val> =
        outs.flat_map(|(ty, _)| by_lane(ty.leaves().into_iter().map(|it| (it, it.is_float())).collect())).collect();
    if let Some((&own, tangents)) = buffers.split_first() {
        returned = out.unpack(out.load(value_type, own));
        companions = tangents.iter().flat_map(|&tangent| out.unpack(out.load(value_type, tangent))).collect();
    }
    let all = [
        (parts.tape, Vec::from_iter(tape)),
        (parts.value, returned),
        (parts.companions, companions),
        (true, gradients),
    ];
    let scalars = all.into_iter().filter(|(is_wanted, _)| *is_wanted).flat_map(|(_, scalars)| scalars).collect();
    fit(request).expect("checked before differentiating").deliver(out, request.call, natural_type(request), scalars);
    request.call.erase();
}

/// The derivative's arguments, in the order that `autodiff::differentiate` describes.
fn arguments(out: &Emitter, request: &Request, buffers: &mut Vec<Val>) -> Vec<Val> {
    let mut scalars = |operand: Operand, ty: Ty| match operand {
        Operand::Buffer => {
            buffers.push(out.temporary(result_type(request)));
            vec![buffers[buffers.len() - 1]]
        }
        _ => out.unpack(fetch(out, operand, ty)),
    };
    let (mut args, mut companions) = (Vec::new(), Vec::new());
    for (ty, argument) in request.params() {
        args.extend(scalars(argument.primal, ty));
        let lanes: Vec<Vec<Val>> = argument.shadows.iter().map(|&shadow| scalars(shadow, ty)).collect();
        for (index, _) in
            ty.leaves().into_iter().enumerate().filter(|&(_, leaf)| request.is_active(argument.activity, leaf))
        {
            companions.extend(lanes.iter().map(|lane| lane[index]));
        }
    }
    let is_shadow = |companion: &Val| request.mode == Mode::Forward || !companion.ty().leaves()[0].is_float();
    let (shadows, tangents): (Vec<Val>, Vec<Val>) = companions.into_iter().partition(is_shadow);
    args.extend(shadows);
    match request.mode {
        Mode::Split(Half::Forward) => args.extend(tangents),
        Mode::Reverse | Mode::Split(Half::Reverse) => args.extend(seeds(out, request)),
        _ => {}
    }
    let tape = request.tape.filter(|_| matches!(request.mode, Mode::Split(Half::Reverse | Half::Forward)));
    args.extend(tape.map(|tape| fetch(out, tape, out.module.ty(Type::Ptr))));
    args.extend(request.budget.map(|budget| fetch(out, budget, out.module.ty(Type::I32))));
    args
}

/// One, unless the user gave the seeds. A single given seed serves every lane.
fn seeds(out: &Emitter, request: &Request) -> Vec<Val> {
    let result = request.primal.value_type().result();
    let given = |&seed: &Operand| match seed {
        Operand::Value(value) if value.ty().count().is_some() => out.unpack(value),
        _ => out.unpack(fetch(out, seed, result)),
    };
    let (given, leaves) = (request.seeds.iter().flat_map(given).collect::<Vec<Val>>(), result.leaves());
    let seed = |index: usize, lane: usize| match out.module.ty(leaves[index]) {
        ty if given.is_empty() => ty.float(if request.result == Activity::Out { 1.0 } else { 0.0 }),
        ty => fetch(out, Operand::Value(given[(lane * leaves.len() + index) % given.len()]), ty),
    };
    let active = request.active_results().into_iter().enumerate().filter(|&(index, it)| it && leaves[index].is_float());
    active.flat_map(|(index, _)| (0..request.width).map(move |lane| seed(index, lane))).collect()
}
