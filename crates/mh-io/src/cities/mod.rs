//! Cities from a TSPLIB file, a table of coordinates or a square table of costs.

mod instance;
mod layout;
mod tables;
#[cfg(test)]
mod tests;
mod tsplib;

pub use instance::{Cities, CityDetails, Distances, Metric, OtherColumns};

use crate::error::Result;
use crate::input::Input;
use crate::matrix::Matrix;
use crate::record::Record;
use crate::source::Source;

impl Cities {
    /// Reads cities in any of their formats.
    ///
    /// # Errors
    /// If the source is malformed, or has more than a million cities, or 20,000 in a square table.
    pub fn read(source: Source<'_>) -> Result<(Self, Record)> {
        let input = Input::open(source)?;
        if tsplib::recognises(input.head()) {
            return tsplib::read(input);
        }
        tables::read(input)
    }

    /// Takes a dense matrix of two columns as points in the plane, and any other as costs, in which
    /// NaN is an empty cell.
    ///
    /// # Errors
    /// If it is neither, or past the limits of `read`.
    pub fn from_matrix(matrix: Matrix) -> Result<(Self, Record)> {
        tables::from_matrix(matrix)
    }
}
