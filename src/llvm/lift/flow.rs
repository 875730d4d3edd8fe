//! The dominator tree and loop nest of a function whose loops are all natural.

use petgraph::Direction::Incoming;
use petgraph::algo::dominators::simple_fast;
use petgraph::graphmap::DiGraphMap;
use petgraph::visit::{DfsPostOrder, Walker};

use crate::ir::Map;
use crate::llvm::tidy::returning_blocks;
use crate::llvm::{Block, Val};

/// Blocks are numbered in reverse post-order, so only the edges that close loops do not go up.
pub struct Flow {
    pub blocks: Vec<Block>,
    pub numbers: Map<Block, usize>,
    pub can_return: Vec<bool>,
    pub is_header: Vec<bool>,
    /// Whether a block, or the loop that it heads, is entered by one edge only.
    pub has_one_entry: Vec<bool>,
    /// The header of the innermost loop around each block. A header is outside its own loop.
    pub enclosing: Vec<Option<usize>>,
    /// What comes after a block, and after the loop of a header: the blocks that it dominates at its own depth.
    pub after_block: Vec<Vec<usize>>,
    pub after_loop: Vec<Vec<usize>>,
}

impl Flow {
    pub fn of(function: Val) -> Flow {
        let number = |blocks: &[Block]| -> Map<Block, usize> { blocks.iter().copied().zip(0..).collect() };
        let graph = |blocks: &[Block]| {
            let (numbers, mut graph) = (number(blocks), DiGraphMap::<usize, ()>::new());
            graph.add_node(0);
            for (index, block) in blocks.iter().enumerate() {
                graph.extend(block.successors().iter().map(|next| (index, numbers[next])));
            }
            graph
        };
        let (unordered, returning) = (function.blocks(), returning_blocks(function));
        let first = graph(&unordered);
        let mut blocks: Vec<Block> = DfsPostOrder::new(&first, 0).iter(&first).map(|index| unordered[index]).collect();
        blocks.reverse();
        let (graph, count) = (graph(&blocks), blocks.len());
        let sources = |block: usize| graph.neighbors_directed(block, Incoming);
        let mut flow = Flow {
            numbers: number(&blocks),
            can_return: blocks.iter().map(|block| returning.contains(block)).collect(),
            is_header: (0..count).map(|block| sources(block).any(|from| from >= block)).collect(),
            has_one_entry: (0..count).map(|block| sources(block).filter(|&from| from < block).count() == 1).collect(),
            enclosing: vec![None; count],
            after_block: vec![Vec::new(); count],
            after_loop: vec![Vec::new(); count],
            blocks,
        };
        // Inner loops come first, and then stand for all their blocks.
        for header in (0..count).rev().filter(|&block| flow.is_header[block]) {
            let mut pending: Vec<usize> = sources(header).filter(|&from| from >= header).collect();
            while let Some(block) = pending.pop() {
                let outermost = std::iter::successors(Some(block), |&it| flow.enclosing[it]).last().unwrap_or(block);
                if outermost != header {
                    flow.enclosing[outermost] = Some(header);
                    pending.extend(sources(outermost));
                }
            }
        }
        let dominators = simple_fast(&graph, 0);
        for block in 1..count {
            let dominator = dominators.immediate_dominator(block).expect("every block is reachable");
            let around = std::iter::successors(flow.innermost(dominator), |&it| flow.enclosing[it]);
            match around.take_while(|&header| Some(header) != flow.enclosing[block]).last() {
                Some(left) => flow.after_loop[left].push(block),
                None => flow.after_block[dominator].push(block),
            }
        }
        flow
    }

    /// The header of the innermost loop that runs the instructions of `block`.
    pub fn innermost(&self, block: usize) -> Option<usize> {
        if self.is_header[block] { Some(block) } else { self.enclosing[block] }
    }
}
