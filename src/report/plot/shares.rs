//! The parts of a whole, as a stacked bar for each size.

use kuva::prelude::*;

use super::{Axis, Drawn, colour, printable};

/// The characters that fit side by side under the bars, which is six labels such as 16,384.
const LEVEL_CHARACTERS: usize = 42;

/// One part, with its share at each size.
pub(in crate::report) struct Layer {
    pub label: String,
    pub shares: Vec<f64>,
}

pub(super) fn draw(sizes: &[String], layers: &[Layer]) -> Option<Drawn> {
    sizes.first()?;
    let labels = Vec::from_iter(layers.iter().map(|layer| printable(&layer.label)));
    let mut bars = BarPlot::new().with_stacked();
    for (place, size) in sizes.iter().enumerate() {
        let part = |(index, layer): (usize, &Layer)| (100.0 * layer.shares[place], colour(index));
        bars = bars.with_group(size, layers.iter().enumerate().map(part));
    }
    let plots = vec![Plot::Bar(bars.with_legend(labels.iter().map(String::as_str).collect()))];
    let layout = Layout::auto_from_plots(&plots)
        .with_y_axis_min(0.0)
        .with_y_axis_max(100.0)
        .with_y_tick_format(Axis::from("").ticks(Some))
        .with_legend_position(LegendPosition::OutsideRightTop);
    let is_crowded = sizes.iter().any(|size| size.len() * sizes.len() > LEVEL_CHARACTERS);
    Some((plots, if is_crowded { layout.with_x_tick_rotate(-45.0) } else { layout }))
}
