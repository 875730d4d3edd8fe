//! The rules of LAPACK. A name that starts with `d` is a shadow.

use super::Call;
use super::call::Dual;
use super::kernels::{Pivots, array, uplo};
use super::matrix::Matrix;
use super::routines::{routines, trsm};
use super::signature::Routine;
use super::steps::Steps;
use super::tridiagonal::gtsv;
use crate::ir::*;

pub(super) const ROUTINES: &[Routine] = routines! {
    "getrf m n ~a lda =ipiv info" => getrf,
    "getrs trans n nrhs a lda ipiv +b ldb info" => getrs,
    "getri n ~a lda ipiv ?work lwork info" => getri,
    "gesv n nrhs ~a lda =ipiv +b ldb info" => gesv,
    "potrf uplo n ~a lda info" => potrf,
    "potrs uplo n nrhs a lda +b ldb info" => potrs,
    "posv uplo n nrhs ~a lda +b ldb info" => posv,
    "trtrs uplo trans diag m n a lda +b ldb info" => trsm,
    "syev jobz uplo n ~a lda =w ?work lwork info" => syev,
    "syevd jobz uplo n ~a lda =w ?work lwork ?iwork liwork info" => syev,
    "gtsv n nrhs !x !y !w +b ldb info" => gtsv,
};

fn getrf(call: &Call) {
    let ([m, n], info) = (["m", "n"].map(|name| call.size(name)), call.info());
    let (a, pivots) = (call.matrix("a", [m, n]), call.pivots(m.min(n)));
    call.after(|steps| lu(steps, a, pivots, info));
}

fn getrs(call: &Call) {
    let (n, trans) = (call.size("n"), call.option("trans"));
    let (a, [x, dx], pivots) = (call.oriented("a", [n; 2], trans), solutions(call), call.pivots(n));
    call.after(|steps| {
        let factors = [[a[0].truth(false), !trans], [a[0].truth(true), trans]];
        let factors = factors.map(|[is_upper, is_strict]| a.map(|it| it.part(is_upper, is_strict)));
        let needs_order = trans & a[1].exists;
        let permuted = if needs_order.value == x.truth(false).value { x } else { steps.copy_of(x) };
        needs_order.then(|| pivots.apply(permuted, false));
        steps.when(!trans, move |steps| steps.permute(dx, pivots));
        substitute(steps, factors, [permuted, dx]);
        steps.when(trans, move |steps| steps.unpermute(dx, pivots));
    });
}

fn getri(call: &Call) {
    let (n, info) = (call.size("n"), call.info());
    let ([a, da], pivots) = (call.matrix("a", [n; 2]), call.pivots(n));
    workspace(call);
    call.before(|steps| {
        // The tangent of the matrix that was factored.
        combine(steps, da, a.lower().strict(), a.upper(), Matrix::upper);
        steps.unpermute(da, pivots);
    });
    call.after(|steps| {
        steps.when(info.equals(0) & da.exists, move |steps| {
            let product = steps.zeros(a);
            steps.left_product(product, a.number(1.0), a, da);
            steps.clear(da);
            steps.right_product(da, a.number(-1.0), product, a);
        });
        steps.when(info.differs(0), move |steps| steps.poison(da));
    });
}

fn gesv(call: &Call) {
    let (n, info, [x, dx]) = (call.size("n"), call.info(), solutions(call));
    // With nothing to solve, some libraries factor the matrix and others do not.
    let is_factored = x.columns.greater(0);
    let (factors @ [a, da], pivots) = (call.matrix("a", [n; 2]), call.pivots(n.only_if(is_factored, 0)));
    call.after(|steps| {
        steps.when(info.equals(0), move |steps| {
            steps.right_product(dx, a.number(-1.0), da, x);
            steps.permute(dx, pivots);
            steps.solve(dx, a.lower().strict());
            steps.solve(dx, a.upper());
        });
        lu(steps, factors, pivots, info.only_if(is_factored, 1));
    });
}

fn potrf(call: &Call) {
    let (l, info) = (lower_factor(call), call.info());
    call.after(|steps| cholesky(steps, l, info));
}

fn potrs(call: &Call) {
    let (l, x) = (lower_factor(call), solutions(call));
    call.after(|steps| substitute(steps, [l, l.map(Matrix::transposed)], x));
}

