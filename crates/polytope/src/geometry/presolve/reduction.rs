//! Turns a finished search into a full-dimensional polytope with the map back.

use std::sync::Arc;

use nalgebra::DVector;
use shiftbench_base::lanes::most;
use shiftbench_base::{Culprit, Result};

use super::elimination::solve;
use super::hessian::{Hessian, out_of_range};
use super::search::Search;
use super::system::Bounds;
use crate::geometry::SparseFrame;
use crate::geometry::sparse::SparseRows;

impl Search<'_> {
    /// About how far each nonbasic variable can move while the others stay.
    pub(super) fn widths(&self) -> DVector<f64> {
        self.tableau.units(&self.factors())
    }

    /// The sides as rows of length 1 around the current point, in the nonbasic variables divided
    /// by `units`.
    pub(super) fn facets(&self, units: &DVector<f64>) -> (SparseRows, DVector<f64>) {
        let entries = self.barriers.iter().map(|b| self.tableau.row(b.side.variable).len()).sum();
        let mut normals = SparseRows::with_capacity(self.barriers.len(), units.len(), entries);
        let mut offsets = DVector::zeros(self.barriers.len());
        for (row, barrier) in self.barriers.iter().enumerate() {
            let entries = self.scaled_row(barrier.side.variable, units);
            let shrink = entries.clone().map(|(_, entry)| entry.abs()).fold(0.0, most).recip();
            let squares = entries.clone().map(|(_, entry)| (entry * shrink).powi(2));
            let factor = shrink / squares.sum::<f64>().sqrt();
            normals
                .push(entries.map(|(place, entry)| (place, -barrier.side.sign * factor * entry)));
            offsets[row] = barrier.slack * factor;
        }
        (normals, offsets)
    }

    fn scaled_row(
        &self,
        variable: usize,
        units: &DVector<f64>,
    ) -> impl Iterator<Item = (usize, f64)> + Clone {
        self.tableau.row(variable).iter().map(|&(place, entry)| (place, entry * units[place]))
    }

    /// The frame whose coordinates are the nonbasic variables, each in units of the body's width
    /// along it, and each coordinate as a linear function of the columns less the frame's origin.
    pub(super) fn into_frame(self) -> Result<(SparseFrame, SparseRows)> {
        let dimension = self.tableau.dimension();
        let columns = self.system.columns;
        let units = self.widths();
        let (normals, offsets) = self.facets(&units);
        let basis = (0..columns).map(|column| self.scaled_row(column, &units));
        let basis = SparseRows::new(dimension, basis);
        let origin = DVector::from_fn(columns, |column, _| self.column_value(column));
        let mut coordinates = SparseRows::with_capacity(dimension, columns, dimension);
        for (&variable, unit) in self.tableau.nonbasic.iter().zip(&units) {
            let entries = self.system.definition(variable).into_iter();
            coordinates.push(entries.map(|(column, a)| (column, a / unit)));
        }
        let log_scale = units.map(f64::ln).sum() + self.log_volume_of_unit_cell()?;
        let is_finite = |rows: &SparseRows| rows.entries().iter().all(|(_, x)| x.is_finite());
        let is_finite = is_finite(&normals)
            && is_finite(&basis)
            && origin.iter().chain([&log_scale]).all(|x| x.is_finite());
        if !(is_finite && offsets.iter().all(|&offset| offset > 0.0 && offset.is_finite())) {
            return Err(out_of_range());
        }
        let [normals, basis] = [normals, basis].map(Arc::new);
        Ok((SparseFrame { normals, offsets, origin, basis, log_scale }, coordinates))
    }

    /// The logarithm of the Euclidean volume of a unit cube in the nonbasic variables.
    ///
    /// The Gram determinant of the basis gives it, but loses every digit if the columns differ
    /// enough in scale. So it is taken in a second basis, chosen with equal weights, and carried
    /// over by the ratio of the two bases' determinants.
    fn log_volume_of_unit_cell(mut self) -> Result<f64> {
        let columns = self.system.columns;
        if self.tableau.nonbasic.iter().copied().eq(0..columns) {
            return Ok(0.0);
        }
        let mut weights = vec![f64::MAX; self.values.len()];
        weights[..columns].fill(1.0);
        // The two determinants must be of the same rows, so the dependent ones become 0 = 0.
        let dependent = &self.tableau.dependent;
        for &row in dependent {
            self.system.rows[row].clear();
            self.system.bounds[columns + row] = Bounds::at(0.0);
        }
        let even = match solve(&self.system, &weights, &[], self.work) {
            Ok(even) if even.dependent.len() == dependent.len() => even,
            _ => {
                return Err(
                    Culprit::Body.ill_conditioned("the equalities are too nearly dependent")
                );
            }
        };
        let gram = Hessian::new(&even, &vec![1.0; columns], self.work)?;
        Ok(gram.log_root_determinant() + even.log_determinant - self.tableau.log_determinant)
    }
}
