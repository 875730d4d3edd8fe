//! A unification-based, field-sensitive points-to analysis, which also finds what each field holds.
//!
//! Typed accesses are taken first. Integers and block copies can carry anything, so they then pass contents along
//! until nothing changes.

use num_integer::Integer;

use super::Memory;
use crate::analysis::classes::{Cell, Classes, Content};
use crate::analysis::strides::Strides;
use crate::ir::*;
use crate::library::KnownEffects;
use crate::library::mpi::{Cargo, Usage, abi};

pub fn solve(program: &Program, memory: Memory) -> Memory {
    let mut solver = Solver {
        program,
        memory,
        polys: Polys::new(&program.values),
        links: Vec::new(),
        suspects: Set::default(),
        strides: Strides::default(),
        accesses: Set::default(),
    };
    program.walk(|_, stmt| solver.stmt(stmt));
    for (func, function) in &program.functions {
        solver.same_all(&solver.memory.returns[func].clone(), &function.body.yields);
    }
    solver.boundary();
    solver.solve();
    solver.memory
}

/// Ways in which bits of unknown meaning travel.
#[derive(Clone, Copy)]
enum Link {
    Values(Value, Value),
    Field(Value, Cell),
    /// `result` is `operand` moved by a constant and by multiples of a step.
    Moved {
        result: Value,
        operand: Value,
        constant: i64,
        step: i64,
    },
    Block {
        target: Cell,
        source: Cell,
        bytes: Option<i64>,
    },
}

struct Solver<'a> {
    program: &'a Program,
    memory: Memory,
    polys: Polys<'a>,
    links: Vec<Link>,
    /// Integers from which an address is computed. Only for these is a moved pointer still a pointer.
    suspects: Set<Value>,
    strides: Strides,
    /// Each address, with the types that it is accessed as.
    accesses: Set<(Value, Type)>,
}

