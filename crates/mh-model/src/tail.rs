//! Taking populations from draws of a density out to a rare event.

use mh_continuous::Particles;
use mh_core::population::{Halt, Moves, Path, Replicates, Smc};
use mh_core::{Driver, Observe, quantile};
use mh_formula::{Expression, WIDTH};

use crate::error::{Error, Result};
use crate::quantities::{Quantities, columns};
use crate::target::Density;

/// An event that fewer than this share of the draws are in is rare: at the default precision it has
/// under 50 effective hits, which is too few for an error bar.
pub(crate) const RARE: f64 = 0.005;
/// Each level leaves about 80 of this many particles, and populations grow if that is too few.
const SIZE: usize = 256;
/// The most sweeps of discrete states at one level. Real particles choose their own number of steps.
const MOST_SWEEPS: usize = 4;

/// A density, and draws from it.
pub(crate) struct Tail<'a> {
    pub(crate) density: &'a Density,
    pub(crate) draws: &'a [Vec<f64>],
    pub(crate) driver: &'a Driver,
}

/// What to do on reaching an event.
pub(crate) struct Errand<'a> {
    /// The event happens where any element of this is 0 or more.
    pub(crate) margin: &'a Expression,
    /// What is averaged there. It must be 0 wherever the event doesn't happen.
    pub(crate) observed: &'a Quantities,
    /// A chance with a logarithm below this counts for nothing.
    pub(crate) least_log_chance: f64,
    /// How many times more populations are needed.
    pub(crate) shortfall: &'a dyn Fn(&Replicates) -> f64,
    /// A number for its random streams that no other errand of the run has.
    pub(crate) number: usize,
}

/// How an [`Errand`] ended.
pub(crate) enum Reached {
    /// The populations, and a few points in the event.
    Event(Replicates, Vec<Vec<f64>>),
    /// The event wasn't reached. Its chance is at most about the number with this logarithm.
    Short(f64),
}

impl Tail<'_> {
    /// The values of an expression at the draws: a column for each element.
    pub(crate) fn columns(&self, expression: &Expression) -> Result<Vec<Vec<f64>>> {
        let program = self.density.domain.compile(std::slice::from_ref(expression))?;
        Ok(columns(&program, self.draws))
    }

    pub(crate) fn reach(&self, errand: &Errand<'_>) -> Result<Reached> {
        let reached = if self.density.domain.is_real() {
            let particles = self.particles(errand.margin)?;
            let observed = particles.observing(errand.observed);
            self.send(&particles, Path::Above(0.0), &observed, errand, |it| {
                particles.points(it, WIDTH)
            })
        } else {
            let score = self.score(errand.margin)?;
            let particles =
                mh_combinatorial::Particles::from_draws(self.density, self.draws, &score);
            let particles = particles.map_err(Error::invalid)?;
            self.send(&particles, Path::Tempered(f64::INFINITY), errand.observed, errand, |it| {
                it.points(WIDTH)
            })
        };
        match reached {
            Err(Halt::Stopped(_)) => Ok(Reached::Short(0.0)),
            reached => reached.map_err(Error::invalid),
        }
    }

    /// The `size` real particles of one population that has reached an event, or none if it doesn't.
    /// The other arguments are as for an [`Errand`].
    pub(crate) fn enter(
        &self,
        margin: &Expression,
        size: usize,
        least_log_chance: f64,
        number: usize,
    ) -> Result<Vec<Vec<f64>>> {
        let particles = self.particles(margin)?;
        let mut smc = self.smc(&particles, Path::Above(0.0), least_log_chance, number);
        smc.size = size;
        let pilot = smc.pilot().ok().filter(|pilot| pilot.has_arrived);
        Ok(pilot.map_or(Vec::new(), |pilot| particles.points(&pilot.population, size)))
    }

    fn particles(&self, margin: &Expression) -> Result<Particles<'_>> {
        Particles::from_draws(self.density, self.draws, self.score(margin)?, self.driver)
            .map_err(|failure| self.density.real_refusal(failure))
    }

    /// One margin from many. Each is put in units of its own spread, so that none is lost on the way
    /// for being written in larger units. For discrete states it goes no higher than 0.
    fn score(&self, margin: &Expression) -> Result<Quantities> {
        let unit = |column: &Vec<f64>| {
            let [low, high] = [0.1, 0.9].map(|share| quantile(column.iter().copied(), share));
            Some(high - low).filter(|spread| spread.is_normal()).unwrap_or(1.0)
        };
        let units = self.columns(margin)?.iter().map(unit).collect();
        let (domain, scope) = (&self.density.domain, self.density.domain.scope());
        let mut score =
            scope.call("max", &[scope.call("/", &[margin.clone(), scope.data(units)?])?])?;
        if !domain.is_real() {
            score = scope.call("min", &[score, scope.number(0.0)])?;
        }
        drop(scope);
        Quantities::single(domain, "margin", score)
    }

    fn smc<'a, M: Moves>(
        &'a self,
        moves: &'a M,
        path: Path,
        least_log_chance: f64,
        number: usize,
    ) -> Smc<'a, M> {
        let mut smc = Smc::new(moves, path, self.driver);
        smc.most_rounds = if self.density.domain.is_real() { 1 } else { MOST_SWEEPS };
        (smc.size, smc.least_log_mass, smc.stream) = (SIZE, least_log_chance, 2 + number as u16);
        smc
    }

    fn send<M: Moves>(
        &self,
        moves: &M,
        path: Path,
        observed: &dyn Observe,
        errand: &Errand<'_>,
        points: impl Fn(&mh_core::population::Population) -> Vec<Vec<f64>>,
    ) -> Result<Reached, Halt> {
        let smc = self.smc(moves, path, errand.least_log_chance, errand.number);
        let pilot = smc.pilot()?;
        let (log_mass, points) = (pilot.log_mass, points(&pilot.population));
        let replicates = smc.measure_steadily(pilot, Some(observed), errand.shortfall)?;
        Ok(replicates
            .map_or(Reached::Short(log_mass), |replicates| Reached::Event(replicates, points)))
    }
}
