//! Arrays whose rank and element type are known, and loops over their elements.

use super::Model;
use super::types::*;
use crate::ir::*;

/// Takes subscripts and carried values, and gives the next carried values.
type Step<'s, 'a> = dyn Fn(&[Expr<'a>], &[Expr<'a>]) -> Vec<Expr<'a>> + 's;

#[derive(Clone, Copy)]
pub struct Dimension<'a> {
    pub lower: Expr<'a>,
    pub extent: Expr<'a>,
    /// In bytes.
    pub stride: Expr<'a>,
}

/// A scalar is an array without dimensions, which has the same element at all subscripts.
#[derive(Clone)]
pub struct Array<'a> {
    pub model: &'a Model<'a>,
    pub base: Expr<'a>,
    pub element: Element,
    pub element_bytes: Expr<'a>,
    pub dimensions: Vec<Dimension<'a>>,
}

impl<'a> Model<'a> {
    /// A scalar, which is one character long if it is a string.
    pub fn scalar(&'a self, base: Expr<'a>, element: Element) -> Array<'a> {
        let bytes = match element {
            Element::Intrinsic(it) => it.scalar().bytes() * it.parts(),
            Element::Derived(it) => self.record(it).bytes,
        };
        Array { model: self, base, element, element_bytes: self.index(bytes), dimensions: Vec::new() }
    }

    /// Runs `body(subscripts, carried)` in array element order. Subscripts count from zero.
    pub fn fold(&self, extents: &[Expr<'a>], start: &[Expr<'a>], body: &Step<'_, 'a>) -> Vec<Expr<'a>> {
        let Some((last, inner)) = extents.split_last() else { return body(&[], start) };
        self.exprs(&self.b.repeat(last.value, &values(start), |counter, carried| {
            let body = |subscripts: &[Expr<'a>], carried: &[Expr<'a>]| {
                body(&[subscripts, &[self.b.expr(counter)]].concat(), carried)
            };
            values(&self.fold(inner, &self.exprs(carried), &body))
        }))
    }

    pub fn each(&self, extents: &[Expr<'a>], body: impl Fn(&[Expr<'a>])) {
        self.fold(extents, &[], &|subscripts, _| {
            body(subscripts);
            Vec::new()
        });
    }
}

pub fn values(exprs: &[Expr]) -> Vec<Value> {
    exprs.iter().map(|it| it.value).collect()
}

impl<'a> Array<'a> {
    pub fn rank(&self) -> usize {
        self.dimensions.len()
    }

