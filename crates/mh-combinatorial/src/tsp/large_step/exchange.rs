//! Differences between tours, in parts that can be taken or left one by one.

use super::network::Network;
use super::tour::Tour;
use super::{Cost, Node};

/// Edges to take out of a tour and edges to put in, equally many at each node.
#[derive(Clone, Default)]
pub(super) struct Exchange {
    pub(super) cuts: Vec<[Node; 2]>,
    pub(super) joins: Vec<[Node; 2]>,
    /// How much shorter it makes a tour.
    pub(super) gain: Cost,
}

impl Exchange {
    /// Becomes the exchange that cuts and joins by turns along a closed walk.
    pub(super) fn follow(&mut self, walk: &[Node]) {
        self.cuts.clear();
        self.cuts.extend(walk.as_chunks().0);
        self.joins.clear();
        self.joins.extend(walk[1..].as_chunks().0);
        self.joins.push([walk[walk.len() - 1], walk[0]]);
    }

    fn absorb(&mut self, other: &Self) {
        self.cuts.extend(&other.cuts);
        self.joins.extend(&other.joins);
        self.gain += other.gain;
    }
}

/// Makes `tour` at least as short as `other`, keeping what it can of the places where either is
/// better (the partition crossover of Whitley, Hains and Howe). Says whether it got shorter.
pub(super) fn merge(network: &Network, tour: &mut Tour, other: &Tour) -> bool {
    let length = tour.length();
    let mut parts = difference(tour, other, network.nodes(), &mut vec![false; network.size()]);
    if other.length() < length {
        tour.copy_from(other);
        for part in &mut parts {
            std::mem::swap(&mut part.cuts, &mut part.joins);
            part.gain = -part.gain;
        }
    }
    if adopt(network, tour, &parts, |gain| gain > 0) {
        tour.lay_out();
    }
    tour.length() < length
}

/// Takes each part that shortens the tour on its own, and then the others, all or none, if
/// `accept` likes their total gain. Says whether the tour changed.
pub(super) fn adopt(
    network: &Network,
    tour: &mut Tour,
    parts: &[Exchange],
    accept: impl FnOnce(Cost) -> bool,
) -> bool {
    let (mut others, mut changed) = (Exchange::default(), false);
    for part in parts {
        if tour.is_fragmented() {
            tour.lay_out();
        }
        if part.gain > 0 && tour.apply(network, part) {
            changed = true;
        } else {
            others.absorb(part);
        }
    }
    changed | (accept(others.gain) && tour.apply(network, &others))
}

/// The connected parts of the exchange that turns one tour into another, looking only at those
/// that touch `nodes`. `seen` has an entry for each node, false before and after.
pub(super) fn difference(
    from: &Tour,
    to: &Tour,
    nodes: impl Iterator<Item = Node>,
    seen: &mut [bool],
) -> Vec<Exchange> {
    let (mut parts, mut pending) = (Vec::new(), Vec::new());
    for first in nodes {
        let is_same = from.stop(first).links.iter().all(|&other| to.has_edge(first, other));
        if is_same || std::mem::replace(&mut seen[first as usize], true) {
            continue;
        }
        let mut part = Exchange::default();
        pending.push(first);
        while let Some(node) = pending.pop() {
            let sides = [(from, to, &mut part.cuts, 1), (to, from, &mut part.joins, -1)];
            for (this, that, edges, sign) in sides {
                let stop = this.stop(node);
                for (other, cost) in stop.links.into_iter().zip(stop.costs) {
                    if that.has_edge(node, other) {
                        continue;
                    }
                    if node < other {
                        edges.push([node, other]);
                        part.gain += sign * cost;
                    }
                    if !std::mem::replace(&mut seen[other as usize], true) {
                        pending.push(other);
                    }
                }
            }
        }
        parts.push(part);
    }
    parts.iter().flat_map(|part| part.cuts.as_flattened()).for_each(|&n| seen[n as usize] = false);
    parts
}
