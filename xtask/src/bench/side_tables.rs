//! The tables that compare the plugin's code with other code than Enzyme's.

use std::fs;

use anyhow::Result;
use xtask::Source;

use super::builder::Builder;
use super::measurement::{Figures, Measurement};
use super::report::{cell, geometric_mean};
use super::{Options, programs_in};
use crate::setup;

pub fn lto(kernels: &[Source], builder: &Builder, options: &Options) -> Result<()> {
    print("Time with two files and -flto, over that with one file", ["gradient", "tangent", "primal"], kernels, |it| {
        let (one, two) = (builder.build(it, "plugin", "")?, builder.build(it, "lto", "-lto")?);
        let [one, two] = Measurement::of([&one.executable, &two.executable], options);
        let (one, two) = (one?, two?);
        Ok([two.reverse_s / one.reverse_s, two.forward_s / one.forward_s, two.primal_s / one.primal_s])
    })
}

/// A kernel's twin in `benches/twins` is written with descriptors and array syntax.
pub fn twins(kernels: &[Source], builder: &Builder, options: &Options) -> Result<()> {
    let twins = programs_in("twins", &builder.tree.project, options)?;
    let namesake = |of: &Source, among: &[Source]| among.iter().find(|it| it.name() == of.name()).cloned();
    let chosen: Vec<_> = kernels.iter().filter_map(|kernel| namesake(kernel, &twins)).collect();
    print("Gradient with array syntax, over that with loops", ["in primals", "in ms"], &chosen, |twin| {
        let kernel = namesake(twin, kernels).expect("the twin was chosen for its kernel");
        let loops = builder.build(&kernel, &options.route, "")?;
        let arrays = builder.build(twin, &options.route, "-twin")?;
        let [loops, arrays] = Measurement::of([&loops.executable, &arrays.executable], options);
        let (loops, arrays) = (loops?, arrays?);
        let slowdown = arrays.reverse_s / loops.reverse_s;
        Ok([slowdown * loops.primal_s / arrays.primal_s, slowdown])
    })
}

pub fn lanes(kernels: &[Source], builder: &Builder, options: &Options) -> Result<()> {
    const WIDTH: f64 = 8.0;
    let mut wide = Vec::new();
    for mut kernel in kernels.iter().cloned() {
        if fs::read_to_string(&kernel.path)?.contains("#ifdef LANES") {
            kernel.flags.extend(["-cpp".into(), "-DLANES".into()]);
            wide.push(kernel);
        }
    }
    print(&format!("A tangent of width {WIDTH}, over as many scalar ones"), ["time"], &wide, |kernel| {
        let [figures] = Figures::of([&builder.build(kernel, &options.route, "-lanes")?.executable], options);
        figures.and_then(|it| Ok([it.get("lanes_s")? / (WIDTH * it.get("forward_s")?)]))
    })
}

pub fn tiny(builder: &Builder, options: &Options) -> Result<()> {
    let programs = programs_in("tiny", &builder.tree.project, options)?;
    print("A tiny function's gradient", ["over hand", "hook, ns", "hand, ns"], &programs, |program| {
        let [figures] = Figures::of([&builder.build(program, &options.route, "")?.executable], options);
        let figures = figures?;
        let (hook, hand) = (figures.get("hook_s")? * 1e9, figures.get("hand_s")? * 1e9);
        Ok([hook / hand, hook, hand])
    })
}

pub fn blas(builder: &Builder, options: &Options) -> Result<()> {
    setup::toolchain(&[setup::BLAS_PACKAGE])?;
    let kernels = programs_in("blas", &builder.tree.project, options)?;
    print("Calls of OpenBLAS on one thread, in primals", ["gradient", "tangent", "primal, ms"], &kernels, |kernel| {
        let [times] = Measurement::of([&builder.build(kernel, &options.route, "")?.executable], options);
        times.map(|it| [it.reverse_s / it.primal_s, it.forward_s / it.primal_s, it.primal_s * 1e3])
    })
}

pub fn threads(builder: &Builder, options: &Options) -> Result<()> {
    let programs = programs_in("threads", &builder.tree.project, options)?;
    print("Speed-up on two threads", ["ratio", "gradient", "primal"], &programs, |program| {
        let [figures] = Figures::of([&builder.build(program, &options.route, "-threads")?.executable], options);
        let figures = figures?;
        let speed_up = |mode| anyhow::Ok(figures.get(&format!("{mode}_1_s"))? / figures.get(&format!("{mode}_2_s"))?);
        let (gradient, primal) = (speed_up("reverse")?, speed_up("primal")?);
        Ok([gradient / primal, gradient, primal])
    })
}

pub fn checkpoints(builder: &Builder, options: &Options) -> Result<()> {
    let programs = programs_in("checkpoints", &builder.tree.project, options)?;
    print("A step's gradient in a long run under a budget", ["over short", "peak, MiB"], &programs, |program| {
        let [figures] = Figures::of([&builder.build(program, &options.route, "-long")?.executable], options);
        figures.and_then(|it| Ok([it.get("long_s")? / it.get("short_s")?, it.get("peak_kib")? / 1024.0]))
    })
}

/// A row for each program, and the geometric means. Prints nothing if there are no programs.
fn print<const N: usize>(
    title: &str,
    labels: [&str; N],
    programs: &[Source],
    measure: impl Fn(&Source) -> Result<[f64; N]>,
) -> Result<()> {
    if programs.is_empty() {
        return Ok(());
    }
    let line = |name: &str, cells: [String; N]| println!("{name:14} |{}", cells.map(|it| format!("{it:>12}")).concat());
    println!("\n{title}");
    line("", labels.map(str::to_owned));
    let mut rows = Vec::new();
    for program in programs {
        let row = measure(program)?;
        line(&program.name(), row.map(Some).map(cell));
        rows.push(row);
    }
    line("geo. mean", std::array::from_fn(|column| cell(geometric_mean(rows.iter().map(|row| row[column])))));
    Ok(())
}
