//! Multiplies by a reciprocal that is at hand anyway, where a quotient serves only as a factor of derivatives.

use crate::analysis::places::Places;
use crate::ir::*;

pub fn use_reciprocals(program: &mut Program, places: &Places) {
    let values = &program.values;
    let is_arithmetic = |op: Op| matches!(op, Op::Float(_) | Op::Scale | Op::ScaleBoth);
    let (mut pending, mut divisors) = (Vec::<Value>::new(), Set::default());
    for function in program.functions.values() {
        pending.extend(&function.body.yields);
        function.body.walk(&mut |stmt| {
            let is_taping = stmt.op == Op::Store && stmt.place().is_some_and(|place| places.is_tape(place));
            pending.extend(stmt.args.iter().filter(|_| !is_arithmetic(stmt.op) && !is_taping));
            pending.extend(stmt.regions.iter().flat_map(|region| &region.yields));
            if stmt.op == Op::Float(FloatOp::Div) && values.as_float(stmt.args[0]) == Some(1.0) {
                divisors.insert(stmt.args[1]);
            }
        });
    }
    let mut exact = Set::default();
    while let Some(value) = pending.pop() {
        match values.definition(value).filter(|_| exact.insert(value)) {
            Some((Op::Float(_), args)) => pending.extend(args),
            Some((Op::Scale | Op::ScaleBoth, args)) => pending.push(args[1]),
            _ => {}
        }
    }
    program.rewrite(|b, stmt| match stmt.op {
        Op::Float(FloatOp::Div) if divisors.contains(&stmt.args[1]) && !exact.contains(&stmt.results[0]) => {
            b.alias(stmt.results[0], (1.0 / b.expr(stmt.args[1]) * stmt.args[0]).value)
        }
        _ => b.push(stmt),
    });
}
