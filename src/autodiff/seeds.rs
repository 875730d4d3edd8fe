//! Finds the adjoint of a sum before its loop runs, which is possible if the outputs depend on the sum linearly, with
//! factors that are known by then.

use std::collections::BTreeMap;

use crate::ir::*;

/// How much a tangent moves with the sum: a whole number times some primal values.
#[derive(Clone, PartialEq)]
struct Gain(i64, Vec<Value>);

/// The adjoint, as a sum of gains times the adjoints of outputs.
pub struct Seed {
    terms: Vec<(Gain, Output)>,
    ty: Type,
    /// The loads that come after the loop, and could as well come before it.
    loads: Map<Value, Stmt>,
    later: Set<Value>,
}

enum Output {
    /// The index among the linear results of the root.
    Result(usize),
    Shadow(Value, Place),
}

/// The shadow memory that holds a multiple of the sum.
type Cells = BTreeMap<(Place, Poly), (Value, Gain)>;

impl Seed {
    /// For the carried value `index` of `sum`, a loop in `root`. `is_steady` says whether a place is never written.
    pub fn of(
        values: &Values,
        root: &Region,
        sum: &Stmt,
        index: usize,
        is_steady: &dyn Fn(Place) -> bool,
    ) -> Option<Seed> {
        let mut tracer = Tracer { values, polys: Polys::new(values), gains: Map::default(), start: sum.position };
        let unit = Gain(1, Vec::new());
        let inits: Vec<Option<Gain>> = (0..sum.args.len()).map(|at| (at == index).then(|| unit.clone())).collect();
        tracer.repetition(sum, &inits, &mut Cells::new())?;
        let mut cells = Cells::new();
        tracer.rest(root, &mut cells)?;

        let results = root.yields.iter().filter(|&&value| values.is_linear(value)).enumerate();
        let results = results.filter_map(|(at, value)| Some((tracer.gains.get(value)?.clone(), Output::Result(at))));
        let shadows = cells.into_iter().map(|((place, _), (pointer, gain))| (gain, Output::Shadow(pointer, place)));
        let (ty, terms) = (values.ty(sum.results[index]), results.chain(shadows).collect());
        let mut seed = Seed { terms, ty, loads: Map::default(), later: Set::default() };
        root.walk(&mut |stmt| {
            let is_around = || stmt.regions.iter().any(|side| side.any(&|it| it.position == sum.position));
            if stmt.position >= sum.position || stmt.op == Op::If && is_around() {
                seed.later.extend(stmt.results.iter().chain(stmt.regions.iter().flat_map(|it| &it.params)));
                if stmt.op == Op::Load && root.params.contains(&stmt.args[0]) && stmt.place().is_some_and(is_steady) {
                    seed.loads.insert(stmt.results[0], stmt.clone());
                }
            }
        });
        let pointer = |output: &Output| if let Output::Shadow(pointer, _) = output { Some(*pointer) } else { None };
        let mut needed = seed.terms.iter().flat_map(|(gain, output)| gain.1.iter().copied().chain(pointer(output)));
        needed.all(|value| seed.is_early(values, value, MOST_DEPTH)).then_some(seed)
    }

    fn is_early(&self, values: &Values, value: Value, depth: usize) -> bool {
        let is_safe = |op: Op| !op.integer().is_some_and(IntOp::divides) && depth > 0;
        !self.later.contains(&value)
            || self.loads.contains_key(&value)
            || values.definition(value).is_some_and(|(op, args)| {
                is_safe(op) && args.into_iter().all(|arg| self.is_early(values, arg, depth - 1))
            })
    }

    /// Emits the adjoint ahead of the loop. `inputs` are the adjoints of the root's results.
    pub fn emit(&self, b: &Builder, inputs: &[Value]) -> Value {
        b.fast.set(FastMath::CONTRACT);
        let term = |(Gain(number, factors), output): &(Gain, Output)| {
            let adjoint = match *output {
                Output::Result(index) => inputs[index],
                Output::Shadow(pointer, place) => b.load_from(self.ty, self.early(b, pointer), Some(place)),
            };
            let scale = |adjoint, &factor: &Value| b.pure(Op::ScaleBoth, self.ty, &[self.early(b, factor), adjoint]);
            b.expr(factors.iter().rev().fold(adjoint, scale)) * *number as f64
        };
        self.terms.iter().map(term).reduce(|sum, term| sum + term).map_or(b.zero(self.ty), |sum| sum.value)
    }

    fn early(&self, b: &Builder, value: Value) -> Value {
        match (self.loads.get(&value), b.definition(value).filter(|_| self.later.contains(&value))) {
            (Some(load), _) => b.load_from(b.ty(value), load.args[0], load.place()),
            (_, Some((op, args))) => {
                b.pure(op, b.ty(value), &args.into_iter().map(|it| self.early(b, it)).collect::<Vec<_>>())
            }
            _ => value,
        }
    }
}

