//! One JSON value on each line.

use std::io::{self, Write};

use serde::Serialize;
use serde::de::DeserializeOwned;
use shiftbench_base::{Result, invalid};

/// Parses one line of JSON.
pub fn decode<T: DeserializeOwned>(line: &str) -> Result<T> {
    serde_json::from_str(line).map_err(|error| {
        // Python writes these words, which are not JSON.
        let rest = line.get(error.column().saturating_sub(1)..).unwrap_or_default();
        if rest.starts_with("NaN") || rest.starts_with("Infinity") {
            return invalid!("a number is NaN or infinite at column {}", error.column());
        }
        invalid!("{}", error.to_string().replace("at line 1 column", "at column"))
    })
}

/// Writes a value as one line of JSON.
pub fn write_line(value: &impl Serialize, out: &mut impl Write) -> io::Result<()> {
    serde_json::to_writer(&mut *out, value)?;
    writeln!(out)
}
