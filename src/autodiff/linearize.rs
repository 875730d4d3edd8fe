//! Adds tangents and shadows to a program. The primal statements and their values stay as they are.
//!
//! A tangent is a linear value. A shadow is an ordinary pointer, to memory that is laid out like the primal's and
//! holds tangents in place of floats, and shadows in place of pointers.

use std::rc::Rc;

use cranelift_entity::SecondaryMap;

use super::scalar::{self, tangent_type};
use crate::analysis::Interface;
use crate::analysis::activity::{Activity, Shadowing};
use crate::analysis::classes::Sources;
use crate::analysis::memory::Memory;
use crate::analysis::places::Places;
use crate::error::Fault;
use crate::ir::*;
use crate::runtime::{Routine, TABLE_BYTES};

/// A larger shadow does not go on the stack, if it is made only once.
const LARGEST_STACK_SHADOW: i64 = 4096;

/// Returns the shadow pointers that the program now computes.
pub fn linearize(
    program: &mut Program,
    interface: &Interface,
    memory: &Memory,
    places: &Places,
    activity: &Activity,
) -> Result<Set<Value>, Vec<Fault>> {
    let facts = Facts::gather(program, interface, memory, places, activity);
    let (mut faults, mut shadows) = (Vec::new(), Set::default());
    for (func, function) in &mut program.functions {
        let b = &Builder::new(&program.values);
        let hidden = b.fresh(Type::Ptr);
        let mut pass = Linearizer { b, facts: &facts, hidden, func, companions: Map::default(), faults: Vec::new() };
        function.body = pass.function(std::mem::take(&mut function.body));
        faults.extend(pass.faults);
        shadows.extend(pass.companions.iter().filter(|((_, kind), _)| *kind == Kind::Shadow).map(|(_, &it)| it));
    }
    if faults.is_empty() { Ok(shadows) } else { Err(faults) }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Kind {
    Tangent,
    Shadow,
}

/// The companions that travel with a list of values: the index of each one's primal, and its kind.
type Extras = Vec<(usize, Kind)>;

struct Facts<'a> {
    memory: &'a Memory,
    places: &'a Places,
    activity: &'a Activity,
    /// The extra parameters and results of each function.
    signatures: SecondaryMap<Func, (Extras, Extras)>,
    /// One block holds the table of sparse shadows, if there are any, and then the shadows of globals.
    hidden_bytes: i64,
    hidden_offsets: Map<Symbol, i64>,
    is_steep: bool,
}

impl<'a> Facts<'a> {
    fn gather(
        program: &Program,
        interface: &Interface,
        memory: &'a Memory,
        places: &'a Places,
        activity: &'a Activity,
    ) -> Self {
        let (signatures, hidden_offsets) = Default::default();
        let mut facts =
            Facts { memory, places, activity, signatures, hidden_bytes: 0, hidden_offsets, is_steep: false };
        for (func, function) in &program.functions {
            facts.signatures[func] = (facts.extras(&function.body.params), facts.extras(&memory.returns[func]));
        }
        let given = |values: &[Value], flags: &mut dyn Iterator<Item = bool>| -> Extras {
            let kind =
                |index: usize| if program.values.ty(values[index]).is_float() { Kind::Tangent } else { Kind::Shadow };
            flags.enumerate().filter(|&(_, is_active)| is_active).map(|(index, _)| (index, kind(index))).collect()
        };
        facts.signatures[Program::ROOT] = (
            given(&program.root().params, &mut interface.params.iter().map(|param| param.is_active)),
            given(&program.root().yields, &mut interface.active_results.iter().copied()),
        );
        if memory.classes.all().any(|(class, _)| activity.shadowing(class) == Some(Shadowing::Sparse)) {
            facts.hidden_bytes = TABLE_BYTES;
        }
        for (&symbol, &cell) in &memory.symbols {
            if activity.shadowing(memory.classes.find(cell).class) == Some(Shadowing::Direct) {
                facts.hidden_offsets.insert(symbol, facts.hidden_bytes);
                facts.hidden_bytes += program.symbols[symbol].bytes.unwrap_or(0).next_multiple_of(16) as i64;
            }
        }
        program.walk(|_, stmt| {
            facts.is_steep |=
                matches!(stmt.op, Op::Math(math) if math.is_steep() && activity.is_active(stmt.results[0]));
        });
        facts
    }

    fn shadowing(&self, pointer: Value) -> Option<Shadowing> {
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

struct Linearizer<'a> {
    b: &'a Builder<'a>,
    facts: &'a Facts<'a>,
    func: Func,
    hidden: Value,
    companions: Map<(Value, Kind), Value>,
    faults: Vec<Fault>,
}

impl Linearizer<'_> {
    fn tangent(&self, value: Value) -> Value {
        let found = self.companions.get(&(value, Kind::Tangent)).copied();
        found.unwrap_or_else(|| self.b.linear_zero(tangent_type(self.b.ty(value))))
    }

