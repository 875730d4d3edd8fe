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
    /// Emits the strip's iterations of `body`. `finish` gets the counter within the strip, and any further yields.
    pub fn run(self, body: &Region, carried: &[Value], finish: impl FnOnce(Value, Vec<Value>)) -> Vec<Value> {
        let b = self.first.builder;
        b.repeat_once_at_least(self.length, carried, |counter, carried| {
            let params = [&[(self.first + counter).value], carried].concat();
            let mut next = b.inline(body, &mut body.params.iter().copied().zip(params).collect()).split_off(1);
            finish(counter, next.split_off(carried.len()));
            next
        })
    }
}
