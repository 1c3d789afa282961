//! One way to estimate the whole integral, and what it has found so far.

use std::sync::Arc;

use mh_lanes::{Lanes, WIDTH};

use super::Method;
use super::cover::Cover;
use super::lattice::MAX_POINTS;
use super::stratum::{Chart, Stratum};
use super::sums::Sums;
use super::task::{Halt, Task};

/// Weights with a heavier tail than this give no error bar. As `Sums::tail` reads it, a mean that
/// just fails to exist shows about 1.07, and a variance that just fails about 0.67.
const HEAVIEST_TAIL: f64 = 0.78;

/// Past this shape, it is worth looking for a pole.
const POLE_TAIL: f64 = 0.45;

/// Past this shape, the largest weight stands in for the larger ones that are still to come.
const LONG_TAIL: f64 = 0.2;

/// No stratum of several starts with fewer points in each lane.
const FEWEST_POINTS: u64 = 16;

/// A warp is given at most this many lessons at a time.
const MOST_LESSONS: usize = 12;

/// Strata whose integrals add up to the one that is wanted.
pub(super) struct Rule {
    pub(super) method: Method,
    strata: Vec<Stratum>,
    pub(super) reading: Reading,
    /// Which strata hold the reading back, and get more points next.
    lagging: Vec<bool>,
}

/// A rule's estimate, in units of `exp(log_unit)`.
#[derive(Clone, Copy, Default)]
pub(super) struct Reading {
    pub(super) log_unit: f64,
    pub(super) value: f64,
    /// The standard error of the value, from the spread between lanes.
    pub(super) se: f64,
    /// The integral of the absolute value.
    pub(super) mass: f64,
    pub(super) mass_se: f64,
    /// The median of the lanes' masses, which a few large weights leave unmoved.
    pub(super) bulk: f64,
    /// The part of the mass at the rim of the range.
    pub(super) at_rim: f64,
    /// How many equal weights would give the same variance, as a share of the points.
    pub(super) efficiency: f64,
    /// Whether the weights' tail is long enough to come from a pole.
    pub(super) may_have_pole: bool,
    /// Whether a few weights are so large that the error can't be believed.
    pub(super) is_heavy: bool,
}

impl Rule {
    /// Points spread evenly over a finite box.
    pub(super) fn even(task: &Task, log_volume: f64) -> Self {
        Self::new(Method::Even, vec![Stratum::new(task, Chart::Even(log_volume), 1.0)])
    }

    /// Points from each part of a cover.
    pub(super) fn covering(task: &Task, method: Method, cover: Cover) -> Self {
        let cover = Arc::new(cover);
        let stratum = |(part, share)| Stratum::new(task, Chart::Part(cover.clone(), part), share);
        Self::new(method, cover.shares().enumerate().map(stratum).collect())
    }

    /// A new rule like this one, whose lagging strata have learnt from `points` points a lesson.
    pub(super) fn taught(&self, task: &Task, points: u64) -> Result<Self, Halt> {
        let mut strata: Vec<_> = self.strata.iter().map(|stratum| stratum.afresh(task)).collect();
        for (stratum, _) in strata.iter_mut().zip(&self.lagging).filter(|(_, lagging)| **lagging) {
            let mut before = 0.0;
            for _ in 0..MOST_LESSONS {
                let efficiency = stratum.learn(task, points)?;
                // With only a handful of effective points, progress doesn't show yet.
                let is_groping =
                    (0.5..16.0).contains(&(efficiency * (points * WIDTH as u64) as f64));
                if efficiency > 0.5 || (efficiency <= 1.3 * before && !is_groping) {
                    break;
                }
                before = efficiency;
            }
        }
        Ok(Self::new(self.method, strata))
    }

    /// Takes about `points` points in each lane, shared among the strata.
    pub(super) fn begin(&mut self, task: &Task, points: u64) -> Result<(), Halt> {
        for stratum in &mut self.strata {
            let due = ((stratum.share * points as f64) as u64).next_power_of_two();
            stratum.extend(task, due.max(FEWEST_POINTS.min(points)))?;
        }
        self.read();
        Ok(())
    }

    /// Doubles the points of the strata that lag.
    pub(super) fn grow(&mut self, task: &Task) -> Result<(), Halt> {
        let mut lagging = self.strata.iter_mut().zip(&self.lagging).filter(|(_, lags)| **lags);
        let outcome = lagging.try_for_each(|(stratum, _)| stratum.extend(task, 2 * stratum.points));
        self.read();
        outcome
    }

    pub(super) fn is_warped(&self) -> bool {
        self.strata.iter().any(Stratum::is_warped)
    }

    pub(super) fn can_grow(&self) -> bool {
        self.strata.iter().all(|stratum| stratum.points < MAX_POINTS)
    }

    /// The points summed in each lane.
    pub(super) fn points(&self) -> u64 {
        self.strata.iter().map(|stratum| stratum.points).sum()
    }

    /// Roughly how many arithmetic operations the sums took.
    pub(super) fn work(&self, task: &Task) -> f64 {
        (self.points() * WIDTH as u64) as f64 * self.strata[0].cost(task)
    }

