//! Adds tangents and shadows to a program. The primal statements and their values stay as they are.
//!
//! A tangent is a linear value. A shadow is an ordinary pointer, to memory that is laid out like the primal's and
//! holds tangents in place of floats, and shadows in place of pointers.

use cranelift_entity::{PrimaryMap, SecondaryMap};

use super::scalar::{self, tangent_type};
use crate::analysis::activity::{Activity, Shadowing};
use crate::analysis::memory::Memory;
use crate::analysis::places::Places;
use crate::analysis::{Interface, teams};
use crate::error::Fault;
use crate::ir::*;
use crate::library::KnownEffects;
use crate::loops::will_vectorise;
use crate::runtime::TABLE_BYTES;

const ALL_LANES: usize = usize::MAX;

pub struct Linearized {
    /// The shadow pointers that the program now computes.
    pub shadows: Set<Value>,
    pub has_hidden_shadows: bool,
}

pub fn linearize(
    program: &mut Program,
    interface: &Interface,
    memory: &Memory,
    places: &Places,
    activity: &Activity,
    is_nested: bool,
    is_forward: bool,
) -> Result<Linearized, Vec<Fault>> {
    let (concurrent, own) = (teams::concurrent(program), teams::own_derivatives(program, memory, places, 1));
    let mut functions = std::mem::take(&mut program.functions);
    let facts = &Facts {
        is_forward,
        concurrent,
        own,
        ..Facts::gather(program, &functions, interface, memory, places, activity, is_nested)
    };
    let (mut all_faults, mut all_shadows) = (Vec::new(), Set::default());
    for (func, function) in &mut functions {
        let b = &Builder::new(&program.values);
        let (companions, shadows, faults) = Default::default();
        let mut pass = Linearizer {
            b,
            facts,
            hidden: b.fresh(Type::Ptr),
            func,
            lane: 0,
            packs: false,
            companions,
            shadows,
            faults,
        };
        function.body = pass.function(std::mem::take(&mut function.body));
        all_faults.extend(pass.faults);
        all_shadows.extend(pass.shadows);
    }
    let linearized = Linearized { shadows: all_shadows, has_hidden_shadows: facts.hidden_bytes > 0 };
    program.functions = functions;
    if all_faults.is_empty() { Ok(linearized) } else { Err(all_faults) }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    Tangent,
    Shadow,
}

/// The companions that travel with a list of values: the index of each one's primal, and its kind. Each stands for one
/// companion in every lane.
pub(super) type Extras = Vec<(usize, Kind)>;

pub(super) struct Facts<'a> {
    pub memory: &'a Memory,
    pub places: &'a Places,
    pub activity: &'a Activity,
    pub rules: &'a Map<External, Rule>,
    pub externals: &'a PrimaryMap<External, Effects>,
    pub shapes: &'a PrimaryMap<Shape, Layout>,
    pub width: usize,
    pub scope: crate::error::Scope,
    pub is_nested: bool,
    symbols: &'a PrimaryMap<Symbol, Global>,
    /// The extra parameters and results of each function.
    signatures: SecondaryMap<Func, (Extras, Extras)>,
    /// Whether tangents are computed beside the primal, with no tape.
    pub is_forward: bool,
    /// The functions that several threads may be in, and the places of the derivatives that they do not share.
    pub concurrent: Set<Func>,
    pub own: Set<Place>,
    /// Each lane has a block with the table of sparse shadows, if there are any, and then the shadows of globals.
    hidden_bytes: i64,
    hidden_offsets: Map<Symbol, i64>,
    is_steep: bool,
    may_pack: bool,
}

