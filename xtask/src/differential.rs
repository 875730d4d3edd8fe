//! Differential testing: random programs that check their own derivatives, with the help of `differential/check.c`.

mod generate;
mod model;
mod print;
mod runner;
mod shrink;

pub use self::model::Program;
pub use self::runner::{Coverage, Failure, ROUTES, Route, Runner};
pub use self::shrink::shrink;

impl Program {
    /// Even seeds give Fortran and odd ones C. `second_order` adds checks to the same procedures.
    pub fn generate(seed: u64, second_order: bool) -> Self {
        generate::program(seed, second_order)
    }

    pub fn text(&self) -> String {
        print::source(self)
    }
}
