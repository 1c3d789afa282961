//! Tours.

use mh_combinatorial::tsp::{self, Costs, Metric, Problem, Rules, Settings, random_points};
use mh_core::Solution;

use super::solved::Solved;
use super::{audit, discrete};
use crate::config::tsp::{Config, Method, Random, RandomCosts, Sampler};
use crate::config::{Located, Text};
use crate::digits;
use crate::error::{Error, Result};
use crate::input::Input;
use crate::input::cities::{self, Cities, Details};
use crate::job::Job;
use crate::result::{Answer, Label, Route, Tour, Warning};

pub(super) fn run(config: &Config, job: &Job) -> Result<Solved> {
    let (problem, cities) = config.problem(job)?;
    let solution = problem.solve_with(config.sampler.settings(), &job.plan_with_time_to_write());
    let Solution { best, history, effort, warnings } =
        solution.map_err(|fault| config.refusal(fault, job))?;
    let tsp::Route { tour: order, length, lower_bound } = best;
    let history = history.into_iter().map(<[f64; 2]>::from).collect();
    let legs = problem.legs(&order).map(|[from, to]| problem.costs().leg(from, to)).collect();
    let tour = order.iter().map(|&city| Label::of(city, &cities.names)).collect();
    let route = Route { cities, order, legs, is_open: problem.rules().open, history };
    let tour = Tour { length, tour, lower_bound, route: Some(route.into()) };
    let warning = forbidden_legs(&tour);
    Ok(Solved::new(Answer::Tour(tour)).effort(effort).warnings(warning).warnings(warnings))
}

fn forbidden_legs(Tour { tour, lower_bound, route, .. }: &Tour) -> Option<Warning> {
    let legs = &route.as_ref()?.legs;
    let mut forbidden = (0..legs.len()).filter(|&leg| legs[leg].is_infinite());
    let first = forbidden.next()?;
    let (from, to) = (&tour[first], &tour[(first + 1) % tour.len()]);
    let others = match forbidden.count() {
        0 => String::new(),
        count => format!(" and {}", digits::counted(count, "other")),
    };
    let outlook = match *lower_bound {
        Some(f64::INFINITY) => "No tour can avoid every forbidden leg: give more legs a cost.",
        _ => "There may be no tour without one: give more legs a cost, or allow more `--time`.",
    };
    let message =
        format!("The best tour found takes the forbidden leg {from} → {to}{others}. {outlook}");
    Some(Warning::fault("forbidden-leg", message))
}

pub(super) fn audit(config: &Config, job: &Job) -> Result<Solved> {
    let (problem, details) = config.problem(job)?;
    let proof = problem
        .audit(config.sampler.settings(), &job.plan())
        .map_err(|fault| config.refusal(fault, job))?;
    // A tour on a forbidden leg has next to no weight, but an infinite length.
    let length = proof
        .expectation(|tour| Some(problem.length(tour)).filter(|l| l.is_finite()).unwrap_or(0.0));
    let name = |tour: &Vec<usize>| audit::listed(tour.iter().map(|&city| details.name(city)));
    audit::solved(job, &proof, name, vec![("length".to_owned(), length)])
}

impl Config {
    fn problem(&self, job: &Job) -> Result<(Problem, Details)> {
        let Cities { costs, fixed, details } = match (&self.cities, &self.random) {
            (Some(file), None) => cities::read(Input::open(job, file)?)?,
            (None, Some(random)) => random.cities().map_err(|fault| random.size.error(fault))?,
            (Some(file), Some(_)) => {
                return Err(file
                    .error("both `cities` and `random` are given")
                    .remedy("remove one"));
            }
            (None, None) => {
                let error = Error::config("there are no `cities`");
                return Err(error.remedy("name a file, or write `random = { size = 20 }`"));
            }
        };
        let find = |name: &Option<Text>| {
            name.as_ref().map(|name| find(name, &details, costs.size())).transpose()
        };
        let rules =
            Rules { open: self.open, start: find(&self.start)?, end: find(&self.end)?, fixed };
        Ok((Problem::new(costs, rules).map_err(|fault| self.refusal(fault, job))?, details))
    }

    /// Points at the key that is at fault.
    fn refusal(&self, fault: tsp::Error, job: &Job) -> Error {
        let at = |span: Option<_>| Error::input(&fault).in_config(span.unwrap_or(0..0), None);
        let Sampler { method, temperature, cooling } = &self.sampler;
        let end = self.end.as_ref().map(Text::span);
        match &fault {
            tsp::Error::EndOfClosedTour => at(end).remedy("add `--open`, or `open = true`"),
            tsp::Error::SameEnds => at(end).remedy("for a round trip, give only the start"),
            tsp::Error::NotASampler => at(Some(method.span()))
                .remedy("audit a sampler, with `--set sampler.method=two-opt` or `swap`"),
            tsp::Error::Setting(mh_core::Error::OutOfRange { name, .. }) => {
                at(if *name == "cooling" { cooling } else { temperature }
                    .as_ref()
                    .map(Located::span))
            }
            tsp::Error::Setting(mh_core::Error::TooManyStates) => {
                at(None).remedy("use 8 cities at most")
            }
            tsp::Error::Setting(other) => discrete::refusal(other.clone().into(), job),
            _ => at(self.cities.as_ref().map(Text::span)),
        }
    }
}

impl Sampler {
    fn settings(&self) -> Settings {
        let method = match *self.method {
            Method::Auto | Method::LargeStep => tsp::Method::LargeStep,
            Method::Swap => tsp::Method::Swap,
            Method::TwoOpt => tsp::Method::TwoOpt,
        };
        let (temperature, cooling) = (self.temperature.as_deref(), self.cooling.as_deref());
        Settings { method, temperature: temperature.copied(), cooling: cooling.copied() }
    }
}

impl Random {
    fn cities(&self) -> std::result::Result<Cities, tsp::Error> {
        let mut details = Details::default();
        let costs = match self.costs {
            RandomCosts::Matrix => Costs::random_table(self.size.size(), self.seed)?,
            RandomCosts::Plane => {
                details.places = random_points(self.size.size(), self.seed)?;
                Costs::points(Metric::Euclidean, &details.places)?
            }
        };
        Ok(Cities { costs, fixed: Vec::new(), details })
    }
}

/// The city with this name, in any letter case if need be, or else this number, such as `3` or `+3`.
fn find(wanted: &Text, details: &Details, size: usize) -> Result<usize> {
    let (name, lower) = (wanted.as_str().trim(), wanted.as_str().trim().to_lowercase());
    let matching = |matches: &dyn Fn(&str) -> bool| -> Vec<usize> {
        (0..details.names.len()).filter(|&city| matches(&details.names[city])).take(2).collect()
    };
    let mut found = matching(&|known| known == name);
    if found.is_empty() {
        found = matching(&|known| known.to_lowercase() == lower);
    }
    match (&found[..], name.parse::<usize>()) {
        (&[city], _) => Ok(city),
        (&[first, second], _) => Err(wanted
            .error(format!("cities {} and {} are both called `{name}`", first + 1, second + 1))
            .remedy("give the number of the one that you mean")),
        (_, Ok(number)) if (1..=size).contains(&number) => Ok(number - 1),
        _ => {
            let error = wanted.error(format!("there is no city `{name}`"));
            Err(if details.names.is_empty() {
                error.remedy(format!("give a number from 1 to {size}"))
            } else {
                error.suggest(name, details.names.iter().map(String::as_str))
            })
        }
    }
}