impl<'a> Facts<'a> {
    fn gather(
        program: &'a Program,
        functions: &PrimaryMap<Func, Function>,
        interface: &Interface,
        memory: &'a Memory,
        places: &'a Places,
        activity: &'a Activity,
        is_nested: bool,
    ) -> Self {
        let (signatures, hidden_offsets) = Default::default();
        let (Program { rules, externals, shapes, symbols, .. }, root) = (program, &functions[Program::ROOT].body);
        let mut facts = Facts {
            memory,
            places,
            activity,
            rules,
            externals,
            shapes,
            width: interface.width,
            scope: interface.scope,
            is_nested,
            symbols,
            signatures,
            is_forward: false,
            concurrent: Set::default(),
            own: Set::default(),
            hidden_bytes: 0,
            hidden_offsets,
            is_steep: false,
            may_pack: interface.width > 1 && !is_nested,
        };
        for (func, function) in functions {
            facts.signatures[func] = (facts.extras(&function.body.params), facts.extras(&memory.returns[func]));
        }
        let given = |values: &[Value], flags: &mut dyn Iterator<Item = bool>| -> Extras {
            let kind =
                |index: usize| if program.values.ty(values[index]).is_float() { Kind::Tangent } else { Kind::Shadow };
            flags.enumerate().filter(|&(_, is_active)| is_active).map(|(index, _)| (index, kind(index))).collect()
        };
        facts.signatures[Program::ROOT] = (
            given(&root.params, &mut interface.params.iter().map(|param| param.is_active)),
            given(&root.yields, &mut interface.active_results.iter().copied()),
        );
        let is_sparse = |class| {
            activity
                .shadowing(class)
                .is_some_and(|it| matches!(it, Shadowing::Sparse | Shadowing::Lazy) || memory.is_union(class))
        };
        if memory.classes.all().any(|(class, _)| is_sparse(class)) {
            facts.hidden_bytes = TABLE_BYTES;
        }
        for (&symbol, &cell) in &memory.symbols {
            let is_direct = activity.shadowing(memory.classes.find(cell).class) == Some(Shadowing::Direct);
            if is_direct && symbols[symbol].shadow.is_none() {
                facts.hidden_offsets.insert(symbol, facts.hidden_bytes);
                facts.hidden_bytes += program.symbols[symbol].bytes.unwrap_or(0).next_multiple_of(16) as i64;
            }
        }
        let is_steep =
            |it: &Stmt| matches!(it.op, Op::Math(math) if math.is_steep() && activity.is_active(it.results[0]));
        facts.is_steep = functions.values().any(|function| function.body.any(&is_steep));
        facts
    }

    pub fn shadowing(&self, pointer: Value) -> Option<Shadowing> {
        self.activity.shadowing(self.memory.class(pointer)?)
    }

    fn extras(&self, values: &[Value]) -> Extras {
        let kinds = |(index, &value): (usize, &Value)| {
            let tangent = self.activity.is_active(value).then_some((index, Kind::Tangent));
            tangent.into_iter().chain(self.shadowing(value).map(|_| (index, Kind::Shadow)))
        };
        values.iter().enumerate().flat_map(kinds).collect()
    }
}

pub(super) struct Linearizer<'a> {
    pub b: &'a Builder<'a>,
    pub facts: &'a Facts<'a>,
    pub func: Func,
    /// The lane that is being emitted, or `ALL_LANES`.
    pub lane: usize,
    /// Whether tangents are computed with their lanes packed. In a loop that vectorises they are better apart.
    packs: bool,
    hidden: Value,
    companions: Map<(Value, Kind, usize), Value>,
    pub shadows: Set<Value>,
    pub faults: Vec<Fault>,
}

