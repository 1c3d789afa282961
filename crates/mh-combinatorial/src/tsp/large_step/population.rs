//! Tours that improve by crossover, and stay unlike each other for as long as that pays.
//!
//! The population minimises its total length less a temperature times the entropy of its edges.
//! While it is warm, a tour takes a common edge only for a good gain, and takes a rare one even at
//! a loss. So no edge dies out before it has been tried in good company.

use mh_core::parallel;
use mh_core::rand::Rng;
use mh_core::rand::seq::SliceRandom;
use mh_core::{Driver, Generator, stream};

use super::candidates::Candidates;
use super::crossover::Crossover;
use super::cycles::Cycles;
use super::exchange::Exchange;
use super::network::Network;
use super::tour::Tour;
use super::units::{Cost, Node, median};

/// The first temperature, relative to what is typically at stake in a cycle.
const HEAT: f64 = 0.3;
/// The temperature falls along a parabola, and reaches zero after this share of the generations.
const COLD_FROM: f64 = 0.9;
/// Trying cycles in pairs is dear, and pays only once single ones run out, after this share.
const PAIRS_FROM: f64 = 0.7;
/// The best tour is crossed with each of the others a few times, but no more often than this in all.
const MOST_GLEANINGS: usize = 100;

pub(super) struct Population<'a> {
    network: &'a Network<'a>,
    driver: &'a Driver,
    pub(super) tours: Vec<Tour>,
    census: Census,
    /// The first temperature, once a generation has shown what is at stake in a cycle.
    hot: Option<f64>,
}

impl<'a> Population<'a> {
    pub(super) fn new(network: &'a Network, tours: Vec<Tour>, driver: &'a Driver) -> Self {
        Self { network, driver, census: Census::of(&tours), tours, hot: None }
    }

    /// Crosses each tour with another, when the share `progress` of the generations have passed.
    pub(super) fn breed(
        &mut self,
        candidates: &Candidates,
        progress: f64,
        generator: &mut Generator,
    ) {
        self.tours.shuffle(generator);
        let (seed, size, tours) = (generator.next_u64(), self.tours.len(), &self.tours);
        let compare = |index: usize| match self.driver.stopped() {
            None => {
                let generator = &mut stream(seed, index as u64);
                Cycles::between(&tours[index], &tours[(index + 1) % size], generator)
            }
            Some(_) => Cycles::default(),
        };
        let cycles: Vec<Cycles> = parallel::map(0..size, compare);
        let hot = *self.hot.get_or_insert_with(|| HEAT * median_stake(&cycles));
        let temperature = hot * (1.0 - progress / COLD_FROM).max(0.0).powi(2);
        let price =
            |exchange: &Exchange| (temperature * self.census.entropy_lost(exchange)) as Cost;
        let in_pairs = progress > PAIRS_FROM;
        let made = parallel::map(self.tours.iter_mut().zip(&cycles), |(tour, cycles)| {
            match self.driver.stopped() {
                None => {
                    Crossover::new(self.network, candidates).cross(tour, cycles, in_pairs, price)
                }
                Some(_) => Vec::new(),
            }
        });
        made.iter().flatten().for_each(|exchange| self.census.record(exchange));
    }
}

/// How many generations it takes for good edges to spread through so many tours. The formula is a
/// fit to populations of 8 to 600.
pub(super) fn generations(size: usize) -> usize {
    (4.0 * (size as f64).powf(0.6)) as usize
}

/// The shortest of some tours, with whatever it can gain from the next best.
pub(super) fn harvest(
    network: &Network,
    candidates: &Candidates,
    mut tours: Vec<Tour>,
    generator: &mut Generator,
    driver: &Driver,
) -> Tour {
    tours.sort_by_key(Tour::length);
    let (mut best, mut crossover) = (tours.remove(0), Crossover::new(network, candidates));
    for donor in tours
        .iter()
        .cycle()
        .take(MOST_GLEANINGS.min(3 * tours.len()))
        .take_while(|_| driver.stopped().is_none())
    {
        let cycles = Cycles::between(&best, donor, generator);
        crossover.cross(&mut best, &cycles, true, |_| 0);
    }
    best
}

/// How much a cycle typically gains or loses, leaving out ties.
fn median_stake(all: &[Cycles]) -> f64 {
    let gains = all.iter().flat_map(|cycles| (0..cycles.len()).map(|index| cycles.get(index).gain));
    median(gains.map(Cost::abs).filter(|&stake| stake > 0).collect()) as f64
}

/// How many tours have each edge.
struct Census {
    /// For each node, its higher-numbered neighbours and their counts.
    counts: Vec<Vec<(Node, u32)>>,
    /// The rise in `c ln c` from each count `c` to the next.
    slopes: Vec<f64>,
}

impl Census {
    fn of(tours: &[Tour]) -> Self {
        let row = |node: Node| {
            let mut row = Vec::new();
            let others = tours.iter().flat_map(|tour| tour.stop(node).links);
            others.filter(|&other| other > node).for_each(|other| *entry(&mut row, other) += 1);
            row
        };
        let crowding = |count: usize| count as f64 * (count.max(1) as f64).ln();
        Self {
            counts: parallel::map(0..tours[0].size() as Node, row),
            slopes: (0..=tours.len()).map(|count| crowding(count + 1) - crowding(count)).collect(),
        }
    }

    /// The fall in the entropy of the edges, times the number of tours, if one made this exchange.
    fn entropy_lost(&self, exchange: &Exchange) -> f64 {
        let count = |&[a, b]: &[Node; 2]| {
            let row = &self.counts[a.min(b) as usize];
            row.iter().map(|&(other, count)| count * u32::from(other == a.max(b))).sum::<u32>()
                as usize
        };
        let joined = exchange.joins.iter().map(|edge| self.slopes[count(edge)]);
        let cut = exchange.cuts.iter().map(|edge| self.slopes[count(edge).saturating_sub(1)]);
        joined.sum::<f64>() - cut.sum::<f64>()
    }

    fn record(&mut self, exchange: &Exchange) {
        for &[a, b] in &exchange.cuts {
            *entry(&mut self.counts[a.min(b) as usize], a.max(b)) -= 1;
        }
        for &[a, b] in &exchange.joins {
            *entry(&mut self.counts[a.min(b) as usize], a.max(b)) += 1;
        }
    }
}

fn entry(row: &mut Vec<(Node, u32)>, node: Node) -> &mut u32 {
    let index = row.iter().position(|entry| entry.0 == node).unwrap_or_else(|| {
        row.push((node, 0));
        row.len() - 1
    });
    &mut row[index].1
}
