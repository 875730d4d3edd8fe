//! The graph of where derivatives can flow.

use petgraph::graphmap::DiGraphMap;

use crate::analysis::Interface;
use crate::analysis::files::Transfer;
use crate::analysis::memory::Memory;
use crate::ir::*;
use crate::library::KnownEffects;
use crate::library::blas::Variant;
use crate::library::mpi::{Cargo, Usage};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Node {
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

pub type Flow = DiGraphMap<Node, (), rustc_hash::FxBuildHasher>;

/// The graph, and the classes that may be reached under two names.
pub fn trace(program: &Program, memory: &Memory, interface: &Interface, transfers: &[Transfer]) -> (Flow, Vec<Class>) {
    let mut tracer =
        Tracer { program, memory, graph: Flow::default(), overlapping: Vec::new(), inactive: Set::default() };
    tracer.boundary(interface);
    program.walk(|_, stmt| tracer.stmt(stmt));
    for transfer in transfers {
        for class in memory.within(transfer.call.args[1], Reach::Data) {
            let (floats, file) = (Node::Floats(class), Node::File(transfer.unit));
            if transfer.is_read { tracer.edge(file, floats) } else { tracer.edge(floats, file) }
        }
    }
    (tracer.graph, tracer.overlapping)
}

/// Whether a cast takes the bits of a pointer for a float.
pub fn is_punned(values: &Values, cast: &Stmt) -> bool {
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
        let node = &self.memory.classes[class];
        let has_record = || node.has_record(&self.program.shapes);
        let is_moved = || {
            !self.memory.is_number(access.accessed()) && !has_record() && !node.fields.values().any(|it| it.is_mixed())
        };
        // Folding puts the integers of a record on top of its floats.
        let is_overlaid = || node.period != 0 && (has_record() || node.fields.values().any(|it| it.pointee.is_some()));
        let whole = self.memory.float_around(access.args[0], self.program.values.ty(access.accessed()));
        whole.is_some_and(|it| it.phase.map_or_else(is_moved, |phase| phase > 0 && !is_overlaid()))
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
