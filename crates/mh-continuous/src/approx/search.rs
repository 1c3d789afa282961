//! Finding the modes that matter.

use std::iter::repeat;
use std::mem::take;

use nalgebra::DVector;

use super::climb::{Patience, climb};
use super::evaluator::BatchEvaluator;
use super::laplace::{Laplace, Optimum};
use crate::error::Error;
use crate::rows::Point;

/// Modes this many nats lighter than the heaviest are left out.
const NEGLIGIBLE: f64 = 15.0;

/// New modes with this share of the mass show that the search isn't over.
const NOTABLE_SHARE: f64 = 1e-3;

/// The widest scale of the random starts.
const WIDEST: f64 = 1000.0;

/// The fewest starts for a density that isn't log-concave, and so may have several modes.
const FEWEST_IF_BUMPY: usize = 10;

/// The search for further modes gives up at this many, or after this many rounds.
const MOST_PEAKS: usize = 300;
const MOST_ROUNDS: usize = 30;

/// One more mode like those known would very likely turn up before each had been met again this
/// many times. However many there are, the search asks for no more than `MOST_REPEATS` meetings,
/// and when it must give up, it is content with `FEWEST_REPEATS`.
const REPEATS_PER_MODE: usize = 6;
const MOST_REPEATS: usize = 400;
const FEWEST_REPEATS: usize = 60;

/// The fewest climbs where one is cheap, and the most that advance together.
const FEWEST_STARTS: usize = 4;
const MOST_STARTS: usize = 64;

/// Past this many variables a climb is too dear to repeat for the sake of other modes.
const CHEAP_TO_CLIMB: usize = 50;

/// Such a climb from a random start is mostly running down the neck of a hierarchy if the density
/// isn't concave, and each such step takes an eigendecomposition. With this many variables it is
/// given up at the first, since chains find the bulk sooner. With fewer it gets more.
const ONE_BUMP: usize = 200;

/// A dip of fewer nats than this doesn't part two modes.
const VALLEY: f64 = 0.02;

/// A mode and its relabelling differ by less than this many nats.
const ALIKE: f64 = 0.1;

/// A lead is on a known peak unless it is this many nats higher than any of them would make it.
const UNEXPLAINED: f64 = 5.0;

/// Climbs and populations from afar end on a broad peak, and pass a narrow one beside it. So in up
/// to this many variables, a few of the heaviest are also drawn from at these multiples of their width.
const MOST_FOR_NEIGHBOURS: usize = 12;
const SURROUNDED: usize = 3;
const WIDENINGS: [f64; 5] = [3.0, 5.0, 8.0, 16.0, 32.0];
const DRAWS_PER_WIDTH: usize = 96;

/// The peaks found so far, heaviest first.
#[derive(Default)]
pub(super) struct Search {
    pub(super) peaks: Vec<Laplace>,
    /// Whether fresh starts had stopped finding modes that matter.
    pub(super) is_complete: bool,
    /// How many climbs have ended at a known peak since one that matters was found.
    repeats: usize,
    patience: Patience,
    /// The tops of smooth peaks that are too light to matter. They show that climbs can go astray.
    lesser: Vec<DVector<f64>>,
    /// The tops of the smooth peaks that have yet to be relabelled.
    fresh: Vec<DVector<f64>>,
    /// Whether any peak was found by relabelling another.
    has_images: bool,
}

impl Search {
    /// Climbs from `hints` and from random starts, until there is at least one peak. If it
    /// `stays_near` the hints, so do those starts.
    pub(super) fn new(
        evaluator: &mut BatchEvaluator,
        hints: Vec<Point>,
        stays_near: bool,
    ) -> Result<Self, Error> {
        let most_bumps = match evaluator.dimension() {
            ..=CHEAP_TO_CLIMB => usize::MAX,
            dimension => ONE_BUMP.pow(2).div_ceil(dimension.pow(2)),
        };
        let mut search =
            Self { patience: Patience { most_bumps, has_allowance: true }, ..Self::default() };
        let count = if stays_near {
            search.explore_near(evaluator, hints)?;
            FEWEST_STARTS
        } else {
            search.explore_widely(evaluator, hints)?.max(16)
        };
        search.patience.most_bumps = usize::MAX;
        let leads = search.filled_leads(evaluator);
        // Only a density that may have several modes comes with leads.
        let may_have_neighbours = !leads.is_empty() && !evaluator.target.is_costly();
        search.follow(evaluator, leads)?;
        if may_have_neighbours && evaluator.dimension() <= MOST_FOR_NEIGHBOURS {
            let around = search.points_around(evaluator);
            search.follow(evaluator, around)?;
        }
        if search.peaks.is_empty() {
            return Err(Error::NoMode);
        }
        // From here on climbs are counted as evidence, which one that is cut short isn't.
        search.patience.has_allowance = false;
        search.look_among_peaks(evaluator, count)?;
        Ok(search)
    }

