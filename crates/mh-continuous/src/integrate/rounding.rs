//! Counting a tail that rounding cuts off.
//!
//! `1 - F(x)` is exactly 0 once `F` is within 1e-16 of 1, however much mass lies further out. A
//! true edge ends an integrand in one step. This one comes after a staircase, whose steps are ever
//! finer on the way back from it. Where the integrand ends so, three bands are integrated where it
//! still has digits, and the geometric series that they begin takes the place of all beyond them.
//! The error of doing that is judged by beginning the series one band sooner.

use mh_core::{Evaluate, quantile};
use mh_lanes::{Lanes, WIDTH};

use super::outcome::Integrated;
use super::problem::{Correction, Halt, Problem};
use super::warning::IntegralWarning;
use crate::rows::splat;
use crate::transform::Bounds;

/// An edge this many nats down, as underflow makes, leaves nothing that a double could show.
const NEGLIGIBLE: f64 = 100.0;

/// The last steps of a staircase are 1/2, 1/3, 1/4… of its height, so some pass `COARSE`. Those
/// under `FINE` leave three digits. Those under `SMOOTH` are only a kink, or the last few bits.
const COARSE: f64 = 0.05;
const FINE: f64 = 1e-3;
const SMOOTH: f64 = 1e-9;

/// How far back from an edge the last step is looked for. It lies about a thirtieth of the way to
/// the bulk, and the first with three digits is under thirty times as far: `STRIDE ^ STRIDES`.
const NEAREST: f64 = 1e-4;
const FARTHEST: f64 = 4.0;
const STRIDE: f64 = 1.2;
const STRIDES: usize = 19;

/// The series multiplies the bands' errors by up to a thousand, where the tail is slow.
pub(super) const BAND_RTOL: f64 = 1e-6;

/// This many zooms narrow a stretch to 1e-12 of its length.
const ZOOMS: usize = 8;

/// What to add to the integral for the ends that rounding cuts off, in units of `exp(log_unit)`,
/// which is about its size.
///
/// Ends are looked for along each axis through `heavy`, a point in unconstrained coordinates.
/// `integrate` gives the integral within narrower bounds, from a point there and a relative
/// tolerance.
pub(super) fn correction(
    problem: &Problem,
    heavy: &[f64],
    log_unit: f64,
    integrate: impl Fn(&Bounds, Vec<f64>, f64) -> Result<Integrated, Halt>,
) -> Result<Correction, Halt> {
    let mut lines = Lines { problem, heavy, evaluator: problem.integrand.evaluator() };
    let mut tails = Vec::new();
    for (axis, far) in lines.vanishing_ends()? {
        let Some(edge) = lines.edge(axis, far)? else { continue };
        let Some(sound) = lines.last_sound(axis, edge, far)? else { continue };
        let band = |from: f64, to: f64, rtol: f64| {
            let bounds = problem.domain.bounds;
            let ends = [from, to].map(|place| lines.point(axis, place)[axis]);
            let narrower = bounds.narrowed(axis, ends[0].min(ends[1]), ends[0].max(ends[1]));
            let narrower = narrower.map_err(|_| Halt::UNRESOLVED)?;
            let inside = lines.point(axis, from + (edge - sound) / 12.0);
            let part = integrate(&narrower, narrower.unconstrain(&inside), rtol)?;
            let size = (part.log_abs_value - log_unit).exp();
            Ok::<_, Halt>((
                size.copysign(part.value),
                if size == 0.0 { 0.0 } else { size * part.relative_se },
            ))
        };
        let cut = |bands_back: f64| sound - bands_back * (edge - sound) / 6.0;
        let nth = |back: f64| band(cut(back), cut(back - 1.0), BAND_RTOL);
        let bands = [nth(3.0)?, nth(2.0)?, nth(1.0)?];
        let (tail, error) =
            extrapolated(bands).ok_or(Halt::Diverges(IntegralWarning::DoesNotFade))?;
        let allowed = problem.tolerance.half_width(1.0, 0.0, 1.0, log_unit) / 8.0;
        let end = f64::INFINITY.copysign(far - edge);
        let (as_rounded, noise) = band(sound, end, (allowed / tail.abs()).min(0.01))?;
        tails.push((axis, tail - as_rounded, error.hypot(noise)));
    }
    // Tails along different axes may be partly one and the same.
    let may_overlap = tails.iter().any(|tail| tail.0 != tails[0].0);
    let error = |&(_, value, error): &(_, f64, f64)| error + f64::from(may_overlap) * value.abs();
    let value = tails.iter().map(|tail| tail.1).sum();
    Ok(Correction { log_unit, value, error: tails.iter().map(error).sum() })
}

/// The sum of the terms that follow three, each with its error, and the error of that sum. There
/// is none unless they are falling.
pub(super) fn extrapolated([first, second, third]: [(f64, f64); 3]) -> Option<(f64, f64)> {
    let (early, late) = (second.0 / first.0, third.0 / second.0);
    let following = |ratio: f64| third.0 * ratio / (1.0 - ratio);
    let noise = (second.1 / second.0).hypot(2.0 * third.1 / third.0) / (1.0 - late);
    // A ratio that is still changing goes on to change by more.
    let drift = (following(late) - following(early)) / (1.0 - late);
    (early.abs() < 1.0 && late.abs() < 1.0)
        .then(|| (following(late), drift.hypot(noise * following(late))))
}

