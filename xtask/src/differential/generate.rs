//! Random programs that are valid by construction.
//!
//! Subscripts stay in bounds, operands stay in their functions' domains, and nothing is read before it is written.
//! Values are steered towards [-1, 1], with no guarantee: the checker sets aside the few programs that run away.

mod expression;
mod solver;
mod statement;

use std::array;

use fastrand::Rng;

use super::model::*;
use crate::Language;

pub fn program(seed: u32, language: Language) -> Program {
    Generator::new(Rng::with_seed(seed.into()), language).program(seed)
}

struct Generator {
    rng: Rng,
    language: Language,
    aliasing: Aliasing,
    /// The percentage of the chances to stray that are taken. Loop optimisations act where little strays.
    irregularity: u8,
    n: i32,
    m: i32,
    /// The last is the one being written.
    procedures: Vec<Procedure>,
    /// For each procedure, about how often a call runs its innermost statement.
    costs: Vec<i32>,
    next_variable: usize,
    statements_left: u32,
}

/// What a statement may use.
#[derive(Clone, Default)]
struct Scope {
    variables: Vec<Variable>,
    /// Arrays of the same shape and lifetime.
    swappable: Vec<[Variable; 2]>,
    /// The enclosing loops, outermost first.
    loops: Vec<Range>,
    /// The loops to jump to. No jump leaves a scratch block, as it would leak.
    exits: Vec<Counter>,
    may_return: bool,
    /// How often the statement runs in one call, at most.
    trips: i32,
    depth: u32,
}

/// `counter + offset` is a subscript along `axis` for each offset in `least..=most`.
#[derive(Clone, Copy)]
struct Range {
    counter: Counter,
    axis: Axis,
    least: i32,
    most: i32,
}

impl Scope {
    fn readable(&self, shapes: &[Shape]) -> Vec<Variable> {
        self.variables.iter().copied().filter(|variable| shapes.contains(&variable.shape)).collect()
    }

    fn writable(&self, shapes: &[Shape]) -> Vec<Variable> {
        self.readable(shapes).into_iter().filter(|variable| variable.storage != Storage::ReadOnlyParameter).collect()
    }

    fn without(&self, variable: Variable) -> Self {
        let mut scope = self.clone();
        scope.variables.retain(|&other| other != variable);
        scope
    }

    fn with(&self, arrays: &[Variable]) -> Self {
        Self { variables: [&self.variables, arrays].concat(), ..self.clone() }
    }

    /// A scope that no jump leaves.
    fn closed(&self) -> Self {
        Self { exits: Vec::new(), may_return: false, ..self.clone() }
    }

    /// The scope of the value in a sweep over an array of `shape`.
    fn sweeping(&self, shape: Shape) -> Self {
        let mut scope = self.clone();
        if shape == Shape::Grid {
            scope.loops.push(Range { counter: Counter::COLUMN, axis: Axis::M, least: 0, most: 0 });
        }
        scope.loops.push(Range { counter: Counter::ROW, axis: Axis::N, least: 0, most: 0 });
        scope
    }
}

/// Every scope has a writable array and a writable scalar.
const ARRAYS: &[Shape] = &[Shape::Vector, Shape::Grid];
const SCALARS: &[Shape] = &[Shape::Scalar];

impl Generator {
    fn new(mut rng: Rng, language: Language) -> Self {
        let aliasing = match (language, rng.u8(0..3)) {
            (Language::Fortran, _) | (_, 0) => Aliasing::Forbidden,
            (_, 1) => Aliasing::Absent,
            _ => Aliasing::Present,
        };
        // The longest loops fill more than one strip.
        let n = [MIN_SIZE..12, MIN_SIZE..12, 40..101, 40..101, 126..280].map(|sizes| rng.i32(sizes))[rng.usize(..5)];
        let m = if n < 12 && rng.u8(0..8) == 0 { rng.i32(40..50) } else { rng.i32(MIN_SIZE..8) };
        let (procedures, costs) = (Vec::new(), Vec::new());
        let irregularity = [0, 0, 15, 15, 100, 100][rng.usize(..6)];
        Self { rng, language, aliasing, irregularity, n, m, procedures, costs, next_variable: 0, statements_left: 0 }
    }

