//! What the samplers ask of a density: its value at several points at once.

use mh_core::Quantity;
use mh_lanes::Lanes;

/// A function of several points at once, called as `evaluator(points, active, values)`.
///
/// Each point takes one lane: its coordinate `i` is `points[i][lane]`, and its output `k` goes to
/// `values[k][lane]`. Only the first `active` lanes count; they hold finite points within the
/// bounds. The rest are padding, which an evaluator may compute or skip. A lane's outputs must
/// not depend on the other lanes.
///
/// An evaluator owns its scratch space, so each thread makes its own.
pub type Evaluator<'a> = Box<dyn FnMut(&[Lanes], usize, &mut [Lanes]) + Send + 'a>;

/// An unnormalised density on real vectors, evaluated in lanes.
///
/// Implement this when the density has vector code of its own.
/// [`Closure`](crate::Closure) lifts a plain function.
pub trait Density: Sync {
    /// How many coordinates a point has.
    fn dimension(&self) -> usize;

    /// Gives one value: the log of the density, which is `-inf` where the density is zero.
    fn log_density(&self) -> Evaluator<'_>;

    /// Gives `1 + dimension` values: the log of the density, then its partial derivatives.
    /// Without it, samplers that want a gradient take finite differences.
    fn gradient(&self) -> Option<Evaluator<'_>> {
        None
    }

    /// The quantities whose means are wanted; by default the coordinates.
    fn reported(&self) -> Vec<Quantity> {
        coordinates(self.dimension())
    }

    /// Gives one value for each of [`reported`](Self::reported).
    fn quantities(&self) -> Evaluator<'_> {
        Box::new(|points, _, values| values.copy_from_slice(points))
    }

    /// Roughly how many arithmetic operations one point takes, every data row counted.
    /// It sizes the search for modes and the number of chains.
    fn cost(&self) -> usize {
        10 * self.dimension()
    }

    /// The same for the [`quantities`](Self::quantities), if they take much.
    fn quantities_cost(&self) -> usize {
        0
    }

    /// Whether its evaluators take as long for one active lane as for all. If so, a lone chain
    /// tries several proposals at once.
    fn is_vectorised(&self) -> bool {
        true
    }
}

impl<D: Density + ?Sized> Density for &D {
    fn dimension(&self) -> usize {
        D::dimension(self)
    }

    fn log_density(&self) -> Evaluator<'_> {
        D::log_density(self)
    }

    fn gradient(&self) -> Option<Evaluator<'_>> {
        D::gradient(self)
    }

    fn reported(&self) -> Vec<Quantity> {
        D::reported(self)
    }

    fn quantities(&self) -> Evaluator<'_> {
        D::quantities(self)
    }

    fn cost(&self) -> usize {
        D::cost(self)
    }

    fn quantities_cost(&self) -> usize {
        D::quantities_cost(self)
    }

    fn is_vectorised(&self) -> bool {
        D::is_vectorised(self)
    }
}

pub(crate) fn coordinates(dimension: usize) -> Vec<Quantity> {
    (1..=dimension).map(|index| Quantity::variable(format!("x[{index}]"))).collect()
}
