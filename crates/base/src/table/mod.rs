//! The one reader of delimited tables, as spreadsheets and scripts really save them.

mod numeric;
mod summaries;
mod writing;

use std::cell::OnceCell;
use std::io;

use csv::{ReaderBuilder, StringRecord};

pub use self::numeric::{Expected, NumericTable};
pub use self::summaries::without_summaries;
pub use self::writing::{unescaped, write_row};
use crate::text::{excerpt, lines};
use crate::{Error, Result, ensure, invalid, limit, numbers};

/// The rows examined to choose the delimiter and to find the header.
const PREAMBLE: usize = 100;
const MAX_FIELDS: usize = 2_000_000;
/// The delimiters other than the space, from the one that loses a tie to the one that wins it.
const PUNCTUATION: [char; 3] = [',', ';', '\t'];

/// A table with commas, semicolons, tabs or spaces between its fields.
#[derive(Debug)]
pub struct Table<'a> {
    text: &'a str,
    delimiter: u8,
    has_decimal_commas: OnceCell<bool>,
}

/// A row that is not blank, less any empty fields at its end.
#[derive(Clone, Debug)]
pub struct Row<'a> {
    table: &'a Table<'a>,
    record: StringRecord,
    offset: usize,
    /// Whether empty fields were cut from its end.
    was_padded: bool,
    /// Whether the row is a comment that was split at its spaces, and so may be a sentence.
    may_be_prose: bool,
}

/// A column of the header.
#[derive(Clone, Debug)]
pub struct Column {
    /// Its place in a row, counted from 0.
    pub index: usize,
    /// What messages call it.
    pub name: String,
}

impl<'a> Table<'a> {
    /// Takes the delimiter that splits the most rows alike. A tie does not go to the comma,
    /// which may be a decimal mark. Spaces split only rows of numbers that have no other delimiter.
    pub fn new(text: &'a str) -> Self {
        let start = &text[..text.floor_char_boundary(1 << 20)];
        let agreement = |&delimiter: &u8| {
            let is_split = |record: &StringRecord| match delimiter {
                b' ' => {
                    !record.as_slice().contains(PUNCTUATION)
                        && record.iter().filter_map(numbers::decimal).nth(1).is_some()
                }
                _ => record.len() > 1,
            };
            let records = records(start, delimiter).flatten();
            let records = records.filter(|record| !record.as_slice().starts_with("# "));
            let width = |record: StringRecord| match delimiter {
                b' ' => record.iter().filter(|field| !field.is_empty()).count(),
                _ => record.len(),
            };
            let mut widths: Vec<_> = records.take(PREAMBLE).filter(is_split).map(width).collect();
            widths.sort_unstable();
            widths.chunk_by(usize::eq).map(<[_]>::len).max()
        };
        let delimiters = [b' '].into_iter().chain(PUNCTUATION.map(|mark| mark as u8));
        let delimiter = delimiters.max_by_key(agreement).unwrap_or(b',');
        Self { text, delimiter, has_decimal_commas: OnceCell::new() }
    }

