//! Emits the forward sweep: the primal statements, with writes to the tape.

use super::layout::{Record, Scope, Table};
use super::plan::is_transient;
use super::repeater::Repeater;
use super::{Replay, Tape};
use crate::ir::*;
use crate::runtime::pack;

impl Tape<'_> {
    /// Emits the forward sweep of a function, and returns its primal results and its record. `takes` may emit a loop in
    /// its own way, and says whether it did.
    pub fn record(&self, b: &Builder, func: Func, body: &Region, takes: &dyn Fn(&Stmt) -> bool) -> (Vec<Value>, Value) {
        Recorder { takes, ..Recorder::new(self, b) }.body(func, body)
    }

    /// The forward sweep as a function. It returns its record last, if it `keeps_frame`.
    pub fn first_sweep(&self, b: &Builder, func: Func, body: &Region, keeps_frame: bool) -> Region {
        Recorder::new(self, b).function(func, body, keeps_frame)
    }

    /// Emits one iteration of an outermost loop, for a reverse that follows at once. Returns its primal yields.
    pub fn iteration<'a>(&'a self, b: &'a Builder<'a>, stmt: &Stmt) -> (Vec<Value>, Replay<'a>) {
        let scope = &self.loops[&stmt.position];
        let base = b.at_level(0, || b.allocate(Storage::Stack, b.index(scope.bytes)));
        let record = Record { scope, base, iteration: None };
        (Recorder::new(self, b).region(&stmt.regions[0], record), self.replay_at_once(b, stmt, record))
    }
}

pub(super) struct Recorder<'a> {
    pub tape: &'a Tape<'a>,
    pub b: &'a Builder<'a>,
    pub takes: &'a dyn Fn(&Stmt) -> bool,
    /// For the code of a step that can run again.
    pub repeater: Option<&'a Repeater<'a>>,
    pub is_taping: bool,
}

impl<'a> Recorder<'a> {
    pub fn new(tape: &'a Tape, b: &'a Builder) -> Self {
        Recorder { tape, b, takes: &|_| false, repeater: None, is_taping: true }
    }

    pub fn function(&self, func: Func, body: &Region, keeps_frame: bool) -> Region {
        self.b.region(Nest::Branch, self.primal(&body.params), || {
            let (results, frame) = self.body(func, body);
            results.into_iter().chain(keeps_frame.then_some(frame)).collect()
        })
    }

    fn body(&self, func: Func, body: &Region) -> (Vec<Value>, Value) {
        let (b, scope) = (self.b, &self.tape.frames[func]);
        let base = match func {
            _ if scope.bytes == 0 || !self.is_taping => b.zero(Type::Ptr),
            Program::ROOT if !self.tape.options.is_split => b.allocate(Storage::Stack, b.index(scope.bytes)),
            _ => b.allocate(Storage::Arena, b.index(scope.bytes)),
        };
        (self.region(body, Record { scope, base, iteration: None }), base)
    }

    pub fn primal(&self, values: &[Value]) -> Vec<Value> {
        values.iter().copied().filter(|&value| !self.b.is_linear(value)).collect()
    }

    pub fn save(&self, record: Record, values: &[Value]) {
        for &value in values.iter().filter(|_| self.is_taping) {
            match self.tape.tables.get(&value) {
                Some(table) => table.slot(self.b, table.base, self.b.ty(value), self.axes(table)).write(self.b, value),
                None => record.write(self.b, value, value),
            }
        }
    }

    fn axes(&self, table: &Table) -> impl Iterator<Item = (Value, Value)> {
        let loops = table.shape.axes.iter().map(|&at| self.tape.survey.site(at).stmt);
        loops.map(|axis| (axis.regions[0].params[0], axis.args[0]))
    }

    fn make_tables(&self, position: u32, record: Record) {
        let b = self.b;
        for &value in self.tape.tabled.get(&position).filter(|_| self.is_taping).into_iter().flatten() {
            let table = &self.tape.tables[&value];
            let bytes = self.axes(table).fold(b.expr(b.index(b.ty(value).bytes())), |bytes, (_, trips)| bytes * trips);
            let guards = table.shape.guards.iter().map(|&(condition, side)| b.expr(condition).equals(b.bool(side)));
            let bytes = guards.fold(bytes, |bytes, holds| bytes.only_if(holds, 0));
            b.alias(table.base, b.allocate(Storage::Arena, bytes.value));
            self.save(record, &[table.base]);
        }
    }

    pub fn region(&self, region: &Region, record: Record) -> Vec<Value> {
        self.save(record, &region.params);
        for stmt in &region.body {
            self.b.imitate(stmt);
            match region.halts() {
                true => self.b.push(stmt.clone()),
                false => self.stmt(stmt, record),
            }
        }
        self.primal(&region.yields)
    }

