//! Polytopes as CSV rows `a₁,…,a_d,b` that mean a·x ≤ b, unless a column gives another relation.

use itertools::Itertools;
use shiftbench_base::numbers::infinity;
use shiftbench_base::table::{Column, Expected, NumericTable, Row, Table, unescaped};
use shiftbench_base::text::excerpt;
use shiftbench_base::{Result, ensure, invalid};

use super::dense::{numbered_name, numbered_row};
use super::digits::loses_digits;
use super::draft::check_name;
use crate::geometry::{Model, Polytope, Relation};

/// The headings of the bounds. `b` comes last, because it may also be a coordinate.
const BOUNDS: [&str; 7] =
    ["rhs", "right-hand side", "right hand side", "bound", "bounds", "limit", "b"];
/// The headings of the two sides of a range.
const SIDES: [&[&str]; 2] = [&["lower", "lb", "min"], &["upper", "ub", "max"]];
/// A column with one of these headings must hold relations, unless it holds numbers.
const RELATIONS: [&str; 8] =
    ["sense", "relation", "inequality", "operator", "op", "direction", "dir", "sign"];
/// A column with one of these headings labels the rows, unless it holds coefficients.
const LABELS: [&str; 8] = ["name", "label", "constraint", "row", "index", "id", "note", "comment"];
/// The rows that decide whether a column holds relations.
const ROWS_EXAMINED: usize = 100;

pub(super) fn parse(text: &str, warnings: &mut Vec<String>) -> Result<Model> {
    let table = Table::new(text);
    let names = [&BOUNDS[..], SIDES[0], SIDES[1], &["sense"]].concat();
    let table = table.numeric(&Expected { names: &names, may_count_from_zero: true }, warnings)?;
    let (mut coordinates, relation) = sort_columns(&table, warnings)?;
    let bounds = Bounds::find(&table, &coordinates, relation)?;
    coordinates.retain(|column| !bounds.are_in(column));
    ensure!(!coordinates.is_empty(), "the table has bounds and no coefficients");
    let dimension = coordinates.len();
    Polytope::check_size(1, dimension)?;

    let mut model = Model::new();
    let names = coordinates.iter().map(|column| &column.name);
    let are_named = table.has_names()
        && names.clone().all_unique()
        && names.clone().all(|name| check_name(name).is_ok() && name.parse::<u64>().is_err());
    for (index, name) in names.enumerate() {
        let name = if are_named { name.clone() } else { numbered_name(index) };
        model.add_column(name, f64::NEG_INFINITY, f64::INFINITY)?;
    }
    for (index, row) in table.rows().enumerate() {
        let row = row?;
        Polytope::check_size(index + 1, dimension)?;
        let normal: Vec<f64> = coordinates.iter().map(|column| row.number(column)).try_collect()?;
        let (lower, upper) = bounds.of(&row)?;
        if lower == f64::INFINITY || upper == f64::NEG_INFINITY {
            let bound = if upper < 0.0 { upper } else { lower };
            return Err(row.locate(invalid!("the bound is {bound}, so the body is empty")));
        }
        if lower.is_finite() || upper.is_finite() {
            model.add_row(numbered_row(index), lower, upper, normal.into_iter().enumerate())?;
            let mut fields = (0..row.width()).filter(|&index| loses_digits(row.field(index)));
            model.lost_digits = model.lost_digits || fields.any(|index| row.looks_numeric(index));
        }
    }
    Ok(model)
}

/// The columns that bound a row.
enum Bounds<'a> {
    /// A bound, and its relation if that is not always ≤.
    Single { bound: &'a Column, relation: Option<&'a Column> },
    /// A lower and an upper bound. An empty field means that there is none.
    Range([Option<&'a Column>; 2]),
}

/// The columns of numbers, and the column of relations if there is one. Any others are labels.
fn sort_columns<'a>(
    table: &'a NumericTable,
    warnings: &mut Vec<String>,
) -> Result<(Vec<&'a Column>, Option<&'a Column>)> {
    let examined = table.rows().take(ROWS_EXAMINED).flatten().collect_vec();
    let mut numbers = Vec::new();
    let mut relations = Vec::new();
    for column in &table.columns {
        let number = column.index + 1;
        if holds_relations(&examined, column) {
            relations.push(column);
        } else if is_label(table, &examined, column) {
            let name = excerpt(&column.name);
            warnings
                .push(format!("column {number} (`{name}`) is taken as a label, and is left out"));
        } else {
            ensure!(
                !column.name.is_empty() || number > 1,
                "the first column has no name: name it, or drop it if it is a row index"
            );
            numbers.push(column);
        }
    }
    ensure!(numbers.len() > 1, "line {}: a row needs at least two numbers", table.first.line());
    ensure!(
        relations.len() < 2,
        "two columns hold relations: write a range as two rows, or as columns `lower` and `upper`"
    );
    Ok((numbers, relations.pop()))
}

