//! A polytope as a modeller states it: named columns and sparse named rows, each with bounds.

use std::collections::HashMap;

use shiftbench_base::{Result, ensure, limit};

use super::Polytope;

/// The points x with `lower` ≤ x ≤ `upper` in each column and `lower` ≤ a·x ≤ `upper` in each row.
///
/// An infinite bound is no bound, and equal bounds make an equality. In a metabolic network the
/// columns are the reactions, and each metabolite has a row whose bounds are both 0.
///
/// ```
/// use shiftbench_polytope::Model;
///
/// let mut model = Model::new();
/// let uptake = model.add_column("uptake", 0.0, 10.0)?;
/// let growth = model.add_column("growth", 0.0, f64::INFINITY)?;
/// model.add_row("glucose", 0.0, 0.0, [(uptake, 1.0), (growth, -2.0)])?;
/// assert_eq!(model.find_column("growth"), Some(growth));
/// # Ok::<(), shiftbench_polytope::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Model {
    /// The readers adjust bounds in place. Only the methods may add a column or a row.
    pub(crate) columns: Vec<Column>,
    pub(crate) rows: Vec<Row>,
    column_numbers: HashMap<String, usize>,
    entry_count: usize,
    /// The source had digits that `f64` dropped, so a flat body may really be a thin one.
    pub(crate) lost_digits: bool,
}

/// A variable of a [`Model`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Column {
    /// No other column has this name.
    pub name: String,
    /// The least value allowed, or −∞.
    pub lower: f64,
    /// The greatest value allowed, or ∞.
    pub upper: f64,
}

/// A linear constraint of a [`Model`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Row {
    /// What messages call the row.
    pub name: String,
    /// The least value allowed, or −∞.
    pub lower: f64,
    /// The greatest value allowed, or ∞.
    pub upper: f64,
    /// Column numbers in increasing order, each with its non-zero coefficient.
    pub entries: Vec<(usize, f64)>,
}

impl Model {
    /// The most columns that a model may have.
    pub const MAX_COLUMNS: usize = 50_000;

    /// A model with no columns and no rows.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a column under a new name and returns its number, counted from 0.
    ///
    /// A lower bound above the upper one is accepted here, and makes the model empty.
    pub fn add_column(&mut self, name: impl Into<String>, lower: f64, upper: f64) -> Result<usize> {
        let name = name.into();
        let number = self.columns.len();
        limit!(
            Dimensions,
            number + 1,
            Self::MAX_COLUMNS,
            "the model is past the limit of {number} columns"
        );
        check_bounds(&name, lower, upper)?;
        ensure!(!self.column_numbers.contains_key(&name), "two columns are named `{name}`");
        self.column_numbers.insert(name.clone(), number);
        self.columns.push(Column { name, lower, upper });
        Ok(number)
    }

    /// Adds a row and returns its number, counted from 0.
    ///
    /// `entries` are column numbers with their coefficients, in any order. The coefficients of a
    /// repeated column are added up.
    pub fn add_row(
        &mut self,
        name: impl Into<String>,
        lower: f64,
        upper: f64,
        entries: impl IntoIterator<Item = (usize, f64)>,
    ) -> Result<usize> {
        let name = name.into();
        check_bounds(&name, lower, upper)?;
        let mut entries: Vec<_> = entries.into_iter().collect();
        entries.sort_by_key(|&(column, _)| column);
        entries.dedup_by(|later, earlier| {
            let is_repeat = later.0 == earlier.0;
            if is_repeat {
                earlier.1 += later.1;
            }
            is_repeat
        });
        for &(column, coefficient) in &entries {
            ensure!(column < self.columns.len(), "`{name}` uses column {column}, which is missing");
            let column = &self.columns[column].name;
            ensure!(
                coefficient.is_finite(),
                "`{column}` has the coefficient {coefficient} in `{name}`"
            );
        }
        entries.retain(|&(_, coefficient)| coefficient != 0.0);
        let most = Polytope::MAX_ENTRIES;
        let entry_count = self.entry_count + entries.len();
        limit!(Entries, entry_count, most, "the model is past the limit of {most} entries");
        self.entry_count = entry_count;
        self.rows.push(Row { name, lower, upper, entries });
        Ok(self.rows.len() - 1)
    }

    /// The columns, in the order in which they were added. Draws have the same order.
    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// The rows, in the order in which they were added.
    pub fn rows(&self) -> &[Row] {
        &self.rows
    }

    /// The number of the column with this name.
    pub fn find_column(&self, name: &str) -> Option<usize> {
        self.column_numbers.get(name).copied()
    }

    /// Replaces a column's bounds.
    pub fn set_bounds(&mut self, column: usize, lower: f64, upper: f64) -> Result<()> {
        ensure!(column < self.columns.len(), "the model has no column {column}");
        let column = &mut self.columns[column];
        check_bounds(&column.name, lower, upper)?;
        column.lower = lower;
        column.upper = upper;
        Ok(())
    }

    /// Replaces each infinite bound of a column by ±`bound`.
    pub fn clip(&mut self, bound: f64) -> Result<()> {
        ensure!(
            bound > 0.0 && bound.is_finite(),
            "the bound must be positive and finite, not {bound}"
        );
        for column in &mut self.columns {
            if column.lower.is_infinite() {
                column.lower = -bound;
            }
            if column.upper.is_infinite() {
                column.upper = bound;
            }
        }
        Ok(())
    }
}

fn check_bounds(name: &str, lower: f64, upper: f64) -> Result<()> {
    ensure!(lower < f64::INFINITY, "`{name}` has the lower bound {lower}");
    ensure!(upper > f64::NEG_INFINITY, "`{name}` has the upper bound {upper}");
    Ok(())
}
