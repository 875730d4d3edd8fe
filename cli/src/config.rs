//! `ferrozyme config`

use std::ffi::OsString;
use std::io::{self, Write};
use std::os::unix::ffi::{OsStrExt, OsStringExt};

use anyhow::Result;
use clap::Args;
use ferrozyme_tree::{Host, Language, Tool, Tree};

use crate::tools;

#[derive(Args, Default, PartialEq)]
pub struct Wanted {
    /// The flags for compiling and linking with flang, quoted for a shell
    #[arg(long)]
    fflags: bool,
    /// The flags for compiling and linking with clang or clang++, quoted for a shell
    #[arg(long)]
    cflags: bool,
    /// The flang that the plugin suits
    #[arg(long)]
    fc: bool,
    /// The clang that the plugin suits
    #[arg(long)]
    cc: bool,
    /// The clang++ that the plugin suits
    #[arg(long)]
    cxx: bool,
    /// The folder that holds lib and include
    #[arg(long)]
    prefix: bool,
    /// The value of Enzyme_DIR for CMake
    #[arg(long)]
    cmake_dir: bool,
    /// The plugin, for opt
    #[arg(long)]
    plugin: bool,
    /// The folder of the Fortran modules
    #[arg(long)]
    modules: bool,
    /// The major version of LLVM that the plugin is for
    #[arg(long)]
    llvm_version: bool,
}

/// Not yet done, as a missing compiler matters only if it is asked for.
type Lookup<'a> = &'a dyn Fn() -> Result<OsString>;

pub fn print(tree: &Tree, wanted: &Wanted) -> Result<()> {
    // Only the path is quoted, and only if it must be, so that a plain `$(...)` works too.
    let flags = |language| {
        let path = tree.full_config(language).into_os_string();
        Ok(OsString::from_vec([b"--config=", &*shlex::bytes::try_quote(path.as_bytes())?].concat()))
    };
    let tool = |tool| tools::find(tree, tool).map(OsString::from);
    let entries: [(&str, bool, Lookup); _] = [
        ("fflags", wanted.fflags, &|| flags(Language::Fortran)),
        ("cflags", wanted.cflags, &|| flags(Language::C)),
        ("fc", wanted.fc, &|| tool(Tool::Flang)),
        ("cc", wanted.cc, &|| tool(Tool::Clang)),
        ("cxx", wanted.cxx, &|| tool(Tool::ClangCxx)),
        ("prefix", wanted.prefix, &|| Ok(tree.root.clone().into())),
        ("cmake-dir", wanted.cmake_dir, &|| Ok(tree.cmake_folder().into())),
        ("plugin", wanted.plugin, &|| Ok(tree.plugin(Host::Opt).into())),
        ("modules", wanted.modules, &|| Ok(tree.fortran_modules().into())),
        ("llvm-version", wanted.llvm_version, &|| Ok(tree.major.to_string().into())),
    ];
    let mut text = Vec::new();
    for (name, is_wanted, value) in entries {
        if is_wanted {
            text.extend([value()?.as_bytes(), b"\n"].concat());
        } else if *wanted == Wanted::default() {
            let value =
                value().unwrap_or_else(|_| format!("missing: `ferrozyme config --{name}` says what to do").into());
            writeln!(text, "{name:14}{}", value.display())?;
        }
    }
    Ok(io::stdout().write_all(&text)?)
}
