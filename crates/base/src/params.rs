//! Named parameters, as a study file or the command line gives them.

use std::fmt;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use crate::{Result, ensure, invalid};

/// One parameter's value.
#[derive(Clone, Debug, PartialEq, PartialOrd, Serialize, Deserialize)]
#[serde(untagged, expecting = "expected a number or a string")]
pub enum Value {
    /// A size, a count or a rate.
    Number(f64),
    /// A name or a path.
    Text(String),
}

impl Value {
    /// Reads a finite number as one, and anything else as text.
    pub fn parse(text: &str) -> Self {
        match text.parse::<f64>() {
            Ok(number) if number.is_finite() => Self::Number(number),
            _ => Self::Text(text.to_owned()),
        }
    }

    /// The number, if this is one.
    pub fn number(&self) -> Option<f64> {
        match self {
            Self::Number(number) => Some(*number),
            Self::Text(_) => None,
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(formatter),
            Self::Text(text) => text.fmt(formatter),
        }
    }
}

/// The parameters of one workload or trial. Each getter gives `None` for one that is not set.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Params(
    // In order of name. A map would be four times the size, and a run holds one for each trial.
    Vec<(String, Value)>,
);

impl Params {
    /// These parameters with one more number.
    pub fn with(mut self, name: &str, number: f64) -> Self {
        self.set(name, Value::Number(number));
        self
    }

    /// Sets or replaces a parameter.
    pub fn set(&mut self, name: &str, value: Value) {
        match self.0.binary_search_by(|(known, _)| known.as_str().cmp(name)) {
            Ok(place) => self.0[place].1 = value,
            Err(place) => self.0.insert(place, (name.to_owned(), value)),
        }
    }

    /// These parameters less some.
    pub fn without(&self, names: &[impl AsRef<str>]) -> Self {
        let mut rest = self.clone();
        rest.0.retain(|(known, _)| names.iter().all(|name| name.as_ref() != known));
        rest
    }

    /// A parameter of either kind.
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.0.iter().find(|(known, _)| known == name).map(|(_, value)| value)
    }

    /// Every parameter, in order of name.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value))
    }

    /// A parameter that must be a finite number.
    pub fn number(&self, name: &str) -> Result<Option<f64>> {
        let finite = |value: &Value| {
            let number = value.number().filter(|number| number.is_finite());
            number.ok_or_else(|| invalid!("`{name}` must be a finite number, not `{value}`"))
        };
        self.get(name).map(finite).transpose()
    }

    /// A parameter that must be a whole number in `allowed`.
    pub fn count(&self, name: &str, allowed: RangeInclusive<usize>) -> Result<Option<usize>> {
        let Some(number) = self.number(name)? else { return Ok(None) };
        let (least, most) = allowed.into_inner();
        ensure!(
            number.fract() == 0.0 && (least as f64..=most as f64).contains(&number),
            "`{name}` must be a whole number from {least} to {most}, not {number}"
        );
        Ok(Some(number as usize))
    }

    /// A parameter as text.
    pub fn text(&self, name: &str) -> Option<String> {
        self.get(name).map(Value::to_string)
    }
}

impl fmt::Display for Params {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.iter().enumerate().try_for_each(|(place, (name, value))| {
            write!(formatter, "{}{name}={value}", if place > 0 { ", " } else { "" })
        })
    }
}
