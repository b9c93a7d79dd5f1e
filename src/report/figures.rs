//! What each figure shows.

use std::path::Path;

use itertools::Itertools;
use shiftbench_base::{Result, parallel};
use shiftbench_growth::internal::{DegreeTest, quantity, size_text};
use shiftbench_growth::{Estimate, Law, Series, Verdict};
use shiftbench_learn::Stream;
use shiftbench_learn::payoff::Dispersion;

use super::frontier::Contest;
use super::judgement::Judgement;
use super::models::Modelled;
use super::plot::{Axis, Chart, Drawing, Panel, Picture, Trace};
use super::profile::Profiled;
use super::scaling::Scaling;
use super::series::{growth, per_unit, series_of};
use super::{Findings, Timeline};
use crate::harness::{Criterion, Figure, MeasureKind, Run};

/// A title that named more laws than this could not be read at a glance.
const MAX_LAWS_IN_TITLE: usize = 3;

/// A figure for each claim and measure, each model, profile and frontier, each scaling experiment,
/// and each that the study lists.
pub(super) fn draw_all(findings: &Findings) -> Result<Vec<Picture>> {
    let run = findings.run;
    let mut charts = findings.judgements.iter().map(|one| judged(run, one)).collect_vec();
    charts.extend(findings.models.iter().filter_map(Modelled::chart));
    charts.extend(findings.profiles.iter().map(Profiled::chart));
    charts.extend(findings.timeline.as_ref().and_then(Timeline::chart));
    let groups = findings.scalings.chunk_by(|a, b| a.experiment.name == b.experiment.name);
    charts.extend(groups.map(speed_up));
    charts.extend(parallel::try_map(&run.manifest.study.figures, |figure| listed(run, figure))?);
    for contests in Contest::by_frontier(&findings.contests) {
        charts.extend(Contest::charts(run, contests));
    }
    Chart::render_all(&charts)
}

fn judged(run: &Run, judgement: &Judgement) -> Chart {
    let Judgement { claim, measure, evidence, .. } = judgement;
    // These rules are judged on no law. One that is fitted to times describes only the caches.
    let has_law = !matches!(claim.rule, Criterion::KeepsPaceWith(_) | Criterion::AffineIn(_));
    let own = evidence.with_tests().map(|(series, test)| match test {
        Some(test) => tested(series, test),
        None if has_law => with_law(series, evidence.is_of_costs),
        None => means(series, evidence.is_of_costs),
    });
    let mut traces = own.collect_vec();
    // A yardstick reads none of the parameters that set its series apart, so one stands for all.
    let shown = if claim.rule.other_measure().is_some() { usize::MAX } else { 1 };
    traces.extend(evidence.references.iter().take(shown).map(|own| means(own, true)));
    for (.., forecast) in evidence.frozen() {
        let label = format!("forecast: {:.2} of the cost", forecast.ratio().recip());
        traces.push(Trace::new(label, vec![(forecast.sizes[0], forecast.estimate())]));
    }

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
        panels: Panel::only(x_axis, y_axis.linear_if(!is_log), Drawing::Lines(traces)),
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
    let Judgement { claim, measure, evidence, .. } = judgement;
    let degree = claim.degree_of(measure.name).map_or(String::new(), |degree| format!(" {degree}"));
    let rule = format!("Judged on {}, by the rule “{}{degree}”", measure.name, claim.rule);
    let control = if claim.control { "A control, known to be false. " } else { "" };
    match &evidence.formulas[..] {
        [formula] => format!("{control}{rule}: {formula}"),
        _ => format!("{control}{rule}"),
    }
}

/// A series with its measured degree, under any polynomial that was frozen before its last size.
fn tested(series: &Series, test: &DegreeTest) -> Trace {
    let mut trace = means(series, true);
    trace.label += &format!(": degree {:.1}", test.measured_degree.mean);
    let Some((model, forecast)) = &test.frozen else { return trace };
    let sizes = (model.range().0, forecast.sizes[0]);
    trace.with_curve(sizes, &|size| model.predict(size).mean)
}

fn listed(run: &Run, figure: &Figure) -> Result<Chart> {
    let study = &run.manifest.study;
    let Figure { experiment, x, .. } = figure;
    let parameter_axis = |name: &str| Axis::from(study.label_of(experiment, name));
    let measure = study.measure(experiment, &figure.measure);
    let measure_axis = Axis::new(per_unit(run, experiment, measure, measure.label), measure.unit);
    let all = series_of(run, &study.part(experiment, &figure.only)?, x, &figure.measure);

    // The laws add an overhead to a cost, which makes no sense for a rate.
    let is_fitted = figure.fit && figure.y.is_none() && measure.kind != MeasureKind::Rate;
    let is_signed = measure.kind == MeasureKind::Signed;
    let fit = if is_signed { Series::fitted_to_means } else { Series::fitted };
    let all = all.into_iter().map(|own| if is_fitted { fit(own) } else { own }).collect_vec();
    let is_cost = figure.y.is_some() || (figure.fit && !is_signed);
    let traces = all.iter().map(|own| with_law(own, is_cost)).collect_vec();

    let finding = describe_laws(&all, x).unwrap_or_else(|| describe_range(&traces, measure.unit));
    let is_log = figure.fit && !all_follow(&all, Law::Log);
    let (y_axis, drawing) = match &figure.y {
        Some(y) => (parameter_axis(y), Drawing::Heat { rows: traces, legend: measure_axis }),
        None => (measure_axis.linear_if(!is_log), Drawing::Lines(traces)),
    };
    let panels = Panel::only(parameter_axis(x), y_axis, drawing);
    // A cost for each unit is named as its formula names it.
    let word = if measure.is_per_unit { measure.name } else { measure.label };
    let name = per_unit(run, experiment, measure, &word.replace('_', " "));
    let title = format!("The {name} {finding}");
    Ok(Chart { id: figure.id.clone(), title, subtitle: figure.about.clone(), panels })
}

