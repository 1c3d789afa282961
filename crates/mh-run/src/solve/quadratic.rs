//! Max-cut and QUBO.

use mh_combinatorial::quadratic::{Assignment, Quadratic};
use mh_core::Solution;
use mh_io::{Graph, Meaning};

use super::solved::Solved;
use super::{audit, discrete};
use crate::config::quadratic::Config;
use crate::error::{Error, Result};
use crate::input::Input;
use crate::job::Job;
use crate::result::{self, Answer};

pub(super) fn run(config: &Config, meaning: Meaning, job: &Job) -> Result<Solved> {
    let cooling = config.sampler.plain_annealing()?;
    let instance = Instance::read(config, meaning, job)?;
    let solution = match cooling {
        Some(cooling) => instance
            .problem
            .anneal(cooling, &job.plan())
            .map_err(|failure| discrete::refusal(failure, job))?,
        None => instance.problem.optimise(&job.plan()),
    };
    Ok(instance.solved(solution))
}

pub(super) fn audit(config: &Config, meaning: Meaning, job: &Job) -> Result<Solved> {
    let cooling = config.sampler.plain_annealing()?.unwrap_or_default();
    let instance = Instance::read(config, meaning, job)?;
    let problem = &instance.problem;
    let proof =
        problem.audit(cooling, &job.plan()).map_err(|failure| discrete::refusal(failure, job))?;
    let expectations = vec![("value".to_owned(), proof.expectation(|bits| problem.value(bits)))];
    audit::solved(job, &proof, |bits| audit::listed(instance.values(bits)), expectations)
}

struct Instance {
    problem: Quadratic,
    meaning: Meaning,
    spins: bool,
    terms: usize,
    /// Empty if the variables are numbered from 1.
    names: Vec<String>,
}

impl Instance {
    fn read(config: &Config, meaning: Meaning, job: &Job) -> Result<Self> {
        let missing =
            || Error::config("there is no `file`").remedy("name a table of `from, to, weight`");
        let file = config.file.as_ref().ok_or_else(missing)?;
        let spins = config.spins.as_ref().filter(|spins| ***spins);
        if let Some(key) = spins.filter(|_| meaning == Meaning::Edges) {
            let error = key.error("a cut has sides, not spins");
            return Err(error.remedy("drop it, or set `kind = \"qubo\"`"));
        }
        let Graph { size, terms, names, spins: are_spins } = Input::open(job, file)?.read_or_take(
            |source| Graph::read(source, meaning),
            |matrix| Graph::from_matrix(matrix, meaning),
        )?;
        let spins = spins.is_some() || are_spins;
        let build = match meaning {
            Meaning::Edges => Quadratic::max_cut,
            _ if spins => Quadratic::ising,
            _ => Quadratic::qubo,
        };
        let problem = build(size, &terms).map_err(|failure| file.error(failure))?;
        Ok(Self { problem, meaning, spins, terms: terms.len(), names })
    }

    /// The variables' values, in the problem's own terms.
    fn values(&self, bits: &[bool]) -> Vec<i8> {
        let clear = if self.spins { -1 } else { 0 };
        bits.iter().map(|&bit| if bit { 1 } else { clear }).collect()
    }

    fn solved(self, solution: Solution<Assignment>) -> Solved {
        let Solution { best: Assignment { value, bits, optimal }, history, effort, .. } = solution;
        let best = result::Quadratic {
            value,
            assignment: self.values(&bits),
            variables: self.names,
            optimal,
            terms: Some(self.terms),
            history: history.into_iter().map(<[f64; 2]>::from).collect(),
        };
        let answer = if self.meaning == Meaning::Edges { Answer::Cut } else { Answer::Qubo };
        Solved::new(answer(best)).effort(effort)
    }
}
