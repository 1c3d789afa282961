//! Integrating piece by piece.
//!
//! An integrator that has found one peak or one way to fail has no sign of another. But a formula
//! that is a sum of peaks, or a union of events, says where its pieces are, and each is easy alone.

use std::cell::{LazyCell, OnceCell};

use mh_continuous::Proposal;
use mh_continuous::integrate::{DEFAULT_RTOL, Guide, Integrated};
use mh_core::population::{Path, Replicates, Smc};
use mh_core::{Driver, Plan, Stopped, Target};
use mh_formula::Expression;

use crate::error::Result;
use crate::integration::{Integration, is_all_zero};
use crate::leads::{Lead, brief};
use crate::quantities::Quantities;
use crate::tail::{Errand, RARE, Reached, Tail};
use crate::target::Density;
use crate::tolerance::Tolerance;

/// The most pieces that an integral is cut into.
const MOST_PIECES: usize = 64;
/// Up to this many variables, cubature and lattices find a small region as soon as a population.
const FEW_VARIABLES: usize = 3;
/// A lattice slows with the dimension, and a population with the square of the precision. The
/// population is the sooner once the dimension times the relative tolerance passes about this.
/// With few variables, it is the sooner at this tolerance all the same.
const LOOSE: [f64; 2] = [0.15, 0.02];
/// How many particles guide a lattice: where the event and the rest are provably of one mode, and
/// where they must show any further mode that matters.
const GUIDING: [usize; 2] = [256, 2048];
/// Two estimates disagree if they are this many standard errors apart.
const APART: f64 = 4.5;
/// The logarithm of a chance that is too small to look further for.
const LEAST_LOG_CHANCE: f64 = -200.0;

impl Integration {
    pub(crate) fn run(
        integrand: &Density,
        tolerance: Tolerance,
        plan: &Plan,
    ) -> Result<Integrated> {
        let default = (tolerance.atol.is_none() && plan.time.is_none()).then_some(DEFAULT_RTOL);
        let tolerance = Tolerance { rtol: tolerance.rtol.or(default), ..tolerance };
        let integration = Self::start(plan);
        let mut result = integration.of_sum(integrand, tolerance, 1)?;
        // Only the whole is held to the target, and by the caller's own limit.
        if integration.begun() > 1 {
            let before = result.warnings.len();
            result.warnings.retain(|warning| warning.code() != "time-limit");
            let stopped = integration.driver.stopped();
            let is_late = before > result.warnings.len() || stopped == Some(Stopped::Time);
            if is_late && !tolerance.is_met(&result) {
                result.stopped = Stopped::Time;
                result.warnings.push(plan.missed_target());
            }
        }
        Ok(result)
    }

    /// `sharing` is how many pieces, this one among them, the time that is left must serve.
    fn of_sum(&self, whole: &Density, tolerance: Tolerance, sharing: usize) -> Result<Integrated> {
        let terms = if self.begun() + sharing < MOST_PIECES { whole.terms()? } else { Vec::new() };
        if terms.is_empty() {
            return self.of_union(whole, tolerance, sharing);
        }
        let sum = self.add_up(&terms, tolerance, sharing, |term, tolerance, sharing| {
            self.of_sum(term, tolerance, sharing)
        });
        // Terms may be undefined or diverge where their sum doesn't, or cancel each other's digits.
        match sum {
            Ok(sum)
                if !sum.diverges()
                    && (!sum.trusted()
                        || tolerance.is_met(&sum)
                        || self.driver.stopped().is_some()) =>
            {
                Ok(sum)
            }
            Ok(sum) if !sum.diverges() => {
                let together = self.of_union(whole, tolerance, sharing)?;
                Ok(if together.trusted() && agree(&together, &sum) { together } else { sum })
            }
            _ => self.of_union(whole, tolerance, sharing),
        }
    }

    fn of_union(
        &self,
        whole: &Density,
        tolerance: Tolerance,
        sharing: usize,
    ) -> Result<Integrated> {
        let (base, tests) = whole.base_and_events();
        if tests.is_empty() {
            return self.by_lattice(whole, &whole.domain.start(), tolerance, sharing);
        }
        let mut ways = whole.domain.scope().ways_to_all(&tests);
        if ways.len() > MOST_PIECES {
            ways = vec![whole.domain.scope().join(&ways)?];
        }
        let may_be_rare = whole.dimension() > FEW_VARIABLES && self.driver.plan().steps.is_none();
        let base = LazyCell::new(|| {
            self.drawn(Density::within(&whole.domain, base, Vec::new()).ok()?, tolerance)
        });
        self.add_up(&ways, tolerance, sharing, |way, tolerance, sharing| {
            let piece = Piece { density: whole.share_of(way, &ways)?, margin: way.clone() };
            let start = whole.domain.start();
            if may_be_rare {
                // Points that are spread over the whole range soon show if the event is common.
                let even = self.lattice(&piece.density, &start, tolerance, sharing).attempt(None);
                if let Some(result) = even.map_err(|it| whole.real_refusal(it))? {
                    return Ok(result);
                }
                if let Some(base) = &*base {
                    return self.of_rare(base, &piece, tolerance, sharing);
                }
            }
            self.of_elements(None, &piece, &start, tolerance, sharing)
        })
    }

