//! Refuses hooks that are nested too deeply, before any derivative is made: each level multiplies the size of the code.

use super::kinds::{self, Hook};
use super::operands;
use crate::ir::Map;
use crate::llvm::{Copies, Val};

const DEEPEST: usize = 10;

/// Fails with the first of `calls` that has too many levels of hooks below it.
pub fn check(calls: &[Val], copies: &Copies) -> Result<(), (Val, String)> {
    let mut depths = Depths { copies, known: Map::default() };
    // Each level has a call of its own.
    match calls.iter().filter(|_| calls.len() > DEEPEST).find(|&&call| depths.of_call(call) > DEEPEST) {
        Some(&call) => Err((call, format!("hooks are nested more than {DEEPEST} deep. Take fewer derivatives"))),
        None => Ok(()),
    }
}

struct Depths<'a> {
    copies: &'a Copies,
    known: Map<Val, usize>,
}

impl Depths<'_> {
    fn of_call(&mut self, call: Val) -> usize {
        if !matches!(Hook::of_call(call), Some(Hook::Derivative(_))) {
            return call.callee().map_or(0, |callee| self.of_function(callee));
        }
        let primal = kinds::operands(call).first().copied().and_then(operands::procedure);
        1 + primal.map_or(0, |(primal, _)| self.of_function(primal))
    }

    fn of_function(&mut self, function: Val) -> usize {
        if function.has_body() && !self.known.contains_key(&function) {
            // Recursion adds nothing.
            self.known.insert(function, 0);
            let deepest = self.copies.source(function).instructions().into_iter().map(|it| self.of_call(it)).max();
            self.known.insert(function, deepest.unwrap_or(0));
        }
        self.known.get(&function).copied().unwrap_or(0)
    }
}
