//! Gives an innermost loop a fast version, for when its arrays turn out to be contiguous and apart.
//!
//! C's arguments, Fortran's pointers and two sections of one array may overlap for all that the analysis knows, and a
//! descriptor's stride is only a number. LLVM's own checks give up at a few arrays, and come too late for `accumulate`.

use std::rc::Rc;

use super::dependence::{Stream, commutes, streams};
use super::{accumulate, ascend, dependence};
use crate::analysis::places::Places;
use crate::ir::*;

const MOST_CHECKS: usize = 256;

pub fn version(b: &Builder, places: &mut Places, stmt: Stmt) {
    let Some(strides) = unit_strides(b, &stmt) else { return b.push(stmt) };
    let mut dense = strides.iter().map(|&(stride, bytes)| (stride, b.index(bytes))).collect();
    let mut fast = b.branch(|| b.duplicate(stmt.clone(), &mut dense));
    let mut bundles = Bundles::default();
    let is_gain = streams(b, &fast.body[0]).is_some_and(|groups| groups.into_iter().all(|it| bundles.add(it)));
    if !is_gain || strides.is_empty() && bundles.all.is_empty() {
        return b.push(stmt);
    }
    let is_dense =
        strides.iter().fold(b.expr(b.bool(true)), |all, &(stride, bytes)| all & b.expr(stride).equals(bytes));
    let is_fit = is_dense & bundles.are_apart(b.expr(stmt.args[0]));

    // The bundles have places of their own only for now: outside the loop they may overlap after all.
    let own: Vec<Place> = bundles.all.iter().map(|_| places.fresh()).collect();
    let (mut polys, mut shared) = (Polys::new(b), Map::default());
    relabel(&mut fast, |access, place| {
        let index = bundles.find(place, &polys.of(access.args[0]))?;
        shared.insert(own[index], place);
        Some(own[index])
    });
    for mut pass in [ascend::ascend, accumulate::combine, dependence::mark_parallel] {
        fast = b.rewrite(Nest::Branch, fast, &mut pass);
    }
    relabel(&mut fast, |_, place| shared.get(&place).copied());

    let slow = b.branch(|| b.duplicate(Stmt { pace: Pace::Scalar, ..stmt.clone() }, &mut Map::default()));
    b.alias_all(&stmt.results, b.join(is_fit.value, fast, slow));
}

/// The strides in bytes that a loop steps by, each with the value that it has if its array is contiguous.
fn unit_strides(values: &Values, stmt: &Stmt) -> Option<Vec<(Value, i64)>> {
    (stmt.pace == Pace::Usual).then_some(())?;
    let stride = |stream: &Stream| match stream.stride.as_ref()?.variable_terms().collect::<Vec<_>>()[..] {
        [(product, factor)] if product.len() == 1 && factor.abs() == 1 => Some((product[0], stream.bytes)),
        _ => None,
    };
    let mut strides: Vec<(Value, i64)> = streams(values, stmt)?.iter().flatten().filter_map(stride).collect();
    strides.sort();
    strides.dedup_by_key(|&mut (stride, _)| stride);
    Some(strides)
}

fn relabel(region: &mut Region, mut label: impl FnMut(&Stmt, Place) -> Option<Place>) {
    region.walk_returning(&mut |stmt| {
        if let Some(place) = stmt.place().and_then(|place| label(stmt, place)) {
            stmt.places = Some(Rc::from([place]));
        }
    });
}

/// The streams of the places that need checks, in bundles that stay a whole number of steps apart.
#[derive(Default)]
struct Bundles {
    all: Vec<Vec<Stream>>,
    /// The bundles that must not meet.
    pairs: Vec<(usize, usize)>,
}

impl Bundles {
    /// Takes the streams of one place. Returns whether the iterations can then go in any order.
    fn add(&mut self, group: Vec<Stream>) -> bool {
        if commutes(&group) {
            return true;
        }
        let first = self.all.len();
        for stream in group {
            if stream.step.is_none() {
                return false;
            }
            match self.find(stream.place, &stream.address) {
                Some(index) => self.all[index].push(stream),
                None => self.all.push(vec![stream]),
            }
        }
        for (left, right) in (first..self.all.len()).flat_map(|right| (first..right).map(move |left| (left, right))) {
            let both = || self.all[left].iter().chain(&self.all[right]);
            let may_meet = both().all(|stream| stream.op == Op::Load) || both().all(Stream::is_dense_sum);
            match self.all[right][0].address.distance(&self.all[left][0].address) {
                _ if may_meet => {}
                Some(gap) if interleave(&self.all[left], &self.all[right], gap) => {}
                Some(_) => return false,
                None => self.pairs.push((left, right)),
            }
        }
        self.pairs.len() <= MOST_CHECKS && self.all[first..].iter().all(|bundle| commutes(bundle))
    }

    fn find(&self, place: Place, address: &Poly) -> Option<usize> {
        let is_in_step = |first: &Stream, gap: i64| first.step.is_some_and(|step| step == 0 || gap % step == 0);
        let fits = |first: &Stream| {
            first.place == place && first.address.distance(address).is_some_and(|gap| is_in_step(first, gap))
        };
        self.all.iter().position(|bundle| fits(&bundle[0]))
    }

    /// Counters that two bundles share cancel, so most of these tests leave the outer loops.
    fn are_apart<'a>(&self, trips: Expr<'a>) -> Expr<'a> {
        let b = trips.builder;
        self.pairs.iter().fold(b.expr(b.bool(true)), |all, &(left, right)| {
            let (left, right) = (&self.all[left], &self.all[right]);
            let start = |bundle: &[Stream]| bundle[0].start.clone().expect("a bundle is affine");
            let gap = start(right).plus(-1, &start(left)).emit(b);
            let ([low, high], [other_low, other_high]) = (extent(left, trips), extent(right, trips));
            all & !((gap + other_low).less(high) & (gap + other_high).greater(low))
        })
    }
}

/// Whether two bundles `gap` bytes apart step over each other's elements, as the fields of records do.
fn interleave(left: &[Stream], right: &[Stream], gap: i64) -> bool {
    let (step, widest) =
        (left[0].step.unwrap_or(0).abs(), |it: &[Stream]| it.iter().map(|it| it.bytes).max().unwrap_or(0));
    gap.checked_rem_euclid(step).is_some_and(|offset| (widest(left)..=step - widest(right)).contains(&offset))
}

/// The bytes that a bundle covers, from the first address of its first stream.
fn extent<'a>(bundle: &[Stream], trips: Expr<'a>) -> [Expr<'a>; 2] {
    let (step, (low, high)) = (bundle[0].step.unwrap_or(0), dependence::span(bundle).unwrap_or_default());
    [(trips - 1) * step.min(0) + low, (trips - 1) * step.max(0) + high]
}
