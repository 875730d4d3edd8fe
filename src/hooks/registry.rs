//! Turns registrations into marks on the functions that they name, and protects those until they are differentiated.

use indexmap::IndexSet;
use llvm_sys::LLVMLinkage;

use super::kinds::{self, Hook};
use super::{hook_calls, markers, operands};
use crate::ir::Type;
use crate::llvm::rules::{self, *};
use crate::llvm::{FUNCTION, Module, Val, demangle};

/// The list of the functions that must not be changed or deleted.
const KEPT: &str = "ferrozyme.kept";
/// A label with the words for what `restore` must put back.
const FORMER: &str = "ferrozyme_former";

/// A longer initialiser is data that happens to have such a name.
const MOST_ENTRIES: usize = 1024;

#[derive(Clone, Copy)]
enum Registration {
    /// The metadata for each routine that follows the function.
    Rule(&'static [&'static str]),
    Like,
    Inactive,
    NoFree,
    Allocator,
}

const KEYS: [(&str, Registration); 9] = [
    ("__enzyme_register_gradient", Registration::Rule(&[AUGMENT, GRADIENT])),
    ("__enzyme_register_derivative", Registration::Rule(&[DERIVATIVE])),
    ("__enzyme_register_splitderivative", Registration::Rule(&[AUGMENT, SPLIT_DERIVATIVE])),
    ("__enzyme_function_like", Registration::Like),
    ("__enzyme_inactivefn", Registration::Inactive),
    ("__enzyme_inactivenoblockfn", Registration::Inactive),
    ("__enzyme_inactive_global", Registration::Inactive),
    ("__enzyme_nofree", Registration::NoFree),
    ("__enzyme_allocation_like", Registration::Allocator),
];

/// Keeps the registrations, unread, for the link step.
pub fn hold(module: Module) {
    if !variables(module).is_empty() {
        variables(module).into_iter().for_each(Val::hide_value);
        variables(module).into_iter().for_each(Val::forbid_padding);
        module.add_list(KEPT, &variables(module));
    }
}

fn variables(module: Module) -> Vec<Val> {
    module.variables().into_iter().filter(|&variable| registration(variable).is_some()).collect()
}

fn registration(variable: Val) -> Option<Registration> {
    let name = variable.name();
    // Text such as `__func__`, and flang's type tables, may mention a key without being a registration.
    let holds_global =
        variable.initializer().is_some_and(|it| entries(it).first().is_some_and(|it| it.ty().int_bits() != Some(8)));
    KEYS.iter().find(|(key, _)| name.contains(key) && !name.contains("XnX") && holds_global).map(|&(_, kind)| kind)
}

/// The scalars of an initialiser, without casts.
fn entries(constant: Val) -> Vec<Val> {
    match constant.ty().count() {
        Some(count) => {
            (0..count.min(MOST_ENTRIES)).filter_map(|index| constant.element(index)).flat_map(entries).collect()
        }
        None => vec![constant.stripped()],
    }
}

/// The globals that have an `annotate` attribute of ours, each with its text after `enzyme_`.
fn annotations(module: Module) -> Vec<(Val, String)> {
    let all = module.variable("llvm.global.annotations").and_then(Val::initializer).map(Val::operands);
    let read =
        |entry: Val| Some((entry.element(0)?.stripped(), entry.element(1)?.as_text()?.strip_prefix("enzyme_")?.into()));
    all.into_iter().flatten().filter_map(read).collect()
}

pub fn is_involved(module: Module) -> bool {
    !variables(module).is_empty() || !annotations(module).is_empty() || !module.lists(KEPT).is_empty()
}

