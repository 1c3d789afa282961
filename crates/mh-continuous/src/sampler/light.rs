//! Modes so light that chains may never visit them, yet so distant that they move a mean.
//!
//! With a share `w` of the mass at a distance `d`, a run of `n` effective draws that missed one is
//! out by `w d`. Its error bar is true all the same if the variance includes `w d²`: the error is then
//! `√(w n)` standard errors, and the chance of that miss is `exp(-w n)`.

use mh_core::{Batch, Estimate, TargetError};
use mh_lanes::{Lanes, WIDTH};

use super::observed::Observed;
use crate::rows::{Point, pack, point_in};

/// Each mode's share of the mass, and the quantities at its top.
#[derive(Default)]
pub(super) struct LightModes(Vec<(f64, Vec<f64>)>);

impl LightModes {
    /// Observes `count` quantities at each of the `modes`, given as its share and its top.
    pub(super) fn new(
        modes: &[(f64, Point)],
        observed: &Observed,
        count: usize,
    ) -> Result<Self, TargetError> {
        let (mut observe, mut rows) = (observed.instance(), vec![Lanes::ZERO; count]);
        let mut all = Vec::new();
        for block in modes.chunks(WIDTH) {
            let tops = Vec::from_iter(block.iter().map(|(_, top)| top));
            observe(Batch::new(&pack(&tops), tops.len()), &mut rows)?;
            all.extend(block.iter().enumerate().map(|(lane, it)| (it.0, point_in(&rows, lane))));
        }
        Ok(Self(all))
    }

    /// Raises any variance that is less than these modes alone would make it.
    pub(super) fn widen(&self, estimates: &mut [Estimate]) {
        for (at, estimate) in estimates.iter_mut().enumerate() {
            let Estimate { mean, se, low, high, sd, .. } = estimate;
            let part = |(share, values): &(f64, Vec<f64>)| share * (values[at] - *mean).powi(2);
            let factor = self.0.iter().map(part).sum::<f64>().sqrt() / *sd;
            if factor > 1.0 && factor.is_finite() {
                (*se, *sd) = (factor * *se, factor * *sd);
                [*low, *high] = [*low, *high].map(|end| *mean + factor * (end - *mean));
            }
        }
    }
}
