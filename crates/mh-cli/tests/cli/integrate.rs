//! Integrals.
