//! Optimisers move floats as integers. This gives such loads and stores their true types back.

use super::layouts::Layouts;
use crate::ir::*;

/// Replaces an integer load or store of float fields with accesses of those floats. Returns whether it did.
pub fn retype(b: &Builder, layouts: &Layouts, stmt: &Stmt) -> bool {
    // It has done its work, of telling the memory analysis that the value is truly an integer.
    if stmt.op == Op::Detach && b.ty(stmt.args[0]).is_int() {
        b.alias(stmt.results[0], stmt.args[0]);
        return true;
    }
    if !matches!(stmt.op, Op::Load | Op::Store) || !b.ty(stmt.accessed()).is_int() {
        return false;
    }
    let Some(parts) = parts(b, layouts, stmt) else { return false };
    let value = stmt.accessed();
    let at = |offset| b.field(stmt.args[0], offset);
    if stmt.op == Op::Load {
        let loaded: Vec<Value> = parts.iter().map(|&(offset, ty)| b.load(ty, at(offset))).collect();
        b.alias(value, b.pure(Op::Pack, b.ty(value), &loaded));
    } else {
        parts.iter().for_each(|&(offset, ty)| b.store(at(offset), b.pure(Op::Unpack(offset as u32 * 8), ty, &[value])));
    }
    true
}

/// The scalars that the access covers, if any of them is a float.
fn parts(b: &Builder, layouts: &Layouts, stmt: &Stmt) -> Option<Vec<(i64, Type)>> {
    let (memory, value) = (layouts.memory, stmt.accessed());
    let cell = memory.cell(stmt.args[0])?;
    let (period, bytes) = (memory.classes[cell.class].period, i64::from(b.ty(value).bits() / 8));
    let (mut parts, mut end) = (Vec::new(), 0);
    for (offset, field) in memory.classes.fields_in(cell, bytes) {
        let Some(precision) = field.float.filter(|_| offset >= end) else { continue };
        let is_folded = period != 0 && period % field.bytes != 0 || period != 0 && layouts.has_mixed_record(cell.class);
        let is_integer = (memory.is_number(value) || field.pointee.is_some()) && memory.content(value).float.is_none();
        let ty = match (is_folded || field.is_mixed()).then(|| layouts.declared_here(b, stmt.args[0], offset)) {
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
