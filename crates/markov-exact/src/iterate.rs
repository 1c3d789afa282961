//! Gauss–Seidel sweeps, for sparse chains that elimination would make dense.
//!
//! A small change from one sweep to the next proves nothing: a chain in two nearly separate parts hardly moves,
//! whatever share each part has. So each method here has a test that such a chain fails.

use rayon::prelude::*;

use crate::limits::Limits;
use crate::lists::Lists;
use crate::region::Region;
use crate::table::{normalise, spans};
use crate::{Error, Number};

/// The relative error that every entry is taken to.
const TOLERANCE: f64 = 1e-11;
/// Entries below this have lost digits to underflow, and are not judged.
const NEGLIGIBLE: f64 = 1e-290;

/// How an iterative answer ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Convergence {
    /// Whether every entry is right to a relative 1e-10. If not, the answer can't be trusted.
    pub converged: bool,
    /// How many sweeps it took.
    pub sweeps: usize,
    /// How far the answer is from satisfying its equations: Σ|πP − π| for a stationary distribution,
    /// and the largest relative mismatch in x = c + Qx for absorption.
    pub residual: f64,
}

impl Convergence {
    /// The summary of two iterations, either of which may not have been needed.
    pub fn worst(first: Option<Self>, second: Option<Self>) -> Option<Self> {
        first.into_iter().chain(second).reduce(|a, b| Self {
            converged: a.converged && b.converged,
            sweeps: a.sweeps.max(b.sweeps),
            residual: a.residual.max(b.residual),
        })
    }
}

/// When to give up: every `window` sweeps must bring the error down to `factor` of what it was.
#[derive(Clone, Copy)]
pub(crate) struct Patience {
    window: usize,
    factor: f64,
}

impl Patience {
    /// For when elimination may yet be quicker.
    pub(crate) const BRIEF: Self = Self { window: 12, factor: 0.25 };
    /// For when there is no other way.
    pub(crate) const LONG: Self = Self { window: 400, factor: 0.8 };

    /// Calls `sweep`, which returns the error, until that is small or stalls. The residual is left to the caller.
    fn run(
        self,
        limits: &Limits,
        mut sweep: impl FnMut(usize) -> f64,
    ) -> Result<Convergence, Error> {
        let (mut sweeps, mut earlier) = (0, f64::INFINITY);
        loop {
            limits.check()?;
            sweeps += 1;
            let error = sweep(sweeps);
            let mut stalled = false;
            if sweeps % self.window == 0 {
                let improved = error < earlier * self.factor;
                stalled = !improved && sweeps > self.window;
                earlier = error;
            }
            if error <= TOLERANCE || stalled {
                return Ok(Convergence {
                    converged: !stalled || error <= TOLERANCE,
                    sweeps,
                    residual: 0.0,
                });
            }
        }
    }
}

/// The equations xᵢ = Σ wᵢⱼ xⱼ + sourceᵢ, each divided through by the chance of leaving its state.
#[derive(Debug)]
pub(crate) struct Equations {
    terms: Lists<(u32, f64)>,
    leaving: Vec<f64>,
    /// The chance of leaving the region in one step.
    leaks: Vec<f64>,
}

impl Equations {
    /// Each state's weight in terms of the states that lead to it.
    pub(crate) fn of_inflow<T: Number>(class: &Region<'_, T>) -> Self {
        Self::new(
            class,
            class.entries().map(|(from, to, chance)| (to, (from as u32, chance.to_f64()))),
        )
    }

    /// Each state's cost in terms of the states that it leads to.
    pub(crate) fn of_outflow<T: Number>(region: &Region<'_, T>) -> Self {
        let inside = region.entries().filter(|(_, to, _)| *to < region.len());
        Self::new(region, inside.map(|(from, to, chance)| (from, (to as u32, chance.to_f64()))))
    }

