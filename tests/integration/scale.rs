//! The programs of `cargo xtask compile-time`, just large enough for their derivatives to be cut into slices.

use std::fs;

use anyhow::Result;
use libtest_mimic::Trial;
use tempfile::TempDir;
use xtask::large::{Shape, program};
use xtask::{Build, Language, Source};

use crate::support::{dist_tree, ends_with_pass, scratch, trial};

pub fn trials() -> Vec<Trial> {
    let cases =
        [(Shape::Loops, 1100, "plugin-O0"), (Shape::Scalars, 500, "plugin-O2"), (Shape::Calls, 400, "plugin-O2")];
    let of_case = |(shape, lines, route)| {
        trial(&format!("large/{shape:?}::{route}"), None, None, move || check(shape, lines, route))
    };
    cases.map(of_case).into()
}

fn check(shape: Shape, lines: usize, route: &str) -> Result<()> {
    let folder = TempDir::new_in(scratch())?;
    let file = folder.path().join("large.f90");
    fs::write(&file, program(shape, lines, Language::Fortran))?;
    ends_with_pass(&Build::new(Source::read(&file)?, route, dist_tree(None)?, scratch())?.run(&[])?)
}
