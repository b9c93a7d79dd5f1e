//! What a subject declares about each figure that it reports.

use serde::{Deserialize, Serialize};

/// A measure's name, unit and kind, and which direction is better.
///
/// ```
/// use shiftbench::{Better, Measure};
///
/// const COMPARISONS: Measure = Measure::cost("comparisons", "");
/// const THROUGHPUT: Measure = Measure::rate("throughput", "rows per second").timed();
/// const PROFIT: Measure = Measure::signed("profit", "euros").better(Better::Higher);
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Measure<'a> {
    pub(crate) name: &'a str,
    pub(crate) unit: &'a str,
    pub(crate) kind: MeasureKind,
    pub(crate) better: Option<Better>,
    /// Whether it depends on the speed of the machine.
    pub(crate) is_timed: bool,
    /// Whether it is counted per round, per sample or whatever else the subject's unit is.
    pub(crate) is_per_unit: bool,
    /// What an axis of a figure calls it.
    pub(crate) label: &'a str,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum MeasureKind {
    Cost,
    Rate,
    Signed,
}

/// The direction in which a measure improves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Better {
    /// As for a time or a regret.
    Lower,
    /// As for a throughput or a payoff.
    Higher,
}

impl<'a> Measure<'a> {
    /// The unit that reports scale to ns, µs, ms, minutes or hours.
    pub const SECONDS: &'static str = "s";

    const fn new(name: &'a str, unit: &'a str, kind: MeasureKind) -> Self {
        Self { name, unit, kind, better: None, is_timed: false, is_per_unit: false, label: name }
    }

    /// A positive quantity with multiplicative noise, such as a time. Lower is better.
    pub const fn cost(name: &'a str, unit: &'a str) -> Self {
        Self::new(name, unit, MeasureKind::Cost).better(Better::Lower)
    }

    /// The reciprocal of a cost, such as samples per second. Higher is better.
    pub const fn rate(name: &'a str, unit: &'a str) -> Self {
        Self::new(name, unit, MeasureKind::Rate).better(Better::Higher)
    }

    /// A quantity that one trial can make zero or negative, such as regret. Its growth is fitted
    /// to its means. It has no better direction until one is declared.
    pub const fn signed(name: &'a str, unit: &'a str) -> Self {
        Self::new(name, unit, MeasureKind::Signed)
    }

    /// The measure with a better direction.
    pub const fn better(mut self, direction: Better) -> Self {
        self.better = Some(direction);
        self
    }

    /// Declares that the measure depends on the machine's speed, so that values from different
    /// CPUs are never judged together.
    pub const fn timed(mut self) -> Self {
        self.is_timed = true;
        self
    }

    /// The measure with a longer name for the axes of figures.
    pub const fn labelled(mut self, label: &'a str) -> Self {
        self.label = label;
        self
    }

    pub(crate) const fn per_unit(mut self) -> Self {
        self.is_per_unit = true;
        self
    }
}

/// A signed measure with no unit, of which more is better.
pub(super) const fn gain(name: &str) -> Measure<'_> {
    Measure::signed(name, "").better(Better::Higher)
}

/// A signed measure with no unit, of which less is better.
pub(super) const fn loss(name: &str) -> Measure<'_> {
    Measure::signed(name, "").better(Better::Lower)
}

/// What every subject's trials record, in the order of the columns of `trials.csv`.
pub(crate) const COMMON: [Measure; 12] = [
    Measure::cost("work", "").per_unit().labelled("operations"),
    Measure::cost("time", Measure::SECONDS).timed().per_unit(),
    Measure::cost("units", ""),
    Measure::cost("nodes_visited", "").labelled("nodes visited"),
    Measure::cost("rows_touched", "").labelled("rows touched"),
    Measure::cost("terms_evaluated", "").labelled("terms evaluated"),
    Measure::cost("wall_seconds", Measure::SECONDS).timed().labelled("wall time"),
    Measure::cost("cpu_seconds", Measure::SECONDS).timed().labelled("CPU time"),
    Measure::cost("p50_ns", "ns").timed().labelled("median latency"),
    Measure::cost("p99_ns", "ns").timed().labelled("99th percentile of latency"),
    Measure::cost("p999_ns", "ns").timed().labelled("99.9th percentile of latency"),
    Measure::cost("max_ns", "ns").timed().labelled("longest latency"),
];

/// What the harness notes of a trial: all its wall time, and the machine's pace around it.
pub(crate) const ELAPSED: Measure = Measure::cost("elapsed_seconds", Measure::SECONDS).timed();
pub(crate) const PROBE: Measure = Measure::cost("probe_ns", "ns").timed();

/// What it took to count a trial's instructions, which `elapsed_seconds` leaves out.
pub(crate) const COUNTING: Measure = Measure::cost("counting_seconds", Measure::SECONDS).timed();

/// Recorded only by the experiments that ask for it.
pub(crate) const INSTRUCTIONS: Measure = Measure::cost("instructions", "").per_unit();

pub(super) const WALK_STEPS: Measure = Measure::cost("walk_steps", "").per_unit().labelled("steps");
pub(super) const INTEGRALS: Measure = Measure::cost("integrals", "").per_unit();

/// The common measures that a profile divides among a subject's phases.
pub(crate) const PROFILED: [Measure; 2] = [COMMON[0], COMMON[1]];

/// The name of the measure that holds one phase's part of another, as in `time_in_pushing_tags`.
pub(crate) fn in_phase(measure: &str, phase: &str) -> String {
    format!("{measure}_in_{}", phase.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "_"))
}
