//! What each pointer may lead to, and what each field holds.

mod solver;

use cranelift_entity::{PrimaryMap, SecondaryMap};
use indexmap::IndexMap;

use super::Interface;
use super::classes::{Cell, Classes, Content, Node};
use crate::ir::*;

pub struct Memory {
    pub classes: Classes,
    /// A stand-in value for each result of each function.
    pub returns: SecondaryMap<Func, Vec<Value>>,
    pub symbols: IndexMap<Symbol, Cell>,
    contents: Map<Value, Content>,
    /// Integers that are computed with, rather than just moved.
    numbers: Set<Value>,
    /// The fields that are the addresses in descriptors of allocatables.
    pub(super) owners: Set<(Class, i64)>,
    /// Integers that are joined with others into something wider.
    fragments: Set<Value>,
    /// MPI buffers that are written at some time before a later call completes, and those of unknown datatype.
    pub(super) in_flight: Vec<Value>,
    untyped_buffers: Vec<Value>,
}

/// A float that an integer is part of, and how many bytes into it that is, if that is fixed.
#[derive(Clone, Copy)]
pub struct Whole {
    pub ty: Type,
    pub phase: Option<i64>,
}

impl Memory {
    pub fn analyse(program: &Program, interface: &Interface) -> Memory {
        let mut returns = SecondaryMap::new();
        for (func, function) in &program.functions {
            returns[func] = program.values.all_like(&function.body.yields);
        }
        let (classes, symbols, contents, numbers, owners, fragments) = Default::default();
        let (in_flight, untyped_buffers) = Default::default();
        let memory =
            Memory { classes, returns, symbols, contents, numbers, owners, fragments, in_flight, untyped_buffers };
        let mut memory = solver::solve(program, memory);
        memory.spread_sources(program, interface);
        memory
    }

    /// Where `value` points, if it is a pointer or an integer that holds one.
    pub fn cell(&self, value: Value) -> Option<Cell> {
        Some(self.classes.find(self.contents.get(&value)?.pointee?))
    }

    pub fn class(&self, value: Value) -> Option<Class> {
        Some(self.cell(value)?.class)
    }

    pub fn content(&self, value: Value) -> Content {
        self.contents.get(&value).copied().unwrap_or_default()
    }

    pub fn is_owner(&self, pointer: Value) -> bool {
        self.cell(pointer).is_some_and(|cell| self.owners.contains(&(cell.class, cell.offset)))
    }

    pub fn is_number(&self, value: Value) -> bool {
        self.numbers.contains(&value)
    }

    /// Whether a load takes part of a float, to be put together again.
    pub fn loads_fragment(&self, load: &Stmt) -> bool {
        let has_floats = |class: Class| self.classes[class].fields.values().any(|field| field.float.is_some());
        self.fragments.contains(&load.results[0])
            && !self.is_number(load.results[0])
            && self.class(load.args[0]).is_some_and(has_floats)
    }

    /// The float that an access of `ty` at `pointer` may take only part of.
    pub fn float_around(&self, pointer: Value, ty: Type) -> Option<Whole> {
        let cell = self.cell(pointer).filter(|_| ty.is_int() && ty.bytes() < 8)?;
        let period = self.classes[cell.class].period;
        (0..8).find_map(|phase| {
            let field = self.classes.content(cell.plus(-phase));
            let float = Type::Float(field.float.filter(|_| !field.has_other_float && field.pointee.is_none())?);
            let is_around = ty.bytes() < float.bytes() && phase < float.bytes() && matches!(float.bytes(), 4 | 8);
            is_around.then_some(Whole { ty: float, phase: (period % float.bytes() == 0).then_some(phase) })
        })
    }

    /// Whether floats that the program never looks at may enter or leave `class`, with their derivatives.
    pub fn is_boundary(&self, class: Class) -> bool {
        self.sources(class).contains(Sources::GIVEN) || self.is_untyped_buffer(class)
    }

    pub fn is_untyped_buffer(&self, class: Class) -> bool {
        self.untyped_buffers.iter().any(|&it| self.class(it) == Some(class))
    }

    /// The offsets from `pointer`, from the first up to the second, that its variable is known to have: by its declared
    /// types, the step that it is indexed in, and its fields.
    pub fn room(&self, pointer: Value, layouts: &PrimaryMap<Shape, Layout>) -> [i64; 2] {
        let Some(Cell { class, offset }) = self.cell(pointer) else { return [0, 1] };
        let Node { period, ref fields, ref shapes, .. } = self.classes[class];
        let declared = shapes.iter().map(|&(start, shape)| (start, layouts[shape].bytes));
        let around = |(start, bytes): (i64, i64)| match period {
            0 => [start - offset, start - offset + bytes],
            // Of the positions that are folded together, the pointer is taken to be at the first.
            _ => [0, bytes].map(|end| end - (offset - start).rem_euclid(period)),
        };
        let parts = declared.chain(fields.iter().map(|(&start, it)| (start, it.bytes)));
        parts.map(around).fold([0, period.max(1)], |[low, high], [start, end]| [low.min(start), high.max(end)])
    }

    pub fn sources(&self, class: Class) -> Sources {
        self.classes[class].sources
    }

    /// Whether nothing outside the hook call ever sees the objects of `class`.
    pub fn is_private(&self, class: Class) -> bool {
        (self.sources(class) - Sources::LOCAL).is_empty()
    }

    /// The private classes that only the statements `inside` allocate, and that no other class leads to.
    pub fn confined(&self, program: &Program, inside: impl Fn(Func, &Stmt) -> bool) -> Set<Class> {
        let mut outer: Vec<Class> = self.classes.all().map(|(it, _)| it).filter(|&it| !self.is_private(it)).collect();
        program.walk(|func, stmt| {
            outer.extend((matches!(stmt.op, Op::Allocate(_)) && !inside(func, stmt)).then_some(stmt.class));
        });
        let outer: Set<Class> = self.classes.reachable(outer).into_iter().collect();
        self.classes.all().map(|(class, _)| class).filter(|class| !outer.contains(class)).collect()
    }

    /// Whether the shadows of `class` have no room for tangents, because its floats share their words with pointers.
    pub fn is_union(&self, class: Class) -> bool {
        self.sources(class) & (Sources::UNION | Sources::GIVEN) == Sources::UNION
    }

    /// The classes that an instruction can touch through `pointer`.
    pub fn within(&self, pointer: Value, reach: Reach) -> Vec<Class> {
        match reach {
            Reach::Nothing => Vec::new(),
            Reach::Pointee => self.class(pointer).into_iter().collect(),
            Reach::Data => self
                .cell(pointer)
                .and_then(|cell| self.classes.content(cell).pointee)
                .map_or(Vec::new(), |data| vec![self.classes.find(data).class]),
            Reach::Everything => self.classes.reachable(self.class(pointer)),
        }
    }
}
