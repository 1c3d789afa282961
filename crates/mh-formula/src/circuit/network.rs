//! Gates, tidied and linked to those that use them.

use super::gate::{Gate, Id, Number};
use super::unroll::{Unrolled, unroll};
use crate::check::Facts;
use crate::ir::{Array, Ir, Node};

/// The work of a change is judged from this many inputs.
const PROBES: usize = 16;

/// Formulas as scalar gates, made by [`Scope::circuit`](crate::Scope::circuit). A
/// [`Running`](super::Running) keeps their values as a point changes.
///
/// Sums are rounded in another order than a [`Program`](crate::Program)'s, and a term that is
/// multiplied by zero is dropped even if it may be NaN. So check what matters against a program.
#[derive(Clone, Debug)]
pub struct Circuit {
    pub(super) inputs: usize,
    pub(super) gates: Vec<Gate>,
    pub(super) tables: Vec<Array>,
    pub(super) outputs: Vec<Id>,
    /// Where each gate's links begin.
    starts: Vec<u32>,
    links: Vec<Link>,
    /// How many levels the links have.
    pub(super) depth: usize,
}

/// A use of a gate, by another or as an output.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Link {
    /// Outputs are numbered on from the gates.
    pub(super) user: Id,
    /// The user's operands all have lower levels than this. The outputs' level is 0.
    pub(super) level: u32,
    pub(super) weight: f64,
}

impl Circuit {
    pub(crate) fn new(ir: &Ir, facts: &dyn Facts, outputs: &[Node<'_>]) -> Option<Self> {
        Some(Self::tidied(ir.dimension(), unroll(ir, facts, outputs)?))
    }

    /// Merges each sum into the sum that is its only user, and drops the gates that have none.
    pub(super) fn tidied(inputs: usize, Unrolled { mut gates, tables, outputs }: Unrolled) -> Self {
        let uses = count_uses(&gates, &outputs);
        for id in (inputs..gates.len()).rev().filter(|&id| uses[id] > 0) {
            let Gate::Sum(constant, mut pending) = gates[id].clone() else { continue };
            let (mut constant, mut terms) = (constant.get(), Vec::new());
            while let Some((operand, weight)) = pending.pop() {
                match &mut gates[operand as usize] {
                    Gate::Sum(shift, inner) if uses[operand as usize] == 1 => {
                        constant += weight.get() * shift.get();
                        let scaled =
                            |(id, own): (Id, Number)| (id, Number::of(own.get() * weight.get()));
                        pending.extend(inner.drain(..).map(scaled));
                    }
                    _ => terms.push((operand, weight)),
                }
            }
            terms.reverse();
            gates[id] = Gate::Sum(Number::of(constant), terms);
        }
        let uses = count_uses(&gates, &outputs);
        let (mut numbers, mut kept) = (vec![0; gates.len()], Vec::new());
        for id in (0..gates.len()).filter(|&id| id < inputs || uses[id] > 0) {
            numbers[id] = kept.len() as Id;
            kept.push(gates[id].rewired(|operand| numbers[operand as usize]));
        }
        let outputs = outputs.iter().map(|&id| numbers[id as usize]).collect();
        Self::linked(inputs, Unrolled { gates: kept, tables, outputs })
    }

    fn linked(inputs: usize, Unrolled { gates, tables, outputs }: Unrolled) -> Self {
        let (mut levels, mut links) = (vec![0; gates.len()], Vec::new());
        for (user, gate) in gates.iter().enumerate().skip(inputs) {
            let level = 1 + gate.operands().map(|(id, _)| levels[id as usize]).max().unwrap_or(0);
            levels[user] = level;
            let link = |(id, weight)| (id, Link { user: user as Id, level, weight });
            links.extend(gate.operands().map(link));
        }
        let as_output = |(&id, user)| (id, Link { user, ..Link::default() });
        links.extend(outputs.iter().zip(gates.len() as Id..).map(as_output));
        links.sort_by_key(|&(id, _)| id);
        let start = |id: usize| links.partition_point(|link| (link.0 as usize) < id) as u32;
        let starts = (0..=gates.len()).map(start).collect();
        let links = links.into_iter().map(|(_, link)| link).collect();
        let depth = 1 + levels.into_iter().max().unwrap_or(0) as usize;
        Self { inputs, gates, tables, outputs, starts, links, depth }
    }

    #[inline(always)]
    pub(super) fn links(&self, id: Id) -> &[Link] {
        &self.links[self.starts[id as usize] as usize..self.starts[id as usize + 1] as usize]
    }

    /// About how many links a change in one input may pass along.
    pub fn reach(&self) -> usize {
        let probes = (0..self.inputs).step_by(self.inputs.div_ceil(PROBES));
        let reach = |input: usize| {
            let (mut seen, mut pending) = (vec![false; self.gates.len()], vec![input as Id]);
            let mut links = 0;
            while let Some(id) = pending.pop() {
                links += self.links(id).len();
                let users = self.links(id).iter().filter(|link| link.level > 0).map(|it| it.user);
                pending
                    .extend(users.filter(|&it| !std::mem::replace(&mut seen[it as usize], true)));
            }
            links
        };
        probes.clone().map(reach).sum::<usize>().div_ceil(probes.count())
    }

    /// The inputs that an output adds up, if it is a sum.
    pub fn summed_inputs(&self, output: usize) -> Vec<usize> {
        let terms = self.gates[self.outputs[output] as usize].operands().filter(|it| it.1 != 0.0);
        terms.map(|(id, _)| id as usize).filter(|&id| id < self.inputs).collect()
    }
}

/// How often each gate is an output, or an operand of a gate that leads to one.
fn count_uses(gates: &[Gate], outputs: &[Id]) -> Vec<u32> {
    let mut uses = vec![0; gates.len()];
    outputs.iter().for_each(|&id| uses[id as usize] += 1);
    for (id, gate) in gates.iter().enumerate().rev() {
        if uses[id] > 0 {
            gate.operands().for_each(|(operand, _)| uses[operand as usize] += 1);
        }
    }
    uses
}
