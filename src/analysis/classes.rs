//! The graph that the memory analysis builds: a union-find of object classes, with offsets.

use std::collections::BTreeMap;

use cranelift_entity::PrimaryMap;
use num_integer::Integer;

use crate::ir::*;

/// A position in the objects of a class.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Cell {
    pub class: Class,
    pub offset: i64,
}

impl Cell {
    pub fn plus(self, bytes: i64) -> Cell {
        Cell { offset: self.offset.wrapping_add(bytes), ..self }
    }
}

/// What some bytes, or an integer value, are known to hold.
#[derive(Clone, Copy, Default, PartialEq, Debug)]
pub struct Content {
    /// The widest access.
    pub bytes: i64,
    pub float: Option<Precision>,
    pub has_other_float: bool,
    pub is_int: bool,
    pub pointee: Option<Cell>,
}

impl Content {
    pub fn of(ty: Type) -> Content {
        let float = if let Type::Float(precision) = ty { Some(precision) } else { None };
        Content { bytes: ty.bytes(), float, is_int: ty.is_int(), ..Content::default() }
    }

    pub fn is_unknown(self) -> bool {
        self.float.is_none() && !self.is_int && self.pointee.is_none()
    }

    pub fn is_mixed(self) -> bool {
        let kinds = [self.float.is_some(), self.has_other_float, self.is_int, self.pointee.is_some()];
        kinds.into_iter().filter(|&kind| kind).count() > 1
    }
}

#[derive(Default)]
pub struct Node {
    parent: Option<Cell>,
    /// Offsets that differ by a multiple of this are one field. Zero if they are all distinct.
    pub period: i64,
    pub fields: BTreeMap<i64, Content>,
    pub sources: Sources,
    /// How many parameters, globals and allocation sites were merged here.
    pub objects: u32,
    pub shapes: Vec<(i64, Shape)>,
    size: u32,
}

impl Node {
    /// Whether a type with several kinds of scalar is declared anywhere in the class.
    pub fn has_record(&self, layouts: &PrimaryMap<Shape, Layout>) -> bool {
        self.shapes.iter().any(|&(_, shape)| layouts[shape].runs.len() > 1)
    }

    /// Whether the class is known to be a plain integer, or an array of them.
    pub fn is_integral(&self) -> bool {
        self.shapes.len() <= 1 && self.fields.len() == 1 && self.fields.values().all(|it| it.is_int && !it.is_mixed())
    }
}

#[derive(Default)]
pub struct Classes {
    nodes: PrimaryMap<Class, Node>,
    /// Counts changes, so that a fixed point can be recognised.
    pub changes: u64,
}

impl std::ops::Index<Class> for Classes {
    type Output = Node;

    fn index(&self, class: Class) -> &Node {
        &self.nodes[class]
    }
}

impl Classes {
    pub fn fresh(&mut self) -> Cell {
        Cell { class: self.nodes.push(Node { size: 1, ..Node::default() }), offset: 0 }
    }

    pub fn all(&self) -> impl Iterator<Item = (Class, &Node)> {
        self.nodes.iter().filter(|(_, node)| node.parent.is_none())
    }

    pub fn find(&self, mut cell: Cell) -> Cell {
        while let Some(parent) = self.nodes[cell.class].parent {
            cell = parent.plus(cell.offset);
        }
        match self.nodes[cell.class].period {
            0 => cell,
            period => Cell { offset: cell.offset.rem_euclid(period), ..cell },
        }
    }

    pub fn node_mut(&mut self, cell: Cell) -> &mut Node {
        let class = self.find(cell).class;
        &mut self.nodes[class]
    }

    pub fn add_object(&mut self, cell: Cell, sources: Sources) {
        let node = self.node_mut(cell);
        node.sources |= sources;
        node.objects += 1;
    }

    pub fn content(&self, cell: Cell) -> Content {
        let cell = self.find(cell);
        self.nodes[cell.class].fields.get(&cell.offset).copied().unwrap_or_default()
    }

    /// The classes that the pointers in `class` lead to.
    pub fn pointees(&self, class: Class) -> impl Iterator<Item = Class> {
        self.nodes[class].fields.values().filter_map(|content| Some(self.find(content.pointee?).class))
    }

    /// Whether the fields of `class` may stand for several each: it is indexed, or it is a linked structure, whose head
    /// and nodes are one class.
    pub fn is_overlaid(&self, class: Class) -> bool {
        self[class].period != 0 || self.is_linked(class)
    }

    /// Whether `class` is folded so that fields start inside its floats, or could.
    pub fn has_cut_floats(&self, class: Class) -> bool {
        let Node { period, ref fields, .. } = self[class];
        let is_cut = |(&start, it): (&i64, &Content)| {
            let is_used = |at| self.content(Cell { class, offset: start + at }).bytes > 0;
            it.float.is_some() && (1..it.bytes).any(is_used)
        };
        (1..8).contains(&period) || period != 0 && fields.iter().any(is_cut)
    }

