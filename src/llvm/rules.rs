//! What the user has said about a function or a global, as its attributes and metadata spell it.

use super::{Emitter, Opcode, Val};
use crate::ir::{Math, Op, Routine, Type};

pub const AUGMENT: &str = "enzyme_augment";
pub const GRADIENT: &str = "enzyme_gradient";
pub const DERIVATIVE: &str = "enzyme_derivative";
pub const SPLIT_DERIVATIVE: &str = "enzyme_splitderivative";
pub const MATH: &str = "enzyme_math";
pub const INACTIVE: &str = "enzyme_inactive";
pub const SHADOW: &str = "enzyme_shadow";
/// On an allocator: which argument is the size, what to pass to its releaser, and that releaser.
pub const ALLOCATOR: &str = "enzyme_allocator";
pub const RELEASE_ARGUMENTS: &str = "enzyme_deallocator";
pub const RELEASER: &str = "enzyme_deallocator_fn";
/// On a releaser: which argument is the block.
pub const RELEASED: &str = "enzyme_released";

/// Whether calls of `function` must stay calls until they are differentiated.
pub fn is_registered(function: Val) -> bool {
    [MATH, INACTIVE, ALLOCATOR, RELEASED, super::openmp::TEAM].iter().any(|name| function.label(name).is_some())
        || has_rule(function)
}

/// Whether `call` has no derivative when it reaches `callee`.
pub fn is_inactive(call: Val, callee: Val) -> bool {
    call.label(INACTIVE).is_some() || callee.is_function() && callee.label(INACTIVE).is_some()
}

pub fn has_rule(function: Val) -> bool {
    [AUGMENT, DERIVATIVE].iter().any(|name| routine(function, name).is_some())
}

/// The routine that the metadata `name` gives `function`.
pub fn routine(function: Val, name: &str) -> Option<Val> {
    function.attachment(name)?.first().map(|routine| routine.stripped())
}

/// The mathematical function of that name, in either precision.
pub fn math(name: &str) -> Option<Math> {
    Math::named(name).or_else(|| Math::named(name.strip_suffix('f')?))
}

/// Whether the derivative of `function` may come from somewhere other than its body.
pub fn has_given_derivative(function: Val) -> bool {
    has_rule(function) || function.label(MATH).is_some() || !function.has_body() && math(&function.name()).is_some()
}

/// A function that only calls `function`, as rules apply to calls.
pub fn caller_of(function: Val, model: Val) -> Val {
    let caller = function.module().add_function(&format!("{}.ferrozyme", function.name()), function.value_type());
    let out = Emitter::start(caller, model);
    let call = out.call(function, &caller.params());
    call.adopt_convention(function);
    out.finish(&out.unpack(call));
    caller
}

/// Cuts the derivative of what `function` stores in inactive globals, before tidying can pass it on to their loads.
pub fn detach_inactive_stores(function: Val) {
    for store in function.instructions().into_iter().filter(|it| it.is(Opcode::LLVMStore)) {
        let (value, base) = (store.operand(0), Some(store.operand(1).object()).filter(|base| base.is_variable()));
        if base.is_some_and(|it| it.attachment(INACTIVE).is_some()) && value.ty().scalar().is_some_and(Type::is_float) {
            let name = format!("{}{:?}.{}", Routine::PLACEHOLDER, Op::Detach, value.ty());
            store.set_operand(0, Emitter::before(store).call_named(&name, &[value], value.ty()));
        }
    }
}
