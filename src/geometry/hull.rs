//! Finds a polytope's affine hull and a point strictly inside it.

use nalgebra::{DMatrix, DVector};

use super::linear_program::inner_ball;
use super::{Chart, HalfSpace, Polytope};
use crate::base::{Error, Result, Work};

/// A width below this share of the coordinates' size counts as none.
const FLAT: f64 = 1e-12;
/// A unit row shorter than this within the hull is parallel to the hull.
const VANISHED: f64 = 1e-11;
/// How well a linear program's answer can be trusted, relative to the scale it was posed at.
const RESOLUTION: f64 = 1e-8;

/// A polytope within the hull found so far, with unit rows and an orthonormal basis.
pub(crate) struct Hull {
    pub chart: Chart,
    /// The size of the numbers that have gone into the offsets, and so of their rounding errors.
    size: f64,
}

/// What the search for an inner point found.
pub(crate) enum Interior {
    /// The chart's origin is now strictly inside.
    Found,
    /// There is none, because these rows are tight at every point.
    Pinned(Vec<usize>),
}

impl Hull {
    /// Normalises the rows and restricts them to the declared equalities.
    pub fn new(polytope: &Polytope) -> Result<Self> {
        let is_zero = |row: &&HalfSpace| row.normal.iter().all(|&a| a == 0.0);
        if polytope.inequalities().iter().filter(is_zero).any(|row| row.offset < 0.0)
            || polytope.equalities().iter().filter(is_zero).any(|row| row.offset != 0.0)
        {
            return Err(Error::Empty);
        }
        let mut rows: Vec<_> =
            polytope.equalities().iter().filter_map(HalfSpace::normalised).collect();
        let equalities: Vec<usize> = (0..rows.len()).collect();
        rows.extend(polytope.inequalities().iter().filter_map(HalfSpace::normalised));
        if rows.iter().any(|row| row.offset.abs() > 1e150) {
            return Err(Error::IllConditioned("a row lies over 1e150 from the origin".into()));
        }
        let normals = DMatrix::from_fn(rows.len(), polytope.dimension(), |i, j| rows[i].normal[j]);
        let offsets = DVector::from_iterator(rows.len(), rows.iter().map(|row| row.offset));
        let mut hull = Self { chart: Chart::identity(normals, offsets), size: 0.0 };
        hull.restrict(&equalities)?;
        Ok(hull)
    }

    /// The slack below which a row counts as tight.
    pub fn tolerance(&self) -> f64 {
        FLAT * self.size
    }

    pub fn translate(&mut self, shift: &DVector<f64>) {
        self.chart.translate(shift);
        self.size = self.size.max(self.chart.origin.amax());
    }

    /// Moves the origin strictly inside, if there is an inside.
    ///
    /// A linear program resolves eight digits or so. Where that leaves the answer open, it is
    /// posed again around its own solution, magnified.
    pub fn find_interior(&mut self, work: &mut Work) -> Result<Interior> {
        let is_inside = |hull: &Self| hull.chart.offsets.iter().all(|&b| b > hull.tolerance());
        if is_inside(self) {
            return Ok(Interior::Found);
        }
        let offsets = &self.chart.offsets;
        let nearest = offsets.iter().copied().filter(|&b| b > self.tolerance()).reduce(f64::min);
        let mut scale = (-offsets.min()).max(self.size * 1e-3);
        if scale <= 0.0 {
            scale = nearest.unwrap_or(1.0);
        }
        self.size = self.size.max(scale);
        loop {
            let ball = inner_ball(&self.chart.normals, &(&self.chart.offsets / scale), work)?;
            self.translate(&(ball.centre * scale));
            if is_inside(self) {
                return Ok(Interior::Found);
            }
            if ball.radius * scale < -self.tolerance().max(RESOLUTION * scale) {
                return Err(Error::Empty);
            }
            if RESOLUTION * scale < self.tolerance() {
                let rows = 0..ball.pressures.len();
                let pinned: Vec<_> = rows.filter(|&row| ball.pressures[row] > 1e-7).collect();
                if pinned.is_empty() {
                    let why = "the body lies too far from the origin for its width";
                    return Err(Error::IllConditioned(why.into()));
                }
                // The rows meet only to within the tolerance, so put them through one point.
                pinned.iter().for_each(|&row| self.chart.offsets[row] = 0.0);
                return Ok(Interior::Pinned(pinned));
            }
            scale *= 1e-5;
        }
    }

    /// Turns the given rows into equalities and removes a coordinate for each independent one.
    pub fn restrict(&mut self, equalities: &[usize]) -> Result<()> {
        let length = |chart: &Chart, row: usize| chart.normals.row(row).norm();
        // Taking the longest row first keeps the elimination stable, as in pivoted QR.
        while let Some((row, _)) = (equalities.iter().map(|&row| (row, length(&self.chart, row))))
            .filter(|&(_, length)| length > VANISHED)
            .max_by(|a, b| a.1.total_cmp(&b.1))
        {
            self.eliminate(row);
        }
        let noise = 10.0 * self.tolerance();
        if equalities.iter().any(|&row| self.chart.offsets[row].abs() > noise) {
            return Err(Error::Empty);
        }
        let mut kept = Vec::new();
        for row in 0..self.chart.rows() {
            let length = length(&self.chart, row);
            if length > VANISHED {
                self.chart.normals.row_mut(row).unscale_mut(length);
                self.chart.offsets[row] /= length;
                kept.push(row);
            } else if self.chart.offsets[row] < -noise {
                return Err(Error::Empty);
            }
        }
        self.chart.keep_rows(&kept);
        Ok(())
    }

    /// Moves onto the row's boundary, reflects its normal onto an axis and drops that axis.
    fn eliminate(&mut self, row: usize) {
        let mut mirror = self.chart.normals.row(row).transpose();
        self.translate(&(&mirror * (self.chart.offsets[row] / mirror.norm_squared())));
        let axis = mirror.iamax();
        mirror[axis] += mirror.norm().copysign(mirror[axis]);
        mirror.normalize_mut();
        for matrix in [&mut self.chart.normals, &mut self.chart.basis] {
            let along = &*matrix * &mirror;
            matrix.ger(-2.0, &along, &mirror, 1.0);
            *matrix = std::mem::take(matrix).remove_column(axis);
        }
    }
}
