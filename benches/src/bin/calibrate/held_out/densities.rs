//! Densities with a mean in closed form. Each seed draws its own parameter `c`.

use std::f64::consts::{EULER_GAMMA, PI, SQRT_2};

use mh_continuous::{Normal, Plan, Proposal, Sampler};

use crate::case::Expect::{self, Calibrated, Conservative, RightOrUntrusted, Untrusted};
use crate::case::{Case, place, seeded};
use crate::solve::{INF, POSITIVE, UNIT, bounds, normal, sample, square, with_gradient};

/// A sampler and its true mean.
pub(super) type Problem = (Sampler<'static>, f64);

pub(super) fn case(name: &str, expect: Expect, problem: fn(f64) -> Problem) -> Case {
    planned(name, expect, None, problem)
}

fn planned(name: &str, expect: Expect, chains: Option<usize>, problem: fn(f64) -> Problem) -> Case {
    Case::new(name, expect, move |seed| {
        let (sampler, truth) = problem(place(seed));
        sample(sampler, Plan { chains, ..seeded(seed) }, truth)
    })
}

pub(super) fn cases() -> Vec<Case> {
    [modes(), edges(), shapes(), tails()].into_iter().flatten().collect()
}

fn modes() -> Vec<Case> {
    fn overlapping(c: f64) -> Problem {
        mixture(2, vec![(c, -1.0, 1.0), (1.0 - c, 1.2, 0.7)])
    }
    fn by_steps(c: f64) -> Problem {
        let (sampler, truth) = overlapping(c);
        (sampler.proposal(Normal::new(1.8).expect("a scale")).start([3.0, -2.0]), truth)
    }
    vec![
        case("two humps, normal steps", Calibrated, by_steps),
        planned("two humps, normal steps, one chain", Calibrated, Some(1), by_steps),
        planned("two humps, four chains", Calibrated, Some(4), overlapping),
        case("three modes of unlike widths", Calibrated, |c| {
            mixture(2, vec![(0.4, -16.0, 1.1), (0.6 * c, -4.0, 2.0), (0.6 - 0.6 * c, 6.0, 0.6)])
        }),
        case("two modes in 4 dimensions", Calibrated, |c| {
            mixture(4, vec![(c, -3.0, 1.0), (1.0 - c, 4.0, 1.4)])
        }),
        case("many modes: a comb of seven", Calibrated, |c| {
            let tooth = |k: i32| ((0.5 + c).powi(k), 2.0 * f64::from(k) - 5.0, 0.2);
            mixture(1, (0..7).map(tooth).collect())
        }),
    ]
}

/// Round normals on the diagonal, each given as its weight, centre and standard deviation.
fn mixture(dimension: usize, parts: Vec<(f64, f64, f64)>) -> Problem {
    let total: f64 = parts.iter().map(|part| part.0).sum();
    let truth = parts.iter().map(|(weight, centre, _)| weight * centre).sum::<f64>() / total;
    let log_density = move |x: &[f64]| {
        let logs = parts.iter().map(|&(weight, centre, sd)| {
            let distance: f64 = x.iter().map(|&x| normal(x, centre, sd)).sum();
            (weight / sd.powi(dimension as i32)).ln() + distance
        });
        logs.reduce(|a, b| a.max(b) + (-(a - b).abs()).exp().ln_1p()).expect("a part")
    };
    (Sampler::new(dimension, log_density), truth)
}

fn edges() -> Vec<Case> {
    vec![
        case("skewed: Weibull, with a pole at 0", Calibrated, |c| {
            let shape = 0.6 + 0.4 * c;
            let sampler = Sampler::new(1, move |x| (shape - 1.0) * x[0].ln() - x[0].powf(shape));
            (sampler.bounds(bounds(&[POSITIVE])), libm::tgamma(1.0 + 1.0 / shape))
        }),
        case("skewed: inverse Gaussian", Calibrated, |c| {
            let sampler = Sampler::new(1, move |x| {
                -1.5 * x[0].ln() - (x[0] / c - 1.0).powi(2) / (2.0 * x[0])
            });
            (sampler.bounds(bounds(&[POSITIVE])), c)
        }),
        case("bounded: rising to an upper bound", Calibrated, |c| {
            let moment =
                |power: f64| (7_f64.powf(power + 1.0) - 3_f64.powf(power + 1.0)) / (power + 1.0);
            let sampler = Sampler::new(1, move |x| 12.0 * c * x[0].ln());
            (sampler.bounds(bounds(&[(3.0, 7.0)])), moment(12.0 * c + 1.0) / moment(12.0 * c))
        }),
        case("bounded: a pole at 1, beyond rounding", RightOrUntrusted, |c| {
            let sampler = Sampler::new(1, move |x| (0.25 * c - 1.0) * (1.0 - x[0]).ln());
            (sampler.bounds(bounds(&[UNIT])), 1.0 / (1.0 + 0.25 * c))
        }),
        case("ordered: greatest of four exponentials", Calibrated, |c| {
            let ordered = bounds(&[POSITIVE; 4]).ordered(0..4).expect("four coordinates");
            let sampler = Sampler::new(4, move |x| -c * x.iter().sum::<f64>()).bounds(ordered);
            (sampler.estimate("greatest", |x| x[3]), 25.0 / 12.0 / c)
        }),
        case("cut off: a normal beyond a slanting line", Calibrated, |c| {
            let edge = 3.0 * c;
            let is_beyond = move |x: &[f64]| x[0] + x[1] > SQRT_2 * edge;
            let sampler =
                Sampler::new(2, move |x| if is_beyond(x) { -square(x) / 2.0 } else { -INF });
            (sampler, normal(edge, 0.0, 1.0).exp() / PI.sqrt() / libm::erfc(edge / SQRT_2))
        }),
        case("flat: uniform on half a ball", Calibrated, |c| {
            let is_inside = move |x: &[f64]| x[0] > 0.0 && square(x) < (1.0 + c).powi(2);
            (Sampler::new(3, move |x| if is_inside(x) { 0.0 } else { -INF }), 0.375 * (1.0 + c))
        }),
    ]
}

fn shapes() -> Vec<Case> {
    vec![
        case("curved: a ring", Calibrated, |c| {
            let radius = 2.0 + 2.0 * c;
            let sampler = Sampler::new(2, move |x| normal(square(x).sqrt(), radius, 0.2));
            (sampler.estimate("x²", |x| x[0] * x[0]), (radius * radius + 3.0 * 0.04) / 2.0)
        }),
        case("curved: a sine wave", Calibrated, |c| {
            let wave =
                move |x: &[f64]| normal(x[1], c, 1.0) + normal(x[0], (2.0 * x[1]).sin(), 0.2);
            (Sampler::new(2, wave), (2.0 * c).sin() * (-2.0_f64).exp())
        }),
        case("badly scaled: a thin ridge, sd 1e-4 by 1e3", Calibrated, |c| {
            let ridge = move |x: &[f64]| {
                normal(x[0], 50.0 * c, 1e-4) + normal(x[1], -2e4 + 1e7 * (x[0] - 50.0 * c), 30.0)
            };
            (Sampler::new(2, ridge), 50.0 * c)
        }),
        case("correlated: 14 alike, Hamiltonian", Calibrated, |c| {
            // The precision is I - 0.07 J, so the sum has 50 times the variance of a contrast.
            let sampler = with_gradient::<14>(move |x, gradient| {
                let shared = 0.07 * x.iter().map(|x| x - c).sum::<f64>();
                gradient.iter_mut().zip(x).for_each(|(slope, x)| *slope = shared - (x - c));
                0.5 * gradient.iter().zip(x).map(|(slope, x)| slope * (x - c)).sum::<f64>()
            });
            (sampler.proposal(Proposal::Hamiltonian), c)
        }),
    ]
}

fn tails() -> Vec<Case> {
    vec![
        case("heavy-tailed: Student's t with 6, in 3 dimensions", Calibrated, |c| {
            let distance = move |x: &[f64]| square(&[x[0] - 4.0 * c, x[1] - x[0], 0.5 * x[2]]);
            (Sampler::new(3, move |x| -4.5 * (distance(x) / 6.0).ln_1p()), 4.0 * c)
        }),
        case("heavy-tailed: Lomax", Calibrated, |c| {
            let sampler = Sampler::new(1, move |x| -(8.0 + 2.0 * c) * x[0].ln_1p());
            (sampler.bounds(bounds(&[POSITIVE])), 1.0 / (6.0 + 2.0 * c))
        }),
        case("skewed: the logs of 9 gammas", Calibrated, |c| {
            let sampler = with_gradient::<9>(move |x, gradient| {
                gradient.iter_mut().zip(x).for_each(|(slope, x)| *slope = 2.0 - c * x.exp());
                gradient.iter().zip(x).map(|(slope, x)| 2.0 * x + slope).sum()
            });
            (sampler, 1.0 - EULER_GAMMA - c.ln())
        }),
        case("rare event: a logistic tail", Conservative, |c| {
            let sampler = Sampler::new(1, |x| -x[0].abs() - 2.0 * (-x[0].abs()).exp().ln_1p());
            let sampler = sampler.estimate("x", |x| x[0]).event("rare", move |x| x[0] > 7.0 + c);
            (sampler, 1.0 / (1.0 + (7.0 + c).exp()))
        }),
        case("no mean: Lévy", Untrusted, |c| {
            let sampler = Sampler::new(1, move |x| -1.5 * x[0].ln() - c / x[0]);
            (sampler.bounds(bounds(&[POSITIVE])), f64::NAN)
        }),
    ]
}
