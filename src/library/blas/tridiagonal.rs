//! `gtsv`, which destroys its matrix and keeps no multipliers, so that its rule must eliminate again.
//!
//! That beats a tape of the elimination. But a tangent is cheaper beside the primal, as both wait for one chain of
//! divisions. So forward mode gets the routine as loops, which are differentiated like the user's own.

use super::Call;
use super::kernels::array;
use super::lapack::solutions;
use super::matrix::{Matrix, each_in};
use super::steps::Steps;
use crate::ir::*;

pub(super) fn gtsv(call: &Call) {
    let (n, info, [x, dx]) = (call.size("n"), call.info(), solutions(call));
    let duals = [("x", 1), ("y", 0), ("w", 1)].map(|(name, shortfall)| call.vector(name, (n - shortfall).max(0)));
    let [bands, dbands] = [0, 1].map(|side| duals.map(|it| it[side]));
    call.after(|steps| {
        steps.when(info.equals(0) & dx.exists, move |steps| {
            // The first row and column of each band.
            for (dband, [row, column]) in dbands.into_iter().zip([[1, 0], [0, 0], [0, 1]]) {
                let [target, x] = [(dx, row), (x, column)].map(|(it, at)| it.rows_in([n.like(at), dband.rows + at]));
                steps.weigh(target, dband.spread(target.transposed()).transposed(), move |i, j| -x.get(i, j));
            }
            solve_again(steps, bands, dx);
        });
        // The last pivot divides nothing in the matrix.
        let is_smooth = info.equals(0) | info.equals(n);
        steps.when(is_smooth, move |steps| steps.unless_zero(dbands, move |steps| factor(steps, bands, dbands)));
        steps.when(!is_smooth, move |steps| dbands.into_iter().for_each(|it| steps.poison(it)));
        steps.when(info.differs(0), move |steps| steps.poison(dx));
    });
}

/// `target = inverse(bands) * target`
fn solve_again<'a>(steps: &mut Steps<'a>, bands: [Matrix<'a>; 3], target: Matrix<'a>) {
    let mut copies = bands.map(|it| steps.copy_of(it).origin);
    steps.push(target.exists, move |sweep| {
        if sweep.is_transposed {
            copies.reverse();
        }
        let info = sweep.kernels.slot(target.rows.like(0));
        sweep.kernels.call("gtsv", &[&[target.rows, target.columns], &copies, &array(target), &[info]]);
        // Rounding can make only the transpose singular.
        info.load(Type::I32).differs(0).then(|| target.fill(|_, _| target.number(f64::NAN)));
    });
}

/// From the tangents of the bands to those of what the elimination leaves in them.
fn factor<'a>(steps: &mut Steps<'a>, bands: [Matrix<'a>; 3], [dlower, dmain, dupper]: [Matrix<'a>; 3]) {
    let (main, zero) = (bands[MAIN], bands[MAIN].rows.like(0));
    let system = System { bands: bands.map(|it| steps.copy_of(it).origin), sides: Matrix { columns: zero, ..main } };
    // Each element of the diagonal as it is when its row's turn comes.
    let candidates = steps.known(bands[LOWER], |row, _| {
        let candidate = system.get(MAIN, row);
        system.eliminate(row);
        candidate
    });
    steps.each(main.rows - 1, move |steps, row| {
        let (candidate, below) = (candidates.get(row, zero), bands[LOWER].get(row, zero));
        let (swaps, pivot) = (must_swap(candidate, below), system.get(MAIN, row));
        let (multiplier, has_third) = (candidate.only_if(swaps, below) / pivot, row.less(main.rows - 2));
        let element =
            |band: Matrix<'a>, row| Matrix { exists: band.exists, ..Matrix::scalar(band.at(row, zero), band.ty) };
        let third = |it: Matrix<'a>| Matrix { exists: it.exists & has_third, ..it };
        let [cleared, filled] = [(); 2].map(|()| Matrix::scalar(steps.sweep.kernels.slot(main.number(0.0)), main.ty));
        let this = [element(dmain, row), element(dupper, row), third(filled)];
        let next = [cleared, element(dmain, row + 1), third(element(dupper, row + 1))];
        steps.add(cleared, element(dlower, row));
        steps.when(swaps, move |steps| this.into_iter().zip(next).for_each(|(this, next)| steps.swap(this, next)));
        for (this, next) in this.into_iter().zip(next) {
            steps.weigh(next, this, move |_, _| -multiplier);
        }
        // What is left below the pivot is the pivot times the tangent of the multiplier.
        for (next, band) in [(next[1], UPPER), (next[2], LOWER)] {
            steps.weigh(next, cleared, move |_, _| -system.get(band, row) / pivot);
        }
        steps.clear(third(element(dlower, row)));
        steps.add(element(dlower, row), this[2]);
    });
}

