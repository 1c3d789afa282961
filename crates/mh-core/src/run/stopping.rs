//! When to stop sampling to a precision target.
//!
//! Stopping at the first small error bar would favour those that are too small. So each look is
//! placed where the target should be missed by far, or else met with room to spare.

use std::time::Duration;

use super::driver::Driver;
use super::outcome::Stopped;
use super::plan::Plan;
use super::stage::{Chains, Stage};
use super::verdict::Findings;
use crate::stats::Moments;
use crate::warning::Warning;

/// Chains that haven't mixed at all in a sixtieth of the default time can't reach the target in the
/// rest. Where their cost is known, about as much arithmetic stands for that time, so that a busy
/// machine doesn't change the verdict. Costly chains get this many steps all the same.
const PATIENCE: Duration = Duration::from_secs(1);
const PATIENT_WORK: f64 = 1e10;
const PATIENT_STEPS: u64 = 1000;
/// Chains that disagree are in different modes if this many times more steps haven't doubled their
/// effective size.
const PLATEAU: u64 = 16;
/// After this many steps in all, a look at the tails costs next to nothing beside the steps.
const LONG_RUN: u64 = 500_000;
/// Warm-up must be worth this many effective draws of each chain. That is twice as many relaxation
/// times, which leaves a start's error far below the run's own.
const WARM_UP_ESS: f64 = 2.0;

/// A precision target.
pub(super) struct Goal<'a> {
    /// The effective size that it needs, or a guess at it.
    pub(super) ess: f64,
    /// Whether that size is all that it asks for.
    pub(super) is_ess: bool,
    /// How many times longer the run needs to be.
    pub(super) shortfall: &'a dyn Fn(&Moments) -> f64,
}

/// How sampling ended.
pub(super) struct Ending {
    pub(super) stopped: Stopped,
    pub(super) findings: Findings,
    /// What to say, if the target was missed.
    pub(super) missed: Option<Warning>,
}

/// Samples until the goal is reached, or can't be. The first look is after `shortest` steps or more.
pub(super) fn reach<C: Chains>(
    goal: Goal,
    stage: &mut Stage<'_, C>,
    shortest: u64,
    driver: &Driver,
) -> Ending {
    let mut length = shortest.max((goal.ess / 2.0 / stage.chains as f64).ceil() as u64);
    let mut watch = Watch {
        goal,
        driver,
        began: driver.elapsed(),
        settled_for: stage.first().settled_for(),
        steps: 0,
        looks: Vec::new(),
        last_disagreement: f64::INFINITY,
        setbacks: 0.0,
        was_heavy: false,
        is_in_overtime: false,
    };
    let mut forecast = f64::INFINITY;
    loop {
        let before = stage.steps;
        let is_on_time = !watch.is_in_overtime && driver.plan().time.is_none();
        let stopped = stage.advance(length - before, |done| {
            driver.report("sampling", Some((before + done) as f64 / forecast));
            let is_due = is_on_time && before + done >= shortest;
            (is_due && driver.elapsed() > Plan::DEFAULT_TIME_LIMIT).then_some(Stopped::Time)
        });
        watch.steps += stage.steps - before;
        match watch.look(stage, stopped) {
            Next::End(ending) => return *ending,
            Next::Restart => {
                length = 2 * stage.steps.max(shortest / 2);
                stage.restart();
            }
            Next::Grow(needed) => {
                let growth = (1.35 * needed).max(1.5);
                forecast = stage.steps as f64 * growth;
                // A forecast that reaches far is unsure, so it is checked on the way.
                let next = if growth > 6.0 { (growth / 2.0).min(4.0) } else { growth };
                length = shortest.max((stage.steps as f64 * next) as u64);
            }
        }
    }
}

enum Next {
    End(Box<Ending>),
    /// The steps so far were only warm-up.
    Restart,
    /// The run should be about this many times as long.
    Grow(f64),
}

/// What the looks so far have shown.
struct Watch<'a> {
    goal: Goal<'a>,
    driver: &'a Driver,
    began: Duration,
    /// The steps of warm-up, until they are known to be enough.
    settled_for: Option<u64>,
    /// Of each chain, with those that were dropped.
    steps: u64,
    /// The length and the shortfall at each look.
    looks: Vec<(u64, f64)>,
    last_disagreement: f64,
    setbacks: f64,
    was_heavy: bool,
    is_in_overtime: bool,
}

