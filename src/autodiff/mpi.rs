//! Linearizes the calls of MPI: their parts are described, the call runs, and a linear map moves the derivatives.

use super::linearize::{Kind, Linearizer};
use crate::analysis::activity::Shadowing;
use crate::error::Problem;
use crate::ir::*;
use crate::library::mpi::{Call, Cargo, Step, Usage};

impl Linearizer<'_> {
    pub(super) fn mpi(&mut self, stmt: Stmt, call: &'static Call) {
        let (b, is_forward) = (self.b, self.facts.is_forward);
        let has_floats = Usage::Served(call).cargo(b, &stmt.args) == Cargo::Floats;
        let has_parts = has_floats && !call.buffers().is_empty();
        if self.facts.is_nested {
            self.faults.extend(has_parts.then(|| Problem::MpiNested.at(stmt.origin)));
            return b.push(stmt);
        }
        let mut lists = Vec::new();
        if has_parts {
            self.each(Kind::Shadow, |it| {
                let shadows = call.buffers().into_iter().flat_map(|buffer| it.whereabouts(stmt.args[buffer.pointer]));
                let (args, list): (Vec<Value>, _) =
                    (stmt.args.iter().copied().chain(shadows).collect(), b.fresh(Type::Ptr));
                b.push(b.stmt(Step::Describe(call).op(), &args, &[list]).quiet());
                lists.push(list);
            });
        }
        let (op, received) = (Step::Run { call, is_forward }.op(), b.fresh(Type::Ptr));
        let args = stmt.args.iter().copied().chain([lists.first().copied().unwrap_or(b.zero(Type::Ptr))]).collect();
        b.push(Stmt { op, args, results: vec![stmt.results[0], received], ..stmt });
        if call.kind.completes() {
            lists = Vec::from_iter(has_floats.then_some(received));
        }
        for (map, list) in call.kind.map().into_iter().cycle().zip(lists) {
            map.emit(b, &[list], &[], &[]);
            b.push(b.stmt(Step::Dispose { is_forward }.op(), &[list], &[]).quiet());
        }
    }

    /// The shadow of a buffer, the table to use if that is the buffer itself, and the room of its variable.
    fn whereabouts(&self, pointer: Value) -> [Value; 4] {
        let (facts, none) = (self.facts, self.b.zero(Type::Ptr));
        let [low, high] = facts.memory.room(pointer, facts.shapes).map(|offset| self.b.index(offset));
        let [shadow, table] = match facts.memory.class(pointer).filter(|&class| facts.activity.has_active_floats(class))
        {
            None => [pointer, none],
            Some(class) if facts.memory.is_union(class) => [pointer, self.hidden(0)],
            _ if facts.shadowing(pointer) == Some(Shadowing::Sparse) => [self.shadow(pointer), self.hidden(0)],
            _ => [self.shadow(pointer), none],
        };
        [shadow, table, low, high]
    }
}
