//! Markers such as `enzyme_dup`: variables whose name, and never their value, says how to treat an argument.

use super::operands::stored_value;
use crate::llvm::{Module, Opcode, Val};

const PREFIX: &str = "enzyme_";

/// The name, after `enzyme_`, of the marker that `operand` is.
pub fn name(operand: Val) -> Option<String> {
    find(operand, 8)
}

fn find(operand: Val, patience: usize) -> Option<String> {
    use Opcode::*;
    let further = |value| find(value, patience.checked_sub(1)?);
    let named = |name: String| name.strip_prefix(PREFIX).map(String::from);
    match operand.opcode() {
        Some(LLVMLoad) => further(operand.operand(0)),
        Some(LLVMAlloca) => named(operand.name()).or_else(|| further(stored_value(operand)?)),
        Some(LLVMSExt | LLVMZExt | LLVMTrunc | LLVMBitCast | LLVMIntToPtr | LLVMPtrToInt) => {
            further(operand.operand(0))
        }
        Some(LLVMPHI) => {
            let names: Option<Vec<String>> = operand.operands().into_iter().map(further).collect();
            names.filter(|names| names.windows(2).all(|pair| pair[0] == pair[1]))?.pop()
        }
        None if operand.is_variable() => named(source_name(operand)),
        _ => operand.as_metadata_text().and_then(named),
    }
}

/// C++ mangles the name of a static variable, and linking can add a number to it.
fn source_name(variable: Val) -> String {
    let name = variable.name();
    let name = name.strip_prefix("_ZL").map_or(&*name, |rest| rest.trim_start_matches(|it: char| it.is_ascii_digit()));
    name.split('.').next().unwrap_or_default().into()
}

/// Markers are often defined nowhere, so no reference to one may reach the object file.
pub fn retire(module: Module) {
    let is_marker = |variable: &Val| variable.name().strip_prefix(PREFIX).is_some_and(super::request::is_marker);
    for marker in module.variables().into_iter().filter(is_marker).filter(|marker| marker.is_declaration()) {
        marker.replace_with(module.add_variable("ferrozyme.marker", marker.value_type().zero()));
        marker.erase();
    }
}
