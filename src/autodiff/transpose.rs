//! The reverse sweep: the transposes of a program's linear statements, last to first. The tape supplies whatever primal
//! values they need.

use indexmap::{IndexMap, IndexSet};

use super::sweeps::{Second, linear};
use crate::ir::*;
use crate::tape::Replay;

/// The adjoint of each linear value that has a nonzero one.
type Adjoints = IndexMap<Value, Value>;

/// Emits the reverse of a function's body from the adjoints of its results, and returns those of its parameters.
pub fn transpose<'a>(second: Second<'a>, replay: Replay<'a>, body: &Region, seeds: &[Value]) -> Vec<Value> {
    let b = second.b;
    let seeded = linear(b, &body.yields).into_iter().zip(seeds.iter().copied());
    let mut adjoints = Transposer { b, second, replay }.region(body, seeded);
    linear(b, &body.params).into_iter().map(|param| take(b, &mut adjoints, param)).collect()
}

/// Emits the reverse of one iteration of a fused loop, and returns the new sums for the `outer` tangents.
pub fn transpose_iteration<'a>(
    second: Second<'a>,
    replay: Replay<'a>,
    body: &Region,
    seeds: impl Iterator<Item = (Value, Value)>,
    outer: Vec<(Value, Value)>,
) -> Vec<Value> {
    let mut transposer = Transposer { b: second.b, second, replay };
    let mut found = transposer.region(body, seeds);
    outer.iter().for_each(|&(value, sum)| transposer.add(&mut found, value, sum));
    outer.into_iter().map(|(value, _)| take(second.b, &mut found, value)).collect()
}

/// The tangents that the body of a loop uses and does not define.
pub fn outer_tangents(values: &Values, body: &Region) -> IndexSet<Value> {
    let (inner, mut outer) = (body.definitions(), IndexSet::new());
    let mut note = |used: &[Value]| {
        outer.extend(linear(values, used).into_iter().filter(|it| !inner.contains(it) && !values.is_constant(*it)))
    };
    note(&body.yields);
    body.walk(&mut |it| it.regions.iter().map(|region| &region.yields).chain([&it.args]).for_each(|it| note(it)));
    outer
}

/// By position, each store of a tangent that comes straight after a load of the same one, and what that loads. The
/// reverse of the two is one store, or none at all if they only add to the tangent.
fn updates(values: &Values, region: &Region) -> Map<u32, Value> {
    let (mut last_loads, mut found) = (Map::<Place, &Stmt>::default(), Map::default());
    for stmt in &region.body {
        match (stmt.op, stmt.place().filter(|_| stmt.is_linear(values))) {
            (Op::Load, Some(place)) => _ = last_loads.insert(place, stmt),
            (Op::Store, Some(place)) => {
                let is_same = |load: &&Stmt| {
                    load.args[0] == stmt.args[0] && values.ty(load.results[0]) == values.ty(stmt.args[1])
                };
                found.extend(last_loads.remove(&place).filter(is_same).map(|load| (stmt.position, load.results[0])));
            }
            (op, _) if op.is_pure() || matches!(op, Op::Load | Op::Store) && !stmt.is_linear(values) => {}
            _ => last_loads.clear(),
        }
    }
    found
}

fn take(values: &Values, adjoints: &mut Adjoints, value: Value) -> Value {
    adjoints.swap_remove(&value).unwrap_or(values.zero(values.ty(value)))
}

struct Transposer<'a> {
    b: &'a Builder<'a>,
    replay: Replay<'a>,
    second: Second<'a>,
}

