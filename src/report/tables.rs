//! The CSV files that are derived from the trials.

use std::collections::BTreeSet;

use itertools::Itertools;
use shiftbench_growth::Estimate;
use shiftbench_growth::internal::Forecast;

use super::judgement::Judgement;
use super::measurements::mean_of;
use super::models::Modelled;
use super::ranking::RankedSubject;
use super::scaling::Scaling;
use super::{Findings, TextTable};
use crate::harness::{Record, Run, Setting, Status, format_number};

fn ends(interval: Option<[f64; 2]>) -> [String; 2] {
    interval.map(|ends| ends.map(format_number)).unwrap_or_default()
}

/// A row for each setting, and for each CPU if there are several: the mean of each measure, and an
/// interval for work and for time.
pub(super) fn summary(run: &Run) -> TextTable {
    let parameters = run.manifest.study.parameters();
    let mut others: BTreeSet<&str> = run.measures.iter().map(String::as_str).collect();
    let is_filled = |name| run.records.iter().any(|record| record.measures.get(name).is_some());
    others.retain(|&name| !["work", "time"].contains(&name) && is_filled(name));
    let costs = [
        "trials",
        "unsound",
        "unit",
        "work",
        "work_low",
        "work_high",
        "time",
        "time_low",
        "time_high",
    ];
    let names = ["experiment", "subject", "workload"]
        .into_iter()
        .chain(parameters.iter().map(String::as_str));
    let cpu_heading = run.main_cpu().map(|_| "cpu");
    let mut table =
        TextTable::new(names.chain(costs).chain(others.iter().copied()).chain(cpu_heading));
    let by_cpu = |trials: &[Record]| {
        let sorted = trials.iter().cloned().sorted_by(|a, b| a.cpu.cmp(&b.cpu)).collect_vec();
        sorted.chunk_by(|a, b| cpu_heading.is_none() || a.cpu == b.cpu).map(Vec::from).collect_vec()
    };
    for ref group in run.by_setting().flat_map(by_cpu) {
        let setting = &group[0].setting;
        let sound = || group.iter().filter(|r| r.status == Status::Ok);
        let estimate = |name: &str| mean_of(group, name);
        let mean = |name: &str| estimate(name).map(|e| format_number(e.mean)).unwrap_or_default();
        let mut row =
            vec![setting.experiment.clone(), setting.subject.clone(), setting.workload.clone()];
        let value =
            |name: &String| run.manifest.study.value_used(setting, name).map(ToString::to_string);
        row.extend(parameters.iter().map(|name| value(name).unwrap_or_default()));
        row.extend([sound().count(), group.len() - sound().count()].map(|count| count.to_string()));
        row.push(group[0].unit.clone());
        for name in ["work", "time"] {
            row.push(mean(name));
            row.extend(ends(estimate(name).and_then(|estimate| estimate.interval)));
        }
        row.extend(others.iter().map(|name| mean(name)));
        row.extend(cpu_heading.map(|_| group[0].cpu.clone()));
        table.rows.push(row);
    }
    table
}

pub(super) fn verdicts(findings: &Findings) -> TextTable {
    let mut table = TextTable::new([
        "claim",
        "measure",
        "verdict",
        "rule",
        "x",
        "evidence",
        "reason",
        "control",
        "verdict_without_degree",
    ]);
    for judgement in &findings.judgements {
        let Judgement { claim, measure, verdict, .. } = judgement;
        table.push([
            &claim.id,
            &measure.name,
            verdict,
            &claim.rule,
            &claim.x,
            &judgement.evidence().join("; "),
            &judgement.reason,
            &claim.control,
            &judgement.without_degree().map(|own| own.verdict.to_string()).unwrap_or_default(),
        ]);
    }
    table
}

