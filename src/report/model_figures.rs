//! A cost model against the trials that it was fitted to, and against those that it forecast.

use std::path::Path;

use itertools::Itertools;
use shiftbench_base::Result;
use shiftbench_base::sorting::distinct;
use shiftbench_growth::internal::{Forecast, size_text};
use shiftbench_growth::{CostModel, Estimate, Series};

use super::joined;
use super::models::Modelled;
use super::plot::{Axis, Chart, Drawing, Panel, Trace};

/// More curves than this could not be told apart by their colours.
const MAX_CURVES: usize = 7;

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

impl Modelled<'_> {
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
