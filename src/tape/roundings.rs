//! Fixes how the primal's arithmetic in a step is rounded. LLVM would fuse other products in each copy of the step, and
//! then a step that runs again could take another branch.

use super::survey::{Site, Survey};
use crate::ir::*;

/// The products that are fused into the one sum that uses each.
pub struct Roundings(Map<Value, [Value; 2]>);

impl Roundings {
    pub fn of(values: &Values, survey: &Survey, step: &[&Site]) -> Self {
        let mut uses = Map::<Value, usize>::default();
        for stmt in step.iter().map(|site| site.stmt).filter(|it| !it.regions.is_empty() || !it.is_linear(values)) {
            let yields = stmt.regions.iter().flat_map(|region| &region.yields);
            stmt.args.iter().chain(yields).for_each(|&value| *uses.entry(value).or_default() += 1);
        }
        let source = |value: &Value| survey.definitions.get(value).map(|it| it.position.map(|at| survey.site(at)));
        let fusion = |sum: &&Site| {
            let is_sum = matches!(sum.stmt.op, Op::Float(FloatOp::Add | FloatOp::Sub)) && !sum.stmt.is_linear(values);
            // A sum that a loop carries waits less for a plain addition.
            let is_carried = sum.stmt.args.iter().any(|arg| matches!(source(arg), Some(None)));
            (is_sum && !is_carried && sum.stmt.fast.may_contract()).then_some(())?;
            sum.stmt.args.iter().find_map(|arg| {
                let Site { stmt, parent, .. } = source(arg)??;
                let is_product = stmt.op == Op::Float(FloatOp::Mul) && stmt.fast.may_contract();
                (is_product && uses[arg] == 1 && *parent == sum.parent).then(|| (*arg, [stmt.args[0], stmt.args[1]]))
            })
        };
        Roundings(step.iter().filter_map(fusion).collect())
    }

    pub fn push(&self, b: &Builder, mut stmt: Stmt) {
        b.fast.set(FastMath::default());
        if let Op::Float(op @ (FloatOp::Add | FloatOp::Sub)) = stmt.op
            && let Some((side, &[x, y])) = (0..2).find_map(|side| Some((side, self.0.get(&stmt.args[side])?)))
        {
            let signed = |value, at| if op == FloatOp::Sub && side == at { (-b.expr(value)).value } else { value };
            (stmt.op, stmt.args) = (Op::Float(FloatOp::MulAdd), vec![signed(x, 1), y, signed(stmt.args[1 - side], 0)]);
        }
        b.push(Stmt { fast: FastMath::default(), ..stmt });
    }
}
