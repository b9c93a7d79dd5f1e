//! The one writer of tables.

use std::borrow::Cow;
use std::io::{self, Write};

use crate::Result;

/// What a spreadsheet would take as the start of a formula or this reader as that of a comment,
/// and the mark that defuses them.
const FORMULA: [char; 8] = ['=', '+', '-', '@', '\t', '\r', '#', '\''];

/// Writes a row. Text that a spreadsheet would run gets a leading apostrophe.
pub fn write_row<W: Write>(
    writer: &mut csv::Writer<W>,
    fields: impl IntoIterator<Item: AsRef<str>>,
) -> Result<()> {
    for field in fields {
        let field = field.as_ref();
        let is_formula = field.starts_with(FORMULA) && field.parse::<f64>().is_err();
        let field = if is_formula { Cow::Owned(format!("'{field}")) } else { Cow::Borrowed(field) };
        writer.write_field(field.as_bytes()).map_err(into_io)?;
    }
    Ok(writer.write_record(None::<&[u8]>).map_err(into_io)?)
}

/// Undoes what [`write_row`] did to a field.
pub fn unescaped(field: &str) -> &str {
    field.strip_prefix('\'').filter(|rest| rest.starts_with(FORMULA)).unwrap_or(field)
}

/// Keeps the kind of an I/O error, by which a closed pipe is recognised.
fn into_io(error: csv::Error) -> io::Error {
    match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
    }
}
