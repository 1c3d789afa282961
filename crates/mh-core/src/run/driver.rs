//! The clock and the threads.

use crate::parallel;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use super::outcome::Stopped;
use super::plan::{Plan, Progress};

/// Long enough that threads hardly wait for each other, short enough to stop promptly.
const ROUND: Duration = Duration::from_millis(10);

/// A [`Plan`] under way. Clones share the clock and the count of steps.
#[derive(Clone, Debug)]
pub struct Driver {
    plan: Plan,
    started: Instant,
    time_limit: Option<Duration>,
    warm_up_steps: Arc<AtomicU64>,
}

impl Driver {
    /// Starts the clock.
    pub fn start(plan: &Plan) -> Self {
        let (started, time_limit) = (Instant::now(), plan.time_limit());
        Self { plan: plan.clone(), started, time_limit, warm_up_steps: Arc::default() }
    }

    /// The same, for a sampler that may outlast the default time limit, up to
    /// [`Plan::LONGEST_DEFAULT`]. Sampling goes on past that limit only for its first
    /// [`Plan::USABLE_ESS`] effective draws, and only while they are within reach.
    #[must_use]
    pub fn with_overtime(&self) -> Self {
        let longest = self.time_limit.map(|_| Plan::LONGEST_DEFAULT);
        Self { time_limit: self.plan.time.or(longest), ..self.clone() }
    }

    pub(super) fn time_limit(&self) -> Option<Duration> {
        self.time_limit
    }

    /// The plan being followed.
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// The time since the start.
    pub fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }

    /// What is left of the plan's time limit, if it has one. Overtime doesn't count.
    pub fn time_left(&self) -> Option<Duration> {
        self.plan.time_limit().map(|limit| limit.saturating_sub(self.elapsed()))
    }

    /// The share of the time limit that has gone, from 0 to 1; 0 if there is none.
    pub fn spent(&self) -> f64 {
        self.time_limit.map_or(0.0, |limit| self.elapsed().div_duration_f64(limit).min(1.0))
    }

    /// Why the run must end now, if it must. Any long loop should ask now and then.
    pub fn stopped(&self) -> Option<Stopped> {
        if self.plan.interrupt.load(Ordering::Relaxed) {
            Some(Stopped::Interrupted)
        } else {
            (self.spent() >= 1.0).then_some(Stopped::Time)
        }
    }

    /// Whether a run that has failed may be made again in another way: it has time left, and the
    /// plan doesn't fix its steps.
    pub fn can_try_again(&self) -> bool {
        self.plan.steps.is_none() && self.stopped().is_none()
    }

    /// Reports progress: the share of the work done or of the time gone, whichever is more.
    pub fn report(&self, stage: &'static str, work_done: Option<f64>) {
        if let Some(progress) = &self.plan.progress {
            progress(Progress { stage, fraction: self.spent().max(work_done.unwrap_or(0.0)) });
        }
    }

    /// Adds steps that a sampler took on its own, over all chains, to the run's total.
    pub fn count_warm_up(&self, steps: u64) {
        self.warm_up_steps.fetch_add(steps, Ordering::Relaxed);
    }

    pub(super) fn warm_up_steps(&self) -> u64 {
        self.warm_up_steps.load(Ordering::Relaxed)
    }

    /// The numbers of the plan's chains, or of `default` chains. Setting up very many takes long,
    /// so the numbers end early, after the first, if the run must.
    pub(crate) fn chain_numbers(&self, default: usize) -> impl Iterator<Item = u64> {
        let numbers = 0..self.plan.chains_or(default) as u64;
        numbers.take_while(|&chain| chain == 0 || self.stopped().is_none())
    }

    /// Advances every worker by `steps`, in parallel. Returns the steps that each one took, and
    /// the reason if that was fewer.
    ///
    /// The steps are dealt out in rounds whose length follows the clock, so `advance` must do
    /// the same for `a + b` steps as for `a` and then `b`. At least one step is always taken.
    pub fn rounds<W: Send>(
        &self,
        workers: &mut [W],
        steps: u64,
        advance: impl Fn(&mut W, u64) + Sync,
    ) -> (u64, Option<Stopped>) {
        self.rounds_until(workers, steps, advance, |_, _| None)
    }

    /// Like [`rounds`](Self::rounds), but `after_round` sees the workers and the steps so far
    /// after each round, and can end the run.
    pub fn rounds_until<W: Send>(
        &self,
        workers: &mut [W],
        steps: u64,
        advance: impl Fn(&mut W, u64) + Sync,
        mut after_round: impl FnMut(&[W], u64) -> Option<Stopped> + Send,
    ) -> (u64, Option<Stopped>) {
        let pace = self.time_limit.map_or(ROUND, |limit| ROUND.min(limit / 50));
        parallel::in_pool(|| {
            let (mut done, mut length) = (0, 1);
            while done < steps {
                let began = Instant::now();
                length = length.min(steps - done);
                parallel::for_each(&mut *workers, |worker| advance(worker, length));
                done += length;
                let verdict = after_round(workers, done);
                let stopped = verdict.or_else(|| self.stopped().filter(|_| done < steps));
                if stopped.is_some() {
                    return (done, stopped);
                }
                let growth = pace.div_duration_f64(began.elapsed()).min(8.0);
                length = ((length as f64 * growth) as u64).max(1);
            }
            (done, None)
        })
    }
}
