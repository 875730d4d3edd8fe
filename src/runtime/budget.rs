//! How much memory a hook call may take for its tape and its snapshots, which get half each.

use super::Caller;
use super::arena::BUDGET;
use crate::ir::*;

pub const MEBIBYTE: i64 = 1 << 20;
/// A smaller tape does not ask the system.
const SMALL_BYTES: i64 = 8 * MEBIBYTE;

// Linux's numbers.
const SC_PAGESIZE: i128 = 30;
const SC_PHYS_PAGES: i128 = 85;
const RLIMIT_DATA: i128 = 2;
const RLIMIT_AS: i128 = 9;
const PATH_BYTES: i64 = 1024;

/// It is huge until the budget is known.
pub fn share(root: Caller) -> Expr {
    (root.number(BUDGET) / 2).only_if(root.number(BUDGET).differs(0), i64::MAX / 4)
}

/// The odd byte tells a budget of nothing from none.
pub fn set<'a>(caller: Caller<'a>, args: &[Expr<'a>]) -> Vec<Value> {
    let message = "ferrozyme: the budget must be a whole number of mebibytes, and not negative\n";
    args[0].less(0).then(|| args[0].builder.stop(message, &[]));
    caller.arena.at(BUDGET).store(args[0].resize(Type::INDEX) * MEBIBYTE + 1);
    Vec::new()
}

/// Finds the budget, if a tape of `used` bytes may need it.
pub fn find<'a>(caller: Caller<'a>, used: Expr<'a>) {
    let b = caller.arena.builder;
    let is_unset = || caller.number(BUDGET).equals(0);
    is_unset().then(|| {
        let setting = b.call("getenv", &[text(b, "FERROZYME_BUDGET")], &[Type::Ptr])[0];
        setting.differs(0).then(|| {
            let end = b.expr(b.allocate(Storage::Stack, b.index(8)));
            let number = b.call("strtol", &[setting.value, end.value, b.int(Type::I32, 10)], &[Type::INDEX])[0];
            let is_whole = end.load(Type::Ptr).load(Type::BYTE).equals(0);
            set(caller, &[number.min(i64::from(i32::MAX)).max(-1).resize(Type::I32).only_if(is_whole, -1)]);
        });
    });
    (is_unset() & used.greater(SMALL_BYTES)).then(|| caller.arena.at(BUDGET).store(allowance(b) / 2));
}

fn text(b: &Builder, text: &'static str) -> Value {
    b.constant(Type::Ptr, Constant::Text(text))
}

/// The memory that the process may use: the least of the machine's, its resource limits, and its control groups'.
fn allowance<'a>(b: &'a Builder<'a>) -> Expr<'a> {
    let [least, number, group, path] =
        [8, 16, PATH_BYTES, 2 * PATH_BYTES].map(|it| b.expr(b.allocate(Storage::Stack, b.index(it))));
    let configured = |name| b.call("sysconf", &[b.int(Type::I32, name)], &[Type::INDEX])[0];
    least.store(configured(SC_PAGESIZE) * configured(SC_PHYS_PAGES));
    let consider = || {
        let limit = number.load(Type::INDEX);
        limit.greater(0).then(|| least.store(least.load(Type::INDEX).min(limit)));
    };
    for resource in [RLIMIT_DATA, RLIMIT_AS] {
        b.call("getrlimit", &[b.int(Type::I32, resource), number.value], &[Type::I32])[0].equals(0).then(consider);
    }
    let scan = |path: Value, format: &'static str, target: Expr, found: &dyn Fn()| {
        let file = b.call("fopen", &[path, text(b, "r")], &[Type::Ptr])[0];
        file.differs(0).then(|| {
            b.call("fscanf", &[file.value, text(b, format), target.value], &[Type::I32])[0].equals(1).then(found);
            b.call("fclose", &[file.value], &[Type::I32]);
        });
    };
    scan(text(b, "/sys/fs/cgroup/memory/memory.limit_in_bytes"), "%ld", number, &consider);
    // A batch system puts its limit on some group above the process's own.
    scan(text(b, "/proc/self/cgroup"), "0::%1023s", group, &|| {
        b.repeat_while(
            &[group.value],
            |slash| b.expr(slash[0]).differs(0).value,
            |_| {
                b.call("sprintf", &[path.value, text(b, "/sys/fs/cgroup%s/memory.max"), group.value], &[Type::I32]);
                scan(path.value, "%ld", number, &consider);
                let slash = b.call("strrchr", &[group.value, b.int(Type::I32, b'/'.into())], &[Type::Ptr])[0];
                slash.differs(0).then(|| slash.store(b.expr(b.zero(Type::BYTE))));
                vec![slash.value]
            },
        );
    });
    least.load(Type::INDEX)
}
