//! Keeps a float that a nest of loops updates in memory, such as a sum in an argument, in a register instead.
//!
//! LLVM does so only if every iteration stores it. Here a store ahead of the nest shows that the address may be written.

use crate::ir::*;

pub fn promote(b: &Builder, nest: Nest, region: Region, written: &mut Vec<Stmt>) -> Region {
    let outer = written.len();
    let promoted = b.region(nest, region.params, || {
        for mut stmt in region.body {
            b.imitate(&stmt);
            let is_fixed = |store: &&Stmt| stmt.op.is_loop() && is_sole_address(b, &stmt, store);
            let cells: indexmap::IndexMap<Value, &Stmt> =
                written.iter().filter(is_fixed).map(|it| (it.args[0], it)).collect();
            if !cells.is_empty() {
                let cells: Vec<&Stmt> = cells.into_values().collect();
                let mut held = cells.iter().map(|it| b.load_from(b.ty(it.args[1]), it.args[0], it.place())).collect();
                let threader = Threader { b, cells };
                threader.stmt(stmt, &mut held);
                threader.store(&held);
                continue;
            }
            if stmt.op == Op::Store
                && b.ty(stmt.args[1]).is_float()
                && written.len() < MOST_CELLS
                && b.definition(stmt.args[0]).is_none()
            {
                written.push(stmt.clone());
            }
            let nest = Nest::of(stmt.op);
            stmt.regions = stmt.regions.into_iter().map(|inner| promote(b, nest, inner, written)).collect();
            b.push(stmt);
        }
        region.yields
    });
    written.truncate(outer);
    promoted
}

/// Each is looked for in each loop.
const MOST_CELLS: usize = 8;

/// Whether the loop `stmt` writes the place of `store` again, and touches it at no other address.
fn is_sole_address(values: &Values, stmt: &Stmt, store: &Stmt) -> bool {
    let (mut is_written, mut is_sole) = (false, true);
    visit_returning(stmt, &mut |inner| match inner.op {
        Op::Load | Op::Store if inner.place() == store.place() => {
            is_written |= inner.op == Op::Store;
            is_sole &= inner.args[0] == store.args[0] && values.ty(inner.accessed()) == values.ty(store.args[1]);
        }
        Op::Load | Op::Store | Op::Allocate(_) | Op::Free(_) | Op::Declare(_) | Op::If | Op::For | Op::While => {}
        op => is_sole &= op.is_pure(),
    });
    is_written && is_sole
}

fn visit_returning(stmt: &Stmt, visit: &mut impl FnMut(&Stmt)) {
    visit(stmt);
    stmt.regions.iter().filter(|it| !it.halts()).flat_map(|it| &it.body).for_each(|it| visit_returning(it, visit));
}

/// Passes what the cells hold through statements.
struct Threader<'a> {
    b: &'a Builder<'a>,
    /// A store to each.
    cells: Vec<&'a Stmt>,
}

impl Threader<'_> {
    fn store(&self, held: &[Value]) {
        for (cell, &value) in self.cells.iter().zip(held) {
            self.b.push(Stmt { args: vec![cell.args[0], value], ..(*cell).clone() });
        }
    }

    fn stmt(&self, mut stmt: Stmt, held: &mut Vec<Value>) {
        let b = self.b;
        let cell = |stmt: &Stmt| {
            let is_access = matches!(stmt.op, Op::Load | Op::Store);
            self.cells.iter().position(|it| is_access && it.args[0] == stmt.args[0])
        };
        match (stmt.op, cell(&stmt)) {
            (Op::Load, Some(index)) => return b.alias(stmt.results[0], held[index]),
            (_, Some(index)) => return held[index] = stmt.args[1],
            _ if !stmt
                .regions
                .iter()
                .any(|it| it.halts() || it.any(&|inner| cell(inner).is_some() || inner.op == Op::Halt)) =>
            {
                return b.push(stmt);
            }
            _ => {}
        }
        let is_loop = stmt.op.is_loop();
        let rebuild = |region: Region| {
            let (halts, params) = (region.halts(), if is_loop { b.all_like(held) } else { Vec::new() });
            let mut inner = if is_loop { params.clone() } else { held.clone() };
            b.region(Nest::of(stmt.op), [region.params, params].concat(), || {
                if halts {
                    self.store(&inner);
                }
                region.body.into_iter().for_each(|it| if halts { b.push(it) } else { self.stmt(it, &mut inner) });
                [region.yields, inner].concat()
            })
        };
        stmt.regions = std::mem::take(&mut stmt.regions).into_iter().map(rebuild).collect();
        stmt.args.extend(held.iter().filter(|_| is_loop));
        *held = b.all_like(held);
        stmt.results.extend(held.iter());
        b.push(stmt);
    }
}
