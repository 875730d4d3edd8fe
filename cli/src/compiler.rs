//! Runs flang or clang with our flags.

use std::ffi::{OsStr, OsString};
use std::io::{self, IsTerminal, Write};
use std::os::unix::process::{CommandExt as _, ExitStatusExt};
use std::path::PathBuf;
use std::process::{Command, ExitCode, ExitStatus, Output, Stdio};

use anyhow::{Context, Result};
use ferrozyme_tree::{CommandExt, Host, Language, Tool, Tree};

use crate::tools;

/// The flags that stop a compiler before it links.
pub const STOPS_EARLY: [&str; 6] = ["-c", "-S", "-E", "-M", "-MM", "-fsyntax-only"];

/// What the compiler says if there is no lld, and what one of another version says of the plugin and of our objects.
const SIGNS_OF_A_WRONG_LINKER: [&str; 3] = ["-fuse-ld=lld", "LLDEnzyme", "Producer: 'LLVM"];

pub struct Compiler<'a> {
    tree: &'a Tree,
    pub language: Language,
    program: PathBuf,
}

impl<'a> Compiler<'a> {
    pub fn find(tree: &'a Tree, language: Language) -> Result<Self> {
        Ok(Self { tree, language, program: tools::find(tree, language.driver())? })
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.arg(self.tree.full_flag(self.language));
        // It cannot see the terminal when we read its messages first.
        command.args(io::stderr().is_terminal().then_some("-fcolor-diagnostics"));
        command
    }

    /// Whether the compiler knows `flag`, which may have a value.
    pub fn takes(&self, flag: &[OsString]) -> bool {
        let language = match self.language {
            Language::Fortran => "f95",
            Language::C => "c",
            Language::Cxx => "c++",
        };
        Command::new(&self.program).args(flag).args(["-E", "-x", language, "-"]).read().is_ok()
    }

    /// Does what the compiler would with `args`.
    pub fn stand_in(&self, args: &[OsString]) -> Result<ExitCode> {
        let has = |flag: &str| args.iter().any(|arg| arg == flag);
        if !STOPS_EARLY.into_iter().any(has) {
            return self.link(args).map(exit_code);
        }
        // With -flto, assembly would be IR that still has its hooks.
        let error = self.command().args(has("-S").then_some("-fno-lto")).args(args).exec();
        Err(error).with_context(|| format!("cannot start {}", self.program.display()))
    }

    /// An object compiled without our -flto needs an executable stack if it passes an internal procedure. The usual
    /// linker sees to that, but lld must be told, and no other program should get one.
    pub fn link(&self, args: &[OsString]) -> Result<ExitStatus> {
        let attempt = |more: &[&str]| {
            let mut command = self.command();
            command.args(self.options_for_linker(args)).args(more).args(args);
            command.stdin(Stdio::inherit()).stdout(Stdio::inherit()).capture()
        };
        let mut output = attempt(&[])?;
        if fails_with(&output, "-z execstack") {
            output = attempt(&["-Wl,-z,execstack"])?;
        } else if SIGNS_OF_A_WRONG_LINKER.iter().any(|sign| fails_with(&output, sign)) {
            tools::find(self.tree, Tool::Lld)?;
        }
        io::stderr().write_all(&output.stderr)?;
        Ok(output.status)
    }

    /// Derivatives are made in the linker, which gets no `-mllvm` flag from the compiler. It knows our options only once
    /// it has loaded the plugin, and the configuration file's flag for that comes after the user's.
    fn options_for_linker(&self, args: &[OsString]) -> Vec<OsString> {
        let is_ours = |arg: &OsString| arg.to_str().is_some_and(|it| it.starts_with('-') && it.contains("-enzyme-"));
        if !args.iter().any(is_ours) {
            return Vec::new();
        }
        let load = OsString::from_iter([OsStr::new("-load="), self.tree.plugin(Host::Lld).as_os_str()]);
        let options = args.windows(2).filter(|pair| pair[0] == "-mllvm" && is_ours(&pair[1])).map(|it| it[1].clone());
        let flags = [load].into_iter().chain(options).map(|it| OsString::from_iter(["-Wl,-mllvm,".into(), it]));
        flags.chain(["-Qunused-arguments".into()]).collect()
    }
}

pub fn fails_with(output: &Output, text: &str) -> bool {
    !output.status.success() && String::from_utf8_lossy(&output.stderr).contains(text)
}

/// As a shell reports it.
pub fn exit_code(status: ExitStatus) -> ExitCode {
    ExitCode::from(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8)
}
