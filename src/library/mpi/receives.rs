//! Follows each receive until it is known which message it got.
//!
//! The parts of unfinished receives wait in a list, newest first. Messages with one envelope are matched in the order in
//! which their receives started, and their derivatives must keep that order, however the program waits for them.

use super::abi::*;
use super::calls::Role;
use super::messages::{self, EXPECTED, extract, is_derivative, list, set_aside};
use super::parts::*;
use super::steps::*;
use crate::ir::*;

/// Stands for the request of the call that is about to run.
const CURRENT: i64 = 0;

fn expected<'a>(b: &'a Builder<'a>) -> Expr<'a> {
    list(b, EXPECTED).load(Type::Ptr)
}

fn field_of<'a>(status: Expr<'a>, offset: i64) -> Expr<'a> {
    status.at(offset).load(Type::I32)
}

/// The caller's status, or `own` if it ignores that.
fn status_or<'a>(given: Expr<'a>, own: Expr<'a>) -> Expr<'a> {
    own.only_if(given.equals(STATUS_IGNORE), given)
}

pub fn describe(operands: Operands) -> Expr {
    let part = messages::describe(operands);
    part.differs(0).then(|| push_node(list(part.builder, EXPECTED), part));
    null(part.builder)
}

/// Visits the parts of the receive that is about to start.
pub fn each_current<'a>(b: &'a Builder<'a>, visit: impl FnOnce(Part<'a>)) {
    each_part(expected(b), |part| part.get(REQUEST).equals(CURRENT).then(|| visit(part)));
}

pub fn require_none<'a>(b: &'a Builder<'a>) {
    let message = "ferrozyme: a receive of floats was started in differentiated code. Wait for it there too\n";
    stop_if(expected(b).differs(0), message);
}

/// Whether a message of the program's own has arrived. It is then described in `status`.
pub fn peek([source, tag, comm, status]: [Expr; 4]) -> Expr {
    let flag = slot(tag.builder, 4);
    until(tag.builder, || {
        call("MPI_Iprobe", &[source, tag, comm, flag, status]);
        let found = [field_of(status, STATUS_SOURCE), field_of(status, STATUS_TAG), comm];
        let is_ours = either(flag.load(Type::I32).differs(0), || is_derivative(found[1]), || tag.differs(tag));
        is_ours.then(|| set_aside(found));
        !is_ours
    });
    flag.load(Type::I32)
}

fn peek_for<'a>(operands: Operands<'a>, status: Expr<'a>) -> Expr<'a> {
    let [source, tag, comm] = [Role::Peer, Role::Tag, Role::Comm].map(|role| operands.get(role));
    Step::Peek.get(&[source, tag, comm, status], Type::I32)
}

pub fn probe(operands: Operands) -> Expr {
    let b = operands.args[0].builder;
    let status = status_or(operands.get(Role::Status), slot(b, STATUS_BYTES));
    match operands.find(Role::Flag) {
        Some(flag) => flag.store(peek_for(operands, status)),
        None => until(b, || peek_for(operands, status).differs(0)),
    }
    int(b, 0)
}

pub fn receive(operands: Operands) -> Expr {
    let (b, source, tag) = (operands.args[0].builder, operands.get(Role::Peer), operands.get(Role::Tag));
    let status = status_or(operands.get(Role::Status), slot(b, STATUS_BYTES));
    let receive = |source, tag| operands.call(&[(Role::Peer, source), (Role::Tag, tag), (Role::Status, status)]);
    let look_first = || {
        until(b, || peek_for(operands, status).differs(0));
        receive(field_of(status, STATUS_SOURCE), field_of(status, STATUS_TAG))
    };
    let error = either(tag.equals(ANY_TAG) & source.differs(PROC_NULL), look_first, || receive(source, tag));
    Step::Arrive.run(&[int(b, CURRENT), status]);
    error
}

