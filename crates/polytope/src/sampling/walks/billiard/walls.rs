//! The rows of a body, as a flight sees them.

use shiftbench_base::parallel;
use shiftbench_base::simd::{Aligned, dot};
use shiftbench_base::sorting::sorted_by;

use super::product::{Bands, LINE, LINES_IN_TASK, Line};
use crate::geometry::{AffineFrame, HalfSpace};

/// The slack of padding. No flight goes this far, and its square fits in an `f32`.
const FAR: f64 = 1e12;

/// Some of a body's rows, with unit normals.
pub(super) struct Walls {
    /// Ordered so that those which begin with many zeros share their bands.
    pub rows: Vec<HalfSpace>,
    /// The same rows in `f32`.
    pub normals: Bands,
    pub offsets: Aligned<Line>,
}

impl Walls {
    pub fn new(rows: Vec<HalfSpace>, dimension: usize) -> Self {
        let zeros = |row: &HalfSpace| row.normal.iter().take_while(|&&entry| entry == 0.0).count();
        let rows = sorted_by(rows, |row| zeros(row) as f64);
        let normals = Bands::new(rows.len(), dimension, |row, axis| rows[row].normal[axis]);
        let offsets = padded(&rows, |row| row.offset, FAR);
        Self { rows, normals, offsets }
    }

    /// Every row of a frame.
    pub fn of(frame: &AffineFrame) -> Self {
        let unit_row = |row: usize| {
            let mut normal = frame.normals.row(row).transpose();
            let length = normal.normalize_mut();
            HalfSpace::new(normal.data, (frame.offsets[row] / length).min(FAR))
        };
        let rows_in_task = LINE * LINES_IN_TASK / frame.dimension();
        Self::new(parallel::map_in_runs(rows_in_task, 0..frame.rows(), unit_row), frame.dimension())
    }

    /// How fast a point on each wall accelerates into it, under the log-density
    /// `gravity`·y − ½ `stiffness`·|y|².
    pub fn pulls(&self, gravity: &[f64], stiffness: f64) -> Aligned<Line> {
        let pull = |row: &HalfSpace| dot(&row.normal, gravity) - stiffness * row.offset;
        padded(&self.rows, pull, -stiffness * FAR)
    }
}

/// A value for each row, and then `padding` to the end of the last line.
fn padded(rows: &[HalfSpace], value: impl Fn(&HalfSpace) -> f64, padding: f64) -> Aligned<Line> {
    let mut lines = Aligned::<Line>::zeros(rows.len().div_ceil(LINE));
    for (row, entry) in lines.as_flattened_mut().iter_mut().enumerate() {
        *entry = rows.get(row).map_or(padding, &value) as f32;
    }
    lines
}
