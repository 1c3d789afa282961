//! A QUBO as the square matrix Q of x′Qx, in which every entry counts once; and a graph as a matrix
//! in memory.

use super::instance::{Graph, MOST_TERMS, MOST_VARIABLES, Meaning, TOO_MANY_TERMS};
use super::list;
use crate::error::{Error, Result};
use crate::matrix::Matrix;
use crate::record::Record;
use crate::table::{Rows, Square};

const MOST_COLUMNS: usize = 10_000;

/// Whether a table of terms is a matrix, and not a list.
pub(super) fn recognises(table: &Rows) -> bool {
    let (rows, width) = (table.preview().len(), table.width());
    let is_square = table.may_be_square();
    let Some(header) = table.header() else {
        let has_corner = table.preview().next().is_some_and(|row| row.is_missing(0));
        return is_square && (width != 3 || has_corner);
    };
    if list::has_columns(table) {
        // Variables may be called `a`, `b` and `w`, but then so are the rows.
        let mut labels = header[1..].iter().zip(table.preview());
        return rows + 1 == width && labels.all(|(label, row)| label == row.text(0));
    }
    // Three rows under three headers may be a list whose headers are unknown. Variables have names
    // of one pattern, such as `x1, x2, x3` or `a, b, c`.
    let could_be_list = width == 3 && rows == 3 && table.preview().all(list::has_two_labels);
    is_square && (!could_be_list || header.iter().all(|name| name.len() == header[0].len()))
}

pub(super) fn read(table: Rows) -> Result<(Graph, Record)> {
    let mut square = Square::read(table, MOST_COLUMNS)?;
    let mut graph = Graph { size: square.size(), ..Graph::default() };
    let (mut short_row, mut is_lower_triangle) = (None, true);
    while let Some((from, row)) = square.next_row()? {
        for to in (0..row.len()).filter(|&to| !["", "-", "."].contains(&row.text(to))) {
            let weight = row.number(to)?;
            if weight != 0.0 {
                graph.push((from, to, weight), row)?;
            }
        }
        is_lower_triangle &= row.len() <= from + 1;
        if row.written < graph.size && short_row.is_none() {
            short_row = Some(row.row_error("this table is not square: this row is short"));
        }
    }
    if let Some(error) = short_row.filter(|_| !is_lower_triangle) {
        return Err(error.remedy("write 0 for each entry that is left out"));
    }
    let (names, record) = square.finish();
    Ok((Graph { names: names.unwrap_or_default(), ..graph }, record))
}

pub(super) fn take(mut matrix: Matrix, meaning: Meaning) -> Result<(Graph, Record)> {
    let (record, size) = (matrix.record()?, matrix.size(MOST_VARIABLES)?);
    let names = matrix.labels.take().unwrap_or_default();
    let ([rows, columns], weights) = matrix.into_entries()?;
    let entries =
        (0..weights.len()).map(|at| (rows[at] as usize, columns[at] as usize, weights[at]));
    let entries = entries.filter(|&(_, _, weight)| weight != 0.0);
    let terms = match meaning {
        Meaning::QuboTerms => entries.collect(),
        Meaning::Edges => {
            let turned = entries.clone().map(|(row, column, weight)| (column, row, weight));
            one_triangle(entries.collect(), turned.collect())?
        }
    };
    if terms.len() > MOST_TERMS {
        return Err(Error::new(TOO_MANY_TERMS));
    }
    Ok((Graph { size, terms, names, spins: false }, record))
}

type Terms = Vec<(usize, usize, f64)>;

/// What lies above the diagonal of a matrix or of its transpose, which must agree if both have any.
fn one_triangle(matrix: Terms, transpose: Terms) -> Result<Terms> {
    let [upper, lower] = [matrix, transpose].map(|mut terms| {
        terms.retain(|(row, column, _)| row < column);
        terms.sort_unstable_by_key(|&(row, column, _)| (row, column));
        terms
    });
    match (upper.is_empty(), lower.is_empty()) {
        (true, _) => Ok(lower),
        (false, false) if upper != lower => {
            Err(Error::new("the weights of a cut must be symmetric, or fill only one triangle"))
        }
        _ => Ok(upper),
    }
}
