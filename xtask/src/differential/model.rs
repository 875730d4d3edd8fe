//! A test program, apart from the language it is printed in.
//!
//! Subscripts start at 0. A vector has `n` elements and a grid has `m` columns of `n`. Every procedure receives those
//! sizes, a small count `k` that may be 0, and a table of `n` subscripts with repeats.

use crate::Language;

/// The least `n` and `m`, and the length of a record's array. `k` is less.
pub const MIN_SIZE: i32 = 4;

/// Programs of one language. They share a file because starting a compiler is slow.
#[derive(Clone)]
pub struct Batch {
    pub language: Language,
    pub programs: Vec<Program>,
}

#[derive(Clone)]
pub struct Program {
    /// It decides everything else, and names the program.
    pub seed: u32,
    pub second_order: bool,
    pub precision: Precision,
    pub n: i32,
    pub m: i32,
    pub k: i32,
    /// Whether the compiler sees `n` and `m` as literals.
    pub fixed_sizes: bool,
    pub aliasing: Aliasing,
    pub buffers: [Buffer; 4],
    /// The argument for each parameter of the kernel.
    pub bindings: Vec<Binding>,
    /// Each calls only itself and earlier ones. The last is the kernel, which the hooks differentiate.
    pub procedures: Vec<Procedure>,
}

impl Program {
    pub fn kernel(&self) -> usize {
        self.procedures.len() - 1
    }

    pub fn has_calls(&self) -> bool {
        self.procedures[self.kernel()].body.iter().any(Statement::has_call)
    }

