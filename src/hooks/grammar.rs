//! Reads the operands of a hook call.

use std::collections::VecDeque;

use super::request::{Activity, Argument, Flags, Operand, Request};
use super::{kinds, markers, operands, passing, wording};
use crate::autodiff::{Half, Mode};
use crate::ir::Type;
use crate::llvm::{Opcode, Ty, Val, demangle, rules};

/// Code grows with the width, as every lane has its own.
const WIDEST: i64 = 256;
/// A tape is one pointer.
pub const TAPE_BYTES: i64 = 8;

/// The operands that have not been read yet.
pub struct Reader {
    call: Val,
    rest: VecDeque<Val>,
    pub primal: Val,
    pub host: Option<Val>,
    pub width: usize,
}

impl Reader {
    /// Reads the primal, and the width wherever it stands.
    pub fn open(call: Val) -> Result<Reader, String> {
        let mut rest = VecDeque::from(kinds::operands(call));
        let unknown = "the first argument is not a known procedure. Name the procedure in the call";
        let (primal, host) = rest.pop_front().and_then(operands::procedure).ok_or(unknown)?;
        let mut reader = Reader { call, rest, primal, host, width: 1 };
        if let Some(at) = reader.find("width") {
            let given = reader.rest.drain(at..reader.rest.len().min(at + 2)).nth(1);
            let width =
                given.and_then(operands::constant).ok_or("enzyme_width must be followed by a constant integer")?;
            if !(1..=WIDEST).contains(&width) {
                return Err(format!("enzyme_width is {width}, but must be from 1 to {WIDEST}"));
            }
            reader.width = width as usize;
        }
        reader.find("width").map_or(Ok(reader), |_| Err("enzyme_width is given more than once".into()))
    }

    fn find(&self, marker: &str) -> Option<usize> {
        self.rest.iter().position(|&operand| markers::name(operand).is_some_and(|name| name == marker))
    }

    /// Takes the next operand if it is a marker that `accepts` takes.
    pub fn marker(&mut self, accepts: impl Fn(&str) -> bool) -> Option<String> {
        let name = markers::name(*self.rest.front()?).filter(|name| accepts(name));
        name.inspect(|_| _ = self.rest.pop_front())
    }

    pub fn value(&mut self, missing: &str) -> Result<Val, String> {
        take(&mut self.rest, missing)
    }

    /// Whether this is a hook of the Fortran module, which takes everything by address.
    fn is_from_module(&self) -> bool {
        self.call.is_call_of("f__enzyme")
    }

    /// flang passes a `c_ptr` by value where the first call of the same hook had an integer, such as a marker.
    fn tape_at(&self, address: Val) -> Result<Operand, String> {
        let is_value = address.is(Opcode::LLVMIntToPtr) || address.is_null() || address.is_undefined();
        match address.stripped() {
            _ if !is_value || !self.is_from_module() => Ok(Operand::Behind(address)),
            load if load.is(Opcode::LLVMLoad) => Ok(Operand::Behind(load.operand(0))),
            _ => Err("flang has passed the tape variable by value. Declare it as integer(c_intptr_t)".into()),
        }
    }

    /// Takes the lengths that flang passes last, one for each character argument, and returns those that the primal takes.
    /// A shadow has a length too. Only an implicit interface passes nothing else by value.
    fn lengths(&mut self) -> Result<Vec<Val>, String> {
        let is_length = |it: &&Val| [**it, it.stripped()].iter().all(|it| it.ty().scalar() == Some(Type::INDEX));
        let needed = self.primal.params().iter().rev().take_while(is_length).count();
        let given = self.rest.iter().rev().take_while(is_length).count();
        if !self.is_from_module() || needed == 0 || given < needed {
            return Ok(Vec::new());
        }
        let lengths = Vec::from(self.rest.split_off(self.rest.len() - given));
        let is_first = |&length: &Val| {
            length == lengths[0]
                || operands::constant(length).is_some_and(|it| Some(it) == operands::constant(lengths[0]))
        };
        match () {
            () if given == needed || needed == 1 || lengths.iter().all(is_first) => Ok(lengths[..needed].to_vec()),
            () if given == needed * (1 + self.width) => Ok(lengths.into_iter().step_by(1 + self.width).collect()),
            () => Err("only some character arguments have shadows, so their lengths cannot be told apart. Put \
                       enzyme_const before each, and pass no shadow"
                .into()),
        }
    }

    /// Checks that nothing is left over.
    pub fn close(self) -> Result<(), String> {
        // flang passes the length of each character argument at the end, a shadow's too.
        let is_fortran = passing::is_fortran_hook(self.call);
        match self.rest.iter().filter(|operand| !is_fortran || operand.ty().scalar() != Some(Type::INDEX)).count() {
            0 => Ok(()),
            count => Err(format!(
                "the call has {count} more argument{} than `{}` needs. A constant argument has no shadow",
                if count == 1 { "" } else { "s" },
                demangle(&self.primal.name())
            )),
        }
    }
}

