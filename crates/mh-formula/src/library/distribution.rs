//! Distributions: what their arguments must be, and what follows when they aren't.

use std::fmt;

use mh_lanes::{Generator, Lanes};

use super::family::{Domain, Family};
use super::table::TABLE;
use crate::ir::{Binary, Factor, Ir, Mark, Node, Statistic};

/// A row of the table that gives each distribution its support, log density, CDF and draw.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Distribution(pub(crate) usize);

/// Something that must not happen to one of a distribution's arguments.
pub(crate) struct Rule<'a> {
    /// 0 for the value, and then the parameters.
    pub(crate) argument: usize,
    /// Positive where the rule is broken, and otherwise zero. A NaN breaks no rule, so it shows.
    pub(crate) broken: Node<'a>,
    /// What the argument must be.
    pub(crate) demand: String,
}

impl Distribution {
    /// Every distribution.
    pub fn all() -> impl Iterator<Item = Self> {
        (0..TABLE.len()).map(Self)
    }

    /// The one that formulas call `name`.
    pub fn named(name: &str) -> Option<Self> {
        Self::all().find(|known| known.name() == name)
    }

    /// What formulas call it.
    pub fn name(self) -> &'static str {
        self.family().name
    }

    /// How many parameters it takes.
    pub fn parameters(self) -> usize {
        self.family().parameters.len()
    }

    /// Whether its values are whole numbers.
    pub fn is_discrete(self) -> bool {
        matches!(self.support(), Domain::Count | Domain::Bit)
    }

    /// Whether the table gives this function of it.
    pub fn has(self, statistic: Statistic) -> bool {
        self.statistics().any(|(own, _)| own == statistic)
    }

    /// The least and the greatest that one of its parameters, counted from 0, can come near.
    pub fn range(self, parameter: usize) -> (f64, f64) {
        match self.signature()[parameter].1.own() {
            Domain::Positive | Domain::NotNegative | Domain::Count => (0.0, f64::INFINITY),
            Domain::Fraction | Domain::Chance | Domain::Bit => (0.0, 1.0),
            _ => (f64::NEG_INFINITY, f64::INFINITY),
        }
    }

    /// If one of its parameters, counted from 0, can't have this value: that parameter's name, and
    /// what it must be.
    pub fn objection(self, parameter: usize, value: f64) -> Option<(&'static str, &'static str)> {
        let (name, domain) = self.signature()[parameter];
        (!domain.holds(value)).then(|| (name, domain.demand()))
    }

    /// A draw for each lane. It means nothing where a parameter is out of range.
    ///
    /// The cuts of `ordered_logistic` follow its location, as many as there are.
    ///
    /// # Panics
    ///
    /// If it is given too few parameters.
    pub fn draw(self, parameters: &[Lanes], generator: &mut Generator) -> Lanes {
        (self.family().draw)(parameters, generator)
    }

    fn family(self) -> &'static Family {
        &TABLE[self.0]
    }

    pub(crate) fn support(self) -> Domain {
        self.family().support
    }

    /// The name and the domain of each parameter.
    pub(crate) fn signature(self) -> &'static [(&'static str, Domain)] {
        self.family().parameters
    }

    pub(crate) fn has_cuts(self) -> bool {
        self.signature().iter().any(|&(_, domain)| domain == Domain::Cuts)
    }

    /// The endings of its functions' names, each with Stan's spelling of it.
    pub(crate) fn statistics(self) -> impl Iterator<Item = (Statistic, [&'static str; 2])> {
        let density = if self.is_discrete() { ["logpmf", "lpmf"] } else { ["logpdf", "lpdf"] };
        let tails = [
            (Statistic::Cdf, ["cdf", "cdf"]),
            (Statistic::LogCdf, ["logcdf", "lcdf"]),
            (Statistic::LogCcdf, ["logccdf", "lccdf"]),
        ];
        let tails = tails.into_iter().filter(move |_| self.family().tails.is_some());
        [(Statistic::LogDensity, density)].into_iter().chain(tails)
    }

    /// The names of its functions, the log density's first.
    pub(crate) fn functions(self) -> impl Iterator<Item = String> {
        self.statistics().map(move |(_, [ending, _])| format!("{}_{ending}", self.name()))
    }

    /// One of its [`statistics`](Self::statistics), element by element, at a value and then the
    /// parameters. Wherever a rule is broken, the density or the chance is zero.
    pub(crate) fn factor<'a>(
        self,
        statistic: Statistic,
        is_statement: bool,
        arguments: &[Node<'a>],
    ) -> Node<'a> {
        let rules = self.rules(statistic, arguments);
        let tail = |side: usize| self.guarded(self.tails(arguments)[side], &rules, 0.0);
        let value = match statistic {
            Statistic::LogDensity => {
                self.guarded((self.family().log_density)(arguments), &rules, f64::NEG_INFINITY)
            }
            Statistic::Cdf => tail(0),
            Statistic::LogCdf => tail(0).ln(),
            Statistic::LogCcdf => tail(1).ln(),
        };
        value.factor(Factor { row: self.0, name: self.name(), statistic, is_statement }, arguments)
    }

    /// A random draw for each element of the parameters. It is NaN wherever a rule is broken.
    pub(crate) fn random<'a>(self, ir: &'a Ir, parameters: &[Node<'a>]) -> Node<'a> {
        let rules = self.rules(Statistic::Cdf, &[&parameters[..1], parameters].concat());
        self.guarded(ir.draw(self.0, parameters), &rules, f64::NAN)
    }

    /// The rules on a statistic's arguments, the parameters' first. A tail takes any value.
    pub(crate) fn rules<'a>(self, statistic: Statistic, arguments: &[Node<'a>]) -> Vec<Rule<'a>> {
        let mut rules = Vec::new();
        let mut add = |argument, broken: Node<'a>, demand: String| {
            if argument > 0 || statistic == Statistic::LogDensity {
                rules.push(Rule { argument, broken: broken.marked(Mark::Rule), demand });
            }
        };
        let parameters = || (1..).zip(self.signature());
        let domains = parameters().map(|(argument, &(_, domain))| (argument, domain));
        for (argument, domain) in domains.chain([(0, self.support())]) {
            if let Some(broken) = domain.breach(arguments[argument]) {
                add(argument, broken, domain.demand().to_owned());
            }
        }
        let (value, mut floor) = (arguments[0], None);
        for (argument, &(name, domain)) in parameters() {
            let limit = arguments[argument];
            if let Domain::Floor(_) = domain {
                floor = Some((limit, name));
                add(0, value.less(limit), format!("at least `{name}`"));
            } else if let Domain::Ceiling(_) = domain {
                if let Some((floor, name)) = floor {
                    add(argument, limit.guard(Binary::AtMost, floor), format!("above `{name}`"));
                }
                add(0, limit.less(value), format!("at most `{name}`"));
            }
        }
        rules
    }

    fn tails<'a>(self, arguments: &[Node<'a>]) -> [Node<'a>; 2] {
        let tails = self.family().tails.expect("callers choose among its statistics");
        if self.support() == Domain::Real {
            return tails(arguments);
        }
        // Below the support the formulas, or their slopes, may be undefined.
        let (mut within, value) = (arguments.to_vec(), arguments[0]);
        let comparison = if self.is_discrete() { Binary::Less } else { Binary::AtMost };
        let is_below = value.guard(comparison, 0.0).marked(Mark::Rule);
        within[0] = is_below.select(1.0, if self.is_discrete() { value.floor() } else { value });
        let [below, above] = tails(&within);
        [is_below.select(0.0, below), is_below.select(1.0, above)]
    }

    /// `value`, or `otherwise` wherever a rule is broken.
    fn guarded<'a>(self, value: Node<'a>, rules: &[Rule<'a>], otherwise: f64) -> Node<'a> {
        // Every row shares the cuts, so one that is out of place spoils them all.
        let is_on_cuts = |rule: &Rule| self.has_cuts() && rule.argument == self.parameters();
        let breach =
            |rule: &Rule<'a>| if is_on_cuts(rule) { rule.broken.sum() } else { rule.broken };
        // Rules on scalars go outermost, where a sum over rows checks them just once.
        [false, true].into_iter().fold(value, |inside, is_scalar| {
            let broken = rules.iter().map(breach).filter(|x| (x.len() == 1) == is_scalar);
            value.ir.add_up(broken).select(otherwise, inside)
        })
    }
}

impl fmt::Debug for Distribution {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.name())
    }
}
