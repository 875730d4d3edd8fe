//! Reverses the steps of a time loop that did not fit the budget, from snapshots.
//!
//! The first sweep does not know how many steps will come. It spaces its snapshots evenly, and drops every other one when
//! they fill half the room. The second sweep reverses each stretch on the binomial schedule of Griewank and Walther's
//! Revolve, in the room that is left.

use super::arena::{self, CHECKPOINTS, CHILDREN, IS_COVERED, PASSED};
use super::state::{self, OBJECT_BYTES, STEP};
use super::{Body, Caller, Support, budget, teams};
use crate::ir::*;

/// The fields of the frame, through which a step gets its values. All but the last few are part of the state.
pub mod frame {
    pub const COUNTER: i64 = 0;
    pub const RECORD: i64 = 8;
    /// The last entry of the journal that was passed.
    pub const JOURNAL: i64 = 16;
    pub const VALUES: i64 = 32;
}

// The checkpoints start with the arena of the steps, which is emptied before each. These fields follow.
const FUNCTION: i64 = arena::BYTES;
pub const FRAME: i64 = FUNCTION + 8;
const FIRST: i64 = FRAME + 8;
const SPACING: i64 = FIRST + 8;
const MARK: i64 = SPACING + 8;
/// The latest first.
pub const SNAPSHOTS: i64 = MARK + 8;
pub const SPARE: i64 = SNAPSHOTS + 8;
pub const COUNT: i64 = SPARE + 8;
const IS_REVERSING: i64 = COUNT + 8;
const JOURNAL: i64 = IS_REVERSING + 8;
pub const STATE: i64 = JOURNAL + 8;

const FEWEST_SNAPSHOTS: i64 = 8;
const ENTRY: i64 = 16;

pub(super) fn definition(operation: Checkpoint) -> (&'static [Type], Body) {
    use Type::*;
    match operation {
        Checkpoint::SetBudget => (&[Type::I32], budget::set),
        Checkpoint::IsFull => (&[], budget::is_full),
        Checkpoint::Measure => (&[], budget::measure),
        Checkpoint::Begin => (&[Ptr, Type::INDEX, Type::INDEX, Type::INDEX], begin),
        Checkpoint::Advance => (&[Ptr], advance),
        Checkpoint::Seek => (&[Ptr, Type::INDEX, Ptr], seek),
        Checkpoint::Finish => (&[], |root, _| {
            root.arena.at(IS_COVERED).store(root.arena.like(0));
            Vec::new()
        }),
        Checkpoint::Frame => (&[], |own, _| vec![own.arena.at(FRAME).load(Ptr).value]),
        Checkpoint::Touch => (&[Type::INDEX, Ptr, Ptr, Ptr, Type::BOOL], state::touch),
        Checkpoint::Extend => (&[Ptr, Ptr, Ptr, Type::BOOL], state::extend),
        Checkpoint::Fence => (&[Ptr, Ptr], state::fence),
        Checkpoint::Adopt => (&[Ptr, Type::INDEX, Type::BOOL], state::adopt),
        Checkpoint::Retire => (&[Ptr], state::retire),
        Checkpoint::Recall => (&[], recall),
        Checkpoint::Note => (&[Type::INDEX], note),
        Checkpoint::Allocate => (&[Type::INDEX; 2], |own, args| {
            teams::locked(own.arena.builder, || {
                own.root().call(Support::Allocate, &[args[0].value, args[1].value], &[Ptr])
            })
        }),
        Checkpoint::Run => (&[], run),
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
    fn room(self) -> Expr<'a> {
        (budget::share(self.root()) / self.number(OBJECT_BYTES)).max(FEWEST_SNAPSHOTS)
    }
}

fn begin<'a>(caller: Caller<'a>, args: &[Expr<'a>]) -> Vec<Value> {
    let b = caller.arena.builder;
    let own = Caller {
        arena: teams::add_child(caller.arena, b.expr(b.index(teams::NO_THREAD)), STATE + state::BYTES),
        ..caller
    };
    let frame = caller.allocate(args[1]);
    let mark = b.expr(own.call(Support::Mark, &[], &[Type::Ptr])[0]);
    for (field, value) in [
        (FUNCTION, args[0]),
        (FRAME, frame),
        (FIRST, args[3]),
        (SPACING, args[3].like(1)),
        (MARK, mark),
        (CHECKPOINTS, own.arena),
    ] {
        own.arena.at(field).store(value);
    }
    b.clear(frame.value, args[1].value);
    frame.at(frame::COUNTER).store(args[3]);
    frame.at(frame::JOURNAL).store(own.arena.at(JOURNAL));
    own.checkpoint(Checkpoint::Extend, &[frame, frame, frame.at(args[2]), b.expr(b.bool(true))], &[Type::Ptr]);
    vec![own.arena.value, frame.value]
}

