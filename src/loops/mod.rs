//! Reshapes the loops of a derivative so that LLVM can vectorise them.

mod accumulate;
mod ascend;
mod dependence;
mod jam;
mod split;
mod unguard;

pub use dependence::will_vectorise;

use crate::ir::*;

pub fn optimise(program: &mut Program) {
    program.rewrite(split::around_exception);
    simplify(program);
    program.rewrite(ascend::ascend);
    simplify(program);
    program.rewrite(jam::jam);
    simplify(program);
    program.rewrite(accumulate::combine);
    simplify(program);
    for function in program.functions.values_mut() {
        function.body =
            unguard::unguard(&Builder::new(&program.values), Nest::Branch, std::mem::take(&mut function.body));
    }
    program.rewrite(dependence::mark_parallel);
}
