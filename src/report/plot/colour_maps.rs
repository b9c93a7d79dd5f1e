//! Drawings in which a colour stands for a number.

use std::path::Path;

use itertools::Itertools;
use kuva::prelude::*;
use kuva::render::render::Scene;
use shiftbench_base::Result;
use shiftbench_learn::hindsight::Stretch;
use shiftbench_learn::internal::DensityTrace;

use super::{
    Axis, Drawn, HEIGHT, TEXT_MARGIN, Trace, WIDTH, colour, printable, save_scene, text, titled,
};

/// The round numbers in a factor of ten. A colour scale puts them one unit apart, which is nearly
/// logarithmic, because the crate puts its ticks at round numbers of units.
const RUNGS: [f64; 4] = [1.0, 2.0, 5.0, 10.0];

/// The place of a positive value on a scale that has 1 at 0, 2 at 1, 5 at 2, 10 at 3, and so on.
fn ladder_place(value: f64) -> f64 {
    let decade = value.log10().floor();
    let digits = value / 10f64.powf(decade);
    let rung = RUNGS[1..3].partition_point(|&rung| rung <= digits);
    3.0 * decade + rung as f64 + (digits / RUNGS[rung]).log(RUNGS[rung + 1] / RUNGS[rung])
}

/// The round number at a place on that scale, if there is one.
fn value_on_rung(place: f64) -> Option<f64> {
    let whole = Some(place.round()).filter(|whole| (whole - place).abs() < 1e-6)?;
    Some(RUNGS[whole.rem_euclid(3.0) as usize] * 10f64.powf(whole.div_euclid(3.0)))
}

pub(super) fn heat_map(rows: &[Trace], legend: &Axis) -> Option<Drawn> {
    // A hole would have to be given some colour, so keep the columns that every row has.
    let mean_at = |row: &Trace, size: f64| {
        let point = row.points.iter().find(|(x, estimate)| *x == size && estimate.mean > 0.0);
        point.map(|(_, estimate)| estimate.mean)
    };
    let mut sizes = rows.first()?.points.iter().map(|&(size, _)| size).collect_vec();
    sizes.retain(|&size| rows.iter().all(|row| mean_at(row, size).is_some()));
    let means = |row| sizes.iter().filter_map(|&size| mean_at(row, size)).collect_vec();
    let mut tiles = rows.iter().map(means).collect_vec();

    // A range of less than a factor of ten has too few rungs, and is coloured linearly.
    let (least, most) = tiles.iter().flatten().minmax().into_option()?;
    let ticks = if *most < 10.0 * least {
        legend.ticks(Some)
    } else {
        tiles.iter_mut().flatten().for_each(|tile| *tile = ladder_place(*tile));
        legend.ticks(value_on_rung)
    };
    let map = Heatmap::new().with_data(tiles).with_color_map(ColorMap::Viridis);
    let plots = vec![Plot::Heatmap(map.with_legend(printable(&legend.label)))];
    let layout = Layout::auto_from_plots(&plots)
        .with_x_categories(sizes.iter().map(f64::to_string).collect())
        .with_y_categories(rows.iter().map(|row| printable(&row.label)).collect())
        .with_colorbar_tick_format(ticks);
    Some((plots, layout))
}

/// The crate gives a heat map's colour bar no label, whatever its legend says.
pub(super) fn label_bar(scene: &mut Scene, label: &str) {
    scene.width += TEXT_MARGIN;
    let place = (scene.width - TEXT_MARGIN / 2.0, HEIGHT / 2.0);
    scene.add(text(label, place, Some(-90.0)));
}

