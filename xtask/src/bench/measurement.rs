//! The figures that the runs of a kernel print.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use xtask::{CommandExt, with_timeout};

use super::Options;

/// The `name=value` fields of all rounds.
pub struct Figures(String);

impl Figures {
    /// Runs the programs, which also check their derivatives. They take turns, so that a slow spell hits them all.
    pub fn of<const N: usize>(executables: [&Path; N], options: &Options) -> [Result<Self>; N] {
        let mut outputs = executables.map(|_| Ok(String::new()));
        for _ in 0..options.rounds {
            for (executable, output) in executables.iter().zip(&mut outputs) {
                if let Ok(earlier) = output {
                    let line = with_timeout(Command::new(executable).arg(&options.size)).read();
                    *output = line.map(|line| format!("{earlier} {line}"));
                }
            }
        }
        outputs.map(|output| output.map(Self))
    }

    /// The least over the rounds: noise only ever adds.
    pub fn get(&self, name: &str) -> Result<f64> {
        let value = |field: &str| field.strip_prefix(name)?.strip_prefix('=')?.parse().ok();
        let least = self.0.split_whitespace().filter_map(value).reduce(f64::min);
        least.with_context(|| format!("the kernel printed no {name}: {}", self.0))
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
    pub fn of<const N: usize>(executables: [&Path; N], options: &Options) -> [Result<Self>; N] {
        Figures::of(executables, options).map(|figures| Self::read(&figures?))
    }

    fn read(figures: &Figures) -> Result<Self> {
        let figure = |name| figures.get(name);
        Ok(Self {
            primal_s: figure("primal_s")?,
            reverse_s: figure("reverse_s")?,
            forward_s: figure("forward_s")?,
            first_reverse_s: figure("first_reverse_s")?,
            peak_kib: figure("peak_kib")?,
        })
    }
}
