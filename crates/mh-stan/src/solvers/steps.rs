//! One step of a differential equation y′ = f(t, y, θ), with an estimate of its error.
//!
//! For the gradient, the sensitivities S = ∂y/∂(y₀, θ) are carried along the same steps, by
//! S′ = (∂f/∂y)S + ∂f/∂θ.

use std::ops::Range;

use mh_core::Lanes;
use mh_lanes::{row_by_row, vectorised};

use super::field::Probe;
use super::linear::solve;

/// Each stage's time, and its weights for the slopes before it. The last is the solution.
const STAGES: [(f64, &[f64]); 6] = [
    (0.2, &[0.2]),
    (0.3, &[3.0 / 40.0, 9.0 / 40.0]),
    (0.8, &[44.0 / 45.0, -56.0 / 15.0, 32.0 / 9.0]),
    (8.0 / 9.0, &[19372.0 / 6561.0, -25360.0 / 2187.0, 64448.0 / 6561.0, -212.0 / 729.0]),
    (1.0, &[9017.0 / 3168.0, -355.0 / 33.0, 46732.0 / 5247.0, 49.0 / 176.0, -5103.0 / 18656.0]),
    (1.0, &[35.0 / 384.0, 0.0, 500.0 / 1113.0, 125.0 / 192.0, -2187.0 / 6784.0, 11.0 / 84.0]),
];
/// The weights of the fifth-order solution less those of the fourth.
const ERROR: [f64; 7] = [
    71.0 / 57600.0,
    0.0,
    -71.0 / 16695.0,
    71.0 / 1920.0,
    -17253.0 / 339200.0,
    22.0 / 525.0,
    -0.025,
];

/// The order of the implicit method. Past it, rounding grows faster than the steps do.
const EXTRAPOLATIONS: usize = 6;

/// An equation whose state has a row for each element of y: itself, and then its sensitivities.
pub(super) struct System<'a> {
    /// Its point is the time, y and θ.
    pub(super) probe: Probe<'a>,
    /// The inputs, among y₀ and θ, whose sensitivities are carried.
    pub(super) inputs: &'a [usize],
    pub(super) values: Vec<Lanes>,
}

impl System<'_> {
    pub(super) fn width(&self) -> usize {
        1 + self.inputs.len()
    }

    fn slope(&mut self, time: Lanes, state: &[Lanes], slope: &mut [Lanes]) {
        let (len, width) = (self.probe.len(), self.width());
        self.probe.point[0] = time;
        (0..len).for_each(|n| self.probe.point[1 + n] = state[n * width]);
        self.probe.values(&mut self.values);
        for (n, slope) in slope.chunks_mut(width).enumerate() {
            slope[0] = self.values[n];
            if width == 1 {
                continue;
            }
            let gradient = &self.probe.gradient(n)[1..];
            vectorised!(|math| for (column, &input) in (1..).zip(self.inputs) {
                let mut total = if input < len { Lanes::ZERO } else { gradient[input] };
                for k in 0..len {
                    total = math.add_product(&total, &gradient[k], &state[k * width + column]);
                }
                slope[column] = total;
            });
        }
    }
}

/// A step that is being tried.
pub(super) struct Trial {
    pub(super) time: Lanes,
    pub(super) length: Lanes,
    pub(super) from: Vec<Lanes>,
    pub(super) to: Vec<Lanes>,
    /// Of each element of y.
    pub(super) errors: Vec<Lanes>,
}

pub(super) trait Method {
    /// The power of a step's length that its estimated error follows.
    const ORDER: usize;

