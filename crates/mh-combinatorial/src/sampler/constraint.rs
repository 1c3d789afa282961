//! Linear conditions on bits, checked from a running total.

use std::ops::RangeInclusive;

use mh_lanes::Lanes;

use crate::moves::Change;

/// The condition that the weights of the set bits add up to an allowed total.
#[derive(Clone, Debug, PartialEq)]
pub struct Constraint {
    /// One for each bit. They must be whole numbers, so that a running total never drifts.
    pub weights: Vec<f64>,
    /// The totals that meet the condition.
    pub allowed: RangeInclusive<f64>,
}

impl Constraint {
    /// Whether it holds for some bits, from scratch.
    pub(super) fn holds(&self, bits: &[usize]) -> bool {
        let terms = self.weights.iter().zip(bits).map(|(weight, &bit)| weight * bit as f64);
        self.allowed.contains(&terms.sum())
    }
}

/// A constraint's total in each lane.
pub(super) struct Total<'a> {
    constraint: &'a Constraint,
    current: Lanes,
    proposed: Lanes,
}

impl<'a> Total<'a> {
    pub(super) fn new(constraint: &'a Constraint, bits: &[Lanes]) -> Self {
        let terms = constraint.weights.iter().zip(bits).map(|(&weight, &bit)| weight * bit);
        let current = terms.fold(Lanes::ZERO, |total, term| total + term);
        Self { constraint, current, proposed: current }
    }

    /// Proposes the same flips in every lane.
    #[inline(always)]
    pub(super) fn propose_to_all(&mut self, change: Change, bits: &[Lanes]) {
        for bit in change.positions() {
            self.proposed += (1.0 - 2.0 * bits[bit]) * self.constraint.weights[bit];
        }
    }

    /// Proposes flips in one lane.
    #[inline]
    pub(super) fn propose(&mut self, lane: usize, change: Change, bits: &[Lanes]) {
        for bit in change.positions() {
            self.proposed[lane] += (1.0 - 2.0 * bits[bit][lane]) * self.constraint.weights[bit];
        }
    }

    /// Makes the price −∞ in the lanes whose proposal breaks the constraint.
    #[inline(always)]
    pub(super) fn veto(&self, prices: &mut Lanes) {
        let (&least, &most) = (self.constraint.allowed.start(), self.constraint.allowed.end());
        let holds = self.proposed.map(|total| f64::from((least <= total) & (total <= most)));
        *prices = holds.select(prices, &Lanes::splat(f64::NEG_INFINITY));
    }

    /// Keeps the proposals of the lanes in `taken`, and drops the rest.
    #[inline(always)]
    pub(super) fn settle(&mut self, taken: &Lanes) {
        self.current = taken.select(&self.proposed, &self.current);
        self.proposed = self.current;
    }
}
