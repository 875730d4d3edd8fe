//! The little support code that derivatives need. It is emitted with them, so there is nothing to link.

mod arena;
mod budget;
mod checkpoints;
pub mod frame;
mod locks;
mod revolve;
mod snapshots;
mod sparse;
mod stack;
mod state;
mod teams;

use std::cell::RefCell;

use cranelift_entity::EntityRef;
use indexmap::IndexSet;

use crate::analysis;
use crate::ir::*;

pub use snapshots::pack;
pub use sparse::TABLE_BYTES;

/// The support functions. A program gets those that it calls.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
enum Support {
    Allocate,
    Grow,
    Release,
    FreeLater,
    RestoreLater,
    Shadow,
    ShadowOfArray,
    Snapshot,
    Mark,
    Rewind,
    Team(Team),
    Checkpoint(Checkpoint),
    /// Starts a thread in the function of a team.
    Thread(Func),
}

/// Emits a support function from its parameters, and returns its results.
type Body = for<'a> fn(Caller<'a>, &[Expr<'a>]) -> Vec<Value>;

/// Calls support functions from inside a function that has the arena at hand.
#[derive(Clone, Copy)]
struct Caller<'a> {
    arena: Expr<'a>,
    /// The number of the first support function, and those that are wanted so far.
    first: usize,
    wanted: &'a RefCell<IndexSet<Support>>,
}

impl<'a> Caller<'a> {
    fn func(self, support: Support) -> Func {
        Func::new(self.first + self.wanted.borrow_mut().insert_full(support).0)
    }

    fn call(self, support: Support, args: &[Value], results: &[Type]) -> Vec<Value> {
        let callee = Op::Call(self.func(support));
        self.arena.builder.emit(callee, &[&[self.arena.value], args].concat(), results)
    }

    /// With the arena of the hook call.
    fn root(self) -> Self {
        Caller { arena: arena::root(self.arena), ..self }
    }

    fn allocate(self, bytes: Expr) -> Expr<'a> {
        self.arena.like(self.call(Support::Allocate, &[bytes.value, bytes.like(16).value], &[Type::Ptr])[0])
    }
}

/// What the root does with its arena.
#[derive(Clone, Copy, PartialEq)]
pub enum Tenure {
    /// Makes it and releases it.
    Own,
    /// Makes it, and returns it in place of its last result, which it keeps.
    Export,
    /// Takes it in place of its last parameter, and releases it.
    Import,
    /// As `Import`, but leaves it for another call.
    Borrow,
}

/// What an exception means for the hook call.
#[derive(Clone, Copy, PartialEq)]
pub enum Unwinding {
    Impossible,
    /// It leaves the hook call, which must give back its arena.
    Escapes,
    /// The original code may have caught it, and its derivative cannot.
    Stops,
}

