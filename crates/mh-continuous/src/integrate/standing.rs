//! How good each rule's estimate is, judged against the target and against the other rules.

use std::sync::LazyLock;

use mh_core::student_t_975;

use super::Tolerance;
use super::rule::{Reading, Rule};

/// How many standard errors a 95% interval from the lanes' spread reaches to each side.
///
/// It takes fewer degrees of freedom than there are lanes. Their means are often skewed, and a race
/// ends when a spread looks small: with all 31, intervals held the truth 94% of the time.
pub(super) static COVERAGE: LazyLock<f64> = LazyLock::new(|| student_t_975(12.0));

/// With this share of its mass at the rim, an integral may not exist.
const MOST_AT_RIM: f64 = 1e-3;

/// One rule's place in the race.
#[derive(Clone, Copy)]
pub(super) struct Standing {
    pub(super) reading: Reading,
    /// The error that no more points can remove: rounding, and what may lie beyond the rim.
    pub(super) floor: f64,
    /// The standard error from all causes.
    pub(super) se: f64,
    /// How many times wider than the target the interval is.
    pub(super) excess: f64,
    /// Whether another rule has found mass that this one has missed.
    pub(super) is_short: bool,
}

/// Judges all the rules, in one unit. They all miss `lost_share` of the mass.
pub(super) fn standings<'a>(
    rules: impl Iterator<Item = &'a Rule> + Clone,
    tolerance: Tolerance,
    lost_share: f64,
) -> Vec<Standing> {
    let log_unit = rules.clone().map(|rule| rule.reading.log_unit).fold(f64::MIN, f64::max);
    let readings: Vec<_> = rules.map(|rule| rule.reading.in_unit(log_unit)).collect();
    let judge = |&reading: &Reading| {
        let gaps = readings.iter().map(|other| missed_mass(&reading, other));
        Standing::new(reading, gaps.fold(0.0, f64::max), lost_share, tolerance)
    };
    readings.iter().map(judge).collect()
}

/// How much more mass `other` has found, if chance can't explain the difference.
///
/// A rule that misses a peak reports a small error with confidence. But an unbiased estimate of
/// something positive is seldom far too large (Markov's inequality), so the larger one is believed.
fn missed_mass(reading: &Reading, other: &Reading) -> f64 {
    // If the other agrees but for a few large weights, those may be a glimpse of a further peak.
    let is_glimpse =
        other.is_heavy && (other.bulk - reading.mass).abs() < 0.1 * (other.mass - reading.mass);
    let allowance = if is_glimpse { 0.5 } else { 4.0 };
    let at_least = (other.mass - allowance * other.mass_se).max(other.mass / 20.0);
    let at_most = reading.mass + 4.0 * reading.mass_se + rounding(reading);
    if at_least > at_most { other.mass - reading.mass } else { 0.0 }
}

/// Weights pass through their logarithms, so they lose digits as those grow.
fn rounding(reading: &Reading) -> f64 {
    if reading.mass > 0.0 {
        reading.mass * f64::EPSILON * (8.0 + reading.log_unit.abs())
    } else {
        0.0
    }
}

impl Standing {
    fn new(reading: Reading, missed: f64, lost_share: f64, tolerance: Tolerance) -> Self {
        let floor = rounding(&reading) + reading.at_rim + lost_share * reading.mass;
        let se = reading.se.hypot(floor).max(4.0 * missed);
        let half_width = *COVERAGE * se;
        let mass = reading.mass + missed;
        let target = tolerance.half_width(reading.value, half_width, mass, reading.log_unit);
        // Without a target, rules are still ranked by their relative errors.
        let target = target.max(f64::EPSILON * mass);
        let excess = if mass > 0.0 { half_width / target } else { f64::INFINITY };
        Self { reading, floor, se, excess, is_short: missed > 0.0 }
    }

    /// Whether the estimate can be believed and is precise enough.
    pub(super) fn is_finished(&self) -> bool {
        self.excess <= 1.0 && !self.is_doubtful() && !self.is_unbounded()
    }

    /// Whether the integrand fails to fade towards an end of its range.
    pub(super) fn is_unbounded(&self) -> bool {
        self.reading.at_rim > MOST_AT_RIM * self.reading.mass
    }

    /// Whether more points would no longer help.
    pub(super) fn is_exhausted(&self) -> bool {
        let floor_misses_target = self.excess * self.floor > 0.9 * self.se;
        !self.is_short
            && self.floor > self.reading.se
            && (floor_misses_target || self.is_unbounded())
    }

    /// Whether the points have met enough of the integrand to know its shape.
    pub(super) fn is_tame(&self) -> bool {
        self.reading.efficiency > 0.005
    }

    /// Whether too few points carry the estimate for its error bar to be believed. A rough
    /// estimate from mostly wasted points can't be told from that of a slowly diverging integral.
    pub(super) fn is_doubtful(&self) -> bool {
        self.reading.is_heavy || (!self.is_tame() && self.is_rough())
    }

    /// Whether even the leading digits are in doubt.
    pub(super) fn is_wild(&self) -> bool {
        self.is_doubtful() && self.is_rough()
    }

    pub(super) fn is_rough(&self) -> bool {
        self.reading.se > 3e-3 * self.reading.mass
    }

    /// How much worse than it looks the estimate should be taken to be.
    pub(super) fn doubt(&self) -> f64 {
        match (self.is_short, self.reading.is_heavy) {
            (true, _) => 8.0,
            (false, true) => 3.0,
            (false, false) => 1.0,
        }
    }

    /// A forecast of the work still to do, as a multiple of the work done.
    ///
    /// It is a little hopeful for a rough integrand, whose power is 2. So a leader that disappoints
    /// sees its forecast grow, and the others get their turns.
    pub(super) fn remaining(&self) -> f64 {
        ((self.doubt() * self.excess.clamp(1.0, 1e30)).powf(1.7) - 1.0).max(1.0)
    }
}
