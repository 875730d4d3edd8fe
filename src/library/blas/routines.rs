//! The rules of BLAS. A name that starts with `d` is a shadow.

use super::Call;
use super::call::{Dual, Scalar};
use super::matrix::Matrix;
use super::signature::Routine;
use super::steps::Steps;
use crate::ir::Expr;

macro_rules! routines {
    ($($signature:literal => $rule:ident,)*) => {
        &[$(Routine { signature: $signature, rule: $rule }),*]
    };
}
pub(super) use routines;

pub(super) const ROUTINES: &[Routine] = routines! {
    "dot n x incx y incy ->" => dot,
    "nrm2 n x incx ->" => nrm2,
    "asum n x incx ->" => asum,
    "axpy n alpha x incx +y incy" => axpy,
    "scal n alpha +x incx" => scal,
    "copy n x incx =y incy" => copy,
    "swap n +x incx +y incy" => swap,
    "gemv trans m n alpha a lda x incx beta +y incy" => gemv,
    "symv uplo n alpha a lda x incx beta +y incy" => symv,
    "ger m n alpha x incx y incy +a lda" => ger,
    "syr uplo n alpha x incx +a lda" => syr,
    "syr2 uplo n alpha x incx y incy +a lda" => syr,
    "trmv uplo trans diag m a lda +x incx" => trmm,
    "trsv uplo trans diag m a lda +x incx" => trsm,
    "gemm trans transb m n k alpha a lda b ldb beta +c ldc" => gemm,
    "symm side uplo m n alpha a lda b ldb beta +c ldc" => symm,
    "syrk uplo trans n k alpha a lda beta +c ldc" => syrk,
    "syr2k uplo trans n k alpha a lda b ldb beta +c ldc" => syrk,
    "trmm side uplo trans diag m n alpha a lda +b ldb" => trmm,
    "trsm side uplo trans diag m n alpha a lda +b ldb" => trsm,
};

fn vectors<'a>(call: &Call<'a>) -> [Dual<'a>; 2] {
    let n = call.size("n");
    ["x", "y"].map(|name| call.vector(name, n))
}

fn dot(call: &Call) {
    let ([[x, dx], [y, dy]], sum) = (vectors(call), call.result().shadow);
    call.after(|steps| {
        steps.left_product(sum, x.number(1.0), x.transposed(), dy);
        steps.left_product(sum, x.number(1.0), y.transposed(), dx);
    });
}

/// The slope at zero is zero, as for `norm2`.
fn nrm2(call: &Call) {
    let ([x, dx], norm) = (call.vector("x", call.size("n")), call.result());
    call.after(|steps| {
        let reciprocal = 1.0 / norm.value;
        steps.when(norm.value.differs(0.0), move |it| it.left_product(norm.shadow, reciprocal, x.transposed(), dx));
    });
}

/// The slope at zero is one, as for `abs`.
fn asum(call: &Call) {
    let ([x, dx], sum) = (call.vector("x", call.size("n")), call.result().shadow);
    call.require(call.integer("incx").greater(0));
    call.after(|steps| {
        let signs = steps.known(x, |row, column| x.number(-1.0).only_if(x.get(row, column).less(0.0), 1.0));
        steps.left_product(sum, x.number(1.0), signs.transposed(), dx);
    });
}

fn axpy(call: &Call) {
    let ([[x, dx], [_, dy]], alpha) = (vectors(call), call.scalar("alpha"));
    call.before(|steps| {
        let factor = Matrix::scalar(steps.sweep.kernels.slot(alpha.value), x.ty);
        steps.right_product(dy, x.number(1.0), dx, factor);
        steps.add_multiple(dy, x, alpha.shadow);
    });
}

fn scal(call: &Call) {
    let x = call.vector("x", call.size("n"));
    call.require(call.integer("incx").greater(0));
    call.before(|steps| rescale(steps, x, call.scalar("alpha")));
}

fn copy(call: &Call) {
    let [[_, dx], [_, dy]] = vectors(call);
    call.after(|steps| steps.copy(dy, dx));
}

fn swap(call: &Call) {
    let [[_, dx], [_, dy]] = vectors(call);
    call.after(|steps| steps.swap(dx, dy));
}

fn gemv(call: &Call) {
    let ([m, n], trans) = (["m", "n"].map(|name| call.size(name)), call.option("trans"));
    // Unlike `gemm`, it does not scale `y` if the sums are empty.
    call.require(m.min(n).greater(0));
    let shape = [n.only_if(trans, m), m.only_if(trans, n)];
    update(call, call.vector("y", shape[0]), &[[call.oriented("a", shape, trans), call.vector("x", shape[1])]]);
}

fn symv(call: &Call) {
    let [x, y] = vectors(call);
    update(call, y, &[[call.triangle("a", call.size("n")).map(Matrix::symmetric), x]]);
}

