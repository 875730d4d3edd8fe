//! Builds one program with the dist tree, by one of the routes that users take, in a folder of its own.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use anyhow::{Context, Result, anyhow, bail, ensure};
use tempfile::TempDir;
use xtask::{CommandExt, DistTree, Host, Language, Project, Source, Tool, Toolchain, with_timeout};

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

pub struct Build {
    pub source: Source,
    route: Route,
    tree: &'static DistTree,
    folder: TempDir,
}

impl Build {
    /// `route` is a route and an optimisation level, such as `opt-O2`.
    pub fn new(mut source: Source, route: &str) -> Result<Self> {
        let (route, level) = match route.split_once("-O") {
            Some(("plugin", level)) => (Route::Plugin, level),
            Some(("opt", level)) => (Route::Opt, level),
            Some(("lto", level)) => (Route::Lto, level),
            _ => bail!("the route {route} is not plugin-O<n>, opt-O<n> or lto-O<n>"),
        };
        source.flags.insert(0, format!("-O{level}"));
        let scratch = env!("CARGO_TARGET_TMPDIR");
        fs::create_dir_all(scratch)?;
        let folder = TempDir::with_prefix_in(format!("{}-", source.name()), scratch)?;
        Ok(Self { source, route, tree: dist_tree()?, folder })
    }

    /// Runs `check`, and keeps the folder if it fails.
    pub fn test(self, check: fn(&Self) -> Result<()>) -> Result<()> {
        check(&self).map_err(|error| anyhow!("{error:#}\nThe files are kept in {}", self.folder.keep().display()))
    }

    /// Builds and runs the program, which must succeed, for its output.
    pub fn run(&self, args: &[&str]) -> Result<String> {
        let (differentiation, product) = self.differentiation()?;
        succeed(&differentiation)?;
        let executable = match self.route {
            Route::Lto => product,
            Route::Plugin | Route::Opt => {
                let executable = self.file("program");
                succeed(&self.tree.link(&self.source, &product, &executable))?;
                executable
            }
        };
        succeed(Command::new(executable).args(args).current_dir(&self.folder))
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
                succeed(self.compiler(&object).args(["-c", "-flto"]).args(&flags))?;
                let executable = self.file("program");
                let mut linker = self.tree.link(&self.source, &object, &executable);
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
                succeed(
                    self.compiler(&with).args(["-S", "-emit-llvm"]).arg(self.tree.compiler_flag(self.source.language)),
                )?;
                Ok([self.plain_ir()?, with])
            }
            Route::Opt => {
                let (differentiation, with) = self.differentiation()?;
                succeed(&differentiation)?;
                let without = self.file("reprinted.ll");
                succeed(&self.opt(&self.plain_ir()?, &without))?;
                Ok([without, with])
            }
            Route::Lto => bail!("the linker writes no IR to compare"),
        }
    }

    fn plain_ir(&self) -> Result<PathBuf> {
        let ir = self.file("plain.ll");
        succeed(self.compiler(&ir).args(["-S", "-emit-llvm"]))?;
        Ok(ir)
    }

    fn compiler(&self, output: &Path) -> Command {
        let mut compiler = self.tree.compile(&self.source, self.folder.path());
        compiler.arg("-o").arg(output);
        compiler
    }

    fn opt(&self, input: &Path, output: &Path) -> Command {
        let mut opt = self.tree.toolchain.command(Tool::Opt);
        opt.arg(input).args(["-S", "-o"]).arg(output);
        opt
    }

    fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }
}

fn succeed(command: &Command) -> Result<String> {
    with_timeout(command).read()
}

fn dist_tree() -> Result<&'static DistTree> {
    static TREE: LazyLock<Result<DistTree>> = LazyLock::new(|| {
        let tree = DistTree::new(&Project::locate()?, Toolchain::find()?);
        for path in [tree.plugin(Host::Opt), tree.fortran_modules()] {
            ensure!(path.exists(), "{} is missing", path.display());
        }
        Ok(tree)
    });
    TREE.as_ref()
        .map_err(|error| anyhow!("{error:#}"))
        .context("run `cargo xtask test`, which sets up the tools and the dist tree")
}
