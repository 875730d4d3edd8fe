//! Partitions memory into places that never overlap, and labels each statement with those that it touches.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use cranelift_entity::{EntityRef, SecondaryMap};
use petgraph::unionfind::UnionFind;

use super::classes::{Cell, Content};
use super::memory::Memory;
use crate::ir::*;
use crate::library::KnownEffects;

pub struct Places {
    /// The place of each field of each class.
    fields: BTreeMap<(Class, i64), Place>,
    tangents: Map<(Place, usize), Place>,
    tape: Set<Place>,
    count: usize,
}

impl Places {
    /// Finds the places of `program` and labels its statements.
    pub fn label(program: &mut Program, memory: &Memory, width: usize) -> Places {
        let fields = partition(memory);
        let mut places = Places { count: fields.len(), fields, tangents: Map::default(), tape: Set::default() };
        let mut summaries: SecondaryMap<Func, BTreeSet<Place>> = SecondaryMap::new();
        let mut calls = Vec::new();
        let mut functions = std::mem::take(&mut program.functions);
        for (func, function) in &mut functions {
            function.body.walk_returning(&mut |stmt| {
                let pointer = if let Op::Allocate(_) = stmt.op { stmt.results.first() } else { stmt.args.first() };
                stmt.class = pointer.and_then(|&pointer| memory.class(pointer)).unwrap_or_default();
                let touched = places.touched(program, memory, stmt);
                summaries[func].extend(touched.iter().filter(|_| stmt.op.writes()));
                calls.extend(if let Op::Call(callee) = stmt.op { Some((func, callee)) } else { None });
                stmt.places = (stmt.op.writes() || stmt.op == Op::Load).then(|| touched.into_iter().collect());
            });
        }
        program.functions = functions;
        while calls.iter().rev().fold(false, |grew, &(caller, callee)| {
            let missing: Vec<Place> = summaries[callee].difference(&summaries[caller]).copied().collect();
            summaries[caller].extend(&missing);
            grew || !missing.is_empty()
        }) {}
        let shared: Vec<Rc<[Place]>> =
            program.functions.keys().map(|it| summaries[it].iter().copied().collect()).collect();
        // While a thread waits, the others may write anything.
        let waiting = super::teams::waiting(program);
        for function in program.functions.values_mut() {
            function.body.walk_returning(&mut |stmt| match stmt.op {
                Op::Call(callee) if !waiting.contains(&callee) => stmt.places = Some(shared[callee.index()].clone()),
                op if op.synchronises() || matches!(op, Op::Call(_)) => stmt.places = Some(shared[0].clone()),
                _ => {}
            });
        }
        let common = places.fresh();
        (0..width).for_each(|lane| places.assign_tangents(memory, &summaries[Program::ROOT], lane, common));
        places
    }

    /// A place that overlaps no other.
    pub fn fresh(&mut self) -> Place {
        self.count += 1;
        Place::new(self.count)
    }

    /// A fresh place for a slot of the tape's records.
    pub fn slot(&mut self) -> Place {
        let place = self.fresh();
        self.tape.insert(place);
        place
    }

    pub fn is_tape(&self, place: Place) -> bool {
        self.tape.contains(&place)
    }

    /// Where one lane's derivatives of the floats in `place` are.
    pub fn tangent(&self, place: Place, lane: usize) -> Place {
        self.tangents.get(&(place, lane)).copied().unwrap_or(place)
    }

    /// Arguments that are only read may be one array with one shadow, so their tangents share a place.
    fn assign_tangents(&mut self, memory: &Memory, written: &BTreeSet<Place>, lane: usize, common: Place) {
        for ((class, _), place) in self.fields.clone() {
            let is_sole = memory.classes[class].objects == 1 && !memory.sources(class).contains(Sources::WILD);
            let is_handed_in = memory.sources(class).intersects(Sources::GIVEN | Sources::UNSIZED);
            if is_handed_in && !(is_sole && written.contains(&place)) {
                self.tangents.insert((place, lane), common);
            } else if !self.tangents.contains_key(&(place, lane)) {
                let own = self.fresh();
                self.tangents.insert((place, lane), own);
            }
        }
    }

    pub fn of_class(&self, class: Class) -> impl Iterator<Item = Place> {
        self.fields.range((class, i64::MIN)..=(class, i64::MAX)).map(|(_, &place)| place)
    }

