//! A row of `trials.csv`.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::sync::Arc;

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use shiftbench_base::table::{Column, Row, Table, unescaped};
use shiftbench_base::{Params, Result, Value, invalid};
use shiftbench_growth::internal::{IDENTITY, MESSAGE, Status, TrialColumns, cpu_heading};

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

impl From<BTreeMap<String, f64>> for Measures {
    fn from(map: BTreeMap<String, f64>) -> Self {
        Self(map.into_iter().map(|(name, value)| (name.into(), value)).collect())
    }
}

impl From<Measures> for BTreeMap<String, f64> {
    fn from(measures: Measures) -> Self {
        measures.0.into_iter().map(|(name, value)| (name.to_string(), value)).collect()
    }
}

impl Record {
    /// A measure of a trial that succeeded. No other trial's figures are ever used.
    pub fn sound(&self, measure: &str) -> Option<f64> {
        self.measures.get(measure).filter(|_| self.status == Status::Ok)
    }

    /// A parameter that the experiment does not set shows the default that was used.
    pub(super) fn fields(&self, columns: &TrialColumns, study: &Study) -> Vec<String> {
        let Self { setting, repetition, seed, status, unit, measures, message, cpu } = self;
        let Setting { experiment, subject, workload, .. } = setting;
        let identity: [&dyn Display; 7] =
            [experiment, subject, workload, repetition, seed, status, unit];
        let value = |name: &str| study.value_used(setting, name).cloned();
        columns.fields(identity, value, |name| measures.get(name), cpu, message)
    }
}

/// Reads `trials.csv` as the names of its measures, and its rows.
/// Every column that is not a parameter, or one of the fixed ones, is a measure.
pub(super) fn parse(text: &str, study: &Study) -> Result<(Vec<String>, Vec<Record>)> {
    let parameters = study.parameters();
    let table = Table::new(text);
    let (header, rows) = table.below_header(&IDENTITY)?;
    let identity = IDENTITY.iter().map(|name| header.column(name)).collect::<Result<Vec<_>>>()?;
    let params = parameters.iter().map(|name| header.column(name)).collect::<Result<Vec<_>>>()?;
    let message = header.column(MESSAGE)?;
    let cpu = header.column(cpu_heading(&parameters)).ok();
    let is_measure = |index: &usize| {
        !identity.iter().chain(&params).chain([&message]).chain(&cpu).any(|c| c.index == *index)
    };
    let measures = (0..header.width())
        .filter(is_measure)
        .map(|index| header.column(&header.field(index).to_lowercase()));
    let measures = measures.collect::<Result<Vec<_>>>()?;

    let names: Vec<Arc<str>> = measures.iter().map(|column| column.name.as_str().into()).collect();
    let experiments: BTreeMap<_, _> =
        study.experiments.iter().map(|e| (e.name.as_str(), (e, e.grid()))).collect();
    let mut records = Vec::new();
    for row in rows {
        let row = row?;
        let text = |index: usize| unescaped(row.field(index)).to_owned();
        let [experiment, subject, workload, _, _, status, unit] =
            std::array::from_fn(|i| text(identity[i].index));
        let known = serde_json::from_value(status.to_ascii_lowercase().into());
        let mut record = Record {
            setting: Setting { experiment, subject, workload, params: Params::default() },
            repetition: row.number(&identity[3])? as usize,
            seed: row.number(&identity[4])? as u64,
            status: known.map_err(|_| row.locate(invalid!("`{status}` is not a status")))?,
            unit,
            measures: Measures::default(),
            message: text(message.index),
            cpu: cpu.as_ref().map(|column| text(column.index)).unwrap_or_default(),
        };
        let experiment = experiments.get(record.setting.experiment.as_str());
        record.setting.params = parse_params(&row, &params, experiment);
        for (column, name) in measures.iter().zip(&names) {
            if !row.field(column.index).is_empty() {
                record.measures.push(Arc::clone(name), row.number(column)?);
            }
        }
        record.measures.0.shrink_to_fit();
        records.push(record);
    }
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
