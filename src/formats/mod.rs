//! Readers and writers. Every error names the file, the line and the cause.

mod costs;
mod covariance;
mod draws;
mod images;
mod imports;
mod json;
mod losses;
pub(crate) mod models;
pub(crate) mod numbers;
mod outcomes;
pub(crate) mod piecewise;
mod spool;
mod steps;
pub(crate) mod stored;
pub(crate) mod table;
#[cfg(test)]
mod tests;
pub(crate) mod text;
mod tuner_state;

use std::io::Write;
use std::path::Path;

pub(crate) use costs::{CostColumns, CostRow, Costs, OtherColumn, read_costs};
pub(crate) use images::{Images, read_images};
pub(crate) use losses::write_losses;
pub use models::{read_model, read_polytope, write_polytope};
pub(crate) use outcomes::Told;
pub(crate) use tuner_state::TunerState;

use crate::base::{Locate, Result};
use crate::payoff::{Losses, Stream};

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
    fn from_file(path: &Path, value: T, warnings: &[String]) -> Self {
        let named = |warning| format!("{}: {warning}", path.display());
        Self { value, warnings: warnings.iter().map(named).collect() }
    }
}

/// Reads a step stream from CSV, or a piecewise-concave one from JSON Lines.
pub fn read_stream(path: impl AsRef<Path>) -> Result<Loaded<Stream>> {
    load(path.as_ref(), |text, warnings| {
        if has_extension(path.as_ref(), ".jsonl") || text.trim_start().starts_with('{') {
            piecewise::parse(text)
        } else {
            steps::parse(text, warnings)
        }
    })
}

/// Reads CSV with a row for each round and a column for each expert. The header is optional.
pub fn read_losses(path: impl AsRef<Path>) -> Result<Loaded<Losses>> {
    load(path.as_ref(), losses::parse)
}

/// Reads a covariance matrix from CSV, in the order of the coordinates that have these names.
pub(crate) fn read_covariance(path: &Path, coordinates: &[&str]) -> Result<Vec<Vec<f64>>> {
    Ok(load(path, |text, _| covariance::parse(text, coordinates))?.value)
}

/// Writes a stream in the form that [`read_stream`] reads back unchanged.
pub fn write_stream(stream: &Stream, out: impl Write) -> Result<()> {
    match stream.interval() {
        Some(domain) => steps::write(stream, domain.end, out),
        None => piecewise::write(stream, out),
    }
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.to_string_lossy().to_lowercase().trim_end_matches(".gz").ends_with(extension)
}

fn load<T>(path: &Path, parse: impl Fn(&str, &mut Vec<String>) -> Result<T>) -> Result<Loaded<T>> {
    let mut warnings = Vec::new();
    let value = parse(&text::read(path)?, &mut warnings).at(|| path.display())?;
    Ok(Loaded::from_file(path, value, &warnings))
}
