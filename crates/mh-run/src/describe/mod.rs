//! A result for people: described once, and shown as text, as a web page and as tables.

mod audit;
mod chain;
mod csv;
mod description;
mod grid;
mod integral;
mod knapsack;
mod optimum;
mod plot;
mod quadratic;
mod report;
mod sample;
mod show;
mod stan_csv;
mod sweep;
mod text;
mod tour;

pub(crate) use description::Description;
pub(crate) use grid::Grid;
pub(crate) use plot::{Axis, Bins, Plot, Series, Shape, Style};
pub(crate) use report::{describe, files, footnote, plots};
pub(crate) use show::File;
