//! Differentiation. Forward mode is linearization; reverse mode is linearization, then transposition.

mod linearize;
mod scalar;
mod transpose;

use crate::analysis::Interface;
use crate::analysis::activity::Activity;
use crate::analysis::memory::Memory;
use crate::analysis::places::Places;
use crate::error::Fault;
use crate::ir::*;
use crate::tape::{self, Tape};
use crate::{loops, normalize};

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Mode {
    Forward,
    Reverse,
}

/// Replaces `program` with its derivative.
///
/// The root's parameters are followed by one more for each active one: a tangent for a float, otherwise a shadow. Its
/// results are followed likewise. Reverse mode then exchanges the roles of the tangents: those of the results become
/// the last parameters, and those of the parameters the last results.
pub fn differentiate(
    program: &mut Program,
    interface: &Interface,
    mode: Mode,
    options: tape::Options,
) -> Result<(), Vec<Fault>> {
    check(program, "lifting");
    normalize::normalize(program, interface);
    check(program, "normalizing");
    let memory = Memory::analyse(program, interface);
    let mut places = Places::label(program, &memory);
    let activity = Activity::analyse(program, &memory, interface)?;
    let shadows = linearize::linearize(program, interface, &memory, &places, &activity)?;
    prune(program);
    check(program, "linearizing");
    if mode == Mode::Reverse {
        tape::number(program);
        let tape = Tape::plan(program, &memory, &mut places, shadows, options);
        program.functions = transpose::transpose(program, &tape);
        check(program, "transposing");
        simplify(program);
    }
    if !options.is_nested {
        loops::optimise(program);
        check(program, "optimising loops");
    }
    Ok(())
}

fn check(program: &Program, step: &str) {
    if let Err(problem) = verify(program) {
        panic!("invalid IR after {step}: {problem}");
    }
}
