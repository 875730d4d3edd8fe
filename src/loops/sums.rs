//! Takes the primal's sums, which must keep their order, out of the way of the rest of a loop.
//!
//! A strip of iterations computes its terms in vector lanes, and a second loop adds them one by one.

use super::dependence::{is_innermost, is_regular};
use super::strips::in_strips;
use crate::analysis::places::Places;
use crate::ir::*;

const STRIP: i64 = 64;
/// A shorter loop stays as it is.
const FEWEST_TRIPS: i64 = 12;
/// Strips pay if there are this many other operations for each addition.
const LEAST_WORK: usize = 6;
/// With more sums than this, the additions of one fill the wait for those of another.
const MOST_WAITING: usize = 2;

/// The additions that lead from a carried value to its next value: where each is in the body, and which operand is its term.
type Chain = Vec<(usize, usize)>;

pub fn separate(b: &Builder, places: &mut Places, stmt: Stmt) {
    let Some(all) = chains(b, &stmt) else { return b.push(stmt) };
    let body = &stmt.regions[0].body;
    let is_ordered = |(_, chain): &&(usize, Chain)| chain.iter().any(|&(at, _)| !body[at].fast.may_reassociate());
    let chains: Vec<(usize, Chain)> = all.iter().filter(is_ordered).cloned().collect();
    if chains.is_empty() {
        return b.push(stmt);
    }
    let cost = |inner: &Stmt| match inner.op {
        Op::Float(FloatOp::Div) | Op::Math(_) => LEAST_WORK,
        Op::Float(FloatOp::Neg) => 0,
        op => usize::from(matches!(op, Op::Float(_) | Op::Scale | Op::ScaleBoth)),
    };
    let additions: usize = chains.iter().map(|(_, chain)| chain.len()).sum();
    let pays = body.iter().map(cost).sum::<usize>() >= (LEAST_WORK + 1) * additions && is_regular(b, &stmt);

    // An addition alone has a shorter latency than a fused multiply-add.
    let mut scalar = stmt.clone();
    for &(at, _) in all.iter().flat_map(|(_, chain)| chain).filter(|_| chains.len() <= MOST_WAITING) {
        scalar.regions[0].body[at].fast = FastMath::default();
    }
    if !pays {
        return b.push(scalar);
    }
    let whole = || {
        scalar.results = b.all_like(&stmt.results);
        let results = scalar.results.clone();
        b.push(scalar);
        results
    };
    let is_short = b.expr(stmt.args[0]).less(FEWEST_TRIPS);
    let ends = b.either(is_short.value, whole, || through_buffers(b, places, &stmt, &chains));
    stmt.results.iter().zip(ends).for_each(|(&name, value)| b.alias(name, value));
}

/// The sums of a loop, by the index of their carried value, if it carries nothing but sums.
fn chains(values: &Values, stmt: &Stmt) -> Option<Vec<(usize, Chain)>> {
    let is_flat = |body: &&Region| body.body.iter().all(|inner| inner.regions.is_empty());
    let body = stmt.regions.first().filter(|_| is_innermost(stmt) && stmt.pace != Pace::Scalar).filter(is_flat)?;
    let mut users = Map::<Value, Vec<(usize, usize)>>::default();
    for (at, inner) in body.body.iter().enumerate() {
        inner.args.iter().enumerate().for_each(|(side, &arg)| users.entry(arg).or_default().push((at, side)));
    }
    let mut found = Vec::new();
    for index in 1..body.params.len() {
        let (mut sum, mut chain) = (body.params[index], Chain::new());
        while sum != body.yields[index] {
            let &[(at, side)] = &users.get(&sum).filter(|_| !body.yields.contains(&sum))?[..] else { return None };
            let op = body.body[at].op;
            (op == Op::Float(FloatOp::Add) || op == Op::Float(FloatOp::Sub) && side == 0).then_some(())?;
            chain.push((at, 1 - side));
            sum = body.body[at].results[0];
        }
        let is_sole = !users.contains_key(&sum) && body.yields.iter().filter(|&&it| it == sum).count() == 1;
        (is_sole && !values.ty(sum).is_packed()).then_some(())?;
        found.push((index, chain));
    }
    Some(found)
}

fn through_buffers(b: &Builder, places: &mut Places, stmt: &Stmt, chains: &[(usize, Chain)]) -> Vec<Value> {
    let mut terms = stmt.regions[0].clone();
    let links: Vec<(usize, Stmt, usize)> = chains
        .iter()
        .flat_map(|(index, chain)| {
            chain.iter().map(move |&(at, side)| (index - 1, stmt.regions[0].body[at].clone(), side))
        })
        .collect();
    terms.body.retain(|inner| links.iter().all(|(_, addition, _)| addition.results != inner.results));
    chains.iter().for_each(|&(index, _)| terms.yields[index] = terms.params[index]);
    terms.yields.extend(links.iter().map(|(_, addition, side)| addition.args[*side]));
    let buffer = |(_, addition, _): &(usize, Stmt, usize)| {
        let ty = b.ty(addition.results[0]);
        (b.expr(b.at_level(0, || b.allocate(Storage::Stack, b.index(STRIP * ty.bytes())))), ty, places.fresh())
    };
    let buffers: Vec<(Expr, Type, Place)> = links.iter().map(buffer).collect();

    in_strips(b, stmt, STRIP, |strip, carried| {
        let carried = b.repeat_once_at_least(strip.length, carried, |counter, carried| {
            let params = [&[(strip.first + counter).value], carried].concat();
            let mut next = b.inline(&terms, &mut terms.params.iter().copied().zip(params).collect()).split_off(1);
            for (term, &(buffer, ty, place)) in next.split_off(carried.len()).into_iter().zip(&buffers) {
                b.access(Op::Store, buffer.at(b.expr(counter) * ty.bytes()).value, term, Some(place));
            }
            next
        });
        b.repeat_once_at_least(strip.length, &carried, |counter, carried| {
            let mut next = carried.to_vec();
            for ((index, addition, _), &(buffer, ty, place)) in links.iter().zip(&buffers) {
                let term = b.load_from(ty, buffer.at(b.expr(counter) * ty.bytes()).value, Some(place));
                b.imitate(addition);
                next[*index] = b.pure(addition.op, ty, &[next[*index], term]);
            }
            next
        })
    })
}
