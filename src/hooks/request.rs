//! Reads the operands of a hook call: which function, and what to do with each of its parameters.

use std::collections::VecDeque;

use super::{markers, operands};
use crate::analysis::{Interface, Param};
use crate::autodiff::Mode;
use crate::ir::Type;
use crate::llvm::{Opcode, Ty, Val, demangle};

#[derive(Clone, Copy, PartialEq)]
pub enum Hook {
    Autodiff,
    Fwddiff,
    Unsupported(&'static str),
}

const UNSUPPORTED: [&str; 17] = [
    "__enzyme_augmentfwd",
    "__enzyme_reverse",
    "__enzyme_augmentsize",
    "__enzyme_fwdsplit",
    "__enzyme_batch",
    "__enzyme_virtualreverse",
    "__enzyme_function_like",
    "__enzyme_error_estimate",
    "__enzyme_truncate_",
    "__enzyme_expand_mem_value",
    "__enzyme_todense",
    "__enzyme_sparse_accumulate",
    "__enzyme_trace",
    "__enzyme_condition",
    "__enzyme_likelihood",
    "__enzyme_sample",
    "__enzyme_observe",
];

impl Hook {
    /// The hook that `function` is: it has no body, and its symbol contains the hook's name.
    pub fn of(function: Val) -> Option<Hook> {
        let symbol = (function.is_function() && function.is_declaration()).then(|| function.name())?;
        let mut all = [Hook::Autodiff, Hook::Fwddiff].into_iter().chain(UNSUPPORTED.map(Hook::Unsupported));
        all.find(|hook| symbol.contains(hook.name()))
    }

