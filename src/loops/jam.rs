//! Runs several iterations of an outer loop side by side: unroll and jam.
//!
//! A primal sum must keep its order, so its loop waits on each addition; several such sums in one loop fill the wait.
//! And where every outer iteration updates the same vector, one pass over it then serves them all.

use super::dependence::{has_ordered_sum, is_innermost};
use crate::ir::*;

const COPIES: i64 = 4;
/// The copies must fit in registers.
const MOST_INNER_FLOATS: usize = 24;
const LARGEST_BODY: usize = 400;

pub fn jam(b: &Builder, stmt: Stmt) {
    let Some(nest) = LoopNest::of(b, &stmt) else { return b.push(stmt) };
    let (body, trips) = (&stmt.regions[0], b.expr(stmt.args[0]));
    let (tail, head): (Vec<Stmt>, Vec<Stmt>) = body.body.iter().cloned().partition(|inner| nest.is_late(inner));
    let tail = Region { body: tail, ..body.clone() };
    let carry = |renamed: &mut Map<Value, Value>, carried: &[Value]| {
        renamed.extend(body.params[1..].iter().copied().zip(carried.iter().copied()));
    };
    let groups = trips / COPIES;
    let carried = b.repeat(groups.value, &stmt.args[1..], |group, carried| {
        let counter = |copy| Map::from_iter([(body.params[0], (b.expr(group) * COPIES + copy).value)]);
        let mut copies: Vec<Map<Value, Value>> = (0..COPIES).map(counter).collect();
        nest.lockstep(b, &head, &mut copies);
        copies.iter_mut().fold(carried.to_vec(), |carried, renamed| {
            carry(renamed, &carried);
            b.inline(&tail, renamed).split_off(1)
        })
    });
    let carried = b.repeat((trips - groups * COPIES).value, &carried, |rest, carried| {
        let mut renamed = Map::from_iter([(body.params[0], (groups * COPIES + rest).value)]);
        carry(&mut renamed, carried);
        b.inline(body, &mut renamed).split_off(1)
    });
    b.alias_all(&stmt.results, [vec![trips.value], carried].concat());
}

/// An outer loop whose iterations can be interleaved, with something to gain.
#[derive(Default)]
struct LoopNest {
    /// What depends on the outer loop's carried values, and so must wait for the copy before.
    late: Set<Value>,
    /// What may differ between the copies.
    divergent: Set<Value>,
}

/// A load, store or accumulation, and the counter of the inner loop that it is in.
struct Access {
    op: Op,
    address: Poly,
    bytes: i64,
    inner: Option<Value>,
}

impl LoopNest {
    fn of(values: &Values, outer: &Stmt) -> Option<LoopNest> {
        let body = outer.regions.first().filter(|_| outer.op == Op::For && !is_innermost(outer))?;
        let defined = body.definitions();
        let is_plain = |stmt: &Stmt| match stmt.op {
            Op::For => is_innermost(stmt),
            Op::Load | Op::Store | Op::Accumulate => stmt.place().is_some(),
            op => op.is_pure() || matches!(op, Op::If | Op::Allocate(Storage::Arena)),
        };
        if defined.len() > LARGEST_BODY || body.any(&|stmt| !is_plain(stmt)) {
            return None;
        }
        let mut accesses = Map::default();
        gather(values, &mut Polys::new(values), body, None, &mut accesses);
        accesses.retain(|_, group: &mut Vec<Access>| group.iter().any(|access| access.op != Op::Load));

        let mut nest = LoopNest {
            late: body.params[1..].iter().copied().collect(),
            divergent: body.params.iter().copied().collect(),
        };
        let (mut fresh, mut inner_loops) = (Set::default(), Vec::new());
        body.walk(&mut |stmt| {
            let is_own = !stmt.op.is_pure()
                && (stmt.op != Op::Load || stmt.place().is_some_and(|it| accesses.contains_key(&it)));
            if is_own || stmt.args.iter().any(|arg| nest.divergent.contains(arg)) {
                nest.divergent
                    .extend(stmt.results.iter().chain(stmt.regions.iter().flat_map(|it| it.params.iter().skip(1))));
            }
            fresh.extend(stmt.results.first().filter(|_| matches!(stmt.op, Op::Allocate(_))).copied());
            inner_loops.extend((stmt.op == Op::For).then_some(stmt));
        });
        for stmt in &body.body {
            if nest.is_late(stmt) {
                let is_unread =
                    |place| accesses[&place].len() == 1 || accesses[&place].iter().all(|it| it.op == Op::Accumulate);
                (stmt.op.is_pure() || stmt.op.writes() && stmt.place().is_some_and(is_unread)).then_some(())?;
                nest.late.extend(&stmt.results);
            }
        }
        let is_uniform = |stmt: &Stmt| !has_loop(stmt) || !nest.divergent.contains(&stmt.args[0]);
        let is_small = |inner: &&Stmt| {
            inner.regions[0].definitions().iter().filter(|&&it| values.ty(it).is_float()).count() <= MOST_INNER_FLOATS
        };
        let counter = body.params[0];
        let is_shared = |access: &Access| {
            access.inner.is_some() && access.address.unknowns().all(|it| !nest.divergent.contains(&it))
        };
        let is_safe = |group: &Vec<Access>| {
            let first = &group[0];
            let step = |counter| first.address.linear_in(counter, &defined).and_then(|(_, step)| step.as_constant());
            let is_one_element = group
                .iter()
                .all(|it| it.address == first.address && it.bytes == first.bytes && it.inner == first.inner);
            let moves = |step: i64| step.abs() >= first.bytes;
            let own = inner_loops.iter().map(|inner| &inner.regions[0]).find(|it| Some(it.params[0]) == first.inner);
            let inner_step =
                own.and_then(|it| first.address.linear_in(it.params[0], &it.definitions())?.1.as_constant());
            group.iter().all(|access| access.op == Op::Accumulate)
                || group
                    .iter()
                    .all(|access| access.op == Op::Store && access.address.unknowns().any(|it| fresh.contains(&it)))
                || is_one_element
                    && (step(counter).is_some_and(moves) || is_shared(first) && inner_step.is_some_and(moves))
        };
        let gains = inner_loops.iter().any(|inner| has_ordered_sum(values, inner))
            || accesses.values().flatten().any(is_shared);
        let is_regular = !body.any(&|stmt| !is_uniform(stmt)) && inner_loops.iter().all(is_small);
        (gains && is_regular && accesses.values().all(is_safe)).then_some(nest)
    }

