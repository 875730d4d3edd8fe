//! Keeps the threads of a reverse sweep from losing each other's updates of shared derivatives.
//!
//! A thread claims the addresses that a strip of its loop adds to, and then adds with plain, vectorised code. What every
//! iteration adds to goes to a private buffer first. Only addresses that cannot be foreseen take atomic updates.

use super::dependence::accesses;
use super::strips::in_strips;
use crate::analysis::hull::{Hull, by_base, hulls};
use crate::analysis::places::Places;
use crate::ir::*;

/// The threads keep step, so they are seldom in neighbouring strips at once.
const STRIPS: i64 = 4;

pub struct Claimer<'a> {
    pub b: &'a Builder<'a>,
    pub places: &'a mut Places,
    /// The places of derivatives that each thread has to itself.
    pub own: Set<Place>,
}

impl<'a> Claimer<'a> {
    fn is_shared(&self, stmt: &Stmt) -> bool {
        stmt.op == Op::Accumulate && stmt.place().is_none_or(|place| !self.own.contains(&place))
    }

    pub fn region(&mut self, nest: Nest, region: Region) -> Region {
        self.b.region(nest, region.params, || {
            // The reverse of a library's call comes with a claim of its own.
            let mut is_claimed = false;
            for stmt in region.body {
                is_claimed ^= matches!(stmt.op, Op::Runtime(Routine::Team(Team::Claim | Team::Unclaim)));
                if is_claimed { self.b.push(stmt) } else { self.stmt(stmt) }
            }
            region.yields
        })
    }

    fn stmt(&mut self, mut stmt: Stmt) {
        let b = self.b;
        let has = |test: &dyn Fn(&Stmt) -> bool| test(&stmt) || stmt.regions.iter().any(|inner| inner.any(&test));
        if !has(&|it| self.is_shared(it)) {
            return b.push(stmt);
        }
        // A thread that holds a claim must not wait for anything else.
        let may_wait = has(&|it| it.op.synchronises() || it.callee().is_some());
        let found = hulls(b, &stmt, &|it| self.is_shared(it));
        let is_foreseen = found.iter().all(|(_, hull)| hull.is_some());
        if may_wait || stmt.op == Op::If || !is_foreseen && self.has_foreseen_parts(&stmt) {
            let nest = Nest::of(stmt.op);
            stmt.regions = stmt.regions.into_iter().map(|inner| self.region(nest, inner)).collect();
            b.push(stmt);
        } else if !is_foreseen {
            let mut alone = Region { body: vec![stmt], ..Region::default() };
            alone.walk_returning(&mut |it| {
                it.op = if self.is_shared(it) { Op::AccumulateAtomically } else { it.op };
                it.pace = Pace::Usual;
            });
            claiming(b, &[], || alone.body.into_iter().for_each(|it| b.push(it)));
        } else if stmt.op == Op::For {
            self.foreseen_loop(stmt);
        } else {
            claiming(b, &ranges(b, found.into_iter().flat_map(|(_, hull)| hull).collect()), || b.push(stmt.clone()));
        }
    }

    /// Whether this is a loop over chunks, or one whose inner loops are worth a claim each.
    fn has_foreseen_parts(&self, stmt: &Stmt) -> bool {
        let mut is_foreseen = stmt.regions[0].any(&|inner| inner.op == Op::For);
        stmt.regions[0].walk(&mut |inner| {
            let is_innermost = super::is_innermost(inner) || inner.op == Op::While;
            is_foreseen &=
                !is_innermost || hulls(self.b, inner, &|it| self.is_shared(it)).iter().all(|(_, hull)| hull.is_some());
        });
        is_foreseen
    }

    fn foreseen_loop(&mut self, mut stmt: Stmt) {
        let (b, buffers) = (self.b, self.privatise(&mut stmt));
        let ends = in_strips(b, &stmt, (b.expr(stmt.args[0]) - 1) / STRIPS + 1, |strip, carried| {
            let mut alone = b.branch(|| strip.run(stmt.regions[0].clone(), carried));
            let mut nest = alone.body.pop().expect("the strip ends with its loop");
            nest.pace = stmt.pace;
            alone.body.into_iter().for_each(|it| b.push(it));
            let found = hulls(b, &nest, &|it| self.is_shared(it));
            let ranges = ranges(b, found.into_iter().map(|(_, hull)| hull.expect("so was the loop's")).collect());
            match ranges.is_empty() {
                true => b.push(nest),
                false => claiming(b, &ranges, || b.push(nest)),
            }
            alone.yields
        });
        b.alias_all(&stmt.results, ends);
        buffers.into_iter().for_each(|buffer| self.merge(buffer));
    }

