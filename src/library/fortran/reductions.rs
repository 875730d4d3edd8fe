//! Sums, products, extrema and norms, and the products of vectors and matrices.

use super::array::{Array, Dimension};
use super::descriptor::{Attribute, Descriptor};
use super::types::*;
use super::{Model, Results};
use crate::ir::*;

/// A real or integer is one part, and a complex number is two.
type Number<'a> = Vec<Expr<'a>>;

fn add<'a>(left: &[Expr<'a>], right: &[Expr<'a>]) -> Number<'a> {
    left.iter().zip(right).map(|(&left, &right)| left + right).collect()
}

fn multiply<'a>(left: &[Expr<'a>], right: &[Expr<'a>]) -> Number<'a> {
    match (left, right) {
        (&[a, b], &[c, d]) => vec![a * c - b * d, a * d + b * c],
        (&[factor], other) | (other, &[factor]) => other.iter().map(|&part| part * factor).collect(),
        _ => unreachable!("a number has one part or two"),
    }
}

fn convert<'a>(number: &[Expr<'a>], ty: Type) -> Number<'a> {
    let part = |part: &Expr<'a>| match (part.ty().is_float(), ty.is_float()) {
        (true, _) => part.cast(Cast::Round, ty),
        (false, true) => part.cast(Cast::FromSigned, ty),
        (false, false) => part.resize(ty),
    };
    number.iter().map(part).collect()
}

fn constant<'a>(model: &Model<'a>, ty: Type, parts: i64, real: i64) -> Number<'a> {
    let part = |number: i64| match ty.is_float() {
        true => model.b.expr(model.b.float(ty, number as f64)),
        false => model.int(ty, number),
    };
    [real, 0].into_iter().take(parts as usize).map(part).collect()
}

/// The runtime compensates its sums, so short floats are summed as doubles to be as accurate.
fn accumulator(ty: Type) -> Type {
    if ty.is_float() && ty.bits() < 64 { Type::DOUBLE } else { ty }
}

fn numeric(array: &Array) -> Option<Intrinsic> {
    array.element.intrinsic().filter(|it| matches!(it.category, Category::Integer | Category::Real | Category::Complex))
}

/// The elements of an array that a mask lets through.
struct Selection<'a> {
    array: Array<'a>,
    mask: Option<Array<'a>>,
    kind: Intrinsic,
}

impl<'a> Selection<'a> {
    fn fold(&self, start: &[Expr<'a>], step: impl Fn(&[Expr<'a>], Number<'a>) -> Vec<Expr<'a>>) -> Vec<Expr<'a>> {
        let model = self.array.model;
        model.fold(&self.array.extents(), start, &|subscripts, carried| {
            let is_selected = self.mask.as_ref().map_or(model.truth(true), |mask| mask.at(subscripts).is_true());
            model.either(is_selected, || step(carried, self.array.at(subscripts).load()), || carried.to_vec())
        })
    }

    fn reduce(&self) -> Number<'a> {
        let (model, ty) = (self.array.model, self.kind.scalar());
        let (wide, parts) = (accumulator(ty), self.kind.parts());
        let total = match model.name {
            name if name.contains("Sum") => {
                self.fold(&constant(model, wide, parts, 0), |sum, next| add(sum, &convert(&next, wide)))
            }
            name if name.contains("Product") => {
                self.fold(&constant(model, wide, parts, 1), |product, next| multiply(product, &convert(&next, wide)))
            }
            name if name.contains("Norm2") => vec![self.norm(wide)],
            name => vec![self.extremum(name.contains("Max"))],
        };
        convert(&total, ty)
    }

    /// The first of equal elements wins, and anything beats a NaN.
    fn extremum(&self, is_maximum: bool) -> Expr<'a> {
        let (model, ty) = (self.array.model, self.kind.scalar());
        let zero = constant(model, ty, 1, 0)[0];
        let if_empty = match ty {
            Type::Float(_) => {
                let infinity = zero.like(if is_maximum { f64::NEG_INFINITY } else { f64::INFINITY });
                infinity.math("nextafter", &[zero])
            }
            _ => zero.like(model.b.int(ty, (i128::MIN >> (128 - ty.bits())).wrapping_sub((!is_maximum).into()))),
        };
        self.fold(&[if_empty, model.truth(true)], |carried, next| {
            let (best, is_first, next) = (carried[0], carried[1], next[0]);
            let beats = if is_maximum { next.greater(best) } else { next.less(best) };
            vec![next.only_if(is_first | beats | best.differs(best), best), model.truth(false)]
        })[0]
    }

    /// Scaling keeps the squares in range. The norm is the same at any scale, so the scale needs no derivative.
    fn norm(&self, wide: Type) -> Expr<'a> {
        let zero = constant(self.array.model, wide, 1, 0)[0];
        let largest = self.fold(&[zero], |largest, next| vec![convert(&next, wide)[0].call("fabs").max(largest[0])]);
        let largest = largest[0].apply(Op::Detach, &[]);
        let tiny = zero.like(2f64.powi(600)).only_if(largest.less(2f64.powi(-450)), 1.0);
        let scale = zero.like(2f64.powi(-600)).only_if(largest.greater(2f64.powi(450)), tiny);
        let squares = self.fold(&[zero], |sum, next| {
            let scaled = convert(&next, wide)[0] * scale;
            vec![sum[0] + scaled * scaled]
        });
        squares[0].call("sqrt") / scale
    }
}

