//! A polytope as the user states it: a list of inequalities and equalities.

use shiftbench_base::simd::dot;
use shiftbench_base::{Locate, Result, ensure, limit};

/// The points x with `normal`·x ≤ `offset`.
#[derive(Clone, Debug, PartialEq)]
pub struct HalfSpace {
    /// The outward normal, of any length.
    pub normal: Vec<f64>,
    /// The right-hand side.
    pub offset: f64,
}

impl HalfSpace {
    /// The half-space `normal`·x ≤ `offset`.
    pub fn new(normal: impl Into<Vec<f64>>, offset: f64) -> Self {
        Self { normal: normal.into(), offset }
    }

    /// Whether the point lies in the half-space or on its boundary.
    #[inline]
    pub fn contains(&self, point: &[f64]) -> bool {
        dot(&self.normal, point) <= self.offset
    }

    /// The other side of the same boundary.
    pub fn opposite(&self) -> Self {
        Self { normal: self.normal.iter().map(|a| -a).collect(), offset: -self.offset }
    }

    /// The half-space `sign`·`x[axis]` ≤ `offset`.
    pub fn along(axis: usize, dimension: usize, sign: f64, offset: f64) -> Self {
        let mut normal = vec![0.0; dimension];
        normal[axis] = sign;
        Self { normal, offset }
    }

    /// The same half-space with a normal of length 1, unless its normal is zero.
    pub fn normalised(&self) -> Option<Self> {
        // Dividing by the largest entry first keeps the squares from overflowing.
        let largest = self.normal.iter().fold(0.0, |largest, a| a.abs().max(largest));
        if largest == 0.0 {
            return None;
        }
        let scaled: Vec<f64> = self.normal.iter().map(|a| a / largest).collect();
        let length = dot(&scaled, &scaled).sqrt();
        let normal = scaled.into_iter().map(|a| a / length).collect();
        Some(Self { normal, offset: self.offset / largest / length })
    }

    /// Fails unless it has this dimension and its numbers are finite.
    #[doc(hidden)]
    pub fn check(&self, dimension: usize) -> Result<()> {
        let size = self.normal.len();
        ensure!(size == dimension, "{size} coefficients where the dimension is {dimension}");
        ensure!(
            self.normal.iter().all(|a| a.is_finite()) && self.offset.is_finite(),
            "a number is NaN or infinite"
        );
        Ok(())
    }
}

/// The intersection of half-spaces and hyperplanes.
///
/// It may be empty, unbounded or flat: [`Body::new`](super::Body::new) finds out.
#[derive(Clone, Debug, PartialEq)]
pub struct Polytope {
    dimension: usize,
    inequalities: Vec<HalfSpace>,
    equalities: Vec<HalfSpace>,
    /// The source had digits that `f64` dropped, so a flat body may really be a thin one.
    pub(crate) lost_digits: bool,
}

impl Polytope {
    /// The most coordinates that a polytope may have.
    pub const MAX_DIMENSION: usize = 5_000;
    /// The most that rows times coordinates may come to.
    pub(crate) const MAX_ENTRIES: usize = 50_000_000;

    /// The intersection of `inequalities`, which must be finite and of one dimension.
    pub fn new(inequalities: Vec<HalfSpace>) -> Result<Self> {
        Self::with_equalities(inequalities, Vec::new())
    }

    /// The part of that intersection which lies on the boundary of each of `equalities`.
    pub fn with_equalities(
        inequalities: Vec<HalfSpace>,
        equalities: Vec<HalfSpace>,
    ) -> Result<Self> {
        let rows = || inequalities.iter().chain(&equalities);
        let dimension = rows().next().map_or(0, |row| row.normal.len());
        ensure!(dimension > 0, "a polytope needs at least one row and one coordinate");
        Self::check_size(rows().count(), dimension)?;
        for (index, row) in rows().enumerate() {
            row.check(dimension).at(|| format!("row {}", index + 1))?;
        }
        Ok(Self { dimension, inequalities, equalities, lost_digits: false })
    }

    /// The cube [`low`, `high`]^`dimension`.
    pub fn cube(dimension: usize, low: f64, high: f64) -> Result<Self> {
        Self::check_size(dimension.saturating_mul(2), dimension)?;
        let face = |axis, sign, offset| HalfSpace::along(axis, dimension, sign, offset);
        let faces = (0..dimension).flat_map(|axis| [face(axis, 1.0, high), face(axis, -1.0, -low)]);
        Self::new(faces.collect())
    }

    /// The standard simplex x ≥ 0, Σx ≤ 1, whose volume is 1/`dimension`!.
    pub fn simplex(dimension: usize) -> Result<Self> {
        Self::check_size(dimension, dimension)?;
        let floors = (0..dimension).map(|axis| HalfSpace::along(axis, dimension, -1.0, 0.0));
        Self::new(floors.chain([HalfSpace::new(vec![1.0; dimension], 1.0)]).collect())
    }

    /// The number of coordinates.
    #[inline]
    pub fn dimension(&self) -> usize {
        self.dimension
    }

    /// The rows that hold with ≤.
    #[inline]
    pub fn inequalities(&self) -> &[HalfSpace] {
        &self.inequalities
    }

    /// The rows that hold with =.
    #[inline]
    pub fn equalities(&self) -> &[HalfSpace] {
        &self.equalities
    }

    /// How far the point lies beyond the row that it breaks most. Negative strictly inside.
    #[inline]
    pub fn violation(&self, point: &[f64]) -> f64 {
        let beyond = |row: HalfSpace| dot(&row.normal, point) - row.offset;
        let sides = self.inequalities.iter().filter_map(HalfSpace::normalised).map(beyond);
        let planes = self.equalities.iter().filter_map(HalfSpace::normalised).map(beyond);
        sides.chain(planes.map(f64::abs)).fold(f64::NEG_INFINITY, f64::max)
    }

    /// Fails if so many rows would be past the limits of a polytope that is written out in full.
    #[doc(hidden)]
    pub fn check_size(rows: usize, dimension: usize) -> Result<()> {
        let message = || {
            format!(
                "{rows} rows in {dimension} dimensions is past the limit of {} dimensions and {} \
                 entries",
                Self::MAX_DIMENSION,
                Self::MAX_ENTRIES
            )
        };
        limit!(Dimensions, dimension, Self::MAX_DIMENSION, "{}", message());
        limit!(Entries, rows.saturating_mul(dimension), Self::MAX_ENTRIES, "{}", message());
        Ok(())
    }
}
