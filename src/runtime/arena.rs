//! A bump allocator over a list of chunks, which holds the tape of one hook call.
//!
//! Finished calls leave their chunks in a pool, so that the next call touches no new pages. The pool is a few slots
//! that are swapped atomically: threads share it without locks or thread-local variables.

use super::{Caller, Support};
use crate::ir::*;

// The fields of an arena.
const CURSOR: i64 = 0;
const END: i64 = 8;
const USED: i64 = 16;
const SPARE: i64 = 24;
const RESTORES: i64 = 32;
const FREES: i64 = 40;
/// The record of the root, between the halves of split mode.
pub const FRAME: i64 = 48;
/// For a thread: the record of its team, how many sections it is in, and the ticket of the outermost.
pub const TEAM: i64 = 56;
pub const DEPTH: i64 = 64;
pub const TICKET: i64 = 72;
/// The arenas of the threads of the teams that were forked from here.
pub const CHILDREN: i64 = 80;
/// The arena of the hook call, or null in that one.
pub const ROOT: i64 = 88;
pub const MAILBOX: i64 = 96;
/// The size of the chunks in use, the budget once it is known, and the size at which a time loop pauses.
const TOTAL: i64 = 120;
pub const BUDGET: i64 = 128;
pub const THRESHOLD: i64 = 136;
/// The table of snapshots that may be shared.
pub const COPIES: i64 = 144;
/// For a step and its threads: the checkpoints, and the last entry of the journal that was passed.
pub const CHECKPOINTS: i64 = 152;
pub const PASSED: i64 = 160;
/// Where the hook's shadows start.
pub const FENCES: i64 = 168;
/// Whether the step that is being reversed ran from a snapshot, so that the final values of all it writes are kept.
pub const IS_COVERED: i64 = 176;
pub const BYTES: i64 = 184;

// The fields of chunks and of deferred work, after the pointer to the next. A free has its function as its size.
const SIZE: i64 = 8;
const ADDRESS: i64 = 16;
const DATA: i64 = 24;

const SMALLEST_CHUNK: i64 = 1 << 16;
const LARGEST_CHUNK: i64 = 1 << 26;
const POOL_SLOTS: i64 = 8;
/// The most that one slot of the pool keeps.
const SLOT_BYTES: i64 = 1 << 30;

pub fn allocate<'a>(caller: Caller<'a>, args: &[Expr<'a>]) -> Vec<Value> {
    let (arena, bytes, alignment) = (caller.arena, args[0], args[1]);
    let room = bytes + alignment;
    let free = arena.at(END).load(Type::INDEX) - arena.at(CURSOR).load(Type::Ptr).cast(Cast::Bits, Type::INDEX);
    let is_full = arena.builder.test(IntTest::BELOW, free.value, room.value);
    arena.like(is_full).then(|| _ = caller.call(Support::Grow, &[room.value], &[]));
    let cursor = arena.at(CURSOR).load(Type::Ptr);
    let start = cursor.at(-cursor.cast(Cast::Bits, Type::INDEX) & (alignment - 1));
    arena.at(CURSOR).store(start.at(bytes));
    vec![start.value]
}

/// Starts a chunk with room for `args[0]` bytes.
pub fn grow<'a>(caller: Caller<'a>, args: &[Expr<'a>]) -> Vec<Value> {
    let (arena, b, needed) = (caller.arena, caller.arena.builder, args[0] + DATA);
    let last = arena.at(USED).load(Type::Ptr);
    (last.equals(0) & arena.at(SPARE).load(Type::Ptr).equals(0))
        .then(|| arena.at(SPARE).store(swap_with_pool(last, true)));
    let is_too_small = |_: &[Value]| {
        let spare = arena.at(SPARE).load(Type::Ptr);
        let check = || vec![spare.at(SIZE).load(Type::INDEX).less(needed).value];
        b.either(spare.differs(0).value, check, || vec![b.bool(false)])[0]
    };
    b.repeat_while(&[], is_too_small, |_| {
        free(pop(arena.at(SPARE)));
        Vec::new()
    });
    let create = || {
        let doubled = || vec![(last.at(SIZE).load(Type::INDEX) * 2).min(LARGEST_CHUNK).value];
        let size = needed.max(b.either(last.differs(0).value, doubled, || vec![b.index(SMALLEST_CHUNK)])[0]);
        let chunk = arena.like(b.allocate(Storage::Heap(Heap::Malloc), size.value));
        require_memory(chunk, size.value);
        chunk.at(SIZE).store(size);
        vec![chunk.value]
    };
    let has_spare = arena.at(SPARE).load(Type::Ptr).differs(0);
    let chunk = arena.like(b.either(has_spare.value, || vec![pop(arena.at(SPARE)).value], create)[0]);
    push_node(arena.at(USED), chunk);
    arena.at(TOTAL).store(arena.at(TOTAL).load(Type::INDEX) + chunk.at(SIZE).load(Type::INDEX));
    arena.at(CURSOR).store(chunk.at(DATA));
    arena.at(END).store(end_of(chunk));
    Vec::new()
}

