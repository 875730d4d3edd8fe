//! Gives each stored value its slot in the record of a function call or loop iteration.

use std::cmp::Reverse;

use super::{Tape, survey};
use crate::analysis::places::Places;
use crate::ir::*;

/// An innermost loop with up to this many slots keeps one array for each, so that it can vectorise.
const MOST_COLUMNS: usize = 32;

#[derive(Clone, Default)]
pub struct Scope {
    slots: Map<Value, (i64, Place)>,
    pub bytes: i64,
    has_columns: bool,
    /// Chains the records of a loop that may not get all of them at its start.
    pub link: Option<Value>,
}

/// The record of one call or iteration.
#[derive(Clone, Copy)]
pub struct Record<'a> {
    pub scope: &'a Scope,
    pub base: Value,
    /// The counter and trip count, if `base` is the start of the records of a whole loop.
    pub iteration: Option<(Value, Value)>,
}

impl Record<'_> {
    fn slot(self, b: &Builder, key: Value) -> Slot {
        let (offset, place) = self.scope.slots[&key];
        let base = b.expr(self.base);
        let address = match self.iteration {
            None => base.at(offset),
            Some((counter, trips)) if self.scope.has_columns => {
                base.at(b.expr(trips) * offset).at(b.expr(counter) * b.ty(key).bytes())
            }
            Some((counter, _)) => base.at(b.expr(counter) * self.scope.bytes).at(offset),
        };
        Slot(address.value, place)
    }

    /// Stores `value` in the slot of `key`, if it has one.
    pub fn write(self, b: &Builder, key: Value, value: Value) {
        if self.scope.slots.contains_key(&key) {
            self.slot(b, key).write(b, value);
        }
    }

    pub fn read(self, b: &Builder, key: Value) -> Value {
        self.slot(b, key).read(b, b.ty(key))
    }
}

/// The array for a value that some loop around it leaves as it is. `base` is a key in the record around that loop.
pub struct Table {
    pub shape: survey::Table,
    pub base: Value,
    place: Place,
}

impl Table {
    /// `axes` has the counter and trip count of each loop that indexes the table.
    pub fn slot(&self, b: &Builder, base: Value, ty: Type, axes: impl Iterator<Item = (Value, Value)>) -> Slot {
        let index = axes.fold(b.expr(b.index(0)), |index, (counter, trips)| index * trips + counter);
        Slot(b.offset(base, (index * ty.bytes()).value), self.place)
    }
}

pub struct Slot(Value, Place);

impl Slot {
    pub fn write(self, b: &Builder, value: Value) {
        let value = if b.ty(value) == Type::BOOL { b.cast(Cast::ZeroExtend, Type::BYTE, value) } else { value };
        b.access(Op::Store, self.0, value, Some(self.1));
    }

    pub fn read(self, b: &Builder, ty: Type) -> Value {
        match ty {
            Type::BOOL => b.expr(b.load_from(Type::BYTE, self.0, Some(self.1))).differs(0).value,
            ty => b.load_from(ty, self.0, Some(self.1)),
        }
    }
}

pub fn arrange(tape: &mut Tape, program: &Program, places: &mut Places) {
    for (func, function) in &program.functions {
        let mut arranger = Arranger { tape, values: &program.values, places };
        let mut keys = Vec::new();
        arranger.region(&function.body, &mut keys);
        tape.frames[func] = arranger.scope(keys);
    }
}

struct Arranger<'a, 'p> {
    tape: &'a mut Tape<'p>,
    values: &'a Values,
    places: &'a mut Places,
}

impl Arranger<'_, '_> {
    /// Adds the values that `region` stores to `keys`.
    fn region(&mut self, region: &Region, keys: &mut Vec<Value>) {
        let results = region.body.iter().flat_map(|stmt| &stmt.results);
        for &value in region.params.iter().chain(results).filter(|value| self.tape.plan.stored.contains(value)) {
            let Some(shape) = self.tape.survey.table(value) else {
                keys.push(value);
                continue;
            };
            self.tape.tabled.entry(shape.home).or_default().push(value);
            self.tape
                .tables
                .insert(value, Table { shape, base: self.values.fresh(Type::Ptr), place: self.places.fresh() });
        }
        for stmt in &region.body {
            let entry = match stmt.op {
                Op::Store if self.tape.plan.undone.contains(&stmt.position) => Some(self.values.ty(stmt.args[1])),
                op if op.synchronises() => None,
                _ if !self.tape.plan.mirrored.contains(&stmt.position) => None,
                Op::If => {
                    stmt.regions.iter().for_each(|side| self.region(side, keys));
                    None
                }
                Op::Call(_) => Some(Type::Ptr),
                _ => self.repetition(stmt).then_some(Type::Ptr),
            };
            if let Some(key) = entry.map(|ty| self.values.fresh(ty)) {
                self.tape.entries.insert(stmt.position, key);
                keys.push(key);
            }
            keys.extend(self.tape.time_loop_at(stmt.position).map(|it| it.checkpoints));
            keys.extend(self.tape.tabled.get(&stmt.position).into_iter().flatten().map(|it| self.tape.tables[it].base));
        }
    }

    /// Returns whether the loop has records.
    fn repetition(&mut self, stmt: &Stmt) -> bool {
        let (body, mut keys) = (&stmt.regions[0], Vec::new());
        self.region(body, &mut keys);
        if keys.is_empty() {
            self.tape.time_loops.retain(|it| it.position != stmt.position);
            return false;
        }
        let is_chained = stmt.op == Op::While || self.tape.time_loop_at(stmt.position).is_some();
        let link = is_chained.then(|| self.values.fresh(Type::Ptr));
        keys.extend(link);
        let is_innermost = !body.any(&|inner| inner.op.is_loop() || matches!(inner.op, Op::Call(_)));
        // Columns of different types would look like one array to the analysis of an outer hook.
        let has_columns = is_innermost && keys.len() <= MOST_COLUMNS && !self.tape.options.is_nested;
        let mut scope = Scope { has_columns, link, ..self.scope(keys.clone()) };
        if has_columns {
            scope.bytes = keys.iter().map(|&key| self.values.ty(key).bytes()).sum();
        }
        self.tape.loops.insert(stmt.position, scope);
        true
    }

    fn scope(&mut self, mut keys: Vec<Value>) -> Scope {
        let size = |key: Value| self.values.ty(key).bytes();
        keys.sort_by_key(|&key| Reverse(size(key)));
        let mut scope = Scope::default();
        for &key in &keys {
            scope.slots.insert(key, (scope.bytes, self.places.slot()));
            scope.bytes += size(key);
        }
        scope.bytes += keys.first().map_or(0, |&widest| -scope.bytes & (size(widest) - 1));
        scope
    }
}
