//! Compares one tangent of width 8 with eight scalar ones, for the kernels that can run both.

use std::fs;
use std::path::Path;

use anyhow::Result;
use xtask::{DistTree, Source};

use super::measurement::Figures;
use super::{Options, build};

const WIDTH: f64 = 8.0;

pub fn report(kernels: Vec<Source>, tree: &DistTree, folder: &Path, options: &Options) -> Result<()> {
    let mut ratios = Vec::new();
    for mut kernel in kernels {
        if !fs::read_to_string(&kernel.path)?.contains("#ifdef LANES") {
            continue;
        }
        kernel.flags.extend(["-cpp".into(), "-DLANES".into()]);
        let executable = folder.join(format!("{}-lanes", kernel.name()));
        build(&kernel, tree, &executable)?;
        let (mut scalar, mut wide) = (f64::INFINITY, f64::INFINITY);
        for _ in 0..options.rounds {
            let figures = Figures::of(&executable, &options.size)?;
            (scalar, wide) = (scalar.min(figures.get("forward_s")?), wide.min(figures.get("lanes_s")?));
        }
        ratios.push((kernel.name(), wide / (WIDTH * scalar)));
    }
    if !ratios.is_empty() {
        let mean = (ratios.iter().map(|(_, ratio)| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp();
        println!("\nA tangent of width {WIDTH}, over the time of as many scalar ones");
        ratios
            .into_iter()
            .chain([("geo. mean".into(), mean)])
            .for_each(|(name, ratio)| println!("{name:10} |{ratio:8.2}"));
    }
    Ok(())
}
