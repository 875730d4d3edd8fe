//! One call of a routine: its operands as a rule sees them, and the linear map that carries the rule to a sweep.

use std::cell::{Cell, RefCell};

use super::kernels::{Kernels, Pivots};
use super::matrix::Matrix;
use super::steps::{Steps, Sweep};
use super::{Kind, Variant};
use crate::ir::*;

/// When a map runs, and so whether it finds the arrays as the routine does or as the routine leaves them.
#[derive(Clone, Copy, PartialEq)]
pub enum Phase {
    Before,
    After,
}

/// What a map is told of one parameter.
#[derive(Clone, Copy)]
pub struct Binding {
    /// The value of a scalar, or the address of an array.
    pub given: Value,
    pub is_active: Value,
    /// A constant: whether it is an input that other threads may have too.
    pub is_shared: Value,
    /// The snapshot of an array's block.
    pub snapshot: Value,
    /// The shadow of the block's first element, and how many elements apart the shadow's runs are.
    pub shadow: Value,
    pub step: Value,
}

impl Binding {
    pub fn constant(values: &Values, given: Value) -> Binding {
        let (no, null) = (values.bool(false), values.zero(Type::Ptr));
        Binding { given, is_active: no, is_shared: no, snapshot: null, shadow: null, step: values.index(1) }
    }
}

/// The memory of an array that a call touches: `count` runs of `length` elements, which start `step` elements apart.
#[derive(Clone, Copy)]
pub struct Block<'a> {
    pub param: usize,
    pub origin: Expr<'a>,
    /// How many bytes that is past the address of the array.
    pub offset: Expr<'a>,
    pub length: Expr<'a>,
    pub count: Expr<'a>,
    pub step: Expr<'a>,
}

impl<'a> Block<'a> {
    /// The size of an element. That of a pivot is read from the pivots, so they must be there.
    pub fn element_bytes(self, variant: Variant) -> Expr<'a> {
        match variant.kind(self.param) {
            Kind::Pivots(_) => Pivots { origin: self.origin, count: self.count }.width(),
            _ => self.step.like(variant.ty.bytes()),
        }
    }

    /// The lowest address, and the one after the highest.
    pub fn extent(self, variant: Variant) -> [Value; 2] {
        let (bytes, last) = (self.element_bytes(variant), (self.count - 1).max(0) * self.step);
        let end = (last.max(0) + self.length).only_if(self.count.min(self.length).greater(0), last.min(0));
        [last.min(0), end].map(|index| self.origin.at(index * bytes).value)
    }
}

/// An array and its shadow.
pub(super) type Dual<'a> = [Matrix<'a>; 2];

#[derive(Clone, Copy)]
pub(super) struct Scalar<'a> {
    pub value: Expr<'a>,
    pub shadow: Matrix<'a>,
}

pub struct Call<'a> {
    b: &'a Builder<'a>,
    variant: Variant,
    phase: Phase,
    /// One for each parameter, and one for the result.
    pub bindings: Vec<Binding>,
    /// There is none while the rule runs only to show its blocks.
    sweep: Option<Sweep<'a>>,
    blocks: RefCell<Vec<Block<'a>>>,
    /// A routine does nothing with arguments that it rejects.
    is_legal: Cell<Expr<'a>>,
}

static RULE: LinearMap = LinearMap {
    name: "blas",
    apply: |b, known, inputs| Call::decode(b, known, false).expand(inputs),
    transpose: |b, known, seeds| Call::decode(b, known, true).expand(seeds),
    makes_claims: true,
};

impl<'a> Call<'a> {
    pub fn new(b: &'a Builder<'a>, variant: Variant, phase: Phase, bindings: Vec<Binding>) -> Self {
        let is_legal = Cell::new(b.expr(b.bool(true)));
        let call = Call { b, variant, phase, bindings, sweep: None, blocks: RefCell::default(), is_legal };
        call.require(!call.info().less(0));
        call
    }

    /// A call with nothing active. `givens` has a value for each parameter, and then the result.
    pub fn constant(b: &'a Builder<'a>, variant: Variant, phase: Phase, givens: &[Value]) -> Self {
        Call::new(b, variant, phase, givens.iter().map(|&given| Binding::constant(b, given)).collect())
    }

