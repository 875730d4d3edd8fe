//! Linearizes opaque instructions: each runs as it is, gives way to the user's rule, or stops the program.

use super::linearize::{Extras, Kind, Linearizer};
use crate::analysis::activity::Shadowing;
use crate::error::Problem;
use crate::ir::*;

impl Linearizer<'_> {
    pub(super) fn opaque(&mut self, stmt: Stmt, external: External) {
        let (b, facts) = (self.b, self.facts);
        let has_shadow = || stmt.args.iter().chain(&stmt.results).any(|&pointer| facts.shadowing(pointer).is_some());
        let applies =
            |rule: &&Rule| if rule.is_allocator { has_shadow() } else { facts.activity.passes_through(external) };
        if let Some(rule) = facts.rules.get(&external).filter(applies) {
            if let Err(problem) = self.rule(&stmt, external, rule) {
                self.faults.push(problem.at(stmt.origin));
            }
        } else if facts.activity.stops(external) {
            let message = format!("ferrozyme: {}.\n", facts.externals[external].problem());
            b.stop(message.replace('%', "%%").leak(), &[]);
            stmt.results.iter().for_each(|&result| b.alias(result, b.zero(b.ty(result))));
        } else {
            b.push(stmt);
        }
    }

    fn rule(&mut self, stmt: &Stmt, external: External, rule: &Rule) -> Result<(), Problem> {
        let b = self.b;
        if self.facts.width > 1 {
            return Err(Problem::Construct("a custom rule under enzyme_width".into()));
        }
        let mut args = stmt.args.clone();
        for (index, &arg) in stmt.args.iter().enumerate() {
            args.push(match b.ty(arg) {
                Type::Float(_) | Type::Lanes(..) => self.tangent(arg),
                Type::Int(_) => arg,
                Type::Ptr if rule.is_allocator => self.shadow(arg),
                Type::Ptr => {
                    self.shadow_for_rule(arg, rule.extents[index]).ok_or(Problem::RuleNeedsShadow(index + 1))?
                }
            });
        }
        let kind = |(index, &result): (usize, &Value)| match b.ty(result) {
            Type::Float(_) | Type::Lanes(..) => Some((index, Kind::Tangent)),
            Type::Ptr => Some((index, Kind::Shadow)),
            Type::Int(_) => None,
        };
        let extras: Extras = stmt.results.iter().enumerate().filter_map(kind).collect();
        let mut results = self.receive(&stmt.results, &extras);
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
            Some(Shadowing::Direct) => Some(shadow),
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
