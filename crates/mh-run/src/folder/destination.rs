//! The folder that a result is written to. Its files are replaced all together, or not at all.

use std::fmt::Display;
use std::fs;
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};
use std::thread;

use super::lock::Lock;
use super::owned::{NOT_OURS, refusal, replaceable};
use super::{checksum, contents};
use crate::control::{Disk, Files};
use crate::describe::File;
use crate::error::{Error, Result};
use crate::file_names::{REPORT, RESULT};
use crate::result::Report;

/// A folder for a result, in which nothing is replaced or deleted but an unedited earlier result.
///
/// As [`Files`] it is the disk, but refuses an input that writing the result would replace.
#[derive(Clone, Debug)]
pub struct Destination {
    folder: PathBuf,
    earlier: Vec<PathBuf>,
}

impl Destination {
    /// Checks, before a long run and without making the folder, that a result with these
    /// [tables](crate::Config::tables) can be written there.
    ///
    /// # Errors
    /// If the folder can't be written, or someone's file is in the way.
    pub fn new(folder: &Path, tables: &[&str]) -> Result<Self> {
        let nearest = folder.ancestors().find(|path| path.exists()).unwrap_or(Path::new("."));
        if !nearest.is_dir() {
            let error = Error::input(format!("`{}` is not a directory", nearest.display()));
            return Err(error.remedy("give `--out` a directory, which need not exist yet"));
        }
        let mut earlier = Vec::new();
        if nearest == folder {
            let _turn = Lock::wait_for(folder).map_err(|error| failure(folder, error))?;
            let files = replaceable(folder, &[tables, &[REPORT, RESULT]].concat())?;
            earlier.extend(files.iter().flat_map(|file| file.canonicalize()));
        } else {
            tempfile::tempfile_in(nearest).map_err(|error| failure(folder, error))?;
        }
        Ok(Self { folder: folder.to_owned(), earlier })
    }

    /// Checks the same for further tables, without reading the earlier result again.
    ///
    /// # Errors
    /// If someone's file is in the way.
    pub fn with_room_for(self, tables: &[&str]) -> Result<Self> {
        let is_in_the_way =
            |path: &PathBuf| path.symlink_metadata().is_ok() && !self.replaces(path);
        match tables.iter().map(|name| self.folder.join(name)).find(is_in_the_way) {
            Some(path) => Err(refusal(&path, NOT_OURS)),
            None => Ok(self),
        }
    }

    fn replaces(&self, path: &Path) -> bool {
        path.canonicalize().is_ok_and(|real| self.earlier.contains(&real))
    }

    /// Writes every file beside the old ones, and moves them into place only once all are whole.
    /// The report then lists them.
    ///
    /// # Errors
    /// If the disk is full, or someone's file has come to be in the way. The result is then kept in
    /// a folder of its own, which the error names.
    pub fn write(&self, report: &mut Report) -> Result<()> {
        let failed = |error: io::Error| failure(&self.folder, error);
        fs::create_dir_all(&self.folder).map_err(failed)?;
        let staging = tempfile::Builder::new().prefix("mh-result-").tempdir_in(&self.folder);
        let staging = staging.map_err(failed)?;
        if let Err(error) = write_all(staging.path(), report) {
            (report.files, report.checksums) = Default::default();
            return Err(failed(error));
        }
        let _turn = Lock::wait_for(&self.folder).map_err(failed)?;
        let names: Vec<&str> = report.files.iter().map(String::as_str).collect();
        match replaceable(&self.folder, &names) {
            Ok(earlier) => self.replace(&earlier, staging.path(), &names).map_err(failed),
            Err(refusal) => {
                let remedy = format!("the new result is in `{}`", staging.keep().display());
                Err(refusal.into_failure().remedy(remedy))
            }
        }
    }

    fn replace(&self, earlier: &[PathBuf], staging: &Path, names: &[&str]) -> io::Result<()> {
        let is_stale = |old: &&PathBuf| !names.iter().any(|name| old.ends_with(name));
        for stale in earlier.iter().filter(is_stale) {
            fs::remove_file(stale)?;
            // A folder within goes with its last file, and refuses until then.
            let _ = stale.parent().filter(|&inner| inner != self.folder).map(fs::remove_dir);
        }
        names.iter().try_for_each(|name| make_room(&self.folder.join(name)))?;
        names.iter().try_for_each(|name| fs::rename(staging.join(name), self.folder.join(name)))
    }
}

impl Files for Destination {
    fn open(&self, path: &Path) -> Result<Option<Box<dyn Read + Send>>> {
        if self.replaces(path) {
            let error = Error::input("the result would overwrite this input").in_file(path);
            return Err(error.remedy("choose another directory for `--out`"));
        }
        Disk.open(path)
    }
}

fn write_all(folder: &Path, report: &mut Report) -> io::Result<()> {
    let files = contents::files(report);
    let names = files.iter().map(|file| file.name).chain([RESULT]).map(str::to_owned).collect();
    // A thread for each file, so that they all wait for the disk at once.
    let checksums: io::Result<Vec<u32>> = thread::scope(|scope| {
        let mut threads = Vec::new();
        for File { name, write } in &files {
            let work = move || {
                let path = folder.join(name);
                // A network file system may not admit to being full until it is synchronised.
                create(&path, write)?.sync_data()?;
                checksum::of_file(&path)
            };
            threads.push(thread::Builder::new().spawn_scoped(scope, work)?);
        }
        threads.into_iter().map(|thread| thread.join().expect("writers don't panic")).collect()
    });
    drop(files);
    (report.files, report.checksums) = (names, [checksums?, vec![0]].concat());
    let mut result = create(&folder.join(RESULT), |out| report.write_json(out))?;
    report.checksums.pop();
    report.checksums.push(checksum::seal(&mut result)?);
    result.sync_data()
}

fn create(path: &Path, write: impl Fn(&mut dyn Write) -> io::Result<()>) -> io::Result<fs::File> {
    make_room(path)?;
    let mut out = BufWriter::with_capacity(1 << 16, fs::File::create_new(path)?);
    write(&mut out)?;
    Ok(out.into_inner()?)
}

/// Makes the folder that a file is to go in.
fn make_room(file: &Path) -> io::Result<()> {
    file.parent().map_or(Ok(()), fs::create_dir_all)
}

fn failure(folder: &Path, cause: impl Display) -> Error {
    Error::failure(format!("cannot write to `{}`: {cause}", folder.display()))
        .remedy("make room, or choose another directory for `--out`")
}
