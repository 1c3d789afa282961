//! Giving slots to what the schedule computes, and writing the program out.
//!
//! Slots are handed on as soon as their last reader has run, so that they are still in the cache.

use foldhash::HashMap;
use mh_lanes::{BAND, Lanes};

use super::choose::Chooser;
use super::instruction::{Instruction, MOST_TILE_ROWS, Opcode, Place, Spread};
use super::parts::Parts;
use super::program::{Loop, Program};
use super::schedule::{Job, Schedule, Step, is_added_to};
use super::usage::Usage;
use crate::error::{Error, ErrorKind, Result};
use crate::graph::{Graph, Node, Op, Piece, reach};

/// A loop's registers should fit in a first-level cache of 32 kB, with room for its scalars.
const CACHED_SLOTS: usize = 96;
/// A matrix of this many columns takes most of its loop's time, which a longer tile then shortens.
const WIDE_MATRIX: usize = 16;
const MOST_SCRATCH_BYTES: usize = 1 << 30;
/// An evaluation can't be interrupted, and one of this size takes seconds.
const MOST_OPERATIONS: u64 = 10_000_000_000;

/// Compiles `outputs`, each stretched to the length beside it, for points of `inputs` coordinates.
pub(crate) fn compile(
    graph: &Graph,
    inputs: usize,
    outputs: &[(Node<'_>, usize)],
) -> Result<Program> {
    let roots: Vec<Node> = outputs.iter().map(|&(node, _)| node).collect();
    let order = reach(&roots, Node::varying_operands);
    if order.iter().map(|node| node.len() as u64).sum::<u64>() > MOST_OPERATIONS {
        let message = "each point would take more than the limit of 10 billion operations";
        return Err(
            Error::new(ErrorKind::Limit, message).help("shorten the formula or its vectors")
        );
    }
    graph.watch.check()?;
    let mut program = Program { inputs, echo: echo(outputs), ..Program::default() };
    let pieces = outputs.iter().map(|&(values, len)| {
        program.outputs += len;
        Piece { values, places: values.graph.count((program.outputs - len) as i64 + 1, len) }
    });
    let schedule = Schedule::new(Usage::new(&order, &roots), pieces);
    let (homes, vacant) = Default::default();
    let program = Layout { program, schedule, homes, vacant }.finish();
    graph.watch.check()?;
    if program.outputs + program.scratch > MOST_SCRATCH_BYTES / size_of::<Lanes>() {
        let message = "the vectors in this formula would need more than the limit of 1 GB at once";
        let error = Error::new(ErrorKind::Limit, message);
        return Err(error.help("shorten the vectors that are filtered, indexed or reported"));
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

struct Layout<'g> {
    program: Program,
    schedule: Schedule<'g>,
    /// The first slot of each node that has its own, for as long as it does.
    homes: HashMap<Node<'g>, usize>,
    /// For each length, the first slots of the runs that are free, the latest last.
    vacant: HashMap<usize, Vec<usize>>,
}

/// Steps whose slots are all in use at once: a loop over rows, or one scalar's.
struct Phase<'a, 'g> {
    rows: usize,
    steps: &'a [Step<'g>],
    /// Each transient vector's register, and how many there are.
    registers: (HashMap<Node<'g>, usize>, usize),
    tile_rows: usize,
}

/// How many slots a node takes. A reduction has one more, for its rounding error.
fn extent(node: Node<'_>) -> usize {
    node.len() + usize::from(matches!(node.op(), Op::Reduce(..)))
}

impl<'g> Layout<'g> {
    fn finish(mut self) -> Program {
        let (loops, mut phases) = (std::mem::take(&mut self.schedule.loops), Vec::new());
        for (rows, steps) in &loops {
            let together = if *rows == 1 { 1 } else { steps.len() };
            phases.extend(steps.chunks(together).map(|steps| self.phase(*rows, steps)));
        }
        let registers = phases.iter().map(|phase| phase.registers.1 * phase.tile_rows).max();
        let first_register = self.reserve(registers.unwrap_or(0));
        for node in std::mem::take(&mut self.schedule.constants) {
            let slot = self.reserve(1);
            self.program.constants.push((slot, node.values()[0]));
            self.homes.insert(node, slot);
        }
        let mut last_reader = HashMap::default();
        for (number, phase) in phases.iter().enumerate() {
            last_reader.extend(phase.reads().map(|node| (node, number)));
        }
        for (number, phase) in phases.iter().enumerate() {
            self.house(phase);
            self.write(phase, first_register);
            for node in phase.reads().filter(|node| last_reader[node] == number) {
                if let Some(first) = self.homes.remove(&node) {
                    self.vacant.entry(extent(node)).or_default().push(first);
                }
            }
        }
        Program { indexes: self.schedule.indexes.positions, ..self.program }
    }

    fn reserve(&mut self, slots: usize) -> usize {
        let Program { inputs, outputs, scratch, .. } = &mut self.program;
        *scratch += slots;
        *inputs + *outputs + *scratch - slots
    }

    /// Gives each transient vector a register, which is reused after its last reader.
    fn phase<'a>(&self, rows: usize, steps: &'a [Step<'g>]) -> Phase<'a, 'g> {
        let (mut registers, mut free, mut count) = (HashMap::default(), Vec::new(), 0);
        // Going backwards, a register is claimed by its last reader and freed by its writer.
        for Step { job, reads, .. } in steps.iter().rev() {
            for &node in reads.iter().filter(|node| self.schedule.transients.contains_key(node)) {
                registers.entry(node).or_insert_with(|| {
                    free.pop().unwrap_or_else(|| {
                        count += 1;
                        count - 1
                    })
                });
            }
            free.extend(job.written().and_then(|node| registers.get(&node).copied()));
        }
        let is_wide = |node: Node<'g>| match node.op() {
            Op::Product(list) | Op::Transposed(list, _) => {
                node.graph.predictors(list).len() >= WIDE_MATRIX
            }
            _ => false,
        };
        let fitting = match steps.iter().filter_map(|step| step.job.written()).any(is_wide) {
            true => MOST_TILE_ROWS,
            false => CACHED_SLOTS / count.max(1) / BAND * BAND,
        };
        let tile_rows = fitting.clamp(BAND, MOST_TILE_ROWS).min(rows);
        Phase { rows, steps, registers: (registers, count), tile_rows }
    }

    /// Gives slots to what a phase is the first to write.
    fn house(&mut self, phase: &Phase<'_, 'g>) {
        for node in phase.steps.iter().filter_map(|step| step.job.written()) {
            if self.homes.contains_key(&node) || self.schedule.transients.contains_key(&node) {
                continue;
            }
            let vacant = self.vacant.get_mut(&extent(node)).and_then(Vec::pop);
            let first = vacant.unwrap_or_else(|| self.reserve(extent(node)));
            self.homes.insert(node, first);
            if is_added_to(node) {
                let (target, extent) = (Place::held(first, 1), node.len() as u32);
                let body = vec![Instruction { opcode: Opcode::Clear, target, extent }];
                self.append(Loop { rows: 1, tile_rows: 1, body, parts: None });
            }
        }
    }

    fn write(&mut self, phase: &Phase<'_, 'g>, first_register: usize) {
        let Phase { rows, tile_rows, .. } = *phase;
        let mut body = self.body(phase, first_register, &|place| place);
        let registers = first_register..first_register + phase.registers.1 * tile_rows;
        let parts = Parts::new(&body, (rows, tile_rows), registers);
        if let Some(parts) = &parts {
            let placed = self.body(phase, first_register, &|place| parts.place(place));
            body = placed.into_iter().map(|step| parts.redirect(step)).collect();
            self.program.scratch_of_parts = self.program.scratch_of_parts.max(parts.slots());
        }
        self.append(Loop { rows, tile_rows, body, parts });
    }

    /// A phase's instructions, whose operands are `moved` from their homes.
    fn body(
        &mut self,
        phase: &Phase<'_, 'g>,
        first_register: usize,
        moved: &dyn Fn(Place) -> Place,
    ) -> Vec<Instruction> {
        let Self { homes, schedule: Schedule { usage, indexes, .. }, program, .. } = self;
        let home = |node: Node<'g>| match (phase.registers.0.get(&node), node.op()) {
            (Some(register), _) => {
                let first = (first_register + register * phase.tile_rows) as u32;
                Place { first, spread: Spread::Register }
            }
            (None, Op::Variable(first)) => Place::held(first, node.len()),
            (None, _) => Place::held(homes[&node], node.len()),
        };
        let mut body = Vec::new();
        for &Step { job, .. } in phase.steps {
            let operand = &mut |node| moved(home(node));
            let opcode = job.opcode(&mut Chooser { usage, indexes, home: operand });
            let (mut target, slots) = match job {
                Job::Node(node) if phase.registers.0.contains_key(&node) => {
                    (home(node), phase.tile_rows)
                }
                Job::Node(node) => (home(node), extent(node)),
                Job::Piece(Piece { places, .. }, whole) if !places.is_constant() => {
                    (home(whole), whole.len())
                }
                Job::Piece(Piece { places, .. }, whole) => {
                    let target = indexes.pick(home(whole).first, places);
                    let is_picked = matches!(target.spread, Spread::Picked(_));
                    (target, if is_picked { whole.len() } else { places.len() })
                }
                Job::Output(Piece { places, .. }) => {
                    (indexes.pick(program.inputs as u32, places), places.len())
                }
            };
            // Every tile adds to the whole of these.
            if matches!(opcode, Opcode::Scatter(..) | Opcode::Transposed(..)) {
                target.spread = Spread::Scalar;
            }
            body.push(Instruction { opcode, target, extent: slots as u32 });
        }
        body
    }

    fn append(&mut self, next: Loop) {
        match self.program.loops.last_mut() {
            Some(last) if last.rows == 1 && next.rows == 1 => last.body.extend(next.body),
            _ => self.program.loops.push(next),
        }
    }
}

impl<'g> Phase<'_, 'g> {
    fn reads(&self) -> impl Iterator<Item = Node<'g>> {
        self.steps.iter().flat_map(|step| step.reads.iter().copied())
    }
}
