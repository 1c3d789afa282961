//! Gives `mh-io` a file and the config's options, and takes back its record and its errors.

use std::io::Read;
use std::path::{Path, PathBuf};

use mh_io::{ErrorKind, Matrix, Options, Place, Record, Source};

use crate::config::Text;
use crate::error::{Error, Result};
use crate::job::Job;
use crate::result;

/// A file that the config names. Ctrl-C and `--time` end a long read with an error.
pub(crate) struct Input<'job> {
    pub(super) job: &'job Job<'job>,
    pub(super) path: PathBuf,
    contents: Contents,
    /// Whether the reader applies `[columns]`.
    renames: bool,
}

enum Contents {
    Bytes(Box<dyn Read + Send>),
    Matrix(Matrix),
}

impl<'job> Input<'job> {
    pub(crate) fn open(job: &'job Job<'job>, name: &Text) -> Result<Self> {
        let paths = job.paths(name);
        paths.iter().find_map(|path| Self::at(job, path).transpose()).unwrap_or_else(|| {
            let tried = paths[paths.len() - 1].display();
            let error = name.error(format!("there is no file `{tried}`"));
            Err(match job.has_config_file() {
                true => error.remedy("check the name; a path is relative to the config file"),
                false => error.remedy("check the name"),
            })
        })
    }

    /// The file at `path`, if there is one.
    pub(crate) fn at(job: &'job Job<'job>, path: &Path) -> Result<Option<Self>> {
        let contents = match job.files.matrix(path)? {
            Some(matrix) => Some(Contents::Matrix(matrix)),
            None => job.files.open(path)?.map(Contents::Bytes),
        };
        Ok(contents.map(|contents| Self { job, path: path.to_owned(), contents, renames: true }))
    }

    /// Leaves `[columns]` to the caller.
    pub(crate) fn without_renaming(self) -> Self {
        Self { renames: false, ..self }
    }

    /// Its name and all its text, if that is no more than `most_bytes`. The result notes it.
    pub(crate) fn text(self, most_bytes: usize) -> Result<(String, String)> {
        let text = read_text(&self.path, self.contents.bytes(&self.path)?, most_bytes)?;
        let file = self.path.to_string_lossy().into_owned();
        let crc32 = format!("{:08x}", crc32fast::hash(text.as_bytes()));
        self.job.note_input(result::Input {
            file: file.clone(),
            crc32,
            ..result::Input::default()
        });
        Ok((file, text))
    }

    /// Runs one of `mh-io`'s readers, and notes what it read for the result.
    pub(crate) fn read<T>(
        self,
        reader: impl FnOnce(Source<'_>) -> mh_io::Result<(T, Record)>,
    ) -> Result<T> {
        let Self { job, path, contents, renames } = self;
        let bytes = contents.bytes(&path)?;
        let renamed = job.columns();
        let options = Options {
            columns: renamed
                .iter()
                .filter(|_| renames)
                .map(|(name, to)| (name.to_string(), to.to_string()))
                .collect(),
            decimal_comma: job.decimal_comma(),
            footer: job.footer(),
            stop: Some(&|| job.check().is_err()),
        };
        let (found, record) = reader(Source::new(path, bytes).with(options)).map_err(|error| {
            match error.kind() {
                ErrorKind::Stopped => job.check().err(),
                ErrorKind::UnknownHeader { name, known } => renamed.get(name).map(|header| {
                    let known = known.iter().map(String::as_str);
                    header.error(error.cause()).suggest(header.as_str(), known)
                }),
                _ => None,
            }
            .unwrap_or_else(|| placed(&error))
        })?;
        note(job, record);
        Ok(found)
    }

    /// The same, unless this is a matrix in memory, which goes to `taker`.
    pub(crate) fn read_or_take<T>(
        self,
        reader: impl FnOnce(Source<'_>) -> mh_io::Result<(T, Record)>,
        taker: impl FnOnce(Matrix) -> mh_io::Result<(T, Record)>,
    ) -> Result<T> {
        let Contents::Matrix(matrix) = self.contents else { return self.read(reader) };
        let (found, record) = taker(matrix).map_err(|error| placed(&error).in_file(&self.path))?;
        note(self.job, Record { name: self.path, ..record });
        Ok(found)
    }
}

impl Contents {
    fn bytes(self, path: &Path) -> Result<Box<dyn Read + Send>> {
        match self {
            Self::Bytes(bytes) => Ok(bytes),
            Self::Matrix(_) => {
                Err(Error::input("a matrix can't stand for this file").in_file(path))
            }
        }
    }
}

fn note(job: &Job, record: Record) {
    record.notes.iter().for_each(|note| job.warn(note.code, &note.message));
    job.note_input(record.into());
}

/// The whole of a config or a result, if it is no more than `most_bytes`.
pub(crate) fn read_text(path: &Path, file: impl Read + Send, most_bytes: usize) -> Result<String> {
    mh_io::read_text(Source::new(path, file), most_bytes).map_err(|error| placed(&error))
}

fn placed(error: &mh_io::Error) -> Error {
    let bare = match error.kind() {
        ErrorKind::OutOfMemory => Error::failure(error.cause()),
        ErrorKind::UnknownLabel { label, known } => {
            Error::input(error.cause()).suggest(label, known.iter().map(String::as_str))
        }
        _ => Error::input(error.cause()),
    };
    let placed = match error.place() {
        Place { file, line: Some(line), column: Some(column) } => bare.in_cell(file, *line, column),
        Place { file, line: Some(line), .. } => bare.on_line(file, *line),
        Place { file, .. } => bare.in_file(file),
    };
    error.help().into_iter().fold(placed, Error::remedy)
}
