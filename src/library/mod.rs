//! What we know about functions that have no body in the module. A call either becomes IR or has known effects.

pub mod blas;
mod complex;
#[cfg(test)]
mod coverage;
pub mod cxx;
mod effects;
mod expansions;
pub mod fortran;
mod frontends;
pub mod mpi;
mod sorting;
pub mod x86;

pub use effects::KnownEffects;

use crate::ir::{Builder, Type, Value};

/// Emits the IR for a call of `symbol` and returns its results, if it is a function that we know.
pub fn expand(b: &Builder, symbol: &str, args: &[Value], results: &[Type]) -> Option<Vec<Value>> {
    expansions::expand(b, symbol, args, results).or_else(|| frontends::expand(b, symbol, args, results))
}

/// Whether `name` is in a list of names, in which a final `*` stands for any ending.
pub fn is_listed(names: &str, name: &str) -> bool {
    names.split_whitespace().any(|it| it.strip_suffix('*').map_or(it == name, |start| name.starts_with(start)))
}
