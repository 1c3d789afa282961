//! The way in, and the choice between listing and the ways of pricing a move.

use mh_core::optimise::{Minimiser, NoOptimum, Objective, Optimum, Searcher, race};
use mh_core::{Driver, Effort, Plan, Solution, Stopped, Support};

use super::anneal::{Annealer, Halt};
use super::chain::{Chain, Limit};
use super::list::best_of_all;
use super::moves::Moves;
use super::prices::{Local, Prices, Structure};
use super::whole::Whole;
use crate::space::Space;

/// By default a chain does this many arithmetic operations or their equal, about a second's worth.
const DEFAULT_WORK: usize = 1_500_000_000;
/// The equal of drawing and deciding a move, and of one term of a [`Structure`] that it touches.
const STEP_WORK: usize = 60;
const TERM_WORK: usize = 30;

/// Minimises a function of `size` bits.
///
/// ```
/// // Choose among 40 projects, within two budgets.
/// let total = |x: &[bool], modulus: usize| -> f64 {
///     (0..40).filter(|&i| x[i]).map(|i| (1 + i * i % modulus) as f64).sum()
/// };
/// let best = mh_combinatorial::minimise_bits(40, |x| -total(x, 17))
///     .at_most(|x| total(x, 11), 30.0)
///     .at_most(|x| total(x, 7), 25.0)
///     .plan(mh_combinatorial::Plan { steps: Some(50_000), ..Default::default() })
///     .run()?;
/// assert!(total(&best.point, 11) <= 30.0 && best.value < -120.0);
/// # Ok::<(), mh_core::optimise::NoOptimum>(())
/// ```
pub fn minimise_bits<'a>(
    size: usize,
    function: impl Fn(&[bool]) -> f64 + Sync + 'a,
) -> Minimiser<'a, bool> {
    Minimiser::new(Support::Bits(size), |bit| bit != 0.0, search, function)
}

/// Minimises a function of the orderings of 1 to `size`.
pub fn minimise_permutation<'a>(
    size: usize,
    function: impl Fn(&[usize]) -> f64 + Sync + 'a,
) -> Minimiser<'a, usize> {
    Minimiser::new(Support::Permutation(size), |entry| entry as u32 as usize, search, function)
}

/// Minimises an objective on bits and permutations. A step is one move that is tried.
///
/// # Errors
/// If it has other variables or fails, or no feasible state with a finite value is found.
pub fn search(objective: &dyn Objective, plan: &Plan) -> Result<Solution<Optimum>, NoOptimum> {
    search_with(objective, None, plan)
}

/// A [`search`] in which a move costs only what it touches, if that is less than the whole.
///
/// # Errors
/// As for [`search`].
pub fn search_with(
    objective: &dyn Objective,
    structure: Option<&Structure<'_>>,
    plan: &Plan,
) -> Result<Solution<Optimum>, NoOptimum> {
    let driver = Driver::start(plan);
    let space = Space::on(&objective.support()).filter(|space| space.size() > 0);
    let space =
        space.ok_or(NoOptimum::Invalid("there must be bits or permutations, and no others"))?;
    let start = start(objective, &space)?;
    if let Some(count) = space.states()
        && let Some(best) = best_of_all(objective, &space, count, &driver)?
    {
        let history = vec![(driver.elapsed().as_secs_f64(), best.value)];
        return Ok(Solution::new(best.verdict(true)?, history, Effort::none(Stopped::Optimal)));
    }

    let (size, hints) = (space.size(), objective.hints());
    let cost = hints.cost.unwrap_or(20 * size * (1 + objective.relations().len()));
    let whole = cost + 10 * objective.relations().len();
    let local = structure.map(|it| TERM_WORK * it.reach + it.pairs.len() * size / 4);
    let local = local.filter(|&local| local < whole);
    // A small space needs less, and a large one a few hundred tries at each entry whatever they cost.
    let affordable = (DEFAULT_WORK / (STEP_WORK + local.unwrap_or(whole))).max(300 * size);
    let steps = affordable.min(size.saturating_mul(size).saturating_mul(2000));
    let groups = structure.map_or(&[][..], |it| &it.groups);
    let problem = Problem { objective, space: &space, start, groups, cost };
    race(&driver, steps as u64, &|searcher| {
        let mut outcome = Err(Halt::Mispriced);
        if let Some(structure) = structure.filter(|_| local.is_some()) {
            outcome = problem.anneal(Local::new(structure, size), &structure.are_exact, searcher);
        }
        // An objective that disagrees even with itself is noisy, and is searched to the end.
        while matches!(outcome, Err(Halt::Mispriced)) {
            outcome = problem.anneal(Whole::new(objective), &[], searcher);
        }
        if let Err(Halt::Target(error)) = outcome {
            searcher.fail(error);
        }
    })
}

/// The state to begin at, if one is given.
fn start(objective: &dyn Objective, space: &Space) -> Result<Option<Vec<f64>>, NoOptimum> {
    let start: Vec<f64> = objective.start().into_iter().flatten().collect();
    let entries = Vec::from_iter(start.iter().map(|&entry| entry as usize));
    match entries.iter().map(|&entry| entry as f64).eq(start.iter().copied()) {
        _ if start.is_empty() => Ok(None),
        true if space.contains(&entries) => Ok(Some(start)),
        _ => Err(NoOptimum::Invalid(
            "a start must hold 0 or 1 for each bit, and each of 1 to n once for a permutation",
        )),
    }
}

struct Problem<'a> {
    objective: &'a dyn Objective,
    space: &'a Space,
    start: Option<Vec<f64>>,
    groups: &'a [Vec<usize>],
    cost: usize,
}

impl Problem<'_> {
    fn anneal(
        &self,
        prices: impl Prices,
        are_exact: &[bool],
        searcher: &mut Searcher,
    ) -> Result<(), Halt> {
        let mut judge = Whole::new(self.objective);
        let mut random = || {
            let state = self.space.random_state(0.5, &mut searcher.generator);
            Vec::from_iter(state.into_iter().map(|entry| entry as f64))
        };
        let random_value = match self.objective.relations() {
            [] => Some(judge.judge(&random())?.1.max(judge.judge(&random())?.1)),
            _ => None,
        };
        let state = self.start.clone().unwrap_or_else(random);
        let moves = Moves::new(self.space, self.groups, prices.only_swaps());
        let moves = moves.expecting(|edits| prices.work(edits));
        let limits = self.objective.relations().iter().copied().map(Limit::new).collect();
        let chain = Chain::new(prices, judge, moves, state, limits);
        Annealer::new(chain, searcher, are_exact, 4 * self.cost as u64, random_value).run()
    }
}
