//! Gives library routines bodies, so that they are inlined and differentiated like the user's own code.

use super::{Copies, Val};

/// Points the calls in `copy` of routines that have a model at that model. Returns whether there were any.
pub fn substitute(_copy: Val, _copies: &mut Copies) -> bool {
    false
}
