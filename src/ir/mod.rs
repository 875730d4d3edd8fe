//! Structured SSA over scalars: what the middle of the compiler works on.
//!
//! A function is a tree of regions. A value is visible after its definition, in its own region and in those nested
//! in it. Vectors and aggregates do not exist here: lifting splits them into their scalars.

mod builder;
mod effects;
mod expr;
mod fold;
mod linear;
pub mod math;
mod op;
mod poly;
mod print;
mod prune;
mod routine;
mod simplify;
mod support;
mod value;
mod verify;

use std::rc::Rc;

use cranelift_entity::{PrimaryMap, entity_impl};

pub use builder::{Builder, Nest};
pub use effects::{Callee, Effects, Reach, Sources};
pub use expr::{Expr, Operand};
pub use linear::{Helper, LinearMap};
pub use math::Math;
pub use op::{Cast, FastMath, FloatOp, FloatTest, Heap, IntOp, IntTest, Op, Storage};
pub use poly::{Poly, Polys};
pub use prune::prune;
pub use routine::{Checkpoint, Routine, Team};
pub use simplify::simplify;
pub use support::*;
pub use value::{Constant, Precision, Type, Value, Values};
pub use verify::verify;

pub type Map<K, V> = rustc_hash::FxHashMap<K, V>;
pub type Set<K> = rustc_hash::FxHashSet<K>;

