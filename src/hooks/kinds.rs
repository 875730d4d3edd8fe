//! The hooks: functions that are declared and never defined, and whose symbol contains one of these names.

use crate::autodiff::{Half, Mode};
use crate::llvm::{Val, hinted_type};

#[derive(Clone, Copy, PartialEq)]
pub enum Hook {
    Derivative(Mode),
    Batch,
    /// A procedure of the Fortran module `ferrozyme`.
    Driver,
    TapeSize,
    VirtualReverse,
    Iterations,
    CallInactive,
    FunctionLike,
    TypeHint,
    Unsupported,
}

const NAMES: [(&str, Hook); 20] = [
    ("__enzyme_autodiff", Hook::Derivative(Mode::Reverse)),
    ("__enzyme_fwddiff", Hook::Derivative(Mode::Forward)),
    ("__enzyme_augmentfwd", Hook::Derivative(Mode::Split(Half::Record))),
    ("__enzyme_reverse", Hook::Derivative(Mode::Split(Half::Reverse))),
    ("__enzyme_fwdsplit", Hook::Derivative(Mode::Split(Half::Forward))),
    ("__enzyme_batch", Hook::Batch),
    ("__enzyme_augmentsize", Hook::TapeSize),
    ("__enzyme_virtualreverse", Hook::VirtualReverse),
    ("__enzyme_call_inactive", Hook::CallInactive),
    ("__enzyme_function_like", Hook::FunctionLike),
    ("__enzyme_error_estimate", Hook::Unsupported),
    ("__enzyme_truncate_", Hook::Unsupported),
    ("__enzyme_expand_mem_value", Hook::Unsupported),
    ("__enzyme_todense", Hook::Unsupported),
    ("__enzyme_sparse_accumulate", Hook::Unsupported),
    ("__enzyme_trace", Hook::Unsupported),
    ("__enzyme_condition", Hook::Unsupported),
    ("__enzyme_likelihood", Hook::Unsupported),
    ("__enzyme_sample", Hook::Unsupported),
    ("__enzyme_observe", Hook::Unsupported),
];

/// The symbol of a driver is `_QMferrozyme_real64Pdo_gradient`, or the like.
const DRIVERS: [&str; 7] = ["gradient", "jacobian", "jvp", "vjp", "hessian", "hessian_vector", "check_gradient"];

fn driver(symbol: &str) -> Option<(&'static str, Hook)> {
    let (_, name) = symbol.strip_prefix("_QMferrozyme_real")?.split_once("Pdo_")?;
    DRIVERS.into_iter().find(|&it| it == name).map(|name| (name, Hook::Driver))
}

impl Hook {
    /// The hook that `function` is, and its name.
    pub fn named(function: Val) -> Option<(&'static str, Hook)> {
        let symbol = (function.is_function() && function.is_declaration()).then(|| function.name())?;
        let is_iter = (symbol == "__enzyme_iter").then_some(("__enzyme_iter", Hook::Iterations));
        let hint = || hinted_type(function).map(|_| ("a type hint", Hook::TypeHint));
        is_iter
            .or_else(|| NAMES.into_iter().find(|(name, _)| symbol.contains(name)))
            .or_else(|| driver(&symbol))
            .or_else(hint)
    }

    pub fn of(function: Val) -> Option<Hook> {
        Self::named(function).map(|(_, hook)| hook)
    }

    pub fn of_call(call: Val) -> Option<Hook> {
        Self::of(call.callee()?)
    }

    /// Whether its first operand is a function, which must be known.
    pub fn has_primal(self) -> bool {
        matches!(self, Hook::Derivative(_) | Hook::Batch | Hook::Driver)
    }
}

/// The operands of a hook call, after the buffer for its result if it has one.
pub fn operands(call: Val) -> Vec<Val> {
    call.arguments().split_off(call.first_argument())
}
