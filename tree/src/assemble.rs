//! Builds the plugins, the headers, the Fortran modules and the files of flags into a tree.

use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;
use std::{env, fs, io};

use anyhow::{Context, Result};

use crate::{CommandExt, Host, Language, Tool, Toolchain, Tree};

/// Fills `tree` from the checkout at `sources`, with `target` as the build folder.
///
/// Only the core is a must: an LLVM without flang or clang gets a tree without the parts for them.
pub fn assemble(tree: &Tree, toolchain: &Toolchain, sources: &Path, target: &Path) -> Result<()> {
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
    cargo.current_dir(sources).args(["build", "--release", "--package", "ferrozyme"]).env("CARGO_TARGET_DIR", target);
    // Cargo would build again for a variable that is set here and not in a plain `cargo build`.
    if toolchain.config != Toolchain::chosen_config() {
        cargo.env("LLVM_CONFIG", &toolchain.config);
    }
    cargo.run()?;

    replace(&tree.plugin(Host::Opt), |new| fs::copy(target.join("release/libferrozyme.so"), new))?;
    // Links, not copies: a process that loads two of the names must register the options only once.
    for host in [Host::Flang, Host::Lld] {
        replace(&tree.plugin(host), |new| symlink(tree.plugin_name(Host::Opt), new))?;
    }
    copy_folder(&sources.join("include"), &tree.headers())?;

    let version = &toolchain.version;
    if toolchain.has(Tool::ClangCxx) && Path::new(&toolchain.ask("--includedir")?).join("clang").exists() {
        clang_plugin(tree, toolchain, sources, target)?;
    } else {
        eprintln!("LLVM {version} lacks clang or its headers, so ClangEnzyme is left out");
    }
    if toolchain.has(Tool::Flang) {
        fortran_modules(tree, toolchain, sources)?;
    } else {
        eprintln!("LLVM {version} lacks flang, so the Fortran modules are left out");
    }
    configurations(tree)?;
    cmake_package(tree, toolchain, sources)?;
    let (receipt, text) = tree.receipt();
    write(&receipt, &text)
}

/// It knows the core by name alone, so a new core does not make it stale.
fn clang_plugin(tree: &Tree, toolchain: &Toolchain, sources: &Path, target: &Path) -> Result<()> {
    let source = sources.join("src/clang/frontend.cpp");
    let built = target.join(format!("release/clang-frontend-{}.so", toolchain.version));
    let modified = |path: &Path| fs::metadata(path).and_then(|file| file.modified()).ok();
    if modified(&built) < modified(&source) {
        let flags = toolchain.ask("--cxxflags")?;
        let mut clang = toolchain.command(Tool::ClangCxx);
        clang.args(flags.split_whitespace()).args(["-shared", "-fPIC", "-O1", "-fvisibility-inlines-hidden"]);
        clang.arg(source).arg("-L").arg(tree.libraries()).arg(format!("-l:{}", tree.plugin_name(Host::Opt)));
        clang.args(["-Wl,-rpath,$ORIGIN", "-o"]).arg(&built).run()?;
    }
    replace(&tree.plugin(Host::Clang), |new| fs::copy(built, new))
}

fn fortran_modules(tree: &Tree, toolchain: &Toolchain, sources: &Path) -> Result<()> {
    let modules = tempfile::tempdir()?;
    let files = ["enzyme.f90", "ferrozyme.f90"].map(|name| sources.join("fortran").join(name));
    toolchain.command(Tool::Flang).current_dir(&modules).arg("-fsyntax-only").args(files).run()?;
    copy_folder(modules.path(), &tree.fortran_modules())
}

/// Flags in a configuration file draw no warning from a step that has no use for them.
fn configurations(tree: &Tree) -> Result<()> {
    let [core, flang, clang, lld] =
        [Host::Opt, Host::Flang, Host::Clang, Host::Lld].map(|host| format!("<CFGDIR>/{}", tree.plugin_name(host)));
    // Since LLVM 20 a `$` marks a flag as link-only; `-fuse-ld` has no effect with one.
    let link_only = if tree.major >= 20 { "$" } else { "" };
    let link = format!("-fuse-ld=lld\n{link_only}-Wl,-mllvm,-load={lld}\n{link_only}-Wl,--load-pass-plugin={lld}\n");
    let full = |headers: &Path| {
        let headers = headers.strip_prefix(&tree.root).expect("they are in the tree").display();
        format!("-flto\n-fpass-plugin={core}\n-I<CFGDIR>/../{headers}\n{link}")
    };
    let front_end = if tree.plugin(Host::Clang).exists() { format!("-fplugin={clang}\n") } else { String::new() };
    write(&tree.flang_config(), &format!("-fpass-plugin={flang}\n{link}"))?;
    write(&tree.full_config(Language::Fortran), &full(&tree.fortran_modules()))?;
    write(&tree.full_config(Language::C), &(front_end + &full(&tree.headers())))
}

fn cmake_package(tree: &Tree, toolchain: &Toolchain, sources: &Path) -> Result<()> {
    for name in ["EnzymeConfig.cmake", "EnzymeConfigVersion.cmake"] {
        let text = fs::read_to_string(sources.join("cmake").join(name))?
            .replace("@LLVM_VERSION@", &toolchain.version)
            .replace("@LLVM_BIN@", &toolchain.bin.to_string_lossy());
        write(&tree.cmake_folder().join(name), &text)?;
    }
    Ok(())
}

fn copy_folder(from: &Path, to: &Path) -> Result<()> {
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let (from, to) = (entry.path(), to.join(entry.file_name()));
        if from.is_dir() { copy_folder(&from, &to)? } else { replace(&to, |new| fs::copy(from, new))? }
    }
    Ok(())
}

fn write(path: &Path, text: &str) -> Result<()> {
    replace(path, |new| fs::write(new, text))
}

/// Has `create` make a new file, then renames it to `path`, so that a running compiler never sees half of it.
pub fn replace<T>(path: &Path, create: impl FnOnce(&Path) -> io::Result<T>) -> Result<()> {
    let folder = path.parent().context("the file has no folder")?;
    let attempt = || {
        fs::create_dir_all(folder)?;
        let staging = tempfile::tempdir_in(folder)?;
        let new = staging.path().join("new");
        create(&new).and_then(|_| fs::rename(&new, path))
    };
    attempt().with_context(|| format!("cannot write {}", path.display()))
}
