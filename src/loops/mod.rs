//! Reshapes the loops of a derivative so that LLVM can vectorise them.

mod accumulate;
mod ascend;
mod split;

use crate::ir::*;

pub fn optimise(program: &mut Program) {
    program.rewrite(split::around_exception);
    simplify(program);
    program.rewrite(ascend::ascend);
    program.rewrite(accumulate::combine);
    simplify(program);
}

fn is_innermost(stmt: &Stmt) -> bool {
    stmt.op == Op::For && !stmt.regions[0].any(&|inner| inner.op.is_loop())
}

/// The loads, stores and accumulations in `body` by place, unless something else there touches memory.
fn accesses(body: &Region) -> Option<Map<Place, Vec<&Stmt>>> {
    let (mut found, mut is_complete) = (Map::<Place, Vec<&Stmt>>::default(), true);
    body.walk(&mut |stmt| match (stmt.op, stmt.place()) {
        (Op::Load | Op::Store | Op::Accumulate, Some(place)) => found.entry(place).or_default().push(stmt),
        (op, _) => is_complete &= op.is_pure() || matches!(op, Op::If | Op::For),
    });
    is_complete.then_some(found)
}
