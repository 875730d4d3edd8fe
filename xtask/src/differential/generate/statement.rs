//! Random statements, and the idioms of numerical code.

use super::expression::{scaled, size};
use super::{ARRAYS, Generator, Range, SCALARS, Scope};
use crate::Language;
use crate::differential::model::Operator::*;
use crate::differential::model::*;

/// How often a statement may run in one call. It keeps a program to milliseconds.
const MAX_TRIPS: i32 = 12_000;
const MAX_DEPTH: u32 = 4;

/// Makes a few statements, unless they have no place in the scope.
type Idiom = fn(&mut Generator, &Scope) -> Option<Block>;

/// Each idiom's weight outside loops, and inside.
const IDIOMS: [(u8, u8, Idiom); 17] = [
    (1, 20, Generator::assignment),
    (0, 7, Generator::accumulation),
    (10, 6, Generator::general_loop),
    (4, 1, Generator::stencil),
    (3, 2, Generator::reduction),
    (2, 1, Generator::recurrence),
    (2, 5, Generator::branch),
    (1, 3, Generator::jump),
    (8, 4, Generator::call),
    (3, 1, Generator::scratch),
    (1, 4, Generator::swap),
    (1, 1, Generator::record_copy),
    (2, 1, Generator::slice_copy),
    (3, 1, Generator::array_syntax),
    (12, 0, Generator::objective),
    (7, 1, Generator::nested_sums),
    (5, 0, Generator::stages),
];

impl Generator {
    pub(super) fn statements(&mut self, scope: &Scope) -> Block {
        self.statements_left = self.statements_left.saturating_sub(1);
        let weighted = IDIOMS.iter().flat_map(|&(outside, inside, idiom)| {
            vec![idiom; usize::from(if scope.loops.is_empty() { outside } else { inside })]
        });
        let mut idioms: Vec<_> = weighted.collect();
        if scope.depth >= MAX_DEPTH || (self.statements_left == 0 && scope.depth > 0) {
            idioms = vec![Self::assignment, Self::assignment, Self::assignment, Self::accumulation, Self::jump];
        }
        loop {
            if let Some(block) = self.pick(&idioms)(self, scope) {
                return block;
            }
        }
    }

    pub(super) fn block(&mut self, scope: &Scope) -> Block {
        let scope = Scope { depth: scope.depth + 1, ..scope.clone() };
        (0..self.pick(&[1, 1, 2, 2, 3])).flat_map(|_| self.statements(&scope)).collect()
    }

    pub(super) fn target(&mut self, scope: &Scope) -> Place {
        let shapes = if self.chance(70) { ARRAYS } else { &[Shape::Scalar, Shape::Record] };
        let variable = self.pick(&scope.writable(shapes));
        self.place_in(scope, variable)
    }

    fn assignment(&mut self, scope: &Scope) -> Option<Block> {
        let (target, value) = (self.target(scope), self.value(scope));
        let value = if self.chance(45) { self.blend(Real::Load(target.clone()), value) } else { value };
        Some(vec![Statement::Assign(target, value)])
    }

    fn accumulation(&mut self, scope: &Scope) -> Option<Block> {
        let term = self.value(scope).with(Divide, size());
        Some(vec![update(self.target(scope), self.pick(&[Add, Subtract]), term)])
    }

    fn general_loop(&mut self, scope: &Scope) -> Option<Block> {
        if self.chance(25) {
            return self.time_steps(scope, Self::block).map(|steps| vec![steps]);
        }
        let axis = self.pick(&[Axis::N, Axis::N, Axis::N, Axis::M]);
        self.repeat(scope, axis, |generator, scope| Some(generator.block(scope))).map(|repeat| vec![repeat])
    }

    /// A loop along `axis`.
    pub(super) fn repeat(
        &mut self,
        scope: &Scope,
        axis: Axis,
        body: impl FnOnce(&mut Self, &Scope) -> Option<Block>,
    ) -> Option<Statement> {
        // Wide margins leave a short axis with no trips, and a shift takes the counter below zero.
        let [below, above] = [(); 2].map(|()| self.pick(&[0, 0, 0, 1, 1, 1, 2, 3]));
        let shift = self.pick(&[0, 0, 0, 0, 1, -3]);
        let (mut first, mut last) = (Int::Literal(below + shift), Int::Size(axis).plus(shift - above - 1));
        if let Some(outer) = self.try_pick(&scope.loops).filter(|outer| outer.axis == axis && self.chance(60)) {
            match self.chance(50) {
                true => first = self.shifted(outer).plus(below + shift),
                false => last = self.shifted(outer).plus(shift - above),
            }
        }
        let range = Range { counter: Counter(scope.loops.len()), axis, least: -below - shift, most: above - shift };
        let inner = self.enter(scope, range, if axis == Axis::N { self.n } else { self.m })?;
        let step = if self.strays() { self.pick(&[1, 1, 1, 1, -1, -1, 2, -2, 3]) } else { 1 };
        let (first, last) = if step > 0 { (first, last) } else { (last, first) };
        let form = self.loop_form(scope);
        Some(Statement::Loop(Loop { counter: range.counter, first, last, step, form, body: body(self, &inner)? }))
    }

