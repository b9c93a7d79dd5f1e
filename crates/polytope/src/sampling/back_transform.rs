//! Turns draws into the user's coordinates. In few dimensions this rivals the walk in cost.

use std::ops::Range;

use shiftbench_base::SimdLevel;
use shiftbench_base::lanes::add_scaled;
use shiftbench_base::simd::{Aligned, Simd, dispatch};

use crate::geometry::AffineFrame;

/// The coordinates that are summed together. A chain's buffer needs this much spare room.
pub(super) const BAND: usize = 8;
/// The points that share each load of the basis.
pub(super) const GROUP: usize = 4;

/// A frame's map from its own coordinates to the user's.
pub(super) struct BackTransform {
    bands: Vec<Band>,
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
        let band = |first: usize| {
            let part = |column: &[f64]| {
                std::array::from_fn(|row| column.get(first + row).copied().unwrap_or(0.0))
            };
            let all: Vec<_> = frame.basis.as_slice().chunks_exact(coordinates).map(part).collect();
            let is_used = |entries: &[f64; BAND]| *entries != [0.0; BAND];
            let end = all.iter().rposition(is_used).map_or(0, |last| last + 1);
            let axes = all.iter().position(is_used).unwrap_or(0)..end;
            let mut entries = Aligned::zeros(axes.len());
            entries.copy_from_slice(&all[axes.clone()]);
            Band { axes, entries, origin: part(frame.origin.as_slice()) }
        };
        let bands = (0..coordinates).step_by(BAND).map(band).collect();
        Self { bands, dimension, coordinates, simd }
    }

    /// Appends each of the points to its own chain. They must be padded to whole groups.
    pub fn append(&self, points: &[f64], chains: &mut [Vec<f64>]) {
        dispatch!(self.simd, |simd| self.append_by_bands(simd, points, chains));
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
