//! Where the tests find the plugin and leave their files.

use std::path::Path;
use std::sync::LazyLock;

use anyhow::{Context, Result, anyhow, ensure};
use xtask::{DistTree, Host, Project, Toolchain};

pub fn scratch() -> &'static Path {
    Path::new(env!("CARGO_TARGET_TMPDIR"))
}

pub fn dist_tree() -> Result<&'static DistTree> {
    static TREE: LazyLock<Result<DistTree>> = LazyLock::new(|| {
        let tree = DistTree::new(&Project::locate()?, Toolchain::find()?);
        for path in [tree.plugin(Host::Opt), tree.fortran_modules()] {
            ensure!(path.exists(), "{} is missing", path.display());
        }
        Ok(tree)
    });
    TREE.as_ref()
        .map_err(|error| anyhow!("{error:#}"))
        .context("run `cargo xtask test`, which sets up the tools and the dist tree")
}
