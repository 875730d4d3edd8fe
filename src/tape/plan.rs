//! Chooses the cheapest source for every primal value that the reverse sweep needs.

use super::Options;
use super::cut::{IMPOSSIBLE, Terms, cheapest};
use super::rewrites::Rewrites;
use super::survey::{Definition, Site, Survey, Table};
use crate::analysis::memory::Memory;
use crate::analysis::places::Places;
use crate::ir::*;

// Costs, in units of about one addition.
const STORED_BYTE: u64 = 3;
/// A logged byte is also read and written back in place.
const LOGGED_BYTE: u64 = 4;
/// Remembering a final value, so that the caller's memory can have it back.
const RESTORE: u64 = 48;
/// Keeping memory that would have been freed; its size is rarely known.
const KEPT_BLOCK: u64 = 100;
/// Trip counts are rarely known either.
const TRIPS: u64 = 16;
/// A list of particles or edges is as long as the grid that it gathers from, though its loop is less deep.
const GATHERED: u64 = TRIPS / 2;
const SNAPSHOT_BYTES: u64 = 8 * TRIPS;

#[derive(Default)]
pub struct Plan {
    pub stored: Set<Value>,
    pub recomputed: Set<Value>,
    /// The positions of the stores that are logged and undone.
    pub undone: Set<u32>,
    /// The positions of the branches, loops and calls that the reverse sweep goes through.
    pub mirrored: Set<u32>,
    pub reversed: Set<Func>,
    /// Primal memory that must outlive the forward sweep.
    pub kept: Set<Class>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Choice {
    Have(Value),
    Recompute(Value),
    Undo(u32),
    /// Undo the writes of a place in a function, from its nth writer on.
    UndoFrom(Func, Place, usize),
    /// Undo the writes of a place that follow any return from a function.
    UndoAfter(Func, Place),
    Keep(Class),
    /// Give the second half of a rule the memory that its first half saw.
    Provide(u32),
    Mirror(u32),
    Reverse(Func),
}

impl Plan {
    pub fn choose(program: &Program, memory: &Memory, places: &Places, survey: &Survey, options: Options) -> Plan {
        let mut planner = Planner {
            values: &program.values,
            memory,
            places,
            survey,
            options,
            deaths: Map::default(),
            exact: Map::default(),
            rewrites: Rewrites::find(&program.values, survey),
        };
        let mut needed = Vec::new();
        for site in &survey.sites {
            let stmt = site.stmt;
            if matches!(stmt.op, Op::Free(_)) || is_transient(planner.values, site, options) {
                *planner.deaths.entry(stmt.class).or_default() +=
                    KEPT_BLOCK * planner.weight(site.func, site.loops.len());
            }
            if let Op::Rule(_) = stmt.op {
                needed.extend([around(site)].into_iter().chain(planner.have(program.rule_inputs(stmt))));
                needed.push(Choice::Provide(stmt.position));
            }
            if !stmt.is_linear(&program.values) {
                continue;
            }
            needed.push(around(site));
            match stmt.op {
                Op::If | Op::For | Op::While | Op::Call(_) => needed.push(Choice::Mirror(stmt.position)),
                _ => {
                    needed.extend(planner.have(stmt.args.iter().copied().filter(|&arg| !program.values.is_linear(arg))))
                }
            }
        }
        let chosen = cheapest(needed, |choice| planner.terms(choice));
        let recomputed: Set<Choice> = chosen.iter().copied().filter(|it| matches!(it, Choice::Recompute(_))).collect();
        let mut plan = Plan::default();
        for choice in chosen {
            match choice {
                Choice::Have(value) if !recomputed.contains(&Choice::Recompute(value)) => plan.stored.insert(value),
                Choice::Recompute(value) => plan.recomputed.insert(value),
                Choice::Undo(position) => plan.undone.insert(position),
                Choice::Mirror(position) => plan.mirrored.insert(position),
                Choice::Reverse(func) => plan.reversed.insert(func),
                Choice::Keep(class) => plan.kept.insert(class),
                _ => false,
            };
        }
        plan
    }
}

/// Whether this is stack memory that is gone before the reverse sweep.
pub fn is_transient(values: &Values, site: &Site, options: Options) -> bool {
    let is_permanent = || {
        !options.is_split
            && site.func == Program::ROOT
            && site.parent.is_none()
            && values.is_constant(site.stmt.args[0])
    };
    site.stmt.op == Op::Allocate(Storage::Stack) && !is_permanent()
}

/// What it takes for the reverse sweep to come by a statement.
fn around(site: &Site) -> Choice {
    site.parent.map_or(Choice::Reverse(site.func), Choice::Mirror)
}

struct Planner<'a> {
    values: &'a Values,
    memory: &'a Memory,
    places: &'a Places,
    survey: &'a Survey<'a>,
    options: Options,
    /// The cost of keeping each class that would otherwise be freed.
    deaths: Map<Class, u64>,
    exact: Map<Value, bool>,
    rewrites: Rewrites,
}

