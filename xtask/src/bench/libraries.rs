//! The table of what the rules for BLAS and LAPACK cost.

use anyhow::Result;

use super::builder::Builder;
use super::measurement::Measurement;
use super::side_tables::print;
use super::{Options, programs_in};
use crate::setup;

pub fn blas(builder: &Builder, options: &Options) -> Result<()> {
    setup::toolchain(&[setup::BLAS_PACKAGE])?;
    let kernels = programs_in("blas", &builder.tree.project, options)?;
    print("Calls of OpenBLAS on one thread, in primals", ["gradient", "tangent", "primal, ms"], &kernels, |kernel| {
        let [times] = Measurement::of([&builder.build(kernel, &options.route, "")?.executable], options);
        times.map(|it| [it.reverse_s / it.primal_s, it.forward_s / it.primal_s, it.primal_s * 1e3])
    })
}
