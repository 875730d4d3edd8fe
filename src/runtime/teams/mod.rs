//! Runs functions in OpenMP teams. Each thread has an arena of its own, and so a tape of its own.

mod sections;

pub(super) use sections::definition;

use super::arena::{self, CHECKPOINTS, CHILDREN, DEPTH, PASSED, TEAM};
use super::locks::locked;
use super::{Caller, Support};
use crate::ir::*;

// The fields of a team's record.
const TICKETS: i64 = 0;
const TURN: i64 = 8;
const THREADS: i64 = 16;
const MEMBERS: i64 = 24;
const ADDITIONS: i64 = 32;
const TEAM_BYTES: i64 = 48;

// The fields of a member, after the pointer to the next: its thread's number, and its record or its arena.
const NUMBER: i64 = 8;
const PAYLOAD: i64 = 16;

// What a fork hands to its threads: the forking thread's arena, the team's record, in a step its entry in the
// journal, then the arguments and results. That entry has the fields of a record, with a journal for each member.
const PARENT: i64 = 0;
const RECORD: i64 = 8;
const JOURNALS: i64 = 16;
const VALUES: i64 = 32;

/// The number of a child arena that is not a thread's.
pub const NO_THREAD: i64 = -1;

fn query<'a>(b: &'a Builder<'a>, name: &'static str) -> Expr<'a> {
    b.call(name, &[] as &[Value], &[Type::I32])[0].resize(Type::INDEX)
}

/// The source position and thread that libomp's routines start with.
fn context(b: &Builder) -> [Value; 2] {
    let nowhere = b.constant(Type::Ptr, Constant::Static("ferrozyme.location", 24));
    [nowhere, b.call("__kmpc_global_thread_num", &[nowhere], &[Type::I32])[0].value]
}

/// The member of a list with that number, or null.
fn member<'a>(head: Expr<'a>, number: Expr<'a>) -> Expr<'a> {
    let b = head.builder;
    let is_other = |node: &[Value]| {
        let check = || vec![head.like(node[0]).at(NUMBER).load(Type::INDEX).differs(number).value];
        b.either(head.like(node[0]).differs(0).value, check, || vec![b.bool(false)])[0]
    };
    head.like(b.repeat_while(&[head.load(Type::Ptr).value], is_other, |node| vec![b.load(Type::Ptr, node[0])])[0])
}

/// Where each of `values` goes in what a fork hands over, and the size of that.
fn offsets(b: &Builder, values: &[Value]) -> (Vec<i64>, i64) {
    let mut end = VALUES;
    (
        values
            .iter()
            .map(|&value| {
                let start = end;
                end += b.ty(value).bytes().max(16);
                start
            })
            .collect(),
        end,
    )
}

/// Replaces a call of a team's function with a fork of `thread`, the function that each thread starts in.
pub fn fork(caller: Caller, kind: Fork, is_step: bool, thread: Func, stmt: &Stmt) {
    let (b, arena) = (caller.arena.builder, caller.arena);
    let (offsets, bytes) = offsets(b, &[&stmt.args[..], &stmt.results].concat());
    let on_stack = |bytes| b.expr(b.at_level(0, || b.allocate(Storage::Stack, b.index(bytes))));
    let team = match kind {
        Fork::Second => b.expr(stmt.args[0]),
        Fork::First if stmt.results.is_empty() => on_stack(TEAM_BYTES),
        Fork::First => caller.allocate(b.expr(b.index(TEAM_BYTES))),
    };
    let pack = on_stack(bytes);
    b.clear(pack.value, b.index(bytes));
    pack.at(PARENT).store(arena);
    pack.at(RECORD).store(team);
    stmt.args.iter().zip(&offsets).for_each(|(&arg, &offset)| pack.at(offset).store(b.expr(arg)));

    let ask_for = |threads: Expr| {
        b.call("__kmpc_push_num_threads", &[&context(b)[..], &[threads.resize(Type::I32).value]].concat(), &[]);
    };
    if kind == Fork::First {
        b.clear(team.value, b.index(TEAM_BYTES));
        b.expr(stmt.args[0]).equals(0).then(|| ask_for(b.expr(b.index(1))));
        if is_step {
            let recalled = b.expr(caller.checkpoint(Checkpoint::Recall, &[], &[Type::Ptr])[0]);
            pack.at(JOURNALS).store(recalled);
            recalled.differs(0).then(|| ask_for(recalled.at(THREADS).load(Type::INDEX)));
            recalled.equals(0).then(|| {
                let entry = caller.checkpoint(Checkpoint::Note, &[b.expr(b.index(TEAM_BYTES))], &[Type::Ptr])[0];
                b.clear(entry, b.index(TEAM_BYTES));
                pack.at(JOURNALS).store(b.expr(entry));
            });
        }
    } else {
        team.at(TURN).store(b.expr(b.index(0)));
        ask_for(team.at(THREADS).load(Type::INDEX));
    }
    let entry = b.emit(Op::Address(thread), &[], &[Type::Ptr])[0];
    b.call("__kmpc_fork_call", &[context(b)[0], b.int(Type::I32, 1), entry, pack.value], &[]);
    for (&result, &offset) in stmt.results.iter().zip(&offsets[stmt.args.len()..]) {
        b.alias(result, if kind == Fork::First { team.value } else { pack.at(offset).load(b.ty(result)).value });
    }
}

/// The function that libomp starts each thread in. `team` is `func`, and has its arena as its first parameter.
pub fn thread(caller: Caller, func: Func, team: &Function) -> Function {
    let b = caller.arena.builder;
    let params = [(); 3].map(|()| b.fresh(Type::Ptr));
    let body = b.region(Nest::Branch, params.to_vec(), || {
        run_thread(caller, func, team, b.expr(params[2]));
        Vec::new()
    });
    Function { name: format!("{}.thread", team.name), body, origin: team.origin, ..Function::default() }
}

