//! A product of factors, compiled into what the samplers evaluate.

use std::sync::{Arc, OnceLock};

use mh_core::{Batch, Evaluate, Hints, Lanes, Outputs, Support, Target, TargetError, Tempering};
use mh_formula::{Expression, Program};

use crate::domain::Domain;
use crate::error::{Error, ErrorKind, Result};
use crate::factor::{Factor, Role};
use crate::variable::Variable;

/// The absolute value of a product of factors. It is zero wherever a condition fails.
#[derive(Clone)]
pub(crate) struct Density {
    pub(crate) domain: Arc<Domain>,
    pub(crate) factors: Arc<[Factor]>,
    /// The tests of its conditions: as a rule, the domain's.
    pub(crate) tests: Arc<[Expression]>,
    whole: Arc<Compiled>,
    /// Its two outputs are the logarithm and the sign, if the product can be negative.
    signed: Option<Arc<Program>>,
    /// The prior and the likelihood apart. Few runs temper, so these wait until one does.
    split: Arc<OnceLock<Result<[Compiled; 2]>>>,
}

/// A sum of logarithms.
struct Compiled {
    sum: Expression,
    value: Program,
    /// Its outputs are the value and then the gradient.
    with_gradient: Option<Program>,
}

impl Density {
    pub(crate) fn new(domain: &Arc<Domain>, factors: Vec<Factor>) -> Result<Self> {
        Self::within(domain, factors, domain.tests())
    }

    /// The same with other conditions.
    pub(crate) fn within(
        domain: &Arc<Domain>,
        factors: Vec<Factor>,
        tests: Vec<Expression>,
    ) -> Result<Self> {
        let whole = Compiled::new(domain, factors.iter(), &tests)?;
        let sign = factors.iter().find_map(Factor::sign);
        let signed = sign.map(|sign| domain.compile(&[whole.sum.clone(), sign])).transpose()?;
        Ok(Self {
            domain: Arc::clone(domain),
            factors: factors.into(),
            tests: tests.into(),
            whole: Arc::new(whole),
            signed: signed.map(Arc::new),
            split: Arc::default(),
        })
    }

    /// Another density on the same variables, which was worked out from this one.
    pub(crate) fn with_log(&self, log: Expression, tests: Vec<Expression>) -> Result<Self> {
        Self::within(&self.domain, vec![self.factor_of(log)], tests)
    }

    /// A factor that was worked out from its own, or from its conditions. It has one or the other.
    pub(crate) fn factor_of(&self, log: Expression) -> Factor {
        let conditions = self.domain.conditions.iter().map(|condition| &condition.source);
        let mut sources = self.factors.iter().map(|factor| &factor.source).chain(conditions);
        let source = sources.next().expect("nothing is worked out from a flat density").clone();
        Factor::of_log(source, log, &self.domain.scope())
    }

    pub(crate) fn logs(&self) -> Vec<Expression> {
        self.factors.iter().map(|factor| factor.log.clone()).collect()
    }

    /// The sign of the product, which is 1 unless a factor has one.
    pub(crate) fn sign(&self) -> Expression {
        let sign = self.factors.iter().find_map(Factor::sign);
        sign.unwrap_or_else(|| self.domain.scope().number(1.0))
    }

    pub(crate) fn log_at(&self, point: &[f64]) -> f64 {
        self.whole.value.at(point)[0]
    }

    /// Whether its formula shows that it is zero everywhere, as no number of points could.
    pub(crate) fn is_zero(&self) -> bool {
        self.domain.scope().values(&self.whole.sum).is_some_and(|log| log[0] == f64::NEG_INFINITY)
    }

    pub(crate) fn having(&self, role: Role) -> impl Iterator<Item = &Factor> {
        self.factors.iter().filter(move |factor| factor.role() == role)
    }

    /// Fails unless each factor's role is clear and there is a likelihood, as `goal` needs.
    pub(crate) fn check_roles(&self, goal: &str) -> Result<()> {
        if let Some(factor) = self.having(Role::Unclear).next() {
            let cause =
                format!("this could be prior or likelihood, and the {goal} depends on which");
            return Err(Error::new(ErrorKind::UnclearRole, cause).at(&factor.source).remedy(
                "say which: give the logarithm of each term as `prior` or as `likelihood`",
            ));
        }
        if self.having(Role::Likelihood).next().is_none() {
            let cause = format!("no term is a likelihood, as `data ~ …` is, so there is no {goal}");
            return Err(Error::new(ErrorKind::NoLikelihood, cause)
                .remedy("give the terms as `prior` and `likelihood`"));
        }
        Ok(())
    }

