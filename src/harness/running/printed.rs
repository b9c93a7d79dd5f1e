//! Finds a column of `trials.csv` for each figure that a command printed.

use crate::harness::results::Measures;
use crate::harness::study::{CPU, IDENTITY, MESSAGE, Study, is_word};
use crate::harness::subjects::TimedCommand;

/// The characters of a figure's name that are kept.
const MAX_NAME: usize = 80;

/// The harness's own columns, in lower case. Only `work` is a command's to fill, with the measures
/// that it declares.
pub(super) fn taken_columns(command: &TimedCommand, study: &Study) -> Vec<String> {
    let is_its_own = |name| name == "work" || command.measures.iter().any(|own| own.name == name);
    let measures = study.measures_of_subject(&command.name).map(|measure| measure.name);
    let fixed = measures.filter(|&name| !is_its_own(name)).chain(IDENTITY).chain([CPU, MESSAGE]);
    fixed.map(String::from).chain(study.parameters()).map(|name| name.to_lowercase()).collect()
}

/// A figure keeps its name, in lower case and with `_` for what a word cannot hold. If that column
/// is taken or filled already, it gets the prefix `printed_`.
pub(super) fn column(name: &str, taken: &[String], filled: &Measures) -> String {
    let plain = |c: char| if c.is_alphanumeric() || c == '-' { c } else { '_' };
    let mut column: String = name.to_lowercase().chars().take(MAX_NAME).map(plain).collect();
    if !is_word(&column) {
        column.insert_str(0, "printed_");
    }
    while taken.contains(&column) || filled.get(&column).is_some() {
        column.insert_str(0, "printed_");
    }
    column
}
