//! Tables of numbers whose header is optional: losses, inequalities, covariances and images.

use std::collections::HashSet;

use super::{Column, Row, Table, is_decimal, same};
use crate::{Result, invalid};

/// With fewer rows, a column of words cannot be told from one whose numbers were mistyped.
const LEAST_ROWS_OF_WORDS: usize = 3;

/// What the reader of one kind of table knows about it beforehand.
#[derive(Debug)]
pub struct Expected<'a> {
    /// Headings that have a meaning in such a table. They tell a header from a title or from data.
    pub names: &'a [&'a str],
    /// Whether `0,1,2,…`, which is the header that pandas gives an array, could be a row of data.
    pub may_count_from_zero: bool,
}

/// A table of numbers in which any header has been told from the data.
#[derive(Debug)]
pub struct NumericTable<'a> {
    /// Without a header, the columns are named by their numbers, from 1.
    pub columns: Vec<Column>,
    /// The first row of data.
    pub first: Row<'a>,
    header: Option<Row<'a>>,
    /// The last of several rows that could each be the header.
    second_header: Option<Row<'a>>,
    /// Where the last row above the data starts.
    last_above: Option<usize>,
    /// Whether each column holds words and no number.
    holds_words: Vec<bool>,
}

impl Table<'_> {
    /// Finds where the numbers start, and whether a header stands above them.
    pub fn numeric(
        &self,
        expected: &Expected,
        warnings: &mut Vec<String>,
    ) -> Result<NumericTable<'_>> {
        let no_numbers = || invalid!("the file has no rows of numbers at its start");
        let (mut above, first) = self.preamble()?;
        let mut first = first.ok_or_else(no_numbers)?;
        let mut header = choose_header(&above, &first, expected);
        let is_open = header.as_ref().is_none_or(|row| row.is_comment() && !first.is_numeric());
        if is_open && first.is_header(expected, warnings)? {
            let next = first.rows_after().next();
            header = Some(first.clone());
            above.push(std::mem::replace(&mut first, next.ok_or_else(no_numbers)??));
        }
        let width = header.as_ref().map_or(0, Row::width).max(first.width());
        let mut plain = above.iter().filter(|row| !row.is_comment() && row.width() == width);
        let mut table = NumericTable {
            columns: Vec::new(),
            second_header: plain.nth(1).filter(|_| width > 1).cloned(),
            last_above: above.last().map(Row::offset),
            holds_words: Vec::new(),
            header,
            first,
        };
        table.name_columns(width)?;
        table.holds_words = table.find_words();
        Ok(table)
    }
}

/// The row above the numbers that names their columns. A comment is one only if no other row is,
/// and a row with an expected name is preferred to a row of units below it.
fn choose_header<'a>(above: &[Row<'a>], first: &Row, expected: &Expected) -> Option<Row<'a>> {
    let width = first.width();
    let is_known = |row: &Row| expected.names.iter().any(|name| row.holds(name));
    let last_plain = above.iter().rfind(|row| !row.is_comment()).map(Row::offset);
    let fits = |row: &&Row| match row.is_comment() {
        true => row.width() == width && !row.is_numeric() && (is_known(row) || !row.may_be_prose),
        false if row.width() == 1 => width == 1,
        false if Some(row.offset) != last_plain => row.width() == width && is_known(row),
        // The first row may end with empty fields, and R gives its column of row names no heading.
        false => {
            row.width() >= width
                || is_known(row)
                || row.width() + 1 == width && (row.was_padded || first.starts_index())
        }
    };
    above.iter().filter(fits).max_by_key(|row| (!row.is_comment(), is_known(row))).cloned()
}

impl<'a> Row<'a> {
    fn rows_after(&self) -> impl Iterator<Item = Result<Row<'a>>> + use<'a> {
        self.table.rows_after(Some(self.offset))
    }

    /// Whether the first field is a word, or the 0 or 1 with which rows are first numbered.
    fn starts_index(&self) -> bool {
        !self.looks_numeric(0) || matches!(self.field(0), "0" | "1")
    }

