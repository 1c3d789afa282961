//! Stationary distributions, and reversibility.

use crate::chain::cached;
use crate::eliminate::Fundamental;
use crate::iterate::{Equations, Patience};
use crate::limits::Limits;
use crate::number::dot;
use crate::region::Region;
use crate::table::normalise;
use crate::{Arithmetic, Chain, Convergence, DVector, Error, Number};

/// How closely floating-point flows must balance for a chain to be called reversible.
const REVERSIBLE: f64 = 1e-9;
/// How closely they must balance for the balancing weights to be taken as the answer: rounding
/// alone.
const BALANCED: f64 = 2e-13;

/// The long-run distribution within one closed class.
#[derive(Clone, Debug, PartialEq)]
pub struct Stationary<T: Number> {
    /// The share of time spent in each of the class's states.
    pub chances: DVector<T>,
    /// How the iteration ended, if one was used.
    pub convergence: Option<Convergence>,
}

#[derive(Debug)]
pub(crate) struct LongRun<T: Number> {
    distributions: Vec<Stationary<T>>,
    all_balanced: bool,
}

/// Weights of any scale, for the states of a class.
type Weights<T> = Vec<<T as Number>::Wide>;

impl<T: Number> Chain<T> {
    /// One stationary distribution for each closed class, in order. Every other is a mixture of
    /// these.
    pub fn stationary(&self) -> Result<&[Stationary<T>], Error> {
        Ok(&self.long_run()?.distributions)
    }

    /// Whether positive weights π exist with πᵢPᵢⱼ = πⱼPⱼᵢ for all i and j: to a relative 1e-9, in
    /// floating point.
    pub fn is_reversible(&self) -> Result<bool, Error> {
        Ok(self.transient_states().is_empty() && self.long_run()?.all_balanced)
    }

    /// The long-run mean cost of a step in each closed class, where a step begun in state `i` costs
    /// `costs[i]`.
    pub fn cost_per_step(&self, costs: &[T]) -> Result<DVector<T>, Error> {
        self.check_length(costs.len())?;
        let classes = self.closed_regions().zip(self.stationary()?);
        let means = classes.map(|(class, long_run)| {
            dot(long_run
                .chances
                .iter()
                .zip(class.states)
                .map(|(chance, &state)| (chance, &costs[state])))
        });
        Ok(DVector::from_vec(means.collect()))
    }

    fn long_run(&self) -> Result<&LongRun<T>, Error> {
        cached(&self.long_run, || {
            let mut long_run = LongRun { distributions: Vec::new(), all_balanced: true };
            for class in self.closed_regions() {
                let balance = balance(&class, &self.limits)?;
                long_run.all_balanced &= balance.is_some();
                let (mut weights, convergence) = match balance {
                    Some((weights, imbalance)) if imbalance <= BALANCED => (weights, None),
                    _ => solve(&class, &self.limits)?,
                };
                weights.truncate(self.visible(class.states).len());
                normalise(&mut weights);
                let chances = DVector::from_vec(weights.iter().map(T::narrow).collect());
                long_run.distributions.push(Stationary { chances, convergence });
            }
            Ok(long_run)
        })
    }
}

/// Weights that balance every move with its reverse, and the worst relative imbalance; `None` if
/// there are none.
fn balance<T: Number>(
    class: &Region<'_, T>,
    limits: &Limits,
) -> Result<Option<(Weights<T>, f64)>, Error> {
    let wide = |chance: &T| T::Wide::from(chance.clone());
    // Balance along a spanning tree fixes the weights.
    let mut weights = vec![T::Wide::zero(); class.len()];
    weights[0] = T::Wide::one();
    let mut queue = vec![0];
    let mut next = 0;
    while queue.len() < class.len() {
        let from = queue[next];
        next += 1;
        limits.check_digits(&weights[from], 1)?;
        for (to, chance) in class.row(from) {
            if weights[to].is_zero() {
                let Some(back) = class.moves.weight(class.states[to], class.states[from]) else {
                    return Ok(None);
                };
                weights[to] = weights[from].clone() * &wide(chance) / &wide(back);
                queue.push(to);
            }
        }
    }

    // Rows are sorted, so if every move has a reverse, those come up in order in each row.
    let mut unmatched: Vec<_> =
        class.states.iter().map(|&state| class.moves.rows[state].iter()).collect();
    let mut worst = 0.0_f64;
    for (from, &state) in class.states.iter().enumerate() {
        for (to, chance) in unmatched[from].clone().filter(|(to, _)| *to as usize != state) {
            let to = class.place[*to as usize] as usize;
            let Some((_, back)) =
                unmatched[to].next().filter(|(back_to, _)| *back_to as usize == state)
            else {
                return Ok(None);
            };
            let (flow, return_flow) =
                (weights[from].clone() * &wide(chance), weights[to].clone() * &wide(back));
            if !flow.is_near(&return_flow, worst) {
                worst = ((flow / &return_flow).to_f64() - 1.0).abs();
                if T::EXACT || worst > REVERSIBLE {
                    return Ok(None);
                }
            }
        }
    }
    Ok(Some((weights, worst)))
}

/// Stationary weights of any scale: the visits to each state between two visits to the last.
fn solve<T: Number>(
    class: &Region<'_, T>,
    limits: &Limits,
) -> Result<(Weights<T>, Option<Convergence>), Error> {
    let iterate = |patience| {
        let (chances, convergence) = Equations::of_inflow(class).stationary(patience, limits)?;
        Ok((
            chances.into_iter().map(|chance| T::from_f64(chance).into()).collect(),
            Some(convergence),
        ))
    };
    if class.suits_iteration()
        && let answer @ (_, Some(Convergence { converged: true, .. })) = iterate(Patience::BRIEF)?
    {
        return Ok(answer);
    }
    let others = class.without_last();
    let Some(fundamental) = Fundamental::<T>::new(&others, limits)? else {
        return iterate(Patience::LONG);
    };
    let weights = visits_per_cycle(class, &fundamental, limits)?;
    if T::EXACT || is_within_range(&weights, fundamental.longest_stay()) {
        return Ok((weights.into_iter().map(T::Wide::from).collect(), None));
    }
    Ok((visits_per_cycle(class, &fundamental.widen(&others, limits)?, limits)?, None))
}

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
    weights.iter().all(|weight| weight.to_f64() / greatest / longest_stay > 1e-280)
}