    fn touched(&self, program: &Program, memory: &Memory, stmt: &Stmt) -> BTreeSet<Place> {
        let cell = stmt.args.first().and_then(|&pointer| memory.cell(pointer));
        match (stmt.op, cell) {
            (Op::Load | Op::Store | Op::Accumulate | Op::AccumulateAtomically, Some(cell)) => {
                [self.fields[&(cell.class, cell.offset)]].into()
            }
            // Through a null pointer.
            (Op::Load | Op::Store | Op::Accumulate | Op::AccumulateAtomically, None) => {
                [Place::new(self.fields.len())].into()
            }
            (Op::Copy | Op::Fill | Op::CopyPlain | Op::FillPlain, Some(cell)) => {
                self.block(memory, stmt.op, cell, program.values.as_index(stmt.args[2]))
            }
            (Op::Opaque(external), _) => {
                let effects = &program.externals[external];
                let mut classes: Vec<Class> =
                    stmt.args.iter().enumerate().flat_map(|(at, &arg)| memory.within(arg, effects.write(at))).collect();
                if effects.mpi().is_some_and(|usage| usage.may_complete()) {
                    classes
                        .extend(memory.classes.reachable(memory.in_flight.iter().filter_map(|&it| memory.class(it))));
                }
                if effects.writes_globals {
                    // Even an internal variable can be written, by a procedure of this module that is not lifted.
                    let is_exposed = |it: Sources| {
                        it.intersects(Sources::EXPOSED | Sources::WILD)
                            || it.contains(Sources::FOREIGN | Sources::OPEN) && !it.contains(Sources::UNSIZED)
                    };
                    classes.extend(memory.classes.all().filter(|(_, it)| is_exposed(it.sources)).map(|(it, _)| it));
                }
                classes.into_iter().flat_map(|class| self.of_class(class)).collect()
            }
            _ => BTreeSet::new(),
        }
    }

    fn block(&self, memory: &Memory, op: Op, start: Cell, bytes: Option<i64>) -> BTreeSet<Place> {
        let node = &memory.classes[start.class];
        let is_hit = |&(&offset, content): &(&i64, &Content)| {
            let is_outside =
                offset + content.bytes <= start.offset || bytes.is_some_and(|it| offset - start.offset >= it);
            let is_float = node.period == 0 && content.float.is_some() && !content.is_mixed();
            !(node.period == 0 && is_outside || is_float && matches!(op, Op::CopyPlain | Op::FillPlain))
        };
        node.fields.iter().filter(is_hit).map(|(&offset, _)| self.fields[&(start.class, offset)]).collect()
    }
}

/// Fields share a place if they overlap, or if one is wild, the other addressable, and they hold the same kind.
fn partition(memory: &Memory) -> BTreeMap<(Class, i64), Place> {
    let count = memory.classes.all().map(|(_, node)| node.fields.len()).sum();
    let mut sets = UnionFind::<usize>::new(count);
    let mut keys = Vec::with_capacity(count);
    let mut kinds: [(bool, Vec<usize>); 3] = Default::default();
    for (class, node) in memory.classes.all() {
        let (first, mut end) = (keys.len(), i64::MIN);
        for (&offset, content) in &node.fields {
            let index = keys.len();
            keys.push((class, offset));
            if offset < end {
                sets.union(index - 1, index);
            }
            end = end.max(offset + content.bytes);
            if node.sources.intersects(Sources::WILD | Sources::ADDRESSABLE) {
                let held = [content.float.is_some(), content.pointee.is_some(), content.is_int || content.is_unknown()];
                for ((has_wild, members), _) in kinds.iter_mut().zip(held).filter(|&(_, is_held)| is_held) {
                    *has_wild |= node.sources.contains(Sources::WILD);
                    members.push(index);
                }
            }
        }
        for index in (first..keys.len()).filter(|&index| node.period != 0 && keys[index].1 + node.period < end) {
            sets.union(index, keys.len() - 1);
        }
    }
    for (_, members) in kinds.iter().filter(|(has_wild, _)| *has_wild) {
        members.iter().for_each(|&member| _ = sets.union(members[0], member));
    }
    keys.into_iter().zip(sets.into_labeling()).map(|(key, label)| (key, Place::new(label))).collect()
}
