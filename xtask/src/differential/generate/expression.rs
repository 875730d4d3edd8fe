//! Random values, conditions and subscripts.

use super::{ARRAYS, Generator, Range, Scope};
use crate::Language;
use crate::differential::model::Operator::*;
use crate::differential::model::*;

impl Generator {
    /// A value in about [-1, 1], if those it reads are.
    pub(super) fn value(&mut self, scope: &Scope) -> Real {
        let depth = self.pick(&[0, 1, 1, 1, 2, 2, 2, 3]);
        normalised(self.tree(depth, &mut |generator| generator.operand(scope)))
    }

    /// A value with `n - trim` elements.
    pub(super) fn array_value(&mut self, scope: &Scope, trim: i32) -> Real {
        let mut operand = |generator: &mut Self| match generator.chance(80) {
            true => Real::Elements(generator.slice(scope, trim)),
            false => generator.operand(scope),
        };
        normalised(self.tree(2, &mut operand))
    }

    /// A weighted mean, which keeps both values alive.
    pub(super) fn blend(&mut self, old: Real, new: Real) -> Real {
        let percent = self.rng.u8(40..95);
        let sign = self.pick(&[Add, Add, Subtract]);
        scaled(f64::from(percent) / 100.0, old).with(sign, scaled(f64::from(100 - percent) / 100.0, new))
    }

    fn tree(&mut self, depth: u32, operand: &mut dyn FnMut(&mut Self) -> Real) -> Real {
        if depth == 0 || self.chance(15) {
            return operand(self);
        }
        let left = self.tree(depth - 1, operand);
        match self.rng.u8(0..24) {
            0..4 => Real::Apply(self.pick(&["sin", "sin", "cos", "tanh", "atan", "abs", "erf"]), left.into()),
            4 => Real::Apply("exp", normalised(left).into()),
            5 => Real::Apply(self.pick(&["sqrt", "log"]), at_least_one(left).into()),
            6 => left.with(Power, Real::Literal(self.pick(&[2.0, 3.0]))),
            7 => self.literal().with(Multiply, left),
            choice => {
                let right = self.tree(depth - 1, operand);
                match choice {
                    8 | 9 => left.with(Divide, at_least_one(right)),
                    10 => left.with(self.pick(&[Min, Max]), right),
                    11 if self.chance(50) => left.with(Atan2, at_least_one(right)),
                    11 => at_least_one(normalised(left)).with(Power, normalised(right)),
                    _ => left.with(self.pick(&[Add, Subtract, Multiply, Multiply]), right),
                }
            }
        }
    }

    fn operand(&mut self, scope: &Scope) -> Real {
        match self.rng.u8(0..40) {
            0..3 => self.literal(),
            3..6 if !self.strays() && self.chance(70) => self.element(scope),
            3 => Real::FromInt(self.subscript(scope, Axis::N)).with(Divide, size()),
            4 => Real::Select(self.condition(scope).into(), Box::new([self.element(scope), self.element(scope)])),
            5 if self.language == Language::Fortran && scope.loops.len() < 2 => self.intrinsic_reduction(scope),
            6..20 => {
                let variable = self.pick(&scope.variables);
                Real::Load(self.place_in(scope, variable))
            }
            _ => self.element(scope),
        }
    }

    fn intrinsic_reduction(&mut self, scope: &Scope) -> Real {
        let trim = self.rng.i32(0..3);
        let slice = self.slice(scope, trim);
        match self.rng.u8(0..3) {
            0 => Real::Reduce(self.pick(&["maxval", "minval"]), vec![slice]),
            1 => Real::Reduce("sum", vec![slice]).with(Divide, size()),
            _ => Real::Reduce("dot_product", vec![slice, self.slice(scope, trim)]).with(Divide, size()),
        }
    }

    pub(super) fn literal(&mut self) -> Real {
        Real::Literal(f64::from(self.rng.u8(20..100)) / self.pick(&[100.0, 100.0, -100.0]))
    }

    pub(super) fn element(&mut self, scope: &Scope) -> Real {
        let array = self.pick(&scope.readable(ARRAYS));
        Real::Load(self.place_in(scope, array))
    }

    pub(super) fn condition(&mut self, scope: &Scope) -> Condition {
        match self.rng.u8(0..12) {
            0 => Condition::IntLess(self.subscript(scope, Axis::N), self.subscript(scope, Axis::N)),
            1 => Condition::Even(self.subscript(scope, Axis::N)),
            2 => Condition::Both(Box::new([self.condition(scope), self.condition(scope)])),
            3 => Condition::Either(Box::new([self.condition(scope), self.condition(scope)])),
            4..8 => Condition::Less(self.operand(scope), self.threshold(-0.3)),
            _ => Condition::Less(self.operand(scope), self.element(scope).with(Add, self.threshold(-0.3))),
        }
    }

    /// A condition that mostly fails, so that a loop that it ends gets some way.
    pub(super) fn rare_condition(&mut self, scope: &Scope) -> Condition {
        if self.chance(30) { self.condition(scope) } else { Condition::Less(self.threshold(0.35), self.element(scope)) }
    }

    /// A little above `least`, with more digits than other literals: no comparison may be a tie that rounding decides.
    pub(super) fn threshold(&mut self, least: f64) -> Real {
        Real::Literal(((least * 1e4).round() + f64::from(self.rng.u8(0..60)) * 100.0 + 37.0) / 1e4)
    }

