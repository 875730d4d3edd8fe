//! Builds and starts the programs whose header has a `ranks:` line, with MPICH.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

use crate::{CommandExt, Source};

pub const MPI_PACKAGES: [&str; 2] = ["mpich", "libmpich-dev"];

impl Source {
    /// The numbers of ranks to run on. A program without MPI has none.
    pub fn rank_counts(&self) -> Vec<&str> {
        self.header_values("ranks").flat_map(str::split_whitespace).collect()
    }

    /// Adds the folders and libraries of MPICH's wrapper, whose other flags are for gfortran.
    pub fn add_mpi_flags(&mut self) -> Result<()> {
        if !self.rank_counts().is_empty() {
            let shown = mpich("mpif90").arg("-show").read().context("MPICH is missing")?;
            let is_needed = |flag: &String| ["-I", "-L", "-l"].iter().any(|start| flag.starts_with(start));
            self.flags.extend(shlex::Shlex::new(&shown).filter(is_needed));
        }
        Ok(())
    }
}

/// Starts `executable` on this machine alone.
pub fn mpiexec(ranks: &str, executable: &Path) -> Command {
    let mut command = mpich("mpiexec");
    command
        .args(["-launcher", "fork", "-hosts", "127.0.0.1", "-genv", "UCX_TLS", "self,sm", "-n", ranks])
        .arg(executable);
    command
}

/// On Debian the plain name may be another MPI's.
fn mpich(program: &str) -> Command {
    let debian = Path::new("/usr/bin").join(program).with_extension("mpich");
    Command::new(if debian.exists() { &debian } else { Path::new(program) })
}
