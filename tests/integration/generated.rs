//! A quick, fixed set of the random programs and IR that `cargo xtask fuzz` checks.

use std::ops::Range;

use anyhow::{Context, Result, bail, ensure};
use libtest_mimic::Trial;
use tempfile::TempDir;
use xtask::differential::{Batch, ROUTES, Route, Runner};
use xtask::stress::{self, Outcome};

use crate::support::{dist_tree, scratch, trial};

/// LLVM vectorises the primal of seed 13 into an empty masked load at an undefined address, on which some processors fault.
const SEEDS: Range<u32> = 14..96;
const IR_SEEDS: Range<u32> = 0..24;

pub fn trials() -> Vec<Trial> {
    let on_route =
        |route: &'static Route| trial(&format!("generated::{}", route.name), None, None, move || check(route));
    ROUTES.iter().map(on_route).chain([trial("generated::ir", None, None, check_ir)]).collect()
}

fn check(route: &Route) -> Result<()> {
    let runner = Runner::new(dist_tree(None)?, scratch())?;
    let remedy = format!("`cargo xtask fuzz --seed {} --count {}` shrinks this failure", SEEDS.start, SEEDS.len());
    for batch in Batch::generate(SEEDS).iter().map(|batch| batch.for_route(route)) {
        let set_aside = runner.run(&batch, route)?.context(remedy.clone())?;
        ensure!(2 * set_aside.len() < batch.programs.len(), "too many programs were set aside: {set_aside:?}");
    }
    Ok(())
}

fn check_ir() -> Result<()> {
    let mut derivatives = 0;
    for seed in IR_SEEDS {
        for outcome in stress::check(dist_tree(None)?, seed, TempDir::new_in(scratch())?.path())? {
            match outcome {
                Outcome::Differentiated => derivatives += 1,
                Outcome::Refused => {}
                Outcome::Crashed(report) => bail!("`cargo xtask fuzz --ir --seed {seed} --count 1` fails:\n{report}"),
            }
        }
    }
    ensure!(derivatives >= IR_SEEDS.len() / 2, "nearly everything was refused");
    Ok(())
}
