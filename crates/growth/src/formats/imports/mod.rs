//! The results of other benchmarking tools, each read as a list of benchmarks.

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

use serde_json::{Map, Value};
use shiftbench_base::table::{Column, Row, Table};
use shiftbench_base::{Loaded, Result, ensure, invalid, json, load};

pub use self::table::{Benchmark, parameters_of};

/// Names with their values.
type Fields = Vec<(String, String)>;

/// What one tool measured.
#[derive(Debug)]
pub struct Results {
    /// The tool's name.
    pub tool: &'static str,
    /// There is at least one.
    pub benchmarks: Vec<Benchmark>,
    /// Whether a benchmark that failed may be missing from them.
    pub omits_failures: bool,
    /// Whether the measure of interest is work that includes the start-up of a process.
    includes_start_up: bool,
}

impl Results {
    fn new(tool: &'static str, benchmarks: Vec<Benchmark>) -> Self {
        Self { tool, benchmarks, omits_failures: false, includes_start_up: false }
    }

    /// Reads any tool's file, or Criterion's folder. `cost` names the measure of interest.
    pub fn read(path: &Path, cost: &str) -> Result<Loaded<Self>> {
        if path.is_dir() {
            return Ok(Loaded::from_file(path, criterion::read_folder(path)?, &[]));
        }
        let unknown = || invalid!("this is neither a run's folder nor the results of a known tool");
        load(path, |text, warnings| Self::recognise(text, cost, warnings)?.ok_or_else(unknown))
    }

    /// Reads the text if it is one of the tools'.
    pub(super) fn recognise(
        text: &str,
        cost: &str,
        warnings: &mut Vec<String>,
    ) -> Result<Option<Self>> {
        let table = Table::new(text);
        let results = if json::is_object(text) {
            Self::from_json(&json::parse(text)?, cost, warnings)?
        } else if jmh::is_its_json(text) {
            jmh::read(text)?
        } else if go::is_its_text(text) {
            go::read(text, warnings)
        } else if extra_p::is_its_text(text) {
            extra_p::read(text)?
        } else if let Ok((header, rows)) = table.below_header(&google::CSV_HEADER) {
            google::read(&objects(&header, rows)?, warnings)?
        } else if let Some(results) = hyperfine::from_csv(&table, warnings)? {
            hyperfine::read(&results, cost, warnings)?
        } else {
            return Ok(None);
        };
        ensure!(!results.benchmarks.is_empty(), "the file has no finished run");
        Ok(Some(results))
    }

    fn from_json(document: &Value, cost: &str, warnings: &mut Vec<String>) -> Result<Self> {
        if let Some(runs) = document["benchmarks"].as_array() {
            let is_pytests = runs.iter().any(|run| run["stats"].is_object());
            return if is_pytests { pytest::read(runs) } else { google::read(runs, warnings) };
        }
        if let Some(results) = document["results"].as_array() {
            return hyperfine::read(results, cost, warnings);
        }
        ensure!(
            !criterion::is_saved_file(document),
            "this is one of Criterion's files: name the folder, such as target/criterion"
        );
        Err(invalid!(
            "this JSON has neither the `benchmarks` of Google Benchmark or pytest-benchmark nor \
             hyperfine's `results`"
        ))
    }
}

/// The rows of a tool's CSV, as the objects of its JSON. Numbers get a decimal point, and of two
/// columns with one name the first holds.
fn objects<'a>(header: &Row, rows: impl Iterator<Item = Result<Row<'a>>>) -> Result<Vec<Value>> {
    let object = |row: Row| {
        let mut object = Map::new();
        for index in (0..row.width()).filter(|&index| !row.field(index).is_empty()) {
            let column = Column { index, name: usual_case(header.field(index)) };
            let field = row.field(index);
            let has_decimal_comma = field.contains(',') && row.looks_numeric(index);
            let value = if has_decimal_comma { &row.number(&column)?.to_string() } else { field };
            object.entry(column.name).or_insert(value.into());
        }
        Ok(object.into())
    };
    rows.map(|row| object(row?)).collect()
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
