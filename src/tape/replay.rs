//! Supplies the reverse sweep with primal values, and undoes the logged stores.
//!
//! The reverse sweep nests exactly as the forward one does. A value is fetched on first use, in the mirror of the
//! region that defines it.

use super::layout::Record;
use super::survey::{Definition, Survey};
use super::{Tape, steps};
use crate::ir::*;

pub struct Replay<'a> {
    tape: &'a Tape<'a>,
    b: &'a Builder<'a>,
    /// Whether loops run in their own order, rather than in reverse.
    is_forward: bool,
    known: Map<Value, Value>,
    /// The function's own record, then one entry for each open loop.
    open: Vec<Open<'a>>,
}

struct Open<'a> {
    record: Option<Record<'a>>,
    /// Counts the reverse loop's iterations, so zero is the forward loop's last.
    counter: Value,
    trips: Value,
    level: usize,
}

/// The head of a reverse loop, with one more carried value than was asked for if its records are chained.
pub struct PendingLoop {
    pub trips: Value,
    pub inits: Vec<Value>,
    pub params: Vec<Value>,
    records: Option<Value>,
    checkpoints: Option<Value>,
}

impl<'a> Tape<'a> {
    pub fn replay(&'a self, b: &'a Builder<'a>, func: Func, base: Value, is_forward: bool) -> Replay<'a> {
        let record = Some(Record { scope: &self.frames[func], base, iteration: None });
        let open = vec![Open { record, counter: b.index(0), trips: b.index(1), level: 0 }];
        Replay { tape: self, b, is_forward, known: Map::default(), open }
    }

    /// For a reverse inside the forward loop, where the values from outside that loop are at hand.
    pub(super) fn replay_at_once(&'a self, b: &'a Builder<'a>, stmt: &Stmt, record: Record<'a>) -> Replay<'a> {
        let counter = stmt.regions[0].params[0];
        let outside = Open { record: None, counter: b.index(0), trips: b.index(1), level: 0 };
        let open = vec![outside, Open { record: Some(record), counter, trips: stmt.args[0], level: b.level() }];
        Replay { tape: self, b, is_forward: false, known: Map::from_iter([(counter, counter)]), open }
    }
}

