//! Counting the mass that lies nearer to an end of the range than doubles go.
//!
//! `(1 + x)^-0.9` has 2% of its integral within one double of −1. But next to such an end, bands
//! that each lie a fixed factor nearer hold a geometric series. So the range is drawn in to where
//! the integrand still has digits, and the rest of that series is added.

use super::outcome::Integrated;
use super::problem::{Halt, Problem};
use super::rounding::{BAND_RTOL, extrapolated};
use crate::transform::Bounds;

/// How many doubles from the end the edges of three bands lie, from the outermost in.
const EDGES: [f64; 4] =
    [(1_u64 << 32) as f64, (1 << 28) as f64, (1 << 24) as f64, (1 << 20) as f64];
/// An end is singular if each band holds at least this share of the last. A level one gives 1/16.
const SINGULAR: f64 = 0.125;
/// A series with more error than this share of its sum isn't geometric, and may not converge.
const MOST_ERROR: f64 = 0.01;

/// The integral, if it has singular ends of that kind. `integrate` gives it within narrower bounds:
/// as a band, to a relative tolerance, or else to the problem's own.
pub(super) fn by_series(
    problem: &Problem,
    integrate: impl Fn(&Bounds, Option<f64>) -> Result<Integrated, Halt>,
) -> Result<Integrated, Halt> {
    let (mut bounds, mut tails) = (problem.domain.bounds.clone(), Vec::new());
    for (axis, (low, high)) in problem.domain.bounds.ranges().enumerate() {
        let mut range = [low, high];
        for (side, end, double) in
            [(0, low, low.next_up() - low), (1, high, high.next_down() - high)]
        {
            if !end.is_normal() || 4.0 * EDGES[0] * double.abs() > high - low {
                continue;
            }
            let edges = EDGES.map(|doubles| end + doubles * double);
            let band = |at: usize| {
                let (one, other) = (edges[at], edges[at + 1]);
                let band = bounds
                    .narrowed(axis, one.min(other), one.max(other))
                    .or(Err(Halt::UNRESOLVED))?;
                integrate(&band, Some(BAND_RTOL)).map(|band| (band.value, band.se))
            };
            let bands = [band(0)?, band(1)?, band(2)?];
            if bands[2].0 / bands[1].0 > SINGULAR {
                let tail = extrapolated(bands).filter(|it| it.1 < MOST_ERROR * it.0.abs());
                tails.push(tail.ok_or(Halt::UNRESOLVED)?);
                range[side] = edges[3];
            }
        }
        // Later axes' bands keep within this one, so that no corner is counted twice.
        bounds = bounds.narrowed(axis, range[0], range[1]).or(Err(Halt::UNRESOLVED))?;
    }
    tails.first().ok_or(Halt::UNRESOLVED)?;
    let within = integrate(&bounds, None)?;
    let tails = tails.into_iter().map(|(value, error)| Integrated::new(value, error, 2.0, 0.0));
    let sum = Integrated::sum(&Vec::from_iter([within.clone()].into_iter().chain(tails)));
    Ok(Integrated {
        method: within.method,
        history: within.history,
        log_mass: within.log_mass,
        ..sum
    })
}
