//! The operations that `runtime` turns into calls of its support code.

use super::Heap;

/// An operation that the support code provides.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Routine {
    /// `[pointer]`: frees it when the hook call ends.
    FreeLater(Heap),
    /// `[pointer, function]`: calls the one with the other when the hook call ends.
    CallLater,
    /// The address of three pointers that start as null, for the messages of this hook call.
    Mailbox,
    /// `[pointer, bytes]`: puts what is there now back when the hook call ends. The earliest request wins.
    RestoreLater,
    /// `[table, pointer]`: the address of the hidden shadow for that address.
    Shadow,
    /// `[table, descriptor]`: the hidden shadow for all the data of an allocatable.
    ShadowOfArray,
    /// With the operands of `Op::Snapshot`: a packed copy, which must only be read.
    Snapshot,
    /// Does the deferred work, and gives back the arena's memory.
    Release,
    /// Where the arena stands.
    Mark,
    /// `[mark]`: takes back all that was allocated since.
    Rewind,
    /// `[pointer]`: the usable size of a block from `malloc`.
    Measure,
    /// `[pointer, bytes]`: writes the word after the data by which flang knows that a pointer may be deallocated.
    Seal,
    /// `[pointer, pointer]`: whether they can lead to one object. Normalizing settles it.
    MayAlias,
    Team(Team),
    Checkpoint(Checkpoint),
}

impl Routine {
    /// Starts the names of the functions that stand for our operations until an outer hook differentiates them.
    pub const PLACEHOLDER: &str = "ferrozyme.op.";

    pub fn all() -> impl Iterator<Item = Routine> {
        Heap::ALL
            .map(Routine::FreeLater)
            .into_iter()
            .chain([
                Routine::RestoreLater,
                Routine::Shadow,
                Routine::ShadowOfArray,
                Routine::Measure,
                Routine::Seal,
                Routine::MayAlias,
            ])
            .chain(
                [Team::Share, Team::Barrier, Team::Enter, Team::Leave, Team::Withdraw, Team::Rejoin].map(Routine::Team),
            )
    }
}

/// What the threads of a team do to keep out of each other's way.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Team {
    /// Comes before work that is shared between the threads.
    Share,
    Barrier,
    /// Starts a section that one thread runs at a time, and returns its ticket.
    Enter,
    /// Ends it, and returns the same ticket.
    Leave,
    /// Starts a region that the thread runs as a team of one, and ends it.
    Withdraw,
    Rejoin,
    /// `[ticket]`: waits until that is the next to be taken.
    Queue,
    /// As `Queue`, `Enter` and `Leave`, for an atomic addition in a step. No second sweep waits for these tickets.
    QueueToAdd,
    StartAdding,
    FinishAdding,
    /// `[ticket, is_forward]`: waits for that section's turn in a second sweep.
    Await,
    /// `[ticket, is_forward]`: ends the turn.
    Pass,
    /// `[claim]`: waits until no other thread has claimed any of these addresses. See `claim_field`.
    Claim,
    /// `[claim]`
    Unclaim,
}

/// What the sweeps and the steps of a time loop do about its checkpoints.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Checkpoint {
    /// `[mebibytes]`
    SetBudget,
    /// `[primal, shadow]`: an argument of the hook. No object of the state may reach across the start of its shadow.
    Fence,
    /// `[frame]`: comes before a time loop.
    Open,
    /// Whether the steps should pause, so that `Resume` can look at the size of the tape.
    IsFull,
    /// `[frame]`: runs the rest of a time loop that paused. Returns its checkpoints, or null if it taped every step.
    Resume,
    /// `[checkpoints, counter, record]`: the record of that step, given the one that the next step links to.
    Seek,
    /// In a step, `[site, base, start, end, is_private]`: this part of the object at `base` belongs to the state.
    Touch,
    /// In a step, `[base, bytes, is_private]`: this object is new, so no earlier snapshot needs it.
    Adopt,
    /// In a step, `[base]`: this object is freed, so no later snapshot needs it.
    Retire,
    /// In a step: the journal's next entry, or null if the step has not come this far before.
    Recall,
    /// In a step, `[bytes]`: a new entry.
    Note,
    /// In a step, `[bytes, alignment]`: memory that lives until the hook call ends.
    Allocate,
    /// The rest are parts of those above.
    Retape,
    Extend,
    Run,
    Save,
}