impl Replay<'_> {
    pub fn mirrors(&self, stmt: &Stmt) -> bool {
        self.tape.plan.mirrored.contains(&stmt.position)
    }

    pub fn undoes(&self, store: &Stmt) -> bool {
        self.tape.plan.undone.contains(&store.position)
    }

    pub fn primal(&mut self, value: Value) -> Value {
        let b = self.b;
        let is_hidden = |it: &&Definition| it.depth > 0 || self.open[0].record.is_some();
        let Some(&definition) = self.tape.survey.definitions.get(&value).filter(is_hidden) else { return value };
        if let Some(&known) = self.known.get(&value) {
            return known;
        }
        let found = if let Some(table) = self.tape.tables.get(&value) {
            let site = |at: u32| self.tape.survey.site(at);
            let (home, depth) =
                (&self.open[site(table.shape.home).loops.len() + 1], site(table.shape.home).loops.len());
            let base = b.at_level(home.level - 1, || self.read(depth, table.base));
            let axis = |&at: &u32| {
                (self.known[&site(at).stmt.regions[0].params[0]], self.open[site(at).loops.len() + 1].trips)
            };
            b.at_level(definition.level, || {
                table.slot(b, base, b.ty(value), table.shape.axes.iter().map(axis)).read(b, b.ty(value))
            })
        } else if self.tape.plan.stored.contains(&value) {
            b.at_level(definition.level, || self.read(definition.depth, value))
        } else {
            let stmt = self.tape.survey.site(definition.position.expect("parameters are stored")).stmt;
            let args: Vec<Value> = stmt.args.iter().map(|&arg| self.primal(arg)).collect();
            let fast = b.fast.replace(stmt.fast);
            let found = b.at_level(definition.level, || match stmt.op {
                Op::Load => b.load_from(b.ty(value), args[0], stmt.place()),
                Op::Snapshot => args[0],
                op => b.pure(op, b.ty(value), &args),
            });
            b.fast.set(fast);
            found
        };
        self.known.insert(value, found);
        found
    }

    /// The operands of `stmt` that are not tangents.
    pub fn operands(&mut self, stmt: &Stmt) -> Vec<Value> {
        let b = self.b;
        stmt.args.iter().filter(|&&arg| !b.is_linear(arg)).map(|&arg| self.primal(arg)).collect()
    }

    fn read(&self, depth: usize, key: Value) -> Value {
        self.open[depth].record.map_or(key, |record| record.read(self.b, key))
    }

    fn entry(&self, stmt: &Stmt) -> Option<Value> {
        Some(self.read(self.open.len() - 1, *self.tape.entries.get(&stmt.position)?))
    }

    /// The record of a call.
    pub fn handle(&self, call: &Stmt) -> Value {
        self.entry(call).expect("a mirrored call has a record")
    }

    pub fn open_loop(&mut self, stmt: &Stmt, inits: &[Value]) -> PendingLoop {
        let trips = self.primal(Survey::control(stmt).expect("a loop has a trip count"));
        let (mut records, mut inits) = (self.entry(stmt), inits.to_vec());
        match records.filter(|_| self.tape.loops[&stmt.position].link.is_some()) {
            Some(last) if self.is_forward => records = Some(self.list_records(stmt, trips, last)),
            last => inits.extend(last),
        }
        let params = [vec![self.b.fresh(Type::INDEX)], self.b.all_like(&inits)].concat();
        let checkpoints =
            self.tape.time_loop_at(stmt.position).map(|it| self.read(self.open.len() - 1, it.checkpoints));
        PendingLoop { trips, inits, params, records, checkpoints }
    }

    /// Chained records lead only backwards, so going forwards takes an array of their addresses.
    fn list_records(&self, stmt: &Stmt, trips: Value, last: Value) -> Value {
        let (b, scope) = (self.b, &self.tape.loops[&stmt.position]);
        let list = b.expr(b.allocate(Storage::Arena, (b.expr(trips) * 8).value));
        b.repeat(trips, &[last], |counter, base| {
            list.at((b.expr(trips) - 1 - counter) * 8).store(b.expr(base[0]));
            Vec::from_iter(scope.link.map(|link| Record { scope, base: base[0], iteration: None }.read(b, link)))
        });
        list.value
    }

    /// Starts the body of a reverse loop. Returns the next value of the extra carried value, if there is one.
    pub fn enter_loop(&mut self, stmt: &Stmt, pending: &PendingLoop) -> Option<Value> {
        let (b, trips, counter) = (self.b, pending.trips, pending.params[0]);
        let forward = if self.is_forward { counter } else { (b.expr(trips) - 1 - counter).value };
        self.known.insert(stmt.regions[0].params[0], forward);
        let record = self.tape.loops.get(&stmt.position).zip(pending.records).map(|(scope, base)| match scope.link {
            Some(_) if self.is_forward => {
                Record { scope, base: b.expr(base).at(b.expr(counter) * 8).load(Type::Ptr).value, iteration: None }
            }
            Some(_) => {
                let taped = pending.params[pending.params.len() - 1];
                let find = |checkpoints| {
                    let seek = || steps::emit(b, Checkpoint::Seek, &[checkpoints, forward, taped], &[Type::Ptr]);
                    b.either(b.expr(checkpoints).differs(0).value, seek, || vec![taped])[0]
                };
                Record { scope, base: pending.checkpoints.map_or(taped, find), iteration: None }
            }
            None => Record { scope, base, iteration: Some((forward, trips)) },
        });
        self.open.push(Open { record, counter, trips, level: b.level() });
        record.and_then(|record| Some(record.read(b, record.scope.link?)))
    }

    pub fn leave_loop(&mut self) {
        self.open.pop();
    }

    /// Makes the threads meet as they did in the first sweep, and pass its sections in that order or the opposite one.
    pub fn synchronise(&mut self, stmt: &Stmt) {
        let b = self.b;
        let op = match stmt.op {
            Op::Runtime(Routine::Team(Team::Withdraw)) if !self.is_forward => Op::Runtime(Routine::Team(Team::Rejoin)),
            Op::Runtime(Routine::Team(Team::Rejoin)) if !self.is_forward => Op::Runtime(Routine::Team(Team::Withdraw)),
            op => op,
        };
        let Some(ticket) = stmt.results.first().map(|&ticket| self.primal(ticket)) else {
            return b.push(Stmt { op, ..stmt.clone() });
        };
        let is_start = (stmt.op == Op::Runtime(Routine::Team(Team::Enter))) == self.is_forward;
        let step = if is_start { Team::Await } else { Team::Pass };
        b.emit(Op::Runtime(Routine::Team(step)), &[ticket, b.bool(self.is_forward)], &[]);
    }

    /// Emits the reverse of a library's or a rule's call, which adds to shadows that other threads may be adding to.
    pub fn alone<T>(&self, stmt: &Stmt, emit: impl FnOnce() -> T) -> T {
        let (b, survey) = (self.b, &self.tape.survey);
        if stmt.callee().is_some() || !survey.concurrent.contains(&survey.site(stmt.position).func) {
            return emit();
        }
        claiming(b, &[[0, i64::MAX].map(|end| b.expr(b.index(end)))], emit)
    }

    /// Puts back what a primal statement overwrote, if the plan says to.
    pub fn undo(&mut self, stmt: &Stmt) {
        if let Some(old) = self.entry(stmt) {
            let pointer = self.primal(stmt.args[0]);
            if !self.tape.memory.is_private(stmt.class) {
                self.keep_final_value(stmt, pointer);
            }
            self.b.access(Op::Store, pointer, old, stmt.place());
        }
    }

    /// Of the iterations that write the same addresses, only the last wrote the final values.
    fn keep_final_value(&self, store: &Stmt, pointer: Value) {
        let (b, bytes) = (self.b, i64::from(self.b.ty(store.args[1]).bits().div_ceil(8)));
        let repeats = self.tape.survey.repeats(store.position);
        let request = |start: Value, bytes: Value| {
            let lasts = self.open[1..].iter().zip(&repeats).filter(|(_, repeats)| **repeats);
            lasts.fold(b.expr(b.bool(true)), |all, (open, _)| all & b.expr(open.counter).equals(0)).then(|| {
                b.push(b.stmt(Op::Runtime(Routine::RestoreLater), &[start, bytes], &[]).quiet());
            });
        };
        // A loop that fills an array asks once for all of it, which keeps the request out of its body.
        let inner = &self.open[self.open.len() - 1];
        let poly = Polys::new(b).of(pointer);
        let varying = poly.unknowns().filter(|&value| b.level_of(value) >= inner.level).collect();
        if repeats.last() == Some(&false)
            && inner.level == b.level()
            && let Some((start, step)) = poly.linear_in(inner.counter, &varying)
            && let Some(step) = step.as_constant().filter(|step| step.abs() == bytes)
            && let Some(first) = b.at_level(inner.level - 1, || start.emit_address(b))
        {
            let trips = b.expr(inner.trips);
            b.at_level(inner.level - 1, || request(first.at((trips - 1) * step.min(0)).value, (trips * bytes).value));
        } else {
            request(pointer, b.index(bytes));
        }
    }
}
