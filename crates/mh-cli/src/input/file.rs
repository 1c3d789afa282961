//! A user's file as lines of text, whatever its encoding and line ends.

use std::fmt;
use std::fs::File;
use std::io::{self, Cursor, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::workbook;
use crate::error::{Error, Result};
use crate::job::Job;

/// Bytes read at a time. The first block also decides the encoding and a table's layout.
const BLOCK: usize = 1 << 20;
const LONGEST_LINE: usize = 32 << 20;

/// An open file, read a block at a time so that memory does not grow with its size.
///
/// A workbook reads as tab-separated text. Ctrl-C and `--time` end a long read with an error.
pub(crate) struct Input<'job> {
    job: &'job Job,
    path: PathBuf,
    source: Box<dyn Read + Send>,
    is_workbook: bool,
    checksum: crc32fast::Hasher,
    /// Decoded text, of which `start` bytes have been handed out.
    text: String,
    start: usize,
    /// The first bytes of a character that the last block cut in two.
    partial: Vec<u8>,
    is_exhausted: bool,
    line: u64,
}

impl<'job> Input<'job> {
    pub(crate) fn open(job: &'job Job, path: &Path) -> Result<Self> {
        Self::new(job, path, File::open(path).map_err(|error| unreadable(path, &error))?)
    }

    /// Reads from `source`, calling it `path` in messages.
    pub(crate) fn new(
        job: &'job Job,
        path: &Path,
        mut source: impl Read + Send + 'static,
    ) -> Result<Self> {
        let mut head = Vec::new();
        let read = source.by_ref().take(BLOCK as u64).read_to_end(&mut head);
        read.map_err(|error| unreadable(path, &error))?;
        let is_workbook = head.starts_with(b"PK\x03\x04");
        let source: Box<dyn Read + Send> = if is_workbook {
            source.read_to_end(&mut head).map_err(|error| unreadable(path, &error))?;
            Box::new(Cursor::new(workbook::to_text(job, path, head)?))
        } else {
            Box::new(decoded(head, source))
        };
        let mut input = Self {
            job,
            path: path.to_owned(),
            source,
            is_workbook,
            checksum: crc32fast::Hasher::new(),
            text: String::new(),
            start: 0,
            partial: Vec::new(),
            is_exhausted: false,
            line: 0,
        };
        input.read_block()?;
        if input.text.contains('\0') {
            let error = input.file_error("this is neither text nor an xlsx workbook");
            return Err(error.remedy("save it as CSV or xlsx"));
        }
        Ok(input)
    }

    /// Text that is still unread, for telling formats apart: at first a megabyte, or all there is.
    pub(crate) fn head(&self) -> &str {
        &self.text[self.start..]
    }

    /// The next line, without its line end.
    pub(crate) fn next_line(&mut self) -> Result<Option<&str>> {
        Ok(self.advance()?.map(|line| &self.text[line]))
    }

    fn advance(&mut self) -> Result<Option<Range<usize>>> {
        let mut searched = 0;
        loop {
            let unread = self.head().as_bytes();
            let found = memchr::memchr2(b'\n', b'\r', &unread[searched..]).map(|at| searched + at);
            // A carriage return at the end of a block may have its line feed in the next.
            let (length, ending) = match found {
                Some(at) if at + 1 < unread.len() || self.is_exhausted => {
                    (at, if unread[at..].starts_with(b"\r\n") { 2 } else { 1 })
                }
                None if self.is_exhausted && unread.is_empty() => return Ok(None),
                None if self.is_exhausted => (unread.len(), 0),
                _ => {
                    searched = found.unwrap_or(unread.len());
                    self.read_more()?;
                    continue;
                }
            };
            let line = self.start..self.start + length;
            self.start = line.end + ending;
            self.line += 1;
            return Ok(Some(line));
        }
    }

    /// About a megabyte of whole lines, line ends included, after the number of the first.
    /// This is for readers that parse many lines at once.
    pub(crate) fn next_block(&mut self) -> Result<Option<(u64, &str)>> {
        if self.head().len() < BLOCK / 2 && !self.is_exhausted {
            self.read_more()?;
        }
        let Some(first) = self.advance()? else { return Ok(None) };
        let first_line = self.line;
        let unread = self.head().as_bytes();
        let length = memchr::memrchr(b'\n', unread).map_or(0, |at| at + 1);
        self.line += memchr::memchr_iter(b'\n', &unread[..length]).count() as u64;
        self.start += length;
        Ok(Some((first_line, &self.text[first.start..self.start])))
    }