fn take(operands: &mut VecDeque<Val>, missing: &str) -> Result<Val, String> {
    let operand = operands.pop_front().ok_or(missing)?;
    match markers::name(operand) {
        Some(name) if markers::is_known(&name) => Err(format!("{missing} (`enzyme_{name}` is there instead)")),
        Some(name) => Err(format!("`enzyme_{name}` is not a marker. Use enzyme_const, enzyme_dup or enzyme_out")),
        None => Ok(operand),
    }
}

pub fn require_body(primal: Val) -> Result<(), String> {
    if primal.has_body() || rules::has_given_derivative(primal) {
        return Ok(());
    }
    let (name, scope) = (demangle(&primal.name()), primal.module().scope());
    Err(format!("`{name}` has no body in {scope}. {}", scope.remedy()))
}

pub fn parse(call: Val, mode: Mode) -> Result<Request, String> {
    let mut reader = Reader::open(call)?;
    let (primal, width) = (reader.primal, reader.width);
    require_body(primal)?;
    let (params, lengths) = (primal.params(), reader.lengths()?);
    let shadows = reader.find("interleave").map(|at| reader.rest.split_off(at).split_off(1));
    let (arguments, flags, seeds, tape) = (Vec::new(), Flags::default(), Vec::new(), None);
    let mut request =
        Request { call, mode, primal, width, arguments, result: Activity::Const, flags, seeds, tape, budget: None };
    request.result = default_activity(primal.value_type().result(), request.is_forward());
    let mut parser = Parser { reader, request, shadows, previous: Activity::Dup };
    for (index, param) in params[..params.len() - lengths.len()].iter().enumerate() {
        parser.flags()?;
        let has = |name| primal.has_attribute(index as u32 + 1, name);
        let argument = match parser.reader.host.filter(|_| has("nest")) {
            Some(host) => Argument::constant(host),
            None if has("sret") => parser.result_buffer()?,
            None => parser
                .argument(param.ty(), has("byval"))
                .map_err(|it| format!("{}: {it}", wording::argument(primal, index)))?,
        };
        parser.request.arguments.push(argument);
    }
    parser.request.arguments.extend(lengths.into_iter().map(Argument::constant));
    parser.reader.rest.extend(parser.shadows.take().into_iter().flatten());
    parser.flags()?;
    parser.second_half()?;
    parser.reader.close()?;
    Ok(parser.request)
}

struct Parser {
    reader: Reader,
    request: Request,
    /// What follows `enzyme_interleave`.
    shadows: Option<VecDeque<Val>>,
    previous: Activity,
}

const ITEM_MARKERS: [&str; 7] = ["const", "dup", "dupnoneed", "out", "dupv", "dupnoneedv", "byref"];

impl Parser {
    fn flags(&mut self) -> Result<(), String> {
        while let Some(name) = self.reader.marker(|name| markers::is_known(name) && !ITEM_MARKERS.contains(&name)) {
            let Request { flags, result, tape, budget, mode, .. } = &mut self.request;
            match &*name {
                "primal_return" => flags.returns_primal = true,
                "noret" => flags.omits_result = true,
                "nofree" => flags.keeps_tape = true,
                "runtime_activity" => flags.has_runtime_activity = true,
                "const_return" => *result = Activity::Const,
                "active_return" => *result = Activity::Out,
                "dup_return" => *result = Activity::Dup,
                "strong_zero" | "not_overwritten" => {}
                "tape" if matches!(mode, Mode::Split(_)) => {
                    let address = self.reader.value("enzyme_tape must be followed by an address")?;
                    *tape = Some(self.reader.tape_at(address)?);
                }
                "budget" if *mode == Mode::Reverse => {
                    let given = self.reader.value("enzyme_budget must be followed by a whole number of mebibytes")?;
                    *budget = Some(if given.ty().scalar() == Some(Type::Ptr) {
                        Operand::Behind(given)
                    } else {
                        Operand::Value(given)
                    });
                }
                "allocated" => match self.size(&name)? {
                    TAPE_BYTES.. => {}
                    bytes => {
                        return Err(format!("enzyme_allocated gives {bytes} bytes, but the tape needs {TAPE_BYTES}"));
                    }
                },
                _ => return Err(format!("`enzyme_{name}` does not belong in this call")),
            }
        }
        Ok(())
    }

    fn size(&mut self, marker: &str) -> Result<i64, String> {
        let missing = format!("enzyme_{marker} must be followed by a constant number of bytes");
        operands::constant(self.reader.value(&missing)?).ok_or(missing)
    }

    /// In reverse mode the caller passes the result's cotangent. In forward mode the tangent is the hook's result.
    fn result_buffer(&mut self) -> Result<Argument, String> {
        let missing =
            "the procedure returns its result in memory, so a pointer to that result's cotangent must follow it";
        let shadow = |_| {
            if self.request.is_forward() { Ok(Operand::Buffer) } else { self.reader.value(missing).map(Operand::Value) }
        };
        let shadows = (0..self.request.width).map(shadow).collect::<Result<_, _>>()?;
        Ok(Argument { activity: Activity::Dup, primal: Operand::Buffer, shadows })
    }

