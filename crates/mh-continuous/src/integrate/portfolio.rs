//! The lattice estimators of one integral, and how work is shared among them.
//!
//! Work is counted in arithmetic operations and never in seconds, so that the seed decides it all.

use mh_lanes::WIDTH;

use super::assessment::{Assessment, HEAVY_TAIL, LONG_TAIL};
use super::cube::{CubeMap, Onto};
use super::estimator::Estimator;
use super::importance::Importance;
use super::outcome::Method;
use super::problem::{Halt, Problem};
use super::{cubature, divergence, guide, modes, vegas};
use crate::approx::Component;

/// An estimator begins with this many points in each lane.
const PILOT_POINTS: u64 = 128;

/// The first estimator does this much work whatever it finds, so as to meet narrow features. That
/// is for one dimension: in more, fewer such features could be met at any price.
const FIRST_WORK: f64 = 1e7;

/// An integrand whose uniform points are this efficient is about as wide as its box.
const BROAD: f64 = 0.1;

pub(super) struct Portfolio<'a> {
    problem: &'a Problem<'a>,
    estimators: Vec<Estimator>,
    /// So many of the oldest estimators are out of service.
    retired: usize,
    /// The cheapest is last.
    untried: Vec<Candidate>,
    /// Unconstrained coordinates for the search for modes to climb from.
    hints: Vec<Vec<f64>>,
    /// The work that had been done by the end of the last such search.
    searched_at: f64,
}

enum Candidate {
    Uniform {
        log_volume: f64,
    },
    DoubleExponential,
    Mixture,
    Guided(Component),
    /// From profiles through these unconstrained coordinates.
    Product(Vec<f64>),
}

impl<'a> Portfolio<'a> {
    pub(super) fn new(problem: &'a Problem<'a>, start: Option<Vec<f64>>) -> Self {
        let mut untried = vec![Candidate::Mixture, Candidate::DoubleExponential];
        untried.extend(problem.domain.log_volume().map(|it| Candidate::Uniform { log_volume: it }));
        let hints = start.into_iter().chain([vec![0.0; problem.dimension()]]).collect();
        Self { problem, estimators: Vec::new(), retired: 0, untried, hints, searched_at: 0.0 }
    }

    /// One that begins on a component which is known to cover the mass.
    pub(super) fn guided(problem: &'a Problem<'a>, component: Component) -> Self {
        let mut portfolio = Self::new(problem, Some(component.mean.as_slice().to_vec()));
        portfolio.searched_at = portfolio.price(&Candidate::Mixture);
        Self { untried: vec![Candidate::Guided(component)], ..portfolio }
    }

    /// Whether a peak could lie where the first estimator won't look: it was given a start, or the
    /// range is no box.
    pub(super) fn must_search(&self) -> bool {
        self.hints.len() > 1 || self.problem.domain.log_volume().is_none()
    }

    /// Begins or doubles the first estimator. Returns false once it has taken its due points.
    pub(super) fn look_around(&mut self) -> Result<bool, Halt> {
        let due = self.first_points();
        match self.estimators.first_mut() {
            // The pilot is small where points are dear, so that there is soon an estimate to show.
            None => self.try_next((due / 4).clamp(1, PILOT_POINTS))?,
            Some(first) if first.points() < due => first.grow(self.problem, true)?,
            Some(_) => return Ok(false),
        }
        Ok(true)
    }

    /// Adds the cheapest estimator that hasn't been tried. Returns false if there is none.
    pub(super) fn try_another(&mut self) -> Result<bool, Halt> {
        let has_another = !self.untried.is_empty();
        self.try_next(PILOT_POINTS)?;
        Ok(has_another)
    }