    /// All the text that is still unread, if it is no more than `most_bytes`.
    pub(crate) fn into_text(mut self, most_bytes: usize) -> Result<String> {
        while !self.is_exhausted && self.head().len() <= most_bytes {
            self.job.check()?;
            self.read_block()?;
        }
        if self.head().len() > most_bytes {
            let limit = most_bytes >> 20;
            return Err(self.file_error(format!("this file is past the limit of {limit} MB")));
        }
        self.text.drain(..self.start);
        Ok(self.text)
    }

    fn read_more(&mut self) -> Result<()> {
        if self.head().len() > LONGEST_LINE {
            let cause = format!("this line is past the limit of {} MB", LONGEST_LINE >> 20);
            return Err(Error::input(cause).on_line(&self.path, self.line + 1));
        }
        // A file of one block is always read whole, however little time there is.
        if self.text.len() >= BLOCK - 4 {
            self.job.check()?;
        }
        self.read_block()
    }

    fn read_block(&mut self) -> Result<()> {
        let mut bytes = std::mem::take(&mut self.partial);
        let kept = bytes.len();
        let read = self.source.by_ref().take(BLOCK as u64).read_to_end(&mut bytes);
        self.is_exhausted = read.map_err(|error| unreadable(&self.path, &error))? < BLOCK;
        self.checksum.update(&bytes[kept..]);
        self.job.note_input(&self.path, self.checksum.clone().finalize());

        self.text.drain(..self.start);
        self.start = 0;
        let text = match str::from_utf8(&bytes) {
            Ok(text) => text,
            Err(error) => {
                let valid = str::from_utf8(&bytes[..error.valid_up_to()]).unwrap_or_default();
                if error.error_len().is_some() || self.is_exhausted {
                    return Err(self.mixed_encodings(valid));
                }
                valid
            }
        };
        self.text.push_str(text);
        bytes.drain(..text.len());
        self.partial = bytes;
        Ok(())
    }

    fn mixed_encodings(&self, valid: &str) -> Error {
        let lines_before = self.head().matches('\n').count() + valid.matches('\n').count();
        Error::input("this line is not UTF-8, although the file began so")
            .on_line(&self.path, self.line + lines_before as u64 + 1)
            .remedy("save the file as UTF-8")
    }

    /// The number, from 1, of the line last read.
    pub(crate) fn line(&self) -> u64 {
        self.line
    }

    /// Bad input on the line last read.
    pub(crate) fn error(&self, cause: impl fmt::Display) -> Error {
        Error::input(cause).on_line(&self.path, self.line)
    }

    /// Bad input in the file as a whole.
    pub(crate) fn file_error(&self, cause: impl fmt::Display) -> Error {
        Error::input(cause).in_file(&self.path)
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn job(&self) -> &'job Job {
        self.job
    }

    pub(super) fn is_workbook(&self) -> bool {
        self.is_workbook
    }
}

/// UTF-8 from any encoding: a byte-order mark decides, and otherwise the detector.
fn decoded(head: Vec<u8>, rest: impl Read) -> impl Read {
    // The detector is far slower than a check for UTF-8, which nearly every file passes.
    let fault = str::from_utf8(&head).err();
    let is_legacy = fault.is_some_and(|fault| fault.error_len().is_some() || head.len() < BLOCK);
    let encoding = is_legacy.then(|| {
        let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
        detector.feed(&head, head.len() < BLOCK);
        detector.guess(None, Utf8Detection::Deny)
    });
    DecodeReaderBytesBuilder::new()
        .encoding(encoding)
        .bom_override(true)
        .utf8_passthru(true)
        .strip_bom(true)
        .build(Cursor::new(head).chain(rest))
}

fn unreadable(path: &Path, error: &io::Error) -> Error {
    let name = path.display();
    match error.kind() {
        io::ErrorKind::NotFound => Error::input(format!("there is no file `{name}`"))
            .remedy("check the name; a path in a config is relative to that config"),
        io::ErrorKind::IsADirectory => {
            Error::input(format!("`{name}` is a directory")).remedy("name a file inside it")
        }
        _ => Error::input(format!("cannot read `{name}`: {error}")),
    }
}
