//! Values, their types, and the table that numbers them.

use std::cell::RefCell;

use cranelift_entity::{PrimaryMap, entity_impl};

use super::{Map, Op, Origin, Symbol};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(u32);
entity_impl!(Value, "v");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Debug)]
pub enum Precision {
    Half,
    Brain,
    Single,
    Double,
    Extended,
    Quad,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Debug)]
pub enum Type {
    Int(u32),
    Float(Precision),
    Ptr,
    /// The tangents of one float in all the lanes of vector mode. It is never loaded or stored whole.
    Lanes(Precision, u32),
}

impl Type {
    pub const BOOL: Type = Type::Int(1);
    pub const BYTE: Type = Type::Int(8);
    pub const I32: Type = Type::Int(32);
    /// Sizes, offsets and trip counts.
    pub const INDEX: Type = Type::Int(64);
    pub const DOUBLE: Type = Type::Float(Precision::Double);

    pub fn bits(self) -> u32 {
        match self {
            Type::Int(bits) => bits,
            Type::Lanes(precision, count) => Type::Float(precision).bits() * count,
            Type::Float(Precision::Half | Precision::Brain) => 16,
            Type::Float(Precision::Single) => 32,
            Type::Float(Precision::Double) | Type::Ptr => 64,
            Type::Float(Precision::Extended) => 80,
            Type::Float(Precision::Quad) => 128,
        }
    }

    /// The distance between array elements.
    pub fn bytes(self) -> i64 {
        self.bits().div_ceil(8).next_power_of_two().into()
    }

    pub fn is_float(self) -> bool {
        matches!(self, Type::Float(_) | Type::Lanes(..))
    }

    pub fn is_packed(self) -> bool {
        matches!(self, Type::Lanes(..))
    }

    /// This float type, in as many lanes as `other` has.
    pub fn as_wide_as(self, other: Type) -> Type {
        match (self, other) {
            (Type::Float(precision) | Type::Lanes(precision, _), Type::Lanes(_, count)) => {
                Type::Lanes(precision, count)
            }
            (Type::Lanes(precision, _), _) => Type::Float(precision),
            _ => self,
        }
    }

    pub fn is_int(self) -> bool {
        matches!(self, Type::Int(_))
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Constant {
    /// Sign-extended. Also a pointer with that address.
    Int(i128),
    /// The bits of the double that has the same value.
    Float(u64),
    Address(Symbol, i64),
    /// The address of a library function that frees memory.
    Function(&'static str),
    /// The address of a C string.
    Text(&'static str),
    /// The address of this many bytes that the generated code owns under this name. They start as zeros.
    Static(&'static str, u32),
    /// The address of a library's variable, or null if the program has none of that name.
    Optional(&'static str),
    Undefined,
    /// A constant that only LLVM can spell.
    Foreign(Origin),
}

#[derive(Clone)]
enum Kind {
    Constant(Constant),
    Pure(Op, Vec<Value>),
    Other,
}

struct Entry {
    ty: Type,
    kind: Kind,
    is_linear: bool,
}

/// Shared by every builder of a program, hence the interior mutability.
#[derive(Default)]
pub struct Values {
    entries: RefCell<PrimaryMap<Value, Entry>>,
    constants: RefCell<Map<(Type, Constant, bool), Value>>,
}

impl Values {
    pub fn fresh(&self, ty: Type) -> Value {
        self.entries.borrow_mut().push(Entry { ty, kind: Kind::Other, is_linear: false })
    }

    /// A new tangent: a value that depends linearly on the input tangents.
    pub fn fresh_linear(&self, ty: Type) -> Value {
        self.entries.borrow_mut().push(Entry { ty, kind: Kind::Other, is_linear: true })
    }

    pub fn like(&self, value: Value) -> Value {
        if self.is_linear(value) { self.fresh_linear(self.ty(value)) } else { self.fresh(self.ty(value)) }
    }

    pub fn all_like(&self, values: &[Value]) -> Vec<Value> {
        values.iter().map(|&value| self.like(value)).collect()
    }

    pub fn constant(&self, ty: Type, constant: Constant) -> Value {
        self.intern(ty, constant, false)
    }

    /// The zero tangent. Storing it is a linear operation, which storing an ordinary zero is not.
    pub fn linear_zero(&self, ty: Type) -> Value {
        self.intern(ty, Constant::Float(0), true)
    }

    fn intern(&self, ty: Type, constant: Constant, is_linear: bool) -> Value {
        let create = || self.entries.borrow_mut().push(Entry { ty, kind: Kind::Constant(constant), is_linear });
        *self.constants.borrow_mut().entry((ty, constant, is_linear)).or_insert_with(create)
    }

    /// The integer `number`, wrapped to the width of `ty`.
    pub fn int(&self, ty: Type, number: i128) -> Value {
        let spare = 128u32.saturating_sub(ty.bits());
        self.constant(ty, Constant::Int((number << spare) >> spare))
    }

    pub fn index(&self, number: i64) -> Value {
        self.int(Type::INDEX, number.into())
    }

    pub fn bool(&self, truth: bool) -> Value {
        self.int(Type::BOOL, truth.into())
    }

    pub fn float(&self, ty: Type, number: f64) -> Value {
        self.constant(ty, Constant::Float(number.to_bits()))
    }

    pub fn zero(&self, ty: Type) -> Value {
        if ty.is_float() { self.float(ty, 0.0) } else { self.int(ty, 0) }
    }

    pub fn undefined(&self, ty: Type) -> Value {
        self.constant(ty, Constant::Undefined)
    }

    pub fn ty(&self, value: Value) -> Type {
        self.entries.borrow()[value].ty
    }

    pub fn is_linear(&self, value: Value) -> bool {
        self.entries.borrow()[value].is_linear
    }

    pub fn as_constant(&self, value: Value) -> Option<Constant> {
        match self.entries.borrow()[value].kind {
            Kind::Constant(constant) => Some(constant),
            _ => None,
        }
    }

    pub fn is_constant(&self, value: Value) -> bool {
        self.as_constant(value).is_some()
    }

    pub fn is_undefined(&self, value: Value) -> bool {
        self.as_constant(value) == Some(Constant::Undefined)
    }

    pub fn as_int(&self, value: Value) -> Option<i128> {
        match self.as_constant(value)? {
            Constant::Int(number) => Some(number),
            _ => None,
        }
    }

    pub fn as_index(&self, value: Value) -> Option<i64> {
        self.as_int(value)?.try_into().ok()
    }

    pub fn as_float(&self, value: Value) -> Option<f64> {
        match self.as_constant(value)? {
            Constant::Float(bits) => Some(f64::from_bits(bits)),
            _ => None,
        }
    }

    /// The operation and operands that give `value`, if it is the result of a pure operation.
    pub fn definition(&self, value: Value) -> Option<(Op, Vec<Value>)> {
        match &self.entries.borrow()[value].kind {
            Kind::Pure(op, args) => Some((*op, args.clone())),
            _ => None,
        }
    }

    pub(super) fn define(&self, value: Value, op: Op, args: &[Value]) {
        self.entries.borrow_mut()[value].kind = Kind::Pure(op, args.to_vec());
    }
}