fn run<'a>(own: Caller<'a>, _: &[Expr<'a>]) -> Vec<Value> {
    own.call(Support::Rewind, &[own.pointer(MARK).value], &[]);
    teams::release_children(own);
    own.arena.at(CHILDREN).store(own.arena.like(0));
    own.arena.at(PASSED).store(own.pointer(FRAME).at(frame::JOURNAL).load(Type::Ptr));
    own.arena.builder.emit(Op::Apply, &[own.pointer(FUNCTION).value, own.arena.value], &[]);
    own.pointer(FRAME).at(frame::JOURNAL).store(own.pointer(PASSED));
    own.pointer(FRAME).at(frame::COUNTER).store(own.now() + 1);
    Vec::new()
}

/// Sets aside the snapshot that `link` leads to.
fn discard(own: Caller, link: Expr) {
    push_node(own.arena.at(SPARE), arena::pop(link));
    own.arena.at(COUNT).store(own.number(COUNT) - 1);
}

fn advance<'a>(caller: Caller<'a>, args: &[Expr<'a>]) -> Vec<Value> {
    let (own, b) = (Caller { arena: args[0], ..caller }, args[0].builder);
    let is_due = |step: Expr<'a>| ((step - own.number(FIRST)) % own.number(SPACING)).equals(0);
    (is_due(own.now()) & !own.number(COUNT).less(own.room() / 2)).then(|| {
        own.arena.at(SPACING).store(own.number(SPACING) * 2);
        let next = |link: &[Value]| b.expr(link[0]).load(Type::Ptr);
        b.repeat_while(
            &[own.arena.at(SNAPSHOTS).value],
            |link| next(link).differs(0).value,
            |link| {
                let drop = || {
                    discard(own, b.expr(link[0]));
                    link.to_vec()
                };
                b.either(is_due(next(link).at(STEP).load(Type::INDEX)).value, || vec![next(link).value], drop)
            },
        );
    });
    is_due(own.now()).then(|| _ = own.checkpoint(Checkpoint::Save, &[], &[]));
    own.checkpoint(Checkpoint::Run, &[], &[]);
    vec![own.pointer(FRAME).value]
}

fn seek<'a>(caller: Caller<'a>, args: &[Expr<'a>]) -> Vec<Value> {
    let (own, b, wanted) = (Caller { arena: args[0], ..caller }, args[0].builder, args[1]);
    let again = || {
        own.number(IS_REVERSING).equals(0).then(|| state::keep_final(own));
        own.arena.at(IS_REVERSING).store(wanted.like(1));
        caller.arena.at(IS_COVERED).store(wanted.like(1));
        state::restore(own, own.pointer(SNAPSHOTS));
        b.repeat_while(
            &[],
            |_| own.now().less(wanted).value,
            |_| {
                let distance = stride(wanted + 1 - own.now(), (own.room() - own.number(COUNT)).max(0) + 1);
                b.each(distance.min(wanted - own.now()).value, |_| _ = own.checkpoint(Checkpoint::Run, &[], &[]));
                own.now().less(wanted).then(|| _ = own.checkpoint(Checkpoint::Save, &[], &[]));
                Vec::new()
            },
        );
        own.pointer(SNAPSHOTS).at(STEP).load(Type::INDEX).equals(wanted).then(|| discard(own, own.arena.at(SNAPSHOTS)));
        own.checkpoint(Checkpoint::Run, &[], &[]);
        own.number(FIRST).equals(wanted).then(|| each_node(own.pointer(SPARE), arena::free));
        vec![own.pointer(FRAME).at(frame::RECORD).load(Type::Ptr).value]
    };
    b.either(wanted.less(own.number(FIRST)).value, || vec![args[2].value], again)
}

/// How far to go before the next snapshot, to reverse `steps` with `snapshots`, the current one among them.
///
/// With `s` snapshots and `r` repeats, binomial(s + r, s) steps can be reversed. This finds the least `r` that is enough,
/// and leaves to the other snapshots as many steps as they can take.
fn stride<'a>(steps: Expr<'a>, snapshots: Expr<'a>) -> Expr<'a> {
    let (b, one) = (steps.builder, steps.like(1).value);
    let found = b.repeat_while(
        &[b.index(0), one, one],
        |state| b.expr(state[1]).less(steps).value,
        |state| {
            let repeats = b.expr(state[0]) + 1;
            let grown = |reach: Value, snapshots: Expr<'a>| (b.expr(reach) * (snapshots + repeats) / repeats).value;
            vec![repeats.value, grown(state[1], snapshots), grown(state[2], snapshots - 1)]
        },
    );
    (steps - found[2]).max(1)
}

fn recall<'a>(own: Caller<'a>, _: &[Expr<'a>]) -> Vec<Value> {
    let cursor = own.arena.at(PASSED);
    let next = cursor.load(Type::Ptr).load(Type::Ptr);
    next.differs(0).then(|| cursor.store(next));
    vec![next.at(ENTRY).only_if(next.differs(0), next).value]
}

fn note<'a>(own: Caller<'a>, args: &[Expr<'a>]) -> Vec<Value> {
    let cursor = own.arena.at(PASSED);
    let entry = teams::locked(cursor.builder, || own.root().allocate(args[0] + ENTRY));
    push_node(cursor.load(Type::Ptr), entry);
    cursor.store(entry);
    vec![entry.at(ENTRY).value]
}
