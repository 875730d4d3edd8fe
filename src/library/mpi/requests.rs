//! Remembers the requests that a hook call starts. A receive that started elsewhere would write its buffer unseen, and
//! take no derivatives.

use super::abi::{BYTE, STATUS_SOURCE};
use super::messages::{STARTED, extract, list};
use super::steps::*;
use crate::ir::*;

/// The field of a node, after the pointer to the next.
const HANDLE: i64 = 8;

pub fn remember(request: Expr) {
    let node = allocate(wide(request).like(HANDLE + 4));
    node.at(HANDLE).store(request);
    push_node(list(request.builder, STARTED), node);
}

/// Forgets a request that has completed with `status`, or stops the program if it was a receive that we did not start.
pub fn retire<'a>(request: Expr<'a>, status: Expr<'a>) {
    const MESSAGE: &str = "ferrozyme: a receive was completed in differentiated code. Start it there too\n";
    let (b, is_found) = (request.builder, slot(request.builder, 1));
    is_found.store(b.expr(b.bool(false)));
    // Sends that finish at once share one handle.
    let is_first = |node: Expr<'a>| !is_found.load(Type::BOOL) & node.at(HANDLE).load(Type::I32).equals(request);
    extract(list(b, STARTED), is_first, |node| {
        is_found.store(b.expr(b.bool(true)));
        free(node);
    });
    (!is_found.load(Type::BOOL) & !status.at(STATUS_SOURCE).load(Type::I32).less(0)).then(|| {
        let [bytes] = ask("MPI_Get_elements_x", &[status, request.like(BYTE)], Type::INDEX);
        stop_if(bytes.greater(0), MESSAGE);
    });
}

pub fn forget_all<'a>(b: &'a Builder<'a>) {
    extract(list(b, STARTED), |node| node.equals(node), free);
}