fn require_threads(threads: Expr, wanted: Expr) {
    const MESSAGE: &str =
        "ferrozyme: OpenMP gave the second sweep fewer threads than the first. Set OMP_DYNAMIC=false\n";
    threads.differs(wanted).then(|| threads.builder.stop(MESSAGE, &[]));
}

/// Gives a thread of a step its own journal, which it starts on the first run.
fn open_journal(caller: Caller, journals: Expr, number: Expr, threads: Expr) {
    let b = journals.builder;
    locked(b, || {
        journals.at(THREADS).load(Type::INDEX).equals(0).then(|| journals.at(THREADS).store(threads));
        require_threads(threads, journals.at(THREADS).load(Type::INDEX));
        member(journals.at(MEMBERS), number).equals(0).then(|| {
            let own = caller.root().allocate(b.expr(b.index(PAYLOAD + 8)));
            own.at(NUMBER).store(number);
            own.at(PAYLOAD).store(own.like(0));
            push_node(journals.at(MEMBERS), own);
        });
        caller.arena.at(PASSED).store(member(journals.at(MEMBERS), number).at(PAYLOAD));
    });
}

fn run_thread(caller: Caller, func: Func, function: &Function, pack: Expr) {
    let (kind, body) = (function.fork.expect("only teams have threads"), &function.body);
    let (b, parent) = (pack.builder, pack.at(PARENT).load(Type::Ptr));
    let (team, number, threads) =
        (pack.at(RECORD).load(Type::Ptr), query(b, "omp_get_thread_num"), query(b, "omp_get_num_threads"));
    let child = locked(b, || {
        let found = member(parent.at(CHILDREN), number);
        let create = || vec![add_child(parent, number, arena::BYTES).value];
        b.either(found.equals(0).value, create, || vec![found.at(PAYLOAD).value])[0]
    });
    b.alias(caller.arena.value, child);
    // The tickets of a nested team are the outer team's.
    let outer = parent.at(TEAM).load(Type::Ptr);
    caller.arena.at(TEAM).store(outer.only_if(outer.differs(0), team));
    caller.arena.at(DEPTH).store(parent.at(DEPTH).load(Type::INDEX));
    if function.is_step {
        caller.arena.at(CHECKPOINTS).store(parent.at(CHECKPOINTS).load(Type::Ptr));
        open_journal(caller, pack.at(JOURNALS).load(Type::Ptr), number, threads);
    }

    let (offsets, _) = offsets(b, &[&body.params[1..], &body.yields].concat());
    let load = |(&param, &offset): (&Value, &i64)| pack.at(offset).load(b.ty(param)).value;
    let mut args: Vec<Value> = body.params[1..].iter().zip(&offsets).map(load).collect();
    if kind == Fork::Second {
        require_threads(threads, team.at(THREADS).load(Type::INDEX));
        args[0] = member(team.at(MEMBERS), number).at(PAYLOAD).load(Type::Ptr).value;
    }
    let types: Vec<Type> = body.yields.iter().map(|&it| b.ty(it)).collect();
    let results = b.emit(Op::Call(func), &[&[caller.arena.value], &args[..]].concat(), &types);
    for (result, &offset) in results.into_iter().map(|it| b.expr(it)).zip(&offsets[args.len()..]) {
        if kind == Fork::Second {
            locked(b, || pack.at(offset).store(pack.at(offset).load(result.ty()) + result));
            continue;
        }
        let own = caller.allocate(b.expr(b.index(PAYLOAD + 8)));
        own.at(NUMBER).store(number);
        own.at(PAYLOAD).store(result);
        locked(b, || {
            team.at(THREADS).store(threads);
            push_node(team.at(MEMBERS), own);
        });
    }
}

/// A new arena, at the start of that many bytes of zeros, which is released with `parent`.
pub fn add_child<'a>(parent: Expr<'a>, number: Expr<'a>, bytes: i64) -> Expr<'a> {
    let (b, bytes) = (parent.builder, parent.builder.index(PAYLOAD + bytes));
    let child = b.call("calloc", &[b.index(1), bytes], &[Type::Ptr])[0];
    require_memory(child, bytes);
    child.at(NUMBER).store(number);
    child.at(PAYLOAD + arena::ROOT).store(arena::root(parent));
    push_node(parent.at(CHILDREN), child);
    child.at(PAYLOAD)
}

/// What an arena and those of its threads hold.
pub fn tape_bytes(arena: Expr) -> Expr {
    let (b, start) = (arena.builder, [arena.at(CHILDREN).load(Type::Ptr).value, arena::used_bytes(arena).value]);
    let add = |state: &[Value]| {
        let child = b.expr(state[0]);
        let bytes =
            arena::used_bytes(child.at(PAYLOAD)).only_if(child.at(NUMBER).load(Type::INDEX).differs(NO_THREAD), 0);
        vec![child.load(Type::Ptr).value, (bytes + state[1]).value]
    };
    b.expr(b.repeat_while(&start, |state| b.expr(state[0]).differs(0).value, add)[1])
}

/// Releases the arenas of the threads and steps that worked for this one.
pub fn release_children(caller: Caller) {
    each_node(caller.arena.at(CHILDREN).load(Type::Ptr), |child| {
        Caller { arena: child.at(PAYLOAD), ..caller }.call(Support::Release, &[], &[]);
        child.builder.emit(Op::Free(Heap::Malloc), &[child.value], &[]);
    });
}
