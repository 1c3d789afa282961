//! Expressions.

use super::machine::{Machine, choose};
use crate::error::{Result, mistake};
use crate::syntax::tree::{Expression, Form, Index, Kind, Operator};
use crate::trace::Real;
use crate::value::{Pick, Value, operate};

impl Machine<'_> {
    pub(super) fn value(&mut self, expression: &Expression) -> Result<Value> {
        match &expression.form {
            Form::Int(number) => Ok(Value::Int(Real::Known(*number))),
            Form::Real(number) => Ok(Value::Real(Real::Known(*number))),
            Form::Variable(name) => Ok(self.value_of(name).clone()),
            form => self.nested(|it| it.compound(form)).map_err(|it| it.at(expression.span)),
        }
    }

    /// Something read from an expression's value, which is blamed if it won't do.
    pub(super) fn read<T>(
        &mut self,
        expression: &Expression,
        read: impl FnOnce(&Value) -> Result<T>,
    ) -> Result<T> {
        read(&self.value(expression)?).map_err(|mistake| mistake.at(expression.span))
    }

    pub(super) fn values(&mut self, expressions: &[Expression]) -> Result<Vec<Value>> {
        expressions.iter().map(|expression| self.value(expression)).collect()
    }

    /// 1 where a condition holds, and otherwise 0.
    pub(super) fn test(&mut self, condition: &Expression) -> Result<Real> {
        self.read(condition, Value::real).map(Real::truth)
    }

    fn compound(&mut self, form: &Form) -> Result<Value> {
        match form {
            Form::Int(_) | Form::Real(_) | Form::Variable(_) => unreachable!("they have no parts"),
            Form::Call(name, arguments) => self.call(name, arguments)?.ok_or_else(|| {
                mistake!(Type, "`{}` gives no value for these arguments", name.text)
            }),
            Form::Negate(operand) => Ok(self.value(operand)?.map(|item| -item)),
            Form::Not(operand) => Ok(Value::Int(self.read(operand, Value::real)?.is_zero())),
            Form::Transpose(operand) => self.value(operand)?.transposed(),
            Form::Chain(first, rest) => {
                let mut value = self.value(first)?;
                for (operator, operand) in rest {
                    value = match operator {
                        Operator::And | Operator::Or => {
                            self.logic(*operator, value.real()?, operand)?
                        }
                        _ => operate(*operator, value, self.value(operand)?)
                            .map_err(|mistake| mistake.at(first.span.to(operand.span)))?,
                    };
                }
                Ok(value)
            }
            Form::Choice(id, parts) => {
                let value = self.choice(parts)?;
                Ok(if self.code.is_real_choice(*id) { value.promoted() } else { value })
            }
            Form::Indexed(container, indexes) => {
                let (value, picks) = self.indexed(container, indexes)?;
                value.pick(&picks)
            }
            Form::Array(items) => Value::array(&self.values(items)?),
            Form::Row(items) => {
                let items = self.values(items)?;
                if items.iter().all(|item| item.is(Kind::Row)) && !items.is_empty() {
                    return Ok(Value::array(&items)?.with_kind(Kind::Matrix));
                }
                Ok(Value::list(
                    Kind::Row,
                    items.iter().map(Value::real).collect::<Result<Vec<_>>>()?,
                ))
            }
        }
    }

    /// The right side is computed only where the left leaves the answer open.
    fn logic(&mut self, operator: Operator, left: Real, right: &Expression) -> Result<Value> {
        let (is_open, otherwise) = match operator {
            Operator::And => (left.truth(), 0.0),
            _ => (left.is_zero(), 1.0),
        };
        let right = match is_open {
            Real::ZERO => None,
            Real::Known(_) => Some(self.test(right)?),
            Real::Traced(_) => self.only_where(is_open, |machine| machine.test(right))?.0,
        };
        Ok(Value::Int(is_open.select(right.unwrap_or(Real::ZERO), otherwise)))
    }

    fn choice(&mut self, [test, yes, no]: &[Expression; 3]) -> Result<Value> {
        let test = self.test(test)?;
        if let Real::Known(test) = test {
            return self.value(if test == 0.0 { no } else { yes });
        }
        let yes = self.only_where(test, |machine| machine.value(yes))?.0;
        let no = self.only_where(1.0 - test, |machine| machine.value(no))?.0;
        match (yes, no) {
            (Some(yes), Some(no)) => choose(test, yes, no),
            (yes, no) => {
                yes.or(no).ok_or_else(|| mistake!(Value, "both sides of this are rejected"))
            }
        }
    }

    /// What is indexed, and by what. `x[i][j]` is taken as `x[i, j]`, which copies no `x[i]`.
    fn indexed(&mut self, container: &Expression, indexes: &[Index]) -> Result<(Value, Vec<Pick>)> {
        let (mut value, mut picks) = match &container.form {
            Form::Indexed(inner, earlier) => self.indexed(inner, earlier)?,
            _ => (self.value(container)?, Vec::new()),
        };
        if !picks.iter().all(Pick::is_one) {
            value = value.pick(&std::mem::take(&mut picks))?;
        }
        self.add_picks(indexes, &mut picks)?;
        Ok((value, picks))
    }

    pub(super) fn add_picks(&mut self, indexes: &[Index], picks: &mut Vec<Pick>) -> Result<()> {
        for index in indexes {
            picks.push(match index {
                Index::At(index) => self.read(index, |index| match index {
                    &Value::Int(index @ Real::Traced(_)) => Ok(Pick::Varying(index)),
                    _ if index.shape().len() == 1 => index.ints().map(Pick::List),
                    _ => index.int().map(Pick::One),
                })?,
                Index::Range(first, last) => {
                    let mut end = |end: &Option<Expression>| {
                        end.as_ref().map(|end| self.read(end, Value::int)).transpose()
                    };
                    Pick::Run(end(first)?.unwrap_or(1), end(last)?)
                }
            });
        }
        Ok(())
    }
}
