//! Approximating a density by a mixture: climb to its modes, put a component on each, then refit.

mod climb;
mod curvature;
mod evaluator;
mod fit;
mod grow;
mod importance;
mod independent;
mod labels;
mod laplace;
mod mixture;
mod refit;
mod search;
mod starts;
mod tails;
mod variational;

pub(crate) use evaluator::BatchEvaluator;
pub(crate) use fit::Fit;
pub(crate) use importance::ImportanceSample;
pub(crate) use independent::{Independent, ShapedWalk};
pub(crate) use labels::Shapes;
pub(crate) use mixture::{Component, Mixture};
pub(crate) use refit::by_weights;
