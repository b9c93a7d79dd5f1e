//! A sparse matrix, and its products with dense ones.
//!
//! Under 1% of a genome-scale network's reduced rows is non-zero, so these products cost far less
//! than rows × dimension². On dense rows they keep up with dense products.

use nalgebra::{DMatrix, DVector};
use shiftbench_base::lanes::add_scaled;
use shiftbench_base::simd::{Aligned, Simd, dispatch};
use shiftbench_base::{SimdLevel, Work, parallel, progress};

use super::dense::{Strided, TASK, add_outer_products, zeros};

/// The columns of a product that are summed together. They fill half of AVX2's registers.
const BAND: usize = 32;

/// Each row's non-zero entries, with their columns in increasing order.
#[derive(Clone, Debug)]
pub(crate) struct SparseRows {
    entries: Vec<(usize, f64)>,
    starts: Vec<usize>,
    columns: usize,
}

impl SparseRows {
    /// A matrix with no rows yet, and room for this many rows and entries.
    pub fn with_capacity(rows: usize, columns: usize, entries: usize) -> Self {
        let mut starts = Vec::with_capacity(rows + 1);
        starts.push(0);
        Self { entries: Vec::with_capacity(entries), starts, columns }
    }

    /// The matrix with these rows of non-zero entries.
    pub fn new(
        columns: usize,
        rows: impl ExactSizeIterator<Item: IntoIterator<Item = (usize, f64)>>,
    ) -> Self {
        let mut sparse = Self::with_capacity(rows.len(), columns, rows.len());
        rows.for_each(|row| sparse.push(row.into_iter()));
        sparse
    }

    pub fn of(dense: &DMatrix<f64>) -> Self {
        let entries = |row| (0..dense.ncols()).map(move |column| (column, dense[(row, column)]));
        let rows = (0..dense.nrows()).map(|row| entries(row).filter(|&(_, entry)| entry != 0.0));
        Self::new(dense.ncols(), rows)
    }

    pub fn push(&mut self, row: impl Iterator<Item = (usize, f64)>) {
        self.entries.extend(row);
        self.starts.push(self.entries.len());
    }

