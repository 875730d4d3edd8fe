//! Looks at descriptors at run time, where a mistake in a hook call would otherwise corrupt memory.

use super::descriptor::{
    CODE, CURRENT_VERSION, DIMENSION_BYTES, ELEMENT_BYTES, RANK, VERSION, descriptor_bytes, dimension_offset,
};
use super::types::DERIVED_CODE;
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

pub fn element_bytes(descriptor: Expr) -> Expr {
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

/// Stops unless `pointer` leads to a descriptor. `number` counts arguments from one.
pub fn require_descriptor(pointer: Expr, may_be_null: bool, number: usize) {
    const MESSAGE: &str = "ferrozyme: argument %zu of the differentiated procedure is assumed-shape, allocatable, \
        polymorphic or a pointer, but the hook was given bare data. Write an interface block for the hook.\n";
    let b = pointer.builder;
    let is_bare =
        b.either(pointer.differs(0).value, || vec![(!is_genuine(pointer)).value], || vec![b.bool(!may_be_null)]);
    b.when(is_bare[0], || b.stop(MESSAGE, &[b.index(number as i64)]));
}

/// Whether a shadow has no data, or another shape or size of element than its primal.
fn shapes_differ<'a>(primal: Expr<'a>, shadow: Expr<'a>) -> Expr<'a> {
    let is_unlike = shadow.load(Type::Ptr).equals(0) | element_bytes(primal).differs(element_bytes(shadow));
    fold_axes(primal, [is_unlike], |[any], axis| [any | axis.extent(primal).differs(axis.extent(shadow))])[0]
}

pub fn require_same_shape<'a>(primal: Expr<'a>, shadow: Expr<'a>, number: usize) {
    const MESSAGE: &str =
        "ferrozyme: the shadow of argument %zu does not have that argument's shape and type. Allocate it to match.\n";
    let b = primal.builder;
    shapes_differ(primal, shadow).then(|| b.stop(MESSAGE, &[b.index(number as i64)]));
}

/// As `require_same_shape`, for a component of the argument.
pub fn require_same_component<'a>(primal: Expr<'a>, shadow: Expr<'a>, number: usize) {
    const MESSAGE: &str = "ferrozyme: argument %zu has an allocatable or pointer component of %zu bytes, which in its \
        shadow has no memory, or another shape or stride. Allocate it to match.\n";
    let (b, differs) = (primal.builder, shapes_differ(primal, shadow) | strides_differ(primal, shadow));
    (differs & data_bytes(primal).greater(0))
        .then(|| b.stop(MESSAGE, &[b.index(number as i64), data_bytes(primal).value]));
}

/// Gives an unallocated shadow of an allocatable array of numbers its primal's shape, and zeros.
pub fn allocate_if_missing<'a>(primal: Expr<'a>, shadow: Expr<'a>) {
    let b = primal.builder;
    (shadow.load(Type::Ptr).equals(0) & primal.at(CODE).load(Type::BYTE).differs(DERIVED_CODE)).then(|| {
        let bytes = data_bytes(primal).max(1).value;
        let memory = b.expr(b.allocate(Storage::Heap(Heap::Malloc), bytes));
        b.clear(memory.value, bytes);
        describe_like(shadow, primal, memory);
    });
}

fn describe_like<'a>(descriptor: Expr<'a>, model: Expr<'a>, data: Expr<'a>) {
    let bytes = rank(model) * DIMENSION_BYTES + dimension_offset(0);
    model.builder.emit(Op::Copy, &[descriptor.value, model.value, bytes.value], &[]);
    descriptor.store(data);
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
    describe_like(copy, primal, memory.at(-low));
    copy_elements(copy, shadow);
    [copy, memory]
}

pub fn copy_elements<'a>(target: Expr<'a>, source: Expr<'a>) {
    let size = element_bytes(target);
    each_pair(target, source, |to, from| _ = size.builder.emit(Op::Copy, &[to.value, from.value, size.value], &[]));
}

/// Visits the addresses of the matching elements of two arrays of one shape.
pub fn each_pair<'a>(left: Expr<'a>, right: Expr<'a>, visit: impl FnOnce(Expr<'a>, Expr<'a>)) {
    let b = left.builder;
    b.each((data_bytes(left) / element_bytes(left).max(1)).value, |index| {
        let start = [b.expr(index), left.load(Type::Ptr), right.load(Type::Ptr)];
        let [_, first, second] = fold_axes(left, start, |[rest, first, second], axis| {
            let position = rest % axis.extent(left);
            [rest / axis.extent(left), first.at(position * axis.stride(left)), second.at(position * axis.stride(right))]
        });
        visit(first, second);
    });
}
