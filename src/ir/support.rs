//! Notation that all support code shares: lists, allocation failures, and claims.

use super::*;

/// Sparse shadows come in pages of this size.
pub const PAGE_BYTES: i64 = 1 << 14;

/// Calls `visit` on each node of a list whose nodes start with the pointer to the next. It may free the node.
pub fn each_node<'a>(head: Expr<'a>, visit: impl FnOnce(Expr<'a>)) {
    head.builder.repeat_while(
        &[head.value],
        |node| head.like(node[0]).differs(0).value,
        |node| {
            let next = head.like(node[0]).load(Type::Ptr);
            visit(head.like(node[0]));
            vec![next.value]
        },
    );
}

/// Puts `node` at the front of the list whose first pointer is at `head`.
pub fn push_node(head: Expr, node: Expr) {
    node.store(head.load(Type::Ptr));
    head.store(node);
}

pub fn require_memory(block: Expr, bytes: Value) {
    block.equals(0).then(|| {
        block.builder.stop("ferrozyme: out of memory: cannot allocate %zu more bytes for the tape\n", &[bytes]);
        block.builder.emit(Op::Halt, &[], &[]);
    });
}

/// A claim has the pointer to the next, a count of ranges, and the start and end of each. With no ranges it stands for
/// atomic updates of any address.
pub fn claim_field(index: usize) -> i64 {
    8 * (index as i64 + 1)
}

/// Emits `emit` under a claim of some ranges of addresses.
pub fn claiming<T>(b: &Builder, ranges: &[[Expr; 2]], emit: impl FnOnce() -> T) -> T {
    let claim = b.at_level(0, || b.allocate(Storage::Stack, b.index(claim_field(2 * ranges.len() + 1))));
    let fields = [b.index(ranges.len() as i64)].into_iter().chain(ranges.iter().flatten().map(|end| end.value));
    fields.enumerate().for_each(|(index, value)| b.store(b.field(claim, claim_field(index)), value));
    b.emit(Op::Runtime(Routine::Team(Team::Claim)), &[claim], &[]);
    let result = emit();
    b.emit(Op::Runtime(Routine::Team(Team::Unclaim)), &[claim], &[]);
    result
}
