//! What a search asks of a problem.

use mh_lanes::Lanes;

use crate::target::{Batch, Hints, Support, TargetError};

/// A function to minimise, and the constraints on its points.
pub trait Objective: Sync {
    /// The values that each variable can take. No point outside them is ever evaluated.
    fn support(&self) -> Vec<Support>;

    /// What each constraint asks of its gap.
    fn relations(&self) -> &[Relation];

    /// An evaluator for one thread. It writes the value, and then each gap. A point where any of
    /// them is NaN is passed over.
    fn evaluator(&self) -> Evaluator<'_>;

    /// An evaluator that writes the value and then its gradient, if there is one.
    fn gradient(&self) -> Option<Evaluator<'_>> {
        None
    }

    /// What one evaluation costs, and whether spare lanes are free.
    fn hints(&self) -> Hints {
        Hints::default()
    }

    /// Where to begin, for each coordinate that has a start. It needn't be feasible.
    fn start(&self) -> Vec<Option<f64>> {
        Vec::new()
    }
}

/// Called as `evaluator(points, rows)`. An error ends the search.
pub type Evaluator<'a> = Box<dyn FnMut(Batch<'_>, &mut [Lanes]) -> Result<(), TargetError> + 'a>;

/// What a constraint asks of its gap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    /// That it is zero or less.
    AtMost,
    /// That it is less than zero.
    Below,
    /// That it is zero. On real variables, that means to within rounding.
    Equal,
}

impl Relation {
    /// How far a gap is from what is asked: zero just when it holds, and infinite at NaN.
    #[inline(always)]
    pub fn violation(self, gap: f64) -> f64 {
        let violation = match self {
            Self::AtMost => gap.max(0.0),
            Self::Below if gap == 0.0 => f64::MIN_POSITIVE,
            Self::Below => gap.max(0.0),
            Self::Equal => gap.abs(),
        };
        if gap.is_nan() { f64::INFINITY } else { violation }
    }

    /// The sum of the violations of several constraints.
    pub fn total_violation(relations: &[Self], gaps: impl IntoIterator<Item = f64>) -> f64 {
        let each = relations.iter().zip(gaps).map(|(relation, gap)| relation.violation(gap));
        each.fold(0.0, |total, violation| total + violation)
    }
}
