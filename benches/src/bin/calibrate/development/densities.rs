//! Densities with a known mean, each hard in its own way.

use std::f64::consts::EULER_GAMMA;

use mh_continuous::{Normal, Plan, Proposal, Sampler};

use crate::case::Case;
use crate::case::Expect::{self, Calibrated, Conservative, RightOrUntrusted, Untrusted};
use crate::solve::{INF, bounds, normal, sample, with_gradient};

const BIMODAL_MEAN: f64 = 1.859_965_725_6;

/// The mean of `tau` in the eight schools, by quadrature with the other variables integrated out.
const SCHOOLS_TAU: f64 = 3.597_705;
/// The estimated effects of coaching in eight schools, and their standard errors (Rubin, 1981).
const SCHOOLS: [(f64, f64); 8] = [
    (28.0, 15.0),
    (8.0, 10.0),
    (-3.0, 16.0),
    (7.0, 11.0),
    (-1.0, 9.0),
    (1.0, 11.0),
    (18.0, 10.0),
    (12.0, 18.0),
];

pub(super) fn cases() -> Vec<Case> {
    let textbook =
        || Sampler::new(2, bimodal).proposal(Normal::new(2.0).unwrap()).start([0.0, 0.0]);
    let one_chain = Plan { chains: Some(1), ..Plan::default() };
    vec![
        case("bimodal, normal steps", Calibrated, BIMODAL_MEAN, textbook),
        planned("bimodal, normal steps, one chain", Calibrated, BIMODAL_MEAN, textbook, one_chain),
        case("bimodal", Calibrated, BIMODAL_MEAN, || Sampler::new(2, bimodal)),
        case("skewed: gamma of shape 1/2", Calibrated, 0.5, || {
            Sampler::new(1, |x| -0.5 * x[0].ln() - x[0]).bounds(bounds(&[(0.0, INF)]))
        }),
        case("bounded: beta(1, 4), mode on a bound", Calibrated, 0.2, || {
            Sampler::new(1, |x| 3.0 * (1.0 - x[0]).ln()).bounds(bounds(&[(0.0, 1.0)]))
        }),
        case(
            "bounded: falling from a lower bound",
            Calibrated,
            10.5 - 3.0 / 6_f64.exp_m1(),
            || Sampler::new(1, |x| -2.0 * x[0]).bounds(bounds(&[(10.0, 13.0)])),
        ),
        case("bounded: beta(0.1, 0.1), beyond rounding", RightOrUntrusted, 0.5, || {
            Sampler::new(1, |x| -0.9 * (x[0] * (1.0 - x[0])).ln()).bounds(bounds(&[(0.0, 1.0)]))
        }),
        case("ordered: least of five uniforms", Calibrated, 1.0 / 6.0, || {
            Sampler::new(5, |_| 0.0).bounds(bounds(&[(0.0, 1.0); 5]).ordered(0..5).unwrap())
        }),
        case("cut off: normal beyond 3", Calibrated, 3.283_098_654_9, || {
            Sampler::new(1, |x| if x[0] > 3.0 { normal(x[0], 0.0, 1.0) } else { -INF })
        }),
        case("flat: uniform on a triangle", Calibrated, 1.0 / 3.0, || {
            Sampler::new(
                2,
                |x| if x[0] > 0.0 && x[1] > 0.0 && x[0] + x[1] < 1.0 { 0.0 } else { -INF },
            )
        }),
        case("curved: a parabolic ridge", Calibrated, 1.0, || {
            Sampler::new(2, |x| normal(x[1], 0.0, 1.0) + normal(x[0], x[1] * x[1], 0.5))
        }),
        case("curved: Rosenbrock's valley", Calibrated, 2.0, || {
            Sampler::new(2, |x| normal(x[1], 1.0, 1.0) + normal(x[0], x[1] * x[1], 0.1))
        }),
        case("heavy-tailed: Student's t with 5", Calibrated, 0.0, || {
            Sampler::new(1, |x| -3.0 * (x[0] * x[0] / 5.0).ln_1p())
        }),
        case("heavy-tailed: one skewed among 11 normal", Calibrated, EULER_GAMMA, || {
            with_gradient::<12>(|x, gradient| {
                gradient.iter_mut().zip(x).for_each(|(slope, x)| *slope = -x);
                gradient[0] = (-x[0]).exp() - 1.0;
                x[1..].iter().map(|&x| normal(x, 0.0, 1.0)).sum::<f64>() - x[0] - (-x[0]).exp()
            })
        }),
        case("two modes, 20 apart", Calibrated, 14.0, || {
            Sampler::new(1, |x| {
                (0.3 * normal(x[0], 0.0, 1.0).exp() + 0.7 * normal(x[0], 20.0, 1.0).exp()).ln()
            })
        }),
        case("many modes: a lattice in the plane", Calibrated, 1.0, || {
            // The ripples are too fine to move the mean by as much as 1e-6.
            Sampler::new(2, |x| {
                x.iter().map(|&x| normal(x, 1.0, 2.0) + 6.0 * (3.0 * x).cos()).sum()
            })
        }),
        case("badly scaled: sd 1e-3 beside 1e4", Calibrated, 1e6, || {
            Sampler::new(2, |x| normal(x[0], 1e6, 1e-3) + normal(x[1], 0.0, 1e4))
        }),
        case("correlated: 10 in a chain, Hamiltonian", Calibrated, 0.0, || {
            let chain = with_gradient::<10>(|x, gradient| {
                let mut total = normal(x[0], 0.0, 1.0);
                gradient[0] = -x[0];
                for index in 1..x.len() {
                    let shock = (x[index] - 0.9 * x[index - 1]) / 0.4;
                    total += normal(shock, 0.0, 1.0);
                    gradient[index] = -shock / 0.4;
                    gradient[index - 1] -= 0.9 * gradient[index];
                }
                total
            });
            chain.proposal(Proposal::Hamiltonian)
        }),
        case("hierarchical: eight schools", Calibrated, SCHOOLS_TAU, schools),
        case("hierarchical: eight schools, centred", Calibrated, SCHOOLS_TAU, centred_schools),
        case("rare event: normal beyond 3.3", Conservative, 4.834_241_423_8e-4, || {
            Sampler::new(1, |x| normal(x[0], 0.0, 1.0))
                .estimate("x", |x| x[0])
                .event("rare", |x| x[0] > 3.3)
        }),
        case("funnel: Neal's, in 2 dimensions", RightOrUntrusted, 0.0, funnel::<2>),
        case("funnel: Neal's, in 10 dimensions", Calibrated, 0.0, funnel::<10>),
        case("no mean: Cauchy", Untrusted, 0.0, || Sampler::new(1, |x| -(x[0] * x[0]).ln_1p())),
    ]
}

