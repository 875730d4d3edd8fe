//! Makes private copies of a primal's call tree, and brings them to the form that lifting expects.
//!
//! The passes are chosen for what they leave alone: they carry no load into a phi, turn no float into an integer, and
//! run no guarded operation without its guard.

use indexmap::IndexMap;
use petgraph::graphmap::DiGraphMap;
use petgraph::visit::{Dfs, Reversed, Walker};

use super::{Block, Emitter, FUNCTION, Opcode, Val, dispatch, rules, trampolines, usage};
use crate::ir::{Callee, Effects, Map, Set};
use crate::library::KnownEffects;

/// Metadata that names the procedure an instruction was written in, for messages.
pub const OWNER: &str = "ferrozyme.owner";

/// Labels a call whose exceptions the original code may catch.
pub const CAUGHT: &str = "ferrozyme_caught";
/// On a block copy or fill, the alias tag that it had.
pub const BLOCK_TAG: &str = "ferrozyme_block_tag";

/// The lists that pair functions with their unoptimised twins, from the compile step of link-time optimisation.
pub const PRISTINE: &str = "ferrozyme.pristine";

pub const SCALARS: &str = "sroa<modify-cfg>,early-cse<memssa>,instsimplify,sccp,simplifycfg<no-speculate-blocks>,adce";
const LOOPS: &str = "loop-simplify,lcssa,rotate-many,loop-mssa(loop-rotate,licm<no-allowspeculation>),loop-unroll<O3;no-partial;no-runtime;no-peeling;no-upperbound>";
/// `fix-irreducible` loses phi values when both targets of a branch enter a cycle, so edges are split first.
const CANONICAL: &str = "lower-switch,unreachableblockelim,break-crit-edges,fix-irreducible,loop-simplify,lcssa";

/// A callee of up to this many instructions is always inlined.
const TINY: usize = 40;
/// Larger ones are inlined until the caller reaches this size.
const LARGEST_CALLER: usize = 4000;
/// Each level of a chain of calls tidies all that is inlined below it again. So a large callee stays a call once it
/// holds this many levels of procedures that are more than wrappers.
const MOST_LEVELS: usize = 4;
const LARGE: usize = 800;
/// Inlining can reveal the target of an indirect call, which is then inlined in another round.
const MOST_ROUNDS: usize = 8;

/// What tidying needs to know about hooks.
pub trait Host {
    fn is_hook(&self, function: Val) -> bool;
    /// Replaces the hook calls in a copy. Returns whether there were any.
    fn expand_hooks(&self, copy: Val, copies: &mut Copies) -> bool;
}

/// The tidied copy of each function. They are deleted with this.
pub struct Copies {
    copies: IndexMap<Val, Val>,
    unfinished: Set<Val>,
    /// How many levels are inlined in each copy.
    levels: Map<Val, usize>,
    /// What to copy in place of a function.
    twins: Map<Val, Val>,
    /// The functions that each indirect call in a copy may reach.
    targets: Map<Val, Vec<Val>>,
    pub(super) callers: dispatch::Callers,
    /// The functions that the models of flang's runtime share, by name.
    pub(super) jobs: Map<String, Val>,
    /// For each function that has an inactive call: whether it may overwrite floats.
    overwriters: Map<Val, bool>,
    inline_count: usize,
    /// Other functions that exist only to be copied.
    pub scratch: Vec<Val>,
}

impl Copies {
    pub fn new(twins: Map<Val, Val>, inline_count: usize) -> Copies {
        let (copies, unfinished, levels, targets, callers, jobs, overwriters, scratch) = Default::default();
        Copies { copies, unfinished, levels, twins, targets, callers, jobs, overwriters, inline_count, scratch }
    }

    pub fn targets(&self, call: Val) -> Option<&[Val]> {
        let is_known = |targets: &&[Val]| !targets.is_empty() || dispatch::is_optional(call);
        self.targets.get(&call).map(Vec::as_slice).filter(is_known)
    }

    pub fn get(&self, function: Val) -> Option<Val> {
        self.copies.get(&function).copied()
    }

    pub fn may_overwrite(&self, inactive: Val) -> bool {
        self.overwriters.get(&inactive) == Some(&true)
    }

    /// The least optimised body that `function` has.
    pub fn source(&self, function: Val) -> Val {
        *self.twins.get(&function).unwrap_or(&function)
    }

    /// Whether the copy of `function` is still being made, further up the stack.
    pub fn is_unfinished(&self, function: Val) -> bool {
        self.unfinished.contains(&function)
    }

