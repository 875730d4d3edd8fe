//! The support functions that the rules of MPI call. A program gets those that it uses.

use cranelift_entity::EntityRef;
use indexmap::IndexMap;

use super::abi::DATATYPE_NULL;
use super::calls::{Call, Kind, Role};
use super::parts::{Access, Part, View};
use super::{collectives, datatypes, messages, parts, receives, replay, requests};
use crate::ir::*;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Step {
    /// `[operands.., (shadow, table, room) for each buffer..]`: makes the parts of a call for one lane, before it runs.
    /// Returns them, unless they wait for a receive to complete.
    Describe(&'static Call),
    /// `[operands.., parts]`: does what the call does. Returns its error code, and the parts that it has received.
    Run {
        call: &'static Call,
        is_forward: bool,
    },
    /// `[list]`: frees parts at once, or when the hook call ends.
    Dispose {
        is_forward: bool,
    },
    /// Ends a hook call, once the other ranks have its derivatives.
    Close,

    // For a time step that may run again.
    Announce(&'static Call),
    Keep(Kind),
    Recall(Kind),

    // The linear maps, which take a list of parts. Each says how it gets derivatives from shadows, or puts them there.
    Mail(Access),
    Fetch(Access),
    Sum(Access, Access),
    Deal(Access, Access),

    // What those share. Each is documented at its body.
    NewPart,
    Transfer,
    AddRepeated,
    Convert,
    HasFloats,
    Confine,
    Arrive,
    Settle,
    Peek,
    Post,
}

impl Step {
    pub fn op(self) -> Op {
        let name = format!("ferrozyme.mpi.{self:?}").replace(' ', "").leak();
        let helper =
            Helper { name, body: Box::new(move |b, args| values(&self.body(b, args))), meaning: Box::new(self) };
        Op::Helper(Box::leak(Box::new(helper)))
    }

    pub fn of(op: Op) -> Option<Step> {
        if let Op::Helper(helper) = op { helper.meaning.downcast_ref().copied() } else { None }
    }

    pub(super) fn run(self, args: &[Expr]) -> Vec<Value> {
        self.emit(args, &[])
    }

    pub(super) fn get<'a>(self, args: &[Expr<'a>], result: Type) -> Expr<'a> {
        args[0].like(self.emit(args, &[result])[0])
    }

    fn emit(self, args: &[Expr], results: &[Type]) -> Vec<Value> {
        args[0].builder.emit(self.op(), &values(args), results)
    }

    fn body<'a>(self, b: &'a Builder<'a>, args: &'a [Expr<'a>]) -> Vec<Expr<'a>> {
        match self {
            Step::Describe(call) => return vec![describe(Operands { call, args })],
            Step::Run { call, is_forward } => return run(Operands { call, args }, is_forward).to_vec(),
            Step::NewPart => return vec![parts::create(fixed(args)).0],
            Step::Convert => return vec![datatypes::convert(fixed(args))],
            Step::HasFloats => return vec![datatypes::has_floats(args[0])],
            Step::Settle => return vec![receives::settle(b)],
            Step::Peek => return vec![receives::peek(fixed(args))],
            Step::Dispose { is_forward } => parts::dispose(args[0], is_forward),
            Step::Close => {
                receives::require_none(b);
                requests::forget_all(b);
                messages::flush(b);
            }
            Step::Announce(call) => replay::announce(Operands { call, args }),
            Step::Keep(kind) => replay::keep(kind, fixed(args)),
            Step::Recall(kind) => replay::recall(kind, args[0]),
            Step::Mail(access) => messages::mail(Part(args[0]), access),
            Step::Fetch(access) => messages::fetch(args[0], access),
            Step::Sum(out, into) => collectives::sum(args[0], out, into),
            Step::Deal(out, into) => collectives::deal(args[0], out, into),
            Step::Confine => datatypes::confine(fixed(args)),
            Step::Transfer => parts::transfer(fixed(args)),
            Step::AddRepeated => parts::add_repeated(fixed(args)),
            Step::Arrive => receives::arrive(fixed(args)),
            Step::Post => messages::post(fixed(args)),
        }
        Vec::new()
    }
}

fn fixed<'a, const N: usize>(args: &[Expr<'a>]) -> [Expr<'a>; N] {
    args.try_into().expect("a step is called with its own operands")
}

fn values(args: &[Expr]) -> Vec<Value> {
    args.iter().map(|it| it.value).collect()
}

