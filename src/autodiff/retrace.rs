//! The second half of split forward mode: a program's linear statements in their own order, fed from the tape.

use super::sweeps::{Second, linear};
use crate::ir::*;
use crate::tape::Replay;

/// Emits the linear statements of `region`, and returns its linear yields.
pub fn retrace(second: Second, replay: &mut Replay, region: &Region) -> Vec<Value> {
    let b = second.b;
    for stmt in region.body.iter().filter(|_| !region.halts()) {
        b.imitate(stmt);
        let (tangents, results) = (linear(b, &stmt.args), linear(b, &stmt.results));
        match stmt.op {
            Op::If | Op::For | Op::While | Op::Call(_) if !replay.mirrors(stmt) => {}
            Op::If => {
                let args = vec![replay.primal(stmt.args[0])];
                let regions = stmt.regions.iter().map(|side| b.branch(|| retrace(second, replay, side))).collect();
                b.push(Stmt { args, results, regions, ..stmt.shell() });
            }
            Op::For | Op::While => {
                let (body, pending) = (&stmt.regions[0], replay.open_loop(stmt, &[]));
                let region = b.region(Nest::Loop, [pending.params.clone(), linear(b, &body.params)].concat(), || {
                    replay.enter_loop(stmt, &pending);
                    let yields = retrace(second, replay, body);
                    replay.leave_loop();
                    [vec![b.bool(true)], yields].concat()
                });
                let ends = b.close_loop(Op::For, pending.trips, &tangents, region);
                results.into_iter().zip(&ends[1..]).for_each(|(result, &end)| b.alias(result, end));
            }
            Op::Call(_) | Op::Rule(_) => {
                let (op, known) = second.callee(replay, stmt);
                b.push(b.stmt(op, &[known, tangents].concat(), &results));
            }
            op if op.synchronises() => replay.synchronise(stmt),
            _ if stmt.is_linear(b) => {
                let args = stmt.args.iter().map(|&arg| if b.is_linear(arg) { arg } else { replay.primal(arg) });
                b.push(Stmt { args: args.collect(), ..stmt.clone() });
            }
            _ => {}
        }
    }
    linear(b, &region.yields)
}

/// Expands the linear maps that run forwards, which find primal memory as it is.
pub fn apply_maps(b: &Builder, stmt: Stmt) {
    let results = match stmt.op {
        Op::Snapshot => vec![stmt.args[0]],
        Op::Linear(map) => {
            let (inputs, known): (Vec<Value>, Vec<Value>) = stmt.args.iter().partition(|&&arg| b.is_linear(arg));
            LinearMap::expand(map.apply, b, &known, &inputs)
        }
        _ => return b.push(stmt),
    };
    stmt.results.iter().zip(results).for_each(|(&name, value)| b.alias(name, value));
}
