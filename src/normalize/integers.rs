//! Optimisers move floats as integers. This gives such loads and stores their true types back.

use super::layouts::Layouts;
use crate::analysis::classes::Cell;
use crate::analysis::memory::Memory;
use crate::ir::*;

/// Replaces an integer load or store of float fields with accesses of those floats. Returns whether it did.
pub fn retype(b: &Builder, layouts: &Layouts, stmt: &Stmt) -> bool {
    // It has done its work, of telling the memory analysis that the value is truly an integer.
    if stmt.op == Op::Detach && b.ty(stmt.args[0]).is_int() {
        b.alias(stmt.results[0], stmt.args[0]);
        return true;
    }
    if let Some(neighbour) = stepped_from(b, stmt) {
        let value = b.pure(Op::Unpack(0), b.ty(neighbour), &[b.expr(stmt.args[0]).apply(Op::Detach, &[]).value]);
        b.alias(stmt.results[0], b.expr(value).apply(Op::Graft, &[neighbour]).value);
        return true;
    }
    if !matches!(stmt.op, Op::Load | Op::Store) || !b.ty(stmt.accessed()).is_int() {
        return false;
    }
    let value = stmt.accessed();
    let is_untyped = is_untyped_word(b, layouts, stmt);
    let class = layouts.memory.class(stmt.args[0]);
    if let Some(given) = class.filter(|&it| is_untyped && layouts.memory.sources(it).contains(Sources::GIVEN)) {
        // The user's shadow has no room for both. An untyped copy onto itself gets the move refused.
        if stmt.op == Op::Store && !b.is_constant(value) && layouts.memory.classes.is_linked(given) {
            b.emit(Op::Copy, &[stmt.args[0], stmt.args[0], b.index(8)], &[]);
        }
    } else if is_untyped {
        let (address, double) = (stmt.args[0], Type::Float(Precision::Double));
        if stmt.op == Op::Load {
            let bits = b.expr(b.load(Type::Ptr, address)).cast(Cast::Bits, Type::INDEX);
            b.alias(value, bits.apply(Op::Graft, &[b.pure(Op::Pack, Type::INDEX, &[b.load(double, address)])]).value);
        } else {
            b.store(address, b.cast(Cast::Bits, Type::Ptr, value));
            if !matches!(b.definition(value), Some((Op::Cast(Cast::Bits), from)) if b.ty(from[0]) == Type::Ptr) {
                b.store(address, b.pure(Op::Unpack(0), double, &[value]));
            }
        }
        return true;
    }
    let Some(parts) = parts(b, layouts, stmt) else { return false };
    let at = |offset| b.field(stmt.args[0], offset);
    if stmt.op == Op::Load {
        let loaded: Vec<Value> = parts.iter().map(|&(offset, ty)| b.load(ty, at(offset))).collect();
        b.alias(value, b.pure(Op::Pack, b.ty(value), &loaded));
    } else {
        parts.iter().for_each(|&(offset, ty)| b.store(at(offset), b.pure(Op::Unpack(offset as u32 * 8), ty, &[value])));
    }
    true
}

/// If `stmt` makes a float by adding one to the bits of another or taking one away, as `nearest` does: that other.
fn stepped_from(b: &Builder, stmt: &Stmt) -> Option<Value> {
    let choices = |value: Value| match b.definition(value) {
        Some((Op::Select, args)) => args[1..].to_vec(),
        _ => vec![value],
    };
    let is_unit = |step: Value| choices(step).into_iter().all(|it| matches!(b.as_int(it), Some(1 | -1)));
    let start = |sum: Value| {
        let (_, args) = b.definition(sum).filter(|(op, _)| op.integer() == Some(IntOp::Add))?;
        let (_, float) = (0..2).find(|&side| is_unit(args[side])).and_then(|side| b.definition(args[1 - side]))?;
        Some(float[0]).filter(|&it| float.len() == 1 && b.ty(it) == b.ty(stmt.results[0]))
    };
    let is_reinterpreted = matches!(stmt.op, Op::Unpack(0) | Op::Cast(Cast::Bits)) && b.ty(stmt.results[0]).is_float();
    let starts: Vec<Option<Value>> = is_reinterpreted.then(|| choices(stmt.args[0]))?.into_iter().map(start).collect();
    starts[0].filter(|_| starts.iter().all(|&it| it == starts[0]))
}

