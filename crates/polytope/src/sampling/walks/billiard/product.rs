//! Matrix products in `f32`, for the sixteen chains of a block at once.

use std::array;

use shiftbench_base::simd::{Aligned, Simd, Vector32};

/// The `f32`s in a cache line, and the chains in a block.
pub(super) const LINE: usize = 16;

/// A number for each chain of a block, or for each of sixteen rows.
pub(super) type Line = [f32; LINE];

/// The sums that a product forms together: enough to hide the latency of a multiply-add, and few
/// enough for the sixteen registers of AVX2.
pub(super) const TILE: usize = 8;

/// How many of the CPU's vectors make up a line.
#[inline(always)]
pub(super) const fn parts<S: Simd>() -> usize {
    LINE / Vector32::<S>::LANES
}

/// How many tiles hold the vectors of this many lines.
#[inline(always)]
pub(super) fn tiles<S: Simd>(lines: usize) -> usize {
    (lines * parts::<S>()).div_ceil(TILE)
}

/// The line that one of a tile's vectors belongs to, and which part of that line it is. A tile
/// spans all the parts of a few lines, as that takes the fewest loads for each multiply-add.
#[inline(always)]
pub(super) const fn row_and_part<S: Simd>(tile: usize, slot: usize) -> (usize, usize) {
    let vector = TILE * tile + slot;
    (vector / parts::<S>(), vector % parts::<S>())
}

/// One tile of the `N` linear combinations of `lines`, in which the k-th line has the
/// coefficients `factors[k]`.
#[inline(always)]
pub(super) fn combine<S: Simd, const N: usize>(
    simd: S,
    factors: &[[f32; N]],
    lines: &[Line],
    tile: usize,
) -> [Vector32<S>; TILE] {
    assert!(tile < tiles::<S>(N));
    let mut sums = [Vector32::splat(simd, 0.0); TILE];
    for (factors, line) in factors.iter().zip(lines) {
        for (slot, sum) in sums.iter_mut().enumerate() {
            let (row, part) = row_and_part::<S>(tile, slot);
            *sum = sum.constant(factors[row]).mul_add(Vector32::load(simd, line, part), *sum);
        }
    }
    sums
}

/// A matrix in bands of `T` rows, each stored one column after another and padded with zeros.
pub(super) struct Bands<const T: usize> {
    entries: Aligned<[f32; T]>,
    bands: usize,
    columns: usize,
}

impl<const T: usize> Bands<T> {
    pub fn new(rows: usize, columns: usize, entry: impl Fn(usize, usize) -> f64) -> Self {
        let mut entries = Aligned::zeros(rows.div_ceil(T) * columns);
        for (band, entries) in entries.chunks_exact_mut(columns).enumerate() {
            for (column, entries) in entries.iter_mut().enumerate() {
                let padded = |row| if row < rows { entry(row, column) as f32 } else { 0.0 };
                *entries = array::from_fn(|row| padded(band * T + row));
            }
        }
        Self { entries, bands: rows.div_ceil(T), columns }
    }

    #[inline(always)]
    pub fn iter(&self) -> impl Iterator<Item = &[[f32; T]]> {
        // `chunks_exact` would divide, which a small body would notice.
        let entries = &*self.entries;
        let columns = self.columns;
        (0..self.bands).map(move |band| &entries[band * columns..][..columns])
    }
}

impl Bands<LINE> {
    /// Multiplies the matrix by each of the first `count` lanes of `input`, rounded up to
    /// whole tiles. Each product goes to a run of `output`, and the runs are `stride` apart.
    #[inline(always)]
    pub fn times_each_lane<S: Simd>(
        &self,
        simd: S,
        input: &[Line],
        count: usize,
        output: &mut [Line],
        stride: usize,
    ) {
        for (index, band) in self.iter().enumerate() {
            for tile in 0..tiles::<S>(count) {
                for (slot, sum) in combine(simd, input, band, tile).into_iter().enumerate() {
                    let (lane, part) = row_and_part::<S>(tile, slot);
                    sum.store(&mut output[lane * stride + index], part);
                }
            }
        }
    }
}
