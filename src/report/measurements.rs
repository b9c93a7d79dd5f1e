//! What the trials of each setting show: their means, their latencies, and what went wrong.

use std::collections::HashMap;

use itertools::Itertools;
use shiftbench_growth::Estimate;
use shiftbench_growth::internal::{Pairs, duration, quantity, ranged, seconds_in};
use statrs::statistics::{Data, Median};

use super::{Columns, TextTable};
use crate::harness::{INSTRUCTIONS, PEAK_BYTES, Record, Run, Status};

pub(super) fn values_of(trials: &[Record], measure: &str) -> Vec<f64> {
    trials.iter().filter_map(|record| record.sound(measure)).collect()
}

pub(super) fn mean_of(trials: &[Record], measure: &str) -> Option<Estimate> {
    Estimate::of_cost(&values_of(trials, measure))
}

/// A table for people, whose rows start with the setting of some trial.
fn table_of<'a, T: Copy>(items: impl Iterator<Item = T>, trial: fn(T) -> &'a Record) -> Columns<T> {
    let mut table = Columns::of_first(items);
    table
        .text("experiment", |item| &trial(item).setting.experiment)
        .text("subject", |item| &trial(item).setting.subject)
        .text("workload", |item| &trial(item).setting.workload)
        .text("parameters", |item| &trial(item).setting.params);
    table
}

pub(super) fn means(run: &Run) -> TextTable {
    let study = &run.manifest.study;
    let drawn = study.figures.iter().map(|figure| figure.measure.as_str());
    let of_commands = ["wall_seconds", PEAK_BYTES.name, INSTRUCTIONS.name]
        .into_iter()
        .filter(|_| !study.commands.is_empty());
    let is_filled = |name: &&str| run.records.iter().any(|record| record.sound(name).is_some());
    let mut table = table_of(run.by_setting(), |trials| &trials[0]);
    table.text("per", |trials| &trials[0].unit);
    for name in
        ["time", "work"].into_iter().chain(of_commands).chain(drawn).unique().filter(is_filled)
    {
        table.optional(name, |trials| {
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
    table_of(run.by_setting().filter(|&trials| longest(trials).is_some()), |trials| &trials[0])
        .text("median", |trials| median(trials, "p50_ns"))
        .text("99%", |trials| median(trials, "p99_ns"))
        .text("99.9%", |trials| median(trials, "p999_ns"))
        .optional("longest", |trials| Some(duration(1e-9 * longest(trials)?)))
        .finish()
}

pub(super) fn troubles(run: &Run) -> TextTable {
    let firsts = run.by_setting().flat_map(|trials| {
        let troubled = trials.iter().filter(|record| record.status != Status::Ok);
        let count = move |status| trials.iter().filter(|record| record.status == status).count();
        troubled.unique_by(|record| record.status).map(move |first| (first, count(first.status)))
    });
    table_of(firsts, |(first, _)| first)
        .text("status", |(first, _)| first.status)
        .text("trials", |(_, count)| count)
        .text("first message", |(first, _)| &first.message)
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
