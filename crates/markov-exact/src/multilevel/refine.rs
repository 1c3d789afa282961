//! Answers with a bound on every entry's error.
//!
//! The equations are A x = b, where A⁻¹ = N has no negative entry. So if A y ≥ g, and the residual
//! is at most ρ g in every entry, the error is at most ρ y in every entry. Where b is positive,
//! x itself serves as y. Otherwise y is a rough solution for the flow that x makes through each state.
//!
//! The residual that this needs can be far below the rounding of x. So it is carried along from one
//! correction to the next, and is that of their exact sum.

use std::iter::zip;

use super::cycle::Hierarchy;
use super::guess::{self, flows};
use crate::answers::Convergence;
use crate::arithmetic::{NEGLIGIBLE, Number, add_scaled, sum};
use crate::error::{Error, if_converged};
use crate::limits::Limits;
use crate::moves::Moves;
use crate::parallel;
use crate::region::{Direction, Region};

/// The relative error that is proved of every entry. Scaling weights to sum to 1 may double it.
const PROVED: f64 = 5e-11;
/// How far one correction can bring the residual down before its own rounding shows.
const REDUCTION: f64 = 1e-12;
const MOST_CORRECTIONS: usize = 10;
/// A correction is ended when this many cycles have not halved its residual.
const PATIENCE: usize = 12;
/// Corrections that add up to this many times an entry have cancelled, and left rounding behind.
const CANCELLED: f64 = 100.0;
/// A thread takes this many states at a time.
const RUN: usize = 1 << 14;

/// A region's equations, ready to be solved.
#[derive(Debug)]
pub(crate) struct Multilevel {
    /// The region's own chances or rates.
    network: Moves<f64>,
    direction: Direction,
    /// Rough stationary weights. The hierarchy is that of the flows they make.
    weights: Vec<f64>,
    hierarchy: Hierarchy,
}

pub(crate) type Solved = (Vec<f64>, Convergence);

/// Some y that is like the answer in shape, and A y, which is positive.
struct Proof {
    ceiling: Vec<f64>,
    image: Vec<f64>,
}

/// Stationary weights of any scale for a closed class, or [`Error::NotConverged`].
pub(crate) fn stationary<T: Number>(
    class: &Region<'_, T>,
    limits: &Limits,
) -> Result<Solved, Error> {
    stationary_of(network(class), limits)
}

fn stationary_of(network: Moves<f64>, limits: &Limits) -> Result<Solved, Error> {
    let solve = |weights| {
        Multilevel::new(network.clone(), weights, Direction::Inflow, limits)?.stationary(limits)
    };
    let mut weights = guess::local(&network);
    if guess::settles(&network, &mut weights)
        && let Some(answer) = if_converged(solve(weights.clone()))?
    {
        return Ok(answer);
    }
    guess::global(&network, &mut weights, limits)?;
    solve(weights)
}

fn network<T: Number>(region: &Region<'_, T>) -> Moves<f64> {
    Moves::from_rows_in_parallel(region.len(), &|from, row| {
        let mut leak = 0.0;
        for (to, weight) in region.row(from) {
            if to < region.len() {
                row.push((to as u32, weight.to_f64()))
            } else {
                leak += weight.to_f64()
            }
        }
        row.extend((leak > 0.0).then_some((region.len() as u32, leak)));
    })
}

impl Multilevel {
    /// Prepares to total costs until a region is left, and does so for `first`.
    pub(crate) fn for_costs<T: Number>(
        region: &Region<'_, T>,
        first: &[f64],
        limits: &Limits,
    ) -> Result<(Self, Solved), Error> {
        Self::prepare_for_costs(network(region), first, limits)
    }

    fn prepare_for_costs(
        network: Moves<f64>,
        first: &[f64],
        limits: &Limits,
    ) -> Result<(Self, Solved), Error> {
        let mut weights = guess::local(&network);
        let equations = Self::new(network, weights.clone(), Direction::Outflow, limits)?;
        if let Some(solved) = if_converged(equations.total_costs(first, limits))? {
            return Ok((equations, solved));
        }
        // The weights that suit it best are those of the chain that starts afresh whenever it leaves.
        let (mut closed, states) = (equations.network.clone(), weights.len());
        closed.targets.push(0..states as u32);
        closed.weights.resize(closed.count() + states, 1.0 / states as f64);
        weights.push(1.0);
        guess::global(&closed, &mut weights, limits)?;
        weights.pop();
        let equations = Self::new(equations.network, weights, Direction::Outflow, limits)?;
        equations.total_costs(first, limits).map(|solved| (equations, solved))
    }

    fn new(
        network: Moves<f64>,
        weights: Vec<f64>,
        direction: Direction,
        limits: &Limits,
    ) -> Result<Self, Error> {
        let hierarchy = Hierarchy::new(flows(&network, &weights), direction, limits)?;
        Ok(Self { network, direction, weights, hierarchy })
    }

