//! Independent draws from a fitted mixture, with a random-walk step now and then.

use mh_lanes::{Lanes, WIDTH, vectorised};

use crate::Mixture;
use crate::chains::{Move, State};
use crate::rows::add_scaled;

/// One step in this many is a random walk, which frees a chain from a point that the fit slights.
const WALK_PERIOD: usize = 20;

pub(crate) struct Fitted {
    mixture: Mixture,
    /// The mixture's log density at each chain's point.
    log_proposal: Lanes,
    noise: Vec<Lanes>,
    steps: usize,
    /// Draws that have been evaluated, followed by their log densities under the mixture and under
    /// the target. They don't depend on the chains, so a block with lanes to spare draws ahead.
    ahead: Vec<Lanes>,
    /// How many more steps those draws are enough for.
    steps_ahead: usize,
}

impl Fitted {
    pub(crate) fn new(mixture: &Mixture, state: &State) -> Self {
        let mut noise = state.points.clone();
        let log_proposal = mixture.log_density(&state.points, &mut noise);
        Self {
            mixture: mixture.clone(),
            log_proposal,
            noise,
            steps: 0,
            ahead: Vec::new(),
            steps_ahead: 0,
        }
    }

    /// Proposes a draw for chains that another move has taken elsewhere, and returns its Hastings term.
    pub(super) fn propose_jump(&mut self, state: &mut State) -> Lanes {
        self.propose_draw(state);
        self.mixture.log_density(&state.points, &mut self.noise)
            - self.mixture.log_density(&state.proposal, &mut self.noise)
    }

    fn propose_draw(&mut self, state: &mut State) {
        let mut uniforms = [Lanes::ZERO; 2];
        state.generator.fill_normal(&mut self.noise);
        state.generator.fill_uniform(&mut uniforms);
        self.mixture.draw(&self.noise, &uniforms, &mut state.proposal);
    }

    /// The proposal's log densities, under the mixture and under the target, in `lanes` lanes.
    fn weigh(&mut self, state: &mut State, lanes: usize) -> [Lanes; 2] {
        [self.mixture.log_density(&state.proposal, &mut self.noise), state.evaluate_lanes(lanes)]
    }

    /// Proposes the next draws, and returns what [`weigh`](Self::weigh) does.
    fn propose_weighed_draw(&mut self, state: &mut State) -> [Lanes; 2] {
        let (active, dimension) = (state.active, self.noise.len());
        if self.steps_ahead > 0 {
            self.steps_ahead -= 1;
            self.ahead.iter_mut().for_each(|row| row.copy_within(active.., 0));
            state.proposal.copy_from_slice(&self.ahead[..dimension]);
            return [self.ahead[dimension], self.ahead[dimension + 1]];
        }
        self.propose_draw(state);
        self.steps_ahead = WIDTH / active - 1;
        let weights = self.weigh(state, WIDTH / active * active);
        if self.steps_ahead > 0 {
            self.ahead = [&state.proposal[..], &weights].concat();
        }
        weights
    }

    /// A step shaped like each component in turn, at the scale that is best for a normal target.
    fn propose_walk(&mut self, state: &mut State) {
        let components = self.mixture.components();
        let component = &components[self.steps / WALK_PERIOD % components.len()];
        let scale = 2.38 / (self.noise.len() as f64).sqrt();
        state.generator.fill_normal(&mut self.noise);
        vectorised!(|math| for (index, point) in state.points.iter().enumerate() {
            let offset = component.offset(math, index, &self.noise);
            state.proposal[index] = add_scaled(math, point, scale, &offset);
        });
    }
}

impl Move for Fitted {
    fn step(&mut self, state: &mut State) -> Lanes {
        self.steps += 1;
        let is_walk = self.steps.is_multiple_of(WALK_PERIOD);
        let [log_proposal, proposed] = if is_walk {
            self.propose_walk(state);
            self.weigh(state, state.active)
        } else {
            self.propose_weighed_draw(state)
        };
        vectorised!(|_| {
            let log_hastings = if is_walk { Lanes::ZERO } else { self.log_proposal - log_proposal };
            let taken = state.settle(&proposed, &log_hastings);
            self.log_proposal = taken.select(&log_proposal, &self.log_proposal);
            taken
        })
    }
}
