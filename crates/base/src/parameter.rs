//! What a subject or a workload declares about each parameter that it reads.

use std::fmt;
use std::ops::RangeInclusive;

use crate::{Params, Result, Value, ensure, invalid};

/// A parameter's name, type and default, and whether it is a size.
///
/// ```
/// use shiftbench_base::{Parameter, Params, Value};
///
/// const ITEMS: Parameter = Parameter::count("items", 1..=1000).with_default(20.0).size();
/// assert_eq!(ITEMS.value(&Params::default())?, Some(Value::Number(20.0)));
/// assert!(ITEMS.value(&Params::default().with("items", 0.5)).is_err());
/// # Ok::<(), shiftbench_base::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Parameter<'a> {
    /// What a study or the command line calls it.
    pub name: &'a str,
    /// The values that it takes.
    pub kind: ParameterKind<'a>,
    default: Option<Literal<'a>>,
    /// For a size, a guess at the power of it by which a trial's duration grows.
    pub size_power: Option<f64>,
    /// What an axis of a figure calls it.
    pub label: &'a str,
    check: Option<fn(&str) -> Result<()>>,
}

/// The values that a parameter takes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ParameterKind<'a> {
    /// A whole number.
    Count {
        /// The least that is allowed.
        least: usize,
        /// The greatest that is allowed.
        most: usize,
    },
    /// A finite number.
    Number {
        /// The least that is allowed.
        least: f64,
        /// The greatest that is allowed.
        most: f64,
    },
    /// One of these words.
    Word(&'a [&'a str]),
    /// Any text.
    Text,
    /// The path of an input file.
    Path,
    /// A number or text.
    Any,
}

#[derive(Clone, Copy, Debug)]
enum Literal<'a> {
    Number(f64),
    Text(&'a str),
}

impl<'a> Parameter<'a> {
    const fn new(name: &'a str, kind: ParameterKind<'a>) -> Self {
        Self { name, kind, default: None, size_power: None, label: name, check: None }
    }

    /// A whole number in a range.
    pub const fn count(name: &'a str, allowed: RangeInclusive<usize>) -> Self {
        Self::new(name, ParameterKind::Count { least: *allowed.start(), most: *allowed.end() })
    }

    /// Any finite number.
    pub const fn number(name: &'a str) -> Self {
        Self::number_in(name, f64::MIN..=f64::MAX)
    }

    /// A number in a range.
    pub const fn number_in(name: &'a str, allowed: RangeInclusive<f64>) -> Self {
        Self::new(name, ParameterKind::Number { least: *allowed.start(), most: *allowed.end() })
    }