    pub fn is_linked(&self, class: Class) -> bool {
        self.pointees(class).any(|it| it == class)
    }

    /// `start` and every class that pointers lead to from there.
    pub fn reachable(&self, start: impl IntoIterator<Item = Class>) -> Vec<Class> {
        let mut found: indexmap::IndexSet<Class> = start.into_iter().collect();
        for next in 0.. {
            let Some(&class) = found.get_index(next) else { break };
            found.extend(self.pointees(class));
        }
        found.into_iter().collect()
    }

    /// The fields that start within `bytes` of `start`, by distance. A periodic class is unrolled.
    pub fn fields_in(&self, start: Cell, bytes: i64) -> impl Iterator<Item = (i64, Content)> {
        let start = self.find(start);
        let node = &self.nodes[start.class];
        let laps = if node.period == 0 || node.fields.is_empty() { 1 } else { i64::MAX };
        (0..laps)
            .flat_map(move |lap| {
                let from = if lap == 0 { start.offset } else { 0 };
                node.fields.range(from..).map(move |(offset, &it)| (offset + lap * node.period - start.offset, it))
            })
            .take_while(move |&(distance, _)| distance < bytes)
    }

    /// The union of two contents, whose pointees become one.
    pub fn meet(&mut self, left: Content, right: Content) -> Content {
        let mut work = Vec::new();
        let both = Self::union(left, right, &mut work);
        self.settle(work);
        both
    }

    pub fn record(&mut self, cell: Cell, content: Content) {
        self.settle(vec![Work::Record(cell, content)]);
    }

    pub fn unify(&mut self, left: Cell, right: Cell) {
        self.settle(vec![Work::Unify(left, right)]);
    }

    /// Notes that the class is indexed in steps of `period` bytes.
    pub fn fold(&mut self, cell: Cell, period: i64) {
        self.settle(vec![Work::Fold(cell, period)]);
    }

    fn union(left: Content, right: Content, work: &mut Vec<Work>) -> Content {
        work.extend(left.pointee.zip(right.pointee).map(|(left, right)| Work::Unify(left, right)));
        let differ = left.float.zip(right.float).is_some_and(|(left, right)| left != right);
        Content {
            bytes: left.bytes.max(right.bytes),
            float: left.float.max(right.float),
            has_other_float: left.has_other_float || right.has_other_float || differ,
            is_int: left.is_int || right.is_int,
            pointee: left.pointee.or(right.pointee),
        }
    }

    fn settle(&mut self, mut work: Vec<Work>) {
        while let Some(next) = work.pop() {
            match next {
                Work::Record(cell, content) => {
                    let cell = self.find(cell);
                    let field = self.nodes[cell.class].fields.entry(cell.offset).or_default();
                    let both = Self::union(*field, content, &mut work);
                    self.changes += u64::from(std::mem::replace(field, both) != both);
                }
                Work::Fold(cell, period) => {
                    let class = self.find(cell).class;
                    let node = &mut self.nodes[class];
                    let period = node.period.gcd(&(period % (1 << 62)));
                    if std::mem::replace(&mut node.period, period) != period {
                        self.changes += 1;
                        work.extend(Self::take_fields(node, Cell { class, offset: 0 }));
                    }
                }
                Work::Unify(left, right) => self.merge(self.find(left), self.find(right), &mut work),
            }
        }
    }

    fn take_fields(node: &mut Node, base: Cell) -> impl Iterator<Item = Work> + use<> {
        std::mem::take(&mut node.fields).into_iter().map(move |(offset, it)| Work::Record(base.plus(offset), it))
    }

    fn merge(&mut self, left: Cell, right: Cell, work: &mut Vec<Work>) {
        if left.class == right.class {
            work.push(Work::Fold(left, left.offset.wrapping_sub(right.offset)));
            return;
        }
        self.changes += 1;
        let (kept, lost) = if self[left.class].size >= self[right.class].size { (left, right) } else { (right, left) };
        let base = kept.plus(lost.offset.wrapping_neg());
        let mut old = std::mem::replace(&mut self.nodes[lost.class], Node { parent: Some(base), ..Node::default() });
        let node = &mut self.nodes[kept.class];
        node.size += old.size;
        node.objects += old.objects;
        node.sources |= old.sources;
        node.shapes.extend(old.shapes.iter().map(|&(offset, shape)| (base.plus(offset).offset, shape)));
        work.extend(Self::take_fields(&mut old, base));
        work.push(Work::Fold(base, old.period));
    }
}

enum Work {
    Record(Cell, Content),
    Unify(Cell, Cell),
    Fold(Cell, i64),
}
