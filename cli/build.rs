//! Builds the tree and packs it into the archive that the command holds. See the feature `bundle`.

use std::hash::{DefaultHasher, Hasher};
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};
use ferrozyme_tree::{Toolchain, Tree, assemble};

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if let Err(error) = bundle() {
        format!("{error:#}").lines().for_each(|line| println!("cargo::error={line}"));
    }
}

fn bundle() -> Result<()> {
    let out = PathBuf::from(env::var_os("OUT_DIR").context("cargo sets OUT_DIR")?);
    // Checking and linting are debug builds, and must not wait for the plugin.
    let is_wanted = cfg!(feature = "bundle") && env::var("PROFILE")? == "release";
    let archive = if is_wanted { pack(&out)? } else { Vec::new() };
    let mut hasher = DefaultHasher::new();
    hasher.write(&archive);
    println!("cargo::rustc-env=BUNDLE_HASH={:016x}", hasher.finish());
    Ok(fs::write(out.join("tree.tar"), archive)?)
}

fn pack(out: &Path) -> Result<Vec<u8>> {
    let sources = Path::new(env!("CARGO_MANIFEST_DIR")).parent().context("the package is in a workspace")?;
    println!("cargo::rerun-if-env-changed=LLVM_CONFIG");
    for input in ["Cargo.lock", "Cargo.toml", "build.rs", "cmake", "fortran", "include", "src"] {
        println!("cargo::rerun-if-changed={}", sources.join(input).display());
    }
    let toolchain = Toolchain::find()?;
    let tree = Tree::new(out.join(format!("llvm-{}", toolchain.major)), &toolchain);
    assemble(&tree, &toolchain, sources, &out.join("target"))?;
    let mut archive = tar::Builder::new(Vec::new());
    archive.follow_symlinks(false);
    archive.append_dir_all(".", &tree.root)?;
    Ok(archive.into_inner()?)
}
