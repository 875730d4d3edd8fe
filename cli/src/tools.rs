//! Finds a program of the LLVM that the plugin was built for.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, bail};
use ferrozyme_tree::{CommandExt, Tool, Toolchain, Tree};

/// Only where `LLVM_CONFIG` says, if it is set. Otherwise where LLVM was when the tree was made, or on the `PATH`.
pub fn find(tree: &Tree, tool: Tool) -> Result<PathBuf> {
    let (major, name) = (tree.major, tool.file_name(tree.major));
    let chosen = env::var_os("LLVM_CONFIG").filter(|config| !config.is_empty());
    let candidates: Vec<PathBuf> = match &chosen {
        Some(config) => Toolchain::of(config.clone()).map(|llvm| llvm.bin.join(name)).into_iter().collect(),
        None => {
            let path = env::var_os("PATH").unwrap_or_default();
            let in_folder = |folder: PathBuf| [folder.join(format!("{name}-{major}")), folder.join(name)];
            [tree.llvm_bin.join(name)].into_iter().chain(env::split_paths(&path).flat_map(in_folder)).collect()
        }
    };
    let mut other = None;
    for (version, program) in candidates.into_iter().filter_map(|it| Some((major_version(&it)?, it))) {
        if version == major {
            return Ok(std::path::absolute(program)?);
        }
        other.get_or_insert(format!("{} is of LLVM {version}", program.display()));
    }
    let scope = chosen.map_or(String::new(), |config| format!(" with LLVM_CONFIG={}", config.display()));
    bail!(
        "this needs the {name} of LLVM {major}, but {}{scope}. On Debian or Ubuntu, run\n\n    \
         sudo apt-get install {}\n\nIf you have it elsewhere, set LLVM_CONFIG to the llvm-config beside it.",
        other.unwrap_or("there is none".into()),
        tool.package(major)
    )
}

fn major_version(program: &Path) -> Option<u32> {
    let banner = Command::new(program).arg("--version").read().ok()?;
    banner.split_whitespace().find_map(|word| word.split_once('.')?.0.parse().ok())
}
