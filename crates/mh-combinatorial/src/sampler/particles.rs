//! Populations of discrete states.
//!
//! Every lane is offered the same change, drawn as [`Method::Auto`] draws it, and takes it by the
//! Gibbs rule on its own stream. That is the audited kernel, on the weights of the level. After each
//! sweep all the bits are offered a flip together, which leads from one phase of a magnet to the other.

use std::iter::repeat_n;

use mh_core::population::{Level, Moved, Moves, Population};
use mh_core::rand::{RngExt, SeedableRng};
use mh_core::{Batch, Choices, Driver, Generator, Observe, Observer, Outputs, Target, TargetError};
use mh_lanes::{Lanes, WIDTH, vectorised};

use super::cloud::Cloud;
use super::problem::Form;
use crate::error::Error;
use crate::method::Method;
use crate::moves::Change;
use crate::quadratic::Quadratic;
use crate::space::Space;

/// [`Moves`] for a population on bits and permutations.
pub struct Particles<'a> {
    space: Space,
    target: &'a dyn Target,
    /// The target's log-weight up to a constant, if it is quadratic and has no condition.
    quadratic: Option<&'a Quadratic>,
    base: Base<'a>,
}

enum Base<'a> {
    /// With the log chance of a state, for each count of set bits.
    Cloud(Cloud, Vec<f64>),
    /// The target itself, of which these are draws. The score is the one quantity of `score`.
    Target { draws: &'a [Vec<f64>], score: &'a dyn Observe },
}

impl<'a> Particles<'a> {
    /// For [`Path::Tempered`](mh_core::population::Path::Tempered): from a wide cloud of mass 1 to
    /// the target, whose total weight is then the populations' mass. On bits, a trial chooses the
    /// cloud.
    ///
    /// # Errors
    /// If the target fails, or has no variables, or any that are real.
    pub fn from_cloud(target: &'a dyn Target, driver: &Driver) -> Result<Self, Error> {
        Self::priced_by(None, target, driver)
    }

    /// The same, with moves priced by the target's quadratic `form`.
    pub(super) fn priced_by(
        form: Option<&'a Form>,
        target: &'a dyn Target,
        driver: &Driver,
    ) -> Result<Self, Error> {
        let space = Space::of(target)?;
        let quadratic = form.filter(|form| form.constraints.is_empty()).map(|form| &form.quadratic);
        let from = |cloud: Cloud| {
            let base = Base::Cloud(cloud, cloud.log_chances(&space));
            Self { space: space.clone(), target, quadratic, base }
        };
        Ok(from(Cloud::choose(&space, from, driver)?))
    }

    /// For the same path without end: from `draws` of the target to an event, in which the one
    /// quantity of `score` is 0. It is negative elsewhere.
    ///
    /// # Errors
    /// Likewise, or if there are no draws.
    pub fn from_draws(
        target: &'a dyn Target,
        draws: &'a [Vec<f64>],
        score: &'a dyn Observe,
    ) -> Result<Self, Error> {
        if draws.is_empty() {
            return Err(Error::Empty("draw"));
        }
        let base = Base::Target { draws, score };
        Ok(Self { space: Space::of(target)?, target, quadratic: None, base })
    }

    /// Takes these steps at a level, and returns the scores and the share of changes made.
    fn sweep(
        &self,
        level: Level,
        steps: impl Iterator<Item = Step>,
        block: &mut [Lanes],
        generator: &mut Generator,
    ) -> Result<(Lanes, f64), TargetError> {
        let mut evaluator = self.target.evaluator();
        let mut weigh = |block: &[Lanes]| {
            let mut rows = [Lanes::ZERO];
            evaluator.evaluate(Batch::full(block), Outputs::new(&mut rows)).map(|()| rows[0])
        };
        let mut observer = match self.base {
            Base::Target { score, .. } => Some(score.observer()),
            Base::Cloud(..) => None,
        };
        let mut deciders = mh_lanes::Generator::new(|_| Generator::from_rng(generator));
        let (bits, log_weights) = (self.space.bits(), weigh(block)?);
        vectorised!(|math| {
            let counts = bits.iter().fold(Lanes::ZERO, |sum, &bit| sum + block[bit]);
            let mut here = self.standing(level, block, log_weights, counts, &mut observer);
            let (mut made, mut offers) = (Lanes::ZERO, 0);
            for step in steps {
                let change = match step {
                    Step::Single => Method::Auto.draw(&self.space, |_| false, generator),
                    Step::Complement => Some(Change::Stay),
                };
                let Some(change) = change else { continue };
                let form = self.quadratic.filter(|_| step == Step::Single);
                let mut log_weights = here.log_weights;
                if let Some(form) = form {
                    log_weights += form.prices(change, block);
                }
                let counts = here.counts + self.apply(step, change, &Lanes::splat(1.0), block);
                if form.is_none() {
                    log_weights = weigh(block)?;
                }
                let there = self.standing(level, block, log_weights, counts, &mut observer);
                let (uniforms, falls) = (deciders.uniform(), here.logs - there.logs);
                let taken = Lanes::from_fn(
                    #[inline(always)]
                    |lane| f64::from(uniforms[lane] * (1.0 + math.exp(falls[lane])) < 1.0),
                );
                self.apply(step, change, &(1.0 - taken), block);
                here = Standing {
                    log_weights: taken.select(&there.log_weights, &here.log_weights),
                    counts: taken.select(&there.counts, &here.counts),
                    scores: taken.select(&there.scores, &here.scores),
                    logs: taken.select(&there.logs, &here.logs),
                };
                (made, offers) = (made + taken, offers + WIDTH);
            }
            Ok((here.scores, made.iter().sum::<f64>() / offers.max(1) as f64))
        })
    }

