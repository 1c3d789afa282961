//! A result on disk: `result.json`, `report.html` and the result's tables, in one folder.

mod checksum;
mod contents;
mod destination;
mod lock;
mod open;
mod owned;

pub use destination::Destination;
pub use open::{open, read_config};
