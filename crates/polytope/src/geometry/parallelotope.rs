//! Recognises a box, in whatever axes.

use nalgebra::{DMatrix, DVector};

use super::{AffineFrame, HalfSpace, Polytope};

impl Polytope {
    /// Coordinates in which this is the unit cube, if it is d pairs of opposite faces.
    #[doc(hidden)]
    pub fn as_unit_cube(&self) -> Option<AffineFrame> {
        let dimension = self.dimension();
        if self.inequalities().len() != 2 * dimension || !self.equalities().is_empty() {
            return None;
        }
        let mut faces: Vec<_> =
            self.inequalities().iter().map(HalfSpace::normalised).collect::<Option<_>>()?;
        // Coordinate j is (normal·x + the opposite face's offset) / the width.
        let mut rows = Vec::new();
        let mut floors = Vec::new();
        while !faces.is_empty() {
            let face = faces.remove(0);
            let is_opposite = |other: &HalfSpace| {
                face.normal.iter().zip(&other.normal).all(|(a, b)| (a + b).abs() <= 1e-14 * a.abs())
            };
            let opposite = faces.remove(faces.iter().position(is_opposite)?);
            let width = Some(face.offset + opposite.offset).filter(|&width| width > 0.0)?;
            rows.extend(face.normal.iter().map(|a| a / width));
            floors.push(-opposite.offset / width);
        }
        let basis = DMatrix::from_row_slice(dimension, dimension, &rows).try_inverse()?;
        Some(AffineFrame {
            origin: &basis * DVector::from_vec(floors),
            log_scale: basis.clone().lu().u().diagonal().map(|pivot| pivot.abs().ln()).sum(),
            basis,
            ..AffineFrame::of(&Self::cube(dimension, 0.0, 1.0).ok()?)
        })
    }
}
