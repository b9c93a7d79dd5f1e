//! The JSON of JMH's `-rf json`: a list, with an entry for each benchmark, mode and setting.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::Deserialize;
use serde_json::Value;
use shiftbench_base::text::excerpt;
use shiftbench_base::{Locate, Result, invalid, json};
use statrs::statistics::Statistics;

use super::{Benchmark, Results, field_of, fields_of};
use crate::readable::seconds_in;

/// The units above a second, as JMH abbreviates them, and the seconds in each.
const LONG_UNITS: [(&str, f64); 3] = [("min", 60.0), ("hr", 3600.0), ("day", 86_400.0)];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    benchmark: String,
    mode: String,
    threads: Option<u64>,
    #[serde(default)]
    params: Value,
    primary_metric: Metric,
    #[serde(default)]
    secondary_metrics: BTreeMap<String, Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Metric {
    score: f64,
    score_unit: String,
    /// The score of each iteration of each fork.
    #[serde(default)]
    raw_data: Vec<Vec<f64>>,
    /// In the mode `sample`, each iteration has scores with their counts instead.
    #[serde(default)]
    raw_data_histogram: Vec<Vec<Vec<(f64, f64)>>>,
}

/// No other tool writes a list of objects.
pub(super) fn is_its_json(text: &str) -> bool {
    text.trim_start()
        .strip_prefix('[')
        .is_some_and(|rest| json::is_object(rest) || rest.trim() == "]")
}

pub(super) fn read(text: &str) -> Result<Results> {
    let entries: Vec<Entry> = json::parse(text).at(|| "read as JMH's JSON")?;
    let benchmarks = entries.into_iter().map(benchmark).try_collect()?;
    Ok(Results { omits_failures: true, ..Results::new("JMH", benchmarks) })
}

fn benchmark(entry: Entry) -> Result<Benchmark> {
    let params = fields_of(&entry.params);
    let method = entry.benchmark.rsplit('.').next().unwrap_or_default();
    let setting = params.iter().map(|(name, value)| format!(" {name}={value}")).join("");
    let mut benchmark = Benchmark::new(&format!("{method}{setting}"));
    params.iter().for_each(|(name, value)| benchmark.set_parameter(name, value));
    benchmark.set_parameter("benchmark", &entry.benchmark);
    benchmark.set_parameter("mode", &entry.mode);
    benchmark.set_parameter("threads", entry.threads.unwrap_or(1));

    let metric = entry.primary_metric;
    let scores = metric.scores();
    let unit = metric.score_unit;
    let rate_unit = unit.strip_prefix("ops/");
    let time_unit = rate_unit.or(unit.strip_suffix("/op")).unwrap_or_default();
    let long = LONG_UNITS.iter().find(|(name, _)| *name == time_unit).map(|(_, seconds)| *seconds);
    let unknown = || invalid!("`{}`: `{}` is no unit of a score", excerpt(method), excerpt(&unit));
    let seconds = seconds_in(time_unit).or(long).ok_or_else(unknown)?;
    let time = |score: &f64| if rate_unit.is_some() { seconds / score } else { seconds * score };
    benchmark.set_measure("time", scores.iter().map(time));
    benchmark.set_measure("score", scores);
    for (name, metric) in &entry.secondary_metrics {
        // Before version 1.37, a profiler's names began with a dot.
        benchmark.set_measure(name.trim_start_matches('·'), field_of(&metric["score"]));
    }
    benchmark.unit = unit;
    Ok(benchmark)
}

impl Metric {
    /// The iterations of one fork share a compilation, so they are independent only if there is no other.
    fn scores(&self) -> Vec<f64> {
        let mean = |counts: &Vec<(f64, f64)>| {
            let total: f64 = counts.iter().map(|(score, count)| score * count).sum();
            total / counts.iter().map(|(_, count)| count).sum::<f64>()
        };
        let sampled = (self.raw_data_histogram.iter())
            .map(|fork| fork.iter().filter(|counts| !counts.is_empty()).map(mean).collect_vec());
        let forks = self.raw_data.iter().cloned().chain(sampled).filter(|fork| !fork.is_empty());
        match &forks.collect_vec()[..] {
            [] => vec![self.score],
            [iterations] => iterations.clone(),
            forks => forks.iter().map(|iterations| iterations.mean()).collect(),
        }
    }
}
