//! How precise an integral must be.

use mh_core::Plan;

use crate::Error;

/// The relative precision that is aimed for when nothing else is asked.
pub const DEFAULT_RTOL: f64 = 1e-4;

/// Bounds on the half-width of the 95% interval. Meeting either is enough, and zero is no bound.
#[derive(Clone, Copy)]
pub(super) struct Tolerance {
    pub(super) relative: f64,
    pub(super) absolute: f64,
}

impl Tolerance {
    /// Steps replace the target, and so does a time budget that comes alone.
    pub(super) fn new(rtol: Option<f64>, atol: Option<f64>, plan: &Plan) -> Result<Self, Error> {
        let is_bad = |value: &f64| !(value.is_finite() && *value >= 0.0);
        if let Some(value) = rtol.into_iter().chain(atol).find(is_bad) {
            return Err(Error::BadTolerance(value));
        }
        let default = if atol.is_none() && plan.time.is_none() { DEFAULT_RTOL } else { 0.0 };
        Ok(match plan.steps {
            Some(_) => Self { relative: 0.0, absolute: 0.0 },
            None => Self { relative: rtol.unwrap_or(default), absolute: atol.unwrap_or(0.0) },
        })
    }

    pub(super) fn is_target(self) -> bool {
        self.relative > 0.0 || self.absolute > 0.0
    }

    /// The half-width wanted of an estimate, in the estimate's unit. One that can't be told from
    /// zero is held to `mass`, the integral of the absolute value.
    pub(super) fn half_width(self, value: f64, half_width: f64, mass: f64, log_unit: f64) -> f64 {
        let size = if value.abs() > half_width { value.abs() } else { mass };
        (self.relative * size).max((self.absolute.ln() - log_unit).exp())
    }
}
