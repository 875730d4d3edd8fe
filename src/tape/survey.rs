//! Where each statement sits, what writes each place, and until when each value may be needed.

use cranelift_entity::SecondaryMap;

use crate::analysis::teams;
use crate::ir::*;

pub struct Site<'a> {
    pub stmt: &'a Stmt,
    pub func: Func,
    /// The position of the statement around it.
    pub parent: Option<u32>,
    /// The last position inside it.
    pub end: u32,
    /// The positions of the loops around it in its function, outermost first.
    pub loops: Vec<u32>,
}

#[derive(Clone, Copy)]
pub struct Definition {
    pub func: Func,
    /// The statement whose result it is. Parameters have none.
    pub position: Option<u32>,
    pub is_counter: bool,
    /// How many regions, and how many loops, are around it in its function.
    pub level: usize,
    pub depth: usize,
}

/// The shape of an array of one value: the positions of the loop ahead of which it is made, and of those that index it.
pub struct Table {
    pub home: u32,
    pub axes: Vec<u32>,
    /// The conditions, and their outcomes, without which those loops do not run and their trip counts can be anything.
    pub guards: Vec<(Value, bool)>,
}

#[derive(Default)]
pub struct Survey<'a> {
    /// By position, less one.
    pub sites: Vec<Site<'a>>,
    pub definitions: Map<Value, Definition>,
    /// The positions of the statements that write each place in each function, in order.
    writers: Map<(Func, Place), Vec<u32>>,
    pub callers: SecondaryMap<Func, Vec<u32>>,
    /// How many loops are around the deepest call of each function. Recursion counts as one.
    pub depths: SecondaryMap<Func, usize>,
    /// The reverse sweep may ask for a value as soon as it is back at this position.
    pub horizons: Map<Value, u32>,
    /// One bit for each loop around a value, set if it may differ between that loop's iterations.
    variations: Map<Value, u64>,
    pub concurrent: Set<Func>,
    /// The positions in each function at which a thread may wait for others.
    pub waits: SecondaryMap<Func, Vec<u32>>,
    /// The places that are written in sections, which threads enter in any order.
    pub contended: Set<Place>,
}

impl<'a> Survey<'a> {
    pub fn of(program: &'a Program) -> Self {
        let mut survey = Survey::default();
        for (func, function) in &program.functions {
            survey.locate(&program.values, func, &function.body, None, 0);
        }
        survey.find_depths(program);
        for function in program.functions.values() {
            survey.find_horizons(&program.values, &function.body, &mut Vec::new());
        }
        survey.find_variations();
        survey.find_waits(program);
        survey
    }

