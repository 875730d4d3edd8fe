//! Everything that touches LLVM IR: safe handles, and the way into and out of our own IR.

mod emitter;
pub mod intel;
mod layout;
mod lift;
mod lower;
mod models;
mod module;
mod tidy;
mod value;

pub use emitter::Emitter;
pub use layout::Ty;
pub use lift::{Lifted, lift};
pub use llvm_sys::LLVMOpcode as Opcode;
pub use lower::lower;
pub use module::Module;
pub use tidy::{Copies, Host};
pub use value::{Block, FUNCTION, RESULT, Val};

/// A name as its author wrote it.
pub fn demangle(symbol: &str) -> String {
    let symbol = symbol.split(".ferrozyme").next().unwrap_or(symbol);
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
