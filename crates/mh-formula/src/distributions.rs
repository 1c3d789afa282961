//! The log densities of the distributions, with their constants. Parameters follow Stan.

use std::f64::consts::PI;

use crate::graph::{Binary, Node, Op, Reduction, Unary, reach};

/// ln √(2π).
pub(crate) const LN_ROOT_TAU: f64 = 0.918_938_533_204_672_8;

pub(crate) struct Family {
    pub(crate) name: &'static str,
    /// Where its values lie.
    pub(crate) support: Domain,
    pub(crate) parameters: &'static [(&'static str, Domain)],
    /// The log density at a value within the support, given that value and then the parameters.
    log_density: for<'g> fn(&[Node<'g>]) -> Node<'g>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Domain {
    Real,
    Positive,
    NotNegative,
    /// Strictly between 0 and 1.
    Fraction,
    Chance,
    Count,
    Bit,
}

/// Something that must not happen to one of a distribution's arguments.
pub(crate) struct Rule<'g> {
    /// 0 for the value, and then the parameters.
    pub(crate) argument: usize,
    /// Positive where the rule is broken, and otherwise zero. A NaN breaks no rule, so it shows.
    pub(crate) broken: Node<'g>,
    /// What the argument must be.
    pub(crate) demand: &'static str,
}

pub(crate) const FAMILIES: [Family; 13] = {
    use Domain::{Bit, Chance, Count, Fraction, NotNegative, Positive, Real};
    const fn family(
        name: &'static str,
        support: Domain,
        parameters: &'static [(&'static str, Domain)],
        log_density: for<'g> fn(&[Node<'g>]) -> Node<'g>,
    ) -> Family {
        Family { name, support, parameters, log_density }
    }
    [
        family("normal", Real, &[("mean", Real), ("sd", Positive)], |x| normal(x[0], x[1], x[2])),
        family("cauchy", Real, &[("location", Real), ("scale", Positive)], |x| {
            cauchy(x[0], x[1], x[2])
        }),
        family(
            "student_t",
            Real,
            &[("nu", Positive), ("location", Real), ("scale", Positive)],
            |x| student_t(x[0], x[1], x[2], x[3]),
        ),
        family("lognormal", Positive, &[("mu", Real), ("sigma", Positive)], |x| {
            normal(x[0].ln(), x[1], x[2]) - x[0].ln()
        }),
        family("exponential", NotNegative, &[("rate", Positive)], |x| x[1].ln() - x[1] * x[0]),
        family("gamma", Positive, &[("shape", Positive), ("rate", Positive)], |x| {
            gamma(x[0], x[1], x[2])
        }),
        family("beta", Fraction, &[("a", Positive), ("b", Positive)], |x| beta(x[0], x[1], x[2])),
        family("uniform", Real, &[("low", Real), ("high", Real)], |x| -(x[2] - x[1]).ln()),
        family("bernoulli", Bit, &[("chance", Chance)], |x| bernoulli(x[0], x[1])),
        family("bernoulli_logit", Bit, &[("log_odds", Real)], |x| bernoulli_logit(x[0], x[1])),
        family("binomial", Count, &[("trials", Count), ("chance", Chance)], |x| {
            binomial(x[0], x[1], x[2])
        }),
        family("poisson", Count, &[("rate", NotNegative)], |x| poisson(x[0], x[1], x[1].ln())),
        family("poisson_log", Count, &[("log_rate", Real)], |x| poisson(x[0], x[1].exp(), x[1])),
    ]
};