/// Gives each hook call an arena, and turns the operations that need one into calls of support functions.
pub fn attach(program: &mut Program, tenure: Tenure, unwinding: Unwinding) {
    stack::limit_frames(program, tenure);
    crate::library::mpi::define_steps(program);
    let needs_arena = |stmt: &Stmt| match stmt.op {
        Op::Runtime(routine) => !matches!(routine, Routine::Measure | Routine::Seal),
        op => op == Op::Allocate(Storage::Arena),
    };
    let has_arena = tenure != Tenure::Own
        || program.functions.values().any(|function| function.fork.is_some() || function.body.any(&needs_arena));
    let is_guarded = unwinding == Unwinding::Stops || unwinding == Unwinding::Escapes && has_arena;
    if is_guarded {
        guard(program, unwinding);
    }
    let (first, wanted, concurrent) =
        (program.functions.len(), &RefCell::default(), analysis::teams::concurrent(program));
    let forks: Vec<Option<Fork>> = program.functions.values().map(|function| function.fork).collect();
    for (func, function) in &mut program.functions {
        let b = &Builder::new(&program.values);
        let arena = b.fresh(Type::Ptr);
        let caller = Caller { arena: b.expr(arena), first, wanted };
        let mut body = b.rewrite(Nest::Branch, std::mem::take(&mut function.body), &mut |b, mut stmt| {
            let support = match stmt.op {
                Op::Runtime(Routine::Measure) => return b.push(Stmt { op: Op::Library("malloc_usable_size"), ..stmt }),
                Op::Runtime(Routine::Seal) => {
                    let (data, bytes) = (b.expr(stmt.args[0]), b.expr(stmt.args[1]));
                    return data.at((bytes + 7) & -8).store(!data.cast(Cast::Bits, Type::INDEX));
                }
                Op::Runtime(Routine::Mailbox) => {
                    return b.alias(stmt.results[0], arena::root(caller.arena).at(arena::MAILBOX).value);
                }
                Op::Runtime(Routine::CallLater) => Some(Support::FreeLater),
                Op::Call(callee) if let Some(kind) = forks[callee.index()] => {
                    return teams::fork(caller, kind, function.is_step, caller.func(Support::Thread(callee)), &stmt);
                }
                Op::Runtime(Routine::Team(step)) => Some(Support::Team(step)),
                Op::Runtime(Routine::Checkpoint(operation)) => Some(Support::Checkpoint(operation)),
                Op::Call(_) | Op::Guard(_) if has_arena => None,
                Op::Runtime(Routine::Release) if has_arena => Some(Support::Release),
                Op::Runtime(Routine::Release) => return,
                Op::Allocate(Storage::Arena) => Some(Support::Allocate),
                Op::Runtime(Routine::RestoreLater) => Some(Support::RestoreLater),
                Op::Runtime(Routine::ShadowOfArray) => Some(Support::ShadowOfArray),
                Op::Runtime(Routine::Mark) => Some(Support::Mark),
                Op::Runtime(Routine::Rewind) => Some(Support::Rewind),
                Op::Runtime(Routine::Shadow) => Some(Support::Shadow),
                Op::Runtime(Routine::Snapshot) => Some(Support::Snapshot),
                Op::Runtime(Routine::FreeLater(heap)) => {
                    stmt.args.push(b.constant(Type::Ptr, Constant::Function(heap.releaser())));
                    Some(Support::FreeLater)
                }
                _ => return b.push(stmt),
            };
            let is_lookup = matches!(support, Some(Support::Shadow | Support::ShadowOfArray));
            let outlives_step = function.is_step && (is_lookup || support == Some(Support::FreeLater));
            stmt.args.insert(0, if outlives_step { caller.root().arena.value } else { arena });
            let call = || b.push(Stmt { op: support.map_or(stmt.op, |it| Op::Call(caller.func(it))), ..stmt });
            // The threads share the table of hidden shadows, and the root's arena.
            if (is_lookup || outlives_step) && concurrent.contains(&func) { locks::locked(b, call) } else { call() }
        });
        if has_arena && func == Program::ROOT {
            body = manage(caller, body, tenure);
        } else if has_arena {
            body.params.insert(0, arena);
        }
        function.body = body;
    }
    let next = |done: usize| wanted.borrow().get_index(done - first).copied();
    while let Some(support) = next(program.functions.len()) {
        let function = define(program, support, first, wanted);
        program.functions.push(function);
    }
}

/// Moves the body of the root to a function of its own, and has the root call that under a guard.
fn guard(program: &mut Program, unwinding: Unwinding) {
    let b = &Builder::new(&program.values);
    let root = &mut program.functions[Program::ROOT];
    let (params, results) = (b.all_like(&root.body.params), b.all_like(&root.body.yields));
    let inner = Function { name: format!("{}.body", root.name), body: std::mem::take(&mut root.body), ..*root };
    let inner = program.functions.push(inner);
    program.functions[Program::ROOT].body = b.region(Nest::Branch, params.clone(), || {
        let cleanup = b.branch(|| {
            if unwinding == Unwinding::Stops {
                b.stop("ferrozyme: an exception was thrown in differentiated code that catches exceptions\n", &[]);
            }
            b.emit(Op::Runtime(Routine::Release), &[], &[])
        });
        b.push(Stmt { regions: vec![cleanup], ..b.stmt(Op::Guard(inner), &params, &results) });
        results
    });
}

