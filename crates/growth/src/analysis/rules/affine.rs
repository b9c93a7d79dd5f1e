//! Whether one measure of some trials is a line in another, as instructions should be in the work.

use itertools::Itertools;
use shiftbench_base::{Result, ensure, invalid};

use super::ruling::{Ruling, Verdict, span};
use crate::analysis::matrix::Symmetric;
use crate::analysis::observations::LEAST_SIZES;
use crate::readable::{brief, size_text};

/// The greatest share by which the line may miss the measure at any size.
const TOLERANCE: f64 = 0.05;
/// Over a narrower range of the other measure than this factor, almost any curve looks straight.
const LEAST_RANGE: f64 = 2.0;

/// The line with the least squared relative misses.
pub struct Affine {
    slope: f64,
    intercept: f64,
    /// The greatest share by which it misses, and the size at which it does.
    worst: (f64, f64),
    sizes: (f64, f64),
}

impl Affine {
    /// Each trial is its size, the other measure and the measure itself. They are in order of size.
    pub fn new(trials: &[[f64; 3]], other: &str) -> Result<Self> {
        let mean = |same: &[[f64; 3]]| {
            [0, 1, 2].map(|at| same.iter().map(|trial| trial[at]).sum::<f64>() / same.len() as f64)
        };
        let means = trials.chunk_by(|a, b| a[0] == b[0]).map(mean).collect_vec();
        ensure!(
            means.len() >= LEAST_SIZES,
            "it shares fewer than {LEAST_SIZES} sizes with {other}"
        );
        ensure!(means.iter().all(|[.., value]| *value > 0.0), "it is not always positive");
        let others = means.iter().map(|[_, other, _]| *other);
        let (least, most) = others.minmax().into_option().unwrap_or_default();
        ensure!(
            most >= LEAST_RANGE * least,
            "{other} varies by less than a factor of {LEAST_RANGE}"
        );

        let rows = means.iter().map(|[_, other, value]| [other / value, 1.0 / value]);
        let mut normal = Symmetric::zeros(2);
        rows.clone().for_each(|row| normal.add_outer_product(1.0, &row));
        let sums = [0, 1].map(|at| rows.clone().map(|row| row[at]).sum());
        let line = normal.cholesky().ok_or_else(|| invalid!("{other} is constant"))?.solve(&sums);
        let miss = |row: [f64; 2]| (row[0] * line[0] + row[1] * line[1] - 1.0).abs();
        let misses = rows.zip(&means).map(|(row, [size, ..])| (miss(row), *size));
        Ok(Self {
            slope: line[0],
            intercept: line[1],
            worst: misses.max_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or_default(),
            sizes: (means[0][0], means[means.len() - 1][0]),
        })
    }

    /// The greatest share by which it misses.
    pub fn miss(&self) -> f64 {
        self.worst.0
    }

    /// As "instructions ≈ 2.06 × work + 728, to within 1.5%".
    pub fn formula(&self, name: &str, other: &str) -> String {
        let sign = if self.intercept < 0.0 { '−' } else { '+' };
        let [slope, intercept] = [self.slope, self.intercept.abs()].map(brief);
        let percent = 100.0 * self.miss();
        format!("{name} ≈ {slope} × {other} {sign} {intercept}, to within {percent:.1}%")
    }

    /// Whether the line fits closely enough at every size.
    pub fn judge(&self, name: &str, other: &str, x: &str) -> Ruling {
        let finding = format!("For {}, {}", span(x, self.sizes), self.formula(name, other));
        if self.miss() <= TOLERANCE {
            return Ruling { verdict: Verdict::Consistent, reason: format!("{finding}.") };
        }
        let reason = format!(
            "{finding}. At {x} = {} that line misses by more than {}%.",
            size_text(self.worst.1),
            100.0 * TOLERANCE
        );
        Ruling { verdict: Verdict::Refuted, reason }
    }
}
