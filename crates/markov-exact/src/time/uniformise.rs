//! Jensen's uniformisation. With Λ at least the rate of leaving any state, P = I + Q / Λ is a chain
//! in discrete time, whose steps come at the events of a Poisson process:
//!
//! ```text
//! exp(Q t) = Σₖ Poisson(k; Λ t) Pᵏ
//! ```
//!
//! No term is negative, so nothing cancels. A distribution often covers little of a large chain, so
//! runs of states that hold next to nothing are passed over (Didier, Henzinger, Mateescu and Wolf).

use std::iter::{successors, zip};
use std::ops::RangeInclusive;

use super::evolution::Evolution;
use crate::arithmetic::add_scaled;
use crate::chain::Chain;
use crate::error::Error;
use crate::moves::Moves;
use crate::parallel;
use crate::steps::is_level;
use crate::table::{normalise, spans};

/// Each step rounds the chance of staying in the same way, and more would add up to 1e-10.
pub(super) const MOST_JUMPS: f64 = 1e6;
/// A thread takes this many states at a time.
const RUN: usize = 1 << 12;
/// A run whose chances add up to less than this is emptied. The most runs, for the most steps, then
/// lose less than 1e-12.
const DUST: f64 = 1e-22;
/// After this many steps it may pay to find the limit, and look whether it is near.
const FIRST_LOOK: usize = 1 << 10;

/// A chain in continuous time, as one in discrete time.
pub(super) struct Uniformised<'a> {
    pub(super) chain: &'a Chain,
    /// Λ.
    pub(super) rate: f64,
    /// P.
    pub(super) steps: Moves<f64>,
}

impl<'a> Uniformised<'a> {
    pub(super) fn new(chain: &'a Chain) -> Self {
        let leaving: Vec<_> = (0..chain.states()).map(|state| chain.moves.total(state)).collect();
        // With a margin no chance of staying cancels, and P has no period.
        let fastest = leaving.iter().copied().fold(0.0, f64::max);
        let rate = if fastest > 0.0 { (1.02 * fastest).min(f64::MAX) } else { 1.0 };
        let steps = Moves::from_rows(chain.states(), |from| {
            let row = chain.moves.row(from).map(|(to, weight)| (to, weight / rate));
            let earlier = row.clone().take_while(move |(to, _)| *to < from);
            let stay = (from, 1.0 - leaving[from] / rate);
            earlier.chain([stay]).chain(row.skip_while(move |(to, _)| *to < from))
        });
        Self { chain, rate, steps }
    }

    /// A number of steps by `time` that is passed with less than the chance `tail`, by Bernstein's
    /// inequality.
    pub(super) fn most_jumps(&self, time: f64, tail: f64) -> f64 {
        let (mean, surprise) = (self.rate * time, -tail.ln());
        mean + (2.0 * surprise).sqrt() * mean.sqrt() + surprise * 2.0 / 3.0
    }

    /// Follows `evolution` for `time`, leaving out the terms whose weights are below `tail`.
    pub(super) fn evolve(
        &self,
        evolution: Evolution,
        time: f64,
        tail: f64,
    ) -> Result<Vec<f64>, Error> {
        let mean = self.rate * time;
        let (first, weights) = match mean <= MOST_JUMPS {
            true => poisson(mean, tail * mean.min(1.0)),
            // The only hope is that it settles long before.
            false => (MOST_JUMPS as usize / 2, Vec::new()),
        };
        let turned;
        let mut powers = match evolution {
            Evolution::Distribution(start) => {
                turned = self.steps.transposed();
                Powers::new(&turned, start, DUST)
            }
            Evolution::Cost(costs) => Powers::new(&self.steps, costs, 0.0),
        };
        // A step's cost counts for 1 / Λ if a further event comes in time.
        let (early, weights) = match evolution {
            Evolution::Distribution(_) => (0.0, weights),
            Evolution::Cost(_) => (1.0 / self.rate, exceedances(&weights, 1.0 / self.rate)),
        };
        // What is left out on settling may add up to a few digits more than one term does.
        let negligible = 1e3 * tail / self.chain.states() as f64;
        let mut total = vec![0.0; self.chain.states()];
        for step in 0..first + weights.len() {
            self.chain.limits.check()?;
            if (FIRST_LOOK..first).contains(&step) && step.is_power_of_two() {
                match evolution {
                    Evolution::Distribution(_) => {
                        if let Some(limit) =
                            self.chain.skip_if_settled(&powers.current, 0, negligible)?
                        {
                            return Ok(limit);
                        }
                    }
                    Evolution::Cost(_) if is_level(&powers.current) => {
                        add_scaled(&mut total, &(time - step as f64 * early), &powers.current);
                        return Ok(total);
                    }
                    Evolution::Cost(_) => {}
                }
            }
            let weight = step.checked_sub(first).map_or(early, |place| weights[place]);
            powers.advance(weight, &mut total);
        }
        if weights.is_empty() { Err(Error::NotConverged) } else { Ok(total) }
    }
}