    fn argument(&mut self, ty: Ty, is_in_memory: bool) -> Result<Argument, String> {
        let is_by_reference = self.reader.marker(|name| name == "byref").is_some();
        if is_by_reference {
            let (bytes, needed) = (self.size("byref")?, self.request.primal.module().size_of(ty));
            if bytes != needed && !is_in_memory {
                return Err(format!("enzyme_byref gives {bytes} bytes, but it has {needed}"));
            }
            self.flags()?;
        }
        let operand = if is_by_reference && !is_in_memory { Operand::Behind } else { Operand::Value };
        let marker = self.reader.marker(|name| ITEM_MARKERS.contains(&name));
        let activity = match marker.as_deref() {
            Some("const") => Activity::Const,
            Some("out") => Activity::Out,
            Some(_) => Activity::Dup,
            None if self.shadows.is_some() => self.previous,
            None => default_activity(ty, self.request.is_forward()),
        };
        self.previous = activity;
        if marker.is_some() {
            self.check(activity, ty)?;
        }
        let has_stride = marker.is_some_and(|name| name.ends_with('v'));
        let stride = has_stride.then(|| self.reader.value("its stride is missing")).transpose()?;
        let primal = operand(self.reader.value(self.absence())?);

        let lanes = if activity == Activity::Dup { 0..self.request.width } else { 0..0 };
        let missing = match lanes.len() {
            1 => "its shadow is missing. Pass one after it, or put enzyme_const before it".into(),
            count => format!("it needs {count} shadows, one for each lane, or enzyme_const before it"),
        };
        let mut next = || take(self.shadows.as_mut().unwrap_or(&mut self.reader.rest), &missing);
        let shadows = match stride {
            Some(stride) => next().map(|start| lanes.map(|lane| Operand::Strided { start, stride, lane }).collect())?,
            None => lanes.map(|_| next().map(operand)).collect::<Result<_, _>>()?,
        };
        Ok(Argument { activity, primal, shadows })
    }

    /// flang makes some results the first argument, and nothing tells such a function from a subroutine.
    fn absence(&self) -> &'static str {
        match self.reader.is_from_module() && self.request.primal.value_type().result().is_void() {
            true => {
                "it is missing. If that is a function with an array or a derived type as its result, then that result \
                 is argument 1: pass a variable for it, and a shadow"
            }
            false => "it is missing",
        }
    }

    fn check(&self, activity: Activity, ty: Ty) -> Result<(), &'static str> {
        let (leaves, is_forward) = (ty.leaves(), self.request.is_forward());
        let is_by_value = leaves.iter().any(|ty| ty.is_float()) && !leaves.contains(&Type::Ptr);
        match activity {
            Activity::Out if is_forward => Err("enzyme_out is for reverse mode. Use enzyme_dup and a tangent"),
            Activity::Out if !is_by_value => {
                Err("enzyme_out needs a real that is passed by value. Use enzyme_dup and a shadow")
            }
            Activity::Dup if is_by_value && !is_forward && self.request.mode != Mode::Split(Half::Record) => {
                Err("a real that is passed by value has no shadow in reverse mode. Use enzyme_out")
            }
            _ => Ok(()),
        }
    }

    /// After the arguments of a second half come the seed, and the tape unless `enzyme_tape` gave it.
    fn second_half(&mut self) -> Result<(), String> {
        let Mode::Split(half @ (Half::Reverse | Half::Forward)) = self.request.mode else { return Ok(()) };
        let has_seed = half == Half::Reverse && self.request.result == Activity::Out;
        let is_seed = |rest: &VecDeque<Val>, has_tape: bool| {
            rest.len() > usize::from(!has_tape) && markers::name(rest[0]).is_none()
        };
        while has_seed
            && self.request.seeds.len() < self.request.width
            && is_seed(&self.reader.rest, self.request.tape.is_some())
        {
            let seed = self.reader.value("the seed is missing")?;
            let is_address = seed.ty().scalar() == Some(Type::Ptr);
            self.request.seeds.push(if is_address { Operand::Behind(seed) } else { Operand::Value(seed) });
        }
        self.flags()?;
        if self.request.tape.is_none() {
            let missing = "the tape from __enzyme_augmentfwd must come last";
            let tape = self.reader.value(missing)?;
            // No tape is the address of a variable.
            let is_address = self.reader.is_from_module() || tape.declared_type().is_some();
            self.request.tape = Some(if is_address { self.reader.tape_at(tape)? } else { Operand::Value(tape) });
        }
        self.flags()
    }
}

fn default_activity(ty: Ty, is_forward: bool) -> Activity {
    let leaves = ty.leaves();
    match (leaves.contains(&Type::Ptr), leaves.iter().any(|ty| ty.is_float())) {
        (false, true) if !is_forward => Activity::Out,
        (false, false) => Activity::Const,
        _ => Activity::Dup,
    }
}
