//! Takes each hook call through the compiler, and words what goes wrong.

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};

use indexmap::{IndexMap, IndexSet};

use super::kinds::Hook;
use super::request::Request;
use super::{describe_panic, drivers, grammar, hook_calls, plain, site, twins};
use crate::analysis::Interface;
use crate::autodiff::{self, Half, Mode};
use crate::error::Fault;
use crate::ir::{Map, Set};
use crate::llvm::Options;
use crate::llvm::{self, Copies, Host, Lifted, Module, Policy, Ty, Val, demangle, rules};
use crate::runtime::{self, Tenure};
use crate::{loops, tape};

/// Replaces every hook call. Returns the errors, and a call that failed.
pub fn expand_all(module: Module, options: &Options) -> (Vec<String>, Option<Val>) {
    let expander = Expander { options, errors: RefCell::default(), derivatives: RefCell::default() };
    expander.expand_drivers(hook_calls(module));
    // The size of a tape can be an operand of another hook.
    let sizes = hook_calls(module).into_iter().filter(|&call| Hook::of_call(call) == Some(Hook::TapeSize));
    sizes.for_each(|call| expander.expand_plain(call, false));

    // All derivatives are made before any call is replaced: an outer hook must find the inner one as it was.
    let mut copies = Copies::new(twins::find(module), options.inline_count);
    let calls = hook_calls(module);
    let derivatives: Vec<_> = calls.iter().map(|&call| expander.derive(call, &mut copies, false)).collect();
    drop(copies);
    let failed = calls.iter().zip(&derivatives).find(|&(&call, it)| it.is_none() && mode(call).is_some());
    let failed = failed.map(|(&call, _)| call);
    if failed.is_none() {
        replace_all(derivatives.into_iter().flatten().collect());
    }
    let plain = hook_calls(module).into_iter().filter(|&call| mode(call).is_none());
    plain.for_each(|call| expander.expand_plain(call, false));
    (Vec::from_iter(expander.errors.take()), failed.or(hook_calls(module).first().copied()))
}

fn mode(call: Val) -> Option<Mode> {
    if let Some(Hook::Derivative(mode)) = Hook::of_call(call) { Some(mode) } else { None }
}

/// One hook's result can be another's operand, so each call is read again just before it is replaced.
fn replace_all(derivatives: Vec<(Request, Val)>) {
    for (request, derivative) in derivatives {
        site::replace(&grammar::parse(request.call, request.mode).expect("it was read before"), derivative);
    }
}

struct Expander<'a> {
    options: &'a Options,
    errors: RefCell<IndexSet<String>>,
    derivatives: RefCell<Map<Order, Val>>,
}

/// Everything that a derivative depends on. Calls that agree on it share one.
#[derive(PartialEq, Eq, Hash)]
struct Order {
    primal: Val,
    mode: Mode,
    interface: Interface,
    declared: Vec<Vec<Ty>>,
    keeps_tape: bool,
    is_nested: bool,
}

