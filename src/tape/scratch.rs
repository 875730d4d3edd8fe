//! Finds the arrays that carry nothing from one iteration of a loop to the next, as each writes what it reads first.
//!
//! It follows the ranges of addresses that are surely written. A range whose end lies before its start is empty, and
//! joining two at a common bound is right even then.

use crate::ir::*;

/// Whether `body` reads nothing of `place` that it has not written. `allocation` makes the only object there.
pub fn is_refilled(values: &Values, body: &Region, place: Place, allocation: &Stmt) -> bool {
    let mut polys = Polys::of_positive(values);
    // A buffer that may not be needed has one byte.
    let needed =
        values.definition(allocation.args[0]).filter(|it| it.0 == Op::Select && values.as_int(it.1[2]) == Some(1));
    let bytes = polys.of(needed.map_or(allocation.args[0], |(_, args)| args[1]));
    let start = polys.of(allocation.results[0]);
    let whole = Some(Range { end: start.plus(1, &bytes), start });
    Follower { values, polys, place, whole, is_read: &|access| access.op == Op::Load }.reads_nothing_older(body)
}

/// Whether `store` writes only where `body` has written before.
pub fn overwrites(values: &Values, body: &Region, store: &Stmt) -> bool {
    let is_read = &|access: &Stmt| access.position == store.position;
    let follower = |place| Follower { values, polys: Polys::of_positive(values), place, whole: None, is_read };
    store.place().is_some_and(|place| follower(place).reads_nothing_older(body))
}

#[derive(Clone, PartialEq)]
struct Range {
    start: Poly,
    end: Poly,
}

impl Range {
    fn holds(&self, other: &Range) -> bool {
        is_at_most(&self.start, &other.start) && is_at_most(&other.end, &self.end)
    }

    fn moved(&self, factor: i64, by: &Poly) -> Range {
        Range { start: self.start.plus(factor, by), end: self.end.plus(factor, by) }
    }
}

fn is_at_most(left: &Poly, right: &Poly) -> bool {
    right.distance(left).is_some_and(|gap| gap >= 0)
}

/// What some code surely writes, and what it may read that neither it nor earlier code is known to have written.
#[derive(Default)]
struct Traffic {
    written: Vec<Range>,
    read: Vec<Range>,
}

/// More ranges than this are not worth following.
const MOST_RANGES: usize = 64;

fn add(ranges: &mut Vec<Range>, mut new: Range) {
    while let Some(index) = ranges.iter().position(|old| old.end == new.start || old.start == new.end) {
        let old = ranges.remove(index);
        if old.end == new.start { new.start = old.start } else { new.end = old.end }
    }
    if ranges.len() < MOST_RANGES && !ranges.iter().any(|old| old.holds(&new)) {
        ranges.push(new);
    }
}

struct Follower<'a> {
    values: &'a Values,
    polys: Polys<'a>,
    place: Place,
    whole: Option<Range>,
    /// Picks the accesses that must follow a write.
    is_read: &'a dyn Fn(&Stmt) -> bool,
}