    /// Gives more points to the estimator that should finish soonest, unless a new one is worth
    /// its price.
    pub(super) fn advance(&mut self) -> Result<(), Halt> {
        let problem = self.problem;
        let forecast = |estimator: &Estimator, assessment: &Assessment| match estimator.can_grow() {
            true => estimator.work(problem) * assessment.remaining(),
            false => f64::MAX,
        };
        let Some((index, assessment)) = self.least(forecast) else { return Ok(()) };
        let leader = &self.estimators[index];
        let (done, to_do) = (self.work(), forecast(leader, &assessment));
        problem.driver.report("integrating", Some(done / (done + to_do)));
        // Forecasts are gloomy for a smooth integrand, so a trial must also be in proportion to
        // the work that has been done.
        let is_worth = |price: f64| to_do > 2.0 * price && done > price / 2.0;
        let interval = if assessment.is_efficient() { 16.0 } else { 3.0 };
        let needs_training = leader.estimate.mass > 0.0 && assessment.is_screened();
        // Large weights may lie on a mode that the last search had no hint of.
        let has_hint = assessment.misses_mass
            || leader.estimate.has_outlier
            || leader.estimate.tail_index > HEAVY_TAIL;

        if assessment.excess > 1.0 && self.untried.last().is_some_and(|it| is_worth(self.price(it)))
        {
            self.try_next(PILOT_POINTS)
        } else if needs_training
            && done > interval * leader.trained_at
            && is_worth(leader.training_price(problem))
        {
            let trained = self.estimators[index].trained(problem, PILOT_POINTS, done)?;
            self.estimators.push(trained);
            Ok(())
        } else if has_hint && self.untried.is_empty() && done > 16.0 * self.searched_at {
            self.search_for_modes(None)
        } else {
            self.estimators[index].grow(problem, !assessment.is_screened())
        }
    }

    /// Adds a mixture on the modes, climbing also from the heaviest points and from `hint`.
    pub(super) fn search_for_modes(&mut self, hint: Option<Vec<f64>>) -> Result<(), Halt> {
        self.hints.extend(hint);
        self.untried.retain(|candidate| !matches!(candidate, Candidate::Mixture));
        let all_lost = !self.assess().iter().any(Assessment::is_efficient);
        let hints = [self.hints.clone(), self.heaviest()].concat();
        let findings = modes::search(self.problem, hints, all_lost)?;

        let is_narrow = self.first().estimate.efficiency < BROAD;
        if !self.has_searched() && is_narrow && self.problem.dimension() > cubature::MOST_AXES {
            self.untried.extend(findings.sole_top.map(Candidate::Product));
        }
        self.searched_at = self.work() + self.price(&Candidate::Mixture);
        if let Some(importance) = findings.importance {
            self.add(Method::Mixture, CubeMap::of_parts(importance), PILOT_POINTS)?;
            // Without a part on a singular point, errors are too skewed for an interval to hold.
            if findings.has_singular_point {
                (self.retired, self.untried) = (self.estimators.len() - 1, Vec::new());
            }
        }
        self.check_corners()
    }

    /// Whether long tails of weights lead to a singularity. Fails if the integral diverges there.
    pub(super) fn is_singular(&self) -> Result<bool, Halt> {
        if self.estimators.iter().all(|it| it.estimate.tail_index <= LONG_TAIL) {
            return Ok(false);
        }
        let found = divergence::singularities(self.problem, &self.heaviest())?;
        self.check_corners()?;
        Ok(!found.is_empty())
    }

    /// Whether another estimator hints at more mass than `best` has, since the last search.
    pub(super) fn may_have_more_than(&self, best: &Assessment) -> bool {
        let has_more = |other: &Assessment| {
            other.estimate.mass - 2.0 * other.estimate.mass_se > best.estimate.mass + 4.0 * best.se
        };
        self.problem.dimension() <= cubature::MOST_AXES
            && self.work() > 2.0 * self.searched_at
            && self.assess().iter().any(has_more)
    }

    /// The estimator whose estimate would be reported now.
    pub(super) fn best(&self) -> Option<(&Estimator, Assessment)> {
        let (index, assessment) = self.least(|_, assessment| assessment.rank())?;
        Some((&self.estimators[index], assessment))
    }

    /// The uniform estimator or, if the range is no box, the double exponential one.
    pub(super) fn first(&self) -> &Estimator {
        &self.estimators[0]
    }

    /// Whether the range is a box that the integrand fills, with no sign of anything narrow.
    pub(super) fn is_broad_box(&self) -> bool {
        let Estimator { method, estimate, .. } = self.first();
        *method == Method::Uniform && estimate.efficiency > BROAD && !estimate.has_outlier
    }

    pub(super) fn is_screened(&self) -> bool {
        self.assess().iter().any(Assessment::is_screened)
    }

