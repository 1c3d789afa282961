//! Sampling bits and permutations.