    /// Ready to step from `trial.from`.
    fn new(system: &mut System<'_>, trial: &Trial) -> Self;

    /// Writes `trial.to` and its errors.
    fn attempt(&mut self, system: &mut System<'_>, trial: &mut Trial);

    /// Hears in which lanes the last step was taken.
    fn taken(&mut self, _: &Lanes) {}
}

/// The embedded pair of Dormand and Prince (1980). It holds each stage's slope.
pub(super) struct Explicit(Vec<Vec<Lanes>>);

impl Method for Explicit {
    const ORDER: usize = 5;

    fn new(system: &mut System<'_>, trial: &Trial) -> Self {
        let mut slopes = vec![trial.from.clone(); ERROR.len()];
        system.slope(trial.time, &trial.from, &mut slopes[0]);
        Self(slopes)
    }

    fn attempt(&mut self, system: &mut System<'_>, trial: &mut Trial) {
        let Trial { time, length, from, to, errors } = trial;
        for (stage, (share, weights)) in STAGES.into_iter().enumerate() {
            vectorised!(|math| for (n, to) in to.iter_mut().enumerate() {
                *to = math.add_product(&from[n], length, &self.blend(math, weights, n));
            });
            system.slope(*time + *length * share, to, &mut self.0[stage + 1]);
        }
        vectorised!(|math| for (n, error) in errors.iter_mut().enumerate() {
            *error = *length * self.blend(math, &ERROR, n * system.width());
        });
    }

    /// The last slope of one step is the first of the next.
    fn taken(&mut self, is_taken: &Lanes) {
        let [first, .., last] = &mut self.0[..] else { unreachable!("there are seven") };
        replace_where(is_taken, first, last);
    }
}

impl Explicit {
    #[inline(always)]
    fn blend(&self, math: mh_lanes::Math, weights: &[f64], n: usize) -> Lanes {
        let mut total = Lanes::ZERO;
        for (slope, &weight) in self.0.iter().zip(weights) {
            total = math.add_scaled(&total, weight, &slope[n]);
        }
        total
    }
}

/// For stiff equations: 1, 2, 3… linearly implicit Euler steps, y += (I − hJ)⁻¹ h f(y), extrapolated
/// to h = 0. Hairer and Wanner, "Solving Ordinary Differential Equations II", IV.9.
pub(super) struct Implicit {
    first_slope: Vec<Lanes>,
    slope: Vec<Lanes>,
    /// The last row of Aitken and Neville's table, of changes in the state.
    table: Vec<Vec<Lanes>>,
}

impl Method for Implicit {
    const ORDER: usize = EXTRAPOLATIONS;

    fn new(_: &mut System<'_>, trial: &Trial) -> Self {
        let room = || trial.from.clone();
        Self { first_slope: room(), slope: room(), table: vec![room(); EXTRAPOLATIONS] }
    }

    fn attempt(&mut self, system: &mut System<'_>, trial: &mut Trial) {
        let (len, width) = (system.probe.len(), system.width());
        let Trial { time, length, from, to, errors } = trial;
        system.slope(*time, from, &mut self.first_slope);
        let mut jacobian = Vec::new();
        (0..len).for_each(|n| jacobian.extend(&system.probe.gradient(n)[1..=len]));
        for count in 1..=EXTRAPOLATIONS {
            let short = *length / count as f64;
            let factor = euler_factor(len, &jacobian, &short);
            let (earlier, [change, ..]) = self.table.split_at_mut(count - 1) else {
                unreachable!()
            };
            change.fill(Lanes::ZERO);
            for done in 1..=count {
                let slope = if done == 1 { &self.first_slope } else { &self.slope };
                advance(change, &factor, slope, width, 0..1);
                if done < count || width > 1 {
                    add(to, from, change);
                    system.slope(*time + short * done as f64, to, &mut self.slope);
                    // In a stiff equation, sensitivities that lagged behind y would lose digits.
                    advance(change, &factor, &self.slope, width, 1..width);
                }
            }
            vectorised!(|math| for (order, before) in (1..).zip(earlier) {
                let weight = (count - order) as f64 / order as f64;
                for (change, before) in change.iter_mut().zip(before) {
                    let better = math.add_scaled(change, weight, &(*change - *before));
                    *before = std::mem::replace(change, better);
                    row_by_row();
                }
            });
        }
        let [.., rougher, best] = &self.table[..] else { unreachable!("there are several") };
        add(to, from, best);
        (0..len).for_each(|n| errors[n] = best[n * width] - rougher[n * width]);
    }
}

/// (I − hJ)⁻¹ h.
fn euler_factor(len: usize, jacobian: &[Lanes], length: &Lanes) -> Vec<Lanes> {
    let identity = |n: usize| f64::from(n / len == n % len);
    let mut matrix: Vec<Lanes> =
        (0..len * len).map(|n| identity(n) - *length * jacobian[n]).collect();
    let mut factor: Vec<Lanes> = (0..len * len).map(|n| *length * identity(n)).collect();
    solve(len, &mut matrix, &mut factor);
    factor
}

/// Adds `factor` times some columns of `slope`, which has `width`, to those of `change`.
fn advance(
    change: &mut [Lanes],
    factor: &[Lanes],
    slope: &[Lanes],
    width: usize,
    columns: Range<usize>,
) {
    let rows = change.chunks_mut(width).zip(factor.chunks(slope.len() / width));
    vectorised!(|math| for (change, factors) in rows {
        for column in columns.clone() {
            for (k, factor) in factors.iter().enumerate() {
                change[column] =
                    math.add_product(&change[column], factor, &slope[k * width + column]);
            }
        }
    });
}

fn add(sums: &mut [Lanes], a: &[Lanes], b: &[Lanes]) {
    vectorised!(|_| for (n, sum) in sums.iter_mut().enumerate() {
        *sum = a[n] + b[n];
    });
}

/// Replaces `old` by `new`, in the lanes where `test` isn't zero.
pub(super) fn replace_where(test: &Lanes, old: &mut [Lanes], new: &[Lanes]) {
    vectorised!(|_| for (old, new) in old.iter_mut().zip(new) {
        *old = test.select(new, old);
        row_by_row();
    });
}