    pub fn rows(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn columns(&self) -> usize {
        self.columns
    }

    pub fn entries(&self) -> &[(usize, f64)] {
        &self.entries
    }

    #[inline(always)]
    pub fn row(&self, row: usize) -> &[(usize, f64)] {
        &self.entries[self.starts[row]..self.starts[row + 1]]
    }

    pub fn iter(&self) -> impl Iterator<Item = &[(usize, f64)]> {
        (0..self.rows()).map(|row| self.row(row))
    }

    pub fn to_dense(&self) -> DMatrix<f64> {
        let mut dense = zeros(self.rows(), self.columns);
        for (row, entries) in self.iter().enumerate() {
            entries.iter().for_each(|&(column, entry)| dense[(row, column)] = entry);
        }
        dense
    }

    /// One row's product with a vector.
    #[inline]
    pub fn dot(&self, row: usize, vector: &[f64]) -> f64 {
        // Four sums, because one would wait on its own latency.
        let (groups, rest) = self.row(row).as_chunks::<4>();
        let term = |&(column, entry): &(usize, f64)| entry * vector[column];
        let mut sums = [rest.iter().map(term).sum(), 0.0, 0.0, 0.0];
        for group in groups {
            sums.iter_mut().zip(group).for_each(|(sum, entry)| *sum += term(entry));
        }
        (sums[0] + sums[1]) + (sums[2] + sums[3])
    }

    /// Ax.
    pub fn times(&self, vector: &DVector<f64>) -> DVector<f64> {
        DVector::from_fn(self.rows(), |row, _| self.dot(row, vector.as_slice()))
    }

    /// Aᵀx.
    pub fn transposed_times(&self, vector: &[f64]) -> DVector<f64> {
        let mut sums = vec![0.0; self.columns];
        for (row, &factor) in self.iter().zip(vector) {
            row.iter().for_each(|&(column, entry)| sums[column] += factor * entry);
        }
        sums.into()
    }

    /// AU, for a square and upper-triangular U.
    pub fn times_upper(&self, upper: Strided, work: &mut Work) -> DMatrix<f64> {
        let mut product = zeros(self.rows(), self.columns);
        *work += Work::rows(self.entries.len() * self.columns.div_ceil(2));
        let multiply_band = |(band, product): (usize, &mut [f64])| {
            progress::stop_if_asked();
            let first = BAND * band;
            let mut packed = Aligned::<[f64; BAND]>::zeros(self.columns.min(first + BAND));
            for (row, line) in packed.iter_mut().enumerate() {
                let entries = line.iter_mut().zip(first..self.columns);
                entries.for_each(|(entry, column)| *entry = upper[(row, column)]);
            }
            dispatch!(SimdLevel::best(), |simd| self.times_band(simd, &packed, product));
        };
        let cost = self.columns * self.entries.len();
        for_each_chunk(&mut product, BAND, cost >= 2 * TASK, multiply_band);
        product
    }

    /// The product with a few columns, which are zero below the given lines.
    #[inline(always)]
    fn times_band<S: Simd>(&self, _: S, lines: &[[f64; BAND]], product: &mut [f64]) {
        let rows = self.rows();
        let width = product.len() / rows;
        for row in 0..rows {
            let mut sums = [0.0; BAND];
            for &(column, entry) in self.row(row) {
                let Some(line) = lines.get(column) else { break };
                add_scaled::<S, BAND>(&mut sums, entry, line);
            }
            // The copy is indexed at run time, so that the sums can stay in registers.
            for (column, sum) in sums.into_iter().enumerate().take(width) {
                product[column * rows + row] = sum;
            }
        }
    }

    /// The lower triangle of BᵀB, where B has the entries `factors[row]` × entry × `units[column]`.
    pub fn gram(&self, factors: &[f64], units: &[f64], work: &mut Work) -> DMatrix<f64> {
        /// Long rows are gathered in batches of this many for a dense product.
        const BATCH: usize = 256;
        let order = self.columns;
        // Past this length, a row costs less in a dense product.
        let longest = 4 + order / 5;
        let mut short = Vec::with_capacity(factors.len());
        let mut long = Vec::with_capacity(factors.len());
        for row in (0..factors.len()).filter(|&row| factors[row] > 0.0) {
            if self.row(row).len() <= longest { &mut short } else { &mut long }.push(row);
        }
        let pairs = |length: usize| length * (length + 1) / 2;
        let short_pairs: usize = short.iter().map(|&row| pairs(self.row(row).len())).sum();
        *work += Work::rows(short_pairs + long.len() * pairs(order));

        let mut sum = zeros(order, order);
        let width = (TASK / order.max(1)).clamp(1, order.max(1));
        let add_short = |(panel, sum): (usize, &mut [f64])| {
            let first = panel * width;
            let mut scaled = Vec::with_capacity(longest);
            for &row in &short {
                let entries = self.row(row).iter().skip_while(|entry| entry.0 < first);
                let factor = factors[row];
                scaled.clear();
                entries.for_each(|&(column, a)| scaled.push((column, a * factor * units[column])));
                for (index, &(column, entry)) in scaled.iter().enumerate() {
                    let start = (column - first) * order;
                    let Some(sum) = sum.get_mut(start..start + order) else { break };
                    scaled[index..].iter().for_each(|&(below, other)| sum[below] += entry * other);
                }
            }
        };
        for_each_chunk(&mut sum, width, width < order, add_short);
        for batch in long.chunks(BATCH) {
            let mut dense = zeros(order, batch.len());
            for (dense, &row) in dense.as_mut_slice().chunks_exact_mut(order).zip(batch) {
                for &(column, entry) in self.row(row) {
                    dense[column] = entry * factors[row] * units[column];
                }
            }
            add_outer_products(&mut sum, &dense);
        }
        sum
    }
}

/// Calls `task` on each numbered group of `width` columns, in parallel if the work repays that.
fn for_each_chunk(
    matrix: &mut DMatrix<f64>,
    width: usize,
    is_large: bool,
    task: impl Fn((usize, &mut [f64])) + Sync,
) {
    let size = width * matrix.nrows().max(1);
    let chunks = matrix.as_mut_slice().chunks_mut(size).enumerate();
    if is_large { drop(parallel::map(chunks, task)) } else { chunks.for_each(task) }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;
    use shiftbench_base::Seed;

    use super::*;

    #[test]
    fn products_agree_with_dense_ones() {
        let mut rng = Seed(1).rng();
        let work = &mut Work::default();
        for (rows, columns) in [(0, 3), (1, 1), (9, 4), (70, 33), (600, 100), (60, 1100)] {
            // Every third row is long.
            let entry = |row: usize, _| {
                let is_filled = rng.random_bool(if row.is_multiple_of(3) { 0.9 } else { 0.05 });
                f64::from(is_filled) * rng.random_range(-1.0..1.0)
            };
            let dense = DMatrix::from_fn(rows, columns, entry);
            let sparse = SparseRows::of(&dense);
            assert_eq!(sparse.to_dense(), dense);
            let units = DVector::from_fn(columns, |_, _| rng.random_range(0.5..2.0));
            let factors = DVector::from_fn(rows, |row, _| (row % 4) as f64);
            assert!((sparse.times(&units) - &dense * &units).norm() < 1e-11);
            let across = sparse.transposed_times(factors.as_slice());
            assert!((across - dense.tr_mul(&factors)).norm() < 1e-11);
            let upper = DMatrix::from_fn(columns, columns, |_, _| rng.random()).upper_triangle();
            assert!((sparse.times_upper(upper.as_view(), work) - &dense * &upper).norm() < 1e-10);
            let scaled =
                DMatrix::from_fn(rows, columns, |i, j| factors[i] * dense[(i, j)] * units[j]);
            let gram = sparse.gram(factors.as_slice(), units.as_slice(), work);
            assert!((gram - scaled.transpose() * &scaled).lower_triangle().norm() < 1e-9);
        }
    }
}
