//! The few edges at each node that are worth thinking about.

use mh_core::Driver;
use mh_core::parallel;
use rayon::prelude::*;

use super::network::Network;
use super::space::{Cell, Space, Visitor};
use super::units::{Cost, NONE, Node};
use crate::tsp::costs::{Point, offset};

pub(super) const MOST_NEIGHBOURS: usize = 8;
/// Nodes searched between looks at the clock.
pub(super) const BATCH: usize = 64;

/// An edge with its plain cost, the lower-numbered end first.
#[derive(Clone, Copy)]
pub(super) struct Edge {
    pub(super) ends: [Node; 2],
    pub(super) cost: Cost,
}

/// The result of a search for some nodes' nearest.
#[derive(Clone)]
pub(super) struct Neighbours {
    /// Each node with each of its neighbours.
    pub(super) pairs: Vec<[Node; 2]>,
    /// For each node, the cost below which none of its edges was left out.
    pub(super) horizons: Vec<Cost>,
}

/// Each distinct pair as an edge.
pub(super) fn priced(network: &Network, mut pairs: Vec<[Node; 2]>) -> Vec<Edge> {
    pairs.iter_mut().for_each(|pair| *pair = [pair[0].min(pair[1]), pair[0].max(pair[1])]);
    pairs.par_sort_unstable_by_key(|&[a, b]| u64::from(a) << 32 | u64::from(b));
    pairs.dedup();
    pairs.iter().map(|&[a, b]| Edge { ends: [a, b], cost: network.plain_cost(a, b) }).collect()
}

/// Each of `nodes` with each of its `count` nearest among them. `None` if time runs out.
pub(super) fn nearest_among(
    network: &Network,
    nodes: &[Node],
    count: usize,
    driver: &Driver,
) -> Option<Vec<[Node; 2]>> {
    let placed = nodes.iter().filter_map(|&node| Some((*network.point(node)?, node)));
    let loose = nodes.iter().copied().filter(|&node| network.point(node).is_none());
    let space = Space::new(placed.collect(), loose.collect());
    Some(nearest(network, &space, nodes, count, false, driver)?.pairs)
}

/// The `count` nearest in `space` to each of `nodes`, and if `all_round` the nearest in each
/// direction too. `None` if time runs out.
pub(super) fn nearest(
    network: &Network,
    space: &Space,
    nodes: &[Node],
    count: usize,
    all_round: bool,
    driver: &Driver,
) -> Option<Neighbours> {
    let least_penalty = least_penalties(network, space);
    let search_batch = |batch: &[Node]| {
        let (mut pairs, mut horizons) = (Vec::new(), Vec::new());
        for &node in batch {
            let point = network.point(node);
            let mut search = Nearest {
                network,
                least_penalty: &least_penalty,
                node,
                point: point.copied().unwrap_or_default(),
                best: &mut [(Cost::MAX, NONE); MOST_NEIGHBOURS][..count],
                by_direction: (all_round && point.is_some()).then_some([(Cost::MAX, NONE); 8]),
            };
            space.search(point, &mut search);
            let found = search.best.iter().chain(search.by_direction.iter().flatten());
            pairs.extend(found.filter(|near| near.1 != NONE).map(|near| [node, near.1]));
            horizons.push(search.best[count - 1].0);
        }
        (pairs, horizons)
    };
    let batches = parallel::map(nodes.chunks(BATCH), |batch| {
        (driver.stopped().is_none()).then(|| search_batch(batch))
    });
    let (pairs, horizons): (Vec<_>, Vec<_>) = batches.into_iter().collect::<Option<_>>()?;
    Some(Neighbours { pairs: pairs.concat(), horizons: horizons.concat() })
}

pub(super) fn least_penalties(network: &Network, space: &Space) -> Vec<Cost> {
    space.summarise(|&(_, node)| network.penalties[node as usize], Cost::min)
}

struct Nearest<'a> {
    network: &'a Network<'a>,
    least_penalty: &'a [Cost],
    node: Node,
    point: Point,
    /// Cheapest first.
    best: &'a mut [(Cost, Node)],
    /// The nearest to the north, south, east and west, above and below. Inside a cluster, these
    /// are the only edges that lead out of it.
    by_direction: Option<[(Cost, Node); 8]>,
}

impl Visitor for Nearest<'_> {
    #[inline]
    fn wants(&self, index: usize, cell: &Cell, square: f64) -> bool {
        let penalties = self.network.penalties[self.node as usize] + self.least_penalty[index];
        let beats = |cost: Cost| self.network.may_cost_less(square, cost.saturating_sub(penalties));
        if beats(self.best[self.best.len() - 1].0) {
            return true;
        }
        let Some(by_direction) = &self.by_direction else { return false };
        let [low, high] = [cell.low, cell.high].map(|corner| offset(&corner, &self.point));
        // A direction is three signs, each of which is least and greatest at some corner.
        let surely = direction(low[0] + low[1], low[0] - high[1], low[2]);
        let possibly = direction(high[0] + high[1], high[0] - low[1], high[2]);
        (surely..=possibly).any(|way| {
            way & surely == surely && way | possibly == possibly && beats(by_direction[way].0)
        })
    }

    #[inline]
    fn meet(&mut self, other: Node) {
        if !self.network.is_optional(self.node, other) {
            return;
        }
        let cost = self.network.cost(self.node, other);
        // Equal costs are ranked differently by each node, or all would pick the same few.
        let rank = |(cost, other): (Cost, Node)| (cost, other.wrapping_sub(self.node));
        insert(self.best, (cost, other), rank);
        if let Some(point) = self.by_direction.as_ref().and(self.network.point(other)) {
            let [x, y, z] = offset(point, &self.point);
            if let Some(by_direction) = &mut self.by_direction {
                let best = &mut by_direction[direction(x + y, x - y, z)];
                *best = (cost, other).min(*best);
            }
        }
    }
}

/// Puts an item in its place in a sorted list, unless it ranks below them all. The last drops out.
#[inline]
pub(super) fn insert<T: Copy, R: Ord>(best: &mut [T], item: T, rank: impl Fn(T) -> R) {
    let mut at = best.len() - 1;
    if rank(item) < rank(best[at]) {
        while at > 0 && rank(item) < rank(best[at - 1]) {
            best[at] = best[at - 1];
            at -= 1;
        }
        best[at] = item;
    }
}

#[inline]
fn direction(rising: f64, falling: f64, up: f64) -> usize {
    usize::from(rising > 0.0) | usize::from(falling > 0.0) << 1 | usize::from(up > 0.0) << 2
}
