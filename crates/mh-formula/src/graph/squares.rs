//! Sums of squares of a linear predictor, reduced to a few rows when the formula is compiled.
//!
//! If X = QR, then ‖Xc‖² = ‖Rc‖², and R has only as many rows as X has columns. Givens rotations
//! find it in one pass over the data. Unlike XᵀX it doesn't square the condition number, so it is
//! as accurate as summing the rows. A coefficient may also differ between groups of rows: each
//! group then keeps its own top rows of R, and all groups share the rest.

use super::{Node, Unary};

/// With more columns than this, finding R could outlast the sampling that it is meant to shorten.
const MOST_COLUMNS: usize = 200;

/// A column of data, and its coefficient: a scalar, or a value for each group.
#[derive(Clone, Copy)]
struct Predictor<'g> {
    column: Node<'g>,
    coefficient: Node<'g>,
}

/// A linear predictor, with the coefficients that differ between groups first.
struct Design<'g> {
    predictors: Vec<Predictor<'g>>,
    /// How many of them differ between groups.
    varying: usize,
    /// Each row's group, counted from 1.
    index: Node<'g>,
    groups: usize,
}

impl<'g> Node<'g> {
    /// The sum of `weight * self²`, if this is linear in the data and fewer rows will do.
    pub(super) fn sum_of_squares(self, weight: Self) -> Option<Self> {
        // Integers would no longer add up exactly.
        if self.range().whole {
            return None;
        }
        let design = Design::of(self)?;
        let width = design.predictors.len();
        if width > MOST_COLUMNS || 2 * (design.varying * design.groups + width) > self.len() {
            return None;
        }
        let triangle = design.triangle(weight.unary(Unary::Sqrt))?;
        let (own, shared) = triangle.split_at(design.groups * design.varying * width);
        let mut total = design.squares(shared, design.varying);
        for row in 0..design.varying {
            let rows = own.chunks(width).skip(row).step_by(design.varying);
            total = total + design.squares(&rows.flatten().copied().collect::<Vec<_>>(), row);
        }
        Some(total)
    }
}

impl<'g> Design<'g> {
    fn of(node: Node<'g>) -> Option<Self> {
        let mut grouping = None;
        let mut predictors: Vec<Predictor> = Vec::new();
        let is_factor = |x: Node| x.is_scalar() || (!x.is_constant() && x.grouped().is_some());
        for term in node.terms(is_factor) {
            let mut coefficient = term.rest.is_scalar().then_some(term.factor)?;
            if !coefficient.is_scalar() {
                let (source, index) = coefficient.grouped()?;
                if *grouping.get_or_insert((index, source.len())) != (index, source.len()) {
                    return None;
                }
                coefficient = source;
            }
            match predictors.iter_mut().find(|predictor| predictor.column == term.weight) {
                Some(predictor) => predictor.coefficient = predictor.coefficient + coefficient,
                None => predictors.push(Predictor { column: term.weight, coefficient }),
            }
        }
        predictors.sort_by_key(|predictor| predictor.coefficient.is_scalar());
        let varying = predictors.partition_point(|predictor| !predictor.coefficient.is_scalar());
        let (index, groups) = grouping.unwrap_or((node.graph.number(1.0), 1));
        Some(Self { predictors, varying, index, groups })
    }

    /// The rows of R, if all are finite: each group's own in turn, and then the shared ones.
    fn triangle(&self, scale: Node<'g>) -> Option<Vec<f64>> {
        let width = self.predictors.len();
        let own_rows = self.groups * self.varying;
        let mut triangle = vec![0.0; (own_rows + width - self.varying) * width];
        let mut columns: Vec<Node> = self.predictors.iter().map(|p| p.column * scale).collect();
        columns.push(self.index);
        let mut incoming = vec![0.0; width];
        self.index.graph.scan(&columns, |_, tile| {
            for (row, &group) in tile[width].iter().enumerate() {
                incoming.iter_mut().zip(tile).for_each(|(value, column)| *value = column[row]);
                let own = (group as usize - 1) * self.varying;
                let rows = (own..own + self.varying).chain(own_rows..);
                for (pivot, kept) in (0..width).zip(rows) {
                    rotate(&mut triangle[kept * width..][pivot..width], &mut incoming[pivot..]);
                }
            }
        });
        triangle.iter().all(|value| value.is_finite()).then_some(triangle)
    }

    /// The sum of squares over some rows of R, whose columns before `first` are zero.
    fn squares(&self, rows: &[f64], first: usize) -> Node<'g> {
        let (graph, width) = (self.index.graph, self.predictors.len());
        let mut fitted = graph.number(0.0);
        if rows.is_empty() {
            return fitted;
        }
        for (number, predictor) in self.predictors.iter().enumerate().skip(first) {
            let column = graph.data(rows.iter().skip(number).step_by(width).copied().collect());
            fitted = fitted + predictor.coefficient * column;
        }
        fitted.square().plain_sum(rows.len() / width)
    }
}

/// Rotates two rows so that the first element of `incoming` becomes zero.
fn rotate(kept: &mut [f64], incoming: &mut [f64]) {
    let (a, b) = (kept[0], incoming[0]);
    if b == 0.0 {
        return;
    }
    let square = a * a + b * b;
    let length = if square.is_normal() { square.sqrt() } else { a.hypot(b) };
    let (cosine, sine) = (a / length, b / length);
    for (kept, incoming) in kept.iter_mut().zip(incoming) {
        (*kept, *incoming) = (cosine * *kept + sine * *incoming, cosine * *incoming - sine * *kept);
    }
}
