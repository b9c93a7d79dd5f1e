//! Matrix products in `f32`, for the sixteen chains of a block at once.

use std::array;
use std::ops::Range;

use shiftbench_base::simd::{Aligned, Simd, Vector32, dispatch};
use shiftbench_base::{SimdLevel, parallel, progress};

/// The `f32`s in a cache line, and the chains in a block.
pub(super) const LINE: usize = 16;

/// A number for each chain of a block, or for each of sixteen rows.
pub(super) type Line = [f32; LINE];

/// The sums that a product forms together: enough to hide the latency of a multiply-add, and few
/// enough for the sixteen registers of AVX2.
const TILE: usize = 8;

/// The lines whose filling or multiplying repays waking another thread.
pub(super) const LINES_IN_TASK: usize = 1 << 13;

/// How many of the CPU's vectors make up a line.
#[inline(always)]
pub(super) const fn parts<S: Simd>() -> usize {
    LINE / Vector32::<S>::LANES
}

/// How many tiles hold the vectors of this many lines.
#[inline(always)]
fn tiles<S: Simd>(lines: usize) -> usize {
    (lines * parts::<S>()).div_ceil(TILE)
}

/// The line that one of a tile's vectors belongs to, and which part of that line it is. A tile
/// spans all the parts of a few lines, as that takes the fewest loads for each multiply-add.
#[inline(always)]
const fn row_and_part<S: Simd>(tile: usize, slot: usize) -> (usize, usize) {
    let vector = TILE * tile + slot;
    (vector / parts::<S>(), vector % parts::<S>())
}

/// A matrix in bands of sixteen rows, each stored one column after another and padded with zeros.
pub(super) struct Bands {
    entries: Aligned<Line>,
    /// Each band is zero outside these columns. Rounded by a triangular factor, sparse rows leave
    /// about half of the matrix zero.
    filled: Vec<Range<usize>>,
    rows: usize,
    columns: usize,
}

impl Bands {
    pub fn new(rows: usize, columns: usize, entry: impl Fn(usize, usize) -> f64 + Sync) -> Self {
        let mut entries = Aligned::zeros(rows.div_ceil(LINE) * columns);
        let fill = |(band, lines): (usize, &mut [Line])| {
            for (column, line) in lines.iter_mut().enumerate() {
                let entries = line.iter_mut().zip(band * LINE..rows);
                entries.for_each(|(short, row)| *short = entry(row, column) as f32);
            }
            let is_filled = |line: &Line| *line != [0.0; LINE];
            let end = lines.iter().rposition(is_filled).map_or(0, |last| last + 1);
            lines.iter().position(is_filled).unwrap_or(0)..end
        };
        let bands = entries.chunks_exact_mut(columns).enumerate();
        let filled = parallel::map_in_runs(LINES_IN_TASK / columns, bands, fill);
        Self { entries, filled, rows, columns }
    }

    #[inline(always)]
    fn band(&self, band: usize, columns: &Range<usize>) -> &[Line] {
        &self.entries[band * self.columns..][columns.clone()]
    }

    /// Multiplies the matrix by each of the first `count` lanes of `input`, rounded up to
    /// whole tiles. Each product goes to a run of `output`, which has a line for each band.
    #[inline(always)]
    pub fn times_each_lane<S: Simd>(
        &self,
        simd: S,
        input: &[Line],
        count: usize,
        output: &mut [Line],
    ) {
        let stride = self.filled.len();
        for (index, filled) in self.filled.iter().enumerate() {
            let lines = (&input[filled.clone()], self.band(index, filled));
            store_combinations(simd, lines, count, &mut output[index..], stride);
        }
    }

    /// The same products, with a line of `output` for each row and its padding.
    #[inline(always)]
    pub fn times_lines<S: Simd>(&self, simd: S, input: &[Line], count: usize, output: &mut [Line]) {
        let outputs = output.as_chunks_mut::<LINE>().0.iter_mut();
        for (index, (filled, output)) in self.filled.iter().zip(outputs).enumerate() {
            let (input, band) = (&input[filled.clone()], self.band(index, filled));
            let rows = LINE.min(self.rows - LINE * index);
            // Few chains would leave lanes idle, so the rows take the lanes. The sums are the same.
            if tiles::<S>(count) < tiles::<S>(rows) {
                let mut by_chain = [[0.0; LINE]; LINE];
                store_combinations(simd, (input, band), count, &mut by_chain, 1);
                *output = transposed(|chain| by_chain[chain]);
            } else {
                store_combinations(simd, (band, input), rows, output, 1);
            }
        }
    }

