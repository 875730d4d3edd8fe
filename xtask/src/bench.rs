//! `cargo xtask bench`: builds the kernels with the plugin and with Enzyme, and compares them.
//!
//! Our executables stay in `target/bench/ours`, for profiling.

mod builder;
mod chart;
mod measurement;
mod peer;
mod report;
mod side_tables;

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use xtask::{Project, Source, files_under};

use self::builder::Builder;
use self::measurement::Measurement;
use self::peer::Peer;
use self::report::Comparison;
use crate::{dist, setup};

/// The folders of kernels in `benches`. Each has means of its own.
const SUITES: [&str; 3] = ["kernels", "fields", "unseen"];

#[derive(clap::Args)]
pub struct Options {
    /// Kernels, or their folders in benches: kernels, fields, unseen [default: all]
    #[arg(value_name = "KERNEL")]
    kernels: Vec<String>,
    /// Problem size
    #[arg(long, default_value = "large", value_parser = ["small", "large"])]
    size: String,
    /// Compiler flags for both tools, in place of the default ones
    #[arg(long, default_value = "-O3 -march=native", allow_hyphen_values = true)]
    flags: String,
    /// Runs of each executable; the best of each figure counts
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
    /// Where the plugin runs; with lto, the model and the hook calls are in different files
    #[arg(long, default_value = "plugin", value_parser = ["plugin", "opt", "lto"])]
    route: String,
    /// The tables to measure
    #[arg(long, value_delimiter = ',', default_value = "enzyme,lto,twins,lanes,tiny,blas,threads,checkpoints")]
    tables: Vec<Table>,
    /// Draw the gradients of the enzyme table into this SVG file
    #[arg(long, value_name = "FILE")]
    chart: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Table {
    /// The kernels beside Enzyme
    Enzyme,
    /// Two files with -flto against one file
    Lto,
    /// Array syntax against loops
    Twins,
    /// A wide tangent against scalar ones
    Lanes,
    /// A tiny function's derivative against one written by hand
    Tiny,
    /// Derivatives of dgemm and dgesv against the calls themselves
    Blas,
    /// The speed-up of an OpenMP gradient on two threads against the primal's
    Threads,
    /// A long run under a budget against a short one without
    Checkpoints,
}

pub fn bench(project: &Project, options: &Options) -> Result<()> {
    ensure!(options.chart.is_none() || options.tables.contains(&Table::Enzyme), "the chart needs the enzyme table");
    let kernels = chosen_kernels(project, options)?;
    let builder = Builder::new(dist::dist(project, setup::toolchain(&[setup::PYTHON_PACKAGE])?)?)?;

    println!("Size {}, flags {}, route {}, best of {}", options.size, options.flags, options.route, options.rounds);
    options.tables.iter().try_for_each(|table| match table {
        Table::Enzyme => beside_enzyme(&kernels, &builder, options),
        Table::Lto => side_tables::lto(&kernels, &builder, options),
        Table::Twins => side_tables::twins(&kernels, &builder, options),
        Table::Lanes => side_tables::lanes(&kernels, &builder, options),
        Table::Tiny => side_tables::tiny(&builder, options),
        Table::Blas => side_tables::blas(&builder, options),
        Table::Threads => side_tables::threads(&builder, options),
        Table::Checkpoints => side_tables::checkpoints(&builder, options),
    })
}

fn chosen_kernels(project: &Project, options: &Options) -> Result<Vec<Source>> {
    let mut kernels = Vec::new();
    for suite in SUITES {
        kernels.extend(programs_in(suite, project, options)?);
    }
    let is_called = |kernel: &Source, name: &String| kernel.name() == *name || suite_of(kernel) == *name;
    for name in &options.kernels {
        let names = || kernels.iter().map(Source::name).collect::<Vec<_>>().join(", ");
        ensure!(kernels.iter().any(|it| is_called(it, name)), "there is no kernel {name}; choose from {}", names());
    }
    kernels.retain(|kernel| options.kernels.is_empty() || options.kernels.iter().any(|name| is_called(kernel, name)));
    Ok(kernels)
}

/// The programs in a folder of `benches`, with the chosen flags.
fn programs_in(folder: &str, project: &Project, options: &Options) -> Result<Vec<Source>> {
    let flags = shlex::split(&options.flags).context("the flags are badly quoted")?;
    let files = files_under(&project.root.join("benches").join(folder))?;
    let mut programs = files.iter().map(|file| Source::read(file)).collect::<Result<Vec<_>>>()?;
    programs.iter_mut().for_each(|program| program.flags.extend_from_slice(&flags));
    Ok(programs)
}

fn suite_of(kernel: &Source) -> String {
    kernel.path.iter().nth_back(1).unwrap_or_default().to_string_lossy().into_owned()
}

fn beside_enzyme(kernels: &[Source], builder: &Builder, options: &Options) -> Result<()> {
    let peer = Peer::new(&builder.tree.project, &builder.tree.toolchain)?;
    let mut comparisons = Vec::new();
    let mut failed = Vec::new();
    for suite in kernels.chunk_by(|left, right| suite_of(left) == suite_of(right)) {
        println!("\n{}", report::heading(&suite_of(&suite[0])));
        let first = comparisons.len();
        for kernel in suite {
            match compare(kernel, builder, &peer, options) {
                Ok(comparison) => {
                    println!("{}", report::row(&comparison));
                    comparisons.push(comparison);
                }
                Err(error) => {
                    eprintln!("{} failed: {error:#}", kernel.name());
                    failed.push(kernel.name());
                }
            }
        }
        println!("{}", report::geometric_means(&comparisons[first..]));
    }
    println!("\n{}", report::summary(&comparisons));
    ensure!(failed.is_empty(), "these kernels failed and are not in the means: {}", failed.join(", "));
    if let Some(file) = &options.chart {
        chart::draw(&comparisons, file).with_context(|| format!("cannot write {}", file.display()))?;
    }
    Ok(())
}

fn compare(kernel: &Source, builder: &Builder, peer: &Peer, options: &Options) -> Result<Comparison> {
    let built = builder.build(kernel, &options.route, "")?;
    let [ours, enzyme] = match peer.build(kernel) {
        Ok(theirs) => Measurement::of([&built.executable, &theirs], options),
        Err(error) => {
            let [ours] = Measurement::of([&built.executable], options);
            [ours, Err(error)]
        }
    };
    Ok(Comparison {
        kernel: kernel.name(),
        ours: ours?,
        enzyme: enzyme.inspect_err(|error| eprintln!("Enzyme fails {}: {error:#}", kernel.name())).ok(),
        compile_s: built.compile_s,
        plain_compile_s: builder.plain_compile_s(kernel)?,
    })
}
