//! A node of the `ir` for each group.

use foldhash::HashMap;
use mh_formula::{Binary, Expression, Operation, Scope, Variable};

use super::groups::{Group, group, partition};
use super::scans::with_scans;
use super::sums::flatten;
use crate::trace::{Head, Id, Term, Trace};

/// The vector of `roots`, of which there must be some. `order` numbers the trace's variables in the
/// order of their coordinates.
pub(super) fn emit(
    trace: &Trace,
    roots: &[Term],
    order: &[usize],
    scope: &mut Scope,
) -> Expression {
    let (trace, roots) = flatten(trace, roots);
    let (trace, roots) = with_scans(trace, roots);
    let plan = group(&trace, &roots);
    let mut vectors = vec![None; plan.groups.len()];
    for &number in order.iter().filter(|&&number| !trace.variables[number].is_empty()) {
        let len = trace.variables[number].len();
        vectors[number] = Some(scope.declare(&format!("x{number}"), Variable::real(len)));
    }
    let mut emitter = Emitter { trace: &trace, homes: &plan.homes, scope, vectors };
    for (number, group) in plan.groups.iter().enumerate().skip(order.len()).rev() {
        emitter.vectors[number] = Some(emitter.group(group));
    }
    emitter.whole(&roots)
}

struct Emitter<'a> {
    trace: &'a Trace,
    homes: &'a [Option<(u32, u32)>],
    scope: &'a Scope,
    /// Each group's value. It is a scalar if all of the group's nodes are sure to be equal.
    vectors: Vec<Option<Expression>>,
}

