//! Finding a quadratic assignment problem in a formula: many terms that apply one function to two
//! entries of a permutation.

use foldhash::HashMap;

use super::gate::{Gate, Id};
use super::network::Circuit;
use super::unroll::Unrolled;

/// A term with more gates than this is left as it is.
const MOST_GATES: usize = 64;
/// Past this the tables take more than 8 MB each.
const MOST_ENTRIES: usize = 1000;
/// Each function adds a pass over two rows to every move.
const MOST_FUNCTIONS: usize = 8;

/// `Σ weights[i][j] · table[x[i] − 1][x[j] − 1]`. Both are square, row after row, with zeros down
/// the diagonal.
#[derive(Clone, Debug, PartialEq)]
pub struct Pairs {
    /// For each two inputs.
    pub weights: Vec<f64>,
    /// For each two values.
    pub table: Vec<f64>,
}

/// A term's gates in order, each with its operands numbered within the term.
#[derive(Default)]
struct Term {
    shape: Vec<Gate>,
    inputs: Vec<Id>,
    /// The circuit's own number for each gate of the shape.
    ids: Vec<Id>,
}

impl Circuit {
    /// Takes the sums over pairs out of the first output, given that the inputs are one permutation.
    ///
    /// A function must have at least two terms for each entry. With fewer, as in a tour, a move
    /// touches so few that gates do as well.
    pub fn without_pairs(mut self) -> (Self, Vec<Pairs>) {
        let size = self.inputs;
        let (Gate::Sum(constant, terms), ..=MOST_ENTRIES) =
            (&self.gates[self.outputs[0] as usize], size)
        else {
            return (self, Vec::new());
        };
        let mut shapes: HashMap<Vec<Gate>, Vec<(usize, usize)>> = HashMap::default();
        for (number, &(id, _)) in terms.iter().enumerate() {
            let mut term = Term::default();
            if let (Some(_), &[i, j]) = (term.add(&self.gates, id, 0), &term.inputs[..]) {
                shapes
                    .entry(term.shape)
                    .or_default()
                    .push((number, i as usize * size + j as usize));
            }
        }
        let mut shapes = Vec::from_iter(shapes.into_iter().filter(|it| it.1.len() >= 2 * size));
        shapes.sort_by_key(|(_, uses)| (std::cmp::Reverse(uses.len()), uses[0]));

        let (mut found, mut is_taken) = (Vec::new(), vec![false; terms.len()]);
        for (shape, uses) in shapes.iter().take(MOST_FUNCTIONS) {
            let Some(table) = self.tabulate(shape) else { continue };
            let mut weights = vec![0.0; size * size];
            for &(number, place) in uses {
                weights[place] += terms[number].1.get();
                is_taken[number] = true;
            }
            found.push(Pairs { weights, table });
        }
        let left = terms.iter().zip(is_taken).filter(|it| !it.1).map(|it| *it.0).collect();
        // The old sum stays, since a constraint may share it.
        let rest = Gate::Sum(*constant, left);
        self.outputs[0] = self.gates.len() as Id;
        self.gates.push(rest);
        let Self { gates, tables, outputs, .. } = self;
        (Self::tidied(size, Unrolled { gates, tables, outputs }), found)
    }

    /// A shape's value for each two different entries, if they are all finite.
    fn tabulate(&self, shape: &[Gate]) -> Option<Vec<f64>> {
        let (size, mut values) = (self.inputs, vec![0.0; shape.len()]);
        let at = |place: usize| {
            let mut entries = [place / size, place % size].into_iter();
            if place / size == place % size {
                return Some(0.0);
            }
            for (id, gate) in shape.iter().enumerate() {
                values[id] = match gate {
                    Gate::Input => 1.0 + entries.next()? as f64,
                    gate => gate.value(&self.tables, |id| values[id as usize]),
                };
            }
            values.last().copied().filter(|value| value.is_finite())
        };
        (0..size * size).map(at).collect()
    }
}

impl Term {
    /// Adds a gate after its operands, and gives its number. `None` if the term is too large.
    fn add(&mut self, gates: &[Gate], id: Id, depth: usize) -> Option<Id> {
        let known =
            |term: &Self, id: Id| term.ids.iter().position(|&it| it == id).map(|at| at as Id);
        if let Some(number) = known(self, id) {
            return Some(number);
        }
        let gate = &gates[id as usize];
        if self.inputs.len() > 2 || self.shape.len() + depth > MOST_GATES {
            return None;
        }
        for (operand, _) in gate.operands() {
            self.add(gates, operand, depth + 1)?;
        }
        if *gate == Gate::Input {
            self.inputs.push(id);
        }
        self.shape.push(gate.rewired(|operand| known(self, operand).expect("it was just added")));
        self.ids.push(id);
        Some(self.ids.len() as Id - 1)
    }
}
