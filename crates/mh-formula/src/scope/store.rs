//! The names that formulas may use, and the programs that are compiled from them.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::check::{Binding, Checker, Expression, Facts, Levels, Names, Value, not_constant};
use crate::error::{Error, ErrorKind};
use crate::graph::{self, Watch};
use crate::ir::{Interval, Ir, Mark, Node};
use crate::rewrite::{Lowering, Pass};
use crate::syntax::Formula;
use crate::tape::{self, Program};

/// Variables, data and definitions, and every expression that has been built on them.
///
/// A variable or a definition hides a column, and a column hides a constant such as `e`.
#[derive(Default)]
pub struct Scope {
    pub(super) ir: Ir,
    pub(super) names: Names,
    pub(super) lowering: Lowering,
    trusts_bounds: bool,
}

/// A column of data.
#[derive(Clone, Debug)]
pub enum Column {
    /// A number for each row, or NaN where it is missing.
    Numbers(Vec<f64>),
    /// The distinct texts, and for each row the position of its own among them, counted from 1.
    Text(Levels, Vec<f64>),
    /// A column that no formula uses. Its name still serves for suggestions.
    Unread,
}

/// Some consecutive coordinates of the point.
///
/// The compiler drops the checks that its bounds make needless, so a program that reads it gives NaN
/// at any point outside them. A sampler that is given only the program knows nothing of them. To
/// sample or integrate a formula, declare its variables with `mh_model::Model::builder`, which gives
/// the same bounds to the compiler and to the sampler.
#[derive(Clone, Debug)]
pub struct Variable {
    /// How many coordinates it has; at least one.
    pub len: usize,
    /// The least value of any of them.
    pub min: f64,
    /// The greatest value of any of them.
    pub max: f64,
    /// Whether they are integers.
    pub whole: bool,
    /// A name for each coordinate, by which text can pick it.
    pub labels: Option<Levels>,
}

impl Variable {
    /// Unbounded real numbers.
    pub fn real(len: usize) -> Self {
        Self { len, min: f64::NEG_INFINITY, max: f64::INFINITY, whole: false, labels: None }
    }

    /// Integers from `min` to `max`: 0 to 1 for bits, or 1 to `len` for a permutation.
    pub fn whole(len: usize, min: f64, max: f64) -> Self {
        Self { len, min, max, whole: true, labels: None }
    }
}

impl Scope {
    /// A scope with no names but the built-in ones.
    pub fn new() -> Self {
        Self::default()
    }

    /// Makes long work on formulas fail with [`Stopped`](crate::ErrorKind::Stopped) once `should_stop` returns
    /// true. The scope is of no use after that.
    pub fn stop_when(&mut self, should_stop: impl Fn() -> bool + Send + 'static) {
        self.lowering.graph.watch = Watch::new(should_stop);
    }

    /// Promises that every point will keep within its variables' bounds, as a sampler that knows
    /// them does. Programs then save the time of looking, and are wrong outside them.
    pub fn trust_bounds(&mut self) {
        self.trusts_bounds = true;
    }

    /// Turns off a rewrite, which shows what it does. It must come before any formula is used.
    #[must_use]
    pub fn without(mut self, pass: Pass) -> Self {
        pass.turn_off(&mut self.lowering.graph);
        self
    }

    /// Adds the next column of the data.
    ///
    /// # Panics
    ///
    /// If it was read, but has no rows.
    pub fn add_column(&mut self, name: &str, column: Column) {
        let name: Arc<str> = name.into();
        let data = |values: Vec<f64>| {
            assert!(!values.is_empty(), "the column `{name}` has no rows");
            Expression::of(self.ir.data(values).marked(Mark::Data))
        };
        let value = match column {
            Column::Numbers(values) => Some(Value::Numbers(data(values))),
            Column::Text(levels, codes) => Some(Value::Levels(name.clone(), levels, data(codes))),
            Column::Unread => None,
        };
        self.names.add_column(name, value);
    }

    /// Gives a name to a formula. Definitions may refer to each other in any order.
    pub fn define(&mut self, name: &str, formula: Formula) {
        self.names.declared.insert(name.to_owned(), Binding::Formula(formula));
    }

    /// Gives a name to several formulas joined into one vector.
    pub fn define_list(&mut self, name: &str, items: Vec<Formula>) {
        self.names.declared.insert(name.to_owned(), Binding::List(items));
    }

    /// Says that `name` will be a variable, so that it hides a column before it is declared.
    pub fn reserve(&mut self, name: &str) {
        self.names.declared.insert(name.to_owned(), Binding::Reserved);
    }

    /// Declares the next coordinates of the point.
    ///
    /// # Panics
    ///
    /// If the variable has no coordinates.
    pub fn declare(&mut self, name: &str, variable: Variable) -> Expression {
        let Variable { len, min: low, max: high, whole, labels } = variable;
        assert!(len > 0, "the variable `{name}` has no coordinates");
        let node = self.ir.declare(name, len, Interval { low, high, whole });
        let expression = Expression { labels, ..Expression::of(node) };
        self.names.declared.insert(name.to_owned(), Binding::Variable(expression.clone()));
        expression
    }

    /// Checks a formula, which may stand for text as well as for numbers.
    pub fn check(&self, formula: &Formula) -> Result<(), Error> {
        self.checker().value(formula).map(drop)
    }

    /// What a formula means here.
    pub fn expression(&self, formula: &Formula) -> Result<Expression, Error> {
        self.fixed(self.estimate(formula)?, formula)
    }

