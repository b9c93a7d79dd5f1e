//! An [`AffineFrame`] whose matrices are sparse, as they are until a body is rounded.

use std::sync::Arc;

use nalgebra::{DMatrix, DVector};
use shiftbench_base::Work;

use super::AffineFrame;
use super::dense::Strided;
use super::sparse::SparseRows;

/// The fields mean what those of an [`AffineFrame`] do.
#[derive(Clone, Debug)]
pub(crate) struct SparseFrame {
    pub normals: Arc<SparseRows>,
    pub offsets: DVector<f64>,
    pub origin: DVector<f64>,
    pub basis: SparseRows,
    pub log_scale: f64,
}

impl SparseFrame {
    pub fn of(frame: AffineFrame) -> Self {
        let AffineFrame { normals, offsets, origin, basis, log_scale } = frame;
        let normals = SparseRows::of(&normals).into();
        Self { normals, offsets, origin, basis: SparseRows::of(&basis), log_scale }
    }

    /// The same rows, in a frame whose user coordinates are this one's y.
    pub fn inner(&self) -> Self {
        Self {
            normals: self.normals.clone(),
            offsets: self.offsets.clone(),
            origin: DVector::zeros(self.dimension()),
            basis: SparseRows::identity(self.dimension()),
            log_scale: 0.0,
        }
    }

    pub fn dimension(&self) -> usize {
        self.normals.columns()
    }

    pub fn rows(&self) -> usize {
        self.normals.rows()
    }

    pub fn to_dense(&self) -> AffineFrame {
        self.with(self.normals.to_dense(), self.basis.to_dense(), 0.0)
    }

    /// Moves the origin to the point now at `shift`.
    pub fn translate(&mut self, shift: &DVector<f64>) {
        self.offsets -= self.normals.times(shift);
        self.origin += self.basis.times(shift);
    }

    /// The frame whose axes are the columns of the upper-triangular `axes`.
    pub fn transformed(&self, axes: Strided, work: &mut Work) -> AffineFrame {
        let normals = self.normals.times_upper(axes, work);
        let log_determinant = (0..axes.ncols()).map(|axis| axes[(axis, axis)].ln()).sum();
        self.with(normals, self.basis.times_upper(axes, work), log_determinant)
    }

    /// Takes the coordinates of `inner`, a frame of this one's y whose basis is upper-triangular.
    pub fn compose(&self, inner: AffineFrame, work: &mut Work) -> AffineFrame {
        AffineFrame {
            origin: &self.origin + self.basis.times(&inner.origin),
            basis: self.basis.times_upper(inner.basis.as_view(), work),
            log_scale: self.log_scale + inner.log_scale,
            ..inner
        }
    }

    fn with(&self, normals: DMatrix<f64>, basis: DMatrix<f64>, log_growth: f64) -> AffineFrame {
        let log_scale = self.log_scale + log_growth;
        AffineFrame {
            normals,
            offsets: self.offsets.clone(),
            origin: self.origin.clone(),
            basis,
            log_scale,
        }
    }
}
