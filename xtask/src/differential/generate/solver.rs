//! The loop nests of solvers and objectives, which are what the loop optimisations act on.

use super::expression::{scaled, size};
use super::statement::update;
use super::{ARRAYS, Generator, SCALARS, Scope};
use crate::differential::model::Operator::*;
use crate::differential::model::*;

impl Generator {
    /// A sum of independent terms. Each may fill a work array, and sum over that.
    pub(super) fn objective(&mut self, scope: &Scope) -> Option<Block> {
        let total = Place::scalar(self.pick(&scope.writable(SCALARS)));
        let axis = self.pick(&[Axis::N, Axis::N, Axis::M]);
        let work = self.work_arrays(Shape::Vector, 0..=2);
        let is_private = self.chance(50);
        // A term that sees the total, or the work of the term before, is not independent after all.
        let outer = if self.chance(6) { scope.closed() } else { scope.closed().without(total.variable) };
        let output = self.pick(&scope.writable(ARRAYS));
        let inputs = outer.without(output);
        let outer = if inputs.readable(ARRAYS).is_empty() || self.chance(20) { outer } else { inputs };
        let terms = self.repeat(&outer, axis, |generator, term_scope| {
            generator.spend(term_scope, generator.n)?;
            let mut inner = if generator.chance(8) { term_scope.with(&work) } else { term_scope.clone() };
            let mut body = Vec::new();
            for &array in &work {
                body.push(generator.fill(&inner, array)?);
                inner = inner.with(&[array, array]);
            }
            if generator.chance(20) && !inner.writable(ARRAYS).is_empty() {
                body.extend(generator.block(&inner.closed()));
            }
            let mut term = generator.value(&inner);
            if !work.is_empty() || generator.chance(60) {
                let (sum, value) = generator.inner_sum(&inner, total.variable)?;
                body.extend(sum);
                term = value.with(generator.pick(&[Add, Multiply]), term);
            }
            let addition = update(total.clone(), generator.pick(&[Add, Add, Subtract]), term);
            body.push(generator.sometimes_guarded(&inner, addition));
            Some(if is_private { with_work(&work, body) } else { body })
        })?;

        let mut block = vec![Statement::Assign(total.clone(), Real::Literal(0.0))];
        block.extend(if is_private { vec![terms] } else { with_work(&work, vec![terms]) });
        let mean = Real::Load(total).with(Divide, Real::FromInt(Int::Size(axis)));
        let result = if self.chance(20) { Real::Apply("sin", mean.into()) } else { mean };
        let target = self.place_in(scope, output);
        block.push(if self.chance(30) { update(target, Add, result) } else { Statement::Assign(target, result) });
        Some(block)
    }

    /// A sum for each element of an array, as in a matrix product or the forces between particles.
    pub(super) fn nested_sums(&mut self, scope: &Scope) -> Option<Block> {
        let output = self.pick(&scope.writable(ARRAYS));
        let axis = if output.shape == Shape::Grid { self.pick(&[Axis::N, Axis::M]) } else { Axis::N };
        let rows = self.repeat(scope, axis, |generator, row| {
            let others = row.without(output);
            let is_in_place = others.readable(ARRAYS).is_empty() || generator.chance(20);
            let (mut body, value) = generator.inner_sum(if is_in_place { row } else { &others }, output)?;
            let target = generator.neighbour(row, output);
            let value = if generator.chance(40) { generator.blend(Real::Load(target.clone()), value) } else { value };
            body.push(Statement::Assign(target, value));
            Some(body)
        })?;
        Some(vec![rows])
    }

    /// Time steps of several stages, as in the methods of Runge and Kutta.
    pub(super) fn stages(&mut self, scope: &Scope) -> Option<Block> {
        let state = self.pick(&scope.writable(ARRAYS));
        let work = self.work_arrays(state.shape, 1..=3);
        let is_private = self.chance(30);
        let step = |generator: &mut Self, step_scope: &Scope| {
            generator.spend(step_scope, generator.n * if state.shape == Shape::Grid { generator.m } else { 1 })?;
            let (mut inner, mut body) = (step_scope.with(&[state]), Vec::new());
            let mut next = Real::Load(Place::swept(state));
            for &stage in &work {
                body.push(generator.fill(&inner, stage)?);
                inner = inner.with(&[stage, stage, stage]);
                next = generator.blend(next, Real::Load(Place::swept(stage)));
            }
            body.push(Statement::sweep(state, next));
            if generator.chance(20) {
                body.extend(generator.block(&inner.closed()));
            }
            Some(if is_private { with_work(&work, body) } else { body })
        };
        let steps = match self.chance(50) {
            true => self.repeat(&scope.closed(), Axis::M, step)?,
            false => self.time_steps(scope, |generator, scope| step(generator, scope).unwrap_or_default())?,
        };
        Some(if is_private { vec![steps] } else { with_work(&work, vec![steps]) })
    }

    /// A loop that sums into a scalar other than `busy`, and a value that comes from the sum.
    fn inner_sum(&mut self, scope: &Scope, busy: Variable) -> Option<(Block, Real)> {
        let sum = Place::scalar(self.try_pick(&scope.without(busy).writable(SCALARS))?);
        let (axis, operator) = (self.pick(&[Axis::N, Axis::N, Axis::M]), self.pick(&[Add, Add, Add, Add, Max]));
        let outer = *scope.loops.last()?;
        let terms = self.repeat(&scope.without(sum.variable), axis, |generator, inner| {
            let term = generator.value(inner).with(Multiply, generator.element(inner));
            let mut body = vec![update(sum.clone(), operator, term.clone())];
            if let Some(array) = generator.try_pick(&inner.writable(ARRAYS)).filter(|_| generator.chance(15)) {
                body.push(update(generator.neighbour(inner, array), Subtract, scaled(0.1, term).with(Divide, size())));
            }
            if outer.axis == axis && generator.chance(35) {
                let is_other = Condition::Differ(Int::Counter(inner.loops.last()?.counter), generator.shifted(outer));
                body = vec![Statement::If(is_other, body, Vec::new())];
            }
            Some(body)
        })?;
        let start = if self.chance(50) { Real::Literal(0.0) } else { self.element(scope) };
        let mean = Real::Load(sum.clone()).with(Divide, Real::FromInt(Int::Size(axis)));
        let value = if self.chance(40) { Real::Apply(self.pick(&["tanh", "exp"]), mean.into()) } else { mean };
        Some((vec![Statement::Assign(sum, start), terms], value))
    }

    /// Writes all of `array`, or sometimes only its interior from neighbouring elements.
    fn fill(&mut self, scope: &Scope, array: Variable) -> Option<Statement> {
        if self.chance(65) {
            return Some(Statement::sweep(array, self.value(&scope.sweeping(array.shape))));
        }
        let source = self.pick(&scope.readable(ARRAYS));
        self.stencil_between(&scope.closed(), array, source)
    }

    fn work_arrays(&mut self, shape: Shape, counts: std::ops::RangeInclusive<u8>) -> Vec<Variable> {
        let storage = self.pick(&[Storage::Stack, Storage::Stack, Storage::Heap]);
        (0..self.rng.u8(counts)).map(|_| self.variable(shape, storage)).collect()
    }
}

/// `body`, while `arrays` exist. They start as zeros.
fn with_work(arrays: &[Variable], body: Block) -> Block {
    match arrays {
        [] => body,
        _ => {
            vec![Statement::Scratch { arrays: arrays.iter().map(|&array| (array, Real::Literal(0.0))).collect(), body }]
        }
    }
}
