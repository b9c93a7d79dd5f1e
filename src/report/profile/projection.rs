//! One part's cost at a size that was not measured.

use itertools::Itertools;
use shiftbench_base::Params;
use shiftbench_growth::Series;
use shiftbench_growth::internal::{brief, two_decimals};

use crate::report::series::growth;

/// A part's model is followed only if it misses the costs, and the largest one when that is held
/// out, by less than this share. A count has no noise, so a greater miss means steps or a wrong law.
const MAX_MISS: f64 = 0.05;
/// Nor is it followed if its exponent's interval is wider than this. Its fastest term is then too
/// small to have been seen.
const MAX_EXPONENT_WIDTH: f64 = 1.0;
/// The least doubt about the exponent of a cost that follows no law. The rules for bounds tolerate
/// as much.
const EXPONENT_MARGIN: f64 = 0.15;

#[derive(Default)]
pub(super) struct Projection {
    pub cost: f64,
    pub interval: [f64; 2],
    /// The right side of the formula that gives the cost.
    pub formula: String,
    pub exponent: f64,
    /// As "n ln n".
    pub growth: String,
}

/// A plain power of the size, through one point.
pub(super) struct Power {
    pub size: f64,
    cost: f64,
    exponent: f64,
}

impl Projection {
    pub fn new(series: &Series, target: f64) -> Self {
        Self::by_model(series, target).unwrap_or_else(|| Self::by_power(series, target))
    }

    fn by_model(series: &Series, target: f64) -> Option<Self> {
        let x = &series.sizes()[0];
        let (fit, model) = (series.fit()?, series.model().ok()?);
        let held_out_miss = model.hold_out_ratio().map_or(0.0, |ratio| ratio.ln().abs());
        let miss = model.typical_miss().max(held_out_miss);
        let [least, greatest] = fit.exponent_interval;
        let is_in_doubt = miss > MAX_MISS || greatest - least > MAX_EXPONENT_WIDTH;
        if is_in_doubt || last_points(series).is_empty() {
            return None;
        }
        let prediction = model.predict(&Params::default().with(x, target)).ok()?;
        // What the model misses in one step of the size, it may miss again in every further step.
        let (before, last) = series.by_size().map(|(size, _)| size).tuple_windows().last()?;
        let drift = (miss * ((target / last).ln() / (last / before).ln()).max(1.0)).exp();
        let [low, high] = prediction.interval?;
        Some(Self {
            cost: prediction.mean,
            interval: [low.min(prediction.mean / drift), high.max(prediction.mean * drift)],
            formula: model.formula("", "").trim_start_matches([' ', '≈']).into(),
            exponent: fit.exponent,
            growth: growth(fit, x)?,
        })
    }

    /// For a cost that follows no law. Its slope over the upper half of the sizes goes on, or its
    /// last slope if they keep rising. The interval allows for every slope between those sizes.
    fn by_power(series: &Series, target: f64) -> Self {
        let points = last_points(series);
        let upper = &points[points.len().saturating_sub(1) / 2..];
        let Some((&first, &last)) = upper.first().zip(upper.last()) else {
            return Self { formula: "0".into(), growth: "none".into(), ..Self::default() };
        };
        let slopes = slopes(series);
        let is_bending = slopes.len() > 2 && slopes.is_sorted();
        let power = Power::through(if is_bending { points[points.len() - 2] } else { first }, last);
        let steps = slopes.into_iter().rev().take(upper.len() - 1);
        let exponents =
            steps.chain([-EXPONENT_MARGIN, EXPONENT_MARGIN].map(|margin| power.exponent + margin));
        let costs = exponents.map(|exponent| Power { exponent, ..power }.cost_at(target));
        let growth = format!("{}^{}", series.sizes()[0], two_decimals(power.exponent));
        Self {
            cost: power.cost_at(target),
            interval: costs.minmax().into_option().unwrap_or_default().into(),
            formula: format!("{} · {growth}", brief(power.cost_at(1.0))),
            exponent: power.exponent,
            growth: format!("about {growth}"),
        }
    }
}

impl Power {
    /// Through the costs at the last two sizes. It is `None` if there is no cost at the last.
    pub fn through_last(series: &Series) -> Option<Self> {
        let points = last_points(series);
        Some(Self::through(*points.get(points.len().saturating_sub(2))?, *points.last()?))
    }

    /// One point shows no growth, and a cost is then taken to be in proportion to the size.
    fn through(from: (f64, f64), (size, cost): (f64, f64)) -> Self {
        let exponent =
            if from.0 < size { (cost / from.1).ln() / (size / from.0).ln() } else { 1.0 };
        Self { size, cost, exponent }
    }

    pub fn cost_at(&self, size: f64) -> f64 {
        self.cost * (size / self.size).powf(self.exponent)
    }
}

/// Each size with its mean cost.
pub(super) fn means(series: &Series) -> impl Iterator<Item = (f64, f64)> {
    series.by_size().map(|(size, costs)| (size, costs.iter().sum::<f64>() / costs.len() as f64))
}

/// The slope on log axes from each of the last points to the next.
pub(super) fn slopes(series: &Series) -> Vec<f64> {
    let points = last_points(series);
    points.array_windows().map(|&[from, to]| Power::through(from, to).exponent).collect()
}

/// The means after the last size at which there is no cost.
fn last_points(series: &Series) -> Vec<(f64, f64)> {
    means(series).collect_vec().rsplit(|&(_, cost)| cost == 0.0).next().unwrap_or_default().into()
}
