//! What an inactive procedure stores is constant, so the derivative of what was there must go.

use crate::ir::*;

/// Cuts the derivative of each float that is stored. Block copies must have become loads and stores.
pub fn detach_stores(program: &mut Program) {
    for function in program.functions.values_mut().filter(|it| it.is_inactive) {
        let mut detach = |b: &Builder, mut stmt: Stmt| {
            if stmt.op == Op::Store {
                stmt.args[1] = b.detach(stmt.args[1]);
            }
            b.push(stmt);
        };
        function.body =
            Builder::new(&program.values).rewrite(Nest::Branch, std::mem::take(&mut function.body), &mut detach);
    }
}
