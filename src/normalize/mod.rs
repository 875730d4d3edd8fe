//! Brings a lifted program to the form that differentiation wants: counted loops, typed memory accesses, and selects
//! for small branches.

mod atomics;
mod blocks;
mod buffers;
mod counted;
mod integers;
mod layouts;
mod pieces;
mod promotion;
mod selects;

use crate::analysis::Interface;
use crate::analysis::memory::Memory;
use crate::analysis::places::Places;
use crate::ir::{Builder, Nest, Program, simplify};

pub fn normalize(program: &mut Program, interface: &Interface) {
    simplify(program);
    count_loops(program);
    let memory = Memory::analyse(program, interface);
    let layouts = layouts::Layouts::new(program, &memory);
    let (mut twins, mut pieces) = (Default::default(), pieces::Pieces::find(program, &layouts));
    program.rewrite(|b, stmt| {
        let is_replaced = blocks::expand(b, &layouts, &stmt)
            || pieces.rewrite(b, &stmt)
            || integers::retype(b, &layouts, &stmt)
            || integers::move_union(b, &memory, &stmt, &mut twins)
            || blocks::settle_aliasing(b, &memory, &stmt);
        if !is_replaced && !layouts.is_spent(&stmt) {
            b.push(stmt);
        }
    });
    simplify(program);

    // With places known, bounds and strides that are read from memory leave their loops.
    let memory = Memory::analyse(program, interface);
    Places::label(program, &memory, 0);
    simplify(program);
    atomics::free_additions(program);
    for function in program.functions.values_mut() {
        let (b, body) = (&Builder::new(&program.values), std::mem::take(&mut function.body));
        function.body = promotion::promote(b, Nest::Branch, body, &mut Vec::new());
    }
    selects::convert(program);
    let externals = program.externals.clone();
    program.rewrite(|b, stmt| buffers::share(b, &externals, stmt));
    count_loops(program);
}

fn count_loops(program: &mut Program) {
    program.rewrite(counted::solve_inductions);
    simplify(program);
    program.rewrite(counted::count_trips);
    simplify(program);
}
