//! Differential testing: random programs that check their own derivatives, with the help of `differential/check.c`.

mod generate;
mod model;
mod print;
mod runner;
mod shrink;

use std::ops::Range;

pub use self::model::Batch;
pub use self::runner::{Failure, ROUTES, Route, Runner};
pub use self::shrink::shrink;
use crate::Language;

impl Batch {
    /// The program of each seed: a batch of Fortran from the even ones, and one of C from the odd ones.
    pub fn generate(seeds: Range<u32>) -> Vec<Self> {
        let batch = |(language, parity)| {
            let seeds = seeds.clone().filter(|seed| seed % 2 == parity);
            Self { language, programs: seeds.map(|seed| generate::program(seed, language)).collect() }
        };
        [(Language::Fortran, 0), (Language::C, 1)].map(batch).into_iter().filter(|it| !it.programs.is_empty()).collect()
    }

    /// The programs that `route` is for.
    pub fn for_route(&self, route: &Route) -> Self {
        Self { programs: self.programs.iter().filter(|program| (route.takes)(program)).cloned().collect(), ..*self }
    }

    /// None for a single program.
    pub fn halves(&self) -> Vec<Self> {
        let halves = self.programs.chunks(self.programs.len().div_ceil(2));
        let halves = halves.filter(|half| half.len() < self.programs.len());
        halves.map(|half| Self { programs: half.to_vec(), ..*self }).collect()
    }

    pub fn text(&self) -> String {
        print::source(self)
    }
}
