//! Deciding which loop computes each node.
//!
//! A result that needs a whole vector, such as a sum, is ready one *stage* after that vector. All
//! work of one stage and length shares a loop. An element-wise vector that several loops need is
//! kept if that is cheaper than to compute it again, and if there is room.

use std::collections::BTreeMap;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::choose::{Chooser, Indexes};
use super::instruction::{Opcode, Place};
use super::usage::Usage;
use crate::graph::{Node, Op, Piece};

/// The vectors that are kept by choice take at most this many slots, or 32 MB. Beyond the last
/// cache it is no quicker to fetch one than to compute it.
const MOST_KEPT: usize = 1 << 17;

/// Something for one instruction to do.
#[derive(Clone, Copy)]
pub(super) enum Job<'g> {
    /// Compute a node, in its own slots or in a register.
    Node(Node<'g>),
    /// Put a piece in an assembled vector, or add it there.
    Piece(Piece<'g>, Node<'g>),
    /// Put a piece in the outputs.
    Output(Piece<'g>),
}

/// A job, and the nodes that its instruction reads.
#[derive(Clone)]
pub(super) struct Step<'g> {
    pub(super) job: Job<'g>,
    pub(super) reads: Rc<[Node<'g>]>,
    /// Whether it is no slower than fetching its result would be.
    is_cheap: bool,
}

#[derive(Default)]
pub(super) struct Schedule<'g> {
    pub(super) usage: Usage,
    pub(super) indexes: Indexes<'g>,
    /// Each loop's rows and steps, in order.
    pub(super) loops: Vec<(usize, Vec<Step<'g>>)>,
    /// The constant scalars that some instruction reads.
    pub(super) constants: Vec<Node<'g>>,
    /// The vectors that are computed anew in each loop that reads them.
    pub(super) transients: HashMap<Node<'g>, Step<'g>>,
    /// Nodes that some instruction reads, and those of them that are yet to be planned.
    needed: HashSet<Node<'g>>,
    unplanned: Vec<Node<'g>>,
    /// Steps by stage and length, which puts a stage's scalars before its loops.
    steps: BTreeMap<(u32, usize), Vec<Step<'g>>>,
}

impl<'g> Job<'g> {
    /// Its opcode. `chooser` is asked for each node that it reads.
    pub(super) fn opcode(self, chooser: &mut Chooser<'_, 'g>) -> Opcode {
        match self {
            Self::Node(node) => chooser.compute(node),
            Self::Piece(Piece { values, places }, _) if !places.is_constant() => {
                Opcode::Scatter(chooser.place(places), chooser.place(values))
            }
            Self::Piece(piece, whole) if is_added_to(whole) => {
                chooser.add(piece.values, piece.places.len())
            }
            Self::Piece(piece, _) | Self::Output(piece) => {
                chooser.deliver(piece.values, piece.places.len())
            }
        }
    }

    /// The node that it writes, or writes a part of.
    pub(super) fn written(self) -> Option<Node<'g>> {
        match self {
            Self::Node(node) | Self::Piece(_, node) => Some(node),
            Self::Output(_) => None,
        }
    }
}

/// Whether its slots must start at zero.
pub(super) fn is_added_to(node: Node<'_>) -> bool {
    matches!(node.op(), Op::Assemble { adds: true, .. } | Op::Transposed(..))
}

impl<'g> Schedule<'g> {
    pub(super) fn new(usage: Usage, outputs: impl Iterator<Item = Piece<'g>>) -> Self {
        let mut schedule = Self { usage, ..Self::default() };
        outputs.for_each(|piece| schedule.plan(Job::Output(piece)));
        schedule.plan_needed();
        let (mut made, mut room) = (HashSet::default(), MOST_KEPT);
        for ((_, rows), steps) in std::mem::take(&mut schedule.steps) {
            let steps = schedule.with_transients(steps, &mut made, &mut room);
            schedule.loops.push((rows, steps));
        }
        schedule
    }

    /// Files a job under its stage and length.
    fn plan(&mut self, job: Job<'g>) {
        let (inputs, len) = match job {
            Job::Node(node) if let Op::Reduce(_, x) | Op::Transposed(_, x) = node.op() => {
                (vec![x], x.len())
            }
            Job::Node(node) if let Op::Scan(..) = node.op() => (vec![node], 1),
            Job::Node(node) => (node.operands(), node.len()),
            Job::Piece(piece, _) | Job::Output(piece) => {
                (vec![piece.values, piece.places], piece.places.len())
            }
        };
        let step = self.step(job);
        self.steps.entry((self.usage.stage(&inputs), len)).or_default().push(step);
    }

    /// Finds the nodes that a job's instruction reads, which must all be planned in their turn.
    fn step(&mut self, job: Job<'g>) -> Step<'g> {
        let mut reads = Vec::new();
        let home = &mut |node| {
            reads.push(node);
            Place::default()
        };
        let opcode =
            job.opcode(&mut Chooser { usage: &self.usage, indexes: &mut self.indexes, home });
        self.unplanned.extend(reads.iter().filter(|&&node| self.needed.insert(node)));
        let is_cheap = matches!(opcode, Opcode::Combine(terms) if terms.len() <= 2)
            && !reads.iter().any(|&node| self.usage.is_transient(node));
        Step { job, reads: reads.into(), is_cheap }
    }

    /// Gives jobs to everything that the planned jobs read, and so on.
    fn plan_needed(&mut self) {
        while let Some(node) = self.unplanned.pop() {
            match node.op() {
                Op::Variable(_) => {}
                _ if self.usage.is_transient(node) => {
                    let step = self.step(Job::Node(node));
                    self.transients.insert(node, step);
                }
                _ if node.is_constant() && node.is_scalar() => self.constants.push(node),
                Op::Assemble { list, .. } => {
                    node.graph
                        .pieces(list)
                        .into_iter()
                        .for_each(|it| self.plan(Job::Piece(it, node)));
                }
                _ => self.plan(Job::Node(node)),
            }
        }
    }

    /// A loop's steps, and one for each transient vector that they need, in an order that works.
    /// One that an earlier loop has `made` may cease to be transient instead, and take some `room`.
    fn with_transients(
        &mut self,
        mut steps: Vec<Step<'g>>,
        made: &mut HashSet<Node<'g>>,
        room: &mut usize,
    ) -> Vec<Step<'g>> {
        let (mut seen, mut next) = (HashSet::default(), 0);
        while let Some(step) = steps.get(next).cloned() {
            for &node in step.reads.iter() {
                let Some(own) = self.transients.get(&node).filter(|_| seen.insert(node)) else {
                    continue;
                };
                if made.insert(node) || own.is_cheap || node.len() > *room {
                    steps.push(own.clone());
                } else {
                    *room -= node.len();
                    self.transients.remove(&node);
                }
            }
            next += 1;
        }
        steps.sort_by_cached_key(|Step { job, reads, .. }| match *job {
            // A sum may read a share that was made after it.
            Job::Node(node) if !node.is_constant() && matches!(node.op(), Op::Reduce(..)) => {
                (reads.iter().fold(node.id, |latest, read| latest.max(read.id)), true)
            }
            Job::Node(node) => (node.id, false),
            Job::Piece(piece, _) | Job::Output(piece) => {
                (piece.values.id.max(piece.places.id), true)
            }
        });
        steps
    }
}
