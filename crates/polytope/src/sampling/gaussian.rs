//! A normalised Gaussian density, in the user's coordinates.

use std::f64::consts::{FRAC_1_SQRT_2, TAU};

use nalgebra::{DMatrix, DVector};
use shiftbench_base::{Result, ensure, invalid};

use crate::geometry::dense::{cholesky, gram};
use crate::geometry::{AffineFrame, Paraboloid};

/// ln P(Z > `z`) for a standard normal Z, however far into the tail.
pub fn log_tail(z: f64) -> f64 {
    if z < 35.0 {
        return (0.5 * libm::erfc(z * FRAC_1_SQRT_2)).ln();
    }
    let series = 1.0 - z.powi(-2) + 3.0 * z.powi(-4) - 15.0 * z.powi(-6);
    -0.5 * (z * z + TAU.ln()) + (series / z).ln()
}

/// It keeps its mean apart from its precision, since the square of a far mean would swamp the rest.
#[derive(Clone, Debug)]
pub(super) struct Gaussian {
    pub mean: DVector<f64>,
    deviations: DVector<f64>,
    /// The Cholesky factor of the correlations, unless the coordinates are independent.
    correlations: Option<DMatrix<f64>>,
}

impl Gaussian {
    pub fn independent(mean: &[f64], deviations: &[f64]) -> Result<Self> {
        let size = mean.len();
        let given = deviations.len();
        ensure!(mean.iter().all(|x| x.is_finite()), "the mean holds NaN or an infinity");
        ensure!(given == size, "the size of the deviations is {given}, but the mean's is {size}");
        for (index, deviation) in deviations.iter().enumerate() {
            ensure!(
                (1e-150..=1e150).contains(deviation),
                "deviation {} is {deviation:e}: it must be positive, from 1e-150 to 1e150",
                index + 1
            );
        }
        let deviations = DVector::from_column_slice(deviations);
        Ok(Self { mean: DVector::from_column_slice(mean), deviations, correlations: None })
    }

    pub fn correlated(mean: &[f64], covariance: &[Vec<f64>]) -> Result<Self> {
        let size = mean.len();
        let rows = covariance.len();
        let columns = covariance.iter().map(Vec::len).find(|&width| width != size).unwrap_or(size);
        ensure!(
            rows == size && columns == size,
            "the covariance has the wrong size: it is {rows} by {columns}, and a mean in \
             {size} dimensions needs {size} by {size}"
        );
        ensure!(
            covariance.iter().flatten().all(|entry| entry.is_finite()),
            "the covariance holds NaN or an infinity"
        );
        let deviation = |axis: usize| {
            let variance = covariance[axis][axis];
            let place = axis + 1;
            ensure!(
                variance > 0.0,
                "the covariance is not positive definite: variance {place} is {variance}"
            );
            Ok(variance.sqrt())
        };
        let deviations: Vec<f64> = (0..size).map(deviation).collect::<Result<_>>()?;
        let independent = Self::independent(mean, &deviations)?;
        let scaled = |i: usize, j: usize| covariance[i][j] / deviations[i] / deviations[j];
        for (i, j) in (0..size).flat_map(|i| (0..i).map(move |j| (i, j))) {
            // Wide enough for a matrix that was computed in single precision.
            ensure!(
                (scaled(i, j) - scaled(j, i)).abs() <= 1e-6,
                "the covariance is not symmetric: row {}, column {} is {}, and its mirror is {}",
                i + 1,
                j + 1,
                covariance[i][j],
                covariance[j][i]
            );
        }
        let correlations = DMatrix::from_fn(size, size, |i, j| 0.5 * (scaled(i, j) + scaled(j, i)));
        // A smaller pivot is the rounding error of a singular matrix.
        let is_definite = |lower: &DMatrix<f64>| lower.diagonal().iter().all(|p| p * p > 1e-14);
        let lower = cholesky(correlations).filter(is_definite);
        let lower = lower.ok_or_else(|| {
            invalid!(
                "the covariance is not positive definite: some combination of the coordinates \
                 has a variance of 0 or less"
            )
        })?;
        Ok(Self { correlations: Some(lower), ..independent })
    }

    /// The log-density at a point.
    pub fn at(&self, point: &DVector<f64>) -> f64 {
        let log_product = |factors: &DVector<f64>| factors.map(f64::ln).sum();
        let log_volume = log_product(&self.deviations)
            + self.correlations.as_ref().map_or(0.0, |lower| log_product(&lower.diagonal()));
        let squares = self.score(point).norm_squared();
        -0.5 * (squares + point.len() as f64 * TAU.ln()) - log_volume
    }

    /// The log-density in a frame's coordinates, less its value at the frame's origin.
    pub fn in_frame(&self, frame: &AffineFrame) -> Paraboloid {
        let axes = self.standardised(frame.basis.clone());
        let slope = -axes.tr_mul(&self.score(&frame.origin).column(0));
        Paraboloid { slope, curvature: Some(gram(&axes)) }
    }

    fn score(&self, point: &DVector<f64>) -> DMatrix<f64> {
        self.standardised(DMatrix::from_fn(point.len(), 1, |row, _| point[row] - self.mean[row]))
    }

    /// Vectors, one in each column, in coordinates where the covariance is the identity.
    fn standardised(&self, mut vectors: DMatrix<f64>) -> DMatrix<f64> {
        for mut vector in vectors.column_iter_mut() {
            vector.component_div_assign(&self.deviations);
        }
        if let Some(lower) = &self.correlations {
            lower.solve_lower_triangular_unchecked_mut(&mut vectors);
        }
        vectors
    }
}
