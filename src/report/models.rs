//! A study's joint cost models: their formulas, their tests, their table and their figures.

use std::path::Path;

use itertools::Itertools;
use shiftbench_base::sorting::distinct;
use shiftbench_base::{Result, invalid};
use shiftbench_growth::internal::{Forecast, size_text, span};
use shiftbench_growth::{CostModel, Estimate, Series};

use super::plot::{Axis, Chart, Drawing, Panel, Trace};
use super::series::{Group, includes_start_up, per_unit, sizes_of};
use super::{Columns, TextTable, joined};
use crate::harness::{Experiment, JointModel, Measure, Record, Run};

/// More curves than this could not be told apart by their colours.
const MAX_CURVES: usize = 7;

/// One model of one measure, for one series.
pub(crate) struct Modelled<'a> {
    pub request: JointModel,
    pub measure: Measure<'a>,
    /// The trials that it is fitted to. They have a label only if there are several series.
    pub series: Series,
    /// The name of its figure.
    pub id: String,
    /// The measure, with what it is counted per.
    name: String,
    /// The model, or why there is none.
    pub model: Result<CostModel, String>,
    /// One for each setting that the study has it forecast, of those that were measured.
    pub forecasts: Vec<Forecast>,
    /// How many more such settings there are.
    untested: usize,
}

/// As a table says whether a model passes its test, which may not have been made.
pub(crate) fn test_result(passes: Option<bool>) -> &'static str {
    passes.map_or("untested", |passes| if passes { "passed" } else { "failed" })
}

impl<'a> Modelled<'a> {
    /// A measure that no trial has, such as the work of an outside program, gets no model.
    pub fn all(run: &'a Run, request: &JointModel) -> Result<Vec<Self>> {
        let study = &run.manifest.study;
        let part = study.part(&request.experiment, &request.only)?;
        let groups = Group::all(run, &part, &request.sizes.iter().collect_vec());
        let mut all = Vec::new();
        for name in &request.measures {
            let mut known =
                study.measures_of_subject(part.subject.items().first().map_or("", |s| s));
            // A command's printed figures need no declaration.
            let printed = run.measures.iter().find(|own| *own == name);
            let printed = printed.map(|own| study.measure(&request.experiment, own));
            let Some(measure) = known.find(|measure| measure.name == name).or(printed) else {
                continue;
            };
            for (number, group) in (1..).zip(&groups) {
                let Some(mut modelled) = Self::new(run, request, &part, measure, group)? else {
                    continue;
                };
                if groups.len() > 1 {
                    modelled.series.label = group.label.clone();
                    modelled.id += &format!("-{number}");
                }
                all.push(modelled);
            }
        }
        Ok(all)
    }

    fn new(
        run: &Run,
        request: &JointModel,
        part: &Experiment,
        measure: Measure<'a>,
        group: &Group,
    ) -> Result<Option<Self>> {
        let trial = |record: &Record| {
            sizes_of(&record.setting, &request.sizes).zip(record.measures.get(measure.name))
        };
        let (records, trials): (Vec<_>, _) =
            group.trials.iter().filter_map(|&record| Some((record, trial(record)?))).unzip();
        let Some(first) = records.first() else { return Ok(None) };
        let mut series = Series::unfitted("", &request.sizes, trials);
        if includes_start_up(run, part, measure) {
            series = series.fitted().including_start_up();
        }
        let model = match series.why_hidden_by_start_up() {
            Some(why) => Err(why),
            None => fit(request, &records, &series).map_err(|error| error.to_string()),
        };
        let beyond = costs_beyond(run, request, first, measure.name)?;
        let forecast = |(sizes, costs): &(Vec<f64>, Vec<f64>)| {
            model.as_ref().ok().filter(|_| !costs.is_empty())?.forecast(sizes, costs).ok()
        };
        let forecasts = beyond.iter().filter_map(forecast).collect_vec();
        Ok(Some(Self {
            request: request.clone(),
            measure,
            series,
            id: format!("{}-{}", request.id, measure.name),
            name: per_unit(run, &request.experiment, measure, measure.name),
            model,
            untested: beyond.len() - forecasts.len(),
            forecasts,
        }))
    }

    /// Whether it passes its test: its forecasts if the study names any, and otherwise its largest
    /// sizes, held out. It is `None` if the test could not be made in full.
    pub fn passes(&self) -> Option<bool> {
        let model = self.model.as_ref().ok()?;
        if self.request.forecast.is_empty() {
            return model.passes_hold_out();
        }
        let came_true = self.forecasts.iter().all(Forecast::came_true);
        (!came_true || self.untested == 0).then_some(came_true)
    }

