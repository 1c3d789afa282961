//! Integrals with known values, and some with none.

mod genz;

use std::f64::consts::{PI, SQRT_2, TAU};

use mh_continuous::integrate::{Integral, Integrated, Sampling};
use mh_continuous::{BoxStep, Closure, Error, Plan, Proposal};

use self::genz::{Family, Genz};
use crate::{Case, Expect, Verdict};

type Function = fn(&[f64]) -> f64;
type Ranges = &'static [(f64, f64)];

const UNIT: (f64, f64) = (0.0, 1.0);
const CENTRED: (f64, f64) = (-1.0, 1.0);
const POSITIVE: (f64, f64) = (0.0, f64::INFINITY);
const LINE: (f64, f64) = (f64::NEG_INFINITY, f64::INFINITY);

pub(crate) fn cases() -> Vec<Case> {
    genz_families().chain(textbook_estimators()).chain(awkward()).chain(divergent()).collect()
}

/// Each seed draws new parameters.
fn genz_families() -> impl Iterator<Item = Case> {
    let case = |family: Family, dimension: usize| Case {
        name: format!("integral: Genz {family:?}, {dimension}-d"),
        expect: Expect::Conservative,
        run: Box::new(move |seed| {
            let genz = Genz::random(family, dimension, seed);
            let integral = Integral::new(vec![UNIT; dimension], |point| genz.at(point));
            verdict(integral.rtol(1e-3).plan(seeded(seed)).run(), genz.integral())
        }),
    };
    Family::ALL
        .into_iter()
        .flat_map(move |family| [1, 2, 5, 10, 20].map(|dimension| case(family, dimension)))
}

fn textbook_estimators() -> impl Iterator<Item = Case> {
    fn sine(p: &[f64]) -> f64 {
        (p[0] + p[1] + p[2]).sin()
    }
    fn with_product(p: &[f64]) -> f64 {
        p[0] * p[1] * p[2] * sine(p)
    }
    fn logarithm(p: &[f64]) -> f64 {
        (p[0] + 2.0 * p[1] + 3.0 * p[2]).ln()
    }
    let known = Some(3.0_f64.cos() - 3.0 * 2.0_f64.cos() + 3.0 * 1.0_f64.cos() - 1.0);
    let estimators: [(_, Function, _, _); 5] = [
        ("box steps", sine, known, Some(0.25)),
        ("uniform proposals", sine, known, None),
        ("normaliser from proposals", with_product, None, None),
        ("normaliser apart", with_product, None, Some(0.25)),
        ("signed density", |p| logarithm(p) * sine(p), None, None),
    ];
    estimators.into_iter().map(|(name, density, normaliser, step)| Case {
        name: format!("integral: chains, {name}"),
        expect: Expect::Calibrated,
        run: Box::new(move |seed| {
            let density = Closure::new(3, |p| density(p).abs().ln());
            let proposal =
                step.map_or(Proposal::Uniform, |step| BoxStep::new(step).expect("a step").into());
            let sampling = Sampling::new(&density).normaliser(normaliser).proposal(proposal);
            let integral = Integral::new([UNIT; 3], |p| logarithm(p) * with_product(p));
            verdict(
                integral.rtol(1e-2).plan(seeded(seed)).sample(sampling),
                0.138_401_260_578_799_4,
            )
        }),
    })
}

fn awkward() -> impl Iterator<Item = Case> {
    let integrals: [(_, Ranges, Function, f64); 9] = [
        ("singular end", &[UNIT], |x| x[0].powf(-0.5), 2.0),
        ("pole inside", &[(-1.0, 2.0)], |x| x[0].abs().powf(-0.5), 2.0 + 2.0 * SQRT_2),
        ("pole inside a square", &[CENTRED; 2], |x| square(x).powf(-0.5), 8.0 * 1.0_f64.asinh()),
        ("step", &[UNIT], |x| f64::from(x[0] < 0.25), 0.25),
        ("disc", &[CENTRED; 2], |x| f64::from(square(x) < 1.0), PI),
        ("slow tail", &[(1.0, f64::INFINITY)], |x| x[0].powf(-1.2), 5.0),
        ("damped wave", &[POSITIVE], |x| (-x[0]).exp() * (10.0 * x[0]).cos(), 1.0 / 101.0),
        ("far peak", &[LINE; 2], |x| (-square(&[x[0] - 20.0, x[1] + 20.0]) / 2.0).exp(), TAU),
        (
            "peak on a plain",
            &[UNIT; 2],
            |x| 1.0 + 1e4 * (-1e4 * square(&[x[0] - 0.3, x[1] - 0.6])).exp(),
            1.0 + PI,
        ),
    ];
    integrals.into_iter().map(|(name, ranges, function, truth)| {
        case(name, Expect::Conservative, ranges, function, 1e-3, truth)
    })
}

/// A loose tolerance is the hardest test: the run would like to stop early.
fn divergent() -> impl Iterator<Item = Case> {
    let integrals: [(_, Ranges, Function); 9] = [
        ("1/x at an end", &[UNIT], |x| 1.0 / x[0]),
        ("1/x across zero", &[CENTRED], |x| 1.0 / x[0]),
        ("weak pole on a plain", &[UNIT], |x| 100.0 + 1.0 / (x[0] - 0.3).abs()),
        ("pole in a square", &[CENTRED; 2], |x| 1.0 / square(x)),
        ("pole in a corner", &[UNIT; 2], |x| 1.0 / square(x)),
        ("pole on a diagonal", &[UNIT; 2], |x| 1.0 / (x[0] - x[1]).abs()),
        ("1/(x ln x)", &[(2.0, f64::INFINITY)], |x| 1.0 / (x[0] * x[0].ln())),
        ("Cauchy's mean", &[LINE], |x| x[0] / (1.0 + square(x))),
        ("endless ridge", &[LINE; 2], |x| (-(x[0] - x[1]).powi(2)).exp()),
    ];
    integrals.into_iter().map(|(name, ranges, function)| {
        case(&format!("divergent, {name}"), Expect::Untrusted, ranges, function, 0.1, f64::NAN)
    })
}

fn case(
    name: &str,
    expect: Expect,
    ranges: Ranges,
    function: Function,
    rtol: f64,
    truth: f64,
) -> Case {
    let run = move |seed| {
        let integral = Integral::new(ranges.iter().copied(), function);
        verdict(integral.rtol(rtol).plan(seeded(seed)).run(), truth)
    };
    Case { name: format!("integral: {name}"), expect, run: Box::new(run) }
}

fn verdict(result: Result<Integrated, Error>, truth: f64) -> Verdict {
    let result = result.expect("a well-formed integral");
    Verdict::of(result.trusted(), result.low, result.high, truth)
}

fn seeded(seed: u64) -> Plan {
    Plan { seed, ..Plan::default() }
}

fn square(point: &[f64]) -> f64 {
    point.iter().map(|x| x * x).sum()
}
