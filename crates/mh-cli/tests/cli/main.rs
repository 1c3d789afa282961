//! Tests of the `mh` binary, as users run it. They share one executable, to spare linking.

#![allow(dead_code)]

mod audit;
mod chain;
mod discrete;
mod formula;
mod harness;
mod integrate;
mod knapsack;
mod quadratic;
mod sample;
mod tsp;
