//! A model made of plain closures.

use mh_core::Quantity;
use mh_lanes::{Lanes, WIDTH};

use super::{Model, Sampler};
use crate::{Error, Space};

type Function<'a, T, R> = Box<dyn Fn(&[T]) -> R + Sync + 'a>;

/// The [`Model`] behind [`Sampler::bits`] and [`Sampler::permutations`].
pub struct Closures<'a, T> {
    log_weight: Function<'a, T, f64>,
    conditions: Vec<Function<'a, T, bool>>,
    quantities: Vec<Quantity>,
    estimates: Vec<Function<'a, T, f64>>,
}

/// What closures see a state as a slice of: `bool` for bits, and `usize` for a permutation.
pub trait Entry: Send {
    /// Reads an entry from a lane.
    fn from_lane(value: f64) -> Self;
}

impl Entry for bool {
    fn from_lane(value: f64) -> Self {
        value != 0.0
    }
}

impl Entry for usize {
    fn from_lane(value: f64) -> Self {
        value as u32 as usize
    }
}

impl<'a> Sampler<Closures<'a, bool>> {
    /// Samples `size` bits in proportion to `exp(log_weight(bits))`.
    ///
    /// ```
    /// use mh_combinatorial::Sampler;
    ///
    /// // Five parts each fail once in 10,000. How often do three or more?
    /// let failures = |x: &[bool]| x.iter().filter(|&&failed| failed).count() as f64;
    /// let sampled = Sampler::bits(5, |x| failures(x) * (1e-4_f64 / (1.0 - 1e-4)).ln())?
    ///     .estimate("three or more", |x| f64::from(failures(x) >= 3.0))
    ///     .run()?;
    /// assert!((sampled.run.estimates[0].mean / 9.9985e-12 - 1.0).abs() < 1e-6);
    /// # Ok::<(), mh_combinatorial::Error>(())
    /// ```
    ///
    /// # Errors
    /// If `size` is 0.
    pub fn bits(
        size: usize,
        log_weight: impl Fn(&[bool]) -> f64 + Sync + 'a,
    ) -> Result<Self, Error> {
        Self::from_model(Space::default().with_bits(size), Closures::new(Box::new(log_weight)))
    }
}

impl<'a> Sampler<Closures<'a, usize>> {
    /// Samples the orderings of 1 to `size` in proportion to `exp(log_weight(ordering))`.
    ///
    /// # Errors
    /// If `size` is 0.
    pub fn permutations(
        size: usize,
        log_weight: impl Fn(&[usize]) -> f64 + Sync + 'a,
    ) -> Result<Self, Error> {
        Self::from_model(
            Space::default().with_permutation(size),
            Closures::new(Box::new(log_weight)),
        )
    }
}

impl<'a, T> Sampler<Closures<'a, T>> {
    /// Keeps to the states where `condition` holds. The weight is never asked for at the others.
    pub fn condition(mut self, condition: impl Fn(&[T]) -> bool + Sync + 'a) -> Self {
        self.model.conditions.push(Box::new(condition));
        self
    }

    /// Estimates the mean of `quantity`.
    pub fn estimate(
        mut self,
        name: impl Into<String>,
        quantity: impl Fn(&[T]) -> f64 + Sync + 'a,
    ) -> Self {
        self.model.quantities.push(Quantity::discrete(name));
        self.model.estimates.push(Box::new(quantity));
        self
    }
}

impl<'a, T> Closures<'a, T> {
    fn new(log_weight: Function<'a, T, f64>) -> Self {
        Self { log_weight, conditions: Vec::new(), quantities: Vec::new(), estimates: Vec::new() }
    }
}

impl<T: Entry> Model for Closures<'_, T> {
    type Scratch = Vec<T>;

    fn scratch(&self) -> Vec<T> {
        Vec::new()
    }

    fn log_weights(&self, state: &mut Vec<T>, states: &[Lanes], live: usize) -> Lanes {
        let mut log_weights = Lanes::splat(f64::NEG_INFINITY);
        for lane in 0..live {
            read_lane(states, lane, state);
            if self.conditions.iter().all(|holds| holds(state)) {
                log_weights[lane] = (self.log_weight)(state);
            }
        }
        log_weights
    }

    fn quantities(&self) -> &[Quantity] {
        &self.quantities
    }

    fn observe(
        &self,
        state: &mut Vec<T>,
        states: &[Lanes],
        live: usize,
        values: &mut [[f64; WIDTH]],
    ) {
        for lane in 0..live {
            read_lane(states, lane, state);
            for (values, estimate) in values.iter_mut().zip(&self.estimates) {
                values[lane] = estimate(state);
            }
        }
    }
}

fn read_lane<T: Entry>(states: &[Lanes], lane: usize, state: &mut Vec<T>) {
    state.clear();
    state.extend(states.iter().map(|entry| T::from_lane(entry[lane])));
}
