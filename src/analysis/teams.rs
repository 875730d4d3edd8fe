//! What the threads of OpenMP's teams run, and which memory each has to itself.

use super::activity::Activity;
use super::memory::Memory;
use super::places::Places;
use crate::error::{Fault, Problem};
use crate::ir::*;

/// The functions that several threads may be in at once.
pub fn concurrent(program: &Program) -> Set<Func> {
    program.called_from(program.functions.iter().filter(|(_, it)| it.fork.is_some()).map(|(func, _)| func))
}

/// The functions that a thread of a team may call, and in which it may wait for other threads.
pub fn waiting(program: &Program) -> Set<Func> {
    let (mut callers, mut pending) = (Map::<Func, Vec<Func>>::default(), Vec::new());
    let (concurrent, mut found) = (concurrent(program), Set::default());
    program.walk(|func, stmt| match stmt.op {
        Op::Call(callee) => callers.entry(callee).or_default().push(func),
        op => pending.extend(op.synchronises().then_some(func)),
    });
    while let Some(func) = pending.pop() {
        let callers = callers.get(&func).map_or(&[][..], Vec::as_slice);
        let is_outermost = program.functions[func].fork.is_some() && callers.iter().all(|it| !concurrent.contains(it));
        if !is_outermost && found.insert(func) {
            pending.extend(callers);
        }
    }
    found
}

/// The places of the derivatives that each thread has to itself.
pub fn own_derivatives(program: &Program, memory: &Memory, places: &Places, width: usize) -> Set<Place> {
    let (concurrent, mut is_nested) = (concurrent(program), false);
    program.walk(|func, stmt| {
        is_nested |= concurrent.contains(&func) && stmt.callee().is_some_and(|it| program.functions[it].fork.is_some());
    });
    if concurrent.is_empty() || is_nested {
        return Set::default();
    }
    let primal =
        memory.confined(program, |func, _| concurrent.contains(&func)).into_iter().flat_map(|it| places.of_class(it));
    primal.flat_map(|place| (0..width).map(move |lane| places.tangent(place, lane))).collect()
}

/// Refuses what teams cannot do. `is_taped_again` says that an outer hook will differentiate a tape.
pub fn check(program: &Program, memory: &Memory, activity: &Activity, is_taped_again: bool) -> Result<(), Vec<Fault>> {
    let Some(team) = program.functions.values().find(|function| function.fork.is_some()) else { return Ok(()) };
    let is_shadowed = |cell| activity.shadowing(memory.classes.find(cell).class).is_some();
    let private =
        memory.symbols.iter().filter(|&(&symbol, &cell)| program.symbols[symbol].is_thread_local && is_shadowed(cell));
    let problems = private.map(|(&symbol, _)| Problem::ThreadPrivate(program.symbols[symbol].name.clone()));
    let faults: Vec<Fault> =
        problems.chain(is_taped_again.then_some(Problem::NestedTeam)).map(|it| it.at(team.origin)).collect();
    if faults.is_empty() { Ok(()) } else { Err(faults) }
}

/// Without a tape, work may be shared with a team that the hook's caller made.
pub fn allow_any_team(program: &mut Program) {
    for function in program.functions.values_mut() {
        function.body.walk_returning(&mut |stmt| stmt.regions.iter_mut().for_each(drop_checks));
        drop_checks(&mut function.body);
    }
}

fn drop_checks(region: &mut Region) {
    region.body.retain(|stmt| stmt.op != Op::Runtime(Routine::Team(Team::Share)));
}
