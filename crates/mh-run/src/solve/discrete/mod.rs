//! What the kinds that work on bits share.

mod settings;

use mh_combinatorial::{Error as Failure, Sampled};

use super::solved::Solved;
use crate::error::Error;
use crate::job::Job;
use crate::result::Sample;

/// Estimates that were sampled or summed.
pub(super) fn solved(sampled: Sampled) -> Solved<Sample> {
    let mut solved = Solved::from(sampled.run);
    solved.answer.method = Some(sampled.method.to_owned());
    solved.answer.states = sampled.sum.map(|sum| sum.states as u64);
    solved
}

/// A failure that has no more to say in terms of the config.
pub(super) fn refusal(failure: Failure, job: &Job) -> Error {
    match failure {
        Failure::Core(mh_core::Error::Stopped(_)) => job.stopped("before there was a result"),
        failure => Error::config(failure),
    }
}
