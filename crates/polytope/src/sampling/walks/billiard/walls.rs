//! The rows of a body and the force of its density, as a flight sees them.

use std::sync::Arc;

use nalgebra::{DMatrix, DVector};
use rayon::prelude::*;
use shiftbench_base::simd::{Aligned, dot};

use super::product::{Bands, LINE, LINES_IN_TASK, Line};
use crate::geometry::AffineFrame;

/// The slack of padding. No flight goes this far, and its square fits in an `f32`.
const FAR: f64 = 1e12;

/// The log-density `gravity`·y − ½ `stiffness`·|y|².
#[derive(Clone)]
pub(super) struct Force {
    pub gravity: DVector<f64>,
    pub stiffness: f64,
}

/// Some of a body's rows, with unit normals.
pub(super) struct Walls {
    /// Every row of the body, one in each column, and the numbers of the chosen ones.
    normals: Arc<DMatrix<f64>>,
    rows: Vec<usize>,
    offsets: Vec<f64>,
}

impl Walls {
    pub fn new(frame: &AffineFrame) -> Self {
        let (rows, dimension) = frame.normals.shape();
        let mut normals = DMatrix::from_vec(dimension, rows, vec![0.0; dimension * rows]);
        let copy = |(band, normals): (usize, &mut [f64])| {
            for (axis, column) in frame.normals.as_slice().chunks_exact(rows).enumerate() {
                let entries = normals[axis..].iter_mut().step_by(dimension);
                entries.zip(&column[band * LINE..]).for_each(|(entry, given)| *entry = *given);
            }
        };
        let bands = normals.as_mut_slice().par_chunks_mut(LINE * dimension);
        bands.with_min_len(LINES_IN_TASK / dimension).enumerate().for_each(copy);
        let lengths = normals.column_iter_mut().map(|mut normal| normal.normalize_mut());
        let offsets =
            lengths.zip(&frame.offsets).map(|(length, b)| (b / length).min(FAR)).collect();
        let all = Self { normals: normals.into(), rows: (0..rows).collect(), offsets };
        all.select(&all.rows)
    }

    /// These walls, ordered so that those which begin with many zeros share their bands.
    pub fn select(&self, walls: &[usize]) -> Self {
        let mut walls = walls.to_vec();
        walls.sort_by_cached_key(|&wall| self.normal(wall).iter().position(|&entry| entry != 0.0));
        Self {
            normals: self.normals.clone(),
            rows: walls.iter().map(|&wall| self.rows[wall]).collect(),
            offsets: walls.iter().map(|&wall| self.offsets[wall]).collect(),
        }
    }

    pub fn count(&self) -> usize {
        self.offsets.len()
    }

    pub fn dimension(&self) -> usize {
        self.normals.nrows()
    }

    fn normal(&self, wall: usize) -> &[f64] {
        &self.normals.as_slice()[self.rows[wall] * self.dimension()..][..self.dimension()]
    }

    /// Whether each of these rows holds at the point, in `f64`.
    pub fn hold(&self, mut rows: impl Iterator<Item = usize>, point: &[f64]) -> bool {
        rows.all(|row| dot(self.normal(row), point) <= self.offsets[row])
    }

    /// The matrix with a row for each wall.
    pub fn bands(&self) -> Bands {
        let entry = |wall: usize, axis: usize| self.normals[(axis, self.rows[wall])];
        Bands::new(self.count(), self.dimension(), entry)
    }

    /// The matrix with a column for each wall.
    pub fn transposed_bands(&self) -> Bands {
        let entry = |axis: usize, wall: usize| self.normals[(axis, self.rows[wall])];
        Bands::new(self.dimension(), self.count(), entry)
    }

    pub fn offsets(&self) -> Aligned<Line> {
        self.padded(|_, offset| offset)
    }

    /// How fast a point on each wall accelerates into it.
    pub fn pulls(&self, force: &Force) -> Aligned<Line> {
        let along = |wall| dot(self.normal(wall), force.gravity.as_slice());
        let along: Vec<f64> = (0..self.count()).map(along).collect();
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
