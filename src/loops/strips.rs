//! Cuts the range of a loop into strips.

use crate::ir::*;

/// One strip: its first iteration, and how many it has.
#[derive(Clone, Copy)]
pub struct Strip<'a> {
    pub first: Expr<'a>,
    pub length: Value,
}

/// Emits a loop over strips of the range of `stmt`, which carries what that does. Returns the results for `stmt`.
pub fn in_strips<'a>(
    b: &'a Builder<'a>,
    stmt: &Stmt,
    longest: impl Operand + Copy,
    body: impl FnOnce(Strip<'a>, &[Value]) -> Vec<Value>,
) -> Vec<Value> {
    let trips = b.expr(stmt.args[0]);
    let ends = b.repeat_once_at_least(((trips - 1) / longest + 1).value, &stmt.args[1..], |number, carried| {
        let first = b.expr(number) * longest;
        body(Strip { first, length: (trips - first).min(longest).value }, carried)
    });
    [vec![trips.value], ends].concat()
}

impl Strip<'_> {
    /// Makes `body` that of a loop over the strip. Its values keep their names, and so what is known of them.
    pub fn run(self, mut body: Region, carried: &[Value]) -> Vec<Value> {
        let b = self.first.builder;
        let (counter, own) = (body.params[0], b.fresh(Type::INDEX));
        body.params[0] = own;
        let region = b.region(Nest::Loop, body.params, || {
            b.alias(counter, (self.first + own).value);
            body.body.into_iter().for_each(|stmt| b.push(stmt));
            body.yields
        });
        b.close_loop(Op::For, self.length, carried, region).split_off(1)
    }
}