    #[inline(always)]
    fn standing(
        &self,
        level: Level,
        block: &[Lanes],
        log_weights: Lanes,
        counts: Lanes,
        observer: &mut Option<Observer<'_>>,
    ) -> Standing {
        let (mut base, mut scores) = (log_weights, [Lanes::ZERO]);
        if let Base::Cloud(_, log_chances) = &self.base {
            base = counts.map(
                #[inline(always)]
                |count| log_chances[count as u32 as usize],
            );
            scores[0] = log_weights - base;
        }
        if let Some(observe) = observer {
            observe(Batch::full(block), &mut scores);
        }
        let factors = scores[0].map(
            #[inline(always)]
            |score| level.log_factor(score),
        );
        Standing { log_weights, counts, scores: scores[0], logs: base + factors }
    }

    /// Takes a step in the lanes of `mask`, and returns what that adds to their counts of set bits.
    #[inline(always)]
    fn apply(&self, step: Step, change: Change, mask: &Lanes, block: &mut [Lanes]) -> Lanes {
        let mut added = apply(change, mask, block);
        for &bit in if step == Step::Complement { self.space.bits() } else { &[] } {
            added += apply(Change::Flip(bit), mask, block);
        }
        added
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Step {
    /// A change that [`Method::Auto`] draws.
    Single,
    /// A flip of every bit.
    Complement,
}

/// What is known of a block's states.
struct Standing {
    /// The target's.
    log_weights: Lanes,
    /// Of set bits.
    counts: Lanes,
    scores: Lanes,
    /// The level's log-weights.
    logs: Lanes,
}

/// Makes a change in the lanes of `mask`, and returns what that adds to their counts of set bits.
#[inline(always)]
fn apply(change: Change, mask: &Lanes, block: &mut [Lanes]) -> Lanes {
    if let Change::Swap(i, j) = change {
        (block[i], block[j]) =
            (mask.select(&block[j], &block[i]), mask.select(&block[i], &block[j]));
        return Lanes::ZERO;
    }
    let mut added = Lanes::ZERO;
    for bit in change.positions() {
        let step = (1.0 - 2.0 * block[bit]) * *mask;
        (block[bit], added) = (block[bit] + step, added + step);
    }
    added
}

impl Moves for Particles<'_> {
    type Tuning = ();

    fn dimension(&self) -> usize {
        self.space.size()
    }

    fn begin(&self, block: &mut [Lanes], generator: &mut Generator) -> Result<Lanes, TargetError> {
        for lane in 0..WIDTH {
            let state = match self.base {
                Base::Cloud(cloud, _) => {
                    let state = self.space.random_state(cloud.share(generator.random()), generator);
                    state.into_iter().map(|entry| entry as f64).collect()
                }
                Base::Target { draws, .. } => draws[generator.one_of(draws.len())].clone(),
            };
            block.iter_mut().zip(state).for_each(|(row, entry)| row[lane] = entry);
        }
        // Populations share the draws, so they must forget which they began at.
        let sweeps = if matches!(self.base, Base::Cloud(..)) { 0 } else { 4 };
        let steps = repeat_n(Step::Single, sweeps * block.len());
        Ok(self.sweep(Level::BASE, steps, block, generator)?.0)
    }

    fn tune(&self, _: Level, _: &Population, _: Option<(&(), f64)>) -> Result<(), TargetError> {
        Ok(())
    }

    fn advance(
        &self,
        level: Level,
        _: &(),
        block: &mut [Lanes],
        generator: &mut Generator,
    ) -> Result<Moved, TargetError> {
        let steps = repeat_n(Step::Single, block.len()).chain([Step::Complement]);
        let (scores, acceptance) = self.sweep(level, steps, block, generator)?;
        Ok(Moved { scores, acceptance, evaluations: 2 + block.len() as u64 })
    }
}

#[cfg(test)]
mod tests {
    use mh_core::{Kernel, Proposed, audit, stream};