/// Defines the arena around the body of the root.
fn manage(caller: Caller, mut body: Region, tenure: Tenure) -> Region {
    let (arena, b, halts) = (caller.arena, caller.arena.builder, body.halts());
    let given = matches!(tenure, Tenure::Import | Tenure::Borrow).then(|| body.params.pop()).flatten();
    body.params.extend(given.map(|_| arena.value));
    b.region(Nest::Branch, body.params, || {
        match given {
            Some(frame) => b.alias(frame, arena.at(arena::FRAME).load(Type::Ptr).value),
            None => {
                let storage = if tenure == Tenure::Own { Storage::Stack } else { Storage::Heap(Heap::Malloc) };
                b.alias(arena.value, b.allocate(storage, b.index(arena::BYTES)));
                b.clear(arena.value, b.index(arena::BYTES));
            }
        }
        body.body.into_iter().for_each(|stmt| b.push(stmt));
        match tenure {
            _ if halts => {}
            Tenure::Own | Tenure::Import => {
                caller.call(Support::Release, &[], &[]);
                given.into_iter().for_each(|_| _ = b.emit(Op::Free(Heap::Malloc), &[arena.value], &[]));
            }
            Tenure::Export => {
                let frame = body.yields.last_mut().expect("the first half returns its record");
                b.store(arena.at(arena::FRAME).value, std::mem::replace(frame, arena.value));
            }
            Tenure::Borrow => {}
        }
        body.yields
    })
}

fn define(program: &Program, support: Support, first: usize, wanted: &RefCell<IndexSet<Support>>) -> Function {
    let b = &Builder::new(&program.values);
    let caller = Caller { arena: b.expr(b.fresh(Type::Ptr)), first, wanted };
    let (types, emit): (&[Type], Body) = match support {
        Support::Allocate => (&[Type::INDEX, Type::INDEX], arena::allocate),
        Support::Grow => (&[Type::INDEX], arena::grow),
        Support::Release => (&[], arena::release),
        Support::FreeLater => (&[Type::Ptr, Type::Ptr], arena::free_later),
        Support::RestoreLater => (&[Type::Ptr, Type::INDEX], arena::restore_later),
        Support::Shadow => (&[Type::Ptr, Type::Ptr], sparse::shadow),
        Support::ShadowOfArray => (&[Type::Ptr, Type::Ptr], sparse::shadow_of_array),
        Support::Snapshot => (&[Type::Ptr, Type::INDEX, Type::INDEX, Type::INDEX], snapshots::snapshot),
        Support::Mark => (&[], arena::mark),
        Support::Rewind => (&[Type::Ptr], arena::rewind),
        Support::Team(step) => teams::definition(step),
        Support::Checkpoint(operation) => checkpoints::definition(operation),
        Support::Thread(func) => return teams::thread(caller, func, &program.functions[func]),
    };
    let args: Vec<Expr> = types.iter().map(|&ty| b.expr(b.fresh(ty))).collect();
    let params = [caller.arena].iter().chain(&args).map(|it| it.value).collect();
    let body = b.region(Nest::Branch, params, || emit(caller, &args));
    let is_cold = match support {
        Support::Checkpoint(operation) => !matches!(
            operation,
            Checkpoint::Fence | Checkpoint::Open | Checkpoint::IsFull | Checkpoint::Seek | Checkpoint::Touch
        ),
        _ => matches!(support, Support::Grow | Support::Release | Support::Team(Team::Claim)),
    };
    Function { name: format!("ferrozyme.{support:?}"), body, is_cold, ..Function::default() }
}
