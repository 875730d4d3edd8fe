//! `cargo xtask bench`: builds the kernels with the plugin and with Enzyme, and compares them.
//!
//! Our executables stay in `target/bench/ours`, for profiling.

mod lanes;
mod measurement;
mod peer;
mod report;
mod twins;

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use xtask::{CommandExt, DistTree, Project, Source, files_under, with_timeout};

use self::measurement::Measurement;
use self::peer::Peer;
use self::report::{Comparison, CompileTimes};
use crate::{dist, setup};

#[derive(clap::Args)]
pub struct Options {
    /// Names from benches/kernels [default: all]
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
}

pub fn bench(project: &Project, options: &Options) -> Result<()> {
    let kernels = chosen_kernels(project, options)?;
    let tree = dist::dist(project, setup::toolchain(&[setup::PYTHON_PACKAGE])?)?;
    let peer = Peer::new(project, &tree.toolchain)?;
    let folder = project.target.join("bench/ours");
    fs::create_dir_all(&folder)?;

    println!("Size {}, flags {}, best of {}", options.size, options.flags, options.rounds);
    println!("{}", report::heading());
    let mut comparisons = Vec::new();
    let mut failed = Vec::new();
    for kernel in &kernels {
        match compare(kernel, &tree, &peer, &folder, options) {
            Ok(comparison) => {
                println!("{}", report::row(&kernel.name(), &comparison));
                comparisons.push(comparison);
            }
            Err(error) => {
                eprintln!("{} failed: {error:#}", kernel.name());
                failed.push(kernel.name());
            }
        }
    }
    if !comparisons.is_empty() {
        println!("{}", report::geometric_means(&comparisons));
    }
    ensure!(failed.is_empty(), "these kernels failed and are not in the means: {}", failed.join(", "));
    twins::report(project, &kernels, &tree, &folder, options)?;
    lanes::report(kernels, &tree, &folder, options)
}

fn chosen_kernels(project: &Project, options: &Options) -> Result<Vec<Source>> {
    let files = files_under(&project.root.join("benches/kernels"))?;
    let mut kernels = files.iter().map(|file| Source::read(file)).collect::<Result<Vec<_>>>()?;
    let names: Vec<_> = kernels.iter().map(Source::name).collect();
    for name in &options.kernels {
        ensure!(names.contains(name), "there is no kernel {name}; choose from {}", names.join(", "));
    }
    kernels.retain(|kernel| options.kernels.is_empty() || options.kernels.contains(&kernel.name()));

    let flags = shlex::split(&options.flags).context("the flags are badly quoted")?;
    for kernel in &mut kernels {
        kernel.flags.extend_from_slice(&flags);
    }
    Ok(kernels)
}

fn compare(kernel: &Source, tree: &DistTree, peer: &Peer, folder: &Path, options: &Options) -> Result<Comparison> {
    let theirs = peer.build(kernel).context("building with Enzyme")?;
    let ours = folder.join(kernel.name());
    let compile = build(kernel, tree, &ours).context("building with the plugin")?;
    let [ours, enzyme] = Measurement::alternate([&ours, &theirs], options)?;
    Ok(Comparison { ours, enzyme, compile })
}

fn build(kernel: &Source, tree: &DistTree, executable: &Path) -> Result<CompileTimes> {
    let scratch = tempfile::tempdir()?;
    let object = scratch.path().join("kernel.o");
    let compile = || {
        let mut compiler = tree.compile(kernel, scratch.path());
        compiler.args(["-c", "-o"]).arg(&object);
        compiler
    };
    let plain_s = seconds(&compile())?;
    let with_plugin_s = seconds(compile().arg(tree.compiler_flag(kernel.language)))?;
    tree.link(kernel, &object, executable).read()?;
    Ok(CompileTimes { plain_s, with_plugin_s })
}

fn seconds(command: &Command) -> Result<f64> {
    let start = Instant::now();
    with_timeout(command).read()?;
    Ok(start.elapsed().as_secs_f64())
}
