//! Combines the accumulations of a loop in registers.
//!
//! The reverse of a stencil adds to `a(i-1)`, `a(i)` and `a(i+1)`, so neighbouring iterations collide. Carrying each
//! term along until the iteration that reaches its element leaves one update per element: a gather, in effect.
//! Terms for a fixed address are summed, and added once after the loop.

use std::collections::BTreeMap;

use super::dependence::{accesses, is_innermost};
use crate::ir::*;

/// Terms are carried for up to this many iterations either way.
const REACH: i64 = 8;
/// Grouping compares each accumulation with each group.
const MOST_GROUPS: usize = 128;

/// Accumulations at `start + (counter + shift) * step`, or at one address that is not of that form.
struct Group {
    start: Poly,
    step: Option<Poly>,
    /// By shift: an accumulation, and the terms of all those with its address.
    terms: BTreeMap<i64, (Stmt, Vec<Value>)>,
    /// Whether all its terms are in branches, so that the address is sure to be valid only if their sum is not zero.
    is_conditional: bool,
}

impl Group {
    fn model(&self) -> &Stmt {
        &self.terms[&0].0
    }

    fn is_fixed(&self) -> bool {
        self.step.as_ref().is_some_and(|step| step.as_constant() == Some(0))
    }

    fn shifts(&self) -> (i64, i64) {
        (self.terms.keys().min().copied().unwrap_or(0), self.terms.keys().max().copied().unwrap_or(0))
    }

    fn carried(&self) -> usize {
        if self.is_fixed() { 1 } else { (self.shifts().1 - self.shifts().0) as usize }
    }

    fn sum(&self, b: &Builder, shift: i64, carried: Option<Value>) -> Value {
        let terms = self.terms.get(&shift).into_iter().flat_map(|(_, terms)| terms.iter().copied());
        terms.chain(carried).reduce(|sum, term| (b.expr(sum) + term).value).expect("a term or a carried value")
    }

    /// Emits the group's work for one iteration, and returns the next carried values.
    fn advance(&self, b: &Builder, carried: &[Value]) -> Vec<Value> {
        if self.is_fixed() {
            return vec![self.sum(b, 0, Some(carried[0]))];
        }
        // From the far end, so that each carried value is replaced before its old value is used.
        let (low, high) = self.shifts();
        let mut next: Vec<Value> =
            (low..=high).rev().map(|shift| self.sum(b, shift, carried.get((shift - low) as usize).copied())).collect();
        let finished = next.pop().expect("a group has a term");
        b.access(Op::Accumulate, self.terms[&low].0.args[0], finished, self.model().place());
        next.reverse();
        next
    }

    /// Adds what is still carried when the loop ends.
    fn flush(&self, b: &Builder, trips: Value, carried: &[Value]) {
        for (index, &term) in carried.iter().enumerate() {
            let start = self.start.emit_address(b).expect("checked when the group was made");
            let step = self.step.as_ref().expect("only affine groups carry values").emit(b);
            let address = start.at((b.expr(trips) + (self.shifts().0 + index as i64)) * step);
            let add = || b.access(Op::Accumulate, address.value, term, self.model().place());
            if self.is_conditional { b.expr(term).differs(0.0).then(add) } else { add() }
        }
    }
}

