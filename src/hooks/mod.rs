//! Finds the calls of Enzyme's hooks, and replaces each with a call of a derivative.

mod convert;
mod drivers;
mod expander;
mod grammar;
mod kinds;
mod markers;
mod nesting;
mod operands;
mod passing;
mod plain;
mod registry;
mod request;
mod site;
mod twins;
pub mod wording;
mod wrappers;

use crate::ir::Set;
use crate::llvm::Options;
use crate::llvm::{Module, PRISTINE, Val};
use kinds::Hook;

/// The work of one pass. The shim makes these.
#[repr(C)]
#[derive(Clone, Copy, PartialEq)]
#[allow(dead_code, reason = "only C++ constructs them")]
pub enum Stage {
    /// `preserve-nvvm`
    Preserve,
    /// `enzyme`
    Differentiate,
    /// `preserve-nvvm-end`
    Restore,
    /// All three, in a default pipeline.
    Automatic,
    /// The compile step of link-time optimisation, where the primal may still be in another file.
    BeforeLink,
    /// The end of link-time optimisation.
    AfterLink,
}

/// Marks a module that has had its errors. clang runs the passes twice, and would hear of what the first run left.
const FAILED: &str = "ferrozyme.failed";

/// Whether the module has anything for us. If not, it must come out as it went in.
pub fn is_involved(module: Module, stage: Stage) -> bool {
    let has_hooks = module.functions().into_iter().any(|function| Hook::of(function).is_some());
    let has_marks = || registry::is_involved(module) || !module.lists(PRISTINE).is_empty();
    (has_hooks || stage == Stage::BeforeLink || has_marks()) && module.variable(FAILED).is_none()
}

pub fn run(module: Module, stage: Stage, options: &Options) {
    let (mut errors, mut place) = (Vec::new(), None);
    match stage {
        Stage::Automatic | Stage::BeforeLink if !options.is_enabled => {}
        Stage::Preserve => {
            errors = registry::consume(module);
            registry::protect(module);
            markers::pin(module);
        }
        Stage::Differentiate | Stage::Automatic => {
            errors = registry::consume(module);
            errors.extend(options.refused.iter().map(|name| format!("-enzyme-{name} is not supported")));
            if options.are_globals_inactive {
                registry::deactivate_globals(module);
            }
            wrappers::specialise(module);
            wrappers::abandon(module);
            let (problems, call) = expander::expand_all(module, options);
            errors.extend(problems);
            place = call;
            twins::discard(module);
            drivers::discard(module);
            markers::retire(module);
            crate::llvm::trampolines::drop_unused(module);
            let is_spent = |&function: &Val| Hook::of(function).is_some() && function.users().is_empty();
            module.functions().into_iter().filter(is_spent).for_each(Val::erase);
        }
        // Linking drops the marks on a declaration, so the registrations wait for it.
        Stage::BeforeLink => {
            wrappers::specialise(module);
            markers::pin(module);
            registry::hold(module);
            twins::make(module);
            module.request_merging();
        }
        Stage::Restore | Stage::AfterLink => {}
    }
    if matches!(stage, Stage::Restore | Stage::Automatic) {
        registry::restore(module);
    }
    if !errors.is_empty() {
        module.add_variable(FAILED, module.index(0));
        module.report(place, &errors.iter().map(|it| format!("ferrozyme: {it}")).collect::<Vec<_>>().join("\n"), true);
    }
}

/// The hook calls of the program proper.
fn hook_calls(module: Module) -> Vec<Val> {
    let twins: Set<Val> = twins::all(module).into_iter().collect();
    let calls = module.functions().into_iter().filter(|&function| Hook::of(function).is_some()).flat_map(Val::calls);
    calls.filter(|call| !twins.contains(&call.function()) && !drivers::is_inner(call.function())).collect()
}
