//! Tests through the real compilers. Each file of a suite's folder is one test per route, so adding a test is adding
//! a file. The comment that opens a file may hold these lines:
//!
//! - `flags: -fopenmp` gives extra flags for compiling and linking;
//! - `routes: plugin-O3 opt-O3 lto-O2` replaces the suite's routes;
//! - `more routes: ifx-O2` adds to them;
//! - a route such as `plugin-O2+valgrind` also checks the program's accesses and leaks;
//! - `with: other.c` adds a file: to a static library for `lto` and `thin`, and to the IR for `lfortran` and `ifx`;
//! - `ranks: 2 4` builds it with MPICH, and runs it on each number of ranks;
//! - `llvm: 20` is the oldest LLVM whose compilers can build it;
//! - `error: TEXT`, under `tests/errors`, is text that the diagnostics must contain.

mod docs;
mod examples;
mod generated;
mod installs;
mod layers;
mod messages;
mod pipelines;
mod scale;
mod support;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, ensure};
use libtest_mimic::{Arguments, Trial};
use xtask::{Build, CommandExt, Guest, Language, Project, Source, describe, files_under, has_crashed, with_timeout};

use crate::support::{dist_tree, ends_with_pass, scratch, trial};

struct Suite {
    folder: &'static str,
    routes: &'static str,
    check: fn(&Build) -> Result<()>,
}

const USUAL_ROUTES: &str = "plugin-O0 plugin-O2 opt-O0 opt-O2";
/// For the programs that stand for code as users write it.
const FURTHER_ROUTES: &str = "plugin-O3 lto-O0 lto-O2";
const GUEST_ROUTES: &str = "lfortran-O0 lfortran-O1 lfortran-O3 ifx-O0 ifx-O2";

/// What the older versions of LLVM run.
const OLDER_SUITES: &[Suite] = &[
    Suite { folder: "tests/programs/hooks", routes: "plugin-O2 opt-O0", check: |build| prints_pass(build, &[]) },
    Suite { folder: "tests/kernels", routes: "lfortran-O1", check: |build| prints_pass(build, &[]) },
];

const SUITES: &[Suite] = &[
    Suite { folder: "tests/programs", routes: USUAL_ROUTES, check: |build| prints_pass(build, &[]) },
    Suite { folder: "tests/programs/fortran", routes: FURTHER_ROUTES, check: |build| prints_pass(build, &[]) },
    Suite { folder: "tests/programs/apps", routes: FURTHER_ROUTES, check: |build| prints_pass(build, &[]) },
    Suite { folder: "tests/programs/pitfalls", routes: FURTHER_ROUTES, check: |build| prints_pass(build, &[]) },
    Suite { folder: "tests/kernels", routes: GUEST_ROUTES, check: |build| prints_pass(build, &[]) },
    Suite { folder: "tests/errors", routes: USUAL_ROUTES, check: is_refused },
    Suite { folder: "tests/unchanged", routes: USUAL_ROUTES, check: is_left_unchanged },
    Suite { folder: "benches/kernels", routes: "plugin-O3", check: |build| prints_pass(build, &["small", "check"]) },
    Suite { folder: "benches/fields", routes: "plugin-O3", check: |build| prints_pass(build, &["small", "check"]) },
    Suite { folder: "benches/unseen", routes: "plugin-O3", check: |build| prints_pass(build, &["small", "check"]) },
    Suite { folder: "benches/blas", routes: "plugin-O3", check: |build| prints_pass(build, &["small", "check"]) },
    Suite { folder: "benches/tiny", routes: "plugin-O3", check: |build| prints_pass(build, &["small", "check"]) },
    Suite { folder: "benches/threads", routes: "plugin-O3", check: |build| prints_pass(build, &["small", "check"]) },
    Suite {
        folder: "benches/checkpoints",
        routes: "plugin-O3",
        check: |build| prints_pass(build, &["small", "check"]),
    },
    Suite { folder: "benches/twins", routes: "plugin-O3", check: |build| prints_pass(build, &["small", "check"]) },
    Suite { folder: "examples", routes: "plugin-O0 plugin-O3", check: |build| build.run(&[]).map(drop) },
];

