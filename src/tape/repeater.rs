//! Makes the code of a step fit to run again: it says what memory it is about to change, and takes the results of its
//! side effects from a journal.

use std::cell::RefCell;

use cranelift_entity::EntityRef;

use super::Tape;
use super::journal::{filled_array, runs_once};
use super::messages::receive_again;
use super::steps::{SLOT_BYTES, emit};
use super::time_loops::{TimeLoop, blas};
use crate::analysis::hull::hulls;
use crate::ir::*;
use crate::library::blas::{Call, Kind, Phase, Role, Variant};
use crate::library::fortran::checks::data_range;

/// What a copy of a step does besides the primal's work. All of them read the journal.
#[derive(Clone, Copy, PartialEq)]
pub enum Pass {
    /// Announces the state, and adds to the journal.
    Announcing,
    /// Writes the tape.
    Retaping,
    Both,
}

/// What a recorder adds to the code of a step.
pub struct Repeater<'a> {
    program: &'a Program,
    tape: &'a Tape<'a>,
    time_loop: &'a TimeLoop,
    pass: Pass,
    /// The number of this pass's copy of the first function that a step calls.
    callees: usize,
    /// The positions of the accesses that were announced ahead of their loop.
    covered: RefCell<Set<u32>>,
}

impl<'a> Repeater<'a> {
    pub fn new(program: &'a Program, tape: &'a Tape, time_loop: &'a TimeLoop, pass: Pass, callees: usize) -> Self {
        Repeater { program, tape, time_loop, pass, callees, covered: RefCell::default() }
    }

    pub fn is_temporary(&self, class: Class) -> bool {
        self.time_loop.temporaries.contains(&class)
    }

    /// Whether a step that runs again needs the memory of this access to be put back first.
    fn is_state(&self, stmt: &Stmt) -> bool {
        let is_changed = match stmt.op {
            Op::Load => self.time_loop.spoiled.contains(&stmt.position),
            Op::Store | Op::Copy | Op::CopyPlain | Op::Fill | Op::FillPlain => self.fresh_shadow(stmt).is_none(),
            op => op == Op::AccumulateAtomically,
        };
        is_changed && !stmt.is_linear(&self.program.values) && !self.is_temporary(stmt.class)
    }

    /// The allocation whose shadow `stmt` clears.
    fn fresh_shadow(&self, stmt: &Stmt) -> Option<&Stmt> {
        let is_clearing = stmt.op == Op::Fill && self.tape.shadows.contains(&stmt.args[0]);
        let position = self.tape.survey.definitions.get(stmt.args.first()?).filter(|_| is_clearing)?.position?;
        Some(self.tape.survey.site(position).stmt).filter(|made| matches!(made.op, Op::Allocate(_)))
    }

    fn touch(&self, b: &Builder, stmt: &Stmt, class: Class, base: Option<Value>, [start, end]: [Value; 2]) {
        if !self.is_temporary(class) && self.pass != Pass::Retaping {
            let (site, is_private) = (b.index(stmt.position.into()), b.bool(self.tape.memory.is_private(class)));
            let args = [site, base.unwrap_or(start), start, end, is_private];
            b.push(b.stmt(Op::Runtime(Routine::Checkpoint(Checkpoint::Touch)), &args, &[]).quiet());
        }
    }

    fn is_primal(&self, access: &Stmt) -> bool {
        self.tape.memory.class(access.args[0]).is_some()
    }

    /// Whether `pointer` leads to primal memory that outlives a step.
    fn is_lasting(&self, pointer: Value) -> bool {
        let class = self.tape.memory.class(pointer).filter(|_| !self.tape.shadows.contains(&pointer));
        class.is_some_and(|it| !self.is_temporary(it))
    }

    /// Announces the memory of `stmt`, or of the accesses that every iteration makes if it is a loop.
    pub fn announce(&self, b: &Builder, stmt: &Stmt) {
        if self.pass == Pass::Retaping {
            return;
        }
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
        let lasts = |stmt: &Stmt| !self.is_temporary(stmt.class);
        let is_once = match stmt.op {
            Op::Call(callee) => {
                let index = self.time_loop.callees.iter().position(|&it| it == callee).expect("a step calls it");
                copy.op = Op::Call(Func::new(self.callees + index));
                false
            }
            Op::Allocate(_) | Op::Free(_) => lasts(stmt),
            Op::Opaque(external) => runs_once(self.program, stmt, external),
            Op::Load => self.time_loop.stale.contains(&stmt.position),
            Op::Runtime(Routine::Team(Team::Enter)) => return enter_in_order(b, copy),
            Op::AccumulateAtomically if b.ty(copy.args[1]).is_float() => return add_in_order(b, copy),
            Op::Library(_) | Op::Helper(_) => true,
            _ => self.fresh_shadow(stmt).is_some_and(lasts),
        };
        if !is_once {
            return match &self.time_loop.light {
                Some(light) => light.roundings.push(b, copy),
                None => b.push(copy),
            };
        }
        let is_noting = self.pass != Pass::Retaping;
        if is_noting && matches!(copy.op, Op::Allocate(Storage::Arena | Storage::Stack)) {
            copy.op = Op::Runtime(Routine::Checkpoint(Checkpoint::Allocate));
        }
        let (names, results) = (copy.results.clone(), b.all_like(&copy.results));
        let field = |entry: Value, index: usize| b.expr(entry).at(SLOT_BYTES * index as i64);
        let (array, bytes) = (self.announce_array(b, stmt), b.expr(b.index(SLOT_BYTES * results.len() as i64)));
        let entry = emit(b, Checkpoint::Recall, &[], &[Type::Ptr])[0];
        let run = || {
            let first = Stmt { results: results.clone(), ..copy.clone() };
            if !is_noting {
                b.push(first);
                return results.clone();
            }
            self.tape.receive_first(b, stmt, first);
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
            let load = |(index, &name): (usize, &Value)| field(entry, index).load(b.ty(name)).value;
            let recalled: Vec<Value> = names.iter().enumerate().map(load).collect();
            receive_again(b, &copy, &recalled);
            recalled
        };
        let found = b.either(b.expr(entry).equals(0).value, run, recall);
        b.alias_all(&names, found);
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