impl Expander<'_> {
    /// How messages about a hook call start.
    fn heading(call: Val) -> String {
        let name = call.callee().and_then(Hook::named).map_or("", |(name, _)| name);
        let own = || format!("{name} {}in `{}`", place(call.location()), demangle(&call.function().name()));
        call.label(drivers::HEADING).unwrap_or_else(own)
    }

    fn expand_plain(&self, call: Val, is_differentiated: bool) {
        let (heading, hook) = (Self::heading(call), Hook::of_call(call).expect("only hook calls are expanded"));
        let outcome = plain::expand(call, hook, is_differentiated);
        self.errors.borrow_mut().extend(outcome.err().map(|problem| format!("{heading}: {problem}")));
    }

    /// Puts calls of the other hooks in place of those among `calls` that are of the Fortran module `ferrozyme`.
    fn expand_drivers(&self, mut calls: Vec<Val>) {
        calls.retain(|&call| Hook::of_call(call) == Some(Hook::Driver));
        let callers: IndexSet<Val> = calls.iter().map(|call| call.function()).collect();
        for call in calls {
            let heading = Self::heading(call);
            if let Err(problem) = drivers::expand(call, &heading) {
                self.errors.borrow_mut().insert(format!("{heading}: {problem}"));
                call.erase();
            }
        }
        callers.into_iter().for_each(drivers::choose_lanes);
    }

    /// Makes the derivative that a hook call asks for, or notes why it cannot be made.
    fn derive(&self, call: Val, copies: &mut Copies, is_nested: bool) -> Option<(Request, Val)> {
        let mode = mode(call)?;
        let attempt = catch_unwind(AssertUnwindSafe(|| {
            let request =
                grammar::parse(call, mode).and_then(|it| site::check(&it).map(|()| it)).map_err(|it| vec![it])?;
            let (interface, declared) = (request.interface(self.options.fails_late), request.declared_types());
            let order = Order {
                primal: request.primal,
                mode,
                interface,
                declared,
                keeps_tape: request.flags.keeps_tape,
                is_nested,
            };
            let known = self.derivatives.borrow().get(&order).copied();
            let derivative = known.map_or_else(|| self.differentiate(&order, call.function(), copies), Ok)?;
            self.derivatives.borrow_mut().insert(order, derivative);
            Ok::<_, Vec<String>>((request, derivative))
        }));
        let problems = match attempt {
            Ok(Ok(found)) => return Some(found),
            Ok(Err(problems)) => problems,
            Err(panic) => vec![describe_panic(&*panic)],
        };
        self.errors.borrow_mut().extend(problems.iter().map(|problem| format!("{}: {problem}", Self::heading(call))));
        None
    }

    fn differentiate(&self, order: &Order, site: Val, copies: &mut Copies) -> Result<Val, Vec<String>> {
        let (&Order { primal, mode, keeps_tape, is_nested, .. }, options) = (order, self.options);
        if copies.is_unfinished(primal) {
            return Err(vec![format!(
                "`{}` differentiates itself, so its derivatives have no end",
                demangle(&primal.name())
            )]);
        }
        let known_errors = self.errors.borrow().len();
        let caller = rules::has_given_derivative(primal).then(|| rules::caller_of(primal, site));
        copies.scratch.extend(caller);
        let root = caller.unwrap_or(primal);
        copies.prepare(root, self);
        // An inner hook has failed, now or for an earlier call, and has said why.
        let has_hook = |copy: Val| copy.instructions().into_iter().any(|it| self::mode(it).is_some());
        if self.errors.borrow().len() > known_errors || known_errors > 0 && copies.get(root).is_some_and(has_hook) {
            return Err(Vec::new());
        }
        let policy = Policy { mode, are_declarations_inactive: options.are_declarations_inactive };
        let (mut lifted, faults) = llvm::lift(root, &order.declared, copies, policy);
        if !faults.is_empty() {
            return Err(describe(&lifted, primal, faults));
        }
        if let Some(global) =
            lifted.program.symbols.values().find(|it| it.shadow.is_some() && order.interface.width > 1)
        {
            return Err(vec![format!(
                "`{}` has one marked shadow, so enzyme_width cannot be used",
                demangle(&global.name)
            )]);
        }
        self.print("primal", &lifted);
        let (stores_everything, is_replayed) = (options.stores_everything, keeps_tape);
        let plan = tape::Options {
            stores_everything,
            checkpoints_always: options.checkpoints_always,
            wants_remarks: site.module().wants_remarks() && mode != Mode::Split(Half::Record),
            is_nested,
            is_split: matches!(mode, Mode::Split(_)),
            is_replayed,
        };
        let outcome = autodiff::differentiate(&mut lifted.program, &order.interface, mode, plan);
        for remark in outcome.map_err(|faults| describe(&lifted, primal, faults))? {
            let text = format!("a loop in `{}` {}", lifted.locate(remark.origin).0, remark.text);
            site.module().remark(site, lifted.origins[remark.origin], &text);
        }
        self.print("derivative", &lifted);
        let (suffix, tenure) = match mode {
            Mode::Forward => ("tangent", Tenure::Own),
            Mode::Reverse => ("gradient", Tenure::Own),
            Mode::Split(Half::Record) => ("record", Tenure::Export),
            Mode::Split(_) => ("replay", if keeps_tape { Tenure::Borrow } else { Tenure::Import }),
        };
        if !is_nested {
            let unwinding = lifted.unwinding();
            loops::outline(&mut lifted.program);
            runtime::attach(&mut lifted.program, tenure, unwinding);
        }
        let functions = llvm::lower(&lifted, suffix, is_nested);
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
    fn is_hook(&self, function: Val) -> bool {
        Hook::of(function).is_some()
    }

    fn expand_hooks(&self, copy: Val, copies: &mut Copies) -> bool {
        // Lifting reads the type hints.
        let calls =
            || copy.instructions().into_iter().filter(|&it| Hook::of_call(it).is_some_and(|it| it != Hook::TypeHint));
        let count = calls().count();
        self.expand_drivers(calls().collect());
        calls().filter(|&call| mode(call).is_none()).for_each(|call| self.expand_plain(call, true));
        replace_all(calls().filter_map(|call| self.derive(call, copies, true)).collect());
        calls().count() < count
    }
}

fn place(location: Option<(String, u32)>) -> String {
    location.map_or(String::new(), |(file, line)| format!("at {file}:{line} "))
}

fn describe(lifted: &Lifted, primal: Val, faults: Vec<Fault>) -> Vec<String> {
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