    /// A loop of `k` or `k + 1` trips.
    pub(super) fn time_steps(
        &mut self,
        scope: &Scope,
        body: impl FnOnce(&mut Self, &Scope) -> Block,
    ) -> Option<Statement> {
        let counter = Counter(scope.loops.len());
        let inner = self.enter(scope, Range { counter, axis: Axis::M, least: 0, most: 0 }, MIN_SIZE)?;
        let (first, form) = (Int::Literal(self.rng.i32(0..2)), self.loop_form(scope));
        Some(Statement::Loop(Loop { counter, first, last: Int::K, step: 1, form, body: body(self, &inner) }))
    }

    fn enter(&mut self, scope: &Scope, range: Range, trips: i32) -> Option<Scope> {
        let mut inner = Scope { trips: self.spend(scope, trips)?, ..scope.clone() };
        inner.loops.push(range);
        inner.exits.push(range.counter);
        Some(inner)
    }

    /// Allows for work that runs `trips` times here, and gives its trips in the whole procedure.
    pub(super) fn spend(&mut self, scope: &Scope, trips: i32) -> Option<i32> {
        let total = Some(scope.trips * trips).filter(|&total| total <= MAX_TRIPS)?;
        let cost = self.costs.last_mut()?;
        *cost = total.max(*cost);
        Some(total)
    }

    fn loop_form(&mut self, scope: &Scope) -> LoopForm {
        match self.rng.u8(0..12) {
            _ if !self.strays() => LoopForm::Counted,
            0 => LoopForm::Goto,
            1 => {
                let Some(scalar) = self.try_pick(&scope.writable(SCALARS)) else { return LoopForm::Counted };
                LoopForm::While(Condition::Less(Real::Load(Place::scalar(scalar)), self.threshold(0.1)))
            }
            2 => LoopForm::While(Condition::Less(self.threshold(-0.9), self.element(scope))),
            _ => LoopForm::Counted,
        }
    }

    fn stencil(&mut self, scope: &Scope) -> Option<Block> {
        let (target, source) = (self.pick(&scope.writable(ARRAYS)), self.pick(&scope.readable(ARRAYS)));
        Some(vec![self.stencil_between(scope, target, source)?])
    }

    pub(super) fn stencil_between(&mut self, scope: &Scope, target: Variable, source: Variable) -> Option<Statement> {
        let point = |generator: &mut Self, scope: &Scope| {
            let mut value = generator.value(scope);
            for _ in 0..generator.rng.u8(2..5) {
                let mut term = Real::Load(generator.neighbour(scope, source));
                if generator.chance(30) {
                    let coefficient = generator.pick(&scope.readable(ARRAYS));
                    term = term.with(Multiply, Real::Load(generator.neighbour(scope, coefficient)));
                }
                value = generator.blend(value, term);
            }
            let assignment = Statement::Assign(generator.neighbour(scope, target), value);
            Some(vec![generator.sometimes_guarded(scope, assignment)])
        };
        if target.shape == Shape::Vector {
            return self.repeat(scope, Axis::N, point);
        }
        let [outer, inner] = if self.chance(80) { [Axis::M, Axis::N] } else { [Axis::N, Axis::M] };
        self.repeat(scope, outer, |generator, scope| Some(vec![generator.repeat(scope, inner, point)?]))
    }

    fn reduction(&mut self, scope: &Scope) -> Option<Block> {
        let total = Place::scalar(self.try_pick(&scope.writable(SCALARS))?);
        let operator = self.pick(&[Add, Add, Add, Multiply, Min, Max]);
        let terms = self.repeat(&scope.without(total.variable), Axis::N, |generator, inner| {
            let term = generator.value(inner);
            let term = if operator == Multiply { near_one(term) } else { term };
            Some(vec![generator.sometimes_guarded(inner, update(total.clone(), operator, term))])
        })?;
        let mut block = vec![Statement::Assign(total.clone(), self.literal()), terms];
        if operator == Add {
            block.push(update(total.clone(), Divide, size()));
        }
        let target = self.target(scope);
        block.push(Statement::Assign(target.clone(), self.blend(Real::Load(target), Real::Load(total))));
        Some(block)
    }