    pub fn extents(&self) -> Vec<Expr<'a>> {
        self.dimensions.iter().map(|it| it.extent).collect()
    }

    pub fn size(&self) -> Expr<'a> {
        self.dimensions.iter().fold(self.model.index(1), |size, it| size * it.extent)
    }

    pub fn bytes(&self) -> Expr<'a> {
        self.size() * self.element_bytes
    }

    pub fn with_dimensions(&self, dimensions: Vec<Dimension<'a>>) -> Array<'a> {
        Array { dimensions, ..self.clone() }
    }

    pub fn with_base(&self, base: Expr<'a>) -> Array<'a> {
        Array { base, ..self.clone() }
    }

    /// The same elements as a contiguous array of another shape.
    pub fn shaped(&self, extents: &[Expr<'a>]) -> Array<'a> {
        let mut next = self.element_bytes;
        let dimension = |&extent: &Expr<'a>| {
            let stride = next;
            next = next * extent;
            Dimension { lower: self.model.index(1), extent, stride }
        };
        self.with_dimensions(extents.iter().map(dimension).collect())
    }

    /// This array with the bounds of `mold`, and with no gaps.
    pub fn bounded_like(&self, mold: &Array<'a>) -> Array<'a> {
        let mut array = self.shaped(&mold.extents());
        array.dimensions.iter_mut().zip(&mold.dimensions).for_each(|(it, mold)| it.lower = mold.lower);
        array
    }

    /// New memory for a contiguous array like this one.
    pub fn allocated(&self) -> Array<'a> {
        self.bounded_like(self).with_base(self.model.allocate(self.bytes()))
    }

    pub fn free(&self) {
        self.model.free(self.base);
    }

    pub fn at(&self, subscripts: &[Expr<'a>]) -> Array<'a> {
        let steps = self.dimensions.iter().zip(subscripts).rev();
        let offset = steps.fold(self.model.index(0), |sum, (it, &subscript)| sum + subscript * it.stride);
        Array { base: self.base.at(offset), dimensions: Vec::new(), ..self.clone() }
    }

    pub fn each(&self, body: impl Fn(Array<'a>)) {
        self.model.each(&self.extents(), |subscripts| body(self.at(subscripts)));
    }

    /// Visits each element together with the one of `other` that corresponds to it.
    pub fn zip(&self, other: &Array<'a>, body: impl Fn(Array<'a>, Array<'a>)) {
        self.model.each(&self.extents(), |subscripts| body(self.at(subscripts), other.at(subscripts)));
    }

    /// Splits off the dimension that `dim` numbers from one, which need not be a constant.
    pub fn split(&self, dim: Expr<'a>) -> (Option<Dimension<'a>>, Array<'a>) {
        let pick = |is_first: Expr<'a>, first: &Dimension<'a>, second: &Dimension<'a>| Dimension {
            lower: first.lower.only_if(is_first, second.lower),
            extent: first.extent.only_if(is_first, second.extent),
            stride: first.stride.only_if(is_first, second.stride),
        };
        let numbered = self.dimensions.iter().copied().zip(1i64..);
        let along = numbered.reduce(|(other, _), (it, number)| (pick(dim.equals(number), &it, &other), number));
        let others = self.dimensions.windows(2).zip(1i64..).map(|(it, at)| pick(dim.greater(at), &it[0], &it[1]));
        (along.map(|(it, _)| it), self.with_dimensions(others.collect()))
    }

    /// The vector along `dim` at these subscripts of the other dimensions.
    pub fn line(&self, dim: Expr<'a>, subscripts: &[Expr<'a>]) -> Array<'a> {
        let (along, others) = self.split(dim);
        others.at(subscripts).with_dimensions(Vec::from_iter(along))
    }

    /// Whether the address ranges of two arrays meet.
    pub fn overlaps(&self, other: &Array<'a>) -> Expr<'a> {
        let span = |array: &Array<'a>| {
            let reaches = array.dimensions.iter().map(|it| (it.extent - 1) * it.stride);
            let ends = (array.model.index(0), array.element_bytes);
            reaches.fold(ends, |(low, high), reach| (low + reach.min(0), high + reach.max(0)))
        };
        let ((low, high), (other_low, other_high)) = (span(self), span(other));
        let gap = other.base.cast(Cast::Bits, Type::INDEX) - self.base.cast(Cast::Bits, Type::INDEX);
        let may_alias =
            self.model.b.emit(Op::Runtime(Routine::MayAlias), &values(&[self.base, other.base]), &[Type::BOOL]);
        gap.like(may_alias[0]) & gap.less(high - other_low) & gap.greater(low - other_high)
    }

    fn intrinsic(&self) -> Intrinsic {
        self.element.intrinsic().expect("only values of intrinsic type are loaded and stored whole")
    }

    /// The value of a numeric or logical scalar: two parts if it is complex, and otherwise one.
    pub fn load(&self) -> Vec<Expr<'a>> {
        let ty = self.intrinsic().scalar();
        (0..self.intrinsic().parts()).map(|part| self.base.at(part * ty.bytes()).load(ty)).collect()
    }

    pub fn store(&self, parts: &[Expr<'a>]) {
        parts.iter().zip(0i64..).for_each(|(&part, at)| self.base.at(at * part.ty().bytes()).store(part));
    }

    pub fn integer(&self) -> Expr<'a> {
        self.load()[0].resize(Type::INDEX)
    }

    pub fn is_true(&self) -> Expr<'a> {
        self.load()[0].differs(0)
    }
}
