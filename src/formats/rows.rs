//! Polytopes as CSV rows `a₁,…,a_d,b`.

use super::matrix::Header;
use super::numbers::loses_digits;
use super::table::Table;
use crate::base::{Result, invalid};
use crate::geometry::{HalfSpace, Polytope};

pub(super) fn parse(text: &str) -> Result<Polytope> {
    let table = Table::new(text);
    let (Header { row: header, columns }, rows) = table.numeric_rows()?;
    if let Some(header) = header {
        let is_bound = |index| header.cell(index).eq_ignore_ascii_case("b");
        if is_bound(0) && !is_bound(columns.len() - 1) {
            return Err(header.locate(invalid!("the bound `b` must be the last column")));
        }
    }
    let (mut sides, mut lost_digits) = (Vec::new(), false);
    for row in rows {
        let row = row?;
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
