//! Cuts huge functions into slices, because many of LLVM's passes take quadratic time in the size of a function.
//!
//! A slice is a run of statements that becomes a function. The values that cross between slices go through one block
//! of memory, much as they would have been spilled. A value keeps its name in every slice that has it.

use cranelift_entity::{EntityRef, PrimaryMap};
use indexmap::IndexMap;

use super::dependence::{Stream, streams, will_vectorise};
use crate::ir::*;

/// A function, loop or branch of more statements than this is cut. Smaller ones stay whole, so no call enters their loops.
const HUGE: usize = 3000;
/// A function with loops is cut sooner, as those cost LLVM most and do not notice a call.
const LARGE: usize = 1200;
const LARGEST_SLICE: usize = 500;
const SMALLEST_SLICE: usize = 20;
/// Addresses are computed again, through this many operations, so that LLVM still sees how they are related.
const DEEPEST_COPY: usize = 6;

pub fn outline(program: &mut Program) {
    for func in program.functions.keys() {
        let body = &program.functions[func].body;
        if body.size() > if body.any(&|stmt| stmt.op.is_loop()) { LARGE } else { HUGE } {
            cut_function(program, func);
        }
    }
}

fn cut_function(program: &mut Program, func: Func) {
    let (b, first) = (&Builder::new(&program.values), program.functions.len());
    let (mut body, block) = (std::mem::take(&mut program.functions[func].body), b.fresh(Type::Ptr));
    let mut addresses = Map::default();
    body.walk(&mut |stmt| {
        if b.is_address_arithmetic(stmt) {
            addresses.insert(stmt.results[0], stmt.clone());
        }
    });
    let mut cutter = Cutter { b, externals: &program.externals, block, first, slices: Vec::new() };
    cutter.cut(&mut body, false);

    let (mut pieces, coldness): (Vec<Region>, Vec<bool>) = cutter.slices.into_iter().unzip();
    pieces.push(body);
    let mut linker =
        Linker { b, block, first, addresses, slots: IndexMap::new(), bytes: 0, visible: Default::default() };
    let own: Vec<Set<Value>> = pieces.iter().map(Region::definitions).collect();
    pieces.iter_mut().for_each(|piece| linker.import(piece));
    pieces.iter_mut().zip(&own).for_each(|(piece, own)| linker.export(piece, own));

    let mut body = pieces.pop().expect("the function's own body is last");
    body.body.insert(0, b.stmt(Op::Allocate(Storage::Stack), &[b.index(linker.bytes), b.index(16)], &[block]));
    let model = program.functions[func].clone();
    program.functions[func].body = body;
    for (body, is_cold) in pieces.into_iter().zip(coldness) {
        program.functions.push(Function {
            name: format!("{}.slice", model.name),
            body,
            is_cold,
            is_slice: true,
            fork: None,
            ..model
        });
    }
}

struct Cutter<'a> {
    b: &'a Builder<'a>,
    externals: &'a PrimaryMap<External, Effects>,
    block: Value,
    /// The number of the first slice among the program's functions.
    first: usize,
    /// Each with whether it rarely runs.
    slices: Vec<(Region, bool)>,
}

impl Cutter<'_> {
    /// Replaces the statements of `region` with calls of slices, whose operands are not yet linked.
    fn cut(&mut self, region: &mut Region, is_cold: bool) {
        let (mut run, mut run_size) = (Vec::new(), 0);
        for mut stmt in std::mem::take(&mut region.body) {
            let size = 1 + stmt.regions.iter().map(Region::size).sum::<usize>();
            let needs_frame = |it: &Stmt| self.needs_frame(it);
            let is_fixed =
                stmt.op == Op::Halt || needs_frame(&stmt) || stmt.regions.iter().any(|it| it.any(&needs_frame));
            let is_huge = size > HUGE && !is_vector_loop(self.b, &stmt);
            if is_fixed || is_huge || run_size + size > LARGEST_SLICE {
                self.close(std::mem::take(&mut run), std::mem::take(&mut run_size), is_cold, region);
            }
            if is_fixed || is_huge {
                let is_fallback = stmt.op == Op::If && is_test_for_nan(self.b, stmt.args[0]);
                for (side, inner) in stmt.regions.iter_mut().enumerate().filter(|_| size > LARGEST_SLICE) {
                    self.cut(inner, is_cold || is_fallback && side == 0);
                }
                region.body.push(stmt);
            } else {
                run.push(stmt);
                run_size += size;
            }
        }
        self.close(run, run_size, is_cold, region);
    }

    /// LLVM's intrinsics with effects include those that save and restore the stack.
    fn needs_frame(&self, stmt: &Stmt) -> bool {
        match stmt.op {
            Op::Opaque(external) => {
                let Effects { callee, is_pure, .. } = &self.externals[external];
                !is_pure && matches!(callee, Callee::Named { symbol, .. } if symbol.starts_with("llvm."))
            }
            op => matches!(op, Op::Allocate(Storage::Stack) | Op::Guard(_)),
        }
    }

    fn close(&mut self, run: Vec<Stmt>, size: usize, is_cold: bool, caller: &mut Region) {
        if size < SMALLEST_SLICE {
            return caller.body.extend(run);
        }
        caller.body.push(self.b.stmt(Op::Call(Func::new(self.first + self.slices.len())), &[self.block], &[]));
        self.slices.push((Region { params: vec![self.block], body: run, yields: Vec::new() }, is_cold));
    }
}

