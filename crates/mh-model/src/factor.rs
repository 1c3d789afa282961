//! The factors whose product is a density.

pub use mh_formula::Role;
use mh_formula::{Distribution, Expression, Prior, Scope, Term};

use crate::declaration::Kind;
use crate::error::{Part, Result};
use crate::source::Source;
use crate::variable::Variable;

/// One factor of a model's density: what a statement gives.
///
/// Variables are numbered from 0, in the order of [`Model::variables`](crate::Model::variables).
#[derive(Clone, Debug)]
pub struct Factor {
    pub(crate) source: Source,
    /// The logarithm of its absolute value.
    pub(crate) log: Expression,
    pub(crate) is_role_stated: bool,
    role: Role,
    distribution: Option<Distribution>,
    subject: Vec<usize>,
    variables: Vec<usize>,
    form: Form,
}

/// The ways in which a formula gives a factor.
#[derive(Clone, Copy)]
pub(crate) enum Written {
    /// As its logarithm, with its role if that is stated.
    Log(Option<Role>),
    /// As itself, which is refused where it is negative.
    Positive,
    /// As itself, of either sign.
    Signed,
}

/// What is known of a factor from the way in which it was written.
#[derive(Clone, Debug)]
enum Form {
    Log { normalised: Option<Prior> },
    Positive { function: Expression },
    Signed { function: Expression, sign: Expression },
}

impl Factor {
    pub(crate) fn new(written: Written, source: Source, scope: &Scope) -> Result<Self> {
        let unclassified = |source, log, form| Self { form, ..Self::of_log(source, log, scope) };
        Ok(match written {
            Written::Log(stated) => {
                let Term { log, prior, .. } = source.ask(scope, Scope::term)?;
                let factors = scope.factors(&log);
                let only = if let [only] = &factors[..] { Some(only) } else { None };
                Self {
                    is_role_stated: stated.is_some(),
                    role: stated.unwrap_or_else(|| scope.role(&log)),
                    distribution: only.map(|only| only.distribution),
                    subject: only.map_or(Vec::new(), |only| scope.variables_in(&only.subject)),
                    ..unclassified(source, log, Form::Log { normalised: prior })
                }
            }
            Written::Positive => {
                let function = source.ask(scope, Scope::function)?;
                unclassified(source, scope.log(&function), Form::Positive { function })
            }
            Written::Signed => {
                let function = source.ask(scope, Scope::function)?;
                Self::signed(source, function, scope)
            }
        })
    }

    /// What turns a density of a simplex into one of its coordinates, if `variable` is one.
    pub(crate) fn jacobian(variable: &Variable, scope: &Scope) -> Option<Result<Self>> {
        let log = variable.simplex.as_ref()?.log_jacobian.clone();
        let source = Source::parse(variable.part(), &format!("sum(ln({}))", variable.name));
        Some(source.map(|source| Self {
            role: Role::Prior,
            is_role_stated: true,
            ..Self::of_log(source, log, scope)
        }))
    }

    /// One of which nothing is known but its logarithm.
    pub(crate) fn of_log(source: Source, log: Expression, scope: &Scope) -> Self {
        Self {
            source,
            is_role_stated: false,
            role: Role::Unclear,
            distribution: None,
            subject: Vec::new(),
            variables: scope.variables_in(&log),
            log,
            form: Form::Log { normalised: None },
        }
    }

    fn signed(source: Source, function: Expression, scope: &Scope) -> Self {
        let (log, sign) = scope.signed_log(&function);
        Self { form: Form::Signed { function, sign }, ..Self::of_log(source, log, scope) }
    }

    /// Factors that add up to this one, if it is a sum of peaks or events.
    pub(crate) fn pieces(&self, scope: &Scope) -> Vec<Self> {
        let source = || self.source.clone();
        match &self.form {
            Form::Log { .. } => {
                let pieces = scope.log_pieces(&self.log).into_iter();
                pieces.map(|log| Self::of_log(source(), log, scope)).collect()
            }
            // Its terms may be negative, and only one factor may have a sign.
            Form::Positive { .. } => Vec::new(),
            Form::Signed { function, .. } => {
                let pieces = scope.pieces(function).into_iter();
                pieces.map(|piece| Self::signed(source(), piece, scope)).collect()
            }
        }
    }

    /// Its value, if that was written and not its logarithm.
    pub(crate) fn function(&self) -> Option<&Expression> {
        match &self.form {
            Form::Log { .. } => None,
            Form::Positive { function } | Form::Signed { function, .. } => Some(function),
        }
    }

    /// Narrows a variable's ranges to where this is positive, if it is that variable's prior.
    pub(crate) fn confine(&self, variables: &mut [Variable]) {
        let Form::Log { normalised: Some(Prior { variable, support: (low, high) }) } = self.form
        else {
            return;
        };
        let Variable { kind, ranges, start, .. } = &mut variables[variable];
        // What can't be is left for the sampler to explain.
        let can_be = ranges.iter().all(|&(min, max)| min < high && low < max)
            && start.iter().flatten().all(|value| (low..=high).contains(value));
        if *kind == Kind::Real && can_be {
            ranges.iter_mut().for_each(|range| *range = (range.0.max(low), range.1.min(high)));
        }
    }

    /// Whether the caller wrote it, as nobody wrote a simplex's Jacobian.
    pub(crate) fn is_statement(&self) -> bool {
        matches!(self.source.place.part, Part::Statement(_))
    }

    /// Its formula.
    pub fn text(&self) -> &str {
        self.source.formula.text()
    }

    /// Whether it is prior or likelihood, as was stated or else as its form shows.
    pub fn role(&self) -> Role {
        self.role
    }

    /// The name of its distribution, if it uses just one, by `~` or by a `_logpdf` or its kin.
    pub fn distribution(&self) -> Option<&'static str> {
        self.distribution.map(|distribution| distribution.name())
    }

    /// The variables in the subject of that distribution: what stands before `~`, or first in the
    /// call. There are none if the subject is data.
    pub fn subject(&self) -> &[usize] {
        &self.subject
    }

    /// All the variables that it reads.
    pub fn variables(&self) -> &[usize] {
        &self.variables
    }

    /// The variable over whose whole range it integrates to 1, whatever the others are.
    pub(crate) fn density_of(&self, variables: &[Variable]) -> Option<usize> {
        let Form::Log { normalised: Some(Prior { variable, support: (low, high) }) } = self.form
        else {
            return None;
        };
        let Variable { kind, ranges, .. } = &variables[variable];
        let is_uncut = ranges.iter().all(|&(min, max)| min <= low && high <= max);
        (*kind == Kind::Real && is_uncut).then_some(variable)
    }

    /// Its value, if that was written and must not be negative.
    pub(crate) fn positive(&self) -> Option<&Expression> {
        if let Form::Positive { function } = &self.form { Some(function) } else { None }
    }

    /// Its sign, 1 or −1, if it may be negative.
    pub(crate) fn sign(&self) -> Option<Expression> {
        if let Form::Signed { sign, .. } = &self.form { Some(sign.clone()) } else { None }
    }
}
