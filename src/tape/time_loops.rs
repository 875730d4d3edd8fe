//! Finds the time loops, whose steps can be run again from snapshots if their tape would pass the budget.

use super::Tape;
use super::light::Light;
use super::messages::mpi;
use super::survey::{Site, Survey};
use crate::analysis::hull::hulls;
use crate::analysis::places::Places;
use crate::ir::*;
use crate::library::KnownEffects;
use crate::library::blas::{Kind, Role, Variant};
use crate::library::mpi::Usage;

/// The step of each is compiled a second time.
const MOST_TIME_LOOPS: usize = 4;

pub struct TimeLoop {
    pub position: u32,
    /// The functions that a step calls, in order.
    pub callees: Vec<Func>,
    /// The classes whose objects do not outlive the step that makes them.
    pub temporaries: Set<Class>,
    /// The positions of the loads and copies that read what may be written after the last step.
    pub spoiled: Set<u32>,
    /// The positions of the loads whose values go in the journal.
    pub stale: Set<u32>,
    /// The classes of the operands of BLAS that may be written after the last step.
    pub spoiled_arrays: Vec<Class>,
    /// The key, in the record around the loop, of the checkpoints if there came to be any.
    pub checkpoints: Value,
    pub light: Option<Light>,
}

impl Tape<'_> {
    /// Also keeps the memory that a step needs when it runs again.
    pub(super) fn find_time_loops(&mut self, program: &Program, places: &Places) {
        let survey = &self.survey;
        let is_outermost = |site: &&Site| {
            site.loops.is_empty() && survey.depths[site.func] == 0 && !survey.concurrent.contains(&site.func)
        };
        let is_mirrored = |site: &&Site| site.stmt.op.is_loop() && self.plan.mirrored.contains(&site.stmt.position);
        let mut sites: Vec<&Site> = survey.sites.iter().filter(is_outermost).filter(is_mirrored).collect();
        sites.retain(|site| advances_state(program, survey, site));
        sites.sort_by_key(|site| std::cmp::Reverse(site.end - site.stmt.position));
        let mut kept = Vec::new();
        let found =
            sites.into_iter().take(MOST_TIME_LOOPS).filter_map(|site| self.time_loop(program, places, site, &mut kept));
        self.time_loops = found.collect();
        self.plan.kept.extend(kept);
    }

    fn time_loop(&self, program: &Program, places: &Places, site: &Site, kept: &mut Vec<Class>) -> Option<TimeLoop> {
        let (survey, range) = (&self.survey, site.stmt.position..=site.end);
        let callees = program.called_from(survey.inside(site).filter_map(Stmt::callee));
        let is_inside = |func: Func, stmt: &Stmt| callees.contains(&func) || range.contains(&stmt.position);
        let sites = survey.step(site.stmt.position, |func| callees.contains(&func));
        let step: Vec<&Stmt> = sites.iter().map(|it| it.stmt).collect();
        let can_repeat = |stmt: &&Stmt| match stmt.op {
            Op::Opaque(_) | Op::Call(_) | Op::Runtime(Routine::Team(_)) => true,
            Op::Helper(_) => !survey.concurrent.contains(&survey.site(stmt.position).func),
            Op::Linear(map) => map.name == "blas" || map.name.starts_with("mpi."),
            Op::Runtime(routine) => {
                matches!(routine, Routine::Shadow | Routine::ShadowOfArray | Routine::Measure | Routine::Seal)
            }
            Op::Library(_) => !stmt.is_linear(&program.values) && stmt.places.as_ref().is_some_and(|it| it.is_empty()),
            Op::Copy | Op::CopyPlain | Op::Fill | Op::FillPlain => true,
            op => op.stores() || !op.writes(),
        };
        step.iter().all(can_repeat).then_some(())?;
        let stale = self.stale_loads(program, places, &sites)?;

        let (defined, mut crossing) = (site.stmt.regions[0].definitions(), site.stmt.regions[0].params.clone());
        site.stmt.each_use(&mut |value| crossing.extend((!defined.contains(&value)).then_some(value)));
        // The journal may hold a pointer from the first run of a step.
        let journaled = step.iter().filter(|it| matches!(it.op, Op::Opaque(_))).chain(&stale);
        crossing.extend(journaled.flat_map(|it| &it.results).filter(|&&it| program.values.ty(it) == Type::Ptr));
        // The record of a message has the address of its buffer.
        crossing.extend(
            step.iter().filter_map(|it| Some(Usage::Served(mpi(it)?).buffers(&it.args))).flatten().map(|it| it.0),
        );
        let outer = self.memory.classes.reachable(crossing.into_iter().filter_map(|it| self.memory.class(it)));
        let mut temporaries = self.memory.confined(program, is_inside);
        temporaries.retain(|&class| self.may_move(class) && !outer.contains(&class));
        kept.extend(step.iter().map(|it| it.class).filter(|class| !temporaries.contains(class)));
        let sources = step.iter().filter(|it| matches!(it.op, Op::Copy | Op::CopyPlain)).map(|it| it.args[1]);
        kept.extend(sources.filter_map(|it| self.memory.class(it)).filter(|class| !temporaries.contains(class)));
        let arrays: Vec<(Class, Kind)> = step.iter().flat_map(|it| self.arrays(program, it)).collect();
        kept.extend(arrays.iter().map(|&(class, _)| class).filter(|class| !temporaries.contains(class)));
        kept.extend(outer);

        let is_later =
            |it: &&Site| it.stmt.position > site.end || site.func != Program::ROOT && !is_inside(it.func, it.stmt);
        let later =
            survey.sites.iter().filter(is_later).filter(|it| it.func == Program::ROOT || site.func != Program::ROOT);
        let mut written: Set<Place> = later
            .filter(|it| it.stmt.op.writes())
            .flat_map(|it| it.stmt.places.iter().flat_map(|all| all.iter().copied()))
            .collect();
        // New pivots can be announced only once they are there, so the old ones are when they are read.
        let pivots = arrays.iter().filter(|&&(_, kind)| kind == Kind::Pivots(Role::Output));
        written.extend(pivots.flat_map(|&(class, _)| places.of_class(class)));
        let is_written = |&class: &Class| places.of_class(class).any(|place| written.contains(&place));
        let spoiled_arrays = arrays.iter().map(|&(class, _)| class).filter(is_written).collect();
        let is_spoiled = |stmt: &&&Stmt| self.read_by(places, stmt).iter().any(|place| written.contains(place));
        let spoiled = step.iter().filter(is_spoiled).map(|it| it.position).collect();
        let stale = stale.iter().map(|it| it.position).collect();
        let callees = program.functions.keys().filter(|func| callees.contains(func)).collect();
        let checkpoints = program.values.fresh(Type::Ptr);
        Some(TimeLoop {
            position: site.stmt.position,
            callees,
            temporaries,
            spoiled,
            spoiled_arrays,
            stale,
            checkpoints,
            light: None,
        })
    }

    /// The classes of the arrays that `stmt` passes to BLAS or LAPACK.
    pub(super) fn arrays(&self, program: &Program, stmt: &Stmt) -> Vec<(Class, Kind)> {
        let params = blas(program, stmt).into_iter().flat_map(Variant::params).zip(&stmt.args);
        let arrays = params.filter(|((_, kind), _)| matches!(kind, Kind::Array(_) | Kind::Pivots(_)));
        arrays.filter_map(|((_, kind), &array)| Some((self.memory.class(array)?, kind))).collect()
    }

    pub(super) fn time_loop_at(&self, position: u32) -> Option<&TimeLoop> {
        self.time_loops.iter().find(|it| it.position == position)
    }
}

