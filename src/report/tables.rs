//! The CSV files that gather a run's trials, its verdicts, their fits and their forecasts.

use itertools::Itertools;

use super::measurements::{mean_of, with_settings};
use super::{Columns, Findings, TextTable};
use crate::harness::{Record, Run, Status};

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

pub(super) fn verdicts(findings: &Findings) -> TextTable {
    Columns::of(&findings.judgements)
        .text("claim", |one| &one.claim.id)
        .text("measure", |one| one.measure.name)
        .text("verdict", |one| one.verdict)
        .text("rule", |one| &one.claim.rule)
        .text("x", |one| &one.claim.x)
        .text("evidence", |one| one.evidence.lines(one.claim).join("; "))
        .text("reason", |one| &one.reason)
        .text("control", |one| one.claim.control)
        .optional("verdict_without_degree", |one| Some(one.evidence.without_degree()?.verdict))
        .finish()
}

/// Every forecast but the controls', which are meant to miss.
pub(super) fn forecasts(findings: &Findings, show: fn(f64) -> String) -> TextTable {
    let of_claims = findings.judgements.iter().filter(|one| !one.claim.control).flat_map(|one| {
        let maker = (&one.claim.id, &one.claim.experiment, one.measure.name);
        one.evidence.frozen().map(move |(series, _, forecast)| (maker, series, forecast))
    });
    let of_models = findings.models.iter().flat_map(|one| {
        let maker = (&one.request.id, &one.request.experiment, one.measure.name);
        one.forecasts.iter().map(move |forecast| (maker, &one.series, forecast))
    });
    Columns::of(of_claims.chain(of_models))
        .text("experiment", |((_, experiment, _), ..)| experiment)
        .text("measure", |((.., measure), ..)| measure)
        .text("sizes", |(.., own)| {
            own.names.iter().zip(&own.sizes).map(|(name, size)| format!("{name}={size}")).join(",")
        })
        .text("predicted", |(.., forecast)| show(forecast.predicted))
        .text("low", |(.., forecast)| show(forecast.interval[0]))
        .text("high", |(.., forecast)| show(forecast.interval[1]))
        .text("measured", |(.., forecast)| show(forecast.measured.mean))
        .text("ratio", |(.., forecast)| show(forecast.ratio()))
        .text("made_by", |((id, ..), ..)| id)
        .text("series", |(_, series, _)| &series.label)
        .finish()
}

pub(super) fn fits(findings: &Findings) -> TextTable {
    let fits = findings.judgements.iter().flat_map(|one| {
        one.evidence.series.iter().filter_map(move |series| Some((one, series, series.fit()?)))
    });
    Columns::of(fits)
        .text("claim", |(judgement, ..)| &judgement.claim.id)
        .text("measure", |(judgement, ..)| judgement.measure.name)
        .text("series", |(_, series, _)| &series.label)
        .text("law", |(.., fit)| fit.law)
        .text("exponent", |(.., fit)| format!("{:.4}", fit.exponent))
        .text("exponent_low", |(.., fit)| format!("{:.4}", fit.exponent_interval[0]))
        .text("exponent_high", |(.., fit)| format!("{:.4}", fit.exponent_interval[1]))
        .text("polynomial_lead", |(.., fit)| format!("{:.4}", fit.polynomial_lead))
        .text("sizes", |(.., fit)| fit.sizes)
        .text("trials", |(_, series, _)| series.trials().len())
        .text("outliers", |(.., fit)| fit.outliers)
        .finish()
}