macro_rules! entities {
    ($($(#[$doc:meta])* $name:ident $prefix:literal;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(u32);
        entity_impl!($name, $prefix);
    )*};
}

entities! {
    /// A function of the program.
    Func "f";
    /// A global variable or function of the user's module.
    Symbol "@";
    /// What a statement was lifted from. The default stands for generated code.
    Origin "origin";
    /// An instruction that we run without looking inside.
    External "external";
    /// A type that the source declared for some memory.
    Shape "shape";
    /// Objects that the memory analysis cannot tell apart.
    Class "class";
    /// A set of bytes. Accesses to different places never overlap.
    Place "place";
}

/// The call tree of one hook.
#[derive(Default)]
pub struct Program {
    pub values: Values,
    pub functions: PrimaryMap<Func, Function>,
    pub symbols: PrimaryMap<Symbol, Global>,
    pub externals: PrimaryMap<External, Effects>,
    pub shapes: PrimaryMap<Shape, Layout>,
    /// The opaque calls that the user gave derivatives for.
    pub rules: Map<External, Rule>,
    /// Indirect calls whose target is none of the functions that we know. They may run only if they are passive.
    pub unmatched: Set<External>,
    /// Whether the target has vectors of four doubles or more, with masked loads.
    pub has_wide_vectors: bool,
}

impl Program {
    /// The function that the hook calls. Nothing in the program calls it.
    pub const ROOT: Func = Func(0);

    pub fn root(&self) -> &Region {
        &self.functions[Self::ROOT].body
    }

    /// The primal values that the second half of a rule gets: its operands, and its first half's results.
    pub fn rule_inputs(&self, rule: &Stmt) -> Vec<Value> {
        rule.args.iter().chain(&rule.results).copied().filter(|&value| !self.values.is_linear(value)).collect()
    }

    /// Visits every statement of every function, each before those nested in it.
    pub fn walk<'a>(&'a self, mut visit: impl FnMut(Func, &'a Stmt)) {
        for (func, function) in &self.functions {
            function.body.walk(&mut |stmt| visit(func, stmt));
        }
    }

    /// `starts`, and the functions that they call, directly or not.
    pub fn called_from(&self, starts: impl IntoIterator<Item = Func>) -> Set<Func> {
        let (mut pending, mut found) = (Vec::from_iter(starts), Set::default());
        while let Some(func) = pending.pop() {
            if found.insert(func) {
                self.functions[func].body.walk(&mut |stmt| pending.extend(stmt.callee()));
            }
        }
        found
    }

    /// Rebuilds every function. `rewrite` gets each statement, after those nested in it, and emits its replacement.
    pub fn rewrite(&mut self, mut rewrite: impl FnMut(&Builder, Stmt)) {
        for function in self.functions.values_mut() {
            let builder = Builder::new(&self.values);
            function.body = builder.rewrite(Nest::Branch, std::mem::take(&mut function.body), &mut rewrite);
        }
    }
}

#[derive(Clone, Default)]
pub struct Function {
    pub name: String,
    pub body: Region,
    /// The procedure whose attributes and debug information the lowered function takes.
    pub origin: Origin,
    /// Rarely called, and so not worth inlining.
    pub is_cold: bool,
    /// The user has said that what it computes has no derivative.
    pub is_inactive: bool,
    /// Part of a step of a time loop. Its arena is emptied after the step.
    pub is_step: bool,
    /// Cut out of a huge function, and so never to be inlined again.
    pub is_slice: bool,
    /// Whether each call of it forks a team of threads, which all run it.
    pub fork: Option<Fork>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Fork {
    /// Its first parameter says whether the team may have several threads. Its one result, if any, is its record.
    First,
    /// A second sweep, in which each thread takes the record of its namesake. The threads' results are summed.
    Second,
}

#[derive(Clone, Default)]
pub struct Region {
    pub params: Vec<Value>,
    pub body: Vec<Stmt>,
    pub yields: Vec<Value>,
}

impl Region {
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Stmt)) {
        self.body.iter().for_each(|stmt| stmt.walk(visit));
    }

    /// Visits the statements that can be followed by a return, in program order.
    pub fn walk_returning(&mut self, visit: &mut impl FnMut(&mut Stmt)) {
        if !self.halts() {
            for stmt in &mut self.body {
                visit(stmt);
                stmt.regions.iter_mut().for_each(|region| region.walk_returning(visit));
            }
        }
    }

    pub fn any(&self, test: &impl Fn(&Stmt) -> bool) -> bool {
        self.body.iter().any(|stmt| test(stmt) || stmt.regions.iter().any(|region| region.any(test)))
    }

    /// The number of statements, at any depth.
    pub fn size(&self) -> usize {
        self.body.len() + self.body.iter().flat_map(|stmt| &stmt.regions).map(Region::size).sum::<usize>()
    }

    /// Whether control never leaves this region by its end.
    pub fn halts(&self) -> bool {
        self.body.last().is_some_and(|stmt| stmt.op == Op::Halt)
    }

    /// The values defined in this region, at any depth.
    pub fn definitions(&self) -> Set<Value> {
        let mut defined: Set<Value> = self.params.iter().copied().collect();
        self.walk(&mut |stmt| {
            defined.extend(&stmt.results);
            defined.extend(stmt.regions.iter().flat_map(|region| &region.params));
        });
        defined
    }
}

#[derive(Clone)]
pub struct Stmt {
    pub op: Op,
    pub args: Vec<Value>,
    pub results: Vec<Value>,
    pub regions: Vec<Region>,
    pub origin: Origin,
    pub fast: FastMath,
    /// The place that a load reads, or the places that any other statement writes. `None` is unknown.
    pub places: Option<Rc<[Place]>>,
    /// The class of the memory that is accessed, allocated or freed.
    pub class: Class,
    /// The statement's number in program order, while a tape is being planned.
    pub position: u32,
    pub pace: Pace,
}

/// What LLVM is told about a loop.
#[repr(C)]
#[derive(Clone, Copy, PartialEq)]
pub enum Pace {
    Usual,
    /// Its iterations may run side by side.
    Parallel,
    /// It is the fallback of a faster version, and not worth vectorising.
    Scalar,
}

