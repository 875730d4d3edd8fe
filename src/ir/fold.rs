//! Algebraic identities, applied as operations are emitted. None of them changes a float's value.

use super::*;

/// A simpler value for `op` of `args`, if there is one.
pub fn fold(b: &Builder, op: Op, ty: Type, args: &[Value]) -> Option<Value> {
    match op {
        Op::Alias => Some(args[0]),
        Op::Int(int) | Op::NoWrap(int) => integer(b, op, int, ty, args[0], args[1]),
        Op::IntTest(test) => compare(b, test, args[0], args[1]),
        Op::Cast(cast) => convert(b, cast, ty, args[0]),
        Op::Select => select(b, ty, args[0], args[1], args[2]),
        Op::Offset => match (b.as_constant(args[0]), b.as_index(args[1])?) {
            (_, 0) => Some(args[0]),
            (Some(Constant::Address(symbol, start)), bytes) => {
                Some(b.constant(ty, Constant::Address(symbol, start.wrapping_add(bytes))))
            }
            _ => None,
        },
        Op::Float(FloatOp::Neg) => match b.definition(args[0]) {
            Some((Op::Float(FloatOp::Neg), inner)) => Some(inner[0]),
            _ => b.as_float(args[0]).map(|number| b.float(ty, -number)),
        },
        Op::Float(FloatOp::Div) => match (ty, b.as_float(args[0])?, b.as_float(args[1])?) {
            (Type::DOUBLE, x, y) => Some(x / y),
            (Type::Float(Precision::Single), x, y) => Some(f64::from(x as f32 / y as f32)),
            _ => None,
        }
        .filter(|quotient| quotient.is_normal())
        .map(|quotient| b.float(ty, quotient)),
        Op::Float(FloatOp::Mul) => {
            (0..2).filter(|side| b.ty(args[1 - side]) == ty).find_map(|side| match b.as_float(args[side])? {
                1.0 => Some(args[1 - side]),
                -1.0 => Some((-b.expr(args[1 - side])).value),
                _ => None,
            })
        }
        Op::Scale | Op::ScaleBoth => scale(b, op, ty, args[0], args[1]),
        Op::Lane(_) | Op::Join if args.iter().all(|&arg| b.as_float(arg) == Some(0.0)) => Some(b.linear_zero(ty)),
        Op::Lane(lane) => joined(b, args[0]).map(|lanes| lanes[lane as usize]),
        // Transposing lanes one at a time makes such sums.
        Op::Float(FloatOp::Add) if ty.is_packed() => {
            let sole =
                |(x, y)| [(x, y), (y, x)].into_iter().find(|&(_, other)| b.as_float(other) == Some(0.0)).map(|it| it.0);
            let lanes: Option<Vec<Value>> =
                joined(b, args[0])?.into_iter().zip(joined(b, args[1])?).map(sole).collect();
            Some(b.pure(Op::Join, ty, &lanes?))
        }
        Op::Pack if args.len() == 1 => Some(b.cast(Cast::Bits, ty, args[0])),
        Op::Unpack(from) => unpack(b, from, ty, args[0]),
        _ => None,
    }
}

fn joined(b: &Builder, value: Value) -> Option<Vec<Value>> {
    b.definition(value).filter(|(op, _)| *op == Op::Join).map(|(_, lanes)| lanes)
}

