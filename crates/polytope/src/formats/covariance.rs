//! Covariance matrices as CSV, with names on neither edge, on one or on both.

use std::collections::HashMap;
use std::path::Path;

use itertools::Itertools;
use shiftbench_base::table::{Column, Expected, Row, Table};
use shiftbench_base::text::{excerpt, some_of};
use shiftbench_base::{Locate, Result, ensure, invalid, load};

use super::models::numbered_name;

/// Reads a covariance matrix from CSV, in the order of the coordinates that have these names.
pub fn read_covariance(path: &Path, coordinates: &[&str]) -> Result<Vec<Vec<f64>>> {
    Ok(load(path, |text, _| parse(text, coordinates))?.value)
}

/// The matrix, with its rows and columns in the order of `coordinates`.
fn parse(text: &str, coordinates: &[&str]) -> Result<Vec<Vec<f64>>> {
    let table = Table::new(text);
    // No variance is 0, so a row that starts with 0 is never data.
    let expected = Expected { names: coordinates, may_count_from_zero: false };
    let table = table.numeric(&expected, &mut Vec::new())?;
    let rows: Vec<_> = table.rows().try_collect()?;
    let has_no_number = |column: &&Column| {
        table.is_index(column) || rows.iter().all(|row| !row.looks_numeric(column.index))
    };
    let (others, columns): (Vec<_>, Vec<_>) = table.columns.iter().partition(has_no_number);
    let labels_rows = |other: &&Column| {
        let is_heading =
            |row: &Row| columns.iter().any(|column| column.name == row.field(other.index));
        other.index == 0 || table.is_index(other) || rows.iter().any(is_heading)
    };
    let label = others.into_iter().find(labels_rows);
    let size = coordinates.len();
    ensure!(
        (rows.len(), columns.len()) == (size, size),
        "the covariance has the wrong size: it is {} by {}, and there are {size} coordinates",
        rows.len(),
        columns.len()
    );
    let width = columns.last().map_or(0, |last| last.index + 1);
    if let Some(short) = rows.iter().find(|row| row.width() < width) {
        let cause = invalid!("the covariance has the wrong size: this row lacks its last entry");
        return Err(short.locate(cause));
    }

    let headings =
        table.has_names().then(|| columns.iter().map(|column| &*column.name).collect_vec());
    let labels = label.map(|label| rows.iter().map(|row| row.field(label.index)).collect_vec());
    let labels = labels.filter(|labels| labels.iter().any(|label| label.parse::<u64>().is_err()));
    // An edge without names is in the order of the other.
    let column_order = match headings.as_ref().or(labels.as_ref()) {
        Some(names) => order(names, coordinates)?,
        None => (0..size).collect(),
    };
    let row_order = match headings.zip(labels) {
        Some((headings, labels)) => {
            let names = column_order.iter().map(|&place| headings[place]).collect_vec();
            places(&labels, &names).at(|| "the rows' labels differ from the header")?
        }
        None => column_order.clone(),
    };
    let entries =
        |&row: &usize| column_order.iter().map(|&at| rows[row].number(columns[at])).collect();
    row_order.iter().map(entries).collect()
}

/// The place of each coordinate among the names of one edge.
fn order(names: &[&str], coordinates: &[&str]) -> Result<Vec<usize>> {
    // The draws of a plain list of rows are headed `x1,x2,…`, whatever its columns are called.
    let numbered = (0..coordinates.len()).map(numbered_name).collect_vec();
    let numbered = numbered.iter().map(String::as_str).collect_vec();
    places(names, coordinates).or_else(|error| match places(names, &numbered) {
        // The body has no names to match.
        Err(_) if coordinates == numbered => Ok((0..names.len()).collect()),
        found => found.map_err(|_| error.at("the names differ from the body's")),
    })
}

/// The place of each wanted name. Letter case matters only to settle a doubt.
fn places(names: &[&str], wanted: &[&str]) -> Result<Vec<usize>> {
    let exact: HashMap<&str, usize> = names.iter().copied().zip(0..).collect();
    let folded: HashMap<String, usize> =
        names.iter().map(|name| name.to_lowercase()).zip(0..).collect();
    let mut is_taken = vec![false; names.len()];
    let place = |name: &&str| {
        let place = exact.get(name).or_else(|| folded.get(&name.to_lowercase())).copied();
        let place = place.filter(|&place| !std::mem::replace(&mut is_taken[place], true));
        place.ok_or_else(|| invalid!("`{}` is not among {}", excerpt(name), some_of(names)))
    };
    wanted.iter().map(place).collect()
}

#[cfg(test)]
mod tests {
    use shiftbench_base::testing::{assert_refused, fuzz};

    use super::*;

    #[test]
    fn a_covariance_is_matched_to_the_coordinates_by_its_names() {
        let expected = [[1.0, 2.0], [2.0, 100.0]];
        for text in [
            "1,2\n2,100\n",
            "y,x\n100,2\n2,1\n",
            "# Y X\n100 2\n2 1\n",
            ",y,x\ny,100,2\nx,2,1\n",
            "asset,y,x\nx,2,1\ny,100,2\n",
            "y x\ny 100 2\nx 2 1\n",
            "x,y,\n2,100,y\n1,2,x\n",
            "x,y,note\n1,2,low\n2,100,high\n",
            "y,100,2\nx,2,1\n",
            "0,1\n1,2\n2,100\n",
            ",0,1\n0,1,2\n1,2,100\n",
            "x2,x1\n100,2\n2,1\n",
        ] {
            assert_eq!(parse(text, &["x", "y"]).unwrap(), expected, "{text}");
        }
        let unnamed_body = parse(",u,v\nv,2,100\nu,1,2\n", &["x1", "x2"]);
        assert_eq!(unnamed_body.unwrap(), expected);
        assert_refused(parse("y,z\n100,2\n2,1\n", &["x", "y"]), "`x` is not among `y`, `z`");
        assert_refused(parse(",x,y\nx,1,2\nz,2,100\n", &["x", "y"]), "rows' labels");
        fuzz(&[",y,x\ny,100,2\nx,2,1\n"], |text| parse(text, &["x", "y"]));
    }
}
