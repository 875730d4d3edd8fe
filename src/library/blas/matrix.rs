//! Views of strided memory. A vector is a matrix of one column, and a scalar is a vector of one element.

use crate::ir::*;

/// Triangles and factorisations are taken this many columns at a time.
pub const BLOCK: i64 = 48;

#[derive(Clone, Copy)]
pub struct Matrix<'a> {
    /// The address of the first element.
    pub origin: Expr<'a>,
    pub ty: Type,
    pub rows: Expr<'a>,
    pub columns: Expr<'a>,
    /// How many elements away the next row is, and the next column.
    pub strides: [Expr<'a>; 2],
    pub is_by_rows: Expr<'a>,
    /// The only part that is used.
    pub triangle: Option<Triangle<'a>>,
    /// The triangle stands for its mirror image too.
    pub is_symmetric: bool,
    /// False for the shadow of a constant, which is zero and has no memory.
    pub exists: Expr<'a>,
    /// Other threads may be reading the same elements, and so adding to them in reverse.
    pub is_shared: bool,
}

#[derive(Clone, Copy)]
pub struct Triangle<'a> {
    pub is_upper: Expr<'a>,
    /// The diagonal is left out. A factor has ones there.
    pub is_strict: Expr<'a>,
}

impl<'a> Matrix<'a> {
    /// Columns that start `step` elements apart.
    pub fn new(origin: Expr<'a>, ty: Type, [rows, columns]: [Expr<'a>; 2], step: Expr<'a>) -> Self {
        let [is_by_rows, exists] = [false, true].map(|truth| origin.like(origin.builder.bool(truth)));
        let strides = [step.like(1), step];
        Matrix {
            origin,
            ty,
            rows,
            columns,
            strides,
            is_by_rows,
            triangle: None,
            is_symmetric: false,
            exists,
            is_shared: false,
        }
    }

    pub fn scalar(origin: Expr<'a>, ty: Type) -> Self {
        let one = origin.like(origin.builder.index(1));
        Matrix::new(origin, ty, [one; 2], one)
    }

    pub fn truth(self, truth: bool) -> Expr<'a> {
        self.origin.like(self.origin.builder.bool(truth))
    }

    pub fn number(self, number: f64) -> Expr<'a> {
        self.origin.like(self.origin.builder.float(self.ty, number))
    }

    pub fn is_vector(self) -> bool {
        self.origin.builder.as_int(self.columns.value) == Some(1)
    }

    pub fn transposed(self) -> Self {
        self.transposed_if(self.truth(true))
    }

    pub fn transposed_if(self, flips: Expr<'a>) -> Self {
        let swap = |[first, second]: [Expr<'a>; 2]| [second.only_if(flips, first), first.only_if(flips, second)];
        let [rows, columns] = swap([self.rows, self.columns]);
        let triangle = self.triangle.map(|it| Triangle { is_upper: differ(it.is_upper, flips), ..it });
        let is_by_rows = differ(self.is_by_rows, flips);
        Matrix { rows, columns, strides: swap(self.strides), is_by_rows, triangle, ..self }
    }

    /// The same memory, seen by columns as the library sees it.
    pub fn stored(self) -> Self {
        self.transposed_if(self.is_by_rows)
    }

    pub fn part(self, is_upper: Expr<'a>, is_strict: Expr<'a>) -> Self {
        Matrix { triangle: Some(Triangle { is_upper, is_strict }), is_symmetric: false, ..self }
    }

    pub fn lower(self) -> Self {
        self.part(self.truth(false), self.truth(false))
    }

    pub fn upper(self) -> Self {
        self.part(self.truth(true), self.truth(false))
    }

    pub fn strict(self) -> Self {
        self.triangle.map_or(self, |it| self.part(it.is_upper, self.truth(true)))
    }

    pub fn symmetric(self) -> Self {
        Matrix { is_symmetric: true, ..self }
    }

    pub fn whole(self) -> Self {
        Matrix { triangle: None, is_symmetric: false, ..self }
    }

    pub fn diagonal(self) -> Self {
        let step = self.strides[0] + self.strides[1];
        Matrix { exists: self.exists, ..Matrix::new(self.origin, self.ty, [step.like(1), self.rows], step) }
            .transposed()
    }

    /// The rows from the first number up to the second.
    pub fn rows_in(self, [start, end]: [Expr<'a>; 2]) -> Self {
        Matrix { origin: self.at(start, start.like(0)), rows: end - start, ..self.whole() }
    }

    pub fn columns_in(self, range: [Expr<'a>; 2]) -> Self {
        self.transposed().rows_in(range).transposed()
    }

    /// This vector as each row of a matrix like `model`.
    pub fn spread(self, model: Self) -> Self {
        let stride = self.strides[0].only_if(self.rows.greater(1), 0);
        Matrix { origin: self.origin, strides: [stride.like(0), stride], exists: self.exists, ..model }
    }

    pub fn at(self, row: Expr<'a>, column: Expr<'a>) -> Expr<'a> {
        self.origin.at((row * self.strides[0] + column * self.strides[1]) * self.ty.bytes())
    }

    /// The lowest address, and the one after the highest.
    pub fn extent(self) -> [Expr<'a>; 2] {
        let corners = [self.origin, self.at(self.rows.max(1) - 1, self.columns.max(1) - 1)];
        let [first, last] = corners.map(|it| it.cast(Cast::Bits, Type::INDEX));
        [first.min(last), first.max(last) + self.ty.bytes()]
    }

    pub fn get(self, row: Expr<'a>, column: Expr<'a>) -> Expr<'a> {
        self.at(row, column).load(self.ty)
    }

    /// Visits the position of each element that is used, in the order of memory.
    pub fn each(self, visit: impl Fn(Expr<'a>, Expr<'a>)) {
        let stored = self.stored();
        each_in([self.rows.like(0), stored.columns], |outer| {
            let all = [outer.like(0), stored.rows];
            let range = stored.triangle.map_or(all, |Triangle { is_upper, is_strict }| {
                let [before, after] = [outer, outer + 1];
                let [start, end] = [after.only_if(is_strict, before), before.only_if(is_strict, after)];
                [all[0].only_if(is_upper, start), end.only_if(is_upper, all[1])]
            });
            each_in(range, |inner| visit(outer.only_if(self.is_by_rows, inner), inner.only_if(self.is_by_rows, outer)));
        });
    }

    pub fn fill(self, element: impl Fn(Expr<'a>, Expr<'a>) -> Expr<'a>) {
        self.each(|row, column| self.at(row, column).store(element(row, column)));
    }
}

/// Runs `body` for the numbers from the first up to the second.
pub fn each_in<'a>([start, end]: [Expr<'a>; 2], body: impl FnOnce(Expr<'a>)) {
    start.builder.each((end - start).value, |counter| body(start + counter));
}

/// Cuts the numbers below `count` into ranges, and runs `body` for each.
pub fn each_block<'a>(count: Expr<'a>, is_backward: bool, body: impl FnOnce([Expr<'a>; 2])) {
    let blocks = (count + (BLOCK - 1)) / BLOCK;
    each_in([count.like(0), blocks], |turn| {
        let start = if is_backward { blocks - 1 - turn } else { turn } * BLOCK;
        body([start, (start + BLOCK).min(count)]);
    });
}

fn differ<'a>(left: Expr<'a>, right: Expr<'a>) -> Expr<'a> {
    left.apply(Op::Int(IntOp::Xor), &[right.value])
}
