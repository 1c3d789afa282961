//! A model, and how one is put together.

use std::collections::HashSet;
use std::fmt;
use std::sync::Arc;

use mh_core::{Observe, Target};
use mh_formula::{Formula, Scope, is_name};

use crate::data::Column;
use crate::declaration::Declaration;
use crate::domain::{Condition, Domain};
use crate::error::{Error, Part, Result};
use crate::factor::{Factor, Role, Written};
use crate::quantities::Quantities;
use crate::source::{Source, Values};
use crate::target::Density;
use crate::variable::{self, Variable};

/// Variables, and a density on them that is a product of [`Factor`]s. It is compiled and checked.
///
/// The [crate's front page](crate) has an example. A clone is cheap, and threads may share one.
#[derive(Clone)]
pub struct Model {
    pub(crate) density: Density,
    pub(crate) quantities: Quantities,
}

/// The parts of a [`Model`], which may be given in any order.
///
/// A method that takes a formula fails at once if that isn't well formed. Names are looked up by
/// [`build`](Self::build).
#[derive(Clone, Default)]
#[must_use]
pub struct Builder {
    columns: Vec<(String, Column)>,
    variables: Vec<(String, Declaration)>,
    definitions: Vec<(String, Vec<Formula>)>,
    statements: Vec<(Written, Source)>,
    conditions: Vec<Source>,
    estimates: Vec<(String, Source)>,
    should_stop: Option<Arc<dyn Fn() -> bool + Send + Sync>>,
}

impl Model {
    /// Begins a model.
    pub fn builder() -> Builder {
        Builder::default()
    }

    /// The unknowns, in the order of their coordinates.
    pub fn variables(&self) -> &[Variable] {
        &self.density.domain.variables
    }

    /// The factors of the density, in the order given, and then each simplex's Jacobian.
    pub fn factors(&self) -> &[Factor] {
        &self.density.factors
    }

    /// The density, with the variables' bounds, for any sampler that takes a [`Target`].
    pub fn target(&self) -> impl Target + Clone + use<> {
        self.density.clone()
    }

    /// What is reported at each of the [`target`](Self::target)'s points.
    pub fn quantities(&self) -> impl Observe + Clone + use<> {
        self.quantities.clone()
    }
}

impl Builder {
    /// Adds a vector of data. A run of columns, as in `dot(b, x1..x40)`, follows the order given.
    pub fn column(mut self, name: &str, column: impl Into<Column>) -> Self {
        self.columns.push((name.to_owned(), column.into()));
        self
    }

    /// Adds an unknown: a [`Real`](crate::Real) or a [`Discrete`](crate::Discrete).
    pub fn variable(mut self, name: &str, declaration: impl Into<Declaration>) -> Self {
        self.variables.push((name.to_owned(), declaration.into()));
        self
    }

    /// Names a number, a formula or a list, for other formulas to use.
    pub fn define(mut self, name: &str, value: impl Into<Values>) -> Result<Self> {
        let items = value.into().parse(&Part::Definition(name.to_owned()))?;
        self.definitions.push((name.to_owned(), items.into_iter().map(|it| it.formula).collect()));
        Ok(self)
    }

    /// Adds to the log density, as `y ~ normal(mu, sigma)` or `-x^2 / 2` does. Whether that is
    /// prior or likelihood is [read from its form](Role).
    pub fn statement(self, formula: &str) -> Result<Self> {
        self.factor(Written::Log(None), formula)
    }

    /// A [`statement`](Self::statement) that is part of the prior, whatever its form.
    pub fn prior(self, formula: &str) -> Result<Self> {
        self.factor(Written::Log(Some(Role::Prior)), formula)
    }

    /// A [`statement`](Self::statement) that is part of the likelihood, whatever its form.
    pub fn likelihood(self, formula: &str) -> Result<Self> {
        self.factor(Written::Log(Some(Role::Likelihood)), formula)
    }

    /// Multiplies the density by a function that is never negative, such as `x * exp(-x)`.
    pub fn density(self, formula: &str) -> Result<Self> {
        self.factor(Written::Positive, formula)
    }

    /// Keeps only the points where every element of `formula` is true.
    pub fn condition(mut self, formula: &str) -> Result<Self> {
        self.conditions.push(Source::parse(Part::Condition(self.conditions.len()), formula)?);
        Ok(self)
    }

    /// Adds a formula whose mean is wanted. Estimates are reported after the variables.
    pub fn estimate(mut self, name: &str, formula: &str) -> Result<Self> {
        let source = Source::parse(Part::Estimate(name.to_owned()), formula)?;
        self.estimates.push((name.to_owned(), source));
        Ok(self)
    }

    /// Gives up compiling, now or later, once `should_stop` returns true. Compiling may pass over
    /// all the data.
    pub fn stop_when(self, should_stop: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        Self { should_stop: Some(Arc::new(should_stop)), ..self }
    }

