//! An expression as a listing, a node to a line.

use std::fmt::{self, Display};

use foldhash::HashMap;

use super::node::{Id, Node};
use super::op::{Op, Shape};

/// A factor is shown by its subject and parameters, without the arithmetic that it stands for.
impl Display for Node<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut names: HashMap<Id, String> = HashMap::default();
        let mut lines = 0..;
        for node in self.reach(Self::written_operands) {
            let op = match node.op() {
                Op::Number(bits) => f64::from_bits(bits).to_string(),
                Op::Variable(number) => self.ir.variables()[number].name.clone(),
                Op::Data(_) => "Array".to_owned(),
                Op::Unary(op) => format!("{op:?}"),
                Op::Binary(op) => format!("{op:?}"),
                Op::Factor(factor) if factor.is_statement => format!("~{}", factor.name),
                Op::Factor(factor) => format!("{:?}({})", factor.statistic, factor.name),
                op => format!("{op:?}"),
            };
            if matches!(node.op(), Op::Number(_) | Op::Variable(_)) && node.id != self.id {
                names.insert(node.id, op);
                continue;
            }
            let name = format!("%{}", lines.next().unwrap_or(0));
            write!(out, "{name}: {:?}{} = {op}", node.type_of_elements(), node.shape())?;
            node.written_operands()
                .iter()
                .try_for_each(|operand| write!(out, " {}", names[&operand.id]))?;
            writeln!(out)?;
            names.insert(node.id, name);
        }
        Ok(())
    }
}

impl Display for Shape {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Scalar => Ok(()),
            Self::Vector(len) => write!(out, "[{len}]"),
            Self::Matrix { rows, columns } => write!(out, "[{rows}, {columns}]"),
        }
    }
}
