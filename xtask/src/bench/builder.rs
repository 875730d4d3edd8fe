//! Builds kernels with the plugin.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use anyhow::Result;
use xtask::{Build, CommandExt, DistTree, Source, with_timeout};

/// A kernel has its model before this line, and its hook calls after it.
const HARNESS: &str = "include '../harness.f90'";

pub struct Builder {
    pub tree: DistTree,
    folder: PathBuf,
}

pub struct Built {
    pub executable: PathBuf,
    /// The time of the step that differentiates.
    pub compile_s: f64,
}

impl Builder {
    pub fn new(tree: DistTree) -> Result<Self> {
        let folder = tree.project.target.join("bench/ours");
        fs::create_dir_all(&folder)?;
        Ok(Self { tree, folder })
    }

    /// The executable is named after the kernel, and `suffix`.
    pub fn build(&self, kernel: &Source, route: &str, suffix: &str) -> Result<Built> {
        let scratch = tempfile::tempdir()?;
        let source = if route == "lto" { with_model_apart(kernel, scratch.path())? } else { kernel.clone() };
        // A level in the kernel's flags overrides this one.
        let build = Build::new(source, &format!("{route}-O0"), &self.tree, scratch.path())?;
        let (differentiation, product) = build.differentiation()?;
        let built =
            Built { compile_s: seconds(&differentiation)?, executable: self.folder.join(kernel.name() + suffix) };
        fs::copy(build.executable_from(product)?, &built.executable)?;
        Ok(built)
    }

    /// The time from source to object file without the plugin.
    pub fn plain_compile_s(&self, kernel: &Source) -> Result<f64> {
        let scratch = tempfile::tempdir()?;
        seconds(self.tree.compile(kernel, scratch.path()).arg("-c"))
    }
}

/// The same program as two files in `folder`, if it has a model to set apart.
fn with_model_apart(kernel: &Source, folder: &Path) -> Result<Source> {
    let text = fs::read_to_string(&kernel.path)?;
    let Some((model, rest)) = text.split_once(HARNESS) else { return Ok(kernel.clone()) };
    let main = folder.join("main.f90");
    fs::write(folder.join("model.f90"), model)?;
    fs::write(&main, format!("! with: model.f90\n{HARNESS}{rest}"))?;
    let mut source = Source::read(&main)?;
    source.flags.clone_from(&kernel.flags);
    source.flags.extend(kernel.path.parent().map(|includes| format!("-I{}", includes.display())));
    Ok(source)
}

fn seconds(command: &Command) -> Result<f64> {
    let start = Instant::now();
    with_timeout(command).read()?;
    Ok(start.elapsed().as_secs_f64())
}
