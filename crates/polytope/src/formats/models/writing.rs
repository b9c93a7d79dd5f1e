//! Polytopes as files for other samplers, and the map from a reduced one back to its model.

use std::io::Write;
use std::iter::once;
use std::path::Path;

use itertools::Itertools;
use shiftbench_base::table::write_row;
use shiftbench_base::{Result, has_extension};

use crate::geometry::{Model, Polytope, Reduced};

/// Writes a polytope as an `.ine` file.
pub fn write_polytope(polytope: &Polytope, mut out: impl Write) -> Result<()> {
    let equalities = polytope.equalities();
    let inequalities = polytope.inequalities();
    writeln!(out, "H-representation")?;
    if !equalities.is_empty() {
        writeln!(out, "linearity {} {}", equalities.len(), (1..=equalities.len()).join(" "))?;
    }
    let rows = equalities.len() + inequalities.len();
    let columns = polytope.dimension() + 1;
    writeln!(out, "begin\n{rows} {columns} real")?;
    for row in equalities.iter().chain(inequalities) {
        writeln!(out, "{} {}", row.offset, row.normal.iter().map(|a| 0.0 - a).format(" "))?;
    }
    Ok(writeln!(out, "end")?)
}

/// Writes a polytope without equalities in the format that the file's name calls for.
pub fn write_polytope_as(path: &Path, polytope: &Polytope, out: impl Write) -> Result<()> {
    if !has_extension(path, ".csv") {
        return write_polytope(polytope, out);
    }
    let mut writer = csv::Writer::from_writer(out);
    write_row(&mut writer, axis_names(polytope).chain(["b".to_owned()]))?;
    for side in polytope.inequalities() {
        write_row(&mut writer, side.normal.iter().chain([&side.offset]).map(in_full))?;
    }
    Ok(writer.flush()?)
}

/// Writes a row for each of the model's columns: its name, its value at y = 0, and its
/// coefficients.
pub fn write_map(model: &Model, reduced: &Reduced, out: impl Write) -> Result<()> {
    let mut writer = csv::Writer::from_writer(out);
    let header = ["column", "origin"].map(String::from);
    write_row(&mut writer, header.into_iter().chain(axis_names(&reduced.polytope)))?;
    for (index, column) in model.columns().iter().enumerate() {
        let numbers = once(&reduced.origin[index]).chain(&reduced.basis[index]);
        write_row(&mut writer, once(column.name.clone()).chain(numbers.map(in_full)))?;
    }
    Ok(writer.flush()?)
}

fn axis_names(polytope: &Polytope) -> impl Iterator<Item = String> {
    (1..=polytope.dimension()).map(|axis| format!("y{axis}"))
}

/// The shortest text that reads back as the same number.
fn in_full(number: &f64) -> String {
    format!("{number:?}")
}
