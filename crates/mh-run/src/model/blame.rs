//! A model's errors, placed in the config or the data file, with advice in the config's terms.

use std::path::Path;

use mh_formula::ErrorKind as Mistake;
use mh_model::{ErrorKind, Part, Place};

use super::sheet::Sheet;
use super::written::Written;
use crate::config::{Text, Texts};
use crate::error::Error;
use crate::excerpt::Excerpt;
use crate::job::Job;

/// Where each part of a model was written.
pub(crate) struct Blame<'a> {
    pub(super) written: Written<'a>,
    pub(super) sheets: Vec<Sheet>,
    pub(super) job: &'a Job<'a>,
}

/// A key of the config, or its value.
enum Found<'a> {
    One(&'a Text),
    List(&'a Texts),
}

impl Blame<'_> {
    pub(crate) fn of(&self, error: mh_model::Error) -> Error {
        let cause = error.message();
        let advice = match error.kind() {
            ErrorKind::Stopped => return self.job.stopped("before there was a result"),
            ErrorKind::Formula(Mistake::Stopped) => {
                return self.job.stopped("while the formulas were being compiled");
            }
            ErrorKind::NoAnswer => return Error::no_answer(cause),
            ErrorKind::Formula(Mistake::Name) => self.advice_on_name(&error),
            kind => advice(kind).map(str::to_owned),
        };
        let in_cell = |cell| self.sheets.iter().find_map(|sheet| sheet.error(cell, cause));
        let placed =
            error.cell().and_then(in_cell).or_else(|| self.error_at(error.place()?, &error));
        let placed = placed.unwrap_or_else(|| Error::config(cause));
        advice.as_deref().or(error.help()).into_iter().fold(placed, Error::remedy)
    }

    fn error_at(&self, place: &Place, error: &mh_model::Error) -> Option<Error> {
        let (sampler, cause) = (self.written.sampler, error.message());
        if place.part == Part::Method {
            let scale = sampler.scale.as_ref().filter(|_| error.kind() != ErrorKind::WrongMethod);
            return Some(scale.map_or(sampler.method.error(cause), |scale| scale.error(cause)));
        }
        Some(match (self.find(place)?, &place.span) {
            (Found::One(text), Some(span)) => text.error_at(span.clone(), cause),
            (Found::One(text), None) => text.error(cause),
            (Found::List(texts), _) => texts.error(cause),
        })
    }

    fn find(&self, place: &Place) -> Option<Found<'_>> {
        let Written { keys, statements, estimates, sampler, .. } = &self.written;
        let variable = |name: &str| keys.variables.get(name);
        let list = |texts| match (texts, place.item) {
            (Some::<&Texts>(texts), Some(item)) => texts.get(item).map(Found::One),
            (texts, _) => texts.map(Found::List),
        };
        let name_or_text = |table, name| {
            entry(table, name).map(|(key, text)| if place.item.is_some() { text } else { key })
        };
        let text = match &place.part {
            Part::Statement(number) => statements.get(*number).map(|&(_, text)| text),
            Part::Condition(number) => keys.conditions().get(*number),
            Part::Variable(name) => entry(&keys.variables, name).map(|(key, _)| key),
            Part::Size(name) => variable(name)?.size.as_ref(),
            Part::Min(name) => return list(variable(name)?.min.as_ref()),
            Part::Max(name) => return list(variable(name)?.max.as_ref()),
            Part::Start(name) => return list(variable(name)?.start.as_ref()),
            Part::Definition(name) => {
                let (key, texts) = entry(&keys.define, name)?;
                place.item.map_or(Some(key), |item| texts.get(item))
            }
            Part::Estimate(name) => name_or_text(*estimates, name),
            Part::Conditional(name) => name_or_text(&sampler.conditionals, name),
            Part::Column(_) => return keys.data.as_ref().map(Found::List),
            Part::Objective => return list(self.written.objective),
            Part::Integrand => self.written.integrand,
            Part::SampledDensity => self.written.sampled_density,
            Part::Normaliser => self.written.normaliser,
            Part::Method => None,
        };
        text.map(Found::One)
    }

    /// How to reach the column that an unknown name seems to mean.
    fn advice_on_name(&self, error: &mh_model::Error) -> Option<String> {
        let place = error.place()?;
        let Found::One(text) = self.find(place)? else { return None };
        let unknown = text.as_str().get(place.span.clone()?)?;
        self.sheets.iter().find_map(|sheet| sheet.advice_on(unknown))
    }
}

fn entry<'a, T>(table: &'a [(Text, T)], name: &str) -> Option<&'a (Text, T)> {
    table.iter().find(|(key, _)| key.as_str() == name)
}

/// A remedy that names the config's keys, in place of the model's own.
fn advice(kind: ErrorKind) -> Option<&'static str> {
    Some(match kind {
        ErrorKind::NoVariables => "declare them under `[variables]`, as in `x = { min = 0 }`",
        ErrorKind::NothingToReport => {
            "add an `[estimate]`, or drop `report = false` from a variable"
        }
        ErrorKind::NoConditional => "give it one under `[sampler.conditionals]`",
        ErrorKind::UnclearRole => {
            "say which: list the logarithms of the terms under `prior = […]` and \
             `likelihood = […]`, in place of `log_density` or `density`"
        }
        ErrorKind::NoLikelihood => {
            "list the terms under `prior = […]` and `likelihood = […]`; or, for the integral of \
             the whole density, use `kind = \"integrate\"`"
        }
        ErrorKind::TooManyStates => {
            "use 20 bits or fewer, or have it estimated: an integral with `run.rtol = 0.001` or \
             more, and evidence with `sampler.method = \"smc\"`"
        }
        _ => return None,
    })
}

/// An error in a Stan program or in JSON, with its line and carets.
pub(crate) fn in_stan(error: &mh_stan::Error, job: &Job) -> Error {
    if let (mh_stan::ErrorKind::Stopped, Err(stopped)) = (error.kind, job.check()) {
        return stopped;
    }
    let bare = error.remedy.iter().fold(Error::input(&error.message), Error::remedy);
    error.place.iter().fold(bare, |bare, place| {
        bare.in_excerpt(Excerpt::new(
            &place.text,
            place.span.clone(),
            Some(Path::new(&*place.file)),
        ))
    })
}
