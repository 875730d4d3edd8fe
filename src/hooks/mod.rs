//! Finds the calls of Enzyme's hooks, and replaces each with a call of a derivative.

mod markers;
mod operands;
mod request;
mod site;

use std::any::Any;
use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};

use indexmap::IndexSet;

use crate::autodiff;
use crate::error::Fault;
use crate::library::{Callee, Effects};
use crate::llvm::{self, Copies, Host, Lifted, Module, Val, demangle};
use crate::plugin::{Options, Stage};
use crate::{runtime, tape};
use request::{Hook, Request};

/// Whether the module has anything for us. If not, it must come out as it went in.
pub fn is_involved(module: Module) -> bool {
    module.functions().into_iter().any(|function| Hook::of(function).is_some())
}

pub fn run(module: Module, stage: Stage, options: &Options) {
    if stage == Stage::Differentiate || stage == Stage::Automatic && options.is_enabled {
        let expander = Expander { module, options, errors: RefCell::default() };
        expander.expand_module();
    }
}

pub fn describe_panic(panic: &dyn Any) -> String {
    let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
    format!("internal error: {}. This is a bug in Ferrozyme, not in your program", text.unwrap_or("no details"))
}

struct Expander<'a> {
    module: Module,
    options: &'a Options,
    errors: RefCell<IndexSet<String>>,
}

impl Expander<'_> {
    fn expand_module(&self) {
        let hooks: Vec<Val> = self.module.functions().into_iter().filter(|&it| Hook::of(it).is_some()).collect();
        let calls: Vec<Val> = hooks.iter().flat_map(|hook| hook.calls()).collect();
        self.errors
            .borrow_mut()
            .extend(self.options.refused.iter().map(|name| format!("-enzyme-{name} is not supported")));

        // All derivatives are made before any call is replaced: an outer hook must find the inner one as it was.
        let mut copies = Copies::new(self.options.inline_count);
        let derivatives: Vec<_> = calls.iter().map(|&call| self.derive(call, &mut copies, false)).collect();
        drop(copies);
        let failed = calls.iter().zip(&derivatives).find(|(_, derivative)| derivative.is_none()).map(|(&call, _)| call);
        for (request, derivative) in derivatives.into_iter().flatten().filter(|_| failed.is_none()) {
            site::replace(&request, derivative);
        }
        let errors = self.errors.take();
        if !errors.is_empty() {
            return self.module.report(failed, &Vec::from_iter(errors).join("\n"), true);
        }
        hooks.into_iter().filter(|hook| hook.users().is_empty()).for_each(Val::erase);
        markers::retire(self.module);
    }

    /// Makes the derivative that a hook call asks for, or notes why it cannot be made.
    fn derive(&self, call: Val, copies: &mut Copies, is_nested: bool) -> Option<(Request, Val)> {
        let attempt = catch_unwind(AssertUnwindSafe(|| {
            let request = Request::parse(call).and_then(|it| site::check(&it).map(|()| it)).map_err(|it| vec![it])?;
            self.differentiate(&request, copies, is_nested).map(|derivative| (request, derivative))
        }));
        let problems = match attempt {
            Ok(Ok(found)) => return Some(found),
            Ok(Err(problems)) => problems,
            Err(panic) => vec![describe_panic(&*panic)],
        };
        let hook = Hook::of(call.callee()?)?.name();
        let site = format!("{}in `{}`", place(call.location()), demangle(&call.function().name()));
        self.errors.borrow_mut().extend(problems.iter().map(|problem| format!("ferrozyme: {hook} {site}: {problem}")));
        None
    }

    fn differentiate(&self, request: &Request, copies: &mut Copies, is_nested: bool) -> Result<Val, Vec<String>> {
        if copies.is_unfinished(request.primal) {
            return Err(vec![format!(
                "`{}` differentiates itself, so its derivatives have no end",
                demangle(&request.primal.name())
            )]);
        }
        let known_errors = self.errors.borrow().len();
        copies.tidy(request.primal, self);
        if self.errors.borrow().len() > known_errors {
            return Err(Vec::new());
        }
        let (mut lifted, faults) = llvm::lift(request.primal, &request.declared_types(), copies);
        if !faults.is_empty() {
            return Err(describe(&lifted, request, faults));
        }
        self.print("primal", &lifted);
        let options = tape::Options { stores_everything: self.options.stores_everything, is_nested };
        if let Err(faults) = autodiff::differentiate(&mut lifted.program, &request.interface(), request.mode, options) {
            return Err(describe(&lifted, request, faults));
        }
        self.print("derivative", &lifted);
        if !is_nested {
            runtime::attach(&mut lifted.program);
        }
        let functions = llvm::lower(&lifted, request.hook.name().trim_start_matches("__enzyme_"), is_nested);
        copies.scratch.extend(functions.iter().filter(|_| is_nested));
        Ok(functions[0])
    }

    fn print(&self, title: &str, lifted: &Lifted) {
        if self.options.prints {
            eprintln!("; {title}\n{}", lifted.program);
        }
    }
}

impl Host for Expander<'_> {
    fn is_sealed(&self, function: Val) -> bool {
        let symbol = function.name();
        symbol.starts_with("_Z") && Effects::of_library(&Callee::Named { symbol, shown: String::new() }).is_some()
    }

    fn expand_hooks(&self, copy: Val, copies: &mut Copies) -> bool {
        let calls = copy.instructions().into_iter().filter(|it| it.callee().and_then(Hook::of).is_some());
        let derivatives: Vec<_> = calls.filter_map(|call| self.derive(call, copies, true)).collect();
        derivatives.iter().for_each(|(request, derivative)| site::replace(request, *derivative));
        !derivatives.is_empty()
    }
}

fn place(location: Option<(String, u32)>) -> String {
    location.map_or(String::new(), |(file, line)| format!("at {file}:{line} "))
}

fn describe(lifted: &Lifted, request: &Request, faults: Vec<Fault>) -> Vec<String> {
    let primal = demangle(&request.primal.name());
    let line = |fault: Fault| {
        let (procedure, location) = lifted.locate(fault.origin);
        format!("cannot differentiate `{primal}`:\n  {}in `{procedure}`, {}.", place(location), fault.problem)
    };
    faults.into_iter().map(line).collect()
}