fn integer(b: &Builder, op: Op, int: IntOp, ty: Type, left: Value, right: Value) -> Option<Value> {
    use IntOp::*;
    if ty.bits() > 64 {
        return None;
    }
    let with = |new| if op == Op::Int(int) { Op::Int(new) } else { Op::NoWrap(new) };
    let number = match (int, b.as_int(left), b.as_int(right)) {
        (Add, Some(x), Some(y)) => x + y,
        (Sub, Some(x), Some(y)) => x - y,
        (Mul, Some(x), Some(y)) => x * y,
        (Div, Some(x), Some(y)) => x.checked_div(y)?,
        (Rem, Some(x), Some(y)) => x.checked_rem(y)?,
        (And, Some(x), Some(y)) => x & y,
        (Or, Some(x), Some(y)) => x | y,
        (Xor, Some(x), Some(y)) => x ^ y,
        (Add | Mul | And | Or | Xor, Some(_), None) => return Some(b.pure(op, ty, &[right, left])),
        (Add | Sub | Or | Xor | ShiftLeft | ShiftRight | UnsignedShiftRight, _, Some(0))
        | (Mul | Div | UnsignedDiv, _, Some(1))
        | (And, _, Some(-1)) => return Some(left),
        (Div, _, Some(-1)) => return Some(b.pure(Op::NoWrap(Sub), ty, &[b.zero(ty), left])),
        (Mul | And, _, Some(0)) | (Or, _, Some(-1)) => return Some(right),
        (Sub, _, Some(y)) if b.as_int(b.int(ty, -y)) == Some(-y) => {
            return Some(b.pure(with(Add), ty, &[left, b.int(ty, -y)]));
        }
        (ShiftLeft, _, Some(y)) if (0..i128::from(ty.bits()) - 1).contains(&y) => {
            return Some(b.pure(with(Mul), ty, &[left, b.int(ty, 1 << y)]));
        }
        (Xor, _, Some(-1)) => {
            return match b.definition(left)? {
                (Op::IntTest(test), inner) => Some(b.test(test.negated(), inner[0], inner[1])),
                (Op::Int(Xor), inner) if inner[1] == right => Some(inner[0]),
                _ => None,
            };
        }
        (Sub, Some(0), _)
            if let Some((inner, args)) = b.definition(right)
                && inner.integer() == Some(Sub)
                && args[0] == left =>
        {
            return Some(args[1]);
        }
        (Sub, ..) if left == right => 0,
        (And | Or, ..) => return blend(b, int, left, right).or_else(|| blend(b, int, right, left)),
        _ => return None,
    };
    Some(b.int(ty, number))
}

/// Vector code chooses between floats by masking their bits, which has a derivative only as a select.
fn blend(b: &Builder, int: IntOp, left: Value, right: Value) -> Option<Value> {
    let zero = b.zero(b.ty(left));
    if int == IntOp::And {
        return Some(b.select(mask_condition(b, left)?, right, zero));
    }
    match (b.definition(left)?, b.definition(right)?) {
        ((Op::Select, one), (Op::Select, other)) if one[2] == zero && other[2] == zero => {
            let is_opposite =
                matches!(b.definition(other[0]), Some((Op::Int(IntOp::Xor), it)) if it == [one[0], b.bool(true)]);
            is_opposite.then(|| b.select(one[0], one[1], other[1]))
        }
        _ => None,
    }
}

/// The condition, if `mask` is all ones where that holds and zero elsewhere.
fn mask_condition(b: &Builder, mask: Value) -> Option<Value> {
    match b.definition(mask)? {
        (Op::Cast(Cast::SignExtend), args) if b.ty(args[0]) == Type::BOOL => Some(args[0]),
        (Op::Cast(Cast::Bits) | Op::Unpack(_), args) => mask_condition(b, args[0]),
        (Op::Int(IntOp::Xor), args) if b.as_int(args[1]) == Some(-1) => {
            Some((!b.expr(mask_condition(b, args[0])?)).value)
        }
        _ => None,
    }
}

fn compare(b: &Builder, test: IntTest, left: Value, right: Value) -> Option<Value> {
    let widens = |value| matches!(b.definition(value), Some((Op::NoWrap(_) | Op::Cast(Cast::Narrow), _)));
    if b.ty(left).bits() < 64 && !test.unsigned && (widens(left) || widens(right)) {
        return Some(b.test(test, b.resize(Type::INDEX, left), b.resize(Type::INDEX, right)));
    }
    if left == right {
        return Some(b.bool(test.equal));
    }
    let (x, y) = (b.as_int(left)?, b.as_int(right)?);
    let less = if test.unsigned { (x as u128) < y as u128 } else { x < y };
    Some(b.bool(if x == y {
        test.equal
    } else if less {
        test.less
    } else {
        test.greater
    }))
}