    fn stmt(&self, stmt: &Stmt, record: Record) {
        let (b, entry) = (self.b, self.tape.entries.get(&stmt.position).copied().filter(|_| self.is_taping));
        let mut copy = Stmt { args: self.primal(&stmt.args), results: self.primal(&stmt.results), ..stmt.shell() };
        self.repeater.inspect(|repeater| repeater.announce(b, stmt));
        match stmt.op {
            Op::If => copy.regions = stmt.regions.iter().map(|side| b.branch(|| self.region(side, record))).collect(),
            Op::For | Op::While => {
                self.make_tables(stmt.position, record);
                if (self.takes)(stmt) {
                    return self.save(record, &stmt.results);
                }
                if let Some(time_loop) = self.tape.time_loop_at(stmt.position) {
                    let keys = [self.tape.entries[&stmt.position], time_loop.checkpoints];
                    let found = self.tape.steps[&stmt.position].start(b, &copy);
                    keys.into_iter().zip(found).for_each(|(key, value)| record.write(b, key, value));
                    return self.save(record, &stmt.results);
                }
                self.repetition(&stmt.regions[0], &mut copy, entry);
            }
            Op::Call(_) => {
                copy.results.extend(entry);
                copy.places = None;
            }
            Op::Rule(external) => (copy.op, copy.places) = (Op::Invoke(self.tape.rules[&external].first), None),
            _ if stmt.is_linear(b) => return,
            Op::Snapshot => {
                let is_stored = self.tape.plan.stored.contains(&stmt.results[0]);
                let address = if is_stored { self.pack(&stmt.args) } else { stmt.args[0] };
                copy = b.stmt(Op::Alias, &[address], &stmt.results);
            }
            Op::Store => entry.into_iter().for_each(|old| b.access(Op::Load, stmt.args[0], old, stmt.place())),
            Op::Allocate(storage) if self.is_kept(stmt.results[0], stmt.class) => {
                let is_transient = is_transient(b, self.tape.survey.site(stmt.position), self.tape.options);
                let is_shared_stack = storage == Storage::Stack && !self.tape.memory.is_private(stmt.class);
                if is_transient || is_shared_stack || storage != Storage::Stack && self.tape.may_move(stmt.class) {
                    copy.op = Op::Allocate(Storage::Arena);
                }
            }
            // The caller's memory may be read under another name, so it is always kept.
            Op::Free(heap) if self.is_kept(stmt.args[0], stmt.class) || !self.tape.memory.is_private(stmt.class) => {
                if self.tape.may_move(stmt.class) {
                    return;
                }
                copy = Stmt { op: Op::Runtime(Routine::FreeLater(heap)), ..copy.quiet() };
            }
            _ => {}
        }
        match self.repeater {
            Some(repeater) => repeater.push(b, stmt, copy),
            None => b.push(copy),
        }
        self.save(record, &stmt.results);
        self.save(record, entry.as_slice());
    }

    /// Copies the runs of a snapshot to the arena. To an outer hook equal numbers are not the same, so none are shared.
    fn pack(&self, snapshot: &[Value]) -> Value {
        let b = self.b;
        if !self.tape.options.is_nested {
            let copy = b.fresh(Type::Ptr);
            b.push(b.stmt(Op::Runtime(Routine::Snapshot), snapshot, &[copy]).quiet());
            return copy;
        }
        let block @ [_, bytes, count, _] = [0, 1, 2, 3].map(|index| b.expr(snapshot[index]));
        let copy = b.allocate(Storage::Arena, (bytes * count).value);
        pack(b.expr(copy), block);
        copy
    }

    fn is_kept(&self, pointer: Value, class: Class) -> bool {
        let is_needed = self.is_taping || !self.repeater.is_some_and(|it| it.is_temporary(class));
        is_needed && (self.tape.shadows.contains(&pointer) || self.tape.plan.kept.contains(&class))
    }

    /// Gives `copy` its body, and defines `entry` as the pointer to the loop's records, or to the last of them.
    fn repetition(&self, body: &Region, copy: &mut Stmt, entry: Option<Value>) {
        let (b, no_records) = (self.b, Scope::default());
        let scope = self.tape.loops.get(&copy.position).filter(|_| self.is_taping).unwrap_or(&no_records);
        let mut params = self.primal(&body.params);
        let region = if let Some(link) = scope.link {
            params.push(link);
            copy.args.push(b.zero(Type::Ptr));
            copy.results.extend(entry);
            b.region(Nest::Loop, params, || {
                let record = Record { scope, base: b.allocate(Storage::Arena, b.index(scope.bytes)), iteration: None };
                self.save(record, &[link]);
                [self.region(body, record), vec![record.base]].concat()
            })
        } else {
            let (counter, trips) = (params[0], copy.args[0]);
            let base = entry.map_or(b.zero(Type::Ptr), |entry| {
                b.alias(entry, b.allocate(Storage::Arena, (b.expr(trips) * scope.bytes).value));
                entry
            });
            b.region(Nest::Loop, params, || {
                self.region(body, Record { scope, base, iteration: Some((counter, trips)) })
            })
        };
        copy.regions.push(region);
    }
}