impl Transposer<'_> {
    fn add(&self, adjoints: &mut Adjoints, value: Value, term: Value) {
        let b = self.b;
        if !b.is_constant(value) && b.as_float(term) != Some(0.0) {
            b.fast.set(FastMath::DERIVATIVE);
            adjoints.entry(value).and_modify(|sum| *sum = (b.expr(*sum) + term).value).or_insert(term);
        }
    }

    /// Emits the reverse of `region`, and returns the adjoints of its parameters and of the outer values that it uses.
    fn region(&mut self, region: &Region, seeds: impl Iterator<Item = (Value, Value)>) -> Adjoints {
        let mut adjoints = Adjoints::new();
        if region.halts() {
            return adjoints;
        }
        seeds.for_each(|(value, seed)| self.add(&mut adjoints, value, seed));
        let (updates, mut held) = (updates(self.b, region), Map::default());
        for stmt in region.body.iter().rev() {
            self.b.origin.set(stmt.origin);
            self.b.fast.set(FastMath::DERIVATIVE);
            match stmt.op {
                Op::If | Op::For | Op::While | Op::Call(_) if !self.replay.mirrors(stmt) => {}
                Op::If => self.branches(stmt, &mut adjoints),
                Op::For | Op::While => self.repetition(stmt, &mut adjoints),
                Op::Call(_) | Op::Rule(_) => self.call(stmt, &mut adjoints),
                op if op.synchronises() => self.replay.synchronise(stmt),
                Op::Linear(map) => self.library(stmt, map, &mut adjoints),
                _ if !stmt.is_linear(self.b) => self.replay.undo(stmt),
                op if op.stores() => {
                    let (pointer, ty) = (self.replay.primal(stmt.args[0]), self.b.ty(stmt.args[1]));
                    let adjoint = self.b.load_from(ty, pointer, stmt.place());
                    // A store destroyed what was there, so that has no further effect.
                    if let Some(&old) = updates.get(&stmt.position) {
                        held.insert(old, adjoint);
                    } else if op == Op::Store {
                        self.b.access(Op::Store, pointer, self.b.zero(ty), stmt.place());
                    }
                    self.add(&mut adjoints, stmt.args[1], adjoint);
                }
                Op::Load if let Some(&old) = held.get(&stmt.results[0]) => {
                    let new = take(self.b, &mut adjoints, stmt.results[0]);
                    if new != old {
                        self.b.access(Op::Store, self.replay.primal(stmt.args[0]), new, stmt.place());
                    }
                }
                _ => {
                    if let Some(adjoint) = adjoints.swap_remove(&stmt.results[0]) {
                        self.operation(stmt, adjoint, &mut adjoints);
                    }
                }
            }
        }
        adjoints
    }

    fn operation(&mut self, stmt: &Stmt, adjoint: Value, adjoints: &mut Adjoints) {
        let b = self.b;
        let primal = |&arg: &Value| if b.is_linear(arg) { adjoint } else { self.replay.primal(arg) };
        let args: Vec<Value> = stmt.args.iter().map(primal).collect();
        if stmt.op == Op::Load {
            return b.access(Op::Accumulate, args[0], adjoint, stmt.place());
        }
        for (index, &arg) in stmt.args.iter().enumerate().filter(|&(_, &arg)| b.is_linear(arg)) {
            let zero = b.zero(b.ty(arg));
            let term = match stmt.op {
                Op::Alias | Op::Float(FloatOp::Add) => adjoint,
                Op::Join => b.pure(Op::Lane(index as u32), b.ty(arg), &[adjoint]),
                Op::Lane(lane) => {
                    let count = b.ty(arg).bits() / b.ty(adjoint).bits();
                    let lanes: Vec<Value> =
                        (0..count).map(|it| if it == lane { adjoint } else { b.zero(b.ty(adjoint)) }).collect();
                    b.pure(Op::Join, b.ty(arg), &lanes)
                }
                Op::Select if index == 1 => b.select(args[0], adjoint, zero),
                Op::Select => b.select(args[0], zero, adjoint),
                // What remains is linear in its one linear operand, and its own transpose.
                op => b.pure(op, b.ty(arg), &args),
            };
            self.add(adjoints, arg, term);
        }
    }

    /// The positions of the linear results of `stmt`, and their adjoints.
    fn seeds(&self, stmt: &Stmt, adjoints: &mut Adjoints) -> (Vec<usize>, Vec<Value>) {
        let linear = stmt.results.iter().enumerate().filter(|&(_, &result)| self.b.is_linear(result));
        linear.map(|(index, &result)| (index, take(self.b, adjoints, result))).unzip()
    }

    fn branches(&mut self, stmt: &Stmt, adjoints: &mut Adjoints) {
        let (b, condition) = (self.b, self.replay.primal(stmt.args[0]));
        let (positions, seeds) = self.seeds(stmt, adjoints);
        let condition = self.gate(stmt, &seeds).map_or(condition, |gate| (b.expr(condition) & gate).value);
        let mut found = [Adjoints::new(), Adjoints::new()];
        let [mut if_true, mut if_false] = [0, 1].map(|side| {
            b.branch(|| {
                let region = &stmt.regions[side];
                found[side] =
                    self.region(region, positions.iter().map(|&at| region.yields[at]).zip(seeds.iter().copied()));
                Vec::new()
            })
        });
        let outer: IndexSet<Value> = found.iter().flat_map(|side| side.keys().copied()).collect();
        if_true.yields = outer.iter().map(|&value| take(b, &mut found[0], value)).collect();
        if_false.yields = outer.iter().map(|&value| take(b, &mut found[1], value)).collect();
        for (value, term) in outer.into_iter().zip(b.join(condition, if_true, if_false)) {
            self.add(adjoints, value, term);
        }
    }

    /// A condition without which a guarded loop has no adjoint at all, as for the loser of a minimum.
    fn gate(&self, guard: &Stmt, seeds: &[Value]) -> Option<Value> {
        let b = self.b;
        let chosen = |&seed: &Value| match b.definition(seed)? {
            (Op::Select, args) if b.as_float(args[2]) == Some(0.0) => Some(args[0]),
            (Op::Select, args) if b.as_float(args[1]) == Some(0.0) => Some((!b.expr(args[0])).value),
            _ => None,
        };
        let acts = |stmt: &Stmt| match stmt.op {
            Op::Store => stmt.is_linear(b) || self.replay.undoes(stmt),
            op => op.writes(),
        };
        let [body, bypass] = &guard.regions[..] else { return None };
        (bypass.body.is_empty() && body.any(&|it| it.op.is_loop()) && !body.any(&acts)).then_some(())?;
        let gates: Vec<Value> = seeds.iter().map(chosen).collect::<Option<_>>()?;
        gates.first().copied().filter(|&first| gates.iter().all(|&gate| gate == first))
    }

    /// The reverse loop carries the adjoints of the carried tangents, and a sum for each outer tangent that is used.
    fn repetition(&mut self, stmt: &Stmt, adjoints: &mut Adjoints) {
        let (b, body) = (self.b, &stmt.regions[0]);
        let (positions, seeds) = self.seeds(stmt, adjoints);
        if let Some(fusion) = self.second.fusions.get(&stmt.position) {
            let outer = fusion.stash.iter().map(|&(value, slot)| (value, b.load(b.ty(value), slot)));
            let sums = positions.iter().map(|&at| stmt.args[at]).zip(seeds);
            return sums.chain(outer).for_each(|(value, term)| self.add(adjoints, value, term));
        }
        let outer = outer_tangents(b, body);
        let inits: Vec<Value> = seeds.into_iter().chain(outer.iter().map(|&value| b.zero(b.ty(value)))).collect();
        let pending = self.replay.open_loop(stmt, &inits);
        let region = b.region(Nest::Loop, pending.params.clone(), || {
            let (carried, sums) = pending.params[1..=inits.len()].split_at(positions.len());
            let link = self.replay.enter_loop(stmt, &pending);
            let mut found = self.region(body, positions.iter().map(|&at| body.yields[at]).zip(carried.iter().copied()));
            self.replay.leave_loop();
            outer.iter().zip(sums).for_each(|(&value, &sum)| self.add(&mut found, value, sum));
            let next = positions.iter().map(|&at| body.params[at]).chain(outer.iter().copied());
            [b.bool(true)].into_iter().chain(next.map(|value| take(b, &mut found, value))).chain(link).collect()
        });
        let results = b.close_loop(Op::For, pending.trips, &pending.inits, region);
        for (value, &term) in positions.iter().map(|&at| stmt.args[at]).chain(outer).zip(&results[1..]) {
            self.add(adjoints, value, term);
        }
    }

    fn library(&mut self, stmt: &Stmt, map: &LinearMap, adjoints: &mut Adjoints) {
        let (b, known) = (self.b, self.replay.operands(stmt));
        let seeds = self.seeds(stmt, adjoints).1;
        let expand = || LinearMap::expand(map.transpose, b, &known, &seeds);
        let terms = if map.makes_claims { expand() } else { self.replay.alone(stmt, expand) };
        linear(b, &stmt.args).into_iter().zip(terms).for_each(|(input, term)| self.add(adjoints, input, term));
    }

    fn call(&mut self, stmt: &Stmt, adjoints: &mut Adjoints) {
        let (b, inputs) = (self.b, linear(self.b, &stmt.args));
        let (op, known) = self.second.callee(&mut self.replay, stmt);
        let types: Vec<Type> = inputs.iter().map(|&input| b.ty(input)).collect();
        let args = [known, self.seeds(stmt, adjoints).1].concat();
        let terms = self.replay.alone(stmt, || b.emit(op, &args, &types));
        inputs.into_iter().zip(terms).for_each(|(input, term)| self.add(adjoints, input, term));
    }
}
