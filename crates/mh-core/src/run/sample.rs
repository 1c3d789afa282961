//! Warm-up and sampling.

use super::driver::Driver;
use super::outcome::{Effort, Run, Stopped};
use super::plan::Plan;
use super::stage::{Chains, Stage};
use super::stopping::{Ending, Goal, reach};
use crate::quantity::Quantity;
use crate::stats::{Batches, Moments};
use crate::warning::Warning;

/// Automatic warm-up ends with a stage that gives each batch this many effective draws.
const SETTLED_ESS: f64 = 5.0;
/// The most of the time limit that it takes. Chains too slow to settle in that share are too
/// slow to pass the R-hat test in the rest.
const WARM_UP_SHARE: f64 = 1.0 / 30.0;

impl Driver {
    /// Drops the plan's warm-up steps from every chain. If the plan gives none, it doubles the
    /// warm-up until the chains have forgotten their start.
    pub fn warm_up<C: Chains>(&self, blocks: &mut [C], quantities: &[Quantity]) {
        let plan = self.plan();
        let shortest = shortest_stage(blocks);
        let most = plan.steps.map_or(u64::MAX, |steps| (steps / 8).max(32 * shortest));
        let limit = plan.time_limit().filter(|_| plan.warmup.is_none());
        let deadline = limit.map(|limit| self.elapsed() + limit.mul_f64(WARM_UP_SHARE));
        let overdue = || deadline.filter(|&it| self.elapsed() > it).map(|_| Stopped::Time);
        let mut length = plan.warmup.unwrap_or(shortest);
        let mut earlier: Option<Moments> = None;
        while self.stopped().is_none() {
            let mut stage = Stage::new(self, blocks, quantities, false);
            let stopped = stage.advance(length, |done| {
                self.report("warming up", plan.warmup.map(|all| done as f64 / all as f64));
                overdue()
            });
            self.count_warm_up(stage.steps * stage.chains as u64);
            if plan.warmup.is_some() || stopped.is_some() || 2 * length > most {
                return;
            }
            let moments = stage.moments();
            let needed = SETTLED_ESS * moments.batches.len() as f64;
            // Where nothing has moved yet, the first stages are too short to say that nothing will.
            let mixed = moments.least_ess().map_or(length >= 16 * shortest, |ess| ess >= needed);
            // Chains that all slide away from one start agree with each other, and look mixed.
            if mixed && earlier.is_some_and(|earlier| !moments.drifted_from(&earlier)) {
                return;
            }
            earlier = Some(moments);
            length *= 2;
        }
    }

    /// Samples warmed-up chains until the plan's steps, time or effective size is reached.
    pub fn sample<C: Chains>(&self, blocks: &mut [C], quantities: &[Quantity]) -> Run {
        let target = self.plan().ess_target_at(blocks.first().and_then(C::cost).unwrap_or(0.0));
        let shortfall = |moments: &Moments| Some(target? / moments.least_ess()?);
        let shortfall = &|moments: &Moments| shortfall(moments).unwrap_or(0.0);
        self.sample_to(blocks, quantities, target.map(|ess| Goal { ess, shortfall, is_ess: true }))
    }

    /// Like [`sample`](Self::sample), with a precision target of the caller's own. `shortfall`
    /// says how many times longer the run needs to be, so 1 or less means precise enough.
    pub fn sample_until<C: Chains>(
        &self,
        blocks: &mut [C],
        quantities: &[Quantity],
        shortfall: impl Fn(&Batches) -> f64,
    ) -> Run {
        let shortfall = &|moments: &Moments| shortfall(&moments.batches);
        let goal = Goal { ess: Plan::DEFAULT_ESS, shortfall, is_ess: false };
        self.sample_to(blocks, quantities, self.plan().steps.is_none().then_some(goal))
    }

    fn sample_to<C: Chains>(
        &self,
        blocks: &mut [C],
        quantities: &[Quantity],
        goal: Option<Goal>,
    ) -> Run {
        let plan = self.plan();
        let shortest = shortest_stage(blocks);
        let mut stage = Stage::new(self, blocks, quantities, true);
        let Ending { stopped, findings, missed } = if let Some(goal) = goal {
            reach(goal, &mut stage, shortest, self)
        } else {
            let stopped = stage.advance(plan.steps.unwrap_or(u64::MAX).max(1), |done| {
                self.report("sampling", plan.steps.map(|all| done as f64 / all as f64));
                None
            });
            let stopped = stopped.unwrap_or(Stopped::Steps);
            Ending { stopped, findings: stage.findings(None), missed: None }
        };

        let kept_steps = stage.steps * stage.chains as u64;
        let effort = Effort {
            chains: stage.chains,
            total_steps: self.warm_up_steps() + kept_steps,
            acceptance: stage.accepted() as f64 / kept_steps as f64,
            stopped,
        };
        // With many chains, even their starts would pass for enough effective draws.
        let is_cut = matches!(stopped, Stopped::Time | Stopped::Interrupted);
        let too_soon = (is_cut && stage.steps < shortest).then_some(Warning::CutShort(stage.steps));
        drop(stage);
        let mut run = findings.into_run(effort, plan.draws);
        run.warnings.extend(too_soon.filter(|_| run.trusted()));
        run.warnings.extend(missed);
        run
    }
}

/// The fewest steps that leave enough records to judge by.
fn shortest_stage(blocks: &[impl Chains]) -> u64 {
    blocks.iter().map(|block| 8 * block.stride()).fold(32, u64::max)
}