    /// A·Aᵀ, one padded row after another.
    pub fn gram(&self, simd: SimdLevel) -> Aligned<Line> {
        let bands = self.filled.len();
        progress::begin("Tabulating the reflections", Some(bands * (bands + 1) / 2));
        let mut products = Aligned::zeros(LINE * bands * bands);
        let fill = |(band, rows): (usize, &mut [Line])| {
            let filled = &self.filled[band];
            for other in 0..=band {
                let lines = (self.band(band, filled), self.band(other, filled));
                let output = &mut rows[other..];
                dispatch!(simd, |simd| store_combinations(simd, lines, LINE, output, bands));
            }
            progress::advance(band + 1);
        };
        let rows = products.chunks_exact_mut(LINE * bands).enumerate();
        parallel::map_in_runs(LINES_IN_TASK / self.entries.len(), rows, fill);
        let lines = &mut *products;
        for (band, other) in (0..bands).flat_map(|band| (0..band).map(move |other| (band, other))) {
            let block = transposed(|row| lines[(LINE * band + row) * bands + other]);
            (0..LINE).for_each(|row| lines[(LINE * other + row) * bands + band] = block[row]);
        }
        products
    }
}

/// Stores the first `count` linear combinations of `lines`, rounded up to whole tiles, `stride`
/// lines apart. The k-th line has the coefficients `factors[k]`.
#[inline(always)]
fn store_combinations<S: Simd>(
    simd: S,
    (factors, lines): (&[Line], &[Line]),
    count: usize,
    output: &mut [Line],
    stride: usize,
) {
    for tile in 0..tiles::<S>(count) {
        assert!(tile < tiles::<S>(LINE));
        let mut sums = [Vector32::splat(simd, 0.0); TILE];
        for (factors, line) in factors.iter().zip(lines) {
            for (slot, sum) in sums.iter_mut().enumerate() {
                let (row, part) = row_and_part::<S>(tile, slot);
                *sum = sum.constant(factors[row]).mul_add(Vector32::load(simd, line, part), *sum);
            }
        }
        for (slot, sum) in sums.into_iter().enumerate() {
            let (row, part) = row_and_part::<S>(tile, slot);
            sum.store(&mut output[row * stride], part);
        }
    }
}

fn transposed(line: impl Fn(usize) -> Line) -> [Line; LINE] {
    let lines: [Line; LINE] = array::from_fn(line);
    array::from_fn(|row| array::from_fn(|lane| lines[lane][row]))
}

#[cfg(test)]
mod tests {
    use nalgebra::DMatrix;

    use super::*;

    #[test]
    fn products_agree_with_plain_ones_and_do_not_depend_on_the_number_of_chains() {
        let (rows, columns) = (53, 37);
        let wave = |row: usize, column: usize| ((7 * row + 3 * column) as f64).sin();
        let matrix = DMatrix::from_fn(rows, columns, wave).upper_triangle();
        let vectors = DMatrix::from_fn(columns, LINE, wave);
        let input: Vec<Line> =
            vectors.row_iter().map(|row| array::from_fn(|lane| row[lane] as f32)).collect();
        let (product, gram) = (&matrix * vectors, &matrix * matrix.transpose());
        let bands = Bands::new(rows, columns, |row, column| matrix[(row, column)]);
        let padded = rows.next_multiple_of(LINE);
        for (level, count) in itertools::iproduct!(SimdLevel::available(), [1, 4, 9, LINE]) {
            let mut by_row = vec![[0.0; LINE]; padded];
            let mut by_chain = by_row.clone();
            dispatch!(level, |simd| bands.times_lines(simd, &input, count, &mut by_row));
            dispatch!(level, |simd| bands.times_each_lane(simd, &input, LINE, &mut by_chain));
            for (row, chain) in itertools::iproduct!(0..rows, 0..count) {
                assert_eq!(by_row[row][chain], by_chain.as_flattened()[chain * padded + row]);
                assert!((f64::from(by_row[row][chain]) - product[(row, chain)]).abs() < 1e-4);
            }
            let table = bands.gram(level);
            let entry = |row, other| f64::from(table.as_flattened()[row * padded + other]);
            assert!((DMatrix::from_fn(rows, rows, entry) - &gram).amax() < 1e-4);
        }
    }
}
