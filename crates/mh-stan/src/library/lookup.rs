//! From a name to what it calls.

use mh_formula::Statistic;
use mh_lanes::Generator;

use super::function::{Function, Whole};
use super::univariate::Family;
use super::{
    algebra, arrays, categories, covariances, decompositions, elements, exponential, markov,
    multivariate, rarer, reductions, regressions,
};
use crate::error::Result;
use crate::value::Value;

/// A function that Stan provides.
#[derive(Clone, Copy)]
pub(crate) enum Builtin {
    Function(&'static Function),
    Statistic(Family, Statistic),
    Draw(Family),
}

fn functions() -> impl Iterator<Item = &'static Function> {
    let tables = [
        elements::FUNCTIONS,
        reductions::FUNCTIONS,
        arrays::FUNCTIONS,
        algebra::FUNCTIONS,
        decompositions::FUNCTIONS,
        exponential::FUNCTIONS,
        rarer::FUNCTIONS,
        covariances::FUNCTIONS,
        categories::FUNCTIONS,
        regressions::FUNCTIONS,
        multivariate::FUNCTIONS,
        markov::FUNCTIONS,
    ];
    tables.into_iter().flatten()
}

impl Builtin {
    pub(crate) fn named(name: &str) -> Option<Self> {
        if let Some(function) = functions().find(|function| function.name == name) {
            return Some(Self::Function(function));
        }
        let (stem, ending) = name.rsplit_once('_')?;
        let family = Family::named(stem)?;
        let statistic = match ending {
            "rng" => return Some(Self::Draw(family)),
            "lpmf" if family.is_discrete() => Statistic::LogDensity,
            "lpdf" if !family.is_discrete() => Statistic::LogDensity,
            "cdf" => Statistic::Cdf,
            "lcdf" => Statistic::LogCdf,
            "lccdf" => Statistic::LogCcdf,
            _ => return None,
        };
        family.has(statistic).then_some(Self::Statistic(family, statistic))
    }

    /// Every name, for suggestions.
    pub(crate) fn names() -> Vec<String> {
        let endings = ["lpdf", "lpmf", "cdf", "lcdf", "lccdf", "rng"];
        let of_families = Family::names().flat_map(|stem| endings.map(|it| format!("{stem}_{it}")));
        let all = functions().map(|function| function.name.to_owned()).chain(of_families);
        all.filter(|name| Self::named(name).is_some()).collect()
    }

    /// The fewest and the most arguments.
    pub(crate) fn arity(self) -> (usize, usize) {
        match self {
            Self::Function(function) => function.arity,
            Self::Statistic(family, _) => (family.parameters() + 1, family.parameters() + 1),
            Self::Draw(family) => (family.parameters(), family.parameters()),
        }
    }

    pub(crate) fn whole(self) -> Whole {
        match self {
            Self::Function(function) => function.whole,
            Self::Draw(family) if family.is_discrete() => Whole::Always,
            _ => Whole::Never,
        }
    }

    pub(crate) fn call(self, arguments: &[Value], generator: &mut Generator) -> Result<Value> {
        match self {
            Self::Function(function) => function.call(arguments, generator),
            Self::Statistic(family, statistic) => family.of_all(statistic, arguments),
            Self::Draw(family) => family.draws(arguments, generator),
        }
    }
}
