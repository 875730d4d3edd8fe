//! Emits statements. Pure operations are folded, shared, and placed outside the loops that they do not depend on.

use std::cell::{Cell, RefCell};
use std::ops::Deref;
use std::rc::Rc;

use super::*;

/// How a region sits in its parent.
#[derive(Clone, Copy, PartialEq)]
pub enum Nest {
    Branch,
    Loop,
}

impl Nest {
    pub fn of(op: Op) -> Nest {
        if op.is_loop() { Nest::Loop } else { Nest::Branch }
    }
}

type Key = (Op, Type, Vec<Value>);

struct Frame {
    nest: Nest,
    body: Vec<Stmt>,
    known: Map<Key, Value>,
}

pub struct Builder<'a> {
    values: &'a Values,
    /// The regions being built, outermost first.
    frames: RefCell<Vec<Frame>>,
    levels: RefCell<Map<Value, usize>>,
    pub origin: Cell<Origin>,
    pub fast: Cell<FastMath>,
}

impl Deref for Builder<'_> {
    type Target = Values;

    fn deref(&self) -> &Values {
        self.values
    }
}

impl<'a> Builder<'a> {
    pub fn new(values: &'a Values) -> Self {
        let (frames, levels, origin, fast) = Default::default();
        Builder { values, frames, levels, origin, fast }
    }

    /// Gives what is emitted next the source position and flags of `stmt`.
    pub fn imitate(&self, stmt: &Stmt) {
        self.origin.set(stmt.origin);
        self.fast.set(stmt.fast);
    }

    /// The depth of the current region. A function's body is level zero.
    pub fn level(&self) -> usize {
        self.frames.borrow().len() - 1
    }

    pub fn is_in_loop(&self) -> bool {
        self.frames.borrow().iter().any(|frame| frame.nest == Nest::Loop)
    }

    pub fn level_of(&self, value: Value) -> usize {
        self.levels.borrow().get(&value).copied().unwrap_or(0)
    }

    /// Emits into an enclosing region, ahead of the statement being built there.
    pub fn at_level<T>(&self, level: usize, emit: impl FnOnce() -> T) -> T {
        let inner = self.frames.borrow_mut().split_off(level + 1);
        let result = emit();
        self.frames.borrow_mut().extend(inner);
        result
    }

    pub fn region(&self, nest: Nest, params: Vec<Value>, emit: impl FnOnce() -> Vec<Value>) -> Region {
        self.frames.borrow_mut().push(Frame { nest, body: Vec::new(), known: Map::default() });
        self.levels.borrow_mut().extend(params.iter().map(|&param| (param, self.level())));
        let yields = emit();
        let body = self.frames.borrow_mut().pop().expect("the frame was pushed above").body;
        Region { params, body, yields }
    }

    /// Rebuilds `region`, handing each statement to `rewrite` after those nested in it.
    pub fn rewrite(&self, nest: Nest, region: Region, rewrite: &mut impl FnMut(&Builder, Stmt)) -> Region {
        self.region(nest, region.params, || {
            for mut stmt in region.body {
                let nest = Nest::of(stmt.op);
                stmt.regions = stmt.regions.into_iter().map(|inner| self.rewrite(nest, inner, rewrite)).collect();
                self.imitate(&stmt);
                rewrite(self, stmt);
            }
            region.yields
        })
    }

    /// Emits a copy of the statements of `region`, and returns its yields. A value in `renamed` is not computed again.
    pub fn inline(&self, region: &Region, renamed: &mut Map<Value, Value>) -> Vec<Value> {
        let all = |values: &[Value], renamed: &Map<Value, Value>| -> Vec<Value> {
            values.iter().map(|value| *renamed.get(value).unwrap_or(value)).collect()
        };
        for stmt in &region.body {
            if stmt.results.first().is_some_and(|result| renamed.contains_key(result)) {
                continue;
            }
            let (args, results) = (all(&stmt.args, renamed), self.all_like(&stmt.results));
            let copy = |inner: &Region| {
                let params = self.all_like(&inner.params);
                renamed.extend(inner.params.iter().copied().zip(params.iter().copied()));
                self.region(Nest::of(stmt.op), params, || self.inline(inner, renamed))
            };
            let regions = stmt.regions.iter().map(copy).collect();
            renamed.extend(stmt.results.iter().copied().zip(results.iter().copied()));
            self.push(Stmt { args, results, regions, ..stmt.shell() });
        }
        all(&region.yields, renamed)
    }