pub fn combine(b: &Builder, mut stmt: Stmt) {
    let Some(accesses) = stmt.regions.first().filter(|_| stmt.op == Op::For).and_then(accesses) else {
        return b.push(stmt);
    };
    // Only there can the accumulations be put off without anything noticing.
    let is_sink = |group: &Vec<&Stmt>| group.iter().all(|access| access.op == Op::Accumulate);
    let sinks: Set<Place> = accesses.iter().filter(|(_, group)| is_sink(group)).map(|(&place, _)| place).collect();
    let reach = if is_innermost(&stmt) { REACH } else { 0 };
    let mut body = stmt.regions.remove(0);
    let mut grouper = Grouper { b, polys: Polys::new(b), varying: body.definitions(), reach, groups: Vec::new() };
    let (is_sunk, counter) = (|inner: &Stmt| inner.place().is_some_and(|it| sinks.contains(&it)), body.params[0]);
    body.body.retain(|inner| !(is_sunk(inner) && grouper.add(inner, counter, false)));
    for branch in
        body.body.iter_mut().filter(|inner| inner.op == Op::If && reach > 0 && !inner.regions.iter().any(Region::halts))
    {
        grouper.add_from_branch(branch, counter, is_sunk);
    }

    b.fast.set(FastMath::DERIVATIVE);
    let zeros = |group: &Group| vec![b.zero(b.ty(group.model().accessed())); group.carried()];
    let inits: Vec<Vec<Value>> = grouper.groups.iter().map(zeros).collect();
    let [params, results] = [(); 2].map(|()| inits.iter().map(|values| b.all_like(values)).collect::<Vec<_>>());
    stmt.args.extend(inits.concat());
    stmt.results.extend(results.concat());
    stmt.regions.push(b.region(Nest::Loop, [body.params, params.concat()].concat(), || {
        body.body.into_iter().for_each(|inner| b.push(inner));
        let next = grouper.groups.iter().zip(&params).flat_map(|(group, carried)| group.advance(b, carried));
        body.yields.into_iter().chain(next).collect()
    }));
    let trips = stmt.args[0];
    b.push(stmt);
    grouper.groups.iter().zip(&results).for_each(|(group, carried)| group.flush(b, trips, carried));
}

struct Grouper<'a> {
    b: &'a Builder<'a>,
    polys: Polys<'a>,
    varying: Set<Value>,
    reach: i64,
    groups: Vec<Group>,
}

impl Grouper<'_> {
    /// Makes `branch` yield the terms that its sides add at fixed addresses.
    fn add_from_branch(&mut self, branch: &mut Stmt, counter: Value, is_sunk: impl Fn(&Stmt) -> bool) {
        for side in 0..2 {
            let mut terms = Vec::new();
            branch.regions[side].body.retain(|inner| {
                if !is_sunk(inner) || !self.b.ty(inner.args[1]).is_float() {
                    return true;
                }
                let (address, result) = (self.polys.of(inner.args[0]), self.b.like(inner.args[1]));
                let is_taken = address.unknowns().all(|it| !self.varying.contains(&it))
                    && address.emit_address(self.b).is_some()
                    && self.add(&Stmt { args: vec![inner.args[0], result], ..inner.clone() }, counter, true);
                terms.extend(is_taken.then_some((inner.args[1], result)));
                !is_taken
            });
            for (term, result) in terms {
                branch.regions[side].yields.push(term);
                branch.regions[1 - side].yields.push(self.b.zero(self.b.ty(term)));
                branch.results.push(result);
            }
        }
    }

    /// Returns whether the accumulation is now a group's to emit.
    fn add(&mut self, access: &Stmt, counter: Value, is_conditional: bool) -> bool {
        let (b, address) = (self.b, self.polys.of(access.args[0]));
        let affine = address.linear_in(counter, &self.varying).filter(|(start, _)| start.emit_address(b).is_some());
        let (start, step) = affine.map_or((address, None), |(start, step)| (start, Some(step)));
        let kind = |it: &Stmt| (it.place(), b.ty(it.accessed()));
        for group in self.groups.iter_mut().filter(|group| group.step == step && kind(group.model()) == kind(access)) {
            let gap = start.plus(-1, &group.start);
            let fits = |&shift: &i64| gap.plus(-shift, step.as_ref().unwrap_or(&Poly::default())) == Poly::default();
            if let Some(shift) = [0].into_iter().chain(-self.reach..=self.reach).find(fits) {
                group.terms.entry(shift).or_insert_with(|| (access.clone(), Vec::new())).1.push(access.args[1]);
                return true;
            }
        }
        let has_room = self.groups.len() < MOST_GROUPS;
        if has_room {
            let terms = [(0, (access.clone(), vec![access.args[1]]))].into();
            self.groups.push(Group { start, step, terms, is_conditional });
        }
        has_room
    }
}
