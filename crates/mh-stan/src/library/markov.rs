//! Hidden Markov models, by the forward and backward recursions on logarithms.

use super::algebra::sized;
use super::categories::{category, logs_of};
use super::function::Whole::Always;
use super::function::{Function, of, random};
use super::reductions::{log_softmax, log_sum_exp};
use crate::error::Result;
use crate::syntax::tree::Kind;
use crate::trace::Real;
use crate::value::{Matrix, Value};

pub(super) static FUNCTIONS: &[Function] = &[
    of("hmm_marginal", 3, |x| {
        Ok(Chain::new(x)?.forward.last().map_or(Real::ZERO, |last| log_sum_exp(last)).into())
    }),
    of("hmm_hidden_state_prob", 3, |x| Ok(Chain::new(x)?.smoothed().into())),
    random("hmm_latent_rng", 3, |x, rng| {
        let (chain, mut states) = (Chain::new(x)?, Vec::<Real>::new());
        for logs in chain.forward.iter().rev() {
            let logs = match states.last() {
                Some(next) => plus(logs, (0..logs.len()).map(|i| next.among(chain.moves.row(i)))),
                None => logs.clone(),
            };
            states.push(category(&log_softmax(&logs), rng)?);
        }
        Ok(Value::list(Kind::Int, states.into_iter().rev()))
    })
    .whole(Always),
];

struct Chain<'a> {
    /// The log density of each observation, in a column, under each state.
    emissions: Matrix<'a>,
    /// The log chance of each move.
    moves: Matrix<'static>,
    /// For each time, the log density of the observations so far, together with each state.
    forward: Vec<Vec<Real>>,
}

fn plus(a: &[Real], b: impl Iterator<Item = Real>) -> Vec<Real> {
    a.iter().zip(b).map(|(&a, b)| a + b).collect()
}

impl<'a> Chain<'a> {
    /// Given the emissions, the transition matrix and the first state's chances.
    fn new(x: &'a [Value]) -> Result<Self> {
        let (emissions, chances) = (x[0].matrix()?, x[1].square()?);
        chances.expect_rows(&emissions, chances.rows)?;
        let states = chances.rows;
        let mut expected = logs_of(sized(&x[2], states)?)?;
        let rows = chances.items.chunks(states).map(logs_of).collect::<Result<Vec<_>>>()?;
        let (moves, mut forward) = (Matrix::of(states, states, rows.concat()), Vec::new());
        for time in 0..emissions.columns {
            let now = plus(&expected, emissions.column(time));
            expected = (0..states).map(|to| log_sum_exp(&plus(&now, moves.column(to)))).collect();
            forward.push(now);
        }
        Ok(Self { emissions, moves, forward })
    }

    /// Each state's chance at each time, given all the observations.
    fn smoothed(&self) -> Matrix<'static> {
        let states = self.moves.rows;
        let (mut later, mut columns) = (vec![Real::ZERO; states], Vec::new());
        for (time, now) in self.forward.iter().enumerate().rev() {
            columns.push(log_softmax(&plus(now, later.iter().copied())));
            let ahead = plus(&later, self.emissions.column(time));
            later =
                (0..states).map(|from| log_sum_exp(&plus(&ahead, self.moves.row(from)))).collect();
        }
        columns.reverse();
        Matrix::from_fn(states, columns.len(), |state, time| columns[time][state].exp())
    }
}
