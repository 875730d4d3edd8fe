//! Finds the arrays that carry nothing from one iteration of a loop to the next, as each fills them before reading them.

use crate::ir::*;

/// Whether `body` writes all of the object that `allocation` makes before it reads any of `place`.
pub fn is_refilled(values: &Values, body: &Region, place: Place, allocation: &Stmt) -> bool {
    let mut polys = Polys::of_positive(values);
    // A buffer that may not be needed has one byte.
    let needed =
        values.definition(allocation.args[0]).filter(|it| it.0 == Op::Select && values.as_int(it.1[2]) == Some(1));
    let bytes = polys.of(needed.map_or(allocation.args[0], |(_, args)| args[1]));
    let start = polys.of(allocation.results[0]);
    Filling { values, polys, place, start, bytes }.region(body)
}

struct Filling<'a> {
    values: &'a Values,
    polys: Polys<'a>,
    place: Place,
    start: Poly,
    bytes: Poly,
}

impl Filling<'_> {
    fn users<'r>(&self, region: &'r Region) -> Vec<&'r Stmt> {
        let is_access = |stmt: &Stmt| stmt.place() == Some(self.place);
        region.body.iter().filter(|it| is_access(it) || it.regions.iter().any(|inner| inner.any(&is_access))).collect()
    }

    fn region(&mut self, region: &Region) -> bool {
        let users = self.users(region);
        users.first().is_none_or(|first| self.fills(first, None))
            || users.iter().all(|it| !it.regions.is_empty() && it.regions.iter().all(|inner| self.region(inner)))
    }

    /// `guard` is a number that is positive if the statement runs at all.
    fn fills(&mut self, stmt: &Stmt, guard: Option<Poly>) -> bool {
        let first = stmt.regions.first().and_then(|region| self.users(region).first().copied());
        match (stmt.op, first) {
            (Op::If, Some(first)) if guard.is_none() && self.users(&stmt.regions[1]).is_empty() => {
                let guard = self.polys.margin(stmt.args[0]);
                guard.is_some() && self.fills(first, guard)
            }
            (Op::For, Some(store)) if store.op == Op::Store && self.users(&stmt.regions[0]).len() == 1 => {
                let (size, trips) = (self.values.ty(store.args[1]).bytes(), self.polys.of(stmt.args[0]));
                let element = self.start.plus(size, &self.polys.of(stmt.regions[0].params[0]));
                self.polys.of(store.args[0]) == element
                    && self.bytes == Poly::default().plus(size, &trips)
                    && guard.is_none_or(|guard| guard == trips)
            }
            _ => false,
        }
    }
}