/// Emits `body` with the mask, and also without it if it may be an absent argument.
fn with_mask<'a>(model: &'a Model<'a>, arg: usize, body: impl Fn(Option<Array<'a>>) -> Vec<Expr<'a>>) -> Results<'a> {
    if arg >= model.args.len() || model.is_absent(arg) {
        return Some(body(None));
    }
    let mask: Descriptor = model.descriptor(arg).filter(|it| matches!(it.elements[..], [Element::Intrinsic(_)]))?;
    Some(model.either(mask.address.differs(0), || body(mask.array()), || body(None)))
}

/// Complex results are written through a first argument.
fn deliver<'a>(model: &'a Model<'a>, element: Element, number: Number<'a>) -> Results<'a> {
    if !model.results.is_empty() {
        return Some(number);
    }
    model.scalar(model.args[0], element).store(&number);
    Some(Vec::new())
}

fn first_operand(model: &Model) -> usize {
    usize::from(model.results.is_empty())
}

type Reducer<'r, 'a> = &'r dyn Fn(&Selection<'a>) -> Number<'a>;

fn of_whole<'a>(model: &'a Model<'a>, mask: usize, reducer: Reducer<'_, 'a>) -> Results<'a> {
    let array = model.array(first_operand(model))?;
    let kind = numeric(&array)?;
    let number = with_mask(model, mask, |mask| reducer(&Selection { array: array.clone(), mask, kind }));
    deliver(model, array.element, number?)
}

fn of_lines<'a>(model: &'a Model<'a>, dim: Expr<'a>, mask: usize, reducer: Reducer<'_, 'a>) -> Results<'a> {
    let array = model.array(1)?;
    let (kind, extents) = (numeric(&array)?, array.split(dim).1.extents());
    let result = array.shaped(&extents).allocated();
    result.describe_at(model.args[0], Attribute::Allocatable);
    with_mask(model, mask, |mask| {
        model.each(&extents, |subscripts| {
            let (array, mask) = (array.line(dim, subscripts), mask.as_ref().map(|mask| mask.line(dim, subscripts)));
            result.at(subscripts).store(&reducer(&Selection { array, mask, kind }));
        });
        Vec::new()
    })
}

pub fn whole<'a>(model: &'a Model<'a>) -> Results<'a> {
    of_whole(model, first_operand(model) + 4, &Selection::reduce)
}

pub fn along_dimension<'a>(model: &'a Model<'a>) -> Results<'a> {
    of_lines(model, model.args[2], 5, &Selection::reduce)
}

