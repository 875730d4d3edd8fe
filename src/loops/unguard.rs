//! Takes the tests for zero out of scalar code.
//!
//! In a vector loop the test of each product is a cheap mask, but in scalar code it costs more than the product. There,
//! plain products are tried first. Only where zero meets infinity do they differ, and that leaves a NaN, so one test of
//! the results says whether the guarded products must be computed after all.

use super::dependence::{streams, will_vectorise};
use super::retry;
use crate::ir::*;

/// Fewer guarded products than this are not worth a branch.
const FEWEST_PRODUCTS: usize = 4;

pub fn unguard(b: &Builder, nest: Nest, region: Region) -> Region {
    let mut last_uses = Map::<Value, usize>::default();
    for (index, stmt) in region.body.iter().enumerate() {
        stmt.each_use(&mut |value| _ = last_uses.insert(value, index));
    }
    last_uses.extend(region.yields.iter().map(|&value| (value, usize::MAX)));
    b.region(nest, region.params, || {
        let (mut run, count) = (Run::default(), region.body.len());
        for (index, mut stmt) in region.body.into_iter().enumerate() {
            if !run.admits(b, &stmt) {
                std::mem::take(&mut run).emit(b, |value| last_uses.get(&value).is_some_and(|&at| at >= index));
            }
            if run.admits(b, &stmt) {
                run.add(stmt);
                continue;
            }
            if let Some(stored) = retry::products_stored(b, &stmt) {
                retry::try_plain(b, stmt, &stored);
                continue;
            }
            if !will_vectorise(b, &stmt) || writes_across(b, &stmt) {
                stmt.regions = stmt.regions.into_iter().map(|inner| unguard(b, Nest::of(stmt.op), inner)).collect();
            }
            b.push(stmt);
        }
        run.emit(b, |value| last_uses.get(&value).is_some_and(|&at| at >= count));
        region.yields
    })
}

/// Whether a loop writes in steps of unknown size, as along the row of a matrix. Contiguous ones have their own version.
fn writes_across(values: &Values, stmt: &Stmt) -> bool {
    streams(values, stmt).into_iter().flatten().flatten().any(|it| it.op != Op::Load && it.step.is_none())
}

/// Straight-line code that can be put in two parts: all the guarded products first, and all the writes last.
#[derive(Default)]
struct Run {
    /// Each statement, and whether it is in the last part.
    stmts: Vec<(Stmt, bool)>,
    /// The guarded products, and what the first part computes from them.
    affected: Set<Value>,
    /// What the last part computes.
    late: Set<Value>,
    written: Set<Place>,
}

pub fn is_guarded(op: Op) -> bool {
    matches!(op, Op::Scale | Op::ScaleBoth)
}

impl Run {
    fn is_affected(&self, stmt: &Stmt) -> bool {
        is_guarded(stmt.op) || stmt.op.is_pure() && stmt.args.iter().any(|arg| self.affected.contains(arg))
    }

    fn is_late(&self, stmt: &Stmt) -> bool {
        // These pass a NaN on, or drop it together with the value that it stands for.
        let shows_nan = matches!(stmt.op, Op::Float(_) | Op::Select | Op::Cast(Cast::Round) | Op::Alias);
        stmt.op.writes()
            || stmt.args.iter().any(|arg| self.late.contains(arg))
            || stmt.place().is_some_and(|place| self.written.contains(&place))
            || self.is_affected(stmt) && !is_guarded(stmt.op) && !shows_nan
    }

    fn admits(&self, values: &Values, stmt: &Stmt) -> bool {
        match stmt.op {
            _ if stmt.results.iter().any(|&result| values.ty(result).is_packed()) => false,
            Op::Load | Op::Store | Op::Accumulate => stmt.place().is_some(),
            op => op.is_pure() && !(is_guarded(op) && self.is_late(stmt)),
        }
    }

    fn add(&mut self, stmt: Stmt) {
        let is_late = self.is_late(&stmt);
        self.written.extend(stmt.place().filter(|_| stmt.op.writes()));
        if is_late {
            self.late.extend(&stmt.results);
        } else if self.is_affected(&stmt) {
            self.affected.insert(stmt.results[0]);
        }
        self.stmts.push((stmt, is_late));
    }

    fn emit(self, b: &Builder, is_used_later: impl Fn(Value) -> bool) {
        let part = |is_late: bool| self.stmts.iter().filter(move |it| it.1 == is_late).map(|it| &it.0);
        let guarded: Vec<Stmt> = part(false).filter(|stmt| self.is_affected(stmt)).cloned().collect();
        let passed: Set<Value> = part(true).flat_map(|stmt| &stmt.args).copied().collect();
        let is_result = |&value: &Value| is_used_later(value) || passed.contains(&value);
        let results: Vec<Value> = guarded.iter().map(|stmt| stmt.results[0]).filter(is_result).collect();
        if guarded.iter().filter(|stmt| is_guarded(stmt.op)).count() < FEWEST_PRODUCTS.max(results.len() + 1) {
            return self.stmts.into_iter().for_each(|(stmt, _)| b.push(stmt));
        }
        let mut plain = Map::<Value, Value>::default();
        for stmt in part(false) {
            match self.is_affected(stmt) {
                true => repeat(b, stmt, &mut plain, |args| args),
                false => b.push(stmt.clone()),
            }
        }
        b.fast.set(FastMath::DERIVATIVE);
        let tried: Vec<Value> = results.iter().map(|result| plain[result]).collect();
        let total =
            tried.iter().map(|&value| b.expr(value).cast(Cast::Round, b.ty(tried[0]))).reduce(|sum, it| sum + it);
        let has_nan = total.map_or(b.bool(false), |total| total.differs(total).value);
        let chosen = b.either(has_nan, || fallback(b, &guarded, &results), || tried.clone());
        b.alias_all(&results, chosen);
        part(true).for_each(|stmt| b.push(stmt.clone()));
    }
}

/// Emits a pure statement again. If it is a guarded product, it becomes a plain one of `factors`.
fn repeat(b: &Builder, stmt: &Stmt, renamed: &mut Map<Value, Value>, factors: impl FnOnce(Vec<Value>) -> Vec<Value>) {
    let args: Vec<Value> = stmt.args.iter().map(|arg| *renamed.get(arg).unwrap_or(arg)).collect();
    b.imitate(stmt);
    let (op, args) = if is_guarded(stmt.op) { (Op::Float(FloatOp::Mul), factors(args)) } else { (stmt.op, args) };
    renamed.insert(stmt.results[0], b.pure(op, b.ty(stmt.results[0]), &args));
}

/// Guards the factors rather than the products. LLVM would share those with the plain code, and then fuse none there.
fn fallback(b: &Builder, guarded: &[Stmt], results: &[Value]) -> Vec<Value> {
    let (mut renamed, unless_zero) =
        (Map::default(), |value, other| b.expr(value).only_if(b.expr(other).differs(0.0), 0.0));
    for stmt in guarded {
        repeat(b, stmt, &mut renamed, |args| {
            let tangent = if stmt.op == Op::ScaleBoth { unless_zero(args[1], args[0]).value } else { args[1] };
            vec![unless_zero(args[0], args[1]).value, tangent]
        });
    }
    results.iter().map(|result| renamed[result]).collect()
}
