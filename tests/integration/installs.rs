//! The two ways to install. Each must then work from a path with spaces, with no checkout.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use libtest_mimic::Trial;
use tempfile::TempDir;
use xtask::{CommandExt, Project, files_under, with_timeout};

use crate::support::{dist_tree, scratch, trial};

pub fn trials() -> Vec<Trial> {
    vec![trial("installs::cargo", None, None, by_cargo), trial("installs::tarball", None, None, from_tarball)]
}

/// Cargo names its own copies of a repository after it.
const REPOSITORY: &str = "ferrozyme-install-test";

fn by_cargo() -> Result<()> {
    let (project, home, repository) = (Project::locate()?, new_home()?, scratch().join(REPOSITORY));
    commit_checkout(&project, &repository)?;
    // The command's dependencies are already built in our target folder, at the locked versions.
    let mut cargo = project.cargo();
    cargo
        .args(["install", "--locked", "--git"])
        .arg(format!("file://{}", repository.display().to_string().replace(' ', "%20")));
    cargo.arg("--root").arg(home.path()).read()?;
    ensure!(fs::read_dir(home.path().join("bin"))?.count() == 1, "more than the command was installed");

    fs::remove_dir_all(repository)?;
    let cargo_home = env::var_os("CARGO_HOME").map(Into::into).or_else(|| Some(env::home_dir()?.join(".cargo")));
    for kind in ["git/checkouts", "git/db"] {
        for entry in fs::read_dir(cargo_home.as_deref().context("cargo has no home")?.join(kind))? {
            let entry = entry?;
            if entry.file_name().to_string_lossy().starts_with(REPOSITORY) {
                fs::remove_dir_all(entry.path())?;
            }
        }
    }
    use_command(&project, &home.path().join("bin/ferrozyme"), home.path())
}

/// Makes a repository of the files as they are now.
fn commit_checkout(project: &Project, repository: &Path) -> Result<()> {
    _ = fs::remove_dir_all(repository);
    for file in files_under(&project.root)?.iter().filter(|file| !file.starts_with(&project.target)) {
        let copy = repository.join(file.strip_prefix(&project.root)?);
        fs::create_dir_all(copy.parent().context("the file has no folder")?)?;
        fs::copy(file, copy)?;
    }
    // Only the build of the plugin reads this. Optimising it once more would take minutes.
    fs::create_dir(repository.join(".cargo"))?;
    fs::write(
        repository.join(".cargo/config.toml"),
        "[profile.release]\nopt-level = 0\ndebug = false\nincremental = false\n",
    )?;
    let steps: [&[&str]; _] = [&["init"], &["add", "--all"], &["commit", "--no-gpg-sign", "--message=All"]];
    let identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"];
    steps
        .iter()
        .try_for_each(|step| Command::new("git").current_dir(repository).args(identity).args(*step).read().map(drop))
}

fn from_tarball() -> Result<()> {
    let (project, home) = (Project::locate()?, new_home()?);
    let tarball = xtask::package(dist_tree(None)?)?;
    Command::new("tar").arg("xf").arg(tarball).arg("--strip-components=1").current_dir(&home).read()?;
    let link = home.path().join("link");
    std::os::unix::fs::symlink("bin/ferrozyme", &link)?;
    use_command(&project, &link, home.path())
}

fn new_home() -> Result<TempDir> {
    Ok(TempDir::with_prefix("a user's home ")?)
}

/// Builds a project of several files, directly and with CMake, and a C++ program.
fn use_command(project: &Project, ferrozyme: &Path, home: &Path) -> Result<()> {
    let run = |program: &Path, args: &[&str]| {
        let mut command = with_timeout(Command::new(program).args(args).current_dir(home));
        command.env("HOME", home).env_remove("XDG_DATA_HOME").read()
    };
    Command::new("cp").arg("-r").arg(project.root.join("examples/project/.")).arg(home).read()?;
    let output = run(ferrozyme, &["run", "app/main.f90", "src/chain.f90", "src/springs.f90"])?;
    ensure!(output.contains("The gradient is right"), "the program printed {output}");

    let ask = |question| run(ferrozyme, &["config", question]);
    ensure!(Path::new(&ask("--prefix")?).starts_with(home.canonicalize()?), "the command uses another tree");
    let [compiler, package] =
        [format!("-DCMAKE_Fortran_COMPILER={}", ask("--fc")?), format!("-DEnzyme_DIR={}", ask("--cmake-dir")?)];
    run(Path::new("cmake"), &["-B", "build", &compiler, &package])?;
    run(Path::new("cmake"), &["--build", "build"])?;
    run(&home.join("build/chain"), &[])?;

    let source = "#include <enzyme/enzyme>\ndouble square(double x) { return x * x; }\n\
        int main() { return __enzyme_autodiff<double>((void *)square, 3.0) != 6; }";
    fs::write(home.join("square.cpp"), source)?;
    run(ferrozyme, &["run", "square.cpp"]).map(drop)
}
