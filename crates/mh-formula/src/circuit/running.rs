//! The values of a circuit's gates, kept up to date as its inputs change.

use super::gate::{Gate, Id};
use super::network::Circuit;

/// Past 2⁵³ even whole numbers are rounded, so a sum that was this large is added up afresh.
const LARGEST_RUNNING_SUM: f64 = 9e15;
/// So is a sum of this many terms, which is as quick and can't drift.
const SHORT_SUM: usize = 2;

/// A [`Circuit`] at one point. A change is first tried, and then kept or undone.
#[derive(Clone, Debug)]
pub struct Running<'a> {
    circuit: &'a Circuit,
    cells: Vec<Cell>,
    /// The gates that wait to be recomputed, by level.
    waiting: Vec<Vec<Id>>,
    /// The highest level at which any does.
    top: usize,
    /// The gates that the change has altered, and their values before it.
    altered: Vec<(Id, f64)>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Cell {
    value: f64,
    /// What a waiting sum has gained.
    gain: f64,
    is_waiting: bool,
}

impl<'a> Running<'a> {
    /// It is at no point until it is [`reset`](Self::reset).
    pub fn new(circuit: &'a Circuit) -> Self {
        let cells = vec![Cell::default(); circuit.gates.len()];
        let waiting = vec![Vec::new(); circuit.depth];
        Self { circuit, cells, waiting, top: 0, altered: Vec::new() }
    }

    /// Computes everything at `point` from scratch, which sheds the rounding of running sums.
    pub fn reset(&mut self, point: &[f64], outputs: &mut [f64]) {
        let Circuit { inputs, gates, tables, .. } = self.circuit;
        self.cells.iter_mut().zip(point).for_each(|(cell, &value)| cell.value = value);
        for (id, gate) in gates.iter().enumerate().skip(*inputs) {
            self.cells[id].value = gate.value(tables, |id| self.cells[id as usize].value);
        }
        for (output, &id) in outputs.iter_mut().zip(&self.circuit.outputs) {
            *output = self.cells[id as usize].value;
        }
    }

    /// Gives some different inputs new values, and adds to `changed` the outputs that alter.
    pub fn try_change(&mut self, inputs: &[(usize, f64)], changed: &mut Vec<(usize, f64)>) {
        let Circuit { gates, tables, .. } = self.circuit;
        for &(input, value) in inputs {
            self.set(input as Id, value, changed);
        }
        let mut level = 0;
        while level < self.top {
            level += 1;
            while let Some(id) = self.waiting[level].pop() {
                let Cell { value, gain, .. } = self.cells[id as usize];
                self.cells[id as usize] = Cell { value, gain: 0.0, is_waiting: false };
                // A NaN or an infinity fails this test too, and can't be taken back out of a sum.
                let is_modest = value.abs() + gain.abs() < LARGEST_RUNNING_SUM;
                let new = match &gates[id as usize] {
                    Gate::Sum(_, terms) if terms.len() > SHORT_SUM && is_modest => value + gain,
                    gate => gate.value(tables, |id| self.cells[id as usize].value),
                };
                self.set(id, new, changed);
            }
        }
        self.top = 0;
    }

    /// Keeps the change that was tried, or undoes it.
    pub fn settle(&mut self, is_kept: bool) {
        if !is_kept {
            self.altered.iter().for_each(|&(id, value)| self.cells[id as usize].value = value);
        }
        self.altered.clear();
    }

    #[inline(always)]
    fn set(&mut self, id: Id, value: f64, changed: &mut Vec<(usize, f64)>) {
        let old = std::mem::replace(&mut self.cells[id as usize].value, value);
        if old == value {
            return;
        }
        self.altered.push((id, old));
        for link in self.circuit.links(id) {
            let Some(cell) = self.cells.get_mut(link.user as usize) else {
                changed.push((link.user as usize - self.cells.len(), value));
                continue;
            };
            cell.gain += link.weight * (value - old);
            if !std::mem::replace(&mut cell.is_waiting, true) {
                self.waiting[link.level as usize].push(link.user);
                self.top = self.top.max(link.level as usize);
            }
        }
    }
}
