//! The edges of a graph, or the terms of a QUBO.

mod benchmark;
mod instance;
mod list;
mod matrix;

pub use instance::{Graph, Meaning};

use crate::error::Result;
use crate::input::Input;
use crate::matrix::Matrix;
use crate::record::Record;
use crate::source::Source;
use crate::table::{Hash, Row, Rows};

impl Graph {
    /// Reads a table of `from, to, weight` or the layout of Gset and Biq Mac; and for a QUBO also a
    /// square matrix, qbsolv's format or dimod's COO.
    ///
    /// # Errors
    /// If the source is malformed or ambiguous, or has more than a million variables or 50 million
    /// terms.
    pub fn read(source: Source<'_>, meaning: Meaning) -> Result<(Self, Record)> {
        let input = Input::open(source)?;
        if input.head().starts_with("%%MatrixMarket") {
            let error = input.file_error("Matrix Market files are read only as chains");
            return Err(error.remedy(
                "delete the `%` lines, and begin with the numbers of variables and of entries",
            ));
        }
        if meaning == Meaning::Edges {
            return from_table(Rows::open(input)?, meaning, false);
        }
        let spins = declares_spins(&input)?;
        let (graph, record) = match benchmark::is_qbsolv(input.head()) {
            true => benchmark::read_qbsolv(input)?,
            false => from_table(Rows::open(input)?, meaning, spins.is_some())?,
        };
        Ok((Self { spins: spins == Some(true), ..graph }, record))
    }

    /// Takes a square matrix as Q in x′Qx, or as the weights of edges. Those must be symmetric or
    /// fill only one triangle.
    ///
    /// # Errors
    /// If they don't, if an entry is not finite, or past the limits of `read`.
    pub fn from_matrix(matrix: Matrix, meaning: Meaning) -> Result<(Self, Record)> {
        matrix::take(matrix, meaning)
    }
}

fn from_table(table: Rows, meaning: Meaning, is_coo: bool) -> Result<(Graph, Record)> {
    let first: Vec<&Row> = table.first_rows().take(2).collect();
    let is_numeric = table.starts_with_numbers();
    let has_counts = match first[..] {
        [counts] => counts.len() == 2 && counts.text(1) == "0",
        [counts, term] => counts.len() == 2 && term.len() == 3,
        _ => false,
    };
    if is_numeric && has_counts {
        return benchmark::read_counted(table.ragged(Hash::Always)?, meaning);
    }
    let may_be_matrix = meaning == Meaning::QuboTerms;
    // Three columns with no header are a list of terms.
    let is_list = !may_be_matrix
        || first.iter().all(|row| row.len() == 3 && !row.is_missing(0) && !row.is_quoted(2));
    if is_numeric && is_list && !table.opens_with_names(&list::sought()) {
        return list::read_bare(table.ragged(Hash::Always)?, meaning, is_coo);
    }
    let table = table.headed(list::sought())?;
    if may_be_matrix && matrix::recognises(&table) {
        return matrix::read(table);
    }
    list::read(table, meaning)
}

/// Whether the variables are spins, if a comment such as dimod's `# vartype=SPIN` says.
fn declares_spins(input: &Input) -> Result<Option<bool>> {
    let comments = input.head().lines().map(|line| line.trim_start_matches([' ', '\t', '"']));
    let declared = comments.filter(|line| line.starts_with('#')).find_map(|line| {
        let line = line.to_uppercase();
        let value = line.split_once("VARTYPE")?.1.trim_start().strip_prefix(['=', ':'])?;
        let mut words = value.split(|next: char| !next.is_alphanumeric());
        words.find(|word| !word.is_empty() && *word != "VARTYPE").map(str::to_owned)
    });
    match declared.as_deref() {
        None => Ok(None),
        Some(kind @ ("SPIN" | "BINARY")) => Ok(Some(kind == "SPIN")),
        Some(kind) => Err(input
            .file_error(format!("variables of the type `{kind:.60}` are not supported"))
            .remedy("use SPIN or BINARY")),
    }
}
