//! Everything that touches LLVM IR: safe handles, and the way into and out of our own IR.

mod adapters;
mod dispatch;
mod emitter;
mod import;
pub mod intel;
mod layout;
mod lift;
mod lower;
mod marks;
mod models;
mod module;
mod openmp;
mod options;
pub mod rules;
mod tidy;
pub mod trampolines;
mod usage;
mod value;

pub use emitter::Emitter;
pub use layout::Ty;
pub use lift::{Lifted, Policy, lift};
pub use llvm_sys::LLVMOpcode as Opcode;
pub use lower::lower;
pub use module::Module;
pub use options::Options;
pub use tidy::{Copies, Host, PRISTINE, SCALARS};
pub use value::{Block, FUNCTION, RESULT, Val};

use crate::ir::{Precision, Type};

/// The type that a call of `function` says some memory holds, if it is one of the type hints.
pub fn hinted_type(function: Val) -> Option<Type> {
    const HINTS: [(&str, Type); 4] = [
        ("__enzyme_double", Type::DOUBLE),
        ("__enzyme_float", Type::Float(Precision::Single)),
        ("__enzyme_integer", Type::INDEX),
        ("__enzyme_pointer", Type::Ptr),
    ];
    let symbol = (function.is_function() && function.is_declaration()).then(|| function.name())?;
    HINTS.iter().find(|(name, _)| symbol.contains(name)).map(|&(_, ty)| ty)
}

/// A name as its author wrote it.
pub fn demangle(symbol: &str) -> String {
    let symbol = symbol.split(".ferrozyme").next().unwrap_or(symbol);
    if symbol == "_QQmain" {
        return "main".into();
    }
    if let Some(scoped) = symbol.strip_prefix("_Q").filter(|rest| !rest.starts_with('Q')) {
        // flang writes each scope as a capital letter and a lower-case name.
        return scoped.split(char::is_uppercase).filter(|name| !name.is_empty()).collect::<Vec<_>>().join("::");
    }
    let demangled = cpp_demangle::Symbol::new(symbol).ok().filter(|_| symbol.starts_with("_Z"));
    let is_fortran = |name: &&str| !name.starts_with('_') && !name.contains(char::is_uppercase);
    demangled
        .and_then(|it| it.demangle().ok())
        .unwrap_or_else(|| symbol.strip_suffix('_').filter(is_fortran).unwrap_or(symbol).into())
}

fn c_string(text: &str) -> std::ffi::CString {
    std::ffi::CString::new(text.replace('\0', "")).unwrap_or_default()
}

/// # Safety
/// `start` must point at `length` bytes, unless it is null.
unsafe fn text(start: *const std::ffi::c_char, length: usize) -> String {
    match start.is_null() {
        true => String::new(),
        false => String::from_utf8_lossy(unsafe { std::slice::from_raw_parts(start.cast(), length) }).into_owned(),
    }
}
