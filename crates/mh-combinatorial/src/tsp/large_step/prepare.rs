//! The work before the search: a lower bound, and each node's candidates.

use mh_core::Driver;

use super::ascent::Ascent;
use super::candidates::{Candidates, POOL, WIDTH};
use super::graph::{Edge, Neighbours, complete, nearest};
use super::nearness::{Near, alpha_nearest};
use super::network::Network;
use super::one_tree::OneTree;
use super::{Cost, assignment};

/// The rest of the preparation and one descent take about as long as this many searches for
/// neighbours. With less time than that, plain neighbours have to do.
const LEAST_TIME: f64 = 14.0;
/// With a clock, iterations of the ascent for each such search that there is time for. One search
/// costs about fifteen, so this gives the ascent a tenth of the time.
const ITERATIONS_PER_SEARCH: f64 = 1.3;

pub(super) struct Prepared {
    pub(super) candidates: Candidates,
    /// No tour of the network has a lower plain cost.
    pub(super) bound: Option<Cost>,
    /// A graph that holds the minimum 1-tree.
    edges: Option<Vec<Edge>>,
}

impl Prepared {
    /// A wider choice of candidates, unless time is or was too short.
    pub(super) fn pool(&self, network: &Network, driver: &Driver) -> Option<Vec<[Near; POOL]>> {
        best_edges(network, self.edges.as_ref()?, driver)
    }
}

/// Sets the network's penalties, and picks the candidates. `None` if time runs out.
pub(super) fn prepare(network: &mut Network, driver: &Driver) -> Option<Prepared> {
    driver.report("bounding", None);
    assignment::set_penalties(network, driver);
    let began = driver.elapsed();
    let neighbours = neighbours(network, WIDTH, true, driver)?;
    // Small problems can afford a tighter bound.
    let mut iterations = (2_000_000 / network.size()).clamp(50, 500);
    if let (Some(time), None) = (driver.plan().time, driver.plan().steps) {
        let searches = time.saturating_sub(began).div_duration_f64(driver.elapsed() - began);
        if searches < LEAST_TIME {
            let candidates = Candidates::nearest(network, neighbours.pairs);
            return Some(Prepared { candidates, bound: None, edges: None });
        }
        iterations = (3 * iterations).min((searches * ITERATIONS_PER_SEARCH) as usize).max(30);
    }
    let edges = complete(network, neighbours, &[], driver)?;
    let (edges, bound) = ascend(network, edges, iterations, driver)?;
    let candidates = Candidates::new(&best_edges(network, &edges, driver)?);
    Some(Prepared { candidates, bound: Some(bound), edges: Some(edges) })
}

fn best_edges<const COUNT: usize>(
    network: &Network,
    edges: &[Edge],
    driver: &Driver,
) -> Option<Vec<[Near; COUNT]>> {
    let mut tree = OneTree::new(network, edges);
    tree.grow(&network.penalties);
    alpha_nearest(network, &tree, driver)
}

/// Climbs in stages. After each, the graph gains whatever edges the new penalties make cheap,
/// so that its 1-tree is that of the complete graph and the bound is a true one.
fn ascend(
    network: &mut Network,
    mut edges: Vec<Edge>,
    iterations: usize,
    driver: &Driver,
) -> Option<(Vec<Edge>, Cost)> {
    let bound =
        |network: &Network, edges: &[Edge]| OneTree::new(network, edges).grow(&network.penalties);
    let mut best = (bound(network, &edges), network.penalties.clone());
    let mut ascent = Ascent::new(network, &edges);
    let stages = (iterations / 40).clamp(2, 8);
    // Penalties move most at first, so the early stages are the short ones.
    let start =
        |stage: usize| (iterations as f64 * (stage as f64 / stages as f64).powf(1.5)) as usize;
    for stage in 0..stages {
        driver.report("bounding", Some(start(stage) as f64 / iterations as f64));
        ascent.climb(network, &edges, start(stage)..start(stage + 1), iterations, driver);
        edges = complete(network, neighbours(network, 3, false, driver)?, &edges, driver)?;
        let reached = bound(network, &edges);
        if reached >= best.0 {
            best = (reached, network.penalties.clone());
        }
    }
    network.penalties = best.1;
    Some((edges, best.0))
}

fn neighbours(
    network: &Network,
    count: usize,
    all_round: bool,
    driver: &Driver,
) -> Option<Neighbours> {
    nearest(network, &network.space, &Vec::from_iter(network.nodes()), count, all_round, driver)
}
