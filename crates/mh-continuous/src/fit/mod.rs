//! Fitting a mixture to a density: climb to its modes, put a bump on each, then refit by weight.

mod climb;
mod grow;
mod laplace;
mod mixture;
mod refit;
mod search;

use mh_core::Driver;
use mh_lanes::WIDTH;

use self::laplace::Peak;
pub use self::mixture::{Component, Mixture};
use self::refit::TAIL_SHARES;
pub(crate) use self::refit::Trial;
use self::search::Search;
use crate::error::check_length;
use crate::survey::{Point, Survey};
use crate::{Bounds, Density, Error, Unconstrained};

const MOST_REFITS: usize = 12;

/// Components are added to a poor fit in up to this many dimensions.
const MOST_GROWN_VARIABLES: usize = 5;

/// An approximation to a density, in free coordinates, that is easy to draw from.
///
/// ```
/// use mh_continuous::{Bounds, Closure, Driver, Fit, Plan};
///
/// let density = Closure::new(1, |x| -0.5 * (x[0] - 50.0).powi(2));
/// let plan = Plan::default();
/// let fit = Fit::new(&density, &Bounds::none(1), &[], &Driver::start(&plan), plan.seed)?;
/// assert!((fit.mixture().components()[0].mean[0] - 50.0).abs() < 0.2);
/// assert!(fit.efficiency() > 0.9);
/// # Ok::<(), mh_continuous::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Fit {
    pub(crate) trial: Trial,
    /// The top of each smooth mode, heaviest first.
    pub(crate) modes: Vec<Point>,
    /// Whether the search gave up while it was still finding modes that matter.
    pub(crate) has_unseen_modes: bool,
    evaluations: u64,
}

impl Fit {
    /// The most coordinates that a fit takes.
    pub const MOST_VARIABLES: usize = 500;

    /// Fits `density`. The search for modes also climbs from `hints`, which are points in bounds.
    pub fn new(
        density: &dyn Density,
        bounds: &Bounds,
        hints: &[Vec<f64>],
        driver: &Driver,
        seed: u64,
    ) -> Result<Self, Error> {
        check_length("the bounds", density.dimension(), bounds.dimension())?;
        let mut survey = Survey::new(Unconstrained::new(density, bounds), driver, seed);
        let mut starts = Vec::new();
        for hint in hints {
            let hint: Vec<Option<f64>> = hint.iter().copied().map(Some).collect();
            starts.push(survey.free_start(&hint)?.into_iter().flatten().collect());
        }
        Self::from_survey(&mut survey, starts)
    }

    /// The fitted mixture.
    pub fn mixture(&self) -> &Mixture {
        &self.trial.mixture
    }

    /// The effective share of a trial batch of importance-weighted draws: 1 for a perfect fit.
    pub fn efficiency(&self) -> f64 {
        self.trial.efficiency()
    }

    /// A rough estimate of the log of the density's integral, from that batch.
    pub fn log_mass(&self) -> f64 {
        self.trial.log_mass()
    }

    /// How many times the density was evaluated.
    pub fn evaluations(&self) -> u64 {
        self.evaluations
    }

    /// Tries more components, if the fit is poor and has few variables.
    pub(crate) fn grow(&mut self, survey: &mut Survey) -> Result<(), Error> {
        if !self.trial.is_good()
            && survey.dimension() <= MOST_GROWN_VARIABLES
            && let Some(trial) = grow::grown(survey, self.trial.clone())?
        {
            self.trial = trial;
        }
        Ok(())
    }

    pub(crate) fn from_survey(survey: &mut Survey, hints: Vec<Point>) -> Result<Self, Error> {
        match survey.dimension() {
            0 => return Err(Error::NoVariables),
            1..=Self::MOST_VARIABLES => {}
            _ => return Err(Error::TooManyVariables { limit: Self::MOST_VARIABLES }),
        }
        let mut search = Search::new(survey, hints)?;
        let mut trial = mixture_on(survey, &search.peaks)?;
        // A draw of outsized weight may lie on the flank of a mode that the climbs missed.
        for _ in 0..3 {
            let stands_out =
                trial.stickiness() > 20.0 && trial.roughness() < 5.0 && survey.dimension() <= 30;
            if !stands_out || search.explore(survey, &trial.heaviest(4))? == 0.0 {
                break;
            }
            trial = mixture_on(survey, &search.peaks)?;
        }

        let smooth = search.peaks.into_iter().filter(|peak| peak.is_smooth);
        Ok(Self {
            trial,
            modes: smooth.map(|peak| peak.top.data.into()).collect(),
            has_unseen_modes: !search.is_complete,
            evaluations: survey.evaluations,
        })
    }
}

/// How many draws a trial takes: `work`'s worth, but from 512 to `most`.
fn trial_size(survey: &Survey, mixture: &Mixture, work: usize, most: usize) -> usize {
    let components = mixture.components().len();
    let per_draw = survey.target.cost() + components * (4 * survey.dimension().pow(2) + 100);
    (work / per_draw).clamp(512, most).max(128 * components).next_multiple_of(WIDTH)
}

fn try_out(survey: &mut Survey, mixture: Mixture) -> Result<Trial, Error> {
    let count = trial_size(survey, &mixture, 10_000_000, 4096);
    Trial::new(survey, mixture, count)
}

/// The best mixture that can be made from the peaks, with as long a trial as is cheap.
fn mixture_on(survey: &mut Survey, peaks: &[Peak]) -> Result<Trial, Error> {
    let components = peaks.iter().map(|peak| {
        let mut component = peak.component.clone();
        component.weight = (peak.log_mass() - peaks[0].log_mass()).exp().max(0.02);
        component
    });
    let first = try_out(survey, Mixture::new(components.collect(), TAIL_SHARES.0))?;
    let best = refit(survey, first)?;
    confirm(survey, best)
}

/// A longer trial of the same mixture, where that is cheap. It shows up rarer flaws.
fn confirm(survey: &mut Survey, trial: Trial) -> Result<Trial, Error> {
    let count = trial_size(survey, &trial.mixture, 10_000_000, 16_384);
    if count > trial.len() { Trial::new(survey, trial.mixture, count) } else { Ok(trial) }
}

/// Refits a mixture while that pays, and returns the best that was tried.
fn refit(survey: &mut Survey, mut latest: Trial) -> Result<Trial, Error> {
    let mut best = latest.clone();
    let good_enough = if best.len() > 512 { 0.85 } else { 0.6 };
    let mut stale = 0;
    for _ in 0..MOST_REFITS {
        let patience = match survey.dimension() {
            // A trial has too few draws to improve on so large a matrix.
            100.. => 0,
            dimension if dimension > 30 || best.efficiency() > 0.5 => 2,
            _ => 4,
        };
        if best.efficiency() > good_enough || stale >= patience {
            break;
        }
        latest = try_out(survey, latest.refitted())?;
        let is_hopeless = best.efficiency() < 0.02;
        let gain = latest.efficiency() / best.efficiency();
        let is_smoother = is_hopeless && latest.roughness() < 0.8 * best.roughness();
        stale = if gain > 1.05 || is_smoother { 0 } else { stale + 1 };
        // Among fits that seem alike the later is better: it has seen more of the tails.
        if gain > 0.95 || is_smoother {
            best = latest.clone();
        }
    }
    Ok(best)
}
