//! The spectral gap.

use nalgebra::{DMatrix, DVector};

use super::modulus::{Modulus, Reading};
use super::{dense, krylov};
use crate::arithmetic::ROUNDING;
use crate::balance::balance;
use crate::build::chances;
use crate::chain::Chain;
use crate::classes::Class;
use crate::error::Error;
use crate::moves::Moves;
use crate::sizes::MAX_DENSE_STATES;

/// Up to this many states in a class, all its eigenvalues are found.
const ALL_EIGENVALUES: usize = 300;
/// Up to this many states, squaring is cheap enough to sharpen every small gap.
const ALWAYS_SQUARED: usize = 1500;
/// A gap above this has digits enough without squaring.
const VISIBLE_GAP: f64 = 1e-4;
/// A gap below this is mostly rounding.
const LEAST_GAP: f64 = 1e-13;

impl Chain<f64> {
    /// 1 − |λ₂|, where λ₂ is the eigenvalue of second largest modulus. It is 0 if the chain is
    /// periodic or has several closed classes, and 1 for a single state.
    ///
    /// In continuous time it is −Re λ₂, for the generator's eigenvalue of second largest real part,
    /// and infinite for a single state.
    ///
    /// Unless the chain is reversible, rounding can move an eigenvalue a long way. If it could
    /// change the gap's sixth digit, the answer is [`Error::IllConditioned`].
    pub fn spectral_gap(&self) -> Result<f64, Error> {
        if !self.has_one_limit() {
            return Ok(0.0);
        }
        if self.has_hub && self.states() <= ALWAYS_SQUARED {
            return self.without_hub()?.spectral_gap();
        }
        let restarts = self.restarts();
        let restarting: f64 = restarts.iter().sum();
        if restarting == 0.0 || self.is_reversible()? {
            return self.gap_of_powers();
        }
        let rest = self.without_restarts(&restarts).gap_of_powers()?;
        Ok(match self.is_continuous {
            true => restarting + rest,
            false => (restarting + (1.0 - restarting) * rest).min(1.0),
        })
    }

    /// For each state, the weight with which every state leads to it.
    ///
    /// Taking these out of every row changes no eigenvalue but the first (Brauer). What is left is
    /// often reversible, or falls into small classes, and so has eigenvalues that can be found.
    fn restarts(&self) -> Vec<f64> {
        let mut columns = vec![(0, f64::INFINITY); self.moves.states()];
        for (to, &weight) in (0..self.states()).flat_map(|from| self.moves.row(from)) {
            columns[to] = (columns[to].0 + 1, weight.min(columns[to].1));
        }
        let full = self.states() - usize::from(self.is_continuous);
        columns.into_iter().map(|(count, least)| if count == full { least } else { 0.0 }).collect()
    }

    fn without_restarts(&self, restarts: &[f64]) -> Self {
        let rest = Moves::from_rows(self.moves.states(), |from| {
            self.moves.row(from).map(move |(to, &weight)| {
                let rest = if from < self.states() { weight - restarts[to] } else { weight };
                // Weights that were equal may have been rounded apart.
                (to, if rest > ROUNDING * weight { rest } else { 0.0 })
            })
        });
        self.with_moves(if self.is_continuous { rest } else { chances(rest) })
    }

    /// Squaring doubles a small gap and never subtracts, so a gap of 1e-20 keeps its digits. It
    /// also breaks up the near-cycles on which the QR algorithm stalls.
    fn gap_of_powers(&self) -> Result<f64, Error> {
        if !self.has_one_limit() {
            return Ok(0.0);
        }
        let as_chain =
            |table: &_| Self::unchecked(Moves::from_table(table), false, self.limits.clone());
        // `power` spans the time `span`, if it has had to be written out.
        let (mut power, mut span, mut modulus) = if self.is_continuous {
            let (table, span) = self.short_step(1.0)?;
            let modulus = self.second_modulus(&as_chain(&table), Reading::Logarithmic);
            (Some(table), span, modulus)
        } else {
            (None, 1.0, self.second_modulus(self, Reading::Direct))
        };
        let gap = |modulus: f64, span: f64| match self.is_continuous {
            true => -modulus.ln() / span,
            false => -(modulus.ln() / span).exp_m1(),
        };
        if let Ok(Modulus { value, is_sound: true }) = modulus
            && self.states() > ALWAYS_SQUARED
            && !self.is_continuous
            && value < 1.0 - LEAST_GAP
        {
            return Ok(1.0 - value);
        }
        let first_span = span;
        loop {
            let squarings = match modulus {
                Ok(Modulus { value, is_sound }) if value < 1.0 - VISIBLE_GAP => {
                    return if is_sound {
                        Ok(gap(value, span))
                    } else {
                        Err(Error::IllConditioned)
                    };
                }
                _ if self.states() > MAX_DENSE_STATES => {
                    return modulus.and(Err(Error::NotConverged));
                }
                // A rough estimate must not be trusted far, or the eigenvalue could vanish.
                Ok(_) if self.states() > ALL_EIGENVALUES => 6,
                Ok(Modulus { value, .. }) => {
                    (100.0 * VISIBLE_GAP / (1.0 - value).max(1e-12)).log2() as i32
                }
                Err(Error::NotConverged) if span < 1e12 * first_span => 1,
                Err(error) => return Err(error),
            };
            let power = match &mut power {
                Some(power) => power,
                None => power.insert(self.table()?),
            };
            for _ in 0..squarings {
                *power = power.then(power, &self.limits)?;
            }
            span *= 2.0_f64.powi(squarings);
            if span.is_infinite() {
                return Ok(0.0);
            }
            modulus = self.second_modulus(&as_chain(power), Reading::Logarithmic);
        }
    }

