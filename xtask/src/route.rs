//! Builds one program with the dist tree, by one of the routes that users take, in a folder of its own.

use std::cell::RefCell;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, anyhow, bail};
use tempfile::TempDir;

use crate::{CommandExt, DistTree, Guest, Host, Language, Source, Tool, mpiexec, with_timeout};

const PASSES: &str = "-passes=preserve-nvvm,enzyme,preserve-nvvm-end";

/// Where the plugin runs.
#[derive(Clone, Copy, PartialEq)]
enum Route {
    /// In the compiler.
    Plugin,
    /// In clang, which is given `-fplugin` and nothing else.
    FrontEnd,
    /// In flang, which is given the configuration file and no `-flto`.
    Config,
    /// In `opt`, on IR that the compiler has already optimised.
    Opt,
    /// In `opt`, on the IR of another Fortran compiler.
    Guest(Guest),
    /// In the linker, with this flag.
    Lto(&'static str),
}

const ROUTES: [(&str, Route); 8] = [
    ("plugin", Route::Plugin),
    ("fplugin", Route::FrontEnd),
    ("config", Route::Config),
    ("opt", Route::Opt),
    ("lfortran", Route::Guest(Guest::LFortran)),
    ("ifx", Route::Guest(Guest::Ifx)),
    ("lto", Route::Lto("-flto")),
    ("thin", Route::Lto("-flto=thin")),
];

pub struct Build<'a> {
    pub source: Source,
    /// Other objects and flags for the last step.
    pub link_args: Vec<OsString>,
    route: Route,
    /// The program runs under valgrind, and fails on a bad access or a leak.
    is_watched: bool,
    tree: &'a DistTree,
    folder: TempDir,
    history: RefCell<Vec<String>>,
}