fn all_follow(all: &[Series], law: Law) -> bool {
    all.iter().all(|series| series.fit().is_some_and(|fit| fit.law == law))
}

/// As "grows as d^2.00 or d^3.00", if each series has a law and there are few of them.
fn describe_laws(all: &[Series], x: &str) -> Option<String> {
    if all_follow(all, Law::Constant) {
        return Some(format!("does not grow with {x}"));
    }
    let laws: Vec<_> = all.iter().map(|own| growth(own.fit()?, x)).collect::<Option<_>>()?;
    let laws = laws.into_iter().unique().collect_vec();
    (laws.len() <= MAX_LAWS_IN_TITLE).then(|| format!("grows as {}", laws.join(" or ")))
}

fn describe_range(traces: &[Trace], unit: &str) -> String {
    let means = traces.iter().flat_map(|trace| &trace.points).map(|(_, estimate)| estimate.mean);
    let (least, most) = means.minmax().into_option().unwrap_or_default();
    format!("ranges from {} to {}", quantity(least, unit), quantity(most, unit))
}

fn speed_up(scalings: &[Scaling]) -> Chart {
    let trace = |scaling: &Scaling| {
        let mut trace = Trace::new(&scaling.label, scaling.speed_ups.clone());
        let Some(law) = scaling.amdahl else { return trace };
        trace.label += &format!(": serial share {:.2}", law.serial);
        let threads = scaling.speed_ups.iter().map(|&(threads, _)| threads).minmax().into_option();
        trace.with_curve(threads.unwrap_or_default(), &|count| law.speed_up(count))
    };
    let all = scalings.iter().flat_map(|scaling| &scaling.speed_ups);
    let best = all.map(|(threads, gain)| (*threads, gain.mean)).max_by(|a, b| a.1.total_cmp(&b.1));
    let (threads, gain) = best.unwrap_or((1.0, 1.0));
    let drawing = Drawing::Lines(scalings.iter().map(trace).collect());
    Chart {
        id: format!("{}-speed-up", scalings[0].experiment.name),
        title: format!("The best speed-up is {gain:.2}, on {} thread(s)", size_text(threads)),
        subtitle: "Speed-up over the fewest threads, with Amdahl's law".into(),
        panels: Panel::only("threads".into(), "speed-up".into(), drawing),
    }
}

pub(crate) fn draw_dispersion(stream: &Stream, measured: &Dispersion, to: &Path) -> Result<()> {
    let trace = |label: &str, height: &dyn Fn(f64, usize) -> f64| {
        let point = |&(radius, count): &(f64, usize)| {
            (radius, Estimate { mean: height(radius, count), interval: None })
        };
        let points = measured.counts.iter().map(point).filter(|(_, at)| at.mean >= 1.0).collect();
        Trace::new(label, points)
    };
    let even = stream.rounds() as f64 / stream.radius();
    let traces = vec![
        trace(if measured.is_exact { "exact" } else { "sampled" }, &|_, count| count as f64),
        trace("εT/R: one even cut a round", &|radius, _| even * radius),
    ];
    let y_axis = "most rounds with a jump in one ball".into();
    let chart = Chart {
        id: "dispersion".into(),
        title: format!("Dispersion: β ≈ {:.2}", measured.beta),
        subtitle: "A curve that levels off shows jumps that crowd together".into(),
        panels: Panel::only("radius, ε".into(), y_axis, Drawing::Lines(traces)),
    };
    chart.save(to)
}

fn means(series: &Series, is_cost: bool) -> Trace {
    let estimate = if is_cost { Estimate::of_cost } else { Estimate::of };
    let points = series.by_size().filter_map(|(size, values)| Some((size, estimate(&values)?)));
    Trace::new(&series.label, points.collect())
}

/// The means, under their law if they have one.
fn with_law(series: &Series, is_cost: bool) -> Trace {
    let mut trace = means(series, is_cost);
    let law = series.fit().and_then(|fit| Some((fit, growth(fit, &series.sizes()[0])?)));
    let Some((fit, law)) = law else { return trace };
    trace.label += &format!(": {law}");
    trace.with_curve(fit.size_range, &|size| fit.cost_at(size))
}
