//! Arithmetic and random numbers, many at a time, with run-time CPU dispatch.
