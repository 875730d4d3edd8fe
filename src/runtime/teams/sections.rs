//! How the threads of a team keep out of each other's way.
//!
//! They take a numbered ticket for each section that they enter, and a second sweep admits them by those numbers.

use super::{ADDITIONS, TICKETS, TURN, context, query};
use crate::ir::*;
use crate::runtime::arena::{DEPTH, TEAM, TICKET};
use crate::runtime::locks::{locked, set_lock, spin};
use crate::runtime::{Body, Caller};

/// The ticket of a section inside another, or outside any team.
const NO_TICKET: i64 = -1;

const SECTION_LOCK: &str = "ferrozyme.section";
const ADDITION_LOCK: &str = "ferrozyme.addition";

/// The parameters and the body of the support function for a step.
pub(in crate::runtime) fn definition(step: Team) -> (&'static [Type], Body) {
    match step {
        Team::Share => (&[], share),
        Team::Barrier => (&[], |caller, _| tell(caller, "__kmpc_barrier")),
        Team::Withdraw => (&[], |caller, _| tell(caller, "__kmpc_serialized_parallel")),
        Team::Rejoin => (&[], |caller, _| tell(caller, "__kmpc_end_serialized_parallel")),
        Team::Queue => (&[Type::INDEX], |caller, args| queue(caller, TICKETS, args[0])),
        Team::QueueToAdd => (&[Type::INDEX], |caller, args| queue(caller, ADDITIONS, args[0])),
        Team::StartAdding => (&[], start_adding),
        Team::FinishAdding => (&[], finish_adding),
        Team::Enter => (&[], enter),
        Team::Leave => (&[], leave),
        Team::Await => (&[Type::INDEX, Type::BOOL], wait_for_turn),
        Team::Pass => (&[Type::INDEX, Type::BOOL], pass),
        Team::Claim => (&[Type::Ptr], claim),
        Team::Unclaim => (&[Type::Ptr], unclaim),
    }
}

/// Calls a routine of libomp that takes nothing but the context.
fn tell(caller: Caller, name: &'static str) -> Vec<Value> {
    caller.arena.builder.call(name, &context(caller.arena.builder), &[]);
    Vec::new()
}

fn queue<'a>(caller: Caller<'a>, counter: i64, ticket: Expr<'a>) -> Vec<Value> {
    let (b, next) = (caller.arena.builder, caller.arena.at(TEAM).load(Type::Ptr).at(counter));
    ticket.differs(NO_TICKET).then(|| spin(b, || locked(b, || next.load(Type::INDEX).differs(ticket).value)));
    Vec::new()
}

/// The next ticket of a counter of the thread's team. The caller holds the lock for that counter.
fn take_ticket(caller: Caller, counter: i64) -> Value {
    let (b, team) = (caller.arena.builder, caller.arena.at(TEAM).load(Type::Ptr));
    let take = || {
        let ticket = team.at(counter).load(Type::INDEX);
        team.at(counter).store(ticket + 1);
        vec![ticket.value]
    };
    b.either(team.differs(0).value, take, || vec![b.index(NO_TICKET)])[0]
}

fn start_adding<'a>(caller: Caller<'a>, _: &[Expr<'a>]) -> Vec<Value> {
    let b = caller.arena.builder;
    spin(b, || set_lock(b, ADDITION_LOCK, true).differs(0).value);
    Vec::new()
}

fn finish_adding<'a>(caller: Caller<'a>, _: &[Expr<'a>]) -> Vec<Value> {
    let ticket = take_ticket(caller, ADDITIONS);
    set_lock(caller.arena.builder, ADDITION_LOCK, false);
    vec![ticket]
}

fn share<'a>(caller: Caller<'a>, _: &[Expr<'a>]) -> Vec<Value> {
    const MESSAGE: &str = "ferrozyme: a reverse hook shares work with the threads of a parallel region around it. Move \
                           that region into the differentiated procedure\n";
    let b = caller.arena.builder;
    let check = || query(b, "omp_get_num_threads").greater(1).then(|| b.stop(MESSAGE, &[]));
    caller.arena.at(TEAM).load(Type::Ptr).equals(0).then(check);
    Vec::new()
}

