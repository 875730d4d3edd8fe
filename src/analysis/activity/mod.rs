//! Finds the values and memory that carry derivatives: those that both depend on an active input and affect an
//! active output.

mod flow;

use petgraph::visit::{Dfs, Reversed, Walker};

use self::flow::{Node, is_punned};
use super::memory::Memory;
use super::{Interface, files};
use crate::error::{Fault, Problem, Scope};
use crate::ir::*;
use crate::library::KnownEffects;
use crate::library::mpi::Cargo;

/// How the shadow of a class is reached.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Shadowing {
    /// Every object has a shadow: the user's, a second allocation, or a hidden one for a global.
    Direct,
    /// As `Direct`, but the shadow of an allocatable that is older than the call is made when it is first needed.
    Lazy,
    /// Some objects are constant, and a pointer to one is its own shadow. Accesses test for that.
    Guarded,
    /// As `Guarded`, but those objects may receive derivatives, which are then kept in a table by address.
    Sparse,
}

pub struct Activity {
    varied: Set<Node>,
    active: Set<Node>,
    shadows: Map<Class, Shadowing>,
    /// The opaque instructions that stop the program, because derivatives would pass through them.
    stops: Set<External>,
}

impl Activity {
    pub fn analyse(program: &Program, memory: &Memory, interface: &Interface) -> Result<Activity, Vec<Fault>> {
        let transfers = files::transfers(program);
        let (graph, overlapping) = &flow::trace(program, memory, interface, &transfers);
        let reversed = Reversed(graph);
        let varied: Set<Node> = Dfs::new(graph, Node::Inputs).iter(graph).collect();
        let useful = Dfs::new(reversed, Node::Outputs).iter(reversed);
        let mut active: Set<Node> = useful.filter(|node| varied.contains(node)).collect();
        // What is written under one name matters, although it may be read only under another.
        if active.contains(&Node::Overlap) {
            active.extend(overlapping.iter().map(|&class| Node::Floats(class)));
        }
        let mut activity = Activity { varied, active, shadows: Map::default(), stops: Set::default() };
        activity.choose_shadows(program, memory, overlapping);
        let lost = transfers.iter().filter(|it| it.is_read && activity.active.contains(&Node::File(it.unit)));
        let mut faults: Vec<Fault> = lost.map(|it| Problem::ScratchFile.at(it.call.origin)).collect();
        program.walk(|func, stmt| match (stmt.op, activity.fault(program, memory, stmt, interface.scope)) {
            (Op::Opaque(external), Some(_)) if interface.fails_late || program.unmatched.contains(&external) => {
                activity.stops.insert(external);
            }
            (_, Some(Problem::ForgedPointer)) if program.functions[func].is_inactive => {}
            (_, problem) => faults.extend(problem.map(|problem| problem.at(stmt.origin))),
        });
        if faults.is_empty() { Ok(activity) } else { Err(faults) }
    }

    pub fn stops(&self, external: External) -> bool {
        self.stops.contains(&external)
    }

    /// Whether anything that an opaque instruction reads has a derivative that matters.
    pub fn passes_through(&self, external: External) -> bool {
        self.active.contains(&Node::Opaque(external))
    }

    pub fn is_active(&self, value: Value) -> bool {
        self.active.contains(&Node::Value(value))
    }

    pub fn has_active_floats(&self, class: Class) -> bool {
        self.active.contains(&Node::Floats(class))
    }

    /// Whether floats in `class` depend on an active input, whatever becomes of them.
    pub fn has_varied_floats(&self, class: Class) -> bool {
        self.varied.contains(&Node::Floats(class))
    }

    pub fn shadowing(&self, class: Class) -> Option<Shadowing> {
        self.shadows.get(&class).copied()
    }

