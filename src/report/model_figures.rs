//! A cost model against the trials that it was fitted to, and against those that it forecast.

use std::cmp::Ordering;
use std::path::Path;

use itertools::Itertools;
use shiftbench_base::Result;
use shiftbench_growth::internal::{Forecast, size_text};
use shiftbench_growth::{CostModel, Estimate, Series};

use super::models::Modelled;
use super::plot::{Axis, Chart, Drawing, Panel, Trace};

/// More curves than this could not be told apart by their colours.
const MAX_CURVES: usize = 7;

/// A model, with the trials that it was fitted to.
struct Surface<'a> {
    model: &'a CostModel,
    series: &'a Series,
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
        panels: Surface { model, series }.panels(name, unit, &[]),
    };
    chart.save(to)
}

impl Modelled<'_> {
    pub(super) fn chart(&self) -> Option<Chart<'static>> {
        let model = self.model.as_ref().ok()?;
        let title = match self.worst_forecast() {
            Some(worst) => {
                let how = if worst.came_true() { "to within" } else { "only to within" };
                let factor = worst.miss();
                format!("The model forecasts the {} {how} a factor of {factor:.2}", self.name)
            }
            None => finding(&self.name, model.typical_miss(), self.passes()),
        };
        let context = [&self.request.about, &self.series.label].into_iter();
        let subtitle =
            context.filter(|text| !text.is_empty()).chain([&self.formula(false)]).join(": ");
        let surface = Surface { model, series: &self.series };
        let panels = surface.panels(&self.name, self.measure.unit, &self.forecasts);
        Some(Chart { id: self.id.clone(), title, subtitle, panels })
    }
}

fn finding(name: &str, typical_miss: f64, passes_hold_out: Option<bool>) -> String {
    let doubt =
        if passes_hold_out == Some(false) { ", but fails on its largest sizes" } else { "" };
    format!("The model fits the {name} to about {:.0}%{doubt}", 100.0 * typical_miss)
}

impl Surface<'_> {
    /// With up to two sizes, the cost against the first. With more, or with forecasts, the measured
    /// cost against the model's, for which the model is the diagonal.
    fn panels(&self, name: &str, unit: &str, forecasts: &[Forecast]) -> Vec<Panel<'static>> {
        let groups = self.series.by_sizes().into_iter();
        let means = groups.filter_map(|(sizes, costs)| Some((sizes, Estimate::of_cost(&costs)?)));
        let means = means.collect_vec();
        let y_axis = Axis::new(name.into(), unit);
        if self.series.sizes().len() > 2 || !forecasts.is_empty() {
            let drawing = Drawing::Lines { traces: self.diagonal(&means, forecasts), is_log: true };
            return Panel::only(Axis::new(format!("the model's {name}"), unit), y_axis, drawing);
        }
        let drawing =
            Drawing::Lines { traces: self.curves(&means), is_log: !self.model.is_logarithmic() };
        Panel::only(self.series.sizes()[0].as_str().into(), y_axis, drawing)
    }

    fn diagonal(&self, means: &[(&[f64], Estimate)], forecasts: &[Forecast]) -> Vec<Trace> {
        let fitted =
            means.iter().map(|(sizes, mean)| (self.model.cost_at(sizes), *mean)).collect_vec();
        let beyond = forecasts.iter().map(|own| (own.predicted, own.measured)).collect_vec();
        let places = fitted.iter().chain(&beyond).map(|&(place, _)| place);
        let curve = Trace::curve(places.minmax().into_option().unwrap_or_default(), |cost| cost);
        let trace = |(label, points)| Trace::new(label, points).with_curve(curve.clone());
        [("settings that were fitted", fitted), ("larger ones, forecast", beyond)].map(trace).into()
    }

    /// A curve for each value of the second size, if there is one. The largest is always drawn.
    fn curves(&self, means: &[(&[f64], Estimate)]) -> Vec<Trace> {
        let extent = means.iter().map(|(sizes, _)| sizes[0]).minmax().into_option();
        let seconds = means.iter().map(|(sizes, _)| &sizes[1..]);
        let seconds = seconds.sorted_by(|a, b| a.partial_cmp(b).unwrap_or(Ordering::Equal));
        let seconds = seconds.dedup().collect_vec();
        let trace = |second: &&[f64]| {
            let own = means.iter().filter(|(sizes, _)| sizes[1..] == **second);
            let height = |first: f64| self.model.cost_at(&[&[first], *second].concat());
            let label =
                second.first().map(|&at| format!("{} = {}", self.series.sizes()[1], size_text(at)));
            Trace {
                label: label.unwrap_or("measured".into()),
                points: own.map(|(sizes, mean)| (sizes[0], *mean)).collect(),
                curve: Trace::curve(extent.unwrap_or_default(), height),
            }
        };
        seconds.iter().rev().step_by(seconds.len().div_ceil(MAX_CURVES)).map(trace).collect()
    }
}