fn enter<'a>(caller: Caller<'a>, _: &[Expr<'a>]) -> Vec<Value> {
    let (arena, b) = (caller.arena, caller.arena.builder);
    let depth = arena.at(DEPTH).load(Type::INDEX);
    arena.at(DEPTH).store(depth + 1);
    depth.equals(0).then(|| {
        spin(b, || set_lock(b, SECTION_LOCK, true).differs(0).value);
        arena.at(TICKET).store(b.expr(take_ticket(caller, TICKETS)));
    });
    vec![arena.at(TICKET).load(Type::INDEX).only_if(depth.equals(0), NO_TICKET).value]
}

fn leave<'a>(caller: Caller<'a>, _: &[Expr<'a>]) -> Vec<Value> {
    let (arena, depth) = (caller.arena, caller.arena.at(DEPTH).load(Type::INDEX) - 1);
    arena.at(DEPTH).store(depth);
    depth.equals(0).then(|| _ = set_lock(arena.builder, SECTION_LOCK, false));
    vec![arena.at(TICKET).load(Type::INDEX).only_if(depth.equals(0), NO_TICKET).value]
}

/// Calls `act` with the address of the team's turn, and the turn of a ticket.
fn with_turn<'a>(caller: Caller<'a>, args: &[Expr<'a>], act: impl FnOnce(Expr<'a>, Expr<'a>)) -> Vec<Value> {
    args[0].differs(NO_TICKET).then(|| {
        let team = caller.arena.at(TEAM).load(Type::Ptr);
        act(team.at(TURN), args[0].only_if(args[1], team.at(TICKETS).load(Type::INDEX) - 1 - args[0]));
    });
    Vec::new()
}

fn wait_for_turn<'a>(caller: Caller<'a>, args: &[Expr<'a>]) -> Vec<Value> {
    let b = caller.arena.builder;
    with_turn(caller, args, |current, own| spin(b, || locked(b, || current.load(Type::INDEX).differs(own).value)))
}

fn pass<'a>(caller: Caller<'a>, args: &[Expr<'a>]) -> Vec<Value> {
    with_turn(caller, args, |current, own| locked(own.builder, || current.store(own + 1)))
}

/// The claims of all threads are in one list.
fn claims<'a>(b: &'a Builder<'a>) -> Expr<'a> {
    b.expr(b.constant(Type::Ptr, Constant::Static("ferrozyme.claims", 8)))
}

fn claim<'a>(_: Caller<'a>, args: &[Expr<'a>]) -> Vec<Value> {
    let (own, b) = (args[0], args[0].builder);
    let count = |claim: Expr<'a>| claim.at(claim_field(0)).load(Type::INDEX);
    let range = |claim: Expr<'a>, index: Value| {
        [1, 2].map(|end| claim.at(b.expr(index) * 16).at(claim_field(end)).load(Type::INDEX))
    };
    let meets = |other: Expr<'a>| {
        let is_mixed = count(own).equals(0).differs(count(other).equals(0));
        b.repeat(count(own).value, &[is_mixed.value], |mine, found| {
            b.repeat(count(other).value, found, |theirs, found| {
                let ([start, end], [other_start, other_end]) = (range(own, mine), range(other, theirs));
                vec![(start.less(other_end) & other_start.less(end) | found[0]).value]
            })
        })[0]
    };
    let is_blocked = || {
        let has_more = |state: &[Value]| (b.expr(state[0]).differs(0) & !b.expr(state[1])).value;
        let start = [claims(b).load(Type::Ptr).value, b.bool(false)];
        let is_met =
            b.repeat_while(&start, has_more, |state| vec![b.load(Type::Ptr, state[0]), meets(b.expr(state[0]))])[1];
        (!b.expr(is_met)).then(|| push_node(claims(b), own));
        is_met
    };
    spin(b, || locked(b, is_blocked));
    Vec::new()
}

fn unclaim<'a>(_: Caller<'a>, args: &[Expr<'a>]) -> Vec<Value> {
    let (own, b) = (args[0], args[0].builder);
    locked(b, || {
        let is_other = |link: &[Value]| b.expr(link[0]).load(Type::Ptr).differs(own).value;
        let link = b.repeat_while(&[claims(b).value], is_other, |link| vec![b.load(Type::Ptr, link[0])])[0];
        b.expr(link).store(own.load(Type::Ptr));
    });
    Vec::new()
}
