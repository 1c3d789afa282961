//! Populations as a sampler: estimates, draws and a verdict, as chains give.

use super::moves::{Halt, Moves};
use super::particles::systematic;
use super::replicates::Replicates;
use super::smc::{BATCH, KEEPERS, Pilot, Smc};
use crate::quantity::Quantity;
use crate::run::{Effort, Plan, Run, Stopped};
use crate::stats::{Draws, Mean};
use crate::target::{Observe, TargetError};
use crate::warning::{Culprit, Warning};

/// An effective draw costs a whole path. So the default precision falls to the first of these, once
/// the second number of particles have been evaluated.
const COSTLY: (f64, u64) = (1000.0, 20_000_000);
/// Populations grow while under this share of them are effective, but to no more coordinates.
const LEAST_EFFECTIVE_SHARE: f64 = 0.4;
const MOST_COORDINATES: usize = 1 << 23;
/// An unbiased mass is `e^x` times too large with chance under `e^-x`. So a pilot that found this
/// many nats more than its followers has met something that they all missed.
const SURPRISE: f64 = 4.0;

impl<M: Moves> Smc<'_, M> {
    /// Like [`measure`](Self::measure), but with larger populations and a new pilot until they
    /// agree about the mass. There is nothing if the pilot found no way to the path's end.
    ///
    /// # Errors
    /// If the driver stops before any population has arrived, or the target fails.
    pub fn measure_steadily(
        &self,
        pilot: Pilot<M::Tuning>,
        observed: Option<&dyn Observe>,
        shortfall: impl Fn(&Replicates) -> f64,
    ) -> Result<Option<Replicates>, Halt> {
        let (mut smc, mut last) = (self.clone(), None::<Replicates>);
        let (mut first, mut most_log_mass) = (Some(pilot), f64::NEG_INFINITY);
        loop {
            let attempt = first.take().map_or_else(|| smc.pilot(), Ok).and_then(|pilot| {
                if !pilot.has_arrived {
                    return Ok(None);
                }
                most_log_mass = most_log_mass.max(pilot.log_mass);
                let can_grow = 4 * smc.size * pilot.population.dimension <= MOST_COORDINATES;
                let is_too_small = |so_far: &Replicates| {
                    let is_uneven =
                        so_far.effective() < LEAST_EFFECTIVE_SHARE * so_far.each.len() as f64;
                    can_grow && (is_uneven || so_far.mass().log < most_log_mass - SURPRISE)
                };
                let replicates =
                    smc.measure(&pilot, observed, |so_far| match is_too_small(so_far) {
                        true => 0.0,
                        false => so_far.unsteadiness().max(shortfall(so_far)),
                    })?;
                Ok(Some((is_too_small(&replicates), replicates)))
            });
            let (is_too_small, mut replicates) = match attempt {
                Ok(Some(attempt)) => attempt,
                Ok(None) => return Ok(last),
                Err(Halt::Stopped(_)) if last.is_some() => return Ok(last),
                Err(halt) => return Err(halt),
            };
            replicates.evaluations += last.map_or(0, |last| last.evaluations);
            if !is_too_small {
                return Ok(Some(replicates));
            }
            most_log_mass = most_log_mass.max(replicates.mass().log);
            replicates.is_too_small = true;
            last = Some(replicates);
            smc.size *= 4;
        }
    }

    /// Samples the last target until the plan's effective size is reached, or for
    /// all of its time. With `steps`, each of 32 populations has that many particles.
    ///
    /// # Errors
    /// If the target fails.
    pub fn sample(&self, observed: &dyn Observe) -> Result<Run, TargetError> {
        let (plan, quantities) = (self.driver.plan(), observed.quantities());
        let target = plan.ess_target();
        let shortfall = |so_far: &Replicates| {
            let judged = (0..quantities.len()).filter(|&at| !quantities[at].is_auxiliary);
            let least = judged.filter_map(|at| so_far.ess(at)).fold(f64::MAX, f64::min);
            let is_costly = target == Some(Plan::DEFAULT_ESS) && so_far.evaluations > COSTLY.1;
            target.map_or(f64::INFINITY, |target| if is_costly { COSTLY.0 } else { target } / least)
        };
        let replicates = match plan.steps {
            Some(steps) => {
                let mut smc = self.clone();
                smc.size = (steps as usize).min(MOST_COORDINATES / self.moves.dimension());
                let arrived = smc.pilot().map(|pilot| Some(pilot).filter(|it| it.has_arrived));
                let measure = |pilot| smc.measure(&pilot, Some(observed), |_| 0.0);
                arrived.and_then(|pilot| pilot.map(measure).transpose())
            }
            None => {
                self.pilot().and_then(|it| self.measure_steadily(it, Some(observed), shortfall))
            }
        };
        let replicates = match replicates {
            Ok(Some(replicates)) if replicates.effective() > 0.0 => replicates,
            Ok(_) => return Ok(Run::empty(quantities, Stopped::GaveUp)),
            Err(Halt::Stopped(stopped)) => return Ok(Run::empty(quantities, stopped)),
            Err(Halt::Target(failure)) => return Err(failure),
        };
        let finished = if plan.steps.is_some() { Stopped::Steps } else { Stopped::Precision };
        let stopped = self.driver.stopped().unwrap_or(finished);
        let mut run = replicates.run(quantities, stopped);
        let is_short = target.is_some() && shortfall(&replicates) > 1.0;
        run.warnings.extend((is_short && stopped == Stopped::Time).then(|| plan.missed_target()));
        run.draws = run.draws.at_most(plan.draws.unwrap_or(usize::MAX));
        Ok(run)
    }
}