    pub fn buffer_length(&self, buffer: usize) -> i32 {
        let offsets = self.bindings.iter().filter(|binding| binding.buffer == buffer).map(|binding| binding.offset);
        let columns = if self.buffers[buffer].shape == Shape::Grid { self.m } else { 1 };
        self.n * columns + offsets.max().unwrap_or(0)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Precision {
    Single = 4,
    Double = 8,
}

/// What holds for arguments that are written. Those that are only read may always alias.
#[derive(Clone, Copy, PartialEq)]
pub enum Aliasing {
    /// They overlap no other, and the compiler knows: Fortran, and C with `restrict`.
    Forbidden,
    /// They overlap no other, but the compiler is not told.
    Absent,
    Present,
}

/// Memory that the checker owns.
#[derive(Clone, Copy)]
pub struct Buffer {
    pub shape: Shape,
    pub role: Role,
}

/// Numbered as in `check.c`.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Constant = 0,
    Input = 1,
    Overwritten = 2,
}

#[derive(Clone, Copy)]
pub struct Binding {
    pub buffer: usize,
    pub offset: i32,
}

#[derive(Clone)]
pub struct Procedure {
    pub parameters: Vec<Variable>,
    /// The local scalar that is returned.
    pub result: Option<Variable>,
    /// Whether Fortran passes the arrays by descriptor.
    pub assumed_shape: bool,
    pub body: Block,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Variable {
    pub id: usize,
    pub shape: Shape,
    pub storage: Storage,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Shape {
    Scalar,
    Vector,
    Grid,
    /// A real, an integer that is a valid subscript, and a short array.
    Record,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Storage {
    ReadOnlyParameter,
    Parameter,
    Stack,
    Heap,
    /// On the heap, through a component of a structure.
    Boxed,
}

/// A loop's variable, which also names the loop.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Counter(pub usize);

#[derive(Clone, Copy, PartialEq)]
pub enum Axis {
    N,
    M,
}

pub type Block = Vec<Statement>;

#[derive(Clone)]
pub enum Statement {
    Assign(Place, Real),
    Loop(Loop),
    If(Condition, Block, Block),
    /// A `goto` past the block when the condition holds.
    Skip(Condition, Block),
    Exit(Counter),
    Cycle(Counter),
    Return,
    /// A call of the procedure itself is made only if `k > 0`, and passes `k - 1`.
    Call {
        callee: usize,
        arguments: Vec<Argument>,
        result: Option<Variable>,
    },
    /// Arrays that exist during `body`, each with the value of its element at [`Counter::ROW`], [`Counter::COLUMN`].
    Scratch {
        arrays: Vec<(Variable, Real)>,
        body: Block,
    },
    /// Exchanges the memory of two arrays without copying it.
    Swap(Variable, Variable),
    CopyRecord {
        target: Variable,
        source: Variable,
    },
    CopySlice {
        target: Slice,
        source: Slice,
    },
    ClearSlice(Slice),
    /// Fortran's array syntax, where `mask` exceeds a threshold.
    AssignSlice {
        target: Slice,
        value: Real,
        mask: Option<Slice>,
    },
}

impl Counter {
    pub const ROW: Self = Self(8);
    pub const COLUMN: Self = Self(9);
}

impl Statement {
    fn has_call(&self) -> bool {
        match self {
            Self::Call { .. } => true,
            Self::If(_, yes, no) => yes.iter().chain(no).any(Self::has_call),
            Self::Loop(Loop { body, .. }) | Self::Skip(_, body) | Self::Scratch { body, .. } => {
                body.iter().any(Self::has_call)
            }
            _ => false,
        }
    }

    /// Gives each element of `array` the value at its [`Counter::ROW`] and [`Counter::COLUMN`].
    pub fn sweep(array: Variable, value: Real) -> Self {
        let along = |axis, counter, body| {
            let (first, last) = (Int::Literal(0), Int::last(axis));
            Self::Loop(Loop { counter, first, last, step: 1, form: LoopForm::Counted, body: vec![body] })
        };
        let column = along(Axis::N, Counter::ROW, Self::Assign(Place::swept(array), value));
        if array.shape == Shape::Grid { along(Axis::M, Counter::COLUMN, column) } else { column }
    }
}

#[derive(Clone)]
pub struct Loop {
    pub counter: Counter,
    pub first: Int,
    pub last: Int,
    pub step: i32,
    pub form: LoopForm,
    pub body: Block,
}

#[derive(Clone)]
pub enum LoopForm {
    Counted,
    /// Also ends when the condition fails.
    While(Condition),
    Goto,
}

#[derive(Clone)]
pub enum Argument {
    Value(Real),
    Whole(Variable),
    Slice(Slice),
}

/// `n - trim` consecutive elements, from `start` on in a vector or in a grid's column.
#[derive(Clone)]
pub struct Slice {
    pub array: Variable,
    pub column: Option<Int>,
    pub start: i32,
    pub trim: i32,
    /// Only in Fortran.
    pub reversed: bool,
}

/// One real in memory. A record's scalar has no subscript.
#[derive(Clone)]
pub struct Place {
    pub variable: Variable,
    pub subscripts: Vec<Int>,
}

impl Place {
    pub fn scalar(variable: Variable) -> Self {
        Self { variable, subscripts: Vec::new() }
    }

    /// The element of `array` that [`Statement::sweep`] is at.
    pub fn swept(array: Variable) -> Self {
        let counters = [Counter::ROW, Counter::COLUMN].into_iter().take(if array.shape == Shape::Grid { 2 } else { 1 });
        Self { variable: array, subscripts: counters.map(Int::Counter).collect() }
    }
}

#[derive(Clone)]
pub enum Condition {
    Less(Real, Real),
    IntLess(Int, Int),
    Differ(Int, Int),
    Even(Int),
    Both(Box<[Condition; 2]>),
    Either(Box<[Condition; 2]>),
}

#[derive(Clone)]
pub enum Real {
    Literal(f64),
    Load(Place),
    FromInt(Int),
    /// A function that has the same name in both languages, or `abs`.
    Apply(&'static str, Box<Real>),
    Binary(Operator, Box<[Real; 2]>),
    Select(Box<Condition>, Box<[Real; 2]>),
    /// Only within [`Statement::AssignSlice`].
    Elements(Slice),
    /// One of Fortran's reducing intrinsics.
    Reduce(&'static str, Vec<Slice>),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Power,
    Min,
    Max,
    Atan2,
}

impl Real {
    pub fn with(self, operator: Operator, right: Self) -> Self {
        Self::Binary(operator, Box::new([self, right]))
    }
}

#[derive(Clone, PartialEq)]
pub enum Int {
    Literal(i32),
    Size(Axis),
    K,
    Counter(Counter),
    /// An entry of the table of subscripts.
    Table(Box<Int>),
    /// The integer of a record.
    Slot(Variable),
    Binary(IntOperator, Box<[Int; 2]>),
}

#[derive(Clone, Copy, PartialEq)]
pub enum IntOperator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Min,
    Max,
}

impl Int {
    pub fn last(axis: Axis) -> Self {
        Self::Size(axis).plus(-1)
    }

    pub fn with(self, operator: IntOperator, right: Self) -> Self {
        Self::Binary(operator, Box::new([self, right]))
    }

    pub fn plus(self, offset: i32) -> Self {
        match offset {
            0 => self,
            1.. => self.with(IntOperator::Add, Self::Literal(offset)),
            _ => self.with(IntOperator::Subtract, Self::Literal(-offset)),
        }
    }
}
