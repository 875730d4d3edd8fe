//! The derivatives of collective calls. Each is a sum of buffers over ranks, or a deal of blocks between them; and so is
//! its transpose, with sources and targets exchanged.

use super::abi::*;
use super::calls::Role;
use super::datatypes::{extent, floats, size};
use super::parts::*;
use super::steps::*;
use crate::ir::*;

// Where a sum goes. The transposes of the first two are each other.
const TO_ROOT: i64 = 1;
const FROM_ROOT: i64 = -1;
const TO_ALL: i64 = 0;
/// The reduction has no rule, and no rank's source has derivatives.
const NOWHERE: i64 = 2;

pub fn rank(comm: Expr) -> Expr {
    let [rank] = ask("MPI_Comm_rank", &[comm], Type::I32);
    rank
}

fn rank_count(comm: Expr) -> Expr {
    let [count] = ask("MPI_Comm_size", &[comm], Type::I32);
    count
}

/// Collects the parts of a call.
#[derive(Clone, Copy)]
struct Parts<'a> {
    head: Expr<'a>,
    comm: Expr<'a>,
}

impl<'a> Parts<'a> {
    /// The parts that `add` makes, or null if the datatype has no floats, as it then has none on any rank.
    fn collect(operands: Operands<'a>, own: View<'a>, add: impl FnOnce(Parts<'a>)) -> Expr<'a> {
        let (b, comm) = (own.pointer.builder, operands.get(Role::Comm));
        let head = slot(b, 8);
        head.store(null(b));
        own.refuse_bottom();
        let is_counted = floats(own.datatype, size(own.datatype), own.has_shadow()).greater(0);
        either(is_counted, || is_counted, || Step::HasFloats.get(&[own.datatype], Type::BOOL)).then(|| {
            let [is_inter] = ask("MPI_Comm_test_inter", &[comm], Type::I32);
            let message =
                "ferrozyme: derivatives cannot pass through a collective on an intercommunicator. Merge it first\n";
            stop_if(is_inter.differs(0), message);
            add(Parts { head, comm });
        });
        head.load(Type::Ptr)
    }

    fn add(self, view: View<'a>, is_source: Expr<'a>, peer: Expr<'a>, mask_length: Expr<'a>) -> Part<'a> {
        let part = view.part(self.comm, peer, wide(mask_length));
        part.set(IS_SOURCE, is_source.cast(Cast::ZeroExtend, Type::I32));
        part.set(MASK_LENGTH, mask_length);
        push_node(self.head, part.0);
        part
    }
}

pub fn describe_broadcast(operands: Operands) -> Expr {
    let (view, root) = (operands.view(0), operands.get(Role::Peer));
    Parts::collect(operands, view, |parts| {
        parts.add(view, rank(parts.comm).equals(root), root, root.like(0)).set_int(FLOW, FROM_ROOT);
    })
}

pub fn describe_reduction(operands: Operands) -> Expr {
    let (target, operation) = (operands.view(1), operands.get(Role::Operation));
    let (b, source) = (operation.builder, operands.view(0).or_in_place(|| target));
    Parts::collect(operands, source, |parts| {
        let (me, selects) = (rank(parts.comm), is_among(operation, &SELECTIONS));
        let is_served = selects | operation.equals(SUM);
        let message = "ferrozyme: derivatives pass through an MPI reduction that is not a sum, maximum or minimum. \
            Gather the values, and combine them in a loop\n";
        stop_if(!is_served & source.has_shadow(), message);
        let (root, flow) = operands.find(Role::Peer).map_or((me, TO_ALL), |root| (root, TO_ROOT));
        let [yes, no] = [true, false].map(|it| b.expr(b.bool(it)));
        me.equals(root).then(|| _ = parts.add(target, no, root, me.like(0)));
        let part = parts.add(source, yes, root, source.count.only_if(selects, 0));
        part.set(FLOW, me.like(flow).only_if(is_served, NOWHERE));
        selects.then(|| mark_winners(part, source, operation, me));
    })
}

/// Masks the elements that this rank does not supply to a maximum or minimum. Of equals, the lowest rank does.
fn mark_winners<'a>(part: Part<'a>, source: View<'a>, operation: Expr<'a>, me: Expr<'a>) {
    let (count, comm, stride, size) = (source.count, part.get(COMM), extent(source.datatype), size(source.datatype));
    let (result, winners) = (allocate(wide(count) * stride), allocate(wide(count) * 4));
    call("MPI_Allreduce", &[source.pointer, result, count, source.datatype, operation, comm]);
    each_below(count, |index| {
        let differs = call("memcmp", &[source.pointer.at(wide(index) * stride), result.at(wide(index) * stride), size]);
        int_at(winners, index).store(me.only_if(differs.equals(0), i64::from(i32::MAX)));
    });
    call("MPI_Allreduce", &[result.like(IN_PLACE), winners, count, me.like(INT), me.like(MIN), comm]);
    each_below(count, |index| {
        let has_won = int_at(winners, index).load(Type::I32).equals(me);
        part.0.at(wide(index) + SPARE).store(has_won.cast(Cast::ZeroExtend, Type::BYTE));
    });
    [result, winners].into_iter().for_each(free);
}

