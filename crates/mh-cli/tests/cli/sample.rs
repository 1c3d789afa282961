//! Sampling real variables.
