//! Refuses an argument that is a global which the primal also uses by name. Each name would have its own derivatives.

use crate::analysis::activity::Activity;
use crate::analysis::memory::Memory;
use crate::analysis::{GlobalArgument, Interface};
use crate::error::{Fault, Problem};
use crate::ir::*;

pub fn check(program: &Program, interface: &Interface, memory: &Memory, activity: &Activity) -> Result<(), Vec<Fault>> {
    let fault = |argument: &GlobalArgument| {
        let param = interface.params[argument.index];
        let class = memory.class(program.root().params[argument.index])?;
        (param.is_active || activity.has_varied_floats(class)).then_some(())?;
        let origin = first_use(program, memory, argument)?;
        Some(Problem::GlobalArgument(param.number).at(origin))
    };
    let faults: Vec<Fault> = interface.globals.iter().filter_map(fault).collect();
    if faults.is_empty() { Ok(()) } else { Err(faults) }
}

/// Where a float of the argument is surely accessed through the global. Other members of a COMMON block may be.
fn first_use(program: &Program, memory: &Memory, argument: &GlobalArgument) -> Option<Origin> {
    let (symbol, _) = program.symbols.iter().find(|(_, it)| it.name == argument.name && it.shadow.is_none())?;
    let (values, start) = (&program.values, memory.symbols.get(&symbol)?.plus(argument.offset));
    let (mut polys, mut counters, mut found) = (Polys::new(values), Set::default(), None);
    let data = memory.classes.content(start).pointee.filter(|_| argument.is_data);
    let covered =
        memory.classes.reachable(data.or(argument.is_whole.then_some(start)).map(|it| memory.classes.find(it).class));
    let first = polys.of(values.constant(Type::Ptr, Constant::Address(symbol, argument.offset)));
    program.walk(|_, stmt| {
        counters.extend(stmt.regions.iter().filter_map(|region| region.params.first().copied()));
        if matches!(stmt.op, Op::Load | Op::Store) && values.ty(stmt.accessed()).is_float() && found.is_none() {
            let gap = polys.of(stmt.args[0]).plus(-1, &first);
            let moves = |product: &[Value]| product.iter().any(|it| counters.contains(it));
            let is_first = !argument.is_data && gap.constant_term() == 0 && gap.variable_terms().all(|it| moves(it.0));
            found = (is_first || stmt.places.is_some() && covered.contains(&stmt.class)).then_some(stmt.origin);
        }
    });
    found
}