/// The integrand along the axes through one point. A *place* on an axis is on a logarithmic scale
/// towards both its ends.
struct Lines<'a> {
    problem: &'a Problem<'a>,
    heavy: &'a [f64],
    evaluator: Box<dyn Evaluate + 'a>,
}

impl Lines<'_> {
    /// The axis and the last resolved place of each end where the integrand is zero or undefined.
    fn vanishing_ends(&mut self) -> Result<Vec<(usize, f64)>, Halt> {
        let sides = self.problem.domain.resolved_ends();
        let ends = sides.iter().flat_map(|side| side.iter().copied().enumerate());
        let ends: Vec<_> =
            ends.map(|(axis, unconstrained)| (axis, self.place(axis, unconstrained))).collect();
        let mut vanishing = Vec::new();
        for block in ends.chunks(WIDTH) {
            let logs = self.logs(|lane| block[lane % block.len()])?;
            let is_gone = |(_, log): &(_, f64)| log.is_nan() || *log == f64::NEG_INFINITY;
            vanishing.extend(block.iter().zip(logs.0).filter(is_gone).map(|(&end, _)| end));
        }
        Ok(vanishing)
    }

    /// The last place with a value on the way to `far`, unless next to nothing is left by then.
    fn edge(&mut self, axis: usize, far: f64) -> Result<Option<f64>, Halt> {
        let (mut stretch, mut top) = ([self.place(axis, self.heavy[axis]), far], f64::MIN);
        for _ in 0..ZOOMS {
            let (places, logs) = self.along(axis, stretch)?;
            top = top.max(logs[0]);
            match logs[..WIDTH - 1].iter().rposition(|log| log.is_finite()) {
                Some(last) if logs[last] > top - NEGLIGIBLE => {
                    stretch = [places[last], places[last + 1]];
                }
                _ => return Ok(None),
            }
        }
        Ok(Some(stretch[0]))
    }

    /// The place nearest to `edge` that has three digits, if a staircase leads from there to it.
    fn last_sound(&mut self, axis: usize, edge: f64, far: f64) -> Result<Option<f64>, Halt> {
        let mut back = NEAREST.copysign(edge - far);
        while self.step_within(axis, [edge + back, edge + 2.0 * back])? < COARSE {
            back *= 2.0;
            if back.abs() > FARTHEST {
                return Ok(None);
            }
        }
        for _ in 0..STRIDES {
            back *= STRIDE;
            let step = self.step_within(axis, [edge + back, edge + STRIDE * back])?;
            if (SMOOTH..FINE).contains(&step) {
                return Ok(Some(edge + back));
            }
        }
        Ok(None)
    }

    /// The size of a discontinuity in the logarithm, found by zooming in on what is least smooth.
    fn step_within(&mut self, axis: usize, mut stretch: [f64; 2]) -> Result<f64, Halt> {
        let mut largest = 0.0;
        for _ in 0..ZOOMS {
            let (places, logs) = self.along(axis, stretch)?;
            let rise = |at: usize| logs[at + 1] - logs[at];
            let finite = || (0..WIDTH - 1).filter(|&at| rise(at).is_finite());
            let usual = quantile(finite().map(rise), 0.5);
            let jump = |at: usize| (rise(at) - usual).abs();
            match finite().max_by(|&a, &b| jump(a).total_cmp(&jump(b))) {
                Some(at) if jump(at) >= SMOOTH => {
                    (stretch, largest) = ([places[at], places[at + 1]], jump(at));
                }
                _ => return Ok(0.0),
            }
        }
        Ok(largest)
    }

    /// Evenly spaced places from one end of a stretch to the other, and the logarithm at each.
    fn along(&mut self, axis: usize, [from, to]: [f64; 2]) -> Result<(Lanes, Lanes), Halt> {
        let mut places =
            Lanes::from_fn(|lane| from + (to - from) * lane as f64 / (WIDTH - 1) as f64);
        places[WIDTH - 1] = to;
        Ok((places, self.logs(|lane| (axis, places[lane]))?))
    }

    /// The log of the mass for each unit of place, at an axis and a place for each lane.
    fn logs(&mut self, at: impl Fn(usize) -> (usize, f64)) -> Result<Lanes, Halt> {
        let (mut unconstrained, mut log_slope) = (splat(self.heavy), Lanes::ZERO);
        for lane in 0..WIDTH {
            let (axis, place) = at(lane);
            unconstrained[axis][lane] = self.unconstrained(axis, place);
            if !self.problem.domain.bounds.is_bounded(axis) {
                log_slope[lane] = place.cosh().ln();
            }
        }
        let mut points = unconstrained.clone();
        let (log_jacobian, _) = self.problem.domain.constrain(&unconstrained, &mut points);
        Ok(self.problem.probe(&mut *self.evaluator, &points)? + log_jacobian + log_slope)
    }

    fn point(&self, axis: usize, place: f64) -> Vec<f64> {
        let mut unconstrained = self.heavy.to_vec();
        unconstrained[axis] = self.unconstrained(axis, place);
        self.problem.domain.bounds.point(&unconstrained)
    }

    /// A bounded axis's unconstrained coordinate is a logarithm already.
    fn place(&self, axis: usize, unconstrained: f64) -> f64 {
        if self.problem.domain.bounds.is_bounded(axis) {
            unconstrained
        } else {
            unconstrained.asinh()
        }
    }

    fn unconstrained(&self, axis: usize, place: f64) -> f64 {
        if self.problem.domain.bounds.is_bounded(axis) { place } else { place.sinh() }
    }
}
