//! Log-concave densities, in the user's coordinates and up to a constant factor.

use std::fmt;
use std::sync::Arc;

use nalgebra::{DMatrix, DVector};
use shiftbench_base::{Result, ensure};

use super::gaussian::Gaussian;
use crate::geometry::{Paraboloid, SparseFrame};

/// A concave function of the user's coordinates.
#[derive(Clone)]
pub(crate) struct LogDensity(pub Arc<Function>);

type Function = dyn Fn(&[f64]) -> f64 + Send + Sync;

/// A density exp(f(x)) with f concave. Only a Gaussian is normalised.
#[derive(Clone, Debug)]
pub struct Density(Form);

#[derive(Clone, Debug)]
enum Form {
    Uniform,
    Paraboloid(Paraboloid),
    Gaussian(Gaussian),
    Closure(LogDensity),
}

impl Density {
    /// f = 0, whose integral is the volume.
    pub fn uniform() -> Self {
        Self(Form::Uniform)
    }

    /// f = `linear`·x.
    pub fn linear(linear: &[f64]) -> Result<Self> {
        ensure!(linear.iter().all(|c| c.is_finite()), "a linear coefficient is NaN or infinite");
        let slope = DVector::from_column_slice(linear);
        Ok(Self::of(Paraboloid { slope, curvature: None }))
    }

    /// f = `linear`·x − ½ xᵀ·`quadratic`·x, where `quadratic` is positive semidefinite to within
    /// 10⁻⁹ of its norm.
    pub fn quadratic(linear: &[f64], quadratic: &[Vec<f64>]) -> Result<Self> {
        Self::linear(linear)?;
        let curvature = Some(curvature_matrix(quadratic, linear.len())?);
        Ok(Self::of(Paraboloid { slope: DVector::from_column_slice(linear), curvature }))
    }

    /// The Gaussian with this mean and covariance, which must be symmetric and positive definite.
    /// It is normalised, so its integral over a body is a probability.
    pub fn gaussian(mean: &[f64], covariance: &[Vec<f64>]) -> Result<Self> {
        Ok(Self(Form::Gaussian(Gaussian::correlated(mean, covariance)?)))
    }

    /// The same with independent coordinates, which have these standard deviations.
    pub fn independent_gaussian(mean: &[f64], deviations: &[f64]) -> Result<Self> {
        Ok(Self(Form::Gaussian(Gaussian::independent(mean, deviations)?)))
    }

    /// Any f that is concave and finite on the body. Concavity is taken on trust.
    pub fn concave(log_density: impl Fn(&[f64]) -> f64 + Send + Sync + 'static) -> Self {
        Self(Form::Closure(LogDensity(Arc::new(log_density))))
    }

    /// c, if f = c·x.
    #[doc(hidden)]
    pub fn slope(&self, dimension: usize) -> Option<DVector<f64>> {
        match &self.0 {
            Form::Uniform => Some(DVector::zeros(dimension)),
            Form::Paraboloid(Paraboloid { slope, curvature: None }) => Some(slope.clone()),
            _ => None,
        }
    }

    /// The density whose logarithm is this paraboloid.
    #[doc(hidden)]
    pub fn of(paraboloid: Paraboloid) -> Self {
        Self(Form::Paraboloid(paraboloid))
    }

    /// Fails unless this is a density in as many `coordinates`.
    #[doc(hidden)]
    pub fn check_size(&self, coordinates: usize) -> Result<()> {
        let (size, what) = match &self.0 {
            Form::Paraboloid(paraboloid) => (paraboloid.slope.len(), "linear coefficients"),
            Form::Gaussian(gaussian) => (gaussian.mean.len(), "coordinates in its mean"),
            Form::Uniform | Form::Closure(_) => return Ok(()),
        };
        ensure!(
            size == coordinates,
            "the density has the wrong size: it has {size} {what}, but the body's dimension is \
             {coordinates}"
        );
        Ok(())
    }

    /// f at a point.
    pub(super) fn at(&self, point: &DVector<f64>) -> f64 {
        match &self.0 {
            Form::Uniform => 0.0,
            Form::Paraboloid(paraboloid) => paraboloid.at(point),
            Form::Gaussian(gaussian) => gaussian.at(point),
            Form::Closure(closure) => closure.0(point.as_slice()),
        }
    }

    /// f in a frame's coordinates, less its value at the frame's origin. A closure counts as level.
    pub(super) fn in_frame(&self, frame: &SparseFrame) -> Paraboloid {
        match &self.0 {
            Form::Uniform | Form::Closure(_) => Paraboloid::level(frame.dimension()),
            Form::Paraboloid(paraboloid) => paraboloid.in_frame(&frame.to_dense()),
            Form::Gaussian(gaussian) => gaussian.in_frame(&frame.to_dense()),
        }
    }

    /// Whether it was made as the uniform density.
    pub fn is_uniform(&self) -> bool {
        matches!(self.0, Form::Uniform)
    }

    /// Whether it was made as a Gaussian.
    pub fn is_gaussian(&self) -> bool {
        matches!(self.0, Form::Gaussian(_))
    }

    /// Whether it was made from a closure.
    pub fn is_closure(&self) -> bool {
        matches!(self.0, Form::Closure(_))
    }

    pub(super) fn closure(&self) -> Option<LogDensity> {
        if let Form::Closure(closure) = &self.0 { Some(closure.clone()) } else { None }
    }
}

impl fmt::Debug for LogDensity {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("..")
    }
}

/// The symmetric part of a matrix, which is all that a quadratic form sees, if it is semidefinite.
pub fn curvature_matrix(rows: &[Vec<f64>], dimension: usize) -> Result<DMatrix<f64>> {
    ensure!(
        rows.len() == dimension && rows.iter().all(|row| row.len() == dimension),
        "`quadratic` must be {dimension} by {dimension}, to match the dimension"
    );
    let matrix = DMatrix::from_fn(dimension, dimension, |i, j| 0.5 * (rows[i][j] + rows[j][i]));
    let norm = matrix.norm();
    ensure!(norm.is_finite(), "`quadratic` holds a number that is NaN, infinite or too large");
    let margin = DMatrix::from_diagonal_element(dimension, dimension, 1e-9 * norm);
    ensure!(
        norm == 0.0 || (&matrix + margin).cholesky().is_some(),
        "the function is not concave: `quadratic` must be positive semidefinite"
    );
    Ok(matrix)
}
