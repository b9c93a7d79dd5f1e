//! Tables of text, whatever they end up as.

use std::fmt::Display;
use std::path::Path;

use shiftbench_base::Result;
use shiftbench_growth::internal::csv_of;

use crate::harness::{format_number, save};

/// Nobody reads more rows than this, and the CSV files have them all.
const MAX_SHOWN: usize = 1000;

pub(crate) struct TextTable {
    pub header: Vec<String>,
    pub rows: Vec<Vec<String>>,
}

impl TextTable {
    pub fn new(header: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { header: header.into_iter().map(Into::into).collect(), rows: Vec::new() }
    }

    pub fn push<const N: usize>(&mut self, fields: [&dyn Display; N]) {
        self.rows.push(fields.iter().map(ToString::to_string).collect());
    }

    /// It is not generic, so that all the columns of all the tables share its code.
    #[inline(never)]
    fn add_column(&mut self, name: &str, field: &dyn Fn(usize) -> String) {
        self.header.push(name.into());
        self.rows.iter_mut().enumerate().for_each(|(row, fields)| fields.push(field(row)));
    }

    pub(super) fn save(self, path: &Path) -> Result<()> {
        save(path, csv_of([self.header].into_iter().chain(self.rows))?)
    }
}

/// Builds a table with a row for each item, a column at a time.
pub(super) struct Columns<T> {
    items: Vec<T>,
    left_out: usize,
    table: TextTable,
}

impl<T: Copy> Columns<T> {
    pub fn of(items: impl IntoIterator<Item = T>) -> Self {
        let items = Vec::from_iter(items);
        let table = TextTable { header: Vec::new(), rows: vec![Vec::new(); items.len()] };
        Self { items, left_out: 0, table }
    }

    /// For people to read. If there are too many items, the last row says so.
    pub fn of_first(mut items: impl Iterator<Item = T>) -> Self {
        let first = Self::of(items.by_ref().take(MAX_SHOWN));
        Self { left_out: items.count(), ..first }
    }

    pub fn text<V: Display>(mut self, name: &str, value: impl Fn(T) -> V) -> Self {
        self.table.add_column(name, &|row| value(self.items[row]).to_string());
        self
    }

    /// An item that has no value gets an empty field.
    pub fn optional<V: Display>(self, name: &str, value: impl Fn(T) -> Option<V>) -> Self {
        self.text(name, |item| value(item).map(|value| value.to_string()).unwrap_or_default())
    }

    /// Every digit of a number that may be absent.
    pub fn number<V: Into<Option<f64>>>(self, name: &str, value: impl Fn(T) -> V) -> Self {
        self.optional(name, |item| value(item).into().map(format_number))
    }

    /// The columns `NAME_low` and `NAME_high`.
    pub fn interval(self, name: &str, ends: impl Fn(T) -> Option<[f64; 2]>) -> Self {
        self.number(&format!("{name}_low"), |item| Some(ends(item)?[0]))
            .number(&format!("{name}_high"), |item| Some(ends(item)?[1]))
    }

    pub fn finish(mut self) -> TextTable {
        if self.left_out > 0 {
            let mut note = vec![String::new(); self.table.header.len()];
            note[0] = format!("and {} more rows", self.left_out);
            self.table.rows.push(note);
        }
        self.table
    }
}
