//! Finds the values and memory that carry derivatives: those that both depend on an active input and affect an
//! active output.

use petgraph::graphmap::DiGraphMap;
use petgraph::visit::{Dfs, Reversed, Walker};

use super::memory::Memory;
use super::{Interface, files};
use crate::error::{Fault, Problem, Scope};
use crate::ir::*;
use crate::library::KnownEffects;
use crate::library::blas::Variant;
use crate::library::mpi::{Cargo, Usage};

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

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Node {
    Inputs,
    Outputs,
    Value(Value),
    Floats(Class),
    /// The integers in a class, which may have been made from the bits of floats.
    Bits(Class),
    /// What procedures that we cannot see can read and write.
    World,
    /// Foreign memory that may be reached under two names.
    Overlap,
    /// Pointers that are made from the bits of floats, as when a union is kept in a register.
    Punned,
    Opaque(External),
    /// A unit of unformatted records.
    File(usize),
}

type Flow = DiGraphMap<Node, (), rustc_hash::FxBuildHasher>;

pub struct Activity {
    varied: Set<Node>,
    active: Set<Node>,
    shadows: Map<Class, Shadowing>,
    /// The opaque instructions that stop the program, because derivatives would pass through them.
    stops: Set<External>,
}

impl Activity {
    pub fn analyse(program: &Program, memory: &Memory, interface: &Interface) -> Result<Activity, Vec<Fault>> {
        let mut flow =
            Tracer { program, memory, graph: Flow::default(), overlapping: Vec::new(), inactive: Set::default() };
        flow.boundary(interface);
        program.walk(|_, stmt| flow.stmt(stmt));
        let transfers = files::transfers(program);
        for transfer in &transfers {
            for class in memory.within(transfer.call.args[1], Reach::Data) {
                let (floats, file) = (Node::Floats(class), Node::File(transfer.unit));
                if transfer.is_read { flow.edge(file, floats) } else { flow.edge(floats, file) }
            }
        }
        let (graph, reversed) = (&flow.graph, Reversed(&flow.graph));
        let varied: Set<Node> = Dfs::new(graph, Node::Inputs).iter(graph).collect();
        let useful = Dfs::new(reversed, Node::Outputs).iter(reversed);
        let mut active: Set<Node> = useful.filter(|node| varied.contains(node)).collect();
        // What is written under one name matters, although it may be read only under another.
        if active.contains(&Node::Overlap) {
            active.extend(flow.overlapping.iter().map(|&class| Node::Floats(class)));
        }
        let mut activity = Activity { varied, active, shadows: Map::default(), stops: Set::default() };
        activity.choose_shadows(program, memory, &flow.overlapping);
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

/// Whether a cast takes the bits of a pointer for a float.
fn is_punned(values: &Values, cast: &Stmt) -> bool {
    values.ty(cast.args[0]) == Type::Ptr && values.ty(cast.results[0]).is_float()
}

/// Whether `addend` is one of the constants that are added to round a number, as the sum has no bits for a fraction.
fn drops_fractions(values: &Values, addend: Value) -> bool {
    let unit = match values.ty(addend) {
        Type::Float(Precision::Double) => 1.0 / f64::EPSILON,
        Type::Float(Precision::Single) => 1.0 / f64::from(f32::EPSILON),
        _ => return false,
    };
    values.as_float(addend).is_some_and(|number| number == unit || number == 1.5 * unit)
}

struct Tracer<'a> {
    program: &'a Program,
    memory: &'a Memory,
    graph: Flow,
    overlapping: Vec<Class>,
    inactive: Set<Class>,
}

impl Tracer<'_> {
    fn edge(&mut self, from: Node, to: Node) {
        self.graph.add_edge(from, to, ());
    }

    fn values(&mut self, from: &[Value], to: &[Value]) {
        for (&from, &to) in from.iter().zip(to) {
            let values = &self.program.values;
            if !values.is_constant(from) && !matches!(values.ty(from), Type::Ptr | Type::BOOL) {
                self.edge(Node::Value(from), Node::Value(to));
            }
        }
    }

