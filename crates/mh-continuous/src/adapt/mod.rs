//! Learning about a target in warm-up, and tuning kernels to it.

mod ensemble;
mod funnel;
mod gradient_check;
mod hmc;
mod information;
mod metric;
mod pilot;
mod probe;
mod scaling;
mod step_sizes;
mod walk;

pub(crate) use funnel::{Straightening, find_funnels};
pub(crate) use gradient_check::check_gradient;
pub(crate) use hmc::TunedHmc;
pub(crate) use pilot::{Pilot, Tuned};
pub(crate) use walk::{shape_walk, tune_walk};