type Problem = fn() -> Sampler<'static>;

fn case(name: &str, expect: Expect, truth: f64, problem: Problem) -> Case {
    planned(name, expect, truth, problem, Plan::default())
}

fn planned(name: &str, expect: Expect, truth: f64, problem: Problem, plan: Plan) -> Case {
    Case::new(name, expect, move |seed| sample(problem(), Plan { seed, ..plan.clone() }, truth))
}

fn bimodal(point: &[f64]) -> f64 {
    let (x, y) = (point[0], point[1]);
    -(x * x * y * y + x * x + y * y - 8.0 * x - 8.0 * y) / 2.0
}

/// The first coordinate is normal with sd 3, and is the log of the others' variance.
fn funnel<const SIZE: usize>() -> Sampler<'static> {
    with_gradient::<SIZE>(|x, gradient| {
        let (precision, others) = ((-x[0]).exp(), &x[1..]);
        let half_squares = 0.5 * precision * others.iter().map(|x| x * x).sum::<f64>();
        gradient[0] = -x[0] / 9.0 + half_squares - 0.5 * others.len() as f64;
        gradient[1..].iter_mut().zip(others).for_each(|(slope, x)| *slope = -precision * x);
        normal(x[0], 0.0, 3.0) - half_squares - 0.5 * others.len() as f64 * x[0]
    })
}

/// The coordinates are `tau`, `mu`, then each school's effect in units of `tau` from `mu`.
fn schools() -> Sampler<'static> {
    schools_model(|x, gradient| {
        let (tau, mu, mut total) = (x[0], x[1], schools_prior(x, gradient));
        for (index, (effect, sd)) in (2..).zip(SCHOOLS) {
            let (z, theta) = (x[index], mu + tau * x[index]);
            let pull = (effect - theta) / (sd * sd);
            total += normal(z, 0.0, 1.0) + normal(effect, theta, sd);
            gradient[0] += pull * z;
            gradient[1] += pull;
            gradient[index] = pull * tau - z;
        }
        total
    })
}

/// The same with the effects themselves as coordinates, which makes a funnel.
fn centred_schools() -> Sampler<'static> {
    schools_model(|x, gradient| {
        let (tau, mu, mut total) = (x[0], x[1], schools_prior(x, gradient));
        for (index, (effect, sd)) in (2..).zip(SCHOOLS) {
            let z = (x[index] - mu) / tau;
            total += normal(z, 0.0, 1.0) + normal(effect, x[index], sd);
            gradient[0] += (z * z - 1.0) / tau;
            gradient[1] += z / tau;
            gradient[index] = (effect - x[index]) / (sd * sd) - z / tau;
        }
        total - SCHOOLS.len() as f64 * tau.ln()
    })
}

fn schools_model(density: fn(&[f64], &mut [f64]) -> f64) -> Sampler<'static> {
    let mut ranges = [(-INF, INF); 10];
    ranges[0].0 = 0.0;
    with_gradient::<10>(density).bounds(bounds(&ranges))
}

/// A half-Cauchy prior on `tau` and a normal one on `mu`, with their gradient.
fn schools_prior(x: &[f64], gradient: &mut [f64]) -> f64 {
    let (tau, mu) = (x[0], x[1]);
    (gradient[0], gradient[1]) = (-2.0 * tau / (25.0 + tau * tau), -mu / 25.0);
    normal(mu, 0.0, 5.0) - (tau * tau / 25.0).ln_1p()
}