    /// The text, less a last line that has no end and fewer fields than the line before it.
    pub fn untorn(&self) -> &'a str {
        let Some((whole, last)) = self.text.rsplit_once('\n') else { return self.text };
        let fields = |line| records(line, self.delimiter).flatten().map(|r| r.len()).sum::<usize>();
        let is_torn = fields(last) < fields(whole.lines().last().unwrap_or_default());
        if is_torn { whole } else { self.text }
    }

    /// Every row that holds anything, but for comments.
    pub(crate) fn rows(&self) -> impl Iterator<Item = Result<Row<'_>>> {
        self.rows_and_comments().filter(|row| !row.as_ref().is_ok_and(Row::is_comment))
    }

    fn rows_and_comments(&self) -> impl Iterator<Item = Result<Row<'_>>> {
        let rows = records(self.text, self.delimiter).map(|record| {
            let mut record = record.map_err(io::Error::from)?;
            let offset = record.position().map_or(0, |position| position.byte() as usize);
            let filled = (0..record.len()).rfind(|&index| !record[index].trim().is_empty());
            let width = filled.map_or(0, |last| last + 1);
            let was_padded = width < record.len() && self.delimiter != b' ';
            record.truncate(width);
            let mut row = Row { table: self, record, offset, was_padded, may_be_prose: false };
            if row.record.as_slice().contains(['\n', '\r'])
                && self.text[offset..].matches('"').count() % 2 == 1
            {
                return Err(row.locate(invalid!("a quote is never closed")));
            }
            if self.delimiter == b' ' || row.width() == 1 && row.is_comment() {
                row.split_again();
            }
            Ok(row)
        });
        // Found before parsing, which would take 40 bytes for each of the row's fields.
        let check_width = |(number, line): (usize, &str)| {
            let fields = 1 + line.bytes().filter(|&byte| byte == self.delimiter).count();
            limit!(
                Fields,
                fields,
                MAX_FIELDS,
                "line {number} is past the limit of {MAX_FIELDS} fields"
            );
            Ok(())
        };
        let mut long_lines = lines(self.text).filter(|(_, line)| line.len() >= MAX_FIELDS);
        let refusal = long_lines.try_for_each(check_width).err().map(Err);
        let filled = rows.filter(|row| !row.as_ref().is_ok_and(|row| row.width() == 0));
        refusal.into_iter().chain(filled)
    }

    /// The titles, headers and comments above the first row that holds a number, and that row.
    fn preamble(&self) -> Result<(Vec<Row<'_>>, Option<Row<'_>>)> {
        let mut above = Vec::new();
        for row in self.rows_and_comments() {
            let row = row?;
            if !row.is_comment() && row.has_number() {
                return Ok((above, Some(row)));
            }
            if above.len() < PREAMBLE {
                above.push(row);
            } else if !row.is_comment() {
                break;
            }
        }
        Ok((above, None))
    }

    /// The rows after the one that starts at an offset, or all of them.
    fn rows_after(&self, offset: Option<usize>) -> impl Iterator<Item = Result<Row<'_>>> {
        self.rows().skip_while(move |row| row.as_ref().is_ok_and(|row| Some(row.offset) <= offset))
    }

    /// Finds the header by the names that it must hold, and returns it with the rows below it.
    pub fn below_header(
        &self,
        names: &[&str],
    ) -> Result<(Row<'_>, impl Iterator<Item = Result<Row<'_>>>)> {
        let header = self.header_with(names)?;
        let width = header.width();
        let rows = self.rows_after(Some(header.offset));
        Ok((header, rows.map(move |row| row?.within(width))))
    }

    /// The first row that holds all the names, or else the last such comment above the numbers.
    fn header_with(&self, names: &[&str]) -> Result<Row<'_>> {
        let is_header = |row: &Row| names.iter().all(|name| row.holds(name));
        let mut above = Vec::new();
        for row in self.rows().take(PREAMBLE) {
            let row = row?;
            if is_header(&row) {
                let lost = above.iter().find(|row: &&Row| row.width() > 1 && row.is_numeric());
                let cause = || invalid!("a row of numbers lies above the header");
                return lost.map_or(Ok(row), |lost| Err(lost.locate(cause())));
            }
            above.push(row);
        }
        let (preamble, first) = self.preamble()?;
        let fits = |row: &Row| {
            !row.may_be_prose || first.as_ref().is_some_and(|first| first.width() == row.width())
        };
        let comments = preamble.into_iter().filter(|row| row.is_comment() && fits(row));
        let likeness = |row: &Row| {
            let held = names.iter().filter(|name| row.holds(name)).count();
            (held, !row.may_be_prose, !row.has_number(), row.width())
        };
        let Some(header) = comments.chain(above.into_iter().rev()).max_by_key(likeness) else {
            return Err(invalid!("the file is empty"));
        };
        if is_header(&header) {
            return Ok(header);
        }
        let missing: Vec<_> = names.iter().copied().filter(|name| !header.holds(name)).collect();
        let present: Vec<_> = header.fields().take(40).map(excerpt).collect();
        let missing = missing.join("` or `");
        let present = present.join(", ");
        Err(header.locate(invalid!("no column `{missing}` in the header: it has {present}")))
    }

    /// Whether some number's comma cannot be a separator of thousands, and none has a point.
    fn has_decimal_commas(&self) -> bool {
        *self.has_decimal_commas.get_or_init(|| {
            let mut is_proved = false;
            for row in self.rows().flatten() {
                for field in row.fields().filter(|field| is_decimal(field)) {
                    let Some((whole, fraction)) =
                        field.trim_start_matches(numbers::MINUS_SIGNS).split_once(',')
                    else {
                        if field.contains('.') {
                            return false;
                        }
                        continue;
                    };
                    is_proved |= fraction.len() != 3 || whole.len() > 3 || whole.starts_with('0');
                }
            }
            is_proved && self.delimiter != b','
        })
    }
}

