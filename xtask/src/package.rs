//! `cargo xtask package`: the tree as a tarball.

use std::env::consts::{ARCH, OS};
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use crate::{CommandExt, DistTree};

pub fn package(tree: &DistTree) -> Result<PathBuf> {
    let name = format!("ferrozyme-{}-llvm{}-{ARCH}-{OS}", env!("CARGO_PKG_VERSION"), tree.major);
    let tarball = tree.project.target.join(format!("{name}.tar.gz"));
    let mut tar = Command::new("tar");
    tar.args(["--create", "--gzip", "--owner=0", "--group=0", "--file"]).arg(&tarball);
    tar.arg(format!("--transform=s/^dist/{name}/S")).arg("--directory").arg(&tree.target).arg("dist").run()?;
    Ok(tarball)
}