    /// The mean total of non-negative `costs` from each state, or [`Error::NotConverged`].
    pub(crate) fn total_costs(&self, costs: &[f64], limits: &Limits) -> Result<Solved, Error> {
        let mut totals = vec![0.0; costs.len()];
        let sweeps = self.refine(costs, &mut totals, &self.paying(costs), limits)?;
        let mismatch = |(state, residual): (usize, f64)| {
            residual.abs() / (totals[state] * self.network.total(state)).max(NEGLIGIBLE)
        };
        let residual =
            self.residual(costs, &totals).into_iter().enumerate().map(mismatch).fold(0.0, f64::max);
        Ok((totals, Convergence { converged: true, sweeps, residual }))
    }

    /// Whether each state can reach one with a cost. The others' totals are exactly 0.
    fn paying(&self, costs: &[f64]) -> Vec<bool> {
        let mut pays: Vec<_> = costs.iter().map(|&cost| cost > 0.0).collect();
        if pays.contains(&false) {
            let sources = self.network.transposed().targets;
            let mut found: Vec<_> =
                (0..costs.len() as u32).filter(|&state| pays[state as usize]).collect();
            while let Some(state) = found.pop() {
                let is_new = |from: &&u32| !std::mem::replace(&mut pays[**from as usize], true);
                found.extend(sources[state as usize].iter().filter(is_new));
            }
        }
        pays
    }

    /// The error is bounded as if the weight of the busiest state, which is soonest reached, were
    /// given. Its own equation follows from the others'.
    fn stationary(&self, limits: &Limits) -> Result<Solved, Error> {
        let (mut weights, flows) = (self.weights.clone(), self.hierarchy.totals());
        let busiest = (0..flows.len()).max_by(|&a, &b| flows[a].total_cmp(&flows[b]));
        let is_free: Vec<_> = (0..weights.len()).map(|state| Some(state) != busiest).collect();
        let nothing = vec![0.0; weights.len()];
        let sweeps = self.refine(&nothing, &mut weights, &is_free, limits)?;
        let imbalance: f64 = self.residual(&nothing, &weights).iter().map(|flow| flow.abs()).sum();
        let residual = imbalance / sum(&weights);
        Ok((weights, Convergence { converged: true, sweeps, residual }))
    }

    /// Corrects the free entries of `values` until they are proved. Returns the sweeps that it took.
    fn refine(
        &self,
        sources: &[f64],
        values: &mut [f64],
        is_free: &[bool],
        limits: &Limits,
    ) -> Result<usize, Error> {
        let free = || (0..is_free.len()).filter(|&state| is_free[state]);
        let is_own_proof = free().all(|state| sources[state] > 0.0);
        let (mut residual, mut gross) = (self.residual(sources, values), values.to_vec());
        let (mut proof, mut sweeps) = (None, 0);
        for _ in 0..=MOST_CORRECTIONS {
            let is_positive = free().all(|state| values[state] > 0.0);
            if is_positive && free().any(|state| gross[state] > CANCELLED * values[state]) {
                (residual, gross) = (self.residual(sources, values), values.to_vec());
            }
            let allowed = match &proof {
                _ if is_own_proof => sources.iter().map(|source| PROVED * source).collect(),
                Some(proof) if is_positive => self.allowed(proof, values, is_free),
                _ => vec![0.0; values.len()],
            };
            // A residual says nothing of flows that have underflowed.
            let is_proved =
                |state: usize| residual[state].abs() + f64::MIN_POSITIVE <= allowed[state];
            if is_positive && free().all(is_proved) {
                return Ok(sweeps);
            }
            let correct = || self.correction(&residual, &allowed, is_free, limits);
            let wants_proof = is_positive && !is_own_proof && proof.is_none();
            let prove = || wants_proof.then(|| self.proof(values, is_free, limits)).transpose();
            let (corrected, proved) = parallel::join(correct, prove);
            let (correction, more_sweeps) = corrected?;
            (proof, sweeps) = (proof.or(proved?), sweeps + more_sweeps);
            residual = self.residual(&residual, &correction);
            for ((value, gross), correction) in zip(&mut *values, &mut gross).zip(correction) {
                (*value, *gross) = (*value + correction, *gross + correction.abs());
            }
        }
        Err(Error::NotConverged)
    }

    /// Solves roughly for the flows that positive `values` make.
    fn proof(&self, values: &[f64], is_free: &[bool], limits: &Limits) -> Result<Proof, Error> {
        let flows: Vec<_> =
            zip(0.., values).map(|(state, value)| value * self.network.total(state)).collect();
        let allowed: Vec<_> = flows.iter().map(|flow| 0.8 * flow).collect();
        let (mut ceiling, mut residual) = (vec![0.0; values.len()], flows.clone());
        for _ in 0..MOST_CORRECTIONS {
            let (correction, _) = self.correction(&residual, &allowed, is_free, limits)?;
            residual = self.residual(&residual, &correction);
            add_scaled(&mut ceiling, &1.0, &correction);
            if (0..values.len()).all(|state| !is_free[state] || residual[state] <= allowed[state]) {
                let image = zip(flows, residual).map(|(flow, left)| flow - left).collect();
                return Ok(Proof { ceiling, image });
            }
        }
        Err(Error::NotConverged)
    }

