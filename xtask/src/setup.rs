//! Installs what a task needs and the machine lacks, saying so first.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};
use xtask::{CommandExt, DEFAULT_LLVM_MAJOR, Project, Toolchain};

/// The Debian package that [`python`] needs.
pub const PYTHON_PACKAGE: &str = "python3-venv";

/// Finds LLVM. On Debian 12 and 13 it first installs `task_packages`, and LLVM too unless `LLVM_CONFIG` names one.
pub fn toolchain(task_packages: &[&str]) -> Result<Toolchain> {
    if fs::read_to_string("/etc/os-release").is_ok_and(|release| is_supported_debian(&release)) {
        let mut packages: Vec<_> = ["g++"].iter().chain(task_packages).map(ToString::to_string).collect();
        if env::var_os("LLVM_CONFIG").is_none() {
            let llvm = ["flang-N", "clang-N", "lld-N", "llvm-N-dev", "libomp-N-dev", "libclang-rt-N-dev"];
            packages.extend(llvm.map(|package| package.replace('N', &DEFAULT_LLVM_MAJOR.to_string())));
        }
        packages.retain(|package| !is_installed(package));
        if !packages.is_empty() {
            eprintln!("Installing with apt-get: {}", packages.join(" "));
            apt_get()?.arg("update").run()?;
            apt_get()?.args(["install", "--yes", "--no-install-recommends"]).args(&packages).run()?;
        }
    }
    Toolchain::find()
}

/// Makes sure of rustfmt and clippy.
pub fn rust_linters(project: &Project) -> Result<()> {
    for (subcommand, component) in [("fmt", "rustfmt"), ("clippy", "clippy")] {
        if project.cargo().args([subcommand, "--version"]).read().is_err() {
            eprintln!("Installing with rustup: {component}");
            let added = Command::new("rustup").args(["component", "add", component]).run();
            added.with_context(|| format!("{component} is missing"))?;
        }
    }
    Ok(())
}

/// The interpreter of a virtual environment in the build folder that has `requirements`, each `name==version`.
pub fn python(project: &Project, requirements: &[&str]) -> Result<PathBuf> {
    let environment = project.target.join("python");
    let python = environment.join("bin/python");
    let pip = || {
        let mut pip = Command::new(&python);
        pip.args(["-m", "pip", "--disable-pip-version-check"]);
        pip
    };
    let installed = pip().arg("freeze").read().or_else(|_| {
        let created = Command::new("python3").args(["-m", "venv", "--clear"]).arg(&environment).read();
        created.context("Python 3 with its venv module is missing")
    })?;
    let missing: Vec<_> =
        requirements.iter().copied().filter(|&wanted| installed.lines().all(|line| line != wanted)).collect();
    if !missing.is_empty() {
        eprintln!("Installing with pip into {}: {}", environment.display(), missing.join(" "));
        pip().args(["install", "--quiet"]).args(missing).run()?;
    }
    Ok(python)
}

fn is_supported_debian(os_release: &str) -> bool {
    let field = |key| os_release.lines().find_map(|line| Some(line.strip_prefix(key)?.trim_matches('"')));
    field("ID=") == Some("debian") && matches!(field("VERSION_ID="), Some("12" | "13"))
}

fn is_installed(package: &str) -> bool {
    let status = Command::new("dpkg-query").args(["--show", "--showformat=${db:Status-Status}\n", package]).read();
    status.is_ok_and(|status| status.lines().any(|line| line == "installed"))
}

fn apt_get() -> Result<Command> {
    let is_root = Command::new("id").arg("-u").read()? == "0";
    // Both programs take variables before the command; sudo would drop an inherited one.
    let mut command = Command::new(if is_root { "env" } else { "sudo" });
    command.args(["DEBIAN_FRONTEND=noninteractive", "apt-get"]);
    Ok(command)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn packages_are_installed_only_on_debian_12_and_13() {
        assert!(is_supported_debian("VERSION_ID=\"12\"\nID=debian\n"));
        assert!(is_supported_debian("ID=debian\nVERSION_ID=\"13\"\n"));
        assert!(!is_supported_debian("ID=debian\nVERSION_ID=\"11\"\n"));
        assert!(!is_supported_debian("ID=other\nID_LIKE=debian\nVERSION_ID=\"12\"\n"));
    }
}