/// Reads and removes the registrations. Returns the errors.
pub fn consume(module: Module) -> Vec<String> {
    let mut errors = Vec::new();
    let mut note = |outcome: Result<(), String>, what: &str, place: Val| {
        errors.extend(outcome.err().map(|problem| format!("{what} `{}`: {problem}", demangle(&place.name()))));
    };
    for variable in variables(module) {
        let given = variable.initializer().map(entries).unwrap_or_default();
        let kind = registration(variable).expect("only registrations are listed");
        note(register(variable, kind, &given), "the registration", variable);
        variable.discard();
    }
    for (target, text) in annotations(module) {
        let outcome = match text.split_once('=') {
            Some(("function_like", name)) => like(target, name),
            _ if text.starts_with("inactive") => register(target, Registration::Inactive, &[target]),
            _ if text == "nofree" => register(target, Registration::NoFree, &[target]),
            _ => Ok(()),
        };
        note(outcome, "the attribute on", target);
    }
    let hooks = module.functions().into_iter().filter(|&function| Hook::of(function) == Some(Hook::FunctionLike));
    for call in hooks.flat_map(Val::calls) {
        note(like_call(call), "enzyme_function_like in", call.function());
        call.without_unwinding().erase();
    }
    if is_optimised(module) && !hook_calls(module).is_empty() {
        let problem = "the optimiser ran before the plugin saw this, and no call is left that it could apply to. Give the \
                       plugin to the compile step, or compile at -O0, or make the procedure noinline";
        let lost = module.functions().into_iter().filter(|&function| is_inlined_away(function));
        lost.for_each(|function| note(Err(problem.into()), "the registration of", function));
    }
    errors
}

/// No front end makes an address insignificant within one module only. The optimiser does, before it inlines.
fn is_optimised(module: Module) -> bool {
    module.functions().into_iter().any(Val::has_local_unnamed_address)
}

/// Whether `function` has a registration that changes its derivative, was open to inlining, and has no use left outside
/// its own rules.
fn is_inlined_away(function: Val) -> bool {
    let is_registered = has_rule(function) || [MATH, INACTIVE].iter().any(|name| function.label(name).is_some());
    let is_guarded = ["noinline", "nobuiltin"].iter().any(|name| function.has_attribute(FUNCTION, name));
    let is_use = |user: Val| match user.is_instruction() {
        true => !routines(function).contains(&user.function()),
        false => !user.name().starts_with("llvm."),
    };
    is_registered && function.has_body() && !is_guarded && !function.final_users().into_iter().any(is_use)
}

/// The routines that are registered for `function`.
fn routines(function: Val) -> Vec<Val> {
    let names = [AUGMENT, GRADIENT, DERIVATIVE, SPLIT_DERIVATIVE, RELEASER];
    names.into_iter().filter_map(|name| routine(function, name)).collect()
}

fn register(variable: Val, kind: Registration, given: &[Val]) -> Result<(), String> {
    let function = |index: usize| {
        let found = given.get(index).copied().filter(|entry| entry.is_function());
        found.ok_or_else(|| format!("entry {} must be a procedure", index + 1))
    };
    match kind {
        Registration::Rule(names) => {
            let entries: Vec<Val> = (0..=names.len()).map(function).collect::<Result<_, _>>()?;
            names.iter().zip(&entries[1..]).for_each(|(name, &routine)| entries[0].attach(name, &[routine]));
        }
        Registration::Like => {
            let symbol = variable.name();
            let suffix = symbol.rsplit_once("__enzyme_function_like__").map(|(_, name)| name.to_string());
            let name = given.get(1).and_then(|entry| entry.as_text()).or(suffix);
            like(function(0)?, &name.ok_or("entry 2 must be the name of a mathematical function")?)?;
        }
        Registration::Inactive => {
            for (index, entry) in given.iter().enumerate() {
                match entry.base_and_offset(variable.module()).0 {
                    global if global.is_variable() => global.attach(INACTIVE, &[]),
                    global if global.is_function() => global.set_label(INACTIVE, ""),
                    _ => return Err(format!("entry {} must be a procedure or the address of a global", index + 1)),
                }
            }
        }
        Registration::NoFree => function(0)?.add_attribute(FUNCTION, "nofree", 0),
        Registration::Allocator => allocator(function(0)?, given, function(3)?)?,
    }
    Ok(())
}

