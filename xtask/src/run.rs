//! `cargo xtask run`: compiles one file with the plugin and runs it.

use std::ffi::OsString;
use std::fs;
use std::os::unix::process::CommandExt as _;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use xtask::{CommandExt, Host, Language, MPI_PACKAGES, Project, Source, mpiexec};

use crate::{dist, setup};

/// On success this process becomes the program, so that its exit status is the task's.
pub fn run(project: &Project, file: &Path, args: &[OsString]) -> Result<()> {
    let mut source = Source::read(file)?;
    // First, so that the header's flags can choose another level.
    source.flags.insert(0, "-O3".into());
    let tree =
        dist::dist(project, setup::toolchain(if source.rank_counts().is_empty() { &[] } else { &MPI_PACKAGES })?)?;
    source.add_mpi_flags()?;

    let folder = project.target.join("run").join(source.name());
    fs::create_dir_all(&folder)?;
    let executable = folder.join(source.name());
    tree.compile(&source, &folder)
        .arg(if source.language == Language::Fortran { tree.load_flag(Host::Flang) } else { tree.front_end_flag() })
        .args(["-lm", "-o"])
        .arg(&executable)
        .run()?;
    let mut program = source.rank_counts().first().map_or(Command::new(&executable), |it| mpiexec(it, &executable));
    Err(program.args(args).exec()).with_context(|| format!("cannot start {}", executable.display()))
}
