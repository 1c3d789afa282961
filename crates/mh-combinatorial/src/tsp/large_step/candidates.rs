//! The handful of edges at each node that the search may bring into the tour.

use mh_core::{Choices, Generator};
use rayon::prelude::*;

use super::graph::insert;
use super::nearness::Near;
use super::network::Network;
use super::{Cost, Node};

/// How many candidates a node has.
pub(super) const WIDTH: usize = 5;
/// How many edges at a node they are drawn from, when they are drawn at random.
pub(super) const POOL: usize = 32;
/// How many of them a first tour is built from.
const RANKED: usize = 3;

#[derive(Clone, Copy)]
pub(super) struct Candidate {
    pub(super) cost: Cost,
    pub(super) node: Node,
}

pub(super) struct Candidates {
    /// Cheapest first, and padded with candidates too dear to try.
    rows: Vec<[Candidate; WIDTH]>,
    /// The best few edges of every node, the most promising first.
    pub(super) ranked: Vec<[Node; 2]>,
}

impl Candidates {
    /// From each node's best edges, in order of merit.
    pub(super) fn new(nearest: &[[Near; WIDTH]]) -> Self {
        let mut ranked = Vec::with_capacity(RANKED * nearest.len());
        for (row, node) in nearest.iter().zip(0..) {
            let best = row[..RANKED].iter().filter(|near| **near != Near::PADDING);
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
        let rows = nearest.par_iter().map(by_cost).collect();
        Self { rows, ranked: ranked.iter().map(|entry| entry.1).collect() }
    }

    /// From each node's pool, at random down to a random depth. Where many edges tie, the best
    /// five can leave out one that every short tour needs.
    pub(super) fn drawn(pool: &[[Near; POOL]], generator: &mut Generator) -> Self {
        let depth = POOL >> generator.one_of(3);
        let draw = |mut row: [Near; POOL]| {
            (0..WIDTH).for_each(|slot| row.swap(slot, slot + generator.one_of(depth - slot)));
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

    #[inline]
    pub(super) fn of(&self, node: Node) -> &[Candidate; WIDTH] {
        &self.rows[node as usize]
    }
}