    fn is_late(&self, stmt: &Stmt) -> bool {
        let mut is_late = false;
        stmt.each_use(&mut |value| is_late |= self.late.contains(&value));
        is_late
    }

    /// Emits `stmts` for every copy. Between the loops, and inside the innermost, each copy goes in its turn.
    fn lockstep(&self, b: &Builder, stmts: &[Stmt], copies: &mut [Map<Value, Value>]) {
        let each = |values: &[Value], copies: &[Map<Value, Value>]| -> Vec<Value> {
            copies.iter().flat_map(|renamed| values.iter().map(|value| *renamed.get(value).unwrap_or(value))).collect()
        };
        let bind = |old: &[Value], new: &[Value], copies: &mut [Map<Value, Value>]| {
            let shares = new.chunks(old.len().max(1));
            copies
                .iter_mut()
                .zip(shares)
                .for_each(|(renamed, new)| renamed.extend(old.iter().copied().zip(new.iter().copied())));
        };
        for run in stmts.chunk_by(|left, right| !has_loop(left) && !has_loop(right)) {
            let stmt = &run[0];
            if !has_loop(stmt) {
                let region = Region { body: run.to_vec(), ..Region::default() };
                copies.iter_mut().for_each(|renamed| _ = b.inline(&region, renamed));
                continue;
            }
            let control = each(&stmt.args[..1], copies)[0];
            if stmt.op == Op::If {
                let [if_true, if_false] = [0, 1].map(|side| {
                    b.branch(|| {
                        self.lockstep(b, &stmt.regions[side].body, copies);
                        each(&stmt.regions[side].yields, copies)
                    })
                });
                bind(&stmt.results, &b.join(control, if_true, if_false), copies);
                continue;
            }
            let (body, inits) = (&stmt.regions[0], each(&stmt.args[1..], copies));
            let params = [vec![b.fresh(Type::INDEX)], b.all_like(&body.params[1..].repeat(copies.len()))].concat();
            bind(&body.params[..1], &vec![params[0]; copies.len()], copies);
            bind(&body.params[1..], &params[1..], copies);
            let region = b.region(Nest::Loop, params, || {
                self.lockstep(b, &body.body, copies);
                [vec![b.bool(true)], each(&body.yields[1..], copies)].concat()
            });
            bind(&stmt.results[..1], &vec![control; copies.len()], copies);
            bind(&stmt.results[1..], &b.close_loop(Op::For, control, &inits, region)[1..], copies);
        }
    }
}

fn has_loop(stmt: &Stmt) -> bool {
    stmt.op == Op::For || stmt.regions.iter().any(|region| region.any(&|inner| inner.op == Op::For))
}

fn gather(
    values: &Values,
    polys: &mut Polys,
    region: &Region,
    inner: Option<Value>,
    found: &mut Map<Place, Vec<Access>>,
) {
    for stmt in &region.body {
        if let Some(place) = stmt.place().filter(|_| matches!(stmt.op, Op::Load | Op::Store | Op::Accumulate)) {
            let (address, bytes) = (polys.of(stmt.args[0]), values.ty(stmt.accessed()).bytes());
            found.entry(place).or_default().push(Access { op: stmt.op, address, bytes, inner });
        }
        stmt.regions.iter().for_each(|it| gather(values, polys, it, it.params.first().copied().or(inner), found));
    }
}
