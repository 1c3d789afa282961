//! Numbers that are in memory already, in place of a file.

use crate::error::{Error, Result, count};
use crate::record::Record;

/// A matrix in memory. It gives the same instance as a table of its shortest decimals would.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Matrix {
    /// The numbers of rows and of columns.
    pub shape: [usize; 2],
    /// Every entry, row after row; or else those that `places` lists.
    pub values: Vec<f64>,
    /// For a sparse matrix, the row and the column of each value, from 0. Repeats add up.
    pub places: Option<[Vec<u32>; 2]>,
    /// Distinct names for the rows, which those of a square matrix share with its columns.
    pub labels: Option<Vec<String>>,
}

impl Matrix {
    /// Checks that its parts agree, and sums it up for a result.
    pub(crate) fn record(&self) -> Result<Record> {
        let ([rows, columns], length) = (self.shape, self.values.len());
        let fits = |places: &[u32], count: usize| {
            places.len() == length && places.iter().all(|&place| (place as usize) < count)
        };
        let is_whole = match &self.places {
            Some([down, across]) => fits(down, rows) && fits(across, columns),
            None => rows.checked_mul(columns) == Some(length),
        };
        if rows == 0 {
            return Err(Error::new("this matrix is empty"));
        }
        if !is_whole {
            return Err(Error::new("the entries of this matrix don't fit its shape"));
        }
        let mut checksum = crc32fast::Hasher::new();
        add_words(&mut checksum, &self.values, f64::to_le_bytes);
        for places in self.places.iter().flatten() {
            add_words(&mut checksum, places, u32::to_le_bytes);
        }
        if let Some(labels) = &self.labels {
            check_labels(labels, rows)?;
            checksum.update(labels.join("\n").as_bytes());
        }
        Ok(Record { checksum: checksum.finalize(), rows, ..Record::default() })
    }

    /// The number of its rows, if it is square and has at most `most` of them.
    pub(crate) fn size(&self, most: usize) -> Result<usize> {
        let cause = match self.shape {
            [rows, columns] if rows != columns => format!(
                "this matrix is not square: it has {} rows and {} columns",
                count(rows),
                count(columns)
            ),
            [rows, _] if rows > most => {
                format!("this matrix is past the limit of {} rows", count(most))
            }
            [rows, _] => return Ok(rows),
        };
        Err(Error::new(cause))
    }

    /// The rows, columns and values of its entries, which must be finite. Zeros may be left out.
    pub(crate) fn into_entries(self) -> Result<([Vec<u32>; 2], Vec<f64>)> {
        let Self { shape: [_, width], mut values, places, .. } = self;
        let [rows, columns] = places.unwrap_or_else(|| {
            let kept = values.iter().filter(|&&value| value != 0.0).count();
            let [mut rows, mut columns] = [(); 2].map(|()| Vec::with_capacity(kept));
            for (values, row) in values.chunks(width).zip(0..) {
                columns.extend((0..width as u32).filter(|&column| values[column as usize] != 0.0));
                rows.resize(columns.len(), row);
            }
            values.retain(|&value| value != 0.0);
            [rows, columns]
        });
        match values.iter().position(|value| !value.is_finite()) {
            Some(at) => Err(not_finite(rows[at] as usize, columns[at] as usize, values[at])),
            None => Ok(([rows, columns], values)),
        }
    }
}

/// Bad input in one entry, whose row and column are given from 0 and shown from 1.
pub(crate) fn bad_entry(row: usize, column: usize, cause: &str) -> Error {
    Error::new(format!("in row {} and column {}: {cause}", row + 1, column + 1))
}

pub(crate) fn not_finite(row: usize, column: usize, value: f64) -> Error {
    bad_entry(row, column, &format!("{value} is not a finite number"))
}

/// The shortest decimal that reads back as `number`.
pub(crate) fn shortest(number: f64, buffer: &mut zmij::Buffer) -> &str {
    let digits = buffer.format(number);
    digits.strip_suffix(".0").unwrap_or(digits)
}

fn check_labels(labels: &[String], rows: usize) -> Result<()> {
    if labels.len() != rows {
        let (rows, labels) = (count(rows), count(labels.len()));
        return Err(Error::new(format!("this matrix has {rows} rows, but {labels} are named")));
    }
    let mut seen = foldhash::HashSet::default();
    match labels.iter().find(|label| label.is_empty() || !seen.insert(*label)) {
        Some(label) => Err(Error::new(format!("the label `{label}` is empty or repeated"))
            .remedy("give each row a name of its own")),
        None => Ok(()),
    }
}

/// The checksum is fast only on long runs of bytes, so they are gathered first.
fn add_words<T: Copy, const BYTES: usize>(
    checksum: &mut crc32fast::Hasher,
    items: &[T],
    bytes: impl Fn(T) -> [u8; BYTES],
) {
    for run in items.chunks(4096) {
        checksum.update(Vec::from_iter(run.iter().map(|&item| bytes(item))).as_flattened());
    }
}
