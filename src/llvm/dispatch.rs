//! Finds the functions that an indirect call may reach: those of its type whose address is taken.

use super::lower::GENERATED;
use super::{Module, Opcode, Val, models, trampolines};
use crate::ir::Map;

/// How a function's address is used.
#[derive(PartialEq)]
enum Exposure {
    /// It is this many bytes into a C++ or Fortran table of methods.
    Slot(i64),
    Anywhere,
}

/// A type-bound call of each method. It tells the declared types of the arguments, as a direct call would.
pub type Callers = Map<Val, Val>;

pub fn candidates(call: Val, callers: &mut Callers, is_hook: &dyn Fn(Val) -> bool) -> Vec<Val> {
    let (module, target) = (call.function().module(), call.callee().expect("a call has a callee"));
    let table = target.is(Opcode::LLVMLoad).then(|| target.operand(0).base_and_offset(module));
    let table = table.filter(|(base, _)| base.is(Opcode::LLVMLoad));
    let slot = table.map(|(_, offset)| Exposure::Slot(offset));
    // Unrelated Fortran types use the same slots, and nearly all their arguments are pointers.
    let methods = table.and_then(|(bindings, offset)| models::methods(call, bindings.operand(0), offset, callers));
    methods.iter().flatten().for_each(|&method| _ = callers.entry(method).or_insert(call));
    // No method can be kept in a procedure pointer, or passed as a procedure.
    let is_pointer = |source: Val| source.is_variable() && !is_method_table(source);
    let may_be_method = !(call.function().params().contains(&target)
        || target.is(Opcode::LLVMLoad) && is_pointer(target.operand(0).object()));
    let may_be_called = |&function: &Val| {
        let fits = |exposure: &Exposure| {
            *exposure == Exposure::Anywhere || may_be_method && slot.as_ref().is_none_or(|it| it == exposure)
        };
        let is_exposed = || exposures(module, function, is_hook).iter().any(fits);
        function.value_type() == call.called_type()
            && function.label(GENERATED).is_none()
            && trampolines::frame_position(function).is_none()
            && methods.as_ref().map_or_else(is_exposed, |methods| methods.contains(&function))
    };
    let internal = trampolines::targets(module, call.called_type()).into_iter().filter(|_| methods.is_none());
    module.functions().into_iter().filter(may_be_called).chain(internal).collect()
}

/// Whether the code tests the pointer before it calls it. Such a callback may be set nowhere in the program.
pub fn is_optional(call: Val) -> bool {
    fn is_test(user: Val) -> bool {
        user.is(Opcode::LLVMICmp) || user.is(Opcode::LLVMPtrToInt) && user.users().into_iter().any(is_test)
    }
    let (function, target) = (call.function(), call.callee().expect("a call has a callee"));
    // The component may be read again for the call.
    let field = |it: Val| it.is(Opcode::LLVMLoad).then(|| it.operand(0).base_and_offset(function.module()).1);
    let is_reread = |&other: &Val| field(other).is_some_and(|offset| offset != 0 && Some(offset) == field(target));
    function.instructions().into_iter().filter(is_reread).chain([target]).flat_map(Val::users).any(is_test)
}

fn exposures(module: Module, value: Val, is_hook: &dyn Fn(Val) -> bool) -> Vec<Exposure> {
    let of_user = |user: Val| match user.callee() {
        Some(callee) if !passed_on(user, is_hook(callee)).contains(&value) => Vec::new(),
        None if user.is_variable() && ["llvm.", "ferrozyme."].iter().any(|it| user.name().starts_with(it)) => {
            Vec::new()
        }
        None if user.is_variable() && is_method_table(user) => vec![Exposure::Slot(0)],
        None if user.is_constant() && !user.is_variable() => {
            let members = user.operands();
            // A C++ object points at the first method of its table, which follows the type information.
            let first = members.iter().position(|member| member.stripped().is_function()).unwrap_or(0);
            let offset = |index: usize| match user.ty().count() {
                Some(_)
                    if user.ty().is_struct()
                        && value.ty().count().is_some()
                        && value.ty().member(0) == module.ty(crate::ir::Type::Ptr) =>
                {
                    0
                }
                Some(_) => module.offset_of(user.ty(), index) - module.offset_of(user.ty(), first),
                None => 0,
            };
            let outer = exposures(module, user, is_hook);
            let shifted = |index: usize| {
                outer.iter().map(move |exposure| match exposure {
                    Exposure::Slot(start) => Exposure::Slot(start + offset(index)),
                    Exposure::Anywhere => Exposure::Anywhere,
                })
            };
            (0..members.len()).filter(|&index| members[index] == value).flat_map(shifted).collect()
        }
        _ => vec![Exposure::Anywhere],
    };
    value.users().into_iter().flat_map(of_user).collect()
}

/// The arguments of a call, without the one that a hook differentiates.
fn passed_on(call: Val, is_hook: bool) -> Vec<Val> {
    let skipped = if is_hook { call.first_argument() + 1 } else { 0 };
    call.arguments().into_iter().skip(skipped).collect()
}

fn is_method_table(variable: Val) -> bool {
    let name = variable.name();
    name.starts_with("_ZTV") || name.starts_with("_Q") && (name.contains(".v.") || name.contains("XvX"))
}
