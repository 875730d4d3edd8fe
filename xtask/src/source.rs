//! A program's main file, and the `key: value` lines of the comment that opens it.

use std::fs;
use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result};

use crate::Language;

#[derive(Clone)]
pub struct Source {
    /// Absolute, so that the compiler can run in any folder.
    pub path: PathBuf,
    pub language: Language,
    /// Extra flags for compiling and linking, from the header's `flags:` lines.
    pub flags: Vec<String>,
    header: Vec<String>,
}

impl Source {
    pub fn read(path: &Path) -> Result<Self> {
        let language =
            Language::of(path).with_context(|| format!("{} is not a Fortran, C or C++ source file", path.display()))?;
        let text = fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
        let header = header_of(&text);
        let flags = values(&header, "flags").collect::<Vec<_>>().join(" ");
        let flags =
            shlex::split(&flags).with_context(|| format!("the flags of {} are badly quoted", path.display()))?;
        Ok(Self { path: path::absolute(path)?, language, flags, header })
    }

    /// The file's name without its extension.
    pub fn name(&self) -> String {
        self.path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// The other files that the header's `with:` lines add to the program.
    pub fn companions(&self) -> impl Iterator<Item = PathBuf> {
        self.header_values("with").map(|file| self.path.with_file_name(file))
    }

    /// The value of each `key: value` line of the header.
    pub fn header_values<'a>(&'a self, key: &'a str) -> impl Iterator<Item = &'a str> {
        values(&self.header, key)
    }
}

fn header_of(text: &str) -> Vec<String> {
    // "C " opens a comment in fixed-form Fortran.
    let comment = |line: &str| {
        ["!", "//", "C ", "c "].iter().find_map(|marker| Some(line.strip_prefix(marker)?.trim().to_owned()))
    };
    text.lines().filter(|line| !line.trim().is_empty()).map_while(comment).collect()
}

fn values<'a>(header: &'a [String], key: &'a str) -> impl Iterator<Item = &'a str> {
    header.iter().filter_map(move |line| Some(line.strip_prefix(key)?.strip_prefix(':')?.trim()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_header_ends_at_the_first_line_of_code() {
        let header = header_of("! Prose.\n! error: one\n!\n\n! error: two: parts\nprogram p\n! error: three\n");
        assert_eq!(values(&header, "error").collect::<Vec<_>>(), ["one", "two: parts"]);
    }
}
