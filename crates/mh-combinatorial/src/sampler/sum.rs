//! Exact answers, by summing over every state.

use mh_core::parallel;
use mh_core::rand::RngExt;
use mh_core::{Draws, Driver, Effort, Estimate, Plan, Run, Stopped, stream, weighted_quantiles};
use mh_lanes::{Lanes, WIDTH};

use super::sampled::{Sampled, Sum};
use super::states::States;
use super::table::{CHUNK, Table};
use crate::doubt::Doubt;

/// The most values held at once. Past it, quantiles are read from the draws.
const MAX_VALUES: usize = 1 << 23;

/// Every quantity's exact mean, spread and quantiles, unless the driver stops first.
pub(super) fn sum(table: &Table, driver: &Driver) -> Option<Sampled> {
    let numbers: Vec<usize> = table.support().collect();
    let log_weight = |number: &usize| table.log_weights[*number];
    let heaviest = *numbers.iter().max_by(|a, b| log_weight(a).total_cmp(&log_weight(b)))?;
    let mut shares: Vec<f64> =
        numbers.iter().map(|n| (log_weight(n) - log_weight(&heaviest)).exp()).collect();
    let total: f64 = shares.chunks(CHUNK).map(|chunk| chunk.iter().sum::<f64>()).sum();
    shares.iter_mut().for_each(|share| *share /= total);

    let (observer, quantities) = (Observer { table, driver }, table.problem.observed.quantities());
    let all: Vec<usize> = (0..quantities.len()).collect();
    let origins = observer.columns(&[heaviest], &all)?.concat();
    let moments = observer.moments(&numbers, &shares, &origins)?;
    let drawn = draw(&shares, driver.plan(), all.len());
    let draws = observer.columns(&drawn.iter().map(|&at| numbers[at]).collect::<Vec<_>>(), &all)?;

    // The quantiles of a quantity that is only ever 0 or 1 follow from its mean.
    let varied: Vec<usize> = all.into_iter().filter(|&quantity| moments[quantity].varied).collect();
    let mut spreads: Vec<[f64; 3]> = if varied.len() * numbers.len() <= MAX_VALUES {
        let columns = observer.columns(&numbers, &varied)?;
        let weighted = |column: Vec<f64>| column.into_iter().zip(shares.iter().copied());
        parallel::map(columns, |column| weighted_quantiles(weighted(column)))
    } else {
        let evenly = |&quantity: &usize| draws[quantity].iter().map(|&value| (value, 1.0));
        varied.iter().map(evenly).map(weighted_quantiles).collect()
    };
    spreads.reverse();

    let estimates: Vec<Estimate> = (quantities.iter().zip(moments).zip(origins))
        .map(|((quantity, moment), origin)| {
            let mean = origin + moment.offset;
            let listed = if moment.varied { spreads.pop() } else { None };
            let [q5, q50, q95] =
                listed.unwrap_or_else(|| weighted_quantiles([(0.0, 1.0 - mean), (1.0, mean)]));
            let sd = (moment.square - moment.offset.powi(2)).abs().sqrt();
            let name = quantity.name().to_owned();
            Estimate {
                name,
                mean,
                se: 0.0,
                low: mean,
                high: mean,
                sd,
                q5,
                q50,
                q95,
                ess: None,
                rhat: None,
            }
        })
        .collect();
    let undefined = estimates.iter().find(|estimate| !estimate.mean.is_finite());
    let undefined = undefined.map(|estimate| Doubt::Undefined(estimate.name.clone()).into());
    let kept = driver.plan().draws.unwrap_or(usize::MAX);
    let run = Run {
        estimates,
        draws: Draws::from_columns(
            1,
            draws.into_iter().map(|column| column.into_iter().take(kept).collect()).collect(),
        ),
        batches: Default::default(),
        warnings: undefined.into_iter().collect(),
        effort: Effort::none(Stopped::Precision),
    };
    Some(Sampled {
        run,
        method: "sum",
        sum: Some(Sum { states: numbers.len(), log_total: log_weight(&heaviest) + total.ln() }),
    })
}

