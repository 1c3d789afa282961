//! Every formula in a config that states a model.

use mh_model::{Builder, Method};

use crate::config::model::Config;
use crate::config::sample::{self, SamplerKeys};
use crate::config::{Text, Texts};
use crate::error::Result;

/// The builder's method for a kind of statement, such as [`Builder::prior`].
pub(crate) type Add = fn(Builder, &str) -> Result<Builder, mh_model::Error>;

/// The keys that the kinds share, and those of one kind's own.
pub(crate) struct Written<'a> {
    pub(crate) keys: &'a Config,
    pub(crate) sampler: &'a SamplerKeys,
    pub(crate) statements: Vec<(Add, &'a Text)>,
    pub(crate) estimates: &'a [(Text, Text)],
    pub(crate) objective: Option<&'a Texts>,
    pub(crate) integrand: Option<&'a Text>,
    pub(crate) sampled_density: Option<&'a Text>,
    pub(crate) normaliser: Option<&'a Text>,
}

impl<'a> Written<'a> {
    pub(crate) fn new(keys: &'a Config, sampler: &'a SamplerKeys) -> Self {
        let (statements, estimates, integrand, sampled_density, normaliser) = Default::default();
        let objective = None;
        Self {
            keys,
            sampler,
            statements,
            estimates,
            objective,
            integrand,
            sampled_density,
            normaliser,
        }
    }

    /// Adds each of `texts` as the same kind of statement.
    pub(crate) fn with(mut self, add: Add, texts: Option<&'a [Text]>) -> Self {
        self.statements.extend(texts.unwrap_or_default().iter().map(|text| (add, text)));
        self
    }

    pub(super) fn texts(&self) -> impl Iterator<Item = &'a Text> {
        let variables = self.keys.variables.iter().map(|(_, keys)| keys);
        let sizes = variables.clone().flat_map(|keys| &keys.size);
        let lists = variables.flat_map(|keys| [&keys.min, &keys.max, &keys.start]).flatten();
        let lists =
            lists.chain(self.keys.define.iter().map(|(_, texts)| texts)).chain(self.objective);
        let named = self.estimates.iter().chain(self.sampler.conditionals.iter());
        (lists.flat_map(|texts| texts.iter()).chain(sizes).chain(self.keys.conditions()))
            .chain(self.statements.iter().map(|&(_, text)| text))
            .chain(named.map(|(_, text)| text))
            .chain([self.integrand, self.sampled_density, self.normaliser].into_iter().flatten())
    }
}

/// The method that `[sampler]` names. An option that it would ignore is refused.
pub(crate) fn method(keys: &SamplerKeys) -> Result<Method> {
    let scale = keys.scale.as_deref().copied();
    let conditionals = keys.conditionals.iter().map(|(name, text)| (name.as_str(), text.as_str()));
    let method = match *keys.method {
        sample::Method::Auto => Method::Auto,
        sample::Method::Smc => Method::Smc,
        sample::Method::Box => Method::Box(scale),
        sample::Method::Normal => Method::Normal(scale),
        sample::Method::Uniform => Method::Uniform,
        sample::Method::Gibbs => Method::gibbs(conditionals),
        sample::Method::Hmc => Method::Hmc,
        sample::Method::Flip => Method::Flip,
        sample::Method::Swap => Method::Swap,
        sample::Method::Neighbours => Method::Neighbours,
    };
    match (&keys.scale, keys.conditionals.first()) {
        (Some(scale), _) if !matches!(method, Method::Box(_) | Method::Normal(_)) => Err(scale
            .error("this method has no `scale`")
            .remedy("drop it, or for real variables set `method` to \"normal\" or \"box\"")),
        (_, Some((name, _))) if !matches!(method, Method::Gibbs(_)) => Err(name
            .error("only Gibbs sampling uses conditionals")
            .remedy("set `method = \"gibbs\"`, or drop them")),
        _ => Ok(method),
    }
}
