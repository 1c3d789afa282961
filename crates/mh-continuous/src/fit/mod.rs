//! Fitting a mixture to a density: climb to its modes, put a bump on each, then refit by weight.

mod climb;
mod laplace;
mod mixture;
mod refit;

use mh_core::Driver;
use mh_lanes::WIDTH;

use self::laplace::Peak;
pub use self::mixture::{Component, Mixture};
use self::refit::TAIL_SHARES;
pub(crate) use self::refit::Trial;
use crate::error::check_length;
use crate::survey::{Point, Survey};
use crate::{Bounds, Density, Error, Unconstrained};

/// Modes this many nats lighter than the heaviest are left out.
const NEGLIGIBLE: f64 = 15.0;

/// The widest scale of the random starts.
const WIDEST: f64 = 1000.0;

const MOST_REFITS: usize = 12;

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
    /// Whether so many modes were reached just once that others must have been missed.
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

    pub(crate) fn from_survey(survey: &mut Survey, hints: Vec<Point>) -> Result<Self, Error> {
        match survey.dimension() {
            0 => return Err(Error::NoVariables),
            1..=Self::MOST_VARIABLES => {}
            _ => return Err(Error::TooManyVariables { limit: Self::MOST_VARIABLES }),
        }
        let mut peaks = search(survey, hints)?;
        let mut trial = refine(survey, &peaks)?;
        // A draw of outsized weight may lie on the flank of a mode that the climbs missed.
        for _ in 0..3 {
            if trial.stickiness() < 20.0 || trial.roughness() > 5.0 {
                break;
            }
            if explore(survey, &trial.heaviest(2), &mut peaks)? == 0 {
                break;
            }
            trial = refine(survey, &peaks)?;
        }
        let lightest = peaks[0].log_mass() - 4.0;
        let is_lone =
            |peak: &&Peak| peak.is_smooth && peak.visits == 1 && peak.log_mass() > lightest;
        Ok(Self {
            trial,
            has_unseen_modes: survey.dimension() > 2 && peaks.iter().filter(is_lone).count() >= 4,
            modes: peaks
                .into_iter()
                .filter(|peak| peak.is_smooth)
                .map(|peak| peak.top.data.into())
                .collect(),
            evaluations: survey.evaluations,
        })
    }
}

/// Finds the modes that matter, heaviest first.
fn search(survey: &mut Survey, mut starts: Vec<Point>) -> Result<Vec<Peak>, Error> {
    let count = start_count(survey);
    let anywhere = vec![None; survey.dimension()];
    let mut heights = survey.values(&starts)?.into_iter();
    starts.retain(|_| heights.next().is_some_and(f64::is_finite));
    match survey.starts(count, WIDEST, &anywhere) {
        Ok(random) => starts.extend(random),
        Err(Error::NoStart { .. } | Error::Undefined { .. }) if !starts.is_empty() => {}
        Err(error) => return Err(error),
    }
    starts.sort_by(|a, b| a[0].total_cmp(&b[0]));
    starts.dedup();
    let mut peaks = Vec::new();
    explore(survey, &starts, &mut peaks)?;
    if peaks.is_empty() {
        return Err(Error::NoMode);
    }
    // Where there are several modes there may be more, most likely among them.
    for _ in 0..6 {
        if peaks.iter().filter(|peak| peak.is_smooth).count() < 2 {
            break;
        }
        let starts = starts_among(survey, &peaks, count.min(32))?;
        if explore(survey, &starts, &mut peaks)? == 0 {
            break;
        }
    }
    Ok(peaks)
}

/// As many starts as a small share of the work of sampling pays for.
fn start_count(survey: &Survey) -> usize {
    let (dimension, cost) = (survey.dimension(), survey.target.cost());
    let per_start = 12 * (cost * (2 * dimension + 10) + 4 * dimension.pow(3));
    let fewest = if dimension > 50 { 2 } else { 4 };
    ((3000 * cost).max(100_000_000) / per_start).clamp(fewest, 64)
}

/// Random points spread as the peaks are, but more widely.
fn starts_among(survey: &mut Survey, peaks: &[Peak], count: usize) -> Result<Vec<Point>, Error> {
    let ranges: Vec<(f64, f64)> = (0..survey.dimension())
        .map(|index| {
            let values = || peaks.iter().map(|peak| peak.top[index]);
            (values().fold(f64::MAX, f64::min), values().fold(f64::MIN, f64::max))
        })
        .collect();
    let mut draw = || -> Point {
        let noise = survey.normals(ranges.len());
        let place =
            |(&(low, high), noise): (&(f64, f64), f64)| low + (high - low) * (0.5 + 0.6 * noise);
        ranges.iter().zip(noise).map(place).collect()
    };
    let mut starts: Vec<Point> = (0..count).map(|_| draw()).collect();
    let mut heights = survey.values(&starts)?.into_iter();
    starts.retain(|_| heights.next().is_some_and(f64::is_finite));
    Ok(starts)
}

/// Climbs from `starts`, adds the peaks that are new and not negligible, and says how many.
fn explore(survey: &mut Survey, starts: &[Point], peaks: &mut Vec<Peak>) -> Result<usize, Error> {
    let mut summits = climb::climb(survey, starts, peaks)?;
    summits.sort_by(|a, b| b.height.total_cmp(&a.height));
    let mut added = 0;
    for summit in summits {
        if let Some(peak) = peaks.iter_mut().find(|peak| peak.covers(&summit.point, summit.height))
        {
            peak.visits += summit.visits;
            continue;
        }
        // A low summit counts only by being broad, and that is known only of a smooth one.
        let depth = if summit.is_smooth { 20.0 * survey.dimension() as f64 } else { 0.0 };
        let is_low = |best: &Peak| summit.height < best.height - NEGLIGIBLE - depth;
        if !summit.height.is_finite() || peaks.first().is_some_and(is_low) {
            continue;
        }
        let peak = match Peak::new(survey, summit) {
            Err(Error::NoMode) => continue,
            peak => peak?,
        };
        if peaks.first().is_none_or(|best| peak.log_mass() > best.log_mass() - NEGLIGIBLE) {
            peaks.insert(peaks.partition_point(|other| other.log_mass() >= peak.log_mass()), peak);
            added += 1;
        }
    }
    let lightest = peaks.first().map_or(0.0, Peak::log_mass) - NEGLIGIBLE;
    peaks.retain(|peak| peak.log_mass() > lightest);
    Ok(added)
}

/// Refits the peaks' mixture while that pays, and returns the best that was tried.
fn refine(survey: &mut Survey, peaks: &[Peak]) -> Result<Trial, Error> {
    let (dimension, cost) = (survey.dimension(), survey.target.cost());
    let per_draw = cost + peaks.len() * (4 * dimension * dimension + 100);
    let count =
        (10_000_000 / per_draw).clamp(512, 4096).max(64 * peaks.len()).next_multiple_of(WIDTH);
    let components = peaks.iter().map(|peak| {
        let mut component = peak.component.clone();
        component.weight = (peak.log_mass() - peaks[0].log_mass()).exp().max(0.02);
        component
    });
    let mut latest = Trial::new(survey, Mixture::new(components.collect(), TAIL_SHARES.0), count)?;
    let mut best = latest.clone();
    let good_enough = if count > 512 { 0.85 } else { 0.6 };
    let mut stale = 0;
    for _ in 0..MOST_REFITS {
        let patience = if best.efficiency() > 0.5 || dimension > 30 { 2 } else { 4 };
        if best.efficiency() > good_enough || stale >= patience {
            break;
        }
        latest = Trial::new(survey, latest.refitted(), count)?;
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
