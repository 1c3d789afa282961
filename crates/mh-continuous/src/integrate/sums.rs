//! Running sums of signed weights that may lie beyond a double's range.

use mh_lanes::{Lanes, WIDTH, vectorised};

/// How many of the largest weights are kept, to judge the tail by.
const KEPT: usize = 512;

/// The tail index is read from this many of them.
const TOP: usize = 64;

/// One point's weight in each lane: `factor * exp(log_size)`.
pub(super) struct Weights {
    pub(super) log_size: Lanes,
    /// Carries the sign, and is of moderate size.
    pub(super) factor: Lanes,
    /// One where the point is too near an end for doubles to resolve, and otherwise zero.
    pub(super) unresolved: Lanes,
}

/// Sums for each lane, in units of `exp(log_unit)`.
#[derive(Clone)]
pub(super) struct Sums {
    /// The largest log size so far.
    pub(super) log_unit: f64,
    pub(super) signed: Lanes,
    pub(super) absolute: Lanes,
    pub(super) squared: Lanes,
    pub(super) unresolved: Lanes,
    /// The log sizes above `threshold`, in no order.
    largest: Vec<f64>,
    threshold: f64,
}

/// What the largest weights look like.
pub(super) struct Tail {
    /// Hill's estimate of the tail index, which is 1 or more where the mean doesn't exist.
    pub(super) index: f64,
    /// How far the largest weight stands above the other large ones, in the sums' unit.
    pub(super) excess: f64,
}

impl Sums {
    pub(super) fn new() -> Self {
        Self {
            log_unit: f64::MIN,
            signed: Lanes::ZERO,
            absolute: Lanes::ZERO,
            squared: Lanes::ZERO,
            unresolved: Lanes::ZERO,
            largest: Vec::new(),
            threshold: f64::NEG_INFINITY,
        }
    }

    /// Empty sums that will be merged into these, and so needn't keep what these would drop.
    pub(super) fn sequel(&self) -> Self {
        Self { threshold: self.threshold, ..Self::new() }
    }

    /// Adds weights that are all finite. Returns the lane of a new largest one, if there is one.
    pub(super) fn add(&mut self, weights: &Weights) -> Option<usize> {
        let notable = self.threshold.min(self.log_unit);
        let is_notable = vectorised!(|_| weights.log_size.any(|size| size > notable));
        let record = if is_notable { self.note_largest(&weights.log_size) } else { None };
        vectorised!(|math| {
            let size = (weights.log_size - self.log_unit).map(
                #[inline(always)]
                |log_size| math.exp(log_size),
            );
            let signed = size * weights.factor;
            let absolute = signed.map(f64::abs);
            self.signed += signed;
            self.absolute += absolute;
            self.squared += signed * signed;
            self.unresolved += absolute * weights.unresolved;
        });
        record
    }

    pub(super) fn merge(&mut self, mut other: Self) {
        let log_unit = self.log_unit.max(other.log_unit);
        self.rescale(log_unit);
        other.rescale(log_unit);
        self.signed += other.signed;
        self.absolute += other.absolute;
        self.squared += other.squared;
        self.unresolved += other.unresolved;
        self.largest.extend(other.largest);
        self.trim();
    }

    /// Judges the excesses over the smallest kept weight, so a constant can't hide a singularity.
    pub(super) fn tail(&self) -> Tail {
        let mut largest = self.largest.clone();
        if largest.len() <= TOP {
            return Tail { index: f64::INFINITY, excess: f64::from(!largest.is_empty()) };
        }
        let base = (self.threshold - self.log_unit).exp();
        let excess = |log_size: f64| ((log_size - self.log_unit).exp() - base).max(1e-300);
        let (top, cut, _) = largest.select_nth_unstable_by(TOP, |a, b| b.total_cmp(a));
        let cut = excess(*cut);
        let index = top.iter().map(|&size| (excess(size) / cut).ln()).sum::<f64>() / TOP as f64;
        Tail { index, excess: 1.0 - base }
    }

    fn note_largest(&mut self, log_sizes: &Lanes) -> Option<usize> {
        // Writing every size, and moving on only past those that count, takes no branch.
        let (mut kept, mut count, mut most) = (Lanes::ZERO, 0, f64::MIN);
        for &size in log_sizes.iter() {
            kept[count % WIDTH] = size;
            count += usize::from(size > self.threshold);
            most = if size > most { size } else { most };
        }
        self.largest.extend_from_slice(&kept[..count]);
        if self.largest.len() > 3 * KEPT {
            self.trim();
        }
        (most > self.log_unit).then(|| {
            self.rescale(most);
            log_sizes.iter().position(|&size| size == most).unwrap_or(0)
        })
    }

    fn trim(&mut self) {
        if self.largest.len() > KEPT {
            self.threshold = *self.largest.select_nth_unstable_by(KEPT, |a, b| b.total_cmp(a)).1;
            self.largest.truncate(KEPT);
        }
    }

    fn rescale(&mut self, log_unit: f64) {
        let shrink = (self.log_unit - log_unit).exp();
        self.signed *= shrink;
        self.absolute *= shrink;
        self.squared *= shrink * shrink;
        self.unresolved *= shrink;
        self.log_unit = log_unit;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The sums of `weight(u)` over an even grid of the unit interval.
    fn sums_of(log_weight: impl Fn(f64) -> f64) -> Sums {
        let mut sums = Sums::new();
        for row in 0..256 {
            let log_size =
                Lanes::from_fn(|lane| log_weight(((lane * 256 + row) as f64 + 0.5) / 8192.0));
            let mut part = sums.sequel();
            part.add(&Weights { log_size, factor: Lanes::splat(1.0), unresolved: Lanes::ZERO });
            sums.merge(part);
        }
        sums
    }

    #[test]
    fn weights_beyond_a_doubles_range_add_up() {
        let sums = sums_of(|u| u.ln() - 5000.0);
        let log_mean = (sums.signed.iter().sum::<f64>() / 8192.0).ln() + sums.log_unit;
        assert!((log_mean - (0.5_f64.ln() - 5000.0)).abs() < 1e-10);
    }

    #[test]
    fn a_pole_shows_in_the_tail_even_on_top_of_a_constant() {
        assert!(sums_of(|u| (1e6 + 1.0 / u).ln()).tail().index > 1.0);
        assert!(sums_of(|u| -0.3 * u.ln()).tail().index < 0.6);
        assert!(sums_of(|u| u).tail().index < 0.1);
    }
}
