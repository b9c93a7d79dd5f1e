//! Streams, losses, images and tuners' states. Every error names the file, the line and the cause.

mod images;
mod losses;
mod outcomes;
pub(crate) mod piecewise;
mod steps;
#[cfg(test)]
mod tests;
mod tuner_state;

use std::io::Write;
use std::path::Path;

use shiftbench_base::{Loaded, Result, has_extension, load};

pub(crate) use images::{Images, read_images};
pub use losses::write_losses;
pub use outcomes::Told;
pub(crate) use tuner_state::TunerState;

use crate::payoff::{Losses, Stream};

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

/// Writes a stream in the form that [`read_stream`] reads back unchanged.
pub fn write_stream(stream: &Stream, out: impl Write) -> Result<()> {
    match stream.interval() {
        Some(domain) => steps::write(stream, domain.end, out),
        None => piecewise::write(stream, out),
    }
}