    /// An event that even points seldom meet: by a guided lattice if that covers it, or else by
    /// populations, which at a tight tolerance only start a lattice and check it.
    fn of_rare(
        &self,
        base: &Base,
        piece: &Piece,
        tolerance: Tolerance,
        sharing: usize,
    ) -> Result<Integrated> {
        let is_single = piece.margin.size() == 1;
        if is_single && let Some(result) = self.by_guide(base, piece, tolerance, sharing)? {
            return Ok(result);
        }
        let by_lattice = |start: &Lead| {
            self.of_elements(Some(base).filter(|_| !is_single), piece, start, tolerance, sharing)
        };
        let by_population = |is_check| self.by_population(base, piece, tolerance, is_check);
        let Some((check, point)) = by_population(piece.margin.size() <= MOST_PIECES)? else {
            return by_lattice(&piece.density.domain.start());
        };
        if (check.trusted() && tolerance.is_met(&check)) || self.driver.stopped().is_some() {
            return Ok(check);
        }
        let lattice = by_lattice(&point)?;
        if !check.trusted() || (lattice.trusted() && agree(&lattice, &check)) || lattice.diverges()
        {
            return Ok(lattice);
        }
        Ok(by_population(false)?.map_or(check, |(finished, _)| finished))
    }

    /// An event that any element of its margin brings about, by a lattice for each element.
    fn of_elements(
        &self,
        base: Option<&Base>,
        Piece { density: whole, margin: way }: &Piece,
        start: &Lead,
        tolerance: Tolerance,
        sharing: usize,
    ) -> Result<Integrated> {
        let element = |at: usize| {
            let scope = whole.domain.scope();
            scope.index(way, &scope.number(at as f64))
        };
        let elements: Vec<Expression> = match way.size() {
            2..=MOST_PIECES => (1..=way.size()).map(element).collect::<Result<_, _>>()?,
            _ => vec![way.clone()],
        };
        self.add_up(&elements, tolerance, sharing, |element, tolerance, sharing| {
            let piece =
                Piece { density: whole.share_of(element, &elements)?, margin: element.clone() };
            let guided = base.map(|base| self.by_guide(base, &piece, tolerance, sharing));
            if let Some(result) = guided.transpose()?.flatten() {
                return Ok(result);
            }
            let first = self.by_lattice(&piece.density, start, tolerance, sharing)?;
            match is_all_zero(&first).then(|| self.point_in(&piece.density, element)).flatten() {
                Some(point) => self.by_lattice(&piece.density, &point, tolerance, sharing),
                None => Ok(first),
            }
        })
    }

    /// By a lattice on the base, moved to where one population meets the event. There is nothing if
    /// that doesn't cover the particles.
    fn by_guide(
        &self,
        base: &Base,
        Piece { density, margin }: &Piece,
        tolerance: Tolerance,
        sharing: usize,
    ) -> Result<Option<Integrated>> {
        let is_concave = {
            let scope = density.domain.scope();
            let test = scope.call("<=", &[scope.number(0.0), margin.clone()])?;
            scope.concavity(&base.density.logs(), &[test]).breakers.is_empty()
        };
        let size = GUIDING[usize::from(!is_concave)];
        let inside = self.tail(base).enter(margin, size, LEAST_LOG_CHANCE, self.begin())?;
        let guide = Guide { inside: &inside, around: &base.draws };
        let result = self.lattice(density, &Vec::new(), tolerance, sharing).attempt(Some(guide));
        result.map_err(|it| density.real_refusal(it))
    }

    fn tail<'a>(&'a self, base: &'a Base) -> Tail<'a> {
        Tail { density: &base.density, draws: &base.draws, driver: &self.driver }
    }

