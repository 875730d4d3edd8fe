//! The tangents of pure operations.

use crate::error::Problem;
use crate::ir::*;

/// The float type that holds the tangent of a value: its own, or that of the float whose bits an integer carries.
pub fn tangent_type(ty: Type) -> Type {
    match ty {
        Type::Int(16) => Type::Float(Precision::Half),
        Type::Int(32) => Type::Float(Precision::Single),
        Type::Float(_) => ty,
        _ => Type::DOUBLE,
    }
}

/// Emits the tangent of a pure statement from those of its operands, where `None` is zero.
///
/// `is_steep` says that the program can have infinite derivatives at finite values, which a zero factor must stop.
pub fn tangent(b: &Builder, stmt: &Stmt, tangents: &[Option<Value>], is_steep: bool) -> Result<Option<Value>, Problem> {
    let args: Vec<Expr> = stmt.args.iter().map(|&arg| b.expr(arg)).collect();
    let result = b.expr(stmt.results[0]);
    let model = tangents.iter().flatten().next().map_or(Type::DOUBLE, |&tangent| b.ty(tangent));
    let scalar = tangent_type(result.ty());
    let ty = scalar.as_wide_as(model);
    let or_zero = |index: usize| tangents[index].unwrap_or(b.linear_zero(ty));
    let product = if is_steep { Op::ScaleBoth } else { Op::Scale };
    b.fast.set(FastMath::CONTRACT);
    let (op, partials) = match stmt.op {
        Op::Select => return Ok(Some(b.select(stmt.args[0], or_zero(1), or_zero(2)))),
        Op::Graft => return Ok(tangents[1]),
        Op::Cast(Cast::Round) => return Ok(tangents[0].map(|tangent| b.cast(Cast::Round, ty, tangent))),
        Op::Alias | Op::Cast(Cast::Bits) | Op::Unpack(0)
            if tangent_type(args[0].ty()) == scalar
                && args[0].ty().bits() == scalar.bits()
                && result.ty().bits() == scalar.bits() =>
        {
            return Ok(tangents[0]);
        }
        Op::Float(FloatOp::Add) => (product, vec![result.like(1.0), result.like(1.0)]),
        Op::Float(FloatOp::Sub) => (product, vec![result.like(1.0), result.like(-1.0)]),
        Op::Float(FloatOp::Neg) => (product, vec![result.like(-1.0)]),
        Op::Float(FloatOp::Mul) if stmt.args[0] == stmt.args[1] => (product, vec![args[0] + args[0]]),
        Op::Float(FloatOp::Mul) => (product, vec![args[1], args[0]]),
        // These can turn an overflow back into a finite number, so a zero partial may meet an infinite tangent.
        Op::Scale | Op::ScaleBoth => (Op::ScaleBoth, vec![args[1], args[0]]),
        Op::Float(FloatOp::Div) => (Op::ScaleBoth, vec![1.0 / args[1], -result * (1.0 / args[1])]),
        Op::Math(math) => (Op::ScaleBoth, math.partials(&args, result)),
        _ => return Err(Problem::BitTrick),
    };
    b.fast.set(FastMath::DERIVATIVE);
    let terms = partials.iter().zip(tangents).filter_map(|(partial, tangent)| scale(b, op, partial.value, (*tangent)?));
    Ok(terms.reduce(|sum, term| (b.expr(sum) + term).value))
}

/// `partial * tangent`. A partial that selects a constant selects a product instead, which needs no test for zero.
fn scale(b: &Builder, op: Op, partial: Value, tangent: Value) -> Option<Value> {
    let ty = b.ty(tangent);
    let product = match b.definition(partial) {
        Some((Op::Select, args)) if b.is_constant(args[1]) || b.is_constant(args[2]) => {
            let side = |index: usize| scale(b, Op::Scale, args[index], tangent).unwrap_or(b.linear_zero(ty));
            b.select(args[0], side(1), side(2))
        }
        _ => b.pure(op, ty, &[partial, tangent]),
    };
    (!b.is_constant(product)).then_some(product)
}
