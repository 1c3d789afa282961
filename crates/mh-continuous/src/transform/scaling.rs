//! Coordinates whose width follows a few others: `x = m + exp(Σ c f(s)) (u - m)`.
//!
//! In a hierarchy the scales `s` set the width of many effects at once. Chains then change a scale
//! only as fast as all those effects spread or shrink, and need short steps. In `u` the widths are
//! nearly fixed. This is partial non-centring (Gorinova, Moore and Hoffman, 2020), with a power `c`
//! for each effect.

use mh_lanes::{Lanes, WIDTH, row_by_row, vectorised};

use super::map::Transform;
use crate::rows::{Point, pack, point_in};

/// The powers are true only near the middle of a scale's range. So `f` levels off where it would
/// change the log of a width by this much, and can't make a neck of its own.
const MOST_CHANGE: f64 = 0.7;

pub(crate) struct Scaling {
    /// The middle of each coordinate.
    pub(crate) centre: Point,
    pub(crate) scales: Vec<Scale>,
    /// The coordinates that follow them.
    pub(crate) effects: Vec<usize>,
    /// The power of each scale, for one effect after another.
    pub(crate) powers: Vec<f64>,
}

pub(crate) struct Scale {
    pub(crate) coordinate: usize,
    /// The sum of its powers, and the size of the greatest.
    pub(crate) total: f64,
    pub(crate) greatest: f64,
}

impl Transform for Scaling {
    fn size(&self) -> usize {
        self.centre.len()
    }

    /// Each scale's `f`, and each effect's factor.
    fn scratch_size(&self) -> usize {
        self.scales.len() + self.effects.len()
    }

    fn cost(&self) -> usize {
        self.size() + self.powers.len() + 8 * self.effects.len()
    }

    fn constrain(&self, fixed: &[Lanes], values: &mut [Lanes], scratch: &mut [Lanes]) -> Lanes {
        self.widen(fixed, 1.0, values, scratch)
    }

    fn unconstrain(&self, values: &[f64]) -> Point {
        self.unconstrain_all(vec![values.to_vec()]).remove(0)
    }

    fn pull_back(
        &self,
        fixed: &[Lanes],
        values: &[Lanes],
        scratch: &mut [Lanes],
        gradient: &mut [Lanes],
    ) {
        let (outwards, factors) = scratch.split_at_mut(self.scales.len());
        outwards.fill(Lanes::ZERO);
        vectorised!(|math| for ((&index, factor), powers) in
            self.effects.iter().zip(&*factors).zip(self.powers.chunks(outwards.len()))
        {
            let pull = gradient[index] * (values[index] - self.centre[index]);
            for (total, &power) in outwards.iter_mut().zip(powers) {
                row_by_row();
                *total = math.add_scaled(total, power, &pull);
            }
            gradient[index] *= *factor;
        });
        for (scale, outwards) in self.scales.iter().zip(outwards) {
            let slope = self.damping(scale, fixed).map(|damping| damping.powi(3));
            gradient[scale.coordinate] += (*outwards + scale.total) * slope;
        }
    }
}

impl Scaling {
    pub(crate) fn unconstrain_all(&self, values: Vec<Point>) -> Vec<Point> {
        self.map_all(values, -1.0)
    }

    pub(crate) fn constrain_all(&self, fixed: Vec<Point>) -> Vec<Point> {
        self.map_all(fixed, 1.0)
    }

    fn map_all(&self, mut points: Vec<Point>, sign: f64) -> Vec<Point> {
        let [mut to, mut scratch] =
            [self.size(), self.scratch_size()].map(|it| vec![Lanes::ZERO; it]);
        for block in points.chunks_mut(WIDTH) {
            self.widen(&pack(block), sign, &mut to, &mut scratch);
            block.iter_mut().enumerate().for_each(|(lane, point)| *point = point_in(&to, lane));
        }
        points
    }

    /// Copies points, with each effect's factor raised to `sign`. Returns the log of the Jacobian.
    fn widen(&self, from: &[Lanes], sign: f64, to: &mut [Lanes], scratch: &mut [Lanes]) -> Lanes {
        let (levels, factors) = scratch.split_at_mut(self.scales.len());
        let mut log_jacobian = Lanes::ZERO;
        for (scale, level) in self.scales.iter().zip(levels.iter_mut()) {
            let offset = from[scale.coordinate] - self.centre[scale.coordinate];
            *level = offset * self.damping(scale, from) * sign;
            log_jacobian += *level * scale.total;
        }
        to.copy_from_slice(from);
        vectorised!(|math| for ((&index, factor), powers) in
            self.effects.iter().zip(factors).zip(self.powers.chunks(levels.len()))
        {
            let mut log = Lanes::ZERO;
            for (level, &power) in levels.iter().zip(powers) {
                row_by_row();
                log = math.add_scaled(&log, power, level);
            }
            *factor = log.map(
                #[inline(always)]
                |log| math.exp(log),
            );
            to[index] = (from[index] - self.centre[index]) * *factor + self.centre[index];
        });
        log_jacobian
    }

    /// `f` over the scale's offset from its middle. Its cube is the slope of `f`.
    fn damping(&self, scale: &Scale, points: &[Lanes]) -> Lanes {
        let offset = points[scale.coordinate] - self.centre[scale.coordinate];
        (offset * (scale.greatest / MOST_CHANGE)).map(|share| 1.0 / (1.0 + share * share).sqrt())
    }
}