fn apply_mask<'a>(part: Part<'a>, wire: Expr<'a>) {
    let length = part.get(MASK_LENGTH);
    each_below(length, |index| {
        let (has_lost, bytes) =
            (part.0.at(wide(index) + SPARE).load(Type::BYTE).equals(0), part.wire_bytes() / wide(length));
        has_lost.then(|| wire.builder.clear(wire.at(wide(index) * bytes).value, bytes.value));
    });
}

/// Visits the parts that derivatives leave, or those that they enter, by `access`.
fn each_end<'a>(list: Expr<'a>, access: Access, visit: impl FnOnce(Part<'a>)) {
    let wants_source = matches!(access, Access::Read | Access::Add);
    each_part(list, |part| part.get(IS_SOURCE).equals(i64::from(wants_source)).then(|| visit(part)));
}

/// The first part says where the sum goes, and has the mask.
pub fn sum(list: Expr, out: Access, into: Access) {
    list.differs(0).then(|| {
        let (first, is_transposed) = (Part(list), out == Access::Take);
        let [count, root, comm, flow] = [FLOAT_COUNT, PEER, COMM, FLOW].map(|field| first.get(field));
        let [sent, received] = [(); 2].map(|()| zeros(first.wire_bytes()));
        each_end(list, out, |part| part.transfer(sent, out));
        if !is_transposed {
            apply_mask(first, sent);
        }
        let (flow, double, add) = (if is_transposed { -flow } else { flow }, count.like(DOUBLE), count.like(SUM));
        flow.equals(TO_ALL).then(|| _ = call("MPI_Allreduce", &[sent, received, count, double, add, comm]));
        flow.equals(TO_ROOT).then(|| _ = call("MPI_Reduce", &[sent, received, count, double, add, root, comm]));
        flow.equals(FROM_ROOT).then(|| {
            copy(received, sent, first.wire_bytes());
            call("MPI_Bcast", &[received, count, double, root, comm]);
        });
        if is_transposed {
            apply_mask(first, received);
        }
        each_end(list, into, |part| part.transfer(received, into));
        [sent, received].into_iter().for_each(free);
    });
}

/// What the source (0) or the target (1) has for `peer`.
fn block<'a>(operands: Operands<'a>, side: usize, peer: Expr<'a>) -> View<'a> {
    let (view, buffer) = (operands.view(side), operands.call.buffers()[side]);
    let entry = |array| int_at(array, peer).load(Type::I32);
    let (count, start) = match operands.call.roles[buffer.count] {
        _ if !buffer.is_spread => return view,
        Role::Counts => (entry(view.count), wide(entry(operands.args[buffer.count + 1]))),
        _ => (view.count, wide(view.count) * wide(peer)),
    };
    let offset = start * extent(view.datatype);
    View { pointer: view.pointer.at(offset), shadow: view.shadow.at(offset), count, ..view }
}

/// Gathers, scatters and their like: a part for each block that this rank sends or receives.
pub fn describe_blocks<'a>(operands: Operands<'a>) -> Expr<'a> {
    let (buffers, comm) = (operands.call.buffers(), operands.get(Role::Comm));
    let (b, me, root) = (comm.builder, rank(comm), operands.find(Role::Peer));
    // The side that every rank has. In place, it is this rank's block of the other.
    let own = usize::from(!buffers[1].is_spread);
    let view = |side: usize, peer: Expr<'a>| match buffers[side].is_spread {
        _ if side != own => block(operands, side, peer),
        true => {
            View::either(operands.view(own).is_in_place(), || block(operands, 1, peer), || block(operands, own, peer))
        }
        false => operands.view(own).or_in_place(|| block(operands, 1 - own, me)),
    };
    Parts::collect(operands, view(own, me), |parts| {
        each_below(rank_count(comm), |peer| {
            for side in [0, 1] {
                let takes_part = root.map_or(me.equals(me), |root| root.equals(if side == own { peer } else { me }));
                takes_part.then(|| _ = parts.add(view(side, peer), b.expr(b.bool(side == 0)), peer, me.like(0)));
            }
        });
    })
}

pub fn deal(list: Expr, out: Access, into: Access) {
    list.differs(0).then(|| {
        let (b, comm) = (list.builder, Part(list).get(COMM));
        let [sent, received] = [out, into].map(|access| {
            let ([counts, starts], total) = ([(); 2].map(|()| zeros(wide(rank_count(comm)) * 4)), slot(b, 8));
            total.store(b.expr(b.index(0)));
            each_end(list, access, |part| {
                let start = total.load(Type::INDEX);
                stop_if(start.greater(i64::from(i32::MAX)), TOO_LONG);
                int_at(counts, part.get(PEER)).store(part.get(FLOAT_COUNT));
                int_at(starts, part.get(PEER)).store(start.resize(Type::I32));
                total.store(start + wide(part.get(FLOAT_COUNT)));
            });
            [allocate(total.load(Type::INDEX) * 8), counts, starts]
        });
        let transfer = |[wire, _, starts]: [Expr; 3], access| {
            each_end(list, access, |part| {
                part.transfer(wire.at(wide(int_at(starts, part.get(PEER)).load(Type::I32)) * 8), access);
            });
        };
        transfer(sent, out);
        let double = [comm.like(DOUBLE)];
        call("MPI_Alltoallv", &[&sent[..], &double, &received, &double, &[comm]].concat());
        transfer(received, into);
        sent.into_iter().chain(received).for_each(free);
    });
}
