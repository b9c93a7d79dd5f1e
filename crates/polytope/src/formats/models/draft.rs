//! A model while it is being read. Files list coefficients by column, and a [`Model`] takes whole
//! rows.

use std::collections::HashMap;

use shiftbench_base::text::excerpt;
use shiftbench_base::{Result, ensure, limit};

use crate::geometry::{Model, Row};

/// The size of the bounds that COBRA tools give a reaction which has none.
pub(super) const COBRA_BOUND: f64 = 1000.0;
const MAX_NAME_BYTES: usize = 1_000;
const MAX_ROWS: usize = 1_000_000;

#[derive(Default)]
pub(super) struct Draft {
    /// Holds the columns, and no rows until the end.
    model: Model,
    rows: Vec<Row>,
    row_numbers: HashMap<String, usize>,
}

impl Draft {
    pub fn add_column(&mut self, name: &str, lower: f64, upper: f64) -> Result<usize> {
        check_name(name)?;
        self.model.add_column(name, lower, upper)
    }

    /// In a linear program a column exists from its first mention, and lies in [0, ∞) by default.
    pub fn mention_column(&mut self, name: &str) -> Result<usize> {
        self.column(name).map_or_else(|| self.add_column(name, 0.0, f64::INFINITY), Ok)
    }

    /// Adds a row that must come to 0, unless [`Self::bound_row`] says otherwise.
    pub fn add_row(&mut self, name: &str) -> Result<usize> {
        let number = self.rows.len();
        self.add_whole_row(name, 0.0, 0.0, Vec::new())?;
        let earlier = self.row_numbers.insert(name.to_owned(), number);
        ensure!(earlier.is_none(), "`{name}` is defined twice");
        Ok(number)
    }

    /// Adds a row that nothing refers to, so that its name need not be unique.
    pub fn add_whole_row(
        &mut self,
        name: &str,
        lower: f64,
        upper: f64,
        entries: Vec<(usize, f64)>,
    ) -> Result<()> {
        check_name(name)?;
        limit!(
            Rows,
            self.rows.len() + 1,
            MAX_ROWS,
            "the model is past the limit of {MAX_ROWS} rows"
        );
        self.rows.push(Row { name: name.to_owned(), lower, upper, entries });
        Ok(())
    }

    /// Coefficients at one place add up, as for a species on both sides of a reaction.
    pub fn add_entry(&mut self, row: usize, column: usize, coefficient: f64) {
        self.rows[row].entries.push((column, coefficient));
    }

    pub fn bound_column(&mut self, column: usize, lower: f64, upper: f64) -> Result<()> {
        self.model.set_bounds(column, lower, upper)
    }

    pub fn bound_row(&mut self, row: usize, lower: f64, upper: f64) {
        self.rows[row].lower = lower;
        self.rows[row].upper = upper;
    }

    pub fn column(&self, name: &str) -> Option<usize> {
        self.model.find_column(name)
    }

    pub fn row(&self, name: &str) -> Option<usize> {
        self.row_numbers.get(name).copied()
    }

    pub fn column_bounds(&self, column: usize) -> (f64, f64) {
        let column = &self.model.columns()[column];
        (column.lower, column.upper)
    }

    pub fn column_name(&self, column: usize) -> &str {
        &self.model.columns()[column].name
    }

    /// The model, less the rows that have no bound, such as an objective.
    pub fn finish(mut self) -> Result<Model> {
        for Row { name, lower, upper, entries } in self.rows {
            if (lower, upper) != (f64::NEG_INFINITY, f64::INFINITY) {
                self.model.add_row(name, lower, upper, entries)?;
            }
        }
        Ok(self.model)
    }
}

/// Names go into messages and into the header of the draws.
pub(super) fn check_name(name: &str) -> Result<()> {
    ensure!(!name.is_empty(), "a name is missing");
    ensure!(
        !name.contains(char::is_control),
        "the name `{}` holds a control character",
        excerpt(name)
    );
    let most = MAX_NAME_BYTES;
    limit!(InputBytes, name.len(), most, "`{}` is past the limit of {most} bytes", excerpt(name));
    Ok(())
}
