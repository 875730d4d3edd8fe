//! The state of a time loop: the memory that its steps turn out to touch, and snapshots of that.
//!
//! Each object has one range, which grows. What a range gains is first copied to a *piece*, since no step has changed
//! it yet: that completes the snapshots that were taken before.

use super::arena::{self, CHECKPOINTS, FENCES, copy_back};
use super::checkpoints::{COUNT, IS_OPTIONAL, IS_UNFIT, SNAPSHOTS, SPARE, STATE};
use super::sparse::{self, TABLE_BYTES};
use super::{Caller, Support, locks};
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
/// Whether the caller sees it.
const IS_SHARED: i64 = 24;
const DATA: i64 = 32;
/// The most that a part takes besides its data.
const PART_BYTES: i64 = DATA + 8;

// An object has these in place of data: the range of steps at whose start it exists.
const FIRST_STEP: i64 = 32;
const END_STEP: i64 = 40;

// The fields of a fence, after the pointer to the next.
const PRIMAL: i64 = 8;
const SHADOW: i64 = 16;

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

/// Makes `node` a copy of a range of `object`.
fn fill<'a>(node: Expr<'a>, object: Expr<'a>, start: Expr<'a>, bytes: Expr<'a>) {
    node.at(IS_SHARED).store(object.at(IS_SHARED).load(Type::INDEX));
    node.at(START).store(start);
    node.at(END).store(start.at(bytes));
    node.builder.emit(Op::Copy, &[node.at(DATA).value, start.value, bytes.value], &[]);
}

/// Threads need no lock to look, as a range only grows, and does so after its piece is copied.
pub fn touch<'a>(caller: Caller<'a>, args: &[Expr<'a>]) -> Vec<Value> {
    let own = Caller { arena: caller.pointer(CHECKPOINTS), ..caller };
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

pub fn fence<'a>(root: Caller<'a>, args: &[Expr<'a>]) -> Vec<Value> {
    args[0].differs(args[1]).then(|| {
        let fence = root.allocate(address(args[0]).like(SHADOW + 8));
        fence.at(PRIMAL).store(args[0]);
        fence.at(SHADOW).store(args[1]);
        push_node(root.arena.at(FENCES), fence);
    });
    Vec::new()
}

/// Calls `act` under the lock, with the checkpoints and the object of `base` that `start` is in.
///
/// A struct or a COMMON block may have a shadow between two parts of the state, which then become two objects.
fn with_object<'a>(
    caller: Caller<'a>,
    base: Expr<'a>,
    start: Expr<'a>,
    act: impl FnOnce(Caller<'a>, Expr<'a>),
) -> Value {
    /// No address has these bits.
    const ZONE: i64 = 1 << 52;
    let (own, b) = (Caller { arena: caller.pointer(CHECKPOINTS), ..caller }, base.builder);
    let count = |state: &[Value]| {
        let (fence, key) = (b.expr(state[0]), b.expr(state[1]));
        vec![fence.load(Type::Ptr).value, key.only_if(start.less(fence.at(SHADOW).load(Type::Ptr)), key + ZONE).value]
    };
    let has_more = |state: &[Value]| b.expr(state[0]).differs(0).value;
    let key = b.expr(b.repeat_while(&[own.root().pointer(FENCES).value, address(base).value], has_more, count)[1]);
    locks::locked(b, || {
        let object = sparse::find(own.root(), own.arena.at(TABLE), key, || key.like(END_STEP + 8));
        act(own, object);
        object.value
    })
}

fn grow(own: Caller, bytes: Expr) {
    own.arena.at(OBJECT_BYTES).store(own.number(OBJECT_BYTES) + bytes);
}

/// Makes sure that an object is in the list, if need be with an empty range at `start`.
fn enlist(own: Caller, object: Expr, start: Expr, is_private: Expr) {
    object.at(START).load(Type::Ptr).equals(0).then(|| {
        [START, END].into_iter().for_each(|field| object.at(field).store(start));
        object.at(END_STEP).store(address(start).like(i64::MAX));
        push_node(own.arena.at(OBJECTS), object);
        grow(own, address(start).like(PART_BYTES));
    });
    (!is_private).then(|| object.at(IS_SHARED).store(address(start).like(1)));
}

pub fn adopt<'a>(caller: Caller<'a>, args: &[Expr<'a>]) -> Vec<Value> {
    with_object(caller, args[0], args[0], |own, object| {
        (args[0].differs(0) & object.at(START).load(Type::Ptr).equals(0)).then(|| {
            enlist(own, object, args[0], args[2]);
            object.at(END).store(args[0].at(args[1]));
            object.at(FIRST_STEP).store(own.now() + 1);
            grow(own, args[1]);
        });
    });
    Vec::new()
}

pub fn retire<'a>(caller: Caller<'a>, args: &[Expr<'a>]) -> Vec<Value> {
    with_object(caller, args[0], args[0], |own, object| {
        object.at(END_STEP).load(Type::INDEX).equals(i64::MAX).then(|| {
            object.at(END_STEP).store(own.now() + 1);
            grow(own, -(range(object).1 + PART_BYTES));
        });
    });
    Vec::new()
}

