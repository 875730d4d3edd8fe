//! The compilers and build tools that the tests run beside the chosen LLVM, and how to call them once they are installed.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::Project;

/// The variable by which `cargo xtask test --all-compilers` tells the tests.
pub const ALL_COMPILERS: &str = "FERROZYME_ALL_COMPILERS";

#[derive(Clone, Copy, PartialEq)]
pub enum Guest {
    Llvm19,
    Llvm20,
    Llvm21,
    LFortran,
    Ifx,
    Swift,
    Fpm,
}

impl Guest {
    pub const ALL: [Self; 7] =
        [Self::Llvm19, Self::Llvm20, Self::Llvm21, Self::LFortran, Self::Ifx, Self::Swift, Self::Fpm];
    pub const OLDER_LLVMS: [Self; 3] = [Self::Llvm19, Self::Llvm20, Self::Llvm21];

    pub fn name(self) -> &'static str {
        match self {
            Self::Llvm19 => "llvm-19",
            Self::Llvm20 => "llvm-20",
            Self::Llvm21 => "llvm-21",
            Self::LFortran => "lfortran",
            Self::Ifx => "ifx",
            Self::Swift => "swift",
            Self::Fpm => "fpm",
        }
    }

    pub fn llvm_major(self) -> Option<u32> {
        self.name().strip_prefix("llvm-")?.parse().ok()
    }

    /// Debian's LLVM comes with flang, and conda-forge's without.
    pub fn has_flang(self) -> bool {
        self == Self::Llvm19
    }

    /// Whether it is tested without `--all-compilers`.
    pub fn is_routine(self) -> bool {
        matches!(self, Self::Llvm19 | Self::LFortran | Self::Fpm)
    }

    /// Where it is installed, unless the system's packages have it.
    pub fn folder(self, project: &Project) -> PathBuf {
        project.target.join("tools").join(self.name())
    }

    pub fn llvm_config(self, project: &Project) -> Option<OsString> {
        match self {
            Self::Llvm19 => Some("llvm-config-19".into()),
            Self::Llvm20 | Self::Llvm21 => Some(self.folder(project).join("bin/llvm-config").into()),
            Self::LFortran | Self::Ifx | Self::Swift | Self::Fpm => None,
        }
    }

    /// Runs one of its programs in `folder`. For Swift that is the only folder of ours that the program sees.
    pub fn command(self, project: &Project, program: &str, folder: &Path) -> Command {
        let mut command = if self == Self::Swift {
            let mut sandbox = Command::new("bwrap");
            sandbox.arg("--ro-bind").arg(self.folder(project)).args(["/", "--proc", "/proc", "--dev", "/dev"]);
            sandbox.args(["--tmpfs", "/tmp", "--setenv", "HOME", "/tmp", "--bind"]).arg(folder);
            sandbox.args(["/mnt", "--chdir", "/mnt", program]);
            sandbox
        } else {
            Command::new(self.folder(project).join("bin").join(program))
        };
        command.current_dir(folder);
        command
    }

    /// What to link with the IR of LFortran.
    pub fn lfortran_runtime(project: &Project) -> PathBuf {
        Self::LFortran.folder(project).join("share/lfortran/lib/liblfortran_runtime_static.a")
    }
}
