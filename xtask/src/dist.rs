//! `cargo xtask dist`: builds the plugin and the Fortran modules into a relocatable tree.

use std::os::unix::fs::symlink;
use std::path::Path;
use std::{fs, io};

use anyhow::{Context, Result};
use xtask::{CommandExt, DistTree, Host, Project, Tool, Toolchain, files_under};

pub fn dist(project: &Project, toolchain: Toolchain) -> Result<DistTree> {
    project.cargo().args(["build", "--release", "--package", "ferrozyme"]).run()?;
    let tree = DistTree::new(project, toolchain);

    let library = project.target.join("release/libferrozyme.so");
    replace(&tree.plugin(Host::Opt), |new| fs::copy(library, new))?;
    // Links, not copies: a process that loads two of the names must register the options only once.
    for host in [Host::Flang, Host::Clang, Host::Lld] {
        replace(&tree.plugin(host), |new| symlink(tree.plugin_name(Host::Opt), new))?;
    }
    replace(&tree.flang_config(), |new| fs::write(new, flang_config(&tree)))?;

    let modules = tempfile::tempdir()?;
    let mut flang = tree.toolchain.command(Tool::Flang);
    flang.current_dir(&modules).arg("-fsyntax-only").arg(project.root.join("fortran/enzyme.f90")).run()?;
    for module in files_under(modules.path())? {
        replace(&tree.fortran_modules().join(module.strip_prefix(&modules)?), |new| fs::copy(&module, new))?;
    }
    Ok(tree)
}

/// A `$` marks a flag as link-only; `-fuse-ld` has no effect with one.
fn flang_config(tree: &DistTree) -> String {
    let [flang, lld] = [Host::Flang, Host::Lld].map(|host| tree.plugin_name(host));
    format!(
        "-fpass-plugin=<CFGDIR>/{flang}\n\
         -fuse-ld=lld\n\
         $-Wl,-mllvm,-load=<CFGDIR>/{lld}\n\
         $-Wl,--load-pass-plugin=<CFGDIR>/{lld}\n"
    )
}

/// Has `create` make a new file, then renames it to `path`, so that a running compiler never sees half of it.
fn replace<T>(path: &Path, create: impl FnOnce(&Path) -> io::Result<T>) -> Result<()> {
    let folder = path.parent().context("the file has no folder")?;
    fs::create_dir_all(folder)?;
    let staging = tempfile::tempdir_in(folder)?;
    let new = staging.path().join("new");
    create(&new).and_then(|_| fs::rename(&new, path)).with_context(|| format!("cannot write {}", path.display()))
}
