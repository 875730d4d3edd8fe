//! How the reverse sweep gets each primal value that it needs.
//!
//! A value is recomputed, loaded again, or stored. To load again what was overwritten, the forward sweep logs the old
//! contents at each store and the reverse sweep puts them back as it passes; the final contents return at the end.
//!
//! The tape is a tree of records in an arena. Each function call and each loop has a record, or an array of them, and
//! the record of its parent holds the pointer to it. Nothing is ever popped.

mod cut;
mod layout;
mod plan;
mod record;
mod replay;
mod survey;

use cranelift_entity::SecondaryMap;

use crate::analysis::memory::Memory;
use crate::analysis::places::Places;
use crate::ir::*;
use layout::Scope;
use plan::Plan;
pub use replay::Replay;
use survey::Survey;

#[derive(Clone, Copy, Default)]
pub struct Options {
    /// Store every value, as a reference for the tuned plan.
    pub stores_everything: bool,
    /// An outer hook will differentiate the result, so it must be ordinary typed code.
    pub is_nested: bool,
    /// The sweeps are separate calls. The caller may change its memory between them, and repeat the second.
    pub is_split: bool,
    /// The second sweep leaves the tape for another.
    pub is_replayed: bool,
}

pub struct Tape<'a> {
    survey: Survey<'a>,
    plan: Plan,
    memory: &'a Memory,
    rules: &'a Map<External, Rule>,
    options: Options,
    /// The shadow pointers. The reverse sweep always needs the memory behind them.
    shadows: Set<Value>,
    frames: SecondaryMap<Func, Scope>,
    /// By position, the records of each loop that has any.
    loops: Map<u32, Scope>,
    /// By position, what a statement adds to the record around it: a pointer to its own, or the value that it overwrote.
    entries: Map<u32, Value>,
}

impl<'a> Tape<'a> {
    pub fn plan(
        program: &'a Program,
        memory: &'a Memory,
        places: &mut Places,
        shadows: Set<Value>,
        options: Options,
    ) -> Self {
        let survey = Survey::of(program);
        let plan = Plan::choose(program, memory, places, &survey, options);
        let (frames, loops, entries) = Default::default();
        let mut tape = Tape { survey, plan, memory, rules: &program.rules, options, shadows, frames, loops, entries };
        layout::arrange(&mut tape, program, places);
        tape
    }

    /// Whether `func` has anything to do in the reverse sweep.
    pub fn reverses(&self, func: Func) -> bool {
        self.plan.reversed.contains(&func)
    }
}

/// Numbers the statements in program order, from one.
pub fn number(program: &mut Program) {
    let mut next = 0;
    for function in program.functions.values_mut() {
        function.body.walk_returning(&mut |stmt| {
            next += 1;
            stmt.position = next;
        });
    }
}
