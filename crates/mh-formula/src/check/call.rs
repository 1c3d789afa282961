//! An operator or a function, applied to operands whose shapes are checked.

use std::ops::Range;

use super::names::Checker;
use super::value::{Expression, Value};
use crate::error::{Error, ErrorKind, MAX_ELEMENTS, Result};
use crate::ir::{Mark, Node};
use crate::library::{self, Distribution, Function};
use crate::syntax::Infix;

/// What other languages call something, and how it is written here.
const FOREIGN: [(&[&str], &str); 11] = [
    (&["ifelse", "where"], "if(test, a, b)"),
    (&["plogis", "expit", "sigmoid", "invlogit", "ilogit"], "inv_logit(x)"),
    (&["is.na", "isna", "isnan", "is_nan", "missing"], "is_na(y)"),
    (&["pnorm", "probit"], "Phi(x)"),
    (&["dnorm"], "normal_logpdf(x, mean, sd)"),
    (&["length", "size", "num_elements"], "len(v)"),
    (&["cumulative_sum"], "cumsum(v)"),
    (&["square"], "x^2"),
    (&["factorial"], "exp(lgamma(n + 1))"),
    (&["c"], "[a, b]"),
    (&["diff"], "v[2:len(v)] - v[1:len(v) - 1]"),
];

/// The operands of one operation. It knows no text, so any front end can make one.
pub(crate) struct Call<'a> {
    pub(super) checker: Checker<'a>,
    /// Each has the span at which a mistake in it is placed.
    pub(super) operands: Vec<(Value, Range<usize>)>,
    /// Whether it lies in a branch of `if`, where it may never be used.
    pub(super) in_branch: bool,
}

impl<'a> Call<'a> {
    pub(crate) fn new(checker: Checker<'a>, operands: Vec<Expression>) -> Self {
        let operands = operands.into_iter().map(|x| (Value::Numbers(x), 0..0)).collect();
        Self { checker, operands, in_branch: false }
    }

    /// The function called `name`, which is written at `span`.
    pub(crate) fn named(&self, name: &str, span: &Range<usize>) -> Result<Expression> {
        let Some(function) = Function::named(name) else {
            let call = self.statistic(name).or_else(|| self.draw(name));
            return call.ok_or_else(|| unknown_function(name).at(span))?;
        };
        let given = self.operands.len();
        let count = function.arity(given);
        if given != count {
            let plural = if count == 1 { "" } else { "s" };
            let message = format!("`{name}` takes {count} argument{plural}, not {given}");
            return Err(Error::new(ErrorKind::Shape, message));
        }
        match function {
            Function::Basic(op) => self.apply(|x| x[0].unary(op)),
            Function::Composed(_, op) => self.apply(op),
            Function::Fold(_, op) if count > 1 => {
                self.apply(|x| x[1..].iter().fold(x[0], |total, &next| total.binary(op, next)))
            }
            Function::Reduce(reduce) | Function::Fold(reduce, _) => {
                Ok(Expression::of(reduce(self.node(0)?)))
            }
            Function::Scan(_) => self.scan(),
            Function::Dot => self.dot(),
            Function::Which => self.which(),
        }
    }

    pub(crate) fn infix(&self, infix: Infix) -> Result<Expression> {
        let compared = match infix {
            Infix::Through => return self.range(),
            Infix::Equal | Infix::Unequal => self.compared_levels()?,
            _ => None,
        };
        let operands = compared.map_or_else(|| self.arguments(), Ok)?;
        self.element_wise(&operands, |x| library::infix(infix, x[0], x[1]))
    }

    pub(crate) fn join(&self) -> Result<Expression> {
        let items = self.nodes(&self.arguments()?);
        checked_len(items.iter().map(|item| item.len() as f64).sum())?;
        Ok(Expression::of(self.checker.ir.join(&items)))
    }

    /// The matrix of some constant columns, times a vector with an element for each.
    fn product(&self, columns: &[Expression], vector: usize) -> Result<Expression> {
        let (vector, rows) = (self.node(vector)?, common_len(columns)?);
        if vector.len() != columns.len() {
            let (given, wanted) = (vector.len(), columns.len());
            let message =
                format!("the run has {wanted} columns, but there are {given} coefficients");
            return Err(Error::new(ErrorKind::Shape, message));
        }
        let columns = self.nodes(columns);
        if columns.iter().any(|column| column.reads().variables) {
            let message = format!("this matrix of {rows} rows depends on a variable");
            return Err(Error::new(ErrorKind::Value, message).help("its columns must be data"));
        }
        Ok(Expression::of(self.checker.ir.product(&columns, vector)))
    }

    pub(crate) fn arguments(&self) -> Result<Vec<Expression>> {
        (0..self.operands.len()).map(|number| self.argument(number)).collect()
    }