    pub(super) fn has_searched(&self) -> bool {
        self.searched_at > 0.0
    }

    pub(super) fn work(&self) -> f64 {
        self.estimators.iter().map(|estimator| estimator.work(self.problem)).sum()
    }

    /// How many points the first estimator takes in each lane, whatever it finds.
    fn first_points(&self) -> u64 {
        let dimension = self.problem.dimension();
        let cost = (self.problem.cost() + 40 + 10 * dimension) * dimension * WIDTH;
        let points = ((FIRST_WORK / cost as f64) as u64).max(PILOT_POINTS / 2);
        points.min(self.problem.steps.unwrap_or(u64::MAX))
    }

    /// Roughly the work of trying a candidate.
    fn price(&self, candidate: &Candidate) -> f64 {
        let dimension = self.problem.dimension() as f64;
        let pilots = match candidate {
            Candidate::Uniform { .. } | Candidate::Guided(_) => 1.0,
            Candidate::Mixture => 20.0 + 3.0 * dimension,
            Candidate::Product(_) => 1.0 + dimension / 4.0,
            // Crowding to the ends costs variance along every axis, so it seldom wins with many.
            Candidate::DoubleExponential => (dimension / 3.0).max(1.0).powi(2),
        };
        let point = self.problem.cost() as f64 + 120.0 * dimension;
        pilots * point * (PILOT_POINTS * WIDTH as u64) as f64
    }

    fn try_next(&mut self, points: u64) -> Result<(), Halt> {
        match self.untried.pop() {
            Some(Candidate::Uniform { log_volume }) => {
                self.add(Method::Uniform, vec![CubeMap::new(Onto::Affine { log_volume })], points)
            }
            Some(Candidate::DoubleExponential) => {
                let importance = Importance::double_exponential(self.problem.domain.bounds);
                self.add(Method::DoubleExponential, CubeMap::of_parts(importance), points)
            }
            Some(Candidate::Mixture) => self.search_for_modes(None),
            Some(Candidate::Guided(component)) => {
                let importance =
                    Importance::new(self.problem, &[component], guide::TAIL_SHARE, &[])?;
                self.add(Method::Mixture, CubeMap::of_parts(importance), points)
            }
            Some(Candidate::Product(top)) => self.fit_product(&top),
            None => Ok(()),
        }
    }

    fn fit_product(&mut self, top: &[f64]) -> Result<(), Halt> {
        let mut map = self.first().rules[0].map.clone();
        let mut through = map.preimage(self.problem, top);
        // Each pass zooms in, and leaves the middle of the cube at the middle of the mass.
        for bins in [256, 256, 512] {
            vegas::fit_profiles(self.problem, &mut map, &through, bins)?;
            through.fill(0.5);
        }
        self.add(Method::Product, vec![map], PILOT_POINTS)
    }

    fn add(&mut self, method: Method, maps: Vec<CubeMap>, points: u64) -> Result<(), Halt> {
        self.estimators.push(Estimator::new(self.problem, method, maps, points)?);
        Ok(())
    }

    fn check_corners(&self) -> Result<(), Halt> {
        let log_masses = self.estimators.iter().map(|estimator| estimator.estimate.log_mass());
        divergence::check_corners(self.problem, log_masses.fold(f64::MIN, f64::max))
    }

    /// Where each rule met its largest weight, in unconstrained coordinates, from the newest
    /// estimator on.
    fn heaviest(&self) -> Vec<Vec<f64>> {
        let rules = self.estimators.iter().rev().flat_map(|it| it.rules.iter().take(4));
        rules.filter_map(|rule| rule.heaviest(self.problem)).collect()
    }

    /// Judges the estimators that are in service.
    fn assess(&self) -> Vec<Assessment> {
        let estimates: Vec<_> =
            self.estimators[self.retired..].iter().map(|it| it.estimate).collect();
        Assessment::of_all(self.problem, &estimates)
    }

    /// The number and assessment of the estimator in service that has the least key.
    fn least(&self, key: impl Fn(&Estimator, &Assessment) -> f64) -> Option<(usize, Assessment)> {
        let key = |(index, assessment): &(usize, _)| key(&self.estimators[*index], assessment);
        (self.retired..).zip(self.assess()).min_by(|one, other| key(one).total_cmp(&key(other)))
    }
}
