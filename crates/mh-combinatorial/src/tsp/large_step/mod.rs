//! The large-step Markov chain of Martin, Otto and Felten (a kick, a descent, then the accept
//! rule), begun from the best of a population of tours.
//!
//! | stage | modules |
//! | --- | --- |
//! | restate the problem as a symmetric closed tour | `network`, `landmarks`, `space` |
//! | bound it | `prepare`, `graph`, `bridges`, `one_tree`, `assignment`, `ascent` |
//! | learn which edges are promising | `nearness`, `candidates` |
//! | share out the budget among the stages below | `search`, `budget` |
//! | build tours and improve them | `optimiser`, `greedy`, `descent`, `patterns`, `tour`, `exchange` |
//! | cross them | `population`, `cycles`, `crossover` |
//! | kick the best | `chain`, `kick` |

mod ascent;
mod assignment;
mod bridges;
mod budget;
mod candidates;
mod chain;
mod crossover;
mod cycles;
mod descent;
mod exchange;
mod graph;
mod greedy;
mod kick;
mod landmarks;
mod nearness;
mod network;
mod one_tree;
mod optimiser;
mod patterns;
mod population;
mod prepare;
mod search;
mod space;
#[cfg(test)]
mod tests;
mod tour;

use mh_core::{Driver, Effort, Schedule, Stopped};

use self::network::Network;
use self::prepare::prepare;
use self::search::Search;
use super::{Problem, Solution};

/// A vertex of the [`Network`].
type Node = u32;
/// Costs are whole numbers inside, so that gains are exact and the search can't go in circles.
type Cost = i64;

const NONE: Node = Node::MAX;
/// All the tours held at one time have this many nodes at most, or about 350 MB.
const MOST_NODES_HELD: usize = 10_000_000;

pub(super) fn solve(problem: &Problem, schedule: Option<Schedule>, driver: &Driver) -> Solution {
    // Running inside the pool saves handing each round over to it.
    rayon::scope(|_| {
        let mut network = Network::new(problem);
        let rough = network.rough_tour();
        let (length, span) = (problem.length(&rough), problem.costs().span(problem.rules().open));
        if network.size() < 3 || span.is_some_and(|span| length <= span * (1.0 + 1e-10)) {
            return problem.proven(rough);
        }
        let history = vec![[driver.elapsed().as_secs_f64(), length]];
        let effort =
            Effort { chains: 0, total_steps: 0, acceptance: f64::NAN, stopped: Stopped::Time };
        let mut solution = Solution { tour: rough, length, lower_bound: None, history, effort };
        let Some(prepared) = prepare(&mut network, driver) else {
            solution.effort.stopped = driver.stopped().unwrap_or(Stopped::Time);
            return solution;
        };
        let bound = prepared.bound.map(|bound| network.lower_bound(bound));
        solution.lower_bound = bound.map(|bound| span.map_or(bound, |span| span.max(bound)));
        Search::new(problem, &network, schedule, driver, solution).run(&prepared)
    })
}

/// The middle value, or 0 if there is none.
fn median(mut values: Vec<Cost>) -> Cost {
    let middle = values.len() / 2;
    if values.is_empty() { 0 } else { *values.select_nth_unstable(middle).1 }
}
