//! The augmented Lagrangian of Hestenes, Powell and Rockafellar.
//!
//! A constraint with gap `g` costs `λg + μg²/2`. For an inequality the cost is level once
//! `λ + μg < 0`. Setting `λ` to the cost's slope, again and again, takes it to the constraint's
//! price. So the least cost comes to lie on the constraint while the stiffness `μ` is still modest,
//! where a plain penalty would have to be a wall.

use super::objective::Relation;

/// The cost of one constraint.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Lagrangian {
    /// What it asks of its gap.
    pub relation: Relation,
    /// `λ`.
    pub multiplier: f64,
    /// `μ`, which is above zero.
    pub stiffness: f64,
}

impl Lagrangian {
    /// One whose price is yet to be learnt.
    pub fn new(relation: Relation, stiffness: f64) -> Self {
        Self { relation, multiplier: 0.0, stiffness }
    }

    /// What a gap adds to the value.
    #[inline(always)]
    pub fn cost(&self, gap: f64) -> f64 {
        let gap = self.counted(gap);
        gap * (self.multiplier + 0.5 * self.stiffness * gap)
    }

    /// The derivative of the cost.
    pub fn slope(&self, gap: f64) -> f64 {
        self.multiplier + self.stiffness * self.counted(gap)
    }

    /// Moves the multiplier a `share` of the way to the slope at `gap`.
    pub fn learn(&mut self, gap: f64, share: f64) {
        let step = share * self.stiffness * self.counted(gap);
        if step.is_finite() {
            self.multiplier += step;
        }
    }

    /// The gap, or the point from which the cost is level. It is zero when the constraint holds,
    /// and is either tight or has no price.
    #[inline(always)]
    pub fn counted(&self, gap: f64) -> f64 {
        let level = -self.multiplier / self.stiffness;
        if self.relation != Relation::Equal && gap < level { level } else { gap }
    }
}
