//! Optimisers move floats as integers. This gives such loads and stores their true types back.

use cranelift_entity::PrimaryMap;

use crate::analysis::memory::Memory;
use crate::ir::*;

/// Replaces an integer load or store of float fields with accesses of those floats. Returns whether it did.
pub fn retype(b: &Builder, memory: &Memory, shapes: &PrimaryMap<Shape, Layout>, stmt: &Stmt) -> bool {
    if !matches!(stmt.op, Op::Load | Op::Store) || !b.ty(stmt.accessed()).is_int() {
        return false;
    }
    let Some(parts) = parts(b, memory, shapes, stmt) else { return false };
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
fn parts(b: &Builder, memory: &Memory, shapes: &PrimaryMap<Shape, Layout>, stmt: &Stmt) -> Option<Vec<(i64, Type)>> {
    let (cell, value) = (memory.cell(stmt.args[0])?, stmt.accessed());
    let (node, bytes) = (&memory.classes[cell.class], i64::from(b.ty(value).bits() / 8));
    let has_others = |layout: &Layout| layout.runs.iter().any(|run| !run.ty.is_float());
    // Indexing an array inside a record folds the record's other fields onto its elements.
    let is_folded_record = node.period != 0 && node.shapes.iter().any(|&(_, shape)| has_others(&shapes[shape]));
    let (mut parts, mut end) = (Vec::new(), 0);
    for (offset, field) in memory.classes.fields_in(cell, bytes) {
        let Some(precision) = field.float.filter(|_| offset >= end) else { continue };
        let is_doubtful = is_folded_record || field.is_mixed() || node.period % field.bytes != 0;
        let is_known_float = memory.content(value).float.is_some();
        if is_doubtful && node.period != 0 && (memory.is_number(value) || field.pointee.is_some()) && !is_known_float {
            return None;
        }
        let ty = Type::Float(if field.has_other_float && bytes == 4 { Precision::Single } else { precision });
        if offset + ty.bytes() <= bytes && ty.bytes() * 8 == ty.bits().into() {
            parts.extend((offset > end).then(|| (end, Type::Int((offset - end) as u32 * 8))));
            parts.push((offset, ty));
            end = offset + ty.bytes();
        }
    }
    parts.extend((0 < end && end < bytes).then(|| (end, Type::Int((bytes - end) as u32 * 8))));
    (end > 0).then_some(parts)
}
