//! The linear steps that rules are made of. Each emits itself or its transpose, and is left out if a shadow that it
//! needs does not exist.

use super::kernels::{self, Kernels, Pivots, vector};
use super::matrix::{Matrix, each_block, each_in};
use crate::ir::*;

/// What the steps of one linear map have in common.
#[derive(Clone, Copy)]
pub struct Sweep<'a> {
    pub kernels: Kernels<'a>,
    pub is_transposed: bool,
    /// An outer hook will differentiate the steps, so a zero may have a derivative and no work can be skipped for it.
    pub is_nested: bool,
}

/// Collects steps, to emit them in the order of the sweep. What is emitted meanwhile comes before them all.
pub struct Steps<'a> {
    pub sweep: Sweep<'a>,
    pending: Vec<Box<dyn FnOnce() + 'a>>,
    temporaries: Vec<Matrix<'a>>,
}

impl<'a> Sweep<'a> {
    pub fn run(self, describe: impl FnOnce(&mut Steps<'a>)) {
        let mut steps = Steps { sweep: self, pending: Vec::new(), temporaries: Vec::new() };
        describe(&mut steps);
        if self.is_transposed {
            steps.pending.reverse();
        }
        steps.pending.into_iter().for_each(|emit| emit());
        steps.temporaries.into_iter().for_each(|matrix| self.kernels.release(matrix));
    }

    fn directed(self, known: Matrix<'a>) -> Matrix<'a> {
        if self.is_transposed { known.transposed() } else { known }
    }
}

impl<'a> Steps<'a> {
    pub fn push(&mut self, condition: Expr<'a>, emit: impl FnOnce(Sweep<'a>) + 'a) {
        let sweep = self.sweep;
        self.pending.push(Box::new(move || condition.then(|| emit(sweep))));
    }

    /// A step that adds something of `source` to `target`. In its transpose they change places.
    fn flow(&mut self, target: Matrix<'a>, source: Matrix<'a>, emit: impl FnOnce(Sweep<'a>, [Matrix<'a>; 2]) + 'a) {
        let ends = if self.sweep.is_transposed { [source, target] } else { [target, source] };
        self.push(target.exists & source.exists, move |sweep| match ends[0].is_shared {
            true => claiming(sweep.kernels.b, &[ends[0].extent()], || emit(sweep, ends)),
            false => emit(sweep, ends),
        });
    }

