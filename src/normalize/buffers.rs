//! Lets all the iterations of a loop share one buffer, where each would allocate and free its own.
//!
//! A reverse sweep needs every shadow that the forward sweep made. One shared shadow serves instead, because reversing
//! an iteration's stores leaves it zero again.

use cranelift_entity::PrimaryMap;

use crate::ir::*;

pub fn share(b: &Builder, externals: &PrimaryMap<External, Effects>, mut stmt: Stmt) {
    let mut buffers = Vec::new();
    if stmt.op.is_loop() && stmt.regions[0].any(&|inner| matches!(inner.op, Op::Allocate(_))) {
        let varying = stmt.regions[0].definitions();
        Hoister { b, externals, varying, buffers: &mut buffers }.region(&mut stmt.regions[0], b.expr(b.bool(true)));
    }
    b.push(stmt);
    buffers.into_iter().for_each(|free| b.push(free));
}

struct Hoister<'a> {
    b: &'a Builder<'a>,
    externals: &'a PrimaryMap<External, Effects>,
    varying: Set<Value>,
    /// The frees that now follow the loop.
    buffers: &'a mut Vec<Stmt>,
}

impl Hoister<'_> {
    /// `is_reached` says whether `region` runs at all. If not, the sizes in it may be nonsense.
    fn region(&mut self, region: &mut Region, is_reached: Expr) {
        let b = self.b;
        for index in 0..region.body.len() {
            let (stmt, later) = region.body[index..].split_first_mut().expect("the index is in range");
            let is_fixed = |values: &[Value]| values.iter().all(|value| !self.varying.contains(value));
            match stmt.op {
                Op::If if is_fixed(&stmt.args) => {
                    let holds = b.expr(stmt.args[0]);
                    stmt.regions
                        .iter_mut()
                        .zip([holds, !holds])
                        .for_each(|(side, it)| self.region(side, is_reached & it));
                }
                Op::Allocate(storage) if is_fixed(&stmt.args) => {
                    let Some(heap) = self.take_release(storage, stmt.results[0], later) else { continue };
                    let args = vec![b.expr(stmt.args[0]).only_if(is_reached, 1).value, stmt.args[1]];
                    let buffer = b.fresh(Type::Ptr);
                    b.push(Stmt { op: Op::Allocate(Storage::Heap(heap)), args, results: vec![buffer], ..stmt.clone() });
                    self.buffers.push(Stmt {
                        op: Op::Free(heap),
                        args: vec![buffer],
                        results: Vec::new(),
                        ..stmt.clone()
                    });
                    (stmt.op, stmt.args) = (Op::Alias, vec![buffer]);
                }
                _ => {}
            }
        }
    }

    /// If `later` is sure to release `pointer`, makes it not do so, and returns the heap for the shared buffer.
    fn take_release(&self, storage: Storage, pointer: Value, later: &mut [Stmt]) -> Option<Heap> {
        let b = self.b;
        let Storage::Heap(heap) = storage else {
            // An inner derivative's tape outlives the block that it grows in.
            if storage != Storage::Stack {
                return None;
            }
            let restores = |stmt: &Stmt| {
                let is_restore = |it| matches!(&self.externals[it].callee, Callee::Named { symbol, .. } if symbol.starts_with("llvm.stackrestore"));
                matches!(stmt.op, Op::Opaque(external) if is_restore(external))
            };
            let saves = later.iter().flat_map(|stmt| &stmt.results).copied().collect::<Set<Value>>();
            return later.iter().any(|stmt| restores(stmt) && !saves.contains(&stmt.args[0])).then_some(Heap::Malloc);
        };
        let is_free = |stmt: &Stmt| stmt.op == Op::Free(heap) && stmt.args[0] == pointer;
        let is_pointer = |value| value == pointer || b.definition(value) == Some((Op::Cast(Cast::Bits), vec![pointer]));
        let free = later.iter_mut().find_map(|stmt| match stmt.args.first().and_then(|&it| b.definition(it)) {
            Some((Op::IntTest(test), args))
                if stmt.op == Op::If && is_pointer(args[0]) && b.as_int(args[1]) == Some(0) =>
            {
                let side = [IntTest::UNEQUAL, IntTest::EQUAL].iter().position(|&it| it == test)?;
                stmt.regions[side].body.iter_mut().find(|inner| is_free(inner))
            }
            _ => Some(stmt).filter(|stmt| is_free(stmt)),
        })?;
        (free.op, free.results) = (Op::Alias, vec![b.fresh(Type::Ptr)]);
        Some(heap)
    }
}
