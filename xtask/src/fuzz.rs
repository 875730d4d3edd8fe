//! `cargo xtask fuzz`: checks random programs on every route, and saves the failures, shrunk, in `target/fuzz`.

use std::collections::BTreeSet;
use std::num::NonZero;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, MutexGuard};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clap::builder::PossibleValuesParser;
use tempfile::TempDir;
use xtask::differential::{Batch, Failure, ROUTES, Route, Runner, shrink};
use xtask::stress::{self, Outcome};
use xtask::{DistTree, Host, Project};

use crate::{dist, setup};

/// Half go into each of two files.
const SEEDS_AT_ONCE: u32 = 48;
const REPORT_LINES: usize = 25;

#[derive(clap::Args)]
pub struct Options {
    /// The first program's seed; even seeds give Fortran and odd ones C [default: random]
    #[arg(long, value_parser = clap::value_parser!(u32).range(..=1_000_000_000))]
    seed: Option<u32>,
    /// Programs to check, with consecutive seeds
    #[arg(long, default_value_t = 100)]
    count: u32,
    /// Start new programs for this long instead
    #[arg(long, conflicts_with = "count")]
    minutes: Option<f64>,
    /// Files to check at once [default: one per core]
    #[arg(long)]
    jobs: Option<NonZero<usize>>,
    /// Use the plugin already in target/dist
    #[arg(long)]
    no_build: bool,
    /// Instead, check that random and mutated IR gives a derivative or an ordinary error
    #[arg(long, conflicts_with_all = ["route", "print"])]
    ir: bool,
    /// Take only this route; may be repeated [default: all]
    #[arg(long, value_parser = PossibleValuesParser::new(ROUTES.iter().map(|route| route.name)))]
    route: Vec<String>,
    /// Start no new program after this many have failed
    #[arg(long, default_value_t = 3)]
    max_failures: usize,
    /// The time allowed for shrinking one failure
    #[arg(long, default_value_t = 60)]
    shrink_seconds: u64,
    /// Print the first program and do nothing else
    #[arg(long)]
    print: bool,
}

pub fn fuzz(project: &Project, options: &Options) -> Result<()> {
    let first_seed = options.seed.unwrap_or_else(|| fastrand::u32(..1_000_000_000));
    if options.print {
        Batch::generate(first_seed..first_seed + 1).iter().for_each(|batch| print!("{}", batch.text()));
        return Ok(());
    }
    let toolchain = setup::toolchain(&[])?;
    let tree = if options.no_build { DistTree::new(project, toolchain) } else { dist::dist(project, toolchain)? };
    let plugin = tree.plugin(Host::Opt);
    ensure!(plugin.exists(), "{} is missing: run `cargo xtask dist`", plugin.display());

    let folder = project.target.join("fuzz");
    let campaign = Campaign {
        options,
        tree: &tree,
        runner: Runner::new(&tree, &folder)?,
        folder,
        first_seed,
        start: Instant::now(),
        started: AtomicU32::new(0),
        tally: Mutex::default(),
    };
    println!("Starting from seed {first_seed}");
    let jobs = options.jobs.map_or_else(thread::available_parallelism, Ok)?;
    thread::scope(|scope| {
        let workers: Vec<_> = (0..jobs.get()).map(|_| scope.spawn(|| campaign.work())).collect();
        workers.into_iter().try_for_each(|worker| worker.join().expect("a worker panicked"))
    })?;

    let tally = campaign.tally();
    if !options.ir {
        let routes = ROUTES.iter().zip(tally.routes).map(|(route, count)| format!("{} {count}", route.name));
        println!("Passed: {}; with second derivatives {}", Vec::from_iter(routes).join(", "), tally.second_order);
    }
    ensure!(tally.failures.is_empty(), "these failed:\n{}", Vec::from_iter(tally.failures.clone()).join("\n"));
    Ok(())
}

struct Campaign<'a> {
    options: &'a Options,
    tree: &'a DistTree,
    runner: Runner<'a>,
    folder: PathBuf,
    first_seed: u32,
    start: Instant,
    started: AtomicU32,
    tally: Mutex<Tally>,
}

#[derive(Default)]
struct Tally {
    passed: usize,
    /// Those of `passed` with second derivatives.
    second_order: usize,
    /// How many of `passed` took each route.
    routes: [usize; ROUTES.len()],
    /// Programs that could not be compared, or IR that was refused.
    set_aside: usize,
    /// A line for each.
    failures: BTreeSet<String>,
}

