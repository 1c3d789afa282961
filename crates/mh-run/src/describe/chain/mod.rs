//! A finite chain, as a worked solution: what kind of chain it is and why, and then its tables.

mod facts;
mod files;
mod grids;
mod plots;
mod show;
mod tables;
mod words;
