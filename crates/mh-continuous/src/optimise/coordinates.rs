//! Annealing one coordinate at a time, by the heat-bath rule among 32 values of it.
//!
//! Half of the values are spread over the whole region, and the rest lie near the present one, at
//! every scale. So there is no step size to tune, and a coordinate can cross any barrier.

use mh_core::{Schedule, quantile};
use mh_lanes::{Lanes, WIDTH};

use super::landscape::{Landscape, least};
use super::region::{Region, clamp};

/// The lanes that are spread over the region.
const SPREAD: usize = WIDTH / 2;
/// The first and last temperatures, as shares of what a typical redraw of one coordinate costs.
const HOT: f64 = 0.1;
const COLD: f64 = 1e-4;
/// The shortest local step, as the logarithm of its share of the region's width.
const SHORTEST: f64 = -8.0;

/// Anneals a point for this many sweeps. The first is greedy, and measures the temperatures.
pub(super) fn anneal(land: &mut Landscape, point: &mut [f64], region: &Region, sweeps: u64) {
    let mut points: Vec<Lanes> = point.iter().copied().map(Lanes::splat).collect();
    let (mut schedule, mut costs) = (None::<Schedule>, Vec::new());
    for sweep in 0..sweeps {
        let progress = sweep as f64 / sweeps as f64;
        let temperature = schedule.map_or(0.0, |schedule| schedule.temperature(sweep, progress));
        let mut chosen = 0;
        for (at, value) in point.iter_mut().enumerate() {
            if land.is_over() {
                return;
            }
            points[at] = candidates(land, at, *value, region);
            let merits = land.merits(&points, WIDTH);
            // The least, less Gumbel noise, is each lane in proportion to its Boltzmann weight.
            chosen = least(&(merits + (-land.generator.log_uniform()).ln() * temperature));
            *value = points[at][chosen];
            points[at] = Lanes::splat(*value);
            if sweep == 0 {
                let rises = merits[WIDTH - SPREAD..].iter().map(|merit| merit - merits[chosen]);
                costs.extend(rises.filter(|rise| rise.is_normal()));
            }
        }
        for (cost, gaps) in land.costs.iter_mut().zip(&land.rows[1..]) {
            cost.learn(gaps[chosen], 0.5);
        }
        if sweep == 0 && !costs.is_empty() {
            let typical = quantile(costs.iter().copied(), 0.5);
            schedule = Schedule::between(HOT * typical, COLD * typical).ok();
        }
    }
}

/// The present value comes first, so that it wins ties.
fn candidates(land: &mut Landscape, at: usize, value: f64, region: &Region) -> Lanes {
    let (low, width) = (region.lows[at], region.widths[at]);
    let uniforms = land.generator.uniform();
    let lengths = (uniforms * SHORTEST).exp();
    let candidate = |lane: usize| match lane {
        0 => value,
        // These two suit a variable whose size is far from its range's, such as a rate.
        1 => value * lengths[lane],
        2 => value / lengths[lane],
        _ if lane < WIDTH - SPREAD => {
            value + lengths[lane] * if lane.is_multiple_of(2) { width } else { -width }
        }
        _ => low + width * ((lane % SPREAD) as f64 + uniforms[lane]) / SPREAD as f64,
    };
    Lanes::from_fn(|lane| clamp(candidate(lane), land.ranges[at]))
}
