//! Emits the step of a time loop as a function that can run again: it says what memory it is about to change, and takes
//! the results of its side effects from a journal.

use std::cell::RefCell;

use cranelift_entity::EntityRef;

use super::Tape;
use super::journal::{filled_array, runs_once};
use super::layout::Record;
use super::record::Recorder;
use super::time_loops::{TimeLoop, blas};
use crate::analysis::hull::hulls;
use crate::ir::*;
use crate::library::blas::{Call, Kind, Phase, Role, Variant};
use crate::library::fortran::checks::data_range;
use crate::runtime::frame;

/// A step function, and the outer values that it takes from its frame after the carried ones.
pub struct Step {
    func: Func,
    captures: Vec<Value>,
}

/// Each value in a frame has this much room.
const SLOT_BYTES: i64 = 16;

pub fn emit(b: &Builder, operation: Checkpoint, args: &[Value], results: &[Type]) -> Vec<Value> {
    b.emit(Op::Runtime(Routine::Checkpoint(operation)), args, results)
}

fn slot<'a>(frame: Expr<'a>, index: usize) -> Expr<'a> {
    frame.at(frame::VALUES + SLOT_BYTES * index as i64)
}

impl Tape<'_> {
    /// Makes the step functions of the time loops that `is_wanted`, and what they call, numbered from `first`.
    pub fn make_steps(&mut self, program: &Program, first: usize, is_wanted: impl Fn(u32) -> bool) -> Vec<Function> {
        let (mut functions, mut steps) = (Vec::new(), Map::default());
        self.time_loops.retain(|it| is_wanted(it.position));
        for time_loop in &self.time_loops {
            let func = Func::new(first + functions.len());
            let repeater = &Repeater { program, tape: self, time_loop, func, covered: RefCell::default() };
            let (body, captures) = repeater.step();
            let around = &program.functions[self.survey.site(time_loop.position).func];
            let step = |model: &Function, body| Function {
                name: format!("{}.step", model.name),
                body,
                is_step: true,
                ..*model
            };
            functions.push(step(around, body));
            for &callee in &time_loop.callees {
                let (b, function) = (&Builder::new(&program.values), &program.functions[callee]);
                let recorder = Recorder { tape: self, b, takes: &|_| false, repeater: Some(repeater) };
                functions.push(step(function, recorder.function(callee, &function.body, self.reverses(callee))));
            }
            steps.insert(time_loop.position, Step { func, captures });
        }
        self.steps = steps;
        functions
    }
}

impl Step {
    /// Runs an iteration under checkpoints, which are made if they are still null. `state` has the counter and the
    /// carried values. Returns the yields, and then the checkpoints.
    pub fn advance(&self, b: &Builder, checkpoints: Value, state: &[Value], link: Value) -> Vec<Value> {
        let begin = || {
            let inputs = [state, &[link], &self.captures].concat();
            let bytes = |count: usize| b.index(frame::VALUES + SLOT_BYTES * count as i64);
            let function = b.emit(Op::Address(self.func), &[], &[Type::Ptr])[0];
            let made = emit(
                b,
                Checkpoint::Begin,
                &[function, bytes(inputs.len()), bytes(state.len()), state[0]],
                &[Type::Ptr; 2],
            );
            inputs.iter().enumerate().for_each(|(index, &value)| slot(b.expr(made[1]), index).store(b.expr(value)));
            vec![made[0]]
        };
        let checkpoints = b.either(b.expr(checkpoints).equals(0).value, begin, || vec![checkpoints])[0];
        let frame = b.expr(emit(b, Checkpoint::Advance, &[checkpoints], &[Type::Ptr])[0]);
        let types = [Type::BOOL].into_iter().chain(state[1..].iter().map(|&value| b.ty(value)));
        types.enumerate().map(|(index, ty)| slot(frame, index).load(ty).value).chain([checkpoints]).collect()
    }
}

/// What a recorder adds to the code of a step.
pub struct Repeater<'a> {
    program: &'a Program,
    tape: &'a Tape<'a>,
    time_loop: &'a TimeLoop,
    func: Func,
    /// The positions of the accesses that were announced ahead of their loop.
    covered: RefCell<Set<u32>>,
}

