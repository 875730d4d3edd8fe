//! Ferrozyme: an LLVM pass plugin that differentiates compiled code. `docs/architecture.md` is the map.
//!
//! Only `plugin`, `hooks` and `llvm` know LLVM, and only `plugin` and `llvm` may use `unsafe`.

#![deny(unsafe_code)]

mod analysis;
mod autodiff;
mod error;
mod hooks;
mod ir;
mod library;
#[allow(unsafe_code)]
mod llvm;
mod loops;
mod normalize;
#[allow(unsafe_code)]
mod plugin;
mod runtime;
mod tape;
