//! Where populations of bits begin.
//!
//! No one cloud serves every target. A population's mass is unbiased, but a region that its path
//! seldom leads to is nearly always left out. So of two paths, the one that finds mass where the
//! other has none is right.

use mh_core::population::{Halt, Mass, Moves, Path, Smc};
use mh_core::{Driver, Observe, Observer, Quantity, TargetError};
use mh_lanes::Lanes;

use crate::space::Space;

/// The paths are compared in this many bands of the count of set bits.
const BANDS: usize = 8;
/// The particles of each population in the trial. All of them together show a share of 0.1%.
const PARTICLES: usize = 128;
/// A band with less than about this share of the mass can't matter, however surely it is found.
const NEGLIGIBLE: f64 = 3e-4;

/// A path whose mass has this relative error rests on about five populations. Cooling a large magnet
/// from even states does, and would go on growing them until time ran out.
const HOPELESS: f64 = 0.4;

/// A wide distribution of states. Permutations are even in both.
#[derive(Clone, Copy)]
pub(super) enum Cloud {
    /// Every state is as likely as any other. Cooling from there keeps the walls between a magnet's
    /// domains, but misses an ordered phase that appears all at once.
    EvenStates,
    /// Every count of set bits is. That begins in the ordered phases, and so misses the walls.
    EvenCounts,
}

impl Cloud {
    /// The one that finds the most that the other lacks, when `from` makes its moves.
    pub(super) fn choose<M: Moves>(
        space: &Space,
        from: impl Fn(Self) -> M,
        driver: &Driver,
    ) -> Result<Self, TargetError> {
        if space.bits().is_empty() {
            return Ok(Self::EvenStates);
        }
        let bands = Bands(space.bits().to_vec(), vec![Quantity::event("band"); BANDS]);
        let Some(states) = Survey::new(&from(Self::EvenStates), &bands, driver, u16::MAX)? else {
            return Ok(Self::EvenCounts);
        };
        let counts = Survey::new(&from(Self::EvenCounts), &bands, driver, u16::MAX - 1)?;
        // One population that does reach what the rest miss hides their fault. That is commoner
        // with walls than with a sudden phase, so a tie goes to the cloud that keeps walls.
        let is_ahead = |counts: Survey| match states.lead(&counts) {
            lead if lead < 1.0 && states.mass.relative_se > HOPELESS => true,
            lead => counts.lead(&states) > lead.max(1.0),
        };
        Ok(if counts.is_some_and(is_ahead) { Self::EvenCounts } else { Self::EvenStates })
    }

    /// The log chance of a state, for each count of set bits.
    pub(super) fn log_chances(self, space: &Space) -> Vec<f64> {
        let factors = space.permutations().iter().flat_map(|positions| 1..=positions.len());
        let log_orders: f64 = factors.map(|it| (it as f64).ln()).sum();
        let (bits, mut log_ways) = (space.bits().len(), 0.0);
        let log_states = |count: usize| match self {
            Self::EvenStates => bits as f64 * std::f64::consts::LN_2,
            Self::EvenCounts => {
                let next = log_ways + ((bits - count) as f64 / (count + 1) as f64).ln();
                std::mem::replace(&mut log_ways, next) + ((bits + 1) as f64).ln()
            }
        };
        (0..=bits).map(log_states).map(|log| -log - log_orders).collect()
    }

    /// The chance with which each bit of a draw is set, given a `uniform` number.
    pub(super) fn share(self, uniform: f64) -> f64 {
        match self {
            Self::EvenStates => 0.5,
            Self::EvenCounts => uniform,
        }
    }
}

/// The mass that one path finds, and each band's share of it with its standard error.
struct Survey {
    mass: Mass,
    bands: Vec<(f64, f64)>,
}

impl Survey {
    /// There is none if the path leads nowhere, or time runs out.
    fn new(
        moves: &impl Moves,
        bands: &Bands,
        driver: &Driver,
        stream: u16,
    ) -> Result<Option<Self>, TargetError> {
        let mut smc = Smc::new(moves, Path::Tempered(1.0), driver);
        (smc.size, smc.most_rounds, smc.stream) = (PARTICLES, 2, stream);
        let measured = smc.pilot().and_then(|pilot| {
            pilot.has_arrived.then(|| smc.measure(&pilot, Some(bands), |_| 0.0)).transpose()
        });
        let found = match measured {
            Ok(Some(found)) if found.mass().log.is_finite() => found,
            Ok(_) | Err(Halt::Stopped(_)) => return Ok(None),
            Err(Halt::Target(failure)) => return Err(failure),
        };
        let bands = (0..BANDS).map(|band| found.integral(band)).map(|it| (it.value, it.se));
        Ok(Some(Self { mass: found.mass(), bands: bands.collect() }))
    }

    /// The most times over that it surely exceeds the `other` in any band.
    fn lead(&self, other: &Self) -> f64 {
        let unit = self.mass.log.max(other.mass.log);
        let [own, theirs] = [self, other].map(|it| (it.mass.log - unit).exp());
        let of_band = |(one, two): (&(f64, f64), &(f64, f64))| {
            own * (one.0 - 2.0 * one.1) / (theirs * (two.0 + 2.0 * two.1) + NEGLIGIBLE)
        };
        self.bands.iter().zip(&other.bands).map(of_band).fold(0.0, f64::max)
    }
}

/// Whether the count of these bits that are set lies in each band.
struct Bands(Vec<usize>, Vec<Quantity>);

impl Observe for Bands {
    fn quantities(&self) -> &[Quantity] {
        &self.1
    }

    fn observer<'a>(&self) -> Observer<'a> {
        let bits = self.0.clone();
        Box::new(move |states, rows| {
            let counts = bits.iter().fold(Lanes::ZERO, |sum, &bit| sum + states.rows()[bit]);
            for (band, row) in rows.iter_mut().enumerate() {
                *row = counts.map(|it| f64::from(it as usize * BANDS / (bits.len() + 1) == band));
            }
        })
    }
}
