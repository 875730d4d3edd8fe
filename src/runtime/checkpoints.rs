//! Decides when a time loop goes on without a tape, and takes snapshots of its state from there.
//!
//! It must, once the tape has had its share of the budget. It also does where steps are so light that to run them again,
//! onto a tape that stays in the cache, costs less than to keep the whole tape in main memory.
//!
//! The number of steps need not be known. Snapshots are spaced evenly, and every other one is dropped when they fill
//! half their room.

use super::arena::{self, CHECKPOINTS, CHILDREN, PASSED, THRESHOLD};
use super::budget::{self, MEBIBYTE};
use super::frame::{self, Traits};
use super::state::{self, OBJECT_BYTES, STEP};
use super::{Body, Caller, Support, locks, revolve, teams};
use crate::ir::*;

// The checkpoints start with the arena of the steps, which is emptied before each block. These fields follow.
pub const FRAME: i64 = arena::BYTES;
/// The first step that was not taped, and the record of the one before.
pub const FIRST: i64 = FRAME + 8;
pub const LAST_RECORD: i64 = FIRST + 8;
/// The first step that has a record in this arena.
pub const TAPED: i64 = LAST_RECORD + 8;
/// How many steps are taped at once.
pub const BLOCK: i64 = TAPED + 8;
const MARK: i64 = BLOCK + 8;
/// The latest first.
pub const SNAPSHOTS: i64 = MARK + 8;
pub const SPARE: i64 = SNAPSHOTS + 8;
pub const COUNT: i64 = SPARE + 8;
/// Whether the loop could do without checkpoints, and whether it then had better.
pub const IS_OPTIONAL: i64 = COUNT + 8;
pub const IS_UNFIT: i64 = IS_OPTIONAL + 8;
pub const STATE: i64 = IS_UNFIT + 8;

/// A loop with less tape than this never pauses.
const UNCHECKED_BYTES: i64 = MEBIBYTE / 4;
/// Optional checkpoints are for a tape that outgrows the cache, if its steps are very light and small enough to stay
/// there. With other light steps they are for a tape whose fresh pages would cost more than the steps do.
const LARGE_TAPE: i64 = 24 * MEBIBYTE;
const HUGE_TAPE: i64 = 512 * MEBIBYTE;
const SMALL_STEP: i64 = MEBIBYTE / 2;
/// The tape of a block is this many times the size of a snapshot.
const BLOCK_RATIO: i64 = 16;
const SMALLEST_BLOCK: i64 = MEBIBYTE / 4;
/// Optional checkpoints are given up if the state is larger than a small step's tape, and this many times its own.
const STATE_RATIO: i64 = 8;
/// Any budget has room for this much.
const FEWEST_SNAPSHOTS: i64 = 8;
const TINY_BLOCK: i64 = 1 << 10;

const ENTRY: i64 = 16;

pub(super) fn definition(operation: Checkpoint) -> (&'static [Type], Body) {
    use Type::*;
    match operation {
        Checkpoint::SetBudget => (&[Type::I32], budget::set),
        Checkpoint::Open => (&[Ptr], open),
        Checkpoint::IsFull => (&[], |it, _| vec![teams::tape_bytes(it.arena).greater(it.number(THRESHOLD)).value]),
        Checkpoint::Resume => (&[Ptr], resume),
        Checkpoint::Seek => (&[Ptr, Type::INDEX, Ptr], revolve::seek),
        Checkpoint::Retape => (&[Type::INDEX], revolve::retape),
        Checkpoint::Touch => (&[Type::INDEX, Ptr, Ptr, Ptr, Type::BOOL], state::touch),
        Checkpoint::Extend => (&[Ptr, Ptr, Ptr, Type::BOOL], state::extend),
        Checkpoint::Fence => (&[Ptr, Ptr], state::fence),
        Checkpoint::Adopt => (&[Ptr, Type::INDEX, Type::BOOL], state::adopt),
        Checkpoint::Retire => (&[Ptr], state::retire),
        Checkpoint::Recall => (&[], recall),
        Checkpoint::Note => (&[Type::INDEX], note),
        Checkpoint::Allocate => (&[Type::INDEX; 2], |own, args| {
            locks::locked(own.arena.builder, || {
                own.root().call(Support::Allocate, &[args[0].value, args[1].value], &[Ptr])
            })
        }),
        Checkpoint::Run => (&[Ptr, Type::INDEX], run),
        Checkpoint::Save => (&[], state::save),
    }
}

impl<'a> Caller<'a> {
    pub(super) fn checkpoint(self, operation: Checkpoint, args: &[Expr], results: &[Type]) -> Vec<Value> {
        self.call(Support::Checkpoint(operation), &args.iter().map(|arg| arg.value).collect::<Vec<_>>(), results)
    }