impl Emitter<'_> {
    fn group(&self, Group { nodes, is_by_rows }: &Group) -> Expression {
        let (head, first) = (self.trace.head(nodes[0]), self.trace.terms(nodes[0]));
        let column = |at: usize| nodes.iter().map(|&node| self.trace.terms(node)[at]).collect();
        let columns = (0..first.len()).map(column);
        let vectors = || columns.clone().map(|terms: Vec<Term>| self.gather(&terms));
        let by_rows = |reduce: &dyn Fn(&[Term]) -> Expression| {
            let rows: Vec<_> = nodes.iter().map(|&node| reduce(self.trace.terms(node))).collect();
            self.scope.concatenate(&rows)
        };
        match head {
            Head::Apply(operation) => self.scope.apply(operation, &vectors().collect::<Vec<_>>()),
            Head::Linear if *is_by_rows => by_rows(&|terms| self.sum_of_row(terms)),
            Head::Linear => self.sum_of_columns(columns),
            Head::Fold(op) if *is_by_rows => {
                by_rows(&|terms| self.scope.reduce(op, &self.whole(terms)))
            }
            Head::Fold(op) => self.scope.fold(op, &vectors().collect::<Vec<_>>()),
            Head::Scan => self.scope.scan(&self.whole(&first[1..]), &self.gather(&first[..1])),
            Head::Element => {
                let places: Vec<Term> = column(0);
                let places: Vec<u32> = places.iter().map(|place| place.number as u32).collect();
                let scan = self.home(first[1].node.expect("it is of a scan")).0;
                self.scope.pick(self.vector(scan), &places)
            }
            Head::Draw(_) => unreachable!("a density has none"),
            Head::Input(_) | Head::Add => unreachable!("neither is left to compute"),
        }
    }

    fn vector(&self, group: u32) -> &Expression {
        self.vectors[group as usize].as_ref().expect("groups are made in order")
    }

    /// A node's group, and its place in that group's value.
    fn home(&self, node: Id) -> (u32, u32) {
        let (group, place) = self.homes[node as usize].expect("every node has a group");
        (group, if self.vector(group).size() == 1 { 0 } else { place })
    }

    fn binary(&self, op: Binary, a: Expression, b: Expression) -> Expression {
        self.scope.apply(Operation::Binary(op), &[a, b])
    }

    /// A scalar if they are all the same.
    fn numbers(&self, numbers: Vec<f64>) -> Expression {
        match numbers.iter().all(|number| number.to_bits() == numbers[0].to_bits()) {
            true => self.scope.number(numbers[0]),
            false => self.scope.data(numbers).expect("there are some"),
        }
    }

    /// Some numbers and nodes, without their weights, as a vector, or a scalar if all are the same.
    fn gather(&self, terms: &[Term]) -> Expression {
        let homes: Vec<_> =
            terms.iter().map(|term| term.node.map(|node| self.home(node))).collect();
        let sources = partition(0..terms.len(), |&row| homes[row].map(|home| home.0));
        let (mut parts, mut places, mut filled) = (Vec::new(), vec![0; terms.len()], 0);
        for rows in &sources {
            let part = match homes[rows[0]] {
                None => {
                    let part = self.numbers(rows.iter().map(|&row| terms[row].number).collect());
                    let last = part.size() as u32 - 1;
                    (0..).zip(rows).for_each(|(at, &row)| places[row] = filled + last.min(at));
                    part
                }
                Some((group, _)) => {
                    let place = |row: usize| homes[row].map_or(0, |home| home.1);
                    let mut own: Vec<u32> = rows.iter().map(|&row| place(row)).collect();
                    if sources.len() == 1 && own.iter().any(|&place| place != own[0]) {
                        return self.scope.pick(self.vector(group), &own);
                    }
                    // Each element is joined only once, so that work on it can be shared.
                    let mut positions = HashMap::default();
                    own.retain(|&place| {
                        let next = positions.len() as u32;
                        *positions.entry(place).or_insert(next) == next
                    });
                    rows.iter().for_each(|&row| places[row] = filled + positions[&place(row)]);
                    self.scope.pick(self.vector(group), &own)
                }
            };
            filled += part.size() as u32;
            parts.push(part);
        }
        match &parts[..] {
            [only] => only.clone(),
            _ => self.scope.pick(&self.scope.concatenate(&parts), &places),
        }
    }

    /// The same, with an element for each term even so.
    fn whole(&self, terms: &[Term]) -> Expression {
        match self.gather(terms) {
            vector if vector.size() == terms.len() => vector,
            scalar => self.scope.pick(&scalar, &vec![0; terms.len()]),
        }
    }

    /// One weighted sum, as a reduction for each group that it reads.
    fn sum_of_row(&self, terms: &[Term]) -> Expression {
        let weighted = terms.iter().filter(|term| term.number != 0.0);
        let weighted = weighted.filter_map(|term| Some((self.home(term.node?), term.number)));
        let mut total = self.scope.number(terms[0].number);
        for mut part in partition(weighted, |((group, _), _)| *group) {
            part.sort_by_key(|&(home, _)| home);
            let merged = part.chunk_by(|a, b| a.0 == b.0);
            let (places, weights): (Vec<u32>, Vec<f64>) =
                merged.map(|same| (same[0].0.1, same.iter().map(|it| it.1).sum::<f64>())).unzip();
            let values = self.scope.pick(self.vector(part[0].0.0), &places);
            let products = self.binary(Binary::Mul, self.numbers(weights), values);
            total = self.binary(Binary::Add, total, self.scope.reduce(Binary::Add, &products));
        }
        total
    }

    /// Many weighted sums. Scalars times columns of data make a matrix product.
    fn sum_of_columns(&self, mut columns: impl Iterator<Item = Vec<Term>>) -> Expression {
        let offsets = self.gather(&columns.next().expect("a sum begins with a number"));
        let (mut matrix, mut coefficients, mut addends) = (Vec::new(), Vec::new(), Vec::new());
        for column in columns.filter(|column| column.iter().any(|term| term.number != 0.0)) {
            let weights = self.numbers(column.iter().map(|term| term.number).collect());
            if weights.size() > 1 && column.iter().all(|term| term.node == column[0].node) {
                matrix.push(weights);
                coefficients.push(column[0]);
            } else {
                addends.push(self.binary(Binary::Mul, weights, self.gather(&column)));
            }
        }
        // Scalars are added to each other first, and so only once.
        addends.insert(0, offsets);
        addends.sort_by_key(|addend| addend.size() > 1);
        if !matrix.is_empty() {
            addends.push(self.scope.matrix_product(&matrix, &self.whole(&coefficients)));
        }
        addends.into_iter().reduce(|a, b| self.binary(Binary::Add, a, b)).expect("it has offsets")
    }
}
