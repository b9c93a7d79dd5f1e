//! Means with their error bars, and the curves through them.

use itertools::Itertools;
use kuva::prelude::*;
use shiftbench_growth::Estimate;

use super::{Axis, Drawn, colour, printable};

const MARKERS: [MarkerShape; 4] =
    [MarkerShape::Circle, MarkerShape::Square, MarkerShape::Triangle, MarkerShape::Diamond];
/// The room for the vertical axis's label and ticks, in pixels.
const LEFT_MARGIN: f64 = 90.0;
/// The width that a unit of time adds to a tick.
const UNIT_WIDTH: f64 = 16.0;
/// Two means coincide if they are closer than this share of the vertical axis.
const COINCIDENT: f64 = 0.012;

/// Means with their intervals, and the law fitted to them.
pub(in crate::report) struct Trace {
    pub label: String,
    pub points: Vec<(f64, Estimate)>,
    curve: Vec<(f64, f64)>,
}

impl Trace {
    pub fn new(label: impl Into<String>, points: Vec<(f64, Estimate)>) -> Self {
        Self { label: label.into(), points, curve: Vec::new() }
    }

    /// The trace under a curve, whose points are evenly spaced on a logarithmic axis.
    pub fn with_curve(self, (low, high): (f64, f64), height: &dyn Fn(f64) -> f64) -> Self {
        let sizes = (0..=48).map(|step| low * (high / low).powf(f64::from(step) / 48.0));
        Self { curve: sizes.map(|size| (size, height(size))).collect(), ..self }
    }
}

/// The lowest and the highest end of an error bar.
pub(super) fn heights<'a>(traces: impl Iterator<Item = &'a Trace>) -> Option<(f64, f64)> {
    let points = traces.flat_map(|trace| &trace.points);
    points.flat_map(|(_, estimate)| ends(estimate)).minmax().into_option()
}

/// One direction of a drawing.
struct Scale {
    is_log: bool,
    /// What one unit of the drawing stands for. The crate's logarithmic axes stop at 1e-10, so
    /// everything on them is drawn above 1.
    unit: f64,
    ends: (f64, f64),
}

impl Scale {
    /// A linear scale leaves a `margin`, as a share of the range, at each end.
    fn around((least, most): (f64, f64), may_be_log: bool, margin: f64) -> Self {
        if !may_be_log || least <= 0.0 {
            let margin = margin * (most - least).max(0.01 * most.abs()).max(1e-12);
            return Self { is_log: false, unit: 1.0, ends: (least - margin, most + margin) };
        }
        let unit = 10f64.powf(least.log10().floor() - 1.0);
        // Ticks fall on 1, 2 and 5, so a factor of five holds two, and a constant looks constant.
        let margin = (5.0 * least / most).sqrt().max(1.25);
        Self { is_log: true, unit, ends: (least / unit / margin, most / unit * margin) }
    }

    /// The distance between two values, as a share of the axis.
    fn distance(&self, one: f64, other: f64) -> f64 {
        let (low, high) = self.ends;
        if self.is_log {
            (one / other).ln() / (high / low).ln()
        } else {
            (one - other) / (high - low)
        }
        .abs()
    }

    fn ticks(&self, axis: &Axis) -> TickFormat {
        let unit = self.unit;
        axis.ticks(move |place| Some(place * unit))
    }
}

pub(super) fn draw(traces: &[Trace], axes: [&Axis; 2], heights: (f64, f64)) -> Option<Drawn> {
    let [x_axis, y_axis] = axes;
    let sizes = traces.iter().flat_map(|trace| &trace.points).map(|&(size, _)| size);
    let x = Scale::around(sizes.minmax().into_option()?, x_axis.may_be_log, 0.04);
    let y = Scale::around(heights, y_axis.may_be_log, 0.1);
    let shown = (0..traces.len()).filter(|&index| !traces[index].points.is_empty());
    let plots = shown.flat_map(|index| trace_plots(traces, index, &x, &y)).collect_vec();
    let mut layout = Layout::auto_from_plots(&plots)
        .with_x_axis_min(x.ends.0)
        .with_x_axis_max(x.ends.1)
        .with_y_axis_min(y.ends.0)
        .with_y_axis_max(y.ends.1)
        .with_x_tick_format(x.ticks(x_axis))
        .with_y_tick_format(y.ticks(y_axis))
        .with_legend_position(LegendPosition::OutsideRightTop);
    // The crate leaves room for the numbers that it is given, and not for the ticks made of them.
    layout.force_margin_left = Some(LEFT_MARGIN);
    if y_axis.seconds.is_some() {
        layout = layout.with_y_label_offset(-UNIT_WIDTH, 0.0);
    }
    let layout = if x.is_log { layout.with_log_x() } else { layout };
    Some((plots, if y.is_log { layout.with_log_y() } else { layout }))
}

/// One trace's line, and its means with their error bars.
fn trace_plots(traces: &[Trace], index: usize, x: &Scale, y: &Scale) -> [Plot; 2] {
    let trace = &traces[index];
    // Where later traces would hide it, it is drawn larger, and so shows as a rim around them.
    let hiding = traces[index + 1..].iter().filter(|later| coincide(trace, later, y));
    let rims = hiding.count().min(3) as f64;
    let scaled = |(size, value): (f64, f64)| (size / x.unit, value / y.unit);
    let means = trace.points.iter().map(|(size, at)| scaled((*size, at.mean))).collect_vec();

    let line = LinePlot::new().with_color(colour(index)).with_stroke_width(1.5 + 2.0 * rims);
    let line = match trace.curve.is_empty() {
        true => line.with_data(means.clone()).with_dashed(),
        false => line.with_data(trace.curve.iter().copied().map(scaled)),
    };
    let bar = |(_, at): &(f64, Estimate)| {
        ((at.mean - ends(at)[0]) / y.unit, (ends(at)[1] - at.mean) / y.unit)
    };
    let scatter = (ScatterPlot::new().with_data(means))
        .with_y_err_asymmetric(trace.points.iter().map(bar))
        .with_size(3.5 + 2.5 * rims)
        .with_color(colour(index))
        .with_marker(MARKERS[index % MARKERS.len()])
        .with_legend(printable(&trace.label));
    [Plot::Line(line), Plot::Scatter(scatter)]
}

/// Whether most of one trace's means lie under the other's.
fn coincide(trace: &Trace, other: &Trace, y: &Scale) -> bool {
    let is_hidden = |(size, own): &&(f64, Estimate)| {
        let place = other.points.binary_search_by(|(at, _)| at.total_cmp(size));
        place.is_ok_and(|place| y.distance(own.mean, other.points[place].1.mean) < COINCIDENT)
    };
    2 * trace.points.iter().filter(is_hidden).count() > trace.points.len()
}

/// The ends of an error bar.
fn ends(estimate: &Estimate) -> [f64; 2] {
    estimate.interval.unwrap_or([estimate.mean; 2])
}
