//! Library calls and intrinsics that become operations of the IR.

use super::complex;
use crate::ir::*;

/// Emits the IR for a call of `symbol` and returns its results, if it is a function that we know.
pub fn expand(b: &Builder, symbol: &str, args: &[Value], results: &[Type]) -> Option<Vec<Value>> {
    let exprs: Vec<Expr> = args.iter().map(|&arg| b.expr(arg)).collect();
    if let Some(name) = symbol.strip_prefix("llvm.") {
        let name = name.split('.').next()?;
        return intrinsic(b, name, &exprs, results).or_else(|| real(name, &exprs, results));
    }
    if let Some(name) = symbol.strip_prefix(Routine::PLACEHOLDER) {
        return Some(placeholder(b, name.split('.').next()?, args, results));
    }
    let numeric = |name| real(name, &exprs, results).or_else(|| complex::expand(name, &exprs, results));
    memory(b, symbol, &exprs, results).or_else(|| spellings(symbol).find_map(numeric))
}

/// The names that `symbol` may be a form of: for another precision, for finite arguments, or from flang's runtime.
fn spellings(symbol: &str) -> impl Iterator<Item = &str> {
    let name = match symbol.strip_prefix("_FortranA").map(|rest| rest.trim_end_matches(|it: char| it.is_ascii_digit()))
    {
        Some("ErfcScaled") => "erfc_scaled",
        Some(name @ ("Fraction" | "Scale" | "SetExponent" | "Nearest" | "RRSpacing")) => name,
        Some("ModReal") => "fmod",
        Some("ModuloReal") => "modulo",
        Some(name) if name.starts_with("FPow") => "powi",
        _ => symbol.strip_prefix("__").and_then(|rest| rest.strip_suffix("_finite")).unwrap_or(symbol),
    };
    let name = if name.starts_with("__powi") { "powi" } else { name };
    ["", "f", "l", "f128"].into_iter().filter_map(move |suffix| name.strip_suffix(suffix))
}

fn real<'a>(name: &str, args: &[Expr<'a>], results: &[Type]) -> Option<Vec<Value>> {
    let is_float = |expr: &Expr| expr.ty().is_float();
    let values = |exprs: &[Expr]| exprs.iter().map(|it| it.value).collect();
    // The C functions return their second result through a pointer, and the intrinsics return both.
    let both = |first: Expr, second: Expr, rest: &[Expr]| match rest {
        [pointer] => {
            pointer.store(second);
            values(&[first])
        }
        _ => values(&[first, second]),
    };
    Some(match (name, args, results) {
        (_, [x, ..], _) if !is_float(x) && !matches!(name, "jn" | "yn") => return None,
        ("sincos", [x], [_, _]) => values(&[x.call("sin"), x.call("cos")]),
        ("sincos", [x, sine, cosine], []) => {
            sine.store(x.call("sin"));
            cosine.store(x.call("cos"));
            Vec::new()
        }
        ("modf", &[x, ref rest @ ..], _) if rest.len() + results.len() == 2 => {
            let whole = x.call("trunc");
            let signed_zero = x.like(0.0).math("copysign", &[x]);
            let is_infinite = x.call("fabs").equals(f64::INFINITY);
            both((x - whole).only_if(!is_infinite, signed_zero), whole, rest)
        }
        ("frexp", &[x, ref rest @ ..], _) if rest.len() + results.len() == 2 => both(fraction(x), exponent(x), rest),
        ("Fraction", &[x], _) => values(&[fraction(x)]),
        ("SetExponent", &[x, n], _) => return real("Scale", &[fraction(x), n], results),
        ("RRSpacing", &[x], _) => {
            let digits = [(32, 24), (64, 53), (80, 64), (128, 113)].into_iter().find(|it| it.0 == x.ty().bits())?.1;
            values(&[fraction(x).call("fabs") * 2f64.powi(digits)])
        }
        ("Nearest", &[x, is_upward], _) => {
            values(&[x.math("nextafter", &[x.like(f64::INFINITY).only_if(is_upward, f64::NEG_INFINITY)])])
        }
        ("remquo", &[x, y, quotient], _) => {
            let rest = x.math("remainder", &[y]);
            let whole = ((x.math("fmod", &[y * 8.0]) - rest) / y).call("rint").cast(Cast::ToSigned, Type::I32);
            both(rest, whole, &[quotient])
        }
        ("modulo", &[x, y, _, _], _) => {
            let rest = x.math("fmod", &[y]);
            values(&[(rest + y).only_if(rest.differs(0.0) & rest.less(0.0).differs(y.less(0.0)), rest)])
        }
        ("fmod", &[x, y, _, _], _) => values(&[x.math("fmod", &[y])]),
        ("powi", &[x, n], _) if n.builder.as_int(n.value) == Some(2) => values(&[x * x]),
        ("powi", &[x, n], _) if n.ty() == Type::INDEX => values(&[x.math("pow", &[n.cast(Cast::FromSigned, x.ty())])]),
        ("scalbln" | "Scale", &[x, n], _) => {
            values(&[x.math("ldexp", &[n.max(-(1 << 20)).min(1 << 20).resize(Type::I32)])])
        }
        (_, [first, rest @ ..], &[result]) => {
            let types: Vec<Type> = args.iter().map(|arg| arg.ty()).collect();
            // These have rules for `function_like`, but no library defines them.
            let is_in_libm = !matches!(name, "sinc" | "sincn" | "erfi");
            Math::named(name).filter(|math| math.accepts(&types, result) && is_in_libm)?;
            values(&[first.math(name, rest)])
        }
        _ => return None,
    })
}

