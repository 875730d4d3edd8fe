//! Takes what must go one iteration at a time out of the way of the rest of a loop: the primal's sums, which must keep
//! their order, and scattered updates.
//!
//! A strip of iterations computes the terms in vector lanes, and a second loop adds them one by one.

use indexmap::IndexMap;

use super::dependence::{Stream, commutes, is_innermost, streams, vector_work};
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

/// `is_wide` says that vectors are wide enough to pay for masks and for gathering their lanes.
pub fn separate(b: &Builder, places: &mut Places, stmt: Stmt, is_wide: bool) {
    let Some(all) = chains(b, &stmt) else { return b.push(stmt) };
    let body = &stmt.regions[0].body;
    let is_ordered = |(_, chain): &&(usize, Chain)| chain.iter().any(|&(at, _)| !body[at].fast.may_reassociate());
    let chains: Vec<(usize, Chain)> = all.iter().filter(is_ordered).cloned().collect();

    // An addition alone has a shorter latency than a fused multiply-add.
    let mut scalar = stmt.clone();
    for &(at, _) in all.iter().flat_map(|(_, chain)| chain).filter(|_| (1..=MOST_WAITING).contains(&chains.len())) {
        scalar.regions[0].body[at].fast = FastMath::default();
    }
    let pays = |scatters: &Vec<usize>| {
        let additions = scatters.len() + chains.iter().map(|(_, chain)| chain.len()).sum::<usize>();
        additions > 0 && vector_work(&stmt) >= (LEAST_WORK * additions + additions - scatters.len()) as i64
    };
    let Some(scatters) = scatters(b, &stmt, is_wide).filter(pays) else { return b.push(scalar) };
    let is_short = b.expr(stmt.args[0]).less(FEWEST_TRIPS);
    let whole = || b.duplicate(Stmt { pace: Pace::Scalar, ..scalar }, &mut Map::default());
    b.alias_all(
        &stmt.results,
        b.either(is_short.value, whole, || through_buffers(b, places, &stmt, &chains, &scatters)),
    );
}

/// Where the body has updates that may collide, if the iterations can go in any order without those.
fn scatters(values: &Values, stmt: &Stmt, is_wide: bool) -> Option<Vec<usize>> {
    let (body, mut scatters) = (&stmt.regions[0].body, Vec::new());
    let is_plain = |inner: &Stmt| inner.regions.is_empty() && !matches!(inner.op, Op::Math(math) if !math.is_cheap());
    let has_lanes = body.iter().flat_map(|inner| &inner.results).any(|&result| values.ty(result).is_packed());
    (!has_lanes && (is_wide || body.iter().all(is_plain))).then_some(())?;
    for group in streams(values, stmt)? {
        let all = |op| group.iter().all(|stream| stream.op == op);
        let is_even = group.iter().all(|stream| stream.step.is_some());
        if all(Op::Accumulate) && !group.iter().all(Stream::is_dense_sum) && !is_even {
            let found: Vec<usize> = (0..body.len()).filter(|&at| body[at].place() == Some(group[0].place)).collect();
            (is_wide && found.len() == group.len()).then(|| scatters.extend(found))?;
        } else {
            (is_even && (stmt.pace == Pace::Parallel || commutes(&group)) || is_wide && all(Op::Load)).then_some(())?;
        }
    }
    scatters.sort();
    Some(scatters)
}

/// The sums of a loop, by the index of their carried value, if it carries nothing but sums.
fn chains(values: &Values, stmt: &Stmt) -> Option<Vec<(usize, Chain)>> {
    let body = stmt.regions.first().filter(|_| is_innermost(stmt) && stmt.pace != Pace::Scalar)?;
    let mut users = Map::<Value, Vec<(usize, usize)>>::default();
    for (at, inner) in body.body.iter().enumerate() {
        let mut sides = 0..;
        inner.each_use(&mut |arg| users.entry(arg).or_default().extend(sides.next().map(|side| (at, side))));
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

fn through_buffers(
    b: &Builder,
    places: &mut Places,
    stmt: &Stmt,
    chains: &[(usize, Chain)],
    scatters: &[usize],
) -> Vec<Value> {
    let (body, mut terms) = (&stmt.regions[0].body, stmt.regions[0].clone());
    let links: Vec<(usize, usize, usize)> =
        chains.iter().flat_map(|(index, chain)| chain.iter().map(move |&(at, side)| (index - 1, at, side))).collect();
    // Addresses that are a constant apart share a buffer.
    let (mut polys, mut neighbours) = (Polys::new(b), Map::default());
    let mut locate = |&at: &usize| {
        let address = polys.of(body[at].args[0]);
        let (pointer, shift) =
            *neighbours.entry(address.variable_part()).or_insert((body[at].args[0], address.constant_term()));
        (pointer, address.constant_term().wrapping_sub(shift))
    };
    let targets: Vec<(Value, i64)> = scatters.iter().map(&mut locate).collect();
    let passed =
        links.iter().map(|&(_, at, side)| body[at].args[side]).chain(scatters.iter().map(|&at| body[at].args[1]));
    let mut buffers = IndexMap::<Value, (Expr, Place)>::new();
    for value in passed.chain(targets.iter().map(|&(pointer, _)| pointer)) {
        let memory = || b.at_level(0, || b.allocate(Storage::Stack, b.index(STRIP * b.ty(value).bytes())));
        buffers.entry(value).or_insert_with(|| (b.expr(memory()), places.fresh()));
    }
    let slot = |value: Value, counter: Value| {
        let (buffer, place) = buffers[&value];
        (buffer.at(b.expr(counter) * b.ty(value).bytes()).value, Some(place))
    };
    let mut positions = 0..;
    terms
        .body
        .retain(|_| positions.next().is_some_and(|at| !scatters.contains(&at) && links.iter().all(|it| it.1 != at)));
    chains.iter().for_each(|&(index, _)| terms.yields[index] = terms.params[index]);
    terms.yields.extend(buffers.keys());

    in_strips(b, stmt, STRIP, |strip, carried| {
        let carried = b.repeat_once_at_least(strip.length, carried, |counter, carried| {
            let params = [&[(strip.first + counter).value], carried].concat();
            let mut next = b.inline(&terms, &mut terms.params.iter().copied().zip(params).collect()).split_off(1);
            for (term, &value) in next.split_off(carried.len()).into_iter().zip(buffers.keys()) {
                let (address, place) = slot(value, counter);
                b.access(Op::Store, address, term, place);
            }
            next
        });
        b.repeat_once_at_least(strip.length, &carried, |counter, carried| {
            let read = |value: Value| {
                let (address, place) = slot(value, counter);
                b.load_from(b.ty(value), address, place)
            };
            for (&at, &(pointer, shift)) in scatters.iter().zip(&targets) {
                b.push(Stmt { args: vec![b.field(read(pointer), shift), read(body[at].args[1])], ..body[at].clone() });
            }
            let mut next = carried.to_vec();
            for &(index, at, side) in &links {
                b.imitate(&body[at]);
                next[index] = b.pure(body[at].op, b.ty(next[index]), &[next[index], read(body[at].args[side])]);
            }
            next
        })
    })
}
