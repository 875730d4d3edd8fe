//! Linearizes memory operations: each is repeated on the shadow.

use super::linearize::{Kind, Linearizer};
use crate::analysis::activity::Shadowing;
use crate::error::Problem;
use crate::ir::*;

/// A larger shadow does not go on the stack, if it is made only once.
const LARGEST_STACK_SHADOW: i64 = 4096;

impl Linearizer<'_> {
    pub(super) fn memory(&mut self, stmt: &Stmt) {
        let (b, facts) = (self.b, self.facts);
        let pointer = if let Op::Allocate(_) = stmt.op { stmt.results.first() } else { stmt.args.first() };
        if let Some(&bits) = stmt.results.first().filter(|&&it| stmt.op == Op::Load && b.ty(it).is_int())
            && facts.activity.is_active(bits)
        {
            self.faults.push(Problem::BitTrick.at(stmt.origin));
        }
        let Some((&pointer, shadowing)) = pointer.and_then(|it| Some((it, facts.shadowing(*it)?))) else { return };
        let sources = facts.memory.sources(stmt.class);
        let mirror = |target: Value| b.push(Stmt { args: [&[target], &stmt.args[1..]].concat(), ..stmt.clone() });
        match stmt.op {
            Op::Load => self.load(stmt, sources),
            op if op.stores() => self.store(stmt, sources),
            Op::Allocate(_) => {
                let shadow = self.allocate_shadow(stmt);
                self.set(pointer, Kind::Shadow, shadow);
            }
            Op::Free(_) if shadowing == Shadowing::Direct => mirror(self.shadow(pointer)),
            Op::Free(_) => b.expr(pointer).differs(self.shadow(pointer)).then(|| mirror(self.shadow(pointer))),
            Op::Runtime(Routine::Seal) => mirror(self.shadow(pointer)),
            Op::CopyPlain | Op::FillPlain if shadowing == Shadowing::Direct && sources.contains(Sources::GIVEN) => {
                mirror(self.shadow(pointer));
            }
            _ => {}
        }
    }

    /// Finds or makes a shadow when the address of an allocatable's data is loaded and turns out to have none.
    pub(super) fn adopt_allocatable(&mut self, stmt: &Stmt) {
        let (b, facts) = (self.b, self.facts);
        let is_lazy = || facts.shadowing(stmt.results[0]) == Some(Shadowing::Lazy);
        if stmt.op == Op::Load && is_lazy() && facts.memory.is_owner(stmt.args[0]) {
            let (data, shadow) = (stmt.results[0], self.shadow(stmt.results[0]));
            let make = || vec![b.cast(Cast::Bits, b.ty(data), self.look_up(Routine::ShadowOfArray, stmt.args[0]))];
            let is_missing =
                b.expr(data).differs(0) & if shadow == data { b.bool(true) } else { b.expr(data).equals(shadow).value };
            self.set(data, Kind::Shadow, b.either(is_missing.value, make, || vec![shadow])[0]);
        }
    }

    pub(super) fn look_up(&self, routine: Routine, pointer: Value) -> Value {
        let found = self.b.fresh(Type::Ptr);
        self.b.push(self.b.stmt(Op::Runtime(routine), &[self.hidden(0), pointer], &[found]).quiet());
        found
    }

    /// Unsets the shadow of the pointer at `address`, which `call` may change. The pointer then stands for its own.
    pub(super) fn forget_pointer(&mut self, call: &Stmt, address: Value) {
        let memory = self.facts.memory;
        if let Some(class) = memory.class(address).filter(|&it| !memory.sources(it).contains(Sources::GIVEN)) {
            let store = self.b.stmt(Op::Store, &[address, self.b.zero(Type::Ptr)], &[]);
            self.memory(&Stmt { class, places: call.places.clone(), ..store });
        }
    }

    pub(super) fn allocate_shadow(&mut self, primal: &Stmt) -> Value {
        let (b, bytes) = (self.b, primal.args[0]);
        let is_large = b.as_index(bytes).is_none_or(|bytes| bytes > LARGEST_STACK_SHADOW);
        let op = match primal.op {
            Op::Allocate(Storage::Stack) if is_large && self.func == Program::ROOT && b.level() == 0 => {
                Op::Allocate(Storage::Arena)
            }
            // It outlives the call, and nobody else could free its shadow.
            _ if primal.results.first().is_some_and(|&it| self.facts.shadowing(it) == Some(Shadowing::Lazy)) => {
                Op::Allocate(Storage::Arena)
            }
            op => op,
        };
        let shadow = b.fresh(Type::Ptr);
        self.shadows.insert(shadow);
        b.push(Stmt { op, results: vec![shadow], ..primal.clone() });
        let clear = || b.push(b.stmt(Op::Fill, &[shadow, b.zero(Type::BYTE), bytes], &[]).quiet());
        match op {
            Op::Allocate(Storage::Heap(_)) => b.expr(shadow).differs(0).then(clear),
            _ => clear(),
        }
        shadow
    }

    /// Emits `access` on the shadow of what `stmt` accesses, or gives `otherwise` if that turns out to be constant.
    fn with_shadow(&self, stmt: &Stmt, otherwise: &[Value], access: impl FnOnce(Value) -> Vec<Value>) -> Vec<Value> {
        let (b, pointer, shadow) = (self.b, stmt.args[0], self.shadow(stmt.args[0]));
        let is_given = || if shadow == pointer { b.bool(false) } else { b.expr(pointer).differs(shadow).value };
        let look_up = || vec![self.look_up(Routine::Shadow, pointer)];
        match self.facts.shadowing(pointer) {
            _ if b.ty(stmt.accessed()).is_float() && self.facts.memory.is_union(stmt.class) => access(look_up()[0]),
            Some(Shadowing::Guarded) => b.either(is_given(), || access(shadow), || otherwise.to_vec()),
            Some(Shadowing::Sparse) => access(b.either(is_given(), || vec![shadow], look_up)[0]),
            _ => access(shadow),
        }
    }

    /// `stmt`, on the shadow.
    fn access(&self, stmt: &Stmt, shadow: Value, value: Value) {
        match stmt.place().filter(|_| self.b.is_linear(value)) {
            Some(place) => self.b.access(stmt.op, shadow, value, Some(self.facts.places.tangent(place, self.lane))),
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
            self.with_shadow(stmt, &[zero], |shadow| {
                let value = b.like(zero);
                self.access(stmt, shadow, value);
                vec![value]
            })[0]
        };
        if ty.is_float() && self.facts.activity.is_active(result) {
            let tangent = load(b.linear_zero(ty));
            self.set(result, Kind::Tangent, tangent);
        } else if self.facts.shadowing(result).is_some() {
            let shadow = b.expr(load(b.zero(ty)));
            // Nothing was stored there yet, so the pointer is one that the memory already held.
            let may_be_unset = sources.intersects(Sources::FOREIGN | Sources::EXPOSED);
            // Among objects of other types, the word may be a number, which is the same in its shadow.
            let is_pointer = |cell| !self.facts.memory.classes.content(cell).is_mixed();
            if !may_be_unset
                && sources & (Sources::GIVEN | Sources::LOCAL) == Sources::GIVEN
                && self.facts.memory.cell(stmt.args[0]).is_some_and(is_pointer)
            {
                self.require_own(b.expr(result), shadow);
            }
            let shadow = if may_be_unset { shadow.only_if(shadow.differs(0), result) } else { shadow };
            self.set(result, Kind::Shadow, shadow.value);
        }
    }

    /// A shadow that was made by copying its primal has the primal's pointers, and derivatives would overwrite values.
    fn require_own(&self, pointer: Expr, shadow: Expr) {
        const MESSAGE: &str = "ferrozyme: a pointer in a shadow leads to the primal's own data. Give it data of its own, \
                               or pass enzyme_runtime_activity if that data is constant\n";
        let (facts, class) = (self.facts, self.facts.memory.class(pointer.value));
        let is_direct = facts.shadowing(pointer.value) == Some(Shadowing::Direct);
        // The address of a procedure is its own shadow.
        let holds_floats = |class: Class| facts.memory.classes[class].fields.values().any(|it| it.float.is_some());
        if is_direct
            && !facts.is_nested
            && class.is_some_and(|it| facts.activity.has_active_floats(it) && holds_floats(it))
        {
            (pointer.differs(0) & pointer.equals(shadow)).then(|| self.b.stop(MESSAGE, &[]));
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
        self.with_shadow(stmt, &[], |shadow| {
            self.access(stmt, shadow, companion);
            Vec::new()
        });
    }
}