/// Turns each step into a call of a function of the program, and closes the root if there are any.
pub fn define_steps(program: &mut Program) {
    let (first, mut steps) = (program.functions.len(), IndexMap::<&Helper, Vec<Value>>::new());
    let b = &Builder::new(&program.values);
    if !program.functions.values().any(|it| it.body.any(&|stmt| matches!(stmt.op, Op::Helper(_)))) {
        return;
    }
    // The arena of a time step does not last, and a step may call any of these.
    let is_step = program.functions.values().any(|it| it.is_step);
    let root = &mut program.functions[Program::ROOT].body;
    root.body.extend((!root.halts()).then(|| b.stmt(Step::Close.op(), &[], &[])));
    for index in 0.. {
        if index >= first {
            let Some((&step, params)) = steps.get_index(index - first) else { break };
            let args: Vec<Expr> = params.iter().map(|&param| b.expr(param)).collect();
            let body = b.region(Nest::Branch, params.clone(), || (step.body)(b, &args));
            let name = step.name.into();
            program.functions.push(Function { name, body, is_cold: true, is_step, ..Function::default() });
        }
        let body = &mut program.functions[Func::new(index)].body;
        *body = b.rewrite(Nest::Branch, std::mem::take(body), &mut |b, mut stmt| {
            if let Op::Helper(step) = stmt.op {
                let entry = steps.entry(step);
                stmt.op = Op::Call(Func::new(first + entry.index()));
                entry.or_insert_with(|| b.all_like(&stmt.args));
            }
            b.push(stmt);
        });
    }
}

fn describe(operands: Operands) -> Expr {
    (0..operands.call.buffers().len()).for_each(|index| operands.confine(index));
    match operands.call.kind {
        Kind::Broadcast => collectives::describe_broadcast(operands),
        Kind::Reduce => collectives::describe_reduction(operands),
        Kind::Deal => collectives::describe_blocks(operands),
        Kind::Receive | Kind::Expect => receives::describe(operands),
        _ => messages::describe(operands),
    }
}

fn run(operands: Operands, is_forward: bool) -> [Expr; 2] {
    let b = operands.args[0].builder;
    let error = match operands.call.kind {
        Kind::Send | Kind::SendCopy => messages::send(operands),
        Kind::Receive => receives::receive(operands),
        Kind::Expect => receives::expect(operands, is_forward),
        Kind::Complete => receives::complete(operands),
        Kind::Probe => receives::probe(operands),
        Kind::Free => parts::free_handle_later(operands),
        Kind::Broadcast | Kind::Reduce | Kind::Deal => operands.call(&[]),
    };
    if let (Kind::Send | Kind::Expect, Some(request)) = (operands.call.kind, operands.find(Role::Requests)) {
        requests::remember(request.load(Type::I32));
    }
    [
        error,
        if operands.call.kind.completes() { b.expr(b.emit(Step::Settle.op(), &[], &[Type::Ptr])[0]) } else { null(b) },
    ]
}

/// The operands of a call, by their roles.
#[derive(Clone, Copy)]
pub(super) struct Operands<'a> {
    pub call: &'static Call,
    pub args: &'a [Expr<'a>],
}

