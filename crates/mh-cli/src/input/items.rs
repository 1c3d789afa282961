//! Knapsack items.
