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

/// Whether the token has digits that the nearest `f64` does not.
///
/// A dense file asks this of every number, so the usual cases allocate nothing.
#[inline]
pub fn loses_digits(token: &str) -> bool {
    // Any 15 digits survive. More may too, when a program has printed an `f64` in full.
    token.len() > 15
        && token.split('/').any(|part| {
            let (digits, count) = significant_digits(part);
            if count <= 15 {
                return false;
            }
            let value = decimal(part).unwrap_or_default();
            let is_printed_as = |text: &str| significant_digits(text) == (digits, count);
            // Most programs print the fewest digits that read back as the same number.
            !(count <= 17 && is_printed_as(zmij::Buffer::new().format(value))
                || is_printed_as(&format!("{value:.*e}", count.min(800) - 1)))
        })
}

/// A decimal's digits from the first to the last that is not 0, as a whole number modulo 2⁶⁴, and
/// how many they are.
fn significant_digits(decimal: &str) -> (u64, usize) {
    let mantissa = decimal.bytes().take_while(|byte| !matches!(byte, b'e' | b'E'));
    let digits = mantissa.filter(u8::is_ascii_digit).skip_while(|&digit| digit == b'0');
    let mut value = 0u64;
    let mut significant = (0, 0);
    for (count, digit) in (1..).zip(digits) {
        value = value.wrapping_mul(10).wrapping_add(u64::from(digit - b'0'));
        if digit != b'0' {
            significant = (value, count);
        }
    }
    significant
}

/// A number rounded to some significant digits, for a message.
pub fn brief(value: f64, digits: usize) -> String {
    let rounded: f64 = format!("{value:.*e}", digits - 1).parse().unwrap_or(value);
    let is_moderate = rounded == 0.0 || (1e-3..1e7).contains(&rounded.abs());
    if is_moderate { rounded.to_string() } else { format!("{rounded:e}") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_digits_that_f64_drops_count_as_lost() {
        let tokens =
            ["9007199254740993", "1/12345678901234567890123", "1.000000000000000056e-01", "1e30"];
        assert_eq!(tokens.map(loses_digits), [true, true, false, false]);
        let thirds = [
            "0.3333333333333333",
            "-0.33333333333333331",
            "0.33333333333333333",
            "0.33333333333333333333333333",
        ];
        assert_eq!(thirds.map(loses_digits), [false, false, true, true]);
    }
}
