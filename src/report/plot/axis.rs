//! An axis's label and ticks.

use std::sync::Arc;

use kuva::prelude::TickFormat;
use shiftbench_growth::internal::{in_short_unit, seconds_in};

/// The digits of a tick. Ticks are round numbers, but they may be close together.
const DIGITS: usize = 8;

#[derive(Clone)]
pub(in crate::report) struct Axis {
    pub(super) label: String,
    /// The seconds in one of its units, if it shows times.
    pub(super) seconds: Option<f64>,
    /// Whether lines are drawn on a logarithmic scale, if all their values are positive.
    pub(super) may_be_log: bool,
}

impl Axis {
    /// Times carry their unit on each tick, and any other unit goes into the label.
    pub fn new(name: String, unit: &str) -> Self {
        let seconds = seconds_in(unit);
        let label =
            if seconds.is_some() || unit.is_empty() { name } else { format!("{name} ({unit})") };
        Self { label, seconds, may_be_log: true }
    }

    pub fn linear_if(self, is_linear: bool) -> Self {
        Self { may_be_log: !is_linear, ..self }
    }

    /// `value_at` gives the value at a place in the drawing, or `None` to leave a tick blank.
    pub(super) fn ticks(
        &self,
        value_at: impl Fn(f64) -> Option<f64> + Send + Sync + 'static,
    ) -> TickFormat {
        let seconds = self.seconds;
        let label = move |value: f64| match seconds.filter(|_| value != 0.0) {
            Some(seconds) => {
                let (count, unit) = in_short_unit(value * seconds);
                format!("{} {unit}", tick_label(count))
            }
            None => tick_label(value),
        };
        TickFormat::Custom(Arc::new(move |place| value_at(place).map(label).unwrap_or_default()))
    }
}

impl From<&str> for Axis {
    fn from(label: &str) -> Self {
        Self::new(label.into(), "")
    }
}

/// A value with no rounding error and no trailing zeros.
fn tick_label(value: f64) -> String {
    let rounded = format!("{value:.*e}", DIGITS - 1).parse().unwrap_or(value);
    match rounded.abs() {
        0.0 => "0".into(),
        1e-3..1e4 => rounded.to_string(),
        _ => format!("{rounded:e}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn close_ticks_get_different_labels() {
        let labels = [0.1375, 0.1 + 0.0380, -0.0, 2e4, 1.25e-5].map(tick_label);
        assert_eq!(labels, ["0.1375", "0.138", "0", "2e4", "1.25e-5"]);
    }
}
