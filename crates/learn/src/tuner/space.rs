//! The parameters that a tuner sets, and the values that it gives them.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

use itertools::Itertools;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;
use shiftbench_base::{Error, Result, ensure, invalid};

/// Bounds and payoffs are at most this large, so that their squares are finite.
pub(super) const LARGEST: f64 = 1e100;
/// Up to here `f64` holds every integer, and the halves between them.
const LARGEST_INTEGER: f64 = 1e15;

/// A named parameter, and the values that it may take. The tuner that is given it checks it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tunable {
    name: String,
    pub(super) bounds: [f64; 2],
    is_log: bool,
    is_integer: bool,
    /// A choice is an integer that indexes these.
    labels: Option<Vec<String>>,
}

impl Tunable {
    /// A real number.
    pub fn real(name: &str, range: RangeInclusive<f64>) -> Self {
        let bounds = range.into_inner().into();
        Self { name: name.into(), bounds, is_log: false, is_integer: false, labels: None }
    }

    /// A whole number.
    pub fn integer(name: &str, range: RangeInclusive<i64>) -> Self {
        Self { is_integer: true, ..Self::real(name, *range.start() as f64..=*range.end() as f64) }
    }

    /// One of some labels, which have no order.
    pub fn choice(name: &str, labels: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let labels = labels.into_iter().map(Into::into).collect_vec();
        let indices = Self::integer(name, 0..=labels.len() as i64 - 1);
        Self { labels: Some(labels), ..indices }
    }

    /// The same positive numbers on a logarithmic scale, where 1 is as far from 10 as 10 from 100.
    #[must_use]
    pub fn log(self) -> Self {
        Self { is_log: true, ..self }
    }

    /// Real parameters with these bounds, named `x1`, `x2` and so on.
    pub fn axes(bounds: &[[f64; 2]]) -> Vec<Self> {
        let axes = (1..).zip(bounds);
        axes.map(|(number, &[low, high])| Self::real(&format!("x{number}"), low..=high)).collect()
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub(super) fn is_plain(&self) -> bool {
        !self.is_log && !self.is_integer
    }

    pub(super) fn is_choice(&self) -> bool {
        self.labels.is_some()
    }

    pub(super) fn check(&self) -> Result<()> {
        let Self { name, bounds: [low, high], .. } = self;
        ensure!(!name.is_empty(), "a parameter needs a name");
        if let Some(labels) = &self.labels {
            ensure!(!labels.is_empty(), "the choice `{name}` is empty: give it labels");
            ensure!(labels.iter().all_unique(), "the choice `{name}` has a label twice");
            ensure!(!self.is_log, "the choice `{name}` has no order, so it has no log scale");
        } else if self.is_integer {
            ensure!(low <= high, "the range of `{name}`, from {low} to {high}, is empty");
            ensure!(high.max(-low) <= LARGEST_INTEGER, "the bounds of `{name}` are past ±1e15");
        } else {
            ensure!(
                is_interval(self.bounds),
                "the range of `{name}` is empty or unbounded: its bounds must be finite and \
                 increasing, not {low} and {high}"
            );
        }
        ensure!(!self.is_log || *low > 0.0, "`{name}` has a log scale, so it must be above 0");
        Ok(())
    }

    /// The ends of its scale. Each integer has the numbers that round to it.
    fn ends(&self) -> [f64; 2] {
        let margin = if self.is_integer { 0.5 } else { 0.0 };
        [self.bounds[0] - margin, self.bounds[1] + margin]
    }

    /// How far along its scale a number lies, from 0 to 1.
    pub(super) fn fraction_of(&self, number: f64) -> f64 {
        let [low, high] = self.ends();
        if self.is_log {
            (number.ln() - low.ln()) / (high.ln() - low.ln()).max(f64::EPSILON)
        } else {
            (number - low) / (high - low)
        }
    }

    /// The allowed number that is nearest to this fraction of the scale.
    pub(super) fn number_at(&self, fraction: f64) -> f64 {
        let [low, high] = self.ends();
        let number = if self.is_log {
            (low.ln() + fraction * (high.ln() - low.ln())).exp()
        } else {
            low + fraction * (high - low)
        };
        if self.is_integer {
            // Adding 0 turns −0 into 0.
            number.round().clamp(self.bounds[0], self.bounds[1]) + 0.0
        } else {
            number.clamp(low, high.next_down())
        }
    }

    fn value_of(&self, number: f64) -> Value {
        match &self.labels {
            Some(labels) => labels[number as usize].as_str().into(),
            None if self.is_integer => (number as i64).into(),
            None => number.into(),
        }
    }

    fn allows(&self, number: f64) -> bool {
        let [low, high] = self.bounds;
        (low..=high).contains(&number) && (!self.is_integer || number.fract() == 0.0)
    }

    fn number_of(&self, value: &str) -> Result<f64> {
        let Self { name, bounds: [low, high], .. } = self;
        if let Some(labels) = &self.labels {
            let index = labels.iter().position(|label| label == value).map(|index| index as f64);
            let known = labels.iter().format(", ");
            return index.ok_or_else(|| invalid!("`{name}` has no label `{value}`: try {known}"));
        }
        let kind = if self.is_integer { "an integer" } else { "a number" };
        let number = value.parse().ok().filter(|&number| self.allows(number));
        number.ok_or_else(|| invalid!("`{name}` must be {kind} from {low} to {high}, not {value}"))
    }
}

/// Reads `NAME=KIND:LOW,HIGH`, where the kind is `real`, `log`, `int` or `log-int`, or else
/// `NAME=choice:LABEL,LABEL,…`.
impl FromStr for Tunable {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        fn ends<T: FromStr>(text: &str) -> Option<RangeInclusive<T>> {
            let (low, high) = text.split_once(',')?;
            Some(low.trim().parse().ok()?..=high.trim().parse().ok()?)
        }
        let parsed = text.split_once('=').and_then(|(name, rest)| match rest.split_once(':')? {
            ("real", range) => Some(Self::real(name, ends(range)?)),
            ("log", range) => Some(Self::real(name, ends(range)?).log()),
            ("int", range) => Some(Self::integer(name, ends(range)?)),
            ("log-int", range) => Some(Self::integer(name, ends(range)?).log()),
            ("choice", labels) => {
                Some(Self::choice(name, labels.split_terminator(',').map(str::trim)))
            }
            _ => None,
        });
        parsed.ok_or_else(|| {
            invalid!(
                "expected NAME=KIND:LOW,HIGH with the kind real, log, int or log-int, or else \
                 NAME=choice:LABEL,LABEL"
            )
        })
    }
}

