//! A model of `qsort`.

use crate::ir::*;

/// Has the library sort copies of the elements, each followed by its index, and then moves the elements in that order.
pub fn qsort<'a>(symbol: &'static str, args: &[Expr<'a>]) -> Option<Expr<'a>> {
    let (b, [array, count, size, comparison]) = (args[0].builder, [0, 1, 2, 3].map(|index| args[index]));
    let allocate = |bytes: Expr<'a>| b.expr(b.allocate(Storage::Heap(Heap::Malloc), bytes.max(1).value));
    let copy = |to: Expr, from: Expr| _ = b.emit(Op::Copy, &[to.value, from.value, size.value], &[]);
    let stride = (size + 8 + 15) & -16;
    let (keys, unsorted) = (allocate(count * stride), allocate(count * size));
    let index_of = |position: Value| keys.at(stride * position + stride - 8);
    b.each(count.value, |index| {
        copy(keys.at(stride * index), array.at(size * index));
        copy(unsorted.at(size * index), array.at(size * index));
        index_of(index).store(b.expr(index));
    });
    b.emit(Op::Library(symbol), &[keys, count, stride, comparison].map(|it| it.value), &[]);
    b.each(count.value, |at| copy(array.at(size * at), unsorted.at(size * index_of(at).load(Type::INDEX))));
    [keys, unsorted].into_iter().for_each(|memory| _ = b.emit(Op::Free(Heap::Malloc), &[memory.value], &[]));
    None
}
