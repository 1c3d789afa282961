//! Fitting a mixture to a density: climb to its modes, put a bump on each, then refit.

mod climb;
mod grow;
mod laplace;
mod mixture;
mod refit;
mod search;
mod tails;
mod trial;
mod variational;

use self::laplace::Peak;
pub(crate) use self::mixture::{Component, Mixture};
use self::search::Search;
pub(crate) use self::trial::Trial;
use crate::Error;
use crate::survey::{Point, Survey};

/// Components are added to a poor fit in up to this many dimensions.
const MOST_GROWN_VARIABLES: usize = 5;

/// Past this many dimensions, one draw's weight says little about where the fit is wrong.
const FEW_VARIABLES: usize = 30;

/// The least weight that a mode begins with, beside 1 for the heaviest. Laplace's estimate of its
/// mass may be far too low, and it needs draws to show that.
const LEAST_WEIGHT: f64 = 0.02;

/// An approximation to a density, in free coordinates, that is easy to draw from.
#[derive(Clone, Debug)]
pub(crate) struct Fit {
    pub(crate) trial: Trial,
    /// The top of each smooth mode, heaviest first.
    pub(crate) modes: Vec<Point>,
    /// Whether the search gave up while it was still finding modes that matter.
    pub(crate) has_unseen_modes: bool,
}

impl Fit {
    /// The most coordinates that a fit takes.
    pub(crate) const MOST_VARIABLES: usize = 500;

    /// Fits the density of `survey`, climbing also from `hints` in free coordinates.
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
            let has_lead = trial.has_outlier() && survey.dimension() <= FEW_VARIABLES;
            if !has_lead || search.explore(survey, &trial.heaviest(4))? == 0.0 {
                break;
            }
            trial = mixture_on(survey, &search.peaks)?;
        }

        let smooth = search.peaks.into_iter().filter(|peak| peak.is_smooth);
        Ok(Self {
            trial,
            modes: smooth.map(|peak| peak.top.data.into()).collect(),
            has_unseen_modes: !search.is_complete,
        })
    }

    pub(crate) fn mixture(&self) -> &Mixture {
        &self.trial.mixture
    }

    /// The effective share of a trial batch of importance-weighted draws: 1 for a perfect fit.
    pub(crate) fn efficiency(&self) -> f64 {
        self.trial.efficiency()
    }

    /// Whether chains can rely on draws from it alone, once any components that it lacks are added.
    pub(crate) fn make_reliable(&mut self, survey: &mut Survey) -> Result<bool, Error> {
        let mut reliable = tails::covered(survey, self.trial.clone())?;
        if reliable.is_none() && survey.dimension() <= MOST_GROWN_VARIABLES {
            reliable = grow::grown(survey, self.trial.clone())?;
        }
        let Some(trial) = reliable else { return Ok(false) };
        self.trial = trial;
        Ok(true)
    }

    /// Whether it says more about where the mass lies than random points do. One that sits in the
    /// neck of a funnel doesn't.
    pub(crate) fn is_informative(&self) -> bool {
        let dimension = self.mixture().dimension();
        match self.modes.len() {
            // A climb that found no smooth top and no wall may have run down a neck, where a bump
            // fits its surroundings well and holds no mass.
            0 => {
                self.efficiency() > 0.05
                    && (dimension <= MOST_GROWN_VARIABLES || self.trial.meets_a_wall())
            }
            // In many dimensions even a useful fit has next to no efficiency.
            1 if dimension > FEW_VARIABLES => {
                self.trial.roughness() < Trial::NEARLY_RIGHT + 0.25 * dimension as f64
            }
            1 => self.efficiency() > 0.01,
            _ => true,
        }
    }

    /// Whether its covariance is better than what a few hundred draws of chains would give.
    pub(crate) fn beats_a_pilot(&self) -> bool {
        self.mixture().dimension() > FEW_VARIABLES && self.trial.roughness() < Trial::NEARLY_RIGHT
    }
}

/// The best mixture that can be made from the peaks, with as long a trial as is cheap.
fn mixture_on(survey: &mut Survey, peaks: &[Peak]) -> Result<Trial, Error> {
    let components = peaks.iter().map(|peak| {
        let mut component = peak.component.clone();
        component.weight = (peak.log_mass() - peaks[0].log_mass()).exp().max(LEAST_WEIGHT);
        component
    });
    let mixture = Mixture::new(components.collect(), Mixture::LEAST_TAIL_SHARE);
    let mut trial = Trial::short(survey, mixture)?;
    if let [peak] = peaks
        && peak.is_smooth
    {
        trial = refit::by_slopes(survey, trial)?;
    }
    refit::by_weights(survey, trial)?.lengthened(survey)
}
