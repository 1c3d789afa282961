//! The one driver: threads, warm-up, stopping, progress and cancellation for every kernel.

mod driver;
mod optimise;
mod outcome;
mod plan;
mod replay;
mod sample;
mod stage;
mod stopping;
mod verdict;

pub use driver::Driver;
pub use optimise::{Budget, Solution};
pub use outcome::{Effort, Run, Stopped};
pub use plan::{Plan, Progress};
pub use stage::Chains;
