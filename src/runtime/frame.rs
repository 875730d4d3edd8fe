//! The fields of a time loop's frame, through which the functions of its steps get their values.
//!
//! Such a function takes the frame and a counter. It runs one step or more, until it reaches that counter.

/// The function that tapes steps, the one that announces their state, and which of them runs steps again.
pub const TAPING: i64 = 0;
pub const ANNOUNCING: i64 = 8;
pub const RETAPING: i64 = 16;
/// The number of steps, or zero if that is not known.
pub const TRIPS: i64 = 24;
pub const TRAITS: i64 = 32;
/// Where the part of the frame that changes ends.
pub const STATE_END: i64 = 40;
/// The size of the tape before the loop.
pub const TAPE_BEFORE: i64 = 48;
pub const FIRST_ENTRY: i64 = 56;

// The fields from here to `STATE_END` are part of the state.
/// The step that comes next.
pub const COUNTER: i64 = 64;
/// The record of the step before.
pub const RECORD: i64 = 72;
/// The last entry of the journal that was passed.
pub const JOURNAL: i64 = 80;
pub const GOES_ON: i64 = 88;
/// The carried values, and then those from outside the loop.
pub const VALUES: i64 = 96;

bitflags::bitflags! {
    /// What decides whether checkpoints are worth having for a tape that would fit the budget.
    #[derive(Clone, Copy)]
    pub struct Traits: i64 {
        const LIGHT = 1;
        const VERY_LIGHT = 2;
        /// The state may span memory that other threads are writing.
        const GAPS = 4;
    }
}
