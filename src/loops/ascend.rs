//! Runs a descending loop upwards where the order of its iterations does not matter, which saves vector shuffles.

use super::{accesses, is_innermost};
use crate::analysis::poly::Polys;
use crate::ir::*;

pub fn ascend(b: &Builder, mut stmt: Stmt) {
    if is_innermost(&stmt) && only_sums(b, &stmt.regions[0]) && descends_freely(b, &stmt.regions[0]) {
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
    let mut count = |used: &[Value]| used.iter().for_each(|&value| *uses.entry(value).or_default() += 1);
    count(&body.yields);
    body.walk(&mut |stmt| stmt.regions.iter().map(|inner| &inner.yields).chain([&stmt.args]).for_each(|it| count(it)));
    body.params.iter().zip(&body.yields).skip(1).all(|(param, next)| {
        let is_sum = |stmt: &Stmt| stmt.results == [*next] && stmt.fast == FastMath::DERIVATIVE;
        let adds_to_param =
            matches!(values.definition(*next), Some((Op::Float(FloatOp::Add), args)) if args.contains(param));
        adds_to_param && uses[param] == 1 && uses[next] == 1 && body.body.iter().any(is_sum)
    })
}

/// Whether most accesses move downwards, and no iteration depends on another through memory.
fn descends_freely(values: &Values, body: &Region) -> bool {
    let Some(accesses) = accesses(body) else { return false };
    let (varying, mut polys, mut direction) = (body.definitions(), Polys::new(values), 0);
    let is_free = accesses.values().all(|group| {
        let first = polys.of(group[0].args[0]);
        let (mut low, mut high, mut stride) = (0, 0, Some(0));
        for access in group {
            let address = polys.of(access.args[0]);
            let step = address.linear_in(body.params[0], &varying).and_then(|(_, step)| step.as_constant());
            direction += step.map_or(0, i64::signum);
            let distance = address.distance(&first);
            low = low.min(distance.unwrap_or(0));
            high = high.max(distance.unwrap_or(0) + values.ty(access.accessed()).bytes());
            stride = stride.and(distance).and(step);
        }
        let all = |op| group.iter().all(|access| access.op == op);
        all(Op::Load) || all(Op::Accumulate) || stride.is_some_and(|stride| high - low <= stride.abs())
    });
    is_free && direction < 0
}
