//! Laying a graph out as loops and slots.
//!
//! A result that needs a whole vector, such as a sum, is ready one *stage* after that vector. All
//! work of one stage and length shares a loop. Element-wise vectors are recomputed in each loop
//! that needs them, which is cheaper than fetching them from beyond the cache.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use mh_lanes::Lanes;

use super::combine::BLOCK;
use super::kernels::Chooser;
use super::{Instruction, Loop, Place, Program};
use crate::error::{Error, ErrorKind, Result};
use crate::graph::{Node, Op, Piece, reach};

/// A loop's registers should fit in a first-level cache of 32 kB, with room for its scalars.
const CACHED_SLOTS: usize = 96;
const MOST_TILE_ROWS: usize = 32;
const MOST_SCRATCH_BYTES: usize = 1 << 30;

/// Compiles `outputs`, each stretched to the length beside it, for points of `inputs` coordinates.
pub(crate) fn compile(inputs: usize, outputs: &[(Node<'_>, usize)]) -> Result<Program> {
    let roots: Vec<Node> = outputs.iter().map(|&(node, _)| node).collect();
    let order = reach(&roots, Node::varying_operands);
    let mut layout = Layout::new(inputs, &order, &roots);
    for &(values, len) in outputs {
        let piece = Piece { values, places: values.graph.count(1, len) };
        let first = layout.reserve(len);
        layout.plan(Job::Piece { piece, first, adds_to: None });
    }
    let count = layout.program.slots - inputs;
    layout.plan_needed();
    let mut program = layout.finish();
    (program.outputs, program.echo) = (count, echo(outputs));
    if program.slots > MOST_SCRATCH_BYTES / size_of::<Lanes>() {
        let message = "the vectors in this formula would need more than the limit of 1 GB at once";
        let error = Error::new(ErrorKind::Limit, message);
        return Err(
            error.help("sum long vectors, rather than joining them or asking for each element")
        );
    }
    Ok(program)
}

/// The first coordinate of outputs that are consecutive variables and nothing else.
fn echo(outputs: &[(Node<'_>, usize)]) -> Option<usize> {
    let Op::Variable(first) = outputs.first()?.0.op() else { return None };
    let follows = |next: usize, &(node, len): &(Node, usize)| {
        (node.op() == Op::Variable(next) && node.len() == len).then_some(next + len)
    };
    outputs.iter().try_fold(first, follows).map(|_| first)
}

/// Something for one instruction to do.
#[derive(Clone, Copy)]
enum Job<'g> {
    /// Compute a node, in its own slots or in a register.
    Node(Node<'g>),
    /// Put a piece in the vector that begins at slot `first`, or add it to one of this length.
    Piece { piece: Piece<'g>, first: usize, adds_to: Option<usize> },
}

struct Layout<'g> {
    program: Program,
    /// How often each node is used, by its id.
    uses: Vec<usize>,
    /// Vectors that are indexed, and so are held whole.
    held: HashSet<Node<'g>>,
    /// The stage from which each node can be read, by its id.
    ready: Vec<usize>,
    /// The first slot of each node that has its own.
    homes: HashMap<Node<'g>, usize>,
    /// Nodes that some instruction reads, and those of them that are yet to be planned.
    needed: HashSet<Node<'g>>,
    unplanned: Vec<Node<'g>>,
    /// Jobs by stage and length, which puts a stage's scalars before its loops.
    jobs: BTreeMap<(usize, usize), Vec<Job<'g>>>,
}

impl<'g> Layout<'g> {
    fn new(inputs: usize, order: &[Node<'g>], roots: &[Node<'g>]) -> Self {
        let ids = order.last().map_or(0, |last| last.id.index() + 1);
        let (mut uses, mut ready, mut held) = (vec![0; ids], vec![0; ids], HashSet::default());
        roots.iter().for_each(|root| uses[root.id.index()] += 1);
        held.extend(order.iter().filter_map(|node| match node.op() {
            Op::Gather(source, _) if !source.is_constant() => Some(source),
            _ => None,
        }));
        for &node in order {
            let waits =
                held.contains(&node) || matches!(node.op(), Op::Reduce(..) | Op::Assemble { .. });
            for operand in node.varying_operands() {
                uses[operand.id.index()] += 1;
                let earliest = ready[operand.id.index()] + usize::from(waits);
                ready[node.id.index()] = earliest.max(ready[node.id.index()]);
            }
        }
        let (constants, cleared, loops) = Default::default();
        let program =
            Program { inputs, outputs: 0, echo: None, slots: inputs, constants, cleared, loops };
        let (homes, needed, unplanned, jobs) = Default::default();
        Self { program, uses, held, ready, homes, needed, unplanned, jobs }
    }

    fn reserve(&mut self, slots: usize) -> usize {
        self.program.slots += slots;
        self.program.slots - slots
    }

    /// Files a job under its stage and length.
    fn plan(&mut self, job: Job<'g>) {
        let (inputs, len) = match job {
            Job::Node(node) if let Op::Reduce(_, x) = node.op() => (vec![x], x.len()),
            Job::Node(node) => (node.operands(), node.len()),
            Job::Piece { piece, .. } => (vec![piece.values, piece.places], piece.places.len()),
        };
        let stage = inputs.iter().filter_map(|input| self.ready.get(input.id.index())).max();
        self.jobs.entry((stage.copied().unwrap_or(0), len)).or_default().push(job);
        self.need(self.reads(job));
    }

    fn need(&mut self, nodes: Vec<Node<'g>>) {
        self.unplanned.extend(nodes.into_iter().filter(|&node| self.needed.insert(node)));
    }

    /// Gives slots and jobs to everything that the planned jobs read, and so on.
    fn plan_needed(&mut self) {
        while let Some(node) = self.unplanned.pop() {
            let home = match node.op() {
                Op::Variable(first) => first,
                _ if let Some((source, _)) = slice(node) => {
                    self.need(vec![source]);
                    continue;
                }
                _ if self.is_transient(node) => {
                    self.need(self.reads(Job::Node(node)));
                    continue;
                }
                _ if node.is_constant() => {
                    self.program.constants.push((self.program.slots, node.values()[0]));
                    self.reserve(1)
                }
                Op::Assemble { list, adds } => self.plan_pieces(node, list, adds),
                op => {
                    self.plan(Job::Node(node));
                    self.reserve(node.len() + usize::from(matches!(op, Op::Reduce(..))))
                }
            };
            self.homes.insert(node, home);
        }
    }

    fn plan_pieces(&mut self, node: Node<'g>, list: usize, adds: bool) -> usize {
        let first = self.reserve(node.len());
        if adds {
            self.program.cleared.push(first..first + node.len());
        }
        for piece in node.graph.pieces(list) {
            self.plan(Job::Piece { piece, first, adds_to: adds.then_some(node.len()) });
        }
        first
    }

    /// Whether it exists only a tile at a time.
    fn is_transient(&self, node: Node<'g>) -> bool {
        !node.is_scalar()
            && !self.held.contains(&node)
            && !matches!(node.op(), Op::Variable(_) | Op::Assemble { .. })
            && slice(node).is_none()
    }

    /// Where a node that isn't transient lies.
    fn home(&self, node: Node<'g>) -> Place {
        let (mut whole, mut offset) = (node, 0);
        while let Some((source, start)) = slice(whole) {
            (whole, offset) = (source, offset + start);
        }
        Place::held(self.homes[&whole] + offset, node.len())
    }

    /// The nodes that a job's instruction reads.
    fn reads(&self, job: Job<'g>) -> Vec<Node<'g>> {
        let mut nodes = Vec::new();
        self.instruction(job, Place::default(), &mut |node| {
            nodes.push(node);
            Place::default()
        });
        nodes
    }

    /// A job's instruction. A node's result goes to `target`, and a piece knows its own.
    fn instruction(
        &self,
        job: Job<'g>,
        target: Place,
        place: &mut dyn FnMut(Node<'g>) -> Place,
    ) -> Instruction {
        let mut chooser = Chooser { uses: &self.uses, place };
        let (Piece { values, places }, first, adds_to) = match job {
            Job::Node(node) => return Instruction { kernel: chooser.compute(node), target },
            Job::Piece { piece, first, adds_to } => (piece, first, adds_to),
        };
        let (start, len) = (places.run_start(), places.len());
        let target = Place::held(first + start.unwrap_or(1) as usize - 1, len);
        let kernel = match (adds_to, start) {
            (None, _) => chooser.deliver(values, len),
            (Some(_), Some(_)) => chooser.add_to(target, values, len),
            (Some(whole), None) => chooser.scatter(first..first + whole, places, values),
        };
        Instruction { kernel, target }
    }

    fn finish(mut self) -> Program {
        let mut scratch = 0;
        for ((_, rows), jobs) in std::mem::take(&mut self.jobs) {
            let jobs = self.with_transients(jobs);
            let (registers, count) = self.allocate(&jobs);
            let tile_rows = (CACHED_SLOTS / count.max(1) / BLOCK * BLOCK)
                .clamp(BLOCK, MOST_TILE_ROWS)
                .min(rows);
            scratch = scratch.max(count * tile_rows);
            let mut place = |node| match registers.get(&node) {
                Some(register) => Place::register(self.program.slots + register * tile_rows),
                None => self.home(node),
            };
            let mut body = Vec::new();
            for job in jobs {
                let target = if let Job::Node(node) = job { place(node) } else { Place::default() };
                body.push(self.instruction(job, target, &mut place));
            }
            self.program.loops.push(Loop { rows, tile_rows, body });
        }
        self.reserve(scratch);
        self.program
    }

    /// A loop's jobs, and one for each transient vector that they need, in an order that works.
    fn with_transients(&self, mut jobs: Vec<Job<'g>>) -> Vec<Job<'g>> {
        let transients = |job| self.reads(job).into_iter().filter(|&node| self.is_transient(node));
        let direct: Vec<Node> = jobs.iter().copied().flat_map(transients).collect();
        let all = reach(&direct, |node| transients(Job::Node(node)).collect());
        jobs.extend(all.into_iter().map(Job::Node));
        jobs.sort_by_key(|job| match *job {
            Job::Node(node) => (node.id, false),
            Job::Piece { piece, .. } => (piece.values.id.max(piece.places.id), true),
        });
        jobs
    }

    /// A register for each transient vector, reused after its last reader, and how many there are.
    fn allocate(&self, jobs: &[Job<'g>]) -> (HashMap<Node<'g>, usize>, usize) {
        let (mut registers, mut free, mut count) = (HashMap::default(), Vec::new(), 0);
        // Going backwards, a register is claimed by its last reader and freed by its writer.
        for &job in jobs.iter().rev() {
            if let Job::Node(node) = job {
                free.extend(registers.get(&node).copied());
            }
            for node in self.reads(job).into_iter().filter(|&node| self.is_transient(node)) {
                registers.entry(node).or_insert_with(|| {
                    free.pop().unwrap_or_else(|| {
                        count += 1;
                        count - 1
                    })
                });
            }
        }
        (registers, count)
    }
}

/// The vector that `node` is a run of, and how far into it the run starts. It needs no copy.
fn slice(node: Node<'_>) -> Option<(Node<'_>, usize)> {
    match node.op() {
        Op::Gather(source, index) if !source.is_constant() => {
            Some((source, index.run_start()? as usize - 1))
        }
        _ => None,
    }
}
