//! MPI, with the ABI of MPICH. Each call is described once, as C has it; lifting brings Fortran's to that form.
//!
//! The first sweep notes each buffer of a call as a *part*. A linear map then moves the derivatives of a list of parts
//! in messages of its own. Every message of floats has such a companion, whether or not either end finds it active, so
//! the two ends always agree.

pub mod abi;
mod calls;
mod collectives;
mod datatypes;
mod messages;
mod parts;
mod receives;
mod replay;
mod requests;
mod steps;

use crate::ir::LinearMap;

pub use calls::{Call, Cargo, Kind, Other, Role, Usage, canonical_name};
pub use steps::{Step, define_steps};

impl Kind {
    /// Whether such a call returns the parts of the receives that it has finished.
    pub fn completes(self) -> bool {
        matches!(self, Kind::Receive | Kind::Complete)
    }

    /// What moves the derivatives of the parts of such a call.
    pub fn map(self) -> Option<&'static LinearMap> {
        macro_rules! map {
            ($name:literal, $apply:expr, $transpose:expr) => {
                Some(&LinearMap {
                    name: $name,
                    apply: |_, list, _| $apply.run(list),
                    transpose: |_, list, _| $transpose.run(list),
                    makes_claims: false,
                })
            };
        }
        use parts::Access::*;
        match self {
            Kind::Send | Kind::SendCopy => map!("mpi.sent", Step::Mail(Read), Step::Fetch(Add)),
            Kind::Receive | Kind::Complete => map!("mpi.received", Step::Fetch(Write), Step::Mail(Take)),
            Kind::Broadcast | Kind::Reduce => map!("mpi.summed", Step::Sum(Read, Write), Step::Sum(Take, Add)),
            Kind::Deal => map!("mpi.dealt", Step::Deal(Read, Write), Step::Deal(Take, Add)),
            Kind::Expect | Kind::Probe | Kind::Free => None,
        }
    }
}
