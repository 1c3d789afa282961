//! The `[run]` table.

use mh_continuous::integrate::DEFAULT_RTOL;
use mh_core::Plan;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::kind::Kind;
use super::values::{Count, Located, Time};
use crate::error::Result;

const MOST_CHAINS: u64 = 100_000;
const MOST_QUANTILES: usize = 100;

/// How much work to do.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct RunKeys {
    /// The same seed gives the same numbers, on any number of threads.
    pub(crate) seed: Option<Count>,
    /// How many chains to run.
    pub(crate) chains: Option<Located<Count>>,
    /// Steps dropped from the start of each chain.
    pub(crate) warmup: Option<Located<Count>>,
    /// Steps kept from each chain. It replaces the precision target.
    pub(crate) steps: Option<Located<Count>>,
    /// Sample until every reported quantity has this effective size.
    pub(crate) ess: Option<Located<f64>>,
    /// Integrate until the 95% half-width is within this share of the value.
    pub(crate) rtol: Option<Located<f64>>,
    /// Integrate until the 95% half-width is within this amount.
    pub(crate) atol: Option<Located<f64>>,
    /// A budget for the whole command, such as "1.5s". Given alone, all of it is used.
    pub(crate) time: Option<Time>,
    /// The most draws to store.
    pub(crate) draws: Option<Located<Count>>,
    /// Further quantiles of every reported quantity, such as `[0.025, 0.975]`.
    pub(crate) quantiles: Option<Located<Vec<f64>>>,
    /// An optimiser stops on reaching this value.
    pub(crate) goal: Option<Located<f64>>,
}

impl RunKeys {
    pub(super) const NAMES: [&str; 11] = [
        "seed",
        "chains",
        "warmup",
        "steps",
        "ess",
        "rtol",
        "atol",
        "time",
        "draws",
        "quantiles",
        "goal",
    ];

    pub(super) fn check(&self) -> Result<()> {
        for (name, count) in [("chains", &self.chains), ("steps", &self.steps)] {
            if let Some(count) = count.as_ref().filter(|count| count.0 == 0) {
                return Err(count.error(format!("`{name}` must be at least 1")));
            }
        }
        if let Some(chains) = self.chains.as_ref().filter(|chains| chains.0 > MOST_CHAINS) {
            return Err(chains.error(format!("this is past the limit of {MOST_CHAINS} chains")));
        }
        // One tolerance may be 0, to leave the other in sole charge.
        let is_positive = |value: &Option<Located<f64>>| value.as_deref().is_some_and(|&v| v > 0.0);
        let targets = [
            ("ess", &self.ess, false),
            ("rtol", &self.rtol, is_positive(&self.atol)),
            ("atol", &self.atol, true),
        ];
        for (name, target, may_be_zero) in targets {
            let is_allowed =
                |value: f64| value.is_finite() && (value > 0.0 || may_be_zero && value == 0.0);
            if let Some(target) = target.as_ref().filter(|target| !is_allowed(***target)) {
                return Err(target.error(format!("`{name}` must be a positive number")));
            }
        }
        let are_shares =
            |all: &[f64]| all.len() <= MOST_QUANTILES && all.iter().all(|&it| it > 0.0 && it < 1.0);
        if let Some(quantiles) = self.quantiles.as_ref().filter(|it| !are_shares(it)) {
            let cause = format!("`quantiles` takes up to {MOST_QUANTILES} numbers between 0 and 1");
            return Err(quantiles.error(cause).remedy("write 2.5% as 0.025"));
        }
        match self.goal.as_ref().filter(|goal| !goal.is_finite()) {
            Some(goal) => Err(goal.error("`goal` must be a finite number")),
            None => Ok(()),
        }
    }

    /// Writes in the seed, and the precision target that holds when nothing else would end the run.
    pub(super) fn fill_defaults(&mut self, kind: Kind) {
        self.seed = Some(Count(self.plan().seed));
        if self.steps.is_some() || self.time.is_some() {
            return;
        }
        // A sample's default precision follows from the model's cost, so there is none to write.
        if kind == Kind::Integrate && self.atol.is_none() {
            self.rtol = self.rtol.take().or(Some(DEFAULT_RTOL.into()));
        }
    }

    pub(crate) fn plan(&self) -> Plan {
        Plan {
            seed: self.seed.map_or(Plan::default().seed, |seed| seed.0),
            chains: self.chains.as_ref().map(|chains| chains.size()),
            warmup: self.warmup.as_ref().map(|warmup| warmup.0),
            steps: self.steps.as_ref().map(|steps| steps.0),
            ess: self.ess.as_deref().copied(),
            time: self.time.map(|time| time.0),
            draws: self.draws.as_ref().map(|draws| draws.size()),
            goal: self.goal.as_deref().copied(),
            ..Plan::default()
        }
    }
}
