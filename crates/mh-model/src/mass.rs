//! The whole of a density, by populations that are tempered from a wide cloud.

use mh_continuous::integrate::Integrated;
use mh_core::population::{Halt, Moves, Path, Replicates, Smc};
use mh_core::{Driver, Observe, Plan, Stopped};

use crate::error::{Error, ErrorKind, Result};
use crate::quantities::Quantities;
use crate::target::Density;

impl Density {
    /// Its integral or its sum, with its sign, until the half-width is the share `rtol` of that.
    pub(crate) fn mass(&self, rtol: f64, plan: &Plan) -> Result<Integrated> {
        let driver = Driver::start(plan);
        let sign = Quantities::single(&self.domain, "sign", self.sign())?;
        if self.domain.is_real() {
            let particles = self.particles(&driver)?;
            return mass(&particles, &particles.observing(sign), rtol, &driver);
        }
        let particles =
            mh_combinatorial::Particles::from_cloud(self, &driver).map_err(Error::invalid)?;
        mass(&particles, &sign, rtol, &driver)
    }
}

fn mass(moves: &impl Moves, sign: &dyn Observe, rtol: f64, driver: &Driver) -> Result<Integrated> {
    let smc = Smc::new(moves, Path::Tempered(1.0), driver);
    let shortfall = |so_far: &Replicates| {
        let own = so_far.integral(0);
        // A value that can't be told from zero is held to a share of the mass, which is the unit.
        let size = if own.value.abs() > own.half_width { own.value.abs() } else { 1.0 };
        (own.half_width / (rtol * size)).powi(2)
    };
    let replicates =
        match smc.pilot().and_then(|it| smc.measure_steadily(it, Some(sign), shortfall)) {
            Ok(Some(replicates)) => replicates,
            Ok(None) => {
                let cause = "no population found its way to where the density is positive";
                return Err(Error::new(ErrorKind::NoAnswer, cause));
            }
            Err(Halt::Stopped(_)) => return Err(Error::stopped()),
            Err(Halt::Target(failure)) => return Err(Error::invalid(failure)),
        };
    let stopped = driver.stopped().unwrap_or(Stopped::Precision);
    let mut result = Integrated::exactly(0.0).times(&replicates, 0, stopped);
    let is_short = stopped == Stopped::Time && shortfall(&replicates) > 1.0;
    result.warnings.extend(is_short.then(|| driver.plan().missed_target()));
    Ok(result)
}