fn convert(b: &Builder, cast: Cast, ty: Type, value: Value) -> Option<Value> {
    let from = b.ty(value);
    if from == ty {
        return Some(value);
    }
    match (cast, b.as_constant(value)) {
        (_, Some(Constant::Undefined)) => return Some(b.undefined(ty)),
        (Cast::Truncate | Cast::Narrow | Cast::SignExtend, Some(Constant::Int(number))) => {
            return Some(b.int(ty, number));
        }
        (Cast::ZeroExtend, Some(Constant::Int(number))) if from.bits() < 127 => {
            return Some(b.int(ty, number & ((1 << from.bits()) - 1)));
        }
        (Cast::FromSigned, Some(Constant::Int(number))) if number.abs() <= 256 => {
            return Some(b.float(ty, number as f64));
        }
        (Cast::Bits, Some(Constant::Int(0))) => return Some(b.zero(ty)),
        _ => {}
    }
    // Extensions move inwards, so that subscripts end up as polynomials in 64 bits.
    match (cast, b.definition(value)?) {
        (Cast::SignExtend, (op @ Op::NoWrap(IntOp::Add | IntOp::Sub | IntOp::Mul), args)) if ty == Type::INDEX => {
            Some(b.pure(op, ty, &[b.cast(cast, ty, args[0]), b.cast(cast, ty, args[1])]))
        }
        (Cast::SignExtend, (Op::Cast(Cast::Narrow | Cast::SignExtend), args)) => Some(b.resize(ty, args[0])),
        (Cast::Truncate | Cast::Narrow, (Op::Cast(Cast::SignExtend | Cast::ZeroExtend), args))
            if b.ty(args[0]) == ty =>
        {
            Some(args[0])
        }
        (Cast::Bits, (Op::Cast(Cast::Bits), args)) => Some(b.cast(Cast::Bits, ty, args[0])),
        _ => None,
    }
}

fn select(b: &Builder, ty: Type, condition: Value, if_true: Value, if_false: Value) -> Option<Value> {
    if let Some(truth) = b.as_int(condition) {
        return Some(if truth != 0 { if_true } else { if_false });
    }
    if if_true == if_false || b.is_undefined(if_false) {
        return Some(if_true);
    }
    if b.is_undefined(if_true) {
        return Some(if_false);
    }
    match (ty, b.as_int(if_true)?, b.as_int(if_false)?) {
        (Type::BOOL, 0, _) => Some((!b.expr(condition)).value),
        (Type::BOOL, ..) => Some(condition),
        _ => None,
    }
}

fn scale(b: &Builder, op: Op, ty: Type, partial: Value, tangent: Value) -> Option<Value> {
    let is_ordinary = |value| b.as_float(value).is_some_and(|number| number.is_finite() && number != 0.0);
    let is_finite = matches!(b.definition(partial), Some((Op::Cast(Cast::FromSigned | Cast::FromUnsigned), _)));
    if b.as_float(partial) == Some(0.0) || b.as_float(tangent) == Some(0.0) {
        Some(b.zero(ty))
    } else if is_ordinary(partial) || is_ordinary(tangent) || (is_finite && op == Op::Scale) {
        Some(b.pure(Op::Float(FloatOp::Mul), ty, &[partial, tangent]))
    } else {
        None
    }
}

/// A float whose halves were taken apart and moved together, as by a shuffle of integers.
fn rejoin(b: &Builder, from: u32, ty: Type, parts: &[Value]) -> Option<Value> {
    let half = Some(ty.bits() / 2)
        .filter(|&half| from.is_multiple_of(half) && parts.iter().all(|&it| b.ty(it).bits() == half))?;
    let [low, high] = [0, 1].map(|at| b.definition(*parts.get((from / half) as usize + at)?));
    match (low?, high?) {
        ((Op::Unpack(0), whole), (Op::Unpack(start), other)) if whole == other && start == half => {
            Some(b.pure(Op::Unpack(0), ty, &whole))
        }
        _ => None,
    }
}