/// Whether a loop goes over the same memory again and again. Otherwise its tape is no larger than
/// its data, as in a sweep over a grid or the product of a matrix and a vector.
fn advances_state(program: &Program, survey: &Survey, site: &Site) -> bool {
    let values = &program.values;
    let inner: Vec<&Stmt> = survey.inside(site).filter(|it| it.op.is_loop() || it.callee().is_some()).collect();
    let is_moving = |op: Op| {
        let found =
            hulls(values, site.stmt, &|it| it.op == op && !it.is_linear(values) && it.position > inner[0].position);
        found.into_iter().map(|(_, hull)| hull.is_some_and(|it| it.axes[0].0 != Default::default())).collect::<Vec<_>>()
    };
    match inner[..] {
        _ if survey.inside(site).any(|it| blas(program, it).is_some()) => true,
        [] => is_long_recurrence(values, survey, site),
        _ if site.stmt.op == Op::While || inner.iter().any(|it| it.callee().is_some()) => true,
        [_] if is_moving(Op::Load).contains(&true) => false,
        _ => {
            is_moving(Op::Store).iter().any(|moves| !moves)
                || site.stmt.args.len() > 1 && is_moving(Op::Store).is_empty()
        }
    }
}

/// Whether a loop does much work on scalars that it carries along, as in the solver of a few differential equations.
fn is_long_recurrence(values: &Values, survey: &Survey, site: &Site) -> bool {
    /// A shorter step would notice that its records are chained.
    const FEWEST_OPERATIONS: usize = 6;
    let body = &site.stmt.regions[0];
    let is_primal_float = |value: &&Value| values.ty(**value).is_float() && !values.is_linear(**value);
    let mut state: Set<Value> = body.params.iter().filter(is_primal_float).copied().collect();
    let (defined, mut polys, mut operations) = (body.definitions(), Polys::new(values), 0);
    for stmt in survey.inside(site).filter(|it| !it.is_linear(values)) {
        let is_rewritten = |place| survey.is_written(site.func, place, site.stmt.position, site.end);
        let reads_state = stmt.op == Op::Load
            && stmt.place().is_some_and(is_rewritten)
            && polys.of(stmt.args[0]).unknowns().all(|it| !defined.contains(&it));
        if reads_state || stmt.args.iter().any(|arg| state.contains(arg)) {
            state.extend(&stmt.results);
            operations += usize::from(matches!(stmt.op, Op::Float(FloatOp::Mul | FloatOp::Div) | Op::Math(_)));
        }
    }
    operations >= FEWEST_OPERATIONS
}

/// The routine of BLAS or LAPACK that `stmt` calls, if it has a rule. A step runs such a call again.
pub fn blas(program: &Program, stmt: &Stmt) -> Option<Variant> {
    if let Op::Opaque(external) = stmt.op { program.externals[external].blas() } else { None }
}