pub fn root(arena: Expr) -> Expr {
    let root = arena.at(ROOT).load(Type::Ptr);
    root.only_if(root.differs(0), arena)
}

pub fn used_bytes(arena: Expr) -> Expr {
    let cursor = arena.at(CURSOR).load(Type::Ptr).cast(Cast::Bits, Type::INDEX);
    arena.at(TOTAL).load(Type::INDEX) - (arena.at(END).load(Type::INDEX) - cursor)
}

/// Memory that has not changed is not written, as it may be read-only.
pub fn copy_back(target: Expr, source: Expr, bytes: Expr) {
    let (b, args) = (target.builder, [target.value, source.value, bytes.value]);
    b.call("memcmp", &args, &[Type::I32])[0].differs(0).then(|| _ = b.emit(Op::Copy, &args, &[]));
}

fn end_of(chunk: Expr) -> Expr {
    chunk.cast(Cast::Bits, Type::INDEX) + chunk.at(SIZE).load(Type::INDEX)
}

/// The mark is always inside a chunk.
pub fn mark<'a>(caller: Caller<'a>, _: &[Expr<'a>]) -> Vec<Value> {
    vec![caller.allocate(caller.arena.like(caller.arena.builder.index(0))).value]
}

pub fn rewind<'a>(caller: Caller<'a>, args: &[Expr<'a>]) -> Vec<Value> {
    let (arena, b, mark) = (caller.arena, caller.arena.builder, args[0].cast(Cast::Bits, Type::INDEX));
    let is_later = |_: &[Value]| {
        (mark.less(arena.at(USED).load(Type::Ptr).cast(Cast::Bits, Type::INDEX))
            | mark.greater(arena.at(END).load(Type::INDEX)))
        .value
    };
    b.repeat_while(&[], is_later, |_| {
        let chunk = pop(arena.at(USED));
        push_node(arena.at(SPARE), chunk);
        arena.at(TOTAL).store(arena.at(TOTAL).load(Type::INDEX) - chunk.at(SIZE).load(Type::INDEX));
        arena.at(END).store(end_of(arena.at(USED).load(Type::Ptr)));
        Vec::new()
    });
    arena.at(CURSOR).store(args[0]);
    arena.at(COPIES).store(args[0].like(0));
    Vec::new()
}

