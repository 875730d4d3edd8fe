//! Emits a program again through the builder, and meanwhile shares, forwards and hoists loads whose places are known.

use super::*;

pub fn simplify(program: &mut Program) {
    for function in program.functions.values_mut() {
        let builder = Builder::new(&program.values);
        let mut pass = Simplifier::new(&builder);
        let params = function.body.params.clone();
        function.body = builder.region(Nest::Branch, params, || pass.body(&function.body));
    }
    prune(program);
}

/// What a region, or a statement, may write.
#[derive(Default)]
struct Writes {
    anything: bool,
    places: Set<Place>,
    /// Whether something in it may stop the program, and so be guarding a load.
    may_stop: bool,
}

impl Writes {
    fn of(stmt: &Stmt) -> Writes {
        let mut writes = Writes::default();
        writes.add(stmt);
        writes
    }

    fn add(&mut self, stmt: &Stmt) {
        self.may_stop |= matches!(stmt.op, Op::Call(_) | Op::Opaque(_)) || stmt.regions.iter().any(Region::halts);
        match &stmt.places {
            _ if !stmt.op.writes() => {}
            Some(_) if stmt.op.synchronises() => self.anything = true,
            Some(places) => self.places.extend(places.iter()),
            None => self.anything = true,
        }
        stmt.regions.iter().filter(|inner| !inner.halts()).flat_map(|inner| &inner.body).for_each(|it| self.add(it));
    }

    fn hits(&self, place: Place) -> bool {
        self.anything || self.places.contains(&place)
    }
}

/// The known contents of memory, by place and then by address and type.
type Contents = Map<Place, Map<(Poly, Type), Value>>;

struct Simplifier<'a> {
    b: &'a Builder<'a>,
    renamed: Map<Value, Value>,
    polys: Polys<'a>,
    /// For each open region: the contents known at its current end, and for a loop what it writes.
    open: Vec<(Contents, Option<Writes>)>,
}

impl<'a> Simplifier<'a> {
    fn new(b: &'a Builder<'a>) -> Self {
        Simplifier { b, renamed: Map::default(), polys: Polys::new(b), open: vec![Default::default()] }
    }

    fn all(&self, values: &[Value]) -> Vec<Value> {
        values.iter().map(|value| *self.renamed.get(value).unwrap_or(value)).collect()
    }

    fn rename(&mut self, old: &[Value], new: &[Value]) {
        self.renamed.extend(old.iter().copied().zip(new.iter().copied()));
    }

    fn body(&mut self, region: &Region) -> Vec<Value> {
        for stmt in &region.body {
            self.b.imitate(stmt);
            let results = self.stmt(stmt, self.all(&stmt.args));
            self.rename(&stmt.results, &results);
        }
        self.all(&region.yields)
    }

    fn nested(&mut self, region: &Region, params: Vec<Value>, loop_writes: Option<Writes>) -> Region {
        let nest = if loop_writes.is_some() { Nest::Loop } else { Nest::Branch };
        self.open.push((Contents::default(), loop_writes));
        let b = self.b;
        let region = b.region(nest, params, || self.body(region));
        self.open.pop();
        region
    }

    fn forget(&mut self, writes: &Writes) {
        for (contents, _) in &mut self.open {
            // Every slot of a tape has a place, so there may be far more known than written.
            if writes.anything || writes.places.len() > contents.len() {
                contents.retain(|&place, _| !writes.hits(place));
            } else {
                writes.places.iter().for_each(|place| _ = contents.remove(place));
            }
        }
    }

    fn stmt(&mut self, stmt: &Stmt, args: Vec<Value>) -> Vec<Value> {
        let b = self.b;
        match (stmt.op, stmt.place()) {
            (op, _) if op.is_pure() => vec![b.pure(op, b.ty(stmt.results[0]), &args)],
            (Op::If, _) => self.branches(stmt, args[0]),
            (Op::For | Op::While, _) => self.repetition(stmt, args),
            (Op::Load, Some(place)) => vec![self.load(stmt, args[0], place)],
            (Op::Store, Some(place)) => {
                let key = (self.polys.of(args[0]), b.ty(args[1]));
                let apart = |(address, ty): &(Poly, Type)| {
                    address.distance(&key.0).is_some_and(|gap| gap >= key.1.bytes() || -gap >= ty.bytes())
                };
                for (contents, _) in &mut self.open {
                    contents.entry(place).or_default().retain(|known, _| apart(known));
                }
                self.remember(b.level(), place, key, args[1]);
                self.copy(stmt, args)
            }
            (op, _) => {
                if op.writes() {
                    self.forget(&Writes::of(stmt));
                }
                self.copy(stmt, args)
            }
        }
    }

