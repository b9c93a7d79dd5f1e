//! hyperfine's JSON and CSV, as its versions 1 and 2 write them. `time` is wall-clock time.

use std::collections::HashMap;

use itertools::Itertools;
use serde_json::{Map, Value};
use shiftbench_base::table::{Table, without_summaries};
use shiftbench_base::{Result, ensure};

use super::{Benchmark, Fields, Results, field_of, fields_of, objects};

/// Columns that mark the CSV of each version. The second is the mean time.
const CSV_HEADERS: [&[&str]; 2] =
    [&["command", "mean", "median", "user", "system", "min"], &["command", "time_wall_clock_mean"]];
/// How the CSV's header marks a parameter.
pub(super) const PARAMETER: &str = "parameter_";

const MEMORY_IN_VERSION_1: &str = "memory_usage_byte";
const MEMORY_IN_VERSION_2: &str = "memory_peak_resident";
const WALL_CLOCK: &str = "time_wall_clock";
/// A shell reports a command that it could not run, or that a signal ended, from this status up.
const LEAST_STATUS_OF_A_CRASH: i64 = 126;

/// Whether a measure is work that includes the command's start-up, as all but its memory are.
fn includes_start_up(measure: &str) -> bool {
    let memory = [MEMORY_IN_VERSION_1, MEMORY_IN_VERSION_2];
    !memory.iter().any(|name| measure.to_lowercase().starts_with(name))
}

/// A benchmark for each command line with its parameters. The parameter `benchmark` is the
/// command's place on hyperfine's own command line, from 1.
///
/// The export has only the commands with their parameters filled in. But they take turns at each
/// setting, and always in the same order. Only the command of `--reference` has no setting.
fn numbered(commands: &[(&str, Fields)]) -> Vec<Benchmark> {
    let settings = commands.iter().map(|(_, parameters)| parameters);
    let first_setting = settings.skip_while(|setting| setting.is_empty()).dedup_with_count().next();
    let turns = first_setting.map_or(usize::MAX, |(count, _)| count);
    let mut counts = HashMap::<&Fields, usize>::new();
    let mut benchmarks = Vec::new();
    for (command, parameters) in commands {
        let mut benchmark = Benchmark::new(command);
        for (name, value) in parameters {
            benchmark.set_parameter(name, value);
            benchmark.set_parameter(&format!("{PARAMETER}{name}"), value);
        }
        let count = counts.entry(parameters).or_default();
        benchmark.set_parameter("benchmark", *count % turns + 1);
        *count += 1;
        benchmarks.push(benchmark);
    }
    benchmarks
}

/// `cost` names the measure that will be fitted.
pub(super) fn read(results: &[Value], cost: &str, warnings: &mut Vec<String>) -> Result<Results> {
    let commands = results
        .iter()
        .filter_map(|result| Some((result["command"].as_str()?, fields_of(&result["parameters"]))));
    let mut benchmarks = numbered(&commands.collect_vec());
    ensure!(
        benchmarks.len() == results.len(),
        "one of the `results` has no `command`, so this is not hyperfine's export"
    );
    let runs = results.iter().map(runs_of).collect_vec();
    let usual_status = usual_status(&runs);
    if usual_status != 0 {
        warnings.push(format!(
            "every run ended with status {usual_status}, so they are fitted but confirm no claim"
        ));
    }
    for ((benchmark, result), runs) in benchmarks.iter_mut().zip(results).zip(&runs) {
        let kept = runs.iter().filter(|run| run.status == Some(usual_status)).collect_vec();
        benchmark.failures = runs.len() - kept.len();
        benchmark.is_suspect = usual_status != 0;
        set_runs(benchmark, &kept);
        // A run that failed spoils every summary.
        let is_whole = kept.len() == runs.len();
        for (name, value) in summaries(result) {
            benchmark.set_measure(&name, is_whole.then_some(value));
        }
    }
    let hidden = set_peak_memory(&mut benchmarks, results);
    if hidden > 0 && cost.eq_ignore_ascii_case(MEMORY_IN_VERSION_1) {
        warnings.push(format!(
            "hyperfine 1 records the maximum memory of all its commands so far, which hides that \
             of {hidden} of these: measure the smallest first, or use hyperfine 2"
        ));
    }
    let includes_start_up = includes_start_up(cost);
    Ok(Results { includes_start_up, ..Results::new("hyperfine", benchmarks) })
}