    /// Whether the first row that holds a number is nevertheless a header.
    fn is_header(&self, expected: &Expected, warnings: &mut Vec<String>) -> Result<bool> {
        let Some(Ok(next)) = self.rows_after().next() else { return Ok(false) };
        let (numbered, others): (Vec<_>, Vec<_>) =
            (0..self.width()).partition(|&index| self.looks_numeric(index));
        let counts = numbered.len() > 1
            && (0..).zip(&numbered).all(|(n, &index)| self.field(index) == n.to_string());
        // `,0,1` and `0,1,b` from pandas, or `round,0.1,0.5`, where numbers name the experts.
        let is_heading = |&index: &usize| {
            let field = self.field(index);
            let is_known = expected.names.iter().any(|name| same(field, name));
            let has_digit = next.field(index).contains(|c: char| c.is_ascii_digit());
            is_known && has_digit || counts && index == 0 && is_unnamed(field)
        };
        if others.iter().any(is_heading) {
            return Ok(true);
        }
        let is_word = |&index: &usize| {
            let field = self.field(index);
            field.starts_with(char::is_alphabetic) && !field.contains(char::is_numeric)
        };
        let could_be_header = counts && others.iter().all(is_word);
        if !could_be_header || !expected.may_count_from_zero {
            return Ok(could_be_header);
        }
        let is_header =
            are_from_pandas(self.rows_after().flatten(), &numbered).ok_or_else(|| {
                self.locate(invalid!(
                "this row counts from 0, so it could be data or the header that pandas gives an \
                 array: replace it by names if it is a header, or write its 0 as 0.0"
            ))
            })?;
        let reading = if is_header { "the header that pandas writes" } else { "data" };
        warnings.push(format!("line {} counts from 0, and is taken as {reading}", self.line()));
        Ok(is_header)
    }
}

/// Whether pandas wrote the numbers below a row `0,1,2,…`, if the way they are written shows that.
///
/// It did if none is written as a whole number, unlike those of that row. It did not if a column
/// has both `1` and `0.5`, where it would write `1.0`.
fn are_from_pandas<'a>(rows: impl Iterator<Item = Row<'a>>, columns: &[usize]) -> Option<bool> {
    let width = columns.len();
    let mut has_whole = vec![false; width];
    let mut has_float = vec![false; width];
    let mut has_point_zero = false;
    for row in rows {
        for (index, field) in columns.iter().map(|&index| row.field(index)).enumerate() {
            let is_float = field.contains(['.', ',', 'e', 'E', 'i']);
            (if is_float { &mut has_float } else { &mut has_whole })[index] = true;
            has_point_zero |= field.ends_with(".0");
        }
    }
    let is_mixed = has_whole.iter().zip(&has_float).any(|(&whole, &float)| whole && float);
    // `0,1` alone is too usual a round of two experts for fractions below it to decide.
    let are_floats = !has_whole.contains(&true) && (has_point_zero || width > 2);
    (is_mixed || are_floats).then_some(are_floats)
}

/// What pandas and R write above the labels of the rows, and what pandas calls that when it reads it.
fn is_unnamed(heading: &str) -> bool {
    heading.is_empty() || heading.starts_with("Unnamed: 0")
}

impl<'a> NumericTable<'a> {
    /// The rows of data. None is wider than the columns.
    pub fn rows(&self) -> impl Iterator<Item = Result<Row<'a>>> + use<'a> {
        let width = self.columns.len();
        self.first.table.rows_after(self.last_above).map(move |row| row?.within(width))
    }

    /// Whether the columns have headings, other than the numbers that pandas gives them.
    pub fn has_names(&self) -> bool {
        let names = self.columns.iter().filter(|column| !is_unnamed(&column.name));
        self.header.is_some() && !(0..).zip(names).all(|(n, column)| column.name == n.to_string())
    }

    /// Whether what was taken for the header could be a remark instead.
    pub fn header_may_be_prose(&self) -> bool {
        self.header.as_ref().is_some_and(|header| header.may_be_prose)
    }