fn exponent(x: Expr) -> Expr {
    let is_ordinary = x.differs(0.0) & x.call("fabs").less(f64::INFINITY);
    (x.call("logb") + 1.0).only_if(is_ordinary, 0.0).cast(Cast::ToSigned, Type::I32)
}

fn fraction(x: Expr) -> Expr {
    x.math("ldexp", &[-exponent(x)])
}

fn intrinsic(b: &Builder, name: &str, args: &[Expr], results: &[Type]) -> Option<Vec<Value>> {
    let unsigned_less = |x: Expr, y: Expr| b.test(IntTest::BELOW, x.value, y.value);
    let result = match (name, args) {
        ("lifetime" | "assume" | "dbg" | "prefetch" | "donothing" | "sideeffect" | "var" | "fake", _) => None,
        ("experimental", []) => None,
        ("memcpy" | "memmove" | "memset", _) => return memory(b, name, &args[..3], results),
        ("expect" | "annotation" | "ptr" | "launder" | "strip" | "canonicalize" | "threadlocal", [x, ..]) => {
            Some(x.value)
        }
        ("fmuladd", &[x, y, z]) => {
            b.fast.set(FastMath(b.fast.get().0 | FastMath::CONTRACT.0));
            Some((x * y + z).value)
        }
        ("smax", &[x, y]) => Some(x.max(y).value),
        ("smin", &[x, y]) => Some(x.min(y).value),
        ("umax", &[x, y]) => Some(b.select(unsigned_less(x, y), y.value, x.value)),
        ("umin", &[x, y]) => Some(b.select(unsigned_less(x, y), x.value, y.value)),
        // Fortran's `int`, which saturates.
        ("fptosi", &[x]) if x.ty().bits() >= 32 && results[0].bits() <= 64 => {
            let (limit, whole) = (1i128 << (results[0].bits() - 1), x.cast(Cast::ToSigned, results[0]));
            let beyond = whole.like(b.int(results[0], -limit)).only_if(x.less(0.0), b.int(results[0], limit - 1));
            Some(whole.only_if(x.call("fabs").less(limit as f64), beyond.only_if(x.equals(x), 0)).value)
        }
        ("abs", &[x, _]) => Some((-x).only_if(x.less(0), x).value),
        _ => return None,
    };
    Some(result.into_iter().collect())
}

