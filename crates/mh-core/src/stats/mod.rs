//! Error bars and diagnostics for correlated draws, in memory that doesn't grow with the run.
//!
//! A [`Tally`] keeps running sums and a bounded store of draws. The sums give [`Batches`] and
//! [`Moments`], and so the means and their errors; the store gives [`Draws`] and their [`Shape`].

mod aligned;
mod batches;
mod draws;
mod estimate;
mod moments;
mod pool;
mod quantiles;
mod ranks;
mod sort;
mod store;
mod tail;
mod tally;

pub use batches::{Batches, Mean, student_t_975};
pub use draws::Draws;
pub use estimate::Estimate;
pub(crate) use estimate::rounded;
pub(crate) use moments::{Moments, Spread};
pub use pool::{Interval, Outlier, Pool};
pub use quantiles::{quantile, weighted_quantiles};
pub(crate) use ranks::{Ranker, time_per_ranked_value};
pub(crate) use store::{FEWEST_DRAWS, Keeping, MOST_VALUES};
pub use tally::Tally;
