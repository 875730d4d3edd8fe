//! The operations of the IR.

use super::{External, Func, Helper, LinearMap, Math, Routine, Shape, Symbol, Team};

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Op {
    /// Gives its operand another name, until the next simplification.
    Alias,
    Int(IntOp),
    /// Integer arithmetic that is known not to overflow as signed.
    NoWrap(IntOp),
    IntTest(IntTest),
    Float(FloatOp),
    FloatTest(FloatTest),
    /// A test that only picks a slope at a kink, so that deciding it twice does no harm.
    SlopeTest(FloatTest),
    Math(Math),
    /// `[partial, tangent]`: their product, which is zero if the tangent is zero, whatever the partial.
    Scale,
    /// As `Scale`, and also zero if the partial is zero, whatever the tangent.
    ScaleBoth,
    /// Its operand, with no derivative.
    Detach,
    /// `[value, model]`: the value, with the derivative of the model.
    Graft,
    Cast(Cast),
    /// The bits of the operands, joined from the least significant up.
    Pack,
    /// The bits of the operand from this one up.
    Unpack(u32),
    /// The lanes of a packed tangent, from one operand each. A product may mix packed and scalar operands.
    Join,
    Lane(u32),
    /// `[condition, if_true, if_false]`
    Select,
    /// `[pointer, bytes]`
    Offset,

    /// `[pointer]`
    Load,
    /// `[pointer, value]`
    Store,
    /// `[pointer, value]`: adds to memory. Accumulations commute with each other.
    Accumulate,
    /// As `Accumulate`, where other threads may be adding too.
    AccumulateAtomically,
    /// `[target, source, bytes]`. The two may overlap.
    Copy,
    /// As `Copy`, of bytes that are known to hold no float.
    CopyPlain,
    /// `[target, byte, bytes]`
    Fill,
    /// As `Fill`, of bytes that are known to hold no float.
    FillPlain,
    /// `[bytes, alignment]`
    Allocate(Storage),
    /// `[pointer]`
    Free(Heap),
    /// `[pointer, bytes, count, stride]`: the address of that many strided runs of bytes as they are now, for a linear
    /// map to read. It is `pointer`, or that of a packed copy. Its places are those that it reads.
    Snapshot,
    /// `[pointer]`: the source declared this type for the memory there. Does nothing.
    Declare(Shape),

    Call(Func),
    /// The address of a function.
    Address(Func),
    /// Calls a function. If that unwinds, the one region runs before the exception goes on.
    Guard(Func),
    Opaque(External),
    /// A call of a user's rule in place of an opaque call: the operands, then a companion for each. The results are the
    /// call's, a companion for each that is not an integer, and the rule's own tape.
    Rule(External),
    /// The ordinary operands of a linear map, then its input tangents.
    Linear(&'static LinearMap),
    /// A call of a function of the module that takes and returns scalars.
    Invoke(Symbol),
    /// A call into the support code that we emit.
    Runtime(Routine),
    /// A call into the support code of a library's rules.
    Helper(&'static Helper),
    /// A call of a named library function, in code that we generate.
    Library(&'static str),
    /// Calls its first operand with the others.
    Apply,
    /// `[pointer, value]`: an atomic exchange.
    Exchange,
    /// Never reached: the statement before it stops the program or unwinds.
    Halt,

    /// `[condition]`, with a region for true and one for false.
    If,
    /// A loop that runs `args[0]` times, and at least once. Its region's first parameter counts the iterations from
    /// zero. The other arguments, parameters, yields and results line up: each is a carried value at the start of the
    /// loop, at the start of an iteration, at the end of an iteration and at the end of the loop.
    For,
    /// As `For`, but it repeats while `yields[0]` is true, and `results[0]` is the number of iterations.
    While,
}

impl Op {
    /// Whether the one result depends on the operands alone, and nothing else happens.
    pub fn is_pure(self) -> bool {
        use Op::*;
        matches!(
            self,
            Alias
                | Int(_)
                | NoWrap(_)
                | IntTest(_)
                | Float(_)
                | FloatTest(_)
                | SlopeTest(_)
                | Math(_)
                | Scale
                | ScaleBoth
                | Detach
                | Graft
                | Cast(_)
                | Pack
                | Unpack(_)
                | Join
                | Lane(_)
                | Select
                | Offset
        )
    }

    /// Whether other threads' writes may show after it.
    pub fn synchronises(self) -> bool {
        matches!(self, Op::Runtime(Routine::Team(step)) if step != Team::Share)
    }

    /// Whether it puts its second operand, or a sum with that, at its first.
    pub fn stores(self) -> bool {
        matches!(self, Op::Store | Op::AccumulateAtomically)
    }

    pub fn is_loop(self) -> bool {
        matches!(self, Op::For | Op::While)
    }

    /// Whether the statement itself may write memory that existed before it.
    pub fn writes(self) -> bool {
        use Op::*;
        !self.is_pure()
            && !matches!(self, Load | Snapshot | Allocate(_) | Free(_) | Declare(_) | Halt | If | For | While)
    }

    pub fn integer(self) -> Option<IntOp> {
        match self {
            Op::Int(op) | Op::NoWrap(op) => Some(op),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum IntOp {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    UnsignedDiv,
    UnsignedRem,
    ShiftLeft,
    ShiftRight,
    UnsignedShiftRight,
    And,
    Or,
    Xor,
}

impl IntOp {
    pub fn divides(self) -> bool {
        matches!(self, IntOp::Div | IntOp::Rem | IntOp::UnsignedDiv | IntOp::UnsignedRem)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum FloatOp {
    Add,
    Sub,
    Mul,
    Div,
    Neg,
    /// `x * y + z`, rounded once if the processor can. It comes after linearizing.
    MulAdd,
}

/// A comparison of integers or pointers: the outcomes for which it holds.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct IntTest {
    pub less: bool,
    pub equal: bool,
    pub greater: bool,
    pub unsigned: bool,
}

impl IntTest {
    pub const EQUAL: IntTest = IntTest { less: false, equal: true, greater: false, unsigned: false };
    pub const UNEQUAL: IntTest = Self::EQUAL.negated();
    pub const LESS: IntTest = IntTest { less: true, equal: false, greater: false, unsigned: false };
    pub const GREATER: IntTest = Self::LESS.swapped();
    pub const BELOW: IntTest = IntTest { unsigned: true, ..Self::LESS };

    pub const fn negated(self) -> IntTest {
        IntTest { less: !self.less, equal: !self.equal, greater: !self.greater, ..self }
    }

    pub const fn swapped(self) -> IntTest {
        IntTest { less: self.greater, greater: self.less, ..self }
    }
}

/// A comparison of floats: one bit each for equal, greater, less and unordered, as in LLVM.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct FloatTest(pub u8);

impl FloatTest {
    pub const EQUAL: FloatTest = FloatTest(1);
    pub const GREATER: FloatTest = FloatTest(2);
    pub const LESS: FloatTest = FloatTest(4);
    pub const UNEQUAL: FloatTest = FloatTest(14);
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Cast {
    Truncate,
    /// A truncation that is known to keep the signed value.
    Narrow,
    SignExtend,
    ZeroExtend,
    /// Between floats of different precision.
    Round,
    FromSigned,
    FromUnsigned,
    ToSigned,
    ToUnsigned,
    /// The same bits as another type.
    Bits,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Storage {
    Stack,
    /// Lives until the hook call ends.
    Arena,
    Heap(Heap),
}

/// A pair of allocation and release functions.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Heap {
    Malloc,
    New,
    NewArray,
    /// ifx's, through the functions that `llvm::intel` defines.
    Intel,
}

impl Heap {
    pub const ALL: [Heap; 4] = [Heap::Malloc, Heap::New, Heap::NewArray, Heap::Intel];

    pub fn allocator(self) -> &'static str {
        match self {
            Heap::Malloc => "malloc",
            Heap::New => "_Znwm",
            Heap::NewArray => "_Znam",
            Heap::Intel => "ferrozyme.intel.allocate",
        }
    }

    pub fn releaser(self) -> &'static str {
        match self {
            Heap::Malloc => "free",
            Heap::New => "_ZdlPv",
            Heap::NewArray => "_ZdaPv",
            Heap::Intel => "ferrozyme.intel.free",
        }
    }
}

/// LLVM's fast-math flags.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct FastMath(pub u32);

impl FastMath {
    pub const CONTRACT: FastMath = FastMath(1 << 5);
    /// Sums of derivatives may be reassociated, and the sign of a zero derivative means nothing.
    pub const DERIVATIVE: FastMath = FastMath(Self::CONTRACT.0 | 1 | 1 << 3);

    pub fn may_contract(self) -> bool {
        self.0 & Self::CONTRACT.0 != 0
    }

    pub fn may_reassociate(self) -> bool {
        self.0 & 1 != 0
    }
}