    fn copy(&self, stmt: &Stmt, args: Vec<Value>) -> Vec<Value> {
        let results = self.b.all_like(&stmt.results);
        self.b.push(Stmt { args, results: results.clone(), ..stmt.clone() });
        results
    }

    fn remember(&mut self, level: usize, place: Place, key: (Poly, Type), value: Value) {
        /// Keeps long straight-line code from taking quadratic time.
        const MOST_KNOWN: usize = 64;
        let known = self.open[level].0.entry(place).or_default();
        if known.len() == MOST_KNOWN {
            known.clear();
        }
        known.insert(key, value);
    }

    fn load(&mut self, stmt: &Stmt, pointer: Value, place: Place) -> Value {
        let key = (self.polys.of(pointer), self.b.ty(stmt.results[0]));
        if let Some(&known) = self.open.iter().rev().find_map(|(contents, _)| contents.get(&place)?.get(&key)) {
            return known;
        }
        let can_leave = |&level: &usize| self.open[level].1.as_ref().is_some_and(|it| !it.hits(place) && !it.may_stop);
        let left = (self.b.level_of(pointer) + 1..self.open.len()).rev().take_while(can_leave).count();
        let level = self.b.level() - left;
        let value = self.b.at_level(level, || self.copy(stmt, vec![pointer])[0]);
        self.remember(level, place, key, value);
        value
    }

    fn branches(&mut self, stmt: &Stmt, condition: Value) -> Vec<Value> {
        let b = self.b;
        if let Some(taken) = b.as_int(condition).map(|it| &stmt.regions[usize::from(it == 0)]).filter(|it| !it.halts())
        {
            return self.body(taken);
        }
        let [if_true, if_false] = [0, 1].map(|side| self.nested(&stmt.regions[side], Vec::new(), None));
        // A result that is the same outer value on both sides need not pass through the branch.
        let is_outer = |value| b.level_of(value) <= b.level();
        let pairs: Vec<(Value, Value)> = if_true.yields.iter().copied().zip(if_false.yields.iter().copied()).collect();
        b.imitate(stmt);
        let joined = b.join(condition, if_true, if_false);
        let pick = |((left, right), joined)| {
            let is_trivial = left == right || b.is_undefined(left) || b.is_undefined(right) || b.ty(left) == Type::BOOL;
            if is_trivial && is_outer(left) && is_outer(right) { b.select(condition, left, right) } else { joined }
        };
        pairs.into_iter().zip(joined).map(pick).collect()
    }

    fn repetition(&mut self, stmt: &Stmt, args: Vec<Value>) -> Vec<Value> {
        let (b, body) = (self.b, &stmt.regions[0]);
        let params = b.all_like(&body.params);
        let is_fixed = |index: usize| index > 0 && body.yields[index] == body.params[index];
        let pick = |others: &[Value]| -> Vec<Value> {
            (0..args.len()).map(|index| if is_fixed(index) { args[index] } else { others[index] }).collect()
        };
        self.rename(&body.params, &pick(&params));
        let writes = Writes::of(stmt);
        self.forget(&writes);
        let region = self.nested(body, params, Some(writes));
        let yields = region.yields.clone();
        b.imitate(stmt);
        let results = b.all_like(&region.params);
        b.push(Stmt { regions: vec![region], pace: stmt.pace, ..b.stmt(stmt.op, &args, &results) });
        let mut results = pick(&results);
        let mut twins = Map::default();
        for (result, &last) in results.iter_mut().zip(&yields).skip(1) {
            *result = if b.level_of(last) <= b.level() { last } else { *twins.entry(last).or_insert(*result) };
        }
        if stmt.op == Op::For {
            results[0] = args[0];
        }
        results
    }
}
