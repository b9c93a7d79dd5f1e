//! Streams and loss tables in files. Every error names the file, the line and the cause.
//!
//! ```
//! use shiftbench_learn::formats::write_stream;
//! use shiftbench_learn::{Payoff, Piece, Stream};
//!
//! let mut stream = Stream::steps(0.0..1.0)?;
//! stream.push(Payoff::Steps(&[Piece { start: 0.0, payoff: 0.5 }]))?;
//! let mut csv = Vec::new();
//! write_stream(&stream, &mut csv)?;
//! assert_eq!(csv, b"round,start,end,payoff\n1,0,1,0.5\n");
//! # Ok::<(), shiftbench_learn::Error>(())
//! ```

mod images;
mod losses;
pub(crate) mod outcomes;
pub(crate) mod piecewise;
mod steps;
#[cfg(test)]
mod tests;

use std::io::Write;
use std::path::Path;

use shiftbench_base::{Loaded, Result, has_extension, load};

pub(crate) use images::{Images, read_images};
pub use losses::write_losses;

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
