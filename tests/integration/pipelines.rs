//! Builds of several files or steps. Each script under `tests/pipelines` runs in an empty folder, with LLVM's tools and
//! `ferrozyme` on its path and the helpers of `tests/support/pipeline.sh`, and must succeed.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use libtest_mimic::Trial;
use tempfile::TempDir;
use xtask::{CommandExt, Guest, Host, Project, files_under, with_timeout};

use crate::support::{dist_tree, scratch, trial};

pub fn trials(project: &Project) -> Result<Vec<Trial>> {
    let of_script = |script: PathBuf| {
        let name = script.strip_prefix(&project.root)?.display().to_string();
        Ok(trial(&name, None, None, move || run(&script)))
    };
    files_under(&project.root.join("tests/pipelines"))?.into_iter().map(of_script).collect()
}

fn run(script: &Path) -> Result<()> {
    let (tree, folder) = (dist_tree(None)?, TempDir::new_in(scratch())?);
    let tests = tree.project.root.join("tests");
    let mut bash = Command::new("bash");
    bash.args(["-euxo", "pipefail"]).arg(script).current_dir(&folder);
    let mut bash = with_timeout(&bash);
    bash.env("PATH", format!("{}:{}:{}", tree.root.join("bin").display(), tree.llvm_bin.display(), env::var("PATH")?));
    bash.env("EXAMPLES", tree.project.root.join("examples")).env("PYTHON", tree.project.python());
    bash.env("FPM", Guest::Fpm.folder(&tree.project).join("bin/fpm"));
    bash.env("BASH_ENV", tests.join("support/pipeline.sh")).env("TESTS", tests);
    bash.env("PLUGIN", tree.plugin(Host::Opt)).env("CONFIG", tree.flang_config());
    bash.env("MODULES", tree.fortran_modules()).read().map(drop)
}