    /// One of some words, the first of which is the default.
    pub const fn word(name: &'a str, words: &'a [&'a str]) -> Self {
        Self::new(name, ParameterKind::Word(words)).with_default_text(words[0])
    }

    /// Any text. A study's `"007"` stays as it is written.
    pub const fn text(name: &'a str) -> Self {
        Self::new(name, ParameterKind::Text)
    }

    /// The path of an input file. It starts from the study's folder and has no effect on seeds.
    pub const fn path(name: &'a str) -> Self {
        Self::new(name, ParameterKind::Path)
    }

    /// A number or text, whichever the study writes.
    pub const fn any(name: &'a str) -> Self {
        Self::new(name, ParameterKind::Any)
    }

    /// The parameter with a number for its default.
    pub const fn with_default(self, default: f64) -> Self {
        Self { default: Some(Literal::Number(default)), ..self }
    }

    /// The parameter with text for its default.
    pub const fn with_default_text(self, default: &'a str) -> Self {
        Self { default: Some(Literal::Text(default)), ..self }
    }

    /// Declares a size: a larger value makes a trial longer, so a time-out skips the larger ones.
    pub const fn size(self) -> Self {
        self.size_with_power(1.0)
    }

    /// Declares a size, with a guess at the power of it by which a trial's duration grows.
    pub const fn size_with_power(self, power: f64) -> Self {
        Self { size_power: Some(power), ..self }
    }

    /// The parameter with a longer name for the axes of figures, such as "rounds, T".
    pub const fn labelled(self, label: &'a str) -> Self {
        Self { label, ..self }
    }

    /// A text parameter whose values this function must accept.
    pub const fn checked_by(self, check: fn(&str) -> Result<()>) -> Self {
        Self { check: Some(check), ..self }
    }

    /// Fails if a value is of the wrong type. One that is only out of range is left to fail its
    /// own trials, since it may suit the experiment's other subjects and workloads.
    #[doc(hidden)]
    pub fn check_type(&self, params: &Params) -> Result<()> {
        match self.kind {
            ParameterKind::Count { least, .. } => {
                params.count(self.name, least.min(1)..=1 << 40).map(drop)
            }
            ParameterKind::Number { .. } => params.number(self.name).map(drop),
            _ => self.value(params).map(drop),
        }
    }

    /// The value that is set, checked against the type, or else the default.
    pub fn value(&self, params: &Params) -> Result<Option<Value>> {
        let name = self.name;
        let Some(value) = params.get(name) else { return Ok(self.default()) };
        let text = value.to_string();
        self.check.map_or(Ok(()), |check| check(&text))?;
        match self.kind {
            ParameterKind::Count { least, most } => _ = params.count(name, least..=most)?,
            ParameterKind::Number { least, most } => ensure!(
                params.number(name)?.is_some_and(|number| (least..=most).contains(&number)),
                "`{name}` must be from {least} to {most}, not {value}"
            ),
            ParameterKind::Word(words) if !words.contains(&&*text) => {
                return Err(invalid!("`{name}` must be {}, not `{text}`", words.join(" or ")));
            }
            ParameterKind::Any => {}
            _ => return Ok(Some(Value::Text(text))),
        }
        Ok(Some(value.clone()))
    }

    /// The value that it has unless one is set.
    pub fn default(&self) -> Option<Value> {
        self.default.map(|literal| match literal {
            Literal::Number(number) => Value::Number(number),
            Literal::Text(text) => Value::Text(text.into()),
        })
    }

    /// Whether it is declared as a count or a number.
    pub fn is_numeric(&self) -> bool {
        matches!(self.kind, ParameterKind::Count { .. } | ParameterKind::Number { .. })
    }
}

/// The name and any default, as `list` shows them.
impl fmt::Display for Parameter<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.default() {
            Some(default) => write!(formatter, "{} ({default})", self.name),
            None => formatter.write_str(self.name),
        }
    }
}

/// Getters that take the range and the default from a declaration.
impl Params {
    /// The number that is set, or else any default.
    pub fn optional_number(&self, parameter: Parameter) -> Result<Option<f64>> {
        Ok(parameter.value(self)?.and_then(|value| value.number()))
    }

    /// The count that is set, or else any default.
    pub fn optional_count(&self, parameter: Parameter) -> Result<Option<usize>> {
        Ok(self.optional_number(parameter)?.map(|number| number as usize))
    }

    /// The number that is set, or else the default. It is an error to have neither.
    pub fn number_of(&self, parameter: Parameter) -> Result<f64> {
        self.optional_number(parameter)?.ok_or_else(|| missing(parameter))
    }

    /// The count that is set, or else the default. It is an error to have neither.
    pub fn count_of(&self, parameter: Parameter) -> Result<usize> {
        Ok(self.number_of(parameter)? as usize)
    }

    /// The text that is set, or else the default. It is an error to have neither.
    pub fn text_of(&self, parameter: Parameter) -> Result<String> {
        Ok(parameter.value(self)?.ok_or_else(|| missing(parameter))?.to_string())
    }
}

fn missing(parameter: Parameter) -> crate::Error {
    invalid!("the parameter `{}` is not set, and it has no default", parameter.name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_can_be_given_another_default() {
        let side = Parameter::word("side", &["left", "right"]).with_default_text("right");
        assert_eq!(Params::default().text_of(side).unwrap(), "right");
    }
}
