//! Numbers as files spell them.

use crate::text::excerpt;
use crate::{Result, ensure, invalid};

/// The hyphen; the typeset minus, which spreadsheets write in Swedish, Finnish and Norwegian; and
/// the dash that word processors put in its place.
pub const MINUS_SIGNS: [char; 3] = ['-', '\u{2212}', '\u{2013}'];

/// The value of a decimal, which may be infinite or NaN.
#[inline]
pub fn decimal(token: &str) -> Option<f64> {
    match token.is_ascii() {
        true => token.parse().ok(),
        false => token.replace(MINUS_SIGNS, "-").parse().ok(),
    }
}

/// Parses a finite decimal or a fraction p/q.
#[inline]
pub fn parse(token: &str) -> Result<f64> {
    let decimal =
        |part: &str| decimal(part).ok_or_else(|| invalid!("`{}` is not a number", excerpt(token)));
    let value = match token.split_once('/') {
        Some((numerator, denominator)) => decimal(numerator)? / decimal(denominator)?,
        None => decimal(token)?,
    };
    ensure!(value.is_finite(), "`{}` is NaN, infinite or too large", excerpt(token));
    Ok(value)
}

/// The infinity that a token spells, if it spells one.
pub fn infinity(token: &str) -> Option<f64> {
    let (sign, word) = match token.strip_prefix(MINUS_SIGNS) {
        Some(word) => (-1.0, word),
        None => (1.0, token.strip_prefix('+').unwrap_or(token)),
    };
    let is_infinite = ["inf", "infinity", "∞"].iter().any(|name| word.eq_ignore_ascii_case(name));
    is_infinite.then_some(sign * f64::INFINITY)
}

/// Parses a number, or an infinity that stands for no bound.
pub fn parse_bound(token: &str) -> Result<f64> {
    infinity(token).map_or_else(|| parse(token), Ok)
}

/// A number rounded to some significant digits, for a message.
pub fn brief(value: f64, digits: usize) -> String {
    let rounded: f64 = format!("{value:.*e}", digits - 1).parse().unwrap_or(value);
    let is_moderate = rounded == 0.0 || (1e-3..1e7).contains(&rounded.abs());
    if is_moderate { rounded.to_string() } else { format!("{rounded:e}") }
}
