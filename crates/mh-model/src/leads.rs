//! Looking for modes that no climb from a random start would reach.
//!
//! A density that is concave has one mode, and nothing is spent on it. Otherwise each branch of a
//! mixture is sampled on its own, and a population is tempered from a wide cloud. Where they end
//! are *leads*, from which the sampler climbs.

use mh_continuous::{Bounds, Particles, Sampler, Scout};
use mh_core::rand::RngExt;
use mh_core::{Choices, Driver, Plan, Streams, Support, Target, parallel};
use mh_formula::Concavity;

use crate::slice::Slice;
use crate::target::Density;
use crate::variable::Variable;

/// A point, with gaps where a coordinate doesn't matter.
pub(crate) type Lead = Vec<Option<f64>>;

/// How many leads each branch gives, and how many are crossed from those.
const LEADS_PER_BRANCH: usize = 32;
const CROSSES: usize = 128;
/// The sampler climbs in up to this many coordinates.
pub(crate) const MOST_CLIMBED: usize = 200;

impl Density {
    pub(crate) fn concavity(&self) -> Concavity {
        self.domain.scope().concavity(&self.logs(), &self.tests)
    }

    /// Points that may lie on its modes. Any fault that they meet is left for the sampler to find.
    pub(crate) fn leads(&self, concavity: &Concavity, driver: &Driver) -> Vec<Lead> {
        // The sampler's own climbs begin at every scale.
        let slice = (!concavity.are_plain_scales).then(|| self.linked_to(&concavity.breakers));
        let Some(slice) = slice.flatten() else { return Vec::new() };
        let is_scouted =
            slice.dimension() <= Scout::MOST_FOR_A_GLANCE || !self.are_scales(concavity);
        let scout = || {
            let scouted = slice.scout(concavity).send(&slice, driver).map(|it| it.points);
            scouted.filter(|it| !it.is_empty()).unwrap_or_else(|| slice.opposites(driver))
        };
        let branches = slice.branches();
        let (scouted, mut leads) =
            parallel::join(|| is_scouted.then(scout), || draws_from(branches, driver));
        leads.extend(slice.crosses(&leads, driver));
        leads.extend(scouted.into_iter().flatten());
        leads.iter().map(|point| slice.in_whole(point)).collect()
    }

    /// The part of it that a chain of factors ties to some variables. The rest is independent.
    fn linked_to(&self, variables: &[usize]) -> Option<Slice> {
        variables.first()?;
        let of_tests = self.tests.iter().map(|test| self.domain.scope().variables_in(test));
        let links: Vec<Vec<usize>> =
            self.factors.iter().map(|it| it.variables().to_vec()).chain(of_tests).collect();
        let mut is_linked = vec![false; self.domain.variables.len()];
        let mut pending = variables.to_vec();
        while let Some(variable) = pending.pop() {
            if !std::mem::replace(&mut is_linked[variable], true) {
                pending.extend(links.iter().filter(|link| link.contains(&variable)).flatten());
            }
        }
        let mut is_kept = links.iter().map(|link| link.iter().any(|&it| is_linked[it]));
        let factors =
            self.factors.iter().filter(|_| is_kept.next() == Some(true)).cloned().collect();
        let tests = self.tests.iter().filter(|_| is_kept.next() == Some(true)).cloned().collect();
        let density = match is_linked.contains(&false) {
            true => Self::within(&self.domain, factors, tests).ok()?,
            false => self.clone(),
        };
        let kept = self.domain.variables.iter().zip(is_linked).filter(|(_, is_linked)| *is_linked);
        Some(Slice::new(density, kept.map(|(variable, _)| variable.clone()).collect()))
    }