    pub(super) fn place_in(&mut self, scope: &Scope, variable: Variable) -> Place {
        let subscripts = match variable.shape {
            Shape::Vector => vec![self.subscript(scope, Axis::N)],
            Shape::Grid => vec![self.subscript(scope, Axis::N), self.subscript(scope, Axis::M)],
            Shape::Record if self.chance(60) => {
                vec![self.subscript(scope, Axis::N).with(IntOperator::Remainder, Int::Literal(MIN_SIZE))]
            }
            Shape::Record | Shape::Scalar => Vec::new(),
        };
        Place { variable, subscripts }
    }

    /// An element near the one that the innermost loops are at.
    pub(super) fn neighbour(&mut self, scope: &Scope, array: Variable) -> Place {
        let axes = if array.shape == Shape::Grid { &[Axis::N, Axis::M][..] } else { &[Axis::N] };
        let subscripts = axes.iter().map(|&axis| match scope.loops.iter().rfind(|range| range.axis == axis) {
            Some(&range) => self.shifted(range),
            None => self.subscript(scope, axis),
        });
        Place { variable: array, subscripts: subscripts.collect() }
    }

    fn slice(&mut self, scope: &Scope, trim: i32) -> Slice {
        let array = self.pick(&scope.readable(ARRAYS));
        self.slice_of(scope, array, trim)
    }

    pub(super) fn slice_of(&mut self, scope: &Scope, array: Variable, trim: i32) -> Slice {
        let column = (array.shape == Shape::Grid).then(|| self.subscript(scope, Axis::M));
        let reversed = self.language == Language::Fortran && self.chance(12);
        Slice { array, column, start: self.rng.i32(0..=trim), trim, reversed }
    }

    pub(super) fn subscript(&mut self, scope: &Scope, axis: Axis) -> Int {
        let along: Vec<_> = scope.loops.iter().copied().filter(|range| range.axis == axis).collect();
        let range = match along.last() {
            Some(&innermost) if self.chance(70) => Some(innermost),
            Some(_) if self.chance(70) || !self.strays() => self.try_pick(&along),
            _ if self.chance(40) && self.strays() => self.try_pick(&scope.loops),
            _ => None,
        };
        let Some(range) = range else { return self.invariant_subscript(scope, axis) };
        let near = self.shifted(range);
        if range.axis == axis && !self.strays() {
            return near;
        }
        match if range.axis == axis { self.rng.u8(0..20) } else { 0 } {
            0 => near.plus(self.rng.i32(0..3)).with(IntOperator::Remainder, Int::Size(axis)),
            1 => near.with(IntOperator::Multiply, Int::Literal(3)).with(IntOperator::Remainder, Int::Size(axis)),
            2 => near.with(IntOperator::Divide, Int::Literal(2)),
            3 => near.plus(1).with(IntOperator::Min, Int::last(axis)),
            4 => near.plus(-1).with(IntOperator::Max, Int::Literal(0)),
            5 => Int::last(axis).with(IntOperator::Subtract, near),
            6..9 if axis == Axis::N => Int::Table(near.into()),
            _ => near,
        }
    }

    fn invariant_subscript(&mut self, scope: &Scope, axis: Axis) -> Int {
        let small = self.rng.i32(0..MIN_SIZE);
        match (self.rng.u8(0..6), self.try_pick(&scope.readable(&[Shape::Record]))) {
            (0, Some(record)) => Int::Slot(record),
            (1, _) => Int::K,
            (2, _) => Int::Size(axis).plus(-1 - small),
            _ => Int::Literal(small),
        }
    }

    pub(super) fn shifted(&mut self, range: Range) -> Int {
        Int::Counter(range.counter).plus(self.rng.i32(range.least..=range.most))
    }
}

/// `n`, as a real.
pub(super) fn size() -> Real {
    Real::FromInt(Int::Size(Axis::N))
}

pub(super) fn scaled(factor: f64, value: Real) -> Real {
    Real::Literal(factor).with(Multiply, value)
}

fn at_least_one(value: Real) -> Real {
    Real::Literal(1.0).with(Add, value.with(Power, Real::Literal(2.0)))
}

fn normalised(value: Real) -> Real {
    let bound = bound(&value);
    if bound > 1.0 { scaled((100.0 / bound).floor().max(1.0) / 100.0, value) } else { value }
}

/// A bound on the magnitude of a generated value, when all that it reads lies in [-1, 1].
fn bound(value: &Real) -> f64 {
    match value {
        Real::Literal(literal) => literal.abs(),
        Real::Apply("exp", operand) => bound(operand).exp(),
        Real::Apply("log", operand) => bound(operand).ln(),
        Real::Apply("sqrt", operand) => bound(operand).sqrt(),
        Real::Apply("abs" | "atan", operand) => bound(operand),
        Real::Binary(operator, operands) => {
            let [left, right] = operands.each_ref().map(bound);
            match operator {
                Add | Subtract => left + right,
                Multiply => left * right,
                Divide | Atan2 => left,
                Power => left.powf(right),
                Min | Max => left.max(right),
            }
        }
        _ => 1.0,
    }
}
