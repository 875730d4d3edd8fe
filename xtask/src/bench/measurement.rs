//! The figures that one run of a kernel prints.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use xtask::{CommandExt, with_timeout};

use super::Options;

/// A line of `name=value` fields.
pub struct Figures(String);

impl Figures {
    pub fn of(executable: &Path, size: &str) -> Result<Self> {
        with_timeout(Command::new(executable).arg(size)).read().map(Self)
    }

    pub fn get(&self, name: &str) -> Result<f64> {
        let value = self.0.split_whitespace().find_map(|field| field.strip_prefix(name)?.strip_prefix('='));
        value.and_then(|value| value.parse().ok()).with_context(|| format!("the kernel printed no {name}: {}", self.0))
    }
}

#[derive(Clone, Copy)]
pub struct Measurement {
    pub primal_s: f64,
    pub reverse_s: f64,
    pub forward_s: f64,
    pub first_reverse_s: f64,
    pub peak_kib: f64,
}

impl Measurement {
    /// The best figures of two kernels. They take turns, so that a slow spell of the machine hits both.
    pub fn alternate(executables: [&Path; 2], options: &Options) -> Result<[Self; 2]> {
        let round =
            || anyhow::Ok([Self::take(executables[0], &options.size)?, Self::take(executables[1], &options.size)?]);
        (1..options.rounds)
            .try_fold(round()?, |[first, second], _| round().map(|next| [first.best(next[0]), second.best(next[1])]))
    }

    /// Runs a kernel, which also checks its derivatives.
    fn take(executable: &Path, size: &str) -> Result<Self> {
        let figures = Figures::of(executable, size)?;
        let figure = |name| figures.get(name);
        Ok(Self {
            primal_s: figure("primal_s")?,
            reverse_s: figure("reverse_s")?,
            forward_s: figure("forward_s")?,
            first_reverse_s: figure("first_reverse_s")?,
            peak_kib: figure("peak_kib")?,
        })
    }

    /// The lesser of each figure: noise only ever adds.
    fn best(self, other: Self) -> Self {
        Self {
            primal_s: self.primal_s.min(other.primal_s),
            reverse_s: self.reverse_s.min(other.reverse_s),
            forward_s: self.forward_s.min(other.forward_s),
            first_reverse_s: self.first_reverse_s.min(other.first_reverse_s),
            peak_kib: self.peak_kib.min(other.peak_kib),
        }
    }
}
