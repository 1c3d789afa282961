//! Gauss–Seidel sweeps, for sparse chains that elimination would make dense.
//!
//! A small change from one sweep to the next proves nothing: a chain in two nearly separate parts
//! hardly moves, whatever share each part has. So each method here has a test that such a chain
//! fails.

use std::ops::Range;

use rayon::prelude::*;

use crate::limits::Limits;
use crate::lists::Lists;
use crate::number::add_scaled;
use crate::region::Region;
use crate::table::spans;
use crate::{Arithmetic, Error, Number};

/// The relative error that every entry is taken to.
const TOLERANCE: f64 = 1e-11;
/// How closely a second start must come to the answer from the first.
const AGREEMENT: f64 = 1e-7;
/// Entries below this have lost digits to underflow, and are not judged.
const NEGLIGIBLE: f64 = 1e-290;

/// How an iterative answer ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Convergence {
    /// Whether every entry is right to a relative 1e-10. If not, the answer can't be trusted.
    pub converged: bool,
    /// How many sweeps it took.
    pub sweeps: usize,
    /// How far the answer is from satisfying its equations: Σ|πP − π| for a stationary
    /// distribution, and the largest relative mismatch in x = c + Qx for absorption.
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
    pub(crate) const BRIEF: Self = Self { window: 50, factor: 0.1 };
    /// For when there is no other way.
    pub(crate) const LONG: Self = Self { window: 400, factor: 0.8 };

    /// Calls `sweep`, which returns the error, until that is small or stalls. The residual is left
    /// to the caller.
    fn run(
        self,
        limits: &Limits,
        mut sweep: impl FnMut(usize) -> f64 + Send,
    ) -> Result<Convergence, Error> {
        let (mut sweeps, mut earlier) = (0, f64::INFINITY);
        // Looping inside the pool saves handing each stage over to it.
        rayon::scope(|_| {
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
                        converged: error <= TOLERANCE,
                        sweeps,
                        residual: 0.0,
                    });
                }
            }
        })
    }
}

/// The equations xᵢ = Σ wᵢⱼ xⱼ + sourceᵢ, whose weights are the chances of a state's moves given that
/// it is left. So they are about arrivals, and take no account of how long each stay is.
#[derive(Debug)]
pub(crate) struct Equations {
    /// One for each run of the chain's rows, so that they can be gathered in parallel.
    parts: Vec<Part>,
    block_length: usize,
    /// The chance of leaving each state in one step.
    leaving: Vec<f64>,
    /// The chance of leaving the region in one step.
    leaks: Vec<f64>,
}

/// Terms by blocks of equations, and within a block in order of `other`. A block's sums stay in the
/// cache while the unknowns stream past, which is several times quicker than fetching each where it
/// is needed.
type Part = Lists<Term>;

/// `weight` times the unknown of `other`, in the equation of `state`.
#[derive(Clone, Copy, Debug, Default)]
struct Term {
    state: u32,
    other: u32,
    weight: f64,
}

impl Equations {
    /// Each state's weight in terms of the states that lead to it.
    pub(crate) fn of_inflow<T: Number>(class: &Region<'_, T>) -> Self {
        Self::new(class, true)
    }

    /// Each state's cost in terms of the states that it leads to.
    pub(crate) fn of_outflow<T: Number>(region: &Region<'_, T>) -> Self {
        Self::new(region, false)
    }

    fn new<T: Number>(region: &Region<'_, T>, is_inflow: bool) -> Self {
        let states = region.len();
        let shift = (states / 30).clamp(1, 1 << 18).ilog2();
        let totals = |from| {
            region.row(from).fold((0.0, 0.0), |(leaving, leak), (to, chance)| {
                (
                    leaving + chance.to_f64(),
                    if to == states { leak + chance.to_f64() } else { leak },
                )
            })
        };
        let (leaving, leaks): (Vec<f64>, _) = (0..states).into_par_iter().map(totals).unzip();
        let gather = |run: Range<usize>| {
            let terms = run.flat_map(|from| {
                let leaving = leaving[from];
                region.row(from).filter(move |(to, _)| *to < states).map(move |(to, chance)| {
                    let (state, other) = if is_inflow { (to, from) } else { (from, to) };
                    (
                        state >> shift,
                        Term {
                            state: state as u32,
                            other: other as u32,
                            weight: chance.to_f64() / leaving,
                        },
                    )
                })
            });
            let mut part = Lists::gather(states.div_ceil(1 << shift), terms);
            if !is_inflow {
                (0..part.len())
                    .for_each(|block| part.list_mut(block).sort_by_key(|term| term.other));
            }
            part
        };
        let runs: Vec<_> = spans(states, 2 << shift).collect();
        Self {
            parts: runs.into_par_iter().map(gather).collect(),
            block_length: 1 << shift,
            leaving,
            leaks,
        }
    }

