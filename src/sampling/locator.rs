//! Turns draws into the user's coordinates. In few dimensions this rivals the walk in cost.

use pulp::{Simd, WithSimd};

use crate::base::SimdLevel;
use crate::base::simd::{Aligned, multiply_add};
use crate::geometry::Chart;

const BAND: usize = 8;

/// A chart's map, in bands of coordinates: each axis's entries, and then the origin's.
pub(super) struct Locator {
    bands: Aligned<[f64; BAND]>,
    dimension: usize,
    coordinates: usize,
    simd: SimdLevel,
}

impl Locator {
    pub fn new(chart: &Chart, simd: SimdLevel) -> Self {
        let (coordinates, dimension) = chart.basis.shape();
        let mut bands = Aligned::<[f64; BAND]>::zeros(coordinates.div_ceil(BAND) * (dimension + 1));
        let columns =
            chart.basis.as_slice().chunks_exact(coordinates).chain([chart.origin.as_slice()]);
        for (axis, column) in columns.enumerate() {
            for (row, &entry) in column.iter().enumerate() {
                bands[row / BAND * (dimension + 1) + axis][row % BAND] = entry;
            }
        }
        Self { bands, dimension, coordinates, simd }
    }

    /// Appends each of the points to its own chain.
    pub fn append(&self, points: &[f64], chains: &mut [Vec<f64>]) {
        self.simd.run(Append(self, points, chains));
    }
}

struct Append<'a>(&'a Locator, &'a [f64], &'a mut [Vec<f64>]);

impl WithSimd for Append<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let Self(locator, points, chains) = self;
        let bands = locator.bands.chunks_exact(locator.dimension + 1);
        for (point, chain) in points.chunks_exact(locator.dimension).zip(chains) {
            let length = chain.len() + locator.coordinates;
            for band in bands.clone() {
                let mut sums = [0.0; BAND];
                // The origin comes last, so that a far one costs one rounding and not `dimension`.
                for (entries, &y) in band.iter().zip(point) {
                    sums = std::array::from_fn(|i| multiply_add::<S>(entries[i], y, sums[i]));
                }
                sums = std::array::from_fn(|i| sums[i] + band[point.len()][i]);
                chain.extend_from_slice(&sums);
            }
            chain.truncate(length);
        }
    }
}
