//! The cells of an xlsx workbook, with their types.

use std::io::{Cursor, Read};
use std::iter::repeat_n;
use std::path::Path;
use std::sync::Arc;

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx, XlsxError};

use crate::cell::{Batch, Cell, Extent, Form};
use crate::error::{Error, ErrorKind, Result};
use crate::matrix::shortest;
use crate::record::Record;
use crate::source::Options;
use crate::text::composed;

/// An empty cell or row counts as one byte.
const MOST_TEXT: usize = 512 << 20;
/// A sheet with fewer numbers than this is likely a cover or some notes.
const FEWEST_NUMBERS: usize = 4;
const CELLS_AT_A_TIME: usize = 1 << 15;
/// What a formula with no value reads as.
const UNCALCULATED: &str = "=…";

type Workbook<'a> = Xlsx<Cursor<&'a [u8]>>;

/// The cells of a sheet that aren't empty, in order.
pub(crate) struct Sheet {
    text: Arc<String>,
    cells: std::iter::Peekable<std::vec::IntoIter<Placed>>,
    /// The row after those handed out, from 0.
    row: u32,
}

struct Placed {
    row: u32,
    column: u32,
    cell: Cell,
}

impl Sheet {
    /// The first visible sheet of numbers, or else the fullest.
    pub(crate) fn read(bytes: &[u8], options: &Options, record: &mut Record) -> Result<Self> {
        let path = &record.name.clone();
        let mut workbook = Xlsx::new(Cursor::new(bytes)).map_err(|error| damaged(path, error))?;
        let names: Vec<String> = (workbook.sheets_metadata().iter())
            .filter(|sheet| sheet.typ == SheetType::WorkSheet)
            .filter(|sheet| sheet.visible == SheetVisible::Visible)
            .map(|sheet| sheet.name.clone())
            .collect();
        let (mut chosen, mut chosen_name, mut filled_sheets) = (Contents::default(), "", 0);
        for name in &names {
            // Once the choice is made, it only matters whether the other sheets are empty.
            let most_cells = if chosen.numbers >= FEWEST_NUMBERS { 1 } else { usize::MAX };
            let sheet = Contents::read(&mut workbook, name, most_cells, options, path)?;
            filled_sheets += usize::from(!sheet.cells.is_empty());
            if sheet.numbers >= FEWEST_NUMBERS || sheet.cells.len() > chosen.cells.len() {
                (chosen, chosen_name) = (sheet, name);
            }
        }
        if filled_sheets > 1 {
            let path = path.display();
            record.note("sheet", format!("{path} has several sheets; `{chosen_name}` was read"));
        }
        // Some writers store 0 for every formula, and leave the sums to whoever opens the file.
        if !chosen.has_results && !chosen.zero_formulas.is_empty() && awaits_calculation(bytes) {
            let uncalculated = chosen.add_uncalculated();
            chosen.zero_formulas.iter().for_each(|&at| chosen.cells[at].cell = uncalculated);
        }
        record.checksum = chosen.checksum.finish();
        Ok(Self { text: chosen.text.into(), cells: chosen.cells.into_iter().peekable(), row: 0 })
    }

    /// The next rows. Line numbers are row numbers.
    pub(crate) fn next_batch(&mut self) -> Option<Batch> {
        let mut batch = Batch { text: Arc::clone(&self.text), ..Batch::default() };
        while batch.cells.len() + batch.rows.len() < CELLS_AT_A_TIME && self.cells.peek().is_some()
        {
            let first = batch.cells.len();
            while let Some(placed) = self.cells.next_if(|placed| placed.row == self.row) {
                batch.cells.resize(first + placed.column as usize, Cell::EMPTY);
                batch.cells.push(placed.cell);
            }
            self.row += 1;
            batch.rows.push(Extent { cells: first..batch.cells.len(), line: self.row.into() });
        }
        (!batch.rows.is_empty()).then_some(batch)
    }
}

/// A sheet being read.
#[derive(Default)]
struct Contents {
    text: String,
    cells: Vec<Placed>,
    numbers: usize,
    /// The cells that hold a formula and 0.
    zero_formulas: Vec<usize>,
    /// Whether any formula holds something else.
    has_results: bool,
    checksum: Checksum,
}

