//! Finds the time loops, whose steps can be run again from snapshots if their tape would pass the budget.

use super::Tape;
use super::survey::{Site, Survey};
use crate::analysis::hull::hulls;
use crate::ir::*;

/// The step of each is compiled a second time.
const MOST_TIME_LOOPS: usize = 4;

pub struct TimeLoop {
    pub position: u32,
    /// The functions that a step calls, in order.
    pub callees: Vec<Func>,
    /// The classes whose objects do not outlive the step that makes them.
    pub temporaries: Set<Class>,
    /// The places that the steps read, and that may be written after the last.
    pub spoiled: Set<Place>,
    /// The key, in the record around the loop, of the checkpoints if there came to be any.
    pub checkpoints: Value,
}

impl Tape<'_> {
    /// Also keeps the memory that a step needs when it runs again.
    pub(super) fn find_time_loops(&mut self, program: &Program) {
        let survey = &self.survey;
        let is_outermost = |site: &&Site| {
            site.loops.is_empty() && survey.depths[site.func] == 0 && !survey.concurrent.contains(&site.func)
        };
        let is_mirrored = |site: &&Site| site.stmt.op.is_loop() && self.plan.mirrored.contains(&site.stmt.position);
        let mut sites: Vec<&Site> = survey.sites.iter().filter(is_outermost).filter(is_mirrored).collect();
        sites.retain(|site| advances_state(&program.values, survey, site));
        sites.sort_by_key(|site| std::cmp::Reverse(site.end - site.stmt.position));
        let mut kept = Vec::new();
        let found = sites.into_iter().take(MOST_TIME_LOOPS).filter_map(|site| self.time_loop(program, site, &mut kept));
        self.time_loops = found.collect();
        self.plan.kept.extend(kept);
    }

    fn time_loop(&self, program: &Program, site: &Site, kept: &mut Vec<Class>) -> Option<TimeLoop> {
        let (survey, range) = (&self.survey, site.stmt.position..=site.end);
        let callees = program.called_from(survey.inside(site).filter_map(Stmt::callee));
        let is_inside = |func: Func, stmt: &Stmt| callees.contains(&func) || range.contains(&stmt.position);
        let sites = survey.sites.iter().filter(|it| is_inside(it.func, it.stmt));
        let step: Vec<&Stmt> = sites.map(|it| it.stmt).collect();
        let read: Set<Place> = step.iter().filter(|it| it.op == Op::Load).filter_map(|it| it.place()).collect();
        let can_repeat = |stmt: &&Stmt| match stmt.op {
            // It runs once, so what it writes would be missing the next time.
            Op::Opaque(_) => stmt.places.as_ref().is_some_and(|written| written.iter().all(|it| !read.contains(it))),
            Op::Call(callee) => program.functions[callee].fork.is_none(),
            Op::Runtime(routine) => {
                matches!(routine, Routine::Shadow | Routine::ShadowOfArray | Routine::Measure | Routine::Seal)
            }
            Op::Library(_) => !stmt.is_linear(&program.values) && stmt.places.as_ref().is_some_and(|it| it.is_empty()),
            Op::Copy | Op::CopyPlain | Op::Fill | Op::FillPlain | Op::Store => true,
            op => !op.writes() && op != Op::Snapshot,
        };
        step.iter().all(can_repeat).then_some(())?;

        let (defined, mut crossing) = (site.stmt.regions[0].definitions(), site.stmt.regions[0].params.clone());
        site.stmt.each_use(&mut |value| crossing.extend((!defined.contains(&value)).then_some(value)));
        let outer = self.memory.classes.reachable(crossing.into_iter().filter_map(|it| self.memory.class(it)));
        let mut temporaries = self.memory.confined(program, is_inside);
        temporaries.retain(|&class| self.may_move(class) && !outer.contains(&class));
        kept.extend(step.iter().map(|it| it.class).filter(|class| !temporaries.contains(class)));
        kept.extend(outer);

        let is_later =
            |it: &&Site| it.stmt.position > site.end || site.func != Program::ROOT && !is_inside(it.func, it.stmt);
        let later =
            survey.sites.iter().filter(is_later).filter(|it| it.func == Program::ROOT || site.func != Program::ROOT);
        let written =
            later.filter(|it| it.stmt.op.writes()).flat_map(|it| it.stmt.places.iter().flat_map(|all| all.iter()));
        let spoiled = written.filter(|place| read.contains(place)).copied().collect();
        let callees = program.functions.keys().filter(|func| callees.contains(func)).collect();
        let checkpoints = program.values.fresh(Type::Ptr);
        Some(TimeLoop { position: site.stmt.position, callees, temporaries, spoiled, checkpoints })
    }

    pub(super) fn time_loop_at(&self, position: u32) -> Option<&TimeLoop> {
        self.time_loops.iter().find(|it| it.position == position)
    }
}

/// Whether a loop has others in it and goes over the same memory again and again. Otherwise its tape is no larger than
/// its data, as in a sweep over a grid or the product of a matrix and a vector.
fn advances_state(values: &Values, survey: &Survey, site: &Site) -> bool {
    let inner: Vec<&Stmt> = survey.inside(site).filter(|it| it.op.is_loop() || it.callee().is_some()).collect();
    let is_moving = |op: Op| {
        let found =
            hulls(values, site.stmt, &|it| it.op == op && !it.is_linear(values) && it.position > inner[0].position);
        found.into_iter().map(|(_, hull)| hull.is_some_and(|it| it.axes[0].0 != Default::default())).collect::<Vec<_>>()
    };
    match inner[..] {
        [] => false,
        _ if site.stmt.op == Op::While || inner.iter().any(|it| it.callee().is_some()) => true,
        [_] if is_moving(Op::Load).contains(&true) => false,
        _ => {
            is_moving(Op::Store).iter().any(|moves| !moves)
                || site.stmt.args.len() > 1 && is_moving(Op::Store).is_empty()
        }
    }
}

/// Whether an opaque call is to run only the first time that its step does.
pub fn has_side_effects(program: &Program, external: External) -> bool {
    !matches!(&program.externals[external].callee, Callee::Named { symbol, .. } if symbol.starts_with("llvm."))
}
