//! Builds a batch of programs by one route, runs it, and reads its verdict.

use std::path::{Path, PathBuf};
use std::{error, fmt, fs};

use anyhow::Result;
use tempfile::TempDir;

use super::model::{Batch, Program};
use crate::{Build, CommandExt, DistTree, Host, Language, Source, Tool};

pub struct Route {
    pub name: &'static str,
    /// As [`Build::new`] takes it.
    build: &'static str,
    flags: &'static [&'static str],
    llvm_options: &'static [&'static str],
    link_flags: &'static [&'static str],
    pub(super) takes: fn(&Program) -> bool,
}

/// The optimiser runs in full, and the code generator, which never sees the plugin, in a third of its time.
const QUICK_CODE: &[&str] =
    &["-fast-isel", "-optimize-regalloc=0", "-disable-lsr", "-disable-cgp", "-enable-misched=0"];

const PLAIN: Route = Route { name: "", build: "", flags: &[], llvm_options: &[], link_flags: &[], takes: |_| true };

/// Most of the time goes to LLVM's passes on the derivative, so the later routes spare them or take few programs.
pub static ROUTES: [Route; 8] = [
    Route { name: "plugin-O0", build: "plugin-O0", ..PLAIN },
    Route { name: "plugin-O2", build: "plugin-O2", llvm_options: QUICK_CODE, ..PLAIN },
    Route { name: "plugin-O3", build: "plugin-O3", flags: &["-march=native"], llvm_options: QUICK_CODE, ..PLAIN },
    Route { name: "opt-O3", build: "opt-O3", flags: &["-march=native"], link_flags: &["-O0"], ..PLAIN },
    // The plan that stores everything is the reference for the tuned one.
    Route { name: "cache-always", build: "plugin-O0", llvm_options: &["-enzyme-cache-always"], ..PLAIN },
    // Without the compiler's inlining too, or few calls would be left.
    Route {
        name: "calls",
        build: "plugin-O1",
        llvm_options: &["-enzyme-inline-count=0", "-inline-threshold=-100000"],
        takes: Program::has_calls,
        ..PLAIN
    },
    Route {
        name: "checkpoints",
        build: "plugin-O0",
        llvm_options: &["-enzyme-checkpoint-always"],
        takes: |program| program.seed % 8 < 2,
        ..PLAIN
    },
    Route { name: "opt-O2-twice", build: "opt-O2", takes: |program| program.seed % 32 < 2, ..PLAIN },
];

#[derive(Debug)]
pub struct Failure {
    report: String,
}

impl Failure {
    /// What went wrong, without the details that shrinking changes.
    pub fn kind(&self) -> String {
        let failed_check = self.report.lines().find_map(|line| line.strip_prefix("FAIL ")?.split(": ").nth(1));
        let diagnostic = || self.report.lines().find(|line| line.contains("panicked at"));
        let words = |message: &str| {
            let words = message.split_whitespace().take_while(|word| word.chars().all(char::is_alphabetic));
            format!("error: {}", words.take(4).collect::<Vec<_>>().join(" "))
        };
        // A refusal has its reason on a line of its own, after the name of the procedure.
        let reason = self.report.lines().find_map(|line| line.strip_prefix("  in `")?.split_once(", "));
        let error =
            || Some(words(reason.or_else(|| self.report.lines().find_map(|line| line.rsplit_once("error: ")))?.1));
        // The report's second line is the exit status.
        let status = || self.report.lines().nth(1).unwrap_or_default().to_owned();
        let panic = || Some(format!("panic at {}", diagnostic()?.split_once("panicked at ")?.1));
        failed_check.map(String::from).or_else(panic).or_else(error).unwrap_or_else(status)
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.report)
    }
}

impl error::Error for Failure {}

pub struct Runner<'a> {
    tree: &'a DistTree,
    checker: PathBuf,
    folder: TempDir,
}

impl<'a> Runner<'a> {
    /// Compiles the checker, in a temporary folder under `scratch`.
    pub fn new(tree: &'a DistTree, scratch: &Path) -> Result<Self> {
        fs::create_dir_all(scratch)?;
        let folder = TempDir::with_prefix_in("running-", scratch)?;
        let [source, checker] = ["check.c", "check.o"].map(|name| folder.path().join(name));
        fs::write(&source, include_str!("check.c"))?;
        // Older versions of valgrind give up on DWARF 5.
        tree.toolchain
            .command(Tool::Clang)
            .args(["-O1", "-gdwarf-4", "-c"])
            .arg(source)
            .arg("-o")
            .arg(&checker)
            .read()?;
        Ok(Self { tree, checker, folder })
    }

    /// The seeds of the programs that were set aside, as their values ran away or were too sensitive to compare.
    /// The outer error is the runner's own; the inner one is a program's or the compiler's.
    pub fn run(&self, batch: &Batch, route: &Route) -> Result<Result<Vec<u32>, Failure>> {
        let folder = TempDir::new_in(&self.folder)?;
        Ok(outcome(&self.build(batch, route, folder.path(), self.checker.clone())?))
    }

    /// Runs `batch` in `folder` and leaves all the files there. Gives the commands that do it again.
    pub fn save(&self, batch: &Batch, route: &Route, folder: &Path) -> Result<(Option<Failure>, Vec<String>)> {
        fs::create_dir_all(folder)?;
        let checker = folder.join("check.o");
        fs::copy(&self.checker, &checker)?;
        let build = self.build(batch, route, folder, checker)?;
        Ok((outcome(&build).err(), build.keep()))
    }

    fn build(&self, batch: &Batch, route: &Route, folder: &Path, checker: PathBuf) -> Result<Build<'a>> {
        let is_fortran = batch.language == Language::Fortran;
        let path = folder.join(if is_fortran { "program.f90" } else { "program.c" });
        fs::write(&path, batch.text())?;
        let mut source = Source::read(&path)?;
        // Warnings about silly but valid code would bury the error.
        source.flags.extend(["-w"].iter().chain(route.flags).map(ToString::to_string));
        source.flags.extend(route.llvm_options.iter().flat_map(|option| ["-mllvm", option]).map(String::from));
        if !route.llvm_options.is_empty() {
            // The plugin's options must exist before the compiler parses them.
            let (escape, host) = if is_fortran { ("-Xflang", Host::Flang) } else { ("-Xclang", Host::Clang) };
            let plugin = self.tree.plugin(host).display().to_string();
            source.flags.extend([escape, "-load", escape, &plugin].map(String::from));
        }
        let mut build = Build::new(source, route.build, self.tree, folder)?;
        build.link_args.push(checker.into());
        build.link_args.extend(route.link_flags.iter().map(Into::into));
        Ok(build)
    }
}

fn outcome(build: &Build) -> Result<Vec<u32>, Failure> {
    let output = build.run(&[]).map_err(|error| Failure { report: format!("{error:#}") })?;
    if !output.ends_with("PASS") {
        return Err(Failure { report: format!("the program\nended early\n{output}") });
    }
    Ok(output.lines().filter_map(|line| line.strip_prefix("set aside ")?.parse().ok()).collect())
}
