//! The Hessian of a weighted sum of squares of the variables, factored.

use nalgebra::{DMatrix, DVector};
use shiftbench_base::lanes::most;
use shiftbench_base::{Culprit, Error, Result, Work, limit};

use super::tableau::Tableau;
use crate::geometry::dense::cholesky;

/// The most dimensions that may be left before the implied equalities have been found.
const MAX_ORDER: usize = 8_000;

/// Σ (`factors[v]` × row v)² over the variables of a tableau, as a matrix in the nonbasic ones.
pub(super) struct Hessian {
    /// The units of the nonbasic variables in which the diagonal is about 1.
    pub units: DVector<f64>,
    /// The Cholesky factor in those units.
    pub lower: DMatrix<f64>,
}

impl Hessian {
    pub fn new(tableau: &Tableau, factors: &[f64], work: &mut Work) -> Result<Self> {
        let dimension = tableau.dimension();
        limit!(
            Dimensions,
            dimension,
            MAX_ORDER,
            "the equalities leave {dimension} dimensions, which is past the limit of {MAX_ORDER}"
        );
        let mut units = units(tableau, factors);
        let mut matrix = tableau.normal_matrix(factors, &units, work);
        let shrink = matrix.diagonal().map(|entry| entry.max(1.0).sqrt().recip());
        for (mut column, &factor) in matrix.column_iter_mut().zip(&shrink) {
            column.zip_apply(&shrink, |entry, other| *entry *= factor * other);
        }
        units.component_mul_assign(&shrink);
        matrix.set_diagonal(&matrix.diagonal().add_scalar(ridge(dimension)));
        *work += Work::rows(dimension.pow(3) / 6);
        let lower = cholesky(matrix).ok_or_else(out_of_range)?;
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
        self.lower.solve_lower_triangular_unchecked_mut(&mut vector);
        self.lower.tr_solve_lower_triangular_unchecked_mut(&mut vector);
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

/// The inverse of the largest weighted entry in each column of the tableau, or 1 if it has none.
pub(super) fn units(tableau: &Tableau, factors: &[f64]) -> DVector<f64> {
    let mut largest = vec![0.0; tableau.dimension()];
    for (variable, factor) in factors.iter().enumerate() {
        for &(place, entry) in tableau.row(variable) {
            largest[place] = most(largest[place], entry.abs() * factor);
        }
    }
    DVector::from_vec(largest).map(|entry| if entry > 0.0 { entry.recip() } else { 1.0 })
}