/// Does the deferred work, and hands the chunks to the pool in the order in which they were used.
pub fn release<'a>(caller: Caller<'a>, _: &[Expr<'a>]) -> Vec<Value> {
    let (arena, b) = (caller.arena, caller.arena.builder);
    each_node(arena.at(RESTORES).load(Type::Ptr), |entry| {
        copy_back(entry.at(ADDRESS).load(Type::Ptr), entry.at(DATA), entry.at(SIZE).load(Type::INDEX));
    });
    super::teams::release_children(caller);
    each_node(arena.at(FREES).load(Type::Ptr), |entry| {
        b.emit(Op::Apply, &[SIZE, ADDRESS].map(|field| entry.at(field).load(Type::Ptr).value), &[]);
    });
    each_node(arena.at(USED).load(Type::Ptr), |chunk| push_node(arena.at(SPARE), chunk));

    let is_kept = |state: &[Value]| {
        let (chunk, total) = (arena.like(state[0]).load(Type::Ptr), arena.like(state[1]));
        let check = || vec![(total + chunk.at(SIZE).load(Type::INDEX)).less(SLOT_BYTES).value];
        b.either(chunk.differs(0).value, check, || vec![b.bool(false)])[0]
    };
    let last_link = b.repeat_while(&[arena.at(SPARE).value, b.index(0)], is_kept, |state| {
        let chunk = arena.like(state[0]).load(Type::Ptr);
        vec![chunk.value, (chunk.at(SIZE).load(Type::INDEX) + state[1]).value]
    })[0];
    each_node(arena.like(last_link).load(Type::Ptr), free);
    arena.like(last_link).store(arena.like(0));
    let kept = arena.at(SPARE).load(Type::Ptr);
    kept.differs(0).then(|| each_node(swap_with_pool(kept, false), free));
    Vec::new()
}

pub fn free_later<'a>(caller: Caller<'a>, args: &[Expr<'a>]) -> Vec<Value> {
    defer(caller, FREES, args, args[0].like(args[0].builder.index(0)));
    Vec::new()
}

pub fn restore_later<'a>(caller: Caller<'a>, args: &[Expr<'a>]) -> Vec<Value> {
    /// Buffers that take turns ask again at every step, so a large request is compared with the last few.
    const LOOKS: i64 = 8;
    const FEWEST_BYTES: i64 = 256;
    let b = caller.arena.builder;
    let looks = args[1].like(0).only_if(args[1].less(FEWEST_BYTES), LOOKS);
    let goes_on = |state: &[Value]| (b.expr(state[0]).differs(0) & b.expr(state[1]).greater(0) & state[2]).value;
    let start = [caller.pointer(RESTORES).value, looks.value, caller.number(IS_COVERED).equals(0).value];
    let is_needed = b.repeat_while(&start, goes_on, |state| {
        let entry = b.expr(state[0]);
        let differs =
            entry.at(ADDRESS).load(Type::Ptr).differs(args[0]) | entry.at(SIZE).load(Type::INDEX).less(args[1]);
        vec![entry.load(Type::Ptr).value, (b.expr(state[1]) - 1).value, differs.value]
    })[2];
    b.expr(is_needed).then(|| {
        let entry = defer(caller, RESTORES, args, args[1]);
        entry.builder.emit(Op::Copy, &[entry.at(DATA).value, args[0].value, args[1].value], &[]);
    });
    Vec::new()
}

fn defer<'a>(caller: Caller<'a>, list: i64, args: &[Expr], data_bytes: Expr) -> Expr<'a> {
    let entry = caller.allocate(data_bytes + DATA);
    entry.at(ADDRESS).store(args[0]);
    entry.at(SIZE).store(args[1]);
    push_node(caller.arena.at(list), entry);
    entry
}

pub fn free(chunk: Expr) {
    chunk.builder.emit(Op::Free(Heap::Malloc), &[chunk.value], &[]);
}

pub fn pop(head: Expr) -> Expr {
    let chunk = head.load(Type::Ptr);
    head.store(chunk.load(Type::Ptr));
    chunk
}

/// Swaps `list` with one slot after another, until what is in hand is a list (to take one) or nothing (to give one).
fn swap_with_pool(list: Expr, wants_list: bool) -> Expr {
    let b = list.builder;
    let pool = list.like(b.constant(Type::Ptr, Constant::Static("ferrozyme.pool", POOL_SLOTS as u32 * 8)));
    let goes_on = |state: &[Value]| {
        let is_empty = list.like(state[0]).equals(0);
        ((if wants_list { is_empty } else { !is_empty }) & list.like(state[1]).less(POOL_SLOTS)).value
    };
    let swap = |state: &[Value]| {
        let slot = list.like(state[1]);
        vec![b.emit(Op::Exchange, &[pool.at(slot * 8).value, state[0]], &[Type::Ptr])[0], (slot + 1).value]
    };
    list.like(b.repeat_while(&[list.value, b.index(0)], goes_on, swap)[0])
}