    pub fn site(&self, position: u32) -> &Site<'a> {
        &self.sites[position as usize - 1]
    }

    /// The statements in the regions of a site, at any depth.
    pub fn inside(&self, site: &Site) -> impl Iterator<Item = &'a Stmt> {
        self.sites[site.stmt.position as usize..site.end as usize].iter().map(|it| it.stmt)
    }

    /// The loop at `position`, all that is in it, and all that is in the functions that it calls.
    pub fn step(&self, position: u32, is_called: impl Fn(Func) -> bool) -> Vec<&Site<'a>> {
        let range = position..=self.site(position).end;
        self.sites.iter().filter(|site| range.contains(&site.stmt.position) || is_called(site.func)).collect()
    }

    pub fn writers(&self, func: Func, place: Place) -> &[u32] {
        self.writers.get(&(func, place)).map_or(&[], Vec::as_slice)
    }

    /// Whether `place` is written after `start`, up to and including `end`.
    pub fn is_written(&self, func: Func, place: Place, start: u32, end: u32) -> bool {
        let writers = self.writers(func, place);
        writers.get(writers.partition_point(|&at| at <= start)).is_some_and(|&at| at <= end)
    }

    /// The value that says which way a branch went, or how often a loop ran.
    pub fn control(stmt: &Stmt) -> Option<Value> {
        match stmt.op {
            Op::If | Op::For => Some(stmt.args[0]),
            Op::While => Some(stmt.results[0]),
            _ => None,
        }
    }

    /// For each loop around a store, whether all its iterations store to the same set of addresses.
    pub fn repeats(&self, position: u32) -> Vec<bool> {
        let site = self.site(position);
        let around = std::iter::successors(site.parent, |&at| self.site(at).parent);
        let inputs = around.filter_map(|at| Self::control(self.site(at).stmt)).chain([site.stmt.args[0]]);
        let varying = inputs.fold(0, |mask, value| mask | self.variation(value));
        (0..site.loops.len()).map(|depth| varying & bit(depth) == 0).collect()
    }

    /// If an outer loop leaves a value as it is, all that loop's iterations can share one table of it.
    pub fn table(&self, value: Value) -> Option<Table> {
        let site = self.site(self.definitions[&value].position?);
        let (loops, varying) = (&site.loops, self.variation(value));
        let axes = |home: usize| (home + 1..loops.len()).filter(|&depth| varying & bit(depth) != 0).collect::<Vec<_>>();
        let shape = |home: usize| {
            let axes: Vec<u32> = axes(home).into_iter().map(|axis| loops[axis]).collect();
            let around = std::iter::successors(axes.last().copied(), |&at| self.site(at).parent);
            let between: Vec<&Stmt> = around.take_while(|&at| at != loops[home]).map(|at| self.site(at).stmt).collect();
            let guard = |pair: &[&Stmt]| {
                let side = pair[1].regions[0].body.iter().any(|it| it.position == pair[0].position);
                (pair[1].op == Op::If).then_some((pair[1].args[0], side))
            };
            let guards: Vec<(Value, bool)> = between.windows(2).filter_map(guard).collect();
            let level = self.definitions[&self.site(loops[home]).stmt.results[0]].level;
            let is_known = |value: Value| self.definitions.get(&value).is_none_or(|it| it.level <= level);
            let is_sized = |&at: &u32| self.site(at).stmt.op == Op::For && is_known(self.site(at).stmt.args[0]);
            (axes.iter().all(is_sized) && guards.iter().all(|it| is_known(it.0))).then_some(Table {
                home: loops[home],
                axes,
                guards,
            })
        };
        (0..loops.len()).filter(|&home| varying & bit(home) == 0).find_map(shape)
    }

    fn variation(&self, value: Value) -> u64 {
        match self.definitions.get(&value) {
            Some(definition) if definition.is_counter => bit(definition.depth - 1),
            Some(definition) => {
                let all = (0..definition.depth).fold(0, |mask, depth| mask | bit(depth));
                self.variations.get(&value).copied().unwrap_or(all)
            }
            None => 0,
        }
    }

    fn locate(&mut self, values: &Values, func: Func, region: &'a Region, parent: Option<u32>, level: usize) {
        let mut loops = parent.map_or(Vec::new(), |at| self.site(at).loops.clone());
        loops.extend(parent.filter(|&at| self.site(at).stmt.op.is_loop()));
        let here = Definition { func, position: None, is_counter: false, level, depth: loops.len() };
        // Both sweeps are given the parameters of the root.
        for (index, &param) in region.params.iter().enumerate().filter(|_| func != Program::ROOT || level > 0) {
            self.definitions.insert(param, Definition { is_counter: index == 0 && parent.is_some(), ..here });
        }
        for stmt in region.body.iter().filter(|_| !region.halts()) {
            let position = stmt.position;
            self.sites.push(Site { stmt, func, parent, end: position, loops: loops.clone() });
            self.definitions
                .extend(stmt.results.iter().map(|&it| (it, Definition { position: Some(position), ..here })));
            if stmt.op.writes() && !((stmt.op.stores() || matches!(stmt.op, Op::Linear(_))) && stmt.is_linear(values)) {
                for &place in stmt.places.as_deref().expect("places are labelled before a tape is planned") {
                    self.writers.entry((func, place)).or_default().push(position);
                }
            }
            if let Op::Call(callee) = stmt.op {
                self.callers[callee].push(position);
            }
            stmt.regions.iter().for_each(|inner| self.locate(values, func, inner, Some(position), level + 1));
            self.sites[position as usize - 1].end = self.sites.len() as u32;
        }
    }

    fn find_waits(&mut self, program: &Program) {
        let (waiting, mut sections) = (teams::waiting(program), 0);
        self.concurrent = teams::concurrent(program);
        for &Site { stmt, func, .. } in &self.sites {
            if stmt.op.synchronises() || stmt.callee().is_some_and(|callee| waiting.contains(&callee)) {
                self.waits[func].push(stmt.position);
            }
            match stmt.op {
                Op::Runtime(Routine::Team(Team::Enter)) => sections += 1,
                Op::Runtime(Routine::Team(Team::Leave)) => sections -= 1,
                op if sections != 0 && op.writes() => {
                    self.contended.extend(stmt.places.iter().flat_map(|it| it.iter()))
                }
                _ => {}
            }
        }
    }

    fn find_depths(&mut self, program: &Program) {
        let calls =
            program.functions.keys().flat_map(|callee| self.callers[callee].iter().map(move |&at| (at, callee)));
        let graph: petgraph::graphmap::DiGraphMap<Func, ()> =
            calls.map(|(at, callee)| (self.site(at).func, callee)).collect();
        for group in petgraph::algo::tarjan_scc(&graph).into_iter().rev() {
            let sites: Vec<&Site> =
                group.iter().flat_map(|&func| &self.callers[func]).map(|&at| self.site(at)).collect();
            let is_recursive = sites.iter().any(|site| group.contains(&site.func));
            let depth = sites.iter().map(|site| self.depths[site.func] + site.loops.len()).max().unwrap_or(0);
            group.into_iter().for_each(|func| self.depths[func] = depth + usize::from(is_recursive));
        }
    }

    /// `ends` has the last position of each statement around `region`.
    fn find_horizons(&mut self, values: &Values, region: &Region, ends: &mut Vec<u32>) {
        for stmt in region.body.iter().rev().filter(|_| !region.halts()) {
            let end = self.site(stmt.position).end;
            ends.push(end);
            stmt.regions.iter().for_each(|inner| self.find_horizons(values, inner, ends));
            ends.pop();
            let (used, until) = match stmt.op {
                Op::If | Op::For | Op::Store => (&stmt.args[..1], Some(end)),
                Op::While | Op::Call(_) => continue,
                op if stmt.is_linear(values) || matches!(op, Op::Rule(_)) => (&stmt.args[..], Some(end)),
                Op::Math(math) if !math.is_cheap() => continue,
                _ => (&stmt.args[..], stmt.results.first().and_then(|result| self.horizons.get(result).copied())),
            };
            for (value, until) in used.iter().filter_map(|&value| Some((value, until?))) {
                // A value is fetched in its own region, ahead of the whole nested statement that uses it.
                let until = self.definitions.get(&value).and_then(|it| ends.get(it.level)).map_or(until, |&end| end);
                let horizon = self.horizons.entry(value).or_default();
                *horizon = until.max(*horizon);
            }
        }
    }

    fn find_variations(&mut self) {
        for index in 0..self.sites.len() {
            let Site { stmt, func, ref loops, .. } = self.sites[index];
            let mut mask = stmt.args.iter().fold(0, |mask, &arg| mask | self.variation(arg));
            match (stmt.op, stmt.place()) {
                (Op::Load, Some(place)) => {
                    let is_rewritten =
                        |&depth: &usize| self.is_written(func, place, loops[depth], self.site(loops[depth]).end);
                    mask |= (0..loops.len()).filter(is_rewritten).fold(0, |mask, depth| mask | bit(depth));
                }
                (op, _) if op.is_pure() => {}
                _ => continue,
            }
            self.variations.insert(stmt.results[0], mask);
        }
    }
}

/// Loops deeper than the mask is wide share its last bit, which only makes more of them seem to vary.
fn bit(depth: usize) -> u64 {
    1 << depth.min(63)
}
