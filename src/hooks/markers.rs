//! Markers such as `enzyme_dup`: variables whose name, and never their value, says how to treat an argument.

use super::operands::stored_value;
use crate::llvm::{Module, Opcode, Val};

const PREFIX: &str = "enzyme_";
const KNOWN: &str = "const dup dupnoneed out dupv dupnoneedv width primal_return const_return active_return dup_return \
    noret tape allocated budget nofree runtime_activity strong_zero byref not_overwritten interleave scalar vector buffer";

pub fn is_known(name: &str) -> bool {
    KNOWN.split_whitespace().any(|marker| marker == name)
}

fn all(module: Module) -> impl Iterator<Item = Val> {
    module.variables().into_iter().filter(|&it| source_name(it).strip_prefix(PREFIX).is_some_and(is_known))
}

/// Keeps the optimiser from folding markers to their values before the hooks are read.
pub fn pin(module: Module) {
    all(module).filter(|marker| !marker.is_declaration()).for_each(Val::hide_value);
}

/// The name, after `enzyme_`, of the marker that `operand` is.
pub fn name(operand: Val) -> Option<String> {
    find(operand, 12)
}

fn find(operand: Val, patience: usize) -> Option<String> {
    use Opcode::*;
    let left = patience.checked_sub(1)?;
    let further = |value| find(value, left);
    let named = |name: String| name.strip_prefix(PREFIX).map(String::from);
    match operand.opcode() {
        Some(LLVMLoad) => further(operand.operand(0)),
        Some(LLVMAlloca) => named(operand.name()).or_else(|| further(stored_value(operand)?)),
        Some(LLVMSExt | LLVMZExt | LLVMTrunc | LLVMBitCast | LLVMIntToPtr | LLVMPtrToInt) => {
            further(operand.operand(0))
        }
        Some(LLVMPHI) => {
            let names: Option<Vec<String>> =
                operand.operands().into_iter().take(16).map(|it| find(it, patience / 4)).collect();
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
    for marker in all(module).filter(|marker| marker.is_declaration()) {
        marker.replace_with(module.add_variable("ferrozyme.marker", marker.value_type().zero()));
        marker.erase();
    }
}
