//! A Stan program and its data, read from their files and compiled.

use std::path::Path;

use mh_io::Column;
use mh_stan::{Data, ErrorKind, Posterior, Program, Settings};

use crate::config::{Text, Texts};
use crate::error::Result;
use crate::input::Input;
use crate::job::Job;
use crate::model::{self, Needs, in_stan};

const LARGEST_PROGRAM: usize = 16 << 20;

pub(super) fn compile(file: &Text, data: Option<&Texts>, job: &Job) -> Result<Posterior> {
    let program = program(Input::open(job, file)?, job)?;
    let given = data.map(|files| read_data(files, &program, job)).transpose()?;
    let settings = Settings::default().seed(job.plan().seed).stop_when(job.stop_for_compiling());
    program.compile(&given.unwrap_or_default(), settings).map_err(|error| match error.kind {
        ErrorKind::Data if data.is_none() => {
            in_stan(&error, job).remedy("name the data's file with `--data`, or the key `data`")
        }
        _ => in_stan(&error, job),
    })
}

fn program(input: Input<'_>, job: &Job) -> Result<Program> {
    let (name, text) = input.text(LARGEST_PROGRAM)?;
    // Stan looks beside the program, and programs often assume a look beside the including file.
    let mut include = |wanted: &str, from: &str| {
        let places = [from, &name].map(|file| Path::new(file).with_file_name("").join(wanted));
        let found = places.iter().find_map(|path| Input::at(job, path).transpose());
        let input = found.ok_or("there is no such file")?;
        input.and_then(|it| it.text(LARGEST_PROGRAM)).map_err(|error| error.cause().to_owned())
    };
    Program::parse_including(&name, &text, &mut include).map_err(|error| in_stan(&error, job))
}

fn read_data(files: &[Text], program: &Program, job: &Job) -> Result<Data> {
    let mut all = Data::new();
    for file in files {
        let own = match model::json(file, job)? {
            Some(data) => data,
            None => table(file, files.len() == 1, program, job)?,
        };
        let is_in = |data: &Data, name| data.names().any(|it| it == name);
        if let Some(name) = program.data_names().find(|&it| is_in(&all, it) && is_in(&own, it)) {
            let error = file.error(format!("`{name}` is both in this file and in an earlier one"));
            return Err(error.remedy("rename it in one of them"));
        }
        all = all.with(own);
    }
    Ok(all)
}

/// The columns that the program declares.
fn table(file: &Text, is_alone: bool, program: &Program, job: &Job) -> Result<Data> {
    let (sheet, columns) = model::table(file, is_alone, &Needs::named(program.data_names()), job)?;
    let declared: Vec<&str> = program.data_names().collect();
    if columns.is_empty() && !declared.is_empty() {
        let error = file.error("no column of this is named in the program's `data` block");
        return Err(
            error.remedy(format!("name its columns after some of `{}`", declared.join("`, `")))
        );
    }
    let names = sheet.used.iter().map(|&(column, _)| &sheet.names[column]);
    Ok(names.zip(columns).fold(Data::new(), |data, (name, column)| match column {
        Column::Numbers(values) => data.column(name, values),
        Column::Labels { .. } => data.text(name),
    }))
}
