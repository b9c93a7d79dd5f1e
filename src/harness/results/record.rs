//! A row of `trials.csv`.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::fmt::{self, Display};
use std::sync::Arc;

use itertools::Itertools;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use shiftbench_base::table::{Column, Row, Table, unescaped};
use shiftbench_base::{Params, Result, Value, invalid};
use shiftbench_growth::internal::{CPU, IDENTITY, MESSAGE, Status, format_number};

use crate::harness::study::{Experiment, Setting, Study};

/// One trial's result.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Record {
    pub setting: Setting,
    /// Counted from 1.
    pub repetition: usize,
    pub seed: u64,
    pub status: Status,
    pub unit: String,
    pub measures: Measures,
    pub message: String,
    /// The kind of CPU that it ran on. It is empty in results of format 1.
    #[serde(default)]
    pub cpu: String,
}

/// A trial's figures by name. A map for each of a million trials would take gigabytes.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Measures(Vec<(Arc<str>, f64)>);

impl Measures {
    /// The last figure of that name.
    pub fn get(&self, name: &str) -> Option<f64> {
        self.0.iter().rfind(|(known, _)| **known == *name).map(|&(_, value)| value)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(name, _)| &**name)
    }

    pub fn retain(&mut self, keep: impl Fn(&str) -> bool) {
        self.0.retain(|(name, _)| keep(name));
    }

    pub fn push(&mut self, name: Arc<str>, value: f64) {
        self.0.push((name, value));
    }

    /// Whether this has each of the other's figures, in whatever order.
    pub fn includes(&self, other: &Self) -> bool {
        other.0.iter().all(|(name, value)| self.get(name) == Some(*value))
    }
}

// Every trial's figures pass from a worker as JSON, so these two build no map on the way.
impl Serialize for Measures {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(name, value)| (&**name, value)))
    }
}

impl<'de> Deserialize<'de> for Measures {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Measures {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("figures by name")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        #[derive(Deserialize)]
        struct Name<'a>(#[serde(borrow)] Cow<'a, str>);
        while let Some((Name(name), value)) = map.next_entry()? {
            self.push(name.into(), value);
        }
        Ok(self)
    }
}

impl Record {
    /// A measure of a trial that succeeded. No other trial's figures are ever used.
    pub fn sound(&self, measure: &str) -> Option<f64> {
        self.measures.get(measure).filter(|_| self.status == Status::Ok)
    }
}

/// The columns of `trials.csv` that vary from study to study.
pub(super) struct Columns {
    pub parameters: Vec<String>,
    /// `work` is the first.
    pub measures: Vec<String>,
    /// Whether the trials record their kind of CPU.
    pub has_cpu: bool,
}

impl Columns {
    pub fn header(&self) -> Vec<String> {
        let varying = self.parameters.iter().chain(&self.measures).map(String::as_str);
        let cpu = self.has_cpu.then(|| cpu_heading(&self.parameters));
        IDENTITY.into_iter().chain(varying).chain(cpu).chain([MESSAGE]).map(String::from).collect()
    }

    /// A parameter that the experiment does not set shows the default that was used.
    pub fn row(&self, record: &Record, study: &Study) -> Vec<String> {
        let Record { setting, repetition, seed, status, unit, measures, message, cpu } = record;
        let Setting { experiment, subject, workload, .. } = setting;
        let identity: [&dyn Display; 7] =
            [experiment, subject, workload, repetition, seed, status, unit];
        let values = self.parameters.iter().map(|name| study.value_used(setting, name));
        let values = values.map(|value| value.map(Value::to_string));
        let figures = self.measures.iter().map(|name| measures.get(name).map(format_number));
        let mut fields = Vec::from(identity.map(ToString::to_string));
        fields.extend(values.chain(figures).map(Option::unwrap_or_default));
        fields.extend(self.has_cpu.then(|| cpu.clone()));
        fields.push(message.clone());
        fields
    }
}

