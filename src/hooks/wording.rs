//! The parts of a message that say where the trouble is.

use std::any::Any;

use indexmap::IndexMap;

use super::drivers;
use super::kinds::Hook;
use crate::error::Fault;
use crate::ir::Set;
use crate::llvm::{Lifted, Val, demangle};

/// How messages about a hook call start.
pub fn heading(call: Val) -> String {
    let name = call.callee().and_then(Hook::named).map_or("", |(name, _)| name);
    let place = call.location().map_or(String::new(), |(file, line)| format!("at {file}:{line} "));
    call.label(drivers::HEADING).unwrap_or_else(|| format!("{name} {place}in `{}`", demangle(&call.function().name())))
}

/// How a message names a parameter.
pub fn argument(primal: Val, index: usize) -> String {
    format!("argument {} of `{}`", argument_number(primal, index), demangle(&primal.name()))
}

/// The number of a parameter, counting from one those that the source has.
pub fn argument_number(primal: Val, index: usize) -> usize {
    let is_hidden = |&position: &usize| ["sret", "nest"].iter().any(|it| primal.has_attribute(position as u32, it));
    (1..=index + 1).filter(|position| !is_hidden(position)).count()
}

/// A message for each fault in the code that `primal` reaches.
pub fn faults(lifted: &Lifted, primal: Val, faults: Vec<Fault>) -> Vec<String> {
    let line = |fault: Fault| {
        let chain = call_chain(primal, &lifted.locate(fault.origin).0);
        let through = if chain.is_empty() { chain } else { format!(", which calls {chain}") };
        format!(
            "cannot differentiate `{}`{through}:\n  {}, {}.",
            demangle(&primal.name()),
            lifted.place(fault.origin),
            fault.problem
        )
    };
    // Generated code has no line, and says nothing new about a procedure where the same problem has one.
    let place = |fault: &Fault| lifted.locate(fault.origin);
    let key = |fault: &Fault| (place(fault).0, fault.problem.to_string());
    let located: Set<_> = faults.iter().filter(|it| place(it).1.is_some()).map(key).collect();
    faults.into_iter().filter(|it| place(it).1.is_some() || !located.contains(&key(it))).map(line).collect()
}

/// The shortest chain of calls from `primal` to a procedure, as words.
fn call_chain(primal: Val, procedure: &str) -> String {
    let mut callers = IndexMap::from([(primal, primal)]);
    for next in 0.. {
        let Some((&function, _)) = callers.get_index(next) else { break };
        if demangle(&function.name()) == procedure {
            let chain = std::iter::successors(Some(function), |it| Some(callers[it])).take_while(|&it| it != primal);
            let names: Vec<String> = chain.map(|it| format!("`{}`", demangle(&it.name()))).collect();
            return names.into_iter().rev().collect::<Vec<_>>().join(", which calls ");
        }
        for callee in function.instructions().into_iter().filter_map(Val::callee).filter(|it| it.has_body()) {
            callers.entry(callee).or_insert(function);
        }
    }
    String::new()
}

pub fn panic(panic: &dyn Any) -> String {
    let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
    format!("internal error: {}. This is a bug in Ferrozyme, not in your program", text.unwrap_or("no details"))
}
