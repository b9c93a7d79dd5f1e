//! Finds a column of `trials.csv` for each figure that a command printed.

use std::collections::BTreeMap;

use super::trial::PRINTED;
use crate::harness::results::Record;
use crate::harness::study::{CPU, IDENTITY, MESSAGE, Study, is_word};

/// A figure keeps its name, in lower case and with `_` for what a word cannot hold. If the harness
/// has a column of that name, it gets the prefix `printed_`. Only `work` is the command's to fill.
pub(super) fn name_columns(record: &mut Record, study: &Study) {
    let subject = &record.setting.subject;
    let own = study.command(subject).map_or(&[][..], |command| &command.measures);
    let parameters = study.parameters();
    let measures = study.measures_of_subject(subject).map(|measure| measure.name);
    let fixed = measures.filter(|name| *name != "work" && own.iter().all(|own| own.name != *name));
    let taken = Vec::from_iter(
        fixed.chain(IDENTITY).chain([CPU, MESSAGE]).chain(parameters.iter().map(String::as_str)),
    );

    let mut named = BTreeMap::from(record.measures.clone());
    let printed = Vec::from_iter(named.extract_if(.., |name, _| name.starts_with(PRINTED)));
    for (name, value) in printed {
        let plain = |c: char| if c.is_alphanumeric() || c == '-' { c } else { '_' };
        let mut column: String =
            name[PRINTED.len()..].to_lowercase().chars().take(80).map(plain).collect();
        let is_taken = |column: &str| taken.iter().any(|name| name.to_lowercase() == column);
        if !is_word(&column) {
            column.insert_str(0, "printed_");
        }
        while is_taken(&column) || named.contains_key(&column) {
            column.insert_str(0, "printed_");
        }
        named.insert(column, value);
    }
    record.measures = named.into();
}
