//! The `ferrozyme` command. `docs/command.md` is its manual.

mod compiler;
mod config;
mod home;
mod program;
mod run;
mod tools;

use std::env;
use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, Parser};
use ferrozyme_tree::Language;

use crate::compiler::Compiler;

/// Exact derivatives of Fortran, C and C++
#[derive(Parser)]
#[command(name = "ferrozyme", version)]
enum Task {
    /// Compile source files, differentiate across them, and run the program
    #[command(override_usage = "ferrozyme run [FLAG]... FILE... [-- ARG...]")]
    Run {
        /// Source files in any order, objects, libraries, and flags for the compilers. Those after -- are the program's
        #[arg(required = true, allow_hyphen_values = true, value_name = "FILE")]
        args: Vec<OsString>,
    },
    /// Be flang with Ferrozyme's flags added, for use as FC
    Flang(Passed),
    /// Be clang with Ferrozyme's flags added, for use as CC
    Clang(Passed),
    /// Be clang++ with Ferrozyme's flags added, for use as CXX
    #[command(name = "clang++")]
    ClangCxx(Passed),
    /// Print flags and paths for other build systems: those asked for, or else all
    Config(config::Wanted),
}

#[derive(Args)]
#[command(disable_help_flag = true)]
struct Passed {
    /// Arguments for the compiler
    #[arg(allow_hyphen_values = true)]
    args: Vec<OsString>,
}

fn main() -> ExitCode {
    perform(Task::parse()).unwrap_or_else(|error| {
        eprintln!("ferrozyme: {error:#}");
        ExitCode::FAILURE
    })
}

fn perform(task: Task) -> Result<ExitCode> {
    let tree = home::tree()?;
    // As typed, since clap drops a leading `--`.
    let args: Vec<OsString> = env::args_os().skip(2).collect();
    match task {
        Task::Run { .. } => run::run(&tree, &args),
        Task::Flang(_) => Compiler::find(&tree, Language::Fortran)?.stand_in(&args),
        Task::Clang(_) => Compiler::find(&tree, Language::C)?.stand_in(&args),
        Task::ClangCxx(_) => Compiler::find(&tree, Language::Cxx)?.stand_in(&args),
        Task::Config(wanted) => config::print(&tree, &wanted).map(|()| ExitCode::SUCCESS),
    }
}