    /// Gives a buffer to each array that all the iterations of `stmt` add to, and that the loop does not otherwise touch.
    fn privatise(&mut self, stmt: &mut Stmt) -> Vec<Buffer<'a>> {
        let (b, touched) = (self.b, accesses(&stmt.regions[0]).unwrap_or_default());
        let is_sink = |place| touched.get(&place).is_some_and(|all| all.iter().all(|it| it.op == Op::Accumulate));
        let mut groups = indexmap::IndexMap::<(Value, Type), Vec<Hull>>::new();
        for hull in hulls(b, stmt, &|it| self.is_shared(it)).into_iter().filter_map(|(_, hull)| hull) {
            if hull.axes[0].0 == Poly::default() && hull.access.place().is_some_and(is_sink) {
                groups.entry((hull.base, b.ty(hull.access.accessed()))).or_default().push(hull);
            }
        }
        let (mut buffers, mut moves) = (Vec::new(), Map::default());
        for ((base, ty), group) in groups {
            let [low, high] = by_base(b, &group.iter().collect::<Vec<_>>())[0];
            let memory = b.expr(b.allocate(Storage::Heap(Heap::Malloc), (high - low).value));
            require_memory(memory, (high - low).value);
            b.clear(memory.value, (high - low).value);
            let place = self.places.fresh();
            self.own.insert(place);
            let skipped = low - b.cast(Cast::Bits, Type::INDEX, base);
            moves.extend(group.iter().map(|hull| (hull.access.args[0], (base, memory.at(-skipped).value, place))));
            buffers.push(Buffer { memory, target: b.expr(base).at(skipped), range: [low, high], ty });
        }
        let body = stmt.regions.remove(0);
        stmt.regions.push(b.rewrite(Nest::Loop, body, &mut |b, inner| {
            match moves.get(inner.args.first().unwrap_or(&stmt.args[0])).filter(|_| inner.op == Op::Accumulate) {
                Some(&(base, moved, place)) => {
                    let mut polys = Polys::new(b);
                    let offset = polys.of(inner.args[0]).plus(-1, &polys.of(base)).emit(b);
                    b.access(Op::Accumulate, b.offset(moved, offset.value), inner.args[1], Some(place));
                }
                None => b.push(inner),
            }
        }));
        buffers
    }

    /// The gaps between the elements that were added to may hold anything, and stay as they are.
    fn merge(&self, Buffer { memory, target, range, ty }: Buffer) {
        let b = self.b;
        b.fast.set(FastMath::DERIVATIVE);
        claiming(b, &[range], || {
            b.each(((range[1] - range[0]) / ty.bytes()).value, |index| {
                let offset = b.expr(index) * ty.bytes();
                let term = memory.at(offset).load(ty);
                term.differs(0.0).then(|| b.access(Op::Accumulate, target.at(offset).value, term.value, None));
            });
        });
        b.emit(Op::Free(Heap::Malloc), &[memory.value], &[]);
    }
}

/// What to claim for some accesses. Those far apart in one array, as in two of its columns, get a range each: one around
/// both would take in the other threads' parts too.
fn ranges<'a>(b: &'a Builder<'a>, hulls: Vec<Hull>) -> Vec<[Expr<'a>; 2]> {
    const NEAR_BYTES: i64 = 256;
    /// Each range is compared with each of every other thread's.
    const MOST_RANGES: usize = 32;
    let mut groups: Vec<Vec<&Hull>> = Vec::new();
    for hull in &hulls {
        let distance = |other: &Hull| other.start.distance(&hull.start);
        match groups.iter_mut().find(|group| distance(group[0]).is_some_and(|it| it.abs() < NEAR_BYTES)) {
            Some(group) => group.push(hull),
            None => groups.push(vec![hull]),
        }
    }
    if groups.len() > MOST_RANGES {
        groups = vec![groups.concat()];
    }
    groups.iter().flat_map(|group| by_base(b, group)).collect()
}

struct Buffer<'a> {
    memory: Expr<'a>,
    target: Expr<'a>,
    range: [Expr<'a>; 2],
    ty: Type,
}