/// Whether only the run tells if the access moves a pointer or a float. It then moves both.
fn is_untyped_word(b: &Builder, layouts: &Layouts, stmt: &Stmt) -> bool {
    let (memory, value) = (layouts.memory, stmt.accessed());
    let is_integer = || memory.is_number(value) || layouts.declared_here(b, stmt.args[0], 0).is_some();
    let is_both = memory.content(value).float.is_some() && memory.content(value).pointee.is_some();
    b.ty(value) == Type::INDEX
        && memory.cell(stmt.args[0]).is_some_and(|cell| is_union(memory, cell))
        && (is_both || !is_integer())
}

fn is_union(memory: &Memory, cell: Cell) -> bool {
    let field = memory.classes.content(cell);
    field.float == Some(Precision::Double) && field.pointee.is_some()
}

/// A union that a loop passes around in registers has no twin afterwards, which an undefined one records.
fn lose_track(b: &Builder, stmt: &Stmt, twins: &mut Map<Value, Value>) {
    let has_union = stmt.op.is_loop() && stmt.args.iter().any(|init| twins.contains_key(init));
    for (index, &result) in stmt.results.iter().enumerate() {
        let is_lost = |region: &Region| {
            let is_unchanged = |value: &Value| region.params.contains(value);
            has_union && is_unchanged(&region.yields[index])
                || twins.get(&region.yields[index]).is_some_and(|&twin| b.is_undefined(twin))
        };
        if stmt.regions.iter().any(is_lost) {
            twins.insert(result, b.undefined(Type::Ptr));
        }
    }
}

/// Optimisers also move a union as one of its members. This emits such a move, and then the same as the other.
///
/// `twins` holds what each value that was loaded from a union is as the other member. Returns whether `stmt` was emitted.
pub fn move_union(b: &Builder, memory: &Memory, stmt: &Stmt, twins: &mut Map<Value, Value>) -> bool {
    // In a class that is folded to single words, the fields are more likely those of a record.
    let is_own_union = |cell: Cell| {
        let node = &memory.classes[cell.class];
        is_union(memory, cell) && !(1..=8).contains(&node.period) && !node.sources.contains(Sources::GIVEN)
    };
    lose_track(b, stmt, twins);
    let other = match matches!(stmt.op, Op::Load | Op::Store).then(|| b.ty(stmt.accessed())) {
        Some(Type::Ptr) => Type::Float(Precision::Double),
        Some(Type::Float(Precision::Double)) => Type::Ptr,
        _ => return false,
    };
    if !memory.cell(stmt.args[0]).is_some_and(is_own_union) {
        return false;
    }
    b.push(stmt.clone());
    if stmt.op == Op::Load {
        twins.insert(stmt.results[0], b.load(other, stmt.args[0]));
    } else if twins.get(&stmt.args[1]).is_some_and(|&twin| b.is_undefined(twin)) {
        // An untyped copy onto itself gets the move refused, if derivatives pass through it.
        b.emit(Op::Copy, &[stmt.args[0], stmt.args[0], b.index(8)], &[]);
    } else if let Some(&twin) = twins.get(&stmt.args[1]) {
        b.store(stmt.args[0], twin);
    }
    true
}

/// The scalars that the access covers, if any of them is a float.
fn parts(b: &Builder, layouts: &Layouts, stmt: &Stmt) -> Option<Vec<(i64, Type)>> {
    let (memory, value) = (layouts.memory, stmt.accessed());
    let cell = memory.cell(stmt.args[0])?;
    let (period, bytes) = (memory.classes[cell.class].period, i64::from(b.ty(value).bits() / 8));
    let (mut parts, mut end, is_linked) = (Vec::new(), 0, memory.classes.is_linked(cell.class));
    for (offset, field) in memory.classes.fields_in(cell, bytes) {
        let Some(precision) = field.float.filter(|_| offset >= end) else { continue };
        let is_folded = period != 0 && (period % field.bytes != 0 || layouts.has_mixed_record(cell.class));
        let is_integer = (memory.is_number(value) || field.pointee.is_some()) && memory.content(value).float.is_none();
        let ty = match (is_folded || is_linked || field.is_mixed())
            .then(|| layouts.declared_here(b, stmt.args[0], offset))
        {
            Some(Some(declared)) => declared,
            Some(None) if is_integer => continue,
            _ => Type::Float(if field.has_other_float && bytes == 4 { Precision::Single } else { precision }),
        };
        if ty.is_float() && offset + ty.bytes() <= bytes && ty.bytes() * 8 == ty.bits().into() {
            parts.extend((offset > end).then(|| (end, Type::Int((offset - end) as u32 * 8))));
            parts.push((offset, ty));
            end = offset + ty.bytes();
        }
    }
    parts.extend((0 < end && end < bytes).then(|| (end, Type::Int((bytes - end) as u32 * 8))));
    (end > 0).then_some(parts)
}