impl<'a> Operands<'a> {
    pub fn find(self, role: Role) -> Option<Expr<'a>> {
        Some(self.args[self.call.position(role)?])
    }

    pub fn get(self, role: Role) -> Expr<'a> {
        self.find(role).expect("calls of this kind have that operand")
    }

    /// The buffer with this number. If it has a count for each rank, the view's count is that array.
    pub fn view(self, index: usize) -> View<'a> {
        let (buffer, [shadow, table, ..]) = (self.call.buffers()[index], self.whereabouts(index));
        let [pointer, count, datatype] = [buffer.pointer, buffer.count, buffer.datatype].map(|at| self.args[at]);
        View { pointer, shadow, table, count, datatype }
    }

    fn whereabouts(self, index: usize) -> [Expr<'a>; 4] {
        self.args[self.call.roles.len()..].as_chunks().0[index]
    }

    /// Stops the program if the datatype of a buffer that this rank uses may reach into another variable.
    fn confine(self, index: usize) {
        let (view, [.., low, high]) = (self.view(index), self.whereabouts(index));
        let needs_root = self.call.buffers()[index].is_spread && self.find(Role::Peer).is_some();
        let check = || {
            // A null buffer is empty, or `MPI_BOTTOM`, which has a message of its own.
            let is_named = !view.is_in_place() & view.pointer.differs(0) & view.datatype.differs(DATATYPE_NULL);
            (is_named & !datatypes::is_basic(view.datatype))
                .then(|| _ = Step::Confine.run(&[view.datatype, low, high]));
        };
        match needs_root {
            true => collectives::rank(self.get(Role::Comm)).equals(self.get(Role::Peer)).then(check),
            false => check(),
        }
    }

    /// Makes the call, with some operands replaced.
    pub fn call(self, replaced: &[(Role, Expr<'a>)]) -> Expr<'a> {
        let pick = |(role, &arg): (&Role, &Expr<'a>)| replaced.iter().find(|it| it.0 == *role).map_or(arg, |it| it.1);
        call(self.call.name, &self.call.roles.iter().zip(self.args).map(pick).collect::<Vec<_>>())
    }
}

/// Calls a C function that returns an `int`.
pub(super) fn call<'a>(name: &'static str, args: &[Expr<'a>]) -> Expr<'a> {
    args[0].builder.call(name, args, &[Type::I32])[0]
}

/// Calls a function whose last operands are where it puts its answers.
pub(super) fn ask<'a, const N: usize>(name: &'static str, args: &[Expr<'a>], ty: Type) -> [Expr<'a>; N] {
    let slots = [(); N].map(|()| slot(args[0].builder, 8));
    call(name, &[args, &slots].concat());
    slots.map(|it| it.load(ty))
}

pub(super) fn slot<'a>(b: &'a Builder<'a>, bytes: i64) -> Expr<'a> {
    b.expr(b.at_level(0, || b.allocate(Storage::Stack, b.index(bytes))))
}

pub(super) fn int<'a>(b: &'a Builder<'a>, number: i64) -> Expr<'a> {
    b.expr(b.int(Type::I32, number.into()))
}

pub(super) fn null<'a>(b: &'a Builder<'a>) -> Expr<'a> {
    b.expr(b.zero(Type::Ptr))
}

pub(super) fn wide(number: Expr) -> Expr {
    number.resize(Type::INDEX)
}

/// The element of an array of `int`.
pub(super) fn int_at<'a>(array: Expr<'a>, index: Expr<'a>) -> Expr<'a> {
    array.at(wide(index) * 4)
}

pub(super) fn is_among<'a>(number: Expr<'a>, all: &[i64]) -> Expr<'a> {
    all.iter().map(|&it| number.equals(it)).reduce(|left, right| left | right).expect("the list is not empty")
}

/// Calls `body` with each `int` from zero up to `count`.
pub(super) fn each_below<'a>(count: Expr<'a>, body: impl FnOnce(Expr<'a>)) {
    count.builder.each(wide(count).value, |index| body(count.like(index).resize(Type::I32)));
}

pub(super) fn either<'a>(test: Expr<'a>, yes: impl FnOnce() -> Expr<'a>, no: impl FnOnce() -> Expr<'a>) -> Expr<'a> {
    test.like(test.builder.either(test.value, || vec![yes().value], || vec![no().value])[0])
}

/// Repeats `attempt` until what it returns holds.
pub(super) fn until<'a>(b: &'a Builder<'a>, attempt: impl FnOnce() -> Expr<'a>) {
    b.repeat_while(&[b.bool(true)], |again| again[0], |_| vec![(!attempt()).value]);
}

pub(super) fn allocate(bytes: Expr) -> Expr {
    let memory = bytes.like(bytes.builder.allocate(Storage::Heap(Heap::Malloc), bytes.max(1).value));
    stop_if(memory.equals(0), "ferrozyme: out of memory for the derivatives of an MPI message\n");
    memory
}

pub(super) fn zeros(bytes: Expr) -> Expr {
    let memory = allocate(bytes);
    bytes.builder.clear(memory.value, bytes.value);
    memory
}

pub(super) fn free(memory: Expr) {
    memory.builder.emit(Op::Free(Heap::Malloc), &[memory.value], &[]);
}

/// Frees memory as the hook call ends, after what is put off later than this.
pub(super) fn free_later(memory: Expr) {
    memory.builder.emit(Op::Runtime(Routine::FreeLater(Heap::Malloc)), &[memory.value], &[]);
}

pub(super) fn copy(target: Expr, source: Expr, bytes: Expr) {
    target.builder.emit(Op::Copy, &values(&[target, source, bytes]), &[]);
}

pub(super) fn stop_if(test: Expr, message: &'static str) {
    test.then(|| test.builder.stop(message, &[]));
}