    /// Emits a copy of `stmt`, as `inline` does, and returns its results.
    pub fn duplicate(&self, stmt: Stmt, renamed: &mut Map<Value, Value>) -> Vec<Value> {
        self.inline(&Region { yields: stmt.results.clone(), body: vec![stmt], params: Vec::new() }, renamed)
    }

    /// Appends `stmt` as it is.
    pub fn push(&self, stmt: Stmt) {
        self.levels.borrow_mut().extend(stmt.results.iter().map(|&result| (result, self.level())));
        let mut frames = self.frames.borrow_mut();
        let frame = frames.last_mut().expect("statements are emitted inside a region");
        if stmt.op.is_pure() {
            let result = stmt.results[0];
            self.define(result, stmt.op, &stmt.args);
            frame.known.entry((stmt.op, self.ty(result), stmt.args.clone())).or_insert(result);
        }
        frame.body.push(stmt);
    }

    pub fn stmt(&self, op: Op, args: &[Value], results: &[Value]) -> Stmt {
        let (args, results, origin, fast) = (args.to_vec(), results.to_vec(), self.origin.get(), self.fast.get());
        Stmt {
            op,
            args,
            results,
            regions: Vec::new(),
            origin,
            fast,
            places: None,
            class: Class::default(),
            position: 0,
            pace: Pace::Usual,
        }
    }

    /// Emits a statement that has effects, and returns its results.
    pub fn emit(&self, op: Op, args: &[Value], types: &[Type]) -> Vec<Value> {
        let results: Vec<Value> = types.iter().map(|&ty| self.fresh(ty)).collect();
        self.push(self.stmt(op, args, &results));
        results
    }

    /// Makes `name`, whose old definition was dropped, stand for `value`.
    pub fn alias(&self, name: Value, value: Value) {
        self.push(self.stmt(Op::Alias, &[value], &[name]));
    }

    pub fn alias_all(&self, names: &[Value], values: impl IntoIterator<Item = Value>) {
        names.iter().zip(values).for_each(|(&name, value)| self.alias(name, value));
    }

    pub fn pure(&self, op: Op, ty: Type, args: &[Value]) -> Value {
        let key = (op, ty, args.to_vec());
        if let Some(&known) = self.frames.borrow().iter().rev().find_map(|frame| frame.known.get(&key)) {
            return known;
        }
        self.at_level(self.home(op, ty, args), || {
            let value = fold::fold(self, op, ty, args).unwrap_or_else(|| {
                let is_linear = args.iter().any(|&arg| self.is_linear(arg));
                let result = if is_linear { self.fresh_linear(ty) } else { self.fresh(ty) };
                self.push(self.stmt(op, args, &[result]));
                result
            });
            self.frames.borrow_mut().last_mut().expect("inside a region").known.insert(key, value);
            value
        })
    }

    /// The level for a pure operation. Float work never leaves a branch, which may be guarding it.
    fn home(&self, op: Op, ty: Type, args: &[Value]) -> usize {
        if self.may_trap(op, args) {
            return self.level();
        }
        let is_cheap = !ty.is_float() && args.iter().all(|&arg| !self.ty(arg).is_float());
        let lowest = args.iter().map(|&arg| self.level_of(arg)).max().unwrap_or(0);
        let frames = self.frames.borrow();
        let crossed =
            (lowest + 1..frames.len()).rev().take_while(|&level| is_cheap || frames[level].nest == Nest::Loop);
        crossed.filter(|&level| frames[level].nest == Nest::Loop).last().unwrap_or(frames.len()) - 1
    }