impl Family {
    pub(crate) fn named(name: &str) -> Option<&'static Self> {
        FAMILIES.iter().find(|family| family.name == name)
    }

    fn is_discrete(&self) -> bool {
        matches!(self.support, Domain::Count | Domain::Bit)
    }

    /// The name of its element-wise log density.
    pub(crate) fn function(&self) -> String {
        format!("{}_logp{}f", self.name, if self.is_discrete() { 'm' } else { 'd' })
    }

    /// The log density, which is −∞ wherever a rule is broken.
    pub(crate) fn log_density<'g>(&self, arguments: &[Node<'g>]) -> Node<'g> {
        let rules = self.rules(arguments);
        // Rules on scalars go outermost, where a sum over rows checks them just once.
        [false, true].into_iter().fold((self.log_density)(arguments), |inside, is_scalar| {
            let broken =
                rules.iter().map(|rule| rule.broken).filter(|x| x.is_scalar() == is_scalar);
            broken.reduce(|a, b| a + b).map_or(inside, |any| any.select(f64::NEG_INFINITY, inside))
        })
    }

    /// The rules that might be broken, the parameters' first.
    pub(crate) fn rules<'g>(&self, arguments: &[Node<'g>]) -> Vec<Rule<'g>> {
        let parameters = (1..).zip(self.parameters.iter().map(|&(_, domain)| domain));
        let rule = |(argument, domain): (usize, Domain)| domain.rule(argument, arguments[argument]);
        let mut rules: Vec<Rule> = parameters.chain([(0, self.support)]).map(rule).collect();
        let mut add = |argument, broken, demand| rules.push(Rule { argument, broken, demand });
        match (self.name, arguments) {
            ("uniform", &[x, low, high]) => {
                add(2, high.at_most(low), "above `low`");
                add(0, x.less(low), "at least `low`");
                add(0, x.greater(high), "at most `high`");
            }
            ("binomial", &[x, trials, _]) => add(0, x.greater(trials), "at most `trials`"),
            _ => {}
        }
        rules.retain(|rule| {
            !rule.broken.is_constant() || rule.broken.position(|broken| broken != 0.0).is_some()
        });
        rules
    }

    /// The least and greatest values that it can give, if it is continuous and these parameters
    /// are sure to be in range almost everywhere.
    pub(crate) fn extent(&self, parameters: &[Node<'_>]) -> Option<(f64, f64)> {
        let is_valid = |(&x, &(_, domain)): (&Node, _)| domain == Domain::Real || is_positive(x);
        if !parameters.iter().zip(self.parameters).all(is_valid) {
            return None;
        }
        match (self.name, parameters, self.support) {
            ("uniform", &[low, high], _) => {
                is_positive(high - low).then(|| (low.range().low, high.range().high))
            }
            (.., Domain::Real) => Some((f64::NEG_INFINITY, f64::INFINITY)),
            (.., Domain::Positive | Domain::NotNegative) => Some((0.0, f64::INFINITY)),
            (.., Domain::Fraction | Domain::Chance) => Some((0.0, 1.0)),
            (.., Domain::Count | Domain::Bit) => None,
        }
    }
}

/// Whether a node is above zero almost everywhere: never below, and with no flat stretch at zero.
fn is_positive(node: Node<'_>) -> bool {
    let may_be_flat = |node: &Node| match node.op() {
        Op::Select(..) | Op::Binary(Binary::Min | Binary::Max, ..) => true,
        Op::Reduce(reduction, _) => reduction == Reduction::Max,
        _ => node.range().whole,
    };
    let least = node.range().low;
    node.is_constant()
        || least > 0.0
        || (least == 0.0 && !reach(&[node], Node::varying_operands).iter().any(may_be_flat))
}

impl Domain {
    fn rule(self, argument: usize, x: Node<'_>) -> Rule<'_> {
        let negative = || x.less(0.0);
        let fractional = || x.unary(Unary::Floor).less(x);
        let (broken, demand) = match self {
            Self::Real => (x.graph.number(0.0), "a number"),
            Self::Positive => (x.at_most(0.0), "above 0"),
            Self::NotNegative => (negative(), "at least 0"),
            Self::Fraction => (x.at_most(0.0) + (1.0 - x).at_most(0.0), "strictly between 0 and 1"),
            Self::Chance => (negative() + x.greater(1.0), "from 0 to 1"),
            Self::Count => (negative() + fractional(), "a whole number from 0 up"),
            Self::Bit => (negative() + x.greater(1.0) + fractional(), "0 or 1"),
        };
        Rule { argument, broken, demand }
    }
}

fn standardised<'g>(x: Node<'g>, location: Node<'g>, scale: Node<'g>) -> Node<'g> {
    (x - location) * (1.0 / scale)
}

