//! Numbers that are either known, or recorded as operations on the parameters.
//!
//! The program is run once, on such numbers, one scalar at a time. Its loops, calls, indexes and
//! branches on the data all happen then, and what is left behind is a [`Trace`] of arithmetic.

mod functions;
mod real;
mod recorder;
mod replay;
mod store;

pub(crate) use real::Real;
pub(crate) use recorder::{
    call, check_room, confine, dot, draw, fold, forbid, input, is_reached, memo, penalty, record,
    record_draws, require, set_reached, sum,
};
pub(crate) use replay::Replay;
pub(crate) use store::{Call, Head, Id, Opaque, Term, Trace};
