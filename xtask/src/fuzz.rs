//! `cargo xtask fuzz`: checks random programs on every route, and saves the failures, shrunk, in `target/fuzz`.

use std::collections::BTreeSet;
use std::num::NonZero;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clap::builder::PossibleValuesParser;
use xtask::differential::{Coverage, Failure, Program, ROUTES, Route, Runner, shrink};
use xtask::{DistTree, Host, Project};

use crate::{dist, setup};

const PROGRESS_EVERY: u64 = 20;
const REPORT_LINES: usize = 25;

#[derive(clap::Args)]
pub struct Options {
    /// The first program's seed; even seeds give Fortran and odd ones C [default: random]
    #[arg(long)]
    seed: Option<u64>,
    /// Programs to check, with consecutive seeds
    #[arg(long, default_value_t = 100)]
    count: u64,
    /// Start new programs for this long instead
    #[arg(long, conflicts_with = "count")]
    minutes: Option<f64>,
    /// Programs to check at once [default: one per core]
    #[arg(long)]
    jobs: Option<NonZero<usize>>,
    /// Use the plugin already in target/dist
    #[arg(long)]
    no_build: bool,
    /// Also compare second derivatives across the four pairings of modes
    #[arg(long)]
    second_order: bool,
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
    let first_seed = options.seed.unwrap_or_else(|| fastrand::u64(..1_000_000_000));
    if options.print {
        print!("{}", Program::generate(first_seed, options.second_order).text());
        return Ok(());
    }
    let toolchain = setup::toolchain(&[])?;
    let tree = if options.no_build { DistTree::new(project, toolchain) } else { dist::dist(project, toolchain)? };
    let plugin = tree.plugin(Host::Opt);
    ensure!(plugin.exists(), "{} is missing: run `cargo xtask dist`", plugin.display());

    let folder = project.target.join("fuzz");
    let campaign = Campaign {
        options,
        runner: Runner::new(&tree, &folder)?,
        folder,
        first_seed,
        start: Instant::now(),
        started: AtomicU64::new(0),
        tally: Mutex::default(),
    };
    println!("Starting from seed {first_seed}");
    let jobs = options.jobs.map_or_else(thread::available_parallelism, Ok)?;
    thread::scope(|scope| {
        let workers: Vec<_> = (0..jobs.get()).map(|_| scope.spawn(|| campaign.work())).collect();
        workers.into_iter().try_for_each(|worker| worker.join().expect("a worker panicked"))
    })?;

    let tally = campaign.tally();
    println!("{}", campaign.summary(&tally));
    ensure!(tally.failures.is_empty(), "these failed:\n{}", Vec::from_iter(tally.failures.clone()).join("\n"));
    Ok(())
}

struct Campaign<'a> {
    options: &'a Options,
    runner: Runner<'a>,
    folder: PathBuf,
    first_seed: u64,
    start: Instant,
    started: AtomicU64,
    tally: Mutex<Tally>,
}

#[derive(Default)]
struct Tally {
    passed: u64,
    coverage: Coverage,
    /// A line for each.
    failures: BTreeSet<String>,
}

impl Campaign<'_> {
    fn work(&self) -> Result<()> {
        while let Some(seed) = self.next_seed() {
            self.check(seed)?;
        }
        Ok(())
    }

    fn next_seed(&self) -> Option<u64> {
        let number = self.started.fetch_add(1, Ordering::Relaxed);
        let is_wanted = match self.options.minutes {
            Some(minutes) => self.start.elapsed().as_secs_f64() < minutes * 60.0,
            None => number < self.options.count,
        };
        (is_wanted && self.tally().failures.len() < self.options.max_failures)
            .then(|| self.first_seed.wrapping_add(number))
    }

    /// Stops at the first route that fails, as the others mostly show the same fault.
    fn check(&self, seed: u64) -> Result<()> {
        let program = Program::generate(seed, self.options.second_order);
        let chosen = &self.options.route;
        let mut coverage = Coverage::default();
        for route in ROUTES.iter().filter(|route| chosen.is_empty() || chosen.iter().any(|name| name == route.name)) {
            match self.runner.run(&program, route)? {
                Ok(covered) => coverage = covered,
                Err(failure) => return self.report(seed, program, route, &failure),
            }
        }
        let mut tally = self.tally();
        tally.passed += 1;
        tally.coverage.cases += coverage.cases;
        tally.coverage.set_aside += coverage.set_aside;
        if tally.passed.is_multiple_of(PROGRESS_EVERY) {
            println!("{}", self.summary(&tally));
        }
        Ok(())
    }

    fn report(&self, seed: u64, program: Program, route: &Route, failure: &Failure) -> Result<()> {
        let kind = failure.kind();
        let folder = self.folder.join(format!("{seed}-{}", route.name));
        println!("Seed {seed} fails on {} ({kind}); shrinking", route.name);
        self.tally().failures.insert(format!("{}: {kind}", folder.display()));

        let deadline = Instant::now() + Duration::from_secs(self.options.shrink_seconds);
        let small = shrink(
            program,
            deadline,
            |candidate| matches!(self.runner.run(candidate, route), Ok(Err(other)) if other.kind() == kind),
        );
        let (recurrence, commands) = self.runner.save(&small, route, &folder)?;
        let text = recurrence
            .map_or_else(|| format!("The failure did not recur. It was:\n{failure}"), |last| last.to_string());
        let text = text.lines().take(REPORT_LINES).collect::<Vec<_>>().join("\n");
        println!("\nSeed {seed}, saved in {}:\n{text}\nTo reproduce:\n  {}\n", folder.display(), commands.join("\n  "));
        Ok(())
    }

    fn tally(&self) -> MutexGuard<'_, Tally> {
        self.tally.lock().expect("a worker panicked")
    }

    fn summary(&self, Tally { passed, coverage, failures }: &Tally) -> String {
        format!(
            "{passed} programs passed and {} failed in {:.0} s; {} kernels checked, {} set aside",
            failures.len(),
            self.start.elapsed().as_secs_f64(),
            coverage.cases - coverage.set_aside,
            coverage.set_aside
        )
    }
}
