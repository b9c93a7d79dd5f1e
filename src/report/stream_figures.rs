//! Figures of a single stream or game.

use std::path::Path;

use shiftbench_base::Result;
use shiftbench_growth::Estimate;
use shiftbench_learn::Stream;
use shiftbench_learn::hindsight::Stretch;
use shiftbench_learn::internal::DensityTrace;
use shiftbench_learn::payoff::Dispersion;

use super::plot::{Chart, Drawing, Panel, Trace};

pub(crate) fn draw_game(
    title: String,
    density_trace: &DensityTrace,
    path: &[Stretch],
    regrets: Option<&[f64]>,
    to: &Path,
) -> Result<()> {
    let best = if path.is_empty() { "" } else { ", and the best path found in red" };
    let subtitle = format!("The density, with points played in white{best}");
    let drawing = Drawing::Game { density_trace, path, regrets };
    let panels = Panel::only("round".into(), "x1".into(), drawing);
    Chart { id: "game".into(), title, subtitle, panels }.save(to)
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
    let chart = Chart {
        id: "dispersion".into(),
        title: format!("Dispersion: β ≈ {:.2}", measured.beta),
        subtitle: "A curve that levels off shows jumps that crowd together".into(),
        panels: Panel::only(
            "radius, ε".into(),
            "most rounds with a jump in one ball".into(),
            Drawing::Lines { traces, is_log: true },
        ),
    };
    chart.save(to)
}