impl Planner<'_> {
    /// How often something runs. What runs once costs nothing: it stays in a register or on the stack.
    fn weight(&self, func: Func, loops: usize) -> u64 {
        match self.survey.depths[func] + loops {
            0 if func == Program::ROOT && !self.options.is_split => 0,
            depth => TRIPS.pow(depth.min(8) as u32),
        }
    }

    fn have(&self, values: impl IntoIterator<Item = Value>) -> Vec<Choice> {
        let is_free = |value: &Value| self.survey.definitions.get(value).is_none_or(|it| it.is_counter);
        values.into_iter().filter(|value| !is_free(value)).map(Choice::Have).collect()
    }

    /// What it takes to undo every write of `place` that can follow a statement.
    fn undo_later(&self, site: &Site, place: Place) -> Vec<Choice> {
        let start = site.loops.first().copied().unwrap_or(site.stmt.position);
        let first = self.survey.writers(site.func, place).partition_point(|&at| at <= start);
        let beside = site.loops.iter().flat_map(|&around| self.rewrites.of_loop.get(&(around, place))).flatten();
        let rest = [Choice::UndoFrom(site.func, place, first), Choice::UndoAfter(site.func, place)];
        beside.map(|&at| Choice::Undo(at)).chain(rest).collect()
    }

    fn terms(&mut self, choice: Choice) -> Terms<Choice> {
        let survey = self.survey;
        let (cost, requires) = match choice {
            Choice::Have(value) => {
                let definition = survey.definitions[&value];
                let weight = self.weight(definition.func, definition.depth);
                let cost = match definition.position.map(|at| survey.site(at).stmt.op) {
                    Some(Op::Load) if self.is_gathered(value) && survey.table(value).is_none() => {
                        GATHERED * STORED_BYTE * self.values.ty(value).bytes() as u64 * weight
                    }
                    Some(Op::Snapshot) => STORED_BYTE * SNAPSHOT_BYTES * weight.max(1),
                    _ => {
                        // A table is written again by each iteration that shares it, but stays in the cache.
                        let shared =
                            |it: Table| self.weight(definition.func, survey.site(it.home).loops.len() + it.axes.len());
                        let (fresh, again) = survey.table(value).map_or((weight, 0), |it| (shared(it), 3 * weight));
                        STORED_BYTE * self.values.ty(value).bytes() as u64 * fresh + again
                    }
                };
                return Terms { cost: 0, wants: vec![(Choice::Recompute(value), cost)] };
            }
            Choice::Recompute(value) => self.recompute(value).unwrap_or((IMPOSSIBLE, Vec::new())),
            Choice::Undo(position) => self.undo(survey.site(position)).unwrap_or((IMPOSSIBLE, Vec::new())),
            Choice::UndoFrom(func, place, index) => match survey.writers(func, place).get(index) {
                Some(position) if self.rewrites.all.contains(position) => {
                    (0, vec![Choice::UndoFrom(func, place, index + 1)])
                }
                Some(&position) => {
                    let this = match survey.site(position).stmt.op {
                        Op::Call(callee) => Choice::UndoFrom(callee, place, 0),
                        _ => Choice::Undo(position),
                    };
                    (0, vec![this, Choice::UndoFrom(func, place, index + 1)])
                }
                None => (0, Vec::new()),
            },
            Choice::UndoAfter(func, place) => {
                (0, survey.callers[func].iter().flat_map(|&at| self.undo_later(survey.site(at), place)).collect())
            }
            Choice::Keep(class) => (self.deaths.get(&class).copied().unwrap_or(0), Vec::new()),
            Choice::Provide(position) => return self.provide(survey.site(position)),
            Choice::Mirror(position) => {
                let site = survey.site(position);
                let callee = if let Op::Call(callee) = site.stmt.op { Some(Choice::Reverse(callee)) } else { None };
                (0, self.have(Survey::control(site.stmt)).into_iter().chain([around(site)]).chain(callee).collect())
            }
            // Every thread of the second sweep waits where it did in the first.
            Choice::Reverse(func) => {
                let tickets =
                    survey.waits[func].iter().map(|&at| survey.site(at).stmt).filter(|it| it.op.synchronises());
                let mirrors = survey.callers[func].iter().chain(&survey.waits[func]).map(|&at| Choice::Mirror(at));
                (0, mirrors.chain(self.have(tickets.flat_map(|it| it.results.clone()))).collect())
            }
        };
        Terms { cost, wants: requires.into_iter().map(|other| (other, IMPOSSIBLE)).collect() }
    }

    /// The memory must exist. Its contents are restored too where that can be done, though Enzyme does not promise it.
    fn provide(&self, site: &Site) -> Terms<Choice> {
        let classes: Vec<Class> = site.stmt.args.iter().filter_map(|&arg| self.memory.class(arg)).collect();
        let is_only_read = |place: &Place| site.stmt.places.as_ref().is_some_and(|written| !written.contains(place));
        let read = classes.iter().flat_map(|&class| self.places.of_class(class)).filter(is_only_read);
        let restores = read.flat_map(|place| self.undo_later(site, place)).map(|choice| (choice, IMPOSSIBLE >> 16));
        Terms {
            cost: 0,
            wants: classes.iter().map(|&class| (Choice::Keep(class), IMPOSSIBLE)).chain(restores).collect(),
        }
    }

    fn recompute(&mut self, value: Value) -> Option<(u64, Vec<Choice>)> {
        let site =
            self.survey.site(self.survey.definitions[&value].position.filter(|_| !self.options.stores_everything)?);
        let stmt = site.stmt;
        let mut requires = self.have(stmt.args.iter().copied());
        let cost = match stmt.op {
            Op::Load | Op::Snapshot => {
                let places =
                    stmt.places.as_ref().filter(|_| !self.options.is_split || self.memory.is_private(stmt.class))?;
                for &place in places.iter() {
                    let is_contended =
                        self.survey.contended.contains(&place) && self.survey.concurrent.contains(&site.func);
                    if is_contended
                        || self.survey.is_written(site.func, place, stmt.position, self.survey.horizons[&value])
                    {
                        return None;
                    }
                    requires.extend(self.undo_later(site, place));
                }
                requires.push(Choice::Keep(stmt.class));
                1
            }
            // Recomputed arithmetic can differ in its last bit, and these would turn that into another outcome.
            op if self.decides(op, stmt) && !stmt.args.iter().all(|&arg| self.is_exact(arg)) => return None,
            Op::Math(math) if !math.is_cheap() => return None,
            Op::Math(_) | Op::Float(FloatOp::Div) => 5,
            Op::Int(op) | Op::NoWrap(op) if op.divides() => 5,
            op if op.is_pure() => u64::from(self.values.ty(value).is_float()),
            _ => return None,
        };
        Some((cost * self.weight(site.func, site.loops.len()), requires))
    }

    /// Whether a load is of a float whose subscript its loop computes.
    fn is_gathered(&self, value: Value) -> bool {
        let Definition { position, depth, .. } = self.survey.definitions[&value];
        let is_computed =
            |it: Value| self.survey.definitions.get(&it).is_some_and(|it| it.depth == depth && !it.is_counter);
        let address = position.map(|at| Polys::new(self.values).of(self.survey.site(at).stmt.args[0]));
        depth > 0 && self.values.ty(value).is_float() && address.is_some_and(|it| it.unknowns().any(is_computed))
    }

    fn decides(&self, op: Op, stmt: &Stmt) -> bool {
        match op {
            Op::Math(math) => math.jumps(),
            Op::SlopeTest(_) => false,
            _ => op.is_pure() && !self.values.ty(stmt.results[0]).is_float(),
        }
    }

    /// Whether computing `value` again is sure to give the same bits.
    fn is_exact(&mut self, value: Value) -> bool {
        let stmt = self.survey.definitions.get(&value).and_then(|it| it.position).map(|at| self.survey.site(at).stmt);
        let Some(stmt) = stmt.filter(|it| it.op.is_pure() && self.values.ty(value).is_float()) else { return true };
        if let Some(&known) = self.exact.get(&value) {
            return known;
        }
        let is_strict = stmt.fast.0 & !FastMath::CONTRACT.0 == 0;
        let is_exact = match stmt.op {
            Op::Math(math) if !math.is_cheap() => true,
            Op::Float(FloatOp::Add | FloatOp::Sub) => false,
            Op::Math(math) if math.name() == "powi" => false,
            _ => is_strict && stmt.args.iter().all(|&arg| self.is_exact(arg)),
        };
        self.exact.insert(value, is_exact);
        is_exact
    }

    fn undo(&self, site: &Site) -> Option<(u64, Vec<Choice>)> {
        let (stmt, is_private) = (site.stmt, self.memory.is_private(site.stmt.class));
        if stmt.op.synchronises() {
            return Some((0, Vec::new()));
        }
        // Neither an outer hook nor a thread can put the caller's final values back.
        let may_restore = !self.options.is_nested && !self.survey.concurrent.contains(&site.func);
        if stmt.op != Op::Store || self.options.is_split || !(is_private || may_restore) {
            return None;
        }
        let bytes = self.values.ty(stmt.args[1]).bytes() as u64;
        let mut cost = LOGGED_BYTE * bytes * self.weight(site.func, site.loops.len());
        if !is_private {
            let distinct = self.survey.repeats(stmt.position).into_iter().filter(|repeats| !repeats).count();
            cost += RESTORE * self.weight(site.func, distinct).max(1);
        }
        Some((cost, self.have([stmt.args[0]]).into_iter().chain([around(site), Choice::Keep(stmt.class)]).collect()))
    }
}
