//! Sampling when the variables are bits or permutations.

use super::sample;
use crate::error::{Error, Result};
use crate::job::Job;
use crate::model;
use crate::output::Outcome;

pub(super) fn run(_config: &sample::Config, _model: &model::Config, _job: &Job) -> Result<Outcome> {
    Err(Error::failure("discrete sampling is not built yet"))
}