    /// Particles for all of it.
    pub(crate) fn particles(&self, driver: &Driver) -> crate::error::Result<Particles<'static>> {
        let whole = Slice::new(self.clone(), self.domain.variables.clone());
        let particles = whole.scout(&self.concavity()).particles(whole.clone(), driver);
        Ok(particles
            .map_err(|it| self.real_refusal(it))?
            .landmarks(&draws_from(whole.branches(), driver)))
    }

    /// Whether only scales break its concavity, as in a regression or a hierarchy.
    fn are_scales(&self, concavity: &Concavity) -> bool {
        let is_scale = |it: &Variable| it.ranges.iter().all(|&(min, _)| min == 0.0);
        !concavity.is_periodic
            && concavity.breakers.iter().all(|&number| is_scale(&self.domain.variables[number]))
    }
}

impl Slice {
    /// It, with each branch of its mixtures in place of the whole.
    fn branches(&self) -> Vec<Self> {
        let Self { density, variables, .. } = self;
        let logs = {
            let scope = density.domain.scope();
            scope.branches(&scope.total(&density.logs(), &[]))
        };
        let densities =
            logs.into_iter().filter_map(|log| density.with_log(log, density.tests.to_vec()).ok());
        densities.map(|density| Self::new(density, variables.clone())).collect()
    }

    /// Points whose coordinates come from different branches, as the modes of a mixture that is
    /// element by element do.
    fn crosses(&self, draws: &[Vec<f64>], driver: &Driver) -> Vec<Vec<f64>> {
        let is_ordered = self.support().iter().any(|it| matches!(it, Support::Ordered(_)));
        if draws.is_empty() || self.dimension() > Scout::MOST_FOR_A_GLANCE || is_ordered {
            return Vec::new();
        }
        let mut generator = Streams::Starts.get(driver.plan().seed, 1 << 20);
        let cross =
            |_| (0..self.dimension()).map(|at| draws[generator.one_of(draws.len())][at]).collect();
        (0..CROSSES).map(cross).collect()
    }

    /// Two small random points, each the other's negative. Where a product such as a loading times a
    /// score lets signs change together, climbs from them end at mirror images.
    fn opposites(&self, driver: &Driver) -> Vec<Vec<f64>> {
        let Ok(bounds) = Bounds::of(self) else { return Vec::new() };
        let mut generator = Streams::Starts.get(driver.plan().seed, 1 << 21);
        let point =
            Vec::from_iter((0..self.dimension()).map(|_| generator.random_range(-0.5..0.5)));
        let signed = |sign: f64| bounds.point(&Vec::from_iter(point.iter().map(|it| sign * it)));
        // Without climbs, leads are the chains' starts, and those are of both signs already.
        [1.0, -1.0]
            .into_iter()
            .filter(|_| self.density.dimension() <= MOST_CLIMBED)
            .map(signed)
            .collect()
    }

    /// One whose cloud is as wide as the model's constants.
    fn scout(&self, concavity: &Concavity) -> Scout {
        let all = &self.density.domain.variables;
        let breaking = concavity.breakers.iter().flat_map(|&number| all[number].coordinates());
        let focus = breaking.filter_map(|at| self.coordinates.binary_search(&at).ok());
        let Concavity { reach, is_periodic, .. } = *concavity;
        Scout { reach, focus: Some(focus.collect()), is_periodic }
    }
}

/// A few draws from each of some `branches`.
fn draws_from(branches: Vec<Slice>, driver: &Driver) -> Vec<Vec<f64>> {
    let plan = Plan { chains: Some(LEADS_PER_BRANCH), warmup: Some(8), ..brief(driver) };
    let draws = |branch| {
        let warm = Sampler::from_target(branch).leads([]).warm_up(&Driver::start(&plan));
        warm.map_or(Vec::new(), |warm| warm.points())
    };
    parallel::map(branches, draws).concat()
}

/// The plan of a short run on the side, which takes at most a third of the time that is left.
pub(crate) fn brief(driver: &Driver) -> Plan {
    let Plan { seed, time, interrupt, .. } = driver.plan().clone();
    let time = time.map(|time| time.saturating_sub(driver.elapsed()) / 3);
    Plan { seed, time, interrupt, ess: Some(0.4 * Plan::DEFAULT_ESS), ..Plan::default() }
}
