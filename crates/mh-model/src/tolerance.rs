//! How precise an integral must be.

use mh_continuous::integrate::Integrated;

/// Bounds on the half-width of the 95% interval, as the caller gave them.
#[derive(Clone, Copy)]
pub(crate) struct Tolerance {
    pub(crate) rtol: Option<f64>,
    pub(crate) atol: Option<f64>,
}

impl Tolerance {
    pub(crate) fn half_width(self, value: f64) -> f64 {
        (self.rtol.unwrap_or(0.0) * value.abs()).max(self.atol.unwrap_or(0.0))
    }

    /// It is met at once if there is none.
    pub(crate) fn is_met(self, result: &Integrated) -> bool {
        let is_none = self.rtol.is_none() && self.atol.is_none();
        let by_logs = || 2.0 * result.relative_se <= self.rtol.unwrap_or(0.0);
        let by_values = (result.high - result.low) / 2.0 <= self.half_width(result.value);
        is_none || if result.value.is_normal() { by_values } else { by_logs() }
    }
}