/// With `--ignore-failure`, a run that crashed is timed like any other.
struct Run {
    /// `None` if a signal ended it.
    status: Option<i64>,
    measures: Fields,
}

fn runs_of(result: &Value) -> Vec<Run> {
    if let Some(measurements) = result["measurements"].as_array() {
        let run = |run: &Value| Run { status: run["exit_code"].as_i64(), measures: fields_of(run) };
        return measurements.iter().map(run).collect();
    }
    let run = |(place, time): (usize, &Value)| Run {
        // Early versions recorded no status.
        status: result["exit_codes"].get(place).map_or(Some(0), Value::as_i64),
        measures: Vec::from_iter(field_of(time).map(|time| (WALL_CLOCK.to_owned(), time))),
    };
    result["times"].as_array().into_iter().flatten().enumerate().map(run).collect()
}

/// 0, unless all the runs share another status, as `grep` and `diff` may when they succeed.
fn usual_status(runs: &[Vec<Run>]) -> i64 {
    let shared = runs.iter().flatten().map(|run| run.status).all_equal_value().ok().flatten();
    shared.filter(|status| (0..LEAST_STATUS_OF_A_CRASH).contains(status)).unwrap_or(0)
}

fn set_runs(benchmark: &mut Benchmark, runs: &[&Run]) {
    let measures = runs.iter().flat_map(|run| &run.measures);
    let measures = measures.map(|(name, value)| (name, value)).into_group_map();
    for (name, values) in measures.into_iter().sorted() {
        if name == WALL_CLOCK {
            benchmark.set_measure("time", &values);
            benchmark.set_measure("times", &values);
        }
        benchmark.set_measure(name, values);
    }
}

/// The summaries under their names in version 1. The mean stands for `time` if no run is listed.
fn summaries(result: &Value) -> Fields {
    let summary = &result["summary"];
    let mut fields = [fields_of(&summary[WALL_CLOCK]), fields_of(result)].concat();
    let means = [
        ("user", &summary["time_user"]["mean"]),
        ("system", &summary["time_system"]["mean"]),
        ("time", &result["mean"]),
    ];
    fields
        .extend(means.iter().filter_map(|(name, mean)| Some((name.to_string(), field_of(mean)?))));
    fields
}

/// Version 1 asks the system for the peak memory of all its children, which never falls. So a
/// command's own peak is known only if it set a record. Returns the number that did not.
fn set_peak_memory(benchmarks: &mut [Benchmark], results: &[Value]) -> usize {
    let mut record = 0;
    let mut hidden = 0;
    for (benchmark, result) in benchmarks.iter_mut().zip(results) {
        let Some(peaks) = result[MEMORY_IN_VERSION_1].as_array() else { continue };
        let peak = peaks.iter().filter_map(Value::as_u64).max().unwrap_or(0);
        let is_known = peak > record && benchmark.failures == 0;
        benchmark.set_measure(MEMORY_IN_VERSION_1, is_known.then_some(peak));
        hidden += usize::from(peak <= record);
        record = record.max(peak);
    }
    hidden
}

/// The `results` that the JSON would hold, if the table is hyperfine's. It has no single runs, so
/// its mean stands for `time`.
pub(super) fn from_csv(table: &Table, warnings: &mut Vec<String>) -> Result<Option<Vec<Value>>> {
    let below = |names: &'static [&str]| Some((table.below_header(names).ok()?, names[1]));
    let Some(((header, rows), mean)) = CSV_HEADERS.into_iter().find_map(below) else {
        return Ok(None);
    };
    let means = [header.column(mean)?];
    let mut results = objects(&header, without_summaries(rows, &means, None, warnings))?;
    for result in &mut results {
        let parameters = fields_of(result).into_iter().filter_map(|(name, value)| {
            Some((name.strip_prefix(PARAMETER)?.to_owned(), value.into()))
        });
        result["parameters"] = Map::from_iter(parameters).into();
        result["command"] = result["command"].as_str().unwrap_or_default().into();
        result["time"] = result[mean].clone();
    }
    Ok(Some(results))
}
