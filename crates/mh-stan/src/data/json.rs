//! CmdStan's JSON, which unlike other JSON may hold `NaN` and `Infinity`, in quotes or bare.

use std::sync::Arc;

use super::store::{Data, Entry};
use crate::error::{Error, Files, Mistake, Result, Span, mistake};
use crate::syntax::MAX_NESTING;

impl Data {
    /// Reads an object in CmdStan's JSON format. `name` is the file's, for errors.
    pub fn from_json(name: &str, text: &str) -> std::result::Result<Self, Error> {
        let files = || Files(vec![(Arc::from(name), Arc::from(text))]);
        if u32::try_from(text.len()).is_err() {
            return Err(
                Files::default().place(mistake!(Limit, "`{name}` is over the limit of 4 GB"))
            );
        }
        let mut reader = Reader { text, rest: text.trim_start_matches('\u{feff}') };
        reader.file().map_err(|mistake| files().place(mistake))
    }
}

struct Reader<'a> {
    text: &'a str,
    rest: &'a str,
}

/// One value, as it is being read.
#[derive(Default)]
struct Reading {
    /// The length of the lists at each depth, once one has ended.
    sizes: Vec<Option<usize>>,
    /// How deep its numbers lie.
    depth: Option<usize>,
    numbers: Vec<f64>,
    flaw: Option<&'static str>,
}

const RAGGED: &str = "lists of different lengths";

impl<'a> Reader<'a> {
    fn file(&mut self) -> Result<Data> {
        let mut data = Data::new();
        self.expect('{')?;
        self.items('}', &mut |reader| {
            reader.rest = reader.rest.trim_start();
            let (start, name) = (reader.here(), reader.string()?);
            reader.expect(':')?;
            let mut reading = Reading::default();
            reader.value(&mut reading, 0)?;
            let Reading { sizes, depth, numbers, flaw } = reading;
            let shape: Vec<usize> = sizes.into_iter().flatten().collect();
            let is_ragged = depth.is_some_and(|depth| depth != shape.len());
            let entry = flaw
                .or(is_ragged.then_some(RAGGED))
                .map_or(Entry::Array(shape, numbers), Entry::Other);
            match data.insert(name, entry) {
                true => Ok(()),
                false => {
                    Err(mistake!(Data, "`{name}` is given twice").remedy("remove one").at(start))
                }
            }
        })?;
        self.rest = self.rest.trim_start();
        if self.rest.is_empty() { Ok(data) } else { Err(self.unexpected("the end of the file")) }
    }

    fn value(&mut self, reading: &mut Reading, depth: usize) -> Result<()> {
        if depth == MAX_NESTING {
            return Err(
                mistake!(Limit, "this is nested more than {MAX_NESTING} deep").at(self.here())
            );
        }
        if self.take('[') {
            let len = self.items(']', &mut |reader| reader.value(reading, depth + 1))?;
            reading.sizes.resize(reading.sizes.len().max(depth + 1), None);
            if *reading.sizes[depth].get_or_insert(len) != len {
                reading.flaw.get_or_insert(RAGGED);
            }
            return Ok(());
        }
        if self.take('{') {
            reading.flaw.get_or_insert("an object");
            let member = &mut |reader: &mut Self| {
                reader.string().and_then(|_| reader.expect(':'))?;
                reader.value(&mut Reading::default(), depth + 1)
            };
            return self.items('}', member).map(drop);
        }
        match self.scalar()? {
            Ok(number) if *reading.depth.get_or_insert(depth) == depth => {
                reading.numbers.push(number)
            }
            other => _ = reading.flaw.get_or_insert(other.err().unwrap_or(RAGGED)),
        }
        Ok(())
    }

    /// A number, or what it is instead.
    fn scalar(&mut self) -> Result<std::result::Result<f64, &'static str>> {
        if self.rest.starts_with('"') {
            return Ok(self
                .string()?
                .parse()
                .ok()
                .filter(|it: &f64| !it.is_finite())
                .ok_or("text"));
        }
        let is_part = |byte: &u8| byte.is_ascii_alphanumeric() || b"+-.".contains(byte);
        let (word, rest) = self.rest.split_at(self.rest.bytes().take_while(is_part).count());
        let number = match word {
            "null" => Err("`null`"),
            "true" => Ok(1.0),
            "false" => Ok(0.0),
            _ => Ok(word.parse().map_err(|_| self.unexpected("a number or a list"))?),
        };
        self.rest = rest;
        Ok(number)
    }

    /// Its escapes stay as they are, since no name in Stan needs one.
    fn string(&mut self) -> Result<&'a str> {
        self.expect('"')?;
        let mut is_escaped = false;
        let end = self.rest.bytes().position(|byte| {
            let is_end = byte == b'"' && !is_escaped;
            is_escaped = byte == b'\\' && !is_escaped;
            is_end
        });
        let (text, rest) =
            self.rest.split_at(end.ok_or_else(|| self.unexpected("text that ends"))?);
        self.rest = &rest[1..];
        Ok(text)
    }

    /// Reads items with commas between, up to and with `close`, and counts them.
    fn items(
        &mut self,
        close: char,
        item: &mut dyn FnMut(&mut Self) -> Result<()>,
    ) -> Result<usize> {
        let mut count = 0;
        while !self.take(close) {
            if count > 0 && !self.take(',') {
                return Err(self.unexpected(&format!("`,` or `{close}`")));
            }
            item(self)?;
            count += 1;
        }
        Ok(count)
    }

    /// Passes over blanks, and then over `symbol` if it is next.
    fn take(&mut self, symbol: char) -> bool {
        self.rest = self.rest.trim_ascii_start();
        self.rest.strip_prefix(symbol).map(|rest| self.rest = rest).is_some()
    }

    fn expect(&mut self, symbol: char) -> Result<()> {
        if self.take(symbol) { Ok(()) } else { Err(self.unexpected(&format!("`{symbol}`"))) }
    }

    fn here(&self) -> Span {
        let start = (self.text.len() - self.rest.len()) as u32;
        let len = self.rest.chars().next().map_or(0, char::len_utf8) as u32;
        Span { file: 0, start, end: start + len }
    }

    fn unexpected(&self, wanted: &str) -> Mistake {
        mistake!(Data, "expected {wanted} here")
            .remedy(r#"write the data as in `{"N": 2, "y": [1.5, 0.2]}`"#)
            .at(self.here())
    }
}
