//! What a run gives back.

use std::fmt;

use crate::quantity::Quantity;
use crate::stats::{Batches, Draws, Estimate, rounded};
use crate::warning::Warning;

/// The result of sampling.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Run {
    /// One for each quantity, in order.
    pub estimates: Vec<Estimate>,
    /// A bounded sample of the draws.
    pub draws: Draws,
    /// Batch means, for the error bar of a function of several means.
    #[cfg_attr(feature = "serde", serde(skip))]
    pub batches: Batches,
    /// Anything that the reader should know.
    pub warnings: Vec<Warning>,
    /// The work done.
    pub effort: Effort,
}

impl Run {
    /// The untrusted run of a sampler that was stopped before it had a chain.
    pub fn empty(quantities: &[Quantity], stopped: Stopped) -> Self {
        Self {
            estimates: quantities
                .iter()
                .filter(|it| it.is_reported)
                .map(Estimate::unknown)
                .collect(),
            draws: Draws::new(&[], quantities),
            batches: Batches::empty(quantities.len()),
            warnings: vec![Warning::NoDraws],
            effort: Effort::none(stopped),
        }
    }

    /// Whether the error bars can be believed. If not, a fatal warning says why.
    pub fn trusted(&self) -> bool {
        !self.warnings.iter().any(Warning::is_fatal)
    }

    /// Whether it is untrusted because its chains failed to mix.
    pub fn is_unmixed(&self) -> bool {
        let is_unmixed = |warning: &Warning| {
            use Warning::{ChainsDisagree, FewDraws, OutOfReach};
            matches!(warning, ChainsDisagree { .. } | FewDraws { .. } | OutOfReach)
        };
        self.warnings.iter().any(is_unmixed)
    }

    /// The estimate of the quantity with this name.
    pub fn estimate(&self, name: &str) -> Option<&Estimate> {
        self.estimates.iter().find(|estimate| estimate.name == name)
    }
}

/// A table of the estimates, then the effort and any warnings.
impl fmt::Display for Run {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = self.estimates.iter().map(|estimate| estimate.name.chars().count());
        let width = names.max().unwrap_or(0);
        write!(out, "{:width$}", "")?;
        for heading in ["mean", "mcse", "sd", "5%", "50%", "95%", "ess", "r-hat"] {
            write!(out, " {heading:>10}")?;
        }
        for Estimate { name, mean, se, sd, q5, q50, q95, ess, rhat, .. } in &self.estimates {
            write!(out, "\n{name:width$}")?;
            let ess = ess.map_or("-".into(), |ess| format!("{ess:.0}"));
            let rhat = rhat.map_or("-".into(), |rhat| format!("{rhat:.3}"));
            for &figure in [mean, se, sd, q5, q50, q95] {
                write!(out, " {:>10}", rounded(figure, *se))?;
            }
            write!(out, " {ess:>10} {rhat:>10}")?;
        }
        write!(out, "\n{}", self.effort)?;
        self.warnings.iter().try_for_each(|warning| write!(out, "\n{warning}"))
    }
}

/// The work that chains did.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Effort {
    /// How many chains ran.
    pub chains: usize,
    /// Steps over all chains, warm-up included.
    pub total_steps: u64,
    /// The share of proposals accepted, after warm-up.
    pub acceptance: f64,
    /// Why they stopped.
    pub stopped: Stopped,
}

impl Effort {
    /// That of an answer for which no chain ran.
    pub fn none(stopped: Stopped) -> Self {
        Self { chains: 0, total_steps: 0, acceptance: f64::NAN, stopped }
    }
}

impl fmt::Display for Effort {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "Chains: {}. Steps: {}. ", self.chains, self.total_steps)?;
        if self.acceptance.is_finite() {
            write!(out, "Accepted: {:.1}%. ", 100.0 * self.acceptance)?;
        }
        write!(out, "{}.", self.stopped)
    }
}

/// Why a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "kebab-case"))]
pub enum Stopped {
    /// The precision target was met.
    Precision,
    /// All the steps were taken.
    Steps,
    /// Time ran out.
    Time,
    /// More steps wouldn't help. A warning says why.
    GaveUp,
    /// An optimiser reached its goal.
    Goal,
    /// An optimiser proved its answer the best.
    Optimal,
    /// The caller interrupted it.
    Interrupted,
}

impl fmt::Display for Stopped {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Precision => "Reached the precision target",
            Self::Steps => "Took all its steps",
            Self::Time => "Stopped by the clock",
            Self::GaveUp => "Gave up",
            Self::Goal => "Reached the goal",
            Self::Optimal => "Proved optimal",
            Self::Interrupted => "Interrupted",
        })
    }
}
