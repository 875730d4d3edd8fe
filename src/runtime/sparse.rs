//! Hidden shadows for memory of unknown extent: a hash table of zeroed pages, made as addresses are first touched.

use super::Caller;
use crate::ir::*;
use crate::library::fortran::checks::data_bytes;

const BUCKETS: i64 = 1 << 10;
pub const TABLE_BYTES: i64 = BUCKETS * 8;

// The fields of a page, after the pointer to the next in its bucket.
const KEY: i64 = 8;
const DATA: i64 = 16;

pub fn shadow<'a>(caller: Caller<'a>, args: &[Expr<'a>]) -> Vec<Value> {
    let address = args[1].cast(Cast::Bits, Type::INDEX);
    // The slack takes a misaligned scalar that starts at the end of the page.
    let page = find(caller, args[0], address / PAGE_BYTES, || address.like(PAGE_BYTES + 16));
    vec![page.at(address & (PAGE_BYTES - 1)).value]
}

/// A whole array is one page, under a negative key.
pub fn shadow_of_array<'a>(caller: Caller<'a>, args: &[Expr<'a>]) -> Vec<Value> {
    vec![find(caller, args[0], -(args[1].load(Type::INDEX) / 8), || data_bytes(args[1])).value]
}

/// The data of the page with that key, which is made if there is none.
pub fn find<'a>(caller: Caller<'a>, table: Expr<'a>, key: Expr<'a>, size: impl FnOnce() -> Expr<'a>) -> Expr<'a> {
    let (b, bucket) = (table.builder, table.at(((key + key / BUCKETS) & (BUCKETS - 1)) * 8));
    let is_other = |page: &[Value]| {
        let check = || vec![table.like(page[0]).at(KEY).load(Type::INDEX).differs(key).value];
        b.either(table.like(page[0]).differs(0).value, check, || vec![b.bool(false)])[0]
    };
    let found = b.repeat_while(&[bucket.load(Type::Ptr).value], is_other, |page| vec![b.load(Type::Ptr, page[0])])[0];
    let create = || {
        let bytes = size() + DATA;
        let page = caller.allocate(bytes);
        b.clear(page.value, bytes.value);
        page.at(KEY).store(key);
        push_node(bucket, page);
        vec![page.value]
    };
    let page = b.either(table.like(found).equals(0).value, create, || vec![found])[0];
    table.like(page).at(DATA)
}
