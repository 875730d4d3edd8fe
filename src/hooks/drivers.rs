//! The procedures of the Fortran module `ferrozyme`, such as `gradient` and `jacobian`.
//!
//! They are written in Fortran on top of the other hooks, in `fortran/drivers.inc`, and we hold their compiled code. Each
//! call gets a copy in which the dummy procedure `f` is the user's own, and what is passed for `f` is its host's frame.

use super::grammar::{self, Reader};
use super::kinds::Hook;
use crate::ir::{Set, Type};
use crate::llvm::{Module, Opcode, SCALARS, Val, demangle, rules, trampolines};

const BITCODE: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/ferrozyme.bc"));

/// Labels a hook call with the words for the user's call that it came from.
pub const HEADING: &str = "ferrozyme_heading";

/// The function that a driver asks for the width of its sweeps.
const LANES: &str = "ferrozyme_lanes";
const MOST_LANES: i64 = 8;
/// Fewer, as the directions may turn out to be few.
const LANES_FOR_UNKNOWN_COUNT: i64 = 4;

/// Replaces `call` with the driver's code. [`choose_lanes`] must follow.
pub fn expand(call: Val, heading: &str) -> Result<(), String> {
    let Reader { primal, host, .. } = Reader::open(call)?;
    grammar::require_body(primal)?;
    // flang cannot check a procedure with an implicit interface.
    if host.is_none() && primal.params().into_iter().any(|param| is_bare_data(param, &mut Set::default())) {
        return Err(format!("the arrays that `{}` takes must be assumed-shape, as in x(:)", demangle(&primal.name())));
    }
    let (module, declaration) = (primal.module(), call.callee().expect("a hook call has a callee"));
    let (name, _) = Hook::named(declaration).expect("a driver is a hook");
    let mismatch = "the module `ferrozyme` is not the one that this plugin was built with. Use the two from one tree";
    let imported = module.import(BITCODE, &declaration.name()).ok_or(mismatch)?;
    let driver = imported[0].0;
    let functions = || imported.iter().map(|&(function, _)| function);

    let mut fits = true;
    for function in functions() {
        function.adopt_target(call.function());
        for instruction in function.instructions() {
            // flang's type-based alias information holds for one call only.
            instruction.set_metadata("tbaa", None);
            match instruction.callee() {
                Some(f) if !f.is_function() => fits &= trampolines::call_directly(instruction, primal, f),
                Some(callee) if Hook::of(callee).is_some() => instruction.set_label(HEADING, heading),
                _ => {}
            }
        }
    }
    let problem = match () {
        () if call.called_type() != driver.value_type() => Some(mismatch.into()),
        () if !fits => Some(format!("`{}` does not have the interface that {name} needs", demangle(&primal.name()))),
        () => None,
    };
    if let Some(problem) = problem {
        functions().for_each(|function| function.replace_with(function.ty().undefined()));
        functions().for_each(Val::erase);
        return Err(problem);
    }

    call.set_operand(0, host.unwrap_or(module.ty(Type::Ptr).zero()));
    call.set_callee(driver);
    inline_hook_callers(functions().collect());
    share(module, primal, imported);
    Ok(())
}

/// Whether `pointer` is used as the address of reals, and so is not that of a descriptor.
fn is_bare_data(pointer: Val, seen: &mut Set<Val>) -> bool {
    if !seen.insert(pointer) {
        return false;
    }
    let is_real = |value: Val| value.ty().leaves().iter().any(|ty| ty.is_float());
    let is_sign = |user: Val| match user.opcode() {
        Some(Opcode::LLVMLoad) => is_real(user),
        // These two put it in a descriptor.
        Some(Opcode::LLVMInsertValue) => true,
        Some(Opcode::LLVMStore) if user.operand(0) == pointer => {
            user.operand(1).declared_type().is_some_and(|ty| ty.is_descriptor())
        }
        Some(Opcode::LLVMStore) => is_real(user.operand(0)),
        Some(Opcode::LLVMGetElementPtr | Opcode::LLVMPHI) => is_bare_data(user, seen),
        _ => user.callee().filter(|callee| callee.has_body()).is_some_and(|callee| {
            let mut pairs = user.arguments().into_iter().zip(callee.params());
            pairs.any(|(argument, param)| argument == pointer && is_bare_data(param, seen))
        }),
    };
    pointer.users().into_iter().any(is_sign)
}

/// Brings the hook calls into the user's procedure, where their primals, sizes and host are known.
fn inline_hook_callers(functions: Vec<Val>) {
    let has_hooks = |function: &&Val| function.instructions().into_iter().any(|it| Hook::of_call(it).is_some());
    while let Some(call) = functions.iter().filter(has_hooks).flat_map(|it| it.calls()).next() {
        assert!(call.inline(), "a driver cannot be inlined");
    }
}

/// Whether `function` is the primal of a Hessian. Its hook call is expanded only in the copy that is differentiated.
pub fn is_inner(function: Val) -> bool {
    let name = function.name();
    name.contains(".ferrozyme._QMferrozyme_real") && name.ends_with("Pgradient_value")
}

/// Leaves one copy of each function for each primal, so that like calls share a derivative. Messages call it by the
/// primal's name.
fn share(module: Module, primal: Val, mut imported: Vec<(Val, String)>) {
    while let Some(unused) = imported.iter().position(|(function, _)| function.users().is_empty()) {
        imported.remove(unused).0.erase();
    }
    for (function, name) in imported {
        let name = format!("{}.ferrozyme.{name}", primal.name());
        match module.function(&name) {
            Some(older) => {
                function.replace_with(older);
                function.erase();
            }
            None => function.set_name(&name),
        }
    }
}

/// Gives each sweep in `caller` its width. Where the shapes are constants, this also drops the mode that is not used.
pub fn choose_lanes(caller: Val) {
    let questions = || Vec::from_iter(caller.instructions().into_iter().filter(|it| it.is_call_of(LANES)));
    if questions().is_empty() {
        return;
    }
    caller.run_passes(&format!("{SCALARS},{SCALARS}"));
    // Rules and marked shadows have one lane.
    let module = caller.module();
    let is_narrow = module.functions().into_iter().any(rules::has_rule)
        || module.variables().into_iter().any(|it| it.attachment(rules::SHADOW).is_some());
    for question in questions() {
        let lanes = match question.operand(0).as_int() {
            _ if is_narrow => 1,
            // As few sweeps as can be, with as few lanes to spare.
            Some(count @ 1..) => num_integer::div_ceil(count, num_integer::div_ceil(count, MOST_LANES)),
            Some(_) => 1,
            None => LANES_FOR_UNKNOWN_COUNT,
        };
        question.replace_with(module.index(lanes));
        question.erase();
    }
}

/// Deletes what was there only to be differentiated, and still has a hook call.
pub fn discard(module: Module) {
    module.functions().into_iter().filter(|&it| is_inner(it) && it.users().is_empty()).for_each(Val::erase);
}