fn memory<'a>(b: &'a Builder<'a>, symbol: &str, args: &[Expr<'a>], results: &[Type]) -> Option<Vec<Value>> {
    let allocate = |heap, bytes: Expr, alignment: Value| {
        b.expr(b.emit(Op::Allocate(Storage::Heap(heap)), &[bytes.value, alignment], &[Type::Ptr])[0])
    };
    let block = |op, target: Expr<'a>, source: Value, bytes: Expr| {
        b.emit(op, &[target.value, source, b.cast(Cast::ZeroExtend, Type::INDEX, bytes.value)], &[]);
        target
    };
    let free = |heap, pointer: Expr<'a>| {
        b.emit(Op::Free(heap), &[pointer.value], &[]);
        pointer
    };
    let (usual, zero) = (b.index(16), b.zero(Type::BYTE));
    let result = match (symbol, args) {
        ("malloc", &[bytes]) => allocate(Heap::Malloc, bytes, usual),
        ("_Znwm", &[bytes]) => allocate(Heap::New, bytes, usual),
        ("_Znam", &[bytes]) => allocate(Heap::NewArray, bytes, usual),
        ("_ZnwmRKSt9nothrow_t", &[bytes, _]) => allocate(Heap::New, bytes, usual),
        ("_ZnamRKSt9nothrow_t", &[bytes, _]) => allocate(Heap::NewArray, bytes, usual),
        ("_ZnwmSt11align_val_t" | "_ZnamSt11align_val_t", &[bytes, alignment]) => {
            allocate(Heap::Malloc, bytes, alignment.value)
        }
        (
            "_ZdlPvSt11align_val_t" | "_ZdlPvmSt11align_val_t" | "_ZdaPvSt11align_val_t" | "_ZdaPvmSt11align_val_t",
            _,
        ) => free(Heap::Malloc, args[0]),
        ("aligned_alloc" | "memalign", &[alignment, bytes]) => allocate(Heap::Malloc, bytes, alignment.value),
        ("posix_memalign", &[target, alignment, bytes]) => {
            target.store(allocate(Heap::Malloc, bytes, alignment.value));
            b.expr(b.zero(Type::I32))
        }
        ("calloc", &[count, size]) => {
            let memory = allocate(Heap::Malloc, count * size, usual);
            memory.differs(0).then(|| _ = block(Op::Fill, memory, zero, count * size));
            memory
        }
        ("realloc", &[old, bytes]) => {
            let new = allocate(Heap::Malloc, bytes, usual);
            (old.differs(0) & new.differs(0)).then(|| {
                let held = b.emit(Op::Runtime(Routine::Measure), &[old.value], &[Type::INDEX])[0];
                block(Op::Copy, new, old.value, bytes.min(held));
                free(Heap::Malloc, old);
            });
            new
        }
        ("free", &[pointer]) => free(Heap::Malloc, pointer),
        ("_ZdlPv" | "_ZdlPvm", &[pointer, ..]) => free(Heap::New, pointer),
        ("_ZdaPv" | "_ZdaPvm", &[pointer, ..]) => free(Heap::NewArray, pointer),
        ("memcpy" | "memmove" | "__memcpy_chk" | "__memmove_chk", &[target, source, bytes, ..]) => {
            block(Op::Copy, target, source.value, bytes)
        }
        ("memset" | "__memset_chk", &[target, byte, bytes, ..]) => {
            block(Op::Fill, target, byte.resize(Type::BYTE).value, bytes)
        }
        ("bzero", &[target, bytes]) => block(Op::Fill, target, zero, bytes),
        _ => return None,
    };
    Some(results.iter().map(|_| result.value).collect())
}

/// Turns the calls that stand for our own operations, in the derivative of a nested hook, back into those operations.
fn placeholder(b: &Builder, name: &str, args: &[Value], results: &[Type]) -> Vec<Value> {
    let ours = [Op::CopyPlain, Op::Scale, Op::ScaleBoth, Op::Detach, Op::Graft, Op::Allocate(Storage::Arena)];
    let op = ours.into_iter().chain(Routine::all().map(Op::Runtime)).find(|op| format!("{op:?}") == name);
    match op.expect("only these operations are lowered to placeholders") {
        op if op.is_pure() => vec![b.pure(op, results[0], args)],
        op => b.emit(op, args, results),
    }
}