fn posv(call: &Call) {
    let (factor @ [l, da], [x, dx], info) = (lower_factor(call), solutions(call), call.info());
    call.after(|steps| {
        steps.when(info.equals(0), move |steps| {
            steps.right_product(dx, l.number(-1.0), da.symmetric(), x);
            steps.solve(dx, l);
            steps.solve(dx, l.transposed());
        });
        cholesky(steps, factor, info);
    });
}

fn syev(call: &Call) {
    let (n, has_vectors) = (call.size("n"), call.option("jobz"));
    let ([a, da], [w, dw]) = (call.triangle("a", n), call.vector("w", n));
    call.require(call.integer("liwork").greater(0));
    workspace(call);
    call.before(|steps| {
        steps.when(!has_vectors, move |steps| {
            steps.clear(dw);
            steps.when(da.exists & dw.exists, move |steps| {
                let vectors = eigenvectors(steps, a);
                eigenvalues(steps, vectors, da, dw);
            });
            steps.clear(da);
        });
    });
    call.after(|steps| {
        steps.when(has_vectors, move |steps| steps.clear(dw));
        steps.when(has_vectors & da.exists, move |steps| {
            let (vectors, zero) = (a.whole(), n.like(0));
            let (image, [coupling, turn]) = (eigenvalues(steps, vectors, da, dw), [(); 2].map(|()| steps.zeros(a)));
            steps.left_product(coupling, a.number(1.0), vectors.transposed(), image);
            // Between equal eigenvalues the weight is infinite, which harms only those who use their vectors.
            let weight = move |i: _, j| (1.0 / (w.get(j, zero) - w.get(i, zero))).only_if(Expr::differs(i, j), 0.0);
            steps.weigh(turn, coupling, weight);
            steps.clear(da.whole());
            steps.left_product(da.whole(), a.number(1.0), vectors, turn);
        });
    });
}

pub(super) fn solutions<'a>(call: &Call<'a>) -> Dual<'a> {
    call.matrix("b", [call.size("n"), call.size("nrhs")])
}

fn lower_factor<'a>(call: &Call<'a>) -> Dual<'a> {
    call.triangle("a", call.size("n")).map(|it| it.transposed_if(call.option("uplo")))
}

/// What is left in the workspace has no derivative. A query for its size computes nothing.
fn workspace(call: &Call) {
    let [_, dwork] = call.vector("work", call.integer("lwork"));
    call.require(dwork.rows.greater(0));
    call.after(|steps| steps.clear(dwork));
}

/// The solution `x` of `first * second * x = b`, for two triangles.
fn substitute<'a>(steps: &mut Steps<'a>, [[first, dfirst], [second, dsecond]]: [Dual<'a>; 2], [x, dx]: Dual<'a>) {
    steps.when(dfirst.exists & dx.exists, move |steps| {
        let between = steps.copy_of(x);
        steps.sweep.kernels.triangular(between, second, false);
        steps.right_product(dx, x.number(-1.0), dfirst, between);
    });
    steps.solve(dx, first);
    steps.right_product(dx, x.number(-1.0), dsecond, x);
    steps.solve(dx, second);
}

/// From the tangent of a matrix to those of its LU factors.
fn lu<'a>(steps: &mut Steps<'a>, [a, da]: Dual<'a>, pivots: Pivots<'a>, info: Expr<'a>) {
    // The last row divides nothing, so the factors have a derivative even if its pivot is zero.
    let order = (a.rows - 1).min(a.columns).max(0);
    let is_smooth = info.equals(0) | info.greater(order);
    steps.when(!is_smooth, move |steps| steps.poison(da));
    steps.when(is_smooth, move |steps| {
        steps.unless_zero([da], move |steps| {
            steps.permute(da, pivots);
            steps.by_blocks(order, move |steps, range| {
                let [[[corner, right], [below, _]], [[dcorner, dright], [dbelow, drest]]] =
                    [a, da].map(|it| quarters(it, range));
                let (l, u, minus) = (corner.lower().strict(), corner.upper(), a.number(-1.0));
                steps.solve(dcorner, l);
                steps.solve(dcorner.transposed(), u.transposed());
                combine(steps, dcorner, l, u, |it| it.lower().strict());
                steps.right_product(dright, minus, dcorner.lower().strict(), right);
                steps.solve(dright, l);
                steps.left_product(dbelow, minus, below, dcorner.upper());
                steps.solve(dbelow.transposed(), u.transposed());
                steps.right_product(drest, minus, dbelow, right);
                steps.left_product(drest, minus, below, dright);
            });
        });
    });
}

