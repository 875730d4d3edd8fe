//! `cargo xtask dist`: builds the plugins, the headers and the Fortran modules into a relocatable tree.

use std::os::unix::fs::symlink;
use std::path::Path;
use std::{fs, io};

use anyhow::{Context, Result};
use xtask::{CommandExt, DistTree, Host, Project, Tool, Toolchain, files_under};

/// Only the core is a must: an LLVM without flang or clang gets a tree without the parts for them.
pub fn dist(project: &Project, toolchain: Toolchain) -> Result<DistTree> {
    let tree = DistTree::new(project, toolchain);
    let mut cargo = project.cargo();
    cargo.args(["build", "--release", "--package", "ferrozyme"]).env("CARGO_TARGET_DIR", &tree.target);
    // Cargo would build again for a variable that is set here and not in `cargo test`.
    if tree.toolchain.config != Toolchain::chosen_config() {
        cargo.env("LLVM_CONFIG", &tree.toolchain.config);
    }
    cargo.run()?;

    let library = tree.target.join("release/libferrozyme.so");
    replace(&tree.plugin(Host::Opt), |new| fs::copy(library, new))?;
    // Links, not copies: a process that loads two of the names must register the options only once.
    for host in [Host::Flang, Host::Lld] {
        replace(&tree.plugin(host), |new| symlink(tree.plugin_name(Host::Opt), new))?;
    }
    replace(&tree.flang_config(), |new| fs::write(new, flang_config(&tree)))?;
    copy_folder(&project.root.join("include"), &tree.headers())?;

    let version = &tree.toolchain.version;
    if tree.toolchain.has(Tool::ClangCxx) && Path::new(&tree.toolchain.ask("--includedir")?).join("clang").exists() {
        clang_plugin(&tree)?;
    } else {
        eprintln!("LLVM {version} lacks clang or its headers, so ClangEnzyme is left out");
    }
    if tree.toolchain.has(Tool::Flang) {
        fortran_modules(&tree)?;
    } else {
        eprintln!("LLVM {version} lacks flang, so the Fortran modules are left out");
    }
    Ok(tree)
}

/// It knows the core by name alone, so a new core does not make it stale.
fn clang_plugin(tree: &DistTree) -> Result<()> {
    let source = tree.project.root.join("src/clang/frontend.cpp");
    let built = tree.target.join(format!("release/clang-frontend-{}.so", tree.toolchain.version));
    let modified = |path: &Path| fs::metadata(path).and_then(|file| file.modified()).ok();
    if modified(&built) < modified(&source) {
        let flags = tree.toolchain.ask("--cxxflags")?;
        let mut clang = tree.toolchain.command(Tool::ClangCxx);
        clang.args(flags.split_whitespace()).args(["-shared", "-fPIC", "-O1", "-fvisibility-inlines-hidden"]);
        clang.arg(source).arg("-L").arg(tree.root.join("lib")).arg(format!("-l:{}", tree.plugin_name(Host::Opt)));
        clang.args(["-Wl,-rpath,$ORIGIN", "-o"]).arg(&built).run()?;
    }
    replace(&tree.plugin(Host::Clang), |new| fs::copy(built, new))
}

fn fortran_modules(tree: &DistTree) -> Result<()> {
    let modules = tempfile::tempdir()?;
    let mut flang = tree.toolchain.command(Tool::Flang);
    flang.current_dir(&modules).arg("-fsyntax-only").arg(tree.project.root.join("fortran/enzyme.f90")).run()?;
    copy_folder(modules.path(), &tree.fortran_modules())
}

fn copy_folder(from: &Path, to: &Path) -> Result<()> {
    files_under(from)?
        .iter()
        .try_for_each(|file| replace(&to.join(file.strip_prefix(from)?), |new| fs::copy(file, new)))
}

/// Since LLVM 20 a `$` marks a flag as link-only; `-fuse-ld` has no effect with one.
fn flang_config(tree: &DistTree) -> String {
    let [flang, lld] = [Host::Flang, Host::Lld].map(|host| tree.plugin_name(host));
    let link_only = if tree.toolchain.major >= 20 { "$" } else { "" };
    format!(
        "-fpass-plugin=<CFGDIR>/{flang}\n\
         -fuse-ld=lld\n\
         {link_only}-Wl,-mllvm,-load=<CFGDIR>/{lld}\n\
         {link_only}-Wl,--load-pass-plugin=<CFGDIR>/{lld}\n"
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
