//! Checks that each row of the rule tables has a case for `tests/support/check.h`, which takes finite differences.

use super::complex;
use crate::ir::math;

#[test]
fn every_real_function_has_a_case() {
    let cases = include_str!("../../tests/support/libm.h");
    let has_case = |name| ["", "like_"].iter().any(|prefix| cases.contains(&format!("F({prefix}{name})(")));
    let missing: Vec<_> = math::names().filter(|&name| !has_case(name)).collect();
    assert!(missing.is_empty(), "tests/support/libm.h has no case for {missing:?}");
}

#[test]
fn every_complex_function_has_a_case() {
    let cases = include_str!("../../tests/programs/arithmetic/complex.c");
    let names = complex::UNARY.iter().map(|(name, _)| name);
    let missing: Vec<_> = names.filter(|name| !cases.contains(&format!("{name}##f("))).collect();
    assert!(missing.is_empty(), "tests/programs/arithmetic/complex.c has no case for {missing:?}");
}