    /// Draws from an integrand without its events, if it has a total then.
    fn drawn(&self, density: Density, tolerance: Tolerance) -> Option<Base> {
        const STEPS: usize = 64;
        let sampler = mh_continuous::Sampler::from_target(&density).proposal(Proposal::Auto);
        let mut chains = sampler
            .leads(density.leads(&density.concavity(), &self.driver))
            .warm_up(&Driver::start(&brief(&self.driver)))
            .ok()?;
        let step = |_| {
            chains.step();
            chains.points()
        };
        let draws: Vec<Vec<f64>> = (0..STEPS).flat_map(step).collect();
        drop(chains);
        let rtol = Some(tolerance.rtol.unwrap_or(0.0).max(0.01) / 4.0);
        draws.first()?;
        Some(Base {
            density,
            draws,
            mass: Default::default(),
            tolerance: Tolerance { rtol, atol: None },
        })
    }

    /// The integral over a rare event, and a point in it. If it `is_check`, it goes on to the
    /// tolerance only where a lattice would be slower. There is none if the event isn't rare.
    fn by_population(
        &self,
        base: &Base,
        Piece { density: piece, margin }: &Piece,
        tolerance: Tolerance,
        is_check: bool,
    ) -> Result<Option<(Integrated, Lead)>> {
        let tail = self.tail(base);
        let margins = tail.columns(margin)?;
        let hits = (0..base.draws.len()).filter(|&draw| margins.iter().any(|it| it[draw] >= 0.0));
        if hits.count() as f64 >= RARE * base.draws.len() as f64 {
            return Ok(None);
        }
        let mass = base.mass.get_or_init(|| match base.density.is_normalised() {
            true => Some(Integrated::exactly(0.0)),
            false => self.of_sum(&base.density, base.tolerance, 2).ok().filter(Integrated::trusted),
        });
        let Some(mass) = mass else { return Ok(None) };
        let observed = Quantities::single(&piece.domain, "ratio", piece.ratio_to(&base.density)?)?;
        let shortfall = |so_far: &Replicates| {
            let (own, unit) = (so_far.integral(0), (mass.log_abs_value + so_far.mass().log).exp());
            let wanted = (tolerance.rtol.unwrap_or(0.0) * own.value.abs())
                .max(tolerance.atol.unwrap_or(0.0) / unit);
            let is_loose =
                wanted / own.value.abs() >= (LOOSE[0] / piece.dimension() as f64).min(LOOSE[1]);
            if is_check && !is_loose { 0.0 } else { (own.half_width / (0.95 * wanted)).powi(2) }
        };
        let (number, least_log_chance) = (self.begin(), LEAST_LOG_CHANCE);
        let errand =
            Errand { margin, observed: &observed, least_log_chance, shortfall: &shortfall, number };
        let Reached::Event(replicates, points) = tail.reach(&errand)? else { return Ok(None) };
        let stopped = self.driver.stopped().unwrap_or(Stopped::Precision);
        let mut result = mass.times(&replicates, 0, stopped);
        let is_short = stopped == Stopped::Time && !tolerance.is_met(&result);
        result.warnings.extend(is_short.then(|| self.driver.plan().missed_target()));
        Ok(Some((result, piece.highest(points).unwrap_or_default())))
    }

    /// A point of a piece, found by following the `margin` of its event from a wide cloud.
    fn point_in(&self, piece: &Density, margin: &Expression) -> Option<Lead> {
        const STEEPNESS: f64 = 1e9;
        let (log, reach) = {
            let scope = piece.domain.scope();
            let best = scope.call("max", std::slice::from_ref(margin)).ok()?;
            let short = scope.call("min", &[best, scope.number(0.0)]).ok()?;
            let reach = scope
                .concavity(&[scope.call("abs", std::slice::from_ref(&short)).ok()?], &[])
                .reach;
            (scope.call("*", &[short, scope.number(STEEPNESS)]).ok()?, reach)
        };
        let guide = piece.with_log(log, Vec::new()).ok()?;
        let particles = mh_continuous::Particles::from_cloud(guide, reach, &self.driver).ok()?;
        let mut smc = Smc::new(&particles, Path::Tempered(1.0), &self.driver);
        (smc.size, smc.most_rounds, smc.most_evaluations) = (256, 1, 1 << 18);
        piece.highest(particles.points(&smc.pilot().ok()?.population, 64))
    }
}

/// The part of an integrand where any element of a margin is 0 or more.
struct Piece {
    density: Density,
    margin: Expression,
}

/// An integrand without its events.
struct Base {
    density: Density,
    draws: Vec<Vec<f64>>,
    /// Its integral, once that is needed, and to what tolerance.
    mass: OnceCell<Option<Integrated>>,
    tolerance: Tolerance,
}

fn agree(one: &Integrated, other: &Integrated) -> bool {
    (one.value - other.value).abs() <= APART * one.se.hypot(other.se)
}
