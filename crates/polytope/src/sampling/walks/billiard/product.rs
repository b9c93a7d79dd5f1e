//! Matrix products in `f32`, for the sixteen chains of a block at once.

use std::array;

use pulp::Simd;
use shiftbench_base::simd::Aligned;

/// The `f32`s in a cache line, and the chains in a block.
pub(super) const LINE: usize = 16;

/// A number for each chain of a block, or for each of sixteen rows.
pub(super) type Line = [f32; LINE];

/// How many of the CPU's vectors make up a line.
#[inline(always)]
pub(super) const fn parts<S: Simd>() -> usize {
    LINE / S::F32_LANES
}

#[inline(always)]
pub(super) fn vector<S: Simd>(line: &Line, part: usize) -> S::f32s {
    S::as_simd_f32s(line).0[part]
}

#[inline(always)]
pub(super) fn vector_mut<S: Simd>(line: &mut Line, part: usize) -> &mut S::f32s {
    &mut S::as_mut_simd_f32s(line).0[part]
}

/// `T` linear combinations of one part of `lines`. The coefficients of the k-th line are
/// `factors[k][first..first + T]`.
#[inline(always)]
pub(super) fn combine<S: Simd, const T: usize, const N: usize>(
    simd: S,
    factors: &[[f32; N]],
    first: usize,
    lines: &[Line],
    part: usize,
) -> [S::f32s; T] {
    assert!(first <= N - T && part < parts::<S>());
    let mut sums = [simd.splat_f32s(0.0); T];
    for (factors, line) in factors.iter().zip(lines) {
        let values = vector::<S>(line, part);
        for (sum, &factor) in sums.iter_mut().zip(&factors[first..first + T]) {
            *sum = simd.mul_add_e_f32s(simd.splat_f32s(factor), values, *sum);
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
    /// Multiplies the matrix by each of the first `count` lanes of `input`, rounded up to a
    /// multiple of 8. Each product goes to a run of `output`, and the runs are `stride` apart.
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
            for first in (0..count).step_by(8) {
                for part in 0..parts::<S>() {
                    let sums = combine::<S, 8, LINE>(simd, input, first, band, part);
                    for (lane, sum) in sums.into_iter().enumerate() {
                        *vector_mut::<S>(&mut output[(first + lane) * stride + index], part) = sum;
                    }
                }
            }
        }
    }
}
