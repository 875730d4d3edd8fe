//! Emits arithmetic on matrices as calls of the library that the user called.

use super::matrix::{BLOCK, Matrix, Triangle, each_block, each_in};
use super::{Kind, Variant};
use crate::ir::*;

#[derive(Clone, Copy)]
pub struct Kernels<'a> {
    pub b: &'a Builder<'a>,
    pub variant: Variant,
}

/// The row interchanges of an LU factorisation.
#[derive(Clone, Copy)]
pub struct Pivots<'a> {
    pub origin: Expr<'a>,
    pub count: Expr<'a>,
}

impl<'a> Pivots<'a> {
    /// The symbol does not say how long the library's integers are. But no pivot is zero, unlike a high half.
    pub fn width(self) -> Expr<'a> {
        let b = self.origin.builder;
        let is_long = || vec![self.origin.at(4).load(Type::I32).equals(0).value];
        let is_long = b.either(self.count.greater(1).value, is_long, || vec![b.bool(false)])[0];
        b.expr(b.select(is_long, b.index(8), b.index(4)))
    }

    pub fn apply(self, target: Matrix<'a>, is_inverse: bool) {
        let (width, zero) = (self.width(), self.count.like(0));
        each_in([zero, target.columns], |column| {
            each_in([zero, self.count], |turn| {
                let row = if is_inverse { self.count - 1 - turn } else { turn };
                let other = self.origin.at(row * width).load(Type::I32).resize(Type::INDEX) - 1;
                let (first, second) = (target.get(row, column), target.get(other, column));
                target.at(row, column).store(second);
                target.at(other, column).store(first);
            });
        });
    }
}

