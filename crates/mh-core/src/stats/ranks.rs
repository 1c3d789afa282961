//! What the order of the stored draws shows: quantiles, R-hat and tails, from a single sort.
//!
//! R-hat is the rank-normalised, folded, split version of Vehtari, Gelman, Simpson, Carpenter
//! and Bürkner (2021). Many short chains can't pass it, however well they mix, so they are compared
//! in groups: the nested R-hat of Margossian and others (arXiv 2110.13017).

use std::f64::consts::SQRT_2;
use std::hint::select_unpredictable;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use rand::RngExt;
use statrs::function::erf::erfc_inv;

use super::quantiles::{LEVELS, interpolate, select};
use super::sort::sort;
use super::tail::heavy_tail;
use crate::streams::stream;

/// As many chains as other samplers run, and as R-hat's usual limit is meant for.
const SUPERCHAINS: usize = 4;
/// Fewer chains than this can't show whether they keep apart, and aren't grouped.
const FEWEST_GROUPED: usize = 32;
/// Chains keep apart if they differ more from each other than from their own other halves, by this
/// many standard deviations of the log of that ratio.
const APART: f64 = 4.5;

/// How many superchains this many chains make, if they can be grouped.
pub(crate) fn superchains(chains: usize) -> Option<usize> {
    (chains >= FEWEST_GROUPED && chains.is_multiple_of(SUPERCHAINS)).then_some(SUPERCHAINS)
}

pub(crate) struct Shape {
    /// At 5%, 50% and 95%.
    pub(super) quantiles: [f64; 3],
    pub(super) rhat: Option<f64>,
    /// The Pareto shape of the tails, if it is too heavy for a variance.
    pub(crate) heavy_tail: Option<f64>,
}

impl Shape {
    /// Takes the quantiles from all of a `column`, of which only a part was ranked.
    pub(crate) fn refine(&mut self, column: &[f64]) {
        if !self.quantiles[1].is_nan() {
            let mut values = column.to_vec();
            self.quantiles = LEVELS.map(|share| select(&mut values, share));
        }
    }
}

/// How long this machine takes to rank one value, measured once.
pub(crate) fn time_per_ranked_value() -> Duration {
    static TIME: OnceLock<Duration> = OnceLock::new();
    *TIME.get_or_init(|| {
        let column: Vec<f64> = stream(0, 0).random_iter().take(2048).collect();
        let ranker = Ranker::new(1, column.len());
        let trial = |_| {
            let began = Instant::now();
            std::hint::black_box(ranker.shape(&column));
            began.elapsed() / column.len() as u32
        };
        // The least of a few is the one that nothing interrupted.
        (0..3).map(trial).fold(Duration::MAX, Duration::min)
    })
}

/// What all the quantities of a run share.
pub(crate) struct Ranker {
    per_chain: usize,
    /// Each chain is split in two halves of `half_length` draws; an odd middle draw is dropped.
    halves: usize,
    half_length: usize,
    /// How many chains make a superchain.
    group: usize,
    /// The normal score of each rank in steps of a half for ties.
    scores: Vec<f64>,
}

/// A draw, and the half-chain that it came from.
#[derive(Clone, Copy)]
struct Ranked {
    value: f64,
    half: u32,
}

impl Ranker {
    pub(crate) fn new(chains: usize, per_chain: usize) -> Self {
        let (halves, half_length) = (2 * chains, per_chain / 2);
        let count = halves * half_length;
        let score = |twice_rank: usize| {
            let share = (twice_rank as f64 / 2.0 + 0.625) / (count as f64 + 0.25);
            -SQRT_2 * erfc_inv(2.0 * share)
        };
        let mut scores: Vec<f64> = (0..count).map(score).collect();
        let mirrored: Vec<f64> = scores.iter().rev().skip(1).map(|score| -score).collect();
        scores.extend(mirrored);
        Self { per_chain, halves, half_length, group: 1, scores }
    }

    /// Compares superchains, if the chains `are_short` and can be grouped.
    pub(crate) fn nested(self, are_short: bool) -> Self {
        let chains = self.halves / 2;
        Self {
            group: superchains(chains).filter(|_| are_short).map_or(1, |it| chains / it),
            ..self
        }
    }

    pub(crate) fn is_nested(&self) -> bool {
        self.group > 1
    }

    /// About the greatest R-hat that independent draws give by luck, among so many quantities.
    ///
    /// Its excess is a chi-square, whose tail is longer than a normal's where the halves are few
    /// (Laurent and Massart, 2000). Where they are many, half as much again allows for correlation.
    pub(crate) fn worst_luck(&self, quantities: usize) -> f64 {
        let (halves, length) = self.compared();
        let (sd, log) = ((2.0 / (halves - 1.0)).sqrt(), (quantities as f64).ln());
        let normal = sd * (2.0 * log).sqrt();
        1.0 + (normal + (sd * sd * log).max(0.5 * normal)) / (2.0 * length)
    }

    /// The effective size of the ranks, from the spread between chains that `rhat` stands for.
    pub(crate) fn ess(&self, rhat: f64) -> f64 {
        let (halves, length) = self.compared();
        halves * length / (1.0 + length * (rhat * rhat - 1.0)).max(1.0)
    }

