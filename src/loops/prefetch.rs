//! Prefetches the tape. A second sweep goes down it in short stretches, which no processor foresees.

use indexmap::IndexMap;

use super::addresses::LINE_BYTES;
use super::dependence::streams;
use crate::analysis::places::Places;
use crate::ir::*;

/// A loop prefetches up to this much of each column, from at least this far below. The processor follows a longer one.
const AHEAD: i64 = 4096;

pub fn prefetch(program: &mut Program, places: &Places) {
    program.rewrite(|b, mut stmt| {
        columns(b, places, &stmt);
        if stmt.op.is_loop() {
            stmt.regions[0] = records(b, places, Nest::Loop, std::mem::take(&mut stmt.regions[0]));
        }
        b.push(stmt);
    });
    for function in program.functions.values_mut() {
        function.body =
            records(&Builder::new(&program.values), places, Nest::Branch, std::mem::take(&mut function.body));
    }
}

fn fetch(address: Expr) {
    let b = address.builder;
    let [read, near, data] = [0, 3, 1].map(|it| b.int(Type::I32, it));
    b.push(b.stmt(Op::Library("llvm.prefetch.p0"), &[address.value, read, near, data], &[]).quiet());
}

/// Ahead of an innermost loop that reads an array of records.
fn columns(b: &Builder, places: &Places, stmt: &Stmt) {
    let mut columns: Vec<(Poly, Expr, i64)> = Vec::new();
    for stream in streams(b, stmt).into_iter().flatten().flatten() {
        if let (Op::Load, Some(start), Some(step)) = (stream.op, stream.start, stream.step)
            && step != 0
            && places.is_tape(stream.place)
            && columns.iter().all(|(other, ..)| other.distance(&start).is_none())
            && let Some(address) = start.emit_address(b)
        {
            columns.push((start, address.at(b.expr(stmt.args[0]) * step.min(0)), step.abs()));
        }
    }
    let Some(widest) = columns.iter().map(|&(.., step)| step).max() else { return };
    let trips = b.expr(stmt.args[0]);
    let below = -(trips * columns.iter().map(|&(.., step)| step).sum::<i64>()).max(AHEAD);
    let lines = ((trips * widest).min(AHEAD) + (LINE_BYTES - 1)) / LINE_BYTES;
    b.repeat_once_at_least(lines.value, &[], |line, _| {
        columns.iter().for_each(|(_, address, _)| fetch(address.at(b.expr(line) * LINE_BYTES + below)));
        Vec::new()
    });
}

/// At the start of an iteration or a call that is handed its own record.
fn records(b: &Builder, places: &Places, nest: Nest, region: Region) -> Region {
    let (mut polys, mut sizes) = (Polys::new(b), IndexMap::<Value, i64>::new());
    for load in region.body.iter().filter(|it| it.op == Op::Load && it.place().is_some_and(|it| places.is_tape(it))) {
        let address = polys.of(load.args[0]);
        if let Some(base) =
            address.base(b).filter(|base| region.params.contains(base) && address.unknowns().count() == 1)
        {
            let size = sizes.entry(base).or_default();
            *size = address.constant_term().max(*size).min(AHEAD);
        }
    }
    b.region(nest, region.params, || {
        for (base, size) in sizes {
            (0..=size).step_by(LINE_BYTES as usize).for_each(|offset| fetch(b.expr(base).at(offset - AHEAD)));
        }
        region.body.into_iter().for_each(|stmt| b.push(stmt));
        region.yields
    })
}
