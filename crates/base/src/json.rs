//! JSON documents as Python and C++ programs write them.

use std::borrow::Cow;

use serde::de::DeserializeOwned;

use crate::{Result, invalid};

/// What those programs write for numbers that JSON has no spelling for.
const NON_FINITE: [&str; 3] = ["NaN", "Infinity", "-Infinity"];

/// Parses a document, in which a bare `NaN`, `Infinity` or `-Infinity` is read as that string.
pub fn parse<T: DeserializeOwned>(text: &str) -> Result<T> {
    serde_json::from_str(&quote_non_finite(text)).map_err(|error| {
        let line = error.line();
        if error.is_eof() {
            return invalid!("line {line}: the JSON stops early, so the file may be truncated");
        }
        let message = error.to_string();
        let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
        // serde quotes a misplaced string in full.
        let cause = &cause[..cause.floor_char_boundary(200)];
        invalid!("line {line}, column {}: {cause}", error.column())
    })
}

/// Whether the text starts as an object with a key does.
pub fn is_object(text: &str) -> bool {
    text.trim_start().strip_prefix('{').is_some_and(|rest| rest.trim_start().starts_with('"'))
}

fn quote_non_finite(text: &str) -> Cow<'_, str> {
    if !NON_FINITE.iter().any(|word| text.contains(word)) {
        return text.into();
    }
    let mut quoted = String::with_capacity(text.len());
    let mut is_in_string = false;
    let mut is_escaped = false;
    let mut rest = text;
    while let Some(next) = rest.chars().next() {
        if !is_in_string && let Some(word) = NON_FINITE.iter().find(|&word| rest.starts_with(word))
        {
            quoted.extend(["\"", word, "\""]);
            rest = &rest[word.len()..];
            continue;
        }
        is_in_string ^= next == '"' && !is_escaped;
        is_escaped = next == '\\' && !is_escaped;
        quoted.push(next);
        rest = &rest[next.len_utf8()..];
    }
    quoted.into()
}
