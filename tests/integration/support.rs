//! Where the tests find the plugin and leave their files, and which of them run.

use std::env;
use std::path::Path;
use std::sync::OnceLock;

use anyhow::{Context, Result, anyhow, ensure};
use libtest_mimic::Trial;
use xtask::{ALL_COMPILERS, DistTree, Guest, Host, Project, Toolchain};

pub fn scratch() -> &'static Path {
    Path::new(env!("CARGO_TARGET_TMPDIR"))
}

/// A test with an older LLVM, another compiler, both or neither. It waits for `--all-compilers` if one of them does.
pub fn trial(
    name: &str,
    llvm: Option<Guest>,
    compiler: Option<Guest>,
    test: impl FnOnce() -> Result<()> + Send + 'static,
) -> Trial {
    let name = llvm.map_or(name.to_owned(), |llvm| format!("{name}::{}", llvm.name()));
    let is_due = llvm.into_iter().chain(compiler).all(Guest::is_routine) || env::var_os(ALL_COMPILERS).is_some();
    Trial::test(name, move || test().map_err(|error| format!("{error:#}").into())).with_ignored_flag(!is_due)
}

/// The tree for an older LLVM, or else for the chosen one.
pub fn dist_tree(llvm: Option<Guest>) -> Result<&'static DistTree> {
    static TREES: [OnceLock<Result<DistTree>>; 1 + Guest::ALL.len()] = [const { OnceLock::new() }; _];
    let find = || {
        let project = Project::locate()?;
        let toolchain = llvm.and_then(|llvm| llvm.llvm_config(&project)).map_or_else(Toolchain::find, Toolchain::of)?;
        let tree = DistTree::new(&project, toolchain);
        ensure!(tree.plugin(Host::Opt).exists(), "{} is missing", tree.plugin(Host::Opt).display());
        Ok(tree)
    };
    let tree = TREES[llvm.map_or(0, |llvm| 1 + llvm as usize)].get_or_init(find).as_ref();
    tree.map_err(|error| anyhow!("{error:#}"))
        .context("run `cargo xtask test`, which sets up the tools and the dist tree")
}

pub fn ends_with_pass(output: &str) -> Result<()> {
    ensure!(output.lines().last().map(str::trim) == Some("PASS"), "the program did not print PASS last:\n{output}");
    Ok(())
}
