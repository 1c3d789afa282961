//! A normal bump for a summit, checked against how the density really falls away from it.

use nalgebra::DVector;

use super::Component;
use super::climb::Summit;
use crate::Error;
use crate::survey::{Point, Survey};

/// A normal density falls by this many nats at two standard deviations.
const FALL: f64 = 2.0;

/// No proper density that floating point can sample is still high this far out.
const FARTHEST: f64 = 1e120;

/// A mode, and the bump that stands for it.
pub(super) struct Peak {
    pub(super) component: Component,
    pub(super) top: DVector<f64>,
    pub(super) height: f64,
    pub(super) is_smooth: bool,
}

impl Peak {
    /// Sizes each axis of a summit by how far the density takes to fall along it, on both sides.
    /// That mends the curvature's verdict at walls, kinks, plateaus and skewed modes.
    pub(super) fn new(survey: &mut Survey, summit: Summit) -> Result<Self, Error> {
        let reaches = reaches(survey, &summit)?;
        let Summit { point: top, height, mut axes, is_smooth } = summit;
        let mut mean = top.clone();
        for (mut axis, sides) in axes.column_iter_mut().zip(reaches.chunks(2)) {
            mean += &axis * (0.25 * (sides[0] - sides[1]));
            axis *= 0.25 * (sides[0] + sides[1]);
        }
        let component = Component::new(1.0, mean, &axes);
        if !component.log_width().is_finite() {
            return Err(Error::NoMode);
        }
        Ok(Self { component, top, height, is_smooth })
    }

    /// Laplace's estimate of the log of its mass.
    pub(super) fn log_mass(&self) -> f64 {
        self.height + self.component.log_width()
    }

    /// Whether a point at some height is just a part of this peak.
    pub(super) fn covers(&self, point: &DVector<f64>, height: f64) -> bool {
        // Climbs that stop at a wall or on a plateau end all over it.
        let reach = if self.is_smooth { 1.0 } else { 4.0 + point.len() as f64 };
        let is_near = || self.component.squared_distance(point) < reach || *point == self.top;
        height < self.height + 0.1 && is_near()
    }
}

/// A search, in multiples of one side of an axis, for where the density has fallen by [`FALL`].
struct Ray {
    direction: DVector<f64>,
    /// The farthest multiple known to be high, and the log density there.
    high: (f64, f64),
    /// The nearest multiple known to be low.
    low: f64,
    next: f64,
    leap: f64,
    is_done: bool,
}

/// How far the density reaches forwards and backwards along each axis.
fn reaches(survey: &mut Survey, summit: &Summit) -> Result<Vec<f64>, Error> {
    let directions = summit.axes.column_iter().flat_map(|axis| [axis.into_owned(), -axis]);
    let mut rays: Vec<Ray> = directions.map(|direction| Ray::new(direction, summit)).collect();
    loop {
        let open: Vec<&mut Ray> = rays.iter_mut().filter(|ray| !ray.is_done).collect();
        if open.is_empty() {
            break;
        }
        let points: Vec<Point> = open.iter().map(|ray| ray.at(summit, ray.next)).collect();
        for (ray, value) in open.into_iter().zip(survey.values(&points)?) {
            ray.learn(summit.height, value);
        }
    }
    for ray in &rays {
        ray.check_that_it_ends(survey, summit)?;
    }
    Ok(rays.iter().map(|ray| ray.next).collect())
}

impl Ray {
    fn new(direction: DVector<f64>, summit: &Summit) -> Self {
        let (high, low) = ((0.0, summit.height), f64::INFINITY);
        Self { direction, high, low, next: 2.0, leap: 2.0, is_done: false }
    }

    fn at(&self, summit: &Summit, multiple: f64) -> Point {
        (&summit.point + &self.direction * multiple).data.into()
    }

    /// Leaps out or in until the fall is bracketed, then bisects on a log scale.
    fn learn(&mut self, height: f64, value: f64) {
        let fall = height - value;
        if (0.6 * FALL..1.6 * FALL).contains(&fall) {
            self.next *= (FALL / fall).sqrt();
            self.is_done = true;
            return;
        }
        if value.is_finite() && fall < FALL {
            self.high = (self.next, value);
        } else {
            self.low = self.next;
        }
        let (high, low) = (self.high.0, self.low);
        self.next = match (high > 0.0, low.is_finite()) {
            (true, true) => high.sqrt() * low.sqrt(),
            (true, false) => high * self.leap,
            (false, _) => low / self.leap,
        };
        self.leap = (self.leap * self.leap).min(1e10);
        self.is_done = low < 1.05 * high || !(1e-30..1e250).contains(&self.next);
    }

    /// Fails if the ray ended only because floating point gave out.
    fn check_that_it_ends(&self, survey: &mut Survey, summit: &Summit) -> Result<(), Error> {
        let (multiple, value) = self.high;
        if multiple < 0.9 * self.next && self.next < 1e250 {
            return Ok(());
        }
        let bounds = survey.target.bounds();
        let (free, top) = (self.at(summit, multiple), summit.point.as_slice());
        let (point, top) = (bounds.point(&free), bounds.point(top));
        let beyond = bounds.point(&self.at(summit, 1.2 * multiple));
        for (coordinate, reached) in point.iter().enumerate() {
            if reached.abs() > FARTHEST {
                let is_neck = bounds.is_bounded(coordinate) && falls_elsewhere(survey, coordinate)?;
                return Err(if is_neck { Error::NoMode } else { Error::Improper { coordinate } });
            }
            if bounds.touches(coordinate, &beyond) {
                // The neck of a funnel rises without end too, yet holds next to no mass.
                let is_level = value < summit.height + FALL && !bounds.touches(coordinate, &top);
                return Err(if is_level { Error::Improper { coordinate } } else { Error::NoMode });
            }
        }
        Ok(())
    }
}

/// Whether the density, from a random point, falls steeply as a logarithmic coordinate grows. If a
/// ray stayed high all the same, it ran up a neck, as when a concentration squeezes other variables.
fn falls_elsewhere(survey: &mut Survey, coordinate: usize) -> Result<bool, Error> {
    const FAR: f64 = 20.0;
    const STEEP: f64 = 1000.0;
    let near = survey.normals(survey.dimension());
    let mut far = near.clone();
    far[coordinate] = FAR;
    let heights = survey.values(&[near, far])?;
    Ok(heights[1] < heights[0] - STEEP)
}
