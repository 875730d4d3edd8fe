//! The state of a time loop: the memory that its steps turn out to touch, and snapshots of that.
//!
//! Each object has one range, which grows. What a range gains is first copied to a *piece*, since no step has changed
//! it yet: that completes the snapshots that were taken before.

use super::arena::{self, copy_back};
use super::checkpoints::{COUNT, SNAPSHOTS, SPARE, STATE};
use super::sparse::{self, TABLE_BYTES};
use super::{Caller, Support};
use crate::ir::*;

// Further fields of the checkpoints.
const OBJECTS: i64 = STATE;
const PIECES: i64 = OBJECTS + 8;
/// The size of a snapshot.
pub const OBJECT_BYTES: i64 = PIECES + 8;
/// The objects by base, and the one that each site touched last.
const TABLE: i64 = OBJECT_BYTES + 8;
const RECENT: i64 = TABLE + TABLE_BYTES;
const SITES: i64 = 1 << 10;
pub const BYTES: i64 = RECENT + 8 * SITES - STATE;

// The fields of an object, a piece or a part of a snapshot, after the pointer to the next.
const START: i64 = 8;
const END: i64 = 16;
const DATA: i64 = 24;
const IS_SHARED: i64 = DATA;

// The fields of a snapshot, after the pointer to the next.
pub const STEP: i64 = 8;
const CAPACITY: i64 = 16;
const LAST_PIECE: i64 = 24;
const PARTS: i64 = 32;
const HEADER_BYTES: i64 = 40;

fn address(pointer: Expr) -> Expr {
    pointer.cast(Cast::Bits, Type::INDEX)
}

/// The start of the range of a node, and its size.
fn range(node: Expr) -> (Expr, Expr) {
    let start = node.at(START).load(Type::Ptr);
    (start, address(node.at(END).load(Type::Ptr)) - address(start))
}

/// Makes `node` a copy of a range.
fn fill<'a>(node: Expr<'a>, start: Expr<'a>, bytes: Expr<'a>) {
    node.at(START).store(start);
    node.at(END).store(start.at(bytes));
    node.builder.emit(Op::Copy, &[node.at(DATA).value, start.value, bytes.value], &[]);
}

pub fn touch<'a>(own: Caller<'a>, args: &[Expr<'a>]) -> Vec<Value> {
    let (b, recent) = (own.arena.builder, own.arena.at(RECENT).at((args[0] & (SITES - 1)) * 8));
    let object = recent.load(Type::Ptr);
    let is_beyond = || {
        vec![(args[2].less(object.at(START).load(Type::Ptr)) | args[3].greater(object.at(END).load(Type::Ptr))).value]
    };
    let is_new = b.expr(b.either(object.equals(0).value, || vec![b.bool(true)], is_beyond)[0]);
    (is_new & args[2].less(args[3]))
        .then(|| recent.store(b.expr(own.checkpoint(Checkpoint::Extend, &args[1..], &[Type::Ptr])[0])));
    Vec::new()
}

pub fn extend<'a>(own: Caller<'a>, args: &[Expr<'a>]) -> Vec<Value> {
    let (start, end) = (args[1], args[2]);
    let object = sparse::find(own.root(), own.arena.at(TABLE), address(args[0]), || address(start).like(IS_SHARED + 8));
    let grow = |bytes: Expr<'a>| own.arena.at(OBJECT_BYTES).store(own.number(OBJECT_BYTES) + bytes);
    object.at(START).load(Type::Ptr).equals(0).then(|| {
        [START, END].into_iter().for_each(|field| object.at(field).store(start));
        push_node(own.arena.at(OBJECTS), object);
        grow(address(start).like(DATA + 8));
    });
    (!args[3]).then(|| object.at(IS_SHARED).store(address(start).like(1)));
    let (old_start, old_end) = (object.at(START).load(Type::Ptr), object.at(END).load(Type::Ptr));
    for (from, to, field, edge) in [(start, old_start, START, start), (old_end, end, END, end)] {
        let bytes = address(to) - address(from);
        bytes.greater(0).then(|| {
            let piece = own.root().allocate(bytes + DATA);
            fill(piece, from, bytes);
            push_node(own.arena.at(PIECES), piece);
            object.at(field).store(edge);
            grow(bytes);
        });
    }
    vec![object.value]
}

pub fn save<'a>(own: Caller<'a>, _: &[Expr<'a>]) -> Vec<Value> {
    let (b, needed) = (own.arena.builder, own.number(OBJECT_BYTES) + HEADER_BYTES);
    let create = || {
        // A state that grows a little with each step still fits next time.
        let capacity = needed + needed / 32;
        let snapshot = b.expr(b.allocate(Storage::Heap(Heap::Malloc), capacity.value));
        require_memory(snapshot, capacity.value);
        snapshot.at(CAPACITY).store(capacity);
        vec![snapshot.value]
    };
    let reuse = || {
        let spare = arena::pop(own.arena.at(SPARE));
        let replace = || {
            arena::free(spare);
            create()
        };
        b.either(spare.at(CAPACITY).load(Type::INDEX).less(needed).value, replace, || vec![spare.value])
    };
    let snapshot = b.expr(b.either(own.pointer(SPARE).equals(0).value, create, reuse)[0]);
    snapshot.at(STEP).store(own.now());
    snapshot.at(LAST_PIECE).store(own.pointer(PIECES));
    snapshot.at(PARTS).store(snapshot.like(0));
    let has_more = |state: &[Value]| b.expr(state[0]).differs(0).value;
    b.repeat_while(&[own.pointer(OBJECTS).value, snapshot.at(HEADER_BYTES).value], has_more, |state| {
        let (part, (start, bytes)) = (b.expr(state[1]), range(b.expr(state[0])));
        fill(part, start, bytes);
        push_node(snapshot.at(PARTS), part);
        vec![b.load(Type::Ptr, state[0]), part.at((bytes + (DATA + 7)) & -8).value]
    });
    push_node(own.arena.at(SNAPSHOTS), snapshot);
    own.arena.at(COUNT).store(own.number(COUNT) + 1);
    Vec::new()
}

/// The pieces go from the newest to the oldest, as objects may overlap and the oldest copy is the unchanged one.
pub fn restore<'a>(own: Caller<'a>, snapshot: Expr<'a>) {
    let (b, last) = (snapshot.builder, snapshot.at(LAST_PIECE).load(Type::Ptr));
    let put_back = |node: Expr<'a>| copy_back(range(node).0, node.at(DATA), range(node).1);
    b.repeat_while(
        &[own.pointer(PIECES).value],
        |piece| last.differs(piece[0]).value,
        |piece| {
            put_back(b.expr(piece[0]));
            vec![b.load(Type::Ptr, piece[0])]
        },
    );
    each_node(snapshot.at(PARTS).load(Type::Ptr), put_back);
}

/// Has the caller's memory get back what it holds now, when the hook call ends.
pub fn keep_final(own: Caller) {
    each_node(own.pointer(OBJECTS), |object| {
        let request =
            || _ = own.root().call(Support::RestoreLater, &[range(object).0.value, range(object).1.value], &[]);
        object.at(IS_SHARED).load(Type::INDEX).differs(0).then(request);
    });
}