    use super::*;
    use crate::sampler::closures::Closures;

    /// Either step of a population, by a coin, on a log-weight for each state.
    struct Scalar(Space, Vec<f64>);

    impl Kernel for Scalar {
        type State = Vec<usize>;
        type Move = Vec<usize>;

        fn log_weight(&self, state: &Vec<usize>) -> f64 {
            self.1[self.0.number_of(state)]
        }

        fn propose(
            &self,
            state: &Vec<usize>,
            choices: &mut impl Choices,
        ) -> Option<Proposed<Vec<usize>>> {
            let mut next = state.clone();
            match choices.coin(0.5) {
                true => Method::Auto.draw(&self.0, |_| false, choices)?.apply(&mut next),
                false => self.0.bits().iter().for_each(|&bit| next[bit] ^= 1),
            }
            let price = self.log_weight(&next) - self.log_weight(state);
            let Proposed { change, log_target_ratio, log_hastings } =
                Method::Gibbs.offer(Change::Flip(0), price, choices);
            (change != Change::Stay).then_some(Proposed {
                change: next,
                log_target_ratio,
                log_hastings,
            })
        }

        fn apply(&self, state: &mut Vec<usize>, next: Vec<usize>) {
            *state = next;
        }
    }

    /// Audits the steps on `tempered`, and returns how many standard errors the lanes' steps at `beta`
    /// lie from the audit's exact matrix, at the worst.
    fn gap(target: &dyn Target, beta: f64, tempered: impl Fn(Vec<usize>) -> f64) -> f64 {
        const TRIALS: usize = 2000;
        let space = Space::of(target).unwrap();
        let base = Base::Cloud(Cloud::EvenCounts, Cloud::EvenCounts.log_chances(&space));
        let particles = Particles { space, target, quadratic: None, base };
        let (space, level) = (&particles.space, Level { beta, ..Level::BASE });
        let states = || (0..space.states().unwrap()).map(|number| space.state(number));
        let proof =
            audit(&Scalar(space.clone(), states().map(tempered).collect()), states()).unwrap();
        assert!(proof.passed());

        let (mut generator, mut worst) = (stream(1, 0), 0.0_f64);
        for (state, row) in states().zip(&proof.matrix) {
            let mut shares = vec![0.0; proof.matrix.len()];
            for step in [Step::Single, Step::Complement].repeat(TRIALS / 2) {
                let mut block = Vec::from_iter(state.iter().map(|&it| Lanes::splat(it as f64)));
                particles.sweep(level, repeat_n(step, 1), &mut block, &mut generator).unwrap();
                let end = Vec::from_iter(block.iter().map(|row| row[0] as usize));
                shares[space.number_of(&end)] += 1.0 / TRIALS as f64;
            }
            for &(to, chance) in row {
                let se = (chance * (1.0 - chance) / TRIALS as f64).sqrt();
                worst = worst.max((shares[to] - chance).abs() / se);
            }
        }
        worst
    }

    #[test]
    fn lanes_of_bits_step_as_an_audited_kernel_does_between_cloud_and_target() {
        let weight = |x: &[bool]| 2.0 * f64::from(x[0] && x[1]) - 1.5 * f64::from(x[2]);
        let tempered = |state: Vec<usize>| {
            let cloud = [1.0_f64, 3.0, 3.0, 1.0][state.iter().sum::<usize>()].recip().ln();
            0.6 * cloud + 0.4 * weight(&Vec::from_iter(state.iter().map(|&bit| bit == 1)))
        };
        assert!(gap(&Closures::new(3, weight), 0.4, tempered) < 4.5);
        assert!(gap(&Closures::new(3, weight), 0.8, tempered) > 4.5);
    }

    #[test]
    fn so_do_lanes_of_permutations() {
        let target = Closures::new(3, |x: &[usize]| 2.0 * f64::from(x[0] < x[2]));
        let tempered = |state: Vec<usize>| 0.8 * f64::from(state[0] < state[2]);
        assert!(gap(&target, 0.4, tempered) < 4.5);
        assert!(gap(&target, 1.0, tempered) > 4.5);
    }
}
