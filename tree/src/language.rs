//! The languages that we compile.

use std::path::Path;

use crate::Tool;

#[derive(Clone, Copy, PartialEq)]
pub enum Language {
    Fortran,
    C,
    Cxx,
}

impl Language {
    /// By the extensions that the compilers know.
    pub fn of(path: &Path) -> Option<Self> {
        let extension = path.extension()?.to_str()?;
        match &*extension.to_ascii_lowercase() {
            "f" | "for" | "fpp" | "f90" | "f95" | "f03" | "f08" => Some(Self::Fortran),
            "c" if extension == "c" => Some(Self::C),
            "c" | "cc" | "cpp" | "cxx" | "c++" => Some(Self::Cxx),
            _ => None,
        }
    }

    pub fn driver(self) -> Tool {
        match self {
            Self::Fortran => Tool::Flang,
            Self::C => Tool::Clang,
            Self::Cxx => Tool::ClangCxx,
        }
    }
}
