//! The parameters that a study declares for an outside program.

use serde::{Deserialize, Serialize};
use shiftbench_base::{Parameter, Params, Result, Value};

/// A name alone, or a table such as `{ name = "n", type = "count", size = true }`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(
    untagged,
    expecting = "expected a name, or a table of `name`, `type` (count, number, text or path) and \
                 optionally `default` and `size`"
)]
pub(crate) enum OwnParameter {
    Name(String),
    Table(Declaration),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Declaration {
    pub name: String,
    #[serde(rename = "type")]
    pub kind: Type,
    pub default: Option<Value>,
    #[serde(default)]
    pub size: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Type {
    Count,
    Number,
    Text,
    Path,
}

impl OwnParameter {
    /// What a name alone declares. The study format reserves eight names for sizes and paths.
    pub fn named(name: &str) -> Parameter<'_> {
        match name {
            "file" | "data" => Parameter::path(name),
            "T" | "N" | "rows" | "draws" | "effort" => Parameter::any(name).size(),
            "d" => Parameter::any(name).size_with_power(2.0),
            _ => Parameter::any(name),
        }
    }

    /// A trial's parameters, with each of a program's own checked, or else set to its default.
    pub fn complete(own: &[Self], given: &Params) -> Result<Params> {
        let mut params = given.clone();
        for parameter in own.iter().map(Self::declaration) {
            if let Some(value) = parameter.value(given)? {
                params.set(parameter.name, value);
            }
        }
        Ok(params)
    }

    pub fn declaration(&self) -> Parameter<'_> {
        let Declaration { name, kind, default, size } = match self {
            Self::Name(name) => return Self::named(name),
            Self::Table(declaration) => declaration,
        };
        let parameter = match kind {
            Type::Count => Parameter::count(name, 0..=1 << 53),
            Type::Number => Parameter::number(name),
            Type::Text => Parameter::text(name),
            Type::Path => Parameter::path(name),
        };
        let parameter = match default {
            Some(Value::Number(number)) => parameter.with_default(*number),
            Some(Value::Text(text)) => parameter.with_default_text(text),
            None => parameter,
        };
        if *size { parameter.size() } else { parameter }
    }
}
