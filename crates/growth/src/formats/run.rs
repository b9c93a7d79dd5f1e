//! The files of a run, as both the harness and a `Bench` write them.

use std::fmt;

use serde::{Deserialize, Serialize};
use shiftbench_base::table::write_row;
use shiftbench_base::text::excerpt;
use shiftbench_base::{Result, Seed, ensure};

/// The file that says what was run.
pub const MANIFEST: &str = "manifest.json";
/// The file with a row for each trial.
pub const TRIALS: &str = "trials.csv";

/// The columns of `trials.csv` that say which trial a row is.
pub const IDENTITY: [&str; 7] =
    ["experiment", "subject", "workload", "repetition", "seed", "status", "unit"];
/// The column that names the kind of CPU.
pub const CPU: &str = "cpu";
/// The column that says what went wrong.
pub const MESSAGE: &str = "message";

/// The unit of a trial that runs a command once.
pub(super) const UNIT_OF_COMMANDS: &str = "run";
/// The unit of a trial of a `Bench`. A bound on its time is judged with an allowance for caches.
pub const UNIT_OF_FUNCTIONS: &str = "function call";

/// How a trial ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    /// It succeeded.
    Ok,
    /// It finished, with an answer that failed its check.
    Wrong,
    /// It ended with an error.
    Failed,
    /// It panicked.
    Panicked,
    /// It passed its time limit.
    TimedOut,
    /// It was not tried, because a smaller one timed out.
    Skipped,
}

impl Status {
    /// Whether the trial gave an answer, right or wrong.
    pub fn has_answer(self) -> bool {
        matches!(self, Self::Ok | Self::Wrong)
    }
}

impl fmt::Display for Status {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// Some rows as CSV.
pub fn csv_of(rows: impl IntoIterator<Item = Vec<String>>) -> Result<Vec<u8>> {
    let mut table = csv::Writer::from_writer(Vec::new());
    rows.into_iter().try_for_each(|row| write_row(&mut table, row))?;
    Ok(table.into_inner().map_err(|error| error.into_error())?)
}

/// The shortest text that reads back as the same number.
pub fn format_number(value: f64) -> String {
    if value == 0.0 || (1e-4..1e16).contains(&value.abs()) {
        value.to_string()
    } else {
        format!("{value:e}")
    }
}

/// A name may hold anything that a field of a table keeps as it is.
pub fn check_name(name: &str) -> Result<()> {
    ensure!(
        (1..=100).contains(&name.len()) && name == name.trim() && !name.contains(char::is_control),
        "the name `{}` must be of 1 to 100 bytes, with no control character and no space at an end",
        excerpt(name)
    );
    Ok(())
}

/// A name for a file, which stays in its folder and means nothing to a shell or in a link.
pub fn file_stem(name: &str) -> String {
    let is_plain = |at, c: char| c.is_alphanumeric() || (at > 0 && "-_.".contains(c));
    let stem: String =
        name.char_indices().map(|(at, c)| if is_plain(at, c) { c } else { '_' }).collect();
    // The hash keeps apart names that differ only in what was replaced.
    if stem == name { stem } else { format!("{stem}-{:08x}", Seed(0).child(name).0 >> 32) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stem_stays_in_its_folder_and_apart_from_others() {
        assert_eq!(file_stem("tree-log-t_0.5"), "tree-log-t_0.5");
        assert!(file_stem("../../$(x)").starts_with("_._..___x_-"));
        assert_ne!(file_stem("a/b"), file_stem("a b"));
    }
}
