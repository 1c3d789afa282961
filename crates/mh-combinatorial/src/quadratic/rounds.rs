//! What each round of a search does, given how the last one went.

use mh_core::quantile;

/// The sweeps of the first round. Short rounds reach an easy goal soon, and leave an answer to
/// give if the run is interrupted.
const FIRST_SWEEPS: f64 = 24.0;
/// How many times longer each round is than the one before, while length is what pays.
const GROWTH: f64 = 6.0;
/// The same after a repeat that gained nothing. Short anneals can end in one basin for ever.
const GROWTH_IN_VAIN: f64 = 1.5;
/// Each lengthening that pays gains about this share of what the one before did.
const DECAY: f64 = 0.4;
/// That many times the chains, resampled, gain about this many of their standard deviations.
const GAIN_OF_REPEATS: f64 = 2.0;
/// Merging a block's chains, and renormalising them, take about as long as this many sweeps.
const MERGING: f64 = 60.0;
const RENORMALISING: f64 = 200.0;
/// A shorter round than this is neither renormalised nor resampled.
const LONG: f64 = 600.0;
/// While annealing and tabu search race, the one that is behind gets this share of each round.
const TRAILING: f64 = 0.2;

/// One round's work, in sweeps or their equal.
#[derive(Clone, Copy)]
pub(super) struct Round {
    pub(super) annealing: f64,
    /// Time is always left for this, but it counts as steps only if it renormalises.
    pub(super) recombining: f64,
    pub(super) tabu: f64,
    pub(super) renormalises: bool,
    /// Whether every second block is a population, or in the last round every one.
    pub(super) resamples: bool,
    pub(super) is_last: bool,
}

/// How a round's first block fared. Its chains are always independent.
pub(super) struct Report {
    pub(super) scores: Vec<f64>,
    /// The score of what was made of them.
    pub(super) recombined: f64,
    /// The best score so far of annealing, and of each tabu search.
    pub(super) by_annealing: f64,
    pub(super) by_tabu: Vec<f64>,
    /// The loss by a flip, at the best state, that a quarter of flips stay within.
    pub(super) wall: f64,
    /// Scores that differ by no more than this are equal.
    pub(super) rounding: f64,
}

pub(super) struct Rounds {
    sweeps: f64,
    is_growing: bool,
    is_sparse: bool,
    is_timed: bool,
    /// Whether recombining is worth more than a population's selection would be.
    needs_variety: bool,
    last_mean: f64,
    last_best: f64,
    race: Race,
    /// Whether annealing and every tabu search have reached the same score.
    is_unanimous: bool,
}

/// How tabu search stands against annealing.
#[derive(Clone, Copy, PartialEq)]
enum Race {
    /// It begins in the second round, since most easy problems end in the first.
    Waiting,
    Behind,
    Level,
    Ahead,
    /// It did no better than a typical chain, or the problem is too large for it.
    Out,
}

impl Rounds {
    pub(super) fn new(is_sparse: bool, suits_tabu: bool, is_timed: bool) -> Self {
        Self {
            sweeps: FIRST_SWEEPS,
            is_growing: true,
            is_sparse,
            is_timed,
            needs_variety: false,
            last_mean: f64::NEG_INFINITY,
            last_best: f64::NEG_INFINITY,
            race: if suits_tabu { Race::Waiting } else { Race::Out },
            is_unanimous: false,
        }
    }

    /// The next round. If too little is `left` for a proper one after it, it takes all there is.
    pub(super) fn next(&self, left: f64) -> Round {
        // Until a sweep has been timed, what is left is too rough a guess to forgo the race on.
        let is_guess = self.is_timed && self.race == Race::Waiting;
        let is_last =
            left < self.sweeps * if self.is_growing && !is_guess { 2.0 * GROWTH } else { 2.0 };
        let all = if is_last { left } else { self.sweeps };
        let tabu = match self.race {
            Race::Behind => all * TRAILING,
            Race::Level => all / 2.0,
            Race::Ahead => all * (1.0 - TRAILING),
            Race::Waiting | Race::Out => 0.0,
        };
        let is_long = all - tabu >= LONG;
        let recombining = match (self.is_sparse, is_long) {
            (true, true) => RENORMALISING,
            (true, false) => MERGING.min((all - tabu) / 3.0),
            (false, _) => 0.0,
        };
        Round {
            annealing: all - tabu - if is_last && is_long { recombining } else { 0.0 },
            recombining,
            tabu,
            renormalises: is_long,
            resamples: is_long && !self.needs_variety,
            is_last,
        }
    }

    pub(super) fn learn(&mut self, round: Round, report: &Report) {
        self.choose_length(round, report);
        self.judge_race(report);
    }

    fn choose_length(&mut self, round: Round, report: &Report) {
        let scores = || report.scores.iter().copied();
        let mean = scores().sum::<f64>() / scores().len() as f64;
        let variance = scores().map(|score| (score - mean).powi(2)).sum::<f64>();
        let spread = (variance / scores().len() as f64).sqrt();
        let recombination = report.recombined - quantile(scores(), 1.0);
        self.needs_variety = recombination > GAIN_OF_REPEATS * spread;
        let rival = recombination.max(GAIN_OF_REPEATS * spread);
        self.is_growing &= round.annealing < LONG || DECAY * (mean - self.last_mean) > rival;
        // Once repeats pay better than length, rounds lengthen only slowly, unless repeats fail too.
        self.sweeps = match (self.is_growing, report.by_annealing > self.last_best) {
            (true, _) => GROWTH * self.sweeps,
            (false, true) => self.sweeps + FIRST_SWEEPS,
            (false, false) => GROWTH_IN_VAIN * self.sweeps,
        };
        (self.last_mean, self.last_best) = (mean, report.by_annealing);
    }

    fn judge_race(&mut self, report: &Report) {
        let [median, good] =
            [0.5, 0.75].map(|share| quantile(report.scores.iter().copied(), share));
        let by_tabu = report.by_tabu.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        let lead = by_tabu - report.by_annealing;
        let shortfall = by_tabu.max(report.by_annealing) - good;
        // Chains freeze while walls still matter, so they can't settle differences far below those.
        let is_walled = shortfall > report.rounding && shortfall < report.wall;
        let agrees = |score: &f64| (score - report.by_annealing).abs() <= report.rounding;
        self.is_unanimous = !report.by_tabu.is_empty() && report.by_tabu.iter().all(agrees);
        self.race = match self.race {
            Race::Waiting if is_walled => Race::Level,
            Race::Waiting => Race::Behind,
            Race::Out => Race::Out,
            _ if lead > report.rounding => Race::Ahead,
            _ if by_tabu - median <= report.rounding && !is_walled => Race::Out,
            _ if lead < -report.rounding => Race::Behind,
            race => race,
        };
    }

    /// Whether annealing has yet to show that it needs no help from tabu search.
    pub(super) fn needs_tabu(&self) -> bool {
        !matches!(self.race, Race::Waiting | Race::Out) && !self.is_unanimous
    }
}
