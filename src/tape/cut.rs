//! The cheapest set of choices that meets some needs, as a minimum cut.

use std::collections::VecDeque;
use std::hash::Hash;

use indexmap::IndexSet;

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
    // Choices end up on the source's side.
    let (mut network, node) = (Network::default(), |index: usize| index + 2);
    let mut choices: IndexSet<C, rustc_hash::FxBuildHasher> = needed.into_iter().collect();
    network.connect(SOURCE, SINK, 0);
    (0..choices.len()).for_each(|index| network.connect(SOURCE, node(index), IMPOSSIBLE));
    for index in 0.. {
        let Some(&choice) = choices.get_index(index) else { break };
        let Terms { cost, wants } = terms(choice);
        network.connect(node(index), SINK, cost);
        for (other, penalty) in wants {
            network.connect(node(index), node(choices.insert_full(other).0), penalty);
        }
    }
    loop {
        let levels = network.levels();
        if levels[SINK].is_none() {
            return choices.into_iter().zip(&levels[node(0)..]).filter_map(|(it, level)| level.and(Some(it))).collect();
        }
        network.push(SOURCE, u64::MAX, &levels, &mut vec![0; levels.len()]);
    }
}

const SOURCE: usize = 0;
const SINK: usize = 1;

/// The residual graph of Dinic's algorithm. petgraph's starts its search afresh for each path, in quadratic time.
#[derive(Default)]
struct Network {
    /// The end and the spare capacity of each arc. Arcs `n` and `n ^ 1` are each other's reverse.
    arcs: Vec<(usize, u64)>,
    leaving: Vec<Vec<usize>>,
}

impl Network {
    fn connect(&mut self, from: usize, to: usize, capacity: u64) {
        self.leaving.resize(self.leaving.len().max(from.max(to) + 1), Vec::new());
        for (from, to, capacity) in [(from, to, capacity), (to, from, 0)] {
            self.leaving[from].push(self.arcs.len());
            self.arcs.push((to, capacity));
        }
    }

    /// How far each node is from the source, by arcs with capacity to spare.
    fn levels(&self) -> Vec<Option<u32>> {
        let (mut levels, mut queue) = (vec![None; self.leaving.len()], VecDeque::from([(SOURCE, 0)]));
        while let Some((node, level)) = queue.pop_front() {
            if levels[node].is_none() {
                levels[node] = Some(level);
                let arcs = self.leaving[node].iter().map(|&arc| self.arcs[arc]);
                queue.extend(arcs.filter(|&(_, spare)| spare > 0).map(|(to, _)| (to, level + 1)));
            }
        }
        levels
    }

    /// Sends up to `limit` to the sink, a level at a time, and returns how much. `spent` counts each node's dead arcs.
    fn push(&mut self, node: usize, limit: u64, levels: &[Option<u32>], spent: &mut [usize]) -> u64 {
        if node == SINK {
            return limit;
        }
        let mut left = limit;
        while let Some(&arc) = self.leaving[node].get(spent[node]).filter(|_| left > 0) {
            let (to, spare) = self.arcs[arc];
            if spare > 0 && levels[to] > levels[node] {
                let sent = self.push(to, left.min(spare), levels, spent);
                self.arcs[arc].1 -= sent;
                self.arcs[arc ^ 1].1 += sent;
                left -= sent;
            }
            spent[node] += usize::from(left > 0);
        }
        limit - left
    }
}
