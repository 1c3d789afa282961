//! A config's keys and columns, turned into calls on a model's builder.

use mh_formula::Formula;
use mh_model::{Builder, Declaration, Discrete, Model, Real, Values};

use super::blame::Blame;
use super::data;
use super::sheet::Needs;
use super::written::Written;
use crate::config::Text;
use crate::config::model::{Keys, Type};
use crate::error::{Error, Result};
use crate::job::Job;

/// Reads the data and builds the model. With it comes the means to place its later errors.
pub(crate) fn build<'a>(written: Written<'a>, job: &'a Job) -> Result<(Model, Blame<'a>)> {
    let mut builder = Model::builder();
    for (name, keys) in written.keys.variables.iter() {
        builder = builder.variable(name.as_str(), declaration(name, keys)?);
    }
    let mut blame = Blame { written, sheets: Vec::new(), job };
    builder = with_formulas(builder, &blame.written).map_err(|error| blame.of(error))?;
    if let Some(files) = &blame.written.keys.data {
        // Only the columns that are named get read.
        let texts = blame.written.texts().filter(|text| text.number().is_none());
        let parse = |text: &Text| {
            Formula::parse("", text.as_str()).map_err(|mistake| {
                let error = text.error_at(mistake.span, mistake.message);
                mistake.help.into_iter().fold(error, Error::remedy)
            })
        };
        let formulas: Vec<Formula> = texts.map(parse).collect::<Result<_>>()?;
        let needs = Needs::of(&formulas, blame.written.keys);
        let columns;
        (blame.sheets, columns) = data::read(files, &needs, job)?;
        for (name, column) in columns {
            builder = builder.column(&name, column);
        }
    }
    builder = builder.stop_when(job.stop_for_compiling());
    Ok((builder.build().map_err(|error| blame.of(error))?, blame))
}

fn with_formulas(mut builder: Builder, written: &Written) -> Result<Builder, mh_model::Error> {
    for (name, texts) in written.keys.define.iter() {
        builder = builder.define(name.as_str(), values(texts))?;
    }
    for text in written.keys.conditions() {
        builder = builder.condition(text.as_str())?;
    }
    for (add, text) in &written.statements {
        builder = add(builder, text.as_str())?;
    }
    for (name, text) in written.estimates {
        builder = builder.estimate(name.as_str(), text.as_str())?;
    }
    Ok(builder)
}

fn declaration(name: &Text, keys: &Keys) -> Result<Declaration> {
    let size = keys.size.as_ref().map(|size| Values::from(size.as_str()));
    let [min, max, start] = [&keys.min, &keys.max, &keys.start].map(|it| it.as_deref().map(values));
    let discrete = match keys.kind {
        Type::Simplex if keys.ordered => {
            return Err(name
                .error("a simplex can't be `ordered`")
                .remedy("state the order as a `condition`"));
        }
        Type::Real | Type::Simplex => {
            let real = if keys.ordered { Real::new().ordered() } else { Real::new() };
            let real = if keys.kind == Type::Simplex { real.simplex() } else { real };
            let real = size.into_iter().fold(real, Real::size);
            let real = min.into_iter().fold(real, Real::min);
            let real = max.into_iter().fold(real, Real::max);
            return Ok(start.into_iter().fold(real, Real::start).report(keys.report).into());
        }
        _ if min.is_some() || max.is_some() || keys.ordered => {
            let error = name.error("only a real variable takes `min`, `max` or `ordered`");
            return Err(error.remedy("state the limit as a `condition`"));
        }
        Type::Bit => Discrete::bit(),
        Type::Permutation => Discrete::permutation(),
    };
    let discrete = size.into_iter().fold(discrete, Discrete::size);
    Ok(start.into_iter().fold(discrete, Discrete::start).report(keys.report).into())
}

fn values(texts: &[Text]) -> Values {
    texts.iter().map(|text| text.as_str()).collect::<Vec<_>>().into()
}