impl Contents {
    fn read(
        workbook: &mut Workbook,
        name: &str,
        most_cells: usize,
        options: &Options,
        path: &Path,
    ) -> Result<Self> {
        let damaged = |error| damaged(path, error);
        let mut reader = workbook.worksheet_cells_reader(name).map_err(damaged)?;
        let (mut sheet, mut gaps) = (Self::default(), 0);
        while sheet.cells.len() < most_cells
            && let Some(read) = reader.next_cell_with_formula_metadata().map_err(damaged)?
        {
            let ((row, column), is_formula) = (read.pos, read.formula.is_some());
            if read.value == DataRef::Empty && !is_formula {
                continue;
            }
            let last = sheet.cells.last().map_or((0, 0), |last| (last.row, last.column));
            if (row, column) < last {
                return Err(damaged(XlsxError::Unexpected("cells are out of order")));
            }
            gaps += step(last, read.pos).iter().sum::<usize>();
            if sheet.text.len() + gaps > MOST_TEXT {
                let cause = format!("this sheet is past the limit of {} MB", MOST_TEXT >> 20);
                return Err(Error::new(cause).in_file(path).remedy("save it as CSV"));
            }
            let cell = sheet.add(read.pos, &read.value);
            if is_formula && cell.number == 0.0 {
                sheet.zero_formulas.push(sheet.cells.len());
            } else {
                sheet.has_results |= is_formula && cell.form() != Form::Uncalculated;
            }
            sheet.cells.push(Placed { row, column, cell });
            if sheet.cells.len().is_multiple_of(CELLS_AT_A_TIME) && options.is_stopped() {
                let error = Error::new("reading was stopped").in_file(path);
                return Err(error.of_kind(ErrorKind::Stopped));
            }
        }
        Ok(sheet)
    }

    fn add(&mut self, place: (u32, u32), value: &DataRef) -> Cell {
        let (start, text) = (self.text.len(), &mut self.text);
        let (mut number, mut is_string) = (None, false);
        let mut add_string = |text: &mut String, string: &str| {
            // No cell of a real workbook comes near this length.
            let string = &string[..string.floor_char_boundary(MOST_TEXT / 8)];
            text.push_str(&composed(string.replace(['\r', '\n', '\0'], " ")));
            is_string = true;
        };
        match value {
            DataRef::Empty => return self.add_uncalculated(),
            DataRef::Int(whole) => number = Some(*whole as f64),
            DataRef::Float(float) => number = Some(*float),
            DataRef::Bool(truth) => text.push_str(&truth.to_string()),
            DataRef::Error(error) => text.push_str(&error.to_string()),
            // A date stays a date: typing 1/6 into a spreadsheet makes one, and its serial number
            // would pass for a value.
            DataRef::DateTime(date) => {
                let (year, month, day, hour, minute, second, _) = date.to_ymd_hms_milli();
                text.push_str(&format!("{year}-{month:02}-{day:02}"));
                if (hour, minute, second) != (0, 0, 0) {
                    text.push_str(&format!("T{hour:02}:{minute:02}:{second:02}"));
                }
            }
            DataRef::SharedString(string) => add_string(text, string),
            DataRef::String(string)
            | DataRef::DateTimeIso(string)
            | DataRef::DurationIso(string) => {
                add_string(text, string);
            }
        }
        // A number has digits too, for when it serves as a label or as an exact decimal.
        if let Some(number) = number {
            text.push_str(shortest(number, &mut zmij::Buffer::new()));
        }
        let written = &text[start..];
        self.checksum.add(place, written, is_string, number);
        let is_digit = |next: char| next.is_ascii_digit();
        self.numbers += usize::from(written.trim_start_matches(['"', '-']).starts_with(is_digit));
        match number {
            Some(number) => Cell::new(start..text.len(), Form::Typed, number),
            None => Cell::trimmed(written, start, Form::Bare),
        }
    }

    fn add_uncalculated(&mut self) -> Cell {
        let start = self.text.len();
        self.text.push_str(UNCALCULATED);
        Cell::new(start..self.text.len(), Form::Uncalculated, f64::NAN)
    }
}

/// The checksum of a sheet as tab-separated text. Stored results are matched by it, so the
/// spelling of that text is fixed.
#[derive(Default)]
struct Checksum {
    hasher: crc32fast::Hasher,
    /// Text that has yet to be hashed.
    text: String,
    place: (u32, u32),
}

impl Checksum {
    fn add(&mut self, place: (u32, u32), written: &str, is_string: bool, number: Option<f64>) {
        let [down, across] = step(std::mem::replace(&mut self.place, place), place);
        self.text.extend(repeat_n('\n', down).chain(repeat_n('\t', across)));
        let has_three_decimals = || written.split_once('.').is_some_and(|(_, end)| end.len() == 3);
        match number {
            Some(number) if (1.0..1000.0).contains(&number.abs()) && has_three_decimals() => {
                self.text.extend([written, "0"]);
            }
            None if is_string => self.text.extend(["\"", &written.replace('"', "\"\""), "\""]),
            _ => self.text.push_str(written),
        }
        if self.text.len() > CELLS_AT_A_TIME {
            self.hasher.update(self.text.as_bytes());
            self.text.clear();
        }
    }

    fn finish(mut self) -> u32 {
        self.hasher.update(self.text.as_bytes());
        self.hasher.finalize()
    }
}

