//! Reshapes the loops of a derivative so that LLVM can vectorise them.

mod accumulate;
mod addresses;
mod ascend;
mod dependence;
mod jam;
mod split;
mod strips;
mod sums;
mod unguard;
mod version;

pub use dependence::{is_innermost, will_vectorise};
pub use strips::in_strips;

use crate::analysis::places::Places;
use crate::ir::*;

pub fn optimise(program: &mut Program, places: &mut Places) {
    program.rewrite(split::around_exception);
    simplify(program);
    program.rewrite(ascend::ascend);
    simplify(program);
    program.rewrite(jam::jam);
    simplify(program);
    program.rewrite(|b, stmt| version::version(b, places, stmt));
    simplify(program);
    program.rewrite(accumulate::combine);
    program.rewrite(|b, stmt| sums::separate(b, places, stmt));
    simplify(program);
    for function in program.functions.values_mut() {
        function.body =
            unguard::unguard(&Builder::new(&program.values), Nest::Branch, std::mem::take(&mut function.body));
    }
    program.rewrite(dependence::mark_parallel);
    program.rewrite(|b, stmt| addresses::prefetch(b, places, stmt));
    program.rewrite(addresses::straighten);
    prune(program);
}
