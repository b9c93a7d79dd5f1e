//! Whether one measure of some trials is a line in another, as instructions should be in the work.

use itertools::Itertools;
use shiftbench_base::{Result, ensure};

use super::ruling::{Ruling, Verdict};
use crate::analysis::Series;
use crate::analysis::line::{Line, Point};
use crate::analysis::observations::LEAST_SIZES;
use crate::readable::{brief, place, span};

/// The greatest share by which the line may miss the measure at any size.
const TOLERANCE: f64 = 0.05;
/// Over a narrower range of the other measure than this factor, almost any curve looks straight.
const LEAST_RANGE: f64 = 2.0;

/// The line through two measures' means, with the least squared relative misses.
#[derive(Debug)]
pub struct Affine {
    /// On whether it fits closely enough at every size.
    pub ruling: Ruling,
    /// As "instructions ≈ 2.06 × work + 728, to within 1.5%".
    pub formula: String,
    /// The greatest share by which it misses.
    pub miss: f64,
}

impl Affine {
    /// `series` has the measure `name`, and `others` has the measure `other` of the same trials.
    pub fn new(series: &Series, name: &str, others: &Series, other: &str) -> Result<Self> {
        let mean = |values: Vec<f64>| values.iter().sum::<f64>() / values.len() as f64;
        let pairs = series.by_size().zip(others.by_size());
        let (sizes, points): (Vec<_>, Vec<_>) = pairs
            .map(|((size, y), (_, x))| (size, Point { x: mean(x), y: mean(y), trials: 1.0 }))
            .unzip();
        ensure!(
            sizes.len() >= LEAST_SIZES,
            "it shares fewer than {LEAST_SIZES} sizes with {other}"
        );
        ensure!(points.iter().all(|point| point.y > 0.0), "it is not always positive");
        let (least, most) =
            points.iter().map(|point| point.x).minmax().into_option().unwrap_or_default();
        ensure!(
            most >= LEAST_RANGE * least,
            "{other} varies by less than a factor of {LEAST_RANGE}"
        );
        ensure!(most > least, "{other} is constant");

        let line = Line::fit(&points);
        let misses = points.iter().map(|point| line.miss(point).abs() / point.y).zip(sizes.clone());
        let (miss, worst_size) = misses.max_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or_default();
        let sign = if line.intercept < 0.0 { '−' } else { '+' };
        let [slope, intercept] = [line.slope, line.intercept.abs()].map(brief);
        let percent = 100.0 * miss;
        let formula =
            format!("{name} ≈ {slope} × {other} {sign} {intercept}, to within {percent:.1}%");

        let range = span(&series.sizes[0], (sizes[0], sizes[sizes.len() - 1]));
        let mut ruling = Ruling::new(Verdict::Consistent, format!("For {range}, {formula}."));
        if miss > TOLERANCE || miss.is_nan() {
            let worst = place(&series.sizes, &[worst_size]);
            ruling.verdict = Verdict::Refuted;
            ruling.reason +=
                &format!(" At {worst} that line misses by more than {}%.", 100.0 * TOLERANCE);
        }
        Ok(Self { ruling, formula, miss })
    }
}