    /// Whether each factor is known to be prior or likelihood, and there are both.
    fn has_prior(&self) -> bool {
        let has = |role| self.having(role).next().is_some();
        has(Role::Prior) && has(Role::Likelihood) && !has(Role::Unclear)
    }

    /// Writes the prior and the likelihood, and `rows` for their tempered product.
    fn temper(&self, points: Batch<'_>, rows: &mut [Lanes], at: Tempering<'_>) -> Result<()> {
        let split = self.split.get_or_init(|| {
            let part = |role, tests| Compiled::new(&self.domain, self.having(role), tests);
            Ok([part(Role::Prior, &self.tests)?, part(Role::Likelihood, &[])?])
        });
        let [prior, likelihood] = split.as_ref().map_err(Clone::clone)?;
        let mut of_likelihood = vec![Lanes::ZERO; rows.len()];
        prior.evaluate(points, rows);
        likelihood.evaluate(points, &mut of_likelihood);
        *at.log_prior = rows[0];
        // The likelihood needn't be defined where the prior is zero.
        *at.log_likelihood = Lanes::from_fn(|lane| match rows[0][lane] {
            f64::NEG_INFINITY => f64::NEG_INFINITY,
            _ => of_likelihood[0][lane],
        });
        rows[0] = at.log_density();
        for (row, slope) in rows.iter_mut().zip(of_likelihood).skip(1) {
            *row += *at.beta * slope;
        }
        Ok(())
    }
}

impl Compiled {
    fn new<'a>(
        domain: &Domain,
        factors: impl Iterator<Item = &'a Factor>,
        tests: &[Expression],
    ) -> Result<Self> {
        let scope = domain.scope();
        let logs: Vec<Expression> = factors.map(|factor| factor.log.clone()).collect();
        let sum = scope.total(&logs, tests);
        let value = scope.compile(std::slice::from_ref(&sum))?;
        // A gradient too large to compile only leaves the samplers to manage without.
        let with_gradient =
            domain.is_real().then(|| scope.compile_with_gradient(&sum).ok()).flatten();
        Ok(Self { sum, value, with_gradient })
    }

    #[inline]
    fn evaluate(&self, points: Batch<'_>, rows: &mut [Lanes]) {
        let with_gradient = self.with_gradient.as_ref().filter(|_| rows.len() > 1);
        with_gradient.unwrap_or(&self.value).evaluate(points.rows(), rows);
    }
}

impl Target for Density {
    fn dimension(&self) -> usize {
        self.whole.value.inputs()
    }

    fn support(&self) -> Vec<Support> {
        self.domain.variables.iter().map(Variable::support).collect()
    }

    fn evaluator<'a>(&self) -> Box<dyn Evaluate + 'a> {
        Box::new(self.clone())
    }

    fn hints(&self) -> Hints {
        Hints {
            cost: Some(self.signed.as_deref().unwrap_or(&self.whole.value).cost()),
            has_gradient: self.whole.with_gradient.is_some(),
            is_vectorised: true,
        }
    }
}

impl Evaluate for Density {
    fn evaluate(&mut self, points: Batch<'_>, mut out: Outputs<'_>) -> Result<(), TargetError> {
        if let (Some(signed), Some(sign)) = (&self.signed, out.sign.take()) {
            let mut both = [Lanes::ZERO; 2];
            signed.evaluate(points.rows(), &mut both);
            *sign = both[1];
            if !out.wants_gradient() {
                out.unsplit(|rows| rows[0] = both[0]);
                return Ok(());
            }
        }
        match out.tempering.take_if(|_| self.has_prior()) {
            Some(at) => self.temper(points, out.rows, at).map_err(TargetError::new)?,
            None => out.unsplit(|rows| self.whole.evaluate(points, rows)),
        }
        Ok(())
    }
}