impl Campaign<'_> {
    fn work(&self) -> Result<()> {
        while let Some(seeds) = self.next_seeds() {
            match self.options.ir {
                true => seeds.clone().try_for_each(|seed| self.check_ir(seed))?,
                false => Batch::generate(seeds.clone()).into_iter().try_for_each(|batch| self.check(batch))?,
            }
            println!("To seed {}: {}", seeds.end - 1, self.summary(&self.tally()));
        }
        Ok(())
    }

    fn next_seeds(&self) -> Option<Range<u32>> {
        let start = self.started.fetch_add(SEEDS_AT_ONCE, Ordering::Relaxed);
        let limit = match self.options.minutes {
            Some(minutes) if self.start.elapsed().as_secs_f64() < minutes * 60.0 => u32::MAX,
            Some(_) => 0,
            None => self.options.count,
        };
        (start < limit && self.tally().failures.len() < self.options.max_failures)
            .then(|| self.first_seed + start..self.first_seed + limit.min(start + SEEDS_AT_ONCE))
    }

    fn check_ir(&self, seed: u32) -> Result<()> {
        let mut folder = TempDir::with_prefix_in(format!("{seed}-ir-"), &self.folder)?;
        for outcome in stress::check(self.tree, seed, folder.path())? {
            match outcome {
                Outcome::Differentiated => self.tally().passed += 1,
                Outcome::Refused => self.tally().set_aside += 1,
                Outcome::Crashed(report) => {
                    println!("\nSeed {seed}:\n{}\n", start_of(&report));
                    folder.disable_cleanup(true);
                    self.tally().failures.insert(folder.path().display().to_string());
                }
            }
        }
        Ok(())
    }

    /// A program stops at the first route that fails, as the others mostly show the same fault.
    fn check(&self, mut batch: Batch) -> Result<()> {
        let (chosen, mut set_aside) = (&self.options.route, BTreeSet::new());
        let is_chosen = |route: &&Route| chosen.is_empty() || chosen.iter().any(|name| name == route.name);
        for route in ROUTES.iter().filter(is_chosen) {
            let failed = self.find_failures(batch.for_route(route), route, &mut set_aside)?;
            batch.programs.retain(|program| !failed.contains(&program.seed));
        }
        batch.programs.retain(|program| !set_aside.contains(&program.seed));
        let mut tally = self.tally();
        tally.passed += batch.programs.len();
        tally.second_order += batch.programs.iter().filter(|program| program.second_order).count();
        tally.set_aside += set_aside.len();
        for (count, route) in tally.routes.iter_mut().zip(&ROUTES).filter(|(_, route)| is_chosen(route)) {
            *count += batch.for_route(route).programs.len();
        }
        Ok(())
    }

    /// Reports the programs that fail, which it finds by halving the batch, and gives their seeds.
    fn find_failures(&self, batch: Batch, route: &Route, set_aside: &mut BTreeSet<u32>) -> Result<Vec<u32>> {
        let mut failed = Vec::new();
        if batch.programs.is_empty() {
            return Ok(failed);
        }
        match self.runner.run(&batch, route)? {
            Ok(seeds) => set_aside.extend(seeds),
            Err(failure) => {
                for half in batch.halves() {
                    if failed.is_empty() || self.tally().failures.len() < self.options.max_failures {
                        failed.extend(self.find_failures(half, route, set_aside)?);
                    } else {
                        failed.extend(half.programs.iter().map(|unchecked| unchecked.seed));
                    }
                }
                if failed.is_empty() {
                    failed.extend(batch.programs.iter().map(|program| program.seed));
                    self.report(failed[0], batch, route, &failure)?;
                }
            }
        }
        Ok(failed)
    }

    fn report(&self, seed: u32, batch: Batch, route: &Route, failure: &Failure) -> Result<()> {
        let kind = failure.kind();
        let folder = self.folder.join(format!("{seed}-{}", route.name));
        println!("Seed {seed} fails on {} ({kind}); shrinking", route.name);
        self.tally().failures.insert(format!("{}: {kind}", folder.display()));

        let deadline = Instant::now() + Duration::from_secs(self.options.shrink_seconds);
        let small = shrink(
            batch,
            deadline,
            |candidate| matches!(self.runner.run(candidate, route), Ok(Err(other)) if other.kind() == kind),
        );
        let (recurrence, commands) = self.runner.save(&small, route, &folder)?;
        let text = recurrence
            .map_or_else(|| format!("The failure did not recur. It was:\n{failure}"), |last| last.to_string());
        let text = start_of(&text);
        println!("\nSeed {seed}, saved in {}:\n{text}\nTo reproduce:\n  {}\n", folder.display(), commands.join("\n  "));
        Ok(())
    }

    fn tally(&self) -> MutexGuard<'_, Tally> {
        self.tally.lock().expect("a worker panicked")
    }

    fn summary(&self, Tally { passed, set_aside, failures, .. }: &Tally) -> String {
        let (failed, seconds) = (failures.len(), self.start.elapsed().as_secs());
        match self.options.ir {
            true => format!("{passed} derivatives, {set_aside} ordinary errors and {failed} failures, in {seconds} s"),
            false => {
                format!("{passed} programs passed, {failed} failed and {set_aside} were set aside, in {seconds} s")
            }
        }
    }
}

fn start_of(report: &str) -> String {
    report.lines().take(REPORT_LINES).collect::<Vec<_>>().join("\n")
}