    pub fn formula(&self, has_intervals: bool) -> String {
        let text =
            if has_intervals { CostModel::formula_with_intervals } else { CostModel::formula };
        self.model.as_ref().map_or(String::new(), |own| text(own, &self.name, self.measure.unit))
    }

    /// The formula, after the series that it is for. A formula that failed its test is not shown.
    pub fn headline(&self) -> String {
        let formula = match &self.model {
            Ok(_) if self.passes() == Some(false) => {
                format!("{} has no model that passes its test", self.name)
            }
            Ok(_) => self.formula(false),
            Err(why) => format!("{} has no model: {why}", self.name),
        };
        joined(&[&self.series.label, &formula], ": ")
    }

    /// The sizes that were fitted.
    pub fn ranges(&self) -> String {
        let range = |(place, name): (usize, &String)| {
            let values = self.series.trials().iter().map(|(sizes, _)| sizes[place]);
            span(name, values.minmax().into_option().unwrap_or_default())
        };
        self.request.sizes.iter().enumerate().map(range).join(", ")
    }

    pub fn predictions(&self) -> Vec<String> {
        let Ok(model) = &self.model else { return Vec::new() };
        let describe = |target| model.describe_prediction(&target, self.measure.unit).ok();
        self.request.targets().filter_map(describe).collect()
    }

    fn worst_forecast(&self) -> Option<&Forecast> {
        self.forecasts.iter().max_by(|a, b| a.miss().total_cmp(&b.miss()))
    }

    /// Sentences on its test.
    pub fn describe_test(&self) -> String {
        let Ok(model) = &self.model else { return String::new() };
        if self.request.forecast.is_empty() {
            return match self.request.parts {
                Some(_) => "It has no `forecast` to test it.".into(),
                None => model.describe_hold_out(),
            };
        }
        let outcome = self.worst_forecast().map(|worst| {
            let count =
                |test: fn(&Forecast) -> bool| self.forecasts.iter().filter(|f| test(f)).count();
            format!(
                "Of its {} forecasts, {} come true within a factor of {}, and {} lie in their \
                 intervals. At worst, at {}, the cost is {:.2} times the forecast.",
                self.forecasts.len(),
                count(Forecast::came_true),
                Forecast::TOLERANCE,
                count(Forecast::is_covered),
                worst.place(),
                worst.ratio()
            )
        });
        let gap = format!("{} of the settings that it forecasts have no cost.", self.untested);
        outcome.into_iter().chain((self.untested > 0).then_some(gap)).join(" ")
    }

    /// Sentences on how far the formula can be trusted.
    pub fn checks(&self) -> String {
        let Ok(model) = &self.model else { return String::new() };
        let miss = 100.0 * model.typical_miss();
        let test = self.describe_test();
        format!("For {}, it typically misses by {miss:.0}%. {test}", self.ranges())
    }

    /// `models.csv`.
    pub fn table(all: &[Self]) -> TextTable {
        Columns::of(all.iter().filter_map(|one| Some((one, one.model.as_ref().ok()?))))
            .text("model", |(one, _)| &one.request.id)
            .text("experiment", |(one, _)| &one.request.experiment)
            .text("series", |(one, _)| &one.series.label)
            .text("measure", |(one, _)| one.measure.name)
            .text("formula", |(one, _)| one.formula(false))
            .text("formula_with_intervals", |(one, _)| one.formula(true))
            .text("sizes", |(one, _)| one.ranges())
            .number("typical_miss", |(_, model)| model.typical_miss())
            .text("held_out", |(one, _)| test_result(one.passes()))
            .number("held_out_ratio", |(one, model)| match one.request.forecast.is_empty() {
                true => model.hold_out_ratio(),
                false => one.worst_forecast().map(Forecast::ratio),
            })
            .text("predictions", |(one, _)| one.predictions().join("; "))
            .finish()
    }

    pub(super) fn chart(&self) -> Option<Chart> {
        let model = self.model.as_ref().ok()?;
        let title = match self.worst_forecast() {
            Some(worst) => {
                let how = if worst.came_true() { "to within" } else { "only to within" };
                let factor = worst.miss();
                format!("The model forecasts the {} {how} a factor of {factor:.2}", self.name)
            }
            None => finding(&self.name, model.typical_miss(), self.passes()),
        };
        let formula = self.formula(false);
        let subtitle = joined(&[&self.request.about, &self.series.label, &formula], ": ");
        let panels = panels(model, &self.series, &self.name, self.measure.unit, &self.forecasts);
        Some(Chart { id: self.id.clone(), title, subtitle, panels })
    }
}

