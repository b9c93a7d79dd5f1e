//! What each figure shows.

use rayon::prelude::*;

use super::Findings;
use super::answer::Standing;
use super::judgement::Judgement;
use super::models::Modelled;
use super::plot::{Axis, Chart, Drawing, Picture, Trace};
use super::scaling::Scaling;
use super::series::Series;
use crate::analysis::{Criterion, Estimate, Fit, Law};
use crate::base::Result;
use crate::base::readable::{size_text, two_decimals};
use crate::harness::{Experiment, Figure, Measure, MeasureKind, Run};

/// A figure for each claim and measure, each model, each scaling experiment, and each that the
/// study lists.
pub(super) fn draw_all(findings: &Findings) -> Result<Vec<Picture>> {
    let run = findings.run;
    let mut charts = Vec::new();
    charts.extend(findings.judgements.iter().map(|judgement| judged(run, judgement)));
    charts.extend(findings.models.iter().filter_map(Modelled::chart));
    let groups = findings.scalings.chunk_by(|a, b| a.experiment.name == b.experiment.name);
    charts.extend(groups.map(speed_up));
    for figure in &run.manifest.study.figures {
        charts.push(listed(
            run,
            &run.manifest.study.part(&figure.experiment, &figure.only)?,
            figure,
        ));
    }
    let label = |experiment: &str, measure: &str| measure_axis(run, experiment, measure);
    charts.extend(findings.panels.iter().map(|panel| panel.chart(label)));
    charts.par_iter().filter_map(|chart| chart.render().transpose()).collect()
}

fn judged(run: &Run, judgement: &Judgement) -> Chart<'static> {
    let Judgement { claim, measure, verdict, series, references, fits_means, .. } = judgement;
    // Keeping pace is judged on no law, and one that is fitted to times describes only the caches.
    let has_law = !matches!(claim.rule, Criterion::KeepsPaceWith(_));
    let traces = series
        .iter()
        .map(|(series, fit)| trace(series, fit.as_ref().ok().filter(|_| has_law), !fits_means));
    // A yardstick reads none of the parameters that set its series apart, so one stands for all.
    let shown = if has_law { references.len() } else { 1 };
    let traces =
        traces.chain(references.iter().take(shown).map(|series| trace(series, None, true)));
    let name = measure_name(run, &claim.experiment, *measure);
    let y_axis = match (&claim.rule, &claim.divided_by) {
        (Criterion::Beats { .. }, _) => Axis::new(format!("lead in {name}"), measure.unit),
        (Criterion::GrowsLike(other), _) => Axis::new(format!("{name}, and {other}"), ""),
        (_, Some(_)) => Axis::new(format!("{name} / bound"), ""),
        _ => Axis::new(name, measure.unit),
    };
    let standing = Standing::of(claim, &[*verdict]).word();
    let outcome =
        if claim.control { format!("{verdict}, {standing}") } else { verdict.to_string() };
    Chart {
        id: judgement.id(),
        title: format!("{} ({}): {outcome}", claim.id, measure.name),
        subtitle: claim.about.clone(),
        x_axis: run.manifest.study.label_of(&claim.experiment, &claim.x).into(),
        y_axis,
        drawing: Drawing::Lines { traces: traces.collect(), is_log: claim.rule.is_on_growth() },
    }
}

fn listed(run: &Run, experiment: &Experiment, figure: &Figure) -> Chart<'static> {
    let parameter_label =
        |name: &str| Axis::from(run.manifest.study.label_of(&figure.experiment, name));
    let kind = run.manifest.study.measure(&figure.experiment, &figure.measure).kind;
    let all = Series::all(run, experiment, &figure.x, &figure.measure);
    let mut y_axis = measure_axis(run, &figure.experiment, &figure.measure);
    let drawing = if let Some(y) = &figure.y {
        let rows = all.iter().map(|series| trace(series, None, true)).collect();
        Drawing::Heat { rows, legend: std::mem::replace(&mut y_axis, parameter_label(y)) }
    } else {
        let fitted = |series: &Series| {
            // The laws add an overhead to a cost, which makes no sense for a rate.
            let is_fitted = figure.fit && kind != MeasureKind::Rate;
            let fit = is_fitted.then(|| series.fit(kind == MeasureKind::Signed).ok()).flatten();
            trace(series, fit.as_ref(), figure.fit && kind != MeasureKind::Signed)
        };
        Drawing::Lines { traces: all.iter().map(fitted).collect(), is_log: figure.fit }
    };
    let id = figure.id.clone();
    let subtitle = figure.about.clone();
    Chart { title: id.clone(), id, subtitle, x_axis: parameter_label(&figure.x), y_axis, drawing }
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
    let id = format!("{}-speed-up", scalings[0].experiment.name);
    Chart {
        title: id.clone(),
        id,
        subtitle: "Speed-up over the fewest threads, with Amdahl's law".into(),
        x_axis: "threads".into(),
        y_axis: "speed-up".into(),
        drawing: Drawing::Lines { traces: scalings.iter().map(trace).collect(), is_log: true },
    }
}

fn trace(series: &Series, fit: Option<&Fit>, is_cost: bool) -> Trace {
    let estimate = if is_cost { Estimate::of_cost } else { Estimate::of };
    let points =
        series.by_size().filter_map(|(size, values)| Some((size, estimate(&values)?))).collect();
    let Some(fit) = fit.filter(|fit| fit.law != Law::Inconclusive) else {
        return Trace { label: series.label.clone(), points, curve: Vec::new() };
    };
    let mut label = format!("{}: {}", series.label, fit.law);
    if fit.law == Law::Power {
        label = format!("{label} {}", two_decimals(fit.exponent));
    }
    if let Some(size) = fit.changes_at {
        label = format!("{label} from {}", size_text(size));
    }
    Trace { label, points, curve: Trace::curve(fit.size_range, |size| fit.cost_at(size)) }
}

fn measure_axis(run: &Run, experiment: &str, measure: &str) -> Axis {
    let measure = run.manifest.study.measure(experiment, measure);
    Axis::new(measure_name(run, experiment, measure), measure.unit)
}

fn measure_name(run: &Run, experiment: &str, measure: Measure) -> String {
    let record = run.records.iter().find(|record| record.setting.experiment == experiment);
    let per = record.filter(|_| measure.is_per_unit).map(|record| format!(" per {}", record.unit));
    format!("{}{}", measure.label, per.unwrap_or_default())
}