    fn boundary(&mut self, interface: &Interface) {
        let (program, memory) = (self.program, self.memory);
        self.graph.add_node(Node::Inputs);
        self.graph.add_node(Node::Outputs);
        let is_float = |value| program.values.ty(value).is_float();
        for (&value, _) in program.root().params.iter().zip(&interface.params).filter(|(_, it)| it.is_active) {
            if is_float(value) {
                self.edge(Node::Inputs, Node::Value(value));
            }
        }
        for (&value, _) in memory.returns[Program::ROOT].iter().zip(&interface.active_results).filter(|(_, it)| **it) {
            if is_float(value) {
                self.edge(Node::Value(value), Node::Outputs);
            }
        }
        for (func, function) in &program.functions {
            self.values(&function.body.yields, &memory.returns[func]);
        }
        let has = |test: fn(&Effects) -> bool| program.externals.values().any(|it| test(it) && !it.is_passive);
        let (is_read, is_written) = (has(|it| it.reads_globals), has(|it| it.writes_globals));
        let mut has_wild = false;
        let symbols = memory.symbols.iter().filter(|&(&symbol, _)| program.symbols[symbol].is_inactive);
        let inactive = symbols.map(|(_, &cell)| memory.classes.find(cell).class);
        self.inactive = inactive.filter(|&class| memory.classes[class].objects == 1).collect();
        for (class, node) in memory.classes.all().filter(|(_, it)| it.fields.values().any(|it| it.float.is_some())) {
            let floats = Node::Floats(class);
            if self.inactive.contains(&class) {
                continue;
            }
            if node.sources.contains(Sources::GIVEN) {
                self.edge(Node::Inputs, floats);
                self.edge(floats, Node::Outputs);
            }
            if node.sources.contains(Sources::EXPOSED) && is_read {
                self.edge(floats, Node::World);
            }
            if node.sources.contains(Sources::EXPOSED) && is_written {
                self.edge(Node::World, floats);
            }
            let is_shared = node.sources.intersects(Sources::WILD | Sources::ADDRESSABLE);
            if is_shared && node.sources.contains(Sources::FOREIGN) {
                has_wild |= node.sources.contains(Sources::WILD);
                self.overlapping.push(class);
            }
        }
        if !has_wild || self.overlapping.len() < 2 {
            self.overlapping.clear();
        }
        for class in self.overlapping.clone() {
            self.edge(Node::Overlap, Node::Floats(class));
        }
    }

    /// Whether an integer that `access` moves is part of a float, rather than one of a union or of a work array.
    fn is_piece(&self, access: &Stmt, class: Class) -> bool {
        let is_moved = || {
            let node = &self.memory.classes[class];
            !self.memory.is_number(access.accessed())
                && !node.has_record(&self.program.shapes)
                && !node.fields.values().any(|field| field.is_mixed())
        };
        let whole = self.memory.float_around(access.args[0], self.program.values.ty(access.accessed()));
        whole.is_some_and(|it| it.phase.map_or_else(is_moved, |phase| phase > 0))
    }

    fn content(&self, stmt: &Stmt) -> Option<Node> {
        let class = self.memory.class(stmt.args[0]).filter(|class| !self.inactive.contains(class))?;
        match self.program.values.ty(stmt.accessed()) {
            Type::Float(_) | Type::Lanes(..) => Some(Node::Floats(class)),
            Type::Int(_) if self.is_piece(stmt, class) => Some(Node::Floats(class)),
            Type::Int(_) => Some(Node::Bits(class)),
            Type::Ptr => None,
        }
    }

    fn stmt(&mut self, stmt: &Stmt) {
        let (args, results, memory) = (&stmt.args, &stmt.results, self.memory);
        match stmt.op {
            Op::IntTest(_) | Op::FloatTest(_) | Op::SlopeTest(_) | Op::Detach | Op::Offset => {}
            Op::Cast(Cast::FromSigned | Cast::FromUnsigned | Cast::ToSigned | Cast::ToUnsigned) => {}
            Op::Cast(Cast::Bits) if self.program.values.ty(results[0]) == Type::Ptr => {
                self.edge(Node::Value(args[0]), Node::Punned);
            }
            Op::Cast(Cast::Bits) if is_punned(&self.program.values, stmt) => {
                self.edge(Node::Punned, Node::Value(results[0]))
            }
            Op::Math(math) if math.is_flat() => {}
            Op::Float(FloatOp::Add) if args.iter().any(|&arg| drops_fractions(&self.program.values, arg)) => {}
            op if op.is_pure() => self.values(args, &vec![results[0]; args.len()]),
            Op::Load if memory.loads_fragment(stmt) => self.edge(Node::Floats(stmt.class), Node::Value(results[0])),
            Op::Load => self.content(stmt).into_iter().for_each(|it| self.edge(it, Node::Value(results[0]))),
            op if op.stores() && !self.program.values.is_constant(args[1]) => match self.content(stmt) {
                Some(Node::Floats(class)) if self.overlapping.contains(&class) => {
                    self.edge(Node::Value(args[1]), Node::Overlap);
                }
                content => content.into_iter().for_each(|it| self.edge(Node::Value(args[1]), it)),
            },
            Op::Copy | Op::CopyPlain => {
                if let (Some(target), Some(source)) = (memory.class(args[0]), memory.class(args[1])) {
                    // Where the layout is unknown, floats may arrive as integers, and the other way round.
                    let kinds = &[Node::Bits, Node::Floats][..if stmt.op == Op::Copy { 2 } else { 1 }];
                    for from in kinds {
                        kinds.iter().for_each(|to| self.edge(from(source), to(target)));
                    }
                }
            }
            Op::Opaque(external) if self.program.externals[external].mpi().is_some() => self.message(args, external),
            Op::Call(callee) => {
                self.values(args, &self.program.functions[callee].body.params);
                self.values(&memory.returns[callee], results);
            }
            Op::Opaque(external) if !self.program.externals[external].is_passive => {
                match self.program.externals[external].blas() {
                    Some(variant) => self.blas(stmt, external, variant),
                    None => self.opaque(stmt, external),
                }
            }
            Op::If => stmt.regions.iter().for_each(|region| self.values(&region.yields, results)),
            Op::For | Op::While => {
                let body = &stmt.regions[0];
                self.values(&args[1..], &body.params[1..]);
                self.values(&body.yields[1..], &body.params[1..]);
                self.values(&body.yields[1..], &results[1..]);
            }
            _ => {}
        }
    }

