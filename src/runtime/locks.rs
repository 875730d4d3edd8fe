//! The locks of the support code, and how its threads wait.

use crate::ir::*;

/// There may be more threads than processors, so a thread that waits gives way.
fn give_way(b: &Builder) {
    b.call("sched_yield", &[] as &[Value], &[Type::I32]);
}

pub fn spin(b: &Builder, must_wait: impl Fn() -> Value) {
    b.repeat_while(
        &[],
        |_| must_wait(),
        |_| {
            give_way(b);
            Vec::new()
        },
    );
}

pub fn set_lock<'a>(b: &'a Builder<'a>, name: &'static str, is_held: bool) -> Expr<'a> {
    let lock = b.constant(Type::Ptr, Constant::Static(name, 8));
    b.expr(b.emit(Op::Exchange, &[lock, b.index(is_held.into())], &[Type::INDEX])[0])
}

/// Emits `body` under the lock for the support code's own lists, which is never held for long.
pub fn locked<T>(b: &Builder, body: impl FnOnce() -> T) -> T {
    /// Giving way costs more than waiting this many times.
    const PATIENCE: i64 = 64;
    let is_taken = || set_lock(b, "ferrozyme.lock", true).differs(0).value;
    b.repeat_while(
        &[b.index(0)],
        |_| is_taken(),
        |tries| {
            b.expr(tries[0]).greater(PATIENCE).then(|| give_way(b));
            vec![(b.expr(tries[0]) + 1).value]
        },
    );
    let result = body();
    set_lock(b, "ferrozyme.lock", false);
    result
}
