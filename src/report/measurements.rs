//! A row for each setting: its means, its latencies, and what went wrong.

use itertools::Itertools;
use shiftbench_growth::Estimate;
use shiftbench_growth::internal::{brief, duration, quantity, ranged, seconds_in};
use statrs::statistics::{Data, Median};

use super::TextTable;
use crate::harness::{PEAK_BYTES, Record, Run, Setting, Status};

pub(super) fn values_of(trials: &[Record], measure: &str) -> Vec<f64> {
    trials.iter().filter_map(|record| record.sound(measure)).collect()
}

pub(super) fn mean_of(trials: &[Record], measure: &str) -> Option<Estimate> {
    Estimate::of_cost(&values_of(trials, measure))
}

/// A table whose rows start with a setting.
fn table_of<'a>(columns: impl IntoIterator<Item = &'a str>) -> TextTable {
    TextTable::new(["experiment", "subject", "workload", "parameters"].into_iter().chain(columns))
}

fn row_of(trials: &[Record], fields: impl IntoIterator<Item = String>) -> Vec<String> {
    let Setting { experiment, subject, workload, params } = trials[0].setting.clone();
    [experiment, subject, workload, params.to_string()].into_iter().chain(fields).collect()
}

pub(super) fn means(run: &Run) -> TextTable {
    let study = &run.manifest.study;
    let drawn = study.figures.iter().map(|figure| figure.measure.as_str());
    let of_commands =
        ["wall_seconds", PEAK_BYTES.name].into_iter().filter(|_| !study.commands.is_empty());
    let is_filled = |name: &&str| run.records.iter().any(|record| record.sound(name).is_some());
    let measures = ["time", "work"]
        .into_iter()
        .chain(of_commands)
        .chain(drawn)
        .unique()
        .filter(is_filled)
        .collect_vec();
    let mut table = table_of(["per"].into_iter().chain(measures.iter().copied()));
    table.fill(run.by_setting(), |trials| {
        let field = |&name: &&str| {
            let unit = study.measure(&trials[0].setting.experiment, name).unit;
            let show = |value| {
                if seconds_in(unit).is_some() { quantity(value, unit) } else { brief(value) }
            };
            let estimate = mean_of(trials, name);
            estimate
                .map(|e| ranged(e.mean, e.interval.filter(|_| name == "time"), show))
                .unwrap_or_default()
        };
        let unit = trials[0].unit.clone();
        row_of(trials, [unit].into_iter().chain(measures.iter().map(field)))
    });
    table
}

/// Each percentile is the median over the trials, and the maximum is that of them all.
pub(super) fn latencies(run: &Run) -> TextTable {
    let mut table = table_of(["median", "99%", "99.9%", "longest"]);
    let has_rounds =
        |trials: &&[Record]| trials.iter().any(|record| record.sound("max_ns").is_some());
    table.fill(run.by_setting().filter(has_rounds), |trials| {
        let levels =
            ["p50_ns", "p99_ns", "p999_ns"].map(|name| Data::new(values_of(trials, name)).median());
        let longest = values_of(trials, "max_ns").into_iter().fold(0.0, f64::max);
        row_of(
            trials,
            levels.into_iter().chain([longest]).map(|nanoseconds| duration(1e-9 * nanoseconds)),
        )
    });
    table
}

pub(super) fn troubles(run: &Run) -> TextTable {
    let mut table = table_of(["status", "trials", "first message"]);
    let firsts = run.by_setting().flat_map(|trials| {
        let troubled = trials.iter().filter(|record| record.status != Status::Ok);
        troubled.unique_by(|record| record.status).map(move |first| (trials, first))
    });
    table.fill(firsts, |(trials, first)| {
        let count = trials.iter().filter(|record| record.status == first.status).count();
        row_of(trials, [first.status.to_string(), count.to_string(), first.message.clone()])
    });
    table
}