/// A density over time, under the points played and the best path, and a panel of the regret.
pub(crate) fn draw_game(
    title: String,
    density_trace: &DensityTrace,
    path: &[Stretch],
    regrets: Option<&[f64]>,
    to: &Path,
) -> Result<()> {
    let best = if path.is_empty() { "" } else { ", and the best path found in red" };
    let subtitle = format!("The density, with points played in white{best}");
    let (plots, layout) = game(density_trace, path);
    let layout = titled(layout.with_x_label("round").with_y_label("x1"), &title, &subtitle);
    let mut scene = match regrets {
        Some(regrets) => above_regret((plots, layout), regrets),
        None => render_multiple(plots, layout),
    };
    label_bar(&mut scene, "density, as a multiple of uniform");
    save_scene(&scene, "game", to)
}

fn game(density_trace: &DensityTrace, path: &[Stretch]) -> Drawn {
    let (low, high) = density_trace.extent;
    let rounds = density_trace.rounds as f64;
    // Below a tenth of uniform, a histogram of a few thousand draws is only noise.
    let tile = |histogram: &[f64], bin: usize| ladder_place(histogram[bin].max(0.1));
    let row = |bin| density_trace.histograms.iter().map(|own| tile(own, bin)).collect_vec();
    let map = (Heatmap::new().with_data((0..density_trace.histograms[0].len()).map(row)))
        .with_x_range(0.0, rounds)
        .with_y_range(low, high)
        .with_cell_size(1.0)
        .with_color_map(ColorMap::Viridis)
        .with_legend("density");
    let dots = density_trace.played.iter().map(|&(round, point)| (round as f64 + 0.5, point));
    let dots = ScatterPlot::new().with_data(dots).with_color("#ffffff").with_size(1.2);
    let mut plots = vec![Plot::Heatmap(map), Plot::Scatter(dots)];
    plots.extend(path.iter().map(|Stretch { rounds, point }| {
        let ends = [rounds.start, rounds.end].map(|round| (round as f64, point[0]));
        Plot::Line(LinePlot::new().with_data(ends).with_color("#ff3b1d").with_stroke_width(2.0))
    }));
    let layout = Layout::auto_from_plots(&plots)
        .with_x_axis_min(0.0)
        .with_x_axis_max(rounds)
        .with_y_axis_min(low)
        .with_y_axis_max(high)
        .with_colorbar_tick_format(Axis::from("").ticks(value_on_rung));
    (plots, layout)
}

/// A game's picture, above a panel of its cumulative regret.
fn above_regret((game, game_layout): Drawn, regrets: &[f64]) -> Scene {
    let rounds = regrets.len();
    // Counting back from the last round keeps it, and with it the whole game's regret.
    let shown = (1..=rounds).rev().step_by(rounds.div_ceil(1000));
    let curve = shown.map(|round| (round as f64, regrets[round - 1])).chain([(0.0, 0.0)]);
    let line = LinePlot::new().with_data(curve).with_color(colour(0)).with_stroke_width(1.5);
    let plots = vec![Plot::Line(line)];
    let layout = Layout::auto_from_plots(&plots)
        .with_x_axis_min(0.0)
        .with_x_axis_max(rounds as f64)
        .with_x_label("round")
        .with_y_label("cumulative regret");
    // Equal margins put the same round at the same place in both panels.
    let aligned = |mut layout: Layout| {
        layout.force_margin_left = Some(90.0);
        layout.force_margin_right = Some(130.0);
        layout
    };
    Figure::new(2, 1)
        .with_plots(vec![game, plots])
        .with_layouts(vec![aligned(game_layout), aligned(layout)])
        .with_cell_size(WIDTH, HEIGHT)
        .with_row_height(1, 260.0)
        .render()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_colour_bar_labels_only_round_numbers_at_their_own_places() {
        for value in [0.05, 0.1, 1.0, 2.0, 5.0, 2e6] {
            assert!((value_on_rung(ladder_place(value)).unwrap() / value - 1.0).abs() < 1e-12);
        }
        assert_eq!(value_on_rung(ladder_place(3.0)), None);
        assert!((1..2000).map(|step| ladder_place(0.013 * f64::from(step))).is_sorted());
    }
}
