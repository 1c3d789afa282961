//! What the caller asks of a run.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use crate::warning::Warning;

/// How much work to do, and how to watch it. Whatever is `None` is chosen from the problem.
///
/// ```
/// let plan = mh_core::Plan { seed: 7, steps: Some(100_000), ..Default::default() };
/// assert_eq!(plan.time_limit(), None);
/// ```
#[derive(Clone)]
pub struct Plan {
    /// With a chain's number, this decides its random numbers.
    pub seed: u64,
    /// How many chains to run.
    pub chains: Option<usize>,
    /// Steps dropped from the start of each chain.
    pub warmup: Option<u64>,
    /// Steps kept from each chain. It replaces the precision target.
    pub steps: Option<u64>,
    /// Sample until every quantity has this effective size. If absent it is [`Plan::DEFAULT_ESS`],
    /// or as little as [`Plan::USABLE_ESS`] for a costly target.
    pub ess: Option<f64>,
    /// A budget. Without `steps` or `ess`, all of it is used.
    pub time: Option<Duration>,
    /// The most draws to return, over all chains; about [`Plan::DEFAULT_DRAWS`] if absent.
    pub draws: Option<usize>,
    /// An optimiser stops on reaching this value, in its problem's own terms.
    pub goal: Option<f64>,
    /// Set this from any thread to end the run with the result so far.
    pub interrupt: Arc<AtomicBool>,
    /// Called now and then while the run goes on.
    pub progress: Option<Arc<dyn Fn(Progress) + Send + Sync>>,
}

impl Plan {
    /// The effective sample size that a run aims for.
    pub const DEFAULT_ESS: f64 = 10_000.0;
    /// The effective sample size that is enough for most uses.
    pub const USABLE_ESS: f64 = 1000.0;
    /// About how many draws a run stores.
    pub const DEFAULT_DRAWS: usize = 10_000;
    /// How long a run may take when neither `time` nor `steps` is given.
    pub const DEFAULT_TIME_LIMIT: Duration = Duration::from_secs(60);
    /// How long such a run may take to reach [`Plan::USABLE_ESS`], if it is converging.
    pub const LONGEST_DEFAULT: Duration = Duration::from_secs(600);

    /// The number of chains asked for, or else `default`; at least 1.
    pub fn chains_or(&self, default: usize) -> usize {
        self.chains.unwrap_or(default).max(1)
    }

    /// How long the run may take.
    pub fn time_limit(&self) -> Option<Duration> {
        self.time.or(self.steps.is_none().then_some(Self::DEFAULT_TIME_LIMIT))
    }

    /// The effective size to stop at, unless steps or time alone end the run.
    pub fn ess_target(&self) -> Option<f64> {
        let default = self.time.is_none().then_some(Self::DEFAULT_ESS);
        self.ess.or(default).filter(|_| self.steps.is_none())
    }

    /// The same, for chains of which a step takes about `cost` arithmetic operations.
    pub fn ess_target_at(&self, cost: f64) -> Option<f64> {
        /// Steps that cost up to this get the full default, which then takes about a second.
        const CHEAP: f64 = 2e5;
        let afforded = |ess: f64| (ess * CHEAP / cost).clamp(Self::USABLE_ESS, ess);
        self.ess_target().map(|ess| if self.ess.is_some() { ess } else { afforded(ess) })
    }

    /// The warning for a run whose time or steps ended short of its precision target. It is fatal
    /// unless the plan set that budget itself.
    pub fn missed_target(&self) -> Warning {
        if self.time.is_some() || self.steps.is_some() {
            Warning::BudgetSpent
        } else {
            Warning::TimeLimit(Self::DEFAULT_TIME_LIMIT)
        }
    }
}

impl Default for Plan {
    fn default() -> Self {
        Self {
            seed: 1,
            chains: None,
            warmup: None,
            steps: None,
            ess: None,
            time: None,
            draws: None,
            goal: None,
            interrupt: Arc::default(),
            progress: None,
        }
    }
}

impl fmt::Debug for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Plan")
            .field("seed", &self.seed)
            .field("chains", &self.chains)
            .field("warmup", &self.warmup)
            .field("steps", &self.steps)
            .field("ess", &self.ess)
            .field("time", &self.time)
            .field("draws", &self.draws)
            .field("goal", &self.goal)
            .finish_non_exhaustive()
    }
}

/// How far a run has got.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Progress {
    /// What it is doing, such as `"sampling"`.
    pub stage: &'static str,
    /// The share of that stage that is done, from 0 to 1. It can fall when a target recedes.
    pub fraction: f64,
}
