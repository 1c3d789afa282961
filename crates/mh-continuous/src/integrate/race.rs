//! The default method: several rules race to the target, and new ones enter as the going gets hard.

use mh_core::{Stopped, Warning};
use mh_lanes::WIDTH;

use super::cover::Cover;
use super::outcome::{Integrated, Milestone, faults};
use super::pole::Pole;
use super::rule::Rule;
use super::standing::{COVERAGE, Standing, standings};
use super::task::{Halt, Task};
use super::{Method, Tolerance, peaks};
use crate::Error;

/// The first rule does this much work whatever it finds, so as to meet narrow features. That is
/// for one dimension: in more, fewer such features could be met at any price.
const FIRST_WORK: f64 = 1e7;

/// Later rules begin with this many points in each lane.
const PILOT_POINTS: u64 = 128;

/// After this much work, an integrand is taken to be zero, or its heavy tail to be real.
const PATIENCE: f64 = 1e11;

pub(super) struct Race<'a> {
    task: Task<'a>,
    tolerance: Tolerance,
    /// A point that the caller says to look near.
    lead: Option<Vec<f64>>,
    entrants: Vec<Entrant>,
    /// The methods not yet tried, cheapest last.
    untried: Vec<Method>,
    /// The work that had been done by the end of the last fit.
    fitted_at: f64,
    history: Vec<Milestone>,
}

struct Entrant {
    rule: Rule,
    /// The work that the whole race had done when this rule last taught or learnt a warp.
    taught_at: f64,
}

/// How a race ended.
enum Ending {
    Stopped(Stopped),
    /// More points wouldn't help.
    Exhausted,
    /// There is no integral, for this reason.
    Diverges(Warning),
}

impl<'a> Race<'a> {
    pub(super) fn new(task: Task<'a>, tolerance: Tolerance, lead: Option<Vec<f64>>) -> Self {
        let untried = vec![Method::Fitted, Method::Tapered];
        Self {
            task,
            tolerance,
            lead,
            entrants: Vec::new(),
            untried,
            fitted_at: 0.0,
            history: Vec::new(),
        }
    }

    pub(super) fn run(mut self) -> Result<Integrated, Error> {
        let ending = match self.contest() {
            Ok(ending) => ending,
            Err(Halt::Stopped(stopped)) => Ending::Stopped(stopped),
            Err(Halt::Infinite) => Ending::Diverges(faults::infinite()),
            Err(Halt::Unbounded) => Ending::Diverges(faults::unbounded()),
            Err(Halt::Undefined(point)) => return Err(Error::Undefined { point }),
        };
        Ok(self.conclude(&ending))
    }

    fn contest(&mut self) -> Result<Ending, Halt> {
        self.open()?;
        loop {
            let standings = self.standings();
            let best = best(&standings);
            self.note(&standings[best]);

            if !standings[best].is_tame() && !self.untried.is_empty() {
                self.try_next_method(PILOT_POINTS)?;
            } else if let Some(ending) = self.ending(&standings[best], &self.entrants[best].rule) {
                if !self.needs_a_search(&self.entrants[best].rule) {
                    return Ok(ending);
                }
                self.untried = vec![Method::Fitted];
                self.try_next_method(PILOT_POINTS)?;
            } else {
                self.advance(&standings)?;
            }
        }
    }

    /// A finite box starts with even points. Anything else could hide a peak far from its middle.
    fn open(&mut self) -> Result<(), Halt> {
        let dimension = self.task.domain.dimension();
        let cost = (self.task.integrand.cost() + 40 + 10 * dimension) * dimension * WIDTH;
        let points = ((FIRST_WORK / cost as f64) as u64).max(PILOT_POINTS / 2);
        let points = points.min(self.task.driver.plan().steps.unwrap_or(u64::MAX));
        // It begins small, so that there is soon an estimate to show.
        let fewest = (points / 16).max(1);
        match self.task.domain.log_volume() {
            Some(log_volume) => self.enter(Rule::even(&self.task, log_volume), fewest, 0.0)?,
            None => self.try_next_method(fewest)?,
        }
        while self.entrants[0].rule.points() < points {
            self.note(&self.standings()[0]);
            self.entrants[0].rule.grow(&self.task)?;
        }
        let must_search = self.lead.is_some() || self.task.domain.log_volume().is_none();
        while must_search && !self.untried.is_empty() {
            self.try_next_method(PILOT_POINTS)?;
        }
        Ok(())
    }

