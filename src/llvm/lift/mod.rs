//! Translates tidied LLVM functions into our IR.

mod blas;
mod calls;
mod constants;
mod flow;
mod instructions;
mod mpi;
mod special;
mod structure;

use cranelift_entity::{EntityRef, PrimaryMap};
use indexmap::IndexSet;

use super::tidy::{CAUGHT, OWNER, obstacle};
use super::{Copies, FUNCTION, Module, Ty, Val, demangle};
use crate::error::{Fault, Problem};
use crate::ir::*;
use crate::library::fortran::types::Genre;
use crate::runtime::Unwinding;

/// A program, with the LLVM values that its origins and symbols stand for.
pub struct Lifted {
    pub program: Program,
    pub origins: PrimaryMap<Origin, Val>,
    pub symbols: IndexSet<Val>,
}

impl Lifted {
    /// Only C++ throws. Running out of memory does not count, or nearly every program would pay for the guard.
    pub fn unwinding(&self) -> Unwinding {
        let is_cxx = |callee: Val| {
            !callee.is_function() || callee.name().starts_with("_Z") || callee.name().starts_with("__cxa")
        };
        let may_throw = |call: &&Val| call.callee().is_some_and(is_cxx) && !call.has_attribute(FUNCTION, "nounwind");
        let calls: Vec<&Val> = self.origins.values().filter(may_throw).filter(|call| !call.is_call_of("_Zn")).collect();
        let has_cxx = self.origins[Origin::default()]
            .module()
            .functions()
            .iter()
            .any(|it| it.name().starts_with("__cxa") || it.name().starts_with("__gxx"));
        match calls.iter().any(|call| call.label(CAUGHT).is_some()) {
            _ if calls.is_empty() || !has_cxx => Unwinding::Impossible,
            true => Unwinding::Stops,
            false => Unwinding::Escapes,
        }
    }

    /// Where a statement comes from, in words.
    pub fn place(&self, origin: Origin) -> String {
        let (procedure, location) = self.locate(origin);
        format!("{}in `{procedure}`", location.map_or(String::new(), |(file, line)| format!("at {file}:{line} ")))
    }

    /// The procedure that a fault is in, and its file and line under `-g`.
    pub fn locate(&self, origin: Origin) -> (String, Option<(String, u32)>) {
        let source = self.origins[origin];
        if !source.is_instruction() {
            return (demangle(&source.name()), None);
        }
        let owner = source.metadata(OWNER).and_then(|names| names[0].as_metadata_text());
        (demangle(&owner.unwrap_or_else(|| source.function().name())), source.location())
    }
}

/// What is shared between the functions of a program.
struct Tables<'a> {
    module: Module,
    copies: &'a Copies,
    values: &'a Values,
    origins: PrimaryMap<Origin, Val>,
    symbols: IndexSet<Val>,
    /// The copies that are called, in the order of their functions. The root comes before them all.
    callees: IndexSet<Version>,
    externals: PrimaryMap<External, Effects>,
    shapes: PrimaryMap<Shape, Layout>,
    known_shapes: Map<Ty, Option<Shape>>,
    rules: Map<External, Rule>,
    unmatched: Set<External>,
    types: super::models::tables::Tables,
    policy: Policy,
    faults: Vec<Fault>,
}

/// A copy is lifted once for its inactive calls, and once for the others.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Version {
    copy: Val,
    is_inactive: bool,
}

#[derive(Clone, Copy)]
pub struct Policy {
    /// Says which of the user's rules apply.
    pub mode: crate::autodiff::Mode,
    pub are_declarations_inactive: bool,
}

/// Lifts `primal`, which must have been tidied, and what it calls. `declared` has what the caller knows of the type
/// behind each parameter.
pub fn lift(primal: Val, declared: &[Vec<Ty>], copies: &Copies, policy: Policy) -> (Lifted, Vec<Fault>) {
    let (module, values) = (primal.module(), Values::default());
    let (origins, symbols, callees, externals, shapes, known_shapes, rules, unmatched, faults) = Default::default();
    let mut tables = Tables {
        module,
        copies,
        values: &values,
        origins,
        symbols,
        callees,
        externals,
        shapes,
        known_shapes,
        rules,
        unmatched,
        types: super::models::tables::Tables::read(module),
        policy,
        faults,
    };
    let root = copies.get(primal).expect("the primal was tidied");
    let origin = tables.origins.push(root);
    let mut functions = PrimaryMap::new();
    match obstacle(primal) {
        Some(reason) => tables.faults.push(Problem::Construct(format!("a procedure that {reason}")).at(origin)),
        None => _ = functions.push(tables.function(Version { copy: root, is_inactive: false }, declared)),
    }
    while let Some(&callee) = tables.callees.get_index(functions.len().wrapping_sub(1)) {
        functions.push(tables.function(callee, &[]));
    }
    let mut globals = PrimaryMap::new();
    while let Some(&symbol) = tables.symbols.get_index(globals.len()) {
        globals.push(tables.describe(symbol));
    }
    let has_wide_vectors = root.label("target-features").is_some_and(|it| it.contains("+avx2"));
    let Tables { origins, symbols, externals, shapes, rules, unmatched, faults, .. } = tables;
    (
        Lifted {
            program: Program {
                values,
                functions,
                symbols: globals,
                externals,
                shapes,
                rules,
                unmatched,
                has_wide_vectors,
            },
            origins,
            symbols,
        },
        faults,
    )
}

