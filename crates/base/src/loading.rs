//! What every reader does around its parser.

use std::path::Path;

use crate::{Locate, Result, text};

/// What a file held, and anything about it that its author should hear.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Loaded<T> {
    /// The contents.
    pub value: T,
    /// Oddities that did not prevent reading it.
    pub warnings: Vec<String>,
}

impl<T> Loaded<T> {
    /// Converts the contents, and keeps the warnings.
    pub fn map<U>(self, convert: impl FnOnce(T) -> U) -> Loaded<U> {
        Loaded { value: convert(self.value), warnings: self.warnings }
    }

    /// Puts the file's name before each warning.
    #[doc(hidden)]
    pub fn from_file(path: &Path, value: T, warnings: &[String]) -> Self {
        let named = |warning| format!("{}: {warning}", path.display());
        Self { value, warnings: warnings.iter().map(named).collect() }
    }
}

/// Reads a file and parses its text. Any error, and each warning, names the file.
pub fn load<T>(
    path: &Path,
    parse: impl Fn(&str, &mut Vec<String>) -> Result<T>,
) -> Result<Loaded<T>> {
    let mut warnings = Vec::new();
    let value = parse(&text::read(path)?, &mut warnings).at(|| path.display())?;
    Ok(Loaded::from_file(path, value, &warnings))
}

/// Whether the name ends so, in either case and before any `.gz`.
pub fn has_extension(path: &Path, extension: &str) -> bool {
    path.to_string_lossy().to_lowercase().trim_end_matches(".gz").ends_with(extension)
}
