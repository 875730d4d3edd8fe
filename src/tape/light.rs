//! Finds the time loops whose steps are light: running one again costs less than moving its tape through main memory.

use super::Tape;
use super::roundings::Roundings;
use super::survey::Site;
use super::time_loops::{TimeLoop, blas};
use crate::ir::*;
use crate::loops;

pub struct Light {
    /// Whether its steps cost less than even memory that is used again, and not only than fresh pages.
    pub is_very: bool,
    /// Whether its state may span memory of the caller that is not the loop's, and that other threads may be writing.
    pub has_gaps: bool,
    pub roundings: Roundings,
}

/// A loop of unknown length is taken to be long, so that work in a deeper loop than the tape's rules a step out.
const TRIPS: f64 = 256.0;
/// Work is counted in scalar additions, for each byte of tape.
const MOST_WORK: f64 = 8.0;
const LITTLE_WORK: f64 = 2.0;
/// What an operation costs in a vector loop, and in one that waits for a recurrence.
const IN_LANES: f64 = 0.2;
const IN_A_CHAIN: f64 = 3.0;

impl Tape<'_> {
    pub(super) fn find_light_loops(&mut self, program: &Program) {
        if self.options.stores_everything {
            return;
        }
        for index in 0..self.time_loops.len() {
            let (values, time_loop) = (&program.values, &self.time_loops[index]);
            let step = self.survey.step(time_loop.position, |func| time_loop.callees.contains(&func));
            let work = self.work_per_byte(values, time_loop, &step);
            if work < MOST_WORK && step.iter().all(|site| self.can_round_alike(program, site)) {
                self.time_loops[index].light = Some(Light {
                    is_very: work < LITTLE_WORK,
                    has_gaps: step.iter().any(|site| self.leaves_gaps(values, time_loop, site.stmt)),
                    roundings: Roundings::of(values, &self.survey, &step),
                });
            }
        }
    }

    /// Threads and libraries have their own order, and so has a sum that may be reassociated.
    fn can_round_alike(&self, program: &Program, site: &Site) -> bool {
        let stmt = site.stmt;
        let is_carried = |at: &u32| self.survey.site(*at).stmt.regions[0].yields.contains(&stmt.results[0]);
        let is_loose =
            matches!(stmt.op, Op::Float(_)) && stmt.fast.may_reassociate() && !stmt.is_linear(&program.values);
        let has_threads =
            self.survey.concurrent.contains(&site.func) || matches!(stmt.op, Op::Runtime(Routine::Team(_)));
        let is_library = blas(program, stmt).is_some() || matches!(stmt.op, Op::Helper(_));
        !(has_threads || is_library || is_loose && site.loops.last().is_some_and(is_carried))
    }

    fn work_per_byte(&self, values: &Values, time_loop: &TimeLoop, step: &[&Site]) -> f64 {
        let trips = |at: u32| {
            let stmt = self.survey.site(at).stmt;
            values.as_index(stmt.args[0]).filter(|_| at != time_loop.position).map_or(TRIPS, |trips| trips as f64)
        };
        let calls = |func: Func| TRIPS.powi(self.survey.depths[func] as i32);
        let runs = |site: &Site| calls(site.func) * site.loops.iter().map(|&at| trips(at)).product::<f64>();
        let share = |stmt: &Stmt| match () {
            _ if loops::will_vectorise(values, stmt) => IN_LANES,
            _ if loops::is_innermost(stmt) && loops::has_recurrence(values, stmt) => IN_A_CHAIN,
            _ => 1.0,
        };
        let loops = step.iter().map(|site| site.stmt).filter(|stmt| stmt.op.is_loop());
        let shares: Map<u32, f64> = loops.map(|stmt| (stmt.position, share(stmt))).collect();
        let work = |site: &&Site| cost(values, site.stmt, site.loops.last().map_or(1.0, |at| shares[at])) * runs(site);
        let records = |site: &&Site| {
            let own = self.loops.get(&site.stmt.position).map_or(0.0, |it| it.bytes as f64 * trips(site.stmt.position));
            (own + site.stmt.callee().map_or(0.0, |callee| self.frames[callee].bytes as f64)) * runs(site)
        };
        step.iter().map(work).sum::<f64>() / step.iter().map(records).sum::<f64>()
    }

    /// Whether `stmt` can add more than a lone scalar of the caller's memory to the state.
    fn leaves_gaps(&self, values: &Values, time_loop: &TimeLoop, stmt: &Stmt) -> bool {
        let is_state = stmt.op.writes() && !stmt.is_linear(values) || time_loop.spoiled.contains(&stmt.position);
        let is_lone = matches!(stmt.op, Op::Load | Op::Store)
            && !self.survey.definitions.contains_key(&stmt.args[0])
            && !values.is_constant(stmt.args[0]);
        let is_shared = |&pointer: &Value| match self.memory.class(pointer) {
            Some(class) => !self.memory.is_private(class),
            None => !self.memory.is_private(stmt.class),
        };
        let pointers = match stmt.op {
            Op::Fill if self.shadows.contains(&stmt.args[0]) => &[][..],
            Op::Load | Op::Store | Op::Fill | Op::FillPlain => &stmt.args[..1],
            Op::Copy | Op::CopyPlain => &stmt.args[..2],
            _ => &[],
        };
        is_state && !is_lone && pointers.iter().any(is_shared)
    }
}

fn cost(values: &Values, stmt: &Stmt, share: f64) -> f64 {
    match stmt.op {
        _ if stmt.is_linear(values) => 0.0,
        Op::Math(math) if !math.is_cheap() => 40.0,
        Op::Opaque(_) => 40.0,
        Op::Float(FloatOp::Div) => 12.0 * share,
        Op::Math(math) if math.name() == "sqrt" => 12.0 * share,
        Op::Float(FloatOp::Neg) => 0.0,
        Op::Float(_) | Op::Math(_) | Op::Load | Op::Store | Op::If => share,
        _ => 0.0,
    }
}
