//! Results as types. A [`Report`] holds an [`Answer`], which has a type for each kind of problem.

mod audit;
pub mod chain;
mod effort;
mod format;
mod input;
mod integral;
mod measure;
mod optimum;
mod point;
pub(crate) mod quantiles;
mod real;
mod report;
mod sample;
mod warning;

pub use audit::{Audit, Expectation, Failure};
pub use chain::Chain;
pub use effort::Effort;
pub use input::{Input, LeftOut};
pub use integral::Integral;
pub(crate) use measure::Measure;
pub use mh_core::{Draws, Stopped};
pub use optimum::{Amount, Knapsack, Label, Quadratic, Stage, Tour};
pub(crate) use optimum::{Packing, Route};
pub use point::{Elements, Optimum, Values};
pub use quantiles::Quantiles;
pub use report::{Answer, Attempt, Report, Sweep};
pub(crate) use report::{Merged, Part};
pub use sample::{Estimate, Sample};
pub use warning::Warning;
pub(crate) use warning::are_harmless;