    /// How many halves of superchains there are, and how many draws each has.
    fn compared(&self) -> (f64, f64) {
        ((self.halves / self.group) as f64, (self.half_length * self.group) as f64)
    }

    /// `column` holds one quantity's draws, chain after chain.
    pub(crate) fn shape(&self, column: &[f64]) -> Shape {
        if column.is_empty() || column.iter().any(|value| value.is_nan()) {
            return Shape { quantiles: [f64::NAN; 3], rhat: None, heavy_tail: None };
        }
        let sorted = self.sorted(column);
        let quantiles =
            LEVELS.map(|share| interpolate(sorted.len(), share, |rank| sorted[rank].value));
        if self.half_length < 2 || !quantiles[1].is_finite() {
            return Shape { quantiles, rhat: None, heavy_tail: None };
        }
        let folded = fold(&sorted, quantiles[1]);
        // `max` drops the NaN that comes when all the distances from the median are equal.
        let rhat = self.rhat(&sorted).max(self.rhat(&folded));
        Shape {
            quantiles,
            rhat: (!rhat.is_nan()).then_some(rhat),
            heavy_tail: heavy_tail(folded.iter().rev().map(|draw| draw.value)),
        }
    }

    fn sorted(&self, column: &[f64]) -> Vec<Ranked> {
        let length = self.half_length.max(1);
        let halves = column
            .chunks(self.per_chain)
            .flat_map(|chain| [&chain[..length], &chain[chain.len() - length..]]);
        let mut draws = Vec::with_capacity(column.len());
        for (values, half) in halves.zip(0..) {
            draws.extend(values.iter().map(|&value| Ranked { value, half }));
        }
        sort(draws, |draw| draw.value)
    }

    fn rhat(&self, sorted: &[Ranked]) -> f64 {
        let mut sums = vec![0.0; self.halves];
        // Ties share their middle rank. Rejections leave many, so no branch may depend on them.
        let mut first = 0;
        let firsts = Vec::from_iter((0..sorted.len()).map(|rank| {
            let is_tied = sorted[rank].value == sorted[rank.saturating_sub(1)].value;
            first = select_unpredictable(is_tied, first, rank);
            first as u32
        }));
        let (mut squares, mut last, mut later_first) = (0.0, 0, u32::MAX);
        for (rank, (draw, &first)) in sorted.iter().zip(&firsts).enumerate().rev() {
            last = select_unpredictable(first == later_first, last, rank);
            later_first = first;
            let score = self.scores[first as usize + last];
            sums[draw.half as usize] += score;
            squares += score * score;
        }
        let single = squared_rhat(&sums, squares, self.half_length);
        if self.group == 1 || keep_apart(&sums) {
            return single.sqrt();
        }
        let halves = sums.chunks(2 * self.group).flat_map(|superchain| {
            [0, 1].map(|half| superchain[half..].iter().step_by(2).sum::<f64>())
        });
        let nested = squared_rhat(&Vec::from_iter(halves), squares, self.half_length * self.group);
        // So few may agree by luck, where the spread of all the chains says that they shouldn't.
        nested.max(1.0 + (single - 1.0) / self.group as f64).sqrt()
    }
}

/// From the `sums` of runs of one `length`, and the sum of all their `squares`.
fn squared_rhat(sums: &[f64], squares: f64, length: usize) -> f64 {
    let (runs, length) = (sums.len() as f64, length as f64);
    let explained = sums.iter().map(|sum| sum * sum).sum::<f64>() / length;
    let within = (squares - explained).max(0.0) / (runs * (length - 1.0));
    let total: f64 = sums.iter().sum();
    let between = (explained - total * total / (runs * length)) / (runs - 1.0);
    (between / within + length - 1.0) / length
}

/// Whether chains differ by more than their shortness explains, given the `sums` of their halves.
/// Grouping would then hide a stray among its fellows.
fn keep_apart(sums: &[f64]) -> bool {
    let chains = sums.as_chunks::<2>().0;
    let mean = sums.iter().sum::<f64>() / chains.len() as f64;
    let between: f64 = chains.iter().map(|[early, late]| (early + late - mean).powi(2)).sum();
    let within: f64 = chains.iter().map(|[early, late]| (early - late).powi(2)).sum();
    between > within * (APART * 2.0 / (chains.len() as f64).sqrt()).exp()
}

/// The distances from `median` in increasing order, by merging inwards from the two ends.
fn fold(sorted: &[Ranked], median: f64) -> Vec<Ranked> {
    let mut folded = sorted.to_vec();
    let (mut low, mut high) = (0, sorted.len());
    for slot in folded.iter_mut().rev() {
        let low_is_further = median - sorted[low].value > sorted[high - 1].value - median;
        let draw = sorted[select_unpredictable(low_is_further, low, high - 1)];
        *slot = Ranked { value: (draw.value - median).abs(), ..draw };
        low += usize::from(low_is_further);
        high -= usize::from(!low_is_further);
    }
    folded
}
