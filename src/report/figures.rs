//! What each figure shows.

use itertools::Itertools;
use rayon::prelude::*;
use shiftbench_base::Result;
use shiftbench_growth::internal::{
    Criterion, DegreeTest, Forecast, Polynomial, quantity, size_text,
};
use shiftbench_growth::{Estimate, Fit, Law, Verdict};

use super::Findings;
use super::frontier::Contest;
use super::judgement::Judgement;
use super::models::Modelled;
use super::plot::{Axis, Chart, Drawing, Panel, Picture, Trace};
use super::profile::Profiled;
use super::scaling::Scaling;
use super::series::{Series, growth, per_unit};
use crate::harness::{Figure, MeasureKind, Run};

/// A title that named more laws than this could not be read at a glance.
const MAX_LAWS_IN_TITLE: usize = 3;

/// A figure for each claim and measure, each model, profile and frontier, each scaling experiment,
/// and each that the study lists.
pub(super) fn draw_all(findings: &Findings) -> Result<Vec<Picture>> {
    let run = findings.run;
    let mut charts = Vec::new();
    charts.extend(findings.judgements.iter().map(|judgement| judged(run, judgement)));
    charts.extend(findings.models.iter().filter_map(Modelled::chart));
    charts.extend(findings.profiles.iter().map(Profiled::chart));
    let groups = findings.scalings.chunk_by(|a, b| a.experiment.name == b.experiment.name);
    charts.extend(groups.map(speed_up));
    let figures = run.manifest.study.figures.par_iter().map(|figure| listed(run, figure));
    charts.extend(figures.collect::<Result<Vec<_>>>()?);
    charts
        .extend(Contest::by_frontier(&findings.contests).flat_map(|own| Contest::charts(run, own)));
    charts.par_iter().filter_map(|chart| chart.render().transpose()).collect()
}

fn judged(run: &Run, judgement: &Judgement) -> Chart<'static> {
    let Judgement { claim, measure, series, references, fits_means, .. } = judgement;
    // These rules are judged on no law. One that is fitted to times describes only the caches.
    let has_law = !matches!(claim.rule, Criterion::KeepsPaceWith(_) | Criterion::AffineIn(_));
    let own = series.iter().enumerate().map(|(place, (series, fit))| {
        match judgement.degree_tests.get(place) {
            Some(Some(test)) => tested(series, test, &claim.x),
            _ => trace(series, fit.as_ref().ok().filter(|_| has_law), &claim.x, !fits_means),
        }
    });
    // A yardstick reads none of the parameters that set its series apart, so one stands for all.
    let shown = if claim.rule.other_measure().is_some() { references.len() } else { 1 };
    let references = references.iter().take(shown).map(|own| trace(own, None, &claim.x, true));
    let traces = own.chain(references).chain(forecasts(judgement)).collect();

    let name = per_unit(run, &claim.experiment, *measure, measure.label);
    let y_axis = match (&claim.rule, claim.rule.other_measure(), &claim.divided_by) {
        (Criterion::Beats { .. }, ..) => Axis::new(format!("lead in {name}"), measure.unit),
        (_, Some(other), _) => Axis::new(format!("{name}, and {other}"), ""),
        (.., Some(_)) => Axis::new(format!("{name} / bound"), ""),
        _ => Axis::new(name, measure.unit),
    };
    // A logarithm is a straight line only if the vertical axis is linear.
    let is_log = claim.rule.is_on_growth() && claim.rule != Criterion::Logarithmic;
    let x_axis = run.manifest.study.label_of(&claim.experiment, &claim.x).into();
    Chart {
        id: judgement.id(),
        title: finding(judgement),
        subtitle: caption(judgement),
        panels: Panel::only(x_axis, y_axis, Drawing::Lines { traces, is_log }),
    }
}

fn finding(Judgement { claim, verdict, .. }: &Judgement) -> String {
    let statement = claim.statement();
    match (verdict, &claim.if_refuted) {
        (Verdict::Consistent, _) => statement,
        (Verdict::Inconclusive, _) => format!("Not settled: {statement}"),
        (Verdict::Refuted, Some(finding)) => finding.clone(),
        (Verdict::Refuted, None) => format!("Refuted: {statement}"),
    }
}

fn caption(judgement: &Judgement) -> String {
    let Judgement { claim, measure, formulas, .. } = judgement;
    let degree = claim.degree_of(measure.name).map(|degree| format!(" {degree}"));
    let rule = format!(
        "Judged on {}, by the rule “{}{}”",
        measure.name,
        claim.rule,
        degree.unwrap_or_default()
    );
    let control = claim.control.then(|| "A control, known to be false".to_owned());
    let finding = [&rule].into_iter().chain(formulas.iter().exactly_one().ok()).join(": ");
    control.into_iter().chain([finding]).join(". ")
}

/// A series with its measured degree, under any polynomial that was frozen before its last size.
fn tested(series: &Series, test: &DegreeTest, x: &str) -> Trace {
    let curve = |(model, forecast): &(Polynomial, Forecast)| {
        Trace::curve((model.range().0, forecast.sizes[0]), |size| model.predict(size).mean)
    };
    Trace {
        label: format!("{}: degree {:.1}", series.label, test.measured_degree.mean),
        curve: test.frozen.as_ref().map(curve).unwrap_or_default(),
        ..trace(series, None, x, true)
    }
}