    fn program(mut self, seed: u32) -> Program {
        // Compile time is the cost of a test, so few programs are large, and those have no second derivatives.
        let size = self.pick(&[1, 1, 1, 1, 1, 1, 1, 2, 2, 2, 3, 3, 3, 4, 6, 12]);
        let second_order = size <= 3 && self.chance(6);
        for _ in 0..self.pick(&[0, 0, 1, 1, 2]) {
            self.callee(size.min(5));
        }
        let buffers = array::from_fn(|buffer| {
            let role = self.pick(&[Role::Constant, Role::Input, Role::Overwritten]);
            Buffer { shape: self.array_shape(), role: if buffer == 0 { Role::Overwritten } else { role } }
        });
        let mut bindings: Vec<_> = (0..self.rng.usize(2..=4)).map(|buffer| Binding { buffer, offset: 0 }).collect();
        let buffer = self.rng.usize(..bindings.len());
        if self.aliasing == Aliasing::Present && self.chance(70) {
            bindings.push(Binding { buffer, offset: self.rng.i32(0..4) });
        } else if buffers[buffer].role != Role::Overwritten && self.chance(40) {
            bindings.push(Binding { buffer, offset: self.rng.i32(0..2) });
        }
        let parameters = bindings.iter().map(|binding| {
            let Buffer { shape, role } = buffers[binding.buffer];
            let storage = if role == Role::Overwritten { Storage::Parameter } else { Storage::ReadOnlyParameter };
            self.variable(shape, storage)
        });
        let kernel = Procedure { parameters: parameters.collect(), result: None, assumed_shape: false, body: vec![] };
        self.define(kernel, size);
        Program {
            seed,
            second_order,
            precision: if self.chance(25) { Precision::Single } else { Precision::Double },
            n: self.n,
            m: self.m,
            k: self.pick(&[0, 1, 2, 2, 3, 3]),
            fixed_sizes: self.chance(15),
            aliasing: self.aliasing,
            buffers,
            bindings,
            procedures: self.procedures,
        }
    }

    fn callee(&mut self, size: u32) {
        let shape = self.array_shape();
        let mut parameters = vec![self.variable(shape, Storage::Parameter)];
        for _ in 0..self.rng.u8(1..=3) {
            let shape = self.pick(&[shape, shape, Shape::Vector, Shape::Scalar, Shape::Record]);
            let written = shape != Shape::Scalar && self.chance(30);
            parameters
                .push(self.variable(shape, if written { Storage::Parameter } else { Storage::ReadOnlyParameter }));
        }
        let result = self.chance(40).then(|| self.variable(Shape::Scalar, Storage::Stack));
        let assumed_shape = self.chance(40);
        self.define(Procedure { parameters, result, assumed_shape, body: Vec::new() }, size);
    }

    /// Adds `procedure`, with a body of about `size` statements.
    fn define(&mut self, procedure: Procedure, size: u32) {
        let mut locals = Vec::from_iter(procedure.result);
        let shapes = [Shape::Scalar, Shape::Scalar, Shape::Scalar, Shape::Record, Shape::Record];
        let count = if self.strays() { self.pick(&[3, 5]) } else { 3 };
        locals.extend(shapes[..count].iter().map(|&shape| self.variable(shape, Storage::Stack)));
        let variables = [&procedure.parameters[..], &locals].concat();
        let mut scope = Scope { variables, may_return: true, trips: 1, ..Scope::default() };
        if self.aliasing != Aliasing::Forbidden {
            for shape in ARRAYS {
                scope.swappable.extend(scope.writable(&[*shape]).first_chunk());
            }
        }
        self.procedures.push(procedure);
        self.costs.push(1);

        let mut body = Vec::new();
        for &local in &locals {
            body.push(Statement::Assign(self.place_in(&scope, local), self.element(&scope)));
        }
        self.statements_left = size;
        while self.statements_left > 0 {
            body.extend(self.statements(&scope));
        }
        // Otherwise the work on local variables would be dead.
        locals.retain(|_| self.strays() || self.chance(10));
        for local in locals {
            let value = Real::Load(self.place_in(&scope, local));
            let array = self.pick(&scope.writable(ARRAYS));
            let target = self.place_in(&scope, array);
            body.push(Statement::Assign(target.clone(), self.blend(Real::Load(target), value)));
        }
        let current = self.current();
        self.procedures[current].body = body;
    }

    fn current(&self) -> usize {
        self.procedures.len() - 1
    }

    fn variable(&mut self, shape: Shape, storage: Storage) -> Variable {
        self.next_variable += 1;
        Variable { id: self.next_variable, shape, storage }
    }

    fn array_shape(&mut self) -> Shape {
        self.pick(&[Shape::Vector, Shape::Vector, Shape::Grid])
    }

    fn chance(&mut self, percent: u8) -> bool {
        self.rng.u8(0..100) < percent
    }

    /// Whether to allow a jump, an odd step or an indirect subscript here.
    fn strays(&mut self) -> bool {
        self.chance(self.irregularity)
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn try_pick<T: Copy>(&mut self, choices: &[T]) -> Option<T> {
        self.rng.choice(choices).copied()
    }
}
