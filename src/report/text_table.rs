//! Tables of text, whatever they end up as.

use std::fmt::Display;
use std::path::Path;

use shiftbench_base::Result;
use shiftbench_base::table::write_row;

use crate::harness::save_with;

/// Nobody reads more rows than this, and the CSV files have them all.
const MAX_SHOWN: usize = 1000;

#[derive(Clone)]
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

    /// Adds a row for each item, for people to read. If there are too many, the last row says so.
    pub(super) fn fill<T>(
        &mut self,
        mut items: impl Iterator<Item = T>,
        row: impl Fn(T) -> Vec<String>,
    ) {
        self.rows.extend(items.by_ref().take(MAX_SHOWN).map(row));
        if let more @ 1.. = items.count() {
            let mut note = vec![String::new(); self.header.len()];
            note[0] = format!("and {more} more rows");
            self.rows.push(note);
        }
    }

    pub(super) fn save(&self, path: &Path) -> Result<()> {
        save_with(path, |out| {
            let mut writer = csv::Writer::from_writer(out);
            let mut rows = [&self.header].into_iter().chain(&self.rows);
            rows.try_for_each(|row| write_row(&mut writer, row))?;
            Ok(writer.flush()?)
        })
    }
}
