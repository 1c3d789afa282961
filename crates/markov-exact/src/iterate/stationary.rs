//! A stationary distribution by plain sweeps.

use std::iter::zip;

use crate::answers::Convergence;
use crate::arithmetic::{scramble, sum};
use crate::error::Error;
use crate::iterate::patience::{Patience, TOLERANCE};
use crate::iterate::sweep::{Equations, Extremes};
use crate::limits::Limits;

/// How closely a second start must come to the answer. A random start moves the share of a set of
/// n states by about 1 / √n, which is thousands of times more.
const AGREEMENT: f64 = 1e-7;

impl Equations {
    /// Stationary weights of any scale. Two starts, one of them random, must arrive at the same.
    pub(crate) fn stationary(
        &self,
        patience: Patience,
        limits: &Limits,
    ) -> Result<(Vec<f64>, Convergence), Error> {
        // Once it is clear that the sweeps won't end soon, laziness stops them from cycling.
        let lazy = |sweeps| if sweeps > 40 { 0.1 } else { 0.0 };
        let mut arrivals = vec![1.0; self.len()];
        let (settled, sweeps) = patience.run(limits, |sweeps| {
            let change = self.sweep_and(&mut arrivals, lazy(sweeps), None, &|_, new, old| {
                Extremes::of_ratios(new, old)
            });
            // The longer it has taken, the more of the way there is left to go for each step made.
            change.spread() * (sweeps as f64 / 20.0).max(1.0)
        })?;
        if !settled {
            return Ok(self.conclude(&arrivals, false, sweeps));
        }
        let mut second: Vec<_> =
            zip(0.., &arrivals).map(|(at, first)| first * (0.5 + scramble(at))).collect();
        let (agreed, more_sweeps) = patience.run(limits, |sweeps| {
            let ratios = self.sweep_and(&mut second, lazy(sweeps), None, &|states, new, _| {
                Extremes::of_ratios(new, &arrivals[states])
            });
            ratios.spread() * TOLERANCE / AGREEMENT
        })?;
        Ok(self.conclude(&arrivals, agreed, sweeps + more_sweeps))
    }

    /// The time spent in each state, given the arrivals in it.
    fn conclude(
        &self,
        arrivals: &[f64],
        converged: bool,
        sweeps: usize,
    ) -> (Vec<f64>, Convergence) {
        let weights = self.per_stay(arrivals);
        let total = sum(&weights);
        let imbalances = zip(self.sums(arrivals), arrivals).map(|(into, out)| (into - out).abs());
        let residual = imbalances.sum::<f64>() / total;
        (weights, Convergence { converged: converged && total.is_finite(), sweeps, residual })
    }
}
