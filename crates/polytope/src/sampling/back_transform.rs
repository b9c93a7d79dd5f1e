//! Turns draws into the user's coordinates. In few dimensions this rivals the walk in cost.

use std::ops::Range;

use shiftbench_base::lanes::add_scaled;
use shiftbench_base::simd::{Aligned, Simd, dispatch};
use shiftbench_base::sorting::sorted_by;
use shiftbench_base::{SimdLevel, parallel};

use crate::geometry::AffineFrame;

/// The coordinates that are summed together. A chain's buffer needs this much spare room.
pub(super) const BAND: usize = 8;
/// The points that share each load of the basis.
pub(super) const GROUP: usize = 4;
/// More coordinates than this are sorted by the first axis that moves them. That halves the
/// entries of a model's bands, which then repays putting each draw back in order.
const MOST_IN_ORDER: usize = 128;

/// A frame's map from its own coordinates to the user's.
pub(super) struct BackTransform {
    bands: Vec<Band>,
    /// The coordinates in the order of the bands, unless that is their own.
    order: Option<Vec<usize>>,
    dimension: usize,
    coordinates: usize,
    simd: SimdLevel,
}

struct Band {
    /// The axes outside this range do not move these coordinates. A basis is often triangular.
    axes: Range<usize>,
    entries: Aligned<[f64; BAND]>,
    origin: [f64; BAND],
}

impl BackTransform {
    pub fn new(frame: &AffineFrame, simd: SimdLevel) -> Self {
        let (coordinates, dimension) = frame.basis.shape();
        let moves = |row: usize, axis: usize| frame.basis[(row, axis)] != 0.0;
        let first_axis =
            |&row: &usize| (0..dimension).take_while(|&axis| !moves(row, axis)).count();
        let mut order: Vec<usize> = (0..coordinates).collect();
        if coordinates > MOST_IN_ORDER {
            order = sorted_by(order, |row| first_axis(row) as f64);
        }
        let band = |rows: &[usize]| {
            let moves_any = |&axis: &usize| rows.iter().any(|&row| moves(row, axis));
            let end = (0..dimension).rfind(moves_any).map_or(0, |last| last + 1);
            let axes = (0..end).find(moves_any).unwrap_or(0)..end;
            let part = |column: &[f64]| {
                std::array::from_fn(|lane| rows.get(lane).map_or(0.0, |&row| column[row]))
            };
            let mut entries = Aligned::zeros(axes.len());
            for (entries, axis) in entries.iter_mut().zip(axes.clone()) {
                *entries = part(&frame.basis.as_slice()[axis * coordinates..]);
            }
            Band { axes, entries, origin: part(frame.origin.as_slice()) }
        };
        let bands = parallel::map_in_runs(MOST_IN_ORDER / BAND, order.chunks(BAND), band);
        Self { bands, order: (!order.is_sorted()).then_some(order), dimension, coordinates, simd }
    }

    /// Appends each of the points to its own chain. They must be padded to whole groups.
    pub fn append(&self, points: &[f64], chains: &mut [Vec<f64>]) {
        dispatch!(self.simd, |simd| self.append_by_bands(simd, points, chains));
        let Some(order) = &self.order else { return };
        for chain in chains {
            let start = chain.len() - self.coordinates;
            let sorted = chain[start..].to_vec();
            order.iter().zip(sorted).for_each(|(&row, value)| chain[start + row] = value);
        }
    }

    #[inline(always)]
    fn append_by_bands<S: Simd>(&self, _: S, points: &[f64], chains: &mut [Vec<f64>]) {
        for band in &self.bands {
            let entries = &band.entries[..band.axes.len()];
            let groups = points.chunks_exact(GROUP * self.dimension);
            for (group, chains) in groups.zip(chains.chunks_mut(GROUP)) {
                let point =
                    |index| &group[index * self.dimension + band.axes.start..][..entries.len()];
                let group = [point(0), point(1), point(2), point(3)];
                let mut sums = [[0.0; BAND]; GROUP];
                for (axis, entries) in entries.iter().enumerate() {
                    for index in 0..GROUP {
                        add_scaled::<S, BAND>(&mut sums[index], group[index][axis], entries);
                    }
                }
                // The origin comes last, so that a far one costs one rounding and not `dimension`.
                for (chain, mut sums) in chains.iter_mut().zip(sums) {
                    add_scaled::<S, BAND>(&mut sums, 1.0, &band.origin);
                    chain.extend_from_slice(&sums);
                }
            }
        }
        let padding = self.bands.len() * BAND - self.coordinates;
        chains.iter_mut().for_each(|chain| chain.truncate(chain.len() - padding));
    }
}

#[cfg(test)]
mod tests {
    use nalgebra::{DMatrix, DVector};

    use super::*;

    #[test]
    fn sorted_coordinates_come_back_in_their_own_order() {
        let (coordinates, dimension) = (MOST_IN_ORDER + 13, 9);
        let mut frame = AffineFrame::of(&crate::Polytope::simplex(dimension).unwrap());
        // Some rows are fixed, and the others begin at various axes.
        let entry = |row: usize, axis| if axis >= row * 7 % 11 { (row + axis) as f64 } else { 0.0 };
        frame.basis = DMatrix::from_fn(coordinates, dimension, entry);
        frame.origin = DVector::from_fn(coordinates, |row, _| row as f64);
        let points: Vec<f64> = (0..GROUP * dimension).map(|index| index as f64).collect();
        let mut chains = vec![vec![-1.0]; GROUP - 1];
        BackTransform::new(&frame, SimdLevel::best()).append(&points, &mut chains);
        for (chain, point) in chains.iter().zip(points.chunks(dimension)) {
            let mut expected = vec![-1.0; 1 + coordinates];
            frame.locate(point, &mut expected[1..]);
            assert_eq!(*chain, expected);
        }
    }
}
