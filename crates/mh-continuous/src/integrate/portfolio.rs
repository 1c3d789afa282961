//! The default method: a portfolio of estimators, which grows as the going gets hard.
//!
//! Work is counted in arithmetic operations and never in seconds, so that the seed decides it all.

use mh_core::{Stopped, Warning};
use mh_lanes::WIDTH;

use super::assessment::{Assessment, COVERAGE, HEAVY_TAIL, LONG_TAIL};
use super::cubature::{self, Cubature, Progress};
use super::estimator::Estimator;
use super::importance::Importance;
use super::outcome::{Integrated, Method, Milestone, faults};
use super::problem::{Halt, Problem};
use super::transform::{Map, Transform};
use super::{divergence, modes, vegas};
use crate::Error;

/// An estimator begins with this many points in each lane.
const PILOT_POINTS: u64 = 128;

/// The first estimator does this much work whatever it finds, so as to meet narrow features. That
/// is for one dimension: in more, fewer such features could be met at any price.
const FIRST_WORK: f64 = 1e7;

/// An integrand whose even points are this efficient is about as wide as its box.
const BROAD: f64 = 0.1;

/// Cubature may do a third as much work as the lattices, or this much if that is more.
const LEAST_CUBATURE_WORK: f64 = 8e6;

/// A lattice confirms cubature once its own relative error is within this.
const CONFIRMATION: f64 = 1e-4;

/// After this much work for each of up to ten axes, a heavy tail is taken to be real.
const PATIENCE: f64 = 1e10;

/// After this much work, an integrand that has only been zero is given up.
const PATIENCE_WITH_ZERO: f64 = 5e8;

/// Integrates, looking also near `start`, which is in free coordinates.
pub(super) fn integrate(problem: &Problem, start: Option<Vec<f64>>) -> Result<Integrated, Error> {
    let mut portfolio = Portfolio {
        problem,
        must_search: start.is_some() || problem.domain.log_volume().is_none(),
        start,
        estimators: Vec::new(),
        retired: 0,
        untried: vec![Candidate::Mixture, Candidate::DoubleExponential],
        searched_at: 0.0,
        cubature: None,
        may_subdivide: problem.dimension() <= cubature::MOST_AXES
            && problem.driver.plan().steps.is_none(),
        history: Vec::new(),
    };
    let ending = match portfolio.run() {
        Ok(ending) => ending,
        Err(Halt::Stopped(stopped)) => Ending::Stopped(stopped),
        Err(Halt::Diverges(reason)) => Ending::Diverges(reason),
        Err(Halt::Undefined(point)) => return Err(Error::Undefined { point }),
    };
    Ok(portfolio.conclude(ending))
}

struct Portfolio<'a> {
    problem: &'a Problem<'a>,
    start: Option<Vec<f64>>,
    estimators: Vec<Estimator>,
    /// So many of the first estimators serve only as checks on the rest.
    retired: usize,
    /// The methods not yet tried, cheapest last.
    untried: Vec<Candidate>,
    /// Whether modes must be searched for before any estimate is believed.
    must_search: bool,
    /// The work that had been done by the end of the last such search.
    searched_at: f64,
    cubature: Option<Cubature>,
    /// Whether cubature still stands a chance.
    may_subdivide: bool,
    history: Vec<Milestone>,
}

enum Candidate {
    DoubleExponential,
    Mixture,
    /// From profiles through these free coordinates.
    Product(Vec<f64>),
}

enum Ending {
    /// The best lattice estimate stands.
    Stopped(Stopped),
    /// So it does, and more points wouldn't help.
    Exhausted,
    /// Cubature has converged to this.
    Subdivided(Assessment),
    /// There is no integral, for this reason.
    Diverges(Warning),
}