impl Repeater<'_> {
    /// The first slot of the frame brings back whether the loop goes on; the counter is the frame's own.
    fn step(&self) -> (Region, Vec<Value>) {
        let (values, stmt) = (&self.program.values, self.tape.survey.site(self.time_loop.position).stmt);
        let (body, scope) = (&stmt.regions[0], &self.tape.loops[&stmt.position]);
        let state: Vec<Value> = body.params.iter().copied().filter(|&it| !values.is_linear(it)).collect();
        let (b, link) = (&Builder::new(values), scope.link.expect("the records of a time loop are chained"));
        let mut raw = b.branch(|| {
            let recorder = Recorder { tape: self.tape, b, takes: &|_| false, repeater: Some(self) };
            let record = Record { scope, base: b.allocate(Storage::Arena, b.index(scope.bytes)), iteration: None };
            record.write(b, link, link);
            [recorder.region(body, record), vec![record.base]].concat()
        });
        raw.params = [&state[..], &[link]].concat();
        let (defined, mut captures) = (raw.definitions(), indexmap::IndexSet::new());
        let mut note =
            |value| captures.extend((!defined.contains(&value) && !values.is_constant(value)).then_some(value));
        raw.body.iter().for_each(|inner| inner.each_use(&mut note));
        raw.yields.iter().copied().for_each(note);

        let b = &Builder::new(values);
        let function = b.branch(|| {
            let frame = b.expr(emit(b, Checkpoint::Frame, &[], &[Type::Ptr])[0]);
            let load = |(index, &value): (usize, &Value)| {
                (value, if index == 0 { frame.at(frame::COUNTER) } else { slot(frame, index) }.load(b.ty(value)).value)
            };
            let mut yields = b.inline(&raw, &mut raw.params.iter().chain(&captures).enumerate().map(load).collect());
            frame.at(frame::RECORD).store(b.expr(yields.pop().expect("the record comes last")));
            yields.into_iter().enumerate().for_each(|(index, value)| slot(frame, index).store(b.expr(value)));
            Vec::new()
        });
        (function, captures.into_iter().collect())
    }

    /// Whether a step that runs again needs the memory of this access to be put back first.
    fn is_state(&self, stmt: &Stmt) -> bool {
        let is_changed = match stmt.op {
            Op::Load => self.time_loop.spoiled.contains(&stmt.position),
            Op::Store | Op::Copy | Op::CopyPlain | Op::Fill | Op::FillPlain => self.fresh_shadow(stmt).is_none(),
            op => op == Op::AccumulateAtomically,
        };
        is_changed && !stmt.is_linear(&self.program.values) && !self.time_loop.temporaries.contains(&stmt.class)
    }

    /// The allocation whose shadow `stmt` clears.
    fn fresh_shadow(&self, stmt: &Stmt) -> Option<&Stmt> {
        let is_clearing = stmt.op == Op::Fill && self.tape.shadows.contains(&stmt.args[0]);
        let position = self.tape.survey.definitions.get(stmt.args.first()?).filter(|_| is_clearing)?.position?;
        Some(self.tape.survey.site(position).stmt).filter(|made| matches!(made.op, Op::Allocate(_)))
    }

    fn touch(&self, b: &Builder, stmt: &Stmt, class: Class, base: Option<Value>, [start, end]: [Value; 2]) {
        if !self.time_loop.temporaries.contains(&class) {
            let (site, is_private) = (b.index(stmt.position.into()), b.bool(self.tape.memory.is_private(class)));
            emit(b, Checkpoint::Touch, &[site, base.unwrap_or(start), start, end, is_private], &[]);
        }
    }

    fn is_primal(&self, access: &Stmt) -> bool {
        self.tape.memory.class(access.args[0]).is_some()
    }

    /// Whether `pointer` leads to primal memory that outlives a step.
    fn is_lasting(&self, pointer: Value) -> bool {
        let class = self.tape.memory.class(pointer).filter(|_| !self.tape.shadows.contains(&pointer));
        class.is_some_and(|it| !self.time_loop.temporaries.contains(&it))
    }

    /// Announces the memory of `stmt`, or of the accesses that every iteration makes if it is a loop.
    pub fn announce(&self, b: &Builder, stmt: &Stmt) {
        if let Some(body) = stmt.regions.first().filter(|_| stmt.op == Op::For) {
            let is_scalar =
                |it: &&Stmt| (it.op == Op::Load || it.op.stores()) && self.is_state(it) && self.is_primal(it);
            let sure: Set<u32> = body.body.iter().filter(is_scalar).map(|it| it.position).collect();
            let found = if sure.is_empty() { Vec::new() } else { hulls(b, stmt, &|it| sure.contains(&it.position)) };
            for hull in found.into_iter().filter_map(|(_, hull)| hull) {
                self.covered.borrow_mut().insert(hull.access.position);
                self.touch(
                    b,
                    hull.access,
                    hull.access.class,
                    Some(hull.base),
                    hull.emit(b).map(|end| end.cast(Cast::Bits, Type::Ptr).value),
                );
            }
        } else if self.is_state(stmt) && !self.covered.borrow().contains(&stmt.position) {
            let is_scalar = stmt.op == Op::Load || stmt.op.stores();
            let bytes = if is_scalar { b.index(b.ty(stmt.accessed()).bits().div_ceil(8).into()) } else { stmt.args[2] };
            let start = stmt.args[0];
            // Between two addresses of a shadow lie derivatives, which must not be put back: those get no common base.
            let base = Polys::new(b).of(start).base(b).filter(|_| self.is_primal(stmt));
            self.touch(b, stmt, stmt.class, base, [start, b.offset(start, bytes)]);
        }
        if matches!(stmt.op, Op::Free(_)) && self.is_lasting(stmt.args[0]) {
            emit(b, Checkpoint::Retire, &stmt.args[..1], &[]);
        }
        if matches!(stmt.op, Op::Copy | Op::CopyPlain)
            && self.time_loop.spoiled.contains(&stmt.position)
            && let Some(class) = self.tape.memory.class(stmt.args[1])
        {
            let start = stmt.args[1];
            self.touch(b, stmt, class, Polys::new(b).of(start).base(b), [start, b.offset(start, stmt.args[2])]);
        }
    }

    /// Emits a call of BLAS or LAPACK, and announces its arrays.
    fn library(&self, b: &Builder, call: Stmt, variant: Variant) {
        let touch = |param: usize, [start, end]: [Value; 2]| {
            if let Some(class) = self.tape.memory.class(call.args[param]) {
                self.touch(b, &call, class, Polys::new(b).of(start).base(b), [start, end]);
            }
        };
        let is_spoiled =
            |array| self.tape.memory.class(array).is_some_and(|it| self.time_loop.spoiled_arrays.contains(&it));
        let mut pivots = None;
        for block in Call::constant(b, variant, Phase::Before, &variant.givens(b, &call.args)).blocks() {
            match variant.kind(block.param) {
                Kind::Pivots(Role::Output) => pivots = Some(block),
                Kind::Array(Role::Input) | Kind::Pivots(_) if !is_spoiled(call.args[block.param]) => {}
                _ => touch(block.param, block.extent(variant)),
            }
        }
        variant.position("info").into_iter().for_each(|at| touch(at, [0, 4].map(|end| b.field(call.args[at], end))));
        b.push(call.clone());
        pivots.into_iter().for_each(|block| touch(block.param, block.extent(variant)));
    }

    /// Emits `copy`, which is the first sweep's statement for `stmt`.
    pub fn push(&self, b: &Builder, stmt: &Stmt, mut copy: Stmt) {
        if let Some(variant) = blas(self.program, stmt) {
            return self.library(b, copy, variant);
        }
        let lasts = |stmt: &Stmt| !self.time_loop.temporaries.contains(&stmt.class);
        let is_once = match stmt.op {
            Op::Call(callee) => {
                let index = self.time_loop.callees.iter().position(|&it| it == callee).expect("a step calls it");
                copy.op = Op::Call(Func::new(self.func.index() + 1 + index));
                false
            }
            Op::Allocate(_) | Op::Free(_) => lasts(stmt),
            Op::Opaque(external) => runs_once(self.program, stmt, external),
            Op::Load => self.time_loop.stale.contains(&stmt.position),
            Op::Runtime(Routine::Team(Team::Enter)) => return enter_in_order(b, copy),
            Op::AccumulateAtomically if b.ty(copy.args[1]).is_float() => return add_in_order(b, copy),
            Op::Library(_) => true,
            _ => self.fresh_shadow(stmt).is_some_and(lasts),
        };
        if !is_once {
            return b.push(copy);
        }
        if matches!(copy.op, Op::Allocate(Storage::Arena | Storage::Stack)) {
            copy.op = Op::Runtime(Routine::Checkpoint(Checkpoint::Allocate));
        }
        let (names, results) = (copy.results.clone(), b.all_like(&copy.results));
        let field = |entry: Value, index: usize| b.expr(entry).at(SLOT_BYTES * index as i64);
        let (array, bytes) = (self.announce_array(b, stmt), b.expr(b.index(SLOT_BYTES * results.len() as i64)));
        let entry = emit(b, Checkpoint::Recall, &[], &[Type::Ptr])[0];
        let run = || {
            b.push(Stmt { results: results.clone(), ..copy });
            if matches!(stmt.op, Op::Allocate(Storage::Heap(_))) && self.is_lasting(stmt.results[0]) {
                let is_private = b.bool(self.tape.memory.is_private(stmt.class));
                emit(b, Checkpoint::Adopt, &[results[0], stmt.args[0], is_private], &[]);
            }
            let entry =
                emit(b, Checkpoint::Note, &[array.map_or(bytes, |(_, size)| bytes + size).value], &[Type::Ptr])[0];
            array.inspect(|(start, size)| _ = b.emit(Op::Copy, &[b.offset(entry, bytes.value), *start, *size], &[]));
            results.iter().enumerate().for_each(|(index, &result)| field(entry, index).store(b.expr(result)));
            results.clone()
        };
        let recall = || {
            array.inspect(|(start, size)| _ = b.emit(Op::Copy, &[*start, b.offset(entry, bytes.value), *size], &[]));
            names.iter().enumerate().map(|(index, &name)| field(entry, index).load(b.ty(name)).value).collect()
        };
        let found = b.either(b.expr(entry).equals(0).value, run, recall);
        names.iter().zip(found).for_each(|(&name, value)| b.alias(name, value));
    }

    /// Announces the array that `stmt` fills, if there is one, and returns its start and its size.
    fn announce_array(&self, b: &Builder, stmt: &Stmt) -> Option<(Value, Value)> {
        let Op::Opaque(external) = stmt.op else { return None };
        let descriptor = stmt.args[filled_array(&self.program.externals[external])?];
        let [start, bytes] = data_range(b.expr(descriptor)).map(|it| it.value);
        for class in self.tape.memory.within(descriptor, Reach::Data) {
            self.touch(b, stmt, class, None, [start, b.offset(start, bytes)]);
        }
        Some((start, bytes))
    }
}

/// Has the threads take their tickets in the order of the first run, so that a sum comes out the same to the last bit.
/// `queue` waits for a ticket's turn, and `take` takes the next.
fn in_order(b: &Builder, queue: Team, take: impl FnOnce() -> Value) {
    let entry = b.expr(emit(b, Checkpoint::Recall, &[], &[Type::Ptr])[0]);
    entry.differs(0).then(|| _ = b.emit(Op::Runtime(Routine::Team(queue)), &[entry.load(Type::INDEX).value], &[]));
    let ticket = take();
    entry.equals(0).then(|| b.store(emit(b, Checkpoint::Note, &[b.index(SLOT_BYTES)], &[Type::Ptr])[0], ticket));
}

fn enter_in_order(b: &Builder, enter: Stmt) {
    in_order(b, Team::Queue, || {
        b.push(enter.clone());
        enter.results[0]
    });
}

fn add_in_order(b: &Builder, addition: Stmt) {
    in_order(b, Team::QueueToAdd, || {
        b.emit(Op::Runtime(Routine::Team(Team::StartAdding)), &[], &[]);
        b.push(addition);
        b.emit(Op::Runtime(Routine::Team(Team::FinishAdding)), &[], &[Type::INDEX])[0]
    });
}