    /// Copies `primal` and everything that it can call.
    pub fn prepare(&mut self, primal: Val, host: &dyn Host) {
        let mut reached = indexmap::IndexSet::from([primal]);
        for next in 0.. {
            let Some(&function) = reached.get_index(next) else { break };
            for (call, callee) in returning_calls(self.tidy(function, host)) {
                let find = || dispatch::candidates(call, &mut self.callers, &|it| host.is_hook(it));
                let targets = if callee.is_function() {
                    vec![callee]
                } else {
                    self.targets.entry(call).or_insert_with(find).clone()
                };
                for target in targets.into_iter().filter(|&target| is_open(target)) {
                    let is_inactive = rules::is_inactive(call, target);
                    if is_inactive && !self.overwriters.contains_key(&target) {
                        self.overwriters.insert(target, usage::may_overwrite_floats(target, self));
                    }
                    reached.extend((!is_inactive || self.may_overwrite(target)).then_some(target));
                }
            }
        }
    }

    fn tidy(&mut self, function: Val, host: &dyn Host) -> Val {
        if let Some(copy) = self.get(function) {
            return copy;
        }
        let copy = plain_copy(function, self.source(function));
        self.copies.insert(function, copy);
        self.unfinished.insert(function);
        super::openmp::adapt(copy, self);
        copy.run_passes(&format!("lower-invoke,lower-expect,{SCALARS}"));
        let (mut allowance, is_wrapper) = (self.inline_count, copy.instructions().len() <= TINY);
        for round in 0..MOST_ROUNDS {
            let has_changed = host.expand_hooks(copy, self)
                | bypass_trampolines(copy)
                | super::models::substitute(copy, self)
                | self.inline_calls(copy, host, &mut allowance);
            if !has_changed && round > 0 {
                break;
            }
            copy.run_passes(&format!("{SCALARS},{LOOPS},{SCALARS}"));
        }
        *self.levels.entry(copy).or_default() += usize::from(!is_wrapper);
        drop_unread_copies(copy);
        copy.run_passes(CANONICAL);
        super::openmp::finish(copy);
        self.unfinished.remove(&function);
        copy
    }

