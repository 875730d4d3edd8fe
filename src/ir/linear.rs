//! What a library's rules are made of: linear maps on shadows, which serve every mode, and helper functions.

use std::fmt::{Debug, Formatter};
use std::hash::{Hash, Hasher};

use super::*;

/// Emits a map from its ordinary operands and its scalar inputs, and returns its scalar outputs.
pub type Emit = for<'a> fn(&'a Builder<'a>, &[Expr<'a>], &[Expr<'a>]) -> Vec<Value>;

/// A map from shadow memory and scalar tangents to the same. It reads primal memory only through `Op::Snapshot`.
pub struct LinearMap {
    pub name: &'static str,
    pub apply: Emit,
    /// Takes the adjoints of the outputs, and returns those of the inputs.
    pub transpose: Emit,
    /// Whether the transpose itself claims what it adds to, when it runs in a team.
    pub makes_claims: bool,
}

impl LinearMap {
    /// Emits the map as a statement, for a sweep to expand later. Returns its output tangents.
    pub fn emit(&'static self, b: &Builder, known: &[Value], inputs: &[Value], outputs: &[Type]) -> Vec<Value> {
        let results: Vec<Value> = outputs.iter().map(|&ty| b.fresh_linear(ty)).collect();
        b.push(b.stmt(Op::Linear(self), &[known, inputs].concat(), &results));
        results
    }

    /// Emits `apply` or `transpose`.
    pub fn expand(emit: Emit, b: &Builder, known: &[Value], inputs: &[Value]) -> Vec<Value> {
        let [known, inputs] = [known, inputs].map(|all| all.iter().map(|&it| b.expr(it)).collect::<Vec<_>>());
        emit(b, &known, &inputs)
    }
}

/// A function of a library's rules, which a program gets if it calls it.
pub struct Helper {
    pub name: &'static str,
    pub body: Box<HelperBody>,
    /// What it is to its library.
    pub meaning: Box<dyn std::any::Any>,
}

type HelperBody = dyn for<'a> Fn(&'a Builder<'a>, &'a [Expr<'a>]) -> Vec<Value>;

/// Operations are compared and printed, and the name stands for the rest.
macro_rules! known_by_name {
    ($($ty:ty),*) => {$(
        impl PartialEq for $ty {
            fn eq(&self, other: &Self) -> bool {
                self.name == other.name
            }
        }

        impl Eq for $ty {}

        impl Hash for $ty {
            fn hash<H: Hasher>(&self, state: &mut H) {
                self.name.hash(state);
            }
        }

        impl Debug for $ty {
            fn fmt(&self, out: &mut Formatter) -> std::fmt::Result {
                out.write_str(self.name)
            }
        }
    )*};
}

known_by_name!(LinearMap, Helper);
