//! What a change of variables must do, and how those of several variables make one.

use std::ops::Range;
use std::sync::Arc;

use mh_lanes::Lanes;

use crate::rows::{Point, point_in, splat};

/// A smooth, one-to-one map from unconstrained coordinates to a variable's values.
pub(crate) trait Transform: Send + Sync {
    /// How many coordinates it takes, and values it gives.
    fn size(&self) -> usize;

    /// How many rows [`constrain`](Self::constrain) leaves for [`pull_back`](Self::pull_back).
    fn scratch_size(&self) -> usize {
        0
    }

    /// Roughly how many arithmetic operations it takes.
    fn cost(&self) -> usize {
        self.size()
    }

    /// Writes the values, and returns the log of the Jacobian. That is `-inf` for a point that
    /// has none.
    fn constrain(
        &self,
        unconstrained: &[Lanes],
        values: &mut [Lanes],
        scratch: &mut [Lanes],
    ) -> Lanes;

    /// The inverse, for one point: infinite on a bound, and NaN beyond one.
    fn unconstrain(&self, values: &[f64]) -> Point;

    /// Turns the gradient of a log density of the values into that of the unconstrained
    /// coordinates' log density, Jacobian included.
    fn pull_back(
        &self,
        unconstrained: &[Lanes],
        values: &[Lanes],
        scratch: &mut [Lanes],
        gradient: &mut [Lanes],
    );

    /// For each point, about how much more mass lies just beyond it where floating point can't
    /// follow, beside its own. It is zero except very near such a limit.
    fn unresolved(&self, _unconstrained: &[Lanes], _values: &[Lanes]) -> Lanes {
        Lanes::ZERO
    }

    /// The values of one point.
    fn point(&self, unconstrained: &[f64]) -> Point {
        let [mut values, mut scratch] =
            [self.size(), self.scratch_size()].map(|size| vec![Lanes::ZERO; size]);
        self.constrain(&splat(unconstrained), &mut values, &mut scratch);
        point_in(&values, 0)
    }
}

/// The transform of several variables, each of which has its own coordinates.
pub(super) fn side_by_side(variables: Vec<Arc<dyn Transform>>) -> Arc<dyn Transform> {
    if let [only] = &variables[..] {
        return Arc::clone(only);
    }
    let mut product = Product::default();
    for transform in variables {
        debug_assert_eq!(transform.scratch_size(), 0);
        let rows = product.size..product.size + transform.size();
        product.size = rows.end;
        product.parts.push((transform, rows));
    }
    Arc::new(product)
}

#[derive(Default)]
struct Product {
    /// Each variable's transform, which takes no scratch space, and its coordinates.
    parts: Vec<(Arc<dyn Transform>, Range<usize>)>,
    size: usize,
}

impl Transform for Product {
    fn size(&self) -> usize {
        self.size
    }

    fn constrain(&self, unconstrained: &[Lanes], values: &mut [Lanes], _: &mut [Lanes]) -> Lanes {
        mh_lanes::vectorised!(|_| {
            let mut log_jacobian = Lanes::ZERO;
            for (part, rows) in &self.parts {
                let (from, to) = (&unconstrained[rows.clone()], &mut values[rows.clone()]);
                log_jacobian += part.constrain(from, to, &mut []);
            }
            log_jacobian
        })
    }

    fn unconstrain(&self, values: &[f64]) -> Point {
        self.parts.iter().flat_map(|(part, rows)| part.unconstrain(&values[rows.clone()])).collect()
    }

    fn pull_back(
        &self,
        unconstrained: &[Lanes],
        values: &[Lanes],
        _: &mut [Lanes],
        gradient: &mut [Lanes],
    ) {
        for (part, rows) in &self.parts {
            let (from, to) = (&unconstrained[rows.clone()], &values[rows.clone()]);
            part.pull_back(from, to, &mut [], &mut gradient[rows.clone()]);
        }
    }

    fn unresolved(&self, unconstrained: &[Lanes], values: &[Lanes]) -> Lanes {
        self.parts.iter().fold(Lanes::ZERO, |most, (part, rows)| {
            let own = part.unresolved(&unconstrained[rows.clone()], &values[rows.clone()]);
            Lanes::from_fn(|lane| most[lane].max(own[lane]))
        })
    }
}