    /// Inlines the callees that fit. One that is given a procedure always fits, as that makes its calls direct.
    fn inline_calls(&mut self, caller: Val, host: &dyn Host, allowance: &mut usize) -> bool {
        let (mut size, before) = (caller.instructions().len(), *allowance);
        for (call, callee) in returning_calls(caller) {
            if *allowance == 0
                || !is_open(callee)
                || rules::is_registered(callee)
                || rules::is_inactive(call, callee)
                || call.called_type() != callee.value_type()
            {
                continue;
            }
            let copy = self.tidy(callee, host);
            let body = copy.instructions();
            let (added, is_recursive) = (body.len(), body.iter().any(|it| it.callee() == Some(callee)));
            let has_procedure = call.arguments().iter().any(|it| it.is_function() || it.trampoline().is_some());
            let levels = self.levels.get(&copy).copied().unwrap_or(0);
            let is_deep = levels > MOST_LEVELS && added > LARGE;
            let fits = added <= TINY || size + added <= LARGEST_CALLER && !is_deep || has_procedure;
            if fits && !self.is_unfinished(callee) && !is_recursive {
                call.set_callee(copy);
                if inline_with_handlers(call, &body) {
                    size += added;
                    let deepest = self.levels.entry(caller).or_default();
                    *deepest = levels.max(*deepest);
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
fn plain_copy(function: Val, source: Val) -> Val {
    let (module, copy) = (function.module(), source.clone_function());
    copy.set_name(&format!("{}.ferrozyme", function.name()));
    ["optnone", "noinline"].into_iter().for_each(|name| copy.remove_attribute(FUNCTION, name));
    restore_block_copies(copy);
    trampolines::make_room(copy);
    let has_handlers = catches(copy);
    let owner = module.metadata_node(&[module.metadata_text(&function.name())]);
    for instruction in copy.instructions() {
        if let Some(tag) = instruction.alias_tag().filter(|_| instruction.is_call_of("llvm.mem")) {
            instruction.set_label(BLOCK_TAG, &tag);
        }
        instruction.set_metadata("tbaa", None);
        instruction.set_metadata(OWNER, Some(owner));
        if instruction.is(Opcode::LLVMInvoke) && has_handlers {
            instruction.set_label(CAUGHT, "");
        }
    }
    rules::detach_inactive_stores(copy);
    copy
}

/// The optimiser makes a copy of 4 or 8 bytes an integer's load and store, which only their tags tell from a true one's.
fn restore_block_copies(function: Val) {
    let instructions = function.instructions();
    if instructions.iter().all(|it| it.alias_tag().is_none()) {
        return;
    }
    let may_be_floats = |access: Val| access.alias_tag().is_none_or(|tag| tag == "double" || tag == "float");
    for load in instructions.into_iter().filter(|it| it.is(Opcode::LLVMLoad)).collect::<Vec<_>>() {
        let (store, Some(bits @ (32 | 64))) = (load.next(), load.ty().int_bits()) else { continue };
        let is_move = store.is(Opcode::LLVMStore) && load.users() == [store] && store.operand(0) == load;
        if is_move && [load, store].into_iter().all(|it| may_be_floats(it) && !it.is_atomic() && !it.is_volatile()) {
            let bytes = function.module().index(i64::from(bits / 8));
            let copy = Emitter::before(store).copy(store.operand(1), load.operand(0), bytes);
            load.alias_tag().into_iter().for_each(|tag| copy.set_label(BLOCK_TAG, &tag));
            [store, load].into_iter().for_each(Val::erase);
        }
    }
}

/// SROA leaves the unused parts of a copied record as arrays of bytes, and nothing says what is in those.
fn drop_unread_copies(function: Val) {
    for memory in function.instructions().into_iter().filter(|it| it.is(Opcode::LLVMAlloca)) {
        let only_writes = |user: &Val| {
            let is = |name| user.callee().is_some_and(|callee| callee.name().starts_with(name));
            is("llvm.lifetime") || is("llvm.memcpy") && user.operand(1) != memory
        };
        let users = memory.users();
        if users.iter().all(only_writes) {
            users.into_iter().chain([memory]).for_each(Val::erase);
        }
    }
}

/// The calls that can be followed by a return, with what they call.
fn returning_calls(function: Val) -> Vec<(Val, Val)> {
    let returning = returning_blocks(function);
    let calls = function.instructions().into_iter().filter(|it| it.is_call() && returning.contains(&it.block()));
    calls.filter_map(|call| Some((call, call.callee()?))).collect()
}

/// Whether the body of `function` is to be looked into. Those of the C++ library's streams are not.
pub fn is_open(function: Val) -> bool {
    let symbol = function.name();
    let is_known =
        symbol.starts_with("_Z") && Effects::of_library(&Callee::Named { symbol, shown: String::new() }).is_some();
    function.has_body() && !is_known && function.label(rules::MATH).is_none() && obstacle(function).is_none()
}

/// Calls Fortran internal procedures directly, with their host's frame. Returns whether there were any.
fn bypass_trampolines(function: Val) -> bool {
    let addresses: Vec<(Val, (Val, Val))> =
        function.instructions().into_iter().filter_map(|it| Some((it, it.trampoline()?))).collect();
    let mut has_changed = false;
    for (address, (target, frame)) in addresses {
        for call in address.calls() {
            has_changed |= trampolines::call_directly(call, target, frame);
        }
    }
    trampolines::drop_unused(function.module());
    has_changed
}

/// The blocks from which the function can return. The others only lead to a stop or an exception.
pub fn returning_blocks(function: Val) -> Set<Block> {
    let blocks = function.blocks();
    let numbers: Map<Block, usize> = blocks.iter().copied().zip(0..).collect();
    let mut graph = DiGraphMap::<usize, ()>::new();
    let end = graph.add_node(blocks.len());
    for (index, block) in blocks.iter().enumerate() {
        let returns = block.terminator().is(Opcode::LLVMRet).then_some(end);
        graph.extend(block.successors().iter().map(|next| numbers[next]).chain(returns).map(|next| (index, next)));
    }
    Dfs::new(Reversed(&graph), end).iter(Reversed(&graph)).filter_map(|index| blocks.get(index).copied()).collect()
}

/// Inlines `call`. If its exceptions may be caught, so may those of the calls in `body`, which it brings in.
fn inline_with_handlers(call: Val, body: &[Val]) -> bool {
    let is_caught = |call: &Val| call.label(CAUGHT).is_some();
    let lent: Vec<&Val> = body.iter().filter(|it| is_caught(&call) && it.is_call() && !is_caught(it)).collect();
    lent.iter().for_each(|inner| inner.set_label(CAUGHT, ""));
    let is_inlined = call.inline();
    lent.iter().for_each(|inner| inner.remove_label(CAUGHT));
    is_inlined
}

/// Whether `function` can carry on after an exception. Its copy cannot, as copies lose their handlers.
fn catches(function: Val) -> bool {
    let is_handler = |block: &Block| block.instructions().any(|it| it.is(Opcode::LLVMLandingPad));
    function.blocks().iter().any(is_handler) && returning_blocks(function).iter().any(is_handler)
}

/// What keeps us from lifting `function`, if anything does.
pub fn obstacle(function: Val) -> Option<&'static str> {
    let instructions = function.instructions();
    let has = |opcode| instructions.iter().any(|it| it.is(opcode));
    let starts_arguments = |it: &Val| it.callee().is_some_and(|callee| callee.name().starts_with("llvm.va_start"));
    if function.value_type().is_variadic() && instructions.iter().any(starts_arguments) {
        Some("takes a variable number of arguments")
    } else if has(Opcode::LLVMIndirectBr) || has(Opcode::LLVMCallBr) {
        Some("jumps to a computed address")
    } else if instructions.iter().any(|it| it.is_call() && it.has_attribute(FUNCTION, "returns_twice")) {
        Some("calls setjmp")
    } else if instructions.iter().any(|it| it.ty().is_exotic()) {
        Some("uses scalable vectors or another address space")
    } else {
        None
    }
}
