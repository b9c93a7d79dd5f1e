//! The Hessian of a weighted sum of squares of the variables, factored.

use nalgebra::{DMatrix, DVector};
use shiftbench_base::{Culprit, Error, Result, Work};

use super::tableau::Tableau;
use crate::geometry::dense::{factor_in_place, solve};

/// Σ (`factors[v]` × row v)² over the variables of a tableau, as a matrix in the nonbasic ones.
pub(super) struct Hessian {
    /// The units of the nonbasic variables in which the diagonal is about 1.
    pub units: DVector<f64>,
    /// The Cholesky factor in those units, with rubbish above its diagonal.
    pub lower: DMatrix<f64>,
}

impl Hessian {
    pub fn new(tableau: &Tableau, factors: &[f64], work: &mut Work) -> Result<Self> {
        let dimension = tableau.dimension();
        let mut units = tableau.units(factors);
        let mut matrix = tableau.rows.gram(factors, units.as_slice(), work);
        let shrink = matrix.diagonal().map(|entry| entry.max(1.0).sqrt().recip());
        for (place, &factor) in shrink.iter().enumerate() {
            let below = matrix.as_mut_slice()[place * (dimension + 1)..].iter_mut();
            below
                .zip(&shrink.as_slice()[place..])
                .for_each(|(entry, other)| *entry *= factor * other);
        }
        units.component_mul_assign(&shrink);
        matrix.set_diagonal(&matrix.diagonal().add_scalar(ridge(dimension)));
        *work += Work::rows(dimension.pow(3) / 6);
        let lower = factor_in_place(matrix).ok_or_else(out_of_range)?;
        Ok(Self { units, lower })
    }

    /// The least share of a column that is independent of the columns before it.
    pub fn least_pivot(&self) -> f64 {
        self.lower.diagonal().iter().fold(1.0, |least, pivot| pivot.min(least))
    }

    /// Whether some direction has little more curvature than the ridge gives it.
    pub fn is_singular(&self) -> bool {
        self.least_pivot().powi(2) < 10.0 * ridge(self.units.len())
    }

    /// ½ ln det.
    pub fn log_root_determinant(&self) -> f64 {
        self.lower.diagonal().iter().zip(&self.units).map(|(pivot, unit)| (pivot / unit).ln()).sum()
    }

    pub fn solve(&self, mut vector: DVector<f64>) -> DVector<f64> {
        vector.component_mul_assign(&self.units);
        solve(&self.lower, &mut vector);
        vector.component_mul_assign(&self.units);
        vector
    }
}

/// The error for a number that has overflowed or underflowed.
pub(super) fn out_of_range() -> Error {
    Culprit::Body.ill_conditioned("the numbers span too many orders of magnitude")
}

/// What is added to the diagonal, so that the Hessian of a body that holds a line can be factored.
fn ridge(dimension: usize) -> f64 {
    1e-15 * (dimension + 10) as f64
}
