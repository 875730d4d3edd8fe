//! Finds the items of Fortran's unformatted reads and writes, as out-of-core codes keep active data in a scratch file.

use indexmap::IndexSet;

use crate::ir::*;

/// One item of a statement.
pub struct Transfer<'a> {
    pub call: &'a Stmt,
    /// The same for statements that name their unit by the same number or variable.
    pub unit: usize,
    pub is_read: bool,
}

pub fn transfers(program: &Program) -> Vec<Transfer<'_>> {
    let (mut sources, mut units, mut statements) = (Map::default(), IndexSet::new(), Map::default());
    let mut found = Vec::new();
    program.walk(|_, stmt| match stmt.op {
        Op::Load if program.values.ty(stmt.results[0]) == Type::I32 => {
            _ = sources.insert(stmt.results[0], stmt.args[0])
        }
        Op::Opaque(external) if let Callee::Named { symbol, .. } = &program.externals[external].callee => {
            match symbol.strip_prefix("_FortranAio") {
                Some("BeginUnformattedInput" | "BeginUnformattedOutput") => {
                    let unit = units.insert_full(*sources.get(&stmt.args[0]).unwrap_or(&stmt.args[0])).0;
                    statements.insert(stmt.results[0], unit);
                }
                Some(name @ ("InputDescriptor" | "OutputDescriptor"))
                    if let Some(&unit) = statements.get(&stmt.args[0]) =>
                {
                    found.push(Transfer { call: stmt, unit, is_read: name == "InputDescriptor" });
                }
                _ => {}
            }
        }
        _ => {}
    });
    found
}
