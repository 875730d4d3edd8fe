//! Turns small branches in loops into selects, so that both sweeps are straight-line code that vectorises.

use crate::ir::*;

/// Running both sides must stay cheaper than a mispredicted branch.
const MOST_WORK: usize = 12;

pub fn convert(program: &mut Program) {
    program.rewrite(|b, mut stmt| {
        if stmt.op.is_loop() && !stmt.regions[0].any(&|it| matches!(it.op, Op::Halt | Op::Call(_) | Op::Opaque(_))) {
            let body = stmt.regions.remove(0);
            let mut pass = Flattener { b, polys: Polys::new(b), touched: Set::default() };
            for access in body.body.iter().filter(|it| matches!(it.op, Op::Load | Op::Store)) {
                let key = pass.key(access);
                pass.touched.insert(key);
            }
            stmt.regions.push(b.rewrite(Nest::Loop, body, &mut |_, inner| pass.stmt(inner)));
        }
        b.push(stmt);
    });
    simplify(program);
}

struct Flattener<'a> {
    b: &'a Builder<'a>,
    polys: Polys<'a>,
    /// What every iteration accesses, and may therefore be loaded without its guard.
    touched: Set<(Poly, Type)>,
}

impl Flattener<'_> {
    fn key(&mut self, access: &Stmt) -> (Poly, Type) {
        (self.polys.of(access.args[0]), self.b.ty(access.accessed()))
    }

    fn is_harmless(&mut self, stmt: &Stmt) -> bool {
        match stmt.op {
            Op::Load => {
                let key = self.key(stmt);
                self.touched.contains(&key)
            }
            // A guarded division or function may be guarded for a reason, such as trapping arithmetic.
            Op::Float(FloatOp::Div) | Op::Math(_) | Op::Cast(Cast::ToSigned | Cast::ToUnsigned) => false,
            op => op.is_pure() && !self.b.may_trap(op, &stmt.args),
        }
    }

    /// Whether both sides end by storing to one address.
    fn share_store(&mut self, sides: &[Region]) -> bool {
        let mut last = |side: &Region| side.body.last().filter(|it| it.op == Op::Store).map(|it| self.key(it));
        last(&sides[0]).is_some_and(|key| last(&sides[1]) == Some(key))
    }

    fn stmt(&mut self, mut stmt: Stmt) {
        let b = self.b;
        let stores = usize::from(stmt.op == Op::If && self.share_store(&stmt.regions));
        let work: Vec<&Stmt> = stmt.regions.iter().flat_map(|side| &side.body[..side.body.len() - stores]).collect();
        let floats = work.iter().filter(|it| it.results.iter().any(|&result| b.ty(result).is_float())).count();
        if stmt.op != Op::If || floats > MOST_WORK || !work.iter().all(|it| self.is_harmless(it)) {
            return b.push(stmt);
        }
        let mut last = Vec::new();
        for side in &mut stmt.regions {
            last.extend(side.body.split_off(side.body.len() - stores));
            side.body.drain(..).for_each(|inner| b.push(inner));
        }
        let pick = |if_true, if_false| b.select(stmt.args[0], if_true, if_false);
        if let [left, right] = &last[..] {
            b.push(Stmt { args: vec![left.args[0], pick(left.args[1], right.args[1])], ..left.clone() });
        }
        for (index, &result) in stmt.results.iter().enumerate() {
            b.alias(result, pick(stmt.regions[0].yields[index], stmt.regions[1].yields[index]));
        }
    }
}
