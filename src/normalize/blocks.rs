//! Expands `memcpy`, `memmove` and `memset` into loads and stores of the floats and pointers that they cover.

use cranelift_entity::PrimaryMap;

use crate::analysis::classes::{Cell, Content, Sources};
use crate::analysis::memory::Memory;
use crate::analysis::poly::Polys;
use crate::ir::*;

type Shapes = PrimaryMap<Shape, Layout>;

/// Up to this many scalars move without a loop.
const MOST_UNROLLED: i64 = 16;

/// Emits the expansion of a block operation and returns true, unless the layout of the block is unclear.
pub fn expand(b: &Builder, memory: &Memory, shapes: &Shapes, stmt: &Stmt) -> bool {
    let pointers = match stmt.op {
        Op::Copy => &stmt.args[..2],
        Op::Fill => &stmt.args[..1],
        _ => return false,
    };
    let cells: Vec<Cell> = pointers.iter().filter_map(|&pointer| memory.cell(pointer)).collect();
    let length = Polys::new(b).of(stmt.args[2]);
    let block = Block { memory, shapes, cells, bytes: length.as_constant() };
    if block.cells.len() < pointers.len() || block.bytes == Some(0) {
        return true;
    }
    let Some(record) = block.declared().or_else(|| block.observed()) else { return false };
    let mover = Mover { b, stmt };
    if record.runs.is_empty() {
        mover.plain(b.index(0), stmt.args[2]);
        return true;
    }
    let total = b.expr(stmt.args[2]);
    let count = total / record.bytes;
    let may_overlap = |cells: &[Cell]| {
        let is_wild = |cell: &Cell| memory.sources(cell.class).contains(Sources::WILD);
        cells.len() == 2 && (cells[0].class == cells[1].class || cells.iter().any(is_wild))
    };
    if may_overlap(&block.cells) {
        let gap = b.expr(stmt.args[0]).cast(Cast::Bits, Type::INDEX) - b.cast(Cast::Bits, Type::INDEX, stmt.args[1]);
        let descends = b.test(IntTest::BELOW, gap.value, total.value);
        let run = |descending| {
            mover.records(&record, count, descending);
            Vec::new()
        };
        b.either(descends, || run(true), || run(false));
    } else {
        mover.records(&record, count, false);
    }
    if length.granule() % record.bytes != 0 || length.constant_term() % record.bytes != 0 {
        let whole = count * record.bytes;
        total.greater(whole).then(|| mover.plain(whole.value, (total - whole).value));
    }
    true
}

struct Block<'a> {
    memory: &'a Memory,
    shapes: &'a Shapes,
    cells: Vec<Cell>,
    bytes: Option<i64>,
}