/// Calls `visit` with each object that exists as the next step starts, and with what it returned for the one before.
fn fold_objects<'a>(own: Caller<'a>, start: Expr<'a>, visit: impl FnOnce(Expr<'a>, Expr<'a>) -> Expr<'a>) -> Expr<'a> {
    let (b, now) = (start.builder, own.now());
    let next = |state: &[Value]| {
        let object = b.expr(state[0]);
        let exists =
            !now.less(object.at(FIRST_STEP).load(Type::INDEX)) & now.less(object.at(END_STEP).load(Type::INDEX));
        let visited = b.either(exists.value, || vec![visit(object, b.expr(state[1])).value], || vec![state[1]]);
        vec![object.load(Type::Ptr).value, visited[0]]
    };
    b.expr(
        b.repeat_while(&[own.pointer(OBJECTS).value, start.value], |state| b.expr(state[0]).differs(0).value, next)[1],
    )
}

pub fn extend<'a>(caller: Caller<'a>, args: &[Expr<'a>]) -> Vec<Value> {
    vec![with_object(caller, args[0], args[1], |own, object| {
        enlist(own, object, args[1], args[3]);
        widen(own, object, args[1], args[2]);
        each_node(own.root().pointer(FENCES), |fence| require_apart(own, fence, object, args[0]));
    })]
}

/// Putting an object back must not undo the derivatives.
fn require_apart(own: Caller, fence: Expr, object: Expr, base: Expr) {
    const MESSAGE: &str = "ferrozyme: a time loop needs checkpoints, but a shadow is interleaved with its state. Give \
                           the shadow an array of its own\n";
    let ((start, bytes), [primal, shadow]) = (range(object), [PRIMAL, SHADOW].map(|it| fence.at(it).load(Type::Ptr)));
    let distance = address(shadow) - address(primal);
    let meets_own = base.equals(primal) & distance.max(-distance).less(bytes);
    (meets_own | start.less(shadow) & shadow.less(start.at(bytes))).then(|| {
        own.arena.at(IS_UNFIT).store(bytes.like(1));
        (!own.arena.at(IS_OPTIONAL).load(Type::BOOL)).then(|| base.builder.stop(MESSAGE, &[]));
    });
}

fn widen<'a>(own: Caller<'a>, object: Expr<'a>, start: Expr<'a>, end: Expr<'a>) {
    let (old_start, old_end) = (object.at(START).load(Type::Ptr), object.at(END).load(Type::Ptr));
    for (from, to, field, edge) in [(start, old_start, START, start), (old_end, end, END, end)] {
        let bytes = address(to) - address(from);
        bytes.greater(0).then(|| {
            let piece = own.root().allocate(bytes + DATA);
            fill(piece, object, from, bytes);
            push_node(own.arena.at(PIECES), piece);
            object.at(field).store(edge);
            grow(own, bytes);
        });
    }
}

pub fn save<'a>(own: Caller<'a>, _: &[Expr<'a>]) -> Vec<Value> {
    let b = own.arena.builder;
    let needed = fold_objects(own, b.expr(b.index(HEADER_BYTES)), |object, sum| sum + range(object).1 + PART_BYTES);
    // The arena's pages need no faults in the next call, but cannot be given back to keep a budget.
    let is_pooled = own.arena.at(IS_OPTIONAL).load(Type::BOOL);
    let create = || {
        // A state that grows a little with each step still fits next time.
        let capacity = needed + needed / 32;
        let from_heap = || vec![b.allocate(Storage::Heap(Heap::Malloc), capacity.value)];
        let snapshot = b.expr(b.either(is_pooled.value, || vec![own.root().allocate(capacity).value], from_heap)[0]);
        require_memory(snapshot, capacity.value);
        snapshot.at(CAPACITY).store(capacity);
        vec![snapshot.value]
    };
    let reuse = || {
        let spare = arena::pop(own.arena.at(SPARE));
        let replace = || {
            (!is_pooled).then(|| arena::free(spare));
            create()
        };
        b.either(spare.at(CAPACITY).load(Type::INDEX).less(needed).value, replace, || vec![spare.value])
    };
    let snapshot = b.expr(b.either(own.pointer(SPARE).equals(0).value, create, reuse)[0]);
    snapshot.at(STEP).store(own.now());
    snapshot.at(LAST_PIECE).store(own.pointer(PIECES));
    snapshot.at(PARTS).store(snapshot.like(0));
    fold_objects(own, snapshot.at(HEADER_BYTES), |object, part| {
        let (start, bytes) = range(object);
        fill(part, object, start, bytes);
        push_node(snapshot.at(PARTS), part);
        part.at((bytes + (DATA + 7)) & -8)
    });
    push_node(own.arena.at(SNAPSHOTS), snapshot);
    own.arena.at(COUNT).store(own.number(COUNT) + 1);
    Vec::new()
}

/// The pieces go from the newest to the oldest, as objects may overlap and the oldest copy is the unchanged one.
pub fn restore<'a>(own: Caller<'a>, snapshot: Expr<'a>) {
    let (b, last) = (snapshot.builder, snapshot.at(LAST_PIECE).load(Type::Ptr));
    let put_back = |node: Expr<'a>| {
        let ((start, bytes), is_shared) = (range(node), node.at(IS_SHARED).load(Type::INDEX).differs(0));
        is_shared.then(|| copy_back(start, node.at(DATA), bytes));
        (!is_shared).then(|| _ = b.emit(Op::Copy, &[start.value, node.at(DATA).value, bytes.value], &[]));
    };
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
    fold_objects(own, own.arena, |object, unused| {
        let request =
            || _ = own.root().call(Support::RestoreLater, &[range(object).0.value, range(object).1.value], &[]);
        object.at(IS_SHARED).load(Type::INDEX).differs(0).then(request);
        unused
    });
}
