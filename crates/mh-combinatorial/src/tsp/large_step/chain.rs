//! The chain itself: kick, descend, accept or reject.
//!
//! Kicks run in rounds. All those of a round begin from the same tour, on some thread's copy, and
//! yield the exchanges that they found. So the result doesn't depend on the threads.

use std::sync::atomic::{AtomicUsize, Ordering};

use mh_core::parallel;
use mh_core::rand::Rng;
use mh_core::{Choices, Driver, Generator, log_acceptance, stream};

use super::candidates::Candidates;
use super::difference::adopt;
use super::exchange::Exchange;
use super::network::Network;
use super::optimiser::Optimiser;
use super::tour::Tour;
use super::units::{Cost, MOST_NODES_HELD, Node};

/// A round has a kick for so many nodes. More would spoil each other's gains; but each round also
/// costs a copy of the tour.
const NODES_PER_KICK: usize = 300;
/// Enough kicks to keep the threads busy.
const LEAST_ROUND: usize = 16;

pub(super) struct Chain<'a> {
    network: &'a Network<'a>,
    driver: &'a Driver,
    pub(super) tour: Tour,
    workers: Vec<Worker<'a>>,
    /// Nodes that have not been the centre of a kick in this pass.
    centres: Vec<Node>,
}

/// Threads share no cache line.
#[repr(align(128))]
struct Worker<'a> {
    optimiser: Optimiser<'a>,
    copy: Tour,
}

/// The kicks of a round, and how many of them led to a different tour.
#[derive(Clone, Copy, Default)]
pub(super) struct Kicks {
    pub(super) made: u64,
    pub(super) accepted: u64,
}

impl<'a> Chain<'a> {
    pub(super) fn new(
        network: &'a Network,
        candidates: &'a Candidates,
        mut tour: Tour,
        driver: &'a Driver,
    ) -> Self {
        tour.lay_out();
        let worker =
            || Worker { optimiser: Optimiser::new(network, candidates), copy: Tour::default() };
        let count = rayon::current_num_threads().min(MOST_NODES_HELD / network.size());
        let workers = std::iter::repeat_with(worker).take(count).collect();
        Self { network, driver, tour, workers, centres: Vec::new() }
    }

    /// Makes one round of kicks, but no more than `most`.
    pub(super) fn advance(
        &mut self,
        most: u64,
        temperature: f64,
        generator: &mut Generator,
    ) -> Kicks {
        let count = most.min((self.network.size() / NODES_PER_KICK).max(LEAST_ROUND) as u64);
        let centres: Vec<Node> = (0..count).map(|_| self.next_centre(generator)).collect();
        let found = self.kick(&centres, generator.next_u64());
        let mut kicks = Kicks { made: found.len() as u64, accepted: 0 };
        for (_, parts) in found {
            let accept = |gain: Cost| {
                generator.accept(log_acceptance(gain as f64, 0.0, temperature.recip()))
            };
            kicks.accepted += u64::from(adopt(self.network, &mut self.tour, &parts, accept));
        }
        if kicks.accepted > 0 {
            self.tour.lay_out();
        }
        kicks
    }

    /// What a kick at each centre found, in order. Some are missing if time runs out.
    fn kick(&mut self, centres: &[Node], seed: u64) -> Vec<(usize, Vec<Exchange>)> {
        let (next, tour, driver) = (AtomicUsize::new(0), &self.tour, self.driver);
        let work = |Worker { optimiser, copy }: &mut Worker| {
            let mut found = Vec::new();
            loop {
                let index = next.fetch_add(1, Ordering::Relaxed);
                if index >= centres.len() || driver.stopped().is_some() {
                    return found;
                }
                if found.is_empty() {
                    copy.copy_from(tour);
                }
                let generator = &mut stream(seed, index as u64);
                found.push((index, optimiser.kick(copy, tour, centres[index], generator)));
            }
        };
        let mut found: Vec<_> =
            parallel::map(&mut self.workers, work).into_iter().flatten().collect();
        found.sort_unstable_by_key(|entry| entry.0);
        found
    }

    fn next_centre(&mut self, generator: &mut Generator) -> Node {
        if self.centres.is_empty() {
            self.centres.extend(self.network.nodes());
        }
        self.centres.swap_remove(generator.one_of(self.centres.len()))
    }
}