    fn explore_near(
        &mut self,
        evaluator: &mut BatchEvaluator,
        mut starts: Vec<Point>,
    ) -> Result<(), Error> {
        while starts.len() < FEWEST_STARTS {
            let noise = evaluator.normals(evaluator.dimension());
            let nudged = |(at, &value): (usize, &f64)| {
                value + 0.25 * evaluator.stride(at, value) * noise[at]
            };
            starts.push(starts[0].iter().enumerate().map(nudged).collect());
        }
        let starts = evaluator.feasible(starts)?;
        self.explore(evaluator, &starts).map(drop)
    }

    /// Returns how many climbs the allowance pays for.
    fn explore_widely(
        &mut self,
        evaluator: &mut BatchEvaluator,
        hints: Vec<Point>,
    ) -> Result<usize, Error> {
        let count = start_count(evaluator);
        // Next to the origin is the safest start for a regression, whatever its columns' units.
        // Far from there, a costly target is likely to be costlier still.
        let widest = if evaluator.target.is_costly() { 2.0 } else { WIDEST };
        let wider =
            (1..count).map(|index| widest.powf(((index - 1) as f64 / count as f64).powi(2)));
        let scales: Vec<f64> = std::iter::once(1.0 / WIDEST).chain(wider).collect();
        let mut starts = evaluator.feasible(hints)?;
        match evaluator.starts(&scales, &vec![None; evaluator.dimension()]) {
            Ok(random) => starts.extend(random),
            Err(Error::NoStart { .. } | Error::Undefined { .. }) if !starts.is_empty() => {}
            Err(error) => return Err(error),
        }
        starts.sort_by(|a, b| a[0].total_cmp(&b[0]));
        starts.dedup();
        self.explore(evaluator, &starts)?;
        if !evaluator.is_concave
            && count < FEWEST_IF_BUMPY
            && evaluator.dimension() <= CHEAP_TO_CLIMB
        {
            let scales: Vec<f64> =
                (count..FEWEST_IF_BUMPY).map(|index| 0.5 + (index % 3) as f64).collect();
            match evaluator.starts(&scales, &vec![None; evaluator.dimension()]) {
                Ok(starts) => _ = self.explore(evaluator, &starts)?,
                Err(Error::NoStart { .. } | Error::Undefined { .. }) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(count)
    }

    /// The evaluator's leads, with their gaps filled from the heaviest peak.
    fn filled_leads(&self, evaluator: &BatchEvaluator) -> Vec<Point> {
        let top = |at: usize| self.peaks.first().map_or(0.0, |peak| peak.top[at]);
        let filled = |lead: &Vec<Option<f64>>| -> Point {
            lead.iter().enumerate().map(|(at, value)| value.unwrap_or_else(|| top(at))).collect()
        };
        evaluator.leads.iter().map(filled).collect()
    }

    fn points_around(&self, evaluator: &mut BatchEvaluator) -> Vec<Point> {
        let mut points = Vec::new();
        for peak in self.peaks.iter().filter(|peak| peak.is_smooth).take(SURROUNDED) {
            let factor = peak.component.factor();
            for widening in WIDENINGS {
                let noise = evaluator.normals(DRAWS_PER_WIDTH * factor.nrows());
                let offsets = noise.chunks(factor.nrows()).map(DVector::from_column_slice);
                points.extend(offsets.map(|it| (&peak.top + &factor * it * widening).data.into()));
            }
        }
        points
    }

    /// Climbs from those `points` that no peak explains: by turns the least explained and the
    /// highest, until neither turn finds a mode.
    fn follow(&mut self, evaluator: &mut BatchEvaluator, points: Vec<Point>) -> Result<(), Error> {
        let values = evaluator.values(&points)?;
        let mut leads: Vec<(Point, f64, f64)> =
            points.into_iter().zip(values).map(|(point, value)| (point, value, 0.0)).collect();
        let (count, mut misses) = (start_count(evaluator).min(2 * FEWEST_STARTS), 0);
        for round in 0..MOST_ROUNDS {
            leads.retain_mut(|(point, value, excess)| {
                let point = DVector::from_column_slice(point);
                let height =
                    |it: &Laplace| it.log_density - it.component.squared_distance(&point) / 2.0;
                *excess = *value - self.peaks.iter().map(height).fold(f64::NEG_INFINITY, f64::max);
                value.is_finite() && *excess > UNEXPLAINED
            });
            if leads.is_empty() || misses == 2 {
                break;
            }
            leads.sort_by(
                |a, b| if round % 2 == 0 { b.2.total_cmp(&a.2) } else { b.1.total_cmp(&a.1) },
            );
            let starts = Vec::from_iter(leads.drain(..count.min(leads.len())).map(|lead| lead.0));
            misses = if self.explore(evaluator, &starts)? > 0.0 { 0 } else { misses + 1 };
        }
        Ok(())
    }

    /// Where there are several modes there may be more, most likely among them.
    fn look_among_peaks(
        &mut self,
        evaluator: &mut BatchEvaluator,
        count: usize,
    ) -> Result<(), Error> {
        for round in 0..=MOST_ROUNDS {
            if !self.relabel(evaluator)? {
                self.is_complete = false;
                break;
            }
            let modes = self.distinct_modes();
            let is_last = round == MOST_ROUNDS || self.peaks.len() >= MOST_PEAKS;
            let wanted = if is_last {
                modes.min(FEWEST_REPEATS)
            } else {
                (REPEATS_PER_MODE * modes).min(MOST_REPEATS)
            };
            let is_simple = modes == 0 || (modes == 1 && self.lesser.is_empty());
            self.is_complete = is_simple || self.repeats >= wanted;
            if self.is_complete || is_last {
                break;
            }
            let starts =
                self.starts_among(evaluator, count.max(modes).min(MOST_STARTS), round % 2 == 0)?;
            self.explore(evaluator, &starts)?;
        }
        Ok(())
    }

    /// Climbs from the relabellings of each fresh peak, and from theirs. Returns false if those are
    /// too many. The climbs make up for weights that weren't relabelled, and for priors that differ.
    fn relabel(&mut self, evaluator: &mut BatchEvaluator) -> Result<bool, Error> {
        let (found, known, repeats) = (take(&mut self.fresh), self.peaks.len(), self.repeats);
        let heaviest = self.peaks[0].log_mass();
        for count in evaluator.shapes.label_counts() {
            self.fresh.clone_from(&found);
            while !self.fresh.is_empty() {
                let tops = self.fresh.drain(..self.fresh.len().min(FEWEST_STARTS / 2));
                let tops = tops.filter(|top| self.peaks.iter().any(|peak| peak.top == *top));
                let images = tops.flat_map(|top| evaluator.shapes.images(top.as_slice(), count));
                let starts = evaluator.feasible(images.collect())?;
                self.explore(evaluator, &starts)?;
                if self.peaks[0].log_mass() > heaviest + NEGLIGIBLE {
                    // That is no relabelling, and the modes so far no longer matter.
                    self.fresh = self.peaks.iter().map(|peak| peak.top.clone()).collect();
                    return self.relabel(evaluator);
                }
                if self.peaks.len() > MOST_PEAKS.max(known) {
                    return Ok(false);
                }
            }
        }
        // Such climbs say nothing of whether there are modes of another sort.
        self.repeats = repeats;
        self.has_images |= self.peaks.len() > known;
        Ok(true)
    }

    /// How many peaks are smooth. Those that seem to be relabellings of one another count as one.
    fn distinct_modes(&self) -> usize {
        let smooth = Vec::from_iter(self.peaks.iter().filter(|peak| peak.is_smooth));
        // A simplex's coordinates give its relabellings other heights, and masses are only rough.
        let are_alike = |a: &Laplace, b: &Laplace| {
            (a.log_density - b.log_density).abs().min(a.log_mass() - b.log_mass()) < ALIKE
        };
        let is_image = |at: usize| smooth[..at].iter().any(|other| are_alike(other, smooth[at]));
        (0..smooth.len()).filter(|&at| !(self.has_images && is_image(at))).count()
    }

    /// Random points spread as the peaks are, but more widely. Several may count `by_mass`. Otherwise
    /// they count alike, and so do the lesser ones.
    fn starts_among(
        &self,
        evaluator: &mut BatchEvaluator,
        count: usize,
        by_mass: bool,
    ) -> Result<Vec<Point>, Error> {
        let tops: Vec<(&DVector<f64>, f64)> = match by_mass && self.peaks.len() > 1 {
            true => self.peaks.iter().map(|it| (&it.top, self.relative_mass(it).sqrt())).collect(),
            false => {
                self.peaks.iter().map(|it| &it.top).chain(&self.lesser).zip(repeat(1.0)).collect()
            }
        };
        let total: f64 = tops.iter().map(|(_, weight)| weight).sum();
        let average = |value: &dyn Fn(&DVector<f64>) -> f64| {
            tops.iter().map(|(top, weight)| weight * value(top)).sum::<f64>() / total
        };
        let mut starts = vec![Point::new(); count];
        for index in 0..evaluator.dimension() {
            let mean = average(&|top| top[index]);
            let sd = average(&|top| (top[index] - mean).powi(2)).sqrt();
            for (start, noise) in starts.iter_mut().zip(evaluator.normals(count)) {
                start.push(mean + 1.2 * sd * noise);
            }
        }
        evaluator.feasible(starts)
    }

    /// Climbs from `starts`, and adds the peaks that are new. Returns their share of the mass.
    pub(super) fn explore(
        &mut self,
        evaluator: &mut BatchEvaluator,
        starts: &[Point],
    ) -> Result<f64, Error> {
        let (mut optima, repeats) = climb(evaluator, starts, &self.peaks, self.patience)?;
        self.repeats += repeats;
        optima.sort_by(|a, b| b.log_density.total_cmp(&a.log_density));
        let mut new_log_masses = Vec::new();
        for optimum in optima {
            // A low optimum counts only by being broad, and that is known only of a smooth one.
            let depth = if optimum.is_smooth { 20.0 * evaluator.dimension() as f64 } else { 0.0 };
            let is_low =
                |best: &Laplace| optimum.log_density < best.log_density - NEGLIGIBLE - depth;
            let is_known =
                self.peaks.iter().any(|peak| peak.covers(&optimum.point, optimum.log_density))
                    || self.is_on_a_known_hill(evaluator, &optimum)?;
            self.repeats += usize::from(is_known);
            if is_known || !optimum.log_density.is_finite() {
                continue;
            }
            if self.peaks.first().is_some_and(is_low) {
                self.lesser.extend(optimum.is_smooth.then_some(optimum.point));
                continue;
            }
            let peak = match Laplace::new(evaluator, optimum) {
                Err(Error::NoMode) => continue,
                peak => peak?,
            };
            new_log_masses.push(peak.log_mass());
            self.fresh.extend(peak.is_smooth.then(|| peak.top.clone()));
            let place = self.peaks.partition_point(|other| other.log_mass() >= peak.log_mass());
            self.peaks.insert(place, peak);
        }
        let Some(heaviest) = self.peaks.first().map(Laplace::log_mass) else { return Ok(0.0) };
        let light = self.peaks.extract_if(.., |peak| peak.log_mass() <= heaviest - NEGLIGIBLE);
        self.lesser.extend(light.filter(|peak| peak.is_smooth).map(|peak| peak.top));
        let kept = new_log_masses.into_iter().filter(|&log_mass| log_mass > heaviest - NEGLIGIBLE);
        let new_mass: f64 = kept.map(|log_mass| (log_mass - heaviest).exp()).sum();
        let share = new_mass / self.peaks.iter().map(|peak| self.relative_mass(peak)).sum::<f64>();
        if share > NOTABLE_SHARE {
            self.repeats = 0;
        }
        Ok(share)
    }

    /// Whether no valley parts a smooth optimum from a peak nearby. Deep in a funnel's neck, climbs
    /// stop at several places on its one top, which would pass for a density of several modes.
    fn is_on_a_known_hill(
        &self,
        evaluator: &mut BatchEvaluator,
        optimum: &Optimum,
    ) -> Result<bool, Error> {
        let Optimum { point, log_density, is_smooth, .. } = optimum;
        let is_alike = |peak: &&Laplace| {
            *is_smooth && peak.is_smooth && (peak.log_density - log_density).abs() < 1.0
        };
        let distance = |peak: &&Laplace| peak.component.squared_distance(point);
        let nearest =
            self.peaks.iter().filter(is_alike).min_by(|a, b| distance(a).total_cmp(&distance(b)));
        let Some(peak) = nearest else { return Ok(false) };
        let between = [0.17, 0.43, 0.79].map(|share| point.lerp(&peak.top, share).data.into());
        let lower = log_density.min(peak.log_density);
        Ok(evaluator.values(&between)?.into_iter().all(|it| it > lower - VALLEY))
    }

    fn relative_mass(&self, peak: &Laplace) -> f64 {
        (peak.log_mass() - self.peaks[0].log_mass()).exp()
    }
}

/// As many starts as the allowance pays for, at a dozen steps each.
fn start_count(evaluator: &BatchEvaluator) -> usize {
    let (dimension, cost) = (evaluator.dimension() as f64, evaluator.target.cost() as f64);
    // A step takes a gradient along each axis, a ladder of values, and a few matrix products.
    let per_start = 12.0 * (cost * (3.0 * dimension + 10.0) + 8.0 * dimension.powi(3));
    let fewest = match evaluator.dimension() {
        ..=CHEAP_TO_CLIMB => FEWEST_STARTS,
        dimension if dimension <= 2 * CHEAP_TO_CLIMB => 2,
        _ => 1,
    };
    ((evaluator.allowance() / per_start) as usize).clamp(fewest, MOST_STARTS)
}
