//! Copies of strided blocks on the tape.
//!
//! A loop often multiplies by one matrix that the analysis cannot prove unchanged, as when it shares a work array with
//! the vectors. So a large block is first compared with the last copy from its address, and shares that if it is equal.

use super::Caller;
use super::arena::COPIES;
use crate::ir::*;

const SLOTS: i64 = 509;
const FEWEST_SHARED_BYTES: i64 = 1 << 10;
/// A copy follows its size.
const HEADER: i64 = 16;

/// Packs the runs of a block, given as for `Op::Snapshot`.
pub fn pack(copy: Expr, [source, bytes, count, stride]: [Expr; 4]) {
    let b = copy.builder;
    b.each(count.value, |run| {
        let args = [copy.at(bytes * run), source.at(stride * run), bytes].map(|it| it.value);
        b.push(b.stmt(Op::Copy, &args, &[]).quiet());
    });
}

pub(super) fn snapshot<'a>(caller: Caller<'a>, args: &[Expr<'a>]) -> Vec<Value> {
    let (b, block @ [source, bytes, count, stride]) = (caller.arena.builder, [0, 1, 2, 3].map(|index| args[index]));
    let total = bytes * count;
    let fresh = || {
        let header = caller.allocate(total + HEADER);
        header.store(total);
        pack(header.at(HEADER), block);
        vec![header.at(HEADER).value]
    };
    let shared = || {
        let slot = table(caller).at((source.cast(Cast::Bits, Type::INDEX) / 8 + total) % SLOTS * 8);
        let last = slot.load(Type::Ptr);
        let size =
            b.either(last.equals(0).value, || vec![b.index(0)], || vec![last.at(-HEADER).load(Type::INDEX).value]);
        let is_equal = b.repeat(count.value, &[total.equals(size[0]).value], |run, is_equal| {
            let args = [last.at(bytes * run), source.at(stride * run), bytes];
            let compare = || vec![b.call("memcmp", &args, &[Type::I32])[0].equals(0).value];
            b.either(is_equal[0], compare, || is_equal.to_vec())
        });
        let copy = b.either(is_equal[0], || vec![last.value], fresh);
        // Of two blocks with one slot, the larger has more to gain.
        (!total.less(size[0])).then(|| b.store(slot.value, copy[0]));
        copy
    };
    b.either(total.less(FEWEST_SHARED_BYTES).value, fresh, shared)
}

fn table(caller: Caller<'_>) -> Expr<'_> {
    let (b, field) = (caller.arena.builder, caller.arena.at(COPIES));
    field.load(Type::Ptr).equals(0).then(|| {
        let table = caller.allocate(b.expr(b.index(SLOTS * 8)));
        b.clear(table.value, b.index(SLOTS * 8));
        field.store(table);
    });
    field.load(Type::Ptr)
}
