//! What the tasks and the integration tests share: where things are, and how to call the compilers.

pub mod differential;
mod dist_tree;
mod guest;
mod mpi;
mod process;
mod project;
mod route;
mod source;
pub mod stress;
mod toolchain;

pub use dist_tree::{DistTree, Host};
pub use guest::{ALL_COMPILERS, Guest};
pub use mpi::{MPI_PACKAGES, mpiexec};
pub use process::{CommandExt, describe, has_crashed, with_timeout};
pub use project::{Project, files_under};
pub use route::Build;
pub use source::{Language, Source};
pub use toolchain::{DEFAULT_LLVM_MAJOR, Tool, Toolchain};