    /// The residual in each state that would prove `values`.
    fn allowed(&self, proof: &Proof, values: &[f64], is_free: &[bool]) -> Vec<f64> {
        let ratios = |are_free: bool| {
            let states = (0..values.len())
                .filter(move |&state| is_free[state] == are_free && values[state] > 0.0);
            states.map(|state| proof.ceiling[state] / values[state])
        };
        // Any multiple of a stationary x may be taken from y, and y must be 0 where x is given.
        let worst = ratios(true).fold(f64::MIN, f64::max) - ratios(false).next().unwrap_or(0.0);
        proof.image.iter().map(|image| PROVED / worst * image).collect()
    }

    /// Solves A x = `residual` for the free states, until what is left of each is `allowed`, or
    /// rounding is in sight. Also returns the sweeps that it took.
    fn correction(
        &self,
        residual: &[f64],
        allowed: &[f64],
        is_free: &[bool],
        limits: &Limits,
    ) -> Result<(Vec<f64>, usize), Error> {
        // The hierarchy's unknowns are multiples of the weights, or else its equations are.
        let scales = |state: usize| self.direction.orient(self.weights[state], 1.0);
        let totals = self.hierarchy.totals();
        let scaled = |amounts: &[f64], if_fixed: f64| -> Vec<_> {
            let amount = |state: usize| if is_free[state] { amounts[state] } else { if_fixed };
            parallel::tabulate(totals.len(), RUN, |state| {
                amount(state) * scales(state).1 / totals[state]
            })
        };
        // In a closed class, the one state that isn't free takes up what the others are out by.
        let is_closed = matches!(self.direction, Direction::Inflow);
        let mut excess = (0.0, 0.0);
        zip(residual, is_free)
            .filter(|(_, free)| is_closed && **free)
            .for_each(|(&left, _)| add_exactly(&mut excess, left));
        let (mut residual, allowed) =
            (scaled(residual, -(excess.0 + excess.1)), scaled(allowed, f64::INFINITY));
        let mut sizes = Vec::new();
        let is_allowed = |residual: &[f64]| {
            // With a margin, since the true residual differs a little from this one.
            zip(residual, &allowed).all(|(left, allowed)| left.abs() <= 0.9 * allowed)
        };
        let mut go_on = |residual: &[f64]| {
            sizes
                .push(parallel::map(residual.chunks(RUN), largest).into_iter().fold(0.0, f64::max));
            is_falling(&sizes) && !is_allowed(residual)
        };
        let mut correction = self.hierarchy.solve(&mut residual, &mut go_on, limits)?;
        // One that stalled on its own rounding is still worth having.
        let has_helped = sizes[sizes.len() - 1] < 0.1 * sizes[0] || is_allowed(&residual);
        for (state, correction) in correction.iter_mut().enumerate() {
            *correction =
                if is_free[state] || is_closed { *correction * scales(state).0 } else { 0.0 };
        }
        if has_helped { Ok((correction, 2 * (sizes.len() - 1))) } else { Err(Error::NotConverged) }
    }

    /// `sources` − A `values`, as it is for chances that differ from the true ones by a rounding.
    fn residual(&self, sources: &[f64], values: &[f64]) -> Vec<f64> {
        if let Direction::Outflow = self.direction {
            let left = |from: usize| {
                let gain = |(to, rate): (usize, &f64)| {
                    rate * (values.get(to).unwrap_or(&0.0) - values[from])
                };
                sources[from] + self.network.row(from).map(gain).sum::<f64>()
            };
            return parallel::tabulate(sources.len(), RUN, left);
        }
        // What one state loses another must gain to the last bit, so sums keep their rounding.
        let mut sums: Vec<_> = sources.iter().map(|&source| (source, 0.0)).collect();
        for (from, value) in values.iter().enumerate() {
            for (to, rate) in self.network.row(from) {
                add_exactly(&mut sums[to], value * rate);
                add_exactly(&mut sums[from], -(value * rate));
            }
        }
        sums.into_iter().map(|(sum, rounding)| sum + rounding).collect()
    }
}

/// Whether more cycles should help, given the size of the residual before each so far.
fn is_falling(sizes: &[f64]) -> bool {
    let least = |sizes: &[f64]| sizes.iter().copied().fold(f64::INFINITY, f64::min);
    // The first cycle can leave a far larger residual, though of a kind that is soon removed.
    let (earlier, latest) = sizes[1..].split_at((sizes.len() - 1).saturating_sub(PATIENCE));
    sizes[sizes.len() - 1] > REDUCTION * sizes[0]
        && (earlier.is_empty() || least(latest) < 0.5 * least(earlier))
}

fn largest(values: &[f64]) -> f64 {
    // The bits of positive doubles are in the same order as they are, with NaN last.
    f64::from_bits(values.iter().map(|value| value.abs().to_bits()).max().unwrap_or(0))
}

/// Knuth's two-sum.
fn add_exactly((sum, rounding): &mut (f64, f64), term: f64) {
    let next = *sum + term;
    let taken = next - *sum;
    *rounding += (*sum - (next - taken)) + (term - taken);
    *sum = next;
}
