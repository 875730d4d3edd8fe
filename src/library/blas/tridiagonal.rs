//! `gtsv` as loops, which are differentiated like the user's own.
//!
//! The routine destroys the matrix and keeps no multipliers, so a rule would have to copy the one and repeat the
//! elimination. And it is a scalar recurrence, which no library makes faster.

use super::matrix::{Matrix, each_in};
use crate::ir::*;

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
        let swaps = test(FloatTest::LESS, main.call("fabs"), lower.call("fabs"));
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