fn ger(call: &Call) {
    let [m, n] = ["m", "n"].map(|name| call.size(name));
    update(call, call.matrix("a", [m, n]), &[[call.vector("x", m), call.vector("y", n).map(Matrix::transposed)]]);
}

fn syr(call: &Call) {
    let n = call.size("n");
    update_symmetric(call, call.triangle("a", n), ["x", "y"], |name| call.vector(name, n));
}

fn gemm(call: &Call) {
    let [m, n, k] = ["m", "n", "k"].map(|name| call.size(name));
    let factors = [call.oriented("a", [m, k], call.option("trans")), call.oriented("b", [k, n], call.option("transb"))];
    update(call, call.matrix("c", [m, n]), &[factors]);
}

fn symm(call: &Call) {
    let [b, c] = ["b", "c"].map(|name| sided(call, name));
    update(call, c, &[[call.triangle("a", b[0].rows).map(Matrix::symmetric), b]]);
}

fn syrk(call: &Call) {
    let [n, k] = ["n", "k"].map(|name| call.size(name));
    update_symmetric(call, call.triangle("c", n), ["a", "b"], |name| call.oriented(name, [n, k], call.option("trans")));
}

fn trmm(call: &Call) {
    let ([[a, da], [b, db]], alpha) = (triangular_system(call), call.scalar("alpha"));
    call.before(|steps| {
        steps.when(is_referenced(steps, alpha), move |steps| {
            steps.multiply(db, a);
            steps.right_product(db, a.number(1.0), da, b);
        });
        steps.scale(db, alpha.value);
        steps.when(alpha.shadow.exists & db.exists, move |steps| {
            let product = steps.copy_of(b);
            steps.sweep.kernels.triangular(product, a, false);
            steps.add_multiple(db, product, alpha.shadow);
        });
    });
}

pub(super) fn trsm(call: &Call) {
    let ([[a, da], b @ [x, dx]], alpha) = (triangular_system(call), call.scalar("alpha"));
    call.require(call.info().equals(0));
    call.before(|steps| rescale(steps, b, alpha));
    call.after(|steps| {
        steps.when(is_referenced(steps, alpha), move |steps| {
            steps.right_product(dx, a.number(-1.0), da, x);
            steps.solve(dx, a);
        });
    });
}

/// A matrix that is multiplied from the left, once it is transposed if `side` is the right.
fn sided<'a>(call: &Call<'a>, name: &str) -> Dual<'a> {
    call.matrix(name, [call.size("m"), call.size("n")]).map(|it| it.transposed_if(call.option("side")))
}

/// A triangle, and the matrix or vector on its right.
fn triangular_system<'a>(call: &Call<'a>) -> [Dual<'a>; 2] {
    let b = if call.has("x") { call.vector("x", call.size("m")) } else { sided(call, "b") };
    let is_transposed = call.option("trans").differs(call.option("side"));
    [call.triangle("a", b[0].rows).map(|it| it.transposed_if(is_transposed)), b]
}

/// A triangle need not be set if its factor is zero.
fn is_referenced<'a>(steps: &Steps<'a>, alpha: Scalar<'a>) -> Expr<'a> {
    let may_vary = steps.sweep.is_nested && !alpha.value.builder.is_constant(alpha.value.value);
    alpha.value.differs(0.0) | alpha.shadow.exists | alpha.shadow.truth(may_vary)
}

/// `c = factor * c`
fn rescale<'a>(steps: &mut Steps<'a>, [c, dc]: Dual<'a>, factor: Scalar<'a>) {
    steps.scale(dc, factor.value);
    steps.add_multiple(dc, c, factor.shadow);
}

/// `c = beta * c + alpha * (a sum of products)`
fn update<'a>(call: &Call<'a>, c @ [_, dc]: Dual<'a>, products: &[[Dual<'a>; 2]]) {
    let alpha = call.scalar("alpha");
    call.before(|steps| rescale(steps, c, call.scalar("beta")));
    call.after(|steps| {
        for &[[a, da], [b, db]] in products {
            steps.right_product(dc, alpha.value, da, b);
            steps.left_product(dc, alpha.value, a, db);
            steps.when(alpha.shadow.exists & dc.exists, move |steps| {
                let product = steps.zeros(dc);
                steps.sweep.kernels.multiply(product, a.number(1.0), a, b);
                steps.add_multiple(dc, product, alpha.shadow);
            });
        }
    });
}

/// An update by the first operand times its transpose, or by both such products of two if the routine has the second.
fn update_symmetric<'a>(call: &Call<'a>, c: Dual<'a>, [first, second]: [&str; 2], bind: impl Fn(&str) -> Dual<'a>) {
    let (a, times) = (bind(first), |a, b: Dual<'a>| [a, b.map(Matrix::transposed)]);
    match call.has(second).then(|| bind(second)) {
        Some(b) => update(call, c, &[times(a, b), times(b, a)]),
        None => update(call, c, &[times(a, a)]),
    }
}
