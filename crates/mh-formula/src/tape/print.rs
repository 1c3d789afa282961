//! A program as a listing, an instruction to a line.
//!
//! `s3` is the scalar in slot 3, `v3` the vector that begins there, and `r3` a register.

use std::fmt::{self, Display, Formatter};

use super::instruction::{Factors, Opcode, Place, Spread, Term, Total};
use super::program::Program;

impl Display for Program {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        for (slot, value) in &self.constants {
            writeln!(out, "s{slot} = {value}")?;
        }
        for each in &self.loops {
            match &each.parts {
                Some(parts) => writeln!(out, "rows {} in {} parts:", each.rows, parts.count())?,
                None => writeln!(out, "rows {}:", each.rows)?,
            }
            for step in &each.body {
                writeln!(out, "  {} = {}", step.target, step.opcode)?;
            }
        }
        Ok(())
    }
}

impl Display for Opcode {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let sum =
            |terms: &[Term]| terms.iter().map(Term::to_string).collect::<Vec<_>>().join(" + ");
        match self {
            Self::Combine(terms) => out.write_str(&sum(terms)),
            Self::Add(terms) => write!(out, "Add({})", sum(terms)),
            Self::Clear => out.write_str("Clear"),
            Self::Unary(op, x) => write!(out, "{op:?}({x})"),
            Self::Binary(op, a, b) => write!(out, "{op:?}({a}, {b})"),
            Self::StandardUnary(op, x) => write!(out, "Standard{op:?}({x})"),
            Self::StandardBinary(op, a, b) => write!(out, "Standard{op:?}({a}, {b})"),
            Self::WholePower(base, power) => write!(out, "{base}^{power}"),
            Self::Special(function, along, [a, b, c]) => {
                write!(out, "{function:?}({along:?}, {a}, {b}, {c})")
            }
            Self::Seed => out.write_str("Seed"),
            Self::Draw(distribution, _) => write!(out, "Draw({distribution:?})"),
            Self::Select(test, a, b) => write!(out, "Select({test}, {a}, {b})"),
            Self::Gather(slots, index) => write!(out, "v{}[{index}]", slots.start),
            Self::Lookup(_, index) => write!(out, "data[{index}]"),
            Self::Scatter(at, values) => write!(out, "Scatter({values}, {at})"),
            Self::Total(Total::Term(term)) => write!(out, "Sum({term})"),
            Self::Total(Total::Ln(x)) => write!(out, "SumLn({x})"),
            Self::Total(Total::Ln1p(x)) => write!(out, "SumLn1p({x})"),
            Self::Total(Total::LogAddExp { a, b, .. }) => write!(out, "SumLogAddExp({a}, {b})"),
            Self::Product(matrix, slots) => {
                let slots: Vec<String> = slots.iter().map(|slot| format!("s{slot}")).collect();
                write!(out, "matrix{} [{}]", matrix.width, slots.join(" "))
            }
            Self::Transposed(matrix, x) => write!(out, "matrix{}' {x}", matrix.width),
            Self::Fold(reduction, x) => write!(out, "{reduction:?}({x})"),
            Self::Scan(how, _, carry) => write!(out, "Scan{:?}({carry})", how.direction),
        }
    }
}

impl Display for Term {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let factors = match self.factors {
            Factors::None => None,
            Factors::One(x) => Some(x.to_string()),
            Factors::Two(a, b) => Some(format!("{a} {b}")),
            Factors::Masked(a, b) => Some(format!("MaskedMul({a}, {b})")),
            Factors::Three(slot, a, b) => Some(format!("s{slot} {a} {b}")),
        };
        let scale = (self.scale != 1.0 || self.number().is_some()).then(|| self.scale.to_string());
        let parts = [scale, self.weights.as_ref().map(|_| "data".to_owned()), factors];
        out.write_str(&parts.into_iter().flatten().collect::<Vec<_>>().join(" "))
    }
}

impl Display for Place {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let first = self.first;
        match self.spread {
            Spread::Scalar => write!(out, "s{first}"),
            Spread::Register => write!(out, "r{first}"),
            Spread::Held | Spread::InPart => write!(out, "v{first}"),
            Spread::Picked(_) => write!(out, "v{first}[data]"),
        }
    }
}