impl Watch<'_> {
    fn look<C: Chains>(&mut self, stage: &Stage<'_, C>, mut stopped: Option<Stopped>) -> Next {
        let moments = stage.moments();
        let (mut needed, is_stuck) = ((self.goal.shortfall)(&moments), moments.stuck());
        let ess = moments.least_ess().unwrap_or(f64::INFINITY);
        drop(moments);
        let is_default = self.driver.plan().time.is_none();
        if is_default && stopped == Some(Stopped::Time) && stage.must_conclude().is_none() {
            self.is_in_overtime = self.goal.is_ess;
            stopped = stopped.filter(|_| !self.goal.is_ess);
        }
        if self.is_in_overtime {
            // The rest of the time is only for a first usable answer.
            needed = needed.min(Plan::USABLE_ESS / ess);
            let more = (self.driver.elapsed() - self.began).as_secs_f64() * (needed - 1.0);
            let left = Plan::LONGEST_DEFAULT.saturating_sub(self.driver.elapsed()).as_secs_f64();
            stopped = stopped.or((more > left).then_some(Stopped::Time));
        }
        let is_patient = self.is_patient(stage);
        if let Some(settled_for) = self.settled_for.take() {
            let ess_per_step = ess / (stage.steps * stage.chains as u64) as f64;
            let has_time = stopped.is_none() && is_patient && self.driver.spent() < 0.5;
            if settled_for as f64 * ess_per_step < WARM_UP_ESS && has_time && !stage.is_failing() {
                self.settled_for = Some(settled_for + stage.steps);
                return Next::Restart;
            }
        }

        let target = Some(if self.is_in_overtime { Plan::USABLE_ESS } else { self.goal.ess });
        let is_long = is_default && stage.steps * stage.chains as u64 > LONG_RUN;
        let mut findings = (is_long && needed > 1.0).then(|| stage.findings(target));
        // A mean that is withheld no longer counts.
        needed =
            findings.iter().map(|it| (self.goal.shortfall)(&it.moments)).fold(needed, f64::min);
        let is_short = needed > 1.0;
        if stopped.is_none() && !is_short {
            let found = findings.get_or_insert_with(|| stage.findings(target));
            // Between so few superchains the worst disagreement is largely luck.
            needed = found.disagreement().powf(if found.is_nested { 0.5 } else { 1.0 });
            stopped = self.agreed(found);
        }
        stopped = stopped.or_else(|| stage.must_conclude());
        if stopped.is_none() && is_short {
            // Waiting out the default limit helps nobody when more steps aren't helping.
            let is_heavy = findings.as_ref().is_some_and(Findings::heavy_tails);
            let stays_heavy = std::mem::replace(&mut self.was_heavy, is_heavy) && is_heavy;
            let long_ago = self.looks.iter().rfind(|look| look.0 * PLATEAU <= stage.steps);
            let are_apart = long_ago.is_some_and(|look| needed > look.1 / 2.0)
                && findings.as_ref().is_some_and(|found| found.disagreement() > 1.0);
            self.looks.push((stage.steps, needed));
            let is_hopeless = if is_stuck || are_apart { !is_patient } else { stays_heavy };
            stopped = (is_hopeless || stage.is_failing()).then_some(Stopped::GaveUp);
        }
        let Some(stopped) = stopped else { return Next::Grow(needed) };
        let findings = findings.unwrap_or_else(|| stage.findings(target));
        Next::End(Box::new(self.ending(stopped, findings, is_short)))
    }

    fn is_patient<C: Chains>(&self, stage: &Stage<'_, C>) -> bool {
        let is_early = match stage.first().cost() {
            Some(cost) => {
                let work = cost * self.steps as f64 * stage.chains as f64;
                work < PATIENT_WORK || self.steps < PATIENT_STEPS
            }
            None => self.driver.elapsed() < self.began + PATIENCE,
        };
        is_early || self.driver.plan().time.is_some()
    }

    /// Short chains disagree however well they mix, so a precise run goes on while that is fading.
    /// Near the limit it is noisy, so it takes a few small setbacks or one large one to end it.
    fn agreed(&mut self, found: &Findings) -> Option<Stopped> {
        let needed = found.disagreement();
        self.setbacks += if needed > self.last_disagreement / 1.2 { needed } else { 0.0 };
        self.last_disagreement = needed;
        let reason = if found.any_undefined() { Stopped::GaveUp } else { Stopped::Precision };
        (needed <= 1.0 || self.setbacks > 3.0 || found.heavy_tails()).then_some(reason)
    }

    fn ending(&self, stopped: Stopped, findings: Findings, is_short: bool) -> Ending {
        let is_less = self.is_in_overtime && (self.goal.shortfall)(&findings.moments) > 1.0;
        let (stopped, missed) = match stopped {
            // More time is no remedy for heavy tails.
            _ if findings.heavy_tails() => (stopped, None),
            Stopped::Precision if is_less => (Stopped::Time, Some(Warning::LessPrecise)),
            Stopped::Time if is_short => (stopped, Some(self.driver.plan().missed_target())),
            Stopped::GaveUp if is_short => (stopped, Some(Warning::OutOfReach)),
            _ => (stopped, None),
        };
        Ending { stopped, findings, missed }
    }
}
