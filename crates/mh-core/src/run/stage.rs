//! Blocks of chains, and what is recorded of them over one stage of a run.

use super::driver::Driver;
use super::outcome::Stopped;
use super::plan::Plan;
use super::verdict::Findings;
use crate::quantity::Quantity;
use crate::stats::{Keeping, Moments, Tally, time_per_ranked_value};
use crate::streams::Streams;

/// Fewer stored values than this are summarised too quickly to be worth leaving time for.
const FEW_VALUES: usize = 100_000;
/// Gathering a stored value, which misses the cache, takes about as long again as ranking it.
const SUMMARY_PER_RANKING: f64 = 2.0;

/// A block of chains that advance together, on one thread.
pub trait Chains: Send {
    /// How many chains the block holds.
    fn chains(&self) -> usize;

    /// How many values it records for each quantity. Those past [`chains`](Self::chains) are
    /// padding, and are ignored.
    fn width(&self) -> usize {
        self.chains()
    }

    /// Asks that only one step in this many be recorded, because recording costs more than
    /// stepping. A block that overrides this records only when [`Tally::wants`] says so.
    fn stride(&self) -> u64 {
        1
    }

    /// Roughly how many arithmetic operations a step of one chain takes, if that is known. Costly
    /// chains get a lower default precision, and are given up on by their work and not the clock.
    fn cost(&self) -> Option<f64> {
        None
    }

    /// If the chains have had no [`Driver::warm_up`], how many steps they have taken since they
    /// seemed to reach the bulk. A run to a precision target then drops its own first steps too,
    /// should they mix too slowly for that many to be enough.
    fn settled_for(&self) -> Option<u64> {
        None
    }

    /// Whether the block already knows that its draws can't be trusted. If every block does, a run
    /// to a precision target ends at its next look, and the sampler is left to say why.
    fn is_failing(&self) -> bool {
        false
    }

    /// Whether the block can't go on, as when its target has returned an error. If any block says
    /// so, warm-up and sampling end at once, and the sampler is left to say why.
    fn is_broken(&self) -> bool {
        false
    }

    /// Tells the block that its steps so far have been dropped as warm-up.
    fn forget(&mut self) {}

    /// Takes `steps` steps in every chain, records each in `tally`, and returns how many
    /// proposals were accepted. `a + b` steps must do the same as `a` and then `b`.
    fn advance(&mut self, steps: u64, tally: &mut Tally) -> u64;
}

pub(super) struct Stage<'a, C> {
    driver: &'a Driver,
    workers: Vec<Worker<'a, C>>,
    quantities: &'a [Quantity],
    pub(super) chains: usize,
    /// How many each chain has taken.
    pub(super) steps: u64,
}

struct Worker<'a, C> {
    block: &'a mut C,
    tally: Tally,
    accepted: u64,
}

impl<'a, C: Chains> Stage<'a, C> {
    pub(super) fn new(
        driver: &'a Driver,
        blocks: &'a mut [C],
        quantities: &'a [Quantity],
        stores_draws: bool,
    ) -> Self {
        let (plan, chains) = (driver.plan(), blocks.iter().map(Chains::chains).sum());
        assert!(chains > 0, "sampling needs at least one chain");
        let mut keeping = Keeping::sums_only(chains, quantities.len());
        if stores_draws {
            let asked = plan.draws.unwrap_or(0);
            keeping = keeping.with_draws(chains, Plan::DEFAULT_DRAWS, asked, plan.steps);
        }
        let mut first = 0;
        let workers = blocks.iter_mut().zip(0..).map(|(block, number)| {
            let generator = Streams::Incidental.get(plan.seed, number);
            let numbers = first..first + block.chains();
            first = numbers.end;
            let tally = Tally::new(numbers, block.width(), block.stride(), keeping, generator);
            Worker { block, tally, accepted: 0 }
        });
        Self { driver, workers: workers.collect(), quantities, chains, steps: 0 }
    }

    /// Takes `steps` more in every chain, or says why not. `after_round` sees the steps so far.
    pub(super) fn advance(
        &mut self,
        steps: u64,
        after_round: impl Fn(u64) -> Option<Stopped> + Sync,
    ) -> Option<Stopped> {
        let driver = self.driver;
        let (done, stopped) = driver.rounds_until(
            &mut self.workers,
            steps,
            |worker, steps| worker.accepted += worker.block.advance(steps, &mut worker.tally),
            |workers, done| {
                let is_broken = workers.iter().any(|worker| worker.block.is_broken());
                let broken = is_broken.then_some(Stopped::GaveUp);
                let late = || must_conclude(driver, workers).filter(|_| done < steps);
                broken.or_else(|| after_round(done)).or_else(late)
            },
        );
        self.steps += done;
        stopped
    }

    /// Why no more steps may be taken, if so.
    pub(super) fn must_conclude(&self) -> Option<Stopped> {
        must_conclude(self.driver, &self.workers)
    }

    /// Counts all the steps so far as warm-up.
    pub(super) fn restart(&mut self) {
        self.driver.count_warm_up(std::mem::take(&mut self.steps) * self.chains as u64);
        for worker in &mut self.workers {
            worker.accepted = 0;
            worker.block.forget();
            worker.tally.clear();
        }
    }

    pub(super) fn first(&self) -> &C {
        self.workers[0].block
    }

    pub(super) fn is_failing(&self) -> bool {
        self.workers.iter().all(|worker| worker.block.is_failing())
    }

    pub(super) fn accepted(&self) -> u64 {
        self.workers.iter().map(|worker| worker.accepted).sum()
    }

    pub(super) fn moments(&self) -> Moments {
        Moments::new(&self.tallies(), self.quantities)
    }

    pub(super) fn findings(&self, target: Option<f64>) -> Findings {
        Findings::new(&self.tallies(), self.quantities, target)
    }

    fn tallies(&self) -> Vec<&Tally> {
        self.workers.iter().map(|worker| &worker.tally).collect()
    }
}

/// Stops a run while there is still time to summarise the draws that it has stored.
fn must_conclude<C>(driver: &Driver, workers: &[Worker<'_, C>]) -> Option<Stopped> {
    driver.stopped().or_else(|| {
        let limit = driver.time_limit()?;
        let values = workers.iter().map(|worker| worker.tally.stored_values()).sum::<usize>();
        let each = (values > FEW_VALUES).then(time_per_ranked_value)?;
        let rankings = SUMMARY_PER_RANKING * values as f64 / rayon::current_num_threads() as f64;
        (driver.elapsed() + each.mul_f64(rankings) > limit).then_some(Stopped::Time)
    })
}