impl Solver<'_> {
    fn ty(&self, value: Value) -> Type {
        self.program.values.ty(value)
    }

    fn declare(&mut self, cell: Cell, shape: Shape) {
        let offset = self.memory.classes.find(cell).offset;
        let shapes = &mut self.memory.classes.node_mut(cell).shapes;
        if !shapes.contains(&(offset, shape)) {
            shapes.push((offset, shape));
        }
    }

    fn symbol(&mut self, symbol: Symbol) -> Cell {
        if let Some(&cell) = self.memory.symbols.get(&symbol) {
            return cell;
        }
        let (global, cell) = (&self.program.symbols[symbol], self.memory.classes.fresh());
        self.memory.symbols.insert(symbol, cell);
        let mut sources = Sources::FOREIGN;
        sources.set(Sources::UNSIZED, global.bytes.is_none());
        if global.shadow.is_some() {
            sources = Sources::GIVEN;
        }
        if !global.is_constant {
            sources |= Sources::OPEN;
            sources.set(Sources::ADDRESSABLE, global.is_addressable);
            sources.set(Sources::EXPOSED, global.is_visible || global.is_addressable);
        }
        self.memory.classes.add_object(cell, sources);
        if let Some(shape) = global.shape {
            self.declare(cell, shape);
        }
        for &(offset, address) in &global.pointers {
            let pointee = Some(self.cell(address));
            // The table has no shadow, so the shadow of what it leads to must be found by address.
            pointee
                .into_iter()
                .for_each(|it| self.memory.classes.node_mut(it).sources |= Sources::FOREIGN | Sources::UNSIZED);
            self.memory.classes.record(cell.plus(offset), Content { pointee, ..Content::of(Type::Ptr) });
        }
        cell
    }

    fn cell(&mut self, value: Value) -> Cell {
        if let Some(cell) = self.memory.content(value).pointee {
            return cell;
        }
        let cell = match self.program.values.as_constant(value) {
            Some(Constant::Address(symbol, offset)) => self.symbol(symbol).plus(offset),
            // Each null is its own, or they would join every class that can be null.
            Some(Constant::Int(_) | Constant::Undefined) => return self.memory.classes.fresh(),
            Some(_) => {
                let cell = self.memory.classes.fresh();
                self.memory.classes.add_object(cell, Sources::FOREIGN | Sources::UNSIZED | Sources::OPEN);
                cell
            }
            None => self.memory.classes.fresh(),
        };
        self.memory.contents.entry(value).or_default().pointee = Some(cell);
        cell
    }

    fn point(&mut self, value: Value, cell: Cell) {
        self.learn(value, Content { pointee: Some(cell), ..Content::default() });
    }

    fn learn(&mut self, value: Value, content: Content) {
        if !matches!(self.program.values.as_constant(value), None | Some(Constant::Address(..))) {
            return;
        }
        let old = self.memory.content(value);
        let new = self.memory.classes.meet(old, Content { bytes: 0, is_int: false, ..content });
        if new != old {
            self.memory.classes.changes += 1;
            self.memory.contents.insert(value, new);
        }
    }

    fn same(&mut self, left: Value, right: Value) {
        if self.ty(left) == Type::Ptr {
            let (left, right) = (self.cell(left), self.cell(right));
            self.memory.classes.unify(left, right);
        } else if self.ty(left).is_int() && self.ty(left).bits() >= 32 {
            self.links.push(Link::Values(left, right));
        }
    }

    fn same_all(&mut self, left: &[Value], right: &[Value]) {
        left.iter().zip(right).for_each(|(&left, &right)| self.same(left, right));
    }

    fn stmt(&mut self, stmt: &Stmt) {
        let (args, results, values) = (&stmt.args, &stmt.results, &self.program.values);
        for &value in args.iter().chain(stmt.regions.iter().flat_map(|region| &region.yields)) {
            if self.ty(value) == Type::Ptr || matches!(values.as_constant(value), Some(Constant::Address(..))) {
                self.cell(value);
            }
        }
        match stmt.op {
            Op::Alias | Op::Graft => self.same(results[0], args[0]),
            Op::Select => self.same_all(&[results[0]; 2], &args[1..]),
            Op::Offset => {
                let (base, bytes) = (self.cell(args[0]), self.polys.of(args[1]));
                let is_strided = |(product, factor): &(&Vec<Value>, &i64)| product.len() > 1 && factor.abs() == 1;
                match bytes.variable_terms().any(|it| is_strided(&it)) {
                    true => self.strides.addresses.push(results[0]),
                    false => self.memory.classes.fold(base, bytes.granule()),
                }
                self.point(results[0], base.plus(bytes.constant_term()));
                self.memory.numbers.extend(bytes.unknowns());
            }
            Op::Cast(Cast::Bits) | Op::Unpack(0) if self.ty(args[0]).bits() == self.ty(results[0]).bits() => {
                self.reinterpret(args[0], results[0]);
                self.reinterpret(results[0], args[0]);
            }
            Op::Pack if args.iter().all(|&arg| self.ty(arg).is_int()) => self.memory.fragments.extend(args),
            Op::Unpack(_) | Op::Pack => {}
            Op::Detach if self.ty(args[0]).is_int() => self.memory.numbers.extend([args[0], results[0]]),
            Op::Cast(Cast::SignExtend | Cast::FromSigned | Cast::FromUnsigned | Cast::ToSigned | Cast::Narrow) => {
                self.memory.numbers.extend([args[0], results[0]]);
            }
            Op::Int(op) | Op::NoWrap(op) => self.arithmetic(op, args, results[0]),
            Op::Load | Op::Store | Op::Accumulate => self.access(args[0], stmt.accessed()),
            Op::AccumulateAtomically => {
                self.access(args[0], args[1]);
                self.memory.numbers.insert(args[1]);
            }
            Op::Copy | Op::CopyPlain => {
                let (target, source) = (self.cell(args[0]), self.cell(args[1]));
                self.links.push(Link::Block { target, source, bytes: values.as_index(args[2]) });
            }
            Op::Allocate(_) => {
                let cell = self.cell(results[0]);
                self.memory.classes.add_object(cell, Sources::LOCAL);
            }
            Op::Declare(shape) => {
                let cell = self.cell(args[0]);
                self.declare(cell, shape);
                self.strides.declare(args[0], &self.program.shapes[shape]);
            }
            Op::Call(callee) => {
                self.same_all(args, &self.program.functions[callee].body.params);
                self.same_all(results, &self.memory.returns[callee].clone());
            }
            Op::Runtime(Routine::Measure) => {
                let cell = self.cell(args[0]);
                self.memory.classes.node_mut(cell).sources |= Sources::MEASURED;
            }
            // A nested hook finds one hidden shadow again and again, so it joins the class of the memory that it is for.
            Op::Runtime(Routine::Shadow) => {
                self.opaque(stmt);
                self.same(results[0], args[1]);
            }
            Op::Runtime(Routine::ShadowOfArray) => {
                self.opaque(stmt);
                self.access(args[1], results[0]);
            }
            Op::Opaque(_) | Op::Runtime(_) | Op::Library(_) => self.opaque(stmt),
            Op::If => stmt.regions.iter().for_each(|region| self.same_all(results, &region.yields)),
            Op::For | Op::While => {
                let body = &stmt.regions[0];
                [args, &body.yields, results].into_iter().for_each(|it| self.same_all(&body.params[1..], &it[1..]));
            }
            _ => {}
        }
    }

    fn reinterpret(&mut self, typed: Value, bits: Value) {
        match self.ty(typed) {
            Type::Ptr => {
                let cell = self.cell(typed);
                self.point(bits, cell);
            }
            ty @ Type::Float(_) if self.ty(bits).is_int() => self.learn(bits, Content::of(ty)),
            _ => {}
        }
    }

    fn arithmetic(&mut self, op: IntOp, args: &[Value], result: Value) {
        let constant = self.program.values.as_index(args[1]);
        let is_shift = op == IntOp::Mul && constant.is_some_and(|factor| factor.count_ones() == 1 && factor >= 1 << 16);
        if matches!(op, IntOp::Add | IntOp::Sub | IntOp::Mul) && !is_shift || op.divides() {
            self.memory.numbers.extend([args[0], args[1], result]);
        }
        if self.ty(result) != Type::INDEX {
            return;
        }
        let (step, other) = (self.polys.of(args[1]), self.polys.of(args[0]));
        let moved = |operand, by: &Poly, sign: i64| Link::Moved {
            result,
            operand,
            constant: by.constant_term().wrapping_mul(sign),
            step: by.granule(),
        };
        match op {
            IntOp::Add => self.links.extend([moved(args[0], &step, 1), moved(args[1], &other, 1)]),
            IntOp::Sub if matches!(self.program.values.definition(args[1]), Some((Op::Cast(Cast::Bits), _))) => {}
            IntOp::Sub => self.links.push(moved(args[0], &step, -1)),
            IntOp::And if constant.is_some_and(|mask| (0..1 << 32).contains(&mask)) => {}
            IntOp::And | IntOp::Or | IntOp::Xor => {
                self.links.push(Link::Moved { result, operand: args[0], constant: 0, step: 1 });
            }
            _ => {}
        }
    }

    fn access(&mut self, pointer: Value, value: Value) {
        let (cell, ty) = (self.cell(pointer), self.ty(value));
        let pointee = (ty == Type::Ptr).then(|| self.cell(value));
        self.memory.classes.record(cell, Content { pointee, is_int: false, ..Content::of(ty) });
        if ty.is_int() {
            self.links.push(Link::Field(value, cell));
        }
        self.accesses.insert((pointer, ty));
        if [Type::Ptr, Type::Float(Precision::Double)].into_iter().all(|it| self.accesses.contains(&(pointer, it))) {
            self.memory.classes.node_mut(cell).sources |= Sources::UNION;
        }
    }

    fn opaque(&mut self, stmt: &Stmt) {
        let effects = if let Op::Opaque(external) = stmt.op { Some(&self.program.externals[external]) } else { None };
        for (index, &arg) in stmt.args.iter().enumerate() {
            if let Some(effects) = effects.filter(|it| self.ty(arg) == Type::Ptr && it.marks_operand(index)) {
                let cell = self.cell(arg);
                self.memory.classes.node_mut(cell).sources |= effects.marks;
            }
            if let Some(element) = effects.and_then(|it| it.blas()?.element(index)) {
                let cell = self.cell(arg);
                self.memory.classes.fold(cell, element.bytes());
                self.memory.classes.record(cell, Content::of(element));
            }
        }
        effects.and_then(|it| it.mpi()).into_iter().for_each(|usage| self.message(&stmt.args, usage));
        for &result in &stmt.results {
            if self.ty(result) != Type::Ptr {
                continue;
            }
            let cell = self.cell(result);
            match effects.and_then(|effects| effects.returns_operand) {
                Some(index) => {
                    self.same(result, stmt.args[index]);
                    self.memory.classes.fold(cell, 1);
                }
                None if matches!(stmt.op, Op::Opaque(it) if self.program.rules.contains_key(&it)) => {
                    self.memory.classes.add_object(cell, Sources::LOCAL | Sources::MEASURED);
                }
                None => {
                    let mut sources = Sources::FOREIGN | Sources::UNSIZED | Sources::OPEN;
                    sources.set(Sources::WILD, effects.is_some_and(|it| !it.is_passive));
                    sources |= effects.map_or(Sources::empty(), |it| it.marks & Sources::EXPOSED);
                    self.memory.classes.add_object(cell, sources);
                }
            }
        }
    }

    /// A predefined datatype says what a buffer holds.
    fn message(&mut self, args: &[Value], usage: &Usage) {
        /// A longer message makes its buffer an array.
        const MOST_FIELDS: i64 = 64;
        self.memory.in_flight.extend(usage.targets(args).into_iter().filter(|_| usage.lingers()));
        let (Usage::Served(call), values) = (usage, &self.program.values) else { return };
        for buffer in call.buffers().into_iter().filter(|_| usage.cargo(values, args) == Cargo::Floats) {
            let (pointer, count) = (args[buffer.pointer], values.as_index(args[buffer.count]));
            let Some(floats) = values.as_index(args[buffer.datatype]).and_then(abi::floats_of) else {
                self.memory.untyped_buffers.push(pointer);
                continue;
            };
            let (cell, count) = (self.cell(pointer), count.map(|count| count * floats.per_element));
            let count = count.filter(|&count| count <= MOST_FIELDS && !buffer.is_spread).unwrap_or_else(|| {
                self.memory.classes.fold(cell, floats.stride());
                1
            });
            (0..count)
                .for_each(|at| self.memory.classes.record(cell.plus(at * floats.stride()), Content::of(floats.ty())));
        }
    }

    fn boundary(&mut self) {
        for &value in self.program.root().params.iter().chain(&self.memory.returns[Program::ROOT].clone()) {
            if self.ty(value) == Type::Ptr {
                self.cell(value);
            }
        }
    }

    fn solve(&mut self) {
        let mut links = std::mem::take(&mut self.links);
        loop {
            let before = self.memory.classes.changes;
            links.iter().for_each(|&link| self.follow(link));
            // Folding cannot be undone, so it waits until the classes have settled.
            if self.memory.classes.changes == before {
                self.strides.fold(self.program, &mut self.memory);
            }
            if self.memory.classes.changes == before {
                break;
            }
            links.reverse();
        }
    }

    fn follow(&mut self, link: Link) {
        match link {
            Link::Values(left, right) => {
                self.learn(left, self.memory.content(right));
                self.learn(right, self.memory.content(left));
                self.suspect(left, right);
                self.suspect(right, left);
            }
            Link::Field(value, cell) => self.exchange(value, cell),
            Link::Moved { result, operand, constant, step } => {
                if !self.suspect(result, operand) {
                    return;
                }
                if let Some(from) = self.memory.cell(operand) {
                    self.memory.classes.fold(from, step);
                    self.point(result, from.plus(constant));
                } else if let Some(to) = self.memory.cell(result).filter(|_| step == 0) {
                    self.point(operand, to.plus(constant.wrapping_neg()));
                }
            }
            Link::Block { target, source, bytes } => self.block(target, source, bytes),
        }
    }

    /// If `result` is or goes into an address, notes that `operand` does too, and returns true.
    fn suspect(&mut self, result: Value, operand: Value) -> bool {
        let is_address = self.suspects.contains(&result) || self.memory.cell(result).is_some();
        if is_address && !self.program.values.is_constant(operand) {
            self.memory.classes.changes += u64::from(self.suspects.insert(operand));
        }
        is_address
    }

    /// Passes contents between an integer and the field that it is loaded from or stored to.
    fn exchange(&mut self, value: Value, cell: Cell) {
        let (field, held, bytes) =
            (self.memory.classes.content(cell), self.memory.content(value), self.ty(value).bytes());
        let is_number = bytes < 4 || self.memory.is_number(value);
        let is_overlaid = || self.memory.classes.is_overlaid(self.memory.classes.find(cell).class);
        if is_number && held.is_unknown() && (field.is_unknown() || field.is_mixed() || is_overlaid()) {
            return self.memory.classes.record(cell, Content { is_int: field.is_unknown(), ..Content::default() });
        }
        let pointee = field.pointee.filter(|_| bytes == 8);
        let float = field.float.filter(|&it| !field.is_mixed() && Type::Float(it).bytes() == bytes);
        self.learn(value, Content { pointee, float, ..Content::default() });
        self.memory.classes.record(cell, held);
    }

    fn block(&mut self, target: Cell, source: Cell, bytes: Option<i64>) {
        /// A longer run of equal fields is taken for an array.
        const MOST_LAPS: i64 = 64;
        let classes = &mut self.memory.classes;
        let period = |classes: &Classes, cell| classes[classes.find(cell).class].period;
        let common = period(classes, target).gcd(&period(classes, source));
        let length = match bytes {
            Some(bytes) if common == 0 || bytes / common <= MOST_LAPS => bytes,
            None if common == 0 => 1 << 62,
            _ => {
                classes.fold(target, common);
                classes.fold(source, common);
                common
            }
        };
        // An unbounded shift within one object would make fields for ever.
        if bytes.is_none() && classes.find(target).class == classes.find(source).class {
            return classes.unify(target, source);
        }
        for (from, to) in [(source, target), (target, source)] {
            for (distance, content) in classes.fields_in(from, length).collect::<Vec<_>>() {
                classes.record(to.plus(distance), content);
            }
        }
    }
}
