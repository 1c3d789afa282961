//! What happens before the chain enters a closed class.

use std::sync::Arc;

use nalgebra::{DMatrix, DVector};

use crate::answers::{Absorption, AbsorptionCost, Convergence};
use crate::arithmetic::Number;
use crate::chain::{Chain, cached};
use crate::error::Error;
use crate::limits::check_dense;
use crate::solver::{Solver, Totals};
use crate::table::Table;

/// A variance below this share of the squared mean has lost digits, and is summed step by step.
const CANCELS: f64 = 1e-3;
/// That sum takes differences of times, which is the greater evil for times above this.
const HUGE_TIME: f64 = 1e12;

/// With no more states than this, a variance in continuous time loses too little to matter.
const FEW_STATES: usize = 10_000;

/// The largest table of absorption chances that is worked out.
const MOST_CHANCES: usize = 20_000_000;

impl<T: Number> Chain<T> {
    /// How long the chain takes to enter a closed class, and which it enters.
    #[inline(never)]
    pub fn absorption(&self) -> Result<Absorption<T>, Error> {
        let (time, time_convergence) = &self.solver()?.times;
        let (variance, variance_convergence) = self.time_variance(&time.entries)?;
        let (probability, probability_convergence) = self.absorption_chances()?.unzip();
        let convergence =
            [*time_convergence, variance_convergence, probability_convergence.flatten()];
        let shown = self.transient_states().len();
        Ok(Absorption {
            time: DVector::from_column_slice(&time.entries[..shown]),
            time_variance: DVector::from_column_slice(&variance.entries[..shown]),
            probability: probability.map(|mut table| {
                table.truncate(shown);
                table.to_matrix()
            }),
            convergence: convergence.into_iter().fold(None, Convergence::worst),
        })
    }

    /// The fundamental matrix N = (I − Q)⁻¹: the mean visits to each transient state, from each.
    #[inline(never)]
    pub fn fundamental(&self) -> Result<DMatrix<T>, Error> {
        let shown = self.transient_states().len();
        check_dense(shown)?;
        if shown == 0 {
            return Ok(Table::zeros(0, 0).to_matrix());
        }
        let (visits, convergence) =
            self.total_costs(&Table::identity(self.transient_region().len()))?;
        if convergence.is_some_and(|convergence| !convergence.converged) {
            return Err(Error::NotConverged);
        }
        Ok(visits.block(0..shown, 0..shown).to_table().to_matrix())
    }

    /// The mean total cost before a closed class is entered, where each step begun in state `i`
    /// costs `costs[i]`.
    #[inline(never)]
    pub fn cost_until_absorption(&self, costs: &[T]) -> Result<AbsorptionCost<T>, Error> {
        self.check_length(costs.len())?;
        let region = self.transient_region();
        // Gains and losses are totalled apart, so that they cancel only once.
        let signed = Table::from_rows(region.len(), 2, |place, row: &mut [T]| {
            match costs.get(region.states[place]) {
                Some(cost) if *cost < T::zero() => row[1] = T::zero() - cost,
                Some(cost) => row[0] = cost.clone(),
                None => {}
            }
        });
        let (totals, convergence) = self.total_costs(&signed)?;
        let mean = (0..self.transient_states().len())
            .map(|place| totals[place][0].clone() - &totals[place][1]);
        Ok(AbsorptionCost { mean: DVector::from_vec(mean.collect()), convergence })
    }

    /// N · `costs`, which must be non-negative.
    pub(crate) fn total_costs(&self, costs: &Table<T>) -> Result<Totals<T>, Error> {
        self.solver()?.total_costs(&self.transient_region(), costs, &self.limits)
    }

    fn solver(&self) -> Result<&Solver<T>, Error> {
        let solver = cached(&self.solver, || {
            self.classify()?;
            let (region, order) = (self.transient_region(), self.structure().acyclic_order());
            let steps = region.states.iter().map(|&state| self.duration(state)).collect();
            Solver::new(&region, order, Table::column(steps), &self.limits).map(Arc::new)
        });
        solver.map(Arc::as_ref)
    }

    /// How long a step from a state takes: the hub takes no time.
    fn duration(&self, state: usize) -> T {
        T::from_count(u64::from(state < self.states()))
    }

    /// The least time that can pass: one step, or none at all.
    fn tick(&self) -> T {
        T::from_count(u64::from(!self.is_continuous))
    }

    fn absorption_chances(&self) -> Result<Option<Totals<T>>, Error> {
        let classes = self.structure();
        let (rows, columns) = (classes.transient.len(), classes.closed.len());
        if rows.saturating_mul(columns) > MOST_CHANCES {
            return Ok(None);
        }
        if columns == 1 {
            return Ok(Some((Table::column(vec![T::one(); rows]), None)));
        }
        let first = |class: usize| classes.members[class][0];
        let entering = Table::from_rows(rows, columns, |place, row: &mut [T]| {
            for (to, chance) in self.moves.row(classes.transient[place]) {
                let wanted = first(classes.class_of[to] as usize);
                if let Ok(column) =
                    classes.closed.binary_search_by_key(&wanted, |&class| first(class))
                {
                    row[column] += chance;
                }
            }
        });
        self.total_costs(&entering).map(Some)
    }

    /// The mean square less the squared mean, except where the time is so nearly certain that those
    /// cancel.
    fn time_variance(&self, times: &[T]) -> Result<Totals<T>, Error> {
        let states = self.transient_region().states;
        let weighted = states.iter().zip(times).map(|(&state, time)| self.duration(state) * time);
        let (mut variances, convergence) = self.total_costs(&Table::column(weighted.collect()))?;
        for (variance, time) in variances.entries.iter_mut().zip(times) {
            let mean_square = variance.clone() + variance - &(time.clone() * &self.tick());
            *variance = mean_square - &(time.clone() * time);
            if !variance.is_weight() {
                *variance = T::from_f64(if variance.to_f64() < 0.0 { 0.0 } else { f64::INFINITY });
            }
        }
        let cancels = |variance: &T, time: &T| {
            variance.to_f64() < CANCELS * time.to_f64().powi(2) && time.to_f64() < HUGE_TIME
        };
        // In continuous time a variance is at least the squared mean over the number of states.
        if T::EXACT
            || self.is_continuous && times.len() <= FEW_STATES
            || !variances.entries.iter().zip(times).any(|(variance, time)| cancels(variance, time))
        {
            return Ok((variances, convergence));
        }
        let (summed, summed_convergence) = self.total_costs(&self.variance_per_step(times))?;
        for ((variance, time), summed) in
            variances.entries.iter_mut().zip(times).zip(summed.entries)
        {
            if cancels(variance, time) {
                *variance = summed;
            }
        }
        Ok((variances, Convergence::worst(convergence, summed_convergence)))
    }

    /// The variance of the change that one step from each transient state makes to the expected
    /// finishing time.
    fn variance_per_step(&self, times: &[T]) -> Table<T> {
        let region = self.transient_region();
        Table::from_rows(region.len(), 1, |from, row: &mut [T]| {
            let state = region.states[from];
            for (to, chance) in self.moves.row(state) {
                let after = times.get(region.place[to] as usize).cloned().unwrap_or_default();
                let surprise = after - &times[from] + &(self.duration(state) * &self.tick());
                row[0] += &(surprise.clone() * &surprise * chance);
            }
        })
    }
}