    /// The stationary distribution. Two starts, one of them random, must arrive at the same answer.
    pub(crate) fn stationary(
        &self,
        patience: Patience,
        limits: &Limits,
    ) -> Result<(Vec<f64>, Convergence), Error> {
        // A little laziness stops the sweeps from going round in a cycle.
        let lazy = |sweeps| if sweeps > 40 { 0.1 } else { 0.0 };
        let mut arrivals: Vec<_> = (0..self.leaving.len()).map(scramble).collect();
        let mut convergence = patience.run(limits, |sweeps| {
            let change = self.sweep(&mut arrivals, lazy(sweeps), None, |_, new, old| {
                Extremes::of_ratios(new, old)
            });
            // The longer it has taken, the more of the way there is left to go for each step made.
            change.spread() * (sweeps as f64 / 20.0).max(1.0)
        })?;
        if convergence.converged {
            let mut second = vec![1.0; arrivals.len()];
            let check = patience.run(limits, |sweeps| {
                let compare = |first: usize, new: &[f64], _: &[f64]| {
                    Extremes::of_ratios(new, &arrivals[first..])
                };
                self.sweep(&mut second, lazy(sweeps), None, compare).spread() * TOLERANCE
                    / AGREEMENT
            })?;
            convergence.converged = check.converged;
            convergence.sweeps += check.sweeps;
        }
        let stays = self.per_stay(&arrivals);
        let total = f64::sum(stays.iter());
        convergence.converged &= total.is_finite();
        let imbalances = self
            .sums(&arrivals)
            .into_iter()
            .zip(&arrivals)
            .map(|(inflow, outflow)| (inflow - outflow).abs());
        convergence.residual = imbalances.sum::<f64>() / total;
        Ok((stays.into_iter().map(|stay| stay / total).collect(), convergence))
    }

    /// The mean total of non-negative `costs` until the region is left, between proven bounds.
    ///
    /// Each sweep adds the cost of one more round. What is still to come is the chance of still
    /// being inside, times a cost per exit that lies between the least and the greatest such ratio
    /// in the current round. Those meet as soon as the chain forgets its start, however much longer
    /// it takes to leave.
    pub(crate) fn total_costs(
        &self,
        costs: &[f64],
        patience: Patience,
        limits: &Limits,
    ) -> Result<(Vec<f64>, Convergence), Error> {
        const LAZY: f64 = 0.05;
        const SPENT: f64 = 1e-20;
        // From each state: this round's cost, the chance of leaving in it, and the chance of
        // lasting until it.
        let [mut cost, mut exit, mut inside] =
            [0.0, 0.0, 1.0].map(|start| vec![start; costs.len()]);
        let costs = self.per_stay(costs);
        let unmeasured = |_, _: &[f64], _: &[f64]| Extremes::EMPTY;
        self.sweep(&mut cost, LAZY, Some(&costs), unmeasured);
        self.sweep(&mut exit, LAZY, Some(&self.per_stay(&self.leaks)), unmeasured);

        let (mut totals, mut least, mut paying) = (vec![0.0; costs.len()], 0.0, 0);
        let mut convergence = patience.run(limits, |_| {
            add_scaled(&mut totals, &1.0, &cost);
            for values in [&mut cost, &mut exit, &mut inside] {
                self.sweep(values, LAZY, None, unmeasured);
            }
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
            let paid = || totals.iter().zip(&inside).filter(|(total, _)| **total > 0.0);
            let still_spreading = std::mem::replace(&mut paying, paid().count()) != paying;
            let weight =
                paid().map(|(total, inside)| inside / (total + inside * least)).fold(0.0, f64::max);
            if still_spreading { f64::INFINITY } else { weight * (per_exit.greatest - least) }
        })?;
        for (total, inside) in totals.iter_mut().zip(&inside).filter(|(total, _)| **total > 0.0) {
            *total += inside * least;
        }
        let onward = self.sums(&totals);
        let mismatch = |state: usize| {
            let implied = costs[state] + onward[state];
            (implied - totals[state]).abs() / implied.max(NEGLIGIBLE)
        };
        convergence.residual = (0..totals.len()).map(mismatch).fold(0.0, f64::max);
        Ok((totals, convergence))
    }

