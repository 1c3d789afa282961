//! Many attempts on one tour at once.
//!
//! Every attempt of a round begins from the same tour, on some thread's copy, and yields the
//! exchanges that it found. So what it finds doesn't depend on which thread ran it, or when.

use std::collections::BinaryHeap;
use std::sync::atomic::{AtomicUsize, Ordering};

use mh_core::{Choices, Driver, Generator};
use rayon::prelude::*;

use super::candidates::Candidates;
use super::descent::Descent;
use super::exchange::{Exchange, difference};
use super::kick::double_bridge;
use super::network::Network;
use super::tour::Tour;
use super::{Cost, Node};

/// The copies of the tour hold this many nodes at most, or about 400 MB.
const MOST_COPIED: usize = 10_000_000;
/// The most double bridges in a kick. Several at once free more than one could, and the parts of
/// the result that gain are kept even when the whole loses.
const MOST_BRIDGES: usize = 6;
/// The most steps of one search in a repair.
const MOST_STEPS: usize = 60;
/// And in the first descent, where a long edge of the greedy tour may have far to be pushed.
const FIRST_STEPS: usize = 200;

pub(super) struct Crew<'a> {
    workers: Vec<Worker<'a>>,
    driver: &'a Driver,
}

/// One thread's copy of the tour, and its working space. Threads share no cache line.
#[repr(align(128))]
pub(super) struct Worker<'a> {
    network: &'a Network<'a>,
    candidates: &'a Candidates,
    tour: Tour,
    descent: Descent<'a>,
    /// Nodes to search from, the most urgent first.
    queue: BinaryHeap<(Cost, Node)>,
    /// One for each node, and all false between uses.
    flags: Vec<bool>,
}

impl<'a> Crew<'a> {
    pub(super) fn new(
        network: &'a Network,
        candidates: &'a Candidates,
        driver: &'a Driver,
    ) -> Self {
        let worker = || Worker {
            network,
            candidates,
            tour: Tour::default(),
            descent: Descent::new(network, candidates),
            queue: BinaryHeap::new(),
            flags: vec![false; network.size()],
        };
        let count = rayon::current_num_threads().min(MOST_COPIED / network.size());
        Self { workers: std::iter::repeat_with(worker).take(count).collect(), driver }
    }

    /// Makes `count` attempts on `tour`, or fewer if time runs out, and gives what each found.
    pub(super) fn round(
        &mut self,
        tour: &Tour,
        count: usize,
        attempt: impl Fn(&mut Worker, usize) + Sync,
    ) -> Vec<Vec<Exchange>> {
        let (next, driver) = (AtomicUsize::new(0), self.driver);
        let work = |worker: &mut Worker| {
            let mut found = Vec::new();
            loop {
                let index = next.fetch_add(1, Ordering::Relaxed);
                if index >= count || driver.stopped().is_some() {
                    return found;
                }
                if found.is_empty() {
                    worker.tour.copy_from(tour);
                }
                let mark = worker.tour.mark();
                attempt(worker, index);
                let touched = worker.tour.touched(&mark);
                found.push((index, difference(tour, &worker.tour, touched, &mut worker.flags)));
                worker.tour.undo(mark);
            }
        };
        let mut found: Vec<_> = self.workers.par_iter_mut().flat_map_iter(work).collect();
        found.sort_unstable_by_key(|entry| entry.0);
        found.into_iter().map(|entry| entry.1).collect()
    }
}

impl Worker<'_> {
    /// Looks for an improvement at each of `nodes`.
    pub(super) fn inspect(&mut self, nodes: &[Node]) {
        nodes.iter().for_each(|&node| self.improve_at(node, FIRST_STEPS, |_| true));
    }

    /// Kicks the tour near `centre`, and then descends from every edge that `settled` lacks.
    pub(super) fn kick(&mut self, mut centre: Node, settled: &Tour, generator: &mut Generator) {
        let mut mark = self.tour.mark();
        for _ in 0..=generator.one_of(MOST_BRIDGES) {
            if let Some(bridge) = double_bridge(&self.tour, self.candidates, centre, generator) {
                self.tour.apply(self.network, &bridge);
                centre = bridge.cuts[generator.one_of(4)][0];
            }
        }
        loop {
            for node in self.tour.touched(&mark) {
                if !std::mem::replace(&mut self.flags[node as usize], true) {
                    self.queue.push((self.urgency(node), node));
                }
            }
            self.tour.keep(mark);
            let Some((_, node)) = self.queue.pop() else { return };
            self.flags[node as usize] = false;
            mark = self.tour.mark();
            self.improve_at(node, MOST_STEPS, |other| !settled.has_edge(node, other));
        }
    }

    /// Mending the worst edges first, while the tour round them is still loose, finds far better
    /// tours than taking the nodes in turn.
    fn urgency(&self, node: Node) -> Cost {
        let [one, other] = self.tour.stop(node).costs;
        one.max(other).saturating_sub(self.candidates.of(node)[1].cost)
    }

    fn improve_at(&mut self, node: Node, steps: usize, is_suspect: impl Fn(Node) -> bool) {
        for other in self.tour.stop(node).links.into_iter().filter(|&other| is_suspect(other)) {
            // An attempt that has cut the tour to shreds has stopped being local.
            if self.tour.is_fragmented()
                || self.descent.improve(&mut self.tour, [node, other], steps)
            {
                return;
            }
        }
    }
}
