//! An integral over a line, by the double exponential rules of Takahasi and Mori (1974).
//!
//! With u = (π/2) sinh t, a finite range is reached by tanh u, a half-line by exp u, and the whole
//! line by sinh u. The trapezium rule in t is refined until it settles.

use std::f64::consts::FRAC_PI_2;

use mh_core::Lanes;

use super::field::{Field, Probe};
use crate::trace::Opaque;

/// At this t, a point is within 10⁻¹⁰⁰ of a finite end, or past 10⁵⁰.
const REACH: usize = 5;
/// The spacing is halved at least and at most so often. Coarser rules may agree by missing a peak.
const LEVELS: std::ops::RangeInclusive<u32> = 4..=12;
/// Past this t, an integrand that has overflowed, or met its pole by rounding, counts for nothing.
const FAR: f64 = 1.5;

/// Its inputs are the two ends and the parameters, and its one output the integral.
pub(crate) struct Integral {
    /// The integrand, as a function of x, its distance from the nearer end, and the parameters.
    pub(crate) field: Field,
    /// Relative to the integral of its absolute value.
    pub(crate) tolerance: f64,
}

/// The point at `t`, what Stan calls its complement, and dx/dt.
fn abscissa(low: f64, high: f64, t: f64, (u, slope): (f64, f64)) -> [f64; 3] {
    match (low.is_finite(), high.is_finite()) {
        (true, true) => {
            let near = 1.0 / (1.0 + (2.0 * u.abs()).exp());
            let (gap, width) = ((high - low) * near.copysign(t), high - low);
            [if t < 0.0 { low } else { high } - gap, gap, 2.0 * width * near * (1.0 - near) * slope]
        }
        (true, false) => [low + u.exp(), f64::NAN, u.exp() * slope],
        (false, true) => [high - u.exp(), f64::NAN, u.exp() * slope],
        (false, false) => [u.sinh(), f64::NAN, u.cosh() * slope],
    }
}

/// Adds the terms at `t`: the integrand, its size, and if there is room its slopes along θ.
fn add_terms(probe: &mut Probe<'_>, ends: &[Lanes], t: f64, totals: &mut [Lanes]) {
    let (angle, mut weight) = ((FRAC_PI_2 * t.sinh(), FRAC_PI_2 * t.cosh()), Lanes::ZERO);
    for lane in 0..weight.len() {
        [probe.point[0][lane], probe.point[1][lane], weight[lane]] =
            abscissa(ends[0][lane], ends[1][lane], t, angle);
    }
    let weighted =
        |x: Lanes| (weight * x).map(|it| if t.abs() > FAR && !it.is_finite() { 0.0 } else { it });
    let mut value = [Lanes::ZERO];
    probe.values(&mut value);
    let term = weighted(value[0]);
    totals[0] += term;
    totals[1] += term.map(f64::abs);
    if totals.len() > 2 {
        for (total, &slope) in totals.iter_mut().zip(probe.gradient(0)).skip(2) {
            // An integrand that has underflowed may have a slope of NaN.
            *total += term.select(&weighted(slope), &Lanes::ZERO);
        }
    }
}

impl Opaque for Integral {
    fn evaluate(&self, inputs: &[Lanes], outputs: &mut [Lanes], kept: Option<&mut Vec<Lanes>>) {
        let (ends, mut probe) = (&inputs[..2], self.field.probe(&inputs[2..]));
        let mut totals = vec![Lanes::ZERO; if kept.is_some() { inputs.len() } else { 2 }];
        let mut results = vec![Lanes::splat(f64::NAN); totals.len()];
        let mut is_due = Lanes::from_fn(|lane| f64::from(ends[0][lane] <= ends[1][lane]));
        for level in 0..=*LEVELS.end() {
            let (count, before, spacing) =
                ((REACH << level) as i32, totals[0], 0.5_f64.powi(level as i32));
            for n in (-count..=count).filter(|n| level == 0 || n % 2 != 0) {
                add_terms(&mut probe, ends, f64::from(n) * spacing, &mut totals);
            }
            for lane in 0..is_due.len() {
                let change = (totals[0][lane] - 2.0 * before[lane]).abs();
                let is_unsettled = change > self.tolerance * totals[1][lane];
                if is_due[lane] > 0.0 && LEVELS.contains(&level) && !is_unsettled {
                    results
                        .iter_mut()
                        .zip(&totals)
                        .for_each(|(it, all)| it[lane] = spacing * all[lane]);
                    is_due[lane] = 0.0;
                }
            }
            if !is_due.any(|it| it > 0.0) {
                break;
            }
        }
        outputs[0] = results[0];
        let Some(kept) = kept else { return };
        for (n, sign) in [(0, -1.0), (1, 1.0)] {
            (probe.point[0], probe.point[1]) = (ends[n], Lanes::ZERO);
            probe.values(&mut results[n..=n]);
            results[n] *= sign;
        }
        *kept = results;
    }

    fn pull_back(&self, kept: &[Lanes], of_outputs: &[Lanes], of_inputs: &mut [Lanes]) {
        of_inputs.iter_mut().zip(kept).for_each(|(total, &slope)| *total = of_outputs[0] * slope);
    }

    fn cost(&self) -> usize {
        ((2 * REACH) << LEVELS.start()) * self.field.cost()
    }
}
