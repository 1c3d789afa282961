//! Stationary distributions, and reversibility.

use nalgebra::DVector;

use crate::answers::{Convergence, Stationary};
use crate::arithmetic::{Arithmetic, Number, dot};
use crate::balance::{Weights, balance};
use crate::chain::{Chain, LongRun, cached};
use crate::eliminate::Fundamental;
use crate::error::Error;
use crate::iterate::patience::Patience;
use crate::iterate::sweep::Equations;
use crate::limits::Limits;
use crate::multilevel::refine;
use crate::region::{Direction, Region};
use crate::route::Route;
use crate::table::normalise;

/// How closely flows must balance for the balancing weights to be taken as the answer: rounding
/// alone.
const BALANCED: f64 = 2e-13;

/// Flows this far below the greatest may have lost terms to underflow.
const LEAST_FLOW: f64 = 1e-280;

impl<T: Number> Chain<T> {
    /// One stationary distribution for each closed class, in order. Every other is a mixture of
    /// these.
    #[inline(never)]
    pub fn stationary(&self) -> Result<&[Stationary<T>], Error> {
        Ok(&self.long_run()?.distributions)
    }

    /// Whether positive weights π exist with πᵢPᵢⱼ = πⱼPⱼᵢ for all i and j: to a relative 1e-9, in
    /// floating point.
    #[inline(never)]
    pub fn is_reversible(&self) -> Result<bool, Error> {
        Ok(self.transient_states().is_empty() && self.long_run()?.all_balanced)
    }

    /// The long-run mean cost of a step in each closed class, where a step begun in state `i` costs
    /// `costs[i]`.
    pub fn cost_per_step(&self, costs: &[T]) -> Result<DVector<T>, Error> {
        self.check_length(costs.len())?;
        let classes = self.closed_regions().zip(self.stationary()?);
        let means = classes.map(|(class, long_run)| {
            dot(long_run.chances.iter().zip(class.states.iter().map(|&state| &costs[state])))
        });
        Ok(DVector::from_vec(means.collect()))
    }

    fn long_run(&self) -> Result<&LongRun<T>, Error> {
        cached(&self.long_run, || {
            self.classify()?;
            let mut long_run = LongRun { distributions: Vec::new(), all_balanced: true };
            for class in self.closed_regions() {
                self.limits.check()?;
                let balance = balance(&class, &self.limits)?;
                long_run.all_balanced &= balance.is_some();
                let (mut weights, convergence) = match balance {
                    Some((weights, imbalance)) if imbalance <= BALANCED => {
                        (narrowed(weights), None)
                    }
                    _ => self.solve(&class)?,
                };
                weights.truncate(self.visible(class.states).len());
                normalise(&mut weights);
                long_run.distributions.push(Stationary { chances: weights.into(), convergence });
            }
            Ok(long_run)
        })
    }

    /// Stationary weights of any scale, by whichever method should be quickest.
    fn solve(&self, class: &Region<'_, T>) -> Result<(Vec<T>, Option<Convergence>), Error> {
        if self.is_irreducible()
            && let Some(chances) = self.stationary_by_contraction()?
        {
            return Ok((chances, None));
        }
        let (limits, others) = (&self.limits, class.without_last());
        let sweep =
            |patience| Equations::new(class, Direction::Inflow).stationary(patience, limits);
        let iterated = |(weights, convergence): (Vec<f64>, _)| {
            Ok((weights.into_iter().map(T::from_f64).collect(), Some(convergence)))
        };
        if class.suits_iteration()
            && let answer @ (_, Convergence { converged: true, .. }) = sweep(Patience::BRIEF)?
        {
            return iterated(answer);
        }
        let tree = match Route::find(&others, || refine::stationary(class, limits), limits)? {
            Route::Iterated(answer) => return iterated(answer),
            Route::Eliminate(tree) => tree,
            Route::Neither => return iterated(sweep(Patience::LONG)?),
        };
        let fundamental = Fundamental::<T>::new(&others, tree, limits)?;
        let weights = visits_per_cycle(class, &fundamental, limits)?;
        if T::EXACT || is_within_range(&weights, fundamental.longest_stay()) {
            return Ok((weights, None));
        }
        Ok((narrowed(visits_per_cycle(class, &fundamental.widen(&others, limits)?, limits)?), None))
    }
}

/// Weights scaled into the range of `T`.
fn narrowed<T: Number>(mut weights: Weights<T>) -> Vec<T> {
    normalise(&mut weights);
    weights.into_iter().map(|weight| T::narrow(&weight)).collect()
}

/// The visits to each state between two visits to the last.
fn visits_per_cycle<T: Number, W: Arithmetic + From<T>>(
    class: &Region<'_, T>,
    others: &Fundamental<W>,
    limits: &Limits,
) -> Result<Vec<W>, Error> {
    let last = class.len() - 1;
    let mut starts = vec![W::zero(); last];
    class.row(last).for_each(|(to, chance)| starts[to] = chance.clone().into());
    let mut visits = others.visits(starts, limits)?;
    visits.push(W::one());
    Ok(visits)
}

/// Whether the flow through every state is so far above underflow that whatever was lost to it
/// doesn't matter.
fn is_within_range<T: Number>(weights: &[T], longest_stay: f64) -> bool {
    let greatest = weights.iter().map(T::to_f64).fold(0.0, f64::max);
    weights.iter().all(|weight| weight.to_f64() / greatest / longest_stay > LEAST_FLOW)
}