/// The heading of the column of CPUs. A parameter may have the plain one already.
fn cpu_heading(parameters: &[String]) -> &'static str {
    let is_taken = parameters.iter().any(|name| name.eq_ignore_ascii_case(CPU));
    if is_taken { "measured on cpu" } else { CPU }
}

/// Reads `trials.csv` as the names of its measures, and its rows.
/// Every column that is not a parameter, or one of the fixed ones, is a measure.
pub(super) fn parse(text: &str, study: &Study) -> Result<(Vec<String>, Vec<Record>)> {
    let parameters = study.parameters();
    let table = Table::new(text);
    let (header, rows) = table.below_header(&IDENTITY)?;
    let identity: Vec<_> = IDENTITY.iter().map(|name| header.column(name)).try_collect()?;
    let params: Vec<_> = parameters.iter().map(|name| header.column(name)).try_collect()?;
    let message = header.column(MESSAGE)?;
    let cpu = header.column(cpu_heading(&parameters)).ok();
    let known = identity.iter().chain(&params).chain([&message]).chain(&cpu);
    let others = (0..header.width()).filter(|&at| known.clone().all(|column| column.index != at));
    let measures: Vec<_> =
        others.map(|at| header.column(&header.field(at).to_lowercase())).try_collect()?;

    let names: Vec<Arc<str>> = measures.iter().map(|column| column.name.as_str().into()).collect();
    let experiments: HashMap<_, _> =
        study.experiments.iter().map(|e| (e.name.as_str(), (e, e.grid()))).collect();
    let record = |row: Row| {
        let text = |column: &Column| unescaped(row.field(column.index)).to_owned();
        let [experiment, subject, workload, _, _, status, unit] =
            std::array::from_fn(|i| text(&identity[i]));
        let known = serde_json::from_value(status.to_ascii_lowercase().into());
        let params = parse_params(&row, &params, experiments.get(experiment.as_str()));
        let mut record = Record {
            setting: Setting { experiment, subject, workload, params },
            repetition: row.number(&identity[3])? as usize,
            seed: row.number(&identity[4])? as u64,
            status: known.map_err(|_| row.locate(invalid!("`{status}` is not a status")))?,
            unit,
            measures: Measures::default(),
            message: text(&message),
            cpu: cpu.as_ref().map(text).unwrap_or_default(),
        };
        for (column, name) in measures.iter().zip(&names) {
            if !row.field(column.index).is_empty() {
                record.measures.push(Arc::clone(name), row.number(column)?);
            }
        }
        record.measures.0.shrink_to_fit();
        Ok(record)
    };
    let records = rows.map(|row| record(row?)).collect::<Result<_>>()?;
    Ok((measures.into_iter().map(|column| column.name).collect(), records))
}

/// The parameters of a row's setting, given its experiment and that experiment's grid.
fn parse_params(
    row: &Row,
    columns: &[Column],
    experiment: Option<&(&Experiment, BTreeMap<String, Vec<Value>>)>,
) -> Params {
    let mut params = Params::default();
    for column in columns.iter().filter(|column| !row.field(column.index).is_empty()) {
        let listed = experiment.and_then(|(_, grid)| grid.get(&column.name));
        let is_computed =
            experiment.is_none_or(|(experiment, _)| experiment.formulas.contains_key(&column.name));
        // A default is shown in the table, but is no part of the setting or of its seed.
        if listed.is_some() || is_computed {
            // Only the study can tell the text "007" from a number.
            let as_text = Value::Text(unescaped(row.field(column.index)).to_owned());
            let is_text = listed.is_some_and(|values| values.contains(&as_text));
            let number = row.number(column).ok().filter(|_| !is_text);
            params.set(&column.name, number.map_or(as_text, Value::Number));
        }
    }
    params
}

#[cfg(test)]
mod testing {
    use super::*;

    impl From<BTreeMap<String, f64>> for Measures {
        fn from(map: BTreeMap<String, f64>) -> Self {
            Self(map.into_iter().map(|(name, value)| (name.into(), value)).collect())
        }
    }
}