    pub fn blocks(&self) -> Vec<Block<'a>> {
        (self.variant.routine.rule)(self);
        let emptied = |block: Block<'a>| Block { count: block.count.only_if(self.is_legal.get(), 0), ..block };
        self.blocks.take().into_iter().map(emptied).collect()
    }

    /// The values of the bindings that the map depends on, found by a rehearsal.
    pub fn needs(&self, is_nested: bool) -> Set<Value> {
        let b = &Builder::new(self.b);
        let known: Vec<Expr> = self.encode(is_nested).into_iter().map(|value| b.expr(value)).collect();
        let inputs: Vec<Expr> = self.bindings.iter().map(|_| b.expr(b.fresh(self.variant.ty))).collect();
        let both = b.branch(|| [RULE.apply, RULE.transpose].map(|emit| emit(b, &known, &inputs)).concat());
        let (mut pending, mut needed) = (Vec::new(), Set::default());
        both.walk(&mut |stmt| pending.extend(stmt.args.iter().filter(|_| !stmt.op.is_pure())));
        while let Some(value) = pending.pop() {
            if needed.insert(value) {
                pending.extend(b.definition(value).into_iter().flat_map(|(_, args)| args));
            }
        }
        needed
    }

    /// Emits the map, from the tangents of the active scalars. Returns that of the result, if it is active.
    pub fn emit(&self, is_nested: bool, tangents: &[Value]) -> Option<Value> {
        let output = self.is_active(self.bindings.len() - 1).then_some(self.variant.ty);
        RULE.emit(self.b, &self.encode(is_nested), tangents, output.as_slice()).pop()
    }

    fn encode(&self, is_nested: bool) -> Vec<Value> {
        let (b, variant) = (self.b, self.variant);
        let symbol = b.constant(Type::Ptr, Constant::Text(variant.symbol().leak()));
        let head = [symbol, b.zero(variant.integer), b.bool(self.phase == Phase::After), b.bool(is_nested)];
        let bindings =
            self.bindings.iter().flat_map(|it| [it.given, it.is_active, it.is_shared, it.snapshot, it.shadow, it.step]);
        head.into_iter().chain(bindings).collect()
    }

    fn decode(b: &'a Builder<'a>, known: &[Expr<'a>], is_transposed: bool) -> Self {
        let known: Vec<Value> = known.iter().map(|it| it.value).collect();
        let Some(Constant::Text(symbol)) = b.as_constant(known[0]) else { unreachable!("a map names its routine") };
        let variant = Variant { integer: b.ty(known[1]), ..Variant::named(symbol).expect("the routine has a rule") };
        let phase = if known[2] == b.bool(true) { Phase::After } else { Phase::Before };
        let binding = |&[given, is_active, is_shared, snapshot, shadow, step]: &[Value; 6]| Binding {
            given,
            is_active,
            is_shared,
            snapshot,
            shadow,
            step,
        };
        let sweep = Sweep { kernels: Kernels { b, variant }, is_transposed, is_nested: known[3] == b.bool(true) };
        Call {
            sweep: Some(sweep),
            ..Call::new(b, variant, phase, known[4..].as_chunks().0.iter().map(binding).collect())
        }
    }

    fn is_active(&self, index: usize) -> bool {
        self.bindings[index].is_active != self.b.bool(false)
    }

    /// Runs the rule, with a variable for the shadow of each active scalar.
    fn expand(mut self, inputs: &[Expr<'a>]) -> Vec<Value> {
        let (b, ty, sweep) = (self.b, self.variant.ty, self.sweep.expect("a decoded call has a sweep"));
        b.fast.set(FastMath::DERIVATIVE);
        let scalars = self.variant.params().enumerate().filter(|(_, (_, kind))| *kind == Kind::Scalar);
        let mut ends = [scalars.map(|(index, _)| index).collect(), vec![self.bindings.len() - 1]];
        ends.iter_mut().for_each(|indices| indices.retain(|&index| self.is_active(index)));
        ends.rotate_left(sweep.is_transposed.into());
        let starts =
            ends[0].iter().zip(inputs.iter().copied()).chain(ends[1].iter().map(|it| (it, b.expr(b.zero(ty)))));
        starts.for_each(|(&index, value)| self.bindings[index].shadow = sweep.kernels.slot(value).value);
        (self.variant.routine.rule)(&self);
        ends[1].iter().map(|&index| b.load(ty, self.bindings[index].shadow)).collect()
    }
}

/// What rules are written with. They name all their operands before their steps.
impl<'a> Call<'a> {
    pub(super) fn before(&self, describe: impl FnOnce(&mut Steps<'a>)) {
        self.run(Phase::Before, describe);
    }

    pub(super) fn after(&self, describe: impl FnOnce(&mut Steps<'a>)) {
        self.run(Phase::After, describe);
    }

    fn run(&self, phase: Phase, describe: impl FnOnce(&mut Steps<'a>)) {
        if let Some(sweep) = self.sweep.filter(|_| phase == self.phase) {
            self.is_legal.get().then(|| sweep.run(describe));
        }
    }

    /// The routine does nothing unless `condition` holds.
    pub(super) fn require(&self, condition: Expr<'a>) {
        self.is_legal.set(self.is_legal.get() & condition);
    }

    fn given(&self, name: &str) -> Option<Expr<'a>> {
        Some(self.b.expr(self.bindings[self.variant.position(name)?].given))
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.variant.position(name).is_some()
    }

    /// An integer. It is one if the routine does not have it.
    pub(super) fn integer(&self, name: &str) -> Expr<'a> {
        self.given(name).map_or(self.b.expr(self.b.index(1)), |it| it.resize(Type::INDEX))
    }

    pub(super) fn size(&self, name: &str) -> Expr<'a> {
        self.require(!self.integer(name).less(0));
        self.integer(name)
    }

    /// What LAPACK reports. It is zero before the call, and for BLAS.
    pub(super) fn info(&self) -> Expr<'a> {
        if self.has("info") { self.integer("info") } else { self.b.expr(self.b.index(0)) }
    }

    /// An option as a truth. It is false if the routine does not have it.
    pub(super) fn option(&self, name: &str) -> Expr<'a> {
        let kind = self.variant.params().find(|&(it, _)| it == name).map(|(_, kind)| kind);
        let (Some(Kind::Option([_, (letter, code)])), Some(given)) = (kind, self.given(name)) else {
            return self.b.expr(self.b.bool(false));
        };
        let is = |letter: u8, code: i64| match self.variant.is_c {
            true => given.equals(code),
            false => (given | 0x20).equals(i64::from(letter.to_ascii_lowercase())),
        };
        // A conjugate transpose is a transpose.
        if letter == b'T' { is(letter, code) | is(b'C', code + 1) } else { is(letter, code) }
    }

    /// A scalar. It is the constant one if the routine does not have it.
    pub(super) fn scalar(&self, name: &str) -> Scalar<'a> {
        let one = Binding::constant(self.b, self.b.float(self.variant.ty, 1.0));
        self.scalar_of(self.variant.position(name).map_or(one, |index| self.bindings[index]))
    }

    pub(super) fn result(&self) -> Scalar<'a> {
        self.scalar_of(self.bindings[self.bindings.len() - 1])
    }

    fn scalar_of(&self, binding: Binding) -> Scalar<'a> {
        let [value, exists, shadow] = [binding.given, binding.is_active, binding.shadow].map(|it| self.b.expr(it));
        Scalar { value, shadow: Matrix { exists, ..Matrix::scalar(shadow, self.variant.ty) } }
    }

    pub(super) fn vector(&self, name: &str, count: Expr<'a>) -> Dual<'a> {
        let step = self.integer(&format!("inc{name}"));
        if self.variant.has_matrix() {
            self.require(step.differs(0));
        }
        // With a negative increment the first element comes last.
        let offset = (count - 1).max(0) * (-step).max(0);
        self.bind(name, offset, [count.like(1), count], step).map(Matrix::transposed)
    }

    /// A matrix that has this shape once it is transposed, if `is_transposed`.
    pub(super) fn oriented(&self, name: &str, [rows, columns]: [Expr<'a>; 2], is_transposed: Expr<'a>) -> Dual<'a> {
        let (step, is_by_rows) = (self.integer(&format!("ld{name}")), is_transposed.differs(self.option("layout")));
        let stored = [columns.only_if(is_by_rows, rows), rows.only_if(is_by_rows, columns)];
        self.require(!step.less(stored[0]));
        self.bind(name, step.like(0), stored, step).map(|it| Matrix { rows, columns, ..it.transposed_if(is_by_rows) })
    }

    pub(super) fn matrix(&self, name: &str, shape: [Expr<'a>; 2]) -> Dual<'a> {
        self.oriented(name, shape, self.b.expr(self.b.bool(false)))
    }

    /// The part of a square matrix that `uplo` and `diag` name.
    pub(super) fn triangle(&self, name: &str, order: Expr<'a>) -> Dual<'a> {
        self.matrix(name, [order; 2]).map(|it| it.part(self.option("uplo"), self.option("diag")))
    }

    pub(super) fn pivots(&self, count: Expr<'a>) -> Pivots<'a> {
        Pivots { origin: self.bind("ipiv", count.like(0), [count.like(1), count], count.like(1))[0].origin, count }
    }

    fn bind(&self, name: &str, offset: Expr<'a>, shape: [Expr<'a>; 2], step: Expr<'a>) -> Dual<'a> {
        let (b, ty, param) = (self.b, self.variant.ty, self.variant.position(name).expect("a rule names parameters"));
        let Binding { given, is_active, is_shared, snapshot, shadow, step: shadow_step } = self.bindings[param];
        let offset = offset * ty.bytes();
        let origin = b.expr(given).at(offset);
        self.blocks.borrow_mut().push(Block { param, origin, offset, length: shape[0], count: shape[1], step });
        let value = Matrix::new(b.expr(snapshot), ty, shape, step.only_if(origin.equals(snapshot), shape[0].max(1)));
        let (exists, is_shared) = (b.expr(is_active), is_shared == b.bool(true));
        [value, Matrix { exists, is_shared, ..Matrix::new(b.expr(shadow), ty, shape, b.expr(shadow_step)) }]
    }
}
