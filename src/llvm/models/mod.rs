//! Gives library routines bodies, so that they are inlined and differentiated like the user's own code.

mod evidence;
pub mod tables;

use cranelift_entity::PrimaryMap;
use llvm_sys::LLVMLinkage;

use super::dispatch::Callers;
use super::tidy::{OWNER, returning_blocks};
use super::{Copies, Emitter, FUNCTION, Lifted, Module, Opcode, Val, lower};
use crate::ir::{Program, Routine, Set};
use crate::library::cxx;
use crate::library::fortran::{self, Call};
use evidence::Evidence;
use tables::Tables;

/// Metadata on a model's call of the routine that it stands for, and on its loads and stores, whose types are true.
pub const MODELLED: &str = "ferrozyme.modelled";

/// Replaces the calls in `copy` of routines that have a model with that model. Returns whether there were any.
pub fn substitute(copy: Val, copies: &mut Copies) -> bool {
    let wants_model = |call: &Val| {
        let is_routine = |callee: Val| {
            // A program may have its own function with the name of one in the C library.
            let is_own = callee.has_body() && !callee.name().starts_with('_');
            callee.is_function()
                && !is_own
                && [fortran::has_model, cxx::has_model].iter().any(|has| has(&callee.name()))
        };
        call.callee().is_some_and(is_routine) && call.metadata(MODELLED).is_none()
    };
    let mut calls: Vec<Val> = copy.instructions().into_iter().filter(wants_model).collect();
    if calls.is_empty() {
        return false;
    }
    let (tables, returning) = (Tables::read(copy.module()), returning_blocks(copy));
    calls.retain(|call| returning.contains(&call.block()));
    calls.iter().filter(|call| call.callee().is_some_and(|it| it.name().contains("X0_"))).for_each(|&it| bypass(it));
    if calls.iter().any(|call| call.callee().is_some_and(|it| it.name().ends_with("InputNamelist"))) {
        trust_constants(copy.module());
    }
    // Calls are evidence for each other, so every model is built before any is inlined.
    let mut made = copies.jobs.keys().cloned().collect();
    let models: Vec<(Val, Program)> =
        calls.into_iter().filter_map(|it| Some((it, build(it, &tables, &copies.callers, &mut made)?))).collect();
    let has_changed = !models.is_empty();
    for (call, program) in models {
        let lifted = Lifted { program, origins: PrimaryMap::from_iter([copy]), symbols: tables.symbols.clone() };
        let functions = lower(&lifted, "model", true);
        functions.iter().flat_map(|function| function.instructions()).for_each(|it| annotate(it, call));
        // Messages about a function that the model calls then name the user's procedure.
        functions.iter().for_each(|function| function.set_name(&format!("{}.model", copy.name())));
        for (job, &function) in lifted.program.functions.values().zip(&functions).skip(1) {
            let shared = *copies.jobs.entry(job.name.clone()).or_insert(function);
            if shared != function {
                function.replace_with(shared);
            }
        }
        let site = Evidence { call, tables: &tables, callers: &copies.callers };
        let arguments = site.arguments().expect("the model was built for them");
        // A new call, since an older flang declares routines without a result to return an empty record.
        let modelled = Emitter::before(call).call(functions[0], &arguments);
        if !call.users().is_empty() {
            call.replace_with(if modelled.ty() == call.ty() { modelled } else { call.ty().undefined() });
        }
        call.erase();
        assert!(modelled.inline(), "a model can be inlined");
        copies.scratch.extend(functions);
    }
    has_changed
}

/// What a type-bound call may reach, `offset` bytes into the bindings of the type at `table`, if the type is known.
pub fn methods(call: Val, table: Val, offset: i64, callers: &Callers) -> Option<Vec<Val>> {
    let tables = &Tables::read(call.function().module());
    let types = Evidence { call, tables, callers }.dynamic_types(table)?;
    Some(types.into_iter().filter_map(|it| tables.method(it.derived()?, offset)).collect())
}

/// flang tests the argument of the Bessel functions for zero, and then calls a routine that does not take it. That would
/// lose the derivative, and the model of the general routine is right at zero too.
fn bypass(call: Val) {
    for branch in call.function().blocks().into_iter().map(|block| block.terminator()) {
        let side = branch.block().successors().iter().position(|&it| it == call.block());
        if let Some(side) = side.filter(|_| branch.is(Opcode::LLVMBr) && branch.operand(0).is(Opcode::LLVMFCmp)) {
            branch.set_operand(0, branch.operand(0).ty().int(side as i128));
        }
    }
}

/// flang lets the linker replace the constants that describe a namelist, though only with equal ones. Saying so lets
/// LLVM fold a model's loads from them.
fn trust_constants(module: Module) {
    let is_replaceable = |it: &Val| it.is_read_only() && it.linkage() == LLVMLinkage::LLVMLinkOnceAnyLinkage;
    let constants = module.variables().into_iter().filter(is_replaceable);
    constants.for_each(|it| it.set_linkage(LLVMLinkage::LLVMLinkOnceODRLinkage));
}

fn build(call: Val, tables: &Tables, callers: &Callers, made: &mut Set<String>) -> Option<Program> {
    let describe =
        |arg: Val| Some((arg.ty().scalar()?, arg.as_int().or((arg.is_constant() && arg.is_null()).then_some(0))));
    let (symbol, site) = (&call.callee()?.name(), &Evidence { call, tables, callers });
    let args: Vec<_> = site.arguments()?.into_iter().map(describe).collect::<Option<_>>()?;
    cxx::build(symbol, &args)
        .or_else(|| fortran::build(&Call { symbol, args, results: call.ty().leaves(), site }, &tables.records, made))
}

fn annotate(instruction: Val, call: Val) {
    let module = call.function().module();
    if instruction.is(Opcode::LLVMLoad) || instruction.is(Opcode::LLVMStore) || instruction.callee() == call.callee() {
        instruction.set_metadata(MODELLED, Some(module.metadata_node(&[])));
    }
    instruction.set_metadata(OWNER, call.metadata(OWNER).map(|names| module.metadata_node(&names)));
    let name = instruction.callee().map(Val::name).unwrap_or_default();
    if name.strip_prefix(Routine::PLACEHOLDER).is_some_and(|op| op.contains("MayAlias") || op.contains("Detach")) {
        ["memory", "nounwind", "willreturn"].into_iter().for_each(|it| instruction.add_attribute(FUNCTION, it, 0));
    }
}