/// `reduce`, of integers and reals.
pub fn reduce<'a>(model: &'a Model<'a>) -> Results<'a> {
    let (b, first) = (model.b, first_operand(model));
    let (operation, identity) = (model.site.global(first + 1)?, model.args[first + 6]);
    let pass = |value: Expr<'a>| {
        if model.name.ends_with("Value") {
            return value;
        }
        let address = b.expr(b.at_level(0, || b.allocate(Storage::Stack, b.index(value.ty().bytes()))));
        address.store(value);
        address
    };
    let reducer = |selection: &Selection<'a>| {
        let ty = selection.kind.scalar();
        let last = selection.fold(&[b.expr(b.zero(ty)), model.truth(true)], |carried, next| {
            let combine = || model.b.call(operation, &[pass(carried[0]), pass(next[0])], &[ty]);
            vec![model.either(carried[1], || next.clone(), combine)[0], model.truth(false)]
        });
        model.require(!last[1] | identity.differs(0), "REDUCE of no elements needs an IDENTITY");
        model.either(last[1] & identity.differs(0), || vec![identity.load(ty)], || vec![last[0]])
    };
    match model.name.contains("Dim") {
        true => of_lines(model, model.args[first + 4], first + 5, &reducer),
        false => of_whole(model, first + 5, &reducer),
    }
}

/// The type of a product.
fn common_type(left: &Array, right: &Array) -> Option<Intrinsic> {
    let both = [numeric(left)?, numeric(right)?];
    let category = both.map(|it| it.category).into_iter().max_by_key(|&it| it as u8)?;
    let counts = |it: &Intrinsic| category == Category::Integer || it.category != Category::Integer;
    Some(Intrinsic { category, kind: both.into_iter().filter(counts).map(|it| it.kind).max()? })
}

fn dot<'a>(left: &Array<'a>, right: &Array<'a>, kind: Intrinsic, is_conjugated: bool) -> Number<'a> {
    left.model.fold(&left.extents(), &constant(left.model, kind.scalar(), kind.parts(), 0), &|at, sum| {
        let [mut left, right] = [left, right].map(|it| convert(&it.at(at).load(), kind.scalar()));
        left.iter_mut().skip(1).filter(|_| is_conjugated).for_each(|part| *part = -*part);
        add(sum, &multiply(&left, &right))
    })
}

pub fn dot_product<'a>(model: &'a Model<'a>) -> Results<'a> {
    let (left, right) = (model.array(first_operand(model))?, model.array(first_operand(model) + 1)?);
    let kind = common_type(&left, &right)?;
    model.require(left.size().equals(right.size()), "the arguments of DOT_PRODUCT differ in size");
    deliver(model, Element::Intrinsic(kind), dot(&left, &right, kind, true))
}

pub fn matmul<'a>(model: &'a Model<'a>) -> Results<'a> {
    let (mut left, right) = (model.array(1)?, model.array(2)?);
    let (kind, is_transposed) = (common_type(&left, &right)?, model.name.contains("Transpose"));
    if is_transposed {
        left.dimensions.reverse();
    }
    let ((inner, rows), (other_inner, columns)) = (left.dimensions.split_last()?, right.dimensions.split_first()?);
    model.require(inner.extent.equals(other_inner.extent), "the arguments of MATMUL do not conform");
    let extents = |dimensions: &[Dimension<'a>]| dimensions.iter().map(|it| it.extent).collect::<Vec<_>>();
    let result = match model.name.contains("Direct") {
        true => model.array(0)?,
        false => {
            let scalar = model.scalar(model.null(), Element::Intrinsic(kind));
            let result = scalar.shaped(&[extents(rows), extents(columns)].concat()).allocated();
            result.describe_at(model.args[0], Attribute::Allocatable);
            result
        }
    };
    let (first, last) = (model.index(1), model.index(left.rank() as i64));
    model.each(&extents(columns), |column| {
        let vector = right.line(first, column);
        let target = |row: &[Expr<'a>]| result.at(&[row, column].concat());
        // Either way the innermost loop runs down a column, and each sum is taken in the same order.
        if is_transposed || rows.is_empty() {
            return model
                .each(&extents(rows), |row| target(row).store(&dot(&left.line(last, row), &vector, kind, false)));
        }
        model.each(&extents(rows), |row| target(row).store(&constant(model, kind.scalar(), kind.parts(), 0)));
        model.each(&[inner.extent], |at| {
            let factor = convert(&vector.at(at).load(), kind.scalar());
            model.each(&extents(rows), |row| {
                let term = multiply(&convert(&left.at(&[row, at].concat()).load(), kind.scalar()), &factor);
                target(row).store(&add(&target(row).load(), &term));
            });
        });
    });
    Some(Vec::new())
}
