//! What the `ferrozyme` command, its build script and `xtask` share: LLVM's tools, and the relocatable tree of
//! plugins, headers, modules and flags.

mod assemble;
mod language;
mod layout;
mod process;
mod toolchain;

pub use assemble::{assemble, replace};
pub use language::Language;
pub use layout::{Host, Tree};
pub use process::{CommandExt, describe};
pub use toolchain::{DEFAULT_LLVM_MAJOR, Tool, Toolchain, build_packages};