/// Whether these are the ends of an interval that a tuner can work in.
pub(super) fn is_interval([low, high]: [f64; 2]) -> bool {
    low.abs() <= LARGEST && high.abs() <= LARGEST && high - low >= LARGEST.recip()
}

/// A value for each of some parameters, by name: a real number, an integer or a label.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Setting(Vec<(String, Value)>);

impl Setting {
    /// The setting with one more value: a number or a label. A number may also be given as text.
    #[must_use]
    pub fn with(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.0.push((name.into(), value.into()));
        self
    }

    /// The value of a real or an integer parameter.
    pub fn real(&self, name: &str) -> Result<f64> {
        self.get(name)?.as_f64().ok_or_else(|| invalid!("`{name}` is a choice, not a number"))
    }

    /// The value of an integer parameter.
    pub fn integer(&self, name: &str) -> Result<i64> {
        self.get(name)?.as_i64().ok_or_else(|| invalid!("`{name}` is not an integer parameter"))
    }

    /// The label of a choice.
    pub fn label(&self, name: &str) -> Result<&str> {
        self.get(name)?.as_str().ok_or_else(|| invalid!("`{name}` is a number, not a choice"))
    }

    /// The names and the values, in the order of the parameters.
    pub fn values(&self) -> &[(String, Value)] {
        &self.0
    }

    fn get(&self, name: &str) -> Result<&Value> {
        let known = self.0.iter().map(|(name, _)| name).format(", ");
        let found = self.0.iter().find(|(known, _)| known == name);
        found.map(|(_, value)| value).ok_or_else(|| invalid!("no parameter `{name}`: try {known}"))
    }

    /// The setting that a point stands for.
    pub(super) fn at(parameters: &[Tunable], point: &[f64]) -> Self {
        let pairs = parameters.iter().zip(point);
        Self(pairs.map(|(parameter, &x)| (parameter.name.clone(), parameter.value_of(x))).collect())
    }

    /// The point that stands for it. It must give each parameter one value that is allowed.
    pub fn point(&self, parameters: &[Tunable]) -> Result<Vec<f64>> {
        let known = parameters.iter().map(Tunable::name).collect_vec();
        for (name, _) in &self.0 {
            ensure!(known.contains(&&**name), "no parameter `{name}`: try {}", known.join(", "));
        }
        let number = |parameter: &Tunable| {
            let values = self.0.iter().filter(|(name, _)| *name == parameter.name);
            let only =
                values.exactly_one().map_err(|_| invalid!("give `{}` one value", parameter.name));
            parameter.number_of(&unquoted(&only?.1))
        };
        parameters.iter().map(number).collect()
    }
}

fn unquoted(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}

impl fmt::Display for Setting {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let pairs = self.0.iter().map(|(name, value)| format!("{name} = {}", unquoted(value)));
        write!(formatter, "{}", pairs.format(", "))
    }
}

impl Serialize for Setting {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().cloned())
    }
}
