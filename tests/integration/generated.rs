//! A quick, fixed set of the random programs that `cargo xtask fuzz` checks.

use std::ops::Range;

use anyhow::{Context, Result, ensure};
use libtest_mimic::Trial;
use xtask::differential::{Batch, ROUTES, Route, Runner};

use crate::support::{dist_tree, scratch, trial};

const SEEDS: Range<u32> = 0..96;

pub fn trials() -> Vec<Trial> {
    let trial = |route: &'static Route| trial(&format!("generated::{}", route.name), None, None, move || check(route));
    ROUTES.iter().map(trial).collect()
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
