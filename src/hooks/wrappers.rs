//! Makes the primal, the markers and the width of each hook call known, by inlining the code that passes them along.

use indexmap::IndexSet;
use llvm_sys::LLVMLinkage;

use super::grammar::{self, Reader};
use super::kinds::{self, Hook};
use super::{hook_calls, markers, operands};
use crate::ir::{Set, Type};
use crate::llvm::rules::is_registered;
use crate::llvm::{Emitter, FUNCTION, Module, Opcode, PRISTINE, SCALARS, Val};

/// How many wrappers a hook may be inside.
const DEEPEST: usize = 32;
/// The largest callee that is inlined to see what it does with the operands.
const SMALL: usize = 120;

/// A label for a hook call that is left in a wrapper, all of whose callers now have their own. It lasts until the link.
const SPENT: &str = "ferrozyme_spent";

pub fn specialise(module: Module) {
    let mut hopeless = Set::default();
    for _ in 0..DEEPEST {
        hook_calls(module).into_iter().for_each(split_choices);
        let open = hook_calls(module).into_iter().filter(|&call| is_open(call)).map(Val::function);
        let is_due = |it: &Val| !hopeless.contains(it) && (!callers(*it).is_empty() || !is_spent(*it));
        let wrappers: IndexSet<Val> = open.filter(is_due).collect();
        if wrappers.is_empty() {
            break;
        }
        hopeless.extend(wrappers.into_iter().filter(|&wrapper| !dissolve(wrapper)));
    }
}

/// Makes the hook calls of `wrapper` readable, or else gives each caller its own. Returns whether either worked.
fn dissolve(wrapper: Val) -> bool {
    let open = || wrapper.instructions().into_iter().filter(|&it| is_open(it)).collect::<Vec<_>>();
    open().into_iter().for_each(|call| call.remove_label(SPENT));
    if !reveal(wrapper, || !open().is_empty()) {
        return true;
    }
    let (open, calls) = (open(), callers(wrapper));
    let is_used = !calls.is_empty() || !wrapper.is_internal() || has_address_taken(wrapper);
    let is_inlined = |call: Val| call.called_type() == wrapper.value_type() && call.inline();
    let is_dissolved = !is_used || !calls.is_empty() && calls.into_iter().all(is_inlined);
    open.into_iter().filter(|_| is_dissolved).for_each(|call| call.set_label(SPENT, ""));
    is_dissolved
}

fn callers(wrapper: Val) -> Vec<Val> {
    wrapper.calls().into_iter().filter(|call| call.function() != wrapper).collect()
}

fn is_spent(wrapper: Val) -> bool {
    wrapper.instructions().into_iter().filter(|&it| is_open(it)).all(|call| call.label(SPENT).is_some())
}

/// Whether anything but the function itself and the list of twins refers to it.
fn has_address_taken(function: Val) -> bool {
    function.final_users().into_iter().any(|user| match user.is_instruction() {
        true => user.function() != function,
        false => !user.name().starts_with(PRISTINE),
    })
}

/// Whether a hook call cannot be read as it stands, but might be once more is known of its operands.
fn is_open(call: Val) -> bool {
    let Some(hook) = Hook::of_call(call).filter(|hook| hook.has_primal()) else { return false };
    let Some(reader) = Reader::open(call).ok().filter(|_| call.label(SPENT).is_none()) else { return true };
    let is_malformed =
        || matches!(hook, Hook::Derivative(mode) if reader.primal.has_body() && grammar::parse(call, mode).is_err());
    let is_cxx = |function: Val| function.name().starts_with("_Z");
    let is_template = call.callee().is_some_and(is_cxx)
        || is_cxx(call.function()) && call.function().linkage() != LLVMLinkage::LLVMExternalLinkage;
    kinds::operands(call).into_iter().any(|operand| may_be_marker(operand, DEEPEST)) || is_template && is_malformed()
}

/// Whether `operand` is a parameter for which some caller passes a marker.
fn may_be_marker(operand: Val, patience: usize) -> bool {
    let mut value = operands::resolve(operand);
    while value.is(Opcode::LLVMLoad) {
        value = operands::resolve(value.operand(0));
    }
    let Some(value) =
        Some(operands::stored_value(value).unwrap_or(value)).filter(|it| it.is_argument() && patience > 0)
    else {
        return false;
    };
    let index =
        value.function().params().iter().position(|&param| param == value).expect("a parameter of its function");
    let mut passed = value.function().calls().into_iter().filter_map(|call| call.arguments().get(index).copied());
    passed.any(|argument| markers::name(argument).is_some() || may_be_marker(argument, patience / 2))
}

/// Simplifies `function` for as long as `has_open` holds. Returns whether it still does.
fn reveal(function: Val, has_open: impl Fn() -> bool) -> bool {
    for _ in 0..DEEPEST {
        function.run_passes(SCALARS);
        function.instructions().into_iter().filter(|&it| Hook::of_call(it).is_some()).for_each(split_choices);
        let is_small = |call: &Val| {
            call.callee().is_some_and(|it| {
                let is_plain =
                    it.has_body() && it != function && !is_registered(it) && call.called_type() == it.value_type();
                // Only C++ hides operands behind helpers, such as `std::get`.
                is_plain
                    && it.name().starts_with("_Z")
                    && (it.instructions().len() <= SMALL || it.has_attribute(FUNCTION, "alwaysinline"))
            })
        };
        if !has_open() || function.instructions().into_iter().filter(is_small).filter(|call| call.inline()).count() == 0
        {
            break;
        }
    }
    has_open()
}

/// A hook whose primal is chosen among functions becomes one hook call for each.
fn split_choices(call: Val) {
    let Some(&operand) = kinds::operands(call).first().filter(|_| Hook::of_call(call).is_some_and(Hook::has_primal))
    else {
        return;
    };
    let (mut pending, mut seen, mut choices) = (vec![operands::resolve(operand)], Set::default(), IndexSet::new());
    while let Some(value) = pending.pop() {
        match value.opcode() {
            _ if !seen.insert(value) => {}
            Some(Opcode::LLVMSelect) => pending.extend(value.operands()[1..].iter().map(|&it| operands::resolve(it))),
            Some(Opcode::LLVMPHI) => pending.extend(value.operands().into_iter().map(operands::resolve)),
            _ if value.is_function() => _ = choices.insert(value),
            _ => return,
        }
    }
    let position = call.first_argument();
    if let Some(last) = choices.pop().filter(|_| operand.ty().scalar() == Some(Type::Ptr)) {
        choices.into_iter().for_each(|choice| call.split_call(operand, choice).set_operand(position, choice));
        call.set_operand(position, last);
    }
}

/// Makes what is left of the wrappers stop the program. Only another file, or a pointer, could still reach it.
pub fn abandon(module: Module) {
    hook_calls(module).into_iter().filter(|call| call.label(SPENT).is_some()).for_each(stop_at);
}

fn stop_at(call: Val) {
    let call = call.without_unwinding();
    let (out, module) = (Emitter::before(call), call.function().module());
    let name = crate::llvm::demangle(&call.function().name());
    let message =
        format!("ferrozyme: `{name}` was called with a procedure that it was not compiled for. Build with -flto.\n");
    let (int, text) = (module.ty(Type::I32), module.add_text(&message.replace('%', "%%")));
    out.call_named("dprintf", &[int.int(2), text], int);
    out.call_named("exit", &[int.int(1)], module.tuple(&[]));
    if !call.ty().is_void() {
        call.replace_with(call.ty().undefined());
    }
    call.erase();
}