    pub(crate) fn apply(&self, op: impl FnOnce(&[Node<'a>]) -> Node<'a>) -> Result<Expression> {
        self.element_wise(&self.arguments()?, op)
    }

    /// Applies `op` element by element, stretching numbers to fit.
    pub(super) fn element_wise(
        &self,
        operands: &[Expression],
        op: impl FnOnce(&[Node<'a>]) -> Node<'a>,
    ) -> Result<Expression> {
        let len = common_len(operands)?;
        let labels = operands.iter().filter(|x| x.len == len).find_map(|x| x.labels.clone());
        Ok(Expression { labels, ..Expression::of(op(&self.nodes(operands))) })
    }

    pub(super) fn operand(&self, number: usize) -> &Value {
        &self.operands[number].0
    }

    /// Places an error on one operand.
    pub(super) fn blame(&self, number: usize, error: Error) -> Error {
        error.at(&self.operands[number].1)
    }

    pub(super) fn argument(&self, number: usize) -> Result<Expression> {
        self.checker.numbers(self.operand(number)).map_err(|error| self.blame(number, error))
    }

    pub(super) fn node(&self, number: usize) -> Result<Node<'a>> {
        Ok(self.checker.node(&self.argument(number)?))
    }

    pub(super) fn nodes(&self, expressions: &[Expression]) -> Vec<Node<'a>> {
        expressions.iter().map(|expression| self.checker.node(expression)).collect()
    }

    fn scan(&self) -> Result<Expression> {
        let vector = self.argument(0)?;
        let carry = match self.operands.len() {
            1 => self.checker.ir.number(1.0),
            _ => self.checker.node(&self.argument(1)?.single().map_err(|it| self.blame(1, it))?),
        };
        Ok(Expression { id: self.checker.node(&vector).scan(carry).id, ..vector })
    }

    fn dot(&self) -> Result<Expression> {
        match (self.operand(0), self.operand(1)) {
            (_, Value::Run(columns)) => self.product(columns, 0),
            (Value::Run(columns), _) => self.product(columns, 1),
            _ => Ok(Expression::of(self.checker.node(&self.apply(|x| x[0] * x[1])?).sum())),
        }
    }

    fn which(&self) -> Result<Expression> {
        let refusal = |message: &str| self.blame(0, Error::new(ErrorKind::Value, message));
        let Some(tests) = self.checker.facts.values(self.node(0)?.as_written())? else {
            let error = refusal("`which` picks rows by the data, but this depends on a variable");
            return Err(error.help("use `if(test, x, 0)`"));
        };
        let rows = (1_u32..).zip(tests.iter()).filter(|&(_, &test)| test != 0.0);
        let rows: Vec<f64> = rows.map(|(row, _)| f64::from(row)).collect();
        if rows.is_empty() {
            return Err(refusal("this is true in no row"));
        }
        Ok(Expression::of(self.derived(self.checker.ir.data(rows))))
    }

    fn range(&self) -> Result<Expression> {
        let end = |number: usize| {
            let values = self.checker.facts.values(self.node(number)?.as_written())?;
            match values.as_deref().map(Vec::as_slice) {
                Some(&[end]) if end.fract() == 0.0 && end.abs() < 1e15 => Ok(end),
                _ => {
                    let message = "each end of a range must be one constant whole number";
                    Err(self.blame(number, Error::new(ErrorKind::Value, message)))
                }
            }
        };
        let (first, last) = (end(0)?, end(1)?);
        if last < first {
            let error = Error::new(ErrorKind::Shape, format!("the range {first}:{last} is empty"));
            return Err(error.help("a range counts upwards, and a vector has at least one element"));
        }
        let count = self.checker.ir.count(first as i64, checked_len(last - first + 1.0)?);
        Ok(Expression::of(self.derived(count)))
    }

    /// A constant that was worked out from the operands, and so tells of any data that they read.
    pub(super) fn derived(&self, node: Node<'a>) -> Node<'a> {
        let reads_data = |number| self.node(number).is_ok_and(|operand| operand.reads().data);
        if (0..self.operands.len()).any(reads_data) { node.marked(Mark::Data) } else { node }
    }
}

/// The length of an element-wise result.
pub(super) fn common_len(operands: &[Expression]) -> Result<usize> {
    let mut lens = operands.iter().map(|operand| operand.len).filter(|&len| len > 1);
    let len = lens.next().unwrap_or(1);
    let Some(other) = lens.find(|&other| other != len) else { return Ok(len) };
    let message = format!("vectors of {len} and {other} elements don't match");
    let help = "vectors work element by element; index one to fit the other, as in `a[group]`";
    Err(Error::new(ErrorKind::Shape, message).help(help))
}

fn checked_len(len: f64) -> Result<usize> {
    if len > MAX_ELEMENTS as f64 {
        let message = format!("this vector has {len} elements, past the limit of 10 million");
        return Err(Error::new(ErrorKind::Limit, message));
    }
    if len == 0.0 {
        return Err(Error::new(ErrorKind::Shape, "a vector needs at least one element"));
    }
    Ok(len as usize)
}

fn unknown_function(name: &str) -> Error {
    let error = Error::new(ErrorKind::Name, format!("there is no function `{name}`"));
    if let Some((_, native)) = FOREIGN.iter().find(|(names, _)| names.contains(&name)) {
        return error.help(format!("write `{native}`"));
    }
    if name == "gamma" {
        return error
            .help("the function is `exp(lgamma(x))`, and the distribution `x ~ gamma(a, b)`");
    }
    if let Some(density) = Distribution::named(name).and_then(|it| it.functions().next()) {
        return error.help(format!("write `x ~ {name}(…)`, or `{density}(x, …)`"));
    }
    if let Some(family) = name.strip_suffix("_logpdf").and_then(Distribution::named) {
        return error.help(format!("it is discrete, so write `{}_logpmf`", family.name()));
    }
    if let Some(family) = name.strip_suffix("_logpmf").and_then(Distribution::named) {
        return error.help(format!("it is continuous, so write `{}_logpdf`", family.name()));
    }
    let of_distributions = Distribution::all().flat_map(Distribution::functions);
    let known: Vec<String> = Function::names().map(str::to_owned).chain(of_distributions).collect();
    error
        .help("an index takes square brackets, and a product needs its `*`")
        .suggest(name, known.iter().map(String::as_str))
}
