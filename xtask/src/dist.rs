//! `cargo xtask dist`: the relocatable tree, with its command.

use std::fs;

use anyhow::Result;
use ferrozyme_tree::{assemble, replace};
use xtask::{CommandExt, DistTree, Project, Toolchain};

pub fn dist(project: &Project, toolchain: Toolchain) -> Result<DistTree> {
    let tree = DistTree::new(project, toolchain);
    assemble(&tree, &tree.toolchain, &project.root, &tree.target)?;
    // Without its default feature the command holds no tree, and uses the one that it is in.
    project.cargo().args(["build", "--release", "--package", "ferrozyme-cli", "--no-default-features"]).run()?;
    replace(&tree.command(), |new| fs::copy(project.target.join("release/ferrozyme"), new))?;
    replace(&tree.root.join("LICENSE"), |new| fs::copy(project.root.join("LICENSE"), new))?;
    Ok(tree)
}
