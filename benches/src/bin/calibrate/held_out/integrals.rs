//! Integrals with values in closed form, and some with none.

use std::f64::consts::{E, PI, TAU};

use mh_core::rand::RngExt;

use crate::case::{Case, Expect, parameters};
use crate::solve::{
    ByChains, CENTRED, Function, INF, LINE, POSITIVE, Placed, Ranges, UNIT, awkward, divergent,
    integrate, square,
};

pub(super) fn cases() -> Vec<Case> {
    let families = FAMILIES.iter().flat_map(|family| [1, 3, 6, 14].map(|size| family.case(size)));
    families
        .chain(by_chains())
        .chain(AWKWARD.map(awkward))
        .chain(DIVERGENT.map(divergent))
        .collect()
}

/// Integrands in any dimension, with a parameter `a` for each coordinate, between 0.2 and 1.
struct Family {
    name: &'static str,
    range: (f64, f64),
    at: fn(&[f64], &[f64]) -> f64,
    integral: fn(&[f64]) -> f64,
}

impl Family {
    /// Each seed draws new parameters.
    fn case(&'static self, dimension: usize) -> Case {
        let name = format!("integral: {}, {dimension}-d", self.name);
        Case::new(name, Expect::Conservative, move |seed| {
            let mut generator = parameters(seed);
            let a: Vec<f64> = (0..dimension).map(|_| generator.random_range(0.2..1.0)).collect();
            integrate(&vec![self.range; dimension], |x| (self.at)(x, &a), seed, (self.integral)(&a))
        })
    }
}

const FAMILIES: [Family; 6] = [
    Family {
        name: "kinked product",
        range: UNIT,
        at: |x, a| pairs(x, a).map(|(x, a)| 1.0 + (x - a).abs()).product(),
        integral: |a| a.iter().map(|a| 1.5 - a + a * a).product(),
    },
    Family {
        name: "product of roots",
        range: UNIT,
        at: |x, a| (0.5 * pairs(x, a).map(|(x, a)| a * x.ln()).sum::<f64>()).exp(),
        integral: |a| a.iter().map(|a| 1.0 / (1.0 + 0.5 * a)).product(),
    },
    Family {
        name: "fourth power of a sum",
        range: CENTRED,
        at: |x, a| dot(x, a).powi(4),
        integral: |a| {
            let fourths: f64 = a.iter().map(|a| a.powi(4)).sum();
            2.0_f64.powi(a.len() as i32) * (square(a).powi(2) / 3.0 - 2.0 * fourths / 15.0)
        },
    },
    Family {
        name: "power of the least",
        range: UNIT,
        at: |x, a| (1.0 - x.iter().copied().fold(1.0, f64::min)).powf(6.0 * a[0]),
        integral: |a| a.len() as f64 / (a.len() as f64 + 6.0 * a[0]),
    },
    Family {
        name: "slanting step",
        range: CENTRED,
        // The half-space has half of anything even, and the step's own height is even.
        at: |x, a| if dot(x, a) > 0.0 { 1.0 + square(x) } else { 0.0 },
        integral: |a| 2.0_f64.powi(a.len() as i32 - 1) * (1.0 + a.len() as f64 / 3.0),
    },
    Family {
        name: "wave under a normal",
        range: LINE,
        at: |x, a| (0.6 + dot(x, a) / (a.len() as f64).sqrt()).sin() * (-square(x)).exp(),
        integral: |a| {
            let size = a.len() as f64;
            0.6_f64.sin() * (TAU / 2.0).powf(size / 2.0) * (-0.25 * square(a) / size).exp()
        },
    },
];

fn pairs(x: &[f64], a: &[f64]) -> impl Iterator<Item = (f64, f64)> {
    x.iter().copied().zip(a.iter().copied())
}

fn dot(x: &[f64], a: &[f64]) -> f64 {
    pairs(x, a).map(|(x, a)| x * a).sum()
}

fn by_chains() -> [Case; 5] {
    let known = ByChains {
        dimension: 2,
        integrand: |x| (1.0 + x[0] * x[1]) * (x[0] - x[1]).exp(),
        truth: (E - 1.0).powi(2) / E + 1.0 - 2.0 / E,
        density: |x| (x[0] - x[1]).exp(),
        normaliser: Some((E - 1.0).powi(2) / E),
        step: None,
    };
    let unknown = ByChains { normaliser: None, ..known };
    let signed = ByChains {
        integrand: |x| (x[0] + x[1] - 0.5) * x[0].exp(),
        truth: 1.0,
        density: |x| x[0] + x[1] - 0.5,
        ..unknown
    };
    [
        ByChains { step: Some(0.4), ..known }.case("box steps"),
        known.case("uniform proposals"),
        unknown.case("normaliser from proposals"),
        ByChains { step: Some(0.4), ..unknown }.case("normaliser apart"),
        signed.case("signed density"),
    ]
}