    /// A scalar that each trip multiplies or divides, with every iterate used.
    fn recurrence(&mut self, scope: &Scope) -> Option<Block> {
        let iterate = Place::scalar(self.pick(&scope.writable(SCALARS)));
        let outer = scope.without(iterate.variable);
        let start = Statement::Assign(iterate.clone(), self.element(scope));
        let steps = self.repeat(&outer, Axis::N, |generator, inner| {
            let factor_scope = if generator.chance(50) { &outer } else { inner };
            let factor = near_one(generator.value(factor_scope));
            let step = update(iterate.clone(), generator.pick(&[Divide, Divide, Multiply]), factor);
            let target = generator.target(inner);
            let value = Real::Load(iterate).with(Multiply, generator.value(inner));
            let mut body = vec![step, Statement::Assign(target.clone(), generator.blend(Real::Load(target), value))];
            generator.rng.shuffle(&mut body);
            Some(body)
        })?;
        Some(vec![start, steps])
    }

    pub(super) fn sometimes_guarded(&mut self, scope: &Scope, statement: Statement) -> Statement {
        if self.chance(if self.irregularity > 0 { 25 } else { 8 }) {
            Statement::If(self.condition(scope), vec![statement], Vec::new())
        } else {
            statement
        }
    }

    fn branch(&mut self, scope: &Scope) -> Option<Block> {
        let (condition, block) = (self.condition(scope), self.block(scope));
        Some(vec![match self.rng.u8(0..5) {
            0 => Statement::Skip(condition, block),
            1 | 2 => Statement::If(condition, block, self.block(scope)),
            _ => Statement::If(condition, block, Vec::new()),
        }])
    }

    fn jump(&mut self, scope: &Scope) -> Option<Block> {
        let jump = match (self.rng.u8(0..6), self.try_pick(&scope.exits)) {
            _ if !self.strays() => return None,
            (0..3, Some(counter)) => Statement::Exit(counter),
            (3..5, Some(counter)) => Statement::Cycle(counter),
            _ => scope.may_return.then_some(Statement::Return)?,
        };
        let mut block = if self.chance(30) { self.assignment(scope)? } else { Vec::new() };
        block.push(jump);
        Some(vec![Statement::If(self.rare_condition(scope), block, Vec::new())])
    }

    fn call(&mut self, scope: &Scope) -> Option<Block> {
        let callee = self.rng.usize(..=self.current());
        if callee == self.current() && (scope.trips > 1 || self.chance(75)) {
            return None;
        }
        let Procedure { parameters, result, .. } = self.procedures[callee].clone();
        let variables = self.actuals(scope, &parameters)?;
        self.spend(scope, self.costs[callee] * MIN_SIZE)?;
        let result = result.map(|_| self.pick(&scope.writable(SCALARS)));
        let call = |generator: &mut Self, variables: &[Variable]| {
            let pairs = parameters.iter().zip(variables);
            let arguments = pairs.map(|(formal, &actual)| generator.argument(scope, formal.shape, actual)).collect();
            Statement::Call { callee, arguments, result }
        };
        let mut block = vec![call(self, &variables)];

        // Double buffering: the same call again, with the first two arrays exchanged.
        let [first, second] = *variables.first_chunk()?;
        let is_exchangeable = second.shape == first.shape
            && ARRAYS.contains(&parameters[1].shape)
            && second.storage != Storage::ReadOnlyParameter;
        if is_exchangeable && callee != self.current() && !variables[2..].contains(&second) && self.chance(60) {
            block.push(call(self, &[&[second, first], &variables[2..]].concat()));
        }
        Some(block)
    }

    /// A variable for each of `parameters`.
    fn actuals(&mut self, scope: &Scope, parameters: &[Variable]) -> Option<Vec<Variable>> {
        let mut actuals: Vec<Variable> = Vec::new();
        for parameter in parameters {
            let shapes = if parameter.shape == Shape::Vector { ARRAYS } else { &[parameter.shape] };
            let is_written = parameter.storage == Storage::Parameter;
            let mut candidates = if is_written { scope.writable(shapes) } else { scope.readable(shapes) };
            for (earlier, actual) in parameters.iter().zip(&actuals) {
                if self.aliasing != Aliasing::Present && (is_written || earlier.storage == Storage::Parameter) {
                    candidates.retain(|candidate| candidate != actual);
                }
            }
            actuals.push(self.try_pick(&candidates)?);
        }
        Some(actuals)
    }

