//! The results of other benchmarking tools, each read as a list of benchmarks.

mod comparing;
mod criterion;
mod extra_p;
mod go;
mod google;
mod hyperfine;
mod jmh;
mod pytest;
mod table;
#[cfg(test)]
mod tests;

use std::path::Path;

use serde_json::Value;
use shiftbench_base::table::{Column, Row, Table};
use shiftbench_base::{Loaded, Locate, Result, invalid, json};

pub use self::comparing::{Imported, read_to_compare};
use self::table::{Argument, Benchmark};
use super::costs::{CostColumns, Costs};

/// Names with their values.
type Fields = Vec<(String, String)>;

/// A tool whose results can be read.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Tool {
    Criterion,
    ExtraP,
    Go,
    Google,
    Hyperfine,
    Jmh,
    Pytest,
}

impl Tool {
    fn name(self) -> &'static str {
        match self {
            Self::Criterion => "Criterion",
            Self::ExtraP => "Extra-P",
            Self::Go => "go test",
            Self::Google => "Google Benchmark",
            Self::Hyperfine => "hyperfine",
            Self::Jmh => "JMH",
            Self::Pytest => "pytest-benchmark",
        }
    }
}

/// Reads a folder of Criterion's.
pub(super) fn read_folder(path: &Path, asked: &CostColumns) -> Result<Loaded<Costs>> {
    let mut warnings = Vec::new();
    let benchmarks = criterion::read_folder(path)?;
    let costs = table::costs(&benchmarks, asked, &mut warnings).at(|| path.display())?;
    let costs = costs.finished(asked, &mut warnings);
    Ok(Loaded::from_file(path, costs, &warnings))
}

/// Reads the text if it is one of the tools'.
pub(super) fn parse(
    text: &str,
    asked: &CostColumns,
    warnings: &mut Vec<String>,
) -> Result<Option<Costs>> {
    let Some((tool, benchmarks)) = recognise(text, asked.cost, warnings)? else { return Ok(None) };
    let includes_start_up = tool == Tool::Hyperfine && hyperfine::includes_start_up(asked.cost);
    Ok(Some(Costs { includes_start_up, ..table::costs(&benchmarks, asked, warnings)? }))
}

/// The tool that wrote the text, if any did, and its benchmarks. `cost` names the measure of interest.
fn recognise(
    text: &str,
    cost: &str,
    warnings: &mut Vec<String>,
) -> Result<Option<(Tool, Vec<Benchmark>)>> {
    let table = Table::new(text);
    let hyperfine_csv = |names: &'static [&str]| Some((table.below_header(names).ok()?, names[1]));
    Ok(Some(if json::is_object(text) {
        let document: Value = json::parse(text)?;
        if let Some(runs) = document["benchmarks"].as_array() {
            match runs.iter().any(|run| run["stats"].is_object()) {
                true => (Tool::Pytest, pytest::from_json(runs)?),
                false => (Tool::Google, google::from_json(runs, warnings)?),
            }
        } else if let Some(results) = document["results"].as_array() {
            (Tool::Hyperfine, hyperfine::from_json(results, cost, warnings)?)
        } else if criterion::is_saved_file(&document) {
            return Err(invalid!(
                "this is one of Criterion's files: name the folder, such as target/criterion"
            ));
        } else {
            return Err(invalid!(
                "this JSON has neither the `benchmarks` of Google Benchmark or pytest-benchmark nor \
                 hyperfine's `results`"
            ));
        }
    } else if jmh::is_its_json(text) {
        (Tool::Jmh, jmh::from_json(text)?)
    } else if go::is_its_text(text) {
        (Tool::Go, go::from_text(text, warnings))
    } else if extra_p::is_its_text(text) {
        (Tool::ExtraP, extra_p::from_text(text)?)
    } else if let Ok((header, rows)) = table.below_header(&google::CSV_HEADER) {
        (Tool::Google, google::from_csv(&header, rows, warnings)?)
    } else if let Some(((header, rows), mean)) =
        hyperfine::CSV_HEADERS.into_iter().find_map(hyperfine_csv)
    {
        (Tool::Hyperfine, hyperfine::from_csv(&header, rows, mean, warnings)?)
    } else {
        return Ok(None);
    }))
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
