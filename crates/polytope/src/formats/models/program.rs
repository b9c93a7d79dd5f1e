//! What the two formats of linear programs, MPS and LP, have in common.

use std::collections::HashMap;

use shiftbench_base::text::{excerpt, some_of};
use shiftbench_base::{Error, Result, ensure, invalid};

use super::draft::Draft;
use crate::geometry::Model;

/// Solvers take a bound of this size as infinite, and write 10³⁰ for one.
const INFINITE: f64 = 1e20;

pub(super) const SCENARIOS: &str = "the base model is read, and its scenarios are not";

/// A bound as solvers understand it.
pub(super) fn widened(value: f64) -> f64 {
    if value.abs() >= INFINITE { value * f64::INFINITY } else { value }
}

pub(super) fn refuse_integers(names: &[&str]) -> Result<()> {
    ensure!(
        names.is_empty(),
        "only continuous columns can be sampled, and these are integer: {}",
        some_of(names)
    );
    Ok(())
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

/// The model that the program's author wrote. `only_in_bounds` names the columns that nothing else
/// mentions, as some solvers write an unused column and as a misspelt name also looks.
pub(super) fn finish(
    draft: Draft,
    only_in_bounds: &[&str],
    warnings: &mut Vec<String>,
) -> Result<Model> {
    let model = draft.finish()?;
    ensure!(!model.columns().is_empty(), "the file has no columns");
    if !only_in_bounds.is_empty() {
        warnings.push(format!(
            "these are named only among the bounds, and are read as columns of their own: {}",
            some_of(only_in_bounds)
        ));
    }
    let slacks = find_range_slacks(&model);
    if slacks.is_empty() { Ok(model) } else { without_slacks(&model, &slacks) }
}

/// Solvers write a row with two sides as an equality, with a column of their own that takes up the
/// slack. CPLEX and Gurobi name it `Rg` and the row's name, and GLPK `~r_` and the row's number.
/// Such a column would tilt the body into another dimension, and so change its volume.
///
/// Returns the column and its coefficient for each row that has one.
fn find_range_slacks(model: &Model) -> HashMap<usize, (usize, f64)> {
    let mut uses = vec![0; model.columns().len()];
    model.rows().iter().flat_map(|row| &row.entries).for_each(|&(column, _)| uses[column] += 1);
    let equalities = model.rows().iter().enumerate().filter(|(_, row)| row.lower == row.upper);
    let slacks = equalities.filter_map(|(number, row)| {
        let is_slack = |&&(column, coefficient): &&(usize, f64)| {
            let name = &model.columns()[column].name;
            let is_named_so = name.strip_prefix("Rg") == Some(&row.name) || name.starts_with("~r_");
            is_named_so && uses[column] == 1 && coefficient.abs() == 1.0 && row.entries.len() > 1
        };
        Some((number, *row.entries.iter().find(is_slack)?))
    });
    slacks.collect()
}

fn without_slacks(model: &Model, slacks: &HashMap<usize, (usize, f64)>) -> Result<Model> {
    let mut is_slack = vec![false; model.columns().len()];
    slacks.values().for_each(|&(column, _)| is_slack[column] = true);
    let mut ranged = Model::new();
    let mut new_numbers = Vec::new();
    for (column, is_slack) in model.columns().iter().zip(is_slack) {
        let number =
            (!is_slack).then(|| ranged.add_column(&column.name, column.lower, column.upper));
        new_numbers.push(number.transpose()?);
    }
    for (number, row) in model.rows().iter().enumerate() {
        let (lower, upper) = match slacks.get(&number) {
            Some(&(column, sign)) => {
                let slack = &model.columns()[column];
                let [at_lower, at_upper] =
                    [slack.lower, slack.upper].map(|end| row.lower - sign * end);
                if sign < 0.0 { (at_lower, at_upper) } else { (at_upper, at_lower) }
            }
            None => (row.lower, row.upper),
        };
        let entries = row.entries.iter();
        let entries = entries.filter_map(|&(column, value)| Some((new_numbers[column]?, value)));
        ranged.add_row(&row.name, lower, upper, entries)?;
    }
    Ok(ranged)
}
