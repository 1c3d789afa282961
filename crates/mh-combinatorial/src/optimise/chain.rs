//! A Metropolis chain on the value plus the constraints' costs, and the best state that it is
//! offered.

use mh_core::optimise::{Lagrangian, Relation, Searcher};
use mh_core::{Choices, TargetError, log_acceptance};

use super::moves::{Move, Moves};
use super::prices::Prices;
use super::whole::Whole;

/// It stands for a gap that is NaN or larger, so that costs stay finite.
const WIDEST_GAP: f64 = 1e50;

/// A window of long or costly moves could otherwise overrun the time limit.
const WORK_PER_LOOK: usize = 4096;

/// A constraint, as a chain sees it.
pub(super) struct Limit {
    pub(super) lagrangian: Lagrangian,
    pub(super) gap: f64,
    /// Within this of zero, a running gap is too rough to say whether the constraint holds.
    pub(super) rounding: f64,
}

impl Limit {
    pub(super) fn new(relation: Relation) -> Self {
        Self { lagrangian: Lagrangian::new(relation, 1.0), gap: 0.0, rounding: 0.0 }
    }

    /// Whether it is broken at a gap, and whether that is too close to call, each as 0 or 1.
    #[inline(always)]
    fn standing(&self, gap: f64) -> [i32; 2] {
        let is_close = gap.abs() < self.rounding;
        [
            i32::from(!is_close & (self.lagrangian.relation.violation(gap) > 0.0)),
            i32::from(is_close),
        ]
    }
}

/// The best feasible state of one anneal.
pub(super) struct Peak {
    pub(super) value: f64,
    pub(super) state: Vec<f64>,
    /// Whether it is where the chain is, and is yet to be copied. That saves most copies.
    is_here: bool,
}

pub(super) struct Chain<'a, P> {
    prices: P,
    pub(super) judge: Whole<'a>,
    pub(super) moves: Moves<'a>,
    pub(super) state: Vec<f64>,
    pub(super) value: f64,
    pub(super) limits: Vec<Limit>,
    /// How many limits are broken, and how many are too close to call.
    standing: [i32; 2],
    pub(super) peak: Peak,
    /// In its last steps: how many were for the worse, and whether any state that it saw was feasible.
    pub(super) climbs: u64,
    pub(super) has_seen_feasible: bool,
    /// The work of pricing since it last looked at the clock.
    work: usize,
    expected: Vec<Move>,
    edits: Vec<(usize, f64)>,
    changed: Vec<(usize, f64)>,
}

impl<'a, P: Prices> Chain<'a, P> {
    /// It must be [`reset`](Self::reset) before it moves.
    pub(super) fn new(
        prices: P,
        judge: Whole<'a>,
        moves: Moves<'a>,
        state: Vec<f64>,
        limits: Vec<Limit>,
    ) -> Self {
        let peak = Peak { value: f64::INFINITY, state: state.clone(), is_here: false };
        let (value, standing, climbs, has_seen_feasible, expected, edits, changed) =
            Default::default();
        Self {
            prices,
            judge,
            moves,
            state,
            value,
            limits,
            standing,
            peak,
            climbs,
            has_seen_feasible,
            work: 0,
            expected,
            edits,
            changed,
        }
    }

    /// Computes its value and gaps from scratch.
    pub(super) fn reset(&mut self) -> Result<(), TargetError> {
        let mut outputs = vec![0.0; 1 + self.limits.len()];
        self.prices.reset(&self.state, &mut outputs)?;
        (self.value, self.standing) = (outputs[0], [0; 2]);
        for (limit, &gap) in self.limits.iter_mut().zip(&outputs[1..]) {
            limit.gap = bounded(gap);
            self.standing = plus(self.standing, limit.standing(limit.gap), [0; 2]);
        }
        Ok(())
    }

    pub(super) fn is_feasible(&self) -> bool {
        self.standing[0] == 0
    }

    /// Prices a few moves and takes none. `see` is shown by how much each alters each output.
    pub(super) fn probe(
        &mut self,
        searcher: &mut Searcher,
        mut see: impl FnMut(usize, f64),
    ) -> Result<(), TargetError> {
        self.expect(searcher)?;
        for number in 0..self.expected.len() {
            self.price(number);
            self.prices.settle(&self.edits, false);
            let value = self.changed.iter().rfind(|it| it.0 == 0).map_or(self.value, |it| it.1);
            see(0, value - self.value);
            for &(output, gap) in self.changed.iter().filter(|it| it.0 > 0) {
                see(output, gap - self.limits[output - 1].gap);
            }
        }
        searcher.spend(self.prices.lookahead() as u64);
        Ok(())
    }

