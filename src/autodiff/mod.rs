//! Differentiation. Forward mode is linearization; reverse mode is linearization, then transposition.

mod blas;
mod components;
mod entry;
mod extents;
mod fusion;
mod globals;
mod inactive;
mod linearize;
mod mpi;
mod opaque;
mod retrace;
mod scalar;
mod seeds;
mod shadows;
mod sweeps;
mod transpose;

use crate::analysis::activity::Activity;
use crate::analysis::memory::Memory;
use crate::analysis::places::Places;
use crate::analysis::{Interface, teams};
use crate::error::{Fault, Problem};
use crate::ir::*;
use crate::tape::{self, Remark, Tape};
use crate::{loops, normalize};

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Mode {
    Forward,
    Reverse,
    /// One sweep by itself. The halves of one primal agree on the tape, because they plan it alike.
    Split(Half),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Half {
    Record,
    Reverse,
    Forward,
}

/// Replaces `program` with its derivative.
///
/// The root's parameters are followed by a companion in each lane for each active one: a tangent for a float, otherwise
/// a shadow. Its results are followed likewise. A tape moves the tangents: the first sweep has none, and a second sweep
/// takes its own after the other parameters and returns only its own. In reverse, those are the results' and the
/// parameters' the other way round. The halves of split mode return and take the tape last.
pub fn differentiate(
    program: &mut Program,
    interface: &Interface,
    mode: Mode,
    options: tape::Options,
) -> Result<Vec<Remark>, Vec<Fault>> {
    check(program, "lifting");
    let descriptors = entry::descriptors(program, interface)?;
    normalize::normalize(program, interface);
    inactive::detach_stores(program);
    check(program, "normalizing");
    let memory = Memory::analyse(program, interface);
    let mut places = Places::label(program, &memory, interface.width);
    let activity = Activity::analyse(program, &memory, interface)?;
    globals::check(program, interface, &memory, &activity)?;
    let components = components::find(program, &memory, &activity, &descriptors);
    teams::check(program, &memory, &activity, options.is_nested && mode != Mode::Forward)?;
    let own = teams::own_derivatives(program, &memory, &places, interface.width);
    if mode == Mode::Forward && !options.is_nested {
        teams::allow_any_team(program);
    }
    let linearized = linearize::linearize(
        program,
        interface,
        &memory,
        &places,
        &activity,
        options.is_nested,
        mode == Mode::Forward,
    )?;
    if options.is_replayed && linearized.has_hidden_shadows {
        return Err(vec![Problem::HiddenReplay.at(Origin::default())]);
    }
    let (described, bare) = entry::shadowed(program, interface, &descriptors);
    if interface.drops_result {
        let results = &mut program.functions[Program::ROOT].body.yields[..interface.active_results.len()];
        results.iter_mut().for_each(|result| *result = program.values.undefined(program.values.ty(*result)));
    }
    prune(program);
    check(program, "linearizing");
    extents::check(program, interface, &bare)?;
    let may_fuse = mode == Mode::Reverse && interface.width == 1 && !options.is_nested && !options.stores_everything;
    let remarks = match mode {
        Mode::Forward => Vec::new(),
        _ => split_sweeps(program, &memory, &mut places, linearized.shadows, mode, options, may_fuse),
    };
    program.rewrite(retrace::apply_maps);
    simplify(program);
    if !options.is_nested {
        loops::optimise(program, &mut places, &own);
        check(program, "optimising loops");
    }
    if program.functions.values().any(|function| function.is_step) {
        entry::set_fences(program, &described, &bare);
    }
    let given = interface.has_budget.then(|| program.values.fresh(Type::I32));
    program.functions[Program::ROOT].body.params.extend(given);
    let is_forced = options.checkpoints_always && mode == Mode::Reverse;
    // Under an outer hook, it is that one's budget that counts.
    if let Some(budget) = given.or(is_forced.then(|| program.values.zero(Type::I32))).filter(|_| !options.is_nested) {
        entry::set_budget(program, budget);
    }
    // An outer hook has checked what its caller gave, and a first half what a second gets.
    if !options.is_nested && !matches!(mode, Mode::Split(Half::Reverse | Half::Forward)) {
        components::add_checks(program, &components, &described, &bare);
    }
    entry::add_checks(program, interface, &descriptors, &described, !options.is_nested && !options.is_split);
    Ok(remarks)
}

/// Plans a tape, and replaces the linearized program with the sweeps that write and read it.
fn split_sweeps(
    program: &mut Program,
    memory: &Memory,
    places: &mut Places,
    shadows: Set<Value>,
    mode: Mode,
    options: tape::Options,
    may_fuse: bool,
) -> Vec<Remark> {
    if may_fuse {
        fusion::cut_into_strips(program);
    }
    tape::number(program);
    let mut tape = Tape::plan(program, memory, places, shadows, options);
    let fusions = if may_fuse { fusion::find(program, &tape, places) } else { Map::default() };
    let functions = sweeps::split(program, &mut tape, &fusions, mode);
    let remarks = options.wants_remarks.then(|| tape.remarks(&program.values, |at| fusions.contains_key(&at)));
    program.functions = functions;
    check(program, "splitting the sweeps");
    remarks.unwrap_or_default()
}

fn check(program: &Program, step: &str) {
    if let Err(problem) = verify(program) {
        panic!("invalid IR after {step}: {problem}");
    }
}
