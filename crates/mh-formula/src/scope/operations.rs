//! Building expressions from typed operations, for a front end that has made its own checks.

use std::sync::{LazyLock, OnceLock};

use super::store::{Scope, Variable};
use crate::check::Expression;
use crate::ir::{Binary, Log, Mark, Node, Special, Statistic, Unary};
use crate::library::{Distribution, log_sum_exp, log_sum_exp_across};
use crate::tape::Program;

/// Something that is done element by element.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    /// A function of one number.
    Unary(Unary),
    /// A function of two.
    Binary(Binary),
    /// A costlier function.
    Special(Special),
    /// The second operand where the first isn't zero, and otherwise the third.
    Select,
    /// A function that the distribution [has](Distribution::has), of a value and its parameters.
    Of(Distribution, Statistic),
}

impl Operation {
    /// Its value at plain numbers.
    ///
    /// # Panics
    ///
    /// If it is given the wrong number of them.
    pub fn at(self, x: &[f64]) -> f64 {
        static PROGRAMS: LazyLock<Vec<[OnceLock<Program>; 4]>> =
            LazyLock::new(|| Distribution::all().map(|_| Default::default()).collect());
        match self {
            Self::Unary(op) => op.apply(x[0]),
            Self::Binary(op) => op.apply(x[0], x[1]),
            Self::Special(function) => {
                function.apply(None, [0, 1, 2].map(|n| x.get(n).map_or(0.0, |x| *x)))
            }
            Self::Select => x[if x[0] == 0.0 { 2 } else { 1 }],
            Self::Of(distribution, statistic) => {
                let program = &PROGRAMS[distribution.0][statistic as usize];
                program.get_or_init(|| self.program(x.len())).at(x)[0]
            }
        }
    }

    /// A program that computes it from this many inputs.
    ///
    /// # Panics
    ///
    /// If it takes another number of them.
    pub fn program(self, operands: usize) -> Program {
        let mut scope = Scope::new();
        let inputs: Vec<_> = (0..operands).map(|_| scope.declare("", Variable::real(1))).collect();
        scope.compile(&[scope.apply(self, &inputs)]).expect("a few scalars are within every limit")
    }
}

/// These check nothing. Operands must be as many as the operation takes, and each must be a scalar
/// or have the length of the rest.
impl Scope {
    /// An operation on each element.
    pub fn apply(&self, operation: Operation, operands: &[Expression]) -> Expression {
        let x = self.nodes(operands);
        Expression::of(match operation {
            Operation::Unary(Unary::Ln) => x[0].ln(),
            Operation::Unary(Unary::Ln1p) => x[0].log(Log::OnePlus),
            Operation::Unary(Unary::Digamma) => self.ir.special(Special::Digamma, &x),
            Operation::Unary(op) => x[0].unary(op),
            Operation::Binary(op) if op.is_comparison() => x[0].guard(op, x[1]),
            // A power is slow, so one base is raised only once to each count.
            Operation::Binary(Binary::Pow) if x[0].len() == 1 && x[1].len() > 1 => {
                x[0].binary(Binary::Pow, x[1].marked(Mark::Counts))
            }
            Operation::Binary(op) => x[0].binary(op, x[1]),
            Operation::Special(function) => self.ir.special(function, &x),
            Operation::Select => x[0].select(x[1], x[2]),
            Operation::Of(distribution, statistic) => distribution.factor(statistic, false, &x),
        })
    }

    /// `Add`, `Mul`, `Max` or `LogAddExp`, over all the elements of a vector.
    pub fn reduce(&self, op: Binary, vector: &Expression) -> Expression {
        let vector = self.node(vector);
        Expression::of(if op == Binary::LogAddExp {
            log_sum_exp(vector)
        } else {
            vector.reduce(op)
        })
    }

    /// Likewise, across some operands, element by element.
    pub fn fold(&self, op: Binary, operands: &[Expression]) -> Expression {
        Expression::of(match &self.nodes(operands)[..] {
            all @ [_, _, _, ..] if op == Binary::LogAddExp => log_sum_exp_across(all),
            all => all[1..].iter().fold(all[0], |total, &next| total.binary(op, next)),
        })
    }

    /// The elements at some places, which are counted from 0.
    pub fn pick(&self, vector: &Expression, places: &[u32]) -> Expression {
        let is_run = places.windows(2).all(|pair| pair[0] + 1 == pair[1]);
        let places = match is_run {
            true if places.len() == vector.size() => return vector.clone(),
            true => self.ir.count(i64::from(places[0]) + 1, places.len()),
            false => self.ir.places(places),
        };
        Expression::of(self.node(vector).index(places))
    }

    /// Some vectors, end to end.
    pub fn concatenate(&self, parts: &[Expression]) -> Expression {
        Expression::of(self.ir.join(&self.nodes(parts)))
    }

    /// The matrix of some constant columns, times a vector with an element for each.
    pub fn matrix_product(&self, columns: &[Expression], vector: &Expression) -> Expression {
        Expression::of(self.ir.product(&self.nodes(columns), self.node(vector)))
    }

    /// Each element of a vector, plus the scalar `carry` times the result before it.
    pub fn scan(&self, vector: &Expression, carry: &Expression) -> Expression {
        Expression::of(self.node(vector).scan(self.node(carry)))
    }

    fn nodes(&self, expressions: &[Expression]) -> Vec<Node<'_>> {
        expressions.iter().map(|expression| self.node(expression)).collect()
    }
}
