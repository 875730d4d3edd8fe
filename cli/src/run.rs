//! `ferrozyme run`: builds a program in a temporary folder, and becomes it.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt as _;
use std::path::{self, Path};
use std::process::{Command, ExitCode, ExitStatus};

use anyhow::{Context, Result, bail};
use ferrozyme_tree::{CommandExt, Language, Tree};

use crate::compiler::{Compiler, exit_code, fails_with};
use crate::program::Program;

/// The user's flags come later, and win. Line tables let an error say where it is.
const DEFAULTS: [&str; 3] = ["-O2", "-gline-tables-only", "-Qunused-arguments"];

pub fn run(tree: &Tree, args: &[OsString]) -> Result<ExitCode> {
    let mut halves = args.splitn(2, |arg| arg == "--");
    let program = Program::read(halves.next().unwrap_or_default())?;
    let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
    let build = Build::new(tree, &program, folder.path())?;
    let Some(objects) = build.compile()? else { return Ok(ExitCode::FAILURE) };
    let executable = folder.path().join("program");
    let status = build.link(objects, &executable)?;
    if !status.success() {
        return Ok(exit_code(status));
    }

    // An open file outlives its folder, so nothing is left to clean up, however the program ends.
    let file = File::open(executable)?;
    folder.close()?;
    let mut command = Command::new(format!("/proc/self/fd/{}", file.as_raw_fd()));
    command.arg0(program.sources[0].0.file_stem().unwrap_or_default()).args(halves.flatten());
    Err(command.exec()).context("cannot start the program. Set TMPDIR to a folder whose files may be run")
}

struct Build<'a> {
    program: &'a Program,
    /// One for each of the program's languages, with its flags. The first links.
    compilers: Vec<(Compiler<'a>, Vec<OsString>)>,
    folder: &'a Path,
}

impl<'a> Build<'a> {
    fn new(tree: &'a Tree, program: &'a Program, folder: &'a Path) -> Result<Self> {
        // One file needs no link-time optimisation, and is quicker to build without.
        let is_alone = program.sources.len() == 1 && program.library_folders.is_empty();
        let defaults: Vec<_> = DEFAULTS.into_iter().chain(is_alone.then_some("-fno-lto")).map(OsString::from).collect();
        let mut compilers = Vec::new();
        for language in [Language::Fortran, Language::Cxx, Language::C].into_iter().filter(|&it| program.has(it)) {
            compilers.push((Compiler::find(tree, language)?, defaults.clone()));
        }
        for flag in &program.flags {
            let takers: Vec<bool> = compilers.iter().map(|(it, _)| compilers.len() == 1 || it.takes(flag)).collect();
            // If none takes it, all get it, so that one says why.
            for ((_, flags), _) in compilers.iter_mut().zip(&takers).filter(|(_, it)| **it || !takers.contains(&true)) {
                flags.extend_from_slice(flag);
            }
        }
        Ok(Self { program, compilers, folder })
    }

    /// The objects, or nothing if a compiler has reported an error.
    ///
    /// A file that lacks a module waits for the others. That finds an order without our reading any Fortran.
    fn compile(&self) -> Result<Option<Vec<OsString>>> {
        let all = 0..self.program.sources.len();
        let mut pending: Vec<usize> = all.clone().collect();
        while !pending.is_empty() {
            let (mut waiting, mut complaints) = (Vec::new(), Vec::new());
            for &index in &pending {
                let output = self.compilation(index)?.capture()?;
                if fails_with(&output, "module file for") {
                    waiting.push(index);
                    complaints.extend(output.stderr);
                    continue;
                }
                io::stderr().write_all(&output.stderr)?;
                if !output.status.success() {
                    return Ok(None);
                }
            }
            if waiting == pending {
                io::stderr().write_all(&complaints)?;
                bail!("a module is missing. Name its source file too, or give -I for the folder of its .mod file");
            }
            pending = waiting;
        }
        Ok(Some(all.map(|index| self.object(index)).collect()))
    }

    fn compilation(&self, index: usize) -> Result<Command> {
        let (source, language) = &self.program.sources[index];
        let (compiler, flags) = self.compilers.iter().find(|(it, _)| it.language == *language).expect("each has one");
        let mut command = compiler.command();
        command.args(flags).args(["-c", "-o"]).arg(self.object(index));
        // flang would write its modules where it runs, and prefer any stale ones there.
        match language {
            Language::Fortran => command.current_dir(self.folder).arg(path::absolute(source)?),
            _ => command.arg(source),
        };
        Ok(command)
    }

    /// Named after its source, for the linker's messages.
    fn object(&self, index: usize) -> OsString {
        let name = self.program.sources[index].0.file_name().unwrap_or_default();
        self.folder.join(format!("{index}-{}.o", name.display())).into()
    }

    fn link(&self, objects: Vec<OsString>, executable: &Path) -> Result<ExitStatus> {
        let (linker, flags) = &self.compilers[0];
        let mut args = [&objects[..], &self.program.libraries, flags].concat();
        // The program must find its shared libraries where the linker did.
        args.extend(self.program.library_folders.iter().flat_map(|it| ["-rpath".into(), it.into()]));
        args.extend((self.program.has(Language::Cxx) && linker.language != Language::Cxx).then(|| "-lstdc++".into()));
        args.extend(["-lm".into(), "-o".into(), executable.into()]);
        linker.link(&args)
    }
}