/// A block on the diagonal and what is to its right, then what is below it and the rest.
fn quarters<'a>(whole: Matrix<'a>, range @ [_, end]: [Expr<'a>; 2]) -> [[Matrix<'a>; 2]; 2] {
    let halves = [range, [end, whole.rows]].map(|rows| whole.rows_in(rows));
    halves.map(|half| [range, [end, whole.columns]].map(|columns| half.columns_in(columns)))
}

/// `target = l * part(target) + (target - part(target)) * u`
fn combine<'a>(
    steps: &mut Steps<'a>,
    target: Matrix<'a>,
    l: Matrix<'a>,
    u: Matrix<'a>,
    part: fn(Matrix<'a>) -> Matrix<'a>,
) {
    steps.when(target.exists, move |steps| {
        let taken = steps.zeros(target);
        steps.add(part(taken), target);
        steps.clear(part(target));
        steps.multiply(taken, l);
        steps.multiply(target.transposed(), u.transposed());
        steps.add(target, taken);
    });
}

/// From the tangent of a symmetric matrix to that of its Cholesky factor.
fn cholesky<'a>(steps: &mut Steps<'a>, [l, dl]: Dual<'a>, info: Expr<'a>) {
    steps.when(info.differs(0), move |steps| steps.poison(dl));
    steps.when(info.equals(0), move |steps| {
        steps.unless_zero([dl], move |steps| {
            steps.by_blocks(l.rows, move |steps, range| {
                let [[[corner, _], [below, _]], [[dcorner, _], [dbelow, drest]]] =
                    [l, dl].map(|it| quarters(it, range));
                let ([corner, dcorner], minus) = ([corner, dcorner].map(Matrix::lower), l.number(-1.0));
                let inner = steps.zeros(dcorner);
                steps.add(inner.lower(), dcorner);
                steps.add(inner.upper().strict(), dcorner.transposed());
                steps.solve(inner, corner);
                steps.solve(inner.transposed(), corner);
                steps.clear(inner.upper().strict());
                steps.scale(inner.diagonal(), l.number(0.5));
                steps.multiply(inner, corner);
                steps.clear(dcorner);
                steps.add(dcorner, inner);
                steps.left_product(dbelow, minus, below, inner.transposed());
                steps.solve(dbelow.transposed(), corner);
                steps.right_product(drest.lower(), minus, dbelow, below.transposed());
                steps.left_product(drest.lower(), minus, below, dbelow.transposed());
            });
        });
    });
}

/// Computes the eigenvectors that the user did not ask for.
fn eigenvectors<'a>(steps: &mut Steps<'a>, a: Matrix<'a>) -> Matrix<'a> {
    let (kernels, vectors, n) = (steps.sweep.kernels, steps.copy_of(a), a.rows);
    let [real_length, integer_length] = [(n * 2 + 6) * n + 1, n * 5 + 3];
    // Two floats have room for an integer of any library.
    let [values, reals, integers] = [n, real_length, integer_length * 2]
        .map(|rows| kernels.allocate(Matrix::new(a.origin, a.ty, [rows, n.like(1)], rows)));
    let tail = [values.origin, reals.origin, real_length, integers.origin, integer_length, kernels.slot(n)];
    kernels.call("syevd", &[&[a.truth(true), uplo(a), n], &array(vectors), &tail]);
    [values, reals, integers].into_iter().for_each(|it| kernels.release(it));
    vectors
}

/// Adds the tangents of the eigenvalues to `dw`, and returns `da * vectors`.
fn eigenvalues<'a>(steps: &mut Steps<'a>, vectors: Matrix<'a>, da: Matrix<'a>, dw: Matrix<'a>) -> Matrix<'a> {
    let image = steps.zeros(vectors);
    steps.right_product(image, vectors.number(1.0), da.symmetric(), vectors);
    steps.weigh(dw.spread(image), image, move |row, column| vectors.get(row, column));
    image
}
