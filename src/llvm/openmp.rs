//! Rewrites OpenMP's runtime calls and atomics, in a copy, to the few operations that differentiation knows: a call that
//! a team makes, a barrier, and a section that one thread runs at a time.
//!
//! The calls that hand out work stay as they are. Their results are taped, so each thread later reverses what it ran.

use super::{Copies, Emitter, FUNCTION, Opcode, Ty, Val};
use crate::ir::{Callee, Effects, IntTest, Op, Precision, Routine, Set, Team, Type};
use crate::library::KnownEffects;
use crate::library::is_listed;

/// Labels a function that a new team runs. Its first parameter says whether the team may have several threads.
pub const TEAM: &str = "ferrozyme_team";

pub fn adapt(copy: Val, copies: &mut Copies) {
    if ["__kmpc_global_thread_num", "__kmpc_fork_call", "__kmpc_barrier", "__kmpc_for_static_fini"]
        .iter()
        .all(|name| copy.module().function(name).is_none())
    {
        return;
    }
    for call in copy.instructions() {
        let name = call.callee().map(Val::name).unwrap_or_default();
        let Some(name) = name.strip_prefix("__kmpc_") else { continue };
        let replace = |steps: &[Team]| {
            steps.iter().for_each(|&step| emit(call, step));
            call.erase();
        };
        match name {
            "fork_call" | "fork_call_if" => copies.scratch.extend(fork(call, name.ends_with("if"))),
            "barrier" => replace(&[Team::Share, Team::Barrier]),
            "serialized_parallel" => replace(&[Team::Withdraw]),
            "end_serialized_parallel" => replace(&[Team::Rejoin]),
            "copyprivate" => copies.scratch.push(broadcast(call)),
            "critical" | "critical_with_hint" => emit(call, Team::Enter),
            "end_critical" => emit(call.next(), Team::Leave),
            // One means that this thread adds its part to the shared variables itself.
            "reduce" | "reduce_nowait" => {
                call.replace_with(call.ty().int(1));
                replace(&[Team::Enter]);
            }
            "end_reduce" => replace(&[Team::Leave, Team::Barrier]),
            "end_reduce_nowait" => replace(&[Team::Leave]),
            "single" | "dispatch_init_4" | "dispatch_init_4u" | "dispatch_init_8" | "dispatch_init_8u" => {
                emit(call, Team::Share)
            }
            _ if name.starts_with("for_static_init") => emit(call, Team::Share),
            _ => {}
        }
    }
    // Enough steps to get from a bound to the loop's variable.
    sign_counters(copy, 5);
    guard_atomics(copy);
}

/// Tidying adds a shared loop's start to its lower bound ahead of the loop, and forgets that neither sum wraps.
pub fn finish(copy: Val) {
    sign_counters(copy, 2);
}

/// The construct that a call of `callee` stands for, if we cannot reverse it. Even a lock on nothing active may be what
/// orders the threads.
pub fn unsupported(callee: Val) -> Option<&'static str> {
    const CONSTRUCTS: [(&str, &str); 8] = [
        ("__kmpc_omp_task* __kmpc_task* __kmpc_end_taskgroup", "task construct"),
        ("__kmpc_ordered __kmpc_end_ordered __kmpc_doacross* __kmpc_dispatch_fini*", "ordered construct"),
        ("omp_set_lock* omp_set_nest_lock* omp_test_lock* omp_test_nest_lock*", "lock routine"),
        ("__kmpc_threadprivate*", "threadprivate directive"),
        ("__kmpc_cancel*", "cancel construct"),
        ("__kmpc_fork_teams __kmpc_push_num_teams* __kmpc_dist*", "teams construct"),
        ("__tgt_*", "target construct"),
        ("__kmpc_*", "runtime routine for this construct"),
    ];
    let symbol = (callee.is_function() && !callee.has_body()).then(|| callee.name())?;
    let (_, construct) = CONSTRUCTS.iter().find(|(names, _)| is_listed(names, &symbol))?;
    Effects::of_library(&Callee::Named { symbol, shown: String::new() }).is_none().then_some(construct)
}