    /// |λ₂| of `power`, which is this chain's matrix over some span of time.
    ///
    /// That is block triangular by class. Taking the blocks apart keeps repeated eigenvalues sharp.
    fn second_modulus(&self, power: &Self, reading: Reading) -> Result<Modulus, Error> {
        if power.has_hub {
            let constant = DVector::from_element(self.states(), 1.0).normalize();
            return krylov::arnoldi(power, Some(&constant), reading);
        }
        let mut largest = Modulus::sound(0.0);
        for class in self.classes() {
            let modulus = match *class.states {
                [_] if class.closed => continue,
                [state] => {
                    Modulus::sound(power.moves.weight(state, state).map_or(0.0, |stay| *stay))
                }
                _ => self.modulus_within(class, power, reading)?,
            };
            if modulus.value > largest.value {
                largest = modulus;
            }
        }
        Ok(largest)
    }

    /// The largest modulus in a class's block of `power`, but for a closed class's eigenvalue of 1.
    ///
    /// The block is first scaled by the roots of the stationary chances. That makes it symmetric if
    /// it is reversible, and otherwise takes out most of any drift.
    fn modulus_within(
        &self,
        class: Class,
        power: &Self,
        reading: Reading,
    ) -> Result<Modulus, Error> {
        let size = class.states.len();
        let roots = match class.closed {
            true => Some(self.stationary()?[0].chances.map(f64::sqrt)),
            false => None,
        };
        let is_reversible = match self.is_irreducible() {
            true => self.is_reversible()?,
            false => {
                let alone = self.with_moves(self.moves.within(class.states));
                let whole = alone.closed_regions().next().expect("a class is irreducible");
                balance(&whole, &self.limits)?.is_some()
            }
        };
        let block = power.moves.within(class.states);
        let scales = roots.as_ref().filter(|roots| roots.min() > f64::MIN_POSITIVE.sqrt());
        let mut weights = Vec::with_capacity(block.count());
        for from in 0..size {
            weights.extend(block.row(from).map(|(to, &chance)| match scales {
                _ if is_reversible => {
                    block.weight(to, from).map_or(0.0, |back| chance.sqrt() * back.sqrt())
                }
                Some(scales) => chance * (scales[from] / scales[to]),
                None => chance,
            }));
        }
        let scaled = Self::unchecked(Moves { weights, ..block }, false, self.limits.clone());
        let skipped = usize::from(class.closed);
        match (size <= ALL_EIGENVALUES, is_reversible) {
            (true, true) => Ok(symmetric_modulus(&scaled.matrix()?, skipped)),
            (true, false) => dense::modulus(scaled.matrix()?, skipped, reading, &self.limits),
            (false, true) => krylov::lanczos(&scaled, roots.as_ref()).map(Modulus::sound),
            (false, false) => {
                let constant = || DVector::from_element(size, 1.0).normalize();
                let top = class.closed.then(|| scales.cloned().unwrap_or_else(constant));
                krylov::arnoldi(&scaled, top.as_ref(), reading)
            }
        }
    }
}

fn symmetric_modulus(matrix: &DMatrix<f64>, skipped: usize) -> Modulus {
    let mut moduli: Vec<_> =
        matrix.symmetric_eigenvalues().iter().map(|value| value.abs()).collect();
    moduli.sort_by(|a, b| b.total_cmp(a));
    Modulus::sound(moduli[skipped])
}
