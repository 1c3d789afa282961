//! What the files of a result are called.

pub(crate) const RESULT: &str = "result.json";
pub(crate) const REPORT: &str = "report.html";
/// The page of the best run of a merge.
pub(crate) const BEST_REPORT: &str = "best.html";
pub(crate) const DRAWS: &str = "draws.csv";
pub(crate) const SOLUTION: &str = "solution.csv";
pub(crate) const TOUR: &str = "tour.csv";
pub(crate) const TSPLIB_TOUR: &str = "tour.tour";

/// The table of a [`sweep`](crate::sweep()).
pub const SWEEP_CSV: &str = "sweep.csv";

/// The files of a [`Sample`](crate::result::Sample) that is also written in CmdStan's format.
// From version 2, cmdstanpy reads the settings in the last, and not in the others' comments.
pub const STAN_CSV: [&str; 5] = [
    "stan/chain-1.csv",
    "stan/chain-2.csv",
    "stan/chain-3.csv",
    "stan/chain-4.csv",
    "stan/chain-1_config.json",
];

/// Every file that a chain may give.
pub(crate) const CHAIN_TABLES: [&str; 12] = [
    "absorption.csv",
    "classes.csv",
    "cost.csv",
    "counts.csv",
    "distribution.csv",
    "distribution_over_time.csv",
    "first_passage.csv",
    "fundamental.csv",
    "intervals.csv",
    "matrix.csv",
    "stationary.csv",
    "visits.csv",
];

/// Every name but [`RESULT`].
pub(crate) fn all() -> impl Iterator<Item = &'static str> {
    let single = [REPORT, BEST_REPORT, DRAWS, SOLUTION, TOUR, TSPLIB_TOUR, SWEEP_CSV];
    single.into_iter().chain(STAN_CSV).chain(CHAIN_TABLES)
}
