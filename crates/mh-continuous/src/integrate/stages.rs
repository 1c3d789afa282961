//! The default method from start to finish: look around, search for modes, refine, and stop.

use mh_core::{Stopped, Warning};

use super::assessment::{Assessment, COVERAGE};
use super::cubature::{Cubature, MOST_AXES, Progress};
use super::outcome::{Integrated, Method, Milestone};
use super::portfolio::Portfolio;
use super::problem::{Correction, Halt, Problem, Tolerance};
use super::warning::IntegralWarning;
use super::{ends, rounding};
use crate::error::Error;
use crate::transform::Bounds;

/// Cubature may do a third as much work as the lattices, or this much if that is more.
const LEAST_CUBATURE_WORK: f64 = 8e6;

/// A lattice confirms cubature once it has this relative error, and this many points.
const CONFIRMING_ERROR: f64 = 1e-4;
const CONFIRMING_POINTS: f64 = 16_000.0;

/// After this much work for each of up to ten axes, a heavy tail is taken to be real.
const PATIENCE: f64 = 1e10;

/// After this much work, an integrand that has only been zero is given up.
const PATIENCE_WITH_ZERO: f64 = 5e8;

/// A part of a tail that rounding cuts off takes no more points than this in each lane.
const TAIL_POINTS: u64 = 1 << 15;

/// An attempt gives an estimate this many evaluations to shed its doubts.
const ATTEMPT_EVALUATIONS: u64 = 1 << 18;

/// Integrates, looking also near `start`, which is in unconstrained coordinates.
pub(super) fn integrate(problem: &Problem, start: Option<Vec<f64>>) -> Result<Integrated, Error> {
    let result = run(problem, Portfolio::new(problem, start.clone()))?;
    let is_unresolved =
        |it| matches!(it, IntegralWarning::BeyondPrecision | IntegralWarning::DoesNotFade);
    if !result.own_warnings().any(is_unresolved) {
        return Ok(result);
    }
    let within = |bounds: &Bounds, relative: Option<f64>| {
        let own = relative.map(|relative| Tolerance { relative, absolute: 0.0 });
        let tolerance = own.unwrap_or(problem.tolerance);
        let mut part = Problem::new(problem.integrand, bounds, tolerance, problem.driver);
        part.steps = relative.map(|_| TAIL_POINTS).or(part.steps);
        // The range is drawn in by so little that the same coordinates lead to the same peaks.
        part.leads.clone_from(&problem.leads);
        let result = run_part(problem, &part, start.clone())?;
        let is_sound = result.value.is_finite() && (relative.is_some() || result.trusted());
        is_sound.then_some(result).ok_or(Halt::UNRESOLVED)
    };
    let is_precise = |it: &Integrated| {
        let half_width = it.high - it.value;
        let wanted = problem.tolerance.half_width(it.value, half_width, it.log_mass.exp(), 0.0);
        half_width <= wanted || !problem.tolerance.is_target()
    };
    let best = match ends::by_series(problem, within) {
        Ok(series) if is_precise(&series) => series,
        Err(Halt::Failed(error)) => return Err(error),
        _ => result,
    };
    Ok(Integrated { evaluations: problem.evaluations(), ..best })
}

/// Integrates over a `part` of the range, and counts its evaluations towards the `whole`.
fn run_part(whole: &Problem, part: &Problem, start: Option<Vec<f64>>) -> Result<Integrated, Halt> {
    let result = run(part, Portfolio::new(part, start));
    whole.count_evaluations(part.evaluations());
    match result {
        Ok(result) if !result.value.is_nan() => Ok(result),
        Err(error @ Error::Target(_)) => Err(Halt::Failed(error)),
        _ => Err(Halt::UNRESOLVED),
    }
}

pub(super) fn run<'a>(
    problem: &'a Problem<'a>,
    portfolio: Portfolio<'a>,
) -> Result<Integrated, Error> {
    let may_subdivide = problem.dimension() <= MOST_AXES && problem.steps.is_none();
    let mut stages =
        Stages { problem, portfolio, cubature: None, may_subdivide, history: Vec::new() };
    match stages.run() {
        Ok(ending) => Ok(stages.conclude(ending)),
        Err(Halt::Stopped(stopped)) => Ok(stages.conclude(Ending::Stopped(stopped))),
        Err(Halt::Diverges(reason)) => {
            let (warnings, evaluations) = (vec![reason.into()], problem.evaluations());
            Ok(Integrated {
                warnings,
                evaluations,
                stopped: Stopped::GaveUp,
                ..Integrated::unknown()
            })
        }
        Err(Halt::Failed(error)) => Err(error),
    }
}

