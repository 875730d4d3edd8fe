//! The files and flags that `ferrozyme run` is given.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use ferrozyme_tree::Language;

use crate::compiler::STOPS_EARLY;

/// The flags whose value is the next argument.
const TAKE_A_VALUE: [&str; 12] =
    ["-I", "-L", "-l", "-D", "-U", "-include", "-isystem", "-mllvm", "-Xflang", "-Xclang", "-Xlinker", "-z"];
/// How the flags start that say where output goes.
const NAME_AN_OUTPUT: [&str; 3] = ["-o", "-J", "-module-dir"];

#[derive(Default)]
pub struct Program {
    pub sources: Vec<(PathBuf, Language)>,
    /// And objects.
    pub libraries: Vec<OsString>,
    /// Those that hold a library, or that `-L` names.
    pub library_folders: Vec<PathBuf>,
    /// Each with its value, if that is an argument of its own.
    pub flags: Vec<Vec<OsString>>,
}

impl Program {
    pub fn read(args: &[OsString]) -> Result<Self> {
        let (mut program, mut args) = (Self::default(), args.iter());
        while let Some(arg) = args.next() {
            let text = arg.to_string_lossy();
            if STOPS_EARLY.contains(&&*text) || NAME_AN_OUTPUT.iter().any(|start| text.starts_with(start)) {
                bail!("`run` keeps no files, so it has no {text}. Use `ferrozyme flang` or `ferrozyme clang`");
            } else if TAKE_A_VALUE.contains(&&*text) {
                program.add_flag(arg, Some(args.next().with_context(|| format!("{text} needs a value"))?))?;
            } else if text.starts_with('-') {
                program.add_flag(arg, None)?;
            } else {
                program.add_file(Path::new(arg))?;
            }
        }
        ensure!(!program.sources.is_empty(), "name a Fortran, C or C++ source file to run");
        Ok(program)
    }

    pub fn has(&self, language: Language) -> bool {
        self.sources.iter().any(|&(_, it)| it == language)
    }

    fn add_flag(&mut self, flag: &OsStr, value: Option<&OsString>) -> Result<()> {
        let folder = |option: &[u8]| {
            let joined = OsStr::from_bytes(flag.as_bytes().strip_prefix(option)?);
            Some(path::absolute(value.map_or(joined, |it| it)))
        };
        self.library_folders.extend(folder(b"-L").transpose()?);
        self.flags.push(match folder(b"-I") {
            // flang runs in another folder.
            Some(folder) => vec!["-I".into(), folder?.into()],
            None => [flag.into()].into_iter().chain(value.cloned()).collect(),
        });
        Ok(())
    }

    fn add_file(&mut self, path: &Path) -> Result<()> {
        let text = path.to_string_lossy();
        let metadata = path.metadata().with_context(|| format!("cannot read {text}"))?;
        ensure!(!metadata.is_dir(), "{text} is a folder. Name the source files in it");
        let is_library = [".o", ".a", ".so", ".bc"].iter().any(|end| text.ends_with(end)) || text.contains(".so.");
        match Language::of(path) {
            Some(language) => self.sources.push((path.into(), language)),
            None if is_library => {
                self.libraries.push(path.into());
                self.library_folders.extend(path::absolute(path)?.parent().map(PathBuf::from));
            }
            None => bail!(
                "{text} is not named like a source file, with .f90, .f, .c, .cpp or the like. \
                 Arguments for the program go after --"
            ),
        }
        Ok(())
    }
}
