//! What a hook call asks for: which function, and what to do with each of its parameters.

use super::passing::{self, Dummy};
use super::{operands, wording};
use crate::analysis::{Interface, Param};
use crate::autodiff::{Half, Mode};
use crate::ir::Type;
use crate::llvm::{Copies, Ty, Val};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Activity {
    Const,
    /// A shadow follows the primal, for each lane.
    Dup,
    /// The gradient is part of the hook's result.
    Out,
}

/// Where the value for a parameter comes from.
#[derive(Clone, Copy)]
pub enum Operand {
    Value(Val),
    /// The value is at this address.
    Behind(Val),
    /// A pointer, moved by `lane` times a stride in bytes.
    Strided {
        start: Val,
        stride: Val,
        lane: usize,
    },
    /// A temporary of ours, for the primal to return its result in.
    Buffer,
}

pub struct Argument {
    pub activity: Activity,
    pub primal: Operand,
    pub shadows: Vec<Operand>,
}

impl Argument {
    pub fn constant(value: Val) -> Argument {
        Argument { activity: Activity::Const, primal: Operand::Value(value), shadows: Vec::new() }
    }

    fn as_constant(&self) -> Option<i64> {
        if let Operand::Value(value) = self.primal { operands::constant(value) } else { None }
    }
}

pub struct Request {
    pub call: Val,
    pub mode: Mode,
    pub primal: Val,
    pub width: usize,
    /// One for each parameter of the primal.
    pub arguments: Vec<Argument>,
    pub result: Activity,
    pub flags: Flags,
    /// The cotangent of the result, in the second half of reverse mode.
    pub seeds: Vec<Operand>,
    /// In split mode: the tape, or where it is kept.
    pub tape: Option<Operand>,
    /// In mebibytes.
    pub budget: Option<Operand>,
}

#[derive(Clone, Copy, Default)]
pub struct Flags {
    pub returns_primal: bool,
    pub omits_result: bool,
    pub keeps_tape: bool,
    pub has_runtime_activity: bool,
}

impl Request {
    /// Whether derivatives are tangents that go in, rather than adjoints that come out.
    pub fn is_forward(&self) -> bool {
        matches!(self.mode, Mode::Forward | Mode::Split(Half::Forward))
    }

    pub fn params(&self) -> impl Iterator<Item = (Ty, &Argument)> {
        self.primal.params().into_iter().map(|param| param.ty()).zip(&self.arguments)
    }

    /// Whether a scalar of an argument with this activity has a tangent or a shadow.
    pub fn is_active(&self, activity: Activity, ty: Type) -> bool {
        match activity {
            Activity::Const => false,
            Activity::Out => ty.is_float(),
            Activity::Dup if ty.is_float() => self.is_forward() || self.mode == Mode::Split(Half::Record),
            Activity::Dup => ty.bits() == 64,
        }
    }

    /// The halves of split mode must plan one tape, so there the result's activity does not depend on the call.
    pub fn active_results(&self) -> Vec<bool> {
        let is_active = |ty: Type| match self.mode {
            Mode::Split(_) => !ty.is_int(),
            Mode::Reverse => ty.is_float() && self.result == Activity::Out,
            Mode::Forward => !ty.is_int() && self.result != Activity::Const,
        };
        self.primal.value_type().result().leaves().into_iter().map(is_active).collect()
    }

    pub fn interface(&self, copies: &Copies, fails_late: bool) -> Interface {
        let shadow_bytes = |argument| passing::doubtful_shadow_bytes(self.primal.module(), argument);
        // Only then do constants count, as calls that differ in their interface do not share a derivative.
        let has_doubts = self.arguments.iter().any(|argument| shadow_bytes(argument).is_some());
        let (mut params, mut globals) = (Vec::new(), Vec::new());
        for (index, ((ty, argument), declared)) in self.params().zip(self.declared_types()).enumerate() {
            let is_exclusive = ["noalias", "sret"].iter().any(|name| self.primal.has_attribute(index as u32 + 1, name));
            let dummy = Dummy::of(self.primal, index, copies);
            let leaf = |ty| Param {
                number: wording::argument_number(self.primal, index),
                is_active: self.is_active(argument.activity, ty),
                is_exclusive,
                passed: dummy.passed(self.call, argument, declared.first().copied()),
                is_read_as_descriptor: dummy.starts_with_descriptor,
                shadow_bytes: shadow_bytes(argument),
                constant: argument.as_constant().filter(|_| has_doubts),
            };
            globals.extend(passing::global(self.call, argument, params.len()));
            params.extend(ty.leaves().into_iter().map(leaf));
        }
        let (active_results, has_runtime_activity) = (self.active_results(), self.flags.has_runtime_activity);
        Interface {
            params,
            active_results,
            has_runtime_activity,
            width: self.width,
            fails_late,
            scope: self.primal.module().scope(),
            globals,
            has_budget: self.budget.is_some(),
            drops_result: !self.flags.returns_primal && !matches!(self.mode, Mode::Split(_)),
        }
    }

    /// What the caller declared the memory behind each argument to be. Split mode has two callers, and asks neither.
    pub fn declared_types(&self) -> Vec<Vec<Ty>> {
        let declared = |operand: &Operand| match operand {
            Operand::Value(pointer) if !matches!(self.mode, Mode::Split(_)) => {
                operands::resolve(*pointer).declared_type()
            }
            Operand::Buffer => self.primal.attribute_type(1, "sret"),
            _ => None,
        };
        let of = |(ty, argument): (Ty, &Argument)| {
            let operands = [&argument.primal].into_iter().chain(argument.shadows.first());
            operands.filter(|_| ty.scalar() == Some(Type::Ptr)).filter_map(declared).collect()
        };
        self.params().map(of).collect()
    }
}
