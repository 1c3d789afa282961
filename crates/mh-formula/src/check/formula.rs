//! Walking a formula's tree, after the definitions that it needs.

use std::collections::HashSet;
use std::ops::Range;
use std::slice;

use super::call::Call;
use super::factor::distribution;
use super::names::{Binding, Checker};
use super::value::{Expression, Value};
use crate::error::{Error, ErrorKind, Result};
use crate::ir::Mark;
use crate::syntax::{Form, Formula, Part};

impl<'a> Checker<'a> {
    pub(crate) fn value(self, formula: &Formula) -> Result<Value> {
        self.resolve(formula)?;
        self.resolved_value(formula)
    }

    /// The values of the first `count` parts of a formula.
    pub(crate) fn parts(self, formula: &Formula, count: usize) -> Result<Vec<Value>> {
        self.resolve(formula)?;
        self.resolved_parts(formula, count)
    }

    /// A part of a formula as an operation on the values of earlier parts.
    pub(crate) fn call_at(self, formula: &Formula, part: &Part, values: &[Value]) -> Call<'a> {
        let operand = |&at: &usize| (values[at].clone(), formula.parts[at].span.clone());
        let operands = part.operands.iter().map(operand).collect();
        Call { checker: self, operands, in_branch: part.in_branch }
    }

    fn resolved_value(self, formula: &Formula) -> Result<Value> {
        let mut values = self.resolved_parts(formula, formula.parts.len())?;
        Ok(values.pop().expect("an empty formula is refused"))
    }

    fn resolved_parts(self, formula: &Formula, count: usize) -> Result<Vec<Value>> {
        let mut values = Vec::with_capacity(count);
        for part in &formula.parts[..count] {
            let value = self.part(formula, part, &values);
            values.push(value.map_err(|error| error.at(&part.span).within(&formula.origin))?);
        }
        Ok(values)
    }

    fn part(self, formula: &Formula, part: &Part, values: &[Value]) -> Result<Value> {
        let call = self.call_at(formula, part, values);
        let numbers = match &part.form {
            Form::Name => return self.look_up(formula.slice(&part.span)),
            Form::Run(first, last) => return self.run(formula.slice(first), formula.slice(last)),
            Form::Text => {
                let inside = part.span.start + 1..part.span.end - 1;
                return Ok(Value::Text(formula.slice(&inside).to_owned()));
            }
            Form::Number(value) => Ok(Expression::of(self.ir.number(*value))),
            Form::Call(name) => call.named(formula.slice(name), name),
            Form::Draw(name) if let Some(each) = call.of_vector(formula.slice(name), true) => {
                each.map(|each| Expression::of(self.node(&each).sum()))
            }
            Form::Draw(name) => {
                call.statement(distribution(formula.slice(name)).map_err(|error| error.at(name))?)
            }
            Form::Join => call.join(),
            Form::Index => call.index(),
            Form::Negate => call.apply(|x| -x[0]),
            Form::Not => call.named("not", &part.span),
            Form::Infix(infix) => call.infix(*infix),
        };
        numbers.map(Value::Numbers)
    }

    /// Works out every definition that `formula` needs, deepest first.
    ///
    /// The stack is explicit because a chain of definitions may be of any length.
    fn resolve(self, formula: &Formula) -> Result<()> {
        let mut stack = vec![("", mentions(slice::from_ref(formula)))];
        let mut open = HashSet::new();
        while let Some((current, pending)) = stack.last_mut() {
            let Some((holder, span)) = pending.next() else {
                if let Some(binding) = self.names.declared.get(*current) {
                    let value = self.as_defined(self.work_out(binding)?);
                    self.names.resolved.borrow_mut().insert((*current).to_owned(), value);
                }
                stack.pop();
                continue;
            };
            let name = holder.slice(span);
            let is_due = !self.names.resolved.borrow().contains_key(name);
            if let (true, Some(binding @ (Binding::Formula(_) | Binding::List(_)))) =
                (is_due, self.names.declared.get(name))
            {
                if !open.insert(name) {
                    let path: Vec<&str> = stack.iter().map(|&(name, _)| name).collect();
                    return Err(self.cycle(name, &path).at(span).within(&holder.origin));
                }
                stack.push((name, mentions(binding.formulas())));
            }
        }
        Ok(())
    }

    fn work_out(self, binding: &Binding) -> Result<Value> {
        if let Binding::Formula(formula) = binding {
            return self.resolved_value(formula);
        }
        let items = binding.formulas();
        let numbers = |item: &Formula| {
            self.numbers(&self.resolved_value(item)?).map_err(|error| item.blame(error))
        };
        let joined = Call::new(self, items.iter().map(numbers).collect::<Result<Vec<_>>>()?).join();
        joined
            .map(Value::Numbers)
            .map_err(|error| items.iter().take(1).fold(error, |error, item| item.blame(error)))
    }

    /// A vector of numbers that is given a name counts as data.
    fn as_defined(self, value: Value) -> Value {
        match value {
            Value::Numbers(vector) if vector.len > 1 && !self.node(&vector).reads().variables => {
                Value::Numbers(Expression::of(self.node(&vector).marked(Mark::Data)))
            }
            _ => value,
        }
    }

    fn cycle(self, name: &str, path: &[&str]) -> Error {
        const MOST_SHOWN: usize = 12;
        let circle: Vec<&str> = path.iter().copied().skip_while(|&step| step != name).collect();
        let gap = if circle.len() > MOST_SHOWN { " → …" } else { "" };
        let shown = circle[..circle.len().min(MOST_SHOWN)].join(" → ");
        let message = format!("`{name}` is defined in terms of itself: {shown}{gap} → {name}");
        Error::new(ErrorKind::Cycle, message).help(
            if self.names.column_numbers.contains_key(name) {
                "a definition hides the column of the same name, so give it another name"
            } else {
                "break the circle, or make one of these a variable"
            },
        )
    }
}

/// Each name in some formulas, as its formula and its span.
fn mentions(formulas: &[Formula]) -> impl Iterator<Item = (&Formula, &Range<usize>)> {
    formulas.iter().flat_map(|formula| formula.name_spans().map(move |span| (formula, span)))
}
