//! Tables and problem instances, read from files as people save them.
//!
//! A table may be text with any usual separator, encoding and decimal mark, or an xlsx workbook.
//! Titles, comments and totals are left out, and a [`Record`] says which lines those were. What
//! could mean two things is refused, with an [`Error`] that gives the place, cause and remedy.
//!
//! ```
//! use mh_io::{Column, Source, Table, Want};
//!
//! let file = "Harvest\n\nfield;tonnes\nnorth;1,5\nsouth;2,25\nTotal;3,75\n";
//! let table = Table::open(Source::new("harvest.csv", file.as_bytes()), &["tonnes"])?;
//! let (data, record) = table.read(&[("tonnes", Want::Values)])?;
//!
//! assert_eq!(data.columns, [Column::Numbers(vec![1.5, 2.25])]);
//! let left_out: Vec<_> = record.left_out.iter().map(|lines| lines.first).collect();
//! assert_eq!((record.rows, left_out), (2, vec![1, 6]));
//! # Ok::<(), mh_io::Error>(())
//! ```
//!
//! | reader | takes |
//! | --- | --- |
//! | [`Table`] | named columns of numbers or labels |
//! | [`Cities::read`] | coordinates, square tables of costs, TSPLIB |
//! | [`Items::read`] | tables of values and weights, Pisinger's and Jooken's layouts |
//! | [`Graph::read`] | lists of edges, Gset, Biq Mac, square matrices, qbsolv, dimod's COO |
//! | [`Chain::read`] | square tables, lists of moves, Matrix Market, observed sequences |
//! | [`read_text`] | the whole of a small text file |
//!
//! Cities, graphs and chains can also be made from a [`Matrix`] in memory.

mod cell;
mod chain;
mod cities;
mod columns;
mod error;
mod graph;
mod input;
mod items;
mod labels;
mod matrix;
mod record;
mod source;
mod table;
#[cfg(test)]
mod tests;
mod text;
mod workbook;

pub use chain::{Chain, ChainOptions, Entries, Evaluate, Layout, Weights};
pub use cities::{Cities, CityDetails, Distances, Metric, OtherColumns};
pub use columns::{Column, Data, Lines, Table, Want};
pub use error::{Error, ErrorKind, Place, Result, count, counted};
pub use graph::{Graph, Meaning};
pub use items::{Decimal, Items};
pub use labels::{Labels, look_alikes};
pub use matrix::Matrix;
pub use record::{LeftOut, Note, Reason, Record};
pub use source::{Options, Source};
pub use text::read_text;
