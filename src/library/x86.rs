//! x86's vector instructions, whether they are reached by intrinsics or by a line of assembly.

use crate::ir::*;

/// Emits the IR for `llvm.x86.NAME` and returns its lanes, if it is an intrinsic that we know.
pub fn intrinsic(b: &Builder, name: &str, operands: &[Vec<Value>]) -> Option<Vec<Value>> {
    let words: Vec<&str> = name.split('.').skip(1).filter(|&word| word != "mask").collect();
    let [operation, "ps" | "pd", ..] = words[..] else { return None };
    let number = |index: usize| b.as_int(*operands.get(index)?.first()?);
    let is_unmasked = |index: usize| number(index) == Some(-1);
    let each = |compute: &dyn Fn(Expr) -> Expr| operands[0].iter().map(|&it| compute(b.expr(it)).value).collect();
    Some(match operation {
        "max" | "min" => extreme(b, operation, &operands[0], &operands[1]),
        "round" | "rndscale" if operation == "round" || is_unmasked(3) => {
            let mode = *["roundeven", "floor", "ceil", "trunc", "rint"].get(number(1)? as usize & !8)?;
            each(&|x| x.call(mode))
        }
        // Only a bound on the error of these is specified, which the exact value meets.
        "rsqrt" | "rsqrt14" if operands.len() == 1 || is_unmasked(2) => each(&|x| 1.0 / x.call("sqrt")),
        "rcp" | "rcp14" if operands.len() == 1 || is_unmasked(2) => each(&|x| 1.0 / x),
        "hadd" => {
            let lanes = 128 / b.ty(operands[0][0]).bits() as usize;
            let halves = operands[0].chunks(lanes).zip(operands[1].chunks(lanes));
            let pairs = halves.flat_map(|(left, right)| left.chunks(2).chain(right.chunks(2)));
            pairs.map(|pair| (b.expr(pair[0]) + pair[1]).value).collect()
        }
        _ => return None,
    })
}

/// Emits the IR for inline assembly and returns its lanes, if it is a comment, a barrier, or an instruction that we know.
pub fn assembly(b: &Builder, text: &str, constraints: &str, operands: &[Vec<Value>]) -> Option<Vec<Value>> {
    let constraints: Vec<&str> = constraints.split(',').filter(|it| !it.starts_with('~') && !it.is_empty()).collect();
    let (mnemonic, order) = text.split_once(' ').unwrap_or((text, ""));
    let operation = mnemonic.strip_suffix("pd").or(mnemonic.strip_suffix("ps")).unwrap_or_default();
    let precision = if mnemonic.ends_with("pd") { Precision::Double } else { Precision::Single };
    let is_typed = operands.iter().flatten().all(|&lane| b.ty(lane) == Type::Float(precision));
    Some(match (operation, order, &constraints[..], operands) {
        (.., [], []) if text.starts_with('#') && !text.contains('\n') => Vec::new(),
        (.., [output, "0"], [value]) if text.is_empty() && !output.contains('*') => value.clone(),
        (.., [_, "0"], [address, value]) if text.is_empty() && value.iter().all(|&it| b.ty(it) == b.ty(value[0])) => {
            for (&lane, index) in value.iter().zip(0..) {
                b.store(b.field(address[0], index * b.ty(lane).bytes()), lane);
            }
            Vec::new()
        }
        _ if !is_typed => return None,
        ("max" | "min", "$1, $0", [_, _, "0"], [second, first])
        | ("vmax" | "vmin", "$1, $2, $0", [_, _, _], [second, first]) => extreme(b, operation, first, second),
        ("vfmadd231", "$1, $2, $0", [_, _, _, "0"], [left, right, sum]) => {
            b.fast.set(FastMath::CONTRACT);
            (0..sum.len()).map(|lane| (b.expr(left[lane]) * right[lane] + sum[lane]).value).collect()
        }
        _ => return None,
    })
}

/// A tie or a NaN gives the second operand.
fn extreme(b: &Builder, operation: &str, first: &[Value], second: &[Value]) -> Vec<Value> {
    let choose = |(&first, &second): (&Value, &Value)| {
        let first = b.expr(first);
        first.only_if(if operation.ends_with("max") { first.greater(second) } else { first.less(second) }, second).value
    };
    first.iter().zip(second).map(choose).collect()
}