impl Block<'_> {
    /// The declared records that start where the block does.
    fn starting_shapes(&self) -> impl Iterator<Item = &Layout> {
        self.cells.iter().flat_map(move |&cell| {
            let here = move |&&(offset, _): &&(i64, Shape)| self.memory.classes.find(Cell { offset, ..cell }) == cell;
            self.memory.classes[cell.class].shapes.iter().filter(here).map(|&(_, shape)| &self.shapes[shape])
        })
    }

    /// The largest declared record that the block is a whole number of, and that agrees with the accesses.
    fn declared(&self) -> Option<Layout> {
        let period = self.memory.classes[self.cells[0].class].period;
        let length = self.bytes.unwrap_or(period);
        let fits = |layout: &&Layout| layout.runs.len() > 1 && length > 0 && length % layout.bytes == 0;
        let agrees = |layout: &&Layout| {
            // In a folded record one field stands for several, so it says nothing of any one offset.
            let is_folded = period % layout.bytes != 0;
            let holds = |offset: i64, ty| layout.at(offset % layout.bytes) == Some(ty);
            let mut fields = self.memory.classes.fields_in(self.cells[0], length);
            is_folded && length == layout.bytes
                || fields.all(|(offset, field)| scalar(field).is_some_and(|ty| ty.is_int() || holds(offset, ty)))
        };
        let mut layout = self.starting_shapes().filter(fits).filter(agrees).max_by_key(|layout| layout.bytes)?.clone();
        layout.runs.retain(|run| !run.ty.is_int());
        Some(layout)
    }

    /// The type that a declaration gives the scalar at `distance` into the block.
    fn declared_at(&self, distance: i64) -> Option<Type> {
        self.cells.iter().find_map(|&cell| {
            self.memory.classes[cell.class].shapes.iter().find_map(|&(start, shape)| {
                let (layout, from_start) = (&self.shapes[shape], cell.offset + distance - start);
                let is_array = |run: &Run| {
                    let mut fields = self.memory.classes[cell.class].fields.values();
                    fields.all(|&field| field.is_unknown() || scalar(field) == Some(run.ty))
                };
                let repeats = matches!(&layout.runs[..], [run] if is_array(run));
                let offset = if repeats { from_start.rem_euclid(layout.bytes) } else { from_start };
                (0..layout.bytes).contains(&offset).then(|| layout.at(offset).unwrap_or(Type::BYTE))
            })
        })
    }

    /// The layout that the program's own accesses show, with declarations filling the gaps.
    fn observed(&self) -> Option<Layout> {
        /// Past this size, a block must be periodic or all of one type.
        const LARGEST_RECORD: i64 = 1 << 16;
        let (classes, start) = (&self.memory.classes, self.cells[0]);
        let node = &classes[start.class];
        let known: Vec<Content> = node.fields.values().copied().filter(|field| !field.is_unknown()).collect();
        let is_array = node.period != 0 || self.bytes.is_none_or(|bytes| bytes > LARGEST_RECORD);
        let sole =
            known.first().and_then(|&first| scalar(first)).filter(|&ty| known.iter().all(|&it| scalar(it) == Some(ty)));
        let element = sole.or_else(|| self.declared_at(0).filter(|_| known.is_empty()));
        let bytes = match (element, self.bytes) {
            (Some(ty), _)
                if is_array && (node.period <= ty.bytes() || node.fields.len() as i64 * ty.bytes() == node.period) =>
            {
                let runs = Vec::from_iter((!ty.is_int()).then_some(Run { offset: 0, ty, count: 1 }));
                return Some(Layout { bytes: ty.bytes(), runs });
            }
            (_, Some(bytes)) if node.period == 0 || bytes % node.period != 0 => bytes,
            _ => node.period,
        };
        if bytes == 0 || bytes > LARGEST_RECORD {
            return known
                .iter()
                .all(|it| it.is_int && !it.is_mixed())
                .then(Layout::default)
                .filter(|_| !self.joins_shadows());
        }
        let (mut layout, mut offset) = (Layout { bytes, runs: Vec::new() }, 0);
        while offset < bytes {
            let field = classes.content(start.plus(offset));
            let ty = match self.declared_at(offset) {
                _ if !field.is_unknown() => scalar(field)?,
                Some(ty) => ty,
                None if field.bytes > 0 => Type::Int(field.bytes as u32 * 8),
                None if offset % 4 == 0 && offset + 4 <= bytes && self.joins_shadows() => return None,
                None => Type::BYTE,
            };
            if !ty.is_int() && offset + ty.bytes() <= bytes {
                layout.push(Run { offset, ty, count: 1 });
            }
            offset += ty.bytes();
        }
        Some(layout)
    }

    /// Whether bytes that the program never looks at could still matter to a shadow that the user sees.
    fn joins_shadows(&self) -> bool {
        self.cells.iter().all(|cell| self.memory.sources(cell.class).contains(Sources::GIVEN))
    }
}

fn scalar(field: Content) -> Option<Type> {
    match field.float {
        Some(_) if field.is_mixed() => None,
        Some(precision) => Some(Type::Float(precision)),
        None if field.pointee.is_some() => Some(Type::Ptr),
        None => Some(Type::Int(field.bytes.max(1) as u32 * 8)),
    }
}

struct Mover<'a> {
    b: &'a Builder<'a>,
    stmt: &'a Stmt,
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
        let value = match self.stmt.op {
            Op::Copy => b.load(ty, b.offset(args[1], offset)),
            _ if b.as_int(args[1]) == Some(0) => b.zero(ty),
            _ => b.pure(Op::Pack, ty, &vec![args[1]; ty.bits() as usize / 8]),
        };
        b.store(b.offset(args[0], offset), value);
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

    fn records(&self, record: &Layout, count: Expr, descending: bool) {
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
        self.items(count.like(0), count, record.bytes, descending, unroll, |start| {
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
