//! Lifts the calls that the user has said something about, and calls through pointers.

use cranelift_entity::EntityRef;
use num_integer::Integer;

use super::Lifter;
use super::calls::effects_of_call;
use crate::error::Problem;
use crate::ir::*;
use crate::llvm::adapters::adapt;
use crate::llvm::rules::{self, MATH};
use crate::llvm::tidy::BLOCK_TAG;
use crate::llvm::usage::Usage;
use crate::llvm::{Val, hinted_type, openmp, trampolines};

impl Lifter<'_, '_> {
    pub(super) fn special_call(&mut self, call: Val, callee: Val, args: &[Value]) -> Option<Vec<Value>> {
        if let Some(ty) = hinted_type(callee) {
            self.hint(*call.arguments().first()?, ty, call.function());
            return Some(call.ty().leaves().into_iter().map(|ty| self.b.zero(ty)).collect());
        }
        if let Some(element) = self.block_element(call, args) {
            self.declare(args[0], self.tables.module.ty(Type::Float(element)));
        }
        match callee {
            _ if self.is_stopping => None,
            _ if rules::is_inactive(call, callee) => {
                Some(self.overwriting(call, callee, args).unwrap_or_else(|| self.inactive(call, callee)))
            }
            _ if callee.is_assembly() => None,
            _ if let Some(construct) = openmp::unsupported(callee) => {
                self.tables.faults.push(Problem::OpenMp(construct).at(self.b.origin.get()));
                None
            }
            _ if !callee.is_function() => self.dispatch(call, callee, args),
            _ if callee.name() == trampolines::INIT => Some(self.trampoline(call, args)),
            _ if callee.name() == trampolines::ADJUST => Some(args.to_vec()),
            _ if self.is_inactive => None,
            _ => self.with_rule(call, callee).or_else(|| self.like_math(call, callee, args)),
        }
    }

    /// The optimiser turns a loop that only copies into one call, which keeps the alias tag and alignment of its accesses.
    fn block_element(&self, call: Val, args: &[Value]) -> Option<Precision> {
        let tag = call.label(BLOCK_TAG)?;
        let length = Polys::new(self.b).of(args[2]);
        let alignment = [1, 2].into_iter().filter_map(|position| call.attribute_number(position, "align")).min();
        // flang's tags name no type. But an element that is no larger than its alignment is a single scalar, and
        // integers lose nothing by moving as floats.
        let is_scalar = |bytes| {
            let is_counted = length.as_constant().is_none() && length.granule().gcd(&length.constant_term()) == bytes;
            tag.starts_with("dummy arg data") && is_counted && alignment == Some(bytes as u64)
        };
        let floats = [("double", 8, Precision::Double), ("float", 4, Precision::Single)];
        floats.into_iter().find(|&(name, bytes, _)| tag == name || is_scalar(bytes)).map(|it| it.2)
    }

    /// Hints of several types about one object describe a record. Otherwise the object is an array.
    fn hint(&mut self, pointer: Val, ty: Type, function: Val) {
        let module = self.tables.module;
        let base = pointer.base_and_offset(module).0;
        let run = |call: Val| {
            let (ty, args) = (hinted_type(call.callee()?)?, call.arguments());
            let (start, offset) = args.first()?.base_and_offset(module);
            let ty = if ty.is_int() { Type::I32 } else { ty };
            let count = args.get(1).and_then(|bytes| bytes.as_int()).map_or(1, |bytes| (bytes / ty.bytes()).max(1));
            (start == base && offset >= 0).then_some(Run { offset, ty, count })
        };
        let mut runs: Vec<Run> = function.instructions().into_iter().filter_map(run).collect();
        runs.sort_by_key(|run| run.offset);
        runs.dedup_by(|next, last| next.offset < last.end());
        if runs.windows(2).all(|pair| pair[0].ty == pair[1].ty) {
            let pointer = self.scalar(pointer);
            return self.declare(pointer, module.ty(ty));
        }
        let bytes = (runs[runs.len() - 1].end() + 7) & -8;
        let shape = self.tables.shapes.push(Layout { bytes, runs, ..Layout::default() });
        self.b.emit(Op::Declare(shape), &[self.scalar(base)], &[]);
    }

    pub(super) fn inactive(&mut self, call: Val, callee: Val) -> Vec<Value> {
        self.opaque(call, observed_effects(call, callee).without_derivatives())
    }

    /// An inactive call that may overwrite floats is followed, so that their shadows can be cleared.
    fn overwriting(&mut self, call: Val, callee: Val, args: &[Value]) -> Option<Vec<Value>> {
        let callee = Some(callee).filter(|&it| self.tables.copies.may_overwrite(it))?;
        Some(self.call_copy(call, callee, args, true)?.into_iter().map(|result| self.b.detach(result)).collect())
    }

    /// Writes a trampoline, and after its code what `choose` needs to call its procedure directly.
    fn trampoline(&mut self, call: Val, args: &[Value]) -> Vec<Value> {
        self.b.store(self.b.field(args[0], trampolines::PROCEDURE), args[1]);
        self.b.store(self.b.field(args[0], trampolines::FRAME), args[2]);
        let callee = Callee::Instruction("a trampoline".into());
        self.opaque(call, Effects { writes: vec![Reach::Pointee, Reach::Nothing], ..Effects::passive(callee) })
    }