    /// Amounts per step in each state, as amounts per stay in it.
    fn per_stay(&self, amounts: &[f64]) -> Vec<f64> {
        amounts.iter().zip(&self.leaving).map(|(amount, leaving)| amount / leaving).collect()
    }

    /// Σ wᵢⱼ xⱼ for each state.
    fn sums(&self, values: &[f64]) -> Vec<f64> {
        let mut sums = vec![0.0; values.len()];
        let blocks = sums.par_chunks_mut(self.block_length).enumerate();
        blocks.for_each(|(block, sums)| self.write_sums(block, values, sums));
        sums
    }

    fn write_sums(&self, block: usize, values: &[f64], sums: &mut [f64]) {
        let first = block * self.block_length;
        sums.fill(0.0);
        for part in &self.parts {
            for term in &part[block] {
                sums[term.state as usize - first] += term.weight * values[term.other as usize];
            }
        }
    }

    /// Updates every value, keeping the share `lazy` of the old one. Merges what `measure` makes of
    /// each block: its first state, its new values, and the old ones from there on.
    ///
    /// A stage of blocks is updated in parallel from the values before it, so threads don't change
    /// the numbers.
    fn sweep(
        &self,
        values: &mut [f64],
        lazy: f64,
        sources: Option<&[f64]>,
        measure: impl Fn(usize, &[f64], &[f64]) -> Extremes + Sync,
    ) -> Extremes {
        const STAGES: usize = 8;
        let stage_length = values.len().div_ceil(STAGES).next_multiple_of(self.block_length);
        let mut updated = vec![0.0; stage_length];
        let mut change = Extremes::EMPTY;
        for stage in spans(values.len(), stage_length) {
            let update = |(task, updated): (usize, &mut [f64])| {
                let first = stage.start + task * self.block_length;
                self.write_sums(first / self.block_length, values, updated);
                if let Some(sources) = sources {
                    add_scaled(updated, &1.0, &sources[first..]);
                }
                if lazy > 0.0 {
                    for (new, old) in updated.iter_mut().zip(&values[first..]) {
                        *new = lazy * old + (1.0 - lazy) * *new;
                    }
                }
                measure(first, updated, &values[first..])
            };
            let tasks = updated[..stage.len()].par_chunks_mut(self.block_length).enumerate();
            change = change.merge(tasks.map(update).reduce(|| Extremes::EMPTY, Extremes::merge));
            let blocks = values[stage]
                .par_chunks_mut(self.block_length)
                .zip(updated.par_chunks(self.block_length));
            blocks.for_each(|(old, new)| old.copy_from_slice(&new[..old.len()]));
        }
        change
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

    fn of_ratios(above: &[f64], below: &[f64]) -> Self {
        let of_run = |(above, below): (&[f64], &[f64])| {
            let (mut least, mut greatest) = ([f64::INFINITY; 8], [0.0; 8]);
            let mut take = |lane: usize, above: f64, below: f64| {
                // NaN is neither less nor greater than anything, so it is passed over.
                let ratio = if above + below > NEGLIGIBLE { above / below } else { f64::NAN };
                least[lane] = if ratio < least[lane] { ratio } else { least[lane] };
                greatest[lane] = if ratio > greatest[lane] { ratio } else { greatest[lane] };
            };
            let ((above, above_tail), (below, below_tail)) =
                (above.as_chunks::<8>(), below[..above.len()].as_chunks::<8>());
            for (above, below) in above.iter().zip(below) {
                (0..8).for_each(|lane| take(lane, above[lane], below[lane]));
            }
            above_tail.iter().zip(below_tail).for_each(|(&above, &below)| take(0, above, below));
            least
                .into_iter()
                .zip(greatest)
                .map(|(least, greatest)| Self { least, greatest })
                .fold(Self::EMPTY, Self::merge)
        };
        const RUN: usize = 1 << 15;
        above
            .par_chunks(RUN)
            .zip(below.par_chunks(RUN))
            .map(of_run)
            .reduce(|| Self::EMPTY, Self::merge)
    }

    fn merge(self, other: Self) -> Self {
        Self { least: self.least.min(other.least), greatest: self.greatest.max(other.greatest) }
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