impl Portfolio<'_> {
    fn run(&mut self) -> Result<Ending, Halt> {
        // The pilot is small where points are dear, so that there is soon an estimate to show.
        let pilot = (self.first_points() / 4).clamp(1, PILOT_POINTS);
        match self.problem.domain.log_volume() {
            Some(log_volume) => {
                self.add(Method::Uniform, vec![Transform::new(Map::Affine { log_volume })], pilot)?;
            }
            None => self.try_next_method(pilot)?,
        }
        loop {
            let Some(ending) = self.step()? else { continue };
            if !self.finds_more_to_do(&ending)? {
                return Ok(ending);
            }
        }
    }

    /// The last checks before an ending. Returns whether they called for a search for modes.
    fn finds_more_to_do(&mut self, ending: &Ending) -> Result<bool, Halt> {
        let mut is_singular = false;
        if self.estimators.iter().any(|it| it.estimate.tail_index > LONG_TAIL) {
            is_singular = !divergence::singularities(self.problem, &self.heaviest())?.is_empty();
            self.check_corners()?;
        }
        if !matches!(ending, Ending::Stopped(Stopped::Precision)) {
            return Ok(false);
        }
        if let Some(peak) = self.missed_peak() {
            (self.start, self.cubature, self.may_subdivide) = (Some(peak), None, false);
        } else if !is_singular || self.searched_at > 0.0 {
            return Ok(false);
        }
        self.search_for_modes()?;
        Ok(true)
    }

    /// Does the next piece of work, or says how the run ends.
    fn step(&mut self) -> Result<Option<Ending>, Halt> {
        let assessments = self.assess();
        let chosen = self.least(&assessments, |_, assessment| assessment.rank());
        let (best, first) = (assessments[chosen], assessments[0].estimate);
        self.history.push(self.milestone(&best));

        let has_looked = self.estimators[0].points() >= self.first_points();
        let needs_method = !self.untried.is_empty() && (self.must_search || !best.is_efficient());
        // Cubature's own grid is fine enough to screen a box that the integrand fills.
        let is_broad_box = self.problem.domain.log_volume().is_some()
            && first.efficiency > BROAD
            && !first.has_outlier;
        let is_screened = has_looked && assessments.iter().any(Assessment::is_screened);
        if self.may_subdivide
            && !needs_method
            && best.estimate.mass > 0.0
            && (is_broad_box || is_screened)
            && let Some(converged) = self.subdivide(&best)?
        {
            return Ok(Some(Ending::Subdivided(converged)));
        }
        if !has_looked {
            self.estimators[0].grow(self.problem, true)?;
        } else if needs_method {
            self.try_next_method(PILOT_POINTS)?;
        } else if let Some(ending) = self.ending(&best, &self.estimators[chosen]) {
            return Ok(Some(ending));
        } else {
            self.advance(&assessments)?;
        }
        Ok(None)
    }

    /// How many points the first estimator takes in each lane, whatever it finds.
    fn first_points(&self) -> u64 {
        let (dimension, plan) = (self.problem.dimension(), self.problem.driver.plan());
        let cost = (self.problem.integrand.cost() + 40 + 10 * dimension) * dimension * WIDTH;
        let points = ((FIRST_WORK / cost as f64) as u64).max(PILOT_POINTS / 2);
        points.min(plan.steps.unwrap_or(u64::MAX))
    }

    /// Gives cubature its share of the work. Returns its estimate if that can be reported.
    fn subdivide(&mut self, best: &Assessment) -> Result<Option<Assessment>, Halt> {
        let (problem, first, lattice) = (self.problem, &self.estimators[0], best.estimate);
        let budget = (self.work() / 3.0).max(LEAST_CUBATURE_WORK);
        let begin = || Cubature::new(problem, first.rules[0].transform.clone(), lattice.log_mass());
        let progress = self.cubature.get_or_insert_with(begin).refine(problem, budget)?;
        let Progress::Converged { mut estimate, is_confirmed } = progress else {
            self.may_subdivide = matches!(progress, Progress::Unfinished);
            return Ok(None);
        };
        // A grid can pass either side of a thin slab that a lattice meets.
        if !is_confirmed && best.se > CONFIRMATION * lattice.mass {
            return Ok(None);
        }
        self.may_subdivide = false;
        let rival = estimate.in_unit(lattice.log_unit);
        let agrees = (rival.value - lattice.value).abs() < 5.0 * best.se;
        let found_more = rival.mass > lattice.mass && self.missed_peak().is_some();

        estimate.unresolved = first.estimate.in_unit(estimate.log_unit).unresolved;
        let judged = Assessment::new(problem, estimate, 0.0);
        // With only rounding left, the lattices would do no better.
        let is_precise = judged.excess <= 1.0 || judged.se < 100.0 * estimate.rounding();
        Ok(((agrees || found_more) && is_precise && !judged.is_unbounded()).then_some(judged))
    }

    /// A place where cubature has met values well above any that the first lattice has.
    fn missed_peak(&self) -> Option<Vec<f64>> {
        self.cubature.as_ref()?.peak_above(self.problem, self.estimators[0].estimate.log_unit + 0.5)
    }

    fn ending(&self, best: &Assessment, estimator: &Estimator) -> Option<Ending> {
        let plan = self.problem.driver.plan();
        let has_budget = plan.time.is_some() || plan.steps.is_some();
        let patience = if best.estimate.mass == 0.0 {
            PATIENCE_WITH_ZERO
        } else if best.is_doubtful() && best.is_rough() && !has_budget {
            PATIENCE * self.problem.dimension().min(10) as f64
        } else {
            f64::INFINITY
        };
        // Where points are dear, that much work may be only a few of them.
        let is_baffled = self.work() > patience && self.problem.evaluations() > 1 << 17;
        if plan.steps.is_some_and(|steps| estimator.points() >= steps) || !estimator.can_grow() {
            Some(Ending::Stopped(Stopped::Steps))
        } else if best.is_finished() {
            Some(Ending::Stopped(Stopped::Precision))
        } else {
            (best.is_exhausted() || is_baffled).then_some(Ending::Exhausted)
        }
    }

    /// Gives more points to the estimator that should finish soonest, unless a new one is worth
    /// its price.
    fn advance(&mut self, assessments: &[Assessment]) -> Result<(), Halt> {
        let problem = self.problem;
        let forecast = |index: usize, assessment: &Assessment| match &self.estimators[index] {
            estimator if estimator.can_grow() => estimator.work(problem) * assessment.remaining(),
            _ => f64::MAX,
        };
        let index = self.least(assessments, forecast);
        let (leader, assessment) = (&self.estimators[index], &assessments[index]);
        let (done, to_do) = (self.work(), forecast(index, assessment));
        problem.driver.report("integrating", Some(done / (done + to_do)));
        // Forecasts are gloomy for a smooth integrand, so a trial must also be in proportion to
        // the work that has been done.
        let is_worth = |price: f64| to_do > 2.0 * price && done > price / 2.0;

        // Large weights may lie on a mode that the last search had no hint of.
        let has_hint = assessment.misses_mass
            || leader.estimate.has_outlier
            || leader.estimate.tail_index > HEAVY_TAIL;
        let interval = if assessment.is_efficient() { 16.0 } else { 3.0 };
        let may_train = done > interval * leader.trained_at
            && leader.estimate.mass > 0.0
            && assessment.excess > 1.0;

        if self.untried.last().is_some_and(|candidate| is_worth(self.price(candidate))) {
            self.try_next_method(PILOT_POINTS)
        } else if may_train && is_worth(leader.training_price(problem)) {
            let (transforms, points) = (leader.trained(problem)?, leader.points() / 8);
            self.add(leader.method, transforms, points.max(PILOT_POINTS))?;
            for index in [index, assessments.len()] {
                self.estimators[index].trained_at = done;
            }
            Ok(())
        } else if self.untried.is_empty() && done > 16.0 * self.searched_at && has_hint {
            self.search_for_modes()
        } else {
            self.estimators[index].grow(problem, !assessment.is_screened())
        }
    }

    /// Roughly the work of trying a method.
    fn price(&self, candidate: &Candidate) -> f64 {
        let dimension = self.problem.dimension() as f64;
        let pilots = match candidate {
            Candidate::Mixture => 20.0 + 3.0 * dimension,
            Candidate::Product(_) => 1.0 + dimension / 4.0,
            // Crowding to the ends costs variance along every axis, so it seldom wins with many.
            Candidate::DoubleExponential => (dimension / 3.0).max(1.0).powi(2),
        };
        let point = self.problem.integrand.cost() as f64 + 120.0 * dimension;
        pilots * point * (PILOT_POINTS * WIDTH as u64) as f64
    }

    fn try_next_method(&mut self, points: u64) -> Result<(), Halt> {
        match self.untried.pop() {
            Some(Candidate::Mixture) => self.search_for_modes(),
            Some(Candidate::Product(top)) => self.fit_product(&top),
            _ => {
                let importance = Importance::double_exponential(self.problem.domain.bounds);
                self.add(Method::DoubleExponential, Estimator::transforms_of(importance), points)
            }
        }
    }

    fn search_for_modes(&mut self) -> Result<(), Halt> {
        let middle = vec![0.0; self.problem.dimension()];
        let mut hints: Vec<_> =
            self.start.iter().cloned().chain([middle]).chain(self.heaviest()).collect();
        // A bound itself is infinitely far away, so step just inside it.
        let on_bounds = hints.iter_mut().flatten().filter(|free| free.is_infinite());
        on_bounds.for_each(|free| *free = 10.0_f64.copysign(*free));

        self.untried.retain(|candidate| !matches!(candidate, Candidate::Mixture));
        let all_lost = !self.assess().iter().any(Assessment::is_efficient);
        let findings = modes::search(self.problem, hints, all_lost)?;
        let is_narrow = self.estimators[0].estimate.efficiency < BROAD;
        if self.searched_at == 0.0 && is_narrow && self.problem.dimension() > cubature::MOST_AXES {
            self.untried.extend(findings.sole_top.map(Candidate::Product));
        }
        (self.searched_at, self.must_search) =
            (self.work() + self.price(&Candidate::Mixture), false);
        if let Some(importance) = findings.importance {
            self.add(Method::Mixture, Estimator::transforms_of(importance), PILOT_POINTS)?;
            // Without a part on a singular point, errors are too skewed for an interval to hold.
            if findings.has_singular_point {
                (self.retired, self.untried) = (self.estimators.len() - 1, Vec::new());
            }
        }
        self.check_corners()
    }

    fn fit_product(&mut self, top: &[f64]) -> Result<(), Halt> {
        let mut transform = self.estimators[0].rules[0].transform.clone();
        let mut through = transform.preimage(self.problem, top);
        // Each pass zooms in, and leaves the middle of the cube at the middle of the mass.
        for bins in [256, 256, 512] {
            vegas::fit_profiles(self.problem, &mut transform, &through, bins)?;
            through.fill(0.5);
        }
        self.add(Method::Product, vec![transform], PILOT_POINTS)
    }

    fn add(&mut self, method: Method, transforms: Vec<Transform>, points: u64) -> Result<(), Halt> {
        self.estimators.push(Estimator::new(self.problem, method, transforms, points)?);
        Ok(())
    }

    fn check_corners(&self) -> Result<(), Halt> {
        let log_masses = self.estimators.iter().map(|estimator| estimator.estimate.log_mass());
        divergence::check_corners(self.problem, log_masses.fold(f64::MIN, f64::max))
    }

    /// Where each rule met its largest weight, in free coordinates, from the newest estimator on.
    fn heaviest(&self) -> Vec<Vec<f64>> {
        let rules = self.estimators.iter().rev().flat_map(|it| it.rules.iter().take(4));
        rules.filter_map(|rule| rule.heaviest(self.problem)).collect()
    }

    fn assess(&self) -> Vec<Assessment> {
        let estimates: Vec<_> = self.estimators.iter().map(|it| it.estimate).collect();
        Assessment::of_all(self.problem, &estimates)
    }

    /// The number of the estimator in service whose assessment has the least key.
    fn least(&self, assessments: &[Assessment], key: impl Fn(usize, &Assessment) -> f64) -> usize {
        let keys = (self.retired..assessments.len()).map(|at| (at, key(at, &assessments[at])));
        keys.min_by(|one, other| one.1.total_cmp(&other.1)).map_or(0, |(index, _)| index)
    }

    fn work(&self) -> f64 {
        self.estimators.iter().map(|estimator| estimator.work(self.problem)).sum()
    }

    fn milestone(&self, Assessment { estimate, se, .. }: &Assessment) -> Milestone {
        Milestone::new(self.problem.evaluations(), estimate.value, COVERAGE * se, estimate.log_unit)
    }

    fn conclude(mut self, ending: Ending) -> Integrated {
        let (assessments, problem) = (self.assess(), self.problem);
        let index = self.least(&assessments, |_, assessment| assessment.rank());
        let (method, best) = match (&ending, assessments.get(index)) {
            (Ending::Subdivided(converged), _) => {
                self.history.push(self.milestone(converged));
                (Method::Cubature, converged)
            }
            (Ending::Diverges(reason), _) => {
                let (warnings, evaluations) = (vec![reason.clone()], problem.evaluations());
                return Integrated { warnings, evaluations, ..Integrated::unknown() };
            }
            (_, Some(best)) => (self.estimators[index].method, best),
            (_, None) => return Integrated::nothing(problem.driver),
        };
        let estimate = best.estimate;
        Integrated {
            evaluations: problem.evaluations(),
            method,
            stopped: if let Ending::Stopped(stopped) = ending {
                stopped
            } else {
                Stopped::Precision
            },
            warnings: self.warning(best, &ending).into_iter().collect(),
            history: self.history,
            log_mass: estimate.log_mass(),
            ..Integrated::new(estimate.value, best.se, COVERAGE, estimate.log_unit)
        }
    }

    fn warning(&self, best: &Assessment, ending: &Ending) -> Option<Warning> {
        match ending {
            _ if best.estimate.mass == 0.0 => Some(faults::all_zero()),
            _ if best.is_unbounded() => Some(faults::unbounded()),
            _ if best.is_doubtful() => Some(faults::heavy_tails()),
            _ if best.excess <= 1.0 || !self.problem.tolerance.is_target() => None,
            Ending::Stopped(Stopped::Interrupted) => None,
            Ending::Stopped(_) => Some(faults::out_of_time(self.problem.driver.plan())),
            _ => Some(faults::beyond_doubles()),
        }
    }
}
