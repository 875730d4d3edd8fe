//! The IR as text, for `-enzyme-print` and for reports of our own bugs.

use std::fmt::{Display, Formatter, Result};

use super::*;

impl Display for Program {
    fn fmt(&self, out: &mut Formatter) -> Result {
        for (func, function) in &self.functions {
            write!(out, "{func} {} ", function.name)?;
            self.region(out, &function.body, 0)?;
            writeln!(out)?;
        }
        Ok(())
    }
}

impl Program {
    fn list(&self, values: &[Value]) -> String {
        let name = |&value: &Value| match self.values.as_constant(value) {
            Some(Constant::Int(number)) => number.to_string(),
            Some(Constant::Float(bits)) => format!("{:?}", f64::from_bits(bits)),
            Some(Constant::Address(symbol, offset)) => format!("@{}+{offset}", self.symbols[symbol].name),
            Some(other) => format!("{other:?}"),
            None if self.values.is_linear(value) => format!("d{value}"),
            None => value.to_string(),
        };
        values.iter().map(name).collect::<Vec<_>>().join(", ")
    }

    fn region(&self, out: &mut Formatter, region: &Region, depth: usize) -> Result {
        let indent = "  ".repeat(depth);
        writeln!(out, "({}) {{", self.list(&region.params))?;
        for stmt in &region.body {
            write!(out, "{indent}  ")?;
            if !stmt.results.is_empty() {
                write!(out, "{} = ", self.list(&stmt.results))?;
            }
            match stmt.op {
                Op::Opaque(external) => write!(out, "{:?}", self.externals[external].callee)?,
                op => write!(out, "{op:?}")?,
            }
            write!(out, " {} ", self.list(&stmt.args))?;
            if let Some(places) = &stmt.places {
                write!(out, "{places:?}")?;
            }
            stmt.regions.iter().try_for_each(|inner| self.region(out, inner, depth + 1))?;
            writeln!(out)?;
        }
        write!(out, "{indent}  yield {}\n{indent}}} ", self.list(&region.yields))
    }
}
