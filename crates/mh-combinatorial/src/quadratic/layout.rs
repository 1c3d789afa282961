//! A problem laid out for vector code.

use std::ops::{Add, Mul, Sub};

use mh_core::Driver;
use mh_core::parallel;

use super::form::Quadratic;

/// The numbers in a [`Row`], and so the chains in a block of replicas.
pub(crate) const LANES: usize = 16;

/// A layout in the precision that its problem needs.
pub(super) enum AnyLayout {
    Single(Layout<f32>),
    Double(Layout<f64>),
}

impl AnyLayout {
    /// `None` if the driver stops first.
    pub(super) fn new(problem: &Quadratic, driver: &Driver) -> Option<Self> {
        // Single precision is twice as fast, and loses nothing while all sums are small integers.
        let is_small = |variable: usize| {
            let couplings = || problem.links(variable).map(|(_, coupling)| coupling);
            let numbers = || couplings().chain([problem.bias[variable]]);
            numbers().all(|number| f64::from(number as i32) == number)
                && numbers().map(f64::abs).sum::<f64>() < 16e6
        };
        let are_small = |first: usize| (first..problem.size()).take(1024).all(is_small);
        if !parallel::map((0..problem.size()).step_by(1024), are_small).contains(&false) {
            Layout::new(problem, driver).map(Self::Single)
        } else {
            Layout::new(problem, driver).map(Self::Double)
        }
    }
}

/// The precision in which chains keep their fields.
pub(crate) trait Real:
    Copy
    + Send
    + Sync
    + PartialOrd
    + Into<f64>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
{
    fn of(value: f64) -> Self;
}

impl Real for f32 {
    fn of(value: f64) -> Self {
        value as f32
    }
}

impl Real for f64 {
    fn of(value: f64) -> Self {
        value
    }
}

/// The problem with its variables renumbered in the order of a sweep.
pub(super) struct Layout<R> {
    /// The variable at each position.
    pub(super) variables: Vec<u32>,
    pub(super) bias: Vec<R>,
    pub(super) starts: Vec<usize>,
    pub(super) links: Vec<(u32, R)>,
}

impl<R: Real> Layout<R> {
    /// Neighbours are kept apart, so that a flip needn't wait for the one before it, and equal
    /// degrees together, so that the CPU can predict the length of each loop.
    ///
    /// `None` if the driver stops first.
    fn new(problem: &Quadratic, driver: &Driver) -> Option<Self> {
        let in_time =
            |step: usize| (!step.is_multiple_of(1024) || driver.stopped().is_none()).then_some(());
        let mut colours = vec![0; problem.size()];
        for variable in 0..problem.size() {
            in_time(variable)?;
            let earlier = problem.links(variable).filter(|&(other, _)| other < variable);
            let used = earlier.fold(0_u32, |used, (other, _)| used | 1 << colours[other]);
            colours[variable] = used.trailing_ones().min(31);
        }
        let mut variables: Vec<u32> = (0..problem.size() as u32).collect();
        variables.sort_by_key(|&variable| {
            (colours[variable as usize], problem.links(variable as usize).len())
        });
        let mut positions = vec![0; problem.size()];
        for (position, &variable) in variables.iter().enumerate() {
            positions[variable as usize] = position as u32;
        }

        let (mut bias, mut starts) = (Vec::new(), vec![0]);
        let mut links = Vec::with_capacity(problem.link_count());
        for &variable in &variables {
            in_time(bias.len())?;
            let row = problem.links(variable as usize);
            links.extend(row.map(|(other, coupling)| (positions[other], R::of(coupling))));
            starts.push(links.len());
            bias.push(R::of(problem.bias[variable as usize]));
        }
        Some(Self { variables, bias, starts, links })
    }
}

/// Numbers that are worked on together, on their own cache lines.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub(crate) struct Row<R>(pub(crate) [R; LANES]);

impl<R: Real> Row<R> {
    #[inline(always)]
    pub(crate) fn from_fn(value: impl Fn(usize) -> R) -> Self {
        let mut row = Self([R::of(0.0); LANES]);
        for lane in 0..LANES {
            row.0[lane] = value(lane);
        }
        row
    }
}
