//! Makes private copies of a primal's call tree, and brings them to the form that lifting expects.
//!
//! The passes are chosen for what they leave alone: they carry no load into a phi, turn no float into an integer, and
//! run no guarded operation without its guard.

use indexmap::IndexMap;
use petgraph::graphmap::DiGraphMap;
use petgraph::visit::{Dfs, Reversed, Walker};

use super::{Block, FUNCTION, Opcode, Val};
use crate::ir::Set;

/// Metadata that names the procedure an instruction was written in, for messages.
pub const OWNER: &str = "ferrozyme.owner";

const SCALARS: &str = "sroa<modify-cfg>,early-cse<memssa>,instsimplify,sccp,simplifycfg<no-speculate-blocks>,adce";
const LOOPS: &str = "loop-mssa(loop-rotate,licm<no-allowspeculation>),loop(loop-unroll-full)";
/// `fix-irreducible` loses phi values when both targets of a branch enter a cycle, so edges are split first.
const CANONICAL: &str = "lower-switch,unreachableblockelim,break-crit-edges,fix-irreducible,loop-simplify,lcssa";

/// A callee of up to this many instructions is always inlined.
const TINY: usize = 40;
/// Larger ones are inlined until the caller reaches this size.
const LARGEST_CALLER: usize = 4000;
/// Inlining can reveal the target of an indirect call, which is then inlined in another round.
const MOST_ROUNDS: usize = 8;

/// What tidying needs to know about hooks.
pub trait Host {
    /// Whether calls of `function` are differentiated without looking at its body.
    fn is_sealed(&self, function: Val) -> bool;
    /// Replaces the hook calls in a copy. Returns whether there were any.
    fn expand_hooks(&self, copy: Val, copies: &mut Copies) -> bool;
}

/// The tidied copy of each function. They are deleted with this.
pub struct Copies {
    copies: IndexMap<Val, Val>,
    unfinished: Set<Val>,
    inline_count: usize,
    /// Other functions that exist only to be copied.
    pub scratch: Vec<Val>,
}

impl Copies {
    pub fn new(inline_count: usize) -> Copies {
        Copies { copies: IndexMap::new(), unfinished: Set::default(), inline_count, scratch: Vec::new() }
    }

    pub fn get(&self, function: Val) -> Option<Val> {
        self.copies.get(&function).copied()
    }

    /// Whether the copy of `function` is still being made, further up the stack.
    pub fn is_unfinished(&self, function: Val) -> bool {
        self.unfinished.contains(&function)
    }

    pub fn tidy(&mut self, function: Val, host: &dyn Host) -> Val {
        if let Some(copy) = self.get(function) {
            return copy;
        }
        let copy = plain_copy(function);
        self.copies.insert(function, copy);
        self.unfinished.insert(function);
        copy.run_passes(&format!("lower-invoke,lower-expect,{SCALARS}"));
        let mut allowance = self.inline_count;
        for round in 0..MOST_ROUNDS {
            let has_changed = host.expand_hooks(copy, self)
                | super::models::substitute(copy, self)
                | self.inline_calls(copy, host, &mut allowance);
            if !has_changed && round > 0 {
                break;
            }
            copy.run_passes(&format!("{SCALARS},{LOOPS},{SCALARS}"));
        }
        self.inline_calls(copy, host, &mut 0);
        copy.run_passes(CANONICAL);
        self.unfinished.remove(&function);
        copy
    }

    /// Makes a copy of each callee, and inlines those that fit.
    fn inline_calls(&mut self, caller: Val, host: &dyn Host, allowance: &mut usize) -> bool {
        let (returning, mut size, before) = (returning_blocks(caller), caller.instructions().len(), *allowance);
        let calls: Vec<Val> = caller.instructions().into_iter().filter(|it| returning.contains(&it.block())).collect();
        for (call, callee) in calls.into_iter().filter_map(|call| Some((call, call.callee()?))) {
            if !callee.has_body() || host.is_sealed(callee) || obstacle(callee).is_some() {
                continue;
            }
            let copy = self.tidy(callee, host);
            let added = copy.instructions().len();
            let fits = added <= TINY || size + added <= LARGEST_CALLER;
            let is_recursive = || copy.instructions().iter().any(|it| it.callee() == Some(callee));
            if *allowance > 0
                && fits
                && !self.is_unfinished(callee)
                && call.called_type() == callee.value_type()
                && !is_recursive()
            {
                call.set_callee(copy);
                if call.inline() {
                    size += added;
                    *allowance -= 1;
                } else {
                    call.set_callee(callee);
                }
            }
        }
        *allowance != before
    }
}

impl Drop for Copies {
    fn drop(&mut self) {
        let all = || self.copies.values().chain(&self.scratch);
        all().for_each(|function| function.replace_with(function.ty().undefined()));
        all().for_each(|function| function.erase());
    }
}

/// A copy that may be optimised, and that has no type-based alias information: flang's holds for one call only.
fn plain_copy(function: Val) -> Val {
    let (module, copy) = (function.module(), function.clone_function());
    copy.set_name(&format!("{}.ferrozyme", function.name()));
    ["optnone", "noinline"].into_iter().for_each(|name| copy.remove_attribute(FUNCTION, name));
    let owner = module.metadata_node(&[module.metadata_text(&function.name())]);
    for instruction in copy.instructions() {
        instruction.set_metadata("tbaa", None);
        instruction.set_metadata(OWNER, Some(owner));
    }
    copy
}

/// The blocks from which the function can return. The others only lead to a stop or an exception.
pub fn returning_blocks(function: Val) -> Set<Block> {
    let blocks = function.blocks();
    let numbers: crate::ir::Map<Block, usize> = blocks.iter().copied().zip(0..).collect();
    let mut graph = DiGraphMap::<usize, ()>::new();
    let end = graph.add_node(blocks.len());
    for (index, block) in blocks.iter().enumerate() {
        let returns = block.terminator().is(Opcode::LLVMRet).then_some(end);
        graph.extend(block.successors().iter().map(|next| numbers[next]).chain(returns).map(|next| (index, next)));
    }
    Dfs::new(Reversed(&graph), end).iter(Reversed(&graph)).filter_map(|index| blocks.get(index).copied()).collect()
}

/// What keeps us from lifting `function`, if anything does.
pub fn obstacle(function: Val) -> Option<&'static str> {
    let instructions = function.instructions();
    let has = |opcode| instructions.iter().any(|it| it.is(opcode));
    let catches =
        || returning_blocks(function).iter().any(|it| it.instructions().any(|it| it.is(Opcode::LLVMLandingPad)));
    let starts_arguments = |it: &Val| it.callee().is_some_and(|callee| callee.name().starts_with("llvm.va_start"));
    if function.value_type().is_variadic() && instructions.iter().any(starts_arguments) {
        Some("takes a variable number of arguments")
    } else if has(Opcode::LLVMIndirectBr) || has(Opcode::LLVMCallBr) {
        Some("jumps to a computed address")
    } else if has(Opcode::LLVMLandingPad) && catches() {
        Some("catches exceptions")
    } else if instructions.iter().any(|it| it.is_call() && it.has_attribute(FUNCTION, "returns_twice")) {
        Some("calls setjmp")
    } else if instructions.iter().any(|it| it.ty().is_exotic()) {
        Some("uses scalable vectors or another address space")
    } else {
        None
    }
}