impl<'a> Bounds<'a> {
    /// Goes by the headings, or else takes the last of the columns of `numbers`.
    fn find(
        table: &'a NumericTable,
        numbers: &[&'a Column],
        relation: Option<&'a Column>,
    ) -> Result<Self> {
        let named = table.column_named(&BOUNDS)?;
        let sides = [table.column_named(SIDES[0])?, table.column_named(SIDES[1])?];
        let is_b = named.is_some_and(|column| column.name.eq_ignore_ascii_case("b"));
        let last = numbers[numbers.len() - 1];
        let is_b_inside = is_b && named.is_some_and(|b| b.index != last.index);
        let is_b_doubtful =
            is_b_inside && numbers.len() > 2 && table.column_named(&["a"])?.is_some();
        let is_range = match sides {
            [Some(_), Some(_)] => named.is_none() || is_b_inside,
            [None, None] => false,
            _ => named.is_none(),
        };
        if is_range && relation.is_none() {
            return Ok(Self::Range(sides));
        }
        let Some(relation) = relation else {
            ensure!(
                !is_b_doubtful,
                "the header has `a` and `b`, so `b` could be a coordinate or the bound: head the \
                 bounds `rhs`"
            );
            return Ok(Self::Single { bound: named.unwrap_or(last), relation: None });
        };
        let left = numbers.iter().filter(|column| column.index < relation.index).count();
        let right = numbers.len() - left;
        ensure!(
            named.is_some() || right < 2 || left == 0,
            "several numbers follow the relation: head the bounds `rhs`"
        );
        // In `a,b,sense,c`, the relation shows that `b` is a coordinate.
        let bound = named.filter(|_| !(is_b_doubtful && right == 1)).unwrap_or(last);
        Ok(Self::Single { bound, relation: Some(relation) })
    }

    fn are_in(&self, column: &Column) -> bool {
        match self {
            Self::Single { bound, .. } => bound.index == column.index,
            Self::Range(sides) => sides.iter().flatten().any(|side| side.index == column.index),
        }
    }

    fn of(&self, row: &Row) -> Result<(f64, f64)> {
        let value = |column: &Column| {
            infinity(row.field(column.index)).map_or_else(|| row.number(column), Ok)
        };
        match *self {
            Self::Single { bound, relation: None } => Ok(Relation::AtMost.bounds(value(bound)?)),
            Self::Single { bound, relation: Some(column) } => {
                let unknown = || {
                    let field = excerpt(row.field(column.index));
                    row.locate(invalid!("`{field}` is not a relation: write <=, >= or ="))
                };
                Ok(relation_in(row, column).ok_or_else(unknown)?.bounds(value(bound)?))
            }
            Self::Range([lower, upper]) => {
                let is_filled = |column: &&Column| !row.field(column.index).is_empty();
                let lower = lower.filter(is_filled).map_or(Ok(f64::NEG_INFINITY), value)?;
                Ok((lower, upper.filter(is_filled).map_or(Ok(f64::INFINITY), value)?))
            }
        }
    }
}

/// A relation as a symbol, as the letter of MPS, or in words.
fn relation_in(row: &Row, column: &Column) -> Option<Relation> {
    let field = unescaped(row.field(column.index)).trim_start_matches('\'');
    Relation::of_symbol(field).or_else(|| match field.to_lowercase().as_str() {
        "l" | "le" | "leq" | "at most" | "max" => Some(Relation::AtMost),
        "g" | "ge" | "geq" | "at least" | "min" => Some(Relation::AtLeast),
        "e" | "eq" | "equal" => Some(Relation::Equal),
        _ => None,
    })
}

fn holds_relations(rows: &[Row], column: &Column) -> bool {
    let name = column.name.to_lowercase();
    if rows.first().is_none_or(|row| row.looks_numeric(column.index)) {
        // Programs disagree on what the numbers -1, 0 and 1 mean here, so they are refused.
        return name == "sense";
    }
    RELATIONS.contains(&&*name)
        || rows.iter().any(|row| Relation::of_symbol(row.field(column.index)).is_some())
        || !LABELS.contains(&&*name) && rows.iter().all(|row| relation_in(row, column).is_some())
}

fn is_label(table: &NumericTable, rows: &[Row], column: &Column) -> bool {
    let is_headed_so = LABELS.contains(&&*column.name.to_lowercase());
    let has_no_number = || rows.iter().all(|row| !row.looks_numeric(column.index));
    table.holds_words(column)
        || table.is_index(column)
        || is_headed_so && (has_no_number() || table.identifies_rows(column))
}
