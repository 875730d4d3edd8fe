//! The cheapest set of choices that meets some needs, as a minimum cut.

use std::hash::Hash;

use indexmap::IndexSet;
use petgraph::Direction::{Incoming, Outgoing};
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::EdgeRef;

/// The cost of what cannot be done.
pub const IMPOSSIBLE: u64 = 1 << 62;

/// What making a choice entails.
pub struct Terms<C> {
    pub cost: u64,
    /// Other choices, each with the penalty for not making it too.
    pub wants: Vec<(C, u64)>,
}

/// The choices to make, `needed` among them, at the least total of costs and penalties. Ties go to fewer choices.
pub fn cheapest<C: Copy + Eq + Hash>(needed: Vec<C>, mut terms: impl FnMut(C) -> Terms<C>) -> Vec<C> {
    // Choices end up on the sink's side. Nodes 0 and 1 are the source and the sink.
    let (source, sink, node) = (NodeIndex::new(0), NodeIndex::new(1), |index: usize| NodeIndex::new(index + 2));
    let mut choices: IndexSet<C> = needed.into_iter().collect();
    let mut edges: Vec<_> = (0..choices.len()).map(|index| (node(index), sink, IMPOSSIBLE)).collect();
    for index in 0.. {
        let Some(&choice) = choices.get_index(index) else { break };
        let Terms { cost, wants } = terms(choice);
        edges.push((source, node(index), cost));
        edges.extend(
            wants.into_iter().map(|(other, penalty)| (node(choices.insert_full(other).0), node(index), penalty)),
        );
    }
    edges.push((source, sink, 0));
    let graph: DiGraph<(), u64> = DiGraph::from_edges(edges);
    let (_, flows) = petgraph::algo::dinics(&graph, source, sink);

    let mut chosen = IndexSet::from([sink]);
    for next in 0.. {
        let Some(&at) = chosen.get_index(next) else { break };
        let unsaturated = graph.edges_directed(at, Incoming).filter(|edge| flows[edge.id().index()] < *edge.weight());
        let used = graph.edges_directed(at, Outgoing).filter(|edge| flows[edge.id().index()] > 0);
        chosen.extend(unsaturated.map(|edge| edge.source()).chain(used.map(|edge| edge.target())));
    }
    chosen.into_iter().skip(1).map(|at| choices[at.index() - 2]).collect()
}
