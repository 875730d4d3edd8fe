//! Runs a descending loop upwards where the order of its iterations does not matter, which saves vector shuffles.

use super::dependence::{Stream, commutes, streams};
use crate::ir::*;

pub fn ascend(b: &Builder, mut stmt: Stmt) {
    let descends =
        |groups: &Vec<Vec<Stream>>| groups.iter().flatten().filter_map(|it| it.step).map(i64::signum).sum::<i64>() < 0;
    let is_free = streams(b, &stmt).filter(descends).is_some_and(|groups| groups.iter().all(|group| commutes(group)));
    if is_free && only_sums(b, &stmt.regions[0]) {
        let body = stmt.regions.remove(0);
        let params = b.all_like(&body.params);
        stmt.regions.push(b.region(Nest::Loop, params.clone(), || {
            let counter = b.expr(stmt.args[0]) - 1 - params[0];
            b.inline(&body, &mut body.params.iter().copied().zip([&[counter.value], &params[1..]].concat()).collect())
        }));
    }
    b.push(stmt);
}

/// Whether every carried value is a sum of derivatives that the loop does not look at.
fn only_sums(values: &Values, body: &Region) -> bool {
    let mut uses = Map::<Value, usize>::default();
    let mut count = |value: Value| *uses.entry(value).or_default() += 1;
    body.yields.iter().copied().for_each(&mut count);
    body.body.iter().for_each(|stmt| stmt.each_use(&mut count));
    body.params.iter().zip(&body.yields).skip(1).all(|(param, next)| {
        let is_sum = |stmt: &Stmt| stmt.results == [*next] && stmt.fast.may_reassociate();
        let adds_to_param =
            matches!(values.definition(*next), Some((Op::Float(FloatOp::Add), args)) if args.contains(param));
        adds_to_param && uses[param] == 1 && uses[next] == 1 && body.body.iter().any(is_sum)
    })
}
