//! Takes each hook call through the compiler.

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};

use indexmap::IndexSet;

use super::kinds::Hook;
use super::request::Request;
use super::{drivers, grammar, hook_calls, nesting, plain, site, twins, wording};
use crate::analysis::Interface;
use crate::autodiff::{self, Half, Mode};
use crate::ir::Map;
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
    if let Err((call, problem)) = nesting::check(&calls, &copies) {
        expander.report(call, &problem);
        return (Vec::from_iter(expander.errors.take()), Some(call));
    }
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
    fn report(&self, call: Val, problem: &str) {
        self.errors.borrow_mut().insert(format!("{}: {problem}", wording::heading(call)));
    }

    fn expand_plain(&self, call: Val, is_differentiated: bool) {
        let hook = Hook::of_call(call).expect("only hook calls are expanded");
        plain::expand(call, hook, is_differentiated).unwrap_or_else(|problem| self.report(call, &problem));
    }

    /// Puts calls of the other hooks in place of those among `calls` that are of the Fortran module `ferrozyme`.
    fn expand_drivers(&self, mut calls: Vec<Val>) {
        calls.retain(|&call| Hook::of_call(call) == Some(Hook::Driver));
        let callers: IndexSet<Val> = calls.iter().map(|call| call.function()).collect();
        for call in calls {
            if let Err(problem) = drivers::expand(call, &wording::heading(call)) {
                self.report(call, &problem);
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
            let (interface, declared) = (request.interface(copies, self.options.fails_late), request.declared_types());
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
            Err(panic) => vec![wording::panic(&*panic)],
        };
        problems.iter().for_each(|problem| self.report(call, problem));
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
            return Err(wording::faults(&lifted, primal, faults));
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
        for remark in outcome.map_err(|faults| wording::faults(&lifted, primal, faults))? {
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