    fn new<T: Number>(
        region: &Region<'_, T>,
        terms: impl Iterator<Item = (usize, (u32, f64))> + Clone + Send,
    ) -> Self {
        let states = region.len();
        let totals = |from| {
            let chances = region.row(from).map(|(to, chance)| (to == states, chance.to_f64()));
            chances.fold((0.0, 0.0), |(all, out), (leaks, chance)| {
                (all + chance, if leaks { out + chance } else { out })
            })
        };
        let (terms, (leaving, leaks)) =
            rayon::join(|| Lists::gather(states, terms), || (0..states).map(totals).unzip());
        Self { terms, leaving, leaks }
    }

    /// The stationary distribution. Two starts, one of them random, must arrive at the same answer.
    pub(crate) fn stationary(
        &self,
        patience: Patience,
        limits: &Limits,
    ) -> Result<(Vec<f64>, Convergence), Error> {
        let mut weights: Vec<_> =
            (0..self.terms.len()).map(|state| [1.0, scramble(state)]).collect();
        let mut convergence = patience.run(limits, |sweeps| {
            // A little laziness stops the sweeps from going round in a cycle.
            let lazy = if sweeps > 40 { 0.1 } else { 0.0 };
            let [change, disagreement] = self.sweep(&mut weights, lazy, None, |old, new| {
                (new[0] > NEGLIGIBLE).then(|| [new[0] / old[0], new[0] / new[1]])
            });
            // The longer it has taken, the more of the way there is left to go for each step made.
            disagreement.spread().max(change.spread() * (sweeps as f64 / 20.0).max(1.0))
        })?;
        let mut chances: Vec<_> = weights.iter().map(|weights| weights[0]).collect();
        normalise(&mut chances);
        let imbalance =
            |state| (self.inflow(state, &chances) - chances[state] * self.leaving[state]).abs();
        convergence.residual =
            (0..chances.len()).into_par_iter().map(imbalance).collect::<Vec<_>>().iter().sum();
        Ok((chances, convergence))
    }

    /// The mean total of non-negative `costs` until the region is left, between proven bounds.
    ///
    /// Each sweep adds the cost of one more round. What is still to come is the chance of still being inside,
    /// times a cost per exit that lies between the least and the greatest such ratio in the current round. Those
    /// meet as soon as the chain forgets its start, however much longer it takes to leave.
    pub(crate) fn total_costs(
        &self,
        costs: &[f64],
        patience: Patience,
        limits: &Limits,
    ) -> Result<(Vec<f64>, Convergence), Error> {
        const LAZY: f64 = 0.05;
        let sources: Vec<_> =
            costs.iter().zip(&self.leaks).map(|(&cost, &leak)| [cost, leak, 0.0]).collect();
        // For each state: this round's cost, this round's chance of leaving, and the chance of lasting until it.
        let mut round = vec![[0.0; 3]; costs.len()];
        self.sweep(&mut round, LAZY, Some(&sources), |_, _| None::<[f64; 0]>);
        round.iter_mut().for_each(|[_, _, inside]| *inside = 1.0);

        let (mut totals, mut per_exit, mut paying) = (vec![0.0; costs.len()], Extremes::EMPTY, 0);
        let mut convergence = patience.run(limits, |_| {
            totals.iter_mut().zip(&round).for_each(|(total, [cost, ..])| *total += cost);
            [per_exit] = self.sweep(&mut round, LAZY, None, |_, [cost, exit, _]| {
                (cost.max(*exit) > NEGLIGIBLE).then(|| [cost / exit])
            });
            per_exit.least = per_exit.least.min(per_exit.greatest);
            // Once no more states have come to see a cost, the rest never will.
            let paid = || totals.iter().zip(&round).filter(|(total, _)| **total > 0.0);
            let still_spreading = std::mem::replace(&mut paying, paid().count()) != paying;
            let weight = paid()
                .map(|(total, [.., inside])| inside / (total + inside * per_exit.least))
                .fold(0.0, f64::max);
            if still_spreading {
                f64::INFINITY
            } else {
                weight * (per_exit.greatest - per_exit.least)
            }
        })?;
        for (total, [.., inside]) in
            totals.iter_mut().zip(&round).filter(|(total, _)| **total > 0.0)
        {
            *total += inside * per_exit.least;
        }
        let mismatch = |state: usize| {
            let implied = (costs[state] + self.inflow(state, &totals)) / self.leaving[state];
            (implied - totals[state]).abs() / implied.max(NEGLIGIBLE)
        };
        convergence.residual = (0..totals.len()).map(mismatch).fold(0.0, f64::max);
        Ok((totals, convergence))
    }

