//! `cargo xtask test`: formatting, lints and every test.

use std::ffi::OsString;
use std::process::Command;

use anyhow::Result;
use xtask::{ALL_COMPILERS, CommandExt, Guest, MPI_PACKAGES, Project, Toolchain, files_under};

use crate::{dist, setup};

/// The linters, and what the examples import.
const PYTHON_PACKAGES: [&str; 4] = ["ruff==0.17.8", "mypy==2.5.0", "scipy==1.17.1", "scipy-stubs==1.17.1.5"];

pub fn test(project: &Project, all_compilers: bool, cargo_test_args: &[OsString]) -> Result<()> {
    let packages = [setup::PYTHON_PACKAGE, "libeigen3-dev", setup::BLAS_PACKAGE, "cmake", "make", "git", "valgrind"];
    let toolchain = setup::toolchain(&[&packages[..], &MPI_PACKAGES].concat())?;
    lint_rust(project)?;
    lint_python(project)?;
    dist::dist(project, toolchain)?;
    for guest in Guest::ALL.into_iter().filter(|guest| all_compilers || guest.is_routine()) {
        setup::guest(project, guest)?;
        if let Some(config) = guest.llvm_config(project) {
            dist::dist(project, Toolchain::of(config)?)?;
        }
    }
    let mut cargo = project.cargo();
    cargo.envs(all_compilers.then_some((ALL_COMPILERS, "1")));
    // The tests use the plugin in the tree, so they need no optimised one of their own.
    cargo.args(["test", "--workspace", "--no-default-features"]).args(cargo_test_args).run()
}

fn lint_rust(project: &Project) -> Result<()> {
    setup::rust_linters(project)?;
    project.cargo().args(["fmt", "--all", "--check"]).run()?;
    project.cargo().args(["clippy", "--workspace", "--all-targets", "--", "-D", "warnings"]).run()
}

fn lint_python(project: &Project) -> Result<()> {
    let mut files = files_under(&project.root)?;
    files.retain(|file| {
        file.extension().is_some_and(|extension| extension == "py") && !file.starts_with(&project.target)
    });
    let python = setup::python(project, &PYTHON_PACKAGES)?;
    let linter = |args: &[&str]| {
        let mut linter = Command::new(&python);
        linter.current_dir(&project.root).arg("-m").args(args);
        linter
    };
    linter(&["ruff", "format", "--no-cache", "--check"]).args(&files).run()?;
    linter(&["ruff", "check", "--no-cache"]).args(&files).run()?;

    files.retain(|file| !file.starts_with(project.root.join("tests")));
    linter(&["mypy", "--strict", "--cache-dir"]).arg(project.target.join("mypy")).args(&files).run()
}
