//! Lifts the calls of MPI. Those that have a rule take the form that they have in C.

use super::Lifter;
use crate::error::Problem;
use crate::ir::*;
use crate::library::mpi::abi::{self, Sentinel};
use crate::library::mpi::{Call, Other, Role, Usage, canonical_name};
use crate::llvm::{Opcode, Val, demangle};

impl Lifter<'_, '_> {
    pub(super) fn mpi(&mut self, call: Val, symbol: &str, args: &[Value]) -> Option<Vec<Value>> {
        let (name, is_fortran) = canonical_name(symbol)?;
        let (b, shown) = (self.b, demangle(symbol));
        let callee = Callee::Named { symbol: symbol.into(), shown: shown.clone() };
        let problem = match Call::named(&name) {
            _ if self.is_stopping => return None,
            Some(known) if self.fits(known, args, is_fortran) => {
                let error = if is_fortran { self.fortran_mpi(known, call, args) } else { self.served(known, args) };
                return Some(call.ty().leaves().into_iter().map(|ty| b.resize(ty, error)).collect());
            }
            Some(_) => Problem::MpiAbi(shown),
            None => match Other::named(&name)? {
                Other::Passive(writes) => {
                    return Some(self.opaque(call, Effects { writes: writes.to_vec(), ..Effects::passive(callee) }));
                }
                Other::NeverServed => {
                    self.tables.faults.push(Problem::MpiProtocol(shown).at(b.origin.get()));
                    return None;
                }
                Other::Unserved => Problem::MpiCall(shown),
            },
        };
        let (writes, usage) = (vec![Reach::Everything], std::rc::Rc::new(Usage::Unserved(problem)));
        Some(self.opaque(call, Effects { writes, rule: Some(usage), ..Effects::passive(callee) }))
    }

    /// Whether the call is as MPICH declares it. In Fortran only its common blocks show that.
    fn fits(&self, known: &Call, args: &[Value], is_fortran: bool) -> bool {
        let types = args.iter().map(|&arg| self.b.ty(arg));
        if is_fortran {
            let has_block = |(block, ..): Sentinel| self.tables.module.variable(block).is_some();
            has_block(abi::FORTRAN_IN_PLACE) && types.take_while(|&ty| ty == Type::Ptr).count() > known.roles.len()
        } else {
            types.eq(known.roles.iter().map(|role| if role.is_scalar() { Type::I32 } else { Type::Ptr }))
        }
    }

    /// Emits a call with C's operands, and returns its error code.
    fn served(&mut self, call: &'static Call, args: &[Value]) -> Value {
        let named = |name| Call::named(name).expect("it is in the table");
        let b = self.b;
        match call.name {
            "MPI_Sendrecv" => {
                let request = b.at_level(0, || b.allocate(Storage::Stack, b.index(4)));
                self.served(named("isend"), &[&args[..5], &[args[10], request]].concat());
                let error = self.served(named("recv"), &args[5..]);
                self.served(named("wait"), &[request, b.int(Type::Ptr, abi::STATUS_IGNORE.into())]);
                return error;
            }
            "MPI_Sendrecv_replace" => {
                self.served(&Call::SEND_COPY, &[&args[..5], &[args[7]]].concat());
                return self.served(named("recv"), &[&args[..3], &args[5..]].concat());
            }
            _ => {}
        }
        let effects = Effects {
            writes: call
                .roles
                .iter()
                .map(|role| if role.is_written() { Reach::Pointee } else { Reach::Nothing })
                .collect(),
            rule: Some(std::rc::Rc::new(Usage::Served(call))),
            ..Effects::passive(Callee::Named { symbol: call.name.into(), shown: call.name.into() })
        };
        // C's special pointers are casts of integers, which would count as memory of unknown origin.
        let uncast = |&arg: &Value| match b.definition(arg) {
            Some((Op::Cast(Cast::Bits), from)) => b.as_int(from[0]).map_or(arg, |number| b.int(b.ty(arg), number)),
            _ => arg,
        };
        b.emit(
            Op::Opaque(self.tables.externals.push(effects)),
            &args.iter().map(uncast).collect::<Vec<_>>(),
            &[Type::I32],
        )[0]
    }

    fn fortran_mpi(&mut self, known: &'static Call, call: Val, args: &[Value]) -> Value {
        let b = self.b;
        let operand = |((role, source), &arg): ((&Role, Val), &Value)| match role {
            Role::Source | Role::Target => self.unless_sentinel(arg, &[abi::FORTRAN_BOTTOM, abi::FORTRAN_IN_PLACE]),
            Role::Status | Role::Statuses => {
                self.unless_sentinel(arg, &[abi::FORTRAN_STATUS_IGNORE, abi::FORTRAN_STATUSES_IGNORE])
            }
            _ if !role.is_scalar() => arg,
            _ => constant_behind(source).map_or_else(|| b.load(Type::I32, arg), |it| b.int(Type::I32, it.into())),
        };
        let operands: Vec<Value> = known.roles.iter().zip(call.arguments()).zip(args).map(operand).collect();
        let error = self.served(known, &operands);
        b.store(args[operands.len()], error);

        // Fortran counts requests from one.
        let find = |role| Some(b.expr(args[known.position(role)?]));
        if let Some(indices) = find(Role::Index).or(find(Role::Indices)) {
            let count = find(Role::Completed).map_or(b.index(1), |it| it.load(Type::I32).resize(Type::INDEX).value);
            b.each(count, |position| {
                let entry = if b.is_constant(count) { indices } else { indices.at(b.expr(position) * 4) };
                let index = entry.load(Type::I32);
                entry.store(index.only_if(index.less(0), index + 1));
            });
        }
        error
    }

    /// C's pointer for one of Fortran's.
    fn unless_sentinel(&mut self, pointer: Value, sentinels: &[Sentinel]) -> Value {
        let b = self.b;
        sentinels.iter().fold(pointer, |rest, &(block, offset, meaning)| {
            let Some(block) = self.tables.module.variable(block) else { return rest };
            let (address, meaning) = (b.field(self.scalar(block), offset), b.int(Type::Ptr, meaning.into()));
            match b.is_constant(pointer) {
                true if pointer == address => meaning,
                true => rest,
                false => b.select(b.expr(pointer).equals(address).value, meaning, rest),
            }
        })
    }
}

/// The integer at `address`, if it is a constant that is passed by reference. Knowing a datatype types its buffer.
fn constant_behind(address: Val) -> Option<i64> {
    if address.is_variable() {
        return address.initializer().filter(|_| address.is_read_only())?.as_int();
    }
    let only_reads = |user: &Val| {
        let known = || Call::named(&canonical_name(&user.callee()?.name())?.0);
        let is_input = |known: &Call| {
            let role = |index: usize| known.roles.get(index).is_some_and(|role| role.is_scalar());
            user.arguments().into_iter().enumerate().all(|(index, arg)| arg != address || role(index))
        };
        user.is(Opcode::LLVMLoad) || user.is_call_of("llvm.lifetime") || known().is_some_and(is_input)
    };
    let others: Vec<Val> =
        address.is(Opcode::LLVMAlloca).then(|| address.users())?.into_iter().filter(|it| !only_reads(it)).collect();
    match others[..] {
        [store] if store.is(Opcode::LLVMStore) => store.operand(0).as_int(),
        _ => None,
    }
}
