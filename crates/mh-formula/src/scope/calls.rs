//! The built-in functions, and `~`.

use std::ops::Range;

use super::Expression;
use super::lower::{Lowering, common_len};
use super::value::Value;
use crate::distributions::{FAMILIES, Family};
use crate::error::{Error, ErrorKind, Result};
use crate::graph::{Binary, Node, Unary};

#[derive(Clone, Copy)]
enum Function {
    Basic(Unary),
    /// Element-wise, with so many arguments.
    Composed(usize, for<'g> fn(&[Node<'g>]) -> Node<'g>),
    /// From a vector and its length to a scalar.
    Reduce(for<'g> fn(Node<'g>, usize) -> Node<'g>),
    /// Over one vector, or element-wise over several.
    Extremum(Binary),
    Dot,
}

const FUNCTIONS: [(&str, Function); 34] = {
    use Function::{Basic, Composed, Dot, Extremum, Reduce};
    [
        ("exp", Basic(Unary::Exp)),
        ("ln", Composed(1, |x| x[0].ln())),
        ("log", Composed(1, |x| x[0].ln())),
        ("log1p", Composed(1, |x| x[0].ln_1p())),
        ("expm1", Basic(Unary::ExpM1)),
        ("log2", Basic(Unary::Log2)),
        ("log10", Basic(Unary::Log10)),
        ("sqrt", Basic(Unary::Sqrt)),
        ("abs", Basic(Unary::Abs)),
        ("floor", Basic(Unary::Floor)),
        ("mod", Composed(2, |x| x[0] - x[1] * x[0].quotient(x[1]).unary(Unary::Floor))),
        ("sin", Basic(Unary::Sin)),
        ("cos", Basic(Unary::Cos)),
        ("tan", Composed(1, |x| x[0].unary(Unary::Sin) / x[0].unary(Unary::Cos))),
        ("asin", Basic(Unary::Asin)),
        ("acos", Basic(Unary::Acos)),
        ("atan", Basic(Unary::Atan)),
        ("sinh", Composed(1, |x| 0.5 * (x[0].unary(Unary::ExpM1) - (-x[0]).unary(Unary::ExpM1)))),
        ("cosh", Composed(1, |x| 0.5 * (x[0].exp() + (-x[0]).exp()))),
        ("tanh", Composed(1, |x| tanh(x[0]))),
        ("erf", Basic(Unary::Erf)),
        ("erfc", Basic(Unary::Erfc)),
        ("lgamma", Basic(Unary::Lgamma)),
        ("logit", Composed(1, |x| (x[0] / (1.0 - x[0])).ln())),
        ("inv_logit", Basic(Unary::Logistic)),
        ("log_add_exp", Composed(2, |x| x[0].binary(Binary::LogAddExp, x[1]))),
        ("if", Composed(3, |x| x[0].select(x[1], x[2]))),
        ("sum", Reduce(|x, len| x.sum(len))),
        ("prod", Reduce(|x, len| x.product(len))),
        ("mean", Reduce(|x, len| x.sum(len) / len as f64)),
        ("len", Reduce(|x, len| x.graph.number(len as f64))),
        ("min", Extremum(Binary::Min)),
        ("max", Extremum(Binary::Max)),
        ("dot", Dot),
    ]
};

pub(super) fn is_function(name: &str) -> bool {
    FUNCTIONS.iter().any(|&(known, _)| known == name)
}