/// How deep a formula for a factor may be.
const MOST_DEPTH: usize = 8;

/// Follows the tangent of the sum through the rest of the program. Each method fails where it loses track.
struct Tracer<'a> {
    values: &'a Values,
    polys: Polys<'a>,
    gains: Map<Value, Gain>,
    /// The position of the loop.
    start: u32,
}

impl Tracer<'_> {
    fn all(&self, values: &[Value]) -> Vec<Option<Gain>> {
        values.iter().map(|value| self.gains.get(value).cloned()).collect()
    }

    fn assign(&mut self, values: &[Value], gains: &[Option<Gain>]) {
        self.gains.extend(values.iter().zip(gains).filter_map(|(&value, gain)| Some((value, gain.clone()?))));
    }

    /// Goes through what follows the loop in a region around it.
    fn rest(&mut self, region: &Region, cells: &mut Cells) -> Option<()> {
        let index = region.body.iter().rposition(|stmt| stmt.position <= self.start)?;
        let around = &region.body[index];
        if around.position < self.start {
            let side = around.regions.iter().find(|side| side.any(&|stmt| stmt.position == self.start))?;
            self.rest(side, cells)?;
            self.assign(&around.results, &self.all(&side.yields));
        }
        self.statements(&region.body[index + 1..], cells)
    }

    fn statements(&mut self, stmts: &[Stmt], cells: &mut Cells) -> Option<()> {
        stmts.iter().try_for_each(|stmt| self.stmt(stmt, cells))
    }

    fn stmt(&mut self, stmt: &Stmt, cells: &mut Cells) -> Option<()> {
        let gains = self.all(&stmt.args);
        let times = |Gain(number, factors): &Gain, sign: i64| Gain(number * sign, factors.clone());
        let gain = match (stmt.op, &gains[..]) {
            (Op::If, _) => return self.branches(stmt, cells),
            (Op::For | Op::While, _) => return self.repetition(stmt, &gains, cells),
            (Op::Load | Op::Store, _) if stmt.is_linear(self.values) => return self.access(stmt, cells),
            _ if gains.iter().all(Option::is_none) => return Some(()),
            (Op::Alias, [Some(gain)]) | (Op::Float(FloatOp::Add), [Some(gain), None] | [None, Some(gain)]) => {
                gain.clone()
            }
            (Op::Select, [_, Some(gain), Some(other)]) if gain == other => gain.clone(),
            (Op::Float(FloatOp::Neg), [Some(gain)]) => times(gain, -1),
            (Op::Scale | Op::ScaleBoth | Op::Float(FloatOp::Mul), [None, Some(Gain(number, factors))]) => {
                Gain(*number, [factors, &stmt.args[..1]].concat())
            }
            _ => return None,
        };
        self.gains.insert(stmt.results[0], gain);
        Some(())
    }

    fn access(&mut self, stmt: &Stmt, cells: &mut Cells) -> Option<()> {
        let (key, bytes) = ((stmt.place()?, self.polys.of(stmt.args[0])), self.values.ty(stmt.accessed()).bytes());
        let is_clear =
            |other: &(Place, Poly)| other.0 != key.0 || other.1.distance(&key.1).is_some_and(|gap| gap % bytes == 0);
        cells.keys().all(is_clear).then_some(())?;
        match (stmt.op, self.gains.get(&stmt.accessed())) {
            (Op::Load, _) => self.assign(&stmt.results, &[cells.get(&key).map(|(_, gain)| gain.clone())]),
            (_, Some(gain)) => _ = cells.insert(key, (stmt.args[0], gain.clone())),
            _ => _ = cells.remove(&key),
        }
        Some(())
    }

    fn branches(&mut self, stmt: &Stmt, cells: &mut Cells) -> Option<()> {
        let mut ends = Vec::new();
        for side in stmt.regions.iter().filter(|side| !side.halts()) {
            let mut own = cells.clone();
            self.statements(&side.body, &mut own)?;
            ends.push((self.all(&side.yields), own));
        }
        let (gains, end) = ends.pop().filter(|last| ends.iter().all(|other| other == last))?;
        self.assign(&stmt.results, &gains);
        *cells = end;
        Some(())
    }

    /// An iteration must leave every gain as it found it.
    fn repetition(&mut self, stmt: &Stmt, inits: &[Option<Gain>], cells: &mut Cells) -> Option<()> {
        let (body, before) = (&stmt.regions[0], cells.clone());
        self.assign(&body.params, inits);
        self.statements(&body.body, cells)?;
        self.assign(&stmt.results, inits);
        (self.all(&body.yields) == inits && *cells == before).then_some(())
    }
}
