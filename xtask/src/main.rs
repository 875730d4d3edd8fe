//! The project's automation: `cargo xtask TASK`. Each task first installs what it lacks.

mod bench;
mod compile_time;
mod dist;
mod fuzz;
mod run;
mod setup;
mod test;

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use xtask::Project;

#[derive(Parser)]
#[command(bin_name = "cargo xtask", about = "Builds, tests and measures Ferrozyme")]
enum Task {
    /// Build the plugin, compile one Fortran, C or C++ file with it, and run the program
    Run {
        file: PathBuf,
        /// Arguments for the program
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        args: Vec<OsString>,
    },
    /// Check formatting and lints, then run all tests
    Test {
        /// Also test with Swift, ifx, and LLVM 20 and 21, which take several gigabytes to install
        #[arg(long)]
        all_compilers: bool,
        /// Arguments for `cargo test`
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        args: Vec<OsString>,
    },
    /// Build the relocatable tree in target/dist
    Dist,
    /// Pack that tree into a tarball in target
    Package,
    /// Measure the benchmark kernels against Enzyme
    Bench(bench::Options),
    /// Measure how compile time grows with the size of the differentiated code
    CompileTime(compile_time::Options),
    /// Check the derivatives of random programs, and shrink those that fail
    Fuzz(fuzz::Options),
}

fn main() -> ExitCode {
    match perform(Task::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn perform(task: Task) -> Result<()> {
    let project = Project::locate()?;
    match task {
        Task::Run { file, args } => run::run(&project, &file, &args),
        // The arguments as typed: clap drops a leading `--`, which means something to `cargo test`.
        Task::Test { all_compilers, .. } => {
            let args: Vec<_> = env::args_os().skip(2 + usize::from(all_compilers)).collect();
            test::test(&project, all_compilers, &args)
        }
        Task::Dist => dist::dist(&project, setup::toolchain(&[])?).map(|tree| println!("{}", tree.root.display())),
        Task::Package => {
            let tree = dist::dist(&project, setup::toolchain(&[])?)?;
            xtask::package(&tree).map(|tarball| println!("{}", tarball.display()))
        }
        Task::Bench(options) => bench::bench(&project, &options),
        Task::CompileTime(options) => compile_time::measure(&project, &options),
        Task::Fuzz(options) => fuzz::fuzz(&project, &options),
    }
}
