//! Linearizes opaque instructions: each runs as it is, gives way to the user's rule, or stops the program.

use super::linearize::{Kind, Linearizer};
use crate::analysis::activity::Shadowing;
use crate::error::Problem;
use crate::ir::*;
use crate::library::KnownEffects;

impl Linearizer<'_> {
    pub(super) fn opaque(&mut self, stmt: Stmt, external: External) {
        let (b, facts) = (self.b, self.facts);
        let rule = facts.rules.get(&external);
        if let Some(variant) = facts.externals[external].blas() {
            self.blas(&stmt, variant);
        } else if let Some(rule) = rule.filter(|rule| rule.is_allocator) {
            self.allocator(stmt, external, rule);
        } else if let Some(rule) = rule.filter(|_| facts.activity.passes_through(external)) {
            let outcome = if facts.width > 1 {
                Err(Problem::RuleInLanes)
            } else {
                self.rule(&stmt, &stmt.results, external, rule)
            };
            self.faults.extend(outcome.err().map(|problem| problem.at(stmt.origin)));
        } else if facts.activity.stops(external) {
            let message = format!("ferrozyme: {}.\n", facts.externals[external].problem(facts.scope));
            b.stop(message.replace('%', "%%").leak(), &[]);
            stmt.results.iter().for_each(|&result| b.alias(result, b.zero(b.ty(result))));
        } else {
            for &operand in &facts.externals[external].repoints {
                self.each(Kind::Shadow, |it| it.forget_pointer(&stmt, stmt.args[operand]));
            }
            b.push(stmt);
        }
    }

    /// The call stays, and the rule repeats it for the shadow of each lane.
    fn allocator(&mut self, stmt: Stmt, external: External, rule: &Rule) {
        self.b.push(stmt.clone());
        if stmt.args.iter().chain(&stmt.results).any(|&pointer| self.facts.shadowing(pointer).is_some()) {
            self.each(Kind::Shadow, |it| {
                let unused = it.b.all_like(&stmt.results);
                it.rule(&stmt, &unused, external, rule).expect("an allocator needs no scratch memory");
            });
        }
    }

    /// Emits the rule for the current lane. It defines `values` and the companions of the results of `stmt`.
    fn rule(&mut self, stmt: &Stmt, values: &[Value], external: External, rule: &Rule) -> Result<(), Problem> {
        let b = self.b;
        // The last operand of an indirect call is its target.
        let operands = &stmt.args[..rule.extents.len()];
        let mut args = operands.to_vec();
        for (index, &arg) in operands.iter().enumerate() {
            args.push(match b.ty(arg) {
                Type::Float(_) | Type::Lanes(..) => self.tangent(arg),
                Type::Int(_) => arg,
                Type::Ptr if rule.is_allocator => self.shadow(arg),
                Type::Ptr => {
                    self.shadow_for_rule(arg, rule.extents[index]).ok_or(Problem::RuleNeedsShadow(index + 1))?
                }
            });
        }
        let mut results = values.to_vec();
        for &result in stmt.results.iter().filter(|&&result| !b.ty(result).is_int()) {
            let kind = if b.ty(result).is_float() { Kind::Tangent } else { Kind::Shadow };
            results.push(self.new_companion(result, kind));
        }
        results.extend(rule.tape.iter().map(|&ty| b.fresh(ty)));
        b.push(match rule.second {
            Some(_) => Stmt { op: Op::Rule(external), args, results, ..stmt.clone() },
            None => Stmt { op: Op::Invoke(rule.first), args, results, places: None, ..stmt.clone() },
        });
        Ok(())
    }

    /// The rule does not test for constant memory, so that gets zeroed scratch memory as its shadow.
    fn shadow_for_rule(&mut self, pointer: Value, extent: Option<i64>) -> Option<Value> {
        let (b, shadow) = (self.b, self.shadow(pointer));
        match self.facts.shadowing(pointer) {
            Some(Shadowing::Direct | Shadowing::Lazy) => Some(shadow),
            _ if b.as_int(pointer).is_some() || extent == Some(0) => Some(shadow),
            Some(Shadowing::Sparse) => None,
            _ => {
                let bytes = b.index(extent?);
                let scratch = b.at_level(0, || b.allocate(Storage::Stack, bytes));
                self.shadows.insert(scratch);
                b.push(b.stmt(Op::Fill, &[scratch, b.zero(Type::BYTE), bytes], &[]).quiet());
                Some(b.expr(shadow).only_if(b.expr(shadow).differs(pointer), scratch).value)
            }
        }
    }
}