    fn inflow(&self, state: usize, values: &[f64]) -> f64 {
        self.terms[state].iter().map(|&(other, weight)| weight * values[other as usize]).sum()
    }

    /// Updates `N` vectors at once, keeping the share `lazy` of each old value. Returns the extremes of what
    /// `measure` makes of the old and new values.
    ///
    /// A stage of states is updated in parallel from the values before it, so threads don't change the numbers.
    fn sweep<const N: usize, const M: usize>(
        &self,
        values: &mut [[f64; N]],
        lazy: f64,
        sources: Option<&[[f64; N]]>,
        measure: impl Fn(&[f64; N], &[f64; N]) -> Option<[f64; M]> + Sync,
    ) -> [Extremes; M] {
        const TASK: usize = 2048;
        let stage_length = (values.len() / 16).clamp(1, 1 << 16);
        let mut updated = vec![[0.0; N]; stage_length];
        let mut extremes = [Extremes::EMPTY; M];
        let merge = |a: [Extremes; M], b: [Extremes; M]| {
            std::array::from_fn(|index| a[index].merge(b[index]))
        };
        for stage in spans(values.len(), stage_length) {
            let update = |(task, updated): (usize, &mut [[f64; N]])| {
                let mut extremes = [Extremes::EMPTY; M];
                for (state, new) in (stage.start + task * TASK..).zip(updated) {
                    let mut sum = sources.map_or([0.0; N], |sources| sources[state]);
                    for &(other, weight) in &self.terms[state] {
                        let other = &values[other as usize];
                        sum = std::array::from_fn(|lane| sum[lane] + weight * other[lane]);
                    }
                    let (old, scale) = (&values[state], (1.0 - lazy) / self.leaving[state]);
                    *new = std::array::from_fn(|lane| lazy * old[lane] + scale * sum[lane]);
                    if let Some(measures) = measure(old, new) {
                        extremes = merge(
                            extremes,
                            measures.map(|value| Extremes { least: value, greatest: value }),
                        );
                    }
                }
                extremes
            };
            let tasks = updated[..stage.len()].par_chunks_mut(TASK).enumerate();
            extremes = merge(extremes, tasks.map(update).reduce(|| [Extremes::EMPTY; M], merge));
            values[stage.clone()].copy_from_slice(&updated[..stage.len()]);
        }
        extremes
    }
}

/// The least and greatest of some non-negative numbers.
#[derive(Clone, Copy)]
struct Extremes {
    least: f64,
    greatest: f64,
}

impl Extremes {
    const EMPTY: Self = Self { least: f64::INFINITY, greatest: 0.0 };

    #[inline]
    fn merge(self, other: Self) -> Self {
        Self {
            least: if other.least < self.least { other.least } else { self.least },
            greatest: if other.greatest > self.greatest { other.greatest } else { self.greatest },
        }
    }

    /// How far apart they are, relatively; infinite if there are none.
    fn spread(self) -> f64 {
        if self.least <= self.greatest { self.greatest / self.least - 1.0 } else { f64::INFINITY }
    }
}

/// A fixed number in (0, 1] with no pattern from one index to the next: SplitMix64's finaliser.
pub(crate) fn scramble(index: usize) -> f64 {
    let mut bits = (index as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    ((bits >> 11) + 1) as f64 / (1_u64 << 53) as f64
}
