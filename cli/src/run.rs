//! `ferrozyme run`: builds a program in a temporary folder, and becomes it.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt as _;
use std::path::{self, Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, bail, ensure};
use ferrozyme_tree::{CommandExt, Language, Tree};

use crate::compiler::{Compiler, STOPS_EARLY, exit_code, fails_with};

/// The user's flags come later, and win. Line tables let an error say where it is.
const DEFAULTS: [&str; 3] = ["-O2", "-gline-tables-only", "-Qunused-arguments"];
/// The flags whose value is the next argument.
const TAKE_A_VALUE: [&str; 12] =
    ["-I", "-L", "-l", "-D", "-U", "-include", "-isystem", "-mllvm", "-Xflang", "-Xclang", "-Xlinker", "-z"];

pub fn run(tree: &Tree, args: &[OsString]) -> Result<ExitCode> {
    let mut halves = args.splitn(2, |arg| arg == "--");
    let program = Program::read(halves.next().unwrap_or_default())?;
    let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
    let Some(objects) = program.compile(tree, folder.path())? else { return Ok(ExitCode::FAILURE) };

    let executable = folder.path().join("program");
    let has = |language| program.sources.iter().any(|&(_, it)| it == language);
    let linker = [Language::Fortran, Language::Cxx].into_iter().find(|&it| has(it)).unwrap_or(Language::C);
    let mut link = [objects, program.libraries.clone(), program.flags_for(linker)].concat();
    link.extend((has(Language::Cxx) && linker != Language::Cxx).then(|| "-lstdc++".into()));
    link.extend(["-lm".into(), "-o".into(), executable.clone().into()]);
    let status = Compiler::find(tree, linker)?.link(&link)?;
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

#[derive(Default)]
struct Program {
    sources: Vec<(PathBuf, Language)>,
    /// And objects.
    libraries: Vec<OsString>,
    flags: Vec<OsString>,
}

impl Program {
    fn read(args: &[OsString]) -> Result<Self> {
        let (mut program, mut args) = (Self::default(), args.iter());
        while let Some(arg) = args.next() {
            let (path, text) = (Path::new(arg), arg.to_string_lossy());
            if STOPS_EARLY.contains(&&*text) || text == "-o" {
                bail!("`run` keeps no files, so it has no {text}. Use `ferrozyme flang` or `ferrozyme clang`");
            }
            if text.starts_with('-') {
                let mut value = || args.next().with_context(|| format!("{text} needs a value"));
                let value = TAKE_A_VALUE.contains(&&*text).then(&mut value).transpose()?;
                match arg.as_bytes().strip_prefix(b"-I").map(OsStr::from_bytes) {
                    // flang runs in another folder.
                    Some(joined) => {
                        program.flags.extend(["-I".into(), path::absolute(value.map_or(joined, |it| it))?.into()])
                    }
                    None => program.flags.extend([arg].into_iter().chain(value).cloned()),
                }
                continue;
            }
            let metadata = path.metadata().with_context(|| format!("cannot read {text}"))?;
            ensure!(!metadata.is_dir(), "{text} is a folder. Name the source files in it");
            let is_library = [".o", ".a", ".so", ".bc"].iter().any(|end| text.ends_with(end)) || text.contains(".so.");
            match Language::of(path) {
                Some(language) => program.sources.push((path.into(), language)),
                None if is_library => program.libraries.push(arg.clone()),
                None => bail!(
                    "{text} is not named like a source file, with .f90, .f, .c, .cpp or the like. \
                     Arguments for the program go after --"
                ),
            }
        }
        ensure!(!program.sources.is_empty(), "name a Fortran, C or C++ source file to run");
        Ok(program)
    }

    fn flags_for(&self, language: Language) -> Vec<OsString> {
        let suits = |flag: &&OsString| match flag.to_str().and_then(|flag| flag.strip_prefix("-std=")) {
            Some(standard) if standard.starts_with('f') => language == Language::Fortran,
            Some(standard) if standard.contains("++") => language == Language::Cxx,
            Some(_) => language == Language::C,
            None => true,
        };
        // One file needs no link-time optimisation, and is quicker to build without.
        let is_alone = self.sources.len() == 1
            && self.libraries.is_empty()
            && !self.flags.iter().any(|it| it.as_bytes().starts_with(b"-L"));
        let own = DEFAULTS.into_iter().chain(is_alone.then_some("-fno-lto")).map(OsString::from);
        own.chain(self.flags.iter().filter(suits).cloned()).collect()
    }

    /// The objects, or nothing if a compiler has reported an error.
    ///
    /// A file that lacks a module waits for the others. That finds an order without our reading any Fortran.
    fn compile(&self, tree: &Tree, folder: &Path) -> Result<Option<Vec<OsString>>> {
        let object = |index: usize| folder.join(format!("{index}.o"));
        let mut pending: Vec<usize> = (0..self.sources.len()).collect();
        while !pending.is_empty() {
            let (mut waiting, mut complaints) = (Vec::new(), Vec::new());
            for &index in &pending {
                let output = self.compiler(tree, index, folder)?.arg("-c").arg("-o").arg(object(index)).capture()?;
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
        Ok(Some((0..self.sources.len()).map(|index| object(index).into()).collect()))
    }

    fn compiler(&self, tree: &Tree, index: usize, folder: &Path) -> Result<Command> {
        let (source, language) = &self.sources[index];
        let mut command = Compiler::find(tree, *language)?.command();
        command.args(self.flags_for(*language));
        // flang would write its modules where it runs, and prefer any stale ones there.
        match language {
            Language::Fortran => command.current_dir(folder).arg(path::absolute(source)?),
            _ => command.arg(source),
        };
        Ok(command)
    }
}
