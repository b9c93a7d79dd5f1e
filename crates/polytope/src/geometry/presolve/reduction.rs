//! Turns a finished search into a dense, full-dimensional polytope with the map back.

use nalgebra::{DMatrix, DVector};
use shiftbench_base::{Culprit, Result};

use super::barrier::factors;
use super::elimination::solve;
use super::hessian::{Hessian, out_of_range, units};
use super::search::Search;
use super::system::Sparse;
use super::tableau::Tableau;
use crate::geometry::{AffineFrame, Polytope};

impl Search<'_> {
    /// About how far each nonbasic variable can move while the others stay.
    pub(super) fn widths(&self) -> DVector<f64> {
        units(&self.tableau, &factors(&self.barriers, self.values.len()))
    }

    /// The sides as rows of length 1 around the current point, in the nonbasic variables divided
    /// by `units`.
    pub(super) fn facets(&self, units: &DVector<f64>) -> AffineFrame {
        let mut normals = DMatrix::zeros(self.barriers.len(), units.len());
        let mut offsets = DVector::zeros(self.barriers.len());
        for (row, barrier) in self.barriers.iter().enumerate() {
            let entries = self.scaled_row(barrier.side.variable, units);
            let largest = entries.clone().fold(0.0, |largest, (_, entry)| entry.abs().max(largest));
            let squares = entries.clone().map(|(_, entry)| (entry / largest).powi(2));
            let length = largest * squares.sum::<f64>().sqrt();
            entries.for_each(|(place, entry)| {
                normals[(row, place)] = -barrier.side.sign * entry / length
            });
            offsets[row] = barrier.slack / length;
        }
        AffineFrame::identity(normals, offsets)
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
    pub(super) fn frame(&mut self) -> Result<(AffineFrame, Vec<Sparse>)> {
        let dimension = self.tableau.dimension();
        let columns = self.system.columns;
        check_size(self.barriers.len().max(columns), dimension)?;
        let units = self.widths();
        let AffineFrame { normals, offsets, .. } = self.facets(&units);
        let mut basis = DMatrix::zeros(columns, dimension);
        for column in 0..columns {
            self.scaled_row(column, &units)
                .for_each(|(place, entry)| basis[(column, place)] = entry);
        }
        let origin = DVector::from_fn(columns, |column, _| self.column_value(column));
        let coordinate = |(&variable, unit): (&usize, &f64)| {
            self.system
                .definition(variable)
                .into_iter()
                .map(|(column, a)| (column, a / unit))
                .collect()
        };
        let coordinates = self.tableau.nonbasic.iter().zip(&units).map(coordinate).collect();
        let log_scale = units.map(f64::ln).sum() + self.log_volume_of_unit_cell()?;
        let numbers = [normals.as_slice(), basis.as_slice(), origin.as_slice(), &[log_scale]];
        let is_finite = numbers.iter().all(|numbers| numbers.iter().all(|x| x.is_finite()));
        if !(is_finite && offsets.iter().all(|&offset| offset > 0.0 && offset.is_finite())) {
            return Err(out_of_range());
        }
        Ok((AffineFrame { normals, offsets, origin, basis, log_scale }, coordinates))
    }

    /// The logarithm of the Euclidean volume of a unit cube in the nonbasic variables.
    ///
    /// The Gram determinant of the basis gives it, but loses every digit if the columns differ
    /// enough in scale. So it is taken in a second basis, chosen with equal weights, and carried
    /// over by the ratio of the two bases' determinants.
    fn log_volume_of_unit_cell(&mut self) -> Result<f64> {
        let columns = self.system.columns;
        if self.tableau.nonbasic.iter().copied().eq(0..columns) {
            return Ok(0.0);
        }
        let mut weights = vec![f64::MAX; self.values.len()];
        weights[..columns].fill(1.0);
        let solved = solve(&self.system, &weights, &self.tableau.dependent, self.work);
        let even = solved.ok().filter(|solved| solved.dependent.is_empty()).ok_or_else(|| {
            Culprit::Body.ill_conditioned("the equalities are too nearly dependent")
        })?;
        let even = Tableau::new(even, |_| None);
        let gram = Hessian::new(&even, &vec![1.0; columns], self.work)?;
        Ok(gram.log_root_determinant() + even.log_determinant - self.tableau.log_determinant)
    }
}

fn check_size(rows: usize, dimension: usize) -> Result<()> {
    Polytope::check_size(rows, dimension).map_err(|error| error.at("after the presolve"))
}
