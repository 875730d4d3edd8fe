//! The checkout and its build folder.

use std::env;
use std::path::{self, Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use walkdir::{DirEntry, WalkDir};

use crate::CommandExt;

#[derive(Clone)]
pub struct Project {
    pub root: PathBuf,
    pub target: PathBuf,
}

impl Project {
    /// The workspace around the current directory.
    pub fn locate() -> Result<Self> {
        let manifest =
            Command::new("cargo").args(["locate-project", "--workspace", "--message-format=plain"]).read()?;
        let root = Path::new(&manifest).parent().context("the manifest has no folder")?.to_owned();
        let target = env::var_os("CARGO_TARGET_DIR").map_or_else(|| Ok(root.join("target")), path::absolute)?;
        Ok(Self { root, target })
    }

    /// The interpreter of the virtual environment that the tasks fill.
    pub fn python(&self) -> PathBuf {
        self.target.join("python/bin/python")
    }

    /// Cargo, run from the root and building into [`Self::target`].
    pub fn cargo(&self) -> Command {
        let mut cargo = Command::new("cargo");
        cargo.current_dir(&self.root).env("CARGO_TARGET_DIR", &self.target);
        cargo
    }
}

/// The files at any depth under `folder`, by name, without hidden files, caches and build folders.
pub fn files_under(folder: &Path) -> Result<Vec<PathBuf>> {
    let is_source = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        !name.starts_with('.') && name != "target" && !entry.path().join("CACHEDIR.TAG").exists()
    };
    let walk = WalkDir::new(folder).min_depth(1).sort_by_file_name();
    let entries = walk.into_iter().filter_entry(is_source).collect::<Result<Vec<_>, _>>()?;
    Ok(entries.into_iter().map(DirEntry::into_path).filter(|path| path.is_file()).collect())
}
