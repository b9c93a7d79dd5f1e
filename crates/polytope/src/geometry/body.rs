//! A polytope made ready for sampling and integration.

use nalgebra::{DMatrix, DVector};
use shiftbench_base::{Culprit, Error, Result, Work, ensure, progress};

use super::linear_program::{Dictionary, drop_redundant_rows};
use super::presolve::{PresolveOptions, presolve};
use super::sparse::SparseRows;
use super::{AffineFrame, HalfSpace, Model, Paraboloid, Polytope, SparseFrame};

/// A non-empty polytope, within its affine hull, centred and rid of most redundant rows.
///
/// Preparing one is the costly step, so keep it to sample or integrate several densities.
/// A width below about 10⁻¹² of the numbers that it is computed from counts as flat, so the units
/// of a coordinate do not matter.
///
/// ```
/// use shiftbench_polytope::{Body, HalfSpace, Polytope};
///
/// // A square, squeezed onto its diagonal by two rows.
/// let mut rows = Polytope::cube(2, 0.0, 1.0)?.inequalities().to_vec();
/// rows.extend([HalfSpace::new([1.0, -1.0], 0.0), HalfSpace::new([-1.0, 1.0], 0.0)]);
/// let body = Body::new(&Polytope::new(rows)?)?;
/// assert_eq!((body.dimension(), body.hidden_equalities()), (1, 1));
/// # Ok::<(), shiftbench_polytope::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Body {
    /// Unit rows, around the analytic centre. The axes are scaled, and are not orthogonal.
    /// Rounding waits until the density is known.
    pub(crate) frame: SparseFrame,
    /// Each of the frame's coordinates as a linear function of x − origin.
    pub(super) coordinates: SparseRows,
    pub(super) hidden_equalities: usize,
    pub(super) is_bounded: bool,
    pub(super) relaxation: f64,
    pub(super) work: Work,
}

/// A body as a full-dimensional polytope in coordinates y, with the map back to the user's x.
///
/// The map is affine, so it takes uniform points of the polytope to uniform points of the body.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Reduced {
    /// It is rounded, and has the point y = 0 at its centre.
    pub polytope: Polytope,
    /// The point x at y = 0.
    pub origin: Vec<f64>,
    /// A row for each coordinate of x: `x[j]` = `origin[j]` + `basis[j]`·y.
    pub basis: Vec<Vec<f64>>,
    /// The logarithm of the body's volume less that of the polytope's.
    pub log_scale: f64,
}

impl Body {
    /// Prepares a bounded polytope, in O(rows × dimension²) for each of a few Newton steps.
    ///
    /// Fails with [`Error::Empty`], [`Error::Unbounded`], [`Error::SinglePoint`] or
    /// [`Error::IllConditioned`].
    pub fn new(polytope: &Polytope) -> Result<Self> {
        Self::in_haste(polytope).map(Self::without_redundant_rows)
    }

    /// Like [`Body::new`], but accepts an unbounded polytope, for a density that has a finite
    /// integral on it.
    pub fn possibly_unbounded(polytope: &Polytope) -> Result<Self> {
        let options = PresolveOptions { allow_unbounded: true, ..PresolveOptions::default() };
        presolve(polytope.into(), &options).map(Self::without_redundant_rows)
    }

    /// Prepares a sparse model, whose columns become the body's coordinates.
    ///
    /// It fails as [`Body::new`] does, and [`Model::conflict`] or [`Model::unbounded_columns`] then
    /// says why. It fails with [`Error::Limit`] if the body would not fit in
    /// [`PresolveOptions::memory`].
    pub fn from_model(model: &Model, options: &PresolveOptions) -> Result<Self> {
        presolve(model.into(), options).map(Self::without_redundant_rows)
    }

    /// A learner's domain, which may not be flat.
    #[doc(hidden)]
    pub fn solid(domain: &Polytope) -> Result<Self> {
        let body = Self::new(domain)?;
        ensure!(body.dimension() == domain.dimension(), "the domain is flat: it needs a volume");
        Ok(body)
    }

    /// Coordinates in which a solid body is round, and the body in them.
    #[doc(hidden)]
    pub fn rounded(&self) -> Result<(AffineFrame, Self)> {
        let frame = self.rounded_frame()?;
        let body = Self::in_haste(&frame.polytope()?)?;
        Ok((frame, body))
    }

    /// For a body that is walked too briefly to repay a linear program for each row.
    pub(super) fn in_haste(polytope: &Polytope) -> Result<Self> {
        presolve(polytope.into(), &PresolveOptions::default())
    }

    fn without_redundant_rows(mut self) -> Self {
        if self.is_bounded {
            drop_redundant_rows(&mut self.frame, &mut self.work);
        }
        self
    }