const AWKWARD: [Placed; 12] = [
    (
        "logarithm at an end",
        &[UNIT],
        |x, c| -x[0].ln() * x[0].powf(-0.5 * c),
        |c| (1.0 - 0.5 * c).powi(-2),
    ),
    (
        "logarithm inside",
        &[UNIT],
        |x, c| (x[0] - c).abs().ln(),
        |c| c * c.ln() + (1.0 - c) * (1.0 - c).ln() - 1.0,
    ),
    (
        "pole in a corner",
        &[UNIT; 2],
        |x, c| (x[0] + x[1]).powf(-c),
        |c| (2.0_f64.powf(2.0 - c) - 2.0) / ((1.0 - c) * (2.0 - c)),
    ),
    ("staircase", &[UNIT], |x, c| (4.0 * x[0] + c).floor(), |c| 1.5 + c),
    ("under a hyperbola", &[UNIT; 2], |x, c| f64::from(x[0] * x[1] < c), |c| c - c * c.ln()),
    (
        "thin shell",
        &[CENTRED; 3],
        |x, c| 0.1 + f64::from((square(x).sqrt() - c).abs() < 0.01),
        |c| 0.8 + 4.0 * PI / 3.0 * ((c + 0.01).powi(3) - (c - 0.01).powi(3)),
    ),
    ("slow tails", &[LINE], |x, c| (1.0 + (x[0] - 3.0).abs()).powf(-1.2 - c), |c| 2.0 / (0.2 + c)),
    (
        "wave packet",
        &[POSITIVE],
        |x, c| x[0] * (-x[0]).exp() * (5.0 * c * x[0]).sin(),
        |c| 10.0 * c / (1.0 + 25.0 * c * c).powi(2),
    ),
    (
        "far cusp",
        &[LINE; 3],
        |x, c| (-square(&[x[0] + 15.0 * c, x[1] - 6.0, x[2]]).sqrt()).exp(),
        |_| 8.0 * PI,
    ),
    (
        "ridge on a slope",
        &[UNIT; 2],
        |x, c| x[1] + (-((x[0] - c - 0.1 * x[1]) / 0.005).powi(2)).exp() / 0.005,
        |_| 0.5 + PI.sqrt(),
    ),
    (
        "needle beside a hill",
        &[(-INF, 10.0)],
        |x, c| (-x[0] * x[0]).exp() + 100.0 * (-(100.0 * (x[0] + 3.0 * c)).powi(2)).exp(),
        |_| 2.0 * PI.sqrt(),
    ),
    (
        "16 decays",
        &[POSITIVE; 16],
        |x, c| (1.0 + x[0] * x[15]) * (-c * x.iter().sum::<f64>()).exp(),
        |c| c.powi(-16) + c.powi(-18),
    ),
];

const DIVERGENT: [(&str, Ranges, Function); 10] = [
    ("tangent to its pole", &[(0.0, 2.0)], |x| x[0].tan().abs()),
    ("1/sin at an end", &[UNIT], |x| 1.0 / x[0].sin()),
    ("odd pole off centre", &[UNIT], |x| x[0].exp() / (x[0] - 0.6)),
    ("weak pole on a slope", &[UNIT; 2], |x| 50.0 * x[1] + 1.0 / (x[0] - 0.7).abs()),
    ("pole in a cube", &[CENTRED; 3], |x| square(x).powf(-1.5)),
    ("pole on a circle", &[CENTRED; 2], |x| 1.0 / (square(x) - 0.5).abs()),
    ("ln x / x", &[(1.0, INF)], |x| x[0].ln() / x[0]),
    ("variance of Student's t with 2", &[LINE], |x| square(x) * (2.0 + square(x)).powf(-1.5)),
    ("slow tail in a quadrant", &[POSITIVE; 2], |x| (1.0 + x[0] + x[1]).powi(-2)),
    ("endless sheet", &[LINE; 3], |x| (-(x[0] + 2.0 * x[1]).powi(2) - x[2] * x[2]).exp()),
];
