//! Telling whether some variables are only scales, as the noise of a regression is.
//!
//! A density that is concave but for such variables has few modes, which climbs that begin at every
//! scale will find.

use foldhash::HashMap;

use crate::ir::{Binary, Id, Log, Node, Op, Unary};

/// How a node depends on the variables in question.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Use {
    /// It is one that may be negative, and so can only be the logarithm of a scale.
    Logarithm,
    /// It is a scale, or one that is stretched and moved to its range.
    Scale,
    /// It is plain arithmetic on scales, or a normal density of that.
    Scaled,
    /// It has a term of a Jacobian, and so may only be added up.
    Jacobian,
}

/// Whether some variables are scales or their logarithms, which pass only through plain arithmetic,
/// their own priors and normal densities. The `parts` of the density come after their operands.
pub(super) fn only_scale(parts: &[Node<'_>], variables: &[usize]) -> bool {
    let mut uses: HashMap<Id, Use> = HashMap::default();
    parts.iter().all(|&part| {
        let inputs = part.written_operands();
        let of_inputs = inputs.iter().filter_map(|input| uses.get(&input.id).copied());
        let found = match (part.op(), of_inputs.clone().min().zip(of_inputs.max())) {
            (Op::Variable(number), _) if variables.contains(&number) => {
                let low = part.ir.variables()[number].range.low;
                Some(if low == 0.0 { Use::Scale } else { Use::Logarithm })
            }
            (_, None) => return true,
            // This only keeps a scale in its range.
            (Op::Guard(_), Some((Use::Scale, Use::Scale))) if number_in(&inputs).is_some() => {
                return true;
            }
            (_, Some(range)) => use_by(part, &inputs, range),
        };
        uses.extend(found.map(|found| (part.id, found)));
        found.is_some()
    })
}

/// That of a node, given the least and the greatest of its inputs'. There is none if it is no plain use.
fn use_by(part: Node<'_>, inputs: &[Node<'_>], (least, most): (Use, Use)) -> Option<Use> {
    let varies = |input: &Node| input.reads().variables;
    let is_of_one = inputs.iter().filter(|input| varies(input)).count() == 1;
    let are_scaled = least >= Use::Scale && most <= Use::Scaled;
    let arithmetic = if are_scaled { Use::Scaled } else { Use::Jacobian };
    match part.op() {
        Op::Index | Op::Marked(_) if is_of_one => Some(most),
        Op::Binary(Binary::Mul) if is_of_one && most == Use::Scale => Some(most),
        Op::Binary(Binary::Add) if most == Use::Scale && number_in(inputs) >= Some(0.0) => {
            Some(most)
        }
        // A scale with an upper bound is a logistic function.
        Op::Unary(Unary::Exp | Unary::Logistic) if most == Use::Logarithm => Some(Use::Scale),
        Op::Binary(Binary::Add) | Op::Reduce(Binary::Add) | Op::Negate | Op::Join => {
            Some(arithmetic)
        }
        Op::Binary(Binary::Mul) if is_of_one => Some(arithmetic),
        Op::Binary(Binary::LogAddExp) if is_of_one && !are_scaled => Some(Use::Jacobian),
        Op::Binary(Binary::Mul | Binary::Div) | Op::Unary(Unary::Sqrt) | Op::Log(Log::Value) => {
            are_scaled.then_some(Use::Scaled)
        }
        Op::Factor(factor) => {
            let is_own_prior = most == Use::Scale && is_of_one && varies(&inputs[0]);
            (is_own_prior || (factor.name == "normal" && are_scaled)).then_some(Use::Scaled)
        }
        _ => None,
    }
}

fn number_in(inputs: &[Node<'_>]) -> Option<f64> {
    inputs.iter().find_map(|input| input.number())
}