impl Follower<'_> {
    fn reads_nothing_older(mut self, body: &Region) -> bool {
        self.region(body, &[], None).is_some_and(|it| it.read.is_empty())
    }

    /// `earlier` is written before the region starts. It runs only if `guard` is positive, and then adds to what is
    /// written only by loops of that many trips.
    fn region(&mut self, region: &Region, earlier: &[Range], guard: Option<&Poly>) -> Option<Traffic> {
        let (mut all, mut own) = (earlier.to_vec(), Traffic::default());
        for stmt in region.body.iter().filter(|_| !region.halts()) {
            if self.whole.as_ref().is_some_and(|whole| all.iter().any(|it| it.holds(whole))) {
                break;
            }
            let Traffic { written, read } = self.stmt(stmt, &all)?;
            own.read.extend(read.into_iter().filter(|range| !all.iter().any(|it| it.holds(range))));
            let is_sure = guard.is_none_or(|guard| stmt.op == Op::For && self.polys.of(stmt.args[0]) == *guard);
            for range in written {
                add(&mut all, range.clone());
                is_sure.then(|| add(&mut own.written, range));
            }
        }
        (own.read.len() <= MOST_RANGES).then_some(own)
    }

    fn stmt(&mut self, stmt: &Stmt, earlier: &[Range]) -> Option<Traffic> {
        match stmt.op {
            Op::Load | Op::Store if stmt.place() == Some(self.place) => {
                let start = self.polys.of(stmt.args[0]);
                let end = start.plus(self.values.ty(stmt.accessed()).bytes(), &Poly::constant(1));
                let ranges = vec![Range { start, end }];
                Some(match stmt.op {
                    _ if (self.is_read)(stmt) => Traffic { read: ranges, ..Traffic::default() },
                    Op::Store => Traffic { written: ranges, ..Traffic::default() },
                    _ => Traffic::default(),
                })
            }
            Op::If => self.branches(stmt, earlier),
            Op::For => self.repetition(stmt, earlier),
            Op::While => {
                self.region(&stmt.regions[0], earlier, None).filter(|it| it.read.is_empty()).map(|_| Traffic::default())
            }
            _ => Some(Traffic::default()),
        }
    }

    fn branches(&mut self, stmt: &Stmt, earlier: &[Range]) -> Option<Traffic> {
        let [taken, other] = &stmt.regions[..] else { return None };
        let guard = self.polys.margin(stmt.args[0]).filter(|_| other.body.is_empty());
        let (mut first, second) = (self.region(taken, earlier, guard.as_ref())?, self.region(other, earlier, None)?);
        if guard.is_none() {
            first.written.retain(|range| second.written.contains(range));
        }
        first.read.extend(second.read);
        Some(first)
    }

    fn repetition(&mut self, stmt: &Stmt, earlier: &[Range]) -> Option<Traffic> {
        let (body, trips) = (&stmt.regions[0], self.polys.of(stmt.args[0]));
        let one = self.region(body, earlier, None)?;
        if one.read.is_empty() && one.written.is_empty() {
            return Some(one);
        }
        let varying = body.definitions();
        // The range of the first iteration, and how far each later one moves it.
        let split = |range: &Range| {
            let [(start, step), (end, other)] = [&range.start, &range.end]
                .map(|it| it.linear_in(body.params[0], &varying))
                .into_iter()
                .collect::<Option<Vec<_>>>()?
                .try_into()
                .ok()?;
            (step == other).then_some((Range { start, end }, step))
        };
        // The ranges of all iterations together, if they leave no gaps.
        let sweep = |(first, step): &(Range, Poly)| {
            let (length, reach) = (first.end.plus(-1, &first.start), step.times(&trips));
            match step {
                _ if *step == length => Some(Range { end: first.start.plus(1, &reach), ..first.clone() }),
                _ if step.plus(1, &length) == Poly::default() => {
                    Some(Range { start: first.end.plus(1, &reach), ..first.clone() })
                }
                _ => None,
            }
        };
        let written: Vec<(Range, Poly)> = one.written.iter().filter_map(split).collect();
        let mut traffic = Traffic { written: written.iter().filter_map(sweep).collect(), read: Vec::new() };
        for range in &one.read {
            let (first, step) = split(range)?;
            let follows = |(write, own): &(Range, Poly)| *own == step && write.moved(-1, own).holds(&first);
            let reach = step.times(&trips.plus(-1, &Poly::constant(1)));
            traffic.read.push(match step.as_constant() {
                // Each later iteration reads what the one before wrote.
                _ if written.iter().any(follows) => first,
                Some(..0) => Range { start: first.start.plus(1, &reach), ..first },
                Some(_) => Range { end: first.end.plus(1, &reach), ..first },
                None => sweep(&(first, step))?,
            });
        }
        Some(traffic)
    }
}
