//! The runtime libraries of LFortran, ifx and Swift, in terms of what we know of the C library.

use super::complex;
use super::effects::Extra::{self, *};
use crate::ir::Reach::{self, *};
use crate::ir::*;

/// Emits the IR for a call of `symbol` and returns its results, if it is one of theirs that we know.
pub fn expand(b: &Builder, symbol: &str, args: &[Value], results: &[Type]) -> Option<Vec<Value>> {
    let like = |name, args: &[Value]| super::expand(b, name, args, results);
    let exprs: Vec<Expr> = args.iter().map(|&arg| b.expr(arg)).collect();
    let status = |pointer: Expr, code: i128| {
        Some(vec![b.select(pointer.equals(0).value, b.int(Type::I32, code), b.zero(Type::I32))])
    };
    match (symbol, &exprs[..]) {
        ("_lfortran_malloc" | "_lfortran_string_malloc", _) => like("malloc", args),
        ("_lfortran_realloc", _) => like("realloc", args),
        ("_lfortran_free", _) => like("free", args),
        ("_lfortran_complex_pow_32", &[x, y, power]) => complex_power(Precision::Single, x, y, power),
        ("_lfortran_complex_pow_64", &[x, y, power]) => complex_power(Precision::Double, x, y, power),

        ("for_alloc_allocatable_handle" | "for_allocate_handle", [bytes, slot, ..]) => {
            let memory = b.expr(b.allocate(Storage::Heap(Heap::Intel), bytes.value));
            slot.store(memory);
            status(memory, INTEL_OUT_OF_MEMORY)
        }
        ("for_dealloc_allocatable_handle" | "for_deallocate_handle", &[memory, ..]) => {
            b.emit(Op::Free(Heap::Intel), &[memory.value], &[]);
            status(memory, INTEL_NOT_ALLOCATED)
        }
        ("__powr4i4" | "__powr8i4" | "__powr4i8" | "__powr8i8", _) => like("powi", args),

        // The second operand is an alignment mask. All ones asks for `malloc`'s.
        ("swift_slowAlloc", [bytes, mask]) if b.as_int(mask.value).is_some_and(|it| it < 16) => {
            like("malloc", &[bytes.value])
        }
        ("swift_slowDealloc", [memory, ..]) => like("free", &[memory.value]),

        // LFortran names a math function as Fortran does, after a letter for its type.
        _ => match symbol.strip_prefix("_lfortran_")?.split_at_checked(1)? {
            ("s" | "d", name) => like(libm_name(name), args),
            ("c" | "z", name) => complex::expand(&format!("c{name}"), &exprs, results),
            _ => None,
        },
    }
}

/// All three are addresses.
fn complex_power<'a>(precision: Precision, x: Expr<'a>, y: Expr<'a>, power: Expr<'a>) -> Option<Vec<Value>> {
    let ty = Type::Float(precision);
    let parts = |number: Expr<'a>| [number, number.at(ty.bytes())];
    let args = [parts(x), parts(y)].map(|number| number.map(|part| part.load(ty)));
    for (part, value) in parts(power).into_iter().zip(complex::expand("cpow", args.as_flattened(), &[ty; 2])?) {
        part.store(part.like(value));
    }
    Some(Vec::new())
}

const INTEL_OUT_OF_MEMORY: i128 = 41;
const INTEL_NOT_ALLOCATED: i128 = 153;

fn libm_name(name: &str) -> &str {
    match name {
        "gamma" => "tgamma",
        "log_gamma" => "lgamma",
        "fix" => "trunc",
        _ => name.trim_start_matches("bessel").trim_start_matches('_'),
    }
}

/// As the table in `effects`. `swift_release` is not here: it may free what the reverse sweep would read again.
pub(super) const PASSIVE: &[(&str, &[Reach], Extra)] = &[
    // LFortran does not mark `exit` as the end of the way.
    ("exit _lcompilers_print_error _lcompilers_runtime_error _lfortran_printf _lfortran_flush", &[Nothing], Plain),
    ("_lcompilers_string_format_fortran", &[Nothing, Nothing, Nothing, Pointee, Nothing], Plain),
    ("_lfortran_file_write", &[Nothing, Pointee, Nothing], Plain),
    ("_lfortran_sis_nan _lfortran_dis_nan _lfortran_s_cpu_time _lfortran_d_cpu_time", &[Nothing], Plain),
    ("for_check_mult_overflow64 for_write_seq_*", &[Pointee, Nothing], Plain),
    ("for_emit_diagnostic for_stop_core* for_error_stop* for_is_nan_*", &[Nothing], Plain),
    ("swift_retain swift_retain_n", &[Nothing], ReturnsFirst),
    ("swift_beginAccess swift_endAccess", &[Nothing], Plain),
];