/// The line ends and then the tabs that lead from one cell to a later one.
fn step((row, column): (u32, u32), to: (u32, u32)) -> [usize; 2] {
    [(to.0 - row) as usize, (to.1 - if to.0 > row { 0 } else { column }) as usize]
}

/// Whether the workbook asks to be calculated when it is opened. A spreadsheet's own never do.
fn awaits_calculation(bytes: &[u8]) -> bool {
    let settings = || {
        let (mut archive, mut xml) =
            (zip::ZipArchive::new(Cursor::new(bytes)).ok()?, String::new());
        let part = archive.by_name("xl/workbook.xml").ok()?;
        part.take(MOST_TEXT as u64).read_to_string(&mut xml).ok().map(|_| xml)
    };
    let is_set = |xml: String| {
        let value = xml.split_once("fullCalcOnLoad=").map_or("", |(_, rest)| rest);
        value.trim_start_matches(['"', '\'']).starts_with(['1', 't'])
    };
    settings().is_some_and(is_set)
}

fn damaged(path: &Path, error: XlsxError) -> Error {
    Error::new(format!("this is not a readable xlsx workbook: {error}"))
        .in_file(path)
        .remedy("save it again as xlsx or CSV")
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    /// A workbook whose sheets have these `<row>` elements.
    fn workbook(sheets: &[&str], settings: &str) -> Vec<u8> {
        let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
        let mut add = |name: &str, text: &str| {
            archive.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
            archive.write_all(text.as_bytes()).unwrap();
        };
        let kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
        let (mut listed, mut linked) = (String::new(), String::new());
        for (id, rows) in sheets.iter().enumerate() {
            listed += &format!("<sheet name='S{id}' sheetId='{id}' r:id='{id}'/>");
            linked += &format!(
                "<Relationship Id='{id}' Type='{kind}/worksheet' Target='worksheets/{id}.xml'/>"
            );
            let sheet = format!("<worksheet><sheetData>{rows}</sheetData></worksheet>");
            add(&format!("xl/worksheets/{id}.xml"), &sheet);
        }
        let root =
            format!("<Relationship Id='0' Type='{kind}/officeDocument' Target='xl/workbook.xml'/>");
        add("_rels/.rels", &format!("<Relationships>{root}</Relationships>"));
        add(
            "xl/workbook.xml",
            &format!("<workbook xmlns:r='{kind}'><sheets>{listed}</sheets>{settings}</workbook>"),
        );
        add("xl/_rels/workbook.xml.rels", &format!("<Relationships>{linked}</Relationships>"));
        archive.finish().unwrap().into_inner()
    }

    fn read(bytes: &[u8]) -> Result<(Batch, Record)> {
        let mut record = Record::default();
        let mut sheet = Sheet::read(bytes, &Options::default(), &mut record)?;
        Ok((sheet.next_batch().unwrap(), record))
    }

    #[test]
    fn the_sheet_with_data_is_read_with_its_cells_in_place() {
        let notes = "<row><c r='A1' t='str'><v>Read me</v></c></row>";
        let data = "<row><c r='B2' t='str'><v>a \"b\"</v></c><c r='D2'><v>0.1</v></c></row>\
                    <row><c r='A3'><v>1.234</v></c><c r='B3'><v>2</v></c><c r='C3'><v>-3</v></c></row>";
        let (batch, record) = read(&workbook(&[notes, data], "")).unwrap();
        let texts: Vec<_> = batch.cells.iter().map(|cell| &batch.text[cell.span()]).collect();
        assert_eq!(texts, ["", "a \"b\"", "", "0.1", "1.234", "2", "-3"]);
        assert_eq!((batch.rows[2].line, batch.cells[4].form()), (3, Form::Typed));
        assert!(record.notes[0].message.contains("`S1` was read"));
        assert_eq!(record.checksum, crc32fast::hash(b"\n\t\"a \"\"b\"\"\"\t\t0.1\n1.2340\t2\t-3"));
    }

    #[test]
    fn a_formula_has_a_value_only_if_one_was_calculated() {
        let form = |values: [&str; 2], settings| {
            let cells = values.map(|value| format!("<c><f>1-1</f><v>{value}</v></c>")).concat();
            read(&workbook(&[&format!("<row>{cells}</row>")], settings)).unwrap().0.cells[0].form()
        };
        let on_load = "<calcPr fullCalcOnLoad='1'/>";
        assert_eq!([form(["", "1"], ""), form(["0", "0"], on_load)], [Form::Uncalculated; 2]);
        assert_eq!([form(["0", "0"], ""), form(["0", "1"], on_load)], [Form::Typed; 2]);
    }

    #[test]
    fn a_damaged_workbook_is_refused() {
        let bytes = workbook(&[""], "");
        let error = read(&bytes[..bytes.len() / 2]).err().unwrap();
        assert!(error.cause().contains("not a readable xlsx"));
    }
}
