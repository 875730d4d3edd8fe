//! Installs what a task needs and the machine lacks, saying so first.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use xtask::{CommandExt, DEFAULT_LLVM_MAJOR, Guest, Project, Toolchain};

/// The Debian package that [`python`] needs.
pub const PYTHON_PACKAGE: &str = "python3-venv";

/// Provides `-lblas`, `-llapack` and `cblas.h`.
pub const BLAS_PACKAGE: &str = "libopenblas-dev";

/// Finds LLVM. On Debian 12 and 13 it first installs `task_packages`, and LLVM too unless `LLVM_CONFIG` is a path.
pub fn toolchain(task_packages: &[&str]) -> Result<Toolchain> {
    let config = Toolchain::chosen_config();
    let major = config.to_str().and_then(|name| name.strip_prefix("llvm-config-")?.parse().ok());
    let mut packages = major.map(llvm_packages).unwrap_or_default();
    packages.extend(["g++"].iter().chain(task_packages).map(ToString::to_string));
    debian(packages)?;
    Toolchain::find()
}

/// Makes sure of a compiler that the tests run beside the chosen LLVM.
pub fn guest(project: &Project, guest: Guest) -> Result<()> {
    let folder = guest.folder(project);
    let from_conda = |specs: &[String]| install_once(&folder, &specs.join(" "), || conda(&folder, specs));
    match guest {
        Guest::Llvm19 => debian(llvm_packages(19)),
        Guest::Llvm20 => from_conda(&conda_llvm("20.1.8")),
        Guest::Llvm21 => from_conda(&conda_llvm("21.1.8")),
        Guest::LFortran => from_conda(&["lfortran=0.60.0".into()]),
        Guest::Fpm => from_conda(&["fpm=0.13.0".into()]),
        Guest::Ifx => from_conda(&["ifx_impl_linux-64=2026.2.0".into()]),
        Guest::Swift => {
            debian(vec!["debootstrap".into(), "bubblewrap".into()])?;
            install_once(&folder, "Debian 13 with swiftlang", || swift(&folder))
        }
    }
}

fn llvm_packages(major: u32) -> Vec<String> {
    // Only one version of libomp can be installed.
    let openmp = (major == DEFAULT_LLVM_MAJOR).then_some("libomp-N-dev");
    let runtimes = ["libclang-rt-N-dev"].into_iter().chain(openmp).map(|name| name.replace('N', &major.to_string()));
    ferrozyme_tree::build_packages(major).into_iter().chain(runtimes).collect()
}

fn conda_llvm(version: &str) -> [String; 3] {
    [format!("llvmdev={version}"), format!("clangdev={version}=default*"), format!("lld={version}")]
}

/// Does nothing on another system, where the missing tool is reported when it is needed.
fn debian(mut packages: Vec<String>) -> Result<()> {
    let is_debian = fs::read_to_string("/etc/os-release").is_ok_and(|release| is_supported_debian(&release));
    packages.retain(|package| is_debian && !is_installed(package));
    if !packages.is_empty() {
        eprintln!("Installing with apt-get: {}", packages.join(" "));
        as_root()?.args(["apt-get", "update"]).run()?;
        as_root()?.args(APT_INSTALL).args(&packages).run()?;
    }
    Ok(())
}

const APT_INSTALL: [&str; 5] = ["apt-get", "install", "--yes", "--no-install-recommends", "--no-remove"];

/// The receipt is written last, so that an installation that was interrupted or is out of date is done again.
fn install_once(folder: &Path, contents: &str, install: impl FnOnce() -> Result<()>) -> Result<()> {
    let receipt = folder.with_extension("installed");
    if !folder.exists() || fs::read_to_string(&receipt).ok().as_deref() != Some(contents) {
        eprintln!("Installing into {}: {contents}", folder.display());
        fs::create_dir_all(folder.parent().context("the tools have no folder")?)?;
        install()?;
        fs::write(receipt, contents)?;
    }
    Ok(())
}

fn conda(folder: &Path, specs: &[String]) -> Result<()> {
    Command::new("micromamba").arg("--version").read().with_context(|| {
        format!(
            "the tests need {} from conda-forge, and there is no micromamba on the PATH to fetch it. \
             Install micromamba, which is one file, as its manual says, and run this again",
            specs.join(" ")
        )
    })?;
    if folder.exists() {
        fs::remove_dir_all(folder)?;
    }
    let mut micromamba = Command::new("micromamba");
    micromamba.args(["create", "--yes", "--quiet", "--channel", "conda-forge", "--prefix"]).arg(folder).args(specs);
    micromamba.run()
}

/// Debian 12 has no Swift, so it gets a small Debian 13 of its own.
fn swift(root: &Path) -> Result<()> {
    if !root.join("etc/debian_version").exists() || root.join("debootstrap").exists() {
        as_root()?.args(["debootstrap", "--variant=minbase", "trixie"]).arg(root).read()?;
    }
    let packages = ["swiftlang", "swiftlang-dev", "libc6-dev", "libstdc++-14-dev", "binutils"];
    as_root()?.arg("chroot").arg(root).args(APT_INSTALL).args(packages).read().map(drop)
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
    let python = project.python();
    let environment = python.ancestors().nth(2).context("the interpreter has no environment")?;
    let pip = || {
        let mut pip = Command::new(&python);
        pip.args(["-m", "pip", "--disable-pip-version-check"]);
        pip
    };
    let installed = pip().arg("freeze").read().or_else(|_| {
        let created = Command::new("python3").args(["-m", "venv", "--clear"]).arg(environment).read();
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

fn as_root() -> Result<Command> {
    let is_root = Command::new("id").arg("-u").read()? == "0";
    // Both programs take variables before the command; sudo would drop an inherited one.
    let mut command = Command::new(if is_root { "env" } else { "sudo" });
    command.arg("DEBIAN_FRONTEND=noninteractive");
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
