//! Tests through the real compilers. Each file of a suite's folder is one test per route, so adding a test is adding
//! a file. The comment that opens a file may hold these lines:
//!
//! - `flags: -fopenmp` gives extra flags for compiling and linking;
//! - `routes: plugin-O3 opt-O3 lto-O2` replaces the suite's routes;
//! - `error: TEXT`, under `tests/errors`, is text that the diagnostics must contain.

mod generated;
mod support;

use std::fs;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use libtest_mimic::{Arguments, Trial};
use xtask::{Build, CommandExt, Project, Source, describe, files_under, with_timeout};

use crate::support::{dist_tree, scratch};

struct Suite {
    folder: &'static str,
    routes: &'static str,
    check: fn(&Build) -> Result<()>,
}

const USUAL_ROUTES: &str = "plugin-O0 plugin-O2 opt-O0 opt-O2";

const SUITES: [Suite; 5] = [
    Suite { folder: "tests/programs", routes: USUAL_ROUTES, check: |build| prints_pass(build, &[]) },
    Suite { folder: "tests/errors", routes: USUAL_ROUTES, check: is_refused },
    Suite { folder: "tests/unchanged", routes: USUAL_ROUTES, check: is_left_unchanged },
    Suite { folder: "benches/kernels", routes: "plugin-O3", check: |build| prints_pass(build, &["small", "check"]) },
    Suite { folder: "examples", routes: "plugin-O0 plugin-O3", check: |build| build.run(&[]).map(drop) },
];

fn main() -> Result<ExitCode> {
    let root = Project::locate()?.root;
    let mut trials = generated::trials();
    for suite in &SUITES {
        for file in files_under(&root.join(suite.folder))? {
            trials.extend(trials_of(&Source::read(&file)?, file.strip_prefix(&root)?, suite)?);
        }
    }
    Ok(libtest_mimic::run(&Arguments::from_args(), trials).exit_code())
}

fn trials_of(source: &Source, name: &Path, suite: &Suite) -> Result<Vec<Trial>> {
    let routes = source.header_values("routes").next().unwrap_or(suite.routes);
    ensure!(!routes.is_empty(), "{} has an empty list of routes", name.display());
    let trial = |route: &str| {
        let (source, route, check) = (source.clone(), route.to_owned(), suite.check);
        Trial::test(format!("{}::{route}", name.display()), move || {
            let build = dist_tree().and_then(|tree| Build::new(source, &route, tree, scratch()));
            build.and_then(|build| build.test(check)).map_err(|error| format!("{error:#}").into())
        })
    };
    Ok(routes.split_whitespace().map(trial).collect())
}

fn prints_pass(build: &Build, args: &[&str]) -> Result<()> {
    let output = build.run(args)?;
    ensure!(output.lines().last().map(str::trim) == Some("PASS"), "the program did not print PASS last:\n{output}");
    Ok(())
}

fn is_refused(build: &Build) -> Result<()> {
    const SIGNS_OF_A_CRASH: [&str; 5] =
        ["PLEASE submit a bug report", "Stack dump", "due to signal", "LLVM ERROR", "panicked"];

    let expected: Vec<_> = build.source.header_values("error").collect();
    ensure!(!expected.is_empty() && !expected.contains(&""), "the header needs `error: TEXT` lines");

    let (command, product) = build.differentiation()?;
    let output = with_timeout(&command).capture()?;
    let diagnostics = String::from_utf8_lossy(&output.stderr);
    let report = describe(&command, &output);
    ensure!(!output.status.success(), "the program was accepted: {report}");
    let crashed = output.status.code() != Some(1) || SIGNS_OF_A_CRASH.iter().any(|sign| diagnostics.contains(sign));
    ensure!(!crashed, "the compiler crashed or hung: {report}");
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
