//! Names that users choose, and those that are taken.

use shiftbench_base::{Result, ensure, invalid};
pub(crate) use shiftbench_growth::internal::{CPU, IDENTITY, MESSAGE, check_name, file_stem};

/// Whether a name can head a column of `trials.csv`.
pub(crate) fn is_word(name: &str) -> bool {
    name.len() <= 100
        && name.starts_with(char::is_alphabetic)
        && name.chars().all(|c| c.is_alphanumeric() || "_-".contains(c))
}

/// Refuses a name that is not among the known ones of its kind, and lists those.
pub(super) fn check_known(kind: &str, name: &str, known: &[&str]) -> Result<()> {
    ensure!(known.contains(&name), "no {kind} `{name}`: try {}", known.join(", "));
    Ok(())
}

pub(super) fn check_distinct(names: impl IntoIterator<Item: ToString>) -> Result<()> {
    let mut names: Vec<_> = names.into_iter().map(|name| name.to_string()).collect();
    names.sort();
    match names.array_windows().find(|[a, b]| a == b) {
        Some([name, _]) => Err(invalid!("`{name}` appears twice")),
        None => Ok(()),
    }
}
