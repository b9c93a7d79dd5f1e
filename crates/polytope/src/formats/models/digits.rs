//! Finds numbers that `f64` cannot hold in full. A body that they describe may only look flat.

use shiftbench_base::numbers::decimal;

/// Whether the token has digits that the nearest `f64` does not.
///
/// A dense file asks this of every number, so the usual cases allocate nothing.
pub(super) fn loses_digits(token: &str) -> bool {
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