/// A vector that is multiplied by a matrix again and again.
struct Powers<'a> {
    matrix: &'a Moves<f64>,
    current: Vec<f64>,
    next: Vec<f64>,
    /// For each run of rows, the runs of the vector that it reads, its own among them.
    reads: Vec<RangeInclusive<usize>>,
    /// Whether each run of `current` holds anything. If not, it is all zeros, and so it is in `next`.
    is_live: Vec<bool>,
    dust: f64,
}

impl<'a> Powers<'a> {
    fn new(matrix: &'a Moves<f64>, start: &[f64], dust: f64) -> Self {
        let reads = spans(start.len(), RUN).map(|rows| {
            let ends =
                rows.map(|row| &matrix.targets[row]).map(|read| (read[0], read[read.len() - 1]));
            let (first, last) =
                ends.fold((u32::MAX, 0), |all, row| (all.0.min(row.0), all.1.max(row.1)));
            first as usize / RUN..=last as usize / RUN
        });
        let is_live = start.chunks(RUN).map(|run| run.iter().any(|&value| value != 0.0)).collect();
        let (current, next) = (start.to_vec(), vec![0.0; start.len()]);
        Self { matrix, current, next, reads: reads.collect(), is_live, dust }
    }

    /// Adds `weight` times the vector to `total`, and then multiplies it.
    fn advance(&mut self, weight: f64, total: &mut [f64]) {
        let Self { matrix, dust, .. } = *self;
        let (current, reads, is_live) = (&self.current, &self.reads, &self.is_live);
        let multiply = |(run, (next, total)): (usize, (&mut [f64], &mut [f64]))| {
            if !is_live[reads[run].clone()].contains(&true) {
                return false;
            }
            add_scaled(total, &weight, &current[run * RUN..]);
            let mut size = 0.0;
            for (state, next) in zip(run * RUN.., next) {
                *next = matrix.row(state).map(|(other, chance)| chance * current[other]).sum();
                size += next.abs();
            }
            size > dust
        };
        let lives: Vec<_> = match reads.len() {
            1 => vec![multiply((0, (&mut self.next, total)))],
            _ => parallel::map(
                zip(self.next.chunks_mut(RUN), total.chunks_mut(RUN)).enumerate(),
                multiply,
            ),
        };
        for (run, states) in spans(total.len(), RUN).enumerate() {
            if !lives[run] && is_live[reads[run].clone()].contains(&true) {
                self.current[states.clone()].fill(0.0);
                self.next[states].fill(0.0);
            }
        }
        self.is_live = lives;
        std::mem::swap(&mut self.current, &mut self.next);
    }
}

/// The Poisson chances that are above `tail` times the greatest, and the count that the first is
/// of. They are found outwards from the mode, as by Fox and Glynn, so that none underflows.
pub(super) fn poisson(mean: f64, tail: f64) -> (usize, Vec<f64>) {
    let mode = mean.floor();
    let matters = |&(_, weight): &(f64, f64)| weight > tail;
    let down = successors(Some((mode, 1.0)), |&(count, weight)| {
        Some((count - 1.0, weight * count / mean))
    });
    let up = successors(Some((mode, 1.0)), |&(count, weight)| {
        Some((count + 1.0, weight * mean / (count + 1.0)))
    });
    let mut weights: Vec<_> = down.take_while(matters).map(|(_, weight)| weight).collect();
    let first = mode as usize + 1 - weights.len();
    weights.reverse();
    weights.extend(up.skip(1).take_while(matters).map(|(_, weight)| weight));
    normalise(&mut weights);
    (first, weights)
}

/// For each count, `scale` times the chance of a greater one.
fn exceedances(chances: &[f64], scale: f64) -> Vec<f64> {
    let mut later = vec![0.0; chances.len()];
    (1..chances.len())
        .rev()
        .for_each(|count| later[count - 1] = later[count] + scale * chances[count]);
    later
}
