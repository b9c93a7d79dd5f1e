//! Polytopes as CSV rows `a₁,…,a_d,b`.

use super::numbers::loses_digits;
use super::table::{Column, Row, Table};
use crate::base::{Result, invalid};
use crate::geometry::{HalfSpace, Polytope};

pub(super) fn parse(text: &str) -> Result<Polytope> {
    let table = Table::new(text);
    let (mut header, mut columns) = (None, Vec::new());
    let (mut sides, mut lost_digits) = (Vec::new(), false);
    for row in table.rows() {
        let row = row?;
        if sides.is_empty() {
            // Titles and the header hold no number; a row that holds any is data.
            if !(0..row.width()).any(|index| row.looks_numeric(index)) {
                header = Some(row);
                continue;
            }
            columns = name_columns(header.as_ref(), &row)?;
        }
        if row.width() != columns.len() {
            let (found, expected) = (row.width(), columns.len());
            return Err(row.locate(invalid!("{found} cells where the first row has {expected}")));
        }
        Polytope::check_size(sides.len() + 1, columns.len() - 1)?;
        let mut normal =
            columns.iter().map(|column| row.number(column)).collect::<Result<Vec<_>>>()?;
        let offset = normal.pop().unwrap_or_default();
        sides.push(HalfSpace { normal, offset });
        lost_digits |= row.cells().any(loses_digits);
    }
    let mut polytope = Polytope::new(sides)?;
    polytope.lost_digits = lost_digits;
    Ok(polytope)
}

fn name_columns(header: Option<&Row>, first: &Row) -> Result<Vec<Column>> {
    let width = first.width();
    if width < 2 {
        return Err(first.locate(invalid!("a row needs its coefficients and then its bound")));
    }
    if let Some(header) = header.filter(|header| header.width() > width) {
        let expected = header.width();
        return Err(first.locate(invalid!("{width} cells where the header has {expected}")));
    }
    let header = header.filter(|header| header.width() == width);
    if let Some(header) = header {
        let is_bound = |index| header.cell(index).eq_ignore_ascii_case("b");
        if header.cell(0).is_empty() {
            return Err(header.locate(invalid!("the first column has no name: drop the row index")));
        } else if is_bound(0) && !is_bound(width - 1) {
            return Err(header.locate(invalid!("the bound `b` must be the last column")));
        }
    }
    let name = |index: usize| header.map_or((index + 1).to_string(), |row| row.cell(index).into());
    Ok((0..width).map(|index| Column { index, name: name(index) }).collect())
}
