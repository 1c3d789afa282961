//! Carries out a command: from arguments to a config, to a result, to its readers.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use clap::CommandFactory;
use mh_run::result::Answer;
use mh_run::{Config, Control, Destination, Disk, Error, Files, Report, Setting, Sources};

use crate::args::{Args, Command, Flags, path};
use crate::progress::ProgressBar;
use crate::status::Status;
use crate::sweep::{Solver, Sweep};
use crate::terminal::{complain, print};
use crate::{memory, signals};

const MOST_THREADS: usize = 1024;

/// A result, and what is still to be done with it.
struct Finished {
    report: Report,
    destination: Option<Destination>,
    /// What went wrong in one run of a sweep. It is raised once the others have been delivered.
    failure: Option<Error>,
}

pub(crate) fn run(Args { command, flags }: Args) -> Result<Status, Error> {
    let bar = if flags.quiet { None } else { ProgressBar::on_terminal().map(Arc::new) };
    let control = start(&flags, bar.clone())?;
    let finished = match command {
        Command::Run { config, data } => {
            let data =
                data.map(|file| path("data", &unmistakable(file, &config))).transpose()?.flatten();
            solve(read_config(&config)?.with(data), false, &flags, &control)
        }
        Command::Audit { config } => solve(read_config(&config)?, true, &flags, &control),
        Command::Quick(quick) => {
            solve(Sources::default().with(quick.settings()?), false, &flags, &control)
        }
        Command::Merge { runs } => merge(&runs, &flags, &control),
        Command::Schema => {
            return print(|out| writeln!(out, "{:#}", mh_run::schema())).map(|()| Status::Trusted);
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Args::command(), "mh", &mut script);
            return print(|out| out.write_all(&script)).map(|()| Status::Trusted);
        }
    };
    if let Some(bar) = bar {
        bar.clear();
    }
    let status = deliver(finished?, &flags)?;
    Ok(if control.is_interrupted() { Status::Interrupted } else { status })
}

/// Starts the clock and the threads, and listens for Ctrl-C.
fn start(flags: &Flags, bar: Option<Arc<ProgressBar>>) -> Result<Control, Error> {
    let started = Some(Instant::now());
    let threads = flags.threads.map_or(0, NonZeroUsize::get);
    if threads > MOST_THREADS {
        return Err(Error::input(format!(
            "{threads} threads are past the limit of {MOST_THREADS}"
        )));
    }
    let no_threads = |error: &dyn std::error::Error| {
        Error::failure(format!("cannot start its threads: {error}"))
            .remedy("ask for fewer with `--threads`, or give it more memory")
    };
    let interrupt = signals::listen().map_err(|error| no_threads(&error))?;
    memory::watch().map_err(|error| no_threads(&error))?;
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads);
    pool.build_global().map_err(|error| no_threads(&error))?;
    let progress = bar.map(|bar| Arc::new(move |progress| bar.show(progress)) as Arc<_>);
    Ok(Control { interrupt, progress, started })
}

fn read_config(path: &Path) -> Result<Sources, Error> {
    const TABLES: [&str; 6] = ["csv", "tsv", "xlsx", "tsp", "atsp", "mtx"];
    if path.extension().is_some_and(|found| TABLES.iter().any(|table| found == *table)) {
        let remedy = "name it in a config, or give it to a command such as `mh tsp` or `mh chain`";
        return Err(Error::input("this is data, not a config").in_file(path).remedy(remedy));
    }
    if path.extension().is_some_and(|found| found.eq_ignore_ascii_case("stan")) {
        let program = crate::args::path("program", path)?;
        return Ok(Sources::default().with([Setting::new("kind", "sample")]).with(program));
    }
    mh_run::read_config(path, &Disk)
}

/// A path is looked for beside the config first, where a namesake would hide the file that is meant.
fn unmistakable(file: PathBuf, config: &Path) -> PathBuf {
    let namesake = config.with_file_name("").join(&file);
    let is_hidden = namesake != file && namesake.exists() && file.exists();
    std::path::absolute(&file).ok().filter(|_| is_hidden).unwrap_or(file)
}

fn solve(
    sources: Sources,
    is_audit: bool,
    flags: &Flags,
    control: &Control,
) -> Result<Finished, Error> {
    let sources = sources.with(flags.settings()?);
    let solver: Solver = if is_audit { mh_run::audit } else { mh_run::run };
    if let Some(sweep) = &flags.sweep {
        let sweep = Sweep::new(sweep, sources, flags.time.is_some())?;
        let destination = destination(flags, &[mh_run::SWEEP_CSV])?;
        let (report, failure) = sweep.run(solver, files(&destination), control)?;
        return Ok(Finished { report, destination, failure });
    }
    let config = Config::parse(sources)?;
    let tables = if is_audit { Vec::new() } else { config.tables() };
    if flags.stan_csv && !tables.contains(&"draws.csv") {
        return Err(Error::input("this has no draws for `--stan-csv`").remedy("drop the flag"));
    }
    let destination = destination(flags, &tables)?;
    let report = solver(&config, files(&destination), control)?;
    Ok(Finished { report, destination, failure: None })
}

fn merge(runs: &[PathBuf], flags: &Flags, control: &Control) -> Result<Finished, Error> {
    let guard = destination(flags, &[])?;
    let reports = runs.iter().map(|run| mh_run::open(run, files(&guard)));
    let report = mh_run::merge(&reports.collect::<Result<Vec<_>, _>>()?, control)?;
    let destination = guard.map(|it| it.with_room_for(&report.tables())).transpose()?;
    Ok(Finished { destination, report, failure: None })
}

fn destination(flags: &Flags, tables: &[&str]) -> Result<Option<Destination>, Error> {
    let for_stan: &[&str] = if flags.stan_csv { &mh_run::STAN_CSV } else { &[] };
    let tables = &[tables, for_stan].concat();
    flags.out.as_deref().map(|folder| Destination::new(folder, tables)).transpose()
}

fn files(destination: &Option<Destination>) -> &dyn Files {
    destination.as_ref().map_or(&Disk, |destination| destination)
}

/// Writes the files and prints the result. It is printed even if the files can't be written.
fn deliver(finished: Finished, flags: &Flags) -> Result<Status, Error> {
    let Finished { mut report, destination, failure } = finished;
    if let Answer::Sample(sample) = &mut report.answer {
        sample.has_stan_csv = flags.stan_csv;
    }
    let written = destination.map_or(Ok(()), |destination| destination.write(&mut report));
    if flags.json {
        print(|out| report.write_json(out))?;
    } else if flags.quiet && written.is_ok() {
        report.warnings.iter().for_each(|warning| complain(warning));
    } else {
        print(|out| writeln!(out, "{report}"))?;
        if let Some(folder) = flags.out.as_deref().filter(|_| written.is_ok()) {
            let folder = mh_run::printable(&folder.to_string_lossy()).into_owned();
            print(|out| writeln!(out, "Wrote {} in {folder}", report.files.join(", ")))?;
        }
    }
    written?;
    match failure {
        Some(error) => Err(error),
        None if report.trusted() => Ok(Status::Trusted),
        None => Ok(Status::Untrusted),
    }
}