    fn choose_shadows(&mut self, program: &Program, memory: &Memory, overlapping: &[Class]) {
        let (mut stored, mut pending) = (Map::<Class, Vec<Value>>::default(), Vec::new());
        let globals: Set<Class> = memory.symbols.values().map(|&cell| memory.classes.find(cell).class).collect();
        let (mut freed, mut fed) = (Set::default(), Set::<Class>::default());
        program.walk(|_, stmt| {
            freed.extend(matches!(stmt.op, Op::Free(_)).then_some(stmt.class));
            if let Some(class) = stmt.op.stores().then(|| memory.class(stmt.args[0])).flatten() {
                stored.entry(class).or_default().push(stmt.args[1]);
            }
            if let Op::Opaque(external) = stmt.op
                && let Some(variant) = program.externals[external].blas()
            {
                let outputs = variant.outputs(&stmt.args).filter(|_| self.passes_through(external));
                fed.extend(outputs.chain(variant.bands(&stmt.args)).filter_map(|output| memory.class(output)));
            }
            if let Op::Opaque(external) = stmt.op
                && let Some(usage) = program.externals[external].mpi()
                && usage.cargo(&program.values, &stmt.args) == Cargo::Floats
            {
                fed.extend(usage.targets(&stmt.args).into_iter().filter_map(|target| memory.class(target)));
            }
            // A rule expects a shadow for every pointer, which memory of our own can be given.
            if matches!(stmt.op, Op::Opaque(it) if program.rules.contains_key(&it) && self.passes_through(it)) {
                let classes = stmt.args.iter().chain(&stmt.results).filter_map(|&pointer| memory.class(pointer));
                pending.extend(classes.filter(|&class| !memory.sources(class).contains(Sources::FOREIGN)));
            }
        });
        let stores = |class| stored.get(&class).into_iter().flatten().copied();
        let mut holders: Map<Class, Vec<Class>> = Map::default();
        for (class, node) in memory.classes.all() {
            // A user's shadow of constant integers need not exist, unless the user must be able to free it.
            let is_mirrored = node.sources.contains(Sources::GIVEN)
                && (node.sources.intersects(Sources::ARGUMENT | Sources::LOCAL)
                    || node.fields.values().any(|field| field.pointee.is_some()));
            if self.has_active_floats(class) || is_mirrored {
                pending.push(class);
            }
            if stored.contains_key(&class) || node.sources.intersects(Sources::GIVEN | Sources::LOCAL) {
                memory.classes.pointees(class).for_each(|pointee| holders.entry(pointee).or_default().push(class));
            }
        }
        let mut shadowed = Set::default();
        while let Some(class) = pending.pop() {
            if shadowed.insert(class) {
                pending.extend(holders.get(&class).into_iter().flatten());
            }
        }
        for &class in &shadowed {
            let sources = memory.sources(class);
            let carries = |value| self.is_active(value) || memory.class(value).is_some_and(|it| shadowed.contains(&it));
            let overlaps = overlapping.contains(&class) && self.active.contains(&Node::Overlap);
            let shadowing = match () {
                _ if !sources.contains(Sources::FOREIGN) => Shadowing::Direct,
                _ if overlaps => Shadowing::Sparse,
                _ if !stores(class).any(carries) && !fed.contains(&class) => Shadowing::Guarded,
                _ if sources.contains(Sources::UNSIZED) => Shadowing::Sparse,
                _ if !sources.contains(Sources::OWNED) => Shadowing::Direct,
                // The arena's memory cannot be freed, and a global in the class would need a shadow of its own.
                _ if freed.contains(&class) || globals.contains(&class) || sources.contains(Sources::GIVEN) => {
                    Shadowing::Sparse
                }
                _ => Shadowing::Lazy,
            };
            self.shadows.insert(class, shadowing);
        }
    }

    fn fault(&self, program: &Program, memory: &Memory, stmt: &Stmt, scope: Scope) -> Option<Problem> {
        let class = stmt.args.first().and_then(|&pointer| memory.class(pointer));
        match stmt.op {
            Op::Cast(Cast::Bits) if is_punned(&program.values, stmt) => {
                self.is_active(stmt.results[0]).then_some(Problem::BitTrick)
            }
            // Statements on the way to a stop are not labelled, and need no derivative.
            _ if stmt.places.is_none() => None,
            Op::Opaque(external) if program.externals[external].mpi().is_some() => {
                let usage = program.externals[external].mpi()?;
                let mut classes = usage.buffers(&stmt.args).into_iter().filter_map(|(it, ..)| memory.class(it));
                match usage.cargo(&program.values, &stmt.args) {
                    Cargo::Unserved(problem) => self.passes_through(external).then_some(problem),
                    Cargo::Floats => {
                        classes.any(|it| memory.sources(it).contains(Sources::FORGED)).then_some(Problem::ForgedPointer)
                    }
                    Cargo::Plain => None,
                }
            }
            Op::Opaque(external) if program.rules.contains_key(&external) => None,
            Op::Opaque(external) if program.externals[external].blas().is_some() => None,
            Op::Opaque(external) => {
                let effects = &program.externals[external];
                let mut written =
                    stmt.args.iter().enumerate().flat_map(|(at, &arg)| memory.within(arg, effects.write(at)));
                let is_float = |class: Class| memory.classes[class].fields.values().any(|field| field.float.is_some());
                let overwrites =
                    effects.may_write_floats && written.any(|it| self.has_active_floats(it) && is_float(it));
                (self.passes_through(external) || overwrites).then(|| effects.problem(scope))
            }
            Op::Copy | Op::Fill => {
                class.filter(|&class| self.shadows.contains_key(&class)).map(|_| Problem::UntypedBlock)
            }
            Op::Load | Op::Store | Op::AccumulateAtomically if program.values.ty(stmt.accessed()).is_float() => {
                class.filter(|&class| memory.sources(class).contains(Sources::FORGED)).map(|_| Problem::ForgedPointer)
            }
            _ => None,
        }
    }
}
