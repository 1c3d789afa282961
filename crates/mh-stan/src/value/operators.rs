//! What the operators mean for each type.

use super::tensor::Value;
use crate::error::{Result, mistake};
use crate::syntax::tree::{Kind, Operator};
use crate::trace::{Real, require};

/// Applies `function` element by element. Scalars stretch, and the rest must have one shape.
pub(crate) fn each(arguments: &[Value], function: &dyn Fn(&[Real]) -> Real) -> Result<Value> {
    let mut operands: Vec<Real> =
        arguments.iter().map(|x| x.real().unwrap_or(Real::ZERO)).collect();
    let many = || arguments.iter().enumerate().filter(|(_, value)| !value.is_scalar());
    let Some((_, model)) = many().max_by_key(|(_, value)| value.kind().rank()) else {
        return Ok(Value::Real(function(&operands)));
    };
    // An array of integers may stand beside a vector, as in `bessel_first_kind(k, x)`.
    let agrees = |value: &Value| {
        value.shape() == model.shape()
            && (value.kind() == model.kind()
                || value.kind() == Kind::Int
                || model.kind() == Kind::Int)
    };
    if let Some((_, other)) = many().find(|(_, value)| !agrees(value)) {
        let (model, other) = (model.described(), other.described());
        return Err(mistake!(Type, "{other} and {model} can't be combined element by element")
            .remedy("give both the same type and sizes"));
    }
    let item = |place: usize| {
        many().for_each(|(number, value)| operands[number] = value.items()[place]);
        function(&operands)
    };
    Ok(model.holding((0..model.items().len()).map(item).collect()).promoted())
}

pub(crate) fn operate(operator: Operator, a: Value, b: Value) -> Result<Value> {
    use Operator::{Add, Divide, DivideEach, LeftDivide, Multiply, MultiplyEach, Subtract};
    match (&a, &b) {
        (&Value::Int(a), &Value::Int(b)) => return on_integers(operator, a, b),
        (Value::Int(x) | Value::Real(x), Value::Int(y) | Value::Real(y)) => {
            if let Some(result) = on_reals(operator, *x, *y) {
                let kind = if operator.is_logical() { Kind::Int } else { Kind::Real };
                return Ok(Value::scalar(kind, result));
            }
        }
        _ => {}
    }
    let has_array = a.type_of().depth + b.type_of().depth > 0;
    let is_element_wise = match operator {
        Operator::Power | Operator::PowerEach => true,
        _ if has_array => false,
        Add | Subtract | MultiplyEach | DivideEach => true,
        Multiply => a.is_scalar() || b.is_scalar(),
        Divide => b.is_scalar(),
        _ => false,
    };
    if is_element_wise {
        let item = |x: &[Real]| on_reals(operator, x[0], x[1]).expect("it is arithmetic");
        return each(&[a, b], &item);
    }
    match (operator, a.kind(), b.kind()) {
        _ if has_array => {}
        (Multiply, left, right) if let Some(kind) = kind_of_product(left, right) => {
            return Ok(a.matrix()?.times(&b.matrix()?)?.value(kind));
        }
        (LeftDivide, Kind::Matrix, Kind::Matrix | Kind::Vector) => {
            return Ok(a.square()?.solve(&b.matrix()?)?.value(b.kind()));
        }
        (Divide, Kind::Matrix | Kind::Row, Kind::Matrix) => {
            let solved = b.square()?.transposed().solve(&a.matrix()?.transposed())?;
            return Ok(solved.transposed().value(a.kind()));
        }
        _ => {}
    }
    let remedy = match operator {
        _ if has_array => "make the array a vector, with `to_vector`",
        Multiply | Divide => "for each element in turn, use `.*` or `./`",
        _ => "check the types on both sides",
    };
    let (symbol, a, b) = (operator.symbol(), a.described(), b.described());
    Err(mistake!(Type, "`{symbol}` can't stand between {a} and {b}").remedy(remedy))
}

fn kind_of_product(left: Kind, right: Kind) -> Option<Kind> {
    match (left, right) {
        (Kind::Row, Kind::Vector) => Some(Kind::Real),
        (Kind::Row, Kind::Matrix) => Some(Kind::Row),
        (Kind::Matrix, Kind::Vector) => Some(Kind::Vector),
        (Kind::Matrix, Kind::Matrix) | (Kind::Vector, Kind::Row) => Some(Kind::Matrix),
        _ => None,
    }
}

fn on_reals(operator: Operator, a: Real, b: Real) -> Option<Real> {
    Some(match operator {
        Operator::Equal => a.equal(b),
        Operator::Unequal => 1.0 - a.equal(b),
        Operator::Less => a.less(b),
        Operator::AtMost => a.at_most(b),
        Operator::Greater => b.less(a),
        Operator::AtLeast => b.at_most(a),
        Operator::Add => a + b,
        Operator::Subtract => a - b,
        Operator::Multiply | Operator::MultiplyEach => a * b,
        Operator::Divide | Operator::DivideEach => a / b,
        Operator::Power | Operator::PowerEach => a.pow(b),
        Operator::Remainder | Operator::Quotient | Operator::LeftDivide => return None,
        Operator::Or | Operator::And => unreachable!("their right side may not be computed"),
    })
}

fn on_integers(operator: Operator, a: Real, b: Real) -> Result<Value> {
    let quotient = || -> Result<Real> {
        require(b.is_zero(), || "an integer is divided by zero".to_owned())?;
        Ok((a / b).trunc())
    };
    let result = match operator {
        Operator::Power | Operator::PowerEach => return Ok(Value::Real(a.pow(b))),
        Operator::Divide | Operator::DivideEach | Operator::Quotient => quotient()?,
        Operator::Remainder => a - b * quotient()?,
        _ => on_reals(operator, a, b).ok_or_else(|| mistake!(Type, "`\\` needs a matrix"))?,
    };
    // The least integer is allowed, since it is what an integer holds until it is assigned.
    if let Real::Known(result) = result
        && !(f64::from(i32::MIN)..=f64::from(i32::MAX)).contains(&result)
    {
        return Err(mistake!(Value, "{result} is too large for an integer")
            .remedy("multiply one side by 1.0 first, or give each integer a value before use"));
    }
    Ok(Value::Int(result))
}
