//! The compile step of link-time optimisation.
//!
//! It cannot know which functions the link step will differentiate, or which have rules in another file. So each keeps
//! an unoptimised twin for the link step to work from, and is itself optimised as usual.

use llvm_sys::LLVMLinkage;

use crate::ir::Map;
use crate::llvm::{FUNCTION, Module, PRISTINE, Val};

pub fn make(module: Module) {
    if !module.lists(PRISTINE).is_empty() {
        return;
    }
    let pair = |function: Val| {
        let twin = function.clone_function();
        twin.set_name(&format!("{}.ferrozyme.twin", function.name()));
        ["alwaysinline", "optsize", "minsize", "optdebug"]
            .into_iter()
            .for_each(|name| twin.remove_attribute(FUNCTION, name));
        ["optnone", "noinline", "disable_sanitizer_instrumentation"]
            .into_iter()
            .for_each(|name| twin.add_attribute(FUNCTION, name, 0));
        function.hide_body();
        [function, twin]
    };
    // A weak definition may lose to another.
    let is_final = |function: &Val| function.has_body() && function.linkage() != LLVMLinkage::LLVMWeakAnyLinkage;
    let pairs: Vec<Val> = module.functions().into_iter().filter(is_final).flat_map(pair).collect();
    if !pairs.is_empty() {
        module.add_list(PRISTINE, &pairs);
    }
}

fn pairs(module: Module) -> Vec<[Val; 2]> {
    let members: Vec<Val> =
        module.lists(PRISTINE).into_iter().filter_map(Val::initializer).flat_map(Val::operands).collect();
    members.as_chunks().0.to_vec()
}

pub fn find(module: Module) -> Map<Val, Val> {
    pairs(module).into_iter().map(|[function, twin]| (function, twin)).collect()
}

pub fn all(module: Module) -> Vec<Val> {
    pairs(module).into_iter().map(|[_, twin]| twin).collect()
}

pub fn discard(module: Module) {
    let twins = all(module);
    module.lists(PRISTINE).into_iter().for_each(Val::discard);
    for twin in twins {
        twin.replace_with(twin.ty().undefined());
        twin.erase();
    }
}
