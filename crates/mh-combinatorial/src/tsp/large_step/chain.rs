//! The chain itself: kick, descend, accept or reject.

use mh_core::rand::Rng;
use mh_core::{Choices, Driver, Generator, log_acceptance, stream};

use super::candidates::Candidates;
use super::crew::Crew;
use super::exchange::{adopt, merge};
use super::greedy::greedy_tour;
use super::network::Network;
use super::tour::Tour;
use super::{Cost, Node};

/// Nodes that one attempt of the first descent looks at.
const BATCH: usize = 8;
/// A chain is stale after this many kicks for each node without a gain.
const PATIENCE: f64 = 1.0;

pub(super) struct Chain<'a> {
    network: &'a Network<'a>,
    driver: &'a Driver,
    crew: Crew<'a>,
    generator: Generator,
    tour: Tour,
    /// The best of every tour so far.
    best: Tour,
    /// Whether `best` has changed since it was last merged into another.
    has_news: bool,
    /// Nodes that have not been the centre of a kick in this pass.
    centres: Vec<Node>,
    pub(super) kicks: u64,
    /// The kicks that led to a different tour.
    pub(super) accepted: u64,
    kicks_at_last_gain: u64,
}

impl<'a> Chain<'a> {
    /// Begins at a local optimum, or as near as time allows. `None` if it allows no tour at all.
    pub(super) fn start(
        network: &'a Network,
        candidates: &'a Candidates,
        mut generator: Generator,
        driver: &'a Driver,
    ) -> Option<Self> {
        let order = greedy_tour(network, &candidates.ranked, &mut generator, driver)?;
        let mut chain = Self {
            network,
            driver,
            crew: Crew::new(network, candidates, driver),
            generator,
            tour: Tour::new(network, &order),
            best: Tour::default(),
            has_news: true,
            centres: Vec::new(),
            kicks: 0,
            accepted: 0,
            kicks_at_last_gain: 0,
        };
        let mut unsettled: Vec<Node> = network.nodes().collect();
        while !unsettled.is_empty() && driver.stopped().is_none() {
            unsettled = chain.descend(&unsettled);
        }
        chain.best.copy_from(&chain.tour);
        Some(chain)
    }

    /// Looks once at each of `nodes`, and returns those whose edges have changed.
    fn descend(&mut self, nodes: &[Node]) -> Vec<Node> {
        let mut changed = Vec::new();
        let batches: Vec<&[Node]> = nodes.chunks(BATCH).collect();
        let rounds = batches.len().div_ceil(self.round_size());
        for round in (0..rounds).take_while(|_| self.driver.stopped().is_none()) {
            self.driver.report("descending", None);
            // Batches far apart seldom get in each other's way.
            let count = (batches.len() - round).div_ceil(rounds);
            let found = self.crew.round(&self.tour, count, |worker, index| {
                worker.inspect(batches[round + index * rounds]);
            });
            for parts in found {
                changed.extend(parts.iter().flat_map(|part| part.cuts.as_flattened()));
                adopt(self.network, &mut self.tour, &parts, |gain| gain > 0);
            }
            self.tour.lay_out();
        }
        changed.sort_unstable();
        changed.dedup();
        changed
    }

    /// Makes one round of kicks, but no more than `most`.
    pub(super) fn advance(&mut self, most: u64, temperature: f64) {
        let count = most.min(self.round_size() as u64);
        let centres: Vec<Node> = (0..count).map(|_| self.next_centre()).collect();
        let seed = self.generator.next_u64();
        let found = self.crew.round(&self.tour, centres.len(), |worker, index| {
            worker.kick(centres[index], &self.tour, &mut stream(seed, index as u64));
        });
        self.kicks += found.len() as u64;
        let accepted_before = self.accepted;
        for parts in found {
            let log_chance = |gain: Cost| log_acceptance(gain as f64, 0.0, temperature.recip());
            let accept = |gain| self.generator.accept(log_chance(gain));
            self.accepted += u64::from(adopt(self.network, &mut self.tour, &parts, accept));
        }
        if self.accepted > accepted_before {
            self.tour.lay_out();
            if merge(self.network, &mut self.best, &self.tour) {
                (self.has_news, self.kicks_at_last_gain) = (true, self.kicks);
            }
        }
    }

    /// Attempts in a round all start from one tour, so too many would spoil each other's gains;
    /// but each round also costs a copy of the tour.
    fn round_size(&self) -> usize {
        (self.network.size() / 300).max(16)
    }

    fn next_centre(&mut self) -> Node {
        if self.centres.is_empty() {
            self.centres.extend(self.network.nodes());
        }
        self.centres.swap_remove(self.generator.one_of(self.centres.len()))
    }

    /// Gives another tour whatever this chain has done better.
    pub(super) fn merge_into(&mut self, champion: &mut Tour) {
        if std::mem::take(&mut self.has_news) {
            merge(self.network, champion, &self.best);
        }
    }

    pub(super) fn is_stale(&self) -> bool {
        (self.kicks - self.kicks_at_last_gain) as f64 > PATIENCE * self.network.size() as f64
    }

    pub(super) fn best(&self) -> &Tour {
        &self.best
    }
}