    /// What the routine reads flows to its outputs. A matrix that it factors keeps to itself, and so can stay constant.
    fn blas(&mut self, stmt: &Stmt, external: External, variant: Variant) {
        let (effects, inside) = (&self.program.externals[external], Node::Opaque(external));
        let (memory, inactive) = (self.memory, self.inactive.clone());
        let class = |array| memory.class(array).filter(|class| !inactive.contains(class));
        for (index, &arg) in stmt.args.iter().enumerate() {
            let array = class(arg).filter(|_| effects.read(index) != Reach::Nothing);
            self.edge(array.map_or(Node::Value(arg), Node::Floats), inside);
        }
        let bands: Vec<Class> = variant.bands(&stmt.args).filter_map(class).collect();
        let among_bands = bands.iter().flat_map(|&from| bands.iter().map(move |&to| (Node::Floats(from), to)));
        for (from, to) in variant.outputs(&stmt.args).filter_map(class).map(|to| (inside, to)).chain(among_bands) {
            self.edge(from, if self.overlapping.contains(&to) { Node::Overlap } else { Node::Floats(to) });
        }
        stmt.results.iter().filter(|_| variant.is_function()).for_each(|&it| self.edge(inside, Node::Value(it)));
    }

    /// Other ranks may be in other hooks, so whatever is sent matters, and whatever is received has a derivative.
    fn message(&mut self, args: &[Value], external: External) {
        let Some(usage) = self.program.externals[external].mpi() else { return };
        let (memory, cargo) = (self.memory, usage.cargo(&self.program.values, args));
        for (pointer, is_sent, is_received) in usage.buffers(args).into_iter().filter(|_| cargo != Cargo::Plain) {
            let is_integer =
                memory.cell(pointer).map(|it| memory.classes.content(it)).is_some_and(|it| it.is_int && !it.is_mixed());
            let reach = match usage {
                Usage::Served(_) => Reach::Pointee,
                Usage::Unserved(_) if is_integer => Reach::Nothing,
                Usage::Unserved(_) => Reach::Everything,
            };
            for class in memory.within(pointer, reach) {
                let floats = Node::Floats(class);
                if self.inactive.contains(&class) {
                    continue;
                }
                if memory.sources(class).contains(Sources::GIVEN) && !memory.classes[class].is_integral() {
                    self.edge(Node::Inputs, floats);
                    self.edge(floats, Node::Outputs);
                }
                if cargo != Cargo::Floats {
                    self.edge(floats, Node::Opaque(external));
                    self.edge(Node::Opaque(external), Node::Outputs);
                    continue;
                }
                if is_sent {
                    self.edge(floats, Node::Outputs);
                }
                if is_received {
                    self.edge(Node::Inputs, if self.overlapping.contains(&class) { Node::Overlap } else { floats });
                }
            }
        }
    }

    /// Everything that an unknown instruction can read may flow to everything that it can write.
    fn opaque(&mut self, stmt: &Stmt, external: External) {
        let (effects, inside, memory) = (&self.program.externals[external], Node::Opaque(external), self.memory);
        let classes = |arg, reach: Reach| memory.within(arg, reach).into_iter();
        // Whatever becomes of the results, a rule must run, and an unmatched call must not.
        let is_unmatched = self.program.unmatched.contains(&external);
        if is_unmatched || self.program.rules.contains_key(&external) {
            self.edge(inside, Node::Outputs);
        }
        for (index, &arg) in stmt.args.iter().enumerate() {
            self.edge(Node::Value(arg), inside);
            for class in classes(arg, effects.read(index)) {
                self.edge(Node::Floats(class), inside);
                // The program itself may never touch these floats.
                if memory.sources(class).contains(Sources::GIVEN) && !memory.classes[class].is_integral() {
                    self.edge(Node::Inputs, Node::Floats(class));
                }
            }
            for class in classes(arg, effects.write(index)).filter(|_| !is_unmatched) {
                self.edge(inside, Node::Floats(class));
                if memory.sources(class).contains(Sources::GIVEN) && !memory.classes[class].is_integral() {
                    self.edge(Node::Floats(class), Node::Outputs);
                }
            }
        }
        if is_unmatched {
            return;
        }
        for &result in &stmt.results {
            self.edge(inside, Node::Value(result));
            classes(result, Reach::Everything).for_each(|class| self.edge(inside, Node::Floats(class)));
        }
        if effects.reads_globals {
            self.edge(Node::World, inside);
        }
        if effects.writes_globals && !self.program.rules.contains_key(&external) {
            self.edge(inside, Node::World);
        }
    }
}
