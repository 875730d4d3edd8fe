//! Checks that every entry point in flang's installed headers was thought about.

use std::collections::BTreeSet;
use std::fs;

use super::{PREFIX, has_model};
use crate::ir::{Callee, Effects};
use crate::library::KnownEffects;
use crate::library::is_listed;

/// These become arithmetic when they are lifted.
const EXPANDED: &str = "ErfcScaled* Fraction* Scale* SetExponent* Nearest* RRSpacing* ModReal* ModuloReal* FPow*";

/// Derivatives that pass through these are compile errors.
const REFUSED: &[&str] = &[
    // flang 22 does not call them.
    "AllocatableCheck* AllocatableDeallocateNoFinal PointerCheck* PopDescriptor PopValue RaggedArray*",
    // Coarrays, and length parameters of derived types.
    "AllocatableSetCoBounds PointerSetCoBounds AllocatableSetDerivedLength PointerSetDerivedLength",
    // `reduce` of anything but integers and reals.
    "CppReduceComplex* ReduceChar* ReduceDerivedType* ReduceLogical* ReduceUnsigned*",
    // OpenMP's private copies of derived types.
    "InitializeClone",
    // Extensions that hold addresses in integers.
    "Malloc Free Signal",
];

#[test]
fn every_entry_point_is_handled_or_knowingly_refused() {
    let folder = concat!(env!("LLVM_INCLUDE_DIR"), "/flang/Runtime");
    let files = fs::read_dir(folder).unwrap_or_else(|error| panic!("{folder}: {error}. Is flang installed?"));
    let headers: String = files.filter_map(|file| fs::read_to_string(file.ok()?.path()).ok()).collect();
    let declared = |(mark, group): (&str, &str)| -> Vec<String> {
        let names = headers.split(mark).skip(1).filter_map(|rest| rest.split([')', '#']).next());
        names.filter(|name| name.starts_with(char::is_uppercase)).map(|name| format!("{group}{name}")).collect()
    };
    let mut names: BTreeSet<String> =
        [("RTDECL(", ""), ("RTNAME(", ""), ("IODECL(", "io")].into_iter().flat_map(declared).collect();
    assert!(names.contains("Assign") && names.contains("ioEndIoStatement"), "the headers have changed their form");
    names.retain(|name| {
        let symbol = format!("{PREFIX}{name}");
        let is_known = has_model(&symbol) || REFUSED.iter().chain([&EXPANDED]).any(|list| is_listed(list, name));
        !is_known && Effects::of_library(&Callee::Named { symbol, shown: String::new() }).is_none()
    });
    assert!(names.is_empty(), "these routines are neither handled nor refused: {names:?}");
}
