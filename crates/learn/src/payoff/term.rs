//! The terms of a piecewise-concave function.

use nalgebra::{DMatrix, DVector};
use shiftbench_base::simd::dot;
use shiftbench_base::{Locate, Result, ensure};
use shiftbench_polytope::HalfSpace;
use shiftbench_polytope::internal::{AffineFrame, Paraboloid, curvature_matrix};

/// `constant` + `linear`·x − ½ xᵀ·`quadratic`·x on a convex region, and 0 elsewhere.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Term {
    /// The half-spaces that the point must lie in. None means everywhere.
    pub region: Vec<HalfSpace>,
    /// The constant part.
    pub constant: f64,
    /// One coefficient for each coordinate, or none.
    pub linear: Vec<f64>,
    /// The rows of a positive semidefinite matrix, or none.
    pub quadratic: Vec<Vec<f64>>,
}

impl Term {
    /// The term's value at a point.
    pub fn at(&self, point: &[f64]) -> f64 {
        let is_inside = self.region.iter().all(|side| side.contains(point));
        if is_inside { self.formula_at(point) } else { 0.0 }
    }

    /// What its value would be if its region held the point.
    pub(crate) fn formula_at(&self, point: &[f64]) -> f64 {
        let bend: f64 = self.quadratic.iter().zip(point).map(|(row, x)| x * dot(row, point)).sum();
        self.constant + dot(&self.linear, point) - 0.5 * bend
    }

    /// Checks that every term is finite, concave and of the right size.
    pub(crate) fn check(terms: &[Self], dimension: usize) -> Result<()> {
        let check = |term: &Self| {
            term.region.iter().try_for_each(|side| side.check(dimension)).at(|| "`region`")?;
            let size = term.linear.len();
            ensure!(
                size == 0 || size == dimension,
                "`linear` has {size} coefficients where the dimension is {dimension}"
            );
            ensure!(
                term.linear.iter().chain([&term.constant]).all(|x| x.abs() < 1e150),
                "a number is NaN, infinite or past 1e150"
            );
            if !term.quadratic.is_empty() {
                curvature_matrix(&term.quadratic, dimension)?;
            }
            Ok(())
        };
        (1..).zip(terms).try_for_each(|(number, term)| check(term).at(|| format!("term {number}")))
    }

    /// The one side of a term that depends only on the point's product with that side's normal,
    /// and the slope in that product. The two must be parallel to within rounding.
    pub(crate) fn as_ridge(&self) -> Option<(&HalfSpace, f64)> {
        let ([side], []) = (&self.region[..], &self.quadratic[..]) else { return None };
        let mut pairs = self.linear.iter().zip(&side.normal);
        let leading = pairs.clone().find(|(_, entry)| **entry != 0.0);
        let slope = leading.map_or(0.0, |(linear, entry)| linear / entry);
        let is_parallel = pairs.all(|(linear, entry)| {
            (linear - slope * entry).abs() <= 4.0 * f64::EPSILON * linear.abs()
        });
        is_parallel.then_some((side, slope))
    }

    /// Its value within its region, less the constant.
    pub(crate) fn shape(&self, dimension: usize) -> Paraboloid {
        let linear = |axis, _| self.linear.get(axis).copied().unwrap_or(0.0);
        let rows = &self.quadratic;
        let symmetric = |i: usize, j: usize| 0.5 * (rows[i][j] + rows[j][i]);
        let curvature =
            (!rows.is_empty()).then(|| DMatrix::from_fn(rows.len(), rows.len(), symmetric));
        Paraboloid { slope: DVector::from_fn(dimension, linear), curvature }
    }

    /// Its constant and its shape in a frame's coordinates.
    pub(crate) fn in_frame(&self, frame: &AffineFrame) -> (f64, Paraboloid) {
        let shape = self.shape(frame.dimension());
        (self.constant + shape.at(&frame.origin), shape.in_frame(frame))
    }
}
