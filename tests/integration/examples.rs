//! The examples in other languages, built by the commands that `docs/routes.md` gives.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use libtest_mimic::Trial;
use tempfile::TempDir;
use xtask::{CommandExt, DistTree, Guest, Host, Tool, files_under, with_timeout};

use crate::support::{dist_tree, ends_with_pass, scratch, trial};

pub fn trials() -> Vec<Trial> {
    let mut trials = vec![trial("examples/swift", None, Some(Guest::Swift), || swift(&Example::new("swift", None)?))];
    for llvm in [None].into_iter().chain(Guest::OLDER_LLVMS.map(Some)) {
        for (variant, flags, level) in LFORTRAN_VARIANTS {
            let test = move || lfortran(&Example::new("lfortran", llvm)?, flags, level);
            trials.push(trial(&format!("examples/lfortran::{variant}"), llvm, Some(Guest::LFortran), test));
        }
    }
    trials
}

const LFORTRAN_VARIANTS: [(&str, &[&str], &str); 3] =
    [("checked-O1", &[], "-O1"), ("unchecked-O1", &["--no-array-bounds-checking"], "-O1"), ("checked-O3", &[], "-O3")];

fn lfortran(example: &Example, flags: &[&str], level: &str) -> Result<()> {
    let ir = run(example.guest(Guest::LFortran, "lfortran").args(flags).args(["--show-llvm", "heat.f90"]))?;
    fs::write(example.file("heat.ll"), ir)?;
    run(example.llvm(Tool::Opt).args([level, "-S", "heat.ll", "-o", "tidy.ll"]))?;
    run(example.llvm(Tool::Clang).args(["-O1", "-S", "-emit-llvm", "wrapper.c", "-o", "wrapper.ll"]))?;
    run(example.llvm(Tool::LlvmLink).args(["-S", "tidy.ll", "wrapper.ll", "-o", "merged.ll"]))?;
    example.differentiate("merged.ll")?;
    let mut link = example.llvm(Tool::Clang);
    link.args(["-shared", "-O2", "differentiated.ll", "-o", "libheat.so"]);
    run(link.arg(Guest::lfortran_runtime(&example.tree.project)).arg("-lm"))?;
    passes(Command::new("python3").arg(example.file("heat.py")).arg(example.file("libheat.so")))
}

fn swift(example: &Example) -> Result<()> {
    let swiftc = || example.guest(Guest::Swift, "swiftc");
    run(swiftc().args([
        "-O",
        "-import-objc-header",
        "hooks.h",
        "-lto=llvm-full",
        "-emit-bc",
        "main.swift",
        "-o",
        "main.bc",
    ]))?;
    example.differentiate("main.bc")?;
    let flags = ["-relocation-model=pic", "-filetype=obj", "differentiated.ll", "-o", "main.o"];
    run(example.llvm(Tool::Llc).args(flags))?;
    run(swiftc().args(["-use-ld=lld", "main.o", "-o", "main"]))?;
    passes(&example.guest(Guest::Swift, "./main"))
}

/// A copy of an example's folder.
struct Example {
    tree: &'static DistTree,
    folder: TempDir,
}

impl Example {
    fn new(name: &str, llvm: Option<Guest>) -> Result<Self> {
        let example = Self { tree: dist_tree(llvm)?, folder: TempDir::with_prefix_in(name, scratch())? };
        let original = example.tree.project.root.join("examples").join(name);
        for file in files_under(&original)? {
            fs::copy(&file, example.file(file.strip_prefix(&original)?))?;
        }
        Ok(example)
    }

    /// The plugin is one file, and must work with nothing beside it.
    fn differentiate(&self, input: &str) -> Result<()> {
        fs::copy(self.tree.plugin(Host::Opt), self.file("plugin.so"))?;
        let flags = ["--load-pass-plugin=./plugin.so", "-passes=enzyme", "-S", input, "-o", "differentiated.ll"];
        run(self.llvm(Tool::Opt).args(flags)).map(drop)
    }

    fn llvm(&self, tool: Tool) -> Command {
        let mut command = self.tree.toolchain.command(tool);
        command.current_dir(&self.folder);
        command
    }

    fn guest(&self, guest: Guest, program: &str) -> Command {
        guest.command(&self.tree.project, program, self.folder.path())
    }

    fn file(&self, name: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join(name)
    }
}

fn run(command: &Command) -> Result<String> {
    with_timeout(command).read()
}

fn passes(command: &Command) -> Result<()> {
    ends_with_pass(&run(command)?)
}