fn allocator(function: Val, given: &[Val], releaser: Val) -> Result<(), String> {
    if function.value_type().result().scalar() != Some(Type::Ptr) {
        return Err("entry 1 must be a function that returns a pointer".into());
    }
    let params = function.params();
    let size = if given[1].is_null() { Some(0) } else { given[1].as_int() };
    let size = size.filter(|&size| params.get(size as usize).is_some_and(|param| param.ty().int_bits().is_some()));
    let size = size.ok_or("entry 2 must be the position, from 0, of the argument that is the size")?;
    let text = given[2].as_text().unwrap_or_default();
    let picks: Vec<Option<i64>> = text.split(',').map(|pick| pick.trim().parse().ok()).collect();
    let ty = |pick: &Option<i64>| {
        if *pick == Some(-1) {
            Some(function.value_type().result())
        } else {
            params.get((*pick)? as usize).map(|it| it.ty())
        }
    };
    let fits = picks.iter().map(ty).eq(releaser.params().iter().map(|param| Some(param.ty())));
    let block = picks.iter().position(|&pick| pick == Some(-1)).filter(|_| fits);
    let block = block
        .ok_or("entry 3 must name an argument of the allocator for each one of the releaser, with -1 for the block")?;
    function.set_label(ALLOCATOR, &size.to_string());
    function.set_label(RELEASE_ARGUMENTS, &text);
    function.attach(RELEASER, &[releaser]);
    releaser.set_label(RELEASED, &block.to_string());
    Ok(())
}

fn like(function: Val, name: &str) -> Result<(), String> {
    if !function.is_function() {
        return Err("only a function can be like another".into());
    }
    if rules::math(name).is_none() {
        return Err(format!("`{name}` is not a mathematical function with a known derivative, such as sin or log1p"));
    }
    if let Some(former) = function.label(MATH).filter(|former| former != name) {
        let warning = format!(
            "`{}` is registered like both `{former}` and `{name}`. The last counts",
            demangle(&function.name())
        );
        function.module().report(None, &format!("ferrozyme: {warning}"), false);
    }
    function.set_label(MATH, name);
    Ok(())
}

fn like_call(call: Val) -> Result<(), String> {
    let [function, tag] = kinds::operands(call)[..] else { return Err("it takes a function and a tag".into()) };
    let (function, _) = operands::procedure(function).ok_or("the first argument must be a function")?;
    let name = markers::name(tag).and_then(|name| name.strip_prefix("math_").map(String::from));
    let name = name.ok_or("the second argument must be a variable that is bound to a name such as enzyme_math_sin")?;
    like(function, &name)
}

/// Makes every global constant that has no marked shadow.
pub fn deactivate_globals(module: Module) {
    module.variables().into_iter().filter(|it| it.attachment(SHADOW).is_none()).for_each(|it| it.attach(INACTIVE, &[]));
}

/// Keeps registered functions from being inlined, changed or deleted by the passes that run before we do.
pub fn protect(module: Module) {
    let mut kept = IndexSet::new();
    for function in module.functions().into_iter().filter(|&it| rules::is_registered(it) && it.label(FORMER).is_none())
    {
        kept.extend(routines(function).into_iter().chain([function]));
        let has = |name| function.has_attribute(FUNCTION, name);
        let words = [
            ("internal", function.is_internal()),
            ("alwaysinline", has("alwaysinline")),
            ("inlinable", !has("noinline")),
        ];
        function.set_label(FORMER, &words.map(|(word, holds)| if holds { word } else { "" }).join(" "));
        function.remove_attribute(FUNCTION, "alwaysinline");
        function.add_attribute(FUNCTION, "noinline", 0);
        function.hide_body();
        if function.is_internal() {
            function.set_linkage(LLVMLinkage::LLVMExternalLinkage);
        }
    }
    if !kept.is_empty() {
        module.add_list(KEPT, &Vec::from_iter(kept));
    }
}

pub fn restore(module: Module) {
    module.lists(KEPT).into_iter().for_each(Val::discard);
    module.functions().into_iter().for_each(Val::show_body);
    for (function, words) in module.functions().into_iter().filter_map(|it| Some((it, it.label(FORMER)?))) {
        function.remove_label(FORMER);
        for word in words.split_whitespace().filter(|_| function.has_body()) {
            match word {
                "internal" => function.make_internal(),
                "inlinable" => function.remove_attribute(FUNCTION, "noinline"),
                _ => function.add_attribute(FUNCTION, word, 0),
            }
        }
    }
}
