//! The base and the score of a path, and the target at one of its levels.

use std::f64::consts::PI;
use std::sync::Arc;

use mh_core::population::Level;
use mh_core::{Batch, Evaluate, Hints, Observe, Observer, Outputs, Target, TargetError};
use mh_lanes::{Generator, Lanes, vectorised};

use crate::rows::Point;
use crate::transform::{Bounds, Constrainer, Evaluator, Transformed};

/// The scale of a [`Cloud`]'s narrower half. On a log scale it spans a few orders of magnitude.
const NEAR: f64 = 2.0;

/// A path's two ends, in the unconstrained coordinates of `target`.
#[derive(Clone)]
pub(super) struct Ends<'a> {
    pub(super) target: Transformed<'a>,
    pub(super) base: Base<'a>,
}

#[derive(Clone)]
pub(super) enum Base<'a> {
    /// The score is the log of the target over this.
    Cloud(Arc<Cloud>),
    /// The target itself, of which these are draws. The score is the margin's one quantity.
    Target { draws: Arc<[Point]>, margin: Arc<dyn Observe + 'a> },
}

/// A wide density that owes nothing to any fit. Each coordinate is an even mixture of two of
/// Student's t with 3 degrees of freedom, centred on 0: one of scale [`NEAR`], and one of its own.
pub(super) struct Cloud {
    scales: Vec<f64>,
}

impl Cloud {
    /// One that covers values up to `reach` in size.
    pub(super) fn new(bounds: &Bounds, reach: f64) -> Self {
        let scale = |(coordinate, (low, high)): (usize, (f64, f64))| match high - low {
            _ if !bounds.is_bounded(coordinate) => reach.max(NEAR),
            f64::INFINITY => reach.ln().max(NEAR),
            _ => 2.0 * NEAR,
        };
        Self { scales: bounds.ranges().enumerate().map(scale).collect() }
    }

    pub(super) fn draw(&self, rows: &mut [Lanes], generator: &mut Generator) {
        let mut normals = [Lanes::ZERO; 4];
        for (row, &scale) in rows.iter_mut().zip(&self.scales) {
            generator.fill_normal(&mut normals);
            let ([z, a, b, c], coins) = (normals, generator.uniform());
            let t = z / ((a * a + b * b + c * c) / 3.0).map(f64::sqrt);
            *row = t * coins.map(|coin| if coin < 0.5 { NEAR } else { scale });
        }
    }

    /// Returns its log density, and takes `gradient` this `share` of the way to its own.
    fn log_density(&self, points: &[Lanes], share: f64, gradient: &mut [Lanes]) -> Lanes {
        let height = 3.0_f64.sqrt() / (3.0 * PI);
        vectorised!(|math| {
            let mut log_density = Lanes::ZERO;
            for (coordinate, (&x, &scale)) in points.iter().zip(&self.scales).enumerate() {
                let (mut density, mut slope) = (Lanes::ZERO, Lanes::ZERO);
                for scale in [NEAR, scale] {
                    let rate = 1.0 / (3.0 * scale * scale);
                    let fall = 1.0 / (x * x * rate + 1.0);
                    let own = fall * fall * (height / scale);
                    (density, slope) = (density + own, slope - own * fall * x * (4.0 * rate));
                }
                log_density += density.map(
                    #[inline(always)]
                    |density| math.ln(density),
                );
                if let Some(partial) = gradient.get_mut(coordinate) {
                    *partial = *partial * (1.0 - share) + slope / density * share;
                }
            }
            log_density
        })
    }
}

/// The target at one level.
#[derive(Clone)]
pub(super) struct AtLevel<'a> {
    pub(super) ends: Ends<'a>,
    pub(super) level: Level,
}

/// One thread's means of evaluating it.
pub(super) struct Scorer<'a> {
    level: Level,
    target: Evaluator<'a>,
    cloud: Option<Arc<Cloud>>,
    margin: Option<(Constrainer, Observer<'a>)>,
}

impl<'a> AtLevel<'a> {
    pub(super) fn scorer(&self) -> Scorer<'a> {
        let Ends { target, base } = &self.ends;
        let (cloud, margin) = match base {
            Base::Cloud(cloud) => (Some(Arc::clone(cloud)), None),
            Base::Target { margin, .. } => (None, Some((target.constrainer(), margin.observer()))),
        };
        Scorer { level: self.level, target: target.evaluator(), cloud, margin }
    }
}

impl Scorer<'_> {
    /// Writes the level's log density in `rows`, and its gradient if there is room. Returns the
    /// scores.
    pub(super) fn score(
        &mut self,
        points: Batch<'_>,
        rows: &mut [Lanes],
    ) -> Result<Lanes, TargetError> {
        self.target.evaluate(points, Outputs::new(rows))?;
        let (level, mut base, mut scores) = (self.level, rows[0], [Lanes::ZERO]);
        if let Some(cloud) = &self.cloud {
            base = cloud.log_density(points.rows(), 1.0 - level.beta, &mut rows[1..]);
            scores[0] = rows[0] - base;
        }
        if let Some((constrainer, margin)) = &mut self.margin {
            margin(Batch::new(constrainer.values(points.rows()), points.len()), &mut scores);
        }
        rows[0] = vectorised!(|_| base + scores[0].map(|score| level.log_factor(score)));
        Ok(scores[0])
    }
}

impl Target for AtLevel<'_> {
    fn dimension(&self) -> usize {
        self.ends.target.dimension()
    }

    fn evaluator<'a>(&self) -> Box<dyn Evaluate + 'a>
    where
        Self: 'a,
    {
        Box::new(self.scorer())
    }

    fn hints(&self) -> Hints {
        self.ends.target.hints()
    }
}

impl Evaluate for Scorer<'_> {
    fn evaluate(&mut self, points: Batch<'_>, out: Outputs<'_>) -> Result<(), TargetError> {
        out.unsplit(|rows| self.score(points, rows)).map(drop)
    }
}
