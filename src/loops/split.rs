//! Cuts a loop's range at the one iteration that a test such as `j /= i` singles out, so that the rest has no branch.

use super::dependence::is_innermost;
use crate::ir::*;

/// The body is copied, so it must be small.
const LARGEST_BODY: usize = 400;

pub fn around_exception(b: &Builder, stmt: Stmt) {
    let Some((condition, holds_there, exception)) = find_exception(b, &stmt) else { return b.push(stmt) };
    let (body, trips) = (&stmt.regions[0], b.expr(stmt.args[0]));
    let run = |counter: Expr, carried: &[Value], truth: bool| {
        let params = body.params.iter().copied().zip([&[counter.value], carried].concat());
        b.inline(body, &mut params.chain([(condition, b.bool(truth))]).collect()).split_off(1)
    };
    let is_inside = b.expr(b.test(IntTest::BELOW, exception.value, trips.value));
    let cut = exception.only_if(is_inside, trips);
    let before = b.repeat(cut.value, &stmt.args[1..], |counter, carried| run(b.expr(counter), carried, !holds_there));
    let there = b.either(is_inside.value, || run(cut, &before, holds_there), || before.clone());
    let after =
        b.repeat((trips - cut - 1).value, &there, |counter, carried| run(cut + 1 + counter, carried, !holds_there));
    b.alias_all(&stmt.results, [vec![trips.value], after].concat());
}

/// A branch condition that tests the counter for equality, its value at the one iteration, and that iteration.
fn find_exception<'a>(b: &'a Builder<'a>, stmt: &Stmt) -> Option<(Value, bool, Expr<'a>)> {
    let body = stmt.regions.first().filter(|_| is_innermost(stmt))?;
    let (varying, mut polys) = (body.definitions(), Polys::new(b));
    let has_work = |branch: &&Stmt| branch.op == Op::If && !branch.regions.iter().any(Region::halts);
    body.body.iter().filter(has_work).filter(|_| varying.len() <= LARGEST_BODY).find_map(|branch| {
        let (Op::IntTest(test), args) = b.definition(branch.args[0])? else { return None };
        let difference = polys.of(args[0]).plus(-1, &polys.of(args[1]));
        let (start, step) = difference.linear_in(body.params[0], &varying)?;
        let step = step.as_constant().filter(|step| step.abs() == 1 && test.less == test.greater)?;
        (b.ty(args[0]) == Type::INDEX).then(|| (branch.args[0], test.equal, start.emit(b) * -step))
    })
}
