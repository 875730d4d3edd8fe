//! Compares kernels with their twins in `benches/twins`, which are written with descriptors and array syntax.

use std::path::Path;

use anyhow::Result;
use xtask::{DistTree, Project, Source};

use super::measurement::Measurement;
use super::{Options, build};

pub fn report(project: &Project, kernels: &[Source], tree: &DistTree, folder: &Path, options: &Options) -> Result<()> {
    let twin_of = |kernel: &Source| project.root.join(format!("benches/twins/{}.f90", kernel.name()));
    for (index, kernel) in kernels.iter().filter(|kernel| twin_of(kernel).exists()).enumerate() {
        if index == 0 {
            println!(
                "\nGradient with array syntax, over that with loops\n{:10} |{:>12}{:>8}",
                "", "in primals", "in ms"
            );
        }
        let mut twin = Source::read(&twin_of(kernel))?;
        twin.flags.clone_from(&kernel.flags);
        let executables = [folder.join(kernel.name()), folder.join(format!("{}-twin", kernel.name()))];
        build(&twin, tree, &executables[1])?;
        let [loops, arrays] = Measurement::alternate([&executables[0], &executables[1]], options)?;
        let slowdown = arrays.reverse_s / loops.reverse_s;
        println!("{:10} |{:12.2}{slowdown:8.2}", kernel.name(), slowdown * loops.primal_s / arrays.primal_s);
    }
    Ok(())
}
