//! Tests of the `mh` binary, as users run it. They share one executable, to spare linking.

mod audit;
mod chain;
mod chances;
mod command;
mod discrete;
mod evidence;
mod examples;
mod files;
mod formula;
mod harness;
mod in_memory;
mod integrate;
mod knapsack;
mod merge;
mod optimise;
mod out;
mod pinned;
mod quadratic;
mod report;
mod sample;
mod signals;
mod stan;
mod stored;
mod sweep;
mod trust;
mod tsp;
