//! The table of MPI's calls.

use super::abi;
use crate::error::Problem;
use crate::ir::*;
use crate::library::is_listed;

/// What an operand is for.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Role {
    /// A buffer that is sent, and one that is received. Those that follow it, up to the next, describe it.
    Source,
    Target,
    Count,
    /// An array with an entry for each rank.
    Counts,
    Displacements,
    Datatype,
    /// The other end, or the root.
    Peer,
    Tag,
    Operation,
    Comm,
    Requests,
    Status,
    Statuses,
    Flag,
    /// Which request has completed; or how many have, and which.
    Index,
    Completed,
    Indices,
    /// A datatype or communicator that is freed.
    Handle,
}

use Role::*;

impl Role {
    /// Whether C passes it by value.
    pub fn is_scalar(self) -> bool {
        matches!(self, Count | Datatype | Peer | Tag | Operation | Comm)
    }

    pub fn is_written(self) -> bool {
        !self.is_scalar() && !matches!(self, Source | Counts | Displacements)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Kind {
    Send,
    /// Sends a copy, so that the buffer can be received into at once.
    SendCopy,
    Receive,
    /// Starts a receive.
    Expect,
    /// Waits for requests, or tests them.
    Complete,
    Probe,
    Broadcast,
    Reduce,
    /// Moves blocks between ranks.
    Deal,
    Free,
}

#[derive(PartialEq, Eq, Hash)]
pub struct Call {
    pub name: &'static str,
    pub kind: Kind,
    pub roles: &'static [Role],
}

const SEND: &[Role] = &[Source, Count, Datatype, Peer, Tag, Comm];
const START_SEND: &[Role] = &[Source, Count, Datatype, Peer, Tag, Comm, Requests];
const ROOTED: &[Role] = &[Source, Count, Datatype, Target, Count, Datatype, Peer, Comm];
const UNROOTED: &[Role] = &[Source, Count, Datatype, Target, Count, Datatype, Comm];

const fn call(name: &'static str, kind: Kind, roles: &'static [Role]) -> Call {
    Call { name, kind, roles }
}

#[rustfmt::skip]
const CALLS: &[Call] = &[
    call("MPI_Send", Kind::Send, SEND),
    call("MPI_Ssend", Kind::Send, SEND),
    call("MPI_Bsend", Kind::Send, SEND),
    call("MPI_Rsend", Kind::Send, SEND),
    call("MPI_Isend", Kind::Send, START_SEND),
    call("MPI_Issend", Kind::Send, START_SEND),
    call("MPI_Ibsend", Kind::Send, START_SEND),
    call("MPI_Irsend", Kind::Send, START_SEND),
    call("MPI_Recv", Kind::Receive, &[Target, Count, Datatype, Peer, Tag, Comm, Status]),
    call("MPI_Irecv", Kind::Expect, &[Target, Count, Datatype, Peer, Tag, Comm, Requests]),
    // Lifting splits these two into a send and a receive.
    call("MPI_Sendrecv", Kind::Send, &[Source, Count, Datatype, Peer, Tag, Target, Count, Datatype, Peer, Tag, Comm, Status]),
    call("MPI_Sendrecv_replace", Kind::Send, &[Target, Count, Datatype, Peer, Tag, Peer, Tag, Comm, Status]),
    call("MPI_Wait", Kind::Complete, &[Requests, Status]),
    call("MPI_Waitall", Kind::Complete, &[Count, Requests, Statuses]),
    call("MPI_Waitany", Kind::Complete, &[Count, Requests, Index, Status]),
    call("MPI_Waitsome", Kind::Complete, &[Count, Requests, Completed, Indices, Statuses]),
    call("MPI_Test", Kind::Complete, &[Requests, Flag, Status]),
    call("MPI_Testall", Kind::Complete, &[Count, Requests, Flag, Statuses]),
    call("MPI_Testany", Kind::Complete, &[Count, Requests, Index, Flag, Status]),
    call("MPI_Testsome", Kind::Complete, &[Count, Requests, Completed, Indices, Statuses]),
    call("MPI_Probe", Kind::Probe, &[Peer, Tag, Comm, Status]),
    call("MPI_Iprobe", Kind::Probe, &[Peer, Tag, Comm, Flag, Status]),
    call("MPI_Bcast", Kind::Broadcast, &[Target, Count, Datatype, Peer, Comm]),
    call("MPI_Reduce", Kind::Reduce, &[Source, Target, Count, Datatype, Operation, Peer, Comm]),
    call("MPI_Allreduce", Kind::Reduce, &[Source, Target, Count, Datatype, Operation, Comm]),
    call("MPI_Gather", Kind::Deal, ROOTED),
    call("MPI_Gatherv", Kind::Deal, &[Source, Count, Datatype, Target, Counts, Displacements, Datatype, Peer, Comm]),
    call("MPI_Scatter", Kind::Deal, ROOTED),
    call("MPI_Scatterv", Kind::Deal, &[Source, Counts, Displacements, Datatype, Target, Count, Datatype, Peer, Comm]),
    call("MPI_Allgather", Kind::Deal, UNROOTED),
    call("MPI_Allgatherv", Kind::Deal, &[Source, Count, Datatype, Target, Counts, Displacements, Datatype, Comm]),
    call("MPI_Alltoall", Kind::Deal, UNROOTED),
    call("MPI_Alltoallv", Kind::Deal, &[Source, Counts, Displacements, Datatype, Target, Counts, Displacements, Datatype, Comm]),
    call("MPI_Type_free", Kind::Free, &[Handle]),
    call("MPI_Comm_free", Kind::Free, &[Handle]),
];

use Reach::{Nothing, Pointee};

/// Calls that move no derivatives, and what they write through each operand. The first match counts.
const PASSIVE: &[(&str, &[Reach])] = &[
    ("barrier comm_rank comm_size comm_dup type_size type_get_extent type_get_true_extent", &[Nothing, Pointee]),
    ("get_count get_elements cart_rank type_contiguous error_string abort", &[Nothing, Nothing, Pointee]),
    ("cart_shift cart_coords comm_split", &[Nothing, Nothing, Nothing, Pointee]),
    ("type_vector", &[Nothing, Nothing, Nothing, Nothing, Pointee]),
    ("get_address address ibarrier f_sync_reg", &[Nothing, Pointee]),
    ("file_write file_write_all file_write_ordered file_write_shared", &[Nothing, Nothing, Nothing, Nothing, Pointee]),
    ("file_write_at file_write_at_all", &[Nothing, Nothing, Nothing, Nothing, Nothing, Pointee]),
    (
        "wtime wtick init init_thread initialized finalized query_thread is_thread_main get_processor_name get_version \
         get_library_version pcontrol comm_compare comm_create comm_create_group comm_group comm_split_type \
         comm_test_inter comm_remote_size comm_get_attr comm_set_errhandler comm_f2c comm_c2f group_size group_rank \
         group_incl group_excl group_translate_ranks group_free cart_create cart_get cart_sub cartdim_get dims_create \
         topo_test graph_create dist_graph_create* dist_graph_neighbors* type_commit type_dup type_indexed type_hvector \
         type_struct type_extent type_match_size type_create_hvector type_create_hindexed* type_create_indexed_block \
         type_create_struct type_create_subarray type_create_darray type_create_resized type_create_f90_* op_create \
         info_create info_set info_free error_class pack_size buffer_attach buffer_detach file_open file_close \
         file_set_view file_set_size file_get_size file_seek file_sync",
        &[Pointee],
    ),
];

/// Calls whose other end may have a rule, or that can bring derivatives from memory that they do not name.
const NEVER_SERVED: &str = "send_init ssend_init bsend_init rsend_init recv_init psend_init precv_init isendrecv \
    isendrecv_replace mprobe improbe mrecv imrecv start startall cancel request_free request_get_status put get rput \
    rget accumulate raccumulate get_accumulate rget_accumulate fetch_and_op compare_and_swap win_create* win_allocate* \
    win_shared_query win_fence win_sync win_lock* win_flush* alloc_mem pack unpack finalize";

/// The collectives that have no rule in any form.
const OTHER_COLLECTIVES: &str =
    "scan exscan alltoallw reduce_scatter reduce_scatter_block neighbor_allgather* neighbor_alltoall*";

/// What is known of a name that is not in the table of rules.
pub enum Other {
    /// What it writes through each operand.
    Passive(&'static [Reach]),
    /// It moves data between the buffers that it is given.
    Unserved,
    NeverServed,
}

impl Other {
    /// Programs have procedures of their own that start with `mpi_`, so only the standard's names count.
    pub fn named(name: &str) -> Option<Other> {
        let without =
            |name, endings: &[&str]| endings.iter().fold(name, |it: &str, end| it.strip_suffix(end).unwrap_or(it));
        let name = without(name, &["_large", "_f08ts", "_f08", "_c"]);
        let has_peer = |call: &Call| call.position(Tag).is_some();
        let moves_data = |name: &str| Call::named(name).is_some() || is_listed(OTHER_COLLECTIVES, name);
        match PASSIVE.iter().find(|(names, _)| is_listed(names, name)) {
            Some(&(_, writes)) => Some(Other::Passive(writes)),
            None if is_listed(NEVER_SERVED, name) || Call::named(name).is_some_and(has_peer) => {
                Some(Other::NeverServed)
            }
            None => {
                let is_form = moves_data(without(name, &["_init"])) || name.strip_prefix('i').is_some_and(moves_data);
                is_form.then_some(Other::Unserved)
            }
        }
    }
}

/// The name of an MPI call in lower case without its prefix, and whether `symbol` is Fortran's.
pub fn canonical_name(symbol: &str) -> Option<(String, bool)> {
    let lower = symbol.to_ascii_lowercase();
    let name = lower.strip_prefix('p').unwrap_or(&lower).strip_prefix("mpi_")?;
    let is_fortran = symbol == lower && name.ends_with('_');
    (is_fortran || symbol.contains("MPI_")).then(|| (name.trim_end_matches('_').to_owned(), is_fortran))
}

/// A buffer's operands, by position.
#[derive(Clone, Copy)]
pub struct Buffer {
    pub pointer: usize,
    /// One count, or an array of them that the displacements follow.
    pub count: usize,
    pub datatype: usize,
    /// It holds a block for each rank.
    pub is_spread: bool,
    pub is_sent: bool,
    pub is_received: bool,
}

/// What the messages of a call hold, as far as constants tell.
#[derive(PartialEq)]
pub enum Cargo {
    /// They may hold floats.
    Floats,
    Plain,
    /// The call is refused if the buffers have derivatives.
    Unserved(Problem),
}

impl Call {
    /// The first half of `MPI_Sendrecv_replace`.
    pub const SEND_COPY: Call = call("MPI_Send", Kind::SendCopy, SEND);

    pub fn named(name: &str) -> Option<&'static Call> {
        CALLS.iter().find(|call| call.name.trim_start_matches("MPI_").eq_ignore_ascii_case(name))
    }

    pub fn position(&self, role: Role) -> Option<usize> {
        self.roles.iter().position(|&it| it == role)
    }

    pub fn buffers(&self) -> Vec<Buffer> {
        let buffer = |pointer: usize| {
            let next = |roles: &[Role]| (pointer..self.roles.len()).find(|&at| roles.contains(&self.roles[at]));
            let is_received = self.roles[pointer] == Target;
            let spreaders = if is_received { "gather" } else { "scatter" };
            Some(Buffer {
                pointer,
                count: next(&[Count, Counts])?,
                datatype: next(&[Datatype])?,
                is_spread: [spreaders, "alltoall"].iter().any(|it| self.name.to_ascii_lowercase().contains(it)),
                // A collective's target is also its source at a root, or in place.
                is_sent: !matches!(self.kind, Kind::Receive | Kind::Expect),
                is_received,
            })
        };
        (0..self.roles.len()).filter(|&at| matches!(self.roles[at], Source | Target)).filter_map(buffer).collect()
    }

    fn cargo(&self, values: &Values, args: &[Value]) -> Cargo {
        let datatypes: Vec<Option<i64>> = self.buffers().iter().map(|it| values.as_index(args[it.datatype])).collect();
        let has_no_floats =
            |it: i64| it == abi::DATATYPE_NULL || it >> 24 == abi::BASIC && abi::floats_of(it).is_none();
        let is_plain = datatypes.iter().all(|it| it.is_some_and(has_no_floats));
        let operation = self.position(Operation).and_then(|at| values.as_index(args[at]));
        if datatypes.is_empty() {
            Cargo::Floats
        } else if is_plain && datatypes.iter().flatten().any(|it| abi::UNSERVED.contains(it)) {
            Cargo::Unserved(Problem::MpiDatatype(self.name))
        } else if is_plain {
            Cargo::Plain
        } else if operation.is_some_and(|it| it != abi::SUM && !abi::SELECTIONS.contains(&it)) {
            Cargo::Unserved(Problem::MpiOperation)
        } else {
            Cargo::Floats
        }
    }
}

impl std::fmt::Debug for Call {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(self.name)
    }
}

/// What an opaque call is to MPI, unless it is passive.
#[derive(Clone, Debug)]
pub enum Usage {
    /// Its operands and result are those of this call in C, whatever it was lifted from.
    Served(&'static Call),
    /// Any of its pointers may be a buffer.
    Unserved(Problem),
}

impl Usage {
    pub fn cargo(&self, values: &Values, args: &[Value]) -> Cargo {
        match self {
            Usage::Served(call) => call.cargo(values, args),
            Usage::Unserved(problem) => Cargo::Unserved(problem.clone()),
        }
    }

    /// The address of each buffer, whether it may be sent, and whether it may be received into.
    pub fn buffers(&self, args: &[Value]) -> Vec<(Value, bool, bool)> {
        match self {
            Usage::Served(call) => {
                call.buffers().iter().map(|it| (args[it.pointer], it.is_sent, it.is_received)).collect()
            }
            Usage::Unserved(_) => args.iter().map(|&arg| (arg, true, true)).collect(),
        }
    }

    pub fn targets(&self, args: &[Value]) -> Vec<Value> {
        self.buffers(args).into_iter().filter(|&(.., is_received)| is_received).map(|(pointer, ..)| pointer).collect()
    }

    pub fn may_complete(&self) -> bool {
        !matches!(self, Usage::Served(call) if call.kind != Kind::Complete)
    }

    /// Whether it may go on writing them until a later call completes it.
    pub fn lingers(&self) -> bool {
        !matches!(self, Usage::Served(call) if call.kind != Kind::Expect)
    }
}
