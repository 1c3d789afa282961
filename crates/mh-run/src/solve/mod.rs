//! From a config to a result. Each kind reads its input, calls a library and types the answer.

mod audit;
mod chain;
mod discrete;
mod integrate;
mod knapsack;
mod optimise;
mod quadratic;
pub(crate) mod run;
mod sample;
mod solved;
mod stan;
mod tsp;
