//! Statements.

use super::machine::{Flow, Machine};
use crate::error::{Result, mistake};
use crate::library::{common_len, stretched};
use crate::syntax::tree::{
    Action, Expression, Index, Kind, Name, Operator, Printed, Statement, Truncation,
};
use crate::trace::{self, Real, require, sum};
use crate::value::{Pick, Selection, Value, operate};

/// A `while` that never ends is refused after this many turns, which take about a second.
const MOST_TURNS: usize = 10_000_000;

impl Machine<'_> {
    pub(super) fn run(&mut self, statement: &Statement) -> Result<Flow> {
        let flow = self.step().and_then(|()| self.nested(|it| it.act(&statement.action)));
        flow.map_err(|mistake| mistake.at(statement.span))
    }

    fn run_all(&mut self, statements: &[Statement]) -> Result<Flow> {
        for statement in statements {
            match self.run(statement)? {
                Flow::Next => {}
                flow => return Ok(flow),
            }
        }
        Ok(Flow::Next)
    }

    fn act(&mut self, action: &Action) -> Result<Flow> {
        match action {
            Action::Declare(declaration) => self.declare(declaration)?,
            Action::Assign { variable, indexes, operator, value } => {
                let value = self.value(value)?;
                self.assign(variable, indexes, *operator, value)?;
            }
            Action::Target(value) | Action::Jacobian(value) => {
                let term = sum(self.value(value)?.items().iter().copied());
                self.add_to_target(term)?;
            }
            Action::Sample { distribution, arguments, truncation } => {
                let arguments = self.values(arguments)?;
                let term = self.log_density(distribution, arguments.clone())?;
                self.add_to_target(term)?;
                if let Some(truncation) = truncation {
                    self.truncate(truncation, &arguments, self.code.callee(distribution).is_mass)?;
                }
            }
            Action::Call(name, arguments) => _ = self.call(name, arguments)?,
            Action::If(branches, otherwise) => return self.branch(branches, otherwise.as_deref()),
            Action::While(condition, body) => return self.repeat_while(condition, body),
            Action::For { variable, first, last, body } => {
                return self.count(variable, first, last, body);
            }
            Action::ForEach { variable, container, body } => {
                let items = self.read(container, |it| match it.is(Kind::Matrix) {
                    true => Ok(it.transposed()?.items().iter().map(|&x| x.into()).collect()),
                    false => it.parts(),
                })?;
                for item in items {
                    self.bind(variable, item);
                    if let Some(flow) = self.turn(body)? {
                        return Ok(flow);
                    }
                }
            }
            Action::Sequence(statements) => return self.run_all(statements),
            Action::Break => return Ok(Flow::Break),
            Action::Continue => return Ok(Flow::Continue),
            Action::Return(value) => {
                let value = value.as_ref().map(|value| self.value(value)).transpose()?;
                self.frame.returned.push((trace::is_reached(), value));
                return Ok(Flow::Return);
            }
            Action::Print(_) => {}
            Action::Reject(parts) => {
                let shown = |part: &Printed| match part {
                    Printed::Text(text) => Ok(text.clone()),
                    Printed::Value(value) => Ok(self.value(value)?.to_string()),
                };
                let message = parts.iter().map(shown).collect::<Result<String>>()?;
                return Err(mistake!(Value, "the program rejects: {message}"));
            }
        }
        Ok(Flow::Next)
    }

    pub(super) fn assign(
        &mut self,
        name: &Name,
        indexes: &[Vec<Index>],
        operator: Option<Operator>,
        mut value: Value,
    ) -> Result<()> {
        let mut lists: Vec<Vec<Pick>> = vec![Vec::new()];
        for list in indexes {
            let is_plain = lists[lists.len() - 1].iter().all(Pick::is_one);
            lists.extend((!is_plain).then(Vec::new));
            self.add_picks(list, lists.last_mut().expect("it began with one"))?;
        }
        let (variable, declared_under) = &mut self.frame.variables[self.code.slot(name)];
        let first = Selection::of(variable, &lists[0])?;
        let part = lists[1..].iter().try_fold(first, |part, picks| part.narrowed(picks))?;
        if let Some(operator) = operator {
            value = operate(operator, part.read(variable), value)?;
        }
        let test = if *declared_under == self.frame.test { Real::ONE } else { self.frame.test };
        part.write(variable, &value, test)
    }

    pub(super) fn add_to_target(&mut self, term: Real) -> Result<()> {
        if let Some(log) = term.known().filter(|log| log.is_nan() || *log == f64::NEG_INFINITY) {
            return Err(mistake!(Value, "this adds {log} to the log density").remedy(
                "see that the data lie within the distribution's support, that each parameter has \
                 the bounds that it needs, and that each variable is given a value before use",
            ));
        }
        self.target += trace::is_reached().select(term, 0.0);
        Ok(())
    }

    fn log_density(&mut self, name: &Name, arguments: Vec<Value>) -> Result<Real> {
        let value = self.apply(name, arguments)?;
        value.ok_or_else(|| mistake!(Type, "`{}` gives no value", name.text))?.real()
    }

    /// Rules out what lies outside the bounds, and divides by the chance of what lies within.
    fn truncate(&mut self, bounds: &Truncation, arguments: &[Value], is_mass: bool) -> Result<()> {
        let mut end = |end: &Option<Expression>| end.as_ref().map(|it| self.value(it)).transpose();
        let (lower, upper) = (end(&bounds.lower)?, end(&bounds.upper)?);
        for &outcome in arguments[0].items() {
            let below = lower.iter().map(|lower| Ok(outcome.less(lower.real()?)));
            let above = upper.iter().map(|upper| Ok(outcome.greater(upper.real()?)));
            let broken = sum(below.chain(above).collect::<Result<Vec<_>>>()?);
            require(broken, || "the outcome lies outside its truncation".to_owned())?;
        }
        // A discrete distribution keeps the chance of its lower bound.
        let lower = lower.map(|lower| lower.map(|x| if is_mass { x - 1.0 } else { x }));
        let parameters = &arguments[1..];
        let (rows, repeats) = match common_len(parameters)? {
            Some(rows) => (rows, 1),
            None => (1, arguments[0].items().len()),
        };
        for row in 0..rows {
            let mut tail = |name: &Name, end: &Value| {
                let own = stretched(parameters, row).zip(parameters);
                let own = own.map(|(number, whole)| Value::scalar(whole.kind(), number));
                self.log_density(name, [end.clone()].into_iter().chain(own).collect())
            };
            let within = match (&lower, &upper) {
                (Some(lower), Some(upper)) => {
                    tail(&bounds.lcdf, upper)?.log_sub_exp(tail(&bounds.lcdf, lower)?)
                }
                (Some(lower), None) => tail(&bounds.lccdf, lower)?,
                (None, Some(upper)) => tail(&bounds.lcdf, upper)?,
                (None, None) => Real::ZERO,
            };
            self.add_to_target(-within * repeats)?;
        }
        Ok(())
    }

    fn branch(
        &mut self,
        branches: &[(Expression, Statement)],
        otherwise: Option<&Statement>,
    ) -> Result<Flow> {
        for (number, (condition, body)) in branches.iter().enumerate() {
            match self.test(condition)? {
                Real::ZERO => {}
                Real::Known(_) => return self.run(body),
                test => {
                    return self
                        .nested(|it| it.fork(test, body, &branches[number + 1..], otherwise));
                }
            }
        }
        otherwise.map_or(Ok(Flow::Next), |body| self.run(body))
    }

    /// Runs both arms of an `if` on the parameters.
    fn fork(
        &mut self,
        test: Real,
        body: &Statement,
        branches: &[(Expression, Statement)],
        otherwise: Option<&Statement>,
    ) -> Result<Flow> {
        let (outer, opposite) = (trace::is_reached(), 1.0 - test);
        let arms = [
            (test, self.only_where(test, |machine| machine.run(body))?),
            (opposite, self.only_where(opposite, |machine| machine.branch(branches, otherwise))?),
        ];
        let (mut going_on, mut has_narrowed) = (Vec::new(), false);
        for (test, (flow, left)) in arms {
            has_narrowed |= left.is_some() || flow == Some(Flow::Return);
            match flow {
                Some(Flow::Next) => going_on.push(left.unwrap_or_else(|| outer.select(test, 0.0))),
                Some(Flow::Return) | None => {}
                Some(Flow::Break | Flow::Continue) => {
                    return Err(mistake!(
                        Unsupported,
                        "a `break` or `continue` that depends on a parameter isn't supported"
                    )
                    .remedy("put the rest of the loop's body in an `if`"));
                }
            }
        }
        if going_on.is_empty() && !has_narrowed {
            return Err(mistake!(Value, "both arms of this `if` are rejected"));
        }
        if going_on.is_empty() {
            return Ok(Flow::Return);
        }
        if has_narrowed {
            trace::set_reached(sum(going_on));
        }
        Ok(Flow::Next)
    }

    /// One turn of a loop, and how the loop ends if it does.
    fn turn(&mut self, body: &Statement) -> Result<Option<Flow>> {
        Ok(match self.run(body)? {
            Flow::Next | Flow::Continue => None,
            Flow::Break => Some(Flow::Next),
            Flow::Return => Some(Flow::Return),
        })
    }

    /// As in Stan, the last value is computed afresh for each turn.
    fn count(
        &mut self,
        variable: &Name,
        first: &Expression,
        last: &Expression,
        body: &Statement,
    ) -> Result<Flow> {
        let mut index = self.read(first, Value::int)?;
        while index <= self.read(last, Value::int)? {
            self.bind(variable, Value::Int((index as f64).into()));
            if let Some(flow) = self.turn(body)? {
                return Ok(flow);
            }
            index += 1;
        }
        Ok(Flow::Next)
    }

    fn repeat_while(&mut self, condition: &Expression, body: &Statement) -> Result<Flow> {
        for _ in 0..MOST_TURNS {
            let Real::Known(test) = self.test(condition)? else {
                return Err(mistake!(
                    Unsupported,
                    "a `while` that depends on a parameter isn't supported"
                )
                .remedy("use a `for` with enough turns, and an `if` within it")
                .at(condition.span));
            };
            if test == 0.0 {
                return Ok(Flow::Next);
            }
            if let Some(flow) = self.turn(body)? {
                return Ok(flow);
            }
        }
        Err(mistake!(Limit, "this loop passes the limit of 10 million turns")
            .remedy("see whether its condition ever fails")
            .at(condition.span))
    }
}
