//! What the tasks and the integration tests share: where things are, and how to call the compilers.

pub mod differential;
mod dist_tree;
mod guest;
pub mod large;
mod mpi;
mod package;
mod project;
mod route;
mod source;
pub mod stress;
mod watchdog;

pub use dist_tree::DistTree;
pub use ferrozyme_tree::{CommandExt, DEFAULT_LLVM_MAJOR, Host, Language, Tool, Toolchain, describe};
pub use guest::{ALL_COMPILERS, Guest};
pub use mpi::{MPI_PACKAGES, mpiexec};
pub use package::package;
pub use project::{Project, files_under};
pub use route::Build;
pub use source::Source;
pub use watchdog::{has_crashed, with_timeout};
