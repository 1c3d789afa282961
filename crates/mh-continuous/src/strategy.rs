//! The record of how a run sampled.

use std::fmt;

/// What the sampler chose: its coordinates, its kernel, its starts and its tuning.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Strategy {
    /// How the chains moved: `independent`, `hmc`, `normal`, `box`, `uniform`, `gibbs` or `custom`.
    pub method: &'static str,
    /// Where they began.
    pub starts: Starts,
    /// How many funnels were sampled in their non-centred form.
    pub non_centred: usize,
    /// How many components the mixture has, if the chains drew from one.
    pub components: Option<usize>,
    /// Whether it seems to have every mode, and fits well enough to take chains between them often.
    pub is_well_fitted: bool,
    /// The size of a leapfrog step, if they made Hamiltonian moves.
    pub step_size: Option<f64>,
    /// The most such steps in a trajectory.
    pub most_leapfrogs: Option<usize>,
}

/// Where a run's chains began.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(rename_all = "lowercase"))]
#[non_exhaustive]
pub enum Starts {
    /// At points that the caller gave.
    Given,
    /// At draws from a mixture that was fitted to the density.
    Fitted,
    /// Where the chains that tuned the kernel ended.
    Pilot,
    /// At random points near the origin.
    Random,
}

impl fmt::Display for Strategy {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "Method: {}.", self.method)?;
        if let Some((size, most)) = self.step_size.zip(self.most_leapfrogs) {
            write!(out, " Leapfrog steps: up to {most}, of size {size:.2e}.")?;
        }
        if let Some(components) = self.components {
            write!(out, " Fitted components: {components}.")?;
        }
        if self.non_centred > 0 {
            write!(out, " Funnels made non-centred: {}.", self.non_centred)?;
        }
        Ok(())
    }
}
