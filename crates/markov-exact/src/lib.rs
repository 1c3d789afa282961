//! Exact analysis of finite Markov chains, accurate in every entry.
