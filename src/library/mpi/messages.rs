//! Carries the derivatives of messages between two ranks.
//!
//! They go on the same communicator, as making another takes all its ranks, with the tag mirrored into the upper half
//! of the range. They are sent from a copy and never waited for until the hook call ends. So a rank only waits for
//! what its peer has reached, or in reverse has come back to, and no order of calls can deadlock.

use super::abi::*;
use super::calls::{Kind, Role};
use super::parts::*;
use super::steps::*;
use crate::ir::*;

// The lists of a hook call.
const OUTBOX: i64 = 0;
pub const EXPECTED: i64 = 8;
pub const STARTED: i64 = 16;

// The fields of a letter, after the pointer to the next: a message that is on its way, or that has been set aside.
const HANDLE: i64 = 8;
const ENVELOPE: i64 = 12;
const DATA: i64 = 24;

/// The address of the first pointer of a list.
pub fn list<'a>(b: &'a Builder<'a>, which: i64) -> Expr<'a> {
    b.expr(b.emit(Op::Runtime(Routine::Mailbox), &[], &[Type::Ptr])[0]).at(which)
}

/// Derivatives that a wildcard has come across. They may belong to another tape, so the list outlives the hook call.
fn stash<'a>(b: &'a Builder<'a>) -> Expr<'a> {
    b.expr(b.constant(Type::Ptr, Constant::Static("ferrozyme.mpi.stash", 8)))
}

/// The tag of the derivatives of a message, and the other way round.
fn mirror(tag: Expr) -> Expr {
    let [highest, _] = ask("MPI_Comm_get_attr", &[tag.like(COMM_WORLD), tag.like(TAG_UB)], Type::Ptr);
    highest.load(Type::I32) - tag
}

pub fn is_derivative(tag: Expr) -> Expr {
    !tag.less(mirror(tag.max(0)))
}

/// The part of a send or a receive, or null if it has no floats.
pub fn describe(operands: Operands) -> Expr {
    let (view, peer, b) = (operands.view(0), operands.get(Role::Peer), operands.args[0].builder);
    let create = || {
        let part = view.part(operands.get(Role::Comm), peer, b.expr(b.index(0)));
        part.set(TAG, operands.get(Role::Tag));
        let is_empty = part.get(FLOAT_COUNT).equals(0);
        is_empty.then(|| free(part.0));
        part.0.only_if(!is_empty, 0)
    };
    either(peer.differs(PROC_NULL), create, || null(b))
}

pub fn send(operands: Operands) -> Expr {
    let [pointer, count, datatype, peer, tag, comm] = std::array::from_fn(|index| operands.args[index]);
    let message = "ferrozyme: MPI tags above half of MPI_TAG_UB carry derivatives. Use a smaller tag\n";
    stop_if(is_derivative(tag), message);
    if operands.call.kind == Kind::Send {
        return operands.call(&[]);
    }
    let view = View { pointer, shadow: pointer, table: null(tag.builder), count, datatype };
    Step::Post.run(&[view.pack(DATA), view.bytes().resize(Type::I32), tag.like(PACKED), peer, tag, comm]);
    tag.like(0)
}

/// Sends the derivatives of a list of parts, last to first.
pub fn mail(part: Part, access: Access) {
    part.0.differs(0).then(|| {
        Step::Mail(access).run(&[part.get(NEXT)]);
        let (letter, count) = (allocate(part.wire_bytes() + DATA), part.get(FLOAT_COUNT));
        part.transfer(letter.at(DATA), access);
        Step::Post.run(&[letter, count, count.like(DOUBLE), part.get(PEER), mirror(part.get(TAG)), part.get(COMM)]);
    });
}

/// Starts a letter on its way, and frees those that have gone.
pub fn post([letter, count, datatype, peer, tag, comm]: [Expr; 6]) {
    let (b, outbox) = (letter.builder, list(letter.builder, OUTBOX));
    call("MPI_Isend", &[letter.at(DATA), count, datatype, peer, tag, comm, letter.at(HANDLE)]);
    push_node(outbox, letter);
    let has_gone = |letter: Expr| {
        let flag = slot(b, 4);
        call("MPI_Test", &[letter.at(HANDLE), flag, null(b).like(STATUS_IGNORE)]);
        b.expr(flag.load(Type::I32).differs(0).value)
    };
    extract(outbox, has_gone, free);
}

pub fn flush<'a>(b: &'a Builder<'a>) {
    let outbox = list(b, OUTBOX);
    each_node(outbox.load(Type::Ptr), |letter| {
        call("MPI_Wait", &[letter.at(HANDLE), letter.like(STATUS_IGNORE)]);
        free(letter);
    });
    outbox.store(null(b));
}

/// Receives the derivatives of a list of parts, first to last.
pub fn fetch(parts: Expr, access: Access) {
    let (b, ignored) = (parts.builder, parts.like(STATUS_IGNORE));
    // The first sweep is over, and the senders to a receive that it left open would wait for ever.
    if access == Access::Add {
        super::receives::require_none(b);
    }
    each_part(parts, |part| {
        let (wire, count) = (allocate(part.wire_bytes()), part.get(FLOAT_COUNT));
        let [peer, tag, comm] = [part.get(PEER), mirror(part.get(TAG)), part.get(COMM)];
        let oldest = slot(b, 8);
        oldest.store(null(b));
        each_node(stash(b).load(Type::Ptr), |letter| {
            let has = |index: i64, value| letter.at(ENVELOPE + 4 * index).load(Type::I32).equals(value);
            (has(0, peer) & has(1, tag) & has(2, comm)).then(|| oldest.store(letter));
        });
        let letter = oldest.load(Type::Ptr);
        let from_stash = || {
            let error = call("MPI_Mrecv", &[wire, count, count.like(DOUBLE), letter.at(HANDLE), ignored]);
            extract(stash(b), |it| it.equals(letter), free);
            error
        };
        either(letter.differs(0), from_stash, || {
            call("MPI_Recv", &[wire, count, count.like(DOUBLE), peer, tag, comm, ignored])
        });
        part.transfer(wire, access);
        free(wire);
    });
}

/// Takes derivatives that have arrived out of the way of wildcards.
pub fn set_aside(envelope @ [source, tag, comm]: [Expr; 3]) {
    let letter = allocate(wide(tag).like(DATA));
    call("MPI_Mprobe", &[source, tag, comm, letter.at(HANDLE), letter.like(STATUS_IGNORE)]);
    envelope.into_iter().zip(0..).for_each(|(value, index)| letter.at(ENVELOPE + 4 * index).store(value));
    push_node(stash(tag.builder), letter);
}

/// Unlinks the nodes that pass a test from the list whose first pointer is at `head`, and hands each to `take`.
pub fn extract<'a>(head: Expr<'a>, test: impl FnOnce(Expr<'a>) -> Expr<'a>, take: impl FnOnce(Expr<'a>)) {
    let next = |link: &[Value]| {
        let link = head.like(link[0]);
        let node = link.load(Type::Ptr);
        let unlink = || {
            link.store(node.load(Type::Ptr));
            take(node);
            link
        };
        vec![either(test(node), unlink, || node).value]
    };
    head.builder.repeat_while(&[head.value], |link| head.like(link[0]).load(Type::Ptr).differs(0).value, next);
}