impl Replicates {
    fn ess(&self, quantity: usize) -> Option<f64> {
        Some((self.sd(quantity) / self.mean(quantity).se).powi(2)).filter(|ess| ess.is_normal())
    }

    /// The draws give the quantiles and show the tails. All else comes from the populations.
    fn run(&self, quantities: &[Quantity], stopped: Stopped) -> Run {
        let mut run = Run::from_draws(&self.draws(quantities.len()), quantities);
        // Populations differ by design, and their particles are in no order.
        run.warnings.retain(|warning| {
            !matches!(warning, Warning::ChainsDisagree { .. } | Warning::FewDraws { .. })
        });
        let mut undefined = Vec::new();
        for (quantity, estimate) in run.estimates.iter_mut().enumerate() {
            estimate.rhat = None;
            if !self.sd(quantity).is_finite() {
                // The draws are only some of the particles, and may not show it.
                *estimate = estimate.clone().withheld(None);
                undefined.extend((!quantities[quantity].is_auxiliary).then_some(quantity));
            } else if let Some(ess) = self.ess(quantity).filter(|_| !estimate.mean.is_nan()) {
                let Mean { value, se, half_width } = self.mean(quantity);
                (estimate.mean, estimate.se) = (value, se);
                (estimate.low, estimate.high) = (value - half_width, value + half_width);
                (estimate.sd, estimate.ess) = (self.sd(quantity), Some(ess));
            }
        }
        if let [first, others @ ..] = &undefined[..] {
            let culprit = Culprit { name: quantities[*first].name().into(), others: others.len() };
            run.warnings.retain(|warning| !matches!(warning, Warning::Undefined(_)));
            run.warnings.insert(0, Warning::Undefined(culprit));
        }
        run.warnings.extend(self.fault().map(Warning::from));
        let (chains, total_steps) = (self.each.len(), self.evaluations);
        Run { effort: Effort { chains, total_steps, acceptance: self.acceptance, stopped }, ..run }
    }

    /// The draws of populations that are picked by their masses, each as a chain.
    fn draws(&self, quantities: usize) -> Draws {
        let mut weights = self.weights().1;
        weights.truncate(KEEPERS);
        let chains = weights.len().min(2 * BATCH);
        let picks = systematic(&weights, weights.iter().sum::<f64>() / chains as f64, 0.5, chains);
        let column = |quantity: usize| {
            picks.iter().flat_map(|&pick| self.each[pick].draws[quantity].clone()).collect()
        };
        Draws::from_columns(chains, (0..quantities).map(column).collect())
    }
}
