//! Splits a linearized program into a first sweep, of its primal statements, and a second sweep that runs from the tape.

use cranelift_entity::{EntityRef, PrimaryMap};
use indexmap::IndexSet;

use super::fusion::Fusions;
use super::retrace::retrace;
use super::transpose::transpose;
use super::{Half, Mode};
use crate::ir::*;
use crate::tape::{Replay, Tape};

/// Each function keeps its number for its first sweep, and the second sweeps follow. The root has what `mode` asks for.
pub fn split(program: &Program, tape: &mut Tape, fusions: &Fusions, mode: Mode) -> PrimaryMap<Func, Function> {
    let has_second: IndexSet<Func> = program.functions.keys().skip(1).filter(|&func| tape.reverses(func)).collect();
    let steps = tape.make_steps(program, program.functions.len() + has_second.len(), |at| !fusions.contains_key(&at));
    let tape = &*tape;
    let is_forward = mode == Mode::Split(Half::Forward);
    let (mut functions, mut seconds) = (PrimaryMap::new(), Vec::new());
    for (func, function) in &program.functions {
        let (b, body) = (&Builder::new(&program.values), &function.body);
        let second = Second { b, program, has_second: &has_second, fusions };
        let primals: Vec<Value> = body.params.iter().copied().filter(|&param| !b.is_linear(param)).collect();
        let inputs = if is_forward { linear(b, &body.params) } else { b.all_like(&linear(b, &body.yields)) };
        let sweep = |frame| match is_forward {
            true => retrace(second, &mut tape.replay(b, func, frame, is_forward), body),
            false => transpose(second, tape.replay(b, func, frame, is_forward), body, &inputs),
        };
        let fuse = |stmt: &Stmt| fusions.get(&stmt.position).map(|it| it.emit(second, tape, stmt, &inputs)).is_some();
        let first = |keeps_frame: bool| tape.first_sweep(b, func, body, keeps_frame);
        let frame = b.fresh(Type::Ptr);
        let body = match mode {
            _ if func != Program::ROOT => {
                if has_second.contains(&func) && mode != Mode::Split(Half::Record) {
                    let body = b.region(Nest::Branch, [vec![frame], inputs.clone()].concat(), || sweep(frame));
                    let (name, fork) = (format!("{}.second", function.name), function.fork.and(Some(Fork::Second)));
                    seconds.push(Function { name, body, fork, ..*function });
                }
                first(has_second.contains(&func))
            }
            Mode::Split(Half::Record) => first(true),
            Mode::Split(_) => b.region(Nest::Branch, [&primals[..], &inputs, &[frame]].concat(), || sweep(frame)),
            _ => b.region(Nest::Branch, [&primals[..], &inputs].concat(), || {
                let (results, frame) = tape.record(b, func, body, &fuse);
                [results, sweep(frame)].concat()
            }),
        };
        functions.push(Function { name: function.name.clone(), body, ..*function });
    }
    seconds.into_iter().chain(steps).for_each(|function| _ = functions.push(function));
    functions
}

pub fn linear(values: &Values, all: &[Value]) -> Vec<Value> {
    all.iter().copied().filter(|&value| values.is_linear(value)).collect()
}

/// What either kind of second sweep is emitted with.
#[derive(Clone, Copy)]
pub struct Second<'a> {
    pub b: &'a Builder<'a>,
    program: &'a Program,
    has_second: &'a IndexSet<Func>,
    pub fusions: &'a Fusions,
}

impl Second<'_> {
    /// The second sweep of a call or rule, and the operands that come before its tangents or seeds.
    pub fn callee(self, replay: &mut Replay, stmt: &Stmt) -> (Op, Vec<Value>) {
        match stmt.op {
            Op::Call(callee) => {
                let index = self.has_second.get_index_of(&callee).expect("a mirrored call has a second sweep");
                (Op::Call(Func::new(self.program.functions.len() + index)), vec![replay.handle(stmt)])
            }
            Op::Rule(external) => {
                let known = self.program.rule_inputs(stmt).into_iter().map(|value| replay.primal(value)).collect();
                (Op::Invoke(self.program.rules[&external].second.expect("a taped rule has two halves")), known)
            }
            op => unreachable!("{op:?} is not a call"),
        }
    }
}
