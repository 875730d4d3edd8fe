//! Builds one program with the dist tree, by one of the routes that users take, in a folder of its own.

use std::cell::RefCell;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, anyhow, bail};
use tempfile::TempDir;

use crate::{CommandExt, DistTree, Host, Language, Source, Tool, with_timeout};

const PASSES: &str = "-passes=preserve-nvvm,enzyme,preserve-nvvm-end";

/// Where the plugin runs.
#[derive(Clone, Copy)]
enum Route {
    /// In the compiler.
    Plugin,
    /// In `opt`, on IR that the compiler has already optimised.
    Opt,
    /// In the linker.
    Lto,
}

pub struct Build<'a> {
    pub source: Source,
    /// Other objects to link with.
    pub objects: Vec<PathBuf>,
    route: Route,
    tree: &'a DistTree,
    folder: TempDir,
    history: RefCell<Vec<String>>,
}

impl<'a> Build<'a> {
    /// `route` is a route and an optimisation level, such as `opt-O2`. The build's folder is made in `scratch`.
    pub fn new(mut source: Source, route: &str, tree: &'a DistTree, scratch: &Path) -> Result<Self> {
        let (route, level) = match route.split_once("-O") {
            Some(("plugin", level)) => (Route::Plugin, level),
            Some(("opt", level)) => (Route::Opt, level),
            Some(("lto", level)) => (Route::Lto, level),
            _ => bail!("the route {route} is not plugin-O<n>, opt-O<n> or lto-O<n>"),
        };
        source.flags.insert(0, format!("-O{level}"));
        fs::create_dir_all(scratch)?;
        let folder = TempDir::with_prefix_in(format!("{}-", source.name()), scratch)?;
        Ok(Self { source, objects: Vec::new(), route, tree, folder, history: RefCell::default() })
    }

    /// Runs `check`, and keeps the folder if it fails.
    pub fn test(self, check: fn(&Self) -> Result<()>) -> Result<()> {
        check(&self).map_err(|error| anyhow!("{error:#}\nThe files are kept in {}", self.folder.keep().display()))
    }

    /// Keeps the folder, and gives the commands run so far, which can then be run again.
    pub fn keep(mut self) -> Vec<String> {
        self.folder.disable_cleanup(true);
        self.history.take()
    }

    /// Builds and runs the program, which must succeed, for its output.
    pub fn run(&self, args: &[&str]) -> Result<String> {
        let (differentiation, product) = self.differentiation()?;
        self.succeed(&differentiation)?;
        let executable = match self.route {
            Route::Lto => product,
            Route::Plugin | Route::Opt => {
                let executable = self.file("program");
                self.succeed(&self.linker(&product, &executable))?;
                executable
            }
        };
        self.succeed(Command::new(executable).args(args).current_dir(&self.folder))
    }

    /// Runs the steps before the one that differentiates. Returns that step, not yet run, and the file it is to write.
    pub fn differentiation(&self) -> Result<(Command, PathBuf)> {
        let object = self.file("program.o");
        match self.route {
            Route::Plugin => {
                let mut compiler = self.compiler(&object);
                compiler.arg("-c").arg(self.tree.compiler_flag(self.source.language));
                Ok((compiler, object))
            }
            Route::Opt => {
                let differentiated = self.file("differentiated.ll");
                let mut opt = self.opt(&self.plain_ir()?, &differentiated);
                opt.arg(self.tree.load_flag(Host::Opt)).arg(PASSES);
                Ok((opt, differentiated))
            }
            Route::Lto => {
                let flags = match self.source.language {
                    Language::Fortran => vec!["--config".into(), self.tree.flang_config().into_os_string()],
                    language => {
                        vec![self.tree.compiler_flag(language), "-fuse-ld=lld".into(), self.tree.load_flag(Host::Lld)]
                    }
                };
                self.succeed(self.compiler(&object).args(["-c", "-flto"]).args(&flags))?;
                let executable = self.file("program");
                let mut linker = self.linker(&object, &executable);
                linker.arg("-flto").args(&flags);
                Ok((linker, executable))
            }
        }
    }

    /// Two files of text IR from the same tool, which differ only by what the plugin did.
    pub fn ir_without_and_with_plugin(&self) -> Result<[PathBuf; 2]> {
        match self.route {
            Route::Plugin => {
                let with = self.file("with-plugin.ll");
                self.succeed(
                    self.compiler(&with).args(["-S", "-emit-llvm"]).arg(self.tree.compiler_flag(self.source.language)),
                )?;
                Ok([self.plain_ir()?, with])
            }
            Route::Opt => {
                let (differentiation, with) = self.differentiation()?;
                self.succeed(&differentiation)?;
                let without = self.file("reprinted.ll");
                self.succeed(&self.opt(&self.plain_ir()?, &without))?;
                Ok([without, with])
            }
            Route::Lto => bail!("the linker writes no IR to compare"),
        }
    }

    fn plain_ir(&self) -> Result<PathBuf> {
        let ir = self.file("plain.ll");
        self.succeed(self.compiler(&ir).args(["-S", "-emit-llvm"]))?;
        Ok(ir)
    }

    fn compiler(&self, output: &Path) -> Command {
        let mut compiler = self.tree.compile(&self.source, self.folder.path());
        compiler.arg("-o").arg(output);
        compiler
    }

    fn linker(&self, input: &Path, executable: &Path) -> Command {
        let mut linker = self.tree.link(&self.source, input, executable);
        linker.args(&self.objects);
        linker
    }

    fn opt(&self, input: &Path, output: &Path) -> Command {
        let mut opt = self.tree.toolchain.command(Tool::Opt);
        opt.arg(input).args(["-S", "-o"]).arg(output);
        opt
    }

    fn succeed(&self, command: &Command) -> Result<String> {
        self.history.borrow_mut().push(format!("{command:?}"));
        with_timeout(command).read()
    }

    fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }
}