    /// Checks and compiles the model. With no statement, its density is flat.
    pub fn build(self) -> Result<Model> {
        self.check_names()?;
        let mut scope = Scope::new();
        // Every sampler keeps to a target's support, so programs needn't check it again.
        scope.trust_bounds();
        for (name, _) in &self.variables {
            scope.reserve(name);
        }
        let mut defined = Vec::new();
        for (name, formulas) in self.definitions {
            match <[Formula; 1]>::try_from(formulas) {
                Ok([only]) => scope.define(&name, only),
                Err(list) => scope.define_list(&name, list),
            }
            defined.push(Source::parse(Part::Definition(name.clone()), &name)?);
        }
        for (name, column) in self.columns {
            let is_a_size = self.variables.iter().any(|(_, it)| it.is_sized_by(&name));
            scope.add_column(&name, column.checked(&name, is_a_size)?);
        }
        if let Some(should_stop) = self.should_stop {
            scope.stop_when(move || should_stop());
        }
        let mut variables = variable::declare(&self.variables, &mut scope)?;
        // Even a definition that nothing uses must be sound.
        defined.iter().try_for_each(|name| name.ask(&scope, Scope::check))?;
        let condition =
            |source: Source| Ok(Condition { test: source.ask(&scope, Scope::expression)?, source });
        let conditions = self.conditions.into_iter().map(condition).collect::<Result<_>>()?;
        let factor = |(written, source)| Factor::new(written, source, &scope);
        let jacobians = variables.iter().filter_map(|variable| Factor::jacobian(variable, &scope));
        let factors: Vec<Factor> =
            self.statements.into_iter().map(factor).chain(jacobians).collect::<Result<_>>()?;
        factors.iter().for_each(|factor| factor.confine(&mut variables));
        let effects = factors.iter().filter_map(|factor| scope.effect(&factor.log, &[]));
        let piled = Vec::from_iter(effects.filter(|it| scope.is_piled(it)).map(|it| it.variable));
        let domain = Arc::new(Domain::new(scope, variables, conditions));
        let density = Density::new(&domain, factors)?;
        Ok(Model { density, quantities: Quantities::reported(&domain, &self.estimates, &piled)? })
    }

    fn factor(mut self, written: Written, formula: &str) -> Result<Self> {
        let source = Source::parse(Part::Statement(self.statements.len()), formula)?;
        self.statements.push((written, source));
        Ok(self)
    }

    fn check_names(&self) -> Result<()> {
        let variables = self.variables.iter().map(|(name, _)| (name, Part::Variable(name.clone())));
        let definitions =
            self.definitions.iter().map(|(name, _)| (name, Part::Definition(name.clone())));
        for (name, part) in variables.chain(definitions) {
            if !is_name(name) {
                let error = Error::invalid(format!("a formula can't use `{name}` as a name"));
                return Err(error.at(part).remedy(
                    "use letters, digits and `_`, starting with a letter, and avoid `and`, `or` \
                     and `not`",
                ));
            }
        }
        let variables = distinct(self.variables.iter().map(|(name, _)| name), Part::Variable)?;
        distinct(self.definitions.iter().map(|(name, _)| name), Part::Definition)?;
        distinct(self.estimates.iter().map(|(name, _)| name), Part::Estimate)?;
        let columns = self.columns.iter().filter(|(_, column)| column.is_read());
        distinct(columns.map(|(name, _)| name), Part::Column)?;
        for (name, items) in &self.definitions {
            let error = |cause| Error::invalid(cause).at(Part::Definition(name.clone()));
            if variables.contains(name) {
                let cause = format!("`{name}` is both a variable and a definition");
                return Err(error(cause).remedy("rename one of them"));
            }
            if items.is_empty() {
                return Err(error(format!("`{name}` is an empty list")));
            }
        }
        Ok(())
    }
}

/// The set of `names`, unless one is repeated.
fn distinct<'a>(
    names: impl Iterator<Item = &'a String>,
    part: fn(String) -> Part,
) -> Result<HashSet<&'a String>> {
    let mut seen = HashSet::new();
    for name in names {
        if !seen.insert(name) {
            let error = Error::invalid(format!("`{name}` is given twice")).at(part(name.clone()));
            return Err(error.remedy("rename one of them"));
        }
    }
    Ok(seen)
}

impl fmt::Debug for Model {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let variables: Vec<&str> = self.variables().iter().map(Variable::name).collect();
        let factors: Vec<&str> = self.factors().iter().map(Factor::text).collect();
        out.debug_struct("Model").field("variables", &variables).field("factors", &factors).finish()
    }
}

impl fmt::Debug for Builder {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Builder").field("variables", &self.variables).finish_non_exhaustive()
    }
}
