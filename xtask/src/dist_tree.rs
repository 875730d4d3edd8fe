//! The layout of the relocatable tree in `target/dist`, and the commands that build programs with it.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::{DEFAULT_LLVM_MAJOR, Language, Project, Source, Toolchain};

/// A program that loads the plugin. Each knows it under a name of its own.
#[derive(Clone, Copy)]
pub enum Host {
    Opt,
    Flang,
    Clang,
    Lld,
}

pub struct DistTree {
    pub root: PathBuf,
    /// Where cargo builds for this LLVM. Each version has its own, so that changing between them rebuilds nothing.
    pub target: PathBuf,
    /// The LLVM that the tree is built for.
    pub toolchain: Toolchain,
    pub project: Project,
}

impl DistTree {
    pub fn new(project: &Project, toolchain: Toolchain) -> Self {
        let target = match toolchain.major {
            DEFAULT_LLVM_MAJOR => project.target.clone(),
            major => project.target.join(format!("llvm-{major}")),
        };
        Self { root: target.join("dist"), target, toolchain, project: project.clone() }
    }

    pub fn plugin_name(&self, host: Host) -> String {
        let prefix = match host {
            Host::Opt => "LLVM",
            Host::Flang => "Flang",
            Host::Clang => "Clang",
            Host::Lld => "LLD",
        };
        format!("{prefix}Enzyme-{}.so", self.toolchain.major)
    }

    pub fn plugin(&self, host: Host) -> PathBuf {
        self.root.join("lib").join(self.plugin_name(host))
    }

    pub fn flang_config(&self) -> PathBuf {
        self.plugin(Host::Flang).with_extension("cfg")
    }

    pub fn headers(&self) -> PathBuf {
        self.root.join("include")
    }

    pub fn fortran_modules(&self) -> PathBuf {
        self.headers().join("EnzymeFortran")
    }

    /// The flag that loads the plugin into `host`.
    pub fn load_flag(&self, host: Host) -> OsString {
        let mut flag = OsString::from(match host {
            Host::Opt => "-load-pass-plugin=",
            Host::Flang | Host::Clang => "-fpass-plugin=",
            Host::Lld => "-Wl,--load-pass-plugin=",
        });
        flag.push(self.plugin(host));
        flag
    }

    /// The flag that loads the plugin into the compiler of `language`.
    pub fn compiler_flag(&self, language: Language) -> OsString {
        self.load_flag(if language == Language::Fortran { Host::Flang } else { Host::Clang })
    }

    /// The flag that gives clang the attributes, macros and headers as well as the passes.
    pub fn front_end_flag(&self) -> OsString {
        OsString::from_iter(["-fplugin=".into(), self.plugin(Host::Clang).into_os_string()])
    }

    pub fn config_flag(&self) -> OsString {
        OsString::from_iter(["--config=".into(), self.flang_config().into_os_string()])
    }

    /// Compiles `source` without the plugin. It runs in `folder`, where the program's own `.mod` files land.
    pub fn compile(&self, source: &Source, folder: &Path) -> Command {
        let mut compiler = self.toolchain.command(source.language.driver());
        compiler.current_dir(folder).arg(&source.path).args(&source.flags);
        if source.language == Language::Fortran {
            compiler.arg("-I").arg(self.fortran_modules());
        }
        compiler
    }

    /// Makes `executable` from `input`, the object or IR that `source` was compiled to.
    pub fn link(&self, source: &Source, input: &Path, executable: &Path) -> Command {
        let mut linker = self.toolchain.command(source.language.driver());
        linker.arg(input).args(&source.flags).args(["-lm", "-o"]).arg(executable);
        linker
    }
}
