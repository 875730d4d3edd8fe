//! Keeps stack frames small. Inlining adds up the arrays of callees that the primal never has at once, and shadows
//! double them.

use super::Tenure;
use crate::ir::*;

/// What a function may keep of its blocks of fixed size. The smallest come first.
const MOST_BYTES: i64 = 1 << 14;
/// A block of up to this size always stays, as LLVM may keep it in registers.
const SMALL: i64 = 256;

/// Moves the rest to the arena, or to the heap in a function that may be called many times with one arena.
pub fn limit_frames(program: &mut Program, tenure: Tenure) {
    let b = Builder::new(&program.values);
    for (func, function) in &mut program.functions {
        let size = |stmt: &Stmt| stmt.args.first().and_then(|&bytes| b.as_index(bytes));
        let halts = function.body.halts();
        let blocks = function.body.body.iter_mut().filter(|stmt| stmt.op == Op::Allocate(Storage::Stack));
        let mut blocks: Vec<(i64, &mut Stmt)> = blocks.filter_map(|stmt| Some((size(stmt)?, stmt))).collect();
        blocks.sort_by_key(|&(bytes, _)| bytes);
        let (mut total, mut frees) = (0, Vec::new());
        for (bytes, stmt) in blocks.into_iter().filter(|&(bytes, _)| bytes > SMALL) {
            total += bytes;
            if total > MOST_BYTES && func == Program::ROOT && tenure != Tenure::Borrow {
                stmt.op = Op::Allocate(Storage::Arena);
            } else if total > MOST_BYTES && !halts {
                stmt.op = Op::Allocate(Storage::Heap(Heap::Malloc));
                frees.push(b.stmt(Op::Free(Heap::Malloc), &stmt.results, &[]));
            }
        }
        function.body.body.extend(frees);
    }
}
