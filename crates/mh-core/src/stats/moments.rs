//! Means, spreads and effective sizes from the running sums alone: cheap enough to ask often.

use super::batches::Batches;
use super::tally::Tally;
use crate::quantity::{Kind, Quantity};

/// A batch shorter than this many effective draws is too like its neighbours.
const BATCH_ESS: f64 = 10.0;
const FEWEST_BATCHES: usize = 8;

pub(crate) struct Moments {
    pub(crate) batches: Batches,
    pub(crate) spreads: Vec<Spread>,
    /// Whether each quantity's mean counts towards the precision target.
    pub(crate) counts: Vec<bool>,
    pub(super) each: Vec<Moment>,
    pub(super) t_975: f64,
    pub(crate) chains: usize,
}

pub(super) struct Moment {
    pub(super) mean: f64,
    pub(super) se: f64,
    pub(super) sd: f64,
    /// Whether it takes only the values 0 and 1.
    pub(super) yes_or_no: bool,
}

/// How a quantity varied.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Spread {
    /// Normally, with this effective sample size.
    Varies(f64),
    /// Not at all, as it well might.
    Constant,
    /// Not at all, though it is a variable.
    Frozen,
    /// It was NaN or infinite, or its square was out of range.
    Undefined,
}

impl Spread {
    pub(crate) fn ess(self) -> Option<f64> {
        if let Self::Varies(ess) = self { Some(ess) } else { None }
    }
}

impl Moments {
    pub(crate) fn new(tallies: &[&Tally], quantities: &[Quantity]) -> Self {
        let mut batches = Batches::new(tallies, quantities.len());
        let chains: usize = tallies.iter().map(|tally| tally.chains).sum();
        loop {
            let (each, spreads) = (quantities.iter().enumerate())
                .map(|(index, quantity)| measure(tallies, &batches, index, quantity.kind))
                .unzip();
            let counts = quantities.iter().map(|it| it.is_reported && !it.is_auxiliary).collect();
            let moments = Self { t_975: batches.t_975(), batches, spreads, counts, each, chains };
            let count = moments.batches.len();
            let too_short = moments.least_ess().is_some_and(|ess| ess < BATCH_ESS * count as f64);
            if !too_short || count == chains || count < 2 * FEWEST_BATCHES {
                return moments;
            }
            batches = moments.batches.halved();
        }
    }

    /// The smallest effective size among the quantities that more steps could improve.
    pub(crate) fn least_ess(&self) -> Option<f64> {
        let counted = self.spreads.iter().zip(&self.counts).filter(|(_, counts)| **counts);
        let sizes = counted.filter_map(|(&spread, _)| match spread {
            Spread::Frozen => Some(0.0),
            other => other.ess(),
        });
        sizes.reduce(f64::min)
    }

    /// Whether some quantity has hardly mixed at all: each batch is worth about one draw.
    pub(crate) fn stuck(&self) -> bool {
        self.least_ess().is_some_and(|ess| ess < 3.0 * self.batches.len() as f64)
    }

    /// Whether some mean has moved since an `earlier` stage, by more than chance explains and
    /// by enough to matter.
    pub(crate) fn drifted_from(&self, earlier: &Self) -> bool {
        self.each.iter().zip(&earlier.each).zip(&self.counts).any(|((now, then), &counts)| {
            counts
                && (now.mean - then.mean).abs()
                    > f64::max(4.5 * now.se.hypot(then.se), 0.1 * now.sd)
        })
    }

    /// The number of independent trials behind an event that never varied.
    pub(super) fn trials(&self) -> f64 {
        self.least_ess().unwrap_or(self.chains as f64).max(1.0)
    }
}

fn measure(tallies: &[&Tally], batches: &Batches, index: usize, kind: Kind) -> (Moment, Spread) {
    let means = batches.of(index);
    let (mean, se) = batches.value_and_se(|batch| means[batch]);
    let (mut records, mut scatter, mut still_chains, mut chains) = (0.0, 0.0, 0, 0);
    let mut yes_or_no = true;
    for tally in tallies {
        for (lane, slot) in (index * tally.width..).take(tally.chains).enumerate() {
            let sum: f64 = tally.batch_sums(index, lane).sum();
            let (origin, squares) = (tally.origins[slot], tally.squares[slot]);
            let shift = origin - mean;
            records += tally.records as f64;
            scatter += squares + shift * (2.0 * sum + shift * tally.records as f64);
            // Offsets from a first value of 0 are 0 or 1, and from a first value of 1, 0 or -1.
            yes_or_no &= (origin == 0.0 && squares == sum) || (origin == 1.0 && squares == -sum);
            still_chains += usize::from(squares == 0.0 && sum == 0.0);
            chains += 1;
        }
    }
    let sd = (scatter.max(0.0) / (records - 1.0).max(1.0)).sqrt();

    let identical = still_chains == chains && means.iter().all(|&other| other == mean);
    let only_rounding = kind == Kind::Derived && sd > 0.0 && sd < 4.0 * f64::EPSILON * mean.abs();
    let spread = if !mean.is_finite() || !scatter.is_finite() {
        Spread::Undefined
    } else if identical || only_rounding {
        if kind == Kind::Variable { Spread::Frozen } else { Spread::Constant }
    } else if sd == 0.0 {
        Spread::Undefined
    } else if kind == Kind::Derived && !yes_or_no && 2 * still_chains > chains {
        // It leaves its usual value so seldom that those few visits are all that is known of it.
        Spread::Varies((chains - still_chains) as f64)
    } else {
        Spread::Varies((sd / se).powi(2).max(0.0))
    };
    let yes_or_no = kind == Kind::Event || (yes_or_no && spread.ess().is_some());
    (Moment { mean, se, sd, yes_or_no }, spread)
}
