//! Total costs until a region is left, between proven bounds.

use std::iter::zip;

use crate::answers::Convergence;
use crate::arithmetic::{NEGLIGIBLE, add_scaled};
use crate::error::Error;
use crate::iterate::patience::Patience;
use crate::iterate::sweep::{Equations, Extremes};
use crate::limits::Limits;

/// The share of each old value that a sweep keeps, so that sweeps can't cycle.
const LAZY: f64 = 0.05;
/// A state is done with when the chance of still being inside is below this.
const SPENT: f64 = 1e-20;

impl Equations {
    /// The mean total of non-negative `costs`, given each state's chance of leaking out in a step.
    ///
    /// Each sweep adds the cost of one more round. What is still to come is the chance of still
    /// being inside, times a cost per exit that lies between the least and the greatest such ratio
    /// in the current round. Those meet as soon as the chain forgets its start, however much longer
    /// it takes to leave.
    pub(crate) fn total_costs(
        &self,
        costs: &[f64],
        leaks: &[f64],
        patience: Patience,
        limits: &Limits,
    ) -> Result<(Vec<f64>, Convergence), Error> {
        let costs = self.per_stay(costs);
        // From each state: this round's cost, the chance of leaving in it, and the chance of
        // lasting until it.
        let (mut cost, mut exit) =
            (self.first_round(&costs), self.first_round(&self.per_stay(leaks)));
        let mut inside = vec![1.0; self.len()];

        let (mut totals, mut least, mut paying) = (vec![0.0; self.len()], 0.0, 0);
        let (converged, sweeps) = patience.run(limits, |_| {
            add_scaled(&mut totals, &1.0, &cost);
            [&mut cost, &mut exit, &mut inside]
                .into_iter()
                .for_each(|values| self.sweep(values, LAZY));
            // A side branch that has surely been left would hold the bounds apart, with a ratio
            // of its own.
            for (state, total) in totals.iter().enumerate() {
                if inside[state] < SPENT && cost[state] <= SPENT * total {
                    (cost[state], exit[state], inside[state]) = (0.0, 0.0, 0.0);
                }
            }
            let per_exit = Extremes::of_ratios(&cost, &exit);
            least = per_exit.least.min(per_exit.greatest);
            // Once no more states have come to see a cost, the rest never will.
            let paid = zip(&totals, &inside).filter(|(total, _)| **total > 0.0);
            let previously = std::mem::replace(&mut paying, paid.clone().count());
            let weights = paid.map(|(total, inside)| inside / (total + inside * least));
            let error = weights.fold(0.0, f64::max) * (per_exit.greatest - least);
            if paying == previously { error } else { f64::INFINITY }
        })?;
        for (total, inside) in zip(&mut totals, &inside).filter(|(total, _)| **total > 0.0) {
            *total += inside * least;
        }
        let implied = zip(self.sums(&totals), costs).map(|(onward, cost)| onward + cost);
        let mismatch =
            |(implied, total): (f64, &f64)| (implied - total).abs() / implied.max(NEGLIGIBLE);
        let residual = implied.zip(&totals).map(mismatch).fold(0.0, f64::max);
        Ok((totals, Convergence { converged, sweeps, residual }))
    }

    /// What one sweep from zero collects of `sources`.
    fn first_round(&self, sources: &[f64]) -> Vec<f64> {
        let mut values = vec![0.0; self.len()];
        self.sweep_and(&mut values, LAZY, Some(sources), &|_, _, _| Extremes::EMPTY);
        values
    }
}