fn forecasts(judgement: &Judgement) -> impl Iterator<Item = Trace> {
    judgement.frozen().map(|(.., forecast)| Trace {
        label: format!("forecast, off by {:+.0}%", 100.0 * (forecast.ratio().recip() - 1.0)),
        points: vec![(forecast.sizes[0], forecast.estimate())],
        curve: Vec::new(),
    })
}

fn listed(run: &Run, figure: &Figure) -> Result<Chart<'static>> {
    let study = &run.manifest.study;
    let Figure { experiment, x, .. } = figure;
    let parameter_axis = |name: &str| Axis::from(study.label_of(experiment, name));
    let measure = study.measure(experiment, &figure.measure);
    let measure_axis = Axis::new(per_unit(run, experiment, measure, measure.label), measure.unit);
    let all = Series::all(run, &study.part(experiment, &figure.only)?, x, &figure.measure);

    // The laws add an overhead to a cost, which makes no sense for a rate.
    let is_fitted = figure.fit && figure.y.is_none() && measure.kind != MeasureKind::Rate;
    let is_signed = measure.kind == MeasureKind::Signed;
    let fit = |series: &Series| is_fitted.then(|| series.fit(is_signed).ok()).flatten();
    let fits = all.iter().map(fit).collect_vec();
    let is_cost = figure.y.is_some() || (figure.fit && !is_signed);
    let traces = all.iter().zip(&fits).map(|(own, fit)| trace(own, fit.as_ref(), x, is_cost));
    let traces = traces.collect_vec();

    let finding = describe_laws(&fits, x).unwrap_or_else(|| describe_range(&traces, measure.unit));
    let is_logarithm = fits.iter().all(|fit| fit.as_ref().is_some_and(|fit| fit.law == Law::Log));
    let panels = match &figure.y {
        Some(y) => {
            let drawing = Drawing::Heat { rows: traces, legend: measure_axis };
            Panel::only(parameter_axis(x), parameter_axis(y), drawing)
        }
        None => {
            let drawing = Drawing::Lines { traces, is_log: figure.fit && !is_logarithm };
            Panel::only(parameter_axis(x), measure_axis, drawing)
        }
    };
    let name = per_unit(run, experiment, measure, &measure.name.replace('_', " "));
    let title = format!("The {name} {finding}");
    Ok(Chart { id: figure.id.clone(), title, subtitle: figure.about.clone(), panels })
}

/// As "grows as d^2.00 or d^3.00", if each series has a law and there are few of them.
fn describe_laws(fits: &[Option<Fit>], x: &str) -> Option<String> {
    if fits.iter().all(|fit| fit.as_ref().is_some_and(|fit| fit.law == Law::Constant)) {
        return Some(format!("does not grow with {x}"));
    }
    let laws: Vec<_> = fits.iter().map(|fit| growth(fit.as_ref()?, x)).collect::<Option<_>>()?;
    let laws = laws.into_iter().unique().collect_vec();
    (laws.len() <= MAX_LAWS_IN_TITLE).then(|| format!("grows as {}", laws.join(" or ")))
}

fn describe_range(traces: &[Trace], unit: &str) -> String {
    let means = traces.iter().flat_map(|trace| &trace.points).map(|(_, estimate)| estimate.mean);
    let (least, most) = means.minmax().into_option().unwrap_or_default();
    format!("ranges from {} to {}", quantity(least, unit), quantity(most, unit))
}

fn speed_up(scalings: &[Scaling]) -> Chart<'static> {
    let trace = |scaling: &Scaling| {
        let fewest = scaling.speed_ups.first().map_or(1.0, |&(threads, _)| threads);
        let most = scaling.speed_ups.last().map_or(1.0, |&(threads, _)| threads);
        Trace {
            label: match scaling.amdahl {
                Some(law) => format!("{}: serial share {:.2}", scaling.label, law.serial),
                None => scaling.label.clone(),
            },
            points: scaling.speed_ups.clone(),
            curve: scaling
                .amdahl
                .map(|law| Trace::curve((fewest, most), |n| law.speed_up(n)))
                .unwrap_or_default(),
        }
    };
    let all = scalings.iter().flat_map(|scaling| &scaling.speed_ups);
    let best = all.map(|(threads, gain)| (*threads, gain.mean)).max_by(|a, b| a.1.total_cmp(&b.1));
    let (threads, gain) = best.unwrap_or((1.0, 1.0));
    let drawing = Drawing::Lines { traces: scalings.iter().map(trace).collect(), is_log: true };
    Chart {
        id: format!("{}-speed-up", scalings[0].experiment.name),
        title: format!("The best speed-up is {gain:.2}, on {} thread(s)", size_text(threads)),
        subtitle: "Speed-up over the fewest threads, with Amdahl's law".into(),
        panels: Panel::only("threads".into(), "speed-up".into(), drawing),
    }
}

fn trace(series: &Series, fit: Option<&Fit>, x: &str, is_cost: bool) -> Trace {
    let estimate = if is_cost { Estimate::of_cost } else { Estimate::of };
    let points =
        series.by_size().filter_map(|(size, values)| Some((size, estimate(&values)?))).collect();
    match fit.and_then(|fit| Some((fit, growth(fit, x)?))) {
        Some((fit, law)) => Trace {
            label: format!("{}: {law}", series.label),
            points,
            curve: Trace::curve(fit.size_range, |size| fit.cost_at(size)),
        },
        None => Trace { label: series.label.clone(), points, curve: Vec::new() },
    }
}

pub(super) fn capitalised(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}
