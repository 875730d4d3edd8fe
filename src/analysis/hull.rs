//! The range of addresses that an access covers over a nest of loops.

use crate::ir::*;

/// An affine access: its first address, and its step and trip count in each loop around it, outermost first.
pub struct Hull<'s> {
    pub access: &'s Stmt,
    pub start: Poly,
    pub axes: Vec<(Poly, Value)>,
    /// The pointer that `start` is an offset from.
    pub base: Value,
}

/// The accesses in `nest` that `is_wanted`, each with its hull if all that takes is known ahead of the nest.
pub fn hulls<'s>(
    values: &Values,
    nest: &'s Stmt,
    is_wanted: &dyn Fn(&Stmt) -> bool,
) -> Vec<(&'s Stmt, Option<Hull<'s>>)> {
    let varying = nest.regions.iter().flat_map(Region::definitions).collect();
    let mut finder = Finder { values, polys: Polys::new(values), varying, loops: Vec::new(), found: Vec::new() };
    finder.stmt(nest, is_wanted);
    finder.found
}

struct Finder<'a, 's> {
    values: &'a Values,
    polys: Polys<'a>,
    varying: Set<Value>,
    loops: Vec<&'s Stmt>,
    found: Vec<(&'s Stmt, Option<Hull<'s>>)>,
}

impl<'s> Finder<'_, 's> {
    fn stmt(&mut self, stmt: &'s Stmt, is_wanted: &dyn Fn(&Stmt) -> bool) {
        if is_wanted(stmt) {
            let hull = self.hull(stmt);
            self.found.push((stmt, hull));
        }
        self.loops.extend(stmt.op.is_loop().then_some(stmt));
        stmt.regions.iter().flat_map(|region| &region.body).for_each(|inner| self.stmt(inner, is_wanted));
        self.loops.truncate(self.loops.len() - usize::from(stmt.op.is_loop()));
    }

    fn hull(&mut self, access: &'s Stmt) -> Option<Hull<'s>> {
        let (mut start, mut axes) = (self.polys.of(access.args[0]), Vec::new());
        let is_known = |poly: &Poly| poly.unknowns().all(|value| !self.varying.contains(&value));
        for around in &self.loops {
            let counter = around.regions[0].params[0];
            let (rest, step) = start.linear_in(counter, &Set::from_iter([counter]))?;
            let is_counted = around.op == Op::For && !self.varying.contains(&around.args[0]);
            let is_still = step == Poly::default();
            (is_still || is_counted && is_known(&step)).then_some(())?;
            axes.push((step, if is_still { self.values.index(1) } else { around.args[0] }));
            start = rest;
        }
        let base = start.base(self.values).filter(|_| is_known(&start))?;
        Some(Hull { access, start, axes, base })
    }
}

impl Hull<'_> {
    /// The first byte, and the one after the last, as numbers.
    pub fn emit<'a>(&self, b: &'a Builder<'a>) -> [Expr<'a>; 2] {
        let first = self.start.emit(b);
        let ends = [first, first + b.ty(self.access.accessed()).bytes()];
        self.axes.iter().fold(ends, |[low, high], (step, trips)| {
            let reach = step.emit(b) * (b.expr(*trips) - 1).max(0);
            [low + reach.min(0), high + reach.max(0)]
        })
    }
}

/// One range for each base: what lies between two addresses in an object is in that object.
pub fn by_base<'a>(b: &'a Builder<'a>, hulls: &[&Hull]) -> Vec<[Expr<'a>; 2]> {
    let mut ranges = indexmap::IndexMap::<Value, [Expr; 2]>::new();
    for hull in hulls {
        let [low, high] = hull.emit(b);
        ranges
            .entry(hull.base)
            .and_modify(|range| *range = [range[0].min(low), range[1].max(high)])
            .or_insert([low, high]);
    }
    ranges.into_values().collect()
}
