//! Refuses a shadow that the hook call shows to be too small.
//!
//! Only accesses that surely happen count: those of the root that the call's constants lead to, in the last iteration
//! of each counted loop. So a shadow that is shorter than its argument, but long enough, is accepted.

use super::entry::Shadowed;
use crate::analysis::Interface;
use crate::error::{Fault, Problem};
use crate::ir::*;

pub fn check(program: &Program, interface: &Interface, bare: &[Shadowed]) -> Result<(), Vec<Fault>> {
    let doubtful = || bare.iter().filter_map(|it| Some((it, it.param.shadow_bytes?)));
    if doubtful().next().is_none() {
        return Ok(());
    }
    let b = &Builder::new(&program.values);
    let (mut trace, params) = (Trace::default(), program.root().params.iter().zip(&interface.params));
    for (&value, number) in params.filter_map(|(value, param)| Some((value, param.constant?))) {
        match b.ty(value) {
            Type::Int(_) => _ = trace.constants.insert(value, b.int(b.ty(value), number.into())),
            _ => _ = trace.given.insert(value, number),
        }
    }
    trace.addresses = doubtful().map(|(it, _)| (it.shadow, (it.index, 0))).collect();
    program.walk(|_, stmt| {
        trace.written.extend(stmt.places.iter().filter(|_| stmt.op != Op::Load).flat_map(|it| it.iter()))
    });
    b.branch(|| {
        trace.region(b, program.root());
        Vec::new()
    });
    let fault = |(it, has): (&Shadowed, i64)| {
        let (needs, origin) = trace.ends.remove(&it.index).filter(|&(needs, _)| needs > has)?;
        Some(Problem::ShortShadow { number: it.param.number, has, needs }.at(origin))
    };
    let faults: Vec<Fault> = doubtful().filter_map(fault).collect();
    if faults.is_empty() { Ok(()) } else { Err(faults) }
}

#[derive(Default)]
struct Trace {
    constants: Map<Value, Value>,
    /// The parameters that point at a known integer.
    given: Map<Value, i64>,
    written: Set<Place>,
    /// The argument into whose shadow each pointer leads, and how far.
    addresses: Map<Value, (usize, i64)>,
    /// The end of the furthest access to the shadow of each argument.
    ends: Map<usize, (i64, Origin)>,
}

impl Trace {
    fn constant(&self, b: &Builder, value: Value) -> Option<Value> {
        Some(*self.constants.get(&value).unwrap_or(&value)).filter(|&it| b.as_int(it).is_some())
    }

    fn region(&mut self, b: &Builder, region: &Region) {
        region.body.iter().for_each(|stmt| _ = self.stmt(b, stmt));
    }

    /// Gives nothing if too little is known to follow `stmt`.
    fn stmt(&mut self, b: &Builder, stmt: &Stmt) -> Option<()> {
        let number = |index: usize| b.as_index(self.constant(b, stmt.args[index])?);
        match stmt.op {
            Op::Offset => {
                let (argument, offset) = *self.addresses.get(&stmt.args[0])?;
                self.addresses.insert(stmt.results[0], (argument, offset.checked_add(number(1)?)?));
            }
            Op::Load | Op::Store if let Some(&(argument, offset)) = self.addresses.get(&stmt.args[0]) => {
                let end = (offset.checked_add(b.ty(stmt.accessed()).bytes())?, stmt.origin);
                self.ends.entry(argument).and_modify(|it| *it = end.max(*it)).or_insert(end);
            }
            Op::Load if b.ty(stmt.results[0]).is_int() && !self.written.contains(&stmt.place()?) => {
                let given = b.int(b.ty(stmt.results[0]), (*self.given.get(&stmt.args[0])?).into());
                self.constants.insert(stmt.results[0], given);
            }
            Op::If => {
                let taken = &stmt.regions[usize::from(number(0)? == 0)];
                self.region(b, taken);
                for (&result, &yielded) in stmt.results.iter().zip(&taken.yields) {
                    self.constants.extend(self.constant(b, yielded).map(|it| (result, it)));
                }
            }
            Op::For => {
                let (last, counter) = (number(0)?.max(1) - 1, stmt.regions[0].params[0]);
                self.constants.insert(counter, b.int(b.ty(counter), last.into()));
                self.region(b, &stmt.regions[0]);
            }
            op if op.is_pure() => {
                let args: Vec<Value> = stmt.args.iter().map(|&arg| self.constant(b, arg)).collect::<Option<_>>()?;
                self.constants.insert(stmt.results[0], b.pure(op, b.ty(stmt.results[0]), &args));
            }
            _ => {}
        }
        Some(())
    }
}
