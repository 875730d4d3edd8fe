//! Linearizes a call of BLAS or LAPACK: the call stays, with a linear map before it and one after it.

use super::linearize::{Kind, Linearizer};
use crate::analysis::activity::Shadowing;
use crate::ir::*;
use crate::library::blas::{self, Binding, Block, Call, Phase, Role, Variant};

impl Linearizer<'_> {
    pub(super) fn blas(&mut self, stmt: &Stmt, variant: Variant) {
        let (b, mut givens) = (self.b, variant.givens(self.b, &stmt.args));
        self.blas_map(variant, Phase::Before, &givens, &Map::default());
        let mut bands = Call::constant(b, variant, Phase::Before, &givens).blocks();
        bands.retain(|it| variant.kind(it.param) == blas::Kind::Array(Role::Band));
        let earlier = bands.into_iter().map(|it| (it.param, self.snapshot(givens[it.param], it, variant))).collect();
        b.push(stmt.clone());
        if let Some(info) = variant.position("info") {
            givens[info] = b.load(Type::I32, stmt.args[info]);
        } else if variant.is_function() {
            givens[variant.params().count()] = stmt.results[0];
        }
        self.blas_map(variant, Phase::After, &givens, &earlier);
    }

    /// `givens` has a value for each parameter, and then the result. Some have `earlier` snapshots.
    fn blas_map(&mut self, variant: Variant, phase: Phase, givens: &[Value], earlier: &Map<usize, Value>) {
        let (b, facts) = (self.b, self.facts);
        let sketch = |(param, &given): (usize, &Value)| {
            let is_active = match variant.kind(param) {
                blas::Kind::Scalar => b.bool(facts.activity.is_active(given)),
                blas::Kind::Array(_) if self.has_active_floats(given) => b.fresh(Type::BOOL),
                _ => b.bool(false),
            };
            let [snapshot, shadow, step] = [Type::Ptr, Type::Ptr, Type::INDEX].map(|ty| b.fresh(ty));
            let given = if b.is_constant(given) { given } else { b.like(given) };
            Binding { is_active, snapshot, shadow, step, ..Binding::constant(b, given) }
        };
        let sketches: Vec<Binding> = givens.iter().enumerate().map(sketch).collect();
        let needs = Call::new(b, variant, phase, sketches.clone()).needs(facts.is_nested);
        if !sketches.iter().any(|it| needs.contains(&it.shadow)) {
            return;
        }
        let mut call = Call::constant(b, variant, phase, givens);
        let mut blocks = call.blocks();
        for (binding, sketch) in call.bindings.iter_mut().zip(&sketches) {
            // What the map does not need stays off the tape.
            if !needs.contains(&sketch.given) && !b.is_constant(sketch.given) {
                binding.given = b.zero(b.ty(sketch.given));
            }
            binding.is_active = b.bool(sketch.is_active == b.bool(true));
        }
        for block in blocks.iter().filter(|it| needs.contains(&sketches[it.param].snapshot)) {
            let take = || self.snapshot(givens[block.param], *block, variant);
            call.bindings[block.param].snapshot = earlier.get(&block.param).copied().unwrap_or_else(take);
        }
        blocks.retain(|it| needs.contains(&sketches[it.param].shadow));
        let is_input = |shadow: &Shadow| variant.kind(shadow.block.param) == blas::Kind::Array(Role::Input);
        self.each(Kind::Shadow, |it| {
            let shadows: Vec<Shadow> =
                blocks.iter().map(|&block| it.open(givens[block.param], block, variant.ty)).collect();
            for shadow in &shadows {
                let binding = &mut call.bindings[shadow.block.param];
                binding.is_shared = b.bool(is_input(shadow) && it.is_shared(shadow.class));
                [binding.is_active, binding.shadow, binding.step] =
                    [shadow.exists, shadow.origin, shadow.step].map(|it| it.value);
            }
            let (result, params) = givens.split_last().expect("the result comes last");
            let is_active = |&&given: &&Value| b.ty(given).is_float() && facts.activity.is_active(given);
            let tangents: Vec<Value> = params.iter().filter(is_active).map(|&given| it.tangent(given)).collect();
            call.emit(facts.is_nested, &tangents)
                .into_iter()
                .for_each(|tangent| it.set(*result, Kind::Tangent, tangent));
            shadows.into_iter().for_each(|shadow| it.close(shadow, !is_input(&shadow)));
        });
    }

    fn has_active_floats(&self, pointer: Value) -> bool {
        self.facts.memory.class(pointer).is_some_and(|class| self.facts.activity.has_active_floats(class))
    }

    fn is_shared(&self, class: Class) -> bool {
        let (facts, places) = (self.facts, self.facts.places);
        facts.concurrent.contains(&self.func)
            && places.of_class(class).any(|it| !facts.own.contains(&places.tangent(it, 0)))
    }

    fn snapshot(&self, array: Value, block: Block, variant: Variant) -> Value {
        let (Block { origin, length, count, step, .. }, element) = (block, block.element_bytes(variant));
        let (b, class) = (self.b, self.facts.memory.class(array).unwrap_or_default());
        let is_dense = step.equals(length);
        let (length, count) = ((length * count).only_if(is_dense, length), count.like(1).only_if(is_dense, count));
        let args = [origin, length * element, count, step * element].map(|it| it.value);
        let (places, result) = (Some(self.facts.places.of_class(class).collect()), b.fresh(Type::Ptr));
        b.push(Stmt { places, class, ..b.stmt(Op::Snapshot, &args, &[result]) });
        result
    }
}

