//! A polytope in coordinates of our choosing, with the way back to the user's.

use std::sync::Arc;

use nalgebra::{DMatrix, DVector};
use shiftbench_base::{Result, Work};

use super::dense::{Strided, multiply};
use super::sparse::SparseRows;
use super::{HalfSpace, Polytope};

/// The polytope `normals`·y ≤ `offsets`, where the user's point is x = `origin` + `basis`·y.
#[derive(Clone, Debug)]
pub struct AffineFrame<Matrix = DMatrix<f64>> {
    /// A row for each inequality.
    pub normals: Matrix,
    /// Also each row's slack at y = 0.
    pub offsets: DVector<f64>,
    /// The user's point at y = 0.
    pub origin: DVector<f64>,
    /// A column for each coordinate of y.
    pub basis: Matrix,
    /// The logarithm of the volume in x of a unit of volume in y.
    pub(crate) log_scale: f64,
}

/// A frame's matrices are sparse until its body is rounded.
pub(crate) type SparseFrame = AffineFrame<Arc<SparseRows>>;

impl<Matrix> AffineFrame<Matrix> {
    /// The same frame but for its matrices.
    pub(super) fn with<Other>(&self, normals: Other, basis: Other) -> AffineFrame<Other> {
        let offsets = self.offsets.clone();
        let origin = self.origin.clone();
        AffineFrame { normals, offsets, origin, basis, log_scale: self.log_scale }
    }

    /// The number of inequalities.
    #[inline]
    pub fn rows(&self) -> usize {
        self.offsets.len()
    }
}

impl AffineFrame {
    /// A polytope's inequalities, in the user's own coordinates.
    pub fn of(polytope: &Polytope) -> Self {
        let rows = polytope.inequalities();
        let dimension = polytope.dimension();
        Self {
            normals: DMatrix::from_fn(rows.len(), dimension, |row, axis| rows[row].normal[axis]),
            offsets: DVector::from_fn(rows.len(), |row, _| rows[row].offset),
            origin: DVector::zeros(dimension),
            basis: DMatrix::identity(dimension, dimension),
            log_scale: 0.0,
        }
    }

    /// The rows, as a polytope in y.
    pub fn polytope(&self) -> Result<Polytope> {
        let rows = self.normals.row_iter().zip(&self.offsets);
        let rows = rows.map(|(row, &offset)| HalfSpace::new(row.transpose().as_slice(), offset));
        Polytope::new(rows.collect())
    }

    /// The number of coordinates in y.
    #[inline]
    pub fn dimension(&self) -> usize {
        self.normals.ncols()
    }

    /// Moves the origin to the point now at `shift`.
    pub fn translate(&mut self, shift: &DVector<f64>) {
        self.offsets.gemv(-1.0, &self.normals, shift, 1.0);
        self.origin.gemv(1.0, &self.basis, shift, 1.0);
    }

    /// Takes the columns of `axes`, whose determinant is ±exp(`log_determinant`), as the axes.
    pub fn transform(&mut self, axes: &DMatrix<f64>, log_determinant: f64) {
        self.normals = multiply(&self.normals, axes);
        self.basis = multiply(&self.basis, axes);
        self.log_scale += log_determinant;
    }

    /// The normals divided by their slacks, so that every row reads p·y ≤ 1.
    pub(crate) fn poles(&self) -> DMatrix<f64> {
        let mut poles = self.normals.clone();
        poles.column_iter_mut().for_each(|mut column| column.component_div_assign(&self.offsets));
        poles
    }

    /// A half-space of the user's in these coordinates.
    pub fn carry(&self, side: &HalfSpace) -> HalfSpace {
        let normal = DVector::from_column_slice(&side.normal);
        HalfSpace::new(
            self.basis.tr_mul(&normal).as_slice(),
            side.offset - normal.dot(&self.origin),
        )
    }

    /// Writes the user's coordinates of `local` to `point`.
    pub fn locate(&self, local: &[f64], point: &mut [f64]) {
        point.fill(0.0);
        for (axis, y) in self.basis.as_slice().chunks_exact(point.len()).zip(local) {
            point.iter_mut().zip(axis).for_each(|(x, axis)| *x += y * axis);
        }
        // Added last, so that a far origin costs one rounding and not one for each axis.
        point.iter_mut().zip(&self.origin).for_each(|(x, origin)| *x += origin);
    }
}

impl SparseFrame {
    /// The same rows, in a frame whose user coordinates are this one's y.
    pub(crate) fn inner(&self) -> Self {
        let dimension = self.dimension();
        let identity = SparseRows::new(dimension, (0..dimension).map(|axis| [(axis, 1.0)]));
        let frame = self.with(self.normals.clone(), identity.into());
        Self { origin: DVector::zeros(dimension), log_scale: 0.0, ..frame }
    }

    pub(crate) fn dimension(&self) -> usize {
        self.normals.columns()
    }

    pub(crate) fn to_dense(&self) -> AffineFrame {
        self.with(self.normals.to_dense(), self.basis.to_dense())
    }

    /// The frame whose axes are the columns of the upper-triangular `axes`.
    pub(crate) fn transformed(&self, axes: Strided, work: &mut Work) -> AffineFrame {
        let normals = self.normals.times_upper(axes, work);
        let mut frame = self.with(normals, self.basis.times_upper(axes, work));
        frame.log_scale += (0..axes.ncols()).map(|axis| axes[(axis, axis)].ln()).sum::<f64>();
        frame
    }

    /// Takes the coordinates of `inner`, a frame of this one's y whose basis is upper-triangular.
    pub(crate) fn compose(&self, inner: AffineFrame, work: &mut Work) -> AffineFrame {
        AffineFrame {
            origin: &self.origin + self.basis.times(&inner.origin),
            basis: self.basis.times_upper(inner.basis.as_view(), work),
            log_scale: self.log_scale + inner.log_scale,
            ..inner
        }
    }
}
