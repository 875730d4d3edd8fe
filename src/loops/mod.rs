//! Reshapes the loops of a derivative so that LLVM can vectorise them.

mod accumulate;
mod addresses;
mod ascend;
mod claims;
mod dependence;
mod fission;
mod jam;
mod outline;
mod prefetch;
mod quotients;
mod recurrences;
mod retry;
mod split;
mod strips;
mod unguard;
mod version;

pub use dependence::{has_recurrence, is_innermost, will_vectorise};
pub use outline::outline;
pub use strips::in_strips;

use crate::analysis::places::Places;
use crate::analysis::teams;
use crate::ir::*;

/// `own` has the places of the derivatives that each thread has to itself.
pub fn optimise(program: &mut Program, places: &mut Places, own: &Set<Place>) {
    quotients::use_reciprocals(program, places);
    program.rewrite(split::around_exception);
    simplify(program);
    program.rewrite(ascend::ascend);
    simplify(program);
    program.rewrite(jam::jam);
    simplify(program);
    program.rewrite(|b, stmt| version::version(b, places, stmt));
    simplify(program);
    program.rewrite(accumulate::combine);
    program.rewrite(recurrences::carry);
    let is_wide = program.has_wide_vectors;
    program.rewrite(|b, stmt| fission::separate(b, places, stmt, is_wide));
    simplify(program);
    let concurrent = teams::concurrent(program);
    for func in program.functions.keys().filter(|func| concurrent.contains(func)) {
        let (b, body) = (&Builder::new(&program.values), &mut program.functions[func].body);
        *body = claims::Claimer { b, places, own: own.clone() }.region(Nest::Branch, std::mem::take(body));
    }
    for function in program.functions.values_mut() {
        function.body =
            unguard::unguard(&Builder::new(&program.values), Nest::Branch, std::mem::take(&mut function.body));
    }
    program.rewrite(dependence::mark_parallel);
    prefetch::prefetch(program, places);
    program.rewrite(addresses::straighten);
    addresses::align(&program.values, &mut program.functions[Program::ROOT].body);
    prune(program);
}
