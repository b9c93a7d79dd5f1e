//! What the trials of each setting show: their means, their latencies, and what went wrong.

use std::collections::HashMap;

use itertools::Itertools;
use shiftbench_growth::Estimate;
use shiftbench_growth::internal::{Pairs, duration, quantity, ranged, seconds_in};
use statrs::statistics::{Data, Median};

use super::{Columns, TextTable, in_groups};
use crate::harness::{INSTRUCTIONS, PEAK_BYTES, Record, Run, Status};

pub(super) fn values_of(trials: &[Record], measure: &str) -> Vec<f64> {
    trials.iter().filter_map(|record| record.sound(measure)).collect()
}

pub(super) fn mean_of(trials: &[Record], measure: &str) -> Option<Estimate> {
    Estimate::of_cost(&values_of(trials, measure))
}

/// The start of a table with a row for each group of trials, which names their setting.
fn with_settings(table: Columns<&[Record]>) -> Columns<&[Record]> {
    table
        .text("experiment", |trials| &trials[0].setting.experiment)
        .text("subject", |trials| &trials[0].setting.subject)
        .text("workload", |trials| &trials[0].setting.workload)
}

/// The same for people, with all the parameters in one column.
fn table_of<'a>(groups: impl Iterator<Item = &'a [Record]>) -> Columns<&'a [Record]> {
    with_settings(Columns::of_first(groups)).text("parameters", |trials| &trials[0].setting.params)
}

/// A row for each setting, and for each CPU if there are several: the mean of each measure, and an
/// interval for work and for time.
pub(super) fn summary(run: &Run) -> TextTable {
    const COSTS: [&str; 2] = ["work", "time"];
    let study = &run.manifest.study;
    let has_several_cpus = run.main_cpu().is_some();
    let by_cpu = |trials: &[Record]| {
        let sorted = trials.iter().cloned().sorted_by(|a, b| a.cpu.cmp(&b.cpu)).collect_vec();
        sorted.chunk_by(|a, b| !has_several_cpus || a.cpu == b.cpu).map(Vec::from).collect_vec()
    };
    let groups = run.by_setting().flat_map(by_cpu).collect_vec();
    let sound = |trials: &[Record]| trials.iter().filter(|own| own.status == Status::Ok).count();
    let mut table = with_settings(Columns::of(groups.iter().map(Vec::as_slice)));
    for name in &study.parameters() {
        table = table.optional(name, |trials| study.value_used(&trials[0].setting, name));
    }
    table = table
        .text("trials", sound)
        .text("unsound", |trials| trials.len() - sound(trials))
        .text("unit", |trials| &trials[0].unit);
    let is_filled = |name| run.records.iter().any(|record| record.measures.get(name).is_some());
    let others = run.measures.iter().map(String::as_str).sorted().dedup();
    let others = others.filter(|&name| !COSTS.contains(&name) && is_filled(name));
    for name in COSTS.into_iter().chain(others) {
        table = table.number(name, |trials| Some(mean_of(trials, name)?.mean));
        if COSTS.contains(&name) {
            table = table.interval(name, |trials| mean_of(trials, name)?.interval);
        }
    }
    if has_several_cpus {
        table = table.text("cpu", |trials| &trials[0].cpu);
    }
    table.finish()
}

pub(super) fn means(run: &Run) -> TextTable {
    let study = &run.manifest.study;
    let mut names = vec!["time", "work"];
    if !study.commands.is_empty() {
        names.extend(["wall_seconds", PEAK_BYTES.name, INSTRUCTIONS.name]);
    }
    names.extend(study.figures.iter().map(|figure| figure.measure.as_str()));
    names.retain(|name| run.records.iter().any(|record| record.sound(name).is_some()));
    let mut table = table_of(run.by_setting()).text("per", |trials| &trials[0].unit);
    for name in names.into_iter().unique() {
        table = table.optional(name, |trials| {
            let unit = study.measure(&trials[0].setting.experiment, name).unit;
            let show = |value| quantity(value, if seconds_in(unit).is_some() { unit } else { "" });
            let Estimate { mean, interval } = mean_of(trials, name)?;
            Some(ranged(mean, interval.filter(|_| name == "time"), show))
        });
    }
    table.finish()
}

/// Each percentile is the median over the trials, and the maximum is that of them all.
pub(super) fn latencies(run: &Run) -> TextTable {
    let median = |trials, name| duration(1e-9 * Data::new(values_of(trials, name)).median());
    let longest = |trials| values_of(trials, "max_ns").into_iter().reduce(f64::max);
    table_of(run.by_setting().filter(|&trials| longest(trials).is_some()))
        .text("median", |trials| median(trials, "p50_ns"))
        .text("99%", |trials| median(trials, "p99_ns"))
        .text("99.9%", |trials| median(trials, "p999_ns"))
        .optional("longest", |trials| Some(duration(1e-9 * longest(trials)?)))
        .finish()
}

pub(super) fn troubles(run: &Run) -> TextTable {
    let troubled = run.records.iter().filter(|record| record.status != Status::Ok).cloned();
    let groups = in_groups(troubled, |record| format!("{}: {}", record.setting, record.status));
    table_of(groups.iter().map(Vec::as_slice))
        .text("status", |trials| trials[0].status)
        .text("trials", |trials| trials.len())
        .text("first message", |trials| &trials[0].message)
        .finish()
}

/// The base's and the new value in each repetition that has both.
pub(super) fn paired(base: &[Record], new: &[Record], measure: &str) -> Vec<(usize, [f64; 2])> {
    let value = |record: &Record| Some((record.repetition, record.sound(measure)?));
    let before: HashMap<_, _> = base.iter().filter_map(value).collect();
    let pair = |(repetition, new)| Some((repetition, [*before.get(&repetition)?, new]));
    new.iter().filter_map(value).filter_map(pair).collect()
}

/// The logarithm of new over base in each repetition in which both are positive.
pub(super) fn log_ratios(base: &[Record], new: &[Record], measure: &str) -> Pairs {
    let pairs = paired(base, new, measure).into_iter();
    let positive = pairs.filter(|(_, values)| values.iter().all(|&value| value > 0.0));
    positive.map(|(repetition, [base, new])| (repetition, (new / base).ln())).collect()
}

/// What went wrong with some trials. A wrong answer is named before anything else.
pub(super) fn trouble(trials: &[Record]) -> Option<Status> {
    let statuses = trials.iter().map(|record| record.status).filter(|&status| status != Status::Ok);
    statuses.min_by_key(|&status| status != Status::Wrong)
}