fn lgamma(x: Node<'_>) -> Node<'_> {
    x.unary(Unary::Lgamma)
}

fn normal<'g>(x: Node<'g>, mean: Node<'g>, sd: Node<'g>) -> Node<'g> {
    -(sd.ln() + LN_ROOT_TAU) - 0.5 * standardised(x, mean, sd).square()
}

fn cauchy<'g>(x: Node<'g>, location: Node<'g>, scale: Node<'g>) -> Node<'g> {
    -(scale.ln() + PI.ln()) - standardised(x, location, scale).square().unary(Unary::Ln1p)
}

fn student_t<'g>(x: Node<'g>, nu: Node<'g>, location: Node<'g>, scale: Node<'g>) -> Node<'g> {
    let half = 0.5 * nu;
    let exact = lgamma(half + 0.5) - lgamma(half) - 0.5 * (PI * nu).ln();
    // For many degrees of freedom the two gamma functions cancel, leaving only rounding error.
    let constant = nu.greater(1e4).select(-LN_ROOT_TAU - 0.25 / nu, exact);
    let misfit = standardised(x, location, scale).square() * (1.0 / nu);
    constant - scale.ln() - (half + 0.5) * misfit.unary(Unary::Ln1p)
}

fn gamma<'g>(x: Node<'g>, shape: Node<'g>, rate: Node<'g>) -> Node<'g> {
    shape * rate.ln() - lgamma(shape) + (shape - 1.0) * x.ln() - rate * x
}

fn beta<'g>(x: Node<'g>, a: Node<'g>, b: Node<'g>) -> Node<'g> {
    lgamma(a + b) - lgamma(a) - lgamma(b) + (a - 1.0) * x.ln() + (b - 1.0) * (1.0 - x).ln()
}

fn bernoulli<'g>(x: Node<'g>, chance: Node<'g>) -> Node<'g> {
    let is_inside = || chance.position(|chance| !(0.0 < chance && chance < 1.0)).is_none();
    match chance.op() {
        Op::Unary(Unary::Logistic, log_odds) => bernoulli_logit(x, log_odds),
        // Linear in the bits, so that independent bits are recognised as such.
        _ if chance.is_constant() && is_inside() => {
            x * chance.ln() + (1.0 - x) * (1.0 - chance).ln()
        }
        _ => successes_and_failures(x, 1.0 - x, chance),
    }
}

fn bernoulli_logit<'g>(x: Node<'g>, log_odds: Node<'g>) -> Node<'g> {
    if log_odds.is_scalar() || log_odds.is_constant() || log_odds.grouped().is_some() {
        return successes_and_failures(x, 1.0 - x, log_odds.unary(Unary::Logistic));
    }
    -((1.0 - 2.0 * x) * log_odds).binary(Binary::LogAddExp, 0.0)
}

fn binomial<'g>(x: Node<'g>, trials: Node<'g>, chance: Node<'g>) -> Node<'g> {
    let ways = lgamma(trials + 1.0) - lgamma(x + 1.0) - lgamma(trials - x + 1.0);
    ways + successes_and_failures(x, trials - x, chance)
}

fn successes_and_failures<'g>(
    successes: Node<'g>,
    failures: Node<'g>,
    chance: Node<'g>,
) -> Node<'g> {
    successes.masking(chance.ln()) + failures.masking((1.0 - chance).ln())
}

fn poisson<'g>(x: Node<'g>, rate: Node<'g>, log_rate: Node<'g>) -> Node<'g> {
    x.masking(log_rate) - rate - lgamma(x + 1.0)
}
