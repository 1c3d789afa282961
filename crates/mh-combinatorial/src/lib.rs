//! Sampling and annealing on bit vectors, permutations, knapsacks, cuts and tours.

pub mod tsp;