struct Linker<'a> {
    b: &'a Builder<'a>,
    block: Value,
    first: usize,
    /// The statements that are cheap to copy, by result.
    addresses: Map<Value, Stmt>,
    /// Where in the block each value is passed.
    slots: IndexMap<Value, i64>,
    bytes: i64,
    visible: indexmap::IndexSet<Value, rustc_hash::FxBuildHasher>,
}

impl Linker<'_> {
    /// Defines each value that `region` uses and that another piece computes, ahead of its first use.
    fn import(&mut self, region: &mut Region) {
        let outer = self.visible.len();
        self.visible.extend(region.params.iter().chain([&self.block]));
        let first = self.first;
        let is_slice = |stmt: &Stmt| matches!(stmt.op, Op::Call(callee) if callee.index() >= first);
        for mut stmt in std::mem::take(&mut region.body) {
            stmt.args.iter().for_each(|&arg| self.fetch(arg, DEEPEST_COPY, &mut region.body));
            if stmt.regions.iter().any(|inner| inner.any(&is_slice)) {
                stmt.regions.iter_mut().for_each(|inner| self.import(inner));
            } else if !stmt.regions.is_empty() {
                let inner: Set<Value> = stmt.regions.iter().flat_map(Region::definitions).collect();
                stmt.each_use(&mut |value| {
                    if !inner.contains(&value) {
                        self.fetch(value, DEEPEST_COPY, &mut region.body);
                    }
                });
            }
            self.visible.extend(&stmt.results);
            region.body.push(stmt);
        }
        if !region.halts() {
            region.yields.iter().for_each(|&value| self.fetch(value, DEEPEST_COPY, &mut region.body));
        }
        self.visible.truncate(outer);
    }

    fn fetch(&mut self, value: Value, depth: usize, body: &mut Vec<Stmt>) {
        if self.b.is_constant(value) || !self.visible.insert(value) {
            return;
        }
        if let Some(stmt) = self.addresses.get(&value).filter(|_| depth > 0).cloned() {
            stmt.args.iter().for_each(|&arg| self.fetch(arg, depth - 1, body));
            return body.push(stmt);
        }
        if !self.slots.contains_key(&value) {
            self.slots.insert(value, self.bytes);
            self.bytes += self.b.ty(value).bytes().max(8);
        }
        let slot = self.slot(value, body);
        body.push(self.b.stmt(Op::Load, &[slot], &[value]));
    }

    /// Stores each of a piece's `own` values that another piece loads, after its definition.
    fn export(&self, region: &mut Region, own: &Set<Value>) {
        let store = |values: &[Value], body: &mut Vec<Stmt>| {
            for &value in values.iter().filter(|value| own.contains(value) && self.slots.contains_key(*value)) {
                let slot = self.slot(value, body);
                body.push(self.b.stmt(Op::Store, &[slot, value], &[]));
            }
        };
        let old = std::mem::take(&mut region.body);
        store(&region.params, &mut region.body);
        for mut stmt in old {
            stmt.regions.iter_mut().for_each(|inner| self.export(inner, own));
            let results = stmt.results.clone();
            region.body.push(stmt);
            store(&results, &mut region.body);
        }
    }

    fn slot(&self, value: Value, body: &mut Vec<Stmt>) -> Value {
        let address = self.b.fresh(Type::Ptr);
        body.push(self.b.stmt(Op::Offset, &[self.block, self.b.index(self.slots[&value])], &[address]));
        address
    }
}

/// Whether a loop runs through arrays element by element, so that cutting it would lose its vector lanes.
fn is_vector_loop(values: &Values, stmt: &Stmt) -> bool {
    let is_dense = |stream: &Stream| stream.step.is_none_or(|step| step.abs() <= 16);
    will_vectorise(values, stmt) && streams(values, stmt).is_some_and(|groups| groups.iter().flatten().all(is_dense))
}

fn is_test_for_nan(values: &Values, condition: Value) -> bool {
    matches!(values.definition(condition), Some((Op::FloatTest(FloatTest::UNEQUAL), args)) if args[0] == args[1])
}
