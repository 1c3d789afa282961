//! Ordinary differential equations. Each lane has its own clock and its own length of step.
//!
//! Only the state chooses the steps, so the density is the same function whether or not its
//! gradient is asked for.

use mh_core::Lanes;
use mh_lanes::{WIDTH, row_by_row, vectorised};

use super::field::Field;
use super::steps::{Explicit, Implicit, Method, System, Trial, replace_where};
use crate::trace::Opaque;

/// The usual safety factor, and the limits on a step's change: Hairer, Nørsett and Wanner, II.4.
const SAFETY: f64 = 0.9;
const MOST_CHANGE: f64 = 5.0;
/// An equation that takes more explicit steps than this between two times is taken to be stiff. One
/// such point, as chains meet while they warm up, would otherwise hold up all the lanes for seconds.
const MOST_EXPLICIT_STEPS: usize = 500;
/// For estimates of cost alone: some steps of six stages.
const USUAL_SLOPES_BETWEEN_TIMES: usize = 24;

#[derive(Clone, Copy)]
pub(crate) struct Tolerances {
    pub(crate) relative: f64,
    pub(crate) absolute: f64,
    /// Between one time that is wanted and the next.
    pub(crate) most_steps: usize,
}

/// Its inputs are the first state and the parameters, and its outputs the state at each time.
pub(crate) struct Equation {
    /// The slopes, as a function of the time, the state and the parameters.
    pub(crate) field: Field,
    /// The inputs that aren't constants.
    pub(crate) varying: Vec<usize>,
    /// The first time, and then those that are wanted.
    pub(crate) times: Vec<f64>,
    pub(crate) tolerances: Tolerances,
    /// Whether the program says that it is stiff.
    pub(crate) is_stiff: bool,
}

/// How far one lane has got.
#[derive(Clone, Copy, PartialEq)]
enum Progress {
    Running { times_done: usize, steps: usize },
    Done,
    Failed,
}

const BEGUN: Progress = Progress::Running { times_done: 0, steps: 0 };

impl Equation {
    /// Takes the lanes that are running to the last time, and writes their state at each.
    fn integrate<M: Method>(
        &self,
        system: &mut System<'_>,
        first: &[Lanes],
        most_steps: usize,
        lanes: &mut [Progress; WIDTH],
        states: &mut [Lanes],
    ) {
        let (start, wanted) = (self.times[0], &self.times[1..]);
        let mut trial = Trial {
            time: Lanes::splat(start),
            length: Lanes::ZERO,
            from: first.to_vec(),
            to: first.to_vec(),
            errors: system.values.clone(),
        };
        let mut method = M::new(system, &trial);
        let mut stride = Lanes::splat((wanted[wanted.len() - 1] - start) / wanted.len() as f64);
        while lanes.iter().any(|lane| matches!(lane, Progress::Running { .. })) {
            let goal = Lanes::from_fn(|lane| match lanes[lane] {
                Progress::Running { times_done, .. } => wanted[times_done],
                _ => trial.time[lane],
            });
            trial.length = Lanes::from_fn(|lane| stride[lane].min(goal[lane] - trial.time[lane]));
            method.attempt(system, &mut trial);
            let error = self.error(&trial, system.width());
            let is_taken = error.map(|error| f64::from(error <= 1.0));
            replace_where(&is_taken, &mut trial.from, &trial.to);
            method.taken(&is_taken);
            let change = (error.ln() / -(M::ORDER as f64)).exp() * SAFETY;
            for (lane, progress) in lanes.iter_mut().enumerate() {
                let Progress::Running { times_done, steps } = *progress else { continue };
                let (time, length) = (&mut trial.time[lane], trial.length[lane]);
                let suited = length * change[lane].clamp(1.0 / MOST_CHANGE, MOST_CHANGE);
                if error[lane] > 1.0 || length < goal[lane] - *time {
                    (*time, stride[lane]) = (*time + is_taken[lane] * length, suited);
                    // At time 0, a slope that is undefined would take hundreds of steps to show.
                    let is_undefined =
                        error[lane].is_infinite() && length < f64::EPSILON * (goal[lane] - *time);
                    let is_stuck = steps >= most_steps || *time + suited == *time || is_undefined;
                    let next = Progress::Running { times_done, steps: steps + 1 };
                    *progress = if is_stuck { Progress::Failed } else { next };
                    continue;
                }
                // A step that was cut short says nothing against a longer one.
                (*time, stride[lane]) = (goal[lane], suited.max(stride[lane]));
                let state = states[times_done * first.len()..].iter_mut();
                state.zip(&trial.from).for_each(|(kept, value)| kept[lane] = value[lane]);
                let next = Progress::Running { times_done: times_done + 1, steps: 0 };
                *progress = if times_done + 1 == wanted.len() { Progress::Done } else { next };
            }
        }
    }