    pub fn may_trap(&self, op: Op, args: &[Value]) -> bool {
        op.integer().is_some_and(IntOp::divides) && self.as_int(args[1]).is_none_or(|divisor| divisor <= 0)
    }

    /// Whether a statement is so cheap and safe that another function may compute it again.
    pub fn is_address_arithmetic(&self, stmt: &Stmt) -> bool {
        let is_integral = stmt.args.iter().chain(&stmt.results).all(|&value| !self.ty(value).is_float());
        stmt.op.is_pure() && is_integral && !self.may_trap(stmt.op, &stmt.args)
    }

    pub fn expr(&self, value: Value) -> Expr<'_> {
        Expr { builder: self, value }
    }

    pub fn cast(&self, cast: Cast, ty: Type, value: Value) -> Value {
        self.pure(Op::Cast(cast), ty, &[value])
    }

    /// Brings a signed integer to another width.
    pub fn resize(&self, ty: Type, value: Value) -> Value {
        self.cast(if ty.bits() < self.ty(value).bits() { Cast::Truncate } else { Cast::SignExtend }, ty, value)
    }

    /// `value`, with no derivative if it is a float.
    pub fn detach(&self, value: Value) -> Value {
        if self.ty(value).is_float() { self.pure(Op::Detach, self.ty(value), &[value]) } else { value }
    }

    pub fn test(&self, test: IntTest, left: Value, right: Value) -> Value {
        self.pure(Op::IntTest(test), Type::BOOL, &[left, right])
    }

    pub fn select(&self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.pure(Op::Select, self.ty(if_true), &[condition, if_true, if_false])
    }

    pub fn offset(&self, pointer: Value, bytes: Value) -> Value {
        self.pure(Op::Offset, Type::Ptr, &[pointer, bytes])
    }

    pub fn field(&self, pointer: Value, bytes: i64) -> Value {
        self.offset(pointer, self.index(bytes))
    }

    /// Emits a load, store or accumulation of `value` in a known place.
    pub fn access(&self, op: Op, pointer: Value, value: Value, place: Option<Place>) {
        let stmt = match op {
            Op::Load => self.stmt(op, &[pointer], &[value]),
            _ => self.stmt(op, &[pointer, value], &[]),
        };
        self.push(Stmt { places: place.map(|place| Rc::from([place])), ..stmt });
    }

    pub fn load_from(&self, ty: Type, pointer: Value, place: Option<Place>) -> Value {
        let value = self.fresh(ty);
        self.access(Op::Load, pointer, value, place);
        value
    }

    pub fn load(&self, ty: Type, pointer: Value) -> Value {
        self.load_from(ty, pointer, None)
    }

    pub fn store(&self, pointer: Value, value: Value) {
        self.access(Op::Store, pointer, value, None);
    }

    pub fn allocate(&self, storage: Storage, bytes: Value) -> Value {
        self.emit(Op::Allocate(storage), &[bytes, self.index(16)], &[Type::Ptr])[0]
    }

    pub fn clear(&self, pointer: Value, bytes: Value) {
        self.emit(Op::Fill, &[pointer, self.zero(Type::BYTE), bytes], &[]);
    }

    /// Calls a function that the program is linked with, and returns its results.
    pub fn call(&self, name: &'static str, args: &[impl Into<Value> + Copy], results: &[Type]) -> Vec<Expr<'_>> {
        let args: Vec<Value> = args.iter().map(|&arg| arg.into()).collect();
        self.emit(Op::Library(name), &args, results).into_iter().map(|result| self.expr(result)).collect()
    }

    /// Prints a message, which may format `details`, and ends the program.
    pub fn stop(&self, message: &'static str, details: &[Value]) {
        let print = [&[self.int(Type::I32, 2), self.constant(Type::Ptr, Constant::Text(message))], details].concat();
        self.push(self.stmt(Op::Library("dprintf"), &print, &[self.fresh(Type::I32)]).quiet());
        self.push(self.stmt(Op::Library("exit"), &[self.int(Type::I32, 1)], &[]).quiet());
    }

    /// Joins two finished regions with an `if`, or with selects where both are empty.
    pub fn join(&self, condition: Value, if_true: Region, if_false: Region) -> Vec<Value> {
        let pairs = if_true.yields.iter().zip(&if_false.yields);
        if if_true.body.is_empty() && if_false.body.is_empty() {
            return pairs.map(|(&left, &right)| self.select(condition, left, right)).collect();
        }
        let results: Vec<Value> =
            pairs.map(|(&left, &right)| self.like(if self.is_linear(left) { left } else { right })).collect();
        self.push(Stmt { regions: vec![if_true, if_false], ..self.stmt(Op::If, &[condition], &results) });
        results
    }

    pub fn branch(&self, emit: impl FnOnce() -> Vec<Value>) -> Region {
        self.region(Nest::Branch, Vec::new(), emit)
    }

    pub fn either(
        &self,
        condition: Value,
        if_true: impl FnOnce() -> Vec<Value>,
        if_false: impl FnOnce() -> Vec<Value>,
    ) -> Vec<Value> {
        match self.as_int(condition) {
            Some(0) => if_false(),
            Some(_) => if_true(),
            None => self.join(condition, self.branch(if_true), self.branch(if_false)),
        }
    }

    pub fn when(&self, condition: Value, emit: impl FnOnce()) {
        let body = || {
            emit();
            Vec::new()
        };
        self.either(condition, body, Vec::new);
    }

    /// Wraps a finished body in a loop, and returns the loop's results. `first` is the trip count of a `for`.
    pub fn close_loop(&self, op: Op, first: Value, inits: &[Value], body: Region) -> Vec<Value> {
        let results = self.all_like(&body.params);
        self.push(Stmt { regions: vec![body], ..self.stmt(op, &[&[first], inits].concat(), &results) });
        results
    }

    /// Runs `body(counter, carried)` `trips` times, which may be none, and returns the last carried values.
    pub fn repeat(
        &self,
        trips: Value,
        inits: &[Value],
        body: impl FnOnce(Value, &[Value]) -> Vec<Value>,
    ) -> Vec<Value> {
        let run = || self.repeat_once_at_least(trips, inits, body);
        self.either(self.test(IntTest::GREATER, trips, self.index(0)), run, || inits.to_vec())
    }

    pub fn repeat_once_at_least(
        &self,
        trips: Value,
        inits: &[Value],
        body: impl FnOnce(Value, &[Value]) -> Vec<Value>,
    ) -> Vec<Value> {
        let params = [vec![self.fresh(Type::INDEX)], self.all_like(inits)].concat();
        let next = || [vec![self.bool(true)], body(params[0], &params[1..])].concat();
        self.close_loop(Op::For, trips, inits, self.region(Nest::Loop, params.clone(), next)).split_off(1)
    }

    pub fn each(&self, trips: Value, body: impl FnOnce(Value)) {
        self.repeat(trips, &[], |counter, _| {
            body(counter);
            Vec::new()
        });
    }

    /// Runs `body` for as long as `test` of the carried values holds, and returns their last values.
    pub fn repeat_while(
        &self,
        inits: &[Value],
        test: impl Fn(&[Value]) -> Value,
        body: impl FnOnce(&[Value]) -> Vec<Value>,
    ) -> Vec<Value> {
        let run = || {
            let params = [vec![self.fresh(Type::INDEX)], self.all_like(inits)].concat();
            let region = self.region(Nest::Loop, params.clone(), || {
                let next = body(&params[1..]);
                [vec![test(&next)], next].concat()
            });
            self.close_loop(Op::While, self.undefined(Type::INDEX), inits, region).split_off(1)
        };
        self.either(test(inits), run, || inits.to_vec())
    }
}
