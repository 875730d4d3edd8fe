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
        match path.extension()?.to_str()? {
            "f" | "for" | "fpp" | "f90" | "f95" | "f03" | "f08" => Some(Self::Fortran),
            "F" | "FOR" | "FPP" | "F90" | "F95" | "F03" | "F08" => Some(Self::Fortran),
            "c" => Some(Self::C),
            "cc" | "cpp" | "cxx" | "c++" | "C" | "CC" | "CPP" | "CXX" => Some(Self::Cxx),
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