    pub(super) fn number(self, field: i64) -> Expr<'a> {
        self.arena.at(field).load(Type::INDEX)
    }

    pub(super) fn pointer(self, field: i64) -> Expr<'a> {
        self.arena.at(field).load(Type::Ptr)
    }

    /// The step that comes next.
    pub(super) fn now(self) -> Expr<'a> {
        self.pointer(FRAME).at(frame::COUNTER).load(Type::INDEX)
    }

    /// How many snapshots fit the budget.
    pub(super) fn room(self) -> Expr<'a> {
        (budget::share(self.root()) / self.number(OBJECT_BYTES)).max(FEWEST_SNAPSHOTS)
    }

    /// Runs steps with the function in that field of the frame, and with an empty arena.
    pub(super) fn run(self, function: i64, end: Expr) {
        self.checkpoint(Checkpoint::Run, &[self.pointer(FRAME).at(function).load(Type::Ptr), end], &[]);
    }

    /// Sets aside the snapshot that `link` leads to.
    pub(super) fn discard(self, link: Expr) {
        push_node(self.arena.at(SPARE), arena::pop(link));
        self.arena.at(COUNT).store(self.number(COUNT) - 1);
    }
}

fn goes_on(frame: Expr) -> Expr {
    frame.at(frame::GOES_ON).load(Type::BOOL)
}

fn open<'a>(root: Caller<'a>, args: &[Expr<'a>]) -> Vec<Value> {
    let (frame, used) = (args[0], teams::tape_bytes(root.arena));
    frame.at(frame::TAPE_BEFORE).store(used);
    frame.at(frame::FIRST_ENTRY).store(frame.like(0));
    root.arena.at(PASSED).store(frame.at(frame::FIRST_ENTRY));
    root.arena.at(THRESHOLD).store((used + UNCHECKED_BYTES).min(budget::share(root)));
    Vec::new()
}

fn resume<'a>(root: Caller<'a>, args: &[Expr<'a>]) -> Vec<Value> {
    let (frame, b) = (args[0], args[0].builder);
    let field = |offset| frame.at(offset).load(Type::INDEX);
    let attempt = |_: &[Value]| {
        let used = teams::tape_bytes(root.arena);
        budget::find(root, used);
        let (taped, steps) = (used - field(frame::TAPE_BEFORE), field(frame::COUNTER));
        let (step_bytes, is_forced) = ((taped / steps).max(1), !used.less(budget::share(root)));
        let is_wanted = is_forced | pays(frame, step_bytes);
        let untaped = || vec![advance(begin(root, frame, !is_forced), step_bytes).value];
        let checkpoints = b.either(is_wanted.value, untaped, || vec![frame.like(0).value]);
        b.expr(checkpoints[0]).equals(0).then(|| {
            root.arena.at(THRESHOLD).store((used + taped.max(UNCHECKED_BYTES)).min(budget::share(root)));
            let taping = frame.at(frame::TAPING).load(Type::Ptr);
            b.emit(Op::Apply, &[taping, root.arena, frame, used.like(i64::MAX)].map(|it| it.value), &[]);
        });
        checkpoints
    };
    b.repeat_while(&[frame.like(0).value], |_| goes_on(frame).value, attempt)
}

fn pays<'a>(frame: Expr<'a>, step_bytes: Expr<'a>) -> Expr<'a> {
    let (b, field) = (frame.builder, |offset| frame.at(offset).load(Type::INDEX));
    let has = |traits: Traits| (field(frame::TRAITS) & traits.bits()).differs(0);
    let large = step_bytes.like(LARGE_TAPE).only_if(has(Traits::VERY_LIGHT) & step_bytes.less(SMALL_STEP), HUGE_TAPE);
    let is_long = field(frame::TRIPS).max(field(frame::COUNTER)).greater(large / step_bytes);
    let flag = b.expr(b.constant(Type::Ptr, Constant::Optional("__libc_single_threaded")));
    let read = || vec![flag.load(Type::BYTE).differs(0).value];
    let is_alone = b.either(flag.differs(0).value, read, || vec![b.bool(false)])[0];
    has(Traits::LIGHT) & is_long & (!has(Traits::GAPS) | is_alone)
}