    /// Whether a singularity makes it unsafe to end without having searched for peaks and poles.
    fn needs_a_search(&self, best: &Rule) -> bool {
        let rules = || self.entrants.iter().map(|entrant| &entrant.rule);
        // To the fit, a corner where the integral diverges is a ridge that never ends.
        let is_at_an_end =
            best.method == Method::Tapered && rules().any(|rule| rule.reading.is_heavy);
        let mut leads = rules().filter(|rule| rule.reading.may_have_pole).flat_map(Rule::heaviest);
        let is_at_pole = |lead: &Vec<f64>| {
            Pole::near(&self.task, &self.task.domain.bounds.unconstrain(lead)).is_some()
        };
        self.fitted_at == 0.0 && (is_at_an_end || leads.any(is_at_pole))
    }

    /// Whether a rough estimate could hide a slow divergence. In many dimensions a heavy tail
    /// says nothing of that, since any peak gives a poor rule one.
    fn may_be_singular(&self) -> bool {
        self.task.domain.dimension() <= 6 && self.entrants[0].rule.reading.may_have_pole
    }

    fn ending(&self, best: &Standing, rule: &Rule) -> Option<Ending> {
        let plan = self.task.driver.plan();
        let has_budget = plan.time.is_some() || plan.steps.is_some();
        let is_blank = best.reading.mass == 0.0;
        let patience = if is_blank { PATIENCE / 200.0 } else { PATIENCE };
        let is_baffled = is_blank || (best.is_wild() && !has_budget);
        let is_weary = self.work() > patience && self.task.evaluations() > 1 << 17;
        if plan.steps.is_some_and(|steps| rule.points() >= steps) || !rule.can_grow() {
            Some(Ending::Stopped(Stopped::Steps))
        } else if best.is_finished() && !(best.is_rough() && self.may_be_singular()) {
            Some(Ending::Stopped(Stopped::Precision))
        } else {
            (best.is_exhausted() || (is_baffled && is_weary)).then_some(Ending::Exhausted)
        }
    }

    /// Gives more points to the rule that should finish soonest, unless a new rule is worth a try.
    fn advance(&mut self, standings: &[Standing]) -> Result<(), Halt> {
        let forecast = |index: usize| {
            let rule = &self.entrants[index].rule;
            if rule.can_grow() {
                rule.work(&self.task) * standings[index].remaining()
            } else {
                f64::MAX
            }
        };
        let by_forecast = |one: &usize, other: &usize| forecast(*one).total_cmp(&forecast(*other));
        let leader = (0..standings.len()).min_by(by_forecast).unwrap_or(0);
        let (done, to_do) = (self.work(), forecast(leader));
        self.task.driver.report("integrating", Some(done / (done + to_do)));
        // Forecasts are gloomy for a smooth integrand, so a trial must also be in proportion to
        // the work that has been done.
        let is_worth = |price: f64| to_do > 2.0 * price && done > price / 2.0;

        let Entrant { rule, taught_at } = &self.entrants[leader];
        let dimension = self.task.domain.dimension() as u64;
        let lesson = (rule.points() / 16).clamp((8 * dimension).clamp(64, 1024), 1 << 15);
        // A lesson must be long enough to meet the mass.
        let meeting = (0.5 / standings[leader].reading.efficiency) as u64;
        let lesson = lesson.max(meeting.min(rule.points()).min(1 << 17)).next_power_of_two();
        let lessons_price = 4.0 * lesson as f64 * rule.work(&self.task) / rule.points() as f64;
        let interval = if standings[leader].is_tame() { 16.0 } else { 3.0 };
        if done > interval * taught_at
            && is_worth(lessons_price)
            && standings[leader].reading.mass > 0.0
        {
            let (pupil, points) =
                (rule.taught(&self.task, lesson)?, (rule.points() / 8).max(PILOT_POINTS));
            self.entrants[leader].taught_at = done;
            self.enter(pupil, points, done)
        } else if self.untried.last().is_some_and(|&method| is_worth(self.price(method))) {
            self.try_next_method(PILOT_POINTS)
        } else if standings[leader].reading.is_heavy
            && self.untried.is_empty()
            && done > 16.0 * self.fitted_at
        {
            // The large weights may lie on a peak that the last fit had no lead to.
            self.untried.push(Method::Fitted);
            self.try_next_method(PILOT_POINTS)
        } else {
            let next = self.neglected().unwrap_or(leader);
            self.entrants[next].rule.grow(&self.task)
        }
    }

    /// An unwarped rule that has had too small a share of the work. In few dimensions, one that
    /// starts badly can suddenly converge, and any may meet mass that the leader misses.
    fn neglected(&self) -> Option<usize> {
        let due = self.work() / (24 * self.task.domain.dimension()) as f64;
        self.entrants
            .iter()
            .position(|Entrant { rule, .. }| !rule.is_warped() && rule.work(&self.task) < due)
    }