/// Follows a range of bits back through the integer operations that only move bits, to the scalar they came from.
fn unpack(b: &Builder, from: u32, ty: Type, value: Value) -> Option<Value> {
    let (end, width) = (from + ty.bits(), b.ty(value).bits());
    let again = |from, value| Some(b.pure(Op::Unpack(from), ty, &[value]));
    if b.is_undefined(value) {
        return Some(b.undefined(ty));
    }
    if let Some(number) = b.as_int(value).filter(|_| from < 128) {
        return Some(b.cast(Cast::Bits, ty, b.int(Type::Int(ty.bits()), number >> from)));
    }
    if from == 0 && end == width && !(ty.is_float() && b.ty(value).is_int()) {
        return Some(b.cast(Cast::Bits, ty, value));
    }
    let (op, args) = b.definition(value)?;
    let constant = args.get(1).and_then(|&arg| b.as_int(arg));
    let shift = constant.and_then(|number| u32::try_from(number).ok());
    let is_zero = |part: Value| b.as_constant(part).is_some_and(|constant| constant == Constant::Float(0));
    match op {
        Op::Alias | Op::Cast(Cast::Bits | Cast::Truncate | Cast::Narrow) => again(from, args[0]),
        Op::Cast(Cast::ZeroExtend) if from >= b.ty(args[0]).bits() => Some(b.zero(ty)),
        Op::Cast(Cast::ZeroExtend | Cast::SignExtend) if end <= b.ty(args[0]).bits() => again(from, args[0]),
        Op::Unpack(start) => again(start + from, args[0]),
        Op::Pack => {
            // Each part that is covered, as the value that it was cut from and where that would start.
            let mut next = 0;
            let sources = args.iter().filter_map(|&part| {
                let range = next..next + b.ty(part).bits();
                next = range.end;
                let (cut, whole) = match b.definition(part) {
                    Some((Op::Unpack(cut), inner)) => (cut, inner[0]),
                    _ => (0, part),
                };
                (range.start < end && from < range.end).then_some((whole, (from + cut).checked_sub(range.start)))
            });
            match &sources.collect::<Vec<_>>()[..] {
                [first @ (whole, Some(start)), others @ ..] if others.iter().all(|it| it == first) => {
                    again(*start, *whole)
                }
                _ => None,
            }
            .or_else(|| rejoin(b, from, ty, &args))
        }
        _ if !ty.is_float() => None,
        Op::Select if b.ty(value).is_int() => Some(b.select(args[0], again(from, args[1])?, again(from, args[2])?)),
        _ => match op.integer()? {
            IntOp::UnsignedShiftRight | IntOp::ShiftRight if end + shift? <= width => again(from + shift?, args[0]),
            int @ (IntOp::Mul | IntOp::ShiftLeft) => {
                let is_power = |factor: &i128| factor.count_ones() == 1;
                let shift = if int == IntOp::Mul { constant.filter(is_power)?.trailing_zeros() } else { shift? };
                if end <= shift { Some(b.zero(ty)) } else { again(from.checked_sub(shift)?, args[0]) }
            }
            IntOp::Or if constant.is_none() && width > ty.bits() => {
                let parts = [again(from, args[0])?, again(from, args[1])?];
                (0..2).find(|&side| is_zero(parts[side])).map(|side| parts[1 - side])
            }
            IntOp::Or if constant.is_none() && ty == Type::DOUBLE => {
                let halves = [0, 32].map(|at| b.pure(Op::Unpack(at), Type::Float(Precision::Single), &[value]));
                rejoin(b, 0, ty, &halves)
            }
            int if ty.bits() <= 64 && from < 128 => {
                let (sign, number) = (1i128 << (ty.bits() - 1), || b.expr(again(from, args[0]).expect("some")));
                let mask = (constant? >> from) & (2 * sign - 1);
                match int {
                    IntOp::And if mask == 0 => Some(b.zero(ty)),
                    IntOp::And if mask == 2 * sign - 1 => Some(number().value),
                    IntOp::And if mask == sign - 1 => Some(number().math("fabs", &[]).value),
                    IntOp::Or | IntOp::Xor if mask == 0 => Some(number().value),
                    IntOp::Or if mask == sign => Some((-number().math("fabs", &[])).value),
                    IntOp::Xor if mask == sign => Some((-number()).value),
                    _ => None,
                }
            }
            _ => None,
        },
    }
}