struct Stages<'a> {
    problem: &'a Problem<'a>,
    portfolio: Portfolio<'a>,
    cubature: Option<Cubature>,
    /// Whether cubature still stands a chance.
    may_subdivide: bool,
    history: Vec<Milestone>,
}

enum Ending {
    /// The best lattice estimate stands.
    Stopped(Stopped),
    /// So it does, and more points wouldn't help.
    Exhausted,
    /// Cubature has converged to this.
    Subdivided(Assessment),
}

impl Stages<'_> {
    fn run(&mut self) -> Result<Ending, Halt> {
        let must_search = self.portfolio.must_search();
        while self.portfolio.look_around()? {
            // Cubature's own grid is fine enough to screen a box that the integrand fills.
            let may_end = !must_search && self.portfolio.is_broad_box();
            if may_end {
                self.count_what_rounding_cuts_off()?;
            }
            let best = self.record_best();
            if may_end && let Some(converged) = self.subdivide(&best)? {
                return Ok(converged);
            }
        }
        if self.is_lost() {
            return Ok(Ending::Exhausted);
        }
        while must_search && !self.portfolio.has_searched() {
            self.portfolio.try_another()?;
        }
        loop {
            let best = self.record_best();
            if self.is_lost() {
                return Ok(Ending::Exhausted);
            }
            if !best.is_efficient() && self.portfolio.try_another()? {
                continue;
            }
            if self.count_what_rounding_cuts_off()? {
                continue;
            }
            if (self.portfolio.is_broad_box() || self.portfolio.is_screened())
                && let Some(converged) = self.subdivide(&best)?
            {
                return Ok(converged);
            }
            match self.ending() {
                None => self.portfolio.advance()?,
                Some(ending) if self.passes_last_checks(&ending, &best)? => return Ok(ending),
                Some(_) => {}
            }
        }
    }

    /// Whether it is only an attempt, and has failed.
    fn is_lost(&self) -> bool {
        let is_late = self.problem.evaluations() > ATTEMPT_EVALUATIONS;
        let has_failed = |best: Assessment| !best.is_efficient() || (is_late && best.is_doubtful());
        self.problem.is_attempt && self.portfolio.best().is_some_and(|(_, best)| has_failed(best))
    }

    /// Looks at the ends of the range, as soon as there is a point to look from. Returns whether
    /// that changed the estimates.
    fn count_what_rounding_cuts_off(&self) -> Result<bool, Halt> {
        let problem = self.problem;
        let Some((best, assessment)) = self.portfolio.best() else { return Ok(false) };
        if problem.cut_off.get().is_some() {
            return Ok(false);
        }
        let Some(heavy) = best.heaviest(problem) else { return Ok(false) };
        let part = |bounds: &Bounds, inside: Vec<f64>, relative: f64| {
            let tolerance = Tolerance { relative, absolute: 0.0 };
            let mut part = Problem::new(problem.integrand, bounds, tolerance, problem.driver);
            (part.steps, part.cut_off) = (Some(TAIL_POINTS), Correction::default().into());
            let result = run_part(problem, &part, Some(inside));
            problem.poll().and(result)
        };
        let found = rounding::correction(problem, &heavy, assessment.estimate.log_mass(), part)?;
        Ok(problem.cut_off.get_or_init(|| found).error > 0.0)
    }

    /// Gives cubature its share of the work. Returns its estimate if that can be reported.
    fn subdivide(&mut self, best: &Assessment) -> Result<Option<Ending>, Halt> {
        let (problem, first, lattice) = (self.problem, self.portfolio.first(), best.estimate);
        if !self.may_subdivide || lattice.mass == 0.0 {
            return Ok(None);
        }
        let budget = (self.portfolio.work() / 3.0).max(LEAST_CUBATURE_WORK);
        let begin = || Cubature::new(problem, first.rules[0].map.clone(), lattice.log_mass());
        let progress = self.cubature.get_or_insert_with(begin).refine(problem, budget)?;
        let Progress::Converged { mut estimate, is_confirmed } = progress else {
            self.may_subdivide = matches!(progress, Progress::Unfinished);
            return Ok(None);
        };
        // A grid can pass either side of a thin slab that a lattice meets.
        let can_confirm =
            best.se <= CONFIRMING_ERROR * lattice.mass && lattice.points >= CONFIRMING_POINTS;
        if !is_confirmed && !can_confirm {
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
        if !((agrees || found_more) && is_precise) || judged.is_unbounded() {
            return Ok(None);
        }
        self.portfolio.is_singular()?;
        self.record(&judged);
        Ok(Some(Ending::Subdivided(judged)))
    }

    /// A place where cubature has met values well above any that the first lattice has.
    fn missed_peak(&self) -> Option<Vec<f64>> {
        self.cubature
            .as_ref()?
            .peak_above(self.problem, self.portfolio.first().estimate.log_unit + 0.5)
    }

    fn ending(&self) -> Option<Ending> {
        let (estimator, best) = self.portfolio.best()?;
        let steps = self.problem.steps;
        let has_budget = self.problem.driver.plan().time.is_some() || steps.is_some();
        let patience = if best.estimate.mass == 0.0 {
            PATIENCE_WITH_ZERO
        } else if best.is_doubtful() && best.is_rough() && !has_budget {
            PATIENCE * self.problem.dimension().min(10) as f64
        } else {
            f64::INFINITY
        };
        // Where points are dear, that much work may be only a few of them.
        let is_baffled = self.portfolio.work() > patience && self.problem.evaluations() > 1 << 17;
        if steps.is_some_and(|steps| estimator.points() >= steps) {
            Some(Ending::Stopped(Stopped::Steps))
        } else if best.is_finished() {
            Some(Ending::Stopped(Stopped::Precision))
        } else {
            (best.is_exhausted() || is_baffled || !estimator.can_grow())
                .then_some(Ending::Exhausted)
        }
    }

    /// Whether the lattices can end. If they have missed something, it is searched for instead.
    fn passes_last_checks(&mut self, ending: &Ending, best: &Assessment) -> Result<bool, Halt> {
        let has_bare_singularity = self.portfolio.is_singular()? && !self.portfolio.has_searched();
        let peak = self.missed_peak();
        let is_voluntary = matches!(ending, Ending::Stopped(Stopped::Precision));
        let has_doubt =
            has_bare_singularity || peak.is_some() || self.portfolio.may_have_more_than(best);
        if is_voluntary && has_doubt {
            (self.cubature, self.may_subdivide) = (None, false);
            self.portfolio.search_for_modes(peak)?;
            return Ok(false);
        }
        Ok(true)
    }

    fn record_best(&mut self) -> Assessment {
        let (_, best) = self.portfolio.best().expect("the first estimator has begun");
        self.record(&best);
        best
    }

    fn record(&mut self, Assessment { estimate, value, se, .. }: &Assessment) {
        let (evaluations, half_width) = (self.problem.evaluations(), COVERAGE * se);
        self.history.push(Milestone::new(evaluations, *value, half_width, estimate.log_unit));
    }

    fn conclude(self, ending: Ending) -> Integrated {
        let (method, best) = match (&ending, self.portfolio.best()) {
            (Ending::Subdivided(converged), _) => (Method::Cubature, *converged),
            (_, Some((estimator, best))) => (estimator.method, best),
            (_, None) => return Integrated::nothing(self.problem.driver),
        };
        let stopped = match ending {
            Ending::Stopped(stopped) => stopped,
            Ending::Subdivided(_) if best.excess <= 1.0 => Stopped::Precision,
            Ending::Subdivided(_) | Ending::Exhausted => Stopped::GaveUp,
        };
        Integrated {
            evaluations: self.problem.evaluations(),
            method,
            stopped,
            warnings: self.warning(&best, &ending).into_iter().collect(),
            history: self.history,
            log_mass: best.estimate.log_mass(),
            ..Integrated::new(best.value, best.se, COVERAGE, best.estimate.log_unit)
        }
    }

    fn warning(&self, best: &Assessment, ending: &Ending) -> Option<Warning> {
        match ending {
            _ if best.estimate.mass == 0.0 => Some(IntegralWarning::AllZero.into()),
            _ if best.is_unbounded() => Some(IntegralWarning::DoesNotFade.into()),
            _ if best.is_doubtful() => Some(IntegralWarning::HeavyTails.into()),
            _ if best.excess <= 1.0 || !self.problem.tolerance.is_target() => None,
            Ending::Stopped(Stopped::Interrupted) => None,
            Ending::Stopped(_) => Some(self.problem.driver.plan().missed_target()),
            _ => Some(IntegralWarning::BeyondPrecision.into()),
        }
    }
}
