//! Google Benchmark's JSON and CSV.
//!
//! A run is named `FAMILY/ARGUMENT/…/OPTION/…`, and an aggregate of runs adds `_STATISTIC` to that.

use std::collections::HashSet;

use itertools::Itertools;
use serde_json::Value;
use shiftbench_base::text::excerpt;
use shiftbench_base::{Result, ensure, invalid};

use super::table::argument;
use super::{Benchmark, Results, field_of, fields_of};

pub(super) const CSV_HEADER: [&str; 4] = ["name", "iterations", "real_time", "cpu_time"];

const TIMES: [&str; 2] = ["real_time", "cpu_time"];
const NANOSECONDS_IN: [(&str, f64); 4] = [("ns", 1.0), ("us", 1e3), ("ms", 1e6), ("s", 1e9)];

/// The parts of a name that say which clocks were read, in the order in which they are written.
const CLOCKS: [&str; 3] = ["process_time", "manual_time", "real_time"];

fn name_of(run: &Value) -> &str {
    run["name"].as_str().unwrap_or_default()
}

fn number(run: &Value, name: &str) -> Option<f64> {
    field_of(&run[name])?.parse().ok()
}

fn was_skipped(run: &Value) -> bool {
    let is_true = |name| field_of(&run[name]).is_some_and(|flag| flag.eq_ignore_ascii_case("true"));
    is_true("error_occurred") || is_true("skipped") || field_of(&run["cpu_time"]).is_none()
}

/// Old versions wrote only nanoseconds, and no unit.
fn time_unit(run: &Value) -> Result<(&'static str, f64)> {
    let unit = field_of(&run["time_unit"]).unwrap_or("ns".into());
    let known = NANOSECONDS_IN.into_iter().find(|&(name, _)| name == unit);
    let unknown =
        || invalid!("`{}`: `{}` is no unit of time", excerpt(name_of(run)), excerpt(&unit));
    known.ok_or_else(unknown)
}

pub(super) fn read(all: &[Value], warnings: &mut Vec<String>) -> Result<Results> {
    let names: HashSet<&str> = all.iter().map(name_of).collect();
    ensure!(!names.contains(""), "a benchmark has no `name`");
    let is_single = |run: &Value| match run["run_type"].as_str() {
        Some(kind) => kind != "aggregate",
        None => !is_aggregate(name_of(run), &names),
    };
    // A benchmark may report only its aggregates, and then its mean stands for its runs.
    let title = |run| match is_single(run) {
        true => Some(name_of(run)),
        false => name_of(run).strip_suffix("_mean").filter(|own| !names.contains(own)),
    };
    let runs = all.iter().filter_map(|run| Some((title(run)?, run))).collect_vec();
    let finished = runs.iter().map(|&(_, run)| run).filter(|run| !was_skipped(run)).collect_vec();
    let first = finished.first().ok_or_else(|| invalid!("the file has no finished run"))?;
    let (unit, unit_size) = time_unit(first)?;
    if finished.iter().any(|run| run["time_unit"] != first["time_unit"]) {
        warnings
            .push(format!("the runs differ in their unit of time; all are converted to {unit}"));
    }

    let namesakes = finished.into_iter().filter(|run| is_single(run)).flat_map(namesakes).collect();
    let benchmark = |(title, run): (&str, &Value)| -> Result<_> {
        let name = Name::new(title, &namesakes);
        let mut benchmark = Benchmark::new(title);
        benchmark.set_name(&name.parts);
        benchmark.set_parameter("threads", name.option("threads").unwrap_or("1"));
        let clocks = CLOCKS.iter().filter(|clock| name.option(clock).is_some()).join("/");
        benchmark.set_parameter("clock", if clocks.is_empty() { "default" } else { &clocks });
        if was_skipped(run) {
            benchmark.failures = 1;
            return Ok(benchmark);
        }
        let (_, nanoseconds) = time_unit(run)?;
        let scaled = |name, factor: f64| number(run, name).map(|time| time * factor);
        for time in TIMES {
            benchmark.set_measure(time, scaled(time, nanoseconds / unit_size));
        }
        benchmark.set_measure("time_unit", [unit]);
        benchmark.unit = unit.into();
        fields_of(run).iter().for_each(|(name, value)| benchmark.set_measure(name, [value]));
        benchmark.set_measure("time", scaled("cpu_time", 1e-9 * nanoseconds));
        benchmark.set_measure("wall_seconds", scaled("real_time", 1e-9 * nanoseconds));
        Ok(benchmark)
    };
    Ok(Results::new("Google Benchmark", runs.into_iter().map(benchmark).try_collect()?))
}

/// Families, each with the name of an option that is really one of its arguments.
type Namesakes<'a> = HashSet<(&'a str, &'a str)>;

/// The parts of a run's name that look like options, but that the run itself contradicts.
fn namesakes(run: &Value) -> impl Iterator<Item = (&str, &str)> {
    let name = Name::new(name_of(run), &Namesakes::new());
    // The iterations of all the threads are added up, though old versions did not add them.
    let threads = name.option("threads").and_then(|count| count.parse().ok()).unwrap_or(1.0);
    let options = [
        ("iterations", "iterations", threads),
        ("repeats", "repetitions", 1.0),
        ("threads", "threads", 1.0),
    ];
    options.into_iter().filter_map(move |(option, field, factor)| {
        let written: f64 = name.option(option)?.parse().ok()?;
        let reported = number(run, field)?;
        (reported != written && reported != written * factor).then_some((name.parts[0], option))
    })
}

/// A run's name, with its options taken off.
struct Name<'a> {
    /// The family and the arguments.
    parts: Vec<&'a str>,
    options: Vec<(&'static str, &'a str)>,
}

impl<'a> Name<'a> {
    /// Options are written in a fixed order, and each only once. Whatever is left is an argument.
    fn new(name: &'a str, namesakes: &Namesakes) -> Self {
        let mut parts = name.split('/').collect_vec();
        let mut options = Vec::new();
        let order = ["min_time", "min_warmup_time", "iterations", "repeats"].into_iter();
        for option in order.chain(CLOCKS).chain(["threads"]).rev() {
            let [family, .., last] = parts[..] else { break };
            let (key, value) = last.split_once(':').unwrap_or((last, ""));
            // An argument is a whole number, a least time has decimals, and a clock has no value.
            let is_well_formed = match option {
                "min_time" | "min_warmup_time" => value.contains('.'),
                _ => value.is_empty() == CLOCKS.contains(&option),
            };
            if key == option && is_well_formed && !namesakes.contains(&(family, option)) {
                options.push((option, value));
                parts.pop();
            }
        }
        Self { parts, options }
    }

    fn option(&self, name: &str) -> Option<&'a str> {
        self.options.iter().find(|(option, _)| *option == name).map(|&(_, value)| value)
    }
}

/// For files that do not say so themselves. A user may name a statistic freely, so an unknown
/// ending counts only if the rest is the name of a run with arguments.
fn is_aggregate(name: &str, names: &HashSet<&str>) -> bool {
    name.match_indices('_').any(|(at, _)| {
        let run = &name[..at];
        let statistic = &name[at + 1..];
        let last = run.rsplit_once('/').map_or("", |(_, last)| last);
        let has_arguments = CLOCKS.contains(&last) || argument(last).is_some();
        match statistic {
            "BigO" | "RMS" => true,
            "mean" | "median" | "stddev" | "cv" => has_arguments || names.contains(run),
            _ => has_arguments && names.contains(run) && !statistic.contains('/'),
        }
    })
}
