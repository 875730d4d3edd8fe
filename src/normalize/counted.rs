//! Writes induction variables in terms of the loop counter, and turns a `while` into a `for` where it can.

use crate::ir::*;

/// Replaces each carried value that moves by a fixed step with a formula, which a reverse sweep can recompute.
pub fn solve_inductions(b: &Builder, mut stmt: Stmt) {
    if !stmt.op.is_loop() {
        return b.push(stmt);
    }
    let mut body = stmt.regions.remove(0);
    let varying = body.definitions();
    let mut inductions = Vec::new();
    for index in 1..body.params.len() {
        if let Some(step) = Step::between(b, body.params[index], body.yields[index], &varying) {
            let (param, result) = (body.params[index], stmt.results[index]);
            (body.params[index], stmt.results[index]) = (b.like(param), b.like(result));
            inductions.push((step, stmt.args[index], param, result));
        }
    }
    let (counter, count) = (body.params[0], stmt.results[0]);
    stmt.regions.push(b.region(Nest::Loop, body.params, || {
        inductions.iter().for_each(|(step, init, param, _)| b.alias(*param, step.after(b, *init, counter)));
        body.body.into_iter().for_each(|inner| b.push(inner));
        body.yields
    }));
    b.push(stmt);
    inductions.iter().for_each(|(step, init, _, result)| b.alias(*result, step.after(b, *init, count)));
}

/// A sum of loop invariants, each added or subtracted.
struct Step {
    terms: Vec<(IntOp, Value)>,
    may_wrap: bool,
}

impl Step {
    fn between(b: &Builder, param: Value, mut next: Value, varying: &Set<Value>) -> Option<Step> {
        let mut step = Step { terms: Vec::new(), may_wrap: false };
        while next != param {
            let (op, args) = b.definition(next).filter(|_| b.ty(next).bits() <= 64)?;
            let sign = if op == Op::Offset { IntOp::Add } else { op.integer()? };
            let side = match sign {
                IntOp::Add | IntOp::Sub if !varying.contains(&args[1]) => 1,
                IntOp::Add if op != Op::Offset && !varying.contains(&args[0]) => 0,
                _ => return None,
            };
            step.terms.push((sign, args[side]));
            step.may_wrap |= !matches!(op, Op::NoWrap(_));
            next = args[1 - side];
        }
        Some(step)
    }

    fn after(&self, b: &Builder, init: Value, iterations: Value) -> Value {
        let ty = b.ty(init);
        let apply = |op, left, right| {
            let op = if self.may_wrap { Op::Int(op) } else { Op::NoWrap(op) };
            b.pure(op, Type::INDEX, &[b.resize(Type::INDEX, left), b.resize(Type::INDEX, right)])
        };
        let step = self.terms.iter().fold(b.index(0), |sum, &(sign, term)| apply(sign, sum, term));
        let distance = apply(IntOp::Mul, iterations, step);
        match ty {
            Type::Ptr => b.offset(init, distance),
            _ => {
                b.cast(if self.may_wrap { Cast::Truncate } else { Cast::Narrow }, ty, apply(IntOp::Add, distance, init))
            }
        }
    }
}

pub fn count_trips(b: &Builder, mut stmt: Stmt) {
    if stmt.op == Op::While
        && let Some(trips) = trips(b, &stmt.regions[0])
    {
        (stmt.op, stmt.args[0], stmt.regions[0].yields[0]) = (Op::For, trips, b.bool(true));
    }
    b.push(stmt);
}

/// The number of iterations, if the loop repeats while a linear function of the counter compares with an invariant.
fn trips(b: &Builder, body: &Region) -> Option<Value> {
    if b.as_int(body.yields[0]) == Some(0) {
        return Some(b.index(1));
    }
    let (Op::IntTest(mut test), args) = b.definition(body.yields[0])? else { return None };
    let (varying, mut polys) = (body.definitions(), Polys::new(b));
    let mut side = |value| polys.of(value).linear_in(body.params[0], &varying).filter(|_| b.ty(value).bits() == 64);
    let (mut moving, mut limit) = (side(args[0])?, side(args[1])?);
    if moving.1.as_constant()? == 0 {
        (moving, limit, test) = (limit, moving, test.swapped());
    }
    let step =
        moving.1.as_constant().filter(|&step| step != 0 && step != i64::MIN && limit.1.as_constant() == Some(0))?;
    let (ahead, past) = if step > 0 { (test.less, test.greater) } else { (test.greater, test.less) };
    if !ahead || (past && test.equal) {
        return None;
    }
    let (start, limit) = (moving.0.emit(b), limit.0.emit(b));
    let gap = if step > 0 { limit - start } else { start - limit };
    let rounded = gap + if test.equal { step.abs() } else { step.abs() - 1 };
    let repeats = rounded.apply(Op::Int(IntOp::UnsignedDiv), &[b.index(step.abs())]);
    Some((repeats + 1).only_if(b.expr(b.test(test, start.value, limit.value)), 1).value)
}
