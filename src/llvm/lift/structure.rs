//! Turns a control-flow graph into nested branches and loops, copying no block that can return.
//!
//! Emitting a part of the graph gives its exits: for each block that control may go to next, a flag that says whether
//! it does, and the values of that block's phis. A block is emitted after its dominator, under its flag if control
//! may instead be on its way elsewhere.

use std::collections::{BTreeMap, BTreeSet};

use super::Lifter;
use super::flow::Flow;
use crate::ir::*;
use crate::llvm::{Opcode, Val};

/// By target: the flag, then the values of the phis. The flag of a sole exit means nothing.
type Exits = BTreeMap<usize, Vec<Value>>;

const RETURN: usize = usize::MAX;

/// Emits the body of `function` and returns its results.
pub fn body(lifter: &mut Lifter, function: Val) -> Vec<Value> {
    let b = lifter.b;
    match (Structurer { lifter, flow: &Flow::of(function) }).tree(0, false).remove(&RETURN) {
        Some(exit) => exit[1..].to_vec(),
        None => function.value_type().result().leaves().into_iter().map(|ty| b.undefined(ty)).collect(),
    }
}

struct Structurer<'s, 'a, 't> {
    lifter: &'s mut Lifter<'a, 't>,
    flow: &'s Flow,
}

impl Structurer<'_, '_, '_> {
    fn phis(&self, block: usize) -> impl Iterator<Item = Val> + use<> {
        self.flow.blocks[block].instructions().take_while(|it| it.is(Opcode::LLVMPHI))
    }

    fn bind(&mut self, block: usize, mut values: &[Value]) {
        for phi in self.phis(block) {
            let own = values.split_off(..phi.ty().leaf_count()).expect("an exit has a value for each phi");
            self.lifter.known.insert(phi, own.to_vec());
        }
    }

    /// Emits `first` and what it dominates. `is_inside` says that the loop that it heads has been opened.
    fn tree(&mut self, first: usize, mut is_inside: bool) -> Exits {
        let (b, flow) = (self.lifter.b, self.flow);
        let (mut agenda, mut next, mut exits) = (BTreeSet::new(), Some(first), Exits::new());
        while let Some(block) = next.take() {
            let is_loop = flow.is_header[block] && !std::mem::take(&mut is_inside);
            exits = if is_loop { self.repetition(block) } else { self.block(block) };
            agenda.extend(if is_loop { &flow.after_loop[block] } else { &flow.after_block[block] });
            while next.is_none()
                && let Some(block) = agenda.pop_first()
            {
                let Some(exit) = exits.remove(&block) else { continue };
                self.bind(block, &exit[1..]);
                if exits.is_empty() {
                    next = Some(block);
                } else {
                    let mut entered = Exits::new();
                    let region = b.branch(|| {
                        entered = self.tree(block, false);
                        Vec::new()
                    });
                    exits = merge(b, exit[0], [(region, entered), (Region::default(), exits)]);
                }
            }
        }
        if exits.is_empty() {
            b.emit(Op::Halt, &[], &[]);
        }
        exits
    }

    fn block(&mut self, block: usize) -> Exits {
        let (b, source) = (self.lifter.b, self.flow.blocks[block]);
        let last = source.terminator();
        self.lifter.is_stopping = !self.flow.can_return[block];
        source
            .instructions()
            .filter(|&it| it != last && !it.is(Opcode::LLVMPHI))
            .for_each(|it| self.lifter.instruction(it));
        let targets: Vec<usize> = source.successors().iter().map(|next| self.flow.numbers[next]).collect();
        match targets[..] {
            [] if last.is(Opcode::LLVMRet) => {
                let results = last.operands().into_iter().flat_map(|result| self.lifter.scalars(result));
                [(RETURN, [b.bool(true)].into_iter().chain(results).collect())].into()
            }
            [] => Exits::new(),
            [left, right] if left != right => {
                let condition = self.lifter.scalar(last.operand(0));
                let sides = [(left, right), (right, left)].map(|(target, other)| {
                    let mut exits = Exits::new();
                    let region = b.branch(|| {
                        exits = self.side(block, target, other);
                        Vec::new()
                    });
                    (region, exits)
                });
                merge(b, condition, sides)
            }
            _ => self.edge(block, targets[0]),
        }
    }

    /// A target that nothing else leads to is emitted in the branch. So is a stop, which then is no exit from a loop.
    fn side(&mut self, from: usize, target: usize, other: usize) -> Exits {
        let (flow, exits) = (self.flow, self.edge(from, target));
        let is_own = flow.has_one_entry[target] && target > from;
        let is_inline = match (flow.can_return[target], flow.can_return[from]) {
            (false, true) => is_own || flow.blocks[target].successors().is_empty(),
            // What follows a guarded stop needs no branch of its own.
            (true, _) if !flow.can_return[other] => false,
            _ => is_own && flow.enclosing[target] == flow.innermost(from),
        };
        if !is_inline {
            return exits;
        }
        self.bind(target, &exits[&target][1..]);
        self.tree(target, false)
    }

    fn edge(&mut self, from: usize, target: usize) -> Exits {
        let mut exit = vec![self.lifter.b.bool(true)];
        for phi in self.phis(target) {
            let (_, value) = phi.incoming().into_iter().find(|&(it, _)| it == self.flow.blocks[from]).expect("an edge");
            exit.extend(self.lifter.scalars(value));
        }
        [(target, exit)].into()
    }

    /// The header's phis are carried, and so is everything that the exits of the last iteration hold.
    fn repetition(&mut self, header: usize) -> Exits {
        let b = self.lifter.b;
        let mut inits: Vec<Value> = self.phis(header).flat_map(|phi| self.lifter.scalars(phi)).collect();
        let params = [vec![b.fresh(Type::INDEX)], b.all_like(&inits)].concat();
        self.bind(header, &params[1..]);
        let mut exits = Exits::new();
        let mut body = b.region(Nest::Loop, params.clone(), || {
            exits = self.tree(header, true);
            let mut again = exits.remove(&header).expect("a loop has a way back");
            again[0] = if exits.is_empty() { b.bool(true) } else { again[0] };
            again
        });
        let leaving: Vec<Value> = exits.values().flatten().copied().collect();
        inits.extend(leaving.iter().map(|&value| b.undefined(b.ty(value))));
        body.params.extend(b.all_like(&leaving));
        body.yields.extend(leaving);
        let results = b.close_loop(Op::While, b.undefined(Type::INDEX), &inits, body);
        exits.values_mut().flatten().zip(&results[params.len()..]).for_each(|(value, &result)| *value = result);
        exits
    }
}

/// Emits an `if` whose results are the exits of either side.
fn merge(b: &Builder, condition: Value, sides: [(Region, Exits); 2]) -> Exits {
    let mut all: Exits = sides.iter().flat_map(|(_, exits)| exits.clone()).collect();
    let [if_true, if_false] = sides.map(|(region, exits)| {
        let values = |(target, model): (&usize, &Vec<Value>)| {
            let mut exit =
                exits.get(target).cloned().unwrap_or_else(|| model.iter().map(|&it| b.undefined(b.ty(it))).collect());
            if !exits.is_empty() && (exits.len() == 1 || !exits.contains_key(target)) {
                exit[0] = b.bool(exits.contains_key(target));
            }
            exit
        };
        Region { yields: all.iter().flat_map(values).collect(), ..region }
    });
    all.values_mut().flatten().zip(b.join(condition, if_true, if_false)).for_each(|(value, result)| *value = result);
    all
}
