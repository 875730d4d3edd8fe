//! Checks that every value is defined once and used only where it is visible, and that the types of branches, loops
//! and calls line up. The types of other operations are left to LLVM's verifier, which sees every lowered function.

use super::*;

pub fn verify(program: &Program) -> Result<(), String> {
    program.functions.values().try_for_each(|function| {
        let mut checker = Checker { program, visible: Set::default() };
        checker.region(&function.body).map_err(|problem| format!("{problem} in {}", function.name))
    })
}

struct Checker<'a> {
    program: &'a Program,
    visible: Set<Value>,
}

impl Checker<'_> {
    fn define(&mut self, values: &[Value]) -> Result<(), String> {
        values
            .iter()
            .find(|&&value| !self.visible.insert(value))
            .map_or(Ok(()), |value| Err(format!("{value} redefined")))
    }

    fn uses(&self, values: &[Value]) -> Result<(), String> {
        let is_hidden = |value: &&Value| !self.visible.contains(value) && !self.program.values.is_constant(**value);
        values.iter().find(is_hidden).map_or(Ok(()), |value| Err(format!("{value} is not visible")))
    }

    fn same_types(&self, op: Op, left: &[Value], right: &[Value]) -> Result<(), String> {
        let ty = |&value: &Value| self.program.values.ty(value);
        left.iter().map(ty).eq(right.iter().map(ty)).then_some(()).ok_or_else(|| format!("{op:?} mixes types"))
    }

    fn region(&mut self, region: &Region) -> Result<(), String> {
        self.define(&region.params)?;
        for stmt in &region.body {
            self.uses(&stmt.args)?;
            stmt.regions.iter().try_for_each(|inner| self.region(inner))?;
            self.signature(stmt)?;
            self.define(&stmt.results)?;
        }
        self.uses(&region.yields)?;
        for value in region.params.iter().chain(region.body.iter().flat_map(|stmt| &stmt.results)) {
            self.visible.remove(value);
        }
        Ok(())
    }

    fn signature(&self, stmt: &Stmt) -> Result<(), String> {
        match stmt.op {
            Op::If => stmt.regions.iter().try_for_each(|inner| self.same_types(stmt.op, &inner.yields, &stmt.results)),
            Op::For | Op::While => {
                self.same_types(stmt.op, &stmt.args, &stmt.regions[0].params)?;
                self.same_types(stmt.op, &stmt.args, &stmt.results)?;
                self.same_types(stmt.op, &stmt.args[1..], &stmt.regions[0].yields[1..])
            }
            Op::Call(callee) => {
                let body = &self.program.functions[callee].body;
                self.same_types(stmt.op, &stmt.args, &body.params)?;
                self.same_types(stmt.op, &stmt.results, &body.yields)
            }
            _ => Ok(()),
        }
    }
}
