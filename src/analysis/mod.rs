//! Facts about a program: what points where, what may overlap, and what carries a derivative.

pub mod activity;
pub mod classes;
mod files;
pub mod hull;
pub mod memory;
pub mod places;
mod sources;
mod strides;
pub mod teams;

use crate::error::Scope;

/// Which scalars of the root function's parameters and results the user gave a derivative for.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Interface {
    pub params: Vec<Param>,
    pub active_results: Vec<bool>,
    /// Whether the user may pass a pointer as its own shadow, to mean that it is constant.
    pub has_runtime_activity: bool,
    /// How many derivatives are carried at once.
    pub width: usize,
    /// Whether a missing derivative stops the program when it is reached, rather than the build.
    pub fails_late: bool,
    /// Whether the hook call says how much memory it may take.
    pub has_budget: bool,
    /// Whether the hook has no use for what the primal returns.
    pub drops_result: bool,
    pub scope: Scope,
    pub globals: Vec<GlobalArgument>,
}

/// An argument that lies in a global variable which other procedures use.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct GlobalArgument {
    /// Among the parameters.
    pub index: usize,
    pub name: String,
    pub offset: i64,
    /// Whether it is what the pointer there leads to, as with an allocatable.
    pub is_data: bool,
    /// Whether its shadow is as large as the whole variable.
    pub is_whole: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Param {
    /// What messages call it.
    pub number: usize,
    pub is_active: bool,
    /// If the memory that it points at is written, no other parameter or global leads there.
    pub is_exclusive: bool,
    pub passed: Passed,
    /// The primal takes it to start with a descriptor.
    pub is_read_as_descriptor: bool,
    /// The size of its shadow, if that may be too small.
    pub shadow_bytes: Option<i64>,
    /// The integer that it is or points at, if that is known and some shadow may be too small.
    pub constant: Option<i64>,
}

impl Param {
    /// Fortran promises for the data of an assumed-shape array what `noalias` says of its descriptor.
    pub fn has_exclusive_data(self) -> bool {
        self.is_exclusive && self.passed == Passed::Descriptor
    }
}

/// What a Fortran caller is known to pass.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum Passed {
    #[default]
    Anything,
    Descriptor,
    /// Something other than the descriptor that the primal may expect.
    Data,
    /// A record, even if it starts with the descriptor of a component.
    Record,
    /// An address that only a look at run time can tell from a descriptor.
    Unchecked {
        may_be_null: bool,
    },
}
