//! Rules for BLAS, CBLAS and LAPACK, which call the library again.
//!
//! A routine is described once, as a few linear steps on shadows, before the call and after it. Each step has a
//! transpose, so the description serves every mode. The steps call only routines that have rules, so it serves every
//! order too.

mod call;
mod kernels;
mod lapack;
mod matrix;
mod routines;
mod signature;
mod steps;
pub mod tridiagonal;

pub use call::{Binding, Block, Call, Phase};
pub use signature::{Kind, Role, Variant};
