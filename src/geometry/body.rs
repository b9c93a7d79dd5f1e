//! A polytope made ready for sampling and integration.

use nalgebra::DVector;

use super::hull::{Hull, Interior};
use super::linear_program::support;
use super::redundancy::{PROGRAMS_BUDGET, needed_rows};
use super::{Chart, HalfSpace, Paraboloid, Polytope, round};
use crate::base::{Error, Result, Work, ensure};

/// A bounded, non-empty polytope, within its affine hull, centred and free of redundant rows.
///
/// Preparing one is the costly step, so keep it to sample or integrate several densities.
/// A width below about 10⁻¹² of the coordinates' size counts as flat.
///
/// ```
/// use shiftbench::{Body, HalfSpace, Polytope};
///
/// // A square, squeezed onto its diagonal by two rows.
/// let mut rows = Polytope::cube(2, 0.0, 1.0)?.inequalities().to_vec();
/// rows.extend([HalfSpace::new([1.0, -1.0], 0.0), HalfSpace::new([-1.0, 1.0], 0.0)]);
/// let body = Body::new(&Polytope::new(rows)?)?;
/// assert_eq!((body.dimension(), body.hidden_equalities()), (1, 1));
/// # Ok::<(), shiftbench::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Body {
    /// Unit rows and an orthonormal basis: rounding waits until the density is known.
    pub(crate) chart: Chart,
    hidden_equalities: usize,
    work: Work,
}

impl Body {
    /// Prepares a polytope, in O(rows × dimension²) for each of a few dozen Newton steps.
    ///
    /// Fails with [`Error::Empty`], [`Error::Unbounded`] or [`Error::IllConditioned`].
    pub fn new(polytope: &Polytope) -> Result<Self> {
        Self::prepare(polytope, PROGRAMS_BUDGET)
    }

    /// A learner's domain, which may not be flat.
    pub(crate) fn solid(domain: &Polytope) -> Result<Self> {
        let body = Self::new(domain)?;
        ensure!(body.dimension() == domain.dimension(), "the domain is flat: it needs a volume");
        Ok(body)
    }

    /// Coordinates in which a solid body is round, and the body in them.
    pub(crate) fn rounded(&self) -> Result<(Chart, Self)> {
        let inner = round(&self.chart, &Paraboloid::level(self.dimension()), &mut Work::default())?;
        let rows = inner.normals.row_iter().zip(&inner.offsets);
        let rows = rows.map(|(row, &offset)| HalfSpace::new(row.transpose().as_slice(), offset));
        let body = Self::in_haste(&Polytope::new(rows.collect())?)?;
        Ok((self.chart.compose(inner), body))
    }

    /// For a body that is walked too briefly to repay a linear program for each doubtful row.
    pub(super) fn in_haste(polytope: &Polytope) -> Result<Self> {
        Self::prepare(polytope, 0)
    }

    fn prepare(polytope: &Polytope, programs_budget: usize) -> Result<Self> {
        let mut work = Work::default();
        let mut hull = Hull::new(polytope)?;
        let declared = hull.chart.dimension();
        let rounded = loop {
            ensure!(hull.chart.dimension() > 0, "the body is a single point");
            let pinned = match hull.find_interior(&mut work)? {
                Interior::Pinned(rows) => rows,
                Interior::Found => {
                    let level = Paraboloid::level(hull.chart.dimension());
                    let rounded = round(&hull.chart, &level, &mut work)?;
                    hull.translate(&rounded.origin);
                    // Only now is the size of the coordinates known, and with it what is flat.
                    let mut thin: Vec<usize> = (0..rounded.rows()).collect();
                    thin.retain(|&row| hull.chart.offsets[row] <= hull.tolerance());
                    if thin.is_empty() {
                        break rounded;
                    }
                    thin.iter().for_each(|&row| hull.chart.offsets[row] = 0.0);
                    thin
                }
            };
            if polytope.lost_digits {
                let why = "the body is flat once its numbers are cut to 17 digits, and may not be \
                           before; declare the equality, or move the body to the origin";
                return Err(Error::IllConditioned(why.into()));
            }
            hull.restrict(&pinned)?;
        };
        let mut chart = hull.chart;
        chart.keep_rows(&needed_rows(&rounded, programs_budget, &mut work));
        Ok(Self { hidden_equalities: declared - chart.dimension(), chart, work })
    }

    /// The dimension of the body's affine hull.
    pub fn dimension(&self) -> usize {
        self.chart.dimension()
    }

    /// How many dimensions were lost to equalities that the polytope did not declare.
    pub fn hidden_equalities(&self) -> usize {
        self.hidden_equalities
    }

    /// The number of rows left after dropping redundant ones.
    pub fn rows(&self) -> usize {
        self.chart.rows()
    }

    /// A point well inside, in the user's coordinates.
    pub fn centre(&self) -> &[f64] {
        self.chart.origin.as_slice()
    }

    /// What preparing it cost.
    pub fn work(&self) -> Work {
        self.work
    }

    /// Fails unless the point is in the body, to within rounding.
    pub(crate) fn check_contains(&self, point: &[f64]) -> Result<()> {
        let (size, dimension) = (point.len(), self.centre().len());
        ensure!(
            size == dimension,
            "the start has {size} coordinates, but the body has {dimension}"
        );
        ensure!(point.iter().all(|x| x.is_finite()), "the start holds NaN or an infinity");
        let point = DVector::from_column_slice(point);
        let offset = &point - &self.chart.origin;
        let local = self.chart.basis.tr_mul(&offset);
        let beyond = (&self.chart.normals * &local - &self.chart.offsets).max();
        let distance = beyond.max((offset - &self.chart.basis * local).norm());
        let rounding = 1e-12 * point.amax() + 1e-9 * self.chart.offsets.min();
        ensure!(distance <= rounding, "the start lies outside the body, by {distance:.3e}");
        Ok(())
    }

    /// The greatest value of `direction`·x over the body.
    pub(crate) fn reach(&self, direction: &[f64]) -> Result<f64> {
        let direction = DVector::from_column_slice(direction);
        let (local, scale) = (self.chart.basis.tr_mul(&direction), self.chart.offsets.min());
        let at_centre = direction.dot(&self.chart.origin);
        let Some(unit) = local.try_normalize(0.0) else { return Ok(at_centre) };
        let rows = self.chart.offsets.iter().map(|offset| offset / scale).enumerate();
        let reach = support(&self.chart.normals, rows, unit.iter().copied(), &mut Work::default())?;
        Ok(at_centre + reach * scale * local.norm())
    }

    /// The least and greatest value of each coordinate.
    pub(crate) fn bounding_box(&self) -> Result<Vec<(f64, f64)>> {
        let dimension = self.centre().len();
        let reach = |axis, sign| self.reach(&HalfSpace::along(axis, dimension, sign, 0.0).normal);
        (0..dimension).map(|axis| Ok((-reach(axis, -1.0)?, reach(axis, 1.0)?))).collect()
    }
}

#[cfg(test)]
mod tests;