/// Weighted sums of a quantity's offset from its value at the heaviest state, which keeps a small
/// spread about a large mean from being lost to rounding.
#[derive(Clone, Copy, Default)]
struct Moment {
    offset: f64,
    square: f64,
    /// Whether it takes a value other than 0 and 1.
    varied: bool,
}

impl Moment {
    fn plus(self, other: Self) -> Self {
        let (offset, square) = (self.offset + other.offset, self.square + other.square);
        Self { offset, square, varied: self.varied | other.varied }
    }
}

struct Observer<'a> {
    table: &'a Table<'a>,
    driver: &'a Driver,
}

impl Observer<'_> {
    fn moments(&self, numbers: &[usize], shares: &[f64], origins: &[f64]) -> Option<Vec<Moment>> {
        let none = vec![Moment::default(); origins.len()];
        let parts = self.in_chunks(numbers, &none, |moments, at, values| {
            for ((moment, values), origin) in moments.iter_mut().zip(values).zip(origins) {
                let terms = values.iter().zip(&shares[at.clone()]).map(|(&value, share)| Moment {
                    offset: share * (value - origin),
                    square: share * (value - origin).powi(2),
                    varied: (value != 0.0) & (value != 1.0),
                });
                *moment = moment.plus(terms.fold(Moment::default(), Moment::plus));
            }
        })?;
        let total = |quantity: usize| {
            parts.iter().map(|part| part[quantity]).fold(Moment::default(), Moment::plus)
        };
        Some((0..origins.len()).map(total).collect())
    }

    /// The values of some `quantities` at the states with these numbers.
    fn columns(&self, numbers: &[usize], quantities: &[usize]) -> Option<Vec<Vec<f64>>> {
        if quantities.is_empty() {
            return Some(Vec::new());
        }
        let parts =
            self.in_chunks(numbers, &vec![Vec::new(); quantities.len()], |columns, at, values| {
                for (column, &quantity) in columns.iter_mut().zip(quantities) {
                    column.extend_from_slice(&values[quantity][..at.len()]);
                }
            })?;
        let join = |column: usize| parts.iter().flat_map(|part| &part[column]).copied().collect();
        Some((0..quantities.len()).map(join).collect())
    }

    /// Folds the quantities of each batch of `numbers` into a result for each chunk of them.
    fn in_chunks<T: Clone + Send + Sync>(
        &self,
        numbers: &[usize],
        empty: &T,
        fold: impl Fn(&mut T, std::ops::Range<usize>, &[Lanes]) + Sync,
    ) -> Option<Vec<T>> {
        let space = self.table.problem.space;
        let chunks = parallel::map(numbers.chunks(CHUNK).enumerate(), |(chunk, numbers)| {
            let (mut states, mut result) =
                (States::new(&self.table.problem, &[space.state(0)]), empty.clone());
            for (batch, first) in numbers.chunks(WIDTH).zip((chunk * CHUNK..).step_by(WIDTH)) {
                if self.driver.stopped().is_some() {
                    return None;
                }
                states.load(space, batch.iter().copied());
                fold(&mut result, first..first + batch.len(), states.observe());
            }
            Some(result)
        });
        chunks.into_iter().collect()
    }
}

/// Independent draws of an index into `shares`.
fn draw(shares: &[f64], plan: &Plan, quantities: usize) -> Vec<usize> {
    let default = Plan::DEFAULT_DRAWS.min(MAX_VALUES / quantities.max(1));
    let mut total = 0.0;
    let running: Vec<f64> = (shares.iter())
        .map(|share| {
            total += share;
            total
        })
        .collect();
    let mut generator = stream(plan.seed, 0);
    let one = |_| {
        let point = generator.random::<f64>() * total;
        running.partition_point(|&below| below <= point).min(shares.len() - 1)
    };
    (0..default.max(plan.draws.unwrap_or(0))).map(one).collect()
}