    /// The same for a formula that may also draw random numbers, as `normal_rng(m, s)` does. Those
    /// are decided by the point, so its coordinates should be real.
    pub fn estimate(&self, formula: &Formula) -> Result<Expression, Error> {
        let value = self.checker().value(formula)?;
        self.checker().numbers(&value).map_err(|error| formula.blame(error))
    }

    /// Whether an expression draws random numbers.
    pub fn is_random(&self, expression: &Expression) -> bool {
        self.node(expression).reads().random
    }

    /// Refuses an expression, which came from `formula`, if it draws random numbers.
    pub(super) fn fixed(
        &self,
        expression: Expression,
        formula: &Formula,
    ) -> Result<Expression, Error> {
        if !self.is_random(&expression) {
            return Ok(expression);
        }
        let error = Error::new(ErrorKind::Value, "only an estimate can draw random numbers");
        Err(formula.blame(error.help("make it a variable, with a distribution given by `~`")))
    }

    /// The elements of a formula that depends on no variable.
    pub fn constant(&self, formula: &Formula) -> Result<Vec<f64>, Error> {
        let values = self.lowering.values(self.node(&self.expression(formula)?))?;
        values.map(Arc::unwrap_or_clone).ok_or_else(|| formula.blame(not_constant()))
    }

    /// The elements of an expression, if it depends on no variable.
    pub fn values(&self, expression: &Expression) -> Option<Vec<f64>> {
        self.lowering.values(self.node(expression)).ok()?.map(Arc::unwrap_or_clone)
    }

    /// The levels of the text column that a formula names, if that is all it does.
    pub fn levels(&self, formula: &Formula) -> Result<Option<Levels>, Error> {
        Ok(match self.checker().value(formula)? {
            Value::Levels(_, levels, _) => Some(levels),
            _ => None,
        })
    }

    /// Whether every element of an expression is always 0 or 1.
    pub fn is_yes_no(&self, expression: &Expression) -> bool {
        self.lowering.range(self.node(expression)).is_ok_and(Interval::is_yes_no)
    }

    /// The variables that an expression reads, numbered from 0 in the order of declaration. One
    /// that bounds make constant, as `min = 0` does `x < 0`, reads none.
    pub fn variables_in(&self, expression: &Expression) -> Vec<usize> {
        let node = self.node(expression);
        if self.lowering.is_constant(node) == Ok(true) { Vec::new() } else { node.variables() }
    }

    /// A program whose outputs are the elements of each expression in turn.
    pub fn compile(&self, outputs: &[Expression]) -> Result<Program, Error> {
        let lens = outputs.iter().map(Expression::size);
        let nodes: Vec<_> = self.rewritten(outputs)?.into_iter().zip(lens).collect();
        self.program(outputs, &nodes)
    }

    /// A program whose outputs are a scalar and then its derivative along each coordinate.
    ///
    /// The derivatives mean nothing where the scalar is −∞.
    pub fn compile_with_gradient(&self, scalar: &Expression) -> Result<Program, Error> {
        let written = [scalar.clone().single()?];
        let scalar = self.rewritten(&written)?[0];
        let variables = self.ir.variables().iter();
        let variables = variables.map(|variable| self.lowering.lower(self.ir.node(variable.id)));
        let variables: Vec<_> = variables.collect::<Result<_, _>>()?;
        let lens = variables.iter().map(|variable| variable.len());
        let mut outputs = vec![(scalar, 1)];
        outputs.extend(scalar.gradient(&variables).into_iter().zip(lens));
        self.program(&written, &outputs)
    }

    /// An expression as it was written, with the type and shape of each node. This is for people
    /// to read, as are [`Scope::print_graph`] and a [`Program`]'s `Display`; its form may change.
    pub fn print_ir(&self, expression: &Expression) -> String {
        self.node(expression).to_string()
    }

    /// An expression as the rewrites leave it, with the length of each node.
    pub fn print_graph(&self, expression: &Expression) -> Result<String, Error> {
        Ok(self.rewritten(std::slice::from_ref(expression))?[0].to_string())
    }

    /// The program for `outputs`, which were made from the expressions `written`.
    fn program(
        &self,
        written: &[Expression],
        outputs: &[(graph::Node<'_>, usize)],
    ) -> Result<Program, Error> {
        let program = tape::compile(&self.lowering.graph, self.ir.dimension(), outputs)?;
        if self.trusts_bounds {
            return Ok(program);
        }
        let read: BTreeSet<usize> =
            written.iter().flat_map(|it| self.node(it).variables()).collect();
        let bounded = read
            .into_iter()
            .map(|number| &self.ir.variables()[number])
            .filter(|it| it.range != Interval::ANY);
        let bounds = bounded.map(|it| (it.first..it.first + self.ir.node(it.id).len(), it.range));
        Ok(program.within(bounds.collect()))
    }

    fn rewritten(&self, expressions: &[Expression]) -> Result<Vec<graph::Node<'_>>, Error> {
        let lowered = expressions.iter().map(|each| self.lowering.lower(self.node(each)));
        Ok(self.lowering.graph.with_matrices(&lowered.collect::<Result<Vec<_>, _>>()?))
    }

    pub(super) fn node(&self, expression: &Expression) -> Node<'_> {
        self.ir.node(expression.id)
    }

    pub(super) fn checker(&self) -> Checker<'_> {
        Checker { ir: &self.ir, names: &self.names, facts: &self.lowering }
    }
}