    /// Roughly the work of trying a method.
    fn price(&self, method: Method) -> f64 {
        let dimension = self.task.domain.dimension() as f64;
        let point = self.task.integrand.cost() as f64 + 120.0 * dimension;
        // Tapering costs variance in every coordinate, so it seldom wins in many.
        let pilots = if method == Method::Fitted {
            20.0 + 3.0 * dimension
        } else {
            (dimension / 3.0).max(1.0).powi(2)
        };
        pilots * point * (PILOT_POINTS * WIDTH as u64) as f64
    }

    fn try_next_method(&mut self, points: u64) -> Result<(), Halt> {
        let bounds = self.task.domain.bounds;
        let (method, cover) = match self.untried.pop() {
            Some(Method::Fitted) => {
                let heaviest = self.entrants.iter().flat_map(|entrant| entrant.rule.heaviest());
                let middle = bounds.point(&vec![0.0; bounds.dimension()]);
                let leads: Vec<_> = heaviest.chain(&self.lead).chain([&middle]).cloned().collect();
                let is_lost = !self.standings().iter().any(Standing::is_tame);
                self.fitted_at = self.work() + self.price(Method::Fitted);
                let Some(cover) = peaks::cover(&self.task, &leads, is_lost)? else { return Ok(()) };
                (Method::Fitted, cover)
            }
            _ => (Method::Tapered, Cover::blind(bounds)),
        };
        self.enter(Rule::covering(&self.task, method, cover), points, 0.0)?;
        // Without a part on the pole, a rule's errors are too skewed for its interval to hold.
        if self.task.lost_at_poles().is_some() {
            self.entrants.retain(|entrant| entrant.rule.method == Method::Fitted);
        }
        Ok(())
    }

    fn enter(&mut self, mut rule: Rule, points: u64, taught_at: f64) -> Result<(), Halt> {
        rule.begin(&self.task, points)?;
        self.entrants.push(Entrant { rule, taught_at });
        Ok(())
    }

    fn standings(&self) -> Vec<Standing> {
        standings(
            self.entrants.iter().map(|entrant| &entrant.rule),
            self.tolerance,
            self.task.lost_at_poles().unwrap_or(0.0),
        )
    }

    fn work(&self) -> f64 {
        self.entrants.iter().map(|entrant| entrant.rule.work(&self.task)).sum()
    }

    fn note(&mut self, best: &Standing) {
        let Standing { reading, se, .. } = best;
        let evaluations = self.task.evaluations();
        self.history.push(Milestone::new(
            evaluations,
            reading.value,
            *COVERAGE * se,
            reading.log_unit,
        ));
    }

    fn conclude(self, ending: &Ending) -> Integrated {
        let stopped =
            if let Ending::Stopped(stopped) = ending { *stopped } else { Stopped::Precision };
        let standings = self.standings();
        let index = best(&standings);
        let best = standings.get(index).filter(|_| !matches!(ending, Ending::Diverges(_)));
        let mut result = match best {
            Some(Standing { reading, se, .. }) => {
                let method = self.entrants[index].rule.method;
                let scaled = Integrated::new(reading.value, *se, *COVERAGE, reading.log_unit);
                Integrated { method, log_mass: reading.mass.ln() + reading.log_unit, ..scaled }
            }
            None => Integrated::new(f64::NAN, f64::NAN, f64::NAN, 0.0),
        };
        result.warnings.extend(self.warning(best, ending));
        Integrated {
            evaluations: self.task.evaluations(),
            stopped,
            history: self.history,
            ..result
        }
    }

    fn warning(&self, best: Option<&Standing>, ending: &Ending) -> Option<Warning> {
        let has_target = self.tolerance.is_target();
        match (best, ending) {
            (_, Ending::Diverges(reason)) => Some(reason.clone()),
            (None, _) => Some(faults::no_estimate()),
            (Some(best), _) if best.reading.mass == 0.0 => Some(faults::all_zero()),
            (Some(best), _) if best.is_unbounded() => Some(faults::unbounded()),
            (Some(best), _) if best.is_doubtful() => Some(faults::heavy_tails()),
            (Some(best), _) if best.excess <= 1.0 || !has_target => None,
            (_, Ending::Exhausted) => Some(faults::beyond_doubles()),
            (_, Ending::Stopped(Stopped::Interrupted)) => None,
            _ => Some(faults::out_of_time(self.task.driver.plan())),
        }
    }
}

/// The rule whose estimate would be reported now.
fn best(standings: &[Standing]) -> usize {
    let rank = |index: &usize| {
        let standing = &standings[*index];

        if standing.is_finished() {
            standing.excess
        } else {
            1.0 + standing.doubt() * standing.excess
        }
    };
    (0..standings.len()).min_by(|one, other| rank(one).total_cmp(&rank(other))).unwrap_or(0)
}
