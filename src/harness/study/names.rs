//! Names that users choose, and those that are taken.

use shiftbench_base::text::excerpt;
use shiftbench_base::{Result, Seed, ensure, invalid};

/// The columns of `trials.csv` that say which trial a row is.
pub(crate) const IDENTITY: [&str; 7] =
    ["experiment", "subject", "workload", "repetition", "seed", "status", "unit"];
pub(crate) const CPU: &str = "cpu";
pub(crate) const MESSAGE: &str = "message";

/// Whether a name can head a column of `trials.csv`.
pub(crate) fn is_word(name: &str) -> bool {
    name.len() <= 100
        && name.starts_with(char::is_alphabetic)
        && name.chars().all(|c| c.is_alphanumeric() || "_-".contains(c))
}

/// A name may hold anything that a field of a table keeps as it is.
pub(super) fn check_name(name: &str) -> Result<()> {
    ensure!(
        (1..=100).contains(&name.len()) && name == name.trim() && !name.contains(char::is_control),
        "the name `{}` must be of 1 to 100 bytes, with no control character and no space at an end",
        excerpt(name)
    );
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

/// A name for a file, which stays in its folder and means nothing to a shell or in a link.
pub(crate) fn file_stem(name: &str) -> String {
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
