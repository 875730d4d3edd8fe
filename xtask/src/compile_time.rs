//! `cargo xtask compile-time`: builds large generated programs with and without the plugin.
//!
//! The sources stay in `target/compile-time`, for profiling.

use std::fs;
use std::process::Command;

use anyhow::{Result, ensure};
use clap::ValueEnum;
use wait4::Wait4;
use xtask::large::{self, Shape};
use xtask::{CommandExt, DistTree, Language, Project, Source};

use crate::{dist, setup};

#[derive(clap::Args)]
pub struct Options {
    /// [default: all]
    #[arg(value_name = "SHAPE")]
    shapes: Vec<Shape>,
    #[arg(long, value_delimiter = ',', default_value = "500,5000,50000")]
    lines: Vec<usize>,
    /// Optimisation levels
    #[arg(long, value_delimiter = ',', default_value = "0,2")]
    levels: Vec<u8>,
    /// Generate C rather than Fortran
    #[arg(long)]
    c: bool,
}

pub fn measure(project: &Project, options: &Options) -> Result<()> {
    let tree = dist::dist(project, setup::toolchain(&[])?)?;
    let folder = project.target.join("compile-time");
    fs::create_dir_all(&folder)?;
    let (language, extension) = if options.c { (Language::C, "c") } else { (Language::Fortran, "f90") };
    println!("| Shape | Lines | Level | Seconds, with / without | Ratio | Peak MiB, with / without | Ratio |");
    println!("|---|--:|---|--:|--:|--:|--:|");
    for shape in Shape::value_variants().iter().filter(|it| options.shapes.is_empty() || options.shapes.contains(it)) {
        let name = format!("{shape:?}").to_lowercase();
        for lines in &options.lines {
            let file = folder.join(format!("{name}-{lines}.{extension}"));
            fs::write(&file, large::program(*shape, *lines, language))?;
            for level in &options.levels {
                let mut source = Source::read(&file)?;
                source.flags.push(format!("-O{level}"));
                let [plain, ours] = costs(&source, &tree)?;
                let (time, memory) = (ours.seconds / plain.seconds, ours.mebibytes / plain.mebibytes);
                println!(
                    "| {name} | {lines} | -O{level} | {:.2} / {:.2} | {time:.1} | {:.0} / {:.0} | {memory:.1} |",
                    ours.seconds, plain.seconds, ours.mebibytes, plain.mebibytes
                );
            }
        }
    }
    Ok(())
}

/// Of compiling without the plugin and with it. The program is then run, and checks its gradient.
fn costs(source: &Source, tree: &DistTree) -> Result<[Cost; 2]> {
    let scratch = tempfile::tempdir()?;
    let [object, executable] = ["program.o", "program"].map(|name| scratch.path().join(name));
    let mut compiler = tree.compile(source, scratch.path());
    let plain = Cost::of(compiler.args(["-c", "-o"]).arg(&object))?;
    let ours = Cost::of(compiler.arg(tree.compiler_flag(source.language)))?;
    tree.link(source, &object, &executable).read()?;
    Command::new(executable).read()?;
    Ok([plain, ours])
}

struct Cost {
    /// Of processor time, which other work on the machine disturbs least.
    seconds: f64,
    mebibytes: f64,
}

impl Cost {
    fn of(command: &mut Command) -> Result<Cost> {
        let finished = command.spawn()?.wait4()?;
        ensure!(finished.status.success(), "{command:?}\n{}", finished.status);
        let usage = finished.rusage;
        Ok(Cost {
            seconds: (usage.utime + usage.stime).as_secs_f64(),
            mebibytes: usage.maxrss as f64 / f64::from(1 << 20),
        })
    }
}
