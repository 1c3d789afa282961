//! The exact check of a small discrete sampler.

use super::Experiment;
use crate::error::{Error, Result};
use crate::job::Job;
use crate::output::Outcome;

pub(super) fn run(_experiment: &Experiment, _job: &Job) -> Result<Outcome> {
    Err(Error::failure("the audit is not built yet"))
}
