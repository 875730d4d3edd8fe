//! Builds kernels with the real Enzyme, through `benches/peer`, and keeps the executables.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};
use xtask::{CommandExt, Project, Source, Toolchain, files_under, with_timeout};

use crate::setup;

pub struct Peer {
    script: PathBuf,
    python: PathBuf,
    cache: PathBuf,
    /// Has seen everything but the kernel that an executable depends on.
    common_inputs: DefaultHasher,
}

impl Peer {
    pub fn new(project: &Project, toolchain: &Toolchain) -> Result<Self> {
        let folder = project.root.join("benches/peer");
        let mut common_inputs = DefaultHasher::new();
        toolchain.version.hash(&mut common_inputs);
        let included = ["benches/harness.f90", "fortran/enzyme.f90"].map(|file| project.root.join(file));
        for file in files_under(&folder)?
            .into_iter()
            .chain(files_under(&project.root.join("benches/problems"))?)
            .chain(included)
        {
            fs::read(file)?.hash(&mut common_inputs);
        }
        let cache = project.target.join("bench/peer");
        fs::create_dir_all(&cache)?;
        Ok(Self { script: folder.join("compile"), python: setup::python(project, &[])?, cache, common_inputs })
    }

    pub fn build(&self, kernel: &Source) -> Result<PathBuf> {
        let mut inputs = self.common_inputs.clone();
        (fs::read(&kernel.path)?, &kernel.flags).hash(&mut inputs);
        let executable = self.cache.join(format!("{}-{:016x}", kernel.name(), inputs.finish()));
        // A failure can take as long as a build, so it is kept too.
        let log = executable.with_extension("log");
        if !executable.exists() && !log.exists() {
            // An interrupted build must not look like a finished one.
            let unfinished = executable.with_extension("unfinished");
            let mut compile =
                with_timeout(Command::new(&self.script).arg(&kernel.path).arg(&unfinished).args(&kernel.flags));
            match compile.env("PYTHON", &self.python).read() {
                Ok(_) => fs::rename(unfinished, &executable)?,
                Err(error) => fs::write(&log, format!("{error:#}"))?,
            }
        }
        ensure!(executable.exists(), "it does not build; see {}, and delete that to try again", log.display());
        Ok(executable)
    }
}
