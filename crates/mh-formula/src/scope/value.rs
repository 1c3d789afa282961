//! What a part of a formula can stand for.

use std::collections::HashMap;
use std::sync::Arc;

use super::{Expression, Scope};
use crate::error::{Cell, Error, ErrorKind, Result};
use crate::graph::{Node, reach};

/// The distinct texts of a column, in order of first appearance.
pub type Levels = Arc<[String]>;

#[derive(Clone, Debug)]
pub(super) enum Value {
    Numbers(Expression),
    /// A text column's name and levels, and the position of each row's level.
    Levels(Arc<str>, Levels, Expression),
    /// Quoted text.
    Text(String),
    /// A run of columns.
    Run(Vec<Expression>),
}

impl Value {
    /// The value as numbers, or else the reason why it can't be.
    pub(super) fn numbers(&self, scope: &Scope) -> Result<Expression> {
        let refusal =
            |message: &str, help: &str| Err(Error::new(ErrorKind::Shape, message).help(help));
        match self {
            Self::Numbers(expression) => Ok(expression.clone()),
            Self::Levels(column, levels, codes) => {
                let numbers = levels_as_numbers(column, levels, scope.node(codes))?;
                Ok(Expression::of(numbers, codes.len))
            }
            Self::Text(_) => {
                refusal("text isn't a number", "compare it with a text column, using `==`")
            }
            Self::Run(_) => {
                refusal("a run of columns can't stand here", "use it as in `dot(b, x1..x40)`")
            }
        }
    }
}

/// Levels that are all numbers, `TRUE` or `FALSE` may be used as numbers. Otherwise this points at
/// the first cell that isn't, since a typing slip may be all that made the column text.
fn levels_as_numbers<'g>(column: &Arc<str>, levels: &Levels, codes: Node<'g>) -> Result<Node<'g>> {
    let number = |level: &String| match level.to_ascii_lowercase().parse::<bool>() {
        Ok(truth) => Some(f64::from(truth)),
        Err(_) => level.parse().ok().filter(|number: &f64| number.is_finite()),
    };
    let numbers: Vec<f64> = levels.iter().map_while(number).collect();
    let Some(text) = levels.get(numbers.len()) else {
        return Ok(codes.graph.data(numbers).gather(codes));
    };
    let row = codes.position(|code| code == (numbers.len() + 1) as f64);
    let cell = row.map(|(row, _)| Cell { column: column.clone(), row });
    let message = format!("`{column}` is used as numbers, but holds `{text}`");
    let help =
        format!("correct it, or use the column as text: `{column} == '{text}'` or `a[{column}]`");
    Err(Error { cell, ..Error::new(ErrorKind::Value, message).help(help) })
}

/// The position of `text` among `levels`, counted from 1.
pub(super) fn level_number(levels: &Levels, text: &str) -> Result<f64> {
    match levels.iter().position(|level| level == text) {
        Some(position) => Ok((position + 1) as f64),
        None => Err(Error::new(ErrorKind::Name, format!("there is no level `{text}`"))
            .help(format!("the first level is `{}`", levels[0]))
            .suggest(text, levels.iter().map(String::as_str))),
    }
}

/// For each of `levels`, its position among `others`, counted from 1, or 0 if it isn't there.
pub(super) fn translate(levels: &Levels, others: &Levels) -> Vec<f64> {
    let positions: HashMap<&String, usize> = others.iter().zip(1..).collect();
    levels.iter().map(|level| positions.get(level).map_or(0.0, |&at| at as f64)).collect()
}

impl Scope {
    /// Adds to an error the cell that gave row `row` of the constant `node`, if a column did.
    pub(super) fn in_cell(&self, error: Error, node: Node<'_>, row: usize) -> Error {
        let same_rows = |node: &Node| node.op().is_element_wise();
        let inputs =
            reach(&[node], |node| if same_rows(&node) { node.operands() } else { Vec::new() });
        let is_input = |value: &Option<Value>| match value {
            Some(Value::Numbers(data) | Value::Levels(_, _, data)) => {
                inputs.contains(&self.node(data))
            }
            _ => false,
        };
        let column = self.columns.iter().find(|(_, value)| is_input(value));
        match column {
            Some((column, _)) => {
                Error { cell: Some(Cell { column: column.clone(), row }), ..error }
            }
            None if node.is_scalar() => error,
            None => {
                Error { message: format!("{}, at element {}", error.message, row + 1), ..error }
            }
        }
    }
}