fn begin<'a>(root: Caller<'a>, frame: Expr<'a>, is_optional: Expr<'a>) -> Caller<'a> {
    let (b, first) = (frame.builder, frame.at(frame::COUNTER).load(Type::INDEX));
    let own =
        Caller { arena: teams::add_child(root.arena, first.like(teams::NO_THREAD), STATE + state::BYTES), ..root };
    let mark = b.expr(own.call(Support::Mark, &[], &[Type::Ptr])[0]);
    for (field, value) in [
        (FRAME, frame),
        (FIRST, first),
        (LAST_RECORD, frame.at(frame::RECORD).load(Type::Ptr)),
        (TAPED, first.like(i64::MAX)),
        (THRESHOLD, first.like(i64::MAX)),
        (BLOCK, first.like(1)),
        (MARK, mark),
        (IS_OPTIONAL, is_optional),
        (CHECKPOINTS, own.arena),
    ] {
        own.arena.at(field).store(value);
    }
    frame.at(frame::JOURNAL).store(root.pointer(PASSED));
    let state = [frame, frame.at(frame::COUNTER), frame.at(frame::STATE_END).load(Type::Ptr), b.expr(b.bool(true))];
    own.checkpoint(Checkpoint::Extend, &state, &[Type::Ptr]);
    own
}

/// Runs the rest of the steps, and returns the checkpoints. If those prove unfit, it undoes the steps and returns null.
fn advance<'a>(own: Caller<'a>, step_bytes: Expr<'a>) -> Expr<'a> {
    let (b, frame) = (own.arena.builder, own.pointer(FRAME));
    let is_unfit = || {
        let is_large = own.number(OBJECT_BYTES).greater((step_bytes * STATE_RATIO).max(SMALL_STEP));
        own.arena.at(IS_OPTIONAL).load(Type::BOOL) & (is_large | own.number(IS_UNFIT).differs(0))
    };
    own.checkpoint(Checkpoint::Save, &[], &[]);
    let oldest = own.pointer(SNAPSHOTS);
    let due = |spacing: Value| own.pointer(SNAPSHOTS).at(STEP).load(Type::INDEX) + spacing;
    let run_block = |spacing: &[Value]| {
        let is_due = !own.now().less(due(spacing[0]));
        let is_crowded = is_due & !own.number(COUNT).less(own.room() / 2);
        is_crowded.then(|| thin(own));
        is_due.then(|| _ = own.checkpoint(Checkpoint::Save, &[], &[]));
        let spacing = (b.expr(spacing[0]) * 2).only_if(is_crowded, spacing[0]);
        own.run(frame::ANNOUNCING, due(spacing.value).min(own.now() + own.number(BLOCK)));
        let wanted = (own.number(OBJECT_BYTES) * BLOCK_RATIO).max(SMALLEST_BLOCK);
        let allowed = (budget::share(own.root()) / 4).max(TINY_BLOCK);
        own.arena.at(BLOCK).store((wanted.min(allowed) / step_bytes).max(1));
        vec![spacing.max(own.number(BLOCK)).value]
    };
    b.repeat_while(&[b.index(1)], |_| (goes_on(frame) & !is_unfit()).value, run_block);
    let gives_up = is_unfit();
    gives_up.then(|| {
        state::restore(own, oldest);
        frame.at(frame::TRAITS).store(step_bytes.like(0));
    });
    own.arena.only_if(!gives_up, 0)
}

/// Drops every other snapshot, but not the oldest.
fn thin(own: Caller) {
    let b = own.arena.builder;
    let count = own.number(COUNT);
    b.repeat(count.value, &[own.arena.at(SNAPSHOTS).value], |index, link| {
        let drop = || {
            own.discard(b.expr(link[0]));
            link.to_vec()
        };
        b.either(((count - index) & 1).differs(0).value, || vec![b.load(Type::Ptr, link[0])], drop)
    });
}

fn run<'a>(own: Caller<'a>, args: &[Expr<'a>]) -> Vec<Value> {
    let frame = own.pointer(FRAME);
    own.call(Support::Rewind, &[own.pointer(MARK).value], &[]);
    teams::release_children(own);
    own.arena.at(CHILDREN).store(own.arena.like(0));
    own.arena.at(PASSED).store(frame.at(frame::JOURNAL).load(Type::Ptr));
    own.arena.builder.emit(Op::Apply, &[args[0], own.arena, frame, args[1]].map(|it| it.value), &[]);
    frame.at(frame::JOURNAL).store(own.pointer(PASSED));
    Vec::new()
}

fn recall<'a>(own: Caller<'a>, _: &[Expr<'a>]) -> Vec<Value> {
    let cursor = own.arena.at(PASSED);
    let next = cursor.load(Type::Ptr).load(Type::Ptr);
    next.differs(0).then(|| cursor.store(next));
    vec![next.at(ENTRY).only_if(next.differs(0), next).value]
}

fn note<'a>(own: Caller<'a>, args: &[Expr<'a>]) -> Vec<Value> {
    let cursor = own.arena.at(PASSED);
    let entry = locks::locked(cursor.builder, || own.root().allocate(args[0] + ENTRY));
    push_node(cursor.load(Type::Ptr), entry);
    cursor.store(entry);
    vec![entry.at(ENTRY).value]
}
