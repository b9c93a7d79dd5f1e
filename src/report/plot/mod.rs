//! Charts as SVG and PNG. The only module that knows the plotting crate.

mod axis;
mod colour_maps;
mod lines;
mod shares;

use std::path::Path;

use kuva::backend::png::PngBackend;
use kuva::backend::svg::SvgBackend;
use kuva::prelude::*;
use kuva::render::render::{Primitive, Scene, TextAnchor};
use shiftbench_base::{Result, invalid, parallel};

pub(super) use self::axis::Axis;
pub(crate) use self::colour_maps::draw_game;
pub(super) use self::lines::Trace;
pub(super) use self::shares::Layer;
use crate::harness::save;

/// Okabe and Ito's colours, which readers with any common colour blindness can tell apart, and then
/// two greys.
const COLOURS: [&str; 10] = [
    "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#f0e442",
    "#777777", "#bbbbbb",
];
/// The size of a chart that has one panel, in pixels.
const WIDTH: f64 = 860.0;
const HEIGHT: f64 = 460.0;
/// The characters of a title and of a subtitle that fit in that width.
const TITLE_LENGTH: usize = 68;
const SUBTITLE_LENGTH: usize = 92;
/// The room for a line of text that is added at an edge.
const TEXT_MARGIN: f64 = 24.0;

pub(super) struct Chart {
    /// The name of its files.
    pub id: String,
    /// What it shows, as a finding.
    pub title: String,
    pub subtitle: String,
    /// They stand side by side.
    pub panels: Vec<Panel>,
}

pub(super) struct Panel {
    /// What sets it apart from the chart's other panels.
    pub heading: String,
    pub x_axis: Axis,
    pub y_axis: Axis,
    pub drawing: Drawing,
}

pub(super) enum Drawing {
    /// Means with their error bars, and the curves through them.
    Lines(Vec<Trace>),
    /// A stacked bar for each size.
    Shares { sizes: Vec<String>, layers: Vec<Layer> },
    /// A row of tiles for each trace, coloured by the mean.
    Heat { rows: Vec<Trace>, legend: Axis },
}

pub(super) struct Picture {
    pub id: String,
    pub title: String,
    pub svg: String,
    pub png: Vec<u8>,
}

/// What the plotting crate needs to draw one panel.
type Drawn = (Vec<Plot>, Layout);

impl Panel {
    /// The panels of a chart that has only one.
    pub fn only(x_axis: Axis, y_axis: Axis, drawing: Drawing) -> Vec<Self> {
        vec![Self { heading: String::new(), x_axis, y_axis, drawing }]
    }

    /// The means of a chart's lines, so that all its panels can have the same vertical axis.
    fn traces(&self) -> &[Trace] {
        if let Drawing::Lines(traces) = &self.drawing { traces } else { &[] }
    }

    fn draw(&self, all: &[Self]) -> Option<Drawn> {
        let axes = [&self.x_axis, &self.y_axis];
        let (plots, layout) = match &self.drawing {
            Drawing::Lines(traces) => {
                lines::draw(traces, axes, lines::heights(all.iter().flat_map(Self::traces))?)?
            }
            Drawing::Shares { sizes, layers } => shares::draw(sizes, layers)?,
            Drawing::Heat { rows, legend } => colour_maps::heat_map(rows, legend)?,
        };
        let [x_label, y_label] = axes.map(|axis| printable(&axis.label));
        Some((plots, layout.with_x_label(x_label).with_y_label(y_label)))
    }
}

impl Chart {
    /// A picture of each chart that has something to draw.
    pub fn render_all(charts: &[Self]) -> Result<Vec<Picture>> {
        // The plotting crate numbers clipping regions by a global counter. Laying the charts out in
        // order keeps the threads from changing those numbers.
        let scenes = charts.iter().filter_map(|chart| Some((chart, chart.scene()?)));
        parallel::try_map(scenes, |(chart, scene)| {
            let svg = SvgBackend.render_scene(&scene);
            let png = png_of(&scene, &chart.id)?;
            Ok(Picture { id: chart.id.clone(), title: chart.title.clone(), svg, png })
        })
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        save_scene(&self.scene().ok_or_else(|| invalid!("nothing to draw"))?, &self.id, path)
    }

    fn scene(&self) -> Option<Scene> {
        let [panel] = &self.panels[..] else { return self.side_by_side() };
        let (plots, layout) = panel.draw(&self.panels)?;
        let mut scene = render_multiple(plots, titled(layout, &self.title, &self.subtitle));
        if let Drawing::Heat { legend, .. } = &panel.drawing {
            colour_maps::label_bar(&mut scene, &legend.label);
        }
        Some(scene)
    }

    fn side_by_side(&self) -> Option<Scene> {
        let headed = |panel: &Panel| {
            let (plots, layout) = panel.draw(&self.panels)?;
            Some((plots, layout.with_subtitle(printable(&panel.heading))))
        };
        let (plots, layouts): (Vec<_>, Vec<_>) = self.panels.iter().filter_map(headed).unzip();
        let count = Some(plots.len()).filter(|&count| count > 0)?;
        let figure = Figure::new(1, count).with_plots(plots).with_layouts(layouts);
        let figure = figure.with_title(printable(&self.title)).with_title_size(18);
        let width = (1.3 * WIDTH / count as f64).max(0.3 * WIDTH);
        let figure = figure.with_cell_size(width, HEIGHT);
        // Lines have the same legend in every panel, and shares say in theirs how each part grows.
        let mut scene = match self.panels[0].drawing {
            Drawing::Lines(_) => figure.with_shared_legend_right_top().render(),
            _ => figure.with_keep_panel_legends().render(),
        };
        scene.height += TEXT_MARGIN;
        let place = (scene.width / 2.0, scene.height - TEXT_MARGIN / 2.0);
        scene.add(text(&self.subtitle, place, None));
        Some(scene)
    }
}

/// The layout of a panel that stands alone.
fn titled(layout: Layout, title: &str, subtitle: &str) -> Layout {
    (layout.with_width(WIDTH).with_height(HEIGHT))
        .with_title(printable(title))
        .with_title_wrap(TITLE_LENGTH)
        .with_subtitle(printable(subtitle))
        .with_subtitle_wrap(SUBTITLE_LENGTH)
}

fn png_of(scene: &Scene, id: &str) -> Result<Vec<u8>> {
    let png = PngBackend::new().with_scale(1.5).render_scene(scene);
    png.map_err(|why| invalid!("cannot draw `{id}`: {why}"))
}

/// Writes a PNG if the path asks for one, and otherwise an SVG.
fn save_scene(scene: &Scene, id: &str, path: &Path) -> Result<()> {
    let is_png = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("png"));
    save(path, if is_png { png_of(scene, id)? } else { SvgBackend.render_scene(scene).into() })
}

fn text(content: &str, (x, y): (f64, f64), rotate: Option<f64>) -> Primitive {
    let content = printable(content);
    let anchor = TextAnchor::Middle;
    Primitive::Text { x, y, content, size: 13, anchor, rotate, bold: false, color: None }
}

/// XML has no way to write most control characters.
fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}

fn colour(index: usize) -> &'static str {
    COLOURS[index % COLOURS.len()]
}