    fn rounded_frame(&self) -> Result<AffineFrame> {
        let work = &mut Work::default();
        match self.round(&Paraboloid::level(self.dimension()), work) {
            Err(Error::InfiniteIntegral { .. }) => Err(Error::Unbounded),
            inner => Ok(self.frame.compose(inner?, work)),
        }
    }

    /// The body as other samplers take it. Fails with [`Error::Unbounded`] unless it is bounded.
    pub fn reduced(&self) -> Result<Reduced> {
        if !self.is_bounded {
            return Err(Error::Unbounded);
        }
        Polytope::check_size(self.rows().max(self.centre().len()), self.dimension())?;
        progress::begin("Rounding the reduced polytope", None);
        let frame = self.rounded_frame()?;
        Ok(Reduced {
            polytope: frame.polytope()?,
            origin: frame.origin.as_slice().to_vec(),
            basis: frame.basis.row_iter().map(|row| row.iter().copied().collect()).collect(),
            log_scale: frame.log_scale,
        })
    }

    /// The dimension of the body's affine hull.
    pub fn dimension(&self) -> usize {
        self.frame.dimension()
    }

    /// How many dimensions were lost to equalities that the polytope did not declare.
    pub fn hidden_equalities(&self) -> usize {
        self.hidden_equalities
    }

    /// The coordinates that cannot move. Each is exactly constant in the draws.
    pub fn fixed_columns(&self) -> Vec<usize> {
        (0..self.centre().len()).filter(|&column| self.frame.basis.row(column).is_empty()).collect()
    }

    /// Whether the body is bounded, as it always is unless an unbounded one was allowed.
    pub fn is_bounded(&self) -> bool {
        self.is_bounded
    }

    /// The furthest that [`PresolveOptions::tolerance`] moved a bound, or 0 if it moved none.
    pub fn relaxation(&self) -> f64 {
        self.relaxation
    }

    /// The number of rows left after dropping redundant ones.
    pub fn rows(&self) -> usize {
        self.frame.rows()
    }

    /// A point well inside, in the user's coordinates.
    pub fn centre(&self) -> &[f64] {
        self.frame.origin.as_slice()
    }

    /// What preparing it cost.
    pub fn work(&self) -> Work {
        self.work
    }

    /// The matrix that takes x − origin to the frame's coordinates, for x in the affine hull.
    pub(crate) fn left_inverse(&self) -> DMatrix<f64> {
        self.coordinates.to_dense()
    }

    /// Fails unless the point is in the body, to within rounding.
    pub(crate) fn check_contains(&self, point: &[f64]) -> Result<()> {
        let size = point.len();
        let dimension = self.centre().len();
        ensure!(
            size == dimension,
            "the start has {size} coordinates, but the body has {dimension}"
        );
        ensure!(point.iter().all(|x| x.is_finite()), "the start holds NaN or an infinity");
        let point = DVector::from_column_slice(point);
        let AffineFrame { normals, offsets, origin, basis, .. } = &self.frame.to_dense();
        let inverse = self.left_inverse();
        let mut local = &inverse * (&point - origin);
        let local_rounding =
            inverse.abs() * point.abs() * 1e-12 + DVector::repeat(local.len(), 1e-9);
        // Drawn towards the centre until it is inside, the point may move only by its rounding.
        let allowed = offsets + normals.abs() * &local_rounding;
        local /= (normals * &local).component_div(&allowed).fold(1.0, f64::max);
        let miss = &point - origin - basis * local;
        let rounding = point.abs() * 1e-12 + basis.abs() * local_rounding;
        ensure!(
            miss.iter().zip(&rounding).all(|(miss, rounding)| miss.abs() <= *rounding),
            "the start lies outside the body, by up to {:.3e}",
            miss.norm()
        );
        Ok(())
    }

    /// The greatest value of `direction`·x over a bounded body.
    pub fn reach(&self, direction: &[f64]) -> Result<f64> {
        let direction = DVector::from_column_slice(direction);
        let local = self.frame.basis.transposed_times(direction.as_slice());
        let at_centre = direction.dot(&self.frame.origin);
        let Some(unit) = local.try_normalize(0.0) else { return Ok(at_centre) };
        let reach =
            Dictionary::new(&self.frame.normals, &self.frame.offsets).support(unit.as_slice());
        let failed = || Culprit::Body.ill_conditioned("a linear program did not finish");
        Ok(at_centre + reach.ok_or_else(failed)? * local.norm())
    }

    /// The least and greatest value of each coordinate.
    pub fn bounding_box(&self) -> Result<Vec<(f64, f64)>> {
        let dimension = self.centre().len();
        let reach = |axis, sign| self.reach(&HalfSpace::along(axis, dimension, sign, 0.0).normal);
        (0..dimension).map(|axis| Ok((-reach(axis, -1.0)?, reach(axis, 1.0)?))).collect()
    }
}

#[cfg(test)]
mod tests;