impl Tables<'_> {
    fn function(&mut self, Version { copy: source, is_inactive }: Version, declared: &[Vec<Ty>]) -> Function {
        let (b, origin) = (&Builder::new(self.values), self.origins.push(source));
        b.origin.set(origin);
        let params: Vec<Vec<Value>> = source
            .params()
            .iter()
            .map(|param| param.ty().leaves().into_iter().map(|ty| b.fresh(ty)).collect())
            .collect();
        let mut lifter =
            Lifter { tables: self, b, known: Map::default(), spilled: Map::default(), is_stopping: false, is_inactive };
        let body = b.region(Nest::Branch, params.concat(), || {
            for (index, (param, mut leaves)) in source.params().into_iter().zip(params).enumerate() {
                declared.get(index).into_iter().flatten().for_each(|&ty| lifter.declare(leaves[0], ty));
                if let Some(ty) = source.attribute_type(index as u32 + 1, "byval") {
                    leaves[0] = lifter.spill(leaves[0], ty);
                }
                lifter.known.insert(param, leaves);
            }
            structure::body(&mut lifter, source)
        });
        let name = source.name().split(".ferrozyme").next().unwrap_or_default().into();
        Function {
            name,
            body,
            origin,
            is_inactive,
            fork: source.label(super::openmp::TEAM).map(|_| Fork::First),
            ..Function::default()
        }
    }

    fn callee(&mut self, version: Version) -> Func {
        Func::new(self.callees.insert_full(version).0 + 1)
    }

    /// The shape of `ty`, or of its elements if it is an array. Bytes say nothing, so they have none.
    fn shape(&mut self, ty: Ty) -> Option<Shape> {
        if ty.count().is_some() && !ty.is_struct() && ty.member(0).count().is_some() {
            return self.shape(ty.member(0));
        }
        *self.known_shapes.entry(ty).or_insert_with(|| {
            let is_telling = |layout: &Layout| layout.bytes > 0 && layout.runs.iter().any(|run| run.ty != Type::BYTE);
            let layout = self.module.layout(ty).filter(is_telling)?;
            let [allocatables, pointers] =
                [Genre::Allocatable, Genre::Pointer].map(|it| self.types.offsets(self.module, ty, it));
            Some(self.shapes.push(Layout { allocatables, pointers, ..layout }))
        })
    }
}

/// Lifts one function.
struct Lifter<'a, 't> {
    tables: &'a mut Tables<'t>,
    b: &'a Builder<'a>,
    /// The scalars of each LLVM value.
    known: Map<Val, Vec<Value>>,
    /// Aggregates that are too large to split, and the copies that hold them.
    spilled: Map<Val, Value>,
    /// Whether the current block can only lead to a stop.
    is_stopping: bool,
    /// Whether this is an inactive procedure, which is lifted only to see what it overwrites.
    is_inactive: bool,
}

impl Lifter<'_, '_> {
    fn scalars(&mut self, value: Val) -> Vec<Value> {
        match self.known.get(&value) {
            Some(known) => known.clone(),
            None if value.ty().leaf_count() == 0 => Vec::new(),
            None => self.constant(value),
        }
    }

    fn scalar(&mut self, value: Val) -> Value {
        self.scalars(value)[0]
    }

    fn declare(&mut self, pointer: Value, ty: Ty) {
        if let Some(shape) = self.tables.shape(ty) {
            self.b.emit(Op::Declare(shape), &[pointer], &[]);
        }
    }

    /// A copy on the stack of the `ty` at `pointer`.
    fn spill(&mut self, pointer: Value, ty: Ty) -> Value {
        let bytes = self.b.index(self.tables.module.size_of(ty));
        let copy = self.b.at_level(0, || self.b.allocate(Storage::Stack, bytes));
        self.declare(copy, ty);
        self.b.emit(Op::Copy, &[copy, pointer, bytes], &[]);
        copy
    }
}
