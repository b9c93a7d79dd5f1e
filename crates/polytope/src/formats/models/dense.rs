//! Between a [`Model`] and rows that are written out in full.

use shiftbench_base::Result;

use crate::geometry::{HalfSpace, Model, Polytope};

/// The name of a column that has none of its own. Columns are counted from 0, and named from 1.
pub fn numbered_name(column: usize) -> String {
    format!("x{}", column + 1)
}

/// What messages call a row that has no name of its own.
pub(super) fn numbered_row(row: usize) -> String {
    format!("row {}", row + 1)
}

/// A model written out in full: its rows in their order, and then a row for each finite bound of a
/// column.
pub fn polytope_of(model: &Model) -> Result<Polytope> {
    let dimension = model.columns().len();
    let units: Vec<[(usize, f64); 1]> = (0..dimension).map(|column| [(column, 1.0)]).collect();
    let rows = model.rows().iter().map(|row| (row.lower, row.upper, &row.entries[..]));
    let bounds = model.columns().iter().zip(&units);
    let bounds = bounds.map(|(column, unit)| (column.lower, column.upper, &unit[..]));

    let mut inequalities = Vec::new();
    let mut equalities = Vec::new();
    for (lower, upper, entries) in rows.chain(bounds) {
        if lower == upper {
            equalities.push((1.0, upper, entries));
        } else {
            let sides = [(-1.0, lower, entries), (1.0, upper, entries)];
            inequalities.extend(sides.into_iter().filter(|(_, bound, _)| bound.is_finite()));
        }
    }
    Polytope::check_size(inequalities.len() + equalities.len(), dimension)?;
    let in_full = |&(sign, bound, entries): &(f64, f64, &[(usize, f64)])| {
        let mut normal = vec![0.0; dimension];
        entries.iter().for_each(|&(column, coefficient)| normal[column] = sign * coefficient);
        HalfSpace { normal, offset: sign * bound + 0.0 }
    };
    let mut polytope = Polytope::with_equalities(
        inequalities.iter().map(in_full).collect(),
        equalities.iter().map(in_full).collect(),
    )?;
    polytope.lost_digits = model.lost_digits;
    Ok(polytope)
}
