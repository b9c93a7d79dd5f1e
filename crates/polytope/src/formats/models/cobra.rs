//! Metabolic networks in the JSON of cobrapy and BiGG Models: a column for each reaction, and a
//! row for each metabolite, whose production must equal its consumption.

use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};
use shiftbench_base::text::{excerpt, some_of};
use shiftbench_base::{Locate, Result, ensure, invalid, json, numbers};

use super::draft::{COBRA_BOUND, Draft};
use crate::geometry::Model;

#[derive(Deserialize)]
#[serde(expecting = "a COBRA model, with `metabolites` and `reactions`")]
struct Network {
    metabolites: Vec<Metabolite>,
    reactions: Vec<Reaction>,
}

#[derive(Deserialize)]
#[serde(expecting = "a metabolite, with an `id`")]
struct Metabolite {
    id: String,
}

#[derive(Deserialize)]
#[serde(expecting = "a reaction, with an `id` and `metabolites`")]
struct Reaction {
    id: String,
    metabolites: Map<String, Value>,
    #[serde(default, deserialize_with = "present")]
    lower_bound: Option<Value>,
    #[serde(default, deserialize_with = "present")]
    upper_bound: Option<Value>,
}

/// Keeps `null` apart from a missing key: some programs write it for an infinity or for NaN.
fn present<'de, D: Deserializer<'de>>(source: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(source).map(Some)
}

pub(super) fn parse(text: &str, warnings: &mut Vec<String>) -> Result<Model> {
    let Network { metabolites, reactions } = json::parse(text)?;
    ensure!(!reactions.is_empty(), "the file has no reactions");
    let mut draft = Draft::default();
    for metabolite in &metabolites {
        draft.declare_row(&metabolite.id).at(|| "`metabolites`")?;
    }
    let mut defaulted = Vec::new();
    for reaction in &reactions {
        reaction.add_to(&mut draft).at(|| format!("reaction `{}`", excerpt(&reaction.id)))?;
        if reaction.lower_bound.is_none() || reaction.upper_bound.is_none() {
            defaulted.push(&reaction.id);
        }
    }
    if !defaulted.is_empty() {
        warnings.push(format!(
            "a bound is missing for {}; as in cobrapy, it is taken as 0 below and {COBRA_BOUND} above",
            some_of(&defaulted)
        ));
    }
    draft.finish()
}

impl Reaction {
    fn add_to(&self, draft: &mut Draft) -> Result<()> {
        let read = |value: &Option<Value>, default| {
            value.as_ref().map_or(Ok(default), |value| numbers::parse_bound(&spelling(value)))
        };
        let lower = read(&self.lower_bound, 0.0).at(|| "`lower_bound`")?;
        let upper = read(&self.upper_bound, COBRA_BOUND).at(|| "`upper_bound`")?;
        let column = draft.add_column(&self.id, lower, upper)?;
        for (metabolite, amount) in &self.metabolites {
            let name = || format!("`{}`", excerpt(metabolite));
            let row = draft.row(metabolite);
            let row = row.ok_or_else(|| invalid!("there is no metabolite {}", name()))?;
            draft.rows[row].entries.push((column, numbers::parse(&spelling(amount)).at(name)?));
        }
        Ok(())
    }
}

/// cobrapy writes an infinite bound as a string, such as `"-inf"`.
fn spelling(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), |text| text.trim().to_owned())
}