fn main() -> Result<ExitCode> {
    let project = Project::locate()?;
    let mut trials = generated::trials();
    trials.extend(examples::trials());
    trials.extend(installs::trials());
    trials.extend(messages::trials(&project)?);
    trials.extend(scale::trials());
    trials.extend(pipelines::trials(&project)?);
    trials.extend(layers::trials());
    trials.extend(docs::trials(&project)?);
    let older = Guest::OLDER_LLVMS.into_iter().flat_map(|llvm| OLDER_SUITES.iter().map(move |it| (Some(llvm), it)));
    for (llvm, suite) in SUITES.iter().map(|suite| (None, suite)).chain(older) {
        // An example with a folder of its own has several files, and a test of its own.
        let is_program =
            |file: &PathBuf| suite.folder != "examples" || file.parent() == Some(&project.root.join("examples"));
        for file in files_under(&project.root.join(suite.folder))?.into_iter().filter(is_program) {
            trials.extend(trials_of(&Source::read(&file)?, file.strip_prefix(&project.root)?, suite, llvm)?);
        }
    }
    // A program with routes of its own may be in two suites.
    trials.sort_by(|left, right| left.name().cmp(right.name()));
    trials.dedup_by(|left, right| left.name() == right.name());
    Ok(libtest_mimic::run(&Arguments::from_args(), trials).exit_code())
}

/// `llvm` is the older LLVM to use, if not the chosen one.
fn trials_of(source: &Source, name: &Path, suite: &Suite, llvm: Option<Guest>) -> Result<Vec<Trial>> {
    let usual = source.header_values("routes").next().unwrap_or(suite.routes);
    ensure!(!usual.is_empty(), "{} has an empty list of routes", name.display());
    let oldest: u32 = source.header_values("llvm").next().map_or(Ok(0), str::parse)?;
    let trial = |route: &str| {
        let compiler = Guest::ALL.into_iter().find(|guest| route.starts_with(guest.name()));
        let needs_flang = source.language == Language::Fortran && compiler.is_none();
        let suits = |llvm: Guest| {
            llvm.llvm_major() >= Some(oldest) && compiler != Some(Guest::Ifx) && (llvm.has_flang() || !needs_flang)
        };
        let (name, source, route, check) =
            (format!("{}::{route}", name.display()), source.clone(), route.to_owned(), suite.check);
        let test = move || Build::new(source, &route, dist_tree(llvm)?, scratch())?.test(check);
        llvm.is_none_or(suits).then(|| trial(&name, llvm, compiler, test))
    };
    let routes = source.header_values("more routes").chain([usual]).flat_map(str::split_whitespace);
    Ok(routes.filter_map(trial).collect())
}

fn prints_pass(build: &Build, args: &[&str]) -> Result<()> {
    ends_with_pass(&build.run(args)?)
}

fn is_refused(build: &Build) -> Result<()> {
    let expected: Vec<_> = build.source.header_values("error").collect();
    ensure!(!expected.is_empty() && !expected.contains(&""), "the header needs `error: TEXT` lines");

    let (command, product) = build.differentiation()?;
    let output = with_timeout(&command).capture()?;
    let diagnostics = String::from_utf8_lossy(&output.stderr);
    let report = describe(&command, &output);
    ensure!(!output.status.success(), "the program was accepted: {report}");
    ensure!(!has_crashed(&output), "the compiler crashed or hung: {report}");
    ensure!(!product.exists(), "an output file was left behind: {report}");
    for text in expected {
        ensure!(diagnostics.contains(text), "the diagnostics lack {text:?}: {report}");
    }
    Ok(())
}

fn is_left_unchanged(build: &Build) -> Result<()> {
    let [without, with] = build.ir_without_and_with_plugin()?;
    ensure!(fs::read(&without)? == fs::read(&with)?, "{} and {} differ", without.display(), with.display());
    Ok(())
}
