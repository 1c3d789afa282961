//! Sampling and integration of densities on real vectors.
