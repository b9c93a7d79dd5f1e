//! A reduced polytope and its map back, as files for other samplers.

use std::io::Write;
use std::path::Path;

use shiftbench_base::table::write_row;
use shiftbench_base::{Result, has_extension};

use super::write_polytope;
use crate::geometry::{Model, Polytope, Reduced};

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
    for ((column, origin), coefficients) in
        model.columns().iter().zip(&reduced.origin).zip(&reduced.basis)
    {
        let numbers = [origin].into_iter().chain(coefficients).map(in_full);
        write_row(&mut writer, [column.name.clone()].into_iter().chain(numbers))?;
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