/// A receive of any tag cannot be kept from derivatives once it has started. From one source, it meets the program's
/// message first, unless the tangents of an earlier one are in the way.
pub fn expect(operands: Operands, is_forward: bool) -> Expr {
    const MESSAGE: &str = "ferrozyme: this MPI_Irecv with MPI_ANY_TAG could match a message of derivatives. Give it a \
        tag, or use MPI_Recv\n";
    let [source, tag, comm, request] = [Role::Peer, Role::Tag, Role::Comm, Role::Requests].map(|it| operands.get(it));
    let (b, takes_any) = (tag.builder, tag.equals(ANY_TAG) & source.differs(PROC_NULL));
    stop_if(takes_any & source.equals(ANY_SOURCE), MESSAGE);
    let error = operands.call(&[]);
    each_part(expected(b), |part| {
        let is_current = part.get(REQUEST).equals(CURRENT);
        is_current.then(|| part.set(REQUEST, request.load(Type::I32)));
        if is_forward {
            let may_share_source = part.get(PEER).equals(source) | part.get(PEER).equals(ANY_SOURCE);
            stop_if(takes_any & !is_current & may_share_source & part.get(COMM).equals(comm), MESSAGE);
        }
    });
    error
}

/// Any call of the wait and test families.
pub fn complete(operands: Operands) -> Expr {
    let (b, requests) = (operands.args[0].builder, operands.get(Role::Requests));
    let count = operands.find(Role::Count).unwrap_or(int(b, 1)).max(0);
    let before = allocate(wide(count) * (4 + STATUS_BYTES) + STATUS_BYTES);
    copy(before, requests, wide(count) * 4);
    let role = if operands.find(Role::Status).is_some() { Role::Status } else { Role::Statuses };
    let statuses = status_or(operands.get(role), int_at(before, count));
    // Only a receive sets the source.
    each_below(if role == Role::Status { int(b, 1) } else { count }, |index| {
        statuses.at(wide(index) * STATUS_BYTES + STATUS_SOURCE).store(int(b, ANY_SOURCE));
    });
    let error = operands.call(&[(role, statuses)]);

    let indices = operands.find(Role::Index).or(operands.find(Role::Indices));
    let reported = operands.find(Role::Completed).map(|it| it.load(Type::I32));
    each_below(reported.or(indices.map(|_| int(b, 1))).unwrap_or(count), |position| {
        let index = indices.map_or(position, |it| int_at(it, position).load(Type::I32));
        (!index.less(0)).then(|| {
            let [old, new] = [before, requests].map(|it| int_at(it, index).load(Type::I32));
            old.differs(new).then(|| {
                let status = statuses.at(wide(position) * STATUS_BYTES);
                super::requests::retire(old, status);
                Step::Arrive.run(&[old, status]);
            });
        });
    });
    free(before);
    error
}

/// Notes what the receive with this request got, and that its derivatives are due.
pub fn arrive([request, status]: [Expr; 2]) {
    each_part(expected(request.builder), |part| {
        part.get(REQUEST).equals(request).then(|| {
            let [bytes] = ask("MPI_Get_elements_x", &[status, request.like(BYTE)], Type::INDEX);
            part.measure(bytes);
            part.set(PEER, field_of(status, STATUS_SOURCE));
            part.set(TAG, field_of(status, STATUS_TAG));
            part.set_int(IS_DUE, 1);
        });
    });
}

/// Takes out the parts that are due, with the earlier ones that could have had their messages. Returns them, oldest first.
pub fn settle<'a>(b: &'a Builder<'a>) -> Expr<'a> {
    each_part(expected(b), |part| {
        part.get(IS_DUE).differs(0).then(|| each_part(part.get(NEXT), |earlier| catch_up(earlier, part)));
    });
    let due = slot(b, 8);
    due.store(null(b));
    let take = |node| {
        let is_empty = Part(node).get(FLOAT_COUNT).equals(0);
        (!is_empty).then(|| push_node(due, node));
        is_empty.then(|| free(node));
    };
    extract(list(b, EXPECTED), |node| Part(node).get(IS_DUE).differs(0), take);
    due.load(Type::Ptr)
}

/// An earlier receive that could have taken the message of `later` has been matched already, so it is safe to wait for.
fn catch_up<'a>(earlier: Part<'a>, later: Part<'a>) {
    let b = earlier.0.builder;
    let admits = |field, any: i64| earlier.get(field).equals(later.get(field)) | earlier.get(field).equals(any);
    let is_open = earlier.get(IS_DUE).equals(0) & earlier.get(COMM).equals(later.get(COMM));
    (is_open & admits(PEER, ANY_SOURCE) & admits(TAG, ANY_TAG)).then(|| {
        let (request, flag, status) = (earlier.get(REQUEST), slot(b, 4), slot(b, STATUS_BYTES));
        until(b, || {
            call("MPI_Request_get_status", &[request, flag, status]);
            flag.load(Type::I32).differs(0)
        });
        Step::Arrive.run(&[request, status]);
    });
}
