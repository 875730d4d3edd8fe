//! Takes the tests for zero out of a loop that can run twice: it is tried with plain products, and again with guarded
//! ones if a NaN came out.

use super::dependence::{accesses, will_vectorise};
use super::unguard::is_guarded;
use crate::ir::*;

/// In vector lanes a test costs about as much as watching one stored value for a NaN.
const FEWEST_VECTOR_PRODUCTS: usize = 2;

/// What the loop stores of its guarded products, if it qualifies and has something to gain.
pub fn products_stored(values: &Values, stmt: &Stmt) -> Option<Vec<Value>> {
    let body = stmt.regions.first().filter(|_| stmt.op == Op::For && stmt.pace != Pace::Scalar)?;
    let is_one_way = |group: &Vec<&Stmt>| group.iter().all(|it| it.op == group[0].op && it.op != Op::Accumulate);
    accesses(body)?.values().all(is_one_way).then_some(())?;
    let (mut affected, mut stored) = (Set::default(), Vec::new());
    for inner in &body.body {
        let is_affected = is_guarded(inner.op) || inner.args.iter().any(|arg| affected.contains(arg));
        match inner.op {
            _ if !inner.regions.is_empty() || inner.results.iter().any(|&it| values.ty(it).is_packed()) => return None,
            _ if !is_affected => {}
            Op::Store => stored.push(inner.args[1]),
            // These pass a NaN on, or drop it together with the value that it stands for.
            Op::Scale | Op::ScaleBoth | Op::Float(_) | Op::Select | Op::Alias => _ = affected.insert(inner.results[0]),
            _ => return None,
        }
    }
    let is_summed = |(param, next): (&Value, &Value)| {
        !affected.contains(next)
            || matches!(values.definition(*next), Some((Op::Float(FloatOp::Add), args)) if args.contains(param))
    };
    let products = body.body.iter().filter(|inner| is_guarded(inner.op)).count();
    let fewest = if will_vectorise(values, stmt) { FEWEST_VECTOR_PRODUCTS * stored.len().max(1) } else { 1 };
    (products >= fewest && body.params.iter().zip(&body.yields).all(is_summed)).then_some(stored)
}

pub fn try_plain(b: &Builder, stmt: Stmt, stored: &[Value]) {
    let mut plain = stmt.clone();
    let body = &mut plain.regions[0];
    body.body.iter_mut().filter(|it| is_guarded(it.op)).for_each(|it| it.op = Op::Float(FloatOp::Mul));
    b.fast.set(FastMath::DERIVATIVE);
    for ty in stored.iter().map(|&value| b.ty(value)).collect::<indexmap::IndexSet<Type>>() {
        let (first, total) = (b.fresh(ty), b.fresh(ty));
        let add = |sum: Value, &value: &Value| {
            let next = b.fresh(ty);
            body.body.push(b.stmt(Op::Float(FloatOp::Add), &[sum, value], &[next]));
            next
        };
        let last = stored.iter().filter(|&&value| b.ty(value) == ty).fold(first, add);
        body.params.push(first);
        body.yields.push(last);
        plain.args.push(b.zero(ty));
        plain.results.push(total);
    }
    let mut tried = b.duplicate(plain, &mut Map::default());
    let floats = tried.iter().map(|&value| b.expr(value)).filter(|it| it.ty().is_float());
    let has_nan = floats.fold(b.expr(b.bool(false)), |found, it| found | it.differs(it));
    tried.truncate(stmt.results.len());
    let (results, guarded) = (stmt.results.clone(), Stmt { pace: Pace::Scalar, ..stmt });
    let chosen = b.either(has_nan.value, || b.duplicate(guarded, &mut Map::default()), || tried);
    b.alias_all(&results, chosen);
}
