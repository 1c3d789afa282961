//! Random draws, one in each lane, from which the table builds every distribution's.
//!
//! Gamma draws are by Marsaglia and Tsang, "A simple method for generating gamma variables" (2000):
//! with d = shape − 1/3, a normal z and v = (1 + z / √(9d))³, the draw dv is taken with chance
//! exp(z²/2 + d(1 − v + ln v)).

use std::f64::consts::PI;

use mh_lanes::rand_core::SeedableRng;
use mh_lanes::{Generator, Lanes, Xoshiro256PlusPlus, vectorised};
use rand_distr::{Binomial, Distribution, Open01, Poisson, StandardNormal};

/// Past this shape, rounding would decide the method's test, which all but every draw would pass.
const LARGEST_SHAPE: f64 = 1e12;

pub(super) fn normal(mean: &Lanes, sd: &Lanes, generator: &mut Generator) -> Lanes {
    let noise = generator.normal();
    vectorised!(|_| *mean + *sd * noise)
}

pub(super) fn skew_normal(shape: &Lanes, generator: &mut Generator) -> Lanes {
    let (half, noise) = (generator.normal().map(f64::abs), generator.normal());
    (*shape * half + noise) / shape.map(|shape| shape.hypot(1.0))
}

/// From −π to π, by rejection from a wrapped Cauchy distribution: Best and Fisher (1979).
pub(super) fn von_mises(kappa: &Lanes, generator: &mut Generator) -> Lanes {
    // Outside these, the distribution is uniform or normal to within rounding.
    const USABLE: std::ops::Range<f64> = 1e-100..1e8;
    lane_by_lane(generator, |lane, stream| {
        let kappa = Some(kappa[lane]).filter(|kappa| *kappa >= 0.0)?.max(USABLE.start);
        if kappa > USABLE.end {
            return Some(Distribution::<f64>::sample(&StandardNormal, stream) / kappa.sqrt());
        }
        let r = (1.0 + (2.0 * kappa).hypot(1.0)) / (2.0 * kappa);
        loop {
            let [turn, chance]: [f64; 2] = [(); 2].map(|()| Open01.sample(stream));
            let angle = PI * (2.0 * turn - 1.0);
            let cosine = (1.0 + r * angle.cos()) / (r + angle.cos());
            let c = kappa * (r - cosine);
            if (c / chance).ln() + 1.0 >= c {
                return Some(cosine.min(1.0).acos().copysign(angle));
            }
        }
    })
}

pub(super) fn cauchy(generator: &mut Generator) -> Lanes {
    let (sine, cosine) = (generator.uniform() * PI).sin_cos();
    cosine / sine
}

pub(super) fn student_t(nu: &Lanes, generator: &mut Generator) -> Lanes {
    let half = *nu * 0.5;
    generator.normal() * (half / gamma(&half, generator)).map(f64::sqrt)
}

pub(super) fn logistic(generator: &mut Generator) -> Lanes {
    let uniform = generator.uniform();
    (uniform / (1.0 - uniform)).ln()
}

pub(super) fn exponential(generator: &mut Generator) -> Lanes {
    -generator.log_uniform()
}

/// Of unit rate, and NaN where the shape isn't positive.
pub(super) fn gamma(shape: &Lanes, generator: &mut Generator) -> Lanes {
    let (draws, log_factors) = raised_gamma(shape, generator);
    draws * log_factors.exp()
}

/// The same as a draw and the logarithm of a factor on it, which for a tiny shape would underflow.
fn raised_gamma(shape: &Lanes, generator: &mut Generator) -> (Lanes, Lanes) {
    // The method needs a shape of at least 1, so a smaller one is raised and scaled back.
    let is_small = shape.map(|shape| f64::from(shape < 1.0));
    let mode = *shape + is_small - 1.0 / 3.0;
    let spread = mode.map(|mode| 1.0 / (9.0 * mode).sqrt());
    let is_tested = shape.map(|shape| f64::from(shape < LARGEST_SHAPE));
    let mut pending = shape.map(|shape| f64::from(shape > 0.0));
    let mut draws = Lanes::splat(f64::NAN);
    while pending.any(|pending| pending > 0.0) {
        let noise = generator.normal();
        let cube = (spread * noise + 1.0).map(|root| root * root * root);
        let log_chance = noise * noise * 0.5 + mode * (1.0 - cube + cube.ln());
        let taken =
            pending * below(&generator.log_uniform(), &is_tested.select(&log_chance, &Lanes::ZERO));
        draws = taken.select(&(mode * cube), &draws);
        pending -= taken;
    }
    (draws, generator.log_uniform() * is_small / *shape)
}

pub(super) fn beta(a: &Lanes, b: &Lanes, generator: &mut Generator) -> Lanes {
    let [(successes, log_success), (failures, log_failure)] =
        [a, b].map(|it| raised_gamma(it, generator));
    successes / (successes + failures * (log_failure - log_success).exp())
}

pub(super) fn binomial(trials: &Lanes, chance: &Lanes, generator: &mut Generator) -> Lanes {
    lane_by_lane(generator, |lane, stream| {
        let count = Some(trials[lane] as u64).filter(|&count| count as f64 == trials[lane])?;
        Some(Binomial::new(count, chance[lane]).ok()?.sample(stream) as f64)
    })
}

pub(super) fn poisson(rate: &Lanes, generator: &mut Generator) -> Lanes {
    lane_by_lane(generator, |lane, stream| match rate[lane] {
        0.0 => Some(0.0),
        rate => Some(Poisson::new(rate).ok()?.sample(stream)),
    })
}

pub(super) fn negative_binomial(mean: &Lanes, phi: &Lanes, generator: &mut Generator) -> Lanes {
    poisson(&(gamma(phi, generator) * *mean / *phi), generator)
}

/// The stretch between `cuts` in which `latent` lies, counted from 1.
pub(super) fn category(latent: &Lanes, cuts: &[Lanes]) -> Lanes {
    cuts.iter().fold(Lanes::splat(1.0), |count, cut| count + below(cut, latent))
}

/// 1 in the lanes where `a` is less than `b`, and otherwise 0.
pub(super) fn below(a: &Lanes, b: &Lanes) -> Lanes {
    Lanes::from_fn(|lane| f64::from(a[lane] < b[lane]))
}

/// Gives each lane a generator of its own, for methods that take a varying number of words.
fn lane_by_lane(
    generator: &mut Generator,
    draw: impl Fn(usize, &mut Xoshiro256PlusPlus) -> Option<f64>,
) -> Lanes {
    let seeds = generator.words();
    Lanes::from_fn(|lane| {
        draw(lane, &mut Xoshiro256PlusPlus::seed_from_u64(seeds[lane])).unwrap_or(f64::NAN)
    })
}
