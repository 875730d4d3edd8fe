//! Last touches to addresses: those of an innermost loop become a start and a step, and arrays are aligned.

use super::dependence::is_innermost;
use crate::ir::*;

pub const LINE_BYTES: i64 = 64;

/// Where an offset serves several arrays, LLVM would compute it in vector lanes and extract the first.
pub fn straighten(b: &Builder, mut stmt: Stmt) {
    if !is_innermost(&stmt) {
        return b.push(stmt);
    }
    let body = stmt.regions.remove(0);
    let (counter, varying, mut polys) = (body.params[0], body.definitions(), Polys::new(b));
    let (mut starts, mut neighbours) = (Map::from_iter([(counter, b.index(0))]), Map::default());
    stmt.regions.push(b.rewrite(Nest::Loop, body, &mut |b, mut inner| {
        if matches!(inner.op, Op::Load | Op::Store | Op::Accumulate)
            && let address = polys.of(inner.args[0])
            && let Some(step) = address.linear_in(counter, &varying).and_then(|it| it.1.as_constant())
            && let Some(start) = at_start(b, inner.args[0], &varying, &mut starts)
        {
            // Accesses a constant apart share a start, so that LLVM sees it.
            let (start, shift) = *neighbours.entry(address.variable_part()).or_insert((start, address.constant_term()));
            let moved = b.offset(start, b.pure(Op::NoWrap(IntOp::Mul), Type::INDEX, &[counter, b.index(step)]));
            inner.args[0] = b.field(moved, address.constant_term().wrapping_sub(shift));
        }
        b.push(inner);
    }));
    b.push(stmt);
}

/// What `value` is in the first iteration. That may not use it, so it may wrap.
fn at_start(b: &Builder, value: Value, varying: &Set<Value>, known: &mut Map<Value, Value>) -> Option<Value> {
    if !varying.contains(&value) || known.contains_key(&value) {
        return Some(*known.get(&value).unwrap_or(&value));
    }
    let (op, args) = b.definition(value).filter(|(op, args)| !b.may_trap(*op, args))?;
    let args: Vec<Value> = args.into_iter().map(|arg| at_start(b, arg, varying, known)).collect::<Option<_>>()?;
    let start = b.pure(op.integer().map_or(op, Op::Int), b.ty(value), &args);
    known.insert(value, start);
    Some(start)
}

/// Starts the arrays that the root makes once on a cache line, so that its vectors do not straddle two.
pub fn align(values: &Values, region: &mut Region) {
    for stmt in &mut region.body {
        let is_small = |at: usize, least: i64| values.as_index(stmt.args[at]).is_some_and(|bytes| bytes < least);
        match stmt.op {
            Op::Allocate(Storage::Stack | Storage::Arena)
                if !is_small(0, 4 * LINE_BYTES) && is_small(1, LINE_BYTES) =>
            {
                stmt.args[1] = values.index(LINE_BYTES);
            }
            Op::If => stmt.regions.iter_mut().for_each(|side| align(values, side)),
            _ => {}
        }
    }
}
