//! What the two formats of linear programs, MPS and LP, have in common.

use itertools::Itertools;
use shiftbench_base::text::{excerpt, some_of};
use shiftbench_base::{Error, Result, ensure, invalid};

use super::draft::Draft;
use crate::geometry::{Column, Model, Row};

/// Solvers take a bound of this size as infinite, and write 10³⁰ for one.
const INFINITE: f64 = 1e20;

/// The sides of a column that has no bounds.
pub(super) const FREE: [Option<f64>; 2] = [Some(f64::NEG_INFINITY), Some(f64::INFINITY)];

/// A linear program while it is being read.
#[derive(Default)]
pub(super) struct Program<'a> {
    pub draft: Draft,
    pub integers: Vec<&'a str>,
    pub has_scenarios: bool,
    /// The columns that nothing else mentions, as some solvers write an unused column and as a
    /// misspelt name also looks.
    only_in_bounds: Vec<&'a str>,
}

impl<'a> Program<'a> {
    /// A column exists from its first mention, and lies in [0, ∞) by default.
    pub fn column(&mut self, name: &str) -> Result<usize> {
        let known = self.draft.model.find_column(name);
        known.map_or_else(|| self.draft.add_column(name, 0.0, f64::INFINITY), Ok)
    }

    /// The same, for a mention among the bounds.
    pub fn column_to_bound(&mut self, name: &'a str) -> Result<usize> {
        if self.draft.model.find_column(name).is_none() {
            self.only_in_bounds.push(name);
        }
        self.column(name)
    }

    /// The model that the program's author wrote.
    pub fn finish(self, warnings: &mut Vec<String>) -> Result<Model> {
        ensure!(
            self.integers.is_empty(),
            "only continuous columns can be sampled, and these are integer: {}",
            some_of(&self.integers.iter().unique().collect_vec())
        );
        let model = self.draft.finish()?;
        ensure!(!model.columns().is_empty(), "the file has no columns");
        if self.has_scenarios {
            warnings.push("the base model is read, and its scenarios are not".into());
        }
        if !self.only_in_bounds.is_empty() {
            warnings.push(format!(
                "these are named only among the bounds, and are read as columns of their own: {}",
                some_of(&self.only_in_bounds)
            ));
        }
        without_range_slacks(model)
    }
}

/// A bound as solvers understand it.
pub(super) fn widened(value: f64) -> f64 {
    if value.abs() >= INFINITE { value * f64::INFINITY } else { value }
}

pub(super) fn semi_continuous(name: &str) -> Error {
    invalid!("column `{}` is semi-continuous, so the feasible set is not a polytope", excerpt(name))
}

pub(super) fn nonlinear(heading: &str) -> Error {
    invalid!(
        "`{}` starts constraints that are not linear, so the feasible set is not a polytope",
        excerpt(heading.trim())
    )
}

/// Solvers write a row with two sides as an equality, with a column of their own that takes up the
/// slack. CPLEX and Gurobi name it `Rg` and the row's name, and GLPK `~r_` and the row's number.
/// Such a column would tilt the body into another dimension, and so change its volume.
fn without_range_slacks(mut model: Model) -> Result<Model> {
    let Model { columns, rows, .. } = &mut model;
    let mut uses = vec![0; columns.len()];
    rows.iter().flat_map(|row| &row.entries).for_each(|&(column, _)| uses[column] += 1);
    let mut is_slack = vec![false; columns.len()];
    for row in rows.iter_mut().filter(|row| row.lower == row.upper && row.entries.len() > 1) {
        let slack = row.entries.iter().position(|&(column, coefficient)| {
            let name = &columns[column].name;
            let is_named_so = name.strip_prefix("Rg") == Some(&row.name) || name.starts_with("~r_");
            is_named_so && uses[column] == 1 && coefficient.abs() == 1.0
        });
        let Some((column, sign)) = slack.map(|place| row.entries.remove(place)) else { continue };
        let ends = [columns[column].lower, columns[column].upper].map(|end| row.lower - sign * end);
        [row.lower, row.upper] = if sign < 0.0 { ends } else { [ends[1], ends[0]] };
        is_slack[column] = true;
    }
    if !is_slack.contains(&true) {
        return Ok(model);
    }

    let mut ranged = Model::new();
    let mut numbers = vec![0; columns.len()];
    for column in (0..columns.len()).filter(|&column| !is_slack[column]) {
        let Column { name, lower, upper } = &columns[column];
        numbers[column] = ranged.add_column(name, *lower, *upper)?;
    }
    for Row { name, lower, upper, entries } in model.rows {
        let renumbered = entries.into_iter().map(|(column, a)| (numbers[column], a));
        ranged.add_row(name, lower, upper, renumbered)?;
    }
    Ok(ranged)
}