    /// Where each stratum met its largest weight.
    pub(super) fn heaviest(&self) -> impl Iterator<Item = &Vec<f64>> {
        self.strata.iter().filter_map(|stratum| stratum.heaviest.as_ref())
    }

    fn new(method: Method, strata: Vec<Stratum>) -> Self {
        Self { method, strata, reading: Reading::default(), lagging: Vec::new() }
    }

    fn read(&mut self) {
        let log_unit =
            self.strata.iter().map(|stratum| stratum.sums.log_unit).fold(f64::MIN, f64::max);
        let total = |sum: fn(&Sums) -> Lanes, power: i32| {
            let parts = self
                .strata
                .iter()
                .map(|stratum| sum(&stratum.sums) * stratum.scale(log_unit).powi(power));
            parts.fold(Lanes::ZERO, |total, part| total + part)
        };
        let (value, se) = mean_and_se(&total(|sums| sums.signed, 1));
        let mut masses = total(|sums| sums.absolute, 1);
        let (mass, mass_se) = mean_and_se(&masses);
        let bulk = *masses.select_nth_unstable_by(WIDTH / 2, f64::total_cmp).1;
        let (at_rim, _) = mean_and_se(&total(|sums| sums.at_rim, 1));
        let (squared, _) = mean_and_se(&total(|sums| sums.squared, 2));
        let efficiency = mass * mass / (squared * self.points() as f64).max(f64::MIN_POSITIVE);
        let reading = Reading {
            log_unit,
            value,
            se,
            mass,
            mass_se,
            bulk,
            at_rim,
            efficiency,
            ..Reading::default()
        };

        let reviews: Vec<_> =
            self.strata.iter().map(|stratum| Review::new(stratum, &reading)).collect();
        let best_gain = reviews.iter().map(|review| review.gain).fold(0.0, f64::max);
        let lags = |(stratum, review): (&Stratum, &Review)| {
            // The floor bounds the weights of a stratum that has seen nothing yet.
            let is_starved = (stratum.points as f64) < stratum.share * self.points() as f64 / 8.0;
            is_starved || review.shape > HEAVIEST_TAIL || review.gain >= best_gain / 4.0
        };
        self.lagging = self.strata.iter().zip(&reviews).map(lags).collect();
        let unseen = reviews.iter().map(|review| review.unseen).fold(0.0, f64::hypot);
        let shape = reviews.iter().map(|review| review.shape).fold(0.0, f64::max);
        let (may_have_pole, is_heavy) = (shape > POLE_TAIL, shape > HEAVIEST_TAIL);
        self.reading = Reading {
            se: se.hypot(unseen),
            mass_se: mass_se.hypot(unseen),
            may_have_pole,
            is_heavy,
            ..reading
        };
    }
}

/// What one stratum does to its rule's error.
struct Review {
    /// The error from rare points that no lane has met yet, which the lanes' spread leaves out.
    unseen: f64,
    /// Its variance for each of its points: what more points would gain.
    gain: f64,
    /// The shape of its weights' tail, or zero if that doesn't matter.
    shape: f64,
}

impl Review {
    fn new(stratum: &Stratum, whole: &Reading) -> Self {
        let (sums, scale) = (&stratum.sums, stratum.scale(whole.log_unit));
        let tail = sums.tail();
        let largest = tail.excess * scale / WIDTH as f64;
        // A part of a cover that seldom meets the mass has uneven weights, but bounded ones.
        let highest = scale * stratum.points as f64 / stratum.share;
        let is_bounded = stratum.share < 1.0 && highest < 8.0 * whole.mass;
        let matters = !is_bounded && largest > 0.1 * whole.se && largest > 1e-7 * whole.mass;
        let shape = if matters { tail.shape } else { 0.0 };

        let in_tail = largest * (4.0 * (shape - LONG_TAIL)).clamp(0.0, 1.5);
        let each_point =
            mean_and_se(&sums.absolute).0 * scale / (stratum.points * WIDTH as u64) as f64;
        let unseen = in_tail.hypot(if stratum.may_miss_hole() { 2.0 * each_point } else { 0.0 });
        let error = unseen.hypot(mean_and_se(&sums.signed).1 * scale);
        Self { unseen, gain: error * error / stratum.points as f64, shape }
    }
}

impl Reading {
    /// The same reading in a larger unit.
    pub(super) fn in_unit(self, log_unit: f64) -> Self {
        let shrink = (self.log_unit - log_unit).exp();
        let [value, se, mass, mass_se, bulk, at_rim] =
            [self.value, self.se, self.mass, self.mass_se, self.bulk, self.at_rim]
                .map(|size| size * shrink);
        Self { log_unit, value, se, mass, mass_se, bulk, at_rim, ..self }
    }
}

fn mean_and_se(lanes: &Lanes) -> (f64, f64) {
    let count = WIDTH as f64;
    let mean = lanes.iter().sum::<f64>() / count;
    let scatter: f64 = lanes.iter().map(|value| (value - mean).powi(2)).sum();
    (mean, (scatter / (count * (count - 1.0))).sqrt())
}