/// The shadow of a block, in memory that the library can work on.
#[derive(Clone, Copy)]
struct Shadow<'a> {
    block: Block<'a>,
    ty: Type,
    class: Class,
    exists: Expr<'a>,
    origin: Expr<'a>,
    step: Expr<'a>,
    /// Its elements are kept in the table of sparse shadows, and this is a copy.
    is_gathered: Expr<'a>,
}

impl<'a> Linearizer<'a> {
    fn open(&mut self, array: Value, block: Block<'a>, ty: Type) -> Shadow<'a> {
        let (b, shadow) = (self.b, self.shadow(array));
        let class = self.facts.memory.class(array).expect("an active array has a class");
        let [no, yes] = [false, true].map(|truth| b.expr(b.bool(truth)));
        let is_given = if shadow == array { no } else { b.expr(array).differs(shadow) };
        let (exists, is_gathered) = match self.facts.shadowing(array) {
            _ if self.facts.memory.is_union(class) => (yes, yes),
            Some(Shadowing::Guarded) => (is_given, no),
            Some(Shadowing::Sparse) => (yes, !is_given),
            _ => (yes, no),
        };
        let direct =
            Shadow { block, ty, class, exists, origin: b.expr(shadow).at(block.offset), step: block.step, is_gathered };
        let step = block.length.max(1).only_if(block.step.differs(0), 0);
        let gather = || {
            let bytes = (block.length * block.count).max(1) * ty.bytes();
            let request = b.stmt(Op::Allocate(Storage::Heap(Heap::Malloc)), &[bytes.value, b.index(16)], &[]);
            let origin = b.expr(self.allocate_shadow(&Stmt { class, ..request }));
            self.transfer(Shadow { origin, step, ..direct }, |kept, copy| [copy, kept]);
            vec![origin.value, step.value]
        };
        let found = b.either(is_gathered.value, gather, || vec![direct.origin.value, direct.step.value]);
        Shadow { origin: b.expr(found[0]), step: b.expr(found[1]), ..direct }
    }

    fn close(&mut self, shadow: Shadow<'a>, is_written: bool) {
        shadow.is_gathered.then(|| {
            if is_written {
                self.transfer(shadow, |kept, copy| [kept, copy]);
            }
            self.shadows.insert(shadow.origin.value);
            let free = self.b.stmt(Op::Free(Heap::Malloc), &[shadow.origin.value], &[]);
            self.b.push(Stmt { class: shadow.class, ..free });
        });
    }

    /// Moves tangents between the table and the copy. `order` takes an element's addresses in those two, and gives the
    /// target and the source.
    fn transfer(&self, Shadow { block, ty, origin, step, .. }: Shadow<'a>, order: fn(Value, Value) -> [Value; 2]) {
        let b = self.b;
        b.each(block.count.value, |run| {
            b.each(block.length.value, |index| {
                let at = |start: Expr, step: Expr| start.at((step * run + index) * ty.bytes()).value;
                let [target, source] =
                    order(self.look_up(Routine::Shadow, at(block.origin, block.step)), at(origin, step));
                let tangent = b.fresh_linear(ty);
                b.access(Op::Load, source, tangent, None);
                b.store(target, tangent);
            });
        });
    }
}