fn must_swap<'a>(main: Expr<'a>, lower: Expr<'a>) -> Expr<'a> {
    test(FloatTest::LESS, main.call("fabs"), lower.call("fabs"))
}

/// Emits Gaussian elimination with partial pivoting, and leaves every argument as LAPACK documents.
///
/// `check` must call the routine with the order that it is given. That reports illegal arguments, and sets all of `info`.
pub fn solve(b: &Builder, ty: Type, args: &[Value], check: impl FnOnce(Value) -> Vec<Value>) -> Vec<Value> {
    let args: Vec<Expr> = args.iter().map(|&arg| b.expr(arg)).collect();
    let [n, count, step] = [0, 1, 6].map(|index| args[index].load(Type::I32).resize(Type::INDEX));
    let is_legal = !n.min(count).less(0) & !step.less(n.max(1));
    let order = b.expr(b.at_level(0, || b.allocate(Storage::Stack, b.index(8))));
    order.store(n.only_if(!is_legal, 0));
    let results = check(order.value);
    (is_legal & n.greater(0)).then(|| {
        let system = System { bands: [args[2], args[3], args[4]], sides: Matrix::new(args[5], ty, [n, count], step) };
        let fault = b.repeat((n - 1).value, &[b.index(0)], |row, fault| {
            b.either(b.expr(fault[0]).equals(0).value, || vec![system.eliminate(b.expr(row))], || fault.to_vec())
        })[0];
        let is_last_zero = test(FloatTest::EQUAL, system.get(MAIN, n - 1), system.sides.number(0.0));
        let fault = n.only_if(b.expr(fault).equals(0) & is_last_zero, fault);
        fault.differs(0).then(|| args[7].store(fault.resize(Type::I32)));
        fault.equals(0).then(|| each_in([n.like(0), count], |column| system.substitute(column)));
    });
    results
}

// The bands. The lower one becomes the second above the diagonal.
const LOWER: usize = 0;
const MAIN: usize = 1;
const UPPER: usize = 2;

#[derive(Clone, Copy)]
struct System<'a> {
    bands: [Expr<'a>; 3],
    sides: Matrix<'a>,
}

impl<'a> System<'a> {
    fn at(self, band: usize, row: Expr<'a>) -> Expr<'a> {
        self.bands[band].at(row * self.sides.ty.bytes())
    }

    fn get(self, band: usize, row: Expr<'a>) -> Expr<'a> {
        self.at(band, row).load(self.sides.ty)
    }

    /// Clears the element below the diagonal in `row`. Returns the row's number if it has no pivot, or else zero.
    fn eliminate(self, row: Expr<'a>) -> Value {
        let (sides, next, zero) = (self.sides, row + 1, self.sides.number(0.0));
        let [lower, main, upper] = [LOWER, MAIN, UPPER].map(|band| self.get(band, row));
        let swaps = must_swap(main, lower);
        let order = |this: Expr<'a>, below: Expr<'a>| (below.only_if(swaps, this), this.only_if(swaps, below));
        let (pivot, cleared) = order(main, lower);
        let is_singular = test(FloatTest::EQUAL, pivot, zero);
        (!is_singular).then(|| {
            let factor = cleared / pivot;
            let reduce = |[first, second]: [Expr<'a>; 2], (kept, other): (Expr<'a>, Expr<'a>)| {
                first.store(kept);
                second.store(other - factor * kept);
            };
            self.at(MAIN, row).store(pivot);
            reduce([self.at(UPPER, row), self.at(MAIN, next)], order(upper, self.get(MAIN, next)));
            next.less(sides.rows - 1)
                .then(|| reduce([self.at(LOWER, row), self.at(UPPER, next)], order(zero, self.get(UPPER, next))));
            each_in([row.like(0), sides.columns], |column| {
                let pair = order(sides.get(row, column), sides.get(next, column));
                reduce([row, next].map(|it| sides.at(it, column)), pair);
            });
        });
        next.only_if(is_singular, 0).value
    }

    fn substitute(self, column: Expr<'a>) {
        let (b, sides, zero) = (column.builder, self.sides, self.sides.number(0.0).value);
        b.repeat(sides.rows.value, &[zero; 2], |turn, later| {
            let row = sides.rows - 1 - turn;
            let term = |band, distance: i64| {
                let product = || vec![(self.get(band, row) * later[distance as usize]).value];
                b.either(b.expr(turn).greater(distance).value, product, || vec![zero])[0]
            };
            let x = (sides.get(row, column) - term(UPPER, 0) - term(LOWER, 1)) / self.get(MAIN, row);
            sides.at(row, column).store(x);
            vec![x.value, later[0]]
        });
    }
}

/// A comparison that decides the course of the primal.
fn test<'a>(test: FloatTest, left: Expr<'a>, right: Expr<'a>) -> Expr<'a> {
    left.like(left.builder.pure(Op::FloatTest(test), Type::BOOL, &[left.value, right.value]))
}