/// Every forecast but the controls', which are meant to miss.
pub(super) fn forecasts(findings: &Findings, show: fn(f64) -> String) -> TextTable {
    let names = ["experiment", "measure", "sizes", "predicted", "low", "high", "measured", "ratio"];
    let mut table = TextTable::new(names.into_iter().chain(["made_by", "series"]));
    let mut push = |experiment: &str, measure: &str, id: &str, series: &str, own: &Forecast| {
        let [low, high] = own.interval;
        let [predicted, low, high, measured, ratio] =
            [own.predicted, low, high, own.measured.mean, own.ratio()].map(show);
        let sizes = own.names.iter().zip(&own.sizes).map(|(name, size)| format!("{name}={size}"));
        let sizes = sizes.collect_vec().join(",");
        table.push([
            &experiment,
            &measure,
            &sizes,
            &predicted,
            &low,
            &high,
            &measured,
            &ratio,
            &id,
            &series,
        ]);
    };
    for judgement in findings.judgements.iter().filter(|judgement| !judgement.claim.control) {
        let Judgement { claim, measure, .. } = judgement;
        for (series, _, forecast) in judgement.frozen() {
            push(&claim.experiment, measure.name, &claim.id, &series.label, forecast);
        }
    }
    for Modelled { request, measure, series, forecasts, .. } in &findings.models {
        let series = series.as_deref().unwrap_or_default();
        for forecast in forecasts {
            push(&request.experiment, measure.name, &request.id, series, forecast);
        }
    }
    table
}

pub(super) fn fits(findings: &Findings) -> TextTable {
    let mut table = TextTable::new([
        "claim",
        "measure",
        "series",
        "law",
        "exponent",
        "exponent_low",
        "exponent_high",
        "polynomial_lead",
        "sizes",
        "trials",
        "outliers",
    ]);
    for Judgement { claim, measure, series, .. } in &findings.judgements {
        for (series, fit) in series {
            let Ok(fit) = fit else { continue };
            let [low, high] = fit.exponent_interval;
            let [c, low, high, lead] =
                [fit.exponent, low, high, fit.polynomial_lead].map(|x| format!("{x:.4}"));
            let trials = series.points.len();
            table.push([
                &claim.id,
                &measure.name,
                &series.label,
                &fit.law,
                &c,
                &low,
                &high,
                &lead,
                &fit.sizes,
                &trials,
                &fit.outliers,
            ]);
        }
    }
    table
}

pub(super) fn ranking(findings: &Findings) -> TextTable {
    let names = ["experiment", "workload", "parameters", "subject", "rank", "time"];
    let mut table = TextTable::new(names.into_iter().chain([
        "ratio",
        "ratio_low",
        "ratio_high",
        "answers",
        "payoff",
        "regret",
        "regret_rank",
    ]));
    for RankedSubject { setting, rank, time, ratio, answers, score } in &findings.ranking {
        let [low, high] = ends(ratio.and_then(|ratio| ratio.interval()));
        let [rank, time, ratio] =
            [rank.map(|rank| rank as f64), *time, ratio.map(|r| r.estimate())]
                .map(|value| value.map(format_number).unwrap_or_default());
        let [payoff, regret, regret_rank] =
            [score.map(|s| s.payoff), score.and_then(|s| s.regret), score.map(|s| s.rank as f64)]
                .map(|value| value.map(format_number).unwrap_or_default());
        let Setting { experiment, workload, params, subject } = setting;
        table.push([
            experiment,
            workload,
            params,
            subject,
            &rank,
            &time,
            &ratio,
            &low,
            &high,
            answers,
            &payoff,
            &regret,
            &regret_rank,
        ]);
    }
    table
}

pub(super) fn scaling(findings: &Findings) -> TextTable {
    let mut table = TextTable::new([
        "experiment",
        "series",
        "threads",
        "speed_up",
        "speed_up_low",
        "speed_up_high",
        "efficiency",
        "serial_share",
        "serial_share_low",
        "serial_share_high",
    ]);
    for scaling @ Scaling { experiment, label, speed_ups, amdahl } in &findings.scalings {
        let serial = amdahl.map(|law| format_number(law.serial)).unwrap_or_default();
        let [least, most] = ends(amdahl.and_then(|law| law.interval));
        for (threads, Estimate { mean, interval }) in speed_ups {
            let [low, high] = ends(*interval);
            table.push([
                &experiment.name,
                label,
                threads,
                mean,
                &low,
                &high,
                &scaling.efficiency(*threads, *mean),
                &serial,
                &least,
                &most,
            ]);
        }
    }
    table
}
