//! Works out which scalars lie at an address, from what the program does there and from what its source declared.
//!
//! Accesses are the better evidence, as a declaration may be of a union or a buffer. But indexing an array inside a
//! record folds the record's fields onto each other, and then only a declaration tells them apart.

use std::cell::RefCell;

use cranelift_entity::PrimaryMap;
use num_integer::Integer;

use crate::analysis::classes::{Cell, Content, Node};
use crate::analysis::memory::Memory;
use crate::ir::*;

/// Past this size, a block must be periodic or all of one type.
const LARGEST_RECORD: i64 = 1 << 16;

/// Bytes of unknown type that have no derivative move as this, so that their shadow is cleared.
pub const UNSEEN: Type = Type::Float(Precision::Single);

pub struct Layouts<'a> {
    pub memory: &'a Memory,
    shapes: PrimaryMap<Shape, Layout>,
    /// The records declared at each address, by its variable part and then its constant term.
    records: Map<Poly, Vec<(i64, Shape)>>,
    /// The record that each allocation is an array of.
    arrays: Map<Value, Shape>,
    addresses: RefCell<Map<Value, Poly>>,
}

impl<'a> Layouts<'a> {
    pub fn new(program: &Program, memory: &'a Memory) -> Self {
        let (records, arrays, addresses) = Default::default();
        let mut layouts = Layouts { memory, shapes: program.shapes.clone(), records, arrays, addresses };
        let (mut polys, mut allocated) = (Polys::new(&program.values), Set::default());
        program.walk(|_, stmt| match stmt.op {
            Op::Allocate(_) => _ = allocated.insert(stmt.results[0]),
            Op::Declare(shape) if program.shapes[shape].runs.len() > 1 => {
                let address = polys.of(stmt.args[0]);
                let known = layouts.records.entry(address.variable_part()).or_default();
                known.extend(Some((address.constant_term(), shape)).filter(|it| !known.contains(it)));
                layouts.arrays.extend(allocated.take(&stmt.args[0]).map(|array| (array, shape)));
            }
            _ => {}
        });
        layouts
    }

    /// The scalar that a record declared at this very address has `distance` bytes on. Padding counts as bytes.
    pub fn declared_here(&self, values: &Values, pointer: Value, distance: i64) -> Option<Type> {
        let mut addresses = self.addresses.borrow_mut();
        let address = addresses.entry(pointer).or_insert_with(|| Polys::new(values).of(pointer));
        let offset = address.constant_term() + distance;
        let records = self.records.get(&address.variable_part()).into_iter().flatten();
        let inside = records.map(|&(start, shape)| (&self.shapes[shape], offset - start));
        let in_array = address.unknowns().find_map(|base| {
            let layout = &self.shapes[*self.arrays.get(&base)?];
            let index = address.plus(-1, &Polys::new(values).of(base));
            (index.granule() % layout.bytes == 0).then(|| (layout, offset.rem_euclid(layout.bytes)))
        });
        let (layout, offset) = inside.chain(in_array).find(|(layout, offset)| (0..layout.bytes).contains(offset))?;
        let ty = layout.at(offset).unwrap_or(Type::BYTE);
        // A union is declared as its first member.
        let is_union = |cell: Cell| {
            let classes = &self.memory.classes;
            classes[cell.class].period % layout.bytes == 0
                && !classes.is_linked(cell.class)
                && classes.content(cell.plus(distance)).float == Some(Precision::Double)
        };
        (ty != Type::INDEX || !self.memory.cell(pointer).is_some_and(is_union)).then_some(ty)
    }

    /// Whether `stmt` is a declaration that later analyses can do without. They need those with descriptors, and of records
    /// that are folded so far that they look like floats cut into pieces.
    pub fn is_spent(&self, stmt: &Stmt) -> bool {
        let Op::Declare(shape) = stmt.op else { return false };
        let is_folded = self.memory.class(stmt.args[0]).is_some_and(|class| self.memory.classes.has_cut_floats(class));
        let is_sent = self.memory.class(stmt.args[0]).is_some_and(|class| self.memory.is_untyped_buffer(class));
        let bounds_datatype = is_sent && self.shapes[shape].bytes > 8;
        let has_descriptors = !(self.shapes[shape].allocatables.is_empty() && self.shapes[shape].pointers.is_empty());
        !(has_descriptors || bounds_datatype || is_folded && self.shapes[shape].runs.len() > 1)
    }

    /// Whether a class is, or holds, a record with more than floats in it.
    pub fn has_mixed_record(&self, class: Class) -> bool {
        let is_mixed = |shape: Shape| self.shapes[shape].runs.iter().any(|run| !run.ty.is_float());
        self.memory.classes[class].shapes.iter().any(|&(_, shape)| is_mixed(shape))
    }

    pub fn has_only_doubles(&self, class: Class) -> bool {
        let is_double =
            |field: &Content| field.float.is_none_or(|it| it == Precision::Double && !field.has_other_float);
        self.memory.classes[class].fields.values().all(is_double)
    }

    /// The floats and pointers of the record that a block is an array of.
    pub fn of_block(&self, values: &Values, pointers: &[Value], length: &Poly) -> Option<Layout> {
        let cells = pointers.iter().filter_map(|&pointer| self.memory.cell(pointer)).collect();
        let block = Block { layouts: self, values, pointers, cells, bytes: length.as_constant() };
        block
            .uniform()
            .or_else(|| block.observed())
            .or_else(|| block.declared(length.granule().gcd(&length.constant_term())))
    }
}

struct Block<'a> {
    layouts: &'a Layouts<'a>,
    values: &'a Values,
    pointers: &'a [Value],
    cells: Vec<Cell>,
    bytes: Option<i64>,
}

