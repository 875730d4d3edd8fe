//! The LLVM installation that `llvm-config` describes.

use std::env;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::CommandExt;

/// The version used when `LLVM_CONFIG` names no other.
pub const DEFAULT_LLVM_MAJOR: u32 = 22;

#[derive(Clone, Copy)]
pub enum Tool {
    Flang,
    Clang,
    ClangCxx,
    Opt,
    Llc,
    Lld,
    LlvmLink,
}

impl Tool {
    const ALL: [Self; 7] = [Self::Flang, Self::Clang, Self::ClangCxx, Self::Opt, Self::Llc, Self::Lld, Self::LlvmLink];

    fn file_name(self, llvm_major: u32) -> &'static str {
        match self {
            Self::Flang if llvm_major < 20 => "flang-new",
            Self::Flang => "flang",
            Self::Clang => "clang",
            Self::ClangCxx => "clang++",
            Self::Opt => "opt",
            Self::Llc => "llc",
            Self::Lld => "ld.lld",
            Self::LlvmLink => "llvm-link",
        }
    }
}

/// An installation in which every [`Tool`] exists.
pub struct Toolchain {
    pub version: String,
    pub major: u32,
    bin: PathBuf,
}

impl Toolchain {
    pub fn find() -> Result<Self> {
        let config = env::var_os("LLVM_CONFIG").unwrap_or_else(|| format!("llvm-config-{DEFAULT_LLVM_MAJOR}").into());
        let ask = |question| Command::new(&config).arg(question).read();
        let version = ask("--version").with_context(|| {
            format!(
                "LLVM is missing: install LLVM {DEFAULT_LLVM_MAJOR} with its headers, flang, clang and lld, \
                 and set LLVM_CONFIG to its llvm-config"
            )
        })?;
        let major = version.split('.').next().and_then(|major| major.parse().ok());
        let major = major.with_context(|| format!("{} gave the version {version:?}", config.display()))?;
        let bin = PathBuf::from(ask("--bindir")?);

        let names = Tool::ALL.map(|tool| tool.file_name(major));
        let missing: Vec<_> = names.into_iter().filter(|name| !bin.join(name).exists()).collect();
        ensure!(missing.is_empty(), "LLVM {version} in {} lacks {}", bin.display(), missing.join(", "));
        Ok(Self { version, major, bin })
    }

    pub fn command(&self, tool: Tool) -> Command {
        Command::new(self.bin.join(tool.file_name(self.major)))
    }
}
