//! What happens before the chain enters a closed class.

use crate::chain::cached;
use crate::eliminate::{Fundamental, Tree};
use crate::iterate::{Direction, Equations, Patience};
use crate::limits::check_dense;
use crate::number::add_scaled;
use crate::table::Table;
use crate::{Chain, Convergence, DMatrix, DVector, Error, Number};

/// Over this many steps, chances lost to underflow could add up to something that a double can
/// hold.
const LONG_WAIT: f64 = 1e18;

/// A variance below this share of the squared mean has lost digits, and is summed step by step.
const CANCELS: f64 = 1e-3;
/// That sum takes differences of times, which is the greater evil for times above this.
const HUGE_TIME: f64 = 1e12;

/// The largest table of absorption chances that is worked out.
const MOST_CHANCES: usize = 20_000_000;

/// How a chain enters its closed classes. Rows follow [`Chain::transient_states`].
#[derive(Clone, Debug, PartialEq)]
pub struct Absorption<T: Number> {
    /// The mean number of steps. It is infinite only if too large for a double.
    pub time: DVector<T>,
    /// The variance of the number of steps.
    pub time_variance: DVector<T>,
    /// The chance of ending in each closed class; `None` if that would be more than 20 million
    /// numbers.
    pub probability: Option<DMatrix<T>>,
    /// How the iteration ended, if one was used.
    pub convergence: Option<Convergence>,
}

/// The cost run up before entering a closed class.
#[derive(Clone, Debug, PartialEq)]
pub struct AbsorptionCost<T: Number> {
    /// The mean total from each of [`Chain::transient_states`].
    pub mean: DVector<T>,
    /// How the iteration ended, if one was used.
    pub convergence: Option<Convergence>,
}

/// A way to multiply by the fundamental matrix, and the mean times that showed it to be sound.
#[derive(Debug)]
pub(crate) struct Solver<T: Number> {
    method: Method<T>,
    times: Totals<T>,
}

#[derive(Debug)]
enum Method<T: Number> {
    /// The region's states, each after all that it leads to.
    Substitution(Vec<usize>),
    Elimination(Fundamental<T>),
    WideElimination(Fundamental<T::Wide>),
    Iteration(Equations),
}

type Totals<T> = (Table<T>, Option<Convergence>);

impl<T: Number> Chain<T> {
    /// How long the chain takes to enter a closed class, and which it enters.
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
        self.apply(&self.solver()?.method, costs, Patience::LONG)
    }

    fn solver(&self) -> Result<&Solver<T>, Error> {
        cached(&self.solver, || {
            self.classify()?;
            let region = self.transient_region();
            let steps =
                Table::column(region.states.iter().map(|&state| self.duration(state)).collect());
            let try_method = |method, patience| {
                Ok(Solver { times: self.apply(&method, &steps, patience)?, method })
            };
            let iterate = |patience| {
                try_method(Method::Iteration(Equations::new(&region, Direction::Outflow)), patience)
            };
            if let Some(order) = self.structure().acyclic_order() {
                return try_method(Method::Substitution(order), Patience::LONG);
            }
            if region.suits_iteration() {
                let solver = iterate(Patience::BRIEF)?;
                if solver.times.1.is_some_and(|convergence| convergence.converged) {
                    return Ok(solver);
                }
            }
            let Some(tree) = Tree::plan(&region, &self.limits)? else {
                return iterate(Patience::LONG);
            };
            let fundamental = Fundamental::<T>::new(&region, tree, &self.limits)?;
            let times = fundamental.total_costs(&steps, &self.limits)?;
            if T::EXACT || times.entries.iter().all(|time| time.to_f64() < LONG_WAIT) {
                let method = Method::Elimination(fundamental);
                return Ok(Solver { method, times: (times, None) });
            }
            let wide = fundamental.widen(&region, &self.limits)?;
            try_method(Method::WideElimination(wide), Patience::LONG)
        })
    }

    fn apply(
        &self,
        method: &Method<T>,
        costs: &Table<T>,
        patience: Patience,
    ) -> Result<Totals<T>, Error> {
        match method {
            Method::Substitution(order) => Ok((self.substitute(order, costs)?, None)),
            Method::Elimination(fundamental) => {
                Ok((fundamental.total_costs(costs, &self.limits)?, None))
            }
            Method::WideElimination(fundamental) => {
                let totals = fundamental
                    .total_costs(&costs.map(|cost| cost.clone().into()), &self.limits)?;
                Ok((totals.map(T::narrow), None))
            }
            Method::Iteration(equations) => {
                let (mut totals, mut worst) = (Table::zeros(costs.rows, costs.columns), None);
                let leaks = self.transient_region().leaks();
                for column in 0..costs.columns {
                    let costs: Vec<_> =
                        (0..costs.rows).map(|row| costs[row][column].to_f64()).collect();
                    let (solved, convergence) =
                        equations.total_costs(&costs, &leaks, patience, &self.limits)?;
                    (0..totals.rows).for_each(|row| totals[row][column] = T::from_f64(solved[row]));
                    worst = Convergence::worst(worst, Some(convergence));
                }
                Ok((totals, worst))
            }
        }
    }

    fn substitute(&self, order: &[usize], costs: &Table<T>) -> Result<Table<T>, Error> {
        let region = self.transient_region();
        let (mut totals, mut total) = (costs.clone(), vec![T::zero(); costs.columns]);
        for (turn, &from) in order.iter().enumerate() {
            let leaving = region.row(from).fold(T::zero(), |sum, (_, chance)| sum + chance);
            total.swap_with_slice(&mut totals[from]);
            total.iter_mut().for_each(|cost| *cost /= &leaving);
            for (to, chance) in region.row(from).filter(|(to, _)| *to < region.len()) {
                add_scaled(&mut total, &(chance.clone() / &leaving), &totals[to]);
            }
            if T::EXACT || costs.columns > T::PANEL {
                self.limits.check_all(&total)?;
            }
            self.limits.check_now_and_then(turn)?;
            total.swap_with_slice(&mut totals[from]);
        }
        Ok(totals)
    }

    /// How long a step from a state takes: the hub takes no time.
    fn duration(&self, state: usize) -> T {
        T::from_count(u64::from(state < self.states()))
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
            *variance = variance.clone() + variance - time - &(time.clone() * time);
            if !variance.is_weight() {
                *variance = T::from_f64(if variance.to_f64() < 0.0 { 0.0 } else { f64::INFINITY });
            }
        }
        let cancels = |variance: &T, time: &T| {
            variance.to_f64() < CANCELS * time.to_f64().powi(2) && time.to_f64() < HUGE_TIME
        };
        if T::EXACT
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
                let surprise = after - &times[from] + &self.duration(state);
                row[0] += &(surprise.clone() * &surprise * chance);
            }
        })
    }
}
