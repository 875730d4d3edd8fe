//! The LLVM installation that `llvm-config` describes.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, anyhow};

use crate::CommandExt;

/// The version used when `LLVM_CONFIG` names no other.
pub const DEFAULT_LLVM_MAJOR: u32 = 22;

#[derive(Clone, Copy)]
pub enum Tool {
    Flang,
    Clang,
    ClangCxx,
    Lld,
    Opt,
    Llc,
    LlvmAr,
    LlvmAs,
    LlvmLink,
    LlvmStress,
}

impl Tool {
    pub fn file_name(self, llvm_major: u32) -> &'static str {
        match self {
            Self::Flang if llvm_major < 20 => "flang-new",
            Self::Flang => "flang",
            Self::Clang => "clang",
            Self::ClangCxx => "clang++",
            Self::Lld => "ld.lld",
            Self::Opt => "opt",
            Self::Llc => "llc",
            Self::LlvmAr => "llvm-ar",
            Self::LlvmAs => "llvm-as",
            Self::LlvmLink => "llvm-link",
            Self::LlvmStress => "llvm-stress",
        }
    }

    /// The Debian package that has it.
    pub fn package(self, llvm_major: u32) -> String {
        let name = match self {
            Self::Flang => "flang",
            Self::Clang | Self::ClangCxx => "clang",
            Self::Lld => "lld",
            _ => "llvm",
        };
        format!("{name}-{llvm_major}")
    }
}

/// The Debian packages that building the tree takes.
pub fn build_packages(llvm_major: u32) -> Vec<String> {
    let tools = [Tool::Flang, Tool::Clang, Tool::Lld].map(|tool| tool.package(llvm_major));
    let headers = ["llvm", "libclang"].map(|name| format!("{name}-{llvm_major}-dev"));
    tools.into_iter().chain(headers).chain(["g++".into()]).collect()
}

pub struct Toolchain {
    pub version: String,
    pub major: u32,
    /// Its `llvm-config`.
    pub config: OsString,
    pub bin: PathBuf,
}

impl Toolchain {
    /// The `llvm-config` of the LLVM that the user chose.
    pub fn chosen_config() -> OsString {
        env::var_os("LLVM_CONFIG").unwrap_or_else(|| format!("llvm-config-{DEFAULT_LLVM_MAJOR}").into())
    }

    pub fn find() -> Result<Self> {
        Self::of(Self::chosen_config()).map_err(|error| {
            anyhow!(
                "LLVM is missing: {error}. On Debian or Ubuntu, run\n\n    sudo apt-get install {}\n\n\
                 Elsewhere, install LLVM {DEFAULT_LLVM_MAJOR} with its headers, flang, clang and lld, \
                 and set LLVM_CONFIG to its llvm-config",
                build_packages(DEFAULT_LLVM_MAJOR).join(" ")
            )
        })
    }

    pub fn of(config: OsString) -> Result<Self> {
        let ask = |question| Command::new(&config).arg(question).read();
        let (version, bin) = (ask("--version")?, ask("--bindir")?.into());
        let major = version.split('.').next().and_then(|major| major.parse().ok());
        let major = major.with_context(|| format!("{} gave the version {version:?}", config.display()))?;
        Ok(Self { version, major, config, bin })
    }

    pub fn ask(&self, question: &str) -> Result<String> {
        Command::new(&self.config).arg(question).read()
    }

    pub fn has(&self, tool: Tool) -> bool {
        self.path(tool).exists()
    }

    pub fn command(&self, tool: Tool) -> Command {
        Command::new(self.path(tool))
    }

    fn path(&self, tool: Tool) -> PathBuf {
        self.bin.join(tool.file_name(self.major))
    }
}