fn fit(request: &JointModel, records: &[&Record], series: &Series) -> Result<CostModel> {
    let Some(parts) = &request.parts else { return series.model() };
    let count = |record: &&Record| {
        let count = record.measures.get(parts).filter(|&count| count > 0.0);
        count.ok_or_else(|| invalid!("{} counts no `{parts}`", record.setting))
    };
    let counts: Vec<f64> = records.iter().map(count).collect::<Result<_>>()?;
    CostModel::of_parts(series, parts, &counts)
}

/// The sizes and the costs of each setting that is to be forecast for a fitted trial's series.
fn costs_beyond(
    run: &Run,
    request: &JointModel,
    fitted: &Record,
    measure: &str,
) -> Result<Vec<(Vec<f64>, Vec<f64>)>> {
    let study = &run.manifest.study;
    let family = study.family_of(&fitted.setting, request);
    let mut all = Vec::new();
    for name in &request.forecast {
        let settings = study.experiment(name)?.settings().into_iter();
        for setting in settings.filter(|setting| study.family_of(setting, request) == family) {
            let trials = run.records.iter().filter(|record| record.setting == setting);
            let costs = trials.filter_map(|record| record.sound(measure)).collect();
            all.extend(sizes_of(&setting, &request.sizes).map(|sizes| (sizes, costs)));
        }
    }
    Ok(all)
}

/// Draws a model of a cost that has this name and unit.
pub(crate) fn draw_model(
    model: &CostModel,
    series: &Series,
    name: &str,
    unit: &str,
    to: &Path,
) -> Result<()> {
    let chart = Chart {
        id: "model".into(),
        title: finding(name, model.typical_miss(), model.passes_hold_out()),
        subtitle: model.formula(name, unit),
        panels: panels(model, series, name, unit, &[]),
    };
    chart.save(to)
}

fn finding(name: &str, typical_miss: f64, passes_hold_out: Option<bool>) -> String {
    let doubt =
        if passes_hold_out == Some(false) { ", but fails on its largest sizes" } else { "" };
    format!("The model fits the {name} to about {:.0}%{doubt}", 100.0 * typical_miss)
}

/// With up to two sizes, the cost against the first. With more, or with forecasts, the measured
/// cost against the model's, for which the model is the diagonal.
fn panels(
    model: &CostModel,
    series: &Series,
    name: &str,
    unit: &str,
    forecasts: &[Forecast],
) -> Vec<Panel> {
    let groups = series.by_sizes().into_iter();
    let means = groups.filter_map(|(sizes, costs)| Some((sizes, Estimate::of_cost(&costs)?)));
    let means = means.collect_vec();
    let y_axis = Axis::new(name.into(), unit);
    if series.sizes().len() > 2 || !forecasts.is_empty() {
        let drawing = Drawing::Lines(diagonal(model, &means, forecasts));
        return Panel::only(Axis::new(format!("the model's {name}"), unit), y_axis, drawing);
    }
    let drawing = Drawing::Lines(curves(model, &means, series.sizes().get(1)));
    Panel::only(
        series.sizes()[0].as_str().into(),
        y_axis.linear_if(model.is_logarithmic()),
        drawing,
    )
}

fn diagonal(model: &CostModel, means: &[(&[f64], Estimate)], forecasts: &[Forecast]) -> Vec<Trace> {
    let fitted = means.iter().map(|(sizes, mean)| (model.cost_at(sizes), *mean)).collect_vec();
    let beyond = forecasts.iter().map(|own| (own.predicted, own.measured)).collect_vec();
    let places = fitted.iter().chain(&beyond).map(|&(place, _)| place);
    let extent = places.minmax().into_option().unwrap_or_default();
    let trace = |(label, points)| Trace::new(label, points).with_curve(extent, &|cost| cost);
    [("settings that were fitted", fitted), ("larger ones, forecast", beyond)].map(trace).into()
}

/// A curve for each value of the second size, if there is one. The largest is always drawn.
fn curves(model: &CostModel, means: &[(&[f64], Estimate)], second: Option<&String>) -> Vec<Trace> {
    let extent = means.iter().map(|(sizes, _)| sizes[0]).minmax().into_option().unwrap_or_default();
    let trace = |label: String, others: &[f64]| {
        let own = means.iter().filter(|(sizes, _)| sizes[1..] == *others);
        let height = |first: f64| model.cost_at(&[&[first], others].concat());
        let points = own.map(|(sizes, mean)| (sizes[0], *mean)).collect();
        Trace::new(label, points).with_curve(extent, &height)
    };
    let Some(name) = second else { return vec![trace("measured".into(), &[])] };
    let values = distinct(means.iter().map(|(sizes, _)| sizes[1]));
    let shown = values.iter().rev().step_by(values.len().div_ceil(MAX_CURVES));
    shown.map(|&value| trace(format!("{name} = {}", size_text(value)), &[value])).collect()
}