impl Row<'_> {
    /// Fails if the row has more fields than `width`. Where spaces separate the fields, it may not
    /// have fewer, since any of them could be the missing one.
    fn within(self, width: usize) -> Result<Self> {
        let count = self.width();
        if count > width {
            Err(self.locate(invalid!("{count} fields, so field {} is in no column", width + 1)))
        } else if count < width && self.table.delimiter == b' ' {
            Err(self.locate(invalid!("{count} fields where the table has {width} columns")))
        } else {
            Ok(self)
        }
    }

    /// The number of its fields.
    #[inline]
    pub fn width(&self) -> usize {
        self.record.len()
    }

    /// A field without its padding. Past the end of the row it is empty.
    #[inline]
    pub fn field(&self, index: usize) -> &str {
        let field = self.record.get(index).unwrap_or_default();
        // A space before a quote hides the quote from the parser.
        let unquoted = field
            .strip_prefix(' ')
            .and_then(|field| field.trim().strip_prefix('"')?.strip_suffix('"'));
        unquoted.unwrap_or(field).trim()
    }

    /// A field of this header, without the mark that makes the header a comment.
    pub(super) fn name(&self, index: usize) -> &str {
        if index == 0 { uncommented(self.field(0)) } else { self.field(index) }
    }

    pub(crate) fn fields(&self) -> impl Iterator<Item = &str> {
        (0..self.width()).map(|index| self.field(index))
    }

    /// The column of this header with a name. Letter case matters only to settle a doubt.
    pub fn column(&self, name: &str) -> Result<Column> {
        let mut matches: Vec<_> =
            (0..self.width()).filter(|&index| same(self.field(index), name)).collect();
        if matches.len() > 1 {
            matches.retain(|&index| self.field(index) == name);
        }
        match matches[..] {
            [index] => Ok(Column { index, name: name.to_owned() }),
            _ => Err(self.locate(invalid!("the header must have exactly one column `{name}`"))),
        }
    }

    /// The finite number in a column. An error names the line and the column.
    #[inline]
    pub fn number(&self, column: &Column) -> Result<f64> {
        let place = || format!("line {}, column `{}`", self.line(), excerpt(&column.name));
        self.parse(column.index).map_err(|error| error.at(place()))
    }

    /// Whether the field is meant as a number, though it may be NaN or ambiguous.
    pub fn looks_numeric(&self, index: usize) -> bool {
        self.field(index).splitn(2, '/').all(is_decimal)
    }

    /// Adds this row's line to an error.
    pub fn locate(&self, error: Error) -> Error {
        error.at(format!("line {}", self.line()))
    }

    /// Where the row starts, from which [`line_at`] finds its line if that is ever needed.
    #[inline]
    pub fn offset(&self) -> usize {
        self.offset
    }

    /// Its line in the file, counted from 1. Finding that scans the text.
    pub fn line(&self) -> usize {
        line_at(self.table.text, self.offset)
    }

    pub(crate) fn holds(&self, name: &str) -> bool {
        self.fields().any(|field| same(field, name))
    }

    /// A row that starts with `#`, unless that is a spreadsheet's `#N/A` or `#DIV/0!` among data.
    fn is_comment(&self) -> bool {
        let Some(rest) = self.field(0).strip_prefix('#') else { return false };
        let is_error =
            rest.starts_with(|c: char| c.is_uppercase() || c == '#') && !rest.contains(' ');
        !(is_error && self.width() > 1)
    }

    /// Splits a row that need not keep to the table's delimiter. NumPy writes a header just as it
    /// is given, whatever separates the numbers, and spaces may be repeated to align columns.
    fn split_again(&mut self) {
        let is_comment = self.is_comment();
        let is_punctuated = self.record.as_slice().contains(PUNCTUATION);
        let words = self.record.iter().filter(|field| !field.is_empty());
        if !is_comment && (!is_punctuated || self.has_number()) {
            self.record = words.collect();
            return;
        }
        let line = Vec::from_iter(words).join(" ");
        let line = if is_comment { uncommented(&line) } else { &line };
        let mut fields: Vec<String> = match is_punctuated {
            true => line.split(PUNCTUATION).map(String::from).collect(),
            false => line.split(' ').filter(|word| !word.is_empty()).map(String::from).collect(),
        };
        if is_comment {
            fields.resize(fields.len().max(1), String::new());
            fields[0].insert_str(0, "# ");
        }
        self.record = fields.into();
        self.may_be_prose = !is_punctuated;
    }

    fn has_number(&self) -> bool {
        (0..self.width()).any(|index| self.looks_numeric(index))
    }

    fn is_numeric(&self) -> bool {
        (0..self.width()).all(|index| self.looks_numeric(index))
    }

    fn parse(&self, index: usize) -> Result<f64> {
        let field = self.field(index);
        ensure!(!field.is_empty(), "the field is empty");
        if !field.contains(',') {
            return numbers::parse(field);
        }
        ensure!(
            self.table.has_decimal_commas(),
            "the comma in `{}` could mark decimals or thousands: write it with a point or without",
            excerpt(field)
        );
        numbers::parse(&field.replace(',', "."))
    }
}

fn records(text: &str, delimiter: u8) -> impl Iterator<Item = csv::Result<StringRecord>> {
    let mut builder = ReaderBuilder::new();
    builder.delimiter(delimiter).has_headers(false).flexible(true);
    builder.from_reader(text.as_bytes()).into_records()
}

fn same(field: &str, name: &str) -> bool {
    uncommented(field).to_lowercase() == uncommented(name).to_lowercase()
}

/// NumPy writes a header as a comment.
fn uncommented(field: &str) -> &str {
    field.trim_start_matches('#').trim_start()
}

/// Whether the text is a number with a decimal point, a decimal comma or neither.
fn is_decimal(text: &str) -> bool {
    numbers::decimal(text).or_else(|| numbers::decimal(&text.replace(',', "."))).is_some()
}

/// The line of the row at an offset. The parser counts the blank lines before a row as its own.
pub fn line_at(text: &str, offset: usize) -> usize {
    let start = text.len() - text[offset..].trim_start_matches(['\r', '\n']).len();
    lines(&text[..start]).filter(|_| start > 0).count()
        + usize::from(!text[..start].ends_with('\r'))
}
