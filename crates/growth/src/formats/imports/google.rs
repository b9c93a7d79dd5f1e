//! Google Benchmark's JSON and CSV.
//!
//! A run is named `FAMILY/ARGUMENT/…/OPTION/…`, and an aggregate of runs adds `_STATISTIC` to that.

use std::collections::HashSet;

use itertools::Itertools;
use serde_json::Value;
use shiftbench_base::table::Row;
use shiftbench_base::text::excerpt;
use shiftbench_base::{Result, ensure, invalid};

use super::{Argument, Benchmark, Fields, fields_of};

pub(super) const CSV_HEADER: [&str; 4] = ["name", "iterations", "real_time", "cpu_time"];

const TIMES: [&str; 2] = ["real_time", "cpu_time"];
const NANOSECONDS_IN: [(&str, f64); 4] = [("ns", 1.0), ("us", 1e3), ("ms", 1e6), ("s", 1e9)];

/// The parts of a name that say which clocks were read, in the order in which they are written.
const CLOCKS: [&str; 3] = ["process_time", "manual_time", "real_time"];

/// The fields of a run, with their text.
struct Run(Fields);

impl Run {
    fn field(&self, name: &str) -> Option<&str> {
        super::field(&self.0, name)
    }

    fn number(&self, name: &str) -> Option<f64> {
        self.field(name)?.parse().ok()
    }

    fn name(&self) -> &str {
        self.field("name").unwrap_or_default()
    }

    fn was_skipped(&self) -> bool {
        let is_true = |name| self.field(name).is_some_and(|flag| flag.eq_ignore_ascii_case("true"));
        is_true("error_occurred") || is_true("skipped") || self.field("cpu_time").is_none()
    }

    /// Old versions wrote only nanoseconds, and no unit.
    fn time_unit(&self) -> Result<(&'static str, f64)> {
        let unit = self.field("time_unit").unwrap_or("ns");
        let known = NANOSECONDS_IN.into_iter().find(|&(name, _)| name == unit);
        known.ok_or_else(|| {
            invalid!("`{}`: `{}` is no unit of time", excerpt(self.name()), excerpt(unit))
        })
    }
}

pub(super) fn from_json(runs: &[Value], warnings: &mut Vec<String>) -> Result<Vec<Benchmark>> {
    tabulate(&runs.iter().map(|run| Run(fields_of(run))).collect_vec(), warnings)
}

pub(super) fn from_csv<'a>(
    header: &Row,
    rows: impl Iterator<Item = Result<Row<'a>>>,
    warnings: &mut Vec<String>,
) -> Result<Vec<Benchmark>> {
    let runs = rows.map(|row| super::fields(header, &row?).map(Run));
    tabulate(&runs.collect::<Result<Vec<_>>>()?, warnings)
}

fn tabulate(all: &[Run], warnings: &mut Vec<String>) -> Result<Vec<Benchmark>> {
    ensure!(all.iter().all(|run| !run.name().is_empty()), "a benchmark has no `name`");
    let names: HashSet<&str> = all.iter().map(Run::name).collect();
    let is_single = |run: &Run| match run.field("run_type") {
        Some(kind) => kind != "aggregate",
        None => !is_aggregate(run.name(), &names),
    };
    // A benchmark may report only its aggregates, and then its mean stands for its runs.
    let runs = all.iter().filter_map(|run| match is_single(run) {
        true => Some((run.name(), run)),
        false => Some((run.name().strip_suffix("_mean").filter(|own| !names.contains(own))?, run)),
    });
    let runs = runs.collect_vec();
    let finished = runs.iter().map(|&(_, run)| run).filter(|run| !run.was_skipped()).collect_vec();
    let first = finished.first().ok_or_else(|| invalid!("the file has no finished run"))?;
    let (unit, unit_size) = first.time_unit()?;
    if finished.iter().any(|run| run.field("time_unit") != first.field("time_unit")) {
        warnings
            .push(format!("the runs differ in their unit of time; all are converted to {unit}"));
    }

    let namesakes = finished.into_iter().filter(|run| is_single(run)).flat_map(namesakes).collect();
    let benchmark = |(name, run): (&str, &Run)| {
        let mut benchmark = Benchmark::new(name);
        set_parameters(&mut benchmark, &Name::new(name, &namesakes));
        if run.was_skipped() {
            benchmark.failures = 1;
            return Ok(benchmark);
        }
        let scale = run.time_unit()?.1 / unit_size;
        for time in TIMES {
            benchmark.set_measure(time, run.number(time).map(|time| time * scale));
        }
        benchmark.set_measure("time_unit", [unit]);
        benchmark.unit = unit.into();
        run.0.iter().for_each(|(name, value)| benchmark.set_measure(name, [value]));
        let seconds = 1e-9 * run.time_unit()?.1;
        for (name, time) in [("time", "cpu_time"), ("wall_seconds", "real_time")] {
            benchmark.set_measure(name, run.number(time).map(|time| time * seconds));
        }
        Ok(benchmark)
    };
    runs.into_iter().map(benchmark).collect()
}

/// Families, each with the name of an option that is really one of its arguments.
type Namesakes<'a> = HashSet<(&'a str, &'a str)>;

/// The parts of a run's name that look like options, but that the run itself contradicts.
fn namesakes(run: &Run) -> impl Iterator<Item = (&str, &str)> {
    let name = Name::new(run.name(), &Namesakes::new());
    // The iterations of all the threads are added up, though old versions did not add them.
    let threads = name.option("threads").and_then(|count| count.parse().ok()).unwrap_or(1.0);
    let options = [
        ("iterations", "iterations", threads),
        ("repeats", "repetitions", 1.0),
        ("threads", "threads", 1.0),
    ];
    options.into_iter().filter_map(move |(option, field, factor)| {
        let written: f64 = name.option(option)?.parse().ok()?;
        let reported = run.number(field)?;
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

fn set_parameters(benchmark: &mut Benchmark, name: &Name) {
    benchmark.set_name(&name.parts);
    benchmark.set_parameter("threads", name.option("threads").unwrap_or("1"));
    let clocks = CLOCKS.iter().filter(|clock| name.option(clock).is_some()).join("/");
    benchmark.set_parameter("clock", if clocks.is_empty() { "default" } else { &clocks });
}

/// For files that do not say so themselves. A user may name a statistic freely, so an unknown
/// ending counts only if the rest is the name of a run with arguments.
fn is_aggregate(name: &str, names: &HashSet<&str>) -> bool {
    name.match_indices('_').any(|(at, _)| {
        let run = &name[..at];
        let statistic = &name[at + 1..];
        let has_arguments = run
            .rsplit_once('/')
            .is_some_and(|(_, last)| CLOCKS.contains(&last) || Argument::of(last).is_some());
        match statistic {
            "BigO" | "RMS" => true,
            "mean" | "median" | "stddev" | "cv" => has_arguments || names.contains(run),
            _ => has_arguments && names.contains(run) && !statistic.contains('/'),
        }
    })
}
