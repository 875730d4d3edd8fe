//! Expands `memcpy`, `memmove` and `memset` into loads and stores of the floats and pointers that they cover.

use super::layouts::{Layouts, UNSEEN, array_of};
use crate::analysis::classes::Cell;
use crate::analysis::memory::Memory;
use crate::ir::*;

/// Up to this many scalars move without a loop.
const MOST_UNROLLED: i64 = 16;

/// Emits the expansion of a block operation and returns true, unless the layout of the block is unclear.
pub fn expand(b: &Builder, layouts: &Layouts, stmt: &Stmt) -> bool {
    let pointers = match stmt.op {
        Op::Copy => &stmt.args[..2],
        Op::Fill => &stmt.args[..1],
        _ => return false,
    };
    let (memory, length) = (layouts.memory, Polys::new(b).of(stmt.args[2]));
    let cells: Vec<Cell> = pointers.iter().filter_map(|&pointer| memory.cell(pointer)).collect();
    if cells.len() < pointers.len() || length.as_constant() == Some(0) {
        return true;
    }
    // Zeros that the program never looks at have no derivative, whatever their type.
    let is_unseen = memory.classes[cells[0].class].fields.values().all(|field| field.is_unknown());
    let zeros = || array_of(UNSEEN);
    let is_clearing = stmt.op == Op::Fill && b.as_int(stmt.args[1]) == Some(0);
    let typed = layouts.of_block(b, pointers, &length).or_else(|| (is_clearing && is_unseen).then(zeros));
    let mover = Mover { b, stmt, is_untyped: typed.is_none() };
    let can_be_union = |cell: &Cell| {
        !memory.sources(cell.class).contains(Sources::GIVEN)
            && (stmt.op == Op::Fill || layouts.has_only_doubles(cell.class))
    };
    let word = || array_of(Type::Ptr);
    let Some(record) = typed.or_else(|| cells.iter().all(can_be_union).then(word)) else { return false };
    if record.runs.is_empty() {
        mover.plain(b.index(0), stmt.args[2]);
        return true;
    }
    let total = b.expr(stmt.args[2]);
    let is_whole = length.granule() % record.bytes == 0 && length.constant_term() % record.bytes == 0;
    let head = if mover.is_untyped && !is_whole { bytes_before_word(b, pointers).min(total) } else { total.like(0) };
    let count = (total - head) / record.bytes;
    let tail = head + count * record.bytes;
    let run = |descending| {
        let ends = [(total.like(0), head), (tail, total - tail)];
        let move_end = |(start, bytes): (Expr, Expr)| {
            if !is_whole {
                bytes.greater(0).then(|| mover.plain(start.value, bytes.value));
            }
        };
        move_end(ends[usize::from(descending)]);
        mover.records(&record, head, count, descending);
        move_end(ends[usize::from(!descending)]);
        Vec::new()
    };
    if may_overlap(memory, pointers) {
        let gap = b.expr(stmt.args[0]).cast(Cast::Bits, Type::INDEX) - b.cast(Cast::Bits, Type::INDEX, stmt.args[1]);
        b.either(b.test(IntTest::BELOW, gap.value, total.value), || run(true), || run(false));
    } else {
        run(false);
    }
    true
}

/// If the sides of a copy are aligned differently, one is a packed buffer, and the block starts with a whole scalar.
fn bytes_before_word<'a>(b: &'a Builder, pointers: &[Value]) -> Expr<'a> {
    let gap = |pointer: Value| -b.expr(pointer).cast(Cast::Bits, Type::INDEX) & 7;
    let (target, source) = (gap(pointers[0]), gap(pointers[pointers.len() - 1]));
    target.only_if(target.equals(source), 0)
}

/// Answers a model's question whether two arrays may overlap. Returns whether `stmt` was one.
pub fn settle_aliasing(b: &Builder, memory: &Memory, stmt: &Stmt) -> bool {
    let is_question = stmt.op == Op::Runtime(Routine::MayAlias);
    if is_question {
        b.alias(stmt.results[0], b.bool(may_overlap(memory, &stmt.args)));
    }
    is_question
}

fn may_overlap(memory: &Memory, pointers: &[Value]) -> bool {
    let classes: Vec<Class> = pointers.iter().filter_map(|&pointer| memory.class(pointer)).collect();
    let [left, right] = classes[..] else { return false };
    let reaches = |wild: Class, other: Class| memory.sources(wild).contains(Sources::WILD) && !memory.is_private(other);
    left == right || reaches(left, right) || reaches(right, left)
}

struct Mover<'a> {
    b: &'a Builder<'a>,
    stmt: &'a Stmt,
    /// Whether only the run tells what each word holds. It then moves both as a pointer and as a float.
    is_untyped: bool,
}

impl Mover<'_> {
    fn plain(&self, offset: Value, bytes: Value) {
        let (b, args) = (self.b, &self.stmt.args);
        match self.stmt.op {
            Op::Copy => b.emit(Op::CopyPlain, &[b.offset(args[0], offset), b.offset(args[1], offset), bytes], &[]),
            _ => b.emit(Op::FillPlain, &[b.offset(args[0], offset), args[1], bytes], &[]),
        };
    }

    fn scalar(&self, offset: Value, ty: Type) {
        let (b, args) = (self.b, &self.stmt.args);
        let read = |ty: Type| match self.stmt.op {
            Op::Copy => b.load(ty, b.offset(args[1], offset)),
            _ if b.as_int(args[1]) == Some(0) => b.zero(ty),
            _ => b.pure(Op::Pack, ty, &vec![args[1]; ty.bits() as usize / 8]),
        };
        let (value, float) = (read(ty), self.is_untyped.then(|| read(Type::Float(Precision::Double))));
        [value].into_iter().chain(float).for_each(|it| b.store(b.offset(args[0], offset), it));
    }

    /// Calls `each` with the offsets of `count` items of `size` bytes.
    fn items(&self, start: Expr, count: Expr, size: i64, descending: bool, unroll: i64, each: impl Fn(Expr)) {
        let visit = |index: Value| {
            let index = if descending { count - 1 - index } else { count.like(index) };
            each(index * size + start);
        };
        match self.b.as_index(count.value) {
            Some(count) if count <= unroll => (0..count).for_each(|index| visit(self.b.index(index))),
            _ => self.b.each(count.value, visit),
        }
    }

    fn records(&self, record: &Layout, first: Expr, count: Expr, descending: bool) {
        let (mut pieces, mut end) = (Vec::new(), 0);
        for &run in record.runs.iter().chain([&Run { offset: record.bytes, ty: Type::BYTE, count: 0 }]) {
            pieces.extend([Run { offset: end, ty: Type::BYTE, count: run.offset - end }, run]);
            end = run.end();
        }
        pieces.retain(|piece| piece.count > 0);
        if descending {
            pieces.reverse();
        }
        let unroll = (MOST_UNROLLED / pieces.iter().map(|piece| piece.count).sum::<i64>()).max(1);
        self.items(first, count, record.bytes, descending, unroll, |start| {
            for piece in &pieces {
                let (at, count) = (start + piece.offset, count.like(piece.count));
                match piece.ty {
                    Type::BYTE => self.plain(at.value, count.value),
                    ty => self.items(at, count, ty.bytes(), descending, MOST_UNROLLED, |it| self.scalar(it.value, ty)),
                }
            }
        });
    }
}
