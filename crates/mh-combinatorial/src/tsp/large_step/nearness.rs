//! Helsgaun's α-nearness: how much dearer the minimum 1-tree would be if it had to hold an edge.
//!
//! It picks out the edges of good tours far better than distance does, and it finds the long ones
//! that join clusters. A k-d tree finds each node's α-nearest among all the others.

use mh_core::Driver;
use mh_core::parallel;
use rayon::prelude::*;

use super::graph::{BATCH, Edge, insert, least_penalties};
use super::network::Network;
use super::one_tree::{OneTree, penalised};
use super::space::{Cell, Visitor};
use super::units::{Cost, NONE, Node};

/// α is raised by the edge's own cost over two to this power. Where many edges are alike in α, as
/// along a gap, the short ones are the likelier.
const COST_SHIFT: u32 = 7;

/// One of a node's α-nearest.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Near {
    pub(super) alpha: Cost,
    pub(super) cost: Cost,
    pub(super) node: Node,
}

impl Near {
    pub(super) const PADDING: Self = Self { alpha: Cost::MAX / 2, cost: Cost::MAX / 2, node: NONE };
}

/// Each node's α-nearest, in order. `None` if time runs out.
pub(super) fn alpha_nearest<const WIDTH: usize>(
    network: &Network,
    tree: &OneTree,
    driver: &Driver,
) -> Option<Vec<[Near; WIDTH]>> {
    let bottlenecks = Bottlenecks::new(network, tree);
    let least_penalty = least_penalties(network, &network.space);
    let widest = network.space.summarise(
        |&(_, node)| (node, Cost::MIN),
        |a, b| match bottlenecks.apex {
            apex if a.0 == apex => b,
            apex if b.0 == apex => a,
            _ => (a.0, a.1.max(b.1).max(bottlenecks.between(a.0, b.0))),
        },
    );
    let mut rows = vec![[Near::PADDING; WIDTH]; network.size()];
    parallel::for_each(rows.chunks_mut(BATCH).enumerate(), |(batch, rows)| {
        if driver.stopped().is_some() {
            return;
        }
        for (best, node) in rows.iter_mut().zip((batch * BATCH) as Node..) {
            let mut search = Search {
                network,
                bottlenecks: &bottlenecks,
                least_penalty: &least_penalty,
                widest: &widest,
                node,
                best,
            };
            search.offer(bottlenecks.apex);
            network.space.search(network.point(node), &mut search);
        }
    });
    driver.stopped().is_none().then_some(rows)
}

struct Search<'a> {
    network: &'a Network<'a>,
    bottlenecks: &'a Bottlenecks<'a>,
    least_penalty: &'a [Cost],
    /// For each cell, one member, and the greatest bottleneck between any two.
    widest: &'a [(Node, Cost)],
    node: Node,
    best: &'a mut [Near],
}

impl Visitor for Search<'_> {
    #[inline]
    fn wants(&self, index: usize, _: &Cell, square: f64) -> bool {
        let penalties = self.network.penalties[self.node as usize] + self.least_penalty[index];
        let (member, within) = self.widest[index];
        let beats = |bottleneck: Cost| {
            let limit = self.worst().saturating_add(bottleneck).saturating_sub(penalties);
            self.network
                .may_cost_less(square, limit.min(self.worst().saturating_mul(1 << COST_SHIFT)))
        };
        beats(within) || beats(self.bottlenecks.between(self.node, member))
    }

    #[inline]
    fn meet(&mut self, other: Node) {
        if other != self.bottlenecks.apex {
            self.offer(other);
        }
    }
}

impl Search<'_> {
    #[inline]
    fn worst(&self) -> Cost {
        self.best[self.best.len() - 1].alpha
    }

    #[inline]
    fn offer(&mut self, node: Node) {
        if !self.network.is_optional(self.node, node) {
            return;
        }
        let penalties = &self.network.penalties;
        let plain = self.network.plain_cost(self.node, node);
        let cost = plain + penalties[self.node as usize] + penalties[node as usize];
        if alpha(plain, cost, self.bottlenecks.dearest) <= self.worst() {
            let alpha = alpha(plain, cost, self.bottlenecks.between(self.node, node));
            // Ties are broken differently by each node, or all would pick the same few.
            let rank = |near: Near| (near.alpha, near.cost, near.node.wrapping_sub(self.node));
            insert(self.best, Near { alpha, cost, node }, rank);
        }
    }
}

#[inline]
fn alpha(plain: Cost, cost: Cost, bottleneck: Cost) -> Cost {
    cost.saturating_sub(bottleneck).max(0).saturating_add(plain >> COST_SHIFT)
}

/// The edge of the tree that another edge would displace: the dearest on the way between its ends.
struct Bottlenecks<'a> {
    apex: Node,
    dearest_spoke: Cost,
    /// The greatest bottleneck of all.
    dearest: Cost,
    locked_part: &'a [u32],
    /// Uniting sets by size, cheapest edge first, makes a shallow tree with the same bottlenecks.
    sets: Vec<Set>,
}

#[derive(Clone, Copy)]
struct Set {
    parent: u32,
    size: u32,
    /// The cost of the edge that united it with its parent.
    cost: Cost,
}

impl<'a> Bottlenecks<'a> {
    fn new(network: &Network, tree: &'a OneTree) -> Self {
        let apex = network.size() as Node - 1;
        let priced = |edge: Edge| (penalised(&edge, &network.penalties), edge.ends);
        let (spokes, mut branches): (Vec<_>, Vec<_>) =
            tree.edges().map(priced).partition(|(_, ends)| ends[1] == apex);
        branches.par_sort_unstable();
        let dearest =
            branches.last().into_iter().chain(&spokes).map(|edge| edge.0).max().unwrap_or(0);
        let mut sets = vec![Set { parent: NONE, size: 1, cost: 0 }; network.size()];
        for (cost, ends) in branches {
            let mut roots = ends.map(|end| tree.locked_part[end as usize] as usize);
            for root in &mut roots {
                while sets[*root].parent != NONE {
                    *root = sets[*root].parent as usize;
                }
            }
            roots.sort_unstable_by_key(|&root| sets[root].size);
            sets[roots[0]] = Set { parent: roots[1] as u32, cost, ..sets[roots[0]] };
            sets[roots[1]].size += sets[roots[0]].size;
        }
        let dearest_spoke = spokes.iter().map(|spoke| spoke.0).max().unwrap_or(0);
        Self { apex, dearest_spoke, dearest, locked_part: &tree.locked_part, sets }
    }

    /// `Cost::MIN` if the way is all locked.
    #[inline]
    fn between(&self, a: Node, b: Node) -> Cost {
        if a.max(b) == self.apex {
            return self.dearest_spoke;
        }
        let (mut a, mut b) = (self.locked_part[a as usize], self.locked_part[b as usize]);
        let mut dearest = Cost::MIN;
        while a != b && a != NONE {
            // Climbing from the smaller set never overshoots the meeting point.
            let a_is_smaller = self.sets[a as usize].size <= self.sets[b as usize].size;
            (a, b) = std::hint::select_unpredictable(a_is_smaller, (a, b), (b, a));
            dearest = dearest.max(self.sets[a as usize].cost);
            a = self.sets[a as usize].parent;
        }
        dearest
    }
}
