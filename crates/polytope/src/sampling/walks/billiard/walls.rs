//! The rows of a body and the force of its density, as a flight sees them.

use nalgebra::{DMatrix, DVector};
use shiftbench_base::simd::{Aligned, dot};

use super::product::{Bands, LINE, Line};

/// The slack of padding. No flight goes this far, and its square fits in an `f32`.
const FAR: f64 = 1e12;

/// The log-density `gravity`·y − ½ `stiffness`·|y|².
#[derive(Clone)]
pub(super) struct Force {
    pub gravity: DVector<f64>,
    pub stiffness: f64,
}

/// Rows with unit normals, one in each column.
#[derive(Clone)]
pub(super) struct Walls {
    pub normals: DMatrix<f64>,
    offsets: Vec<f64>,
}

impl Walls {
    pub fn new(normals: &DMatrix<f64>, offsets: &DVector<f64>) -> Self {
        let mut normals = normals.transpose();
        let lengths = normals.column_iter_mut().map(|mut normal| normal.normalize_mut());
        let offsets = lengths.zip(offsets).map(|(length, b)| (b / length).min(FAR)).collect();
        Self { normals, offsets }
    }

    pub fn select(&self, rows: &[usize]) -> Self {
        let offsets = rows.iter().map(|&row| self.offsets[row]).collect();
        Self { normals: self.normals.select_columns(rows), offsets }
    }

    pub fn count(&self) -> usize {
        self.offsets.len()
    }

    pub fn dimension(&self) -> usize {
        self.normals.nrows()
    }

    /// Whether each of these rows holds at the point, in `f64`.
    pub fn hold(&self, mut rows: impl Iterator<Item = usize>, point: &[f64]) -> bool {
        rows.all(|row| dot(self.normals.column(row).as_slice(), point) <= self.offsets[row])
    }

    pub fn bands<const T: usize>(&self) -> Bands<T> {
        Bands::new(self.count(), self.dimension(), |row, axis| self.normals[(axis, row)])
    }

    pub fn offsets(&self) -> Aligned<Line> {
        self.padded(|_, offset| offset)
    }

    /// How fast a point on each wall accelerates into it.
    pub fn pulls(&self, force: &Force) -> Aligned<Line> {
        let along = self.normals.tr_mul(&force.gravity);
        self.padded(|row, offset| along.get(row).unwrap_or(&0.0) - force.stiffness * offset)
    }

    /// A function of each row and its offset, in whole lines.
    fn padded(&self, value: impl Fn(usize, f64) -> f64) -> Aligned<Line> {
        let mut lines = Aligned::<Line>::zeros(self.count().div_ceil(LINE));
        for (row, entry) in lines.as_flattened_mut().iter_mut().enumerate() {
            *entry = value(row, self.offsets.get(row).copied().unwrap_or(FAR)) as f32;
        }
        lines
    }
}
