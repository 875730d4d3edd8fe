//! Looks at descriptors at run time, where a mistake in a hook call would otherwise corrupt memory.

use super::descriptor::{
    CURRENT_VERSION, DIMENSION_BYTES, ELEMENT_BYTES, RANK, VERSION, descriptor_bytes, dimension_offset,
};
use crate::ir::*;

/// Whether `layout` starts as a descriptor does.
pub fn is_descriptor(layout: &Layout) -> bool {
    let header = [(0, Type::Ptr), (ELEMENT_BYTES, Type::INDEX), (VERSION, Type::I32), (RANK, Type::BYTE)];
    header.into_iter().all(|(offset, ty)| layout.at(offset) == Some(ty))
}

const HIGHEST_RANK: usize = 15;

/// One dimension, chosen at run time, of any descriptor.
#[derive(Clone, Copy)]
struct Axis<'a>(Expr<'a>);

impl<'a> Axis<'a> {
    fn field(self, descriptor: Expr<'a>, offset: i64) -> Expr<'a> {
        descriptor.at(self.0 * DIMENSION_BYTES + dimension_offset(0) + offset).load(Type::INDEX)
    }

    fn extent(self, descriptor: Expr<'a>) -> Expr<'a> {
        self.field(descriptor, 8).max(0)
    }

    fn stride(self, descriptor: Expr<'a>) -> Expr<'a> {
        self.field(descriptor, 16)
    }
}

fn rank(descriptor: Expr) -> Expr {
    descriptor.at(RANK).load(Type::BYTE).resize(Type::INDEX)
}

fn fold_axes<'a, const N: usize>(
    descriptor: Expr<'a>,
    start: [Expr<'a>; N],
    step: impl Fn([Expr<'a>; N], Axis<'a>) -> [Expr<'a>; N],
) -> [Expr<'a>; N] {
    let exprs = |values: &[Value]| std::array::from_fn(|index| descriptor.like(values[index]));
    let next = |axis, carried: &[Value]| step(exprs(carried), Axis(descriptor.like(axis))).map(|it| it.value).to_vec();
    exprs(&descriptor.builder.repeat(rank(descriptor).value, &start.map(|it| it.value), next))
}

fn element_bytes(descriptor: Expr) -> Expr {
    descriptor.at(ELEMENT_BYTES).load(Type::INDEX)
}

/// The size of the data of a contiguous array.
pub fn data_bytes(descriptor: Expr) -> Expr {
    fold_axes(descriptor, [element_bytes(descriptor)], |[size], axis| [size * axis.extent(descriptor)])[0]
}

/// The lowest address of the data of any array, and the bytes from there to the end of its highest element.
pub fn data_range(descriptor: Expr) -> [Expr; 2] {
    let size = element_bytes(descriptor);
    let [low, high] = fold_axes(descriptor, [size.like(0), size], |[low, high], axis| {
        let reach = axis.stride(descriptor) * (axis.extent(descriptor) - 1);
        [low + reach.min(0), high + reach.max(0)]
    });
    [descriptor.load(Type::Ptr).at(low), (high - low).only_if(data_bytes(descriptor).greater(0), 0)]
}

/// Its version is a date, and an earlier one from an older flang.
fn is_genuine(descriptor: Expr) -> Expr {
    let version = descriptor.at(VERSION).load(Type::I32);
    !(version.less(20180515) | version.greater(CURRENT_VERSION))
}

/// Whether `pointer` leads to a descriptor that describes something.
pub fn has_data(pointer: Expr) -> Expr {
    let check = || vec![(is_genuine(pointer) & pointer.load(Type::Ptr).differs(0)).value];
    pointer.like(pointer.builder.either(pointer.differs(0).value, check, || vec![pointer.builder.bool(false)])[0])
}

/// Stops unless `pointer` is null or leads to a descriptor. `number` counts arguments from one.
pub fn require_descriptor(pointer: Expr, number: usize) {
    const MESSAGE: &str = "ferrozyme: argument %zu of the differentiated procedure is assumed-shape, allocatable or a \
        pointer, but the hook was given bare data. Write an interface block for the hook.\n";
    let b = pointer.builder;
    pointer.differs(0).then(|| (!is_genuine(pointer)).then(|| b.stop(MESSAGE, &[b.index(number as i64)])));
}

/// Stops if a shadow has no data, or another shape than its primal.
pub fn require_same_shape<'a>(primal: Expr<'a>, shadow: Expr<'a>, number: usize) {
    const MESSAGE: &str =
        "ferrozyme: the shadow of argument %zu does not have that argument's shape. Allocate it to match.\n";
    let (b, is_empty) = (primal.builder, shadow.load(Type::Ptr).equals(0));
    let [differs] =
        fold_axes(primal, [is_empty], |[any], axis| [any | axis.extent(primal).differs(axis.extent(shadow))]);
    differs.then(|| b.stop(MESSAGE, &[b.index(number as i64)]));
}

/// Whether a shadow of the right shape steps through memory differently from its primal.
pub fn strides_differ<'a>(primal: Expr<'a>, shadow: Expr<'a>) -> Expr<'a> {
    let differs = |axis: Axis<'a>| axis.extent(primal).greater(1) & axis.stride(primal).differs(axis.stride(shadow));
    fold_axes(primal, [primal.like(primal.builder.bool(false))], |[any], axis| [any | differs(axis)])[0]
}

/// A copy of a shadow that is laid out like its primal, as derivatives assume: its descriptor, and its memory.
pub fn restride<'a>(primal: Expr<'a>, shadow: Expr<'a>) -> [Expr<'a>; 2] {
    let (b, size) = (primal.builder, element_bytes(primal));
    let [low, high] = fold_axes(primal, [size.like(0), size], |[low, high], axis| {
        let reach = (axis.extent(primal) - 1).max(0) * axis.stride(primal);
        [low + reach.min(0), high + reach.max(0)]
    });
    let memory = b.expr(b.allocate(Storage::Heap(Heap::Malloc), (high - low).value));
    let copy = b.expr(b.at_level(0, || b.allocate(Storage::Stack, b.index(descriptor_bytes(HIGHEST_RANK)))));
    b.emit(Op::Copy, &[copy.value, primal.value, (rank(primal) * DIMENSION_BYTES + dimension_offset(0)).value], &[]);
    copy.store(memory.at(-low));
    copy_elements(copy, shadow);
    [copy, memory]
}

pub fn copy_elements<'a>(target: Expr<'a>, source: Expr<'a>) {
    let (b, size) = (target.builder, element_bytes(target));
    b.each((data_bytes(target) / size.max(1)).value, |index| {
        let start = [b.expr(index), target.load(Type::Ptr), source.load(Type::Ptr)];
        let [_, to, from] = fold_axes(target, start, |[rest, to, from], axis| {
            let position = rest % axis.extent(target);
            [rest / axis.extent(target), to.at(position * axis.stride(target)), from.at(position * axis.stride(source))]
        });
        b.emit(Op::Copy, &[to.value, from.value, size.value], &[]);
    });
}