    /// A pointer to memory that has no shadow stands for its own.
    fn shadow(&self, value: Value) -> Value {
        let b = self.b;
        match b.as_constant(value) {
            Some(Constant::Address(symbol, offset)) => self
                .facts
                .hidden_offsets
                .get(&symbol)
                .map_or(value, |start| b.cast(Cast::Bits, b.ty(value), b.field(self.hidden, start + offset))),
            _ => self.companions.get(&(value, Kind::Shadow)).copied().unwrap_or(value),
        }
    }

    /// `values`, followed by their companions.
    fn pass(&self, values: &[Value], extras: &Extras) -> Vec<Value> {
        let companion = |&(index, kind): &(usize, Kind)| match kind {
            Kind::Tangent => self.tangent(values[index]),
            Kind::Shadow => self.shadow(values[index]),
        };
        values.iter().copied().chain(extras.iter().map(companion)).collect()
    }

    /// `values`, followed by new values that become their companions.
    fn receive(&mut self, values: &[Value], extras: &Extras) -> Vec<Value> {
        let mut all = values.to_vec();
        for &(index, kind) in extras {
            let ty = self.b.ty(values[index]);
            all.push(if kind == Kind::Tangent { self.b.fresh_linear(tangent_type(ty)) } else { self.b.fresh(ty) });
            self.companions.insert((values[index], kind), all[all.len() - 1]);
        }
        all
    }

    fn function(&mut self, body: Region) -> Region {
        let (b, (params, results)) = (self.b, &self.facts.signatures[self.func]);
        let mut params = self.receive(&body.params, params);
        let has_hidden = self.facts.hidden_bytes > 0;
        params.extend((has_hidden && self.func != Program::ROOT).then_some(self.hidden));
        b.region(Nest::Branch, params, || {
            if has_hidden && self.func == Program::ROOT {
                let bytes = b.index(self.facts.hidden_bytes);
                let block = self.allocate_shadow(&b.stmt(Op::Allocate(Storage::Stack), &[bytes, b.index(16)], &[]));
                b.alias(self.hidden, block);
            }
            self.body(body, results)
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
                let with_tangents = |&place: &Place| [place, facts.places.tangent(place)];
                stmt.places = stmt.places.map(|places| places.iter().flat_map(with_tangents).collect());
            }
            _ => {
                b.push(stmt.clone());
                return if stmt.op.is_pure() { self.pure(&stmt) } else { self.memory(&stmt) };
            }
        }
        b.push(stmt);
    }

    fn pure(&mut self, stmt: &Stmt) {
        let (b, result) = (self.b, stmt.results[0]);
        if self.facts.shadowing(result).is_some() {
            let is_address = |arg: Value| self.facts.memory.class(arg) == self.facts.memory.class(result);
            let args: Vec<Value> =
                stmt.args.iter().map(|&arg| if is_address(arg) { self.shadow(arg) } else { arg }).collect();
            if args != stmt.args {
                self.companions.insert((result, Kind::Shadow), b.pure(stmt.op, b.ty(result), &args));
            }
        }
        if self.facts.activity.is_active(result) {
            let tangents: Vec<_> =
                stmt.args.iter().map(|&arg| self.companions.get(&(arg, Kind::Tangent)).copied()).collect();
            match scalar::tangent(b, stmt, &tangents, self.facts.is_steep) {
                Ok(tangent) => self.companions.extend(tangent.map(|tangent| ((result, Kind::Tangent), tangent))),
                Err(problem) => self.faults.push(problem.at(stmt.origin)),
            }
        }
    }

    fn memory(&mut self, stmt: &Stmt) {
        let (b, facts) = (self.b, self.facts);
        let pointer = if let Op::Allocate(_) = stmt.op { stmt.results.first() } else { stmt.args.first() };
        if let Some(&bits) = stmt.results.first().filter(|&&it| stmt.op == Op::Load && b.ty(it).is_int())
            && facts.activity.is_active(bits)
        {
            self.faults.push(crate::error::Problem::BitTrick.at(stmt.origin));
        }
        let Some((&pointer, shadowing)) = pointer.and_then(|it| Some((it, facts.shadowing(*it)?))) else { return };
        let sources = facts.memory.sources(stmt.class);
        let mirror = |target: Value| b.push(Stmt { args: [&[target], &stmt.args[1..]].concat(), ..stmt.clone() });
        match stmt.op {
            Op::Load => self.load(stmt, sources),
            Op::Store => self.store(stmt, sources),
            Op::Allocate(_) => _ = self.companions.insert((pointer, Kind::Shadow), self.allocate_shadow(stmt)),
            Op::Free(_) if shadowing == Shadowing::Direct => mirror(self.shadow(pointer)),
            Op::Free(_) => b.expr(pointer).differs(self.shadow(pointer)).then(|| mirror(self.shadow(pointer))),
            Op::CopyPlain | Op::FillPlain if shadowing == Shadowing::Direct && sources.contains(Sources::GIVEN) => {
                mirror(self.shadow(pointer));
            }
            _ => {}
        }
    }

