//! Gives the second sweep the records of the steps that were not taped, a block of them at a time.
//!
//! Between two snapshots it follows the binomial schedule of Griewank and Walther's Revolve, in the room that is left.

use super::arena::{self, IS_COVERED};
use super::checkpoints::{BLOCK, COUNT, FIRST, FRAME, IS_OPTIONAL, LAST_RECORD, SNAPSHOTS, SPARE, TAPED};
use super::state::{self, STEP};
use super::{Caller, frame};
use crate::ir::*;

pub fn seek<'a>(root: Caller<'a>, args: &[Expr<'a>]) -> Vec<Value> {
    let (own, wanted) = (Caller { arena: args[0], ..root }, args[1]);
    let is_covered = !wanted.less(own.number(FIRST));
    let again = || own.checkpoint(Checkpoint::Retape, &[wanted + 1], &[Type::Ptr]);
    let is_missing = is_covered & wanted.less(own.number(TAPED));
    let record = wanted.builder.either(is_missing.value, again, || vec![args[2].value]);
    root.arena.at(IS_COVERED).store(is_covered);
    record
}

/// Tapes the block that ends before the step `args[0]`, and returns its last record.
pub fn retape<'a>(own: Caller<'a>, args: &[Expr<'a>]) -> Vec<Value> {
    let (b, end, block, frame) = (own.arena.builder, args[0], own.number(BLOCK), own.pointer(FRAME));
    own.number(TAPED).equals(i64::MAX).then(|| state::keep_final(own));
    state::restore(own, own.pointer(SNAPSHOTS));
    let is_far = || (end - own.now()).greater(block);
    let approach = |_: &[Value]| {
        let blocks = (end - own.now() - 1) / block + 1;
        let distance = stride(blocks, (own.room() - own.number(COUNT)).max(0) + 1);
        b.each(distance.min(blocks - 1).value, |_| own.run(frame::ANNOUNCING, own.now() + block));
        is_far().then(|| _ = own.checkpoint(Checkpoint::Save, &[], &[]));
        Vec::new()
    };
    b.repeat_while(&[], |_| is_far().value, approach);
    let start = own.now();
    own.pointer(SNAPSHOTS).at(STEP).load(Type::INDEX).equals(start).then(|| own.discard(own.arena.at(SNAPSHOTS)));
    own.arena.at(TAPED).store(start);
    frame.at(frame::RECORD).store(own.pointer(LAST_RECORD));
    own.run(frame::RETAPING, end);
    let owns_snapshots = !own.arena.at(IS_OPTIONAL).load(Type::BOOL);
    (start.equals(own.number(FIRST)) & owns_snapshots).then(|| each_node(own.pointer(SPARE), arena::free));
    vec![frame.at(frame::RECORD).load(Type::Ptr).value]
}

/// How far to go before the next snapshot, to reverse `steps` with `snapshots`, the current one among them.
///
/// With `s` snapshots and `r` repeats, binomial(s + r, s) steps can be reversed. This finds the least `r` that is enough,
/// and leaves to the other snapshots as many steps as they can take.
fn stride<'a>(steps: Expr<'a>, snapshots: Expr<'a>) -> Expr<'a> {
    let (b, one, snapshots) = (steps.builder, steps.like(1).value, snapshots.min(steps));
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
