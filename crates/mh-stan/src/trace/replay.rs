//! Running a trace again as it stands, with a point in each lane.
//!
//! That needs no compiling, which suits what is run only some dozens of times.

use foldhash::HashMap;
use mh_core::Lanes;
use mh_formula::{Binary, Operation, Program};
use mh_lanes::{Generator, vectorised};

use super::store::{Call, Head, Id, Term, Trace};

/// The most numbers that are held at once. They take 0.5 GB.
const MOST_SLOTS: u32 = 2_000_000;

pub(crate) struct Replay {
    trace: Trace,
    roots: Vec<Term>,
    /// Where each node that is needed lies, until its last reader has run.
    slots: Vec<Option<u32>>,
    size: usize,
    programs: HashMap<Operation, Program>,
}

impl Replay {
    /// There is none if it would take too much memory.
    pub(crate) fn new(trace: Trace, roots: Vec<Term>) -> Option<Self> {
        let (mut slots, mut vacant, mut size) = (vec![None; trace.len()], Vec::new(), 0);
        let (mut programs, mut calls) = (HashMap::default(), trace.calls.iter().rev().peekable());
        let mut claim = |terms: &[Term], slots: &mut [Option<u32>], vacant: &mut Vec<u32>| {
            for node in terms.iter().filter_map(|term| term.node) {
                slots[node as usize].get_or_insert_with(|| {
                    size += u32::from(vacant.is_empty());
                    vacant.pop().unwrap_or(size - 1)
                });
            }
        };
        claim(&roots, &mut slots, &mut vacant);
        // Going backwards, a slot is claimed by its last reader and freed by its writer.
        for node in (0..trace.len() as Id).rev() {
            if let Some(slot) = slots[node as usize] {
                vacant.push(slot);
                claim(trace.terms(node), &mut slots, &mut vacant);
                if let Head::Apply(operation) = trace.head(node) {
                    let operands = trace.terms(node).len();
                    programs.entry(operation).or_insert_with(|| operation.program(operands));
                }
            }
            while let Some(call) = calls.next_if(|call| trace.begins(call) >= node) {
                claim(&call.inputs, &mut slots, &mut vacant);
            }
        }
        (size <= MOST_SLOTS).then_some(Self { trace, roots, slots, size: size as usize, programs })
    }

    /// The roots, given each element of the trace's inputs by its number.
    pub(crate) fn run(
        &self,
        input: &dyn Fn(usize) -> Lanes,
        generator: &mut Generator,
    ) -> Vec<Lanes> {
        let (trace, mut memory) = (&self.trace, vec![Lanes::ZERO; self.size]);
        let (mut calls, mut outputs, mut operands) =
            (trace.calls.iter().peekable(), vec![], vec![]);
        for node in 0..trace.len() as Id {
            while let Some(call) = calls.next_if(|call| trace.begins(call) <= node) {
                outputs = self.call(call, &memory);
            }
            let Some(slot) = self.slots[node as usize] else { continue };
            let terms = trace.terms(node);
            memory[slot as usize] = match trace.head(node) {
                Head::Input(0) => input(node as usize),
                Head::Input(call) => {
                    outputs[(node - trace.variables[call as usize].start) as usize]
                }
                Head::Add | Head::Linear => self.sum(terms, &memory),
                head => {
                    operands.clear();
                    operands.extend(terms.iter().map(|&term| self.value(term, &memory)));
                    self.apply(head, &operands, generator)
                }
            };
        }
        self.roots.iter().map(|&root| self.value(root, &memory)).collect()
    }

    /// Without its weight.
    #[inline(always)]
    fn value(&self, term: Term, memory: &[Lanes]) -> Lanes {
        match term.node.and_then(|node| self.slots[node as usize]) {
            Some(slot) => memory[slot as usize],
            None => Lanes::splat(term.number),
        }
    }

    fn sum(&self, terms: &[Term], memory: &[Lanes]) -> Lanes {
        vectorised!(|_| {
            let mut total = Lanes::ZERO;
            for &term in terms {
                total += self.value(term, memory) * term.node.map_or(1.0, |_| term.number);
            }
            total
        })
    }

    fn apply(&self, head: Head, x: &[Lanes], generator: &mut Generator) -> Lanes {
        let by_lane = |op: Binary, a: Lanes, b: &Lanes| Lanes::from_fn(|at| op.apply(a[at], b[at]));
        match head {
            Head::Draw(distribution) => distribution.draw(x, generator),
            Head::Fold(Binary::LogAddExp) => x[1..].iter().fold(x[0], |a, b| a.log_add_exp(b)),
            Head::Fold(op) => x[1..].iter().fold(x[0], |a, b| by_lane(op, a, b)),
            Head::Apply(operation) => {
                let mut result = [Lanes::ZERO];
                self.programs[&operation].evaluate(x, &mut result);
                result[0]
            }
            _ => unreachable!("only rolling makes the others"),
        }
    }

    fn call(&self, call: &Call, memory: &[Lanes]) -> Vec<Lanes> {
        let inputs: Vec<Lanes> = call.inputs.iter().map(|&term| self.value(term, memory)).collect();
        let mut outputs = vec![Lanes::ZERO; self.trace.variables[call.variable].len()];
        call.function.evaluate(&inputs, &mut outputs, None);
        outputs
    }
}
