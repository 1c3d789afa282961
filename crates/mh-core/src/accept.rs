//! The accept rule. Scalar chains, lanes, annealers and the audit all use this one.

/// The log of the chance that a move is taken at inverse temperature `beta`.
///
/// `log_target_ratio` is `ln p(y) - ln p(x)` and `log_hastings` is `ln q(x | y) - ln q(y | x)`,
/// for a move from `x` to `y`. A ratio that is NaN is a rejection. The body compiles to selects,
/// so a loop over lanes vectorises.
#[inline(always)]
pub fn log_acceptance(log_target_ratio: f64, log_hastings: f64, beta: f64) -> f64 {
    // A level move stays level at zero temperature, where the product would be NaN.
    let tempered = if log_target_ratio == 0.0 { 0.0 } else { beta * log_target_ratio };
    // Temperature reshapes the target, never the proposal.
    let ratio = tempered + log_hastings;
    let capped = if ratio > 0.0 { 0.0 } else { ratio };
    if ratio.is_nan() { f64::NEG_INFINITY } else { capped }
}

/// A move that has been priced but not made, so that rejecting it copies nothing.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Proposed<M> {
    /// What to do to the state if the move is taken.
    pub change: M,
    /// `ln p(y) - ln p(x)`, before tempering.
    pub log_target_ratio: f64,
    /// `ln q(x | y) - ln q(y | x)`; zero when symmetric.
    pub log_hastings: f64,
}

impl<M> Proposed<M> {
    /// A move that is proposed exactly as often as its reverse.
    #[inline]
    pub fn symmetric(change: M, log_target_ratio: f64) -> Self {
        Self { change, log_target_ratio, log_hastings: 0.0 }
    }

    /// The log of the chance that this move is taken at inverse temperature `beta`.
    #[inline]
    pub fn log_acceptance(&self, beta: f64) -> f64 {
        log_acceptance(self.log_target_ratio, self.log_hastings, beta)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    const INF: f64 = f64::INFINITY;

    #[test]
    fn zero_temperature_takes_uphill_and_level_moves_only() {
        assert_eq!(log_acceptance(1e-300, 0.0, INF), 0.0);
        assert_eq!(log_acceptance(0.0, 0.0, INF), 0.0);
        assert_eq!(log_acceptance(-1e-300, 0.0, INF), -INF);
    }

    #[test]
    fn temperature_leaves_the_hastings_term_alone() {
        assert_eq!(log_acceptance(-4.0, -1.0, 0.5), -3.0);
    }

    #[test]
    fn undefined_ratios_are_rejected() {
        assert_eq!(log_acceptance(f64::NAN, 0.0, 1.0), -INF);
        assert_eq!(log_acceptance(INF, -INF, 1.0), -INF);
        assert_eq!(log_acceptance(-INF, 0.0, 0.0), -INF);
    }
}
