//! Lifts the calls of BLAS and LAPACK that have rules.

use super::Lifter;
use crate::autodiff::Mode;
use crate::ir::*;
use crate::library::blas::{Variant, tridiagonal};
use crate::llvm::{Val, demangle};

impl Lifter<'_, '_> {
    /// The call stays opaque. The scalars that it takes by reference are loaded, and follow its operands.
    pub(super) fn blas(&mut self, call: Val, symbol: &str) -> Option<Vec<Value>> {
        let (b, results, arguments) = (self.b, call.ty().leaves(), call.arguments());
        let types: Vec<Type> = arguments.iter().map(|it| it.ty().scalar()).collect::<Option<_>>()?;
        let variant = Variant::of_call(symbol, &types, &results).filter(|_| !self.is_stopping)?;
        // A call through a pointer has that as an operand too.
        let args: &[Value] = &call.data_operands().into_iter().flat_map(|(_, it)| self.scalars(it)).collect::<Vec<_>>();
        let callee = Callee::Named { symbol: symbol.into(), shown: demangle(symbol) };
        let is_forward = self.tables.policy.mode == Mode::Forward;
        let mut emit =
            |effects, args: &[Value]| b.emit(Op::Opaque(self.tables.externals.push(effects)), args, &results);
        if let Some(info) = variant.position("info").filter(|_| variant.is("gtsv") && is_forward) {
            let writes = [vec![Reach::Nothing; info], vec![Reach::Pointee, Reach::Nothing]].concat();
            let check = |order| emit(Effects { writes, ..Effects::passive(callee) }, &[&[order], &args[1..]].concat());
            return Some(tridiagonal::solve(b, variant.ty, args, check));
        }
        let load = |(index, (_, kind))| {
            let ty = variant.referent(kind)?;
            Some(literal(b, arguments[index], ty).unwrap_or_else(|| b.load(ty, args[index])))
        };
        let scalars: Vec<Value> = variant.params().enumerate().filter_map(load).collect();
        Some(emit(variant.effects(callee), &[args, &scalars].concat()))
    }
}

/// The scalar that starts a constant. Knowing the options, a rule emits only one of its cases.
fn literal(values: &Values, pointer: Val, ty: Type) -> Option<Value> {
    let constant = Some(pointer).filter(|it| it.is_variable() && it.is_read_only())?.initializer()?;
    let first = if constant.ty().count().is_some() { constant.element(0)? } else { constant };
    let number = first.as_int().map(|it| values.int(ty, it.into())).or(first.as_float().map(|it| values.float(ty, it)));
    number.filter(|_| first.ty().scalar() == Some(ty))
}
