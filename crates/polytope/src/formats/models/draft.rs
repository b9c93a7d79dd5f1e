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
    pub model: Model,
    /// Coefficients at one place add up, as for a species on both sides of a reaction.
    pub rows: Vec<Row>,
    row_numbers: HashMap<String, usize>,
}

impl Draft {
    pub fn add_column(&mut self, name: &str, lower: f64, upper: f64) -> Result<usize> {
        check_name(name)?;
        self.model.add_column(name, lower, upper)
    }

    /// Adds a row that can be found by its name. It has no entries yet, and must come to 0.
    pub fn declare_row(&mut self, name: &str) -> Result<usize> {
        let number = self.rows.len();
        self.add_row(Row { name: name.to_owned(), lower: 0.0, upper: 0.0, entries: Vec::new() })?;
        let earlier = self.row_numbers.insert(name.to_owned(), number);
        ensure!(earlier.is_none(), "`{name}` is defined twice");
        Ok(number)
    }

    /// Adds a row that nothing refers to, so that its name need not be unique.
    pub fn add_row(&mut self, row: Row) -> Result<()> {
        check_name(&row.name)?;
        let count = self.rows.len() + 1;
        limit!(Rows, count, MAX_ROWS, "the model is past the limit of {MAX_ROWS} rows");
        self.rows.push(row);
        Ok(())
    }

    pub fn row(&self, name: &str) -> Option<usize> {
        self.row_numbers.get(name).copied()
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
