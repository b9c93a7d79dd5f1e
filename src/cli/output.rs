//! Data goes to standard output, and everything else to standard error.

use std::fmt::Display;
use std::io::{self, Write};

use comfy_table::{ColumnConstraint, ContentArrangement, Table, presets};
use console::Term;
use serde_json::Value;
use shiftbench_base::{Loaded, Result};

use crate::report::{Answer, TextTable};

/// Longer lines of prose are hard to read.
const MAX_WIDTH: u16 = 130;

pub(super) fn print(text: impl Display) -> Result<()> {
    Ok(writeln!(io::stdout(), "{text}")?)
}

pub(super) fn note(text: impl Display) {
    // There is nowhere left to report a failure to report.
    _ = writeln!(io::stderr(), "{text}");
}

pub(super) fn warn(text: impl Display) {
    note(format!("warning: {text}"));
}

/// Gives a file's warnings, and returns its contents.
pub(super) fn warned<T>(loaded: Loaded<T>) -> T {
    loaded.warnings.iter().for_each(warn);
    loaded.value
}

/// Prints an object as JSON, or as a line for each key.
pub(super) fn print_object(object: &Value, as_json: bool) -> Result<()> {
    if as_json {
        return print(object);
    }
    let entries = object.as_object().into_iter().flatten();
    let mut filled = entries.filter(|(_, value)| !value.is_null());
    filled.try_for_each(|(key, value)| print(format!("{key:<25} {}", plain(value))))
}

fn plain(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(plain).collect::<Vec<_>>().join(" to "),
        Value::Number(number) if number.is_f64() => {
            let rounded = format!("{:.7e}", number.as_f64().unwrap_or_default()).parse();
            crate::harness::format_number(rounded.unwrap_or_default())
        }
        other => other.to_string(),
    }
}

/// Prints a heading, and below it each line beside the word for how it stands.
pub(super) fn print_answer(answer: &Answer) -> Result<()> {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_content_arrangement(ContentArrangement::Dynamic);
    table.set_width(terminal_width().unwrap_or(MAX_WIDTH).min(MAX_WIDTH));
    table.add_rows(answer.rows());
    table.set_constraints([ColumnConstraint::ContentWidth]);
    print(format!("{}\n{}", answer.heading(), table.trim_fmt()))
}

pub(super) fn print_tables(tables: &[(&str, TextTable)]) -> Result<()> {
    tables.iter().try_for_each(|(heading, table)| print_table(heading, table))
}

pub(super) fn print_table(heading: &str, table: &TextTable) -> Result<()> {
    let mut printed = Table::new();
    printed.load_style(presets::UTF8_HORIZONTAL_ONLY);
    printed.set_content_arrangement(ContentArrangement::Dynamic);
    if let Some(width) = terminal_width() {
        printed.set_width(width);
    }
    printed.set_header(&table.header).add_rows(&table.rows);
    print(format!("{heading}\n{}\n", printed.trim_fmt()))
}

/// `None` unless standard output is a terminal.
fn terminal_width() -> Option<u16> {
    Term::stdout().size_checked().map(|(_, columns)| columns)
}