impl<'a> Kernels<'a> {
    /// `args` has the options as truths, and every scalar by value.
    pub fn call(self, name: &str, args: &[&[Expr<'a>]]) -> Vec<Value> {
        let (b, variant) = (self.b, self.variant.sibling(name));
        let by_columns = variant.position("layout").map(|_| b.expr(b.bool(false)));
        let mut lengths = Vec::new();
        let pass = |((_, kind), arg): ((_, Kind), Expr<'a>)| match (kind, variant.is_c) {
            (Kind::Option([no, yes]), true) => b.expr(b.int(Type::I32, yes.1.into())).only_if(arg, no.1),
            (Kind::Option([no, yes]), false) => {
                lengths.push(b.index(1));
                self.slot(b.expr(b.int(Type::BYTE, yes.0.into())).only_if(arg, i64::from(no.0)))
            }
            (Kind::Integer, true) => arg.resize(variant.integer),
            // A long integer is read rightly as a short one too.
            (Kind::Integer | Kind::Scalar, false) => self.slot(arg),
            _ => arg,
        };
        let args = by_columns.into_iter().chain(args.concat());
        let args: Vec<Value> = variant.params().zip(args).map(pass).map(|arg| arg.value).collect();
        let result = variant.is_function().then_some(variant.ty);
        b.emit(Op::Library(variant.symbol().leak()), &[args, lengths].concat(), result.as_slice())
    }

    /// The address of a variable that holds `value`.
    pub fn slot(self, value: Expr<'a>) -> Expr<'a> {
        let b = self.b;
        let address = b.expr(b.at_level(0, || b.allocate(Storage::Stack, b.index(value.ty().bytes()))));
        address.store(value);
        address
    }

    /// A whole matrix with the shape and order of `model`, for the caller to fill and to release.
    pub fn allocate(self, model: Matrix<'a>) -> Matrix<'a> {
        let (b, Matrix { rows, columns, ty, .. }) = (self.b, model.stored());
        let bytes = (rows * columns).max(1) * ty.bytes();
        let origin = b.expr(b.allocate(Storage::Heap(Heap::Malloc), bytes.value));
        require_memory(origin, bytes.value);
        let matrix = Matrix::new(origin, ty, [rows, columns], rows.max(1)).transposed_if(model.is_by_rows);
        Matrix { rows: model.rows, columns: model.columns, ..matrix }
    }

    pub fn release(self, matrix: Matrix) {
        self.b.emit(Op::Free(Heap::Malloc), &[matrix.origin.value], &[]);
    }

    /// `c += factor * a * b`. One of the three may be a triangle.
    pub fn multiply(self, c: Matrix<'a>, factor: Expr<'a>, a: Matrix<'a>, b: Matrix<'a>) {
        let flipped = || self.multiply(c.transposed(), factor, b.transposed(), a.transposed());
        let call = |name, args: &[&[Expr<'a>]]| _ = self.call(name, args);
        let (one, stored) = (factor.like(1.0), c.stored());
        match [c.transposed(), a, c].map(Matrix::is_vector) {
            _ if b.triangle.is_some() => flipped(),
            [.., true] if a.is_symmetric => {
                call("symv", &[&[uplo(a), a.rows, factor], &array(a), &vector(b), &[one], &vector(c)])
            }
            _ if a.is_symmetric => {
                let head = [c.is_by_rows, uplo(a), stored.rows, stored.columns, factor];
                call("symm", &[&head, &array(a), &array(b), &[one], &array(c)])
            }
            _ if a.triangle.is_some() => self.by_panels(a, |rows, columns, panel, block| {
                self.multiply(c.rows_in(rows), factor, panel, b.rows_in(columns));
                let corner = Matrix { triangle: a.triangle, ..a.rows_in(columns).columns_in(columns) };
                corner.each(|row, column| block.at(row, column).store(corner.get(row, column)));
                self.multiply(c.rows_in(columns), factor, block, b.rows_in(columns));
            }),
            _ if c.triangle.is_some() => self.by_panels(c, |rows, columns, panel, block| {
                self.multiply(panel, factor, a.rows_in(rows), b.columns_in(columns));
                self.multiply(block, factor, a.rows_in(columns), b.columns_in(columns));
                add(Matrix { triangle: c.triangle, ..c.rows_in(columns).columns_in(columns) }, block, |_, _| one);
            }),
            [true, _, true] => {
                let sum = self.call("dot", &[&[b.rows], &vector(a.transposed()), &vector(b)])[0];
                c.origin.store(c.origin.load(c.ty) + factor * sum);
            }
            [true, _, false] => flipped(),
            [false, true, true] => {
                let (factor, is_spread) = (factor * b.origin.load(b.ty), c.strides[0].equals(0));
                (!is_spread).then(|| call("axpy", &[&[c.rows, factor], &vector(a), &vector(c)]));
                // Not every library sums into one element.
                is_spread.then(|| add(c, a, |_, _| factor));
            }
            [false, false, true] => {
                let head = [a.is_by_rows, a.stored().rows, a.stored().columns, factor];
                call("gemv", &[&head, &array(a), &vector(b), &[one], &vector(c)])
            }
            [false, is_outer, false] => {
                let by_columns = |c: Matrix<'a>, a: Matrix<'a>, b: Matrix<'a>| match is_outer {
                    true => {
                        call("ger", &[&[c.rows, c.columns, factor], &vector(a), &vector(b.transposed()), &array(c)])
                    }
                    false => {
                        let head = [a.is_by_rows, b.is_by_rows, c.rows, c.columns, a.columns, factor];
                        call("gemm", &[&head, &array(a), &array(b), &[one], &array(c)])
                    }
                };
                (!c.is_by_rows).then(|| by_columns(c, a, b));
                c.is_by_rows.then(|| by_columns(c.transposed(), b.transposed(), a.transposed()));
            }
        }
    }

    /// Cuts a triangle into ranges of columns. For each, `visit` gets the rows that are clear of the diagonal, the
    /// columns, the panel that those two make, and zeros in the shape of the block on the diagonal.
    fn by_panels(self, matrix: Matrix<'a>, visit: impl FnOnce([Expr<'a>; 2], [Expr<'a>; 2], Matrix<'a>, Matrix<'a>)) {
        let (order, zero) = (matrix.rows, matrix.rows.like(0));
        let is_upper = matrix.triangle.expect("only triangles are cut").is_upper;
        let memory = self.allocate(Matrix { rows: order.min(BLOCK), columns: order.min(BLOCK), ..matrix });
        each_block(order, false, |[start, end]| {
            let rows = [zero.only_if(is_upper, end), start.only_if(is_upper, order)];
            let block = Matrix { rows: end - start, columns: end - start, ..memory };
            block.fill(|_, _| block.number(0.0));
            visit(rows, [start, end], matrix.rows_in(rows).columns_in([start, end]), block);
        });
        self.release(memory);
    }

    /// `target = a * target`, or that with the inverse of the triangle `a`.
    pub fn triangular(self, target: Matrix<'a>, a: Matrix<'a>, is_inverse: bool) {
        let Triangle { is_strict, .. } = a.triangle.expect("a factor is a triangle");
        if target.is_vector() {
            let head = [uplo(a), a.is_by_rows, is_strict, a.rows];
            self.call(if is_inverse { "trsv" } else { "trmv" }, &[&head, &array(a), &vector(target)]);
        } else {
            let (Matrix { rows, columns, .. }, is_right) = (target.stored(), target.is_by_rows);
            let head = [is_right, uplo(a), a.transposed_if(is_right).is_by_rows, is_strict, rows, columns];
            let name = if is_inverse { "trsm" } else { "trmm" };
            self.call(name, &[&head, &[a.number(1.0)], &array(a), &array(target)]);
        }
    }
}

/// Adds the elements of `source`, each times its weight, to those of `target`. No weight changes a zero.
pub fn add<'a>(target: Matrix<'a>, source: Matrix<'a>, weight: impl Fn(Expr<'a>, Expr<'a>) -> Expr<'a>) {
    target.fill(|row, column| {
        target.get(row, column) + weight(row, column).apply(Op::Scale, &[source.get(row, column).value])
    });
}

/// A matrix as the library takes it, with its leading dimension.
pub fn array(matrix: Matrix<'_>) -> [Expr<'_>; 2] {
    [matrix.origin, matrix.stored().strides[1]]
}

/// A vector as the library takes it: by its lowest address and its increment.
pub fn vector(vector: Matrix<'_>) -> [Expr<'_>; 2] {
    let (step, last) = (vector.strides[0], (vector.rows - 1).max(0));
    [vector.origin.at(last * step.min(0) * vector.ty.bytes()), step]
}

pub fn uplo(matrix: Matrix<'_>) -> Expr<'_> {
    matrix.stored().triangle.expect("the matrix is a triangle").is_upper
}
