//! Legacy code copies and clears reals through integer arrays, and generic C code moves them byte by byte. The same
//! work array may hold true integers too.
//!
//! So the piece at a float's first byte carries its whole derivative. A store of any piece becomes one of the float.

use super::layouts::Layouts;
use crate::analysis::classes::Cell;
use crate::analysis::memory::Whole;
use crate::ir::*;

#[derive(Default)]
pub struct Pieces {
    /// By address and piece, the float that a load or store is part of.
    wholes: Map<(Value, Value), Whole>,
    /// Each piece that was loaded, without a derivative, and a float that has that.
    loaded: Map<Value, [Value; 2]>,
    /// True integers that lie among floats.
    numbers: Set<Value>,
}

impl Pieces {
    pub fn find(program: &Program, layouts: &Layouts) -> Self {
        let (mut pieces, mut loads) = (Pieces::default(), Map::default());
        let (values, memory) = (&program.values, layouts.memory);
        let whole = |access: &Stmt| {
            let (pointer, class) = (access.args[0], memory.class(access.args[0])?);
            let is_plain = || !memory.classes[class].has_record(&program.shapes);
            memory.float_around(pointer, values.ty(access.accessed())).filter(|_| is_plain())
        };
        // The program may never look at an argument as floats.
        let like = |other: Option<Whole>, access: &Stmt| {
            let class = memory.class(access.args[0]).filter(|&it| memory.sources(it).contains(Sources::GIVEN))?;
            let is_raw = memory.classes[class].fields.values().all(|it| it.bytes == 1 || it.is_unknown());
            other.filter(|_| is_raw).map(|it| Whole { phase: None, ..it })
        };
        // Another thread may be writing the rest of a word.
        let has_teams = program.functions.values().any(|function| function.fork.is_some());
        let is_number = |value| memory.is_number(value) && !values.is_constant(value);
        let is_among_floats = |access: &Stmt| {
            let is_near = |cell: Cell| (0..8).any(|back| memory.classes.content(cell.plus(-back)).float.is_some());
            values.ty(access.accessed()).bytes() < 8 && memory.cell(access.args[0]).is_some_and(is_near)
        };
        program.walk(|_, stmt| match stmt.op {
            Op::Load | Op::Store if is_number(stmt.accessed()) && is_among_floats(stmt) => {
                pieces.numbers.insert(stmt.accessed());
            }
            Op::Load | Op::Store if has_teams || is_number(stmt.accessed()) => {}
            Op::Load => _ = loads.insert(stmt.results[0], stmt),
            Op::Store => {
                let load = loads.get(&stmt.args[1]).copied();
                let Some(target) = whole(stmt).or_else(|| like(whole(load?), stmt)) else { return };
                let source = load.and_then(|load| Some((load, whole(load).or_else(|| like(Some(target), load))?)));
                let both = source.filter(|(_, source)| source.ty == target.ty).into_iter().chain([(stmt, target)]);
                pieces.wholes.extend(both.map(|(access, whole)| ((access.args[0], stmt.args[1]), whole)));
            }
            _ => {}
        });
        pieces
    }

    /// Emits `stmt` if it moves a piece, and returns whether it does.
    pub fn rewrite(&mut self, b: &Builder, stmt: &Stmt) -> bool {
        // Without the mark that a model puts on an integer, later analyses would take it for a piece.
        if stmt.op == Op::Detach && [stmt.args[0], stmt.results[0]].iter().any(|it| self.numbers.contains(it)) {
            b.push(stmt.clone());
            return true;
        }
        let is_access = matches!(stmt.op, Op::Load | Op::Store);
        let Some(&Whole { ty, phase }) = is_access.then(|| self.wholes.get(&(stmt.args[0], stmt.accessed()))).flatten()
        else {
            return false;
        };
        let (pointer, piece, word) = (b.expr(stmt.args[0]), b.expr(stmt.accessed()), Type::Int(ty.bits()));
        let by_alignment = || pointer.cast(Cast::Bits, Type::INDEX) & (ty.bytes() - 1);
        let phase = phase.map_or_else(by_alignment, |phase| b.expr(b.index(phase)));
        let (start, is_first, shift) = (pointer.at(-phase), phase.equals(0), (phase * 8).resize(word).value);
        let old = start.load(ty);
        let bits = old.apply(Op::Detach, &[]).cast(Cast::Bits, word);
        if stmt.op == Op::Load {
            let bare = bits.apply(Op::Int(IntOp::UnsignedShiftRight), &[shift]).resize(piece.ty());
            self.loaded.insert(piece.value, [bare.value, old.only_if(is_first, 0.0).value]);
            b.push(stmt.clone());
            return true;
        }
        // A piece that came another way is refused if it is active.
        let [part, model] = self.loaded.get(&piece.value).copied().unwrap_or([piece.value, b.zero(ty)]);
        let placed = |part| b.expr(b.cast(Cast::ZeroExtend, word, part)).apply(Op::Int(IntOp::ShiftLeft), &[shift]);
        let new = (bits & !placed(piece.like(-1).value) | placed(part)).cast(Cast::Bits, ty);
        start.store(new.apply(Op::Graft, &[b.select(is_first.value, model, old.value)]));
        true
    }
}