fn emit(before: Val, step: Team) {
    let (out, module) = (Emitter::before(before), before.function().module());
    let result = module.tuple(if matches!(step, Team::Enter | Team::Leave) { &[Type::INDEX] } else { &[] });
    out.call_named(&format!("{}{:?}.{result}", Routine::PLACEHOLDER, Op::Runtime(Routine::Team(step))), &[], result);
}

/// Replaces a fork with a call of a new function that is labelled as a team's, and returns that.
fn fork(call: Val, has_condition: bool) -> Option<Val> {
    let (module, out, args) = (call.function().module(), Emitter::before(call), call.arguments());
    let outlined = Some(args[2].stripped()).filter(|it| it.has_body())?;
    let is_parallel = if has_condition { args[3] } else { module.ty(Type::I32).int(1) };
    let shared =
        args[3 + usize::from(has_condition)..].iter().take(outlined.params().len() - 2).map(|&arg| unpadded(arg));
    let args: Vec<Val> = [is_parallel].into_iter().chain(shared).collect();
    let types: Vec<_> = args.iter().map(|arg| arg.ty()).collect();
    let team = module
        .add_function(&format!("{}.ferrozyme", call.function().name()), module.tuple(&[]).returning(&types, false));
    team.set_label(TEAM, "");
    team.add_attribute(FUNCTION, "nounwind", 0);
    out.call(team, &args);

    let out = Emitter::start(team, outlined);
    let [thread, zero] = [(); 2].map(|()| out.temporary(module.ty(Type::I32)));
    out.store(thread, out.call_named("__kmpc_global_thread_num", &[call.operand(0)], module.ty(Type::I32)));
    let padded = |(param, wanted): (Val, &Val)| {
        if param.ty() == wanted.ty() { param } else { out.resize(param, wanted.ty(), false) }
    };
    let shared: Vec<Val> = team.params().into_iter().skip(1).zip(&outlined.params()[2..]).map(padded).collect();
    out.call(outlined, &[&[thread, zero], &shared[..]].concat());
    out.finish(&[]);
    call.erase();
    Some(team)
}

/// clang hands a `float` to a team in the lower half of a word, where it could not have a derivative.
fn unpadded(arg: Val) -> Val {
    let stores_float =
        |user: Val| user.is(Opcode::LLVMStore) && user.operand(0).ty().scalar() == Some(Type::Float(Precision::Single));
    match arg.opcode() {
        _ if arg.ty().scalar() != Some(Type::INDEX) => arg,
        Some(Opcode::LLVMZExt) => arg.operand(0),
        Some(Opcode::LLVMLoad)
            if arg.operand(0).is(Opcode::LLVMAlloca) && arg.operand(0).users().into_iter().any(stores_float) =>
        {
            Emitter::before(arg).load(arg.function().module().ty(Type::I32), arg.operand(0))
        }
        _ => arg,
    }
}