    /// The largest error of a step in each lane, as a share of the tolerance. It is never NaN.
    fn error(&self, trial: &Trial, width: usize) -> Lanes {
        let (Tolerances { relative, absolute, .. }, mut worst) = (self.tolerances, Lanes::ZERO);
        vectorised!(|_| for (n, error) in trial.errors.iter().enumerate() {
            let (from, to) = (&trial.from[n * width], &trial.to[n * width]);
            worst = Lanes::from_fn(|lane| {
                let size = from[lane].abs().max(to[lane].abs());
                let share = error[lane].abs() / (absolute + relative * size);
                if share.is_nan() { f64::INFINITY } else { share.max(worst[lane]) }
            });
        });
        worst
    }
}

impl Opaque for Equation {
    fn evaluate(&self, inputs: &[Lanes], outputs: &mut [Lanes], kept: Option<&mut Vec<Lanes>>) {
        let (len, most_steps) = (self.field.len(), self.tolerances.most_steps);
        let mut system = System {
            probe: self.field.probe(&inputs[len..]),
            inputs: if kept.is_some() { &self.varying } else { &[] },
            values: vec![Lanes::ZERO; len],
        };
        let mut first = Vec::new();
        for (n, &value) in inputs[..len].iter().enumerate() {
            first.push(value);
            first.extend(system.inputs.iter().map(|&input| Lanes::splat(f64::from(input == n))));
        }
        let mut states = vec![Lanes::splat(f64::NAN); outputs.len() * system.width()];
        let mut lanes = [BEGUN; WIDTH];
        if !self.is_stiff {
            let most_steps = most_steps.min(MOST_EXPLICIT_STEPS);
            self.integrate::<Explicit>(&mut system, &first, most_steps, &mut lanes, &mut states);
            lanes = lanes.map(|lane| if lane == Progress::Failed { BEGUN } else { lane });
        }
        if lanes.contains(&BEGUN) {
            self.integrate::<Implicit>(&mut system, &first, most_steps, &mut lanes, &mut states);
        }
        // As in Stan, a failure rejects the point even if only earlier times are used.
        let spoiler =
            Lanes::from_fn(|lane| if lanes[lane] == Progress::Done { 0.0 } else { f64::NAN });
        for (output, state) in outputs.iter_mut().zip(states.chunks(system.width())) {
            *output = state[0] + spoiler;
        }
        if let Some(kept) = kept {
            *kept = states;
        }
    }

    fn pull_back(&self, kept: &[Lanes], of_outputs: &[Lanes], of_inputs: &mut [Lanes]) {
        of_inputs.fill(Lanes::ZERO);
        vectorised!(|math| for (state, weight) in
            kept.chunks(1 + self.varying.len()).zip(of_outputs)
        {
            for (&input, slope) in self.varying.iter().zip(&state[1..]) {
                of_inputs[input] = math.add_product(&of_inputs[input], weight, slope);
                row_by_row();
            }
        });
    }

    fn cost(&self) -> usize {
        USUAL_SLOPES_BETWEEN_TIMES * self.times.len() * (self.field.cost() + 12 * self.field.len())
    }
}
