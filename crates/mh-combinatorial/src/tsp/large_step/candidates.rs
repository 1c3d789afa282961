//! The handful of edges at each node that the search may bring into the tour.

use mh_core::parallel;
use mh_core::{Choices, Driver, Generator};
use rayon::prelude::*;

use super::graph::{MOST_NEIGHBOURS, insert, nearest_among};
use super::nearness::Near;
use super::network::Network;
use super::tour::Tour;
use super::units::{Cost, NONE, Node, median};

/// How many candidates a node has.
pub(super) const WIDTH: usize = 5;
/// How many edges at a node they are drawn from, when they are drawn at random.
pub(super) const POOL: usize = 32;
/// How many of the best are kept even then.
const KEPT: usize = 2;
/// An edge is long if its strain is this many times the typical spread of a node's candidates.
const LONG: Cost = 8;

#[derive(Clone, Copy)]
pub(super) struct Candidate {
    pub(super) cost: Cost,
    pub(super) node: Node,
}

pub(super) struct Candidates {
    /// Cheapest first, and padded with candidates too dear to try.
    rows: Vec<[Candidate; WIDTH]>,
    /// All the candidates, the most promising first.
    pub(super) ranked: Vec<[Node; 2]>,
    /// The typical difference between a node's cheapest candidate and its dearest.
    spread: Cost,
}

impl Candidates {
    /// From each node's best edges, in order of merit.
    pub(super) fn new(nearest: &[[Near; WIDTH]]) -> Self {
        let mut ranked = Vec::with_capacity(WIDTH * nearest.len());
        for (row, node) in nearest.iter().zip(0..) {
            let best = row.iter().filter(|near| **near != Near::PADDING);
            ranked
                .extend(best.map(|near| (near.alpha, [near.node.min(node), near.node.max(node)])));
        }
        ranked.par_sort_unstable();
        ranked.dedup();
        let by_cost = |row: &[Near; WIDTH]| {
            let mut row = row.map(|Near { cost, node, .. }| Candidate { cost, node });
            row.sort_by_key(|candidate| candidate.cost);
            row
        };
        let sorted = |rows: &[[Near; WIDTH]]| Vec::from_iter(rows.iter().map(by_cost));
        let rows = parallel::map(nearest.chunks(1024), sorted).concat();
        let full = rows.iter().filter(|row| row[WIDTH - 1].node != NONE);
        let spreads = full.map(|row| row[WIDTH - 1].cost - row[0].cost);
        let spread = median(spreads.filter(|&spread| spread > 0).collect());
        Self { rows, ranked: ranked.iter().map(|entry| entry.1).collect(), spread }
    }

    /// From each node's pool, at random down to a random depth. Where many edges tie, the best
    /// five can leave out one that every short tour needs.
    pub(super) fn drawn(pool: &[[Near; POOL]], generator: &mut Generator) -> Self {
        let depth = POOL >> generator.one_of(3);
        let draw = |mut row: [Near; POOL]| {
            (KEPT..WIDTH).for_each(|slot| row.swap(slot, slot + generator.one_of(depth - slot)));
            row[..WIDTH].sort_by_key(|near| near.alpha);
            std::array::from_fn(|slot| row[slot])
        };
        Self::new(&Vec::from_iter(pool.iter().copied().map(draw)))
    }

    /// From the cheapest of these edges out of each node, when there is no time for better.
    pub(super) fn nearest(network: &Network, pairs: Vec<[Node; 2]>) -> Self {
        let mut rows = vec![[Near::PADDING; WIDTH]; network.size()];
        for [from, node] in pairs {
            let (row, cost) = (&mut rows[from as usize], network.cost(from, node));
            if row.iter().all(|near| near.node != node) {
                insert(row, Near { alpha: cost, cost, node }, |near| near.cost);
            }
        }
        Self::new(&rows)
    }

    /// How much dearer an edge at a node is than that node's second choice.
    #[inline]
    pub(super) fn strain(&self, node: Node, cost: Cost) -> Cost {
        cost.saturating_sub(self.of(node)[1].cost)
    }

    /// The nodes with an edge that reaches far past their neighbours.
    pub(super) fn ends_of_long_edges(&self, tour: &Tour) -> Vec<Node> {
        let is_end = |&node: &Node| {
            let [one, other] = tour.stop(node).costs;
            self.strain(node, one.max(other)) / LONG > self.spread
        };
        (0..tour.size() as Node).filter(is_end).collect()
    }

    /// A copy in which each of `ends` keeps its cheapest candidate, and otherwise has the nearest
    /// of the other ends. `None` if there are none, or time runs out.
    pub(super) fn linking(
        &self,
        network: &Network,
        tour: &Tour,
        ends: &[Node],
        driver: &Driver,
    ) -> Option<Self> {
        let mut pairs = nearest_among(network, ends, MOST_NEIGHBOURS, driver)?;
        pairs.retain(|&[a, b]| !tour.has_edge(a, b) && self.of(a).iter().all(|old| old.node != b));
        let mut rows = (!pairs.is_empty()).then(|| self.rows.clone())?;
        for pairs in pairs.chunk_by(|one, other| one[0] == other[0]) {
            let row = &mut rows[pairs[0][0] as usize];
            for (slot, &[end, node]) in row[1..].iter_mut().rev().zip(pairs) {
                *slot = Candidate { cost: network.cost(end, node), node };
            }
            row.sort_by_key(|candidate| candidate.cost);
        }
        Some(Self { rows, ranked: Vec::new(), spread: self.spread })
    }

    #[inline]
    pub(super) fn of(&self, node: Node) -> &[Candidate; WIDTH] {
        &self.rows[node as usize]
    }
}
