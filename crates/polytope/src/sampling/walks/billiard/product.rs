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

/// A tile of linear combinations of one part of `lines`. The coefficients of the k-th line are
/// `factors[k][first..first + TILE]`.
#[inline(always)]
pub(super) fn combine<S: Simd, const N: usize>(
    simd: S,
    factors: &[[f32; N]],
    first: usize,
    lines: &[Line],
    part: usize,
) -> [Vector32<S>; TILE] {
    assert!(first <= N - TILE && part < parts::<S>());
    let mut sums = [Vector32::splat(simd, 0.0); TILE];
    for (factors, line) in factors.iter().zip(lines) {
        let values = Vector32::load(simd, line, part);
        for (sum, &factor) in sums.iter_mut().zip(&factors[first..first + TILE]) {
            *sum = values.constant(factor).mul_add(values, *sum);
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
            for first in (0..count).step_by(TILE) {
                for part in 0..parts::<S>() {
                    let sums = combine(simd, input, first, band, part);
                    for (lane, sum) in sums.into_iter().enumerate() {
                        sum.store(&mut output[(first + lane) * stride + index], part);
                    }
                }
            }
        }
    }
}
