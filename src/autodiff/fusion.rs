//! Fuses the two sweeps of a sum of independent terms: each term is reversed as soon as it is computed, so the loop
//! needs the tape of one iteration only.

use super::seeds::Seed;
use super::sweeps::{Second, linear};
use super::transpose::{outer_tangents, transpose_iteration};
use crate::analysis::places::Places;
use crate::ir::*;
use crate::loops;
use crate::tape::{self, Tape};

/// The loops to fuse, by position.
pub type Fusions = Map<u32, Fusion>;

/// Each candidate is followed through the rest of the program, so only the last few are tried.
const MOST_CANDIDATES: usize = 16;
/// The iterations in a strip of an innermost loop, and of the loop around one.
const STRIP: i64 = 128;
const NEST_STRIP: i64 = 8;

pub struct Fusion {
    seeds: Vec<Seed>,
    /// The outer tangents that the loop uses, and where their adjoints wait for the second sweep.
    pub stash: Vec<(Value, Value)>,
}

/// Cuts each sum of small terms that may be fused into strips. One at a time, the terms could not run side by side.
pub fn cut_into_strips(program: &mut Program) {
    tape::number(program);
    let mut sums = Vec::new();
    outermost_loops(program.root(), &mut sums);
    let length = |stmt: &Stmt| {
        let is_deep = stmt.regions[0].any(&|inner| inner.op.is_loop() && !loops::is_innermost(inner));
        let length = if loops::is_innermost(stmt) { STRIP } else { NEST_STRIP };
        (!is_deep && program.values.as_index(stmt.args[0]).is_none_or(|trips| trips > length)).then_some(length)
    };
    let candidates = sums.into_iter().rev().filter_map(|stmt| Some((stmt, length(stmt)?))).take(MOST_CANDIDATES);
    let fusible = candidates
        .filter(|(stmt, _)| !updates_memory(&program.values, stmt) && seeds(program, stmt, &|_| true).is_some());
    let chosen: Map<u32, i64> = fusible.map(|(stmt, length)| (stmt.position, length)).collect();
    program.rewrite(|b, mut stmt| {
        let Some(&length) = chosen.get(&stmt.position) else { return b.push(stmt) };
        let body = stmt.regions.remove(0);
        let ends = loops::in_strips(b, &stmt, length, |strip, carried| strip.run(body, carried));
        b.alias_all(&stmt.results, ends);
    });
}

/// Whether a loop reads derivatives and later writes them, as a time loop does with its state.
fn updates_memory(values: &Values, stmt: &Stmt) -> bool {
    let (mut first_accesses, mut is_updated) = (Map::default(), false);
    stmt.walk(&mut |inner| {
        if let Some(place) =
            inner.place().filter(|_| matches!(inner.op, Op::Load | Op::Store) && inner.is_linear(values))
        {
            is_updated |= *first_accesses.entry(place).or_insert(inner.op) == Op::Load && inner.op == Op::Store;
        }
    });
    is_updated
}

fn outermost_loops<'a>(region: &'a Region, found: &mut Vec<&'a Stmt>) {
    for stmt in region.body.iter().filter(|stmt| stmt.position > 0) {
        match stmt.op {
            Op::For => found.push(stmt),
            Op::If => stmt.regions.iter().for_each(|side| outermost_loops(side, found)),
            _ => {}
        }
    }
}

/// The adjoints of the tangents that a loop carries, if there are any, and all are sums whose adjoints are known early.
fn seeds(program: &Program, stmt: &Stmt, is_steady: &dyn Fn(Place) -> bool) -> Option<Vec<Seed>> {
    let sums = (1..stmt.results.len()).filter(|&index| program.values.is_linear(stmt.results[index]));
    let seeds = sums.map(|index| Seed::of(&program.values, program.root(), stmt, index, is_steady));
    seeds.collect::<Option<Vec<_>>>().filter(|seeds| !seeds.is_empty())
}

pub fn find(program: &Program, tape: &Tape, places: &Places) -> Fusions {
    let values = &program.values;
    let fuse = |stmt: &Stmt| {
        let seeds = seeds(program, stmt, &|place| tape.is_steady(place))?;
        let outer = outer_tangents(values, &stmt.regions[0]);
        let is_scalar = outer.iter().chain(&stmt.results).all(|&value| !values.ty(value).is_packed());
        let stash = outer.into_iter().map(|value| (value, values.fresh(Type::Ptr))).collect();
        is_scalar.then_some((stmt.position, Fusion { seeds, stash }))
    };
    tape.independent_loops(values, places).into_iter().rev().take(MOST_CANDIDATES).filter_map(fuse).collect()
}

impl Fusion {
    /// Emits the loop with its reverse. `inputs` are the adjoints of the root's results.
    pub fn emit(&self, second: Second, tape: &Tape, stmt: &Stmt, inputs: &[Value]) {
        let (b, body) = (second.b, &stmt.regions[0]);
        let seeds: Vec<Value> = self.seeds.iter().map(|seed| seed.emit(b, inputs)).collect();
        let zeros: Vec<Value> = self.stash.iter().map(|&(value, _)| b.zero(b.ty(value))).collect();
        let (sums, totals) = (b.all_like(&zeros), b.all_like(&zeros));
        let with = |all: &[Value], more: &[Value]| -> Vec<Value> {
            all.iter().filter(|&&value| !b.is_linear(value)).chain(more).copied().collect()
        };
        // Only inner loops and temporaries take memory from the arena.
        let allocates = body.any(&|inner| inner.op.is_loop() || matches!(inner.op, Op::Allocate(_)));
        let mark = allocates.then(|| b.fresh(Type::Ptr));
        mark.into_iter().for_each(|mark| b.push(b.stmt(Op::Runtime(Routine::Mark), &[], &[mark]).quiet()));
        let region = b.region(Nest::Loop, with(&body.params, &sums), || {
            let (yields, replay) = tape.iteration(b, stmt);
            let seeded = linear(b, &body.yields).into_iter().zip(seeds);
            let outer = self.stash.iter().map(|&(value, _)| value).zip(sums.iter().copied());
            let next = transpose_iteration(second, replay, body, seeded, outer.collect());
            mark.into_iter().for_each(|mark| b.push(b.stmt(Op::Runtime(Routine::Rewind), &[mark], &[]).quiet()));
            [yields, next].concat()
        });
        let (args, results) = (with(&stmt.args, &zeros), with(&stmt.results, &totals));
        b.push(Stmt { args, results, regions: vec![region], ..stmt.shell() });
        for (&(_, slot), total) in self.stash.iter().zip(totals) {
            b.at_level(0, || b.alias(slot, b.allocate(Storage::Stack, b.index(b.ty(total).bytes()))));
            b.store(slot, total);
        }
    }
}