    pub fn name(self) -> &'static str {
        match self {
            Hook::Autodiff => "__enzyme_autodiff",
            Hook::Fwddiff => "__enzyme_fwddiff",
            Hook::Unsupported(name) => name,
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Activity {
    Const,
    /// A shadow follows the primal.
    Dup,
    /// The gradient is part of the hook's result.
    Out,
}

pub fn is_marker(name: &str) -> bool {
    let known = "const dup dupnoneed out dupv dupnoneedv width primal_return const_return active_return dup_return noret \
        tape allocated nofree runtime_activity strong_zero byref not_overwritten interleave scalar vector buffer";
    known.split_whitespace().any(|marker| marker == name)
}

pub struct Argument {
    pub activity: Activity,
    /// Missing for the buffer that the primal returns its result in.
    pub primal: Option<Val>,
    pub shadow: Option<Val>,
}

pub struct Request {
    pub call: Val,
    pub hook: Hook,
    pub mode: Mode,
    pub primal: Val,
    /// One for each parameter of the primal.
    pub arguments: Vec<Argument>,
    pub result: Activity,
    pub returns_primal: bool,
    has_runtime_activity: bool,
}

impl Request {
    pub fn parse(call: Val) -> Result<Request, String> {
        let hook = call.callee().and_then(Hook::of).expect("only hook calls are parsed");
        let mode = match hook {
            Hook::Autodiff => Mode::Reverse,
            Hook::Fwddiff => Mode::Forward,
            Hook::Unsupported(_) => return Err("this hook is not supported".into()),
        };
        let mut rest: VecDeque<Val> = call.arguments().into_iter().skip(call.has_attribute(1, "sret").into()).collect();
        let address =
            operands::resolve(rest.pop_front().ok_or("the first argument must be the procedure to differentiate")?);
        let (primal, host) = operands::trampoline(address).map_or((address, None), |(it, host)| (it, Some(host)));
        if !primal.is_function() {
            return Err("the first argument is not a known procedure. Name the procedure in the call".into());
        }
        if !primal.has_body() {
            let name = demangle(&primal.name());
            return Err(format!("`{name}` has no body in this file. If it is in another file, build both with -flto"));
        }
        let result = default_activity(primal.value_type().result(), mode);
        let (arguments, returns_primal, has_runtime_activity) = Default::default();
        let mut request = Request { call, hook, mode, primal, arguments, result, returns_primal, has_runtime_activity };
        for (index, param) in primal.params().into_iter().enumerate() {
            let has = |name| primal.has_attribute(index as u32 + 1, name);
            let argument = match host.filter(|_| has("nest")) {
                Some(_) => Argument { activity: Activity::Const, primal: host, shadow: None },
                None if has("sret") => request.result_buffer(&mut rest)?,
                None => {
                    request.argument(param, &mut rest).map_err(|it| format!("{}: {it}", request.describe(index)))?
                }
            };
            request.arguments.push(argument);
        }
        request.flags(&mut rest)?;
        // flang passes the length of each character argument at the end, a shadow's too.
        let is_fortran = call.callee().is_some_and(|callee| callee.name().ends_with('_'));
        if !rest.iter().all(|operand| is_fortran && operand.ty().scalar() == Some(Type::INDEX)) {
            let name = demangle(&primal.name());
            return Err(format!("{} more than `{name}` takes. A constant argument has no shadow", plural(rest.len())));
        }
        Ok(request)
    }

    pub fn describe(&self, index: usize) -> String {
        let number = index + 1 - usize::from(self.primal.has_attribute(1, "sret"));
        format!("argument {number} of `{}`", demangle(&self.primal.name()))
    }

    /// In reverse mode the caller passes the result's cotangent. In forward mode the tangent is the hook's result.
    fn result_buffer(&mut self, rest: &mut VecDeque<Val>) -> Result<Argument, String> {
        self.flags(rest)?;
        let missing =
            "the procedure returns its result in memory, so a pointer to that result's cotangent must follow it";
        let shadow = if self.mode == Mode::Reverse { Some(rest.pop_front().ok_or(missing)?) } else { None };
        Ok(Argument { activity: Activity::Dup, primal: None, shadow })
    }

    fn flags(&mut self, rest: &mut VecDeque<Val>) -> Result<(), String> {
        while let Some(name) = rest.front().and_then(|&operand| markers::name(operand)) {
            match &*name {
                "const" | "dup" | "dupnoneed" | "out" => break,
                "primal_return" => self.returns_primal = true,
                "const_return" => self.result = Activity::Const,
                "active_return" => self.result = Activity::Out,
                "dup_return" => self.result = Activity::Dup,
                "runtime_activity" => self.has_runtime_activity = true,
                "noret" | "strong_zero" | "not_overwritten" => {}
                _ if is_marker(&name) => return Err(format!("`enzyme_{name}` is not supported")),
                _ => {
                    return Err(format!("`enzyme_{name}` is not a marker. Use enzyme_const, enzyme_dup or enzyme_out"));
                }
            }
            rest.pop_front();
        }
        Ok(())
    }

    fn argument(&mut self, param: Val, rest: &mut VecDeque<Val>) -> Result<Argument, String> {
        self.flags(rest)?;
        let marker = rest.front().and_then(|&operand| markers::name(operand));
        rest.drain(..usize::from(marker.is_some()));
        let activity = match marker.as_deref() {
            Some("const") => Activity::Const,
            Some("out") => Activity::Out,
            Some(_) => Activity::Dup,
            None => default_activity(param.ty(), self.mode),
        };
        let leaves = param.ty().leaves();
        let is_by_value = leaves.iter().any(|ty| ty.is_float()) && !leaves.contains(&Type::Ptr);
        match (activity, self.mode) {
            (Activity::Out, Mode::Forward) => {
                return Err("enzyme_out is for reverse mode. Use enzyme_dup and a tangent".into());
            }
            (Activity::Out, _) if !is_by_value => {
                return Err("enzyme_out needs a real that is passed by value. Use enzyme_dup and a shadow".into());
            }
            (Activity::Dup, Mode::Reverse) if is_by_value => {
                return Err("a real that is passed by value has no shadow in reverse mode. Use enzyme_out".into());
            }
            _ => {}
        }
        let mut next = || rest.pop_front().filter(|&operand| markers::name(operand).is_none());
        let primal = Some(next().ok_or("it is missing")?);
        let no_shadow = "its shadow is missing. Pass one after it, or put enzyme_const before it";
        let shadow = if activity == Activity::Dup { Some(next().ok_or(no_shadow)?) } else { None };
        Ok(Argument { activity, primal, shadow })
    }

    /// Whether a scalar of an argument or result with this activity has a tangent or a shadow.
    pub fn is_active(&self, activity: Activity, ty: Type) -> bool {
        match activity {
            Activity::Const => false,
            Activity::Out => ty.is_float(),
            Activity::Dup if ty.is_float() => self.mode == Mode::Forward,
            Activity::Dup => ty.bits() == 64,
        }
    }

    pub fn interface(&self) -> Interface {
        let mut params = Vec::new();
        for (index, (param, argument)) in self.primal.params().into_iter().zip(&self.arguments).enumerate() {
            let is_exclusive = ["noalias", "sret"].iter().any(|name| self.primal.has_attribute(index as u32 + 1, name));
            // Fortran promises for the data of an assumed-shape array what `noalias` says of its descriptor.
            let has_exclusive_data = is_exclusive && argument.primal.and_then(declared_type).is_some_and(is_descriptor);
            let leaf =
                |ty| Param { is_active: self.is_active(argument.activity, ty), is_exclusive, has_exclusive_data };
            params.extend(param.ty().leaves().into_iter().map(leaf));
        }
        let results = self.primal.value_type().result().leaves();
        let is_active = |ty: Type| self.is_active(self.result, ty) && (ty.is_float() || self.mode == Mode::Forward);
        Interface {
            params,
            active_results: results.into_iter().map(is_active).collect(),
            has_runtime_activity: self.has_runtime_activity,
        }
    }

    /// What the caller declared the memory behind each argument to be.
    pub fn declared_types(&self) -> Vec<Vec<Ty>> {
        let of = |(index, argument): (usize, &Argument)| {
            let own = self.primal.attribute_type(index as u32 + 1, "sret");
            let is_pointer = self.primal.params()[index].ty().scalar() == Some(Type::Ptr);
            argument
                .primal
                .into_iter()
                .chain(argument.shadow)
                .filter_map(declared_type)
                .chain(own)
                .filter(|_| is_pointer)
                .collect()
        };
        self.arguments.iter().enumerate().map(of).collect()
    }
}

fn default_activity(ty: Ty, mode: Mode) -> Activity {
    let leaves = ty.leaves();
    match (leaves.contains(&Type::Ptr), leaves.iter().any(|ty| ty.is_float())) {
        (false, true) if mode == Mode::Reverse => Activity::Out,
        (false, false) => Activity::Const,
        _ => Activity::Dup,
    }
}

fn declared_type(pointer: Val) -> Option<Ty> {
    let pointer = operands::resolve(pointer);
    match pointer.opcode() {
        Some(Opcode::LLVMAlloca) => Some(pointer.allocated_type()),
        Some(Opcode::LLVMGetElementPtr) => {
            let step = |ty: Ty, index: &Val| ty.member(index.as_int().unwrap_or(0) as usize);
            Some(pointer.operands().iter().skip(2).fold(pointer.indexed_type(), step))
        }
        _ => pointer.is_variable().then(|| pointer.value_type()),
    }
}

fn is_descriptor(ty: Ty) -> bool {
    let header = [Type::Ptr, Type::INDEX, Type::I32, Type::BYTE, Type::BYTE, Type::BYTE, Type::BYTE];
    ty.is_struct() && ty.members().take(header.len()).map(Ty::scalar).eq(header.map(Some))
}

fn plural(count: usize) -> String {
    if count == 1 { "there is one argument".into() } else { format!("there are {count} arguments") }
}
