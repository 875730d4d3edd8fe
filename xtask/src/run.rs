//! `cargo xtask run`: `ferrozyme run` on one file, with the flags in its header.

use std::ffi::OsString;
use std::os::unix::process::CommandExt as _;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use xtask::{MPI_PACKAGES, Project, Source, mpiexec};

use crate::{dist, setup};

/// On success this process becomes the program, so that its exit status is the task's.
pub fn run(project: &Project, file: &Path, args: &[OsString]) -> Result<()> {
    let mut source = Source::read(file)?;
    let toolchain = setup::toolchain(if source.rank_counts().is_empty() { &[] } else { &MPI_PACKAGES })?;
    let ferrozyme = dist::dist(project, toolchain)?.command();
    source.add_mpi_flags()?;
    let mut command = source.rank_counts().first().map_or(Command::new(&ferrozyme), |it| mpiexec(it, &ferrozyme));
    command.args(["run", "-O3"]).arg(&source.path).args(&source.flags).arg("--").args(args);
    Err(command.exec()).with_context(|| format!("cannot start {command:?}"))
}
