//! The distributions that a conditional can have.

use std::f64::consts::PI;

use mh_lanes::{Generator, Lanes, vectorised};

use crate::rows::mask;

/// A family of distributions, with Stan's parameters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Family {
    /// Mean and standard deviation.
    Normal,
    /// Mean and standard deviation of the logarithm.
    LogNormal,
    /// Location and scale.
    Cauchy,
    /// Degrees of freedom, location and scale.
    StudentT,
    /// Rate.
    Exponential,
    /// Shape and rate.
    Gamma,
    /// Shape and scale.
    InverseGamma,
    /// The two shapes.
    Beta,
    /// The two ends.
    Uniform,
}

impl Family {
    /// Every family, with the name that Stan gives it.
    pub const NAMED: [(&'static str, Self); 9] = [
        ("normal", Self::Normal),
        ("lognormal", Self::LogNormal),
        ("cauchy", Self::Cauchy),
        ("student_t", Self::StudentT),
        ("exponential", Self::Exponential),
        ("gamma", Self::Gamma),
        ("inv_gamma", Self::InverseGamma),
        ("beta", Self::Beta),
        ("uniform", Self::Uniform),
    ];

    /// How many parameters it takes.
    pub fn parameters(self) -> usize {
        match self {
            Self::Exponential => 1,
            Self::StudentT => 3,
            _ => 2,
        }
    }

    /// A draw for each lane, given standard normal `noise`.
    pub(super) fn draw(
        self,
        parameters: &[Lanes; 3],
        noise: &Lanes,
        generator: &mut Generator,
    ) -> Lanes {
        let [first, second, third] = *parameters;
        match self {
            Self::Normal => vectorised!(|_| first + second * *noise),
            Self::LogNormal => (first + second * *noise).exp(),
            Self::Cauchy => {
                let (sine, cosine) = (generator.uniform() * PI).sin_cos();
                first + second * cosine / sine
            }
            Self::StudentT => {
                let half = first * 0.5;
                second + third * *noise * (half / gamma(&half, generator)).map(f64::sqrt)
            }
            Self::Exponential => -generator.log_uniform() / first,
            Self::Gamma => gamma(&first, generator) / second,
            Self::InverseGamma => second / gamma(&first, generator),
            Self::Beta => {
                let successes = gamma(&first, generator);
                successes / (successes + gamma(&second, generator))
            }
            Self::Uniform => first + (second - first) * generator.uniform(),
        }
    }

    /// The log density, less the terms that depend on the parameters alone.
    pub(super) fn log_kernel(self, parameters: &[Lanes; 3], value: &Lanes) -> Lanes {
        let ([first, second, third], value) = (*parameters, *value);
        let square = |lanes: Lanes| lanes * lanes;
        let within = |low: &Lanes, high: &Lanes, kernel: Lanes| {
            let inside = mask(|lane| low[lane] <= value[lane] && value[lane] <= high[lane]);
            inside.select(&kernel, &Lanes::splat(f64::NEG_INFINITY))
        };
        match self {
            Self::Normal => vectorised!(|_| square((value - first) / second) * -0.5),
            Self::LogNormal => square((value.ln() - first) / second) * -0.5 - value.ln(),
            Self::Cauchy => -square((value - first) / second).ln_1p(),
            Self::StudentT => {
                (first + 1.0) * -0.5 * (square((value - second) / third) / first).ln_1p()
            }
            Self::Exponential => within(&Lanes::ZERO, &Lanes::splat(f64::MAX), -first * value),
            Self::Gamma => (first - 1.0) * value.ln() - second * value,
            Self::InverseGamma => -(first + 1.0) * value.ln() - second / value,
            Self::Beta => (first - 1.0) * value.ln() + (second - 1.0) * (-value).ln_1p(),
            Self::Uniform => within(&first, &second, Lanes::ZERO),
        }
    }

    /// The rest of the log density, up to a constant.
    pub(super) fn log_normaliser(self, parameters: &[Lanes; 3]) -> Lanes {
        let [first, second, third] = *parameters;
        let log_gamma = |lanes: Lanes| lanes.map(libm::lgamma);
        match self {
            Self::Normal | Self::LogNormal | Self::Cauchy => -second.ln(),
            Self::StudentT => {
                log_gamma((first + 1.0) * 0.5)
                    - log_gamma(first * 0.5)
                    - first.ln() * 0.5
                    - third.ln()
            }
            Self::Exponential => first.ln(),
            Self::Gamma | Self::InverseGamma => first * second.ln() - log_gamma(first),
            Self::Beta => log_gamma(first + second) - log_gamma(first) - log_gamma(second),
            Self::Uniform => -(second - first).ln(),
        }
    }
}

/// Gamma draws of unit rate, by Marsaglia and Tsang's method; NaN where the shape isn't positive.
fn gamma(shape: &Lanes, generator: &mut Generator) -> Lanes {
    // The method needs a shape of at least 1, so a smaller one is raised and scaled back.
    let is_small = mask(|lane| shape[lane] < 1.0);
    let mode = *shape + is_small - 1.0 / 3.0;
    let spread = mode.map(|mode| 1.0 / (9.0 * mode).sqrt());
    let mut pending = mask(|lane| shape[lane] > 0.0 && shape[lane] < 1e12);
    let (mut draws, mut noise) = (Lanes::splat(f64::NAN), [Lanes::ZERO]);
    while pending.any(|pending| pending > 0.0) {
        generator.fill_normal(&mut noise);
        let cube = (spread * noise[0] + 1.0).map(|root| root * root * root);
        let log_chance = noise[0] * noise[0] * 0.5 + mode * (1.0 - cube + cube.ln());
        let threshold = generator.log_uniform();
        let taken = pending * mask(|lane| threshold[lane] < log_chance[lane]);
        draws = taken.select(&(mode * cube), &draws);
        pending -= taken;
    }
    draws * (generator.log_uniform() * is_small / *shape).exp()
}
