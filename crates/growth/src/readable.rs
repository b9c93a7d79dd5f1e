//! Numbers for people to read.

use itertools::Itertools;

/// The units of time up to the second, each after the seconds in one of it.
const SHORT_UNITS: [(f64, &str); 4] = [(1.0, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns")];

/// A number to three significant digits.
pub fn brief(value: f64) -> String {
    let magnitude = value.abs().log10().floor();
    if value == 0.0 {
        "0".into()
    } else if (-3.0..6.0).contains(&magnitude) {
        format!("{value:.*}", (2.0 - magnitude).max(0.0) as usize)
    } else {
        format!("{value:.2e}")
    }
}

/// An exponent or a share. What rounds to zero has no sign.
pub fn two_decimals(value: f64) -> String {
    format!("{value:.2}").replace("-0.00", "0.00")
}

/// A size. A whole number is written in full, with commas between its thousands.
pub fn size_text(size: f64) -> String {
    if size.fract() != 0.0 || !(0.0..1e12).contains(&size) {
        return brief(size);
    }
    let digits = size.to_string();
    digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).join(",")
}

/// As "d = 30, T = 100,000".
pub fn place(names: &[String], sizes: &[f64]) -> String {
    names.iter().zip(sizes).map(|(name, &size)| format!("{name} = {}", size_text(size))).join(", ")
}

/// As "T from 256 to 65,536".
pub fn span(name: &str, (first, last): (f64, f64)) -> String {
    format!("{name} from {} to {}", size_text(first), size_text(last))
}

/// As "d^2.5", or nothing for an exponent of 0.
pub(crate) fn power_text(x: &str, exponent: f64) -> Option<String> {
    match exponent {
        0.0 => None,
        1.0 => Some(x.into()),
        _ => Some(format!("{x}^{exponent}")),
    }
}

/// The seconds in one of a unit of time, and `None` for any other unit.
pub fn seconds_in(unit: &str) -> Option<f64> {
    let unit = if unit == "us" { "µs" } else { unit };
    SHORT_UNITS.iter().find(|(_, name)| *name == unit).map(|(seconds, _)| *seconds)
}

/// Seconds as a number of the largest unit that suits them, up to the second.
pub fn in_short_unit(seconds: f64) -> (f64, &'static str) {
    let [.., shortest] = SHORT_UNITS;
    let fits = |(size, _): &(f64, &str)| seconds.abs() >= 0.9995 * size;
    let (size, unit) = SHORT_UNITS.into_iter().find(fits).unwrap_or(shortest);
    (seconds / size, unit)
}

/// Seconds, in the unit that suits them.
pub fn duration(seconds: f64) -> String {
    let units = [(31_557_600.0, "years"), (86_400.0, "days"), (3600.0, "hours"), (60.0, "minutes")];
    let long = units.into_iter().find(|(size, _)| seconds >= 2.0 * size);
    let (count, unit) = long.map_or(in_short_unit(seconds), |(size, unit)| (seconds / size, unit));
    format!("{} {unit}", brief(count))
}

/// A number with its unit, which may be empty.
pub fn quantity(value: f64, unit: &str) -> String {
    match seconds_in(unit) {
        Some(seconds) => duration(value * seconds),
        None => format!("{} {unit}", brief(value)).trim_end().into(),
    }
}

/// A value and any interval, all written one way.
pub fn ranged(value: f64, interval: Option<[f64; 2]>, show: impl Fn(f64) -> String) -> String {
    let ends = interval.map(|[low, high]| format!(" [{}, {}]", show(low), show(high)));
    show(value) + &ends.unwrap_or_default()
}

/// The same to two decimals.
pub fn with_interval(value: f64, interval: Option<[f64; 2]>) -> String {
    ranged(value, interval, two_decimals)
}
