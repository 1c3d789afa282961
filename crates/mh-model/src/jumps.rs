//! Moves between modes that the sampler's own fit can't give, read from the model.

use mh_continuous::{Bounds, Jumps};
use mh_core::rand::RngExt;
use mh_core::{Driver, Lanes, Streams, Target};
use mh_formula::{Concavity, WIDTH};

use crate::declaration::Kind;
use crate::leads::{Lead, MOST_CLIMBED};
use crate::target::Density;

/// Each redraw costs an evaluation at every step, so more than this would outweigh a trajectory.
const MOST_REDRAWN: usize = 8;
/// Every set of this many variables is tried for a symmetry.
const MOST_MIRRORED: usize = 10;

impl Density {
    /// Changes of sign that the model hardly notices; and, if it is too large for a fit to join its
    /// modes, redraws from the `leads` of the few coordinates that break concavity.
    pub(crate) fn jumps(&self, concavity: &Concavity, leads: &[Lead], driver: &Driver) -> Jumps {
        let coordinates = |variables: &[usize]| -> Vec<usize> {
            variables.iter().flat_map(|&it| self.domain.variables[it].coordinates()).collect()
        };
        let mirrors = self.mirrors(&concavity.breakers, driver).unwrap_or_default();
        let jumps = mirrors.iter().fold(Jumps::default(), |all, it| all.mirroring(coordinates(it)));
        let focus = coordinates(&concavity.breakers);
        match Bounds::of(self) {
            Ok(bounds) if self.dimension() > MOST_CLIMBED && focus.len() <= MOST_REDRAWN => {
                let filled = |lead: &Lead| lead.iter().map(|it| it.unwrap_or(f64::NAN)).collect();
                jumps.redrawing(&focus, &Vec::from_iter(leads.iter().map(filled)), &bounds)
            }
            _ => jumps,
        }
    }

    /// The least sets of variables whose signs can change together, as a factor's loadings and scores
    /// can, with no change in any term that joins two variables.
    fn mirrors(&self, breakers: &[usize], driver: &Driver) -> Option<Vec<Vec<usize>>> {
        let variables = &self.domain.variables;
        let joining = Vec::from_iter(self.factors.iter().filter(|it| it.variables().len() > 1));
        let is_signed = |&number: &usize| {
            variables[number].kind == Kind::Real
                && variables[number].ranges.iter().all(|&(min, max)| min == -max)
                && joining.iter().any(|factor| factor.variables().contains(&number))
        };
        breakers.iter().copied().find(is_signed)?;
        let others = (0..variables.len()).filter(|number| !breakers.contains(number));
        let candidates = breakers.iter().copied().chain(others).filter(is_signed);
        let candidates = Vec::from_iter(candidates.take(MOST_MIRRORED));

        let logs = Vec::from_iter(joining.iter().map(|factor| factor.log.clone()));
        let total = self.domain.scope().total(&logs, &[]);
        let program = self.domain.compile(&[total]).ok()?;
        let mut generator = Streams::Starts.get(driver.plan().seed, 1 << 22);
        let point =
            Vec::from_iter((0..self.dimension()).map(|_| generator.random_range(-1.0..1.0)));
        let point = Bounds::of(self).ok()?.point(&point);
        // A set is a number, with a bit for each candidate.
        let (count, mut logs) = (1_usize << candidates.len(), Vec::new());
        for first in (0..count).step_by(WIDTH) {
            let mut rows = Vec::from_iter(point.iter().map(|&value| Lanes::splat(value)));
            for (bit, &number) in candidates.iter().enumerate() {
                let signs = Lanes::from_fn(|lane| [1.0, -1.0][(first + lane) >> bit & 1]);
                rows[variables[number].coordinates()].iter_mut().for_each(|row| *row *= signs);
            }
            let mut log = [Lanes::ZERO];
            program.evaluate(&rows, &mut log);
            logs.extend(log[0].0);
        }
        let mut least: Vec<usize> = Vec::new();
        for set in (1..count).filter(|&set| (logs[set] - logs[0]).abs() < 1e-12 * logs[0].abs()) {
            if least.iter().all(|smaller| set & smaller != *smaller) {
                least.push(set);
            }
        }
        let members = |set: usize| {
            (0..candidates.len())
                .filter(|bit| set >> bit & 1 == 1)
                .map(|bit| candidates[bit])
                .collect()
        };
        Some(least.into_iter().map(members).collect())
    }
}