impl<'a> Build<'a> {
    /// `route` is a route and an optimisation level, such as `opt-O2`, and may end in `+valgrind`. The build's folder
    /// is made in `scratch`.
    pub fn new(mut source: Source, route: &str, tree: &'a DistTree, scratch: &Path) -> Result<Self> {
        let (route, is_watched) = route.strip_suffix("+valgrind").map_or((route, false), |route| (route, true));
        // valgrind reads neither later debug information nor AVX-512.
        source.flags.extend(["-gdwarf-4", "-march=x86-64-v3"].map(String::from).into_iter().filter(|_| is_watched));
        let (name, level) = route.split_once("-O").with_context(|| format!("the route {route} has no -O<n>"))?;
        let route = ROUTES.iter().find(|(it, _)| *it == name).with_context(|| format!("there is no route {name}"))?.1;
        source.flags.insert(0, format!("-O{level}"));
        source.add_mpi_flags()?;
        fs::create_dir_all(scratch)?;
        let folder = TempDir::with_prefix_in(format!("{}-", source.name()), scratch)?;
        Ok(Self { source, link_args: Vec::new(), route, is_watched, tree, folder, history: RefCell::default() })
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

    /// Builds and runs the program, which must succeed, for its output. With MPI, that is the last run's.
    pub fn run(&self, args: &[&str]) -> Result<String> {
        let (differentiation, product) = self.differentiation()?;
        self.succeed(&differentiation)?;
        let executable = self.executable_from(product)?;
        let mut runs: Vec<Command> =
            self.source.rank_counts().iter().map(|ranks| mpiexec(ranks, &executable)).collect();
        runs.extend(
            runs.is_empty().then(|| if self.is_watched { valgrind(&executable) } else { Command::new(&executable) }),
        );
        runs.iter_mut().try_fold(String::new(), |_, run| self.succeed(run.args(args).current_dir(&self.folder)))
    }

    /// Runs the steps after the one that differentiates, which wrote `product`.
    pub fn executable_from(&self, product: PathBuf) -> Result<PathBuf> {
        if let Route::Lto(_) = self.route {
            return Ok(product);
        }
        let executable = self.file("program");
        self.succeed(&self.linker(&product, &executable)?)?;
        Ok(executable)
    }

    /// Runs the steps before the one that differentiates. Returns that step, not yet run, and the file it is to write.
    pub fn differentiation(&self) -> Result<(Command, PathBuf)> {
        let object = self.file("program.o");
        match self.route {
            Route::Plugin | Route::FrontEnd | Route::Config => {
                let mut compiler = self.compiler(&object);
                compiler.arg("-c").arg(self.plugin_flag());
                Ok((compiler, object))
            }
            Route::Opt | Route::Guest(_) => {
                let differentiated = self.file("differentiated.ll");
                let mut opt = self.opt(&self.plain_ir()?, &differentiated);
                opt.arg(self.tree.load_flag(Host::Opt)).arg(PASSES);
                Ok((opt, differentiated))
            }
            Route::Lto(kind) => {
                let flags = [kind.into(), self.plugin_flag()];
                let library = self.library(&flags)?;
                self.succeed(self.compiler(&object).arg("-c").args(&flags))?;
                let executable = self.file("program");
                let mut linker = self.linker(&object, &executable)?;
                linker.args(library).args(&flags);
                if self.source.language != Language::Fortran {
                    linker.arg("-fuse-ld=lld").arg(self.tree.load_flag(Host::Lld));
                }
                Ok((linker, executable))
            }
        }
    }

    /// Two files of text IR from the same tool, which differ only by what the plugin did.
    pub fn ir_without_and_with_plugin(&self) -> Result<[PathBuf; 2]> {
        match self.route {
            Route::Plugin | Route::FrontEnd | Route::Config => {
                let with = self.file("with-plugin.ll");
                self.succeed(self.compiler(&with).args(["-S", "-emit-llvm"]).arg(self.plugin_flag()))?;
                Ok([self.plain_ir()?, with])
            }
            Route::Opt | Route::Guest(_) => {
                let (differentiation, with) = self.differentiation()?;
                self.succeed(&differentiation)?;
                let without = self.file("reprinted.ll");
                self.succeed(&self.opt(&self.plain_ir()?, &without))?;
                Ok([without, with])
            }
            Route::Lto(_) => bail!("the linker writes no IR to compare"),
        }
    }

    fn plugin_flag(&self) -> OsString {
        match self.route {
            Route::FrontEnd => self.tree.front_end_flag(),
            Route::Config | Route::Lto(_) if self.source.language == Language::Fortran => self.tree.config_flag(),
            _ => self.tree.compiler_flag(self.source.language),
        }
    }

    /// A static library of the files in the `with:` lines, if there are any.
    fn library(&self, flags: &[OsString]) -> Result<Option<PathBuf>> {
        let mut library = None;
        for file in self.source.companions() {
            let (source, object) = (Source::read(&file)?, self.file("member.o"));
            let mut compiler = self.tree.compile(&source, self.folder.path());
            self.succeed(compiler.args(&self.source.flags).args(flags).args(["-c", "-o"]).arg(&object))?;
            let archive = library.insert(self.file("library.a"));
            self.succeed(self.tree.toolchain.command(Tool::LlvmAr).arg("qc").arg(archive).arg(object))?;
        }
        Ok(library)
    }

    fn plain_ir(&self) -> Result<PathBuf> {
        let ir = self.file("plain.ll");
        match self.route {
            Route::Guest(guest) => self.guest_ir(guest, &ir)?,
            _ => _ = self.succeed(self.compiler(&ir).args(["-S", "-emit-llvm"]))?,
        }
        Ok(ir)
    }

    /// The source's IR, merged with that of the C files in its `with:` lines.
    fn guest_ir(&self, guest: Guest, merged: &Path) -> Result<()> {
        let (toolchain, own) = (&self.tree.toolchain, self.file("guest.bc"));
        let (level, flags) = self.source.flags.split_first().expect("the level is the first flag");
        if guest == Guest::Ifx {
            self.succeed(self.guest(guest).arg("-c").arg(self.tree.project.root.join("fortran/enzyme.f90")))?;
            let options = ["-nostandard-realloc-lhs", "-fp-model=precise", "-flto", "-c", "-o"];
            self.succeed(self.guest(guest).args(options).arg(&own).arg(&self.source.path).args(&self.source.flags))?;
        } else {
            let text = self.file("guest.ll");
            fs::write(&text, self.succeed(self.guest(guest).arg(&self.source.path).args(flags).arg("--show-llvm"))?)?;
            self.succeed(toolchain.command(Tool::Opt).arg(text).args([level, "-o"]).arg(&own))?;
        }
        let mut link = toolchain.command(Tool::LlvmLink);
        for (index, file) in self.source.companions().enumerate() {
            let ir = self.file(&format!("with-{index}.bc"));
            self.succeed(toolchain.command(Tool::Clang).arg(file).args(["-O1", "-c", "-emit-llvm", "-o"]).arg(&ir))?;
            link.arg(ir);
        }
        self.succeed(link.arg(own).args(["-S", "-o"]).arg(merged)).map(drop)
    }

    fn guest(&self, guest: Guest) -> Command {
        guest.command(&self.tree.project, guest.name(), self.folder.path())
    }

    fn compiler(&self, output: &Path) -> Command {
        let mut compiler = self.tree.compile(&self.source, self.folder.path());
        if self.route != Route::FrontEnd {
            compiler.arg("-I").arg(self.tree.headers());
        }
        compiler.arg("-o").arg(output);
        compiler
    }

    /// Runs any step that comes between differentiating and linking.
    fn linker(&self, input: &Path, executable: &Path) -> Result<Command> {
        let Route::Guest(guest) = self.route else {
            let mut linker = self.tree.link(&self.source, input, executable);
            linker.args(&self.link_args).args((self.route == Route::Config).then(|| self.plugin_flag()));
            return Ok(linker);
        };
        let (clang, object) = (|| self.tree.toolchain.command(Tool::Clang), self.file("program.o"));
        self.succeed(clang().arg(input).args([&self.source.flags[0], "-c", "-o"]).arg(&object))?;
        let mut linker = if guest == Guest::Ifx { self.guest(guest) } else { clang() };
        linker.arg(object).arg("-o").arg(executable);
        match guest {
            Guest::Ifx => linker.arg("-static-intel").args(self.source.companions().next().map(|_| "-nofor-main")),
            _ => linker.arg(Guest::lfortran_runtime(&self.tree.project)).arg("-lm"),
        };
        Ok(linker)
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

fn valgrind(executable: &Path) -> Command {
    let mut valgrind = Command::new("valgrind");
    valgrind.args(["--quiet", "--error-exitcode=9", "--leak-check=full"]).arg(executable);
    valgrind
}