    /// Tries about this many moves.
    pub(super) fn advance(
        &mut self,
        steps: u64,
        beta: f64,
        searcher: &mut Searcher,
    ) -> Result<(), TargetError> {
        let (mut tried, mut accepted) = (0, 0);
        (self.climbs, self.has_seen_feasible) = (0, false);
        while tried < steps {
            if self.work > WORK_PER_LOOK {
                self.work = 0;
                if searcher.is_past(1.0) {
                    break;
                }
            }
            let mut beta = beta;
            if let Some((scanned, found)) =
                self.prices.scan(steps - tried, beta, &mut searcher.generator)
            {
                // It has been accepted already, as any move is at infinite temperature.
                (tried, beta) = (tried + scanned - 1, 0.0);
                self.expected.clear();
                self.expected.extend(found);
            } else {
                self.expect(searcher)?;
            }
            tried += u64::from(self.expected.is_empty());
            for number in 0..self.expected.len() {
                tried += 1;
                if self.step(number, beta, searcher)? {
                    accepted += 1;
                    break;
                }
            }
        }
        self.copy_peak();
        searcher.spend(tried);
        searcher.count_accepted(accepted);
        Ok(())
    }

    #[inline(always)]
    fn expect(&mut self, searcher: &mut Searcher) -> Result<(), TargetError> {
        self.expected.clear();
        for _ in 0..self.prices.lookahead() {
            self.expected.extend(self.moves.draw(&self.state, &mut searcher.generator));
        }
        self.prices.expect(&self.state, &self.expected)
    }

    #[inline(always)]
    fn price(&mut self, number: usize) {
        self.expected[number].edits(&self.state, &mut self.edits);
        self.changed.clear();
        self.prices.price(number, &self.edits, &mut self.changed);
    }

    /// Tries the expected move of this number, and says whether it was taken.
    #[inline(always)]
    fn step(
        &mut self,
        number: usize,
        beta: f64,
        searcher: &mut Searcher,
    ) -> Result<bool, TargetError> {
        self.price(number);
        let (mut value, mut standing, mut rise) = (self.value, self.standing, 0.0);
        for (output, new) in &mut self.changed {
            let Some(limit) = self.limits.get(output.wrapping_sub(1)) else {
                value = *new;
                continue;
            };
            *new = bounded(*new);
            rise += limit.lagrangian.cost(*new) - limit.lagrangian.cost(limit.gap);
            standing = plus(standing, limit.standing(*new), limit.standing(limit.gap));
        }
        // Among states that have no value, the constraints alone lead the way.
        rise += match (self.value.is_finite(), value.is_finite()) {
            (true, true) => value - self.value,
            (true, false) => f64::INFINITY,
            (false, true) => f64::NEG_INFINITY,
            (false, false) => 0.0,
        };
        let is_taken = searcher.generator.accept(log_acceptance(-rise, 0.0, beta));
        self.prices.settle(&self.edits, is_taken);
        let work = self.prices.work(self.edits.len());
        self.work += work;
        self.moves.note(self.expected[number], work, is_taken && rise != 0.0);

        self.climbs += u64::from(is_taken && rise > 0.0);
        self.has_seen_feasible |= standing[0] == 0;

        // A state that is refused for its cost may still be the best feasible one.
        if standing[0] == 0 && value < self.peak.value {
            self.consider(value, is_taken, standing[1] > 0)?;
        } else if is_taken {
            self.copy_peak();
        }
        if is_taken {
            self.edits.iter().for_each(|&(position, entry)| self.state[position] = entry);
            for &(output, gap) in self.changed.iter().filter(|it| it.0 > 0) {
                self.limits[output - 1].gap = gap;
            }
            (self.value, self.standing) = (value, standing);
        }
        Ok(is_taken)
    }

    /// Makes the state that the edits lead to the peak, if it is truly feasible.
    fn consider(&mut self, value: f64, is_taken: bool, is_close: bool) -> Result<(), TargetError> {
        if is_taken && !is_close {
            (self.peak.value, self.peak.is_here) = (value, true);
            return Ok(());
        }
        self.copy_peak();
        let mut state = self.state.clone();
        self.edits.iter().for_each(|&(position, entry)| state[position] = entry);
        if !is_close || self.judge.judge(&state)?.0 == 0.0 {
            self.peak = Peak { value, state, is_here: false };
        }
        Ok(())
    }

    #[inline(always)]
    fn copy_peak(&mut self) {
        if std::mem::take(&mut self.peak.is_here) {
            self.peak.state.copy_from_slice(&self.state);
        }
    }
}

#[inline(always)]
fn bounded(gap: f64) -> f64 {
    if gap < WIDEST_GAP { gap.max(-WIDEST_GAP) } else { WIDEST_GAP }
}

#[inline(always)]
fn plus(counts: [i32; 2], added: [i32; 2], removed: [i32; 2]) -> [i32; 2] {
    [counts[0] + added[0] - removed[0], counts[1] + added[1] - removed[1]]
}
