//! How chains move.

use mh_continuous::{BoxStep, Gibbs, Normal, Proposal};

use crate::domain::Domain;
use crate::error::{Error, ErrorKind, Part, Result};
use crate::gibbs::with_conditional;

/// How chains move. Whatever is proposed passes the Metropolis–Hastings accept rule.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Method {
    /// Chosen from the model, and tuned. Up to 2^20 discrete states are summed exactly.
    #[default]
    Auto,
    /// Independent populations, tempered from a wide cloud: sequential Monte Carlo.
    Smc,
    /// Reals: Hamiltonian trajectories.
    Hmc,
    /// Reals: a normal step with this standard deviation, or with a tuned one.
    Normal(Option<f64>),
    /// Reals: a uniform step within a box of this half-width, or of a tuned one.
    Box(Option<f64>),
    /// Bounded reals: a fresh point from the whole box.
    Uniform,
    /// A draw from one variable's distribution given the rest. For reals, each variable's name and
    /// that distribution are listed here; see [`Method::gibbs`]. Bits need no list.
    Gibbs(Vec<(String, String)>),
    /// Bits: flip one.
    Flip,
    /// Permutations: swap two positions, drawn independently.
    Swap,
    /// Permutations: a swap drawn evenly among those that keep the conditions true.
    Neighbours,
}

impl Method {
    /// Gibbs sampling from each real variable's conditional distribution. A wrong one costs speed
    /// and not truth.
    ///
    /// ```
    /// use mh_model::{Method, Model, Real};
    ///
    /// let model = Model::builder()
    ///     .variable("x", Real::new())
    ///     .variable("y", Real::new())
    ///     .statement("-(x^2 - 1.2*x*y + y^2) / 1.28")?
    ///     .build()?;
    /// let gibbs = Method::gibbs([("x", "normal(0.6*y, 0.8)"), ("y", "normal(0.6*x, 0.8)")]);
    /// assert_eq!(model.sampler().method(gibbs)?.run()?.effort.acceptance, 1.0);
    /// # Ok::<(), mh_model::Error>(())
    /// ```
    pub fn gibbs<'a>(conditionals: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        Self::Gibbs(conditionals.into_iter().map(|(name, it)| (name.into(), it.into())).collect())
    }

    pub(crate) fn on_reals(&self, domain: &Domain) -> Result<Proposal<'static>> {
        let bad_scale = |failure| Error::invalid(failure).at(Part::Method);
        Ok(match self {
            Self::Auto => Proposal::Auto,
            Self::Smc => return Err(wrong("this needs chains").remedy("choose another method")),
            Self::Hmc => Proposal::Hamiltonian,
            Self::Normal(None) => Normal::tuned().into(),
            Self::Normal(Some(scale)) => Normal::new(*scale).map_err(bad_scale)?.into(),
            Self::Box(None) => BoxStep::tuned().into(),
            Self::Box(Some(scale)) => BoxStep::new(*scale).map_err(bad_scale)?.into(),
            Self::Uniform => Proposal::Uniform,
            Self::Gibbs(_) if domain.variables.iter().any(|it| it.simplex.is_some()) => {
                return Err(wrong("Gibbs sampling can't move a simplex").remedy("use auto or hmc"));
            }
            Self::Gibbs(conditionals) => {
                let add = |sweep, (name, text): &(String, String)| {
                    with_conditional(sweep, name, text, domain)
                };
                conditionals.iter().try_fold(Gibbs::new(), add)?.into()
            }
            Self::Flip | Self::Swap | Self::Neighbours => {
                return Err(wrong("this method is for bits or permutations")
                    .remedy("real variables take auto, smc, hmc, normal, box, uniform or gibbs"));
            }
        })
    }

    pub(crate) fn on_states(&self) -> Result<mh_combinatorial::Method> {
        Ok(match self {
            Self::Auto | Self::Smc => mh_combinatorial::Method::Auto,
            Self::Flip => mh_combinatorial::Method::Flip,
            Self::Swap => mh_combinatorial::Method::Swap,
            Self::Neighbours => mh_combinatorial::Method::Neighbours,
            Self::Gibbs(conditionals) => match conditionals.first() {
                None => mh_combinatorial::Method::Gibbs,
                Some((name, _)) => {
                    let error = Error::invalid("the conditionals of bits follow from the density");
                    return Err(error.at(Part::Conditional(name.clone())).remedy("drop them"));
                }
            },
            Self::Hmc | Self::Normal(_) | Self::Box(_) | Self::Uniform => {
                return Err(wrong("this method is for real variables").remedy(
                    "bits take auto, smc, flip or gibbs, and permutations auto, smc, swap or neighbours",
                ));
            }
        })
    }
}

fn wrong(cause: &str) -> Error {
    Error::new(ErrorKind::WrongMethod, cause).at(Part::Method)
}
