//! The results of other benchmarking tools, each read as a list of benchmarks.

mod criterion;
mod google;
mod hyperfine;
mod table;
#[cfg(test)]
mod tests;

use std::path::Path;

use serde_json::Value;
use shiftbench_base::table::{Column, Row, Table};
use shiftbench_base::{Loaded, Locate, Result, invalid, json};

use self::table::{Argument, Benchmark};
use super::costs::{CostColumns, Costs};

/// Names with their values.
type Fields = Vec<(String, String)>;

/// Reads a folder of Criterion's.
pub(super) fn read_folder(path: &Path, asked: &CostColumns) -> Result<Loaded<Costs>> {
    let mut warnings = Vec::new();
    let benchmarks = criterion::read_folder(path)?;
    let costs = table::costs(&benchmarks, asked, &mut warnings).at(|| path.display())?;
    Ok(Loaded::from_file(path, costs, &warnings))
}

/// Reads the text if it is JSON, or CSV with the header of one of the tools.
pub(super) fn parse(
    text: &str,
    asked: &CostColumns,
    warnings: &mut Vec<String>,
) -> Result<Option<Costs>> {
    let of_processes = hyperfine::includes_start_up(asked.cost);
    let table = Table::new(text);
    let hyperfine_csv = |names: &'static [&str]| Some((table.below_header(names).ok()?, names[1]));
    let (benchmarks, includes_start_up) = if json::is_object(text) {
        let document: Value = json::parse(text)?;
        if let Some(runs) = document["benchmarks"].as_array() {
            (google::from_json(runs, warnings)?, false)
        } else if let Some(results) = document["results"].as_array() {
            (hyperfine::from_json(results, asked.cost, warnings)?, of_processes)
        } else if criterion::is_saved_file(&document) {
            return Err(invalid!(
                "this is one of Criterion's files: name the folder, such as target/criterion"
            ));
        } else {
            return Err(invalid!(
                "this JSON has neither Google Benchmark's `benchmarks` nor hyperfine's `results`"
            ));
        }
    } else if let Ok((header, rows)) = table.below_header(&google::CSV_HEADER) {
        (google::from_csv(&header, rows, warnings)?, false)
    } else if let Some(((header, rows), mean)) =
        hyperfine::CSV_HEADERS.into_iter().find_map(hyperfine_csv)
    {
        (hyperfine::from_csv(&header, rows, mean, warnings)?, of_processes)
    } else {
        return Ok(None);
    };
    Ok(Some(Costs { includes_start_up, ..table::costs(&benchmarks, asked, warnings)? }))
}

fn field<'a>(fields: &'a Fields, name: &str) -> Option<&'a str> {
    fields.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
}

/// The fields of a CSV row that are not empty, with their names. Numbers get a decimal point.
fn fields(header: &Row, row: &Row) -> Result<Fields> {
    let filled = (0..row.width()).filter(|&index| !row.field(index).is_empty());
    let field = |index| {
        let column = Column { index, name: usual_case(header.field(index)) };
        let has_decimal_comma = row.field(index).contains(',') && row.looks_numeric(index);
        let value = if has_decimal_comma {
            row.number(&column)?.to_string()
        } else {
            row.field(index).to_owned()
        };
        Ok((column.name, value))
    };
    filled.map(field).collect()
}

/// The tools write their own names in lower case. The name of a parameter is the user's.
fn usual_case(name: &str) -> String {
    match name.split_at_checked(hyperfine::PARAMETER.len()) {
        Some((prefix, rest)) if prefix.eq_ignore_ascii_case(hyperfine::PARAMETER) => {
            [hyperfine::PARAMETER, rest].concat()
        }
        _ => name.to_lowercase(),
    }
}

/// The entries of a JSON object that are single values.
fn fields_of(object: &Value) -> Fields {
    let entries = object.as_object().into_iter().flatten();
    entries.filter_map(|(key, value)| Some((key.clone(), field_of(value)?))).collect()
}

/// A number, a string or a truth value as a field holds it. hyperfine 2 wraps each in an object.
fn field_of(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        Value::Object(wrapper) => field_of(wrapper.get("value")?),
        _ => None,
    }
}
