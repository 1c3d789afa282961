//! Integrals that are put together from others.

use mh_core::population::Replicates;
use mh_core::{Mean, Stopped};

use super::outcome::{Integrated, Method};

impl Integrated {
    /// The sum of integrals whose errors are independent. Its method is that of the largest.
    pub fn sum(parts: &[Self]) -> Self {
        let larger = |a: &&Self, b: &&Self| a.log_size().total_cmp(&b.log_size());
        let Some(largest) = parts.iter().max_by(larger) else { return Self::unknown() };
        let log_unit = largest.log_size().max(f64::MIN);
        let (mut value, mut se, mut half_width, mut mass) = (0.0, 0.0_f64, 0.0_f64, 0.0);
        for part in parts {
            let own_se = (part.log_se() - log_unit).exp();
            value += (part.log_abs_value - log_unit).exp().copysign(part.value);
            (se, half_width) = (se.hypot(own_se), half_width.hypot(own_se * part.coverage()));
            mass += (part.log_mass - log_unit).exp();
        }
        let mut warnings = Vec::new();
        for warning in parts.iter().flat_map(|part| &part.warnings) {
            if !warnings.contains(warning) {
                warnings.push(warning.clone());
            }
        }
        let mut reasons = parts.iter().map(|part| part.stopped);
        Self {
            evaluations: parts.iter().map(|part| part.evaluations).sum(),
            method: largest.method,
            stopped: reasons.find(|&it| it != Stopped::Precision).unwrap_or(Stopped::Precision),
            warnings,
            log_mass: mass.ln() + log_unit,
            ..Self::new(value, se, coverage(half_width, se), log_unit)
        }
    }

    /// The integral of a quantity where populations ended, under a base whose integral this is.
    pub fn times(&self, replicates: &Replicates, quantity: usize, stopped: Stopped) -> Self {
        let Mean { value, se, half_width } = replicates.integral(quantity);
        let (own, log_unit) =
            (value * self.relative_se, self.log_abs_value + replicates.mass().log);
        let (se, half_width) = (se.hypot(own), half_width.hypot(own * self.coverage()));
        let fault = replicates.fault().map(Into::into);
        Self {
            evaluations: self.evaluations + replicates.evaluations(),
            method: Method::Population,
            stopped,
            warnings: self.warnings.iter().cloned().chain(fault).collect(),
            log_mass: log_unit + value.abs().ln(),
            ..Self::new(value, se, coverage(half_width, se), log_unit)
        }
    }

    /// An integral that is known exactly, by its logarithm.
    pub fn exactly(log_value: f64) -> Self {
        Self { log_mass: log_value, ..Self::new(1.0, 0.0, 0.0, log_value) }
    }

    fn log_se(&self) -> f64 {
        let log = self.relative_se.ln() + self.log_abs_value;
        if log.is_nan() { self.se.ln() } else { log }
    }

    fn log_size(&self) -> f64 {
        self.log_abs_value.max(self.log_se())
    }

    /// How many standard errors its interval reaches, or about the usual number if doubles can't say.
    fn coverage(&self) -> f64 {
        Some((self.high - self.low) / (2.0 * self.se)).filter(|it| it.is_normal()).unwrap_or(2.0)
    }
}

/// How many standard errors an interval reaches. That of an exact value reaches nowhere.
fn coverage(half_width: f64, se: f64) -> f64 {
    if se > 0.0 { half_width / se } else { 0.0 }
}