/// Replaces the call that copies one thread's variables to the others, and returns the function that copies.
///
/// The analysis must see where the pointers go, so each thread posts its own in a table, under a number that no thread of
/// another team has. The runtime then only tells the threads whose to take.
fn broadcast(call: Val) -> Val {
    const SLOTS: i64 = 1 << 12;
    let (model, module) = (call.function(), call.function().module());
    let [pointer, number, index] = [Type::Ptr, Type::I32, Type::INDEX].map(|ty| module.ty(ty));
    let define = |types: &[Ty]| {
        let function = module.add_function("ferrozyme.copyprivate", module.tuple(&[]).returning(types, false));
        function.add_attribute(FUNCTION, "nounwind", 0);
        (function, Emitter::start(function, model), function.params())
    };
    let (copy_number, out, params) = define(&[pointer; 2]);
    out.store(params[0], out.load(number, params[1]));
    out.finish(&[]);

    let (take, out, params) = define(&[pointer, pointer, number]);
    let (is_other, done) = (out.new_block(), out.new_block());
    out.branch(out.compare(IntTest::EQUAL, params[2], number.int(0)), is_other, done);
    out.enter(is_other);
    out.call(call.operand(4), &params[..2]);
    out.jump(done);
    out.enter(done);
    out.finish(&[]);

    let (out, args) = (Emitter::before(call), call.arguments());
    let (table, source) =
        (module.add_variable("ferrozyme.posted", pointer.array(SLOTS as usize).zero()), out.temporary(number));
    let slot = |thread: Val| {
        let slot = out.binary(Opcode::LLVMAnd, out.resize(thread, index, false), index.int((SLOTS - 1).into()));
        out.offset(table, out.binary(Opcode::LLVMMul, slot, index.int(8)))
    };
    out.store(slot(args[1]), args[3]);
    out.store(source, args[1]);
    out.call(call.callee().expect("it has a name"), &[args[0], args[1], index.int(4), source, copy_number, args[5]]);
    emit(call, Team::Barrier);
    out.call(take, &[args[3], out.load(pointer, slot(out.load(number, source))), args[5]]);
    emit(call, Team::Barrier);
    call.erase();
    take
}

/// flang counts a shared loop in unsigned numbers that may wrap, though they never do, and that hides its subscripts.
fn sign_counters(copy: Val, steps: usize) {
    let name = copy.name();
    if !name.starts_with("_Q") && !name.contains("_.") {
        return;
    }
    let starts = [("__kmpc_for_static_init", 4), ("__kmpc_dispatch_next", 3)];
    let bounds_of = |call: Val| {
        starts.iter().find(|it| call.is_call_of(it.0)).map(|it| [it.1, it.1 + 1].map(|at| call.operand(at)))
    };
    let bounds = copy.instructions().into_iter().filter_map(bounds_of).flatten().flat_map(Val::users);
    let (mut front, mut seen): (Vec<Val>, Set<Val>) =
        (bounds.filter(|it| it.is(Opcode::LLVMLoad)).collect(), Set::default());
    for _ in 0..steps {
        let users: Vec<Val> = front.drain(..).flat_map(Val::users).filter(|&user| seen.insert(user)).collect();
        for user in users {
            match user.opcode() {
                Some(Opcode::LLVMAdd | Opcode::LLVMSub | Opcode::LLVMMul) => front.push(user.without_signed_wrap()),
                Some(Opcode::LLVMPHI) => front.push(user),
                Some(Opcode::LLVMICmp) if user.int_test() == IntTest::BELOW => {
                    user.replace_with(Emitter::before(user).compare(IntTest::LESS, user.operand(0), user.operand(1)));
                }
                _ => {}
            }
        }
    }
}

/// Puts each atomic operation in a section, where it can be plain.
fn guard_atomics(copy: Val) {
    let mut atomics: Vec<Val> = copy.instructions().into_iter().filter(|it| it.is_openmp_atomic()).collect();
    let exchanges: Vec<Val> = atomics.extract_if(.., |it| it.is(Opcode::LLVMAtomicCmpXchg)).collect();
    for exchange in exchanges {
        // The section starts at the load ahead of the retry loop, as equal values can have different derivatives.
        let is_start = |load: &Val| {
            load.is(Opcode::LLVMLoad)
                && load.operand(0) == exchange.operand(0)
                && load.block().successors() == [exchange.block()]
        };
        if let Some(load) = atomics.iter().rposition(is_start).map(|index| atomics.remove(index)) {
            emit(load, Team::Enter);
            emit(exchange.next(), Team::Leave);
            load.make_plain();
            exchange.make_plain();
        }
    }
    for &atomic in &atomics {
        emit(atomic, Team::Enter);
        emit(atomic.next(), Team::Leave);
        atomic.make_plain();
    }
}