impl Stmt {
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Stmt)) {
        visit(self);
        self.regions.iter().for_each(|region| region.walk(visit));
    }

    /// Visits each operand and yield, here and in the nested regions.
    pub fn each_use(&self, visit: &mut impl FnMut(Value)) {
        self.walk(&mut |stmt| {
            stmt.regions.iter().flat_map(|it| &it.yields).chain(&stmt.args).for_each(|&it| visit(it))
        });
    }

    /// A copy without the nested regions.
    pub fn shell(&self) -> Stmt {
        let (args, results, places) = (self.args.clone(), self.results.clone(), self.places.clone());
        Stmt { args, results, places, regions: Vec::new(), ..*self }
    }

    /// Marks the statement as writing nothing that the program has read.
    pub fn quiet(self) -> Stmt {
        Stmt { places: Some(Rc::from([])), ..self }
    }

    /// Whether the statement itself computes, moves or passes on a tangent.
    pub fn is_linear(&self, values: &Values) -> bool {
        matches!(self.op, Op::Linear(_)) || self.args.iter().chain(&self.results).any(|&value| values.is_linear(value))
    }

    pub fn callee(&self) -> Option<Func> {
        if let Op::Call(callee) = self.op { Some(callee) } else { None }
    }

    /// The one place of a load or store, if it is known.
    pub fn place(&self) -> Option<Place> {
        self.places.as_ref().and_then(|places| places.first().copied())
    }

    /// The scalar that a load, store or accumulation moves.
    pub fn accessed(&self) -> Value {
        if self.op == Op::Load { self.results[0] } else { self.args[1] }
    }
}

/// A user's rule, behind functions that take a call's scalars and then a companion for each.
pub struct Rule {
    /// Runs in place of the call. It gets tangents only if there is no tape.
    pub first: Symbol,
    /// Runs in the second sweep, if there is one: it also gets the tape, and then the tangents or seeds.
    pub second: Option<Symbol>,
    pub tape: Vec<Type>,
    /// How many bytes of each operand's shadow the rule can touch, if that is known.
    pub extents: Vec<Option<i64>>,
    /// It makes or frees memory, and so runs for memory that has a shadow.
    pub is_allocator: bool,
}

#[derive(Clone)]
pub struct Global {
    pub name: String,
    /// Unknown for a function, and for an array whose size is declared elsewhere.
    pub bytes: Option<u64>,
    pub is_constant: bool,
    /// Whether code outside the module can name it.
    pub is_visible: bool,
    /// Whether a pointer that the program made earlier can lead to it.
    pub is_addressable: bool,
    pub shape: Option<Shape>,
    /// The user says that it never carries a derivative.
    pub is_inactive: bool,
    pub is_thread_local: bool,
    /// A shadow that the user owns.
    pub shadow: Option<Value>,
    /// The addresses that a constant holds, by offset.
    pub pointers: Vec<(i64, Value)>,
}

/// The scalars of a declared type, in order.
#[derive(Clone, Default)]
pub struct Layout {
    pub bytes: i64,
    pub runs: Vec<Run>,
    /// Where it has the descriptors of Fortran allocatables, which own their data.
    pub allocatables: Vec<i64>,
    /// Where it has those of Fortran pointers.
    pub pointers: Vec<i64>,
}

/// `count` adjacent scalars of one type.
#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Run {
    pub offset: i64,
    pub ty: Type,
    pub count: i64,
}

impl Run {
    pub fn end(self) -> i64 {
        self.offset + self.count * self.ty.bytes()
    }
}

impl Layout {
    /// The type of the scalar that starts at `offset`.
    pub fn at(&self, offset: i64) -> Option<Type> {
        let run = self.runs.get(self.runs.partition_point(|run| run.end() <= offset))?;
        (run.offset <= offset && (offset - run.offset) % run.ty.bytes() == 0).then_some(run.ty)
    }

    /// Appends scalars, which must lie after those already there.
    pub fn push(&mut self, run: Run) {
        match self.runs.last_mut() {
            Some(last) if last.ty == run.ty && last.end() == run.offset => last.count += run.count,
            _ => self.runs.push(run),
        }
    }
}
