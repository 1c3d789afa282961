//! Knapsacks.
