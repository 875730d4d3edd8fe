//! The tree in `target/dist`, and the commands that build programs with it.

use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::process::Command;

use ferrozyme_tree::Tree;

use crate::{DEFAULT_LLVM_MAJOR, Language, Project, Source, Toolchain};

pub struct DistTree {
    tree: Tree,
    /// Where cargo builds for this LLVM. Each version has its own, so that changing between them rebuilds nothing.
    pub target: PathBuf,
    /// The LLVM that the tree is built for.
    pub toolchain: Toolchain,
    pub project: Project,
}

impl DistTree {
    pub fn new(project: &Project, toolchain: Toolchain) -> Self {
        let target = match toolchain.major {
            DEFAULT_LLVM_MAJOR => project.target.clone(),
            major => project.target.join(format!("llvm-{major}")),
        };
        Self { tree: Tree::new(target.join("dist"), &toolchain), target, toolchain, project: project.clone() }
    }

    /// Compiles `source` without the plugin. It runs in `folder`, where the program's own `.mod` files land.
    pub fn compile(&self, source: &Source, folder: &Path) -> Command {
        let mut compiler = self.toolchain.command(source.language.driver());
        compiler.current_dir(folder).arg(&source.path).args(&source.flags);
        if source.language == Language::Fortran {
            compiler.arg("-I").arg(self.fortran_modules());
        }
        compiler
    }

    /// Makes `executable` from `input`, the object or IR that `source` was compiled to.
    pub fn link(&self, source: &Source, input: &Path, executable: &Path) -> Command {
        let mut linker = self.toolchain.command(source.language.driver());
        linker.arg(input).args(&source.flags).args(["-lm", "-o"]).arg(executable);
        linker
    }
}

impl Deref for DistTree {
    type Target = Tree;

    fn deref(&self) -> &Tree {
        &self.tree
    }
}