impl Block<'_> {
    /// The declarations of the classes on either side, each with the offset in it at which the block starts.
    fn shapes(&self) -> impl Iterator<Item = (Cell, i64, &Layout)> {
        self.cells.iter().flat_map(move |&cell| {
            let shapes = self.layouts.memory.classes[cell.class].shapes.iter();
            shapes.map(move |&(start, shape)| (cell, cell.offset - start, &self.layouts.shapes[shape]))
        })
    }

    /// The scalar that some declaration of either class has `distance` bytes into the block.
    fn declared_at(&self, distance: i64) -> Option<Type> {
        self.shapes().find_map(|(cell, start, layout)| {
            let mut fields = self.layouts.memory.classes[cell.class].fields.values();
            let repeats =
                matches!(layout.runs[..], [run] if fields.all(|&it| it.is_unknown() || scalar(it) == Some(run.ty)));
            let offset = if repeats { (start + distance).rem_euclid(layout.bytes) } else { start + distance };
            (0..layout.bytes).contains(&offset).then(|| layout.at(offset).unwrap_or(Type::BYTE))
        })
    }

    /// An array whose elements are all used as one type.
    fn uniform(&self) -> Option<Layout> {
        let node = &self.layouts.memory.classes[self.cells[0].class];
        let mut known = node.fields.values().filter(|field| !field.is_unknown()).map(|&field| scalar(field));
        let ty = known
            .next()
            .unwrap_or_else(|| self.declared_at(0).filter(|_| self.shapes().all(|it| it.2.runs.len() == 1)))?;
        let is_array = node.period != 0 || self.bytes.is_none_or(|bytes| bytes > LARGEST_RECORD);
        let is_dense = node.period <= ty.bytes() || node.fields.len() as i64 * ty.bytes() == node.period;
        let runs = Vec::from_iter((!ty.is_int()).then_some(Run { offset: 0, ty, count: 1 }));
        let is_whole = self.bytes.is_none_or(|bytes| bytes % ty.bytes() == 0) || ty.is_int();
        (is_array && is_dense && is_whole && known.all(|it| it == Some(ty))).then_some(Layout {
            bytes: ty.bytes(),
            runs,
            ..Layout::default()
        })
    }

    /// The layout that the accesses show, with declarations settling the doubts and filling the gaps.
    fn observed(&self) -> Option<Layout> {
        let (classes, start) = (&self.layouts.memory.classes, self.cells[0]);
        let node = &classes[start.class];
        let is_folded = node.fields.values().any(|field| field.is_mixed() || field.bytes > node.period);
        let bytes =
            self.bytes.filter(|bytes| node.period == 0 || is_folded || bytes % node.period != 0).unwrap_or(node.period);
        if bytes == 0 || bytes > LARGEST_RECORD {
            let is_plain = node.fields.values().all(|field| field.float.is_none() && field.pointee.is_none());
            let is_unseen = node.fields.values().all(|field| field.is_unknown());
            let layout = || if is_unseen && self.is_handed_over() { array_of(UNSEEN) } else { Layout::default() };
            return (is_plain && !self.joins_shadows()).then(layout);
        }
        let (mut layout, mut offset) = (Layout { bytes, ..Layout::default() }, 0);
        while offset < bytes {
            let field = classes.content(start.plus(offset));
            let declared = || {
                let mut sides = self.pointers.iter().filter(|_| self.bytes == Some(bytes));
                sides.find_map(|&pointer| self.layouts.declared_here(self.values, pointer, offset))
            };
            let ty = match field.is_unknown() {
                false if is_folded => declared().or(scalar(field))?,
                false => scalar(field)?,
                true => match declared().or_else(|| self.declared_at(offset)) {
                    Some(ty) => ty,
                    None if field.bytes > 0 => Type::Int(field.bytes as u32 * 8),
                    None if offset % 4 != 0 || offset + 4 > bytes => Type::BYTE,
                    None if self.joins_shadows() => return None,
                    None if self.is_handed_over()
                        && (1..4).all(|it| classes.content(start.plus(offset + it)).bytes == 0) =>
                    {
                        UNSEEN
                    }
                    None => Type::BYTE,
                },
            };
            if !ty.is_int() {
                layout.push(Some(Run { offset, ty, count: 1 }).filter(|run| run.end() <= bytes)?);
            }
            offset += ty.bytes();
        }
        Some(layout)
    }

    /// The largest record that is declared to start where the block does, and whose size divides `granule`.
    fn declared(&self, granule: i64) -> Option<Layout> {
        let fits = |&(cell, start, layout): &(Cell, i64, &Layout)| {
            let Node { period, ref fields, .. } = self.layouts.memory.classes[cell.class];
            // If this record is not what was folded, then mixed fields are those of several types.
            let explains = (1..layout.bytes).contains(&period) || !fields.values().any(|it| it.is_mixed());
            layout.runs.len() > 1 && explains && granule % layout.bytes == 0 && Integer::is_multiple_of(&start, &period)
        };
        let mut layout = self.shapes().filter(fits).max_by_key(|(.., layout)| layout.bytes)?.2.clone();
        layout.runs.retain(|run| !run.ty.is_int());
        Some(layout)
    }

    /// Whether it copies to the caller what has no derivative there, whatever its type.
    fn is_handed_over(&self) -> bool {
        self.cells.iter().map(|cell| self.layouts.memory.is_boundary(cell.class)).eq([true, false])
    }

    /// Whether bytes that the program never looks at could still matter to a shadow that the user sees.
    fn joins_shadows(&self) -> bool {
        self.cells.iter().all(|cell| self.layouts.memory.is_boundary(cell.class))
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

pub fn array_of(ty: Type) -> Layout {
    Layout { bytes: ty.bytes(), runs: vec![Run { offset: 0, ty, count: 1 }], ..Layout::default() }
}
