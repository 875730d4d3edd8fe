//! How the reverse sweep gets each primal value that it needs.
//!
//! A value is recomputed, loaded again, or stored. To load again what was overwritten, the forward sweep logs the old
//! contents at each store and the reverse sweep puts them back as it passes; the final contents return at the end.
//!
//! The tape is a tree of records in an arena. Each function call and each loop has a record, or an array of them, and
//! the record of its parent holds the pointer to it. Nothing is ever popped.

mod cut;
mod independence;
mod journal;
mod layout;
mod light;
mod messages;
mod plan;
mod record;
mod remarks;
mod repeater;
mod replay;
mod rewrites;
mod roundings;
mod scratch;
mod steps;
mod survey;
mod time_loops;

use cranelift_entity::SecondaryMap;

use crate::analysis::memory::Memory;
use crate::analysis::places::Places;
use crate::ir::*;
use crate::library::KnownEffects;
use layout::{Scope, Table};
use plan::Plan;
pub use remarks::Remark;
pub use replay::Replay;
use steps::Steps;
use survey::Survey;
use time_loops::TimeLoop;

#[derive(Clone, Copy, Default)]
pub struct Options {
    /// Store every value, as a reference for the tuned plan.
    pub stores_everything: bool,
    /// Run every time loop from snapshots, as a test of those.
    pub checkpoints_always: bool,
    pub wants_remarks: bool,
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
    /// What the code on the way to a stop or an exception may free.
    pinned: Set<Class>,
    frames: SecondaryMap<Func, Scope>,
    /// By position, the records of each loop that has any.
    loops: Map<u32, Scope>,
    /// By position, what a statement adds to the record around it: a pointer to its own, or the value that it overwrote.
    entries: Map<u32, Value>,
    tables: Map<Value, Table>,
    /// By position, the values whose tables are made ahead of a loop.
    tabled: Map<u32, Vec<Value>>,
    time_loops: Vec<TimeLoop>,
    /// By the position of its time loop.
    steps: Map<u32, Steps>,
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
        let (frames, loops, entries, tables, tabled, time_loops, steps) = Default::default();
        let mut tape = Tape {
            survey,
            plan,
            memory,
            rules: &program.rules,
            options,
            shadows,
            pinned: pinned(program, memory),
            frames,
            loops,
            entries,
            tables,
            tabled,
            time_loops,
            steps,
        };
        if !options.is_split && !options.is_nested {
            tape.find_time_loops(program, places);
        }
        layout::arrange(&mut tape, program, places);
        tape
    }

    /// Whether heap memory of this class can come from the arena instead.
    fn may_move(&self, class: Class) -> bool {
        self.memory.is_private(class) && !self.pinned.contains(&class)
    }

    /// Whether the root never writes `place`.
    pub fn is_steady(&self, place: Place) -> bool {
        self.survey.writers(Program::ROOT, place).is_empty()
    }

    /// Whether `func` has anything to do in the reverse sweep.
    pub fn reverses(&self, func: Func) -> bool {
        self.plan.reversed.contains(&func)
    }
}

fn pinned(program: &Program, memory: &Memory) -> Set<Class> {
    let mut classes = Vec::new();
    program.walk(|_, stmt| {
        let may_free = match stmt.op {
            Op::Opaque(external) => Effects::of_library(&program.externals[external].callee).is_none(),
            op => matches!(op, Op::Free(_)),
        };
        // Only the statements that can be followed by a return are numbered.
        classes
            .extend(stmt.args.iter().filter(|_| may_free && stmt.position == 0).filter_map(|&arg| memory.class(arg)));
    });
    memory.classes.reachable(classes).into_iter().collect()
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
