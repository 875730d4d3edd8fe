//! What we know about functions that have no body in the module. A call either becomes IR or has known effects.

mod effects;
mod expansions;
pub mod math;

pub use effects::{Callee, Effects, Reach};
pub use expansions::expand;