    fn argument(&mut self, scope: &Scope, shape: Shape, actual: Variable) -> Argument {
        match shape {
            Shape::Scalar => Argument::Value(self.value(scope)),
            Shape::Vector if actual.shape == Shape::Grid && self.aliasing == Aliasing::Present && self.chance(60) => {
                // It runs on into the next column, and so partly overlaps others like it.
                let (column, start) = (Some(Int::Literal(0)), self.rng.i32(0..4));
                Argument::Slice(Slice { array: actual, column, start, trim: 0, reversed: false })
            }
            Shape::Vector => Argument::Slice(self.slice_of(scope, actual, 0)),
            Shape::Grid | Shape::Record => Argument::Whole(actual),
        }
    }

    fn scratch(&mut self, scope: &Scope) -> Option<Block> {
        let output = self.pick(&scope.writable(ARRAYS));
        let shape = output.shape;
        self.spend(scope, self.n * if shape == Shape::Grid { self.m } else { 1 })?;
        let storage = match self.pick(&[Storage::Stack, Storage::Heap, Storage::Heap, Storage::Boxed]) {
            Storage::Boxed if shape == Shape::Grid => Storage::Heap,
            storage => storage,
        };
        let mut inner = scope.closed();
        let mut arrays = Vec::new();
        for _ in 0..self.rng.u8(1..=2) {
            let fill = if self.chance(25) { Real::Literal(0.0) } else { self.value(&scope.sweeping(shape)) };
            arrays.push((self.variable(shape, storage), fill));
        }
        inner.variables.extend(arrays.iter().map(|(array, _)| array));

        let mut body = Vec::new();
        if let [(first, _), (second, _)] = arrays[..]
            && (self.language != Language::Fortran || storage != Storage::Stack)
        {
            inner.swappable.push([first, second]);
            body.extend(self.time_steps(&inner, |generator, scope| {
                let value = generator.value(&scope.sweeping(shape));
                let step = Statement::sweep(second, generator.blend(Real::Load(Place::swept(first)), value));
                vec![step, Statement::Swap(first, second)]
            }));
        }
        body.extend(self.block(&inner));
        let [old, new] = [output, arrays[0].0].map(|array| Real::Load(Place::swept(array)));
        body.push(Statement::sweep(output, self.blend(old, new)));
        Some(vec![Statement::Scratch { arrays, body }])
    }

    fn swap(&mut self, scope: &Scope) -> Option<Block> {
        self.try_pick(&scope.swappable).map(|[first, second]| vec![Statement::Swap(first, second)])
    }

    fn record_copy(&mut self, scope: &Scope) -> Option<Block> {
        let target = self.try_pick(&scope.writable(&[Shape::Record]))?;
        let source = self.try_pick(&scope.without(target).readable(&[Shape::Record]))?;
        Some(vec![Statement::CopyRecord { target, source }])
    }

    fn slice_copy(&mut self, scope: &Scope) -> Option<Block> {
        let target = self.target_slice(scope)?;
        if self.chance(25) {
            return Some(vec![Statement::ClearSlice(target)]);
        }
        let array = self.pick(&scope.readable(ARRAYS));
        // Optimised IR may not say what a block copy moves. That is refused, unless the array is indexed as reals.
        let subscripts = Place::swept(target.array).subscripts.iter().map(|_| Int::K).collect();
        let typed_use = update(Place { variable: target.array, subscripts }, Multiply, self.literal());
        Some(vec![Statement::CopySlice { source: self.slice_of(scope, array, target.trim), target }, typed_use])
    }

    fn array_syntax(&mut self, scope: &Scope) -> Option<Block> {
        if self.language != Language::Fortran {
            return None;
        }
        let target = self.target_slice(scope)?;
        let array = self.pick(&scope.readable(ARRAYS));
        let mask = self.chance(25).then(|| self.slice_of(scope, array, target.trim));
        Some(vec![Statement::AssignSlice { value: self.array_value(scope, target.trim), target, mask }])
    }

    fn target_slice(&mut self, scope: &Scope) -> Option<Slice> {
        self.spend(scope, self.n)?;
        let (array, trim) = (self.pick(&scope.writable(ARRAYS)), self.rng.i32(0..MIN_SIZE));
        Some(self.slice_of(scope, array, trim))
    }
}

pub(super) fn update(target: Place, operator: Operator, operand: Real) -> Statement {
    Statement::Assign(target.clone(), Real::Load(target).with(operator, operand))
}

/// A positive factor whose `n`th power is moderate.
fn near_one(value: Real) -> Real {
    Real::Literal(1.0).with(Add, scaled(0.5, Real::Apply("sin", value.into())).with(Divide, size()))
}
