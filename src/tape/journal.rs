//! Decides what a step takes from the journal when it runs again.
//!
//! An opaque call runs only once. An array that it fills is kept whole, as is a message of floats. Anything else that it writes is *stale* the next
//! time, as is any copy of that, so the loads of stale memory are kept instead.

use super::Tape;
use super::messages::mpi;
use super::survey::Site;
use super::time_loops::blas;
use crate::analysis::places::Places;
use crate::ir::*;
use crate::library::is_listed;
use crate::loops::is_innermost;

/// Whether an opaque call is to run only the first time that its step does.
pub fn runs_once(program: &Program, stmt: &Stmt, external: External) -> bool {
    match &program.externals[external].callee {
        Callee::Named { symbol, .. } if symbol.starts_with("llvm.stack") => false,
        Callee::Named { symbol, .. } if symbol.starts_with("llvm.") => {
            stmt.args.iter().any(|&arg| program.values.ty(arg) == Type::Ptr)
        }
        _ => true,
    }
}

/// The operand that describes the array, if filling one is all that a call writes.
pub fn filled_array(effects: &Effects) -> Option<usize> {
    let Callee::Named { symbol, .. } = &effects.callee else { return None };
    let is_filler = is_listed("_FortranARandomNumber _FortranAioInputDescriptor", symbol);
    effects.writes.iter().position(|&reach| is_filler && reach == Reach::Data)
}

impl Tape<'_> {
    /// The places that a load or a copy reads.
    pub(super) fn read_by(&self, places: &Places, stmt: &Stmt) -> Vec<Place> {
        match stmt.op {
            Op::Load => Vec::from_iter(stmt.place()),
            Op::Copy | Op::CopyPlain => {
                self.memory.class(stmt.args[1]).into_iter().flat_map(|class| places.of_class(class)).collect()
            }
            _ => Vec::new(),
        }
    }

    /// The loads of stale memory in a step, or `None` if keeping them would cost as much as a tape.
    pub(super) fn stale_loads<'s>(
        &self,
        program: &Program,
        places: &Places,
        step: &[&Site<'s>],
    ) -> Option<Vec<&'s Stmt>> {
        let depth = |site: &Site| self.survey.depths[site.func] + site.loops.len();
        // For each stale place, how many loops are around the calls that made it so.
        let (mut stale, mut has_grown) = (Map::<Place, usize>::default(), true);
        let staleness = |stale: &Map<Place, usize>, stmt: &Stmt| {
            self.read_by(places, stmt).iter().filter_map(|place| stale.get(place).copied()).max()
        };
        let received = self.received_places(&program.values, places);
        while std::mem::take(&mut has_grown) {
            for site in step {
                let found = match site.stmt.op {
                    _ if blas(program, site.stmt).is_some() => None,
                    Op::Opaque(external) => filled_array(&program.externals[external]).is_none().then(|| depth(site)),
                    _ if mpi(site.stmt).is_some() => Some(depth(site)),
                    Op::Copy | Op::CopyPlain => staleness(&stale, site.stmt),
                    _ => None,
                };
                let Some(found) = found else { continue };
                let is_kept = |place: &Place| mpi(site.stmt).is_some() && received.contains(place);
                for &place in site.stmt.places.as_deref()?.iter().filter(|place| !is_kept(place)) {
                    if stale.get(&place).is_none_or(|&known| known < found) {
                        (has_grown, _) = (true, stale.insert(place, found));
                    }
                }
            }
        }
        let mut arrays = step.iter().flat_map(|site| self.arrays(program, site.stmt));
        arrays.all(|(class, _)| places.of_class(class).all(|place| !stale.contains_key(&place))).then_some(())?;
        let (mut loads, has_messages) = (Vec::new(), step.iter().any(|site| mpi(site.stmt).is_some()));
        for site in step.iter().filter(|it| it.stmt.op == Op::Load) {
            let Some(deepest) = staleness(&stale, site.stmt) else { continue };
            let is_text = program.values.ty(site.stmt.results[0]) == Type::BYTE;
            // Requests often share a record with the bounds of the grid, which are read once for each row.
            let is_per_row =
                has_messages && site.loops.last().is_some_and(|&at| !is_innermost(self.survey.site(at).stmt));
            (is_text || is_per_row || depth(site) <= deepest).then(|| loads.push(site.stmt))?;
        }
        Some(loads)
    }
}