impl Linearizer<'_> {
    pub fn set(&mut self, value: Value, kind: Kind, companion: Value) {
        self.companions.insert((value, kind, self.lane), companion);
        self.shadows.extend((kind == Kind::Shadow).then_some(companion));
    }

    fn tangent_type(&self, value: Value) -> Type {
        let ty = tangent_type(self.b.ty(value));
        if self.lane == ALL_LANES { ty.as_wide_as(Type::Lanes(Precision::Double, self.facts.width as u32)) } else { ty }
    }

    pub fn tangent(&self, value: Value) -> Value {
        let (b, ty) = (self.b, self.tangent_type(value));
        let find = |lane| self.companions.get(&(value, Kind::Tangent, lane)).copied();
        let convert = || match self.lane {
            ALL_LANES => {
                let lane = |lane| find(lane).unwrap_or(b.linear_zero(tangent_type(b.ty(value))));
                Some(b.pure(Op::Join, ty, &(0..self.facts.width).map(lane).collect::<Vec<_>>()))
            }
            lane => find(ALL_LANES).map(|packed| b.pure(Op::Lane(lane as u32), ty, &[packed])),
        };
        find(self.lane).or_else(convert).unwrap_or(b.linear_zero(ty))
    }

    /// A pointer to memory that has no shadow stands for its own.
    pub fn shadow(&self, value: Value) -> Value {
        let Some(Constant::Address(symbol, offset)) = self.b.as_constant(value) else {
            return self.companions.get(&(value, Kind::Shadow, self.lane)).copied().unwrap_or(value);
        };
        let hidden = || self.facts.hidden_offsets.get(&symbol).map(|&start| self.hidden(start));
        self.facts.symbols[symbol].shadow.or_else(hidden).map_or(value, |start| self.b.field(start, offset))
    }

    /// An address in this lane's block of hidden shadows.
    pub fn hidden(&self, offset: i64) -> Value {
        self.b.field(self.hidden, self.lane as i64 * self.facts.hidden_bytes + offset)
    }

    /// `values`, followed by their companions.
    fn pass(&mut self, values: &[Value], extras: &Extras) -> Vec<Value> {
        let mut all = values.to_vec();
        for &(index, kind) in extras {
            self.each(kind, |it| {
                all.push(if kind == Kind::Tangent { it.tangent(values[index]) } else { it.shadow(values[index]) })
            });
        }
        all
    }

    /// `values`, followed by new values that become their companions.
    fn receive(&mut self, values: &[Value], extras: &Extras) -> Vec<Value> {
        let mut all = values.to_vec();
        for &(index, kind) in extras {
            self.each(kind, |it| all.push(it.new_companion(values[index], kind)));
        }
        all
    }

    pub fn new_companion(&mut self, value: Value, kind: Kind) -> Value {
        let b = self.b;
        let companion =
            if kind == Kind::Tangent { b.fresh_linear(self.tangent_type(value)) } else { b.fresh(b.ty(value)) };
        self.set(value, kind, companion);
        companion
    }

    /// Emits what computes companions of one kind: once for each lane, or once for all.
    pub fn each(&mut self, kind: Kind, mut emit: impl FnMut(&mut Self)) {
        let is_packed = self.packs && kind == Kind::Tangent;
        for lane in 0..if is_packed { 1 } else { self.facts.width } {
            self.lane = if is_packed { ALL_LANES } else { lane };
            emit(self);
        }
        self.lane = 0;
    }

    fn packing<T>(&mut self, packs: bool, emit: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.packs, packs && self.facts.may_pack);
        let result = emit(self);
        self.packs = outer;
        result
    }

    fn function(&mut self, body: Region) -> Region {
        let (b, (params, results)) = (self.b, &self.facts.signatures[self.func]);
        let mut params = self.receive(&body.params, params);
        let has_hidden = self.facts.hidden_bytes > 0;
        params.extend((has_hidden && self.func != Program::ROOT).then_some(self.hidden));
        b.region(Nest::Branch, params, || {
            if has_hidden && self.func == Program::ROOT {
                let bytes = b.index(self.facts.hidden_bytes * self.facts.width as i64);
                let block = self.allocate_shadow(&b.stmt(Op::Allocate(Storage::Stack), &[bytes, b.index(16)], &[]));
                b.alias(self.hidden, block);
            }
            let (yields, region) = (body.yields.clone(), body);
            self.packing(true, |it| it.body(region, &Extras::new()));
            self.pass(&yields, results)
        })
    }

    fn body(&mut self, region: Region, extras: &Extras) -> Vec<Value> {
        if region.halts() {
            region.body.into_iter().for_each(|stmt| self.b.push(stmt));
        } else {
            region.body.into_iter().for_each(|stmt| self.stmt(stmt));
        }
        self.pass(&region.yields, extras)
    }

    fn stmt(&mut self, mut stmt: Stmt) {
        let (b, facts) = (self.b, self.facts);
        b.imitate(&stmt);
        match stmt.op {
            Op::If => {
                let extras = facts.extras(&stmt.results);
                stmt.regions = stmt.regions.into_iter().map(|side| b.branch(|| self.body(side, &extras))).collect();
                stmt.results = self.receive(&stmt.results, &extras);
            }
            Op::For | Op::While if self.packs && will_vectorise(b, &stmt) => {
                return self.packing(false, |it| it.stmt(stmt));
            }
            Op::Call(_) if self.packs => return self.packing(false, |it| it.stmt(stmt)),
            Op::For | Op::While => {
                let body = stmt.regions.remove(0);
                let mut extras = facts.extras(&body.params);
                let late = facts.extras(&stmt.results).into_iter().filter(|extra| !extras.contains(extra));
                extras.extend(late.collect::<Vec<_>>());
                stmt.args = self.pass(&stmt.args, &extras);
                let params = self.receive(&body.params, &extras);
                stmt.regions.push(b.region(Nest::Loop, params, || self.body(body, &extras)));
                stmt.results = self.receive(&stmt.results, &extras);
            }
            Op::Call(callee) => {
                stmt.args = self.pass(&stmt.args, &facts.signatures[callee].0);
                stmt.args.extend((facts.hidden_bytes > 0).then_some(self.hidden));
                stmt.results = self.receive(&stmt.results, &facts.signatures[callee].1);
                let lanes =
                    |&place: &Place| (0..facts.width).map(move |lane| facts.places.tangent(place, lane)).chain([place]);
                stmt.places = stmt.places.map(|places| places.iter().flat_map(lanes).collect());
            }
            Op::Declare(_) => return,
            Op::Opaque(external) => {
                return match facts.externals[external].served() {
                    Some(call) => self.mpi(stmt, call),
                    None => self.opaque(stmt, external),
                };
            }
            _ => {
                match stmt.op {
                    // The model serves only for its tangent, and may be in no library.
                    Op::Graft => b.alias(stmt.results[0], stmt.args[0]),
                    _ => b.push(stmt.clone()),
                }
                self.each(Kind::Shadow, |it| if stmt.op.is_pure() { it.pure_shadow(&stmt) } else { it.memory(&stmt) });
                self.each(Kind::Shadow, |it| it.adopt_allocatable(&stmt));
                if stmt.op.is_pure() && facts.activity.is_active(stmt.results[0]) {
                    self.each(Kind::Tangent, |it| it.pure_tangent(&stmt));
                }
                return;
            }
        }
        b.push(stmt);
    }

    fn pure_shadow(&mut self, stmt: &Stmt) {
        let (b, result) = (self.b, stmt.results[0]);
        if self.facts.shadowing(result).is_some() {
            let is_address = |arg: Value| self.facts.memory.class(arg) == self.facts.memory.class(result);
            let args: Vec<Value> =
                stmt.args.iter().map(|&arg| if is_address(arg) { self.shadow(arg) } else { arg }).collect();
            if args != stmt.args {
                self.set(result, Kind::Shadow, b.pure(stmt.op, b.ty(result), &args));
            }
        }
    }

    fn pure_tangent(&mut self, stmt: &Stmt) {
        let tangent = |&arg: &Value| Some(self.tangent(arg)).filter(|&tangent| !self.b.is_constant(tangent));
        match scalar::tangent(self.b, stmt, &stmt.args.iter().map(tangent).collect::<Vec<_>>(), self.facts.is_steep) {
            Ok(tangent) => tangent
                .filter(|&it| !self.b.is_constant(it))
                .into_iter()
                .for_each(|it| self.set(stmt.results[0], Kind::Tangent, it)),
            Err(problem) => self.faults.push(problem.at(stmt.origin)),
        }
    }
}