fn tanh(x: Node<'_>) -> Node<'_> {
    // Past 20 the answer is 1 to the last place, and far past it the quotient would be ∞ / ∞.
    let growth = (2.0 * x.binary(Binary::Min, 20.0)).unary(Unary::ExpM1);
    growth / (growth + 2.0)
}

impl<'a> Lowering<'a> {
    pub(super) fn call(&self, span: &Range<usize>) -> Result<Expression> {
        let name = self.formula.slice(span);
        let Some(&(_, function)) = FUNCTIONS.iter().find(|&&(known, _)| known == name) else {
            let family = FAMILIES.iter().find(|family| family.function() == name);
            return self.log_density(family.ok_or_else(|| unknown_function(name).at(span))?);
        };
        match function {
            Function::Basic(op) => {
                self.expect(name, 1).and_then(|()| self.apply(|x| x[0].unary(op)))
            }
            Function::Composed(count, op) => self.expect(name, count).and_then(|()| self.apply(op)),
            Function::Reduce(op) => self.expect(name, 1).and_then(|()| self.reduce(op)),
            Function::Extremum(op) if self.part.operands.len() > 1 => {
                self.apply(|x| x[1..].iter().fold(x[0], |best, &next| best.binary(op, next)))
            }
            Function::Extremum(op) => self.expect(name, 1).and_then(|()| {
                self.reduce(|x, _| if op == Binary::Max { x.largest() } else { -(-x).largest() })
            }),
            Function::Dot => self.expect(name, 2).and_then(|()| self.dot()),
        }
    }

    /// `x ~ family(…)`.
    pub(super) fn draw(&self, span: &Range<usize>) -> Result<Expression> {
        let each = self.log_density(self.family(span)?)?;
        Ok(Expression::of(self.scope.node(&each).sum(each.len), 1))
    }

    pub(super) fn family(&self, span: &Range<usize>) -> Result<&'static Family> {
        let name = self.formula.slice(span);
        Family::named(name).ok_or_else(|| {
            let names = FAMILIES.each_ref().map(|family| family.name);
            Error::new(ErrorKind::Name, format!("there is no distribution `{name}`"))
                .help(format!("the choices are {}", names.join(", ")))
                .suggest(name, names.into_iter())
                .at(span)
        })
    }

    fn expect_parameters(&self, family: &Family) -> Result<()> {
        if self.part.operands.len() == 1 + family.parameters.len() {
            return Ok(());
        }
        let names: Vec<&str> = family.parameters.iter().map(|&(name, _)| name).collect();
        let (name, names) = (family.name, names.join(", "));
        let error = Error::new(ErrorKind::Shape, format!("`{name}` has the parameters ({names})"));
        Err(error
            .help(format!("write `x ~ {name}({names})`, or `{}(x, {names})`", family.function())))
    }

    fn log_density(&self, family: &Family) -> Result<Expression> {
        self.expect_parameters(family)?;
        let arguments = self.arguments()?;
        common_len(&arguments)?;
        if !self.part.in_branch {
            let nodes: Vec<Node> =
                arguments.iter().map(|argument| self.scope.node(argument)).collect();
            self.check_constants(family, &nodes)?;
        }
        self.scope.element_wise(&arguments, |nodes| family.log_density(nodes))
    }

    /// Refuses data and constants that no point could make possible.
    fn check_constants(&self, family: &Family, arguments: &[Node<'a>]) -> Result<()> {
        let refusal = |argument: usize, row: usize, demand: &str| {
            let node = arguments[argument];
            let value = node.values()[row.min(node.len() - 1)];
            let role =
                argument.checked_sub(1).map(|at| format!("the `{}`", family.parameters[at].0));
            let (role, name) = (role.unwrap_or("a value".into()), family.name);
            let message = format!("{role} of `{name}` must be {demand}, but this is {value}");
            let error = Error::new(ErrorKind::Value, message);
            let error = error.help("correct it, or choose a distribution that allows it");
            Err(self.blame(argument, self.scope.in_cell(error, node, row)))
        };
        for (argument, node) in arguments.iter().enumerate().filter(|(_, node)| node.is_constant())
        {
            if let Some((row, _)) = node.position(|value| !value.is_finite()) {
                return refusal(argument, row, "a finite number");
            }
        }
        for rule in family.rules(arguments) {
            if rule.broken.is_constant()
                && arguments[rule.argument].is_constant()
                && let Some((row, _)) = rule.broken.position(|broken| broken != 0.0)
            {
                return refusal(rule.argument, row, rule.demand);
            }
        }
        Ok(())
    }

    fn expect(&self, name: &str, count: usize) -> Result<()> {
        let given = self.part.operands.len();
        if given == count {
            return Ok(());
        }
        let plural = if count == 1 { "" } else { "s" };
        let message = format!("`{name}` takes {count} argument{plural}, not {given}");
        Err(Error::new(ErrorKind::Shape, message))
    }

    fn reduce(&self, op: impl FnOnce(Node<'a>, usize) -> Node<'a>) -> Result<Expression> {
        let vector = self.argument(0)?;
        Ok(Expression::of(op(self.scope.node(&vector), vector.len), 1))
    }

    fn dot(&self) -> Result<Expression> {
        let (coefficients, columns) = match (self.operand(0), self.operand(1)) {
            (_, Value::Run(columns)) => (self.argument(0)?, columns),
            (Value::Run(columns), _) => (self.argument(1)?, columns),
            _ => {
                let products = self.apply(|x| x[0] * x[1])?;
                return Ok(Expression::of(self.scope.node(&products).sum(products.len), 1));
            }
        };
        if coefficients.len != columns.len() {
            let (given, wanted) = (coefficients.len, columns.len());
            let message =
                format!("the run has {wanted} columns, but there are {given} coefficients");
            return Err(Error::new(ErrorKind::Shape, message));
        }
        let (graph, coefficients) = (&self.scope.graph, self.scope.node(&coefficients));
        self.scope.element_wise(columns, |columns| {
            let term = |(place, &column): (i64, &Node<'a>)| {
                coefficients.gather(graph.count(place, 1)) * column
            };
            (1..).zip(columns).map(term).fold(graph.number(0.0), |total, term| total + term)
        })
    }
}

fn unknown_function(name: &str) -> Error {
    let error = Error::new(ErrorKind::Name, format!("there is no function `{name}`"));
    let help = match (name, Family::named(name)) {
        ("gamma", _) => {
            "the gamma function is `exp(lgamma(x))`, and the distribution is `x ~ gamma(a, b)`"
                .into()
        }
        ("pow", _) => "write a power with `^`".into(),
        (_, Some(family)) => format!("write `x ~ {name}(…)`, or `{}(x, …)`", family.function()),
        (_, None) => {
            let densities = FAMILIES.each_ref().map(Family::function);
            let known =
                FUNCTIONS.iter().map(|&(name, _)| name).chain(densities.iter().map(String::as_str));
            return error
                .help("an index takes square brackets, and a product needs its `*`")
                .suggest(name, known);
        }
    };
    error.help(help)
}
