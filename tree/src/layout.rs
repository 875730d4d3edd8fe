//! Where each file of the tree is, and the flags that load it.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use crate::{Language, Toolchain};

/// A program that loads the plugin. Each knows it under a name of its own.
#[derive(Clone, Copy)]
pub enum Host {
    Opt,
    Flang,
    Clang,
    Lld,
}

pub struct Tree {
    pub root: PathBuf,
    /// The major version of the LLVM that it is for.
    pub major: u32,
    /// Where that LLVM's programs were when the tree was made.
    pub llvm_bin: PathBuf,
}

/// Holds the last two fields of [`Tree`], one on each line.
const RECEIPT: &str = "lib/ferrozyme-llvm.txt";

impl Tree {
    pub fn new(root: PathBuf, toolchain: &Toolchain) -> Self {
        Self { root, major: toolchain.major, llvm_bin: toolchain.bin.clone() }
    }

    /// The tree at `root`, if there is one.
    pub fn open(root: &Path) -> Option<Self> {
        let receipt = fs::read_to_string(root.join(RECEIPT)).ok()?;
        let (major, llvm_bin) = receipt.trim_end().split_once('\n')?;
        Some(Self { root: root.into(), major: major.parse().ok()?, llvm_bin: llvm_bin.into() })
    }

    /// The file that [`Self::open`] reads, and its text.
    pub(crate) fn receipt(&self) -> (PathBuf, String) {
        (self.root.join(RECEIPT), format!("{}\n{}\n", self.major, self.llvm_bin.display()))
    }

    pub fn command(&self) -> PathBuf {
        self.root.join("bin/ferrozyme")
    }

    pub fn libraries(&self) -> PathBuf {
        self.root.join("lib")
    }

    pub fn plugin_name(&self, host: Host) -> String {
        let prefix = match host {
            Host::Opt => "LLVM",
            Host::Flang => "Flang",
            Host::Clang => "Clang",
            Host::Lld => "LLD",
        };
        format!("{prefix}Enzyme-{}.so", self.major)
    }

    pub fn plugin(&self, host: Host) -> PathBuf {
        self.libraries().join(self.plugin_name(host))
    }

    /// The configuration file that Enzyme has too.
    pub fn flang_config(&self) -> PathBuf {
        self.plugin(Host::Flang).with_extension("cfg")
    }

    /// The configuration file with all that a build of several files needs.
    pub fn full_config(&self, language: Language) -> PathBuf {
        self.libraries().join(if language == Language::Fortran { "ferrozyme-flang.cfg" } else { "ferrozyme-clang.cfg" })
    }

    pub fn cmake_folder(&self) -> PathBuf {
        self.libraries().join("cmake/Enzyme")
    }

    pub fn headers(&self) -> PathBuf {
        self.root.join("include")
    }

    pub fn fortran_modules(&self) -> PathBuf {
        self.headers().join("EnzymeFortran")
    }

    /// The flag that loads the plugin into `host`.
    pub fn load_flag(&self, host: Host) -> OsString {
        let option = match host {
            Host::Opt => "-load-pass-plugin=",
            Host::Flang | Host::Clang => "-fpass-plugin=",
            Host::Lld => "-Wl,--load-pass-plugin=",
        };
        flag(option, self.plugin(host))
    }

    /// The flag that loads the plugin into the compiler of `language`.
    pub fn compiler_flag(&self, language: Language) -> OsString {
        self.load_flag(if language == Language::Fortran { Host::Flang } else { Host::Clang })
    }

    /// The flag that gives clang the attributes, macros and headers as well as the passes.
    pub fn front_end_flag(&self) -> OsString {
        flag("-fplugin=", self.plugin(Host::Clang))
    }

    pub fn config_flag(&self) -> OsString {
        flag("--config=", self.flang_config())
    }

    /// The one flag for compiling and linking a program of any number of files.
    pub fn full_flag(&self, language: Language) -> OsString {
        flag("--config=", self.full_config(language))
    }
}

fn flag(option: &str, path: PathBuf) -> OsString {
    OsString::from_iter([option.into(), path.into_os_string()])
}
