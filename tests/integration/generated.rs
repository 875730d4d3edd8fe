//! A quick, fixed set of the random programs that `cargo xtask fuzz` checks.

use anyhow::{Context, Result};
use libtest_mimic::Trial;
use xtask::differential::{Program, ROUTES, Route, Runner};

use crate::support::{dist_tree, scratch, trial};

const FIRST_ORDER_SEEDS: u64 = 8;
const SECOND_ORDER_SEEDS: u64 = 2;

pub fn trials() -> Vec<Trial> {
    let trial = |seed, route: &'static Route| {
        trial(&format!("generated/{seed}::{}", route.name), None, None, move || check(seed, route))
    };
    let seeds = 0..FIRST_ORDER_SEEDS + SECOND_ORDER_SEEDS;
    seeds.flat_map(|seed| ROUTES.iter().map(move |route| trial(seed, route))).collect()
}

fn check(seed: u64, route: &Route) -> Result<()> {
    let second_order = seed >= FIRST_ORDER_SEEDS;
    let outcome = Runner::new(dist_tree(None)?, scratch())?.run(&Program::generate(seed, second_order), route)?;
    let flag = if second_order { " --second-order" } else { "" };
    outcome.map(drop).with_context(|| format!("`cargo xtask fuzz --seed {seed} --count 1{flag}` shrinks this failure"))
}