    /// Names the columns by their numbers, as if there were no header.
    pub fn forget_header(&mut self) {
        self.header = None;
        self.columns.iter_mut().for_each(|column| column.name = (column.index + 1).to_string());
    }

    /// Refuses a second row of words, for tables in which it could be data that is missing.
    pub fn check_one_header(&self) -> Result<()> {
        let cause = || invalid!("round 1 has no number in it, or this is a second header");
        self.second_header.as_ref().map_or(Ok(()), |row| Err(row.locate(cause())))
    }

    /// The column with the first of these names that the header holds.
    pub fn column_named(&self, names: &[&str]) -> Result<Option<&Column>> {
        let Some(header) = &self.header else { return Ok(None) };
        let Some(name) = names.iter().find(|name| header.holds(name)) else { return Ok(None) };
        Ok(Some(&self.columns[header.column(name)?.index + self.unheaded(self.columns.len())]))
    }

    /// Whether a column holds words and no number.
    #[inline]
    pub fn holds_words(&self, column: &Column) -> bool {
        self.holds_words[column.index]
    }

    /// Whether the column has no name, and holds the labels that pandas and R give to rows.
    pub fn is_index(&self, column: &Column) -> bool {
        let is_in_place = column.index == 0 || !self.first.looks_numeric(column.index);
        is_unnamed(&column.name) && is_in_place && self.identifies_rows(column)
    }

    /// Whether the column holds a different word or unsigned whole number in each row.
    pub fn identifies_rows(&self, column: &Column) -> bool {
        let mut seen = HashSet::new();
        self.rows().flatten().all(|row| {
            let field = row.field(column.index);
            let is_label = !row.looks_numeric(column.index) || field.parse::<u64>().is_ok();
            is_label && seen.insert(field.to_owned())
        })
    }

    /// How many columns come before the header's first field.
    fn unheaded(&self, width: usize) -> usize {
        let header = self.header.as_ref().filter(|header| !header.was_padded);
        header.map_or(0, |header| width - header.width())
    }

    fn name_columns(&mut self, width: usize) -> Result<()> {
        let unnamed = self.unheaded(width);
        let name = |index: usize| match &self.header {
            Some(header) => index.checked_sub(unnamed).map_or("", |at| header.name(at)).to_owned(),
            None => (index + 1).to_string(),
        };
        self.columns = (0..width).map(|index| Column { index, name: name(index) }).collect();
        let Some(header) = &self.header else { return Ok(()) };
        if header.width() + 1 < width || unnamed == 1 && !self.is_index(&self.columns[0]) {
            let cause = invalid!("{width} fields where the header has {}", header.width());
            return Err(self.first.locate(cause));
        }
        Ok(())
    }

    fn find_words(&self) -> Vec<bool> {
        // The columns that have had no number so far.
        let mut open = Vec::from_iter(0..self.columns.len());
        let mut has_words = vec![false; open.len()];
        let mut count = 0;
        for row in self.rows().flatten() {
            open.retain(|&index| !row.looks_numeric(index) && !is_dressed_number(row.field(index)));
            if open.is_empty() {
                break;
            }
            open.iter().for_each(|&index| has_words[index] |= !row.field(index).is_empty());
            count += 1;
        }
        let holds_words = |index: usize| {
            count >= LEAST_ROWS_OF_WORDS && has_words[index] && open.binary_search(&index).is_ok()
        };
        (0..has_words.len()).map(holds_words).collect()
    }
}

/// Whether the field is a value such as `$1,200.50`, `5 %`, `3 kg` or `True`. A column of them is
/// data that cannot be read, and must not be left out as if it held remarks.
fn is_dressed_number(field: &str) -> bool {
    let bare = field.trim_start_matches(|c: char| !c.is_alphanumeric());
    let bare = bare.trim_end_matches(|c: char| !c.is_ascii_digit());
    is_decimal(&bare.replace(|c: char| c.is_whitespace() || ",'_".contains(c), ""))
        || ["true", "false"].iter().any(|word| field.eq_ignore_ascii_case(word))
}
