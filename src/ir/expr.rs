//! Arithmetic notation for emitting IR, so that rules and routines read like formulas.

use std::ops::{Add, BitAnd, BitOr, Div, Mul, Neg, Not, Rem, Sub};

use super::*;

/// A value together with the builder that operations on it go to. Integers are signed.
#[derive(Clone, Copy)]
pub struct Expr<'a> {
    pub builder: &'a Builder<'a>,
    pub value: Value,
}

impl From<Expr<'_>> for Value {
    fn from(expr: Expr) -> Value {
        expr.value
    }
}

/// The right-hand side of an operation: another expression, a value, or a number that takes the left's type.
pub trait Operand {
    fn beside(self, left: Expr) -> Value;
}

impl Operand for Expr<'_> {
    fn beside(self, _: Expr) -> Value {
        self.value
    }
}

impl Operand for Value {
    fn beside(self, _: Expr) -> Value {
        self
    }
}

impl Operand for f64 {
    fn beside(self, left: Expr) -> Value {
        left.builder.float(left.ty(), self)
    }
}

impl Operand for i64 {
    fn beside(self, left: Expr) -> Value {
        left.builder.int(left.ty(), self.into())
    }
}

impl<'a> Expr<'a> {
    pub fn ty(self) -> Type {
        self.builder.ty(self.value)
    }

    /// `operand` as an expression of this one's type.
    pub fn like(self, operand: impl Operand) -> Expr<'a> {
        Expr { value: operand.beside(self), ..self }
    }

    pub fn apply(self, op: Op, rest: &[Value]) -> Expr<'a> {
        self.like(self.builder.pure(op, self.ty(), &[&[self.value], rest].concat()))
    }

    pub fn cast(self, cast: Cast, ty: Type) -> Expr<'a> {
        self.like(self.builder.cast(cast, ty, self.value))
    }

    pub fn resize(self, ty: Type) -> Expr<'a> {
        self.like(self.builder.resize(ty, self.value))
    }

    fn compare(self, int: IntTest, float: FloatTest, right: impl Operand) -> Expr<'a> {
        let op = if self.ty().is_float() { Op::SlopeTest(float) } else { Op::IntTest(int) };
        self.like(self.builder.pure(op, Type::BOOL, &[self.value, right.beside(self)]))
    }

    pub fn equals(self, right: impl Operand) -> Expr<'a> {
        self.compare(IntTest::EQUAL, FloatTest::EQUAL, right)
    }

    pub fn differs(self, right: impl Operand) -> Expr<'a> {
        self.compare(IntTest::UNEQUAL, FloatTest::UNEQUAL, right)
    }

    pub fn less(self, right: impl Operand) -> Expr<'a> {
        self.compare(IntTest::LESS, FloatTest::LESS, right)
    }

    pub fn greater(self, right: impl Operand) -> Expr<'a> {
        self.compare(IntTest::GREATER, FloatTest::GREATER, right)
    }

    /// This value where `condition` holds, and `otherwise` elsewhere.
    pub fn only_if(self, condition: Expr, otherwise: impl Operand) -> Expr<'a> {
        self.like(self.builder.select(condition.value, self.value, otherwise.beside(self)))
    }

    pub fn max(self, right: impl Operand + Copy) -> Expr<'a> {
        self.only_if(self.greater(right), right)
    }

    pub fn min(self, right: impl Operand + Copy) -> Expr<'a> {
        self.only_if(self.less(right), right)
    }

    /// This pointer, moved by a number of bytes.
    pub fn at(self, bytes: impl Operand) -> Expr<'a> {
        self.like(self.builder.offset(self.value, bytes.beside(self.like(self.builder.index(0)))))
    }

    pub fn load(self, ty: Type) -> Expr<'a> {
        self.like(self.builder.load(ty, self.value))
    }

    pub fn store(self, value: Expr) {
        self.builder.store(self.value, value.value);
    }

    /// Emits `body` under this condition.
    pub fn then(self, body: impl FnOnce()) {
        self.builder.when(self.value, body);
    }
}

macro_rules! operators {
    ($($name:ident $method:ident $int:ident $($float:ident)?;)*) => {$(
        impl<'a, R: Operand> $name<R> for Expr<'a> {
            type Output = Expr<'a>;

            fn $method(self, right: R) -> Expr<'a> {
                $(if self.ty().is_float() {
                    return self.apply(Op::Float(FloatOp::$float), &[right.beside(self)]);
                })?
                self.apply(Op::Int(IntOp::$int), &[right.beside(self)])
            }
        }

        $(impl<'a> $name<Expr<'a>> for f64 {
            type Output = Expr<'a>;

            fn $method(self, right: Expr<'a>) -> Expr<'a> {
                right.like(self).apply(Op::Float(FloatOp::$float), &[right.value])
            }
        })?
    )*};
}

operators! {
    Add add Add Add;
    Sub sub Sub Sub;
    Mul mul Mul Mul;
    Div div Div Div;
    Rem rem Rem;
    BitAnd bitand And;
    BitOr bitor Or;
}

impl<'a> Neg for Expr<'a> {
    type Output = Expr<'a>;

    fn neg(self) -> Expr<'a> {
        if self.ty().is_float() { self.apply(Op::Float(FloatOp::Neg), &[]) } else { self.like(0) - self }
    }
}

impl<'a> Not for Expr<'a> {
    type Output = Expr<'a>;

    fn not(self) -> Expr<'a> {
        self.apply(Op::Int(IntOp::Xor), &[self.like(-1).value])
    }
}