    /// The user's body gives the value, and the table the derivative.
    fn like_math(&mut self, call: Val, callee: Val, args: &[Value]) -> Option<Vec<Value>> {
        let (b, name) = (self.b, callee.label(MATH)?);
        // A pointer is the frame of the host, in a Fortran internal function.
        let numbers: Vec<Value> = args.iter().copied().filter(|&arg| b.ty(arg) != Type::Ptr).collect();
        let types: Vec<Type> = numbers.iter().map(|&number| b.ty(number)).collect();
        let Some((math, ty)) =
            rules::math(&name).zip(call.ty().scalar()).filter(|&(math, ty)| math.accepts(&types, ty))
        else {
            self.fault(format!(
                "a function registered like `{name}` must take its arguments by value, as `{name}` does"
            ));
            return None;
        };
        let value = self.inactive(call, callee)[0];
        Some(vec![b.pure(Op::Graft, ty, &[value, b.pure(Op::Math(math), ty, &numbers)])])
    }

    fn with_rule(&mut self, call: Val, callee: Val) -> Option<Vec<Value>> {
        let (mode, model) = (self.tables.policy.mode, self.tables.origins[Origin::default()]);
        let adapters = adapt(callee, mode, model).map_err(|message| self.fault(message)).ok()??;
        if call.called_type() != callee.value_type() {
            self.fault("this call does not match the procedure that has the custom rule".into());
            return None;
        }
        let mut symbol = |adapter| Symbol::new(self.tables.symbols.insert_full(adapter).0);
        let (first, second) = (symbol(adapters.first), adapters.second.map(symbol));
        let whole = |operand: Val| {
            operand.declared_type().filter(|_| operand.is_variable() || operand.operand(0).as_int() == Some(1))
        };
        let or_declared =
            |(extent, operand): (Option<i64>, Val)| extent.or(whole(operand).map(|ty| self.tables.module.size_of(ty)));
        let extents = adapters.extents.into_iter().zip(call.arguments()).map(or_declared).collect();
        let rule = Rule { first, second, tape: adapters.tape, extents, is_allocator: adapters.is_allocator };

        // Derivatives go only where the rule takes them: between the operands and the result.
        let observed = Effects { reads_globals: false, marks: Sources::empty(), ..observed_effects(call, callee) };
        let effects = match rule.is_allocator {
            true => Effects { writes: vec![Reach::Pointee], ..Effects::passive(observed.callee) },
            false => Effects { reads: vec![Reach::Everything], is_pure: false, ..observed },
        };
        self.tables.rules.insert(self.tables.externals.next_key(), rule);
        Some(self.opaque(call, effects))
    }

    /// Compares the target with each function that it may be.
    fn dispatch(&mut self, call: Val, target: Val, args: &[Value]) -> Option<Vec<Value>> {
        let candidates = self.tables.copies.targets(call)?;
        let address = self.b.cast(Cast::Bits, Type::Ptr, self.scalar(target));
        Some(self.choose(call, address, candidates, args))
    }

    fn choose(&mut self, call: Val, address: Value, candidates: &[Val], args: &[Value]) -> Vec<Value> {
        let b = self.b;
        let Some((&first, others)) = candidates.split_first() else {
            let effects = effects_of_call(call, call.callee().expect("a call has a callee"));
            self.tables.unmatched.insert(self.tables.externals.next_key());
            return self.opaque(call, Effects { reads_globals: false, marks: Sources::empty(), ..effects });
        };
        let (frame, field) = (trampolines::frame_position(first), |at| b.expr(address).at(at).load(Type::Ptr));
        let is_first = frame.map_or(b.expr(address), |_| field(trampolines::PROCEDURE)).equals(self.scalar(first));
        let found = b.branch(|| {
            let mut args = args.to_vec();
            frame
                .into_iter()
                .for_each(|position| args.insert(position.min(args.len()), field(trampolines::FRAME).value));
            self.call_of(call, first, &args)
        });
        let rest = b.branch(|| self.choose(call, address, others, args));
        b.join(is_first.value, found, rest)
    }

    fn fault(&mut self, message: String) {
        self.tables.faults.push(Problem::BadRule(message).at(self.b.origin.get()));
    }
}

/// The effects that the attributes allow, less those that the body shows it not to have.
fn observed_effects(call: Val, callee: Val) -> Effects {
    let effects = effects_of_call(call, callee);
    let usages =
        if callee.is_function() && call.called_type() == callee.value_type() { Usage::of(callee) } else { Vec::new() };
    let scalars: Vec<Usage> =
        usages.iter().zip(call.arguments()).flat_map(|(&it, arg)| vec![it; arg.ty().leaf_count()]).collect();
    let write = |index: usize| {
        if scalars.get(index).is_none_or(|it| it.writes) { effects.write(index) } else { Reach::Nothing }
    };
    let is_contained = usages.len() == call.arguments().len() && usages.iter().all(|usage| !usage.escapes);
    Effects {
        writes: (0..=scalars.len()).map(write).collect(),
        marks: if is_contained { Sources::empty() } else { effects.marks },
        ..effects.clone()
    }
}