    pub fn when(&mut self, condition: Expr<'a>, describe: impl FnOnce(&mut Steps<'a>) + 'a) {
        self.push(condition, |sweep| sweep.run(describe));
    }

    /// Repeats steps for each range of a few columns, as a blocked factorisation does to leave most work to `gemm`.
    pub fn by_blocks(&mut self, order: Expr<'a>, describe: impl FnOnce(&mut Steps<'a>, [Expr<'a>; 2]) + 'a) {
        self.push(order.greater(0), move |sweep| {
            each_block(order, sweep.is_transposed, |range| sweep.run(|steps| describe(steps, range)));
        });
    }

    /// Repeats steps for each number below `count`.
    pub fn each(&mut self, count: Expr<'a>, describe: impl FnOnce(&mut Steps<'a>, Expr<'a>) + 'a) {
        self.push(count.greater(0), move |sweep| {
            each_in([count.like(0), count], |turn| {
                sweep.run(|steps| describe(steps, if sweep.is_transposed { count - 1 - turn } else { turn }));
            });
        });
    }

    /// Steps that touch no shadows but `targets`, and so can be skipped if those are zero.
    pub fn unless_zero<const N: usize>(
        &mut self,
        targets: [Matrix<'a>; N],
        describe: impl FnOnce(&mut Steps<'a>) + 'a,
    ) {
        let [no, yes] = [false, true].map(|truth| targets[0].truth(truth));
        self.push(targets.iter().fold(no, |any, it| any | it.exists), move |sweep| {
            if sweep.is_nested {
                return sweep.run(describe);
            }
            let found = sweep.kernels.slot(no);
            for it in targets {
                it.exists.then(|| it.each(|row, column| it.get(row, column).differs(0.0).then(|| found.store(yes))));
            }
            found.load(Type::BOOL).then(|| sweep.run(describe));
        });
    }

    /// A whole matrix with the shape of `model`, which lasts as long as these steps.
    pub fn known(&mut self, model: Matrix<'a>, element: impl Fn(Expr<'a>, Expr<'a>) -> Expr<'a>) -> Matrix<'a> {
        let matrix = self.sweep.kernels.allocate(model);
        matrix.fill(element);
        self.temporaries.push(matrix);
        matrix
    }

    pub fn zeros(&mut self, model: Matrix<'a>) -> Matrix<'a> {
        self.known(model, |_, _| model.number(0.0))
    }

    pub fn copy_of(&mut self, model: Matrix<'a>) -> Matrix<'a> {
        self.known(model, |row, column| model.get(row, column))
    }

    /// `target *= factor`. A factor of zero clears it, whatever it held.
    pub fn scale(&mut self, target: Matrix<'a>, factor: Expr<'a>) {
        if factor.builder.as_float(factor.value) != Some(1.0) {
            let scaled = move |row, column| target.get(row, column).apply(Op::Scale, &[factor.value]);
            self.push(target.exists, move |_| target.fill(scaled));
        }
    }

    pub fn clear(&mut self, target: Matrix<'a>) {
        self.scale(target, target.number(0.0));
    }

    /// Adds `source` to the part of `target` that is used, each element times its weight.
    pub fn weigh(
        &mut self,
        target: Matrix<'a>,
        source: Matrix<'a>,
        weight: impl Fn(Expr<'a>, Expr<'a>) -> Expr<'a> + 'a,
    ) {
        let source = Matrix { triangle: target.triangle, ..source };
        self.flow(target, source, move |_, [to, from]| kernels::add(to, from, weight));
    }

    pub fn add(&mut self, target: Matrix<'a>, source: Matrix<'a>) {
        self.weigh(target, source, move |_, _| target.number(1.0));
    }

    /// `target += known * scalar`, for the shadow of a scalar.
    pub fn add_multiple(&mut self, target: Matrix<'a>, known: Matrix<'a>, scalar: Matrix<'a>) {
        match target.is_vector() {
            true => self.left_product(target.whole(), known.number(1.0), known.whole(), scalar),
            false => self.weigh(target, scalar.spread(target), move |row, column| known.get(row, column)),
        }
    }

    /// `target += factor * known * source`
    pub fn left_product(&mut self, target: Matrix<'a>, factor: Expr<'a>, known: Matrix<'a>, source: Matrix<'a>) {
        if source.is_symmetric {
            self.left_product(target, factor, known, Matrix { is_symmetric: false, ..source });
            return self.left_product(target, factor, known, source.strict().transposed());
        }
        self.flow(target, source, move |it, [to, from]| it.kernels.multiply(to, factor, it.directed(known), from));
    }

    /// `target += factor * source * known`
    pub fn right_product(&mut self, target: Matrix<'a>, factor: Expr<'a>, source: Matrix<'a>, known: Matrix<'a>) {
        self.left_product(target.transposed(), factor, known.transposed(), source.transposed());
    }

    /// `target = triangle * target`
    pub fn multiply(&mut self, target: Matrix<'a>, triangle: Matrix<'a>) {
        self.push(target.exists, move |it| it.kernels.triangular(target, it.directed(triangle), false));
    }

    /// `target = inverse(triangle) * target`
    pub fn solve(&mut self, target: Matrix<'a>, triangle: Matrix<'a>) {
        self.push(target.exists, move |it| it.kernels.triangular(target, it.directed(triangle), true));
    }

    pub fn permute(&mut self, target: Matrix<'a>, pivots: Pivots<'a>) {
        self.push(target.exists, move |it| pivots.apply(target, it.is_transposed));
    }

    pub fn unpermute(&mut self, target: Matrix<'a>, pivots: Pivots<'a>) {
        self.push(target.exists, move |it| pivots.apply(target, !it.is_transposed));
    }

    pub fn swap(&mut self, x: Matrix<'a>, y: Matrix<'a>) {
        self.flow(x, y, move |it, _| _ = it.kernels.call("swap", &[&[x.rows], &vector(x), &vector(y)]));
    }

    /// `target = source`, for vectors. They may overlap, as when a program shifts an array.
    pub fn copy(&mut self, target: Matrix<'a>, source: Matrix<'a>) {
        self.when(!source.exists, move |steps| steps.clear(target));
        self.flow(target, source, move |sweep, _| {
            if !sweep.is_transposed {
                sweep.kernels.call("copy", &[&[target.rows], &vector(source), &vector(target)]);
                return;
            }
            let zero = target.rows.like(0);
            each_in([zero, target.rows], |turn| {
                let row = target.rows - 1 - turn;
                let adjoint = target.get(row, zero);
                target.at(row, zero).store(adjoint.like(0.0));
                source.at(row, zero).store(source.get(row, zero) + adjoint);
            });
        });
    }

    /// For a result that has no derivative: all of `target` becomes NaN, unless all of it is zero.
    pub fn poison(&mut self, target: Matrix<'a>) {
        let total = Matrix::scalar(self.sweep.kernels.slot(target.number(0.0)), target.ty).spread(target);
        self.weigh(total, target, move |_, _| target.number(f64::NAN));
        self.add(target, total);
    }
}
