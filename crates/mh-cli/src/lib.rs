//! The mh command: Metropolis–Hastings sampling, integration, annealing and exact chain analysis.