    fn allocate_shadow(&self, primal: &Stmt) -> Value {
        let (b, bytes) = (self.b, primal.args[0]);
        let is_large = b.as_index(bytes).is_none_or(|bytes| bytes > LARGEST_STACK_SHADOW);
        let op = match primal.op {
            Op::Allocate(Storage::Stack) if is_large && self.func == Program::ROOT && b.level() == 0 => {
                Op::Allocate(Storage::Arena)
            }
            op => op,
        };
        let shadow = b.fresh(Type::Ptr);
        b.push(Stmt { op, results: vec![shadow], ..primal.clone() });
        let clear = || b.push(quiet(b.stmt(Op::Fill, &[shadow, b.zero(Type::BYTE), bytes], &[])));
        match op {
            Op::Allocate(Storage::Heap(_)) => b.expr(shadow).differs(0).then(clear),
            _ => clear(),
        }
        shadow
    }

    /// Emits `access` on the shadow of `pointer`, or gives `otherwise` if the memory there turns out to be constant.
    fn with_shadow(&self, pointer: Value, otherwise: &[Value], access: impl FnOnce(Value) -> Vec<Value>) -> Vec<Value> {
        let (b, shadow) = (self.b, self.shadow(pointer));
        let is_given = || if shadow == pointer { b.bool(false) } else { b.expr(pointer).differs(shadow).value };
        match self.facts.shadowing(pointer) {
            Some(Shadowing::Guarded) => b.either(is_given(), || access(shadow), || otherwise.to_vec()),
            Some(Shadowing::Sparse) => {
                let look_up = || {
                    let found = b.fresh(Type::Ptr);
                    b.push(quiet(b.stmt(Op::Runtime(Routine::Shadow), &[self.hidden, pointer], &[found])));
                    vec![found]
                };
                access(b.either(is_given(), || vec![shadow], look_up)[0])
            }
            _ => access(shadow),
        }
    }

    /// `stmt`, on the shadow.
    fn access(&self, stmt: &Stmt, shadow: Value, value: Value) {
        match stmt.place().filter(|_| self.b.is_linear(value)) {
            Some(place) => self.b.access(stmt.op, shadow, value, Some(self.facts.places.tangent(place))),
            None if stmt.op == Op::Load => {
                self.b.push(Stmt { args: vec![shadow], results: vec![value], ..stmt.clone() })
            }
            None => self.b.push(Stmt { args: vec![shadow, value], ..stmt.clone() }),
        }
    }

    fn load(&mut self, stmt: &Stmt, sources: Sources) {
        let (b, result) = (self.b, stmt.results[0]);
        let ty = b.ty(result);
        let load = |zero: Value| {
            self.with_shadow(stmt.args[0], &[zero], |shadow| {
                let value = b.like(zero);
                self.access(stmt, shadow, value);
                vec![value]
            })[0]
        };
        if ty.is_float() && self.facts.activity.is_active(result) {
            let tangent = load(b.linear_zero(ty));
            self.companions.insert((result, Kind::Tangent), tangent);
        } else if self.facts.shadowing(result).is_some() {
            let shadow = b.expr(load(b.zero(ty)));
            // Nothing was stored there yet, so the pointer is one that the memory already held.
            let may_be_unset = sources.intersects(Sources::FOREIGN | Sources::EXPOSED);
            let shadow = if may_be_unset { shadow.only_if(shadow.differs(0), result) } else { shadow };
            self.companions.insert((result, Kind::Shadow), shadow.value);
        }
    }

    fn store(&self, stmt: &Stmt, sources: Sources) {
        let (value, ty) = (stmt.args[1], self.b.ty(stmt.args[1]));
        let holds_pointer = || {
            self.facts
                .memory
                .cell(stmt.args[0])
                .is_some_and(|cell| ty.bits() == 64 && self.facts.memory.classes.content(cell).pointee.is_some())
        };
        let companion = match ty {
            Type::Float(_) if self.facts.activity.has_active_floats(stmt.class) => self.tangent(value),
            Type::Float(_) => return,
            _ if holds_pointer() || sources.contains(Sources::GIVEN) => self.shadow(value),
            _ => return,
        };
        self.with_shadow(stmt.args[0], &[], |shadow| {
            self.access(stmt, shadow, companion);
            Vec::new()
        });
    }
}

/// Marks a statement as writing nothing that was read before.
fn quiet(stmt: Stmt) -> Stmt {
    Stmt { places: Some(Rc::from([])), ..stmt }
}
