//! A node and all that it needs as a listing, a node to a line.

use std::fmt::{self, Display};

use foldhash::HashMap;

use super::node::{Node, reach};
use super::op::Op;

impl Display for Node<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut names: HashMap<Self, String> = HashMap::default();
        let mut lines = 0..;
        for node in reach(&[*self], Self::operands) {
            let op = match node.op() {
                Op::Number(bits) => f64::from_bits(bits).to_string(),
                Op::Data(_) => "Data".to_owned(),
                Op::Count(first) => format!("Count({first})"),
                Op::Variable(first) => format!("Point({first})"),
                Op::Unary(op, _) => format!("{op:?}"),
                Op::Binary(op, ..) => format!("{op:?}"),
                Op::Standard(op, _) => format!("Exact({op:?})"),
                Op::Exact(op, ..) => format!("Exact({op:?})"),
                Op::Special(function, along, _) => format!("{function:?}({along:?})"),
                Op::Seed => "Seed".to_owned(),
                Op::Draw(row, _) => format!("Draw({row})"),
                Op::Select(..) => "Select".to_owned(),
                Op::Reduce(reduction, _) => format!("Reduce({reduction:?})"),
                Op::Gather(..) => "Gather".to_owned(),
                Op::Scan(how, ..) => format!("Scan({:?})", how.direction),
                Op::Product(_) => "Product".to_owned(),
                Op::Transposed(..) => "Transposed".to_owned(),
                Op::Assemble { adds, .. } => if adds { "Scatter" } else { "Join" }.to_owned(),
            };
            if node.number().is_some() && node != *self {
                names.insert(node, op);
                continue;
            }
            let name = format!("%{}", lines.next().unwrap_or(0));
            write!(out, "{name}[{}] = {op}", node.len())?;
            node.operands().iter().try_for_each(|operand| write!(out, " {}", names[operand]))?;
            writeln!(out)?;
            names.insert(node, name);
        }
        Ok(())
    }
}
